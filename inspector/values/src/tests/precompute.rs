//! Runs random expressions with and without their precomputation, which is a fast path.

use rookscope_memory::{Arch, Options, from_bytes};
use rookscope_schema::{BinaryOp, Schema};

use crate::base::Width;
use crate::bound::{Builder, NodeId, Op};
use crate::eval::Evaluator;
use crate::{Format, Inspector};

const OBJECT: u64 = 0x1000;

fn random_nodes(builder: &mut Builder, random: &mut fastrand::Rng) -> Vec<NodeId> {
    use BinaryOp::*;
    let this = builder.add(Op::This);
    let mut nodes = vec![this, builder.constant(0), builder.constant(random.u64(..9))];
    for _ in 0..random.usize(..60) {
        let [left, right, condition] = [(); 3].map(|()| nodes[random.usize(..nodes.len())]);
        let (size, signed) = (1 << random.u8(..4), random.bool());
        let width = Width { bits: size * 8, signed };
        let op = [Add, Subtract, Multiply, Divide, Remainder, Equal, NotEqual, Less, ShiftRight];
        nodes.push(builder.add(match random.u8(..10) {
            0..3 => Op::Load { address: this, offset: random.u64(..64), size, signed },
            3 => Op::Load { address: left, offset: 0, size, signed },
            4 => Op::Offset(left, random.u64(..32)),
            5 => Op::Wrap(left, width),
            6 => Op::Select { condition, then: left, otherwise: right },
            _ => Op::Integer { op: op[random.usize(..op.len())], width, left, right },
        }));
    }
    random.shuffle(&mut nodes);
    nodes
}

#[test]
fn it_gives_what_evaluation_on_demand_gives() {
    let mut random = fastrand::Rng::with_seed(1);
    let bytes = (0..96).map(|_| random.u8(..) & random.u8(..) & 0x83).collect();
    let target = from_bytes(Arch::X86_64, [(OBJECT, bytes)]);
    let inspector = Inspector::new(target, &Options::default(), Schema::new(Vec::new())).unwrap();
    let mut steps = 0;
    for _ in 0..2000 {
        let mut builder = Builder::default();
        let nodes = random_nodes(&mut builder, &mut random);
        let plain = builder.code.clone();
        let code = builder.finish(&nodes);
        steps += code.precomputation.slots() - 2;
        // Some objects end before what is read of them.
        let this = OBJECT + random.u64(..48);
        let [eager, lazy] = [&code, &plain].map(|it| {
            Evaluator::new(
                &inspector.reader.types,
                &inspector.reader.memory,
                it,
                this,
                Format::default(),
            )
        });
        eager.prepare();
        for node in nodes {
            assert_eq!(eager.eval(node, &[]), lazy.eval(node, &[]), "{node:?} of {code:?}");
        }
    }
    assert!(steps > 20_000);
}
