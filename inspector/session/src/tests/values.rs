//! Threads, expressions, the tree and warnings.

use super::{Game, SLOTS};
use crate::threads::Frames;
use crate::tree::{ExcerptLimits, Node, THREADS};
use crate::{Error, Progress, Scope};
use serde_json::json;
use std::sync::Arc;

fn child(parent: &Node, name: &str) -> Node {
    parent.children(0).find(|child| child.name == name).unwrap()
}

#[test]
fn a_thread_is_chosen_by_its_number_or_its_id() {
    let mut game = Game::new();
    game.program.memory.thread(4711, 0, 0);
    let session = game.open();
    let position = |thread| session.scope(Some(thread), None).map(|scope| scope.thread);
    assert_eq!([1, 3].map(|number| position(number).unwrap()), [0, 2]);
    assert_eq!(session.facts().threads[position(4711).unwrap()].id, 4711);
    assert!(matches!(position(4), Err(Error::NoSuchThread { number: 4, count: 3 })));
    assert_eq!(session.chosen_threads(None, None).unwrap(), 0..3);
    assert_eq!(session.chosen_threads(None, Some(1)).unwrap(), 0..1);
}

#[test]
fn a_stack_lists_the_frames_that_were_asked_for() {
    let session = Game::new().open();
    let crashed = json!(session.stack(0, Frames::One(0), true).unwrap());
    assert_eq!(
        (&crashed["crashed"], &crashed["frames"][0]["function"]),
        (&json!(true), &json!("tick"))
    );
    assert_eq!(crashed["frames"][0]["locals"][0]["name"], "world");

    let deep = session.stack(1, Frames::Ends { inner: 2, outer: 1 }, false).unwrap();
    assert_eq!(deep.frames.iter().map(|frame| frame.number).collect::<Vec<_>>(), [0, 1, 9]);
    assert_eq!((deep.left_out, deep.depth, deep.crashed), (2..9, 10, false));
    let missing = session.stack(0, Frames::One(2), false);
    assert!(matches!(missing, Err(Error::NoSuchFrame { frame: 2, thread: 1, count: 2 })));
}

#[test]
fn a_reference_has_the_address_of_its_object() {
    let game = Game::new();
    let (world, session) = (game.world.0, game.open());
    let root = Node::root(&session, Scope::default(), Arc::new([]));
    let thread = root.children(THREADS).next().unwrap();
    assert_eq!(child(&child(&thread, "#0 tick"), "world").address, Some(world));
    let address = |expression| session.address_of(expression, Scope::default());
    assert_eq!(["world", "g_world", "g_world.itself"].map(|it| address(it).unwrap()), [world; 3]);
    assert_eq!(address("&g_world.scores[2]").unwrap(), SLOTS + 8);
    assert!(matches!(address("1.5"), Err(Error::NoAddress { .. })));
}

#[test]
fn a_row_of_the_tree_can_be_found_and_named() {
    let (session, progress) = (Game::new().open(), Progress::default());
    let world = child(&Node::globals(&session, Scope::default()), "g_world");
    let scores = child(&child(&world, "itself"), "scores");
    assert_eq!((scores.count(&progress), scores.find("29", &progress)), (30, Some(29)));
    assert_eq!(scores.find("30", &progress), None);
    let found = scores.matches("250", &progress).nodes;
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].checked_expression().unwrap(), "g_world.itself->scores[24]");
    assert!(
        session
            .variable_names(Scope::default())
            .is_superset(&["g_pool".into(), "world".into()].into())
    );
}

#[test]
fn an_excerpt_keeps_to_each_of_its_limits_and_says_so() {
    let session = Game::new().open();
    let world = child(&Node::globals(&session, Scope::default()), "g_world");
    let limits = ExcerptLimits { depth: 2, items: 3, nodes: 100 };
    let excerpt = world.excerpt(limits);
    let [scores, itself, round] = &excerpt.children[..] else { panic!("World has three members") };
    assert_eq!(scores.children.iter().map(|it| &it.value).collect::<Vec<_>>(), ["10", "20", "30"]);
    assert!(scores.has_more && !round.has_more && !excerpt.has_more);
    assert!(itself.children[1].has_more && itself.children[1].children.is_empty());

    // The pointer makes the tree endless, so only the count of nodes can end this one.
    let endless = world.excerpt(ExcerptLimits { depth: usize::MAX, ..limits });
    assert_eq!(endless.descendants(), limits.nodes);
}

#[test]
fn a_cancelled_export_fails() {
    let (session, progress) = (Game::new().open(), Progress::default());
    let round = session.evaluate("world.round", Scope::default()).unwrap();
    assert_eq!(round.frame.unwrap(), "frame 0, tick");
    let mut out = Vec::new();
    assert!(!session.export("round", &round.value, &mut out, &progress).unwrap());
    assert_eq!(out, b"7");
    progress.cancel();
    assert!(matches!(session.export("round", &round.value, out, &progress), Err(Error::Cancelled)));
}

#[test]
fn a_warning_names_its_value_and_is_taken_once() {
    let mut game = Game::new();
    let text = game.program.array(game.program.primitive("char"), 4);
    let address = game.program.global("g_name", text);
    game.program.memory.write(address, b"a\xffb\0");
    game.program.memory.facts.warnings.push("a library is missing".into());
    let session = game.open();
    assert_eq!(session.take_warnings()[0].text, "a library is missing");
    for _ in 0..2 {
        child(&Node::globals(&session, Scope::default()), "g_name");
    }
    let [warning] = &session.take_warnings()[..] else { panic!("there should be one warning") };
    assert!(warning.text.contains("g_name"), "{warning}");
    assert_eq!((session.take_warnings().len(), session.warnings().len()), (0, 2));
}
