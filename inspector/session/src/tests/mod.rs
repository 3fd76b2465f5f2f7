//! Tests of the session on a synthetic program, so that they need no compiler and no core.

mod heap;
mod values;

use crate::{Inputs, Session};
use rookscope_schema::Schema;
use rookscope_symbols::synthetic::Program;
use rookscope_symbols::{Kind, TypeId};
use rookscope_values::Inspector;
use std::sync::Arc;

const LAYOUTS: &str = r#"
    layout List {
        size count;
        capacity room;
        check count <= room, "count exceeds capacity";
        owns data if data;
        for i in 0..count { yield data[i]; }
    }
    allocator slots for Pool {
        for i in 0..used { block base + 256 * i, 200; }
    }
"#;
/// The pool's slots start here, 256 bytes apart. Each has a block of 200 bytes.
const SLOTS: u64 = 0x5000_0000;

/// A program that crashed in `tick(World& world)`, and has a second thread with a deep stack.
///
/// `g_world.scores` holds 10, 20 … 300 in the pool's first slot. The pool has one slot in use.
struct Game {
    program: Program,
    world: (u64, TypeId),
    pool: (u64, TypeId),
}

impl Game {
    fn new() -> Game {
        let mut program = Program::default();
        let (int, char) = (program.primitive("int"), program.primitive("char"));
        let (ints, chars) = (program.pointer(int), program.pointer(char));
        let list = program.structure("List", &[("data", ints), ("count", int), ("room", int)]);
        let link = program.pointer(program.declare("World"));
        let world =
            program.structure("World", &[("scores", list), ("itself", link), ("round", int)]);
        let pool = program.structure("Pool", &[("base", chars), ("used", int)]);
        let (g_world, g_pool) = (program.global("g_world", world), program.global("g_pool", pool));

        program.memory.map(SLOTS..SLOTS + 0x1000);
        (0..30).for_each(|at| program.memory.write_uint(SLOTS + 4 * at, 4, 10 * (at + 1)));
        let scores = [("scores.data", SLOTS), ("scores.count", 30), ("scores.room", 50)];
        program.set(g_world, world, &scores);
        program.set(g_world, world, &[("itself", g_world), ("round", 7)]);
        program.set(g_pool, pool, &[("base", SLOTS), ("used", 1)]);

        let crashed = program.thread();
        program.call("main");
        program.call("tick");
        let reference = program.derived(Kind::Reference(world));
        let slot = program.local("world", reference);
        program.memory.write_word(slot, g_world);
        program.memory.segfault(crashed, 8);
        program.thread();
        (0..10).for_each(|_| program.call("recurse"));
        Game { program, world: (g_world, world), pool: (g_pool, pool) }
    }

    fn set_world(mut self, member: &str, value: u64) -> Game {
        self.program.set(self.world.0, self.world.1, &[(member, value)]);
        self
    }

    /// Marks more slots as in use. Nothing points to the new ones.
    fn with_slots(mut self, used: u64) -> Game {
        self.program.set(self.pool.0, self.pool.1, &[("used", used)]);
        self
    }

    fn open(self) -> Arc<Session> {
        let schema = Schema::new(vec![rookscope_schema::parse("game.layout", LAYOUTS).unwrap()]);
        let inspector = Inspector::with_symbols(self.program.build(), schema).unwrap();
        let inputs = Inputs { layouts: vec!["game.layout".into()], ..Inputs::default() };
        Session::with_inspector(inputs, Arc::new(inspector))
    }
}
