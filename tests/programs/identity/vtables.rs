//! Trait objects whose vtables are identical, so that the optimiser merges them.

use std::hint::black_box;

trait Event {}
struct Damage(#[allow(dead_code)] f32);
struct Kick(#[allow(dead_code)] u32);
struct Move(#[allow(dead_code)] u64);
impl Event for Damage {}
impl Event for Kick {}
impl Event for Move {}

static EVENTS: [&(dyn Event + Sync); 3] = [&Damage(12.5), &Kick(7), &Move(9)];

fn main() {
    let boxes: Vec<Box<dyn Event>> =
        vec![Box::new(Damage(12.5)), Box::new(Kick(7)), Box::new(Move(9))];
    black_box((&boxes, &EVENTS));
    if black_box(true) {
        std::process::abort();
    }
    black_box(&boxes);
}
