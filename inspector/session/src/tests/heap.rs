//! The heap's answers, above all that none claims more than is known.
//!
//! The program has no malloc that could be recognised, so its heap is never complete.

use super::{Game, SLOTS};
use crate::heap::{Analysis, Budget, By, Completeness, Leaks, Reachability, Search, Table, Usage};
use crate::{Error, Inputs, Progress, Session};
use rookscope_memory::Cause;
use serde_json::json;

impl Game {
    fn analyse(self) -> Analysis {
        self.open().heap(&Progress::default()).unwrap()
    }

    /// Cuts the last of the target's memory off the dump.
    fn truncated(mut self) -> Game {
        self.program.memory.map(0x6000_0000..0x6000_1000);
        self.program.memory.omit(0x6000_0000..0x6000_1000, Cause::Truncated);
        self
    }
}

#[test]
fn an_unknown_allocator_allows_no_all_clear() {
    let heap = Game::new().analyse();
    let table = json!(heap.usage(By::Tag, 0).unwrap());
    assert_eq!(table["rows"], json!([{"name": "slots", "blocks": 1, "bytes": 200}]));
    assert!(table["complete"] == false && table["reason"].is_string());
    assert!(matches!(heap.leaks().unwrap(), Leaks::Unknowable(_)));
    let check = heap.check_budgets(&["slots=1KiB".parse().unwrap()]).unwrap();
    assert!(check.overruns.is_empty() && !check.has_passed());
    let verification = heap.verify(&Progress::default()).unwrap();
    assert!(verification.problems.is_empty() && verification.caveats.len() == 1);
}

#[test]
fn a_block_is_not_called_leaked_if_memory_is_missing() {
    let lost = SLOTS + 256;
    let whole = Game::new().with_slots(3).analyse();
    let Leaks::Known(leaks) = whole.leaks().unwrap() else { panic!("two blocks have leaked") };
    assert_eq!(leaks.total(), Usage { blocks: 2, bytes: 400 });
    assert!(matches!(whole.block_at(lost).unwrap().reachability, Reachability::Leaked { .. }));
    assert!(whole.folded(By::Owner, None).unwrap().contains(&"(leaked) 400".into()));

    let cut = Game::new().with_slots(3).truncated().analyse();
    assert!(matches!(cut.leaks().unwrap(), Leaks::Unknowable(why) if why.contains("truncated")));
    let why = cut.why(lost, &Progress::default()).unwrap().to_json();
    assert_eq!((&why["block"]["leaked"], &why["block"]["bytes"]), (&json!(null), &json!(200)));
    assert!(cut.folded(By::Owner, None).unwrap().contains(&"(not reached) 400".into()));
}

#[test]
fn leaks_beside_a_corrupt_container_have_that_caveat() {
    let mentions_corruption = |heap: &Analysis| match heap.leaks().unwrap() {
        Leaks::Known(leaks) => leaks.caveats().iter().any(|caveat| caveat.contains("corrupt")),
        Leaks::Unknowable(why) => panic!("{why}"),
    };
    assert!(!mentions_corruption(&Game::new().with_slots(2).analyse()));
    let heap = Game::new().with_slots(2).set_world("scores.count", 51).analyse();
    assert!(mentions_corruption(&heap));
    let problems = json!(heap.verify(&Progress::default()).unwrap())["problems"].take();
    assert_eq!(problems[0]["path"], "g_world.scores");
}

#[test]
fn a_difference_is_as_incomplete_as_the_worse_of_its_sides() {
    let table = |game: Game| game.analyse().usage(By::Tag, 0).unwrap();
    let growth = Table::diff(&table(Game::new().truncated()), &table(Game::new().with_slots(3)));
    assert_eq!(growth.total, Usage { blocks: 2, bytes: 400 });
    assert!(
        matches!(growth.completeness, Completeness::MemoryMissing(why) if why.contains("earlier"))
    );
}

#[test]
fn a_cancelled_analysis_is_made_again() {
    let (session, cancelled) = (Game::new().open(), Progress::default());
    cancelled.cancel();
    assert!(matches!(session.heap(&cancelled), Err(Error::Cancelled)));
    let slack =
        session.heap(&Progress::default()).unwrap().slack(10, &Progress::default()).unwrap();
    assert_eq!((slack.rows[0].name.as_str(), slack.rows[0].bytes), ("g_world.scores", 80));
    session.heap(&cancelled).unwrap().verify(&Progress::default()).unwrap();
    // The analysis and its checks are now cached, so there is no work left to cancel.
    assert!(session.heap(&cancelled).unwrap().verify(&cancelled).is_ok());
}

#[test]
fn budgets_are_parsed_and_held_to_the_byte() {
    let bytes = |text: &str| text.parse::<Budget>().map(|budget| budget.bytes).ok();
    let written = ["a=12", "a=1.5KiB", "a=b=2 MB", "a=-1", "a=1X", "12"];
    assert_eq!(written.map(bytes), [Some(12), Some(1536), Some(2_000_000), None, None, None]);

    let heap = Game::new().analyse();
    let overruns =
        |text: &str| heap.check_budgets(&[text.parse().unwrap()]).unwrap().overruns.len();
    assert_eq!(["slots=200", "slots=199", "slot=1"].map(overruns), [0, 1, 0]);
    assert!(heap.session().warnings().last().unwrap().text.ends_with("did you mean 'slots'?"));
}

#[test]
fn slack_and_find_say_what_they_did_not_look_at() {
    let (heap, progress) = (Game::new().with_slots(3).analyse(), Progress::default());
    assert!(heap.slack(10, &progress).unwrap().caveats.is_empty());
    let search = Search::Objects { pattern: "World".into(), condition: None };
    assert!(heap.find(&search, 10, &progress).unwrap().caveats[0].contains("400 B in 2 block(s)"));

    let bare = Session::with_inspector(Inputs::default(), heap.session().inspector().clone());
    let slack = bare.heap(&progress).unwrap().slack(10, &progress).unwrap();
    assert!(slack.caveats[0].starts_with("no layouts were given"));
}
