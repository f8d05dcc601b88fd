//! The laws of joins, on seeded random values.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::inputs::Inputs;
use super::knowledge::{Chars, Known, Traits};
use super::path_facts::PathFacts;
use super::taint::Input;
use super::value::Value;
use super::{Heap, Object};
use crate::facts::Origin;
use crate::source::Span;

fn for_each_seed(check: impl Fn(&mut Rng, &[Input])) {
    let mut nodes = Inputs::default();
    let input =
        |at| Input::new(nodes.root(Origin::Argument(format!("a{at}"))), Span::default(), "".into());
    let inputs: Vec<Input> = (0..12).map(input).collect();
    (0..300).for_each(|seed| check(&mut Rng::with_seed(seed), &inputs));
}

fn known(random: &mut Rng) -> Known {
    let traits = [Traits::SHELL_QUOTED, Traits::CONFINED, Traits::NO_PARENT, Traits::HOST_FIXED];
    let absent: String = ";'/$".chars().filter(|_| random.bool()).collect();
    let known = Known::without(Chars::of(&absent), Span::default());
    traits
        .into_iter()
        .filter(|_| random.bool())
        .fold(known, |known, it| known.and(&Known::described(it)))
}

fn value(random: &mut Rng, inputs: &[Input], depth: u32) -> Value {
    let (kind, width) = (random.u8(..if depth == 0 { 4 } else { 7 }), random.usize(2..5));
    let pick = &inputs[random.usize(..inputs.len())];
    let mut parts = || Vec::from_iter((0..width).map(|_| value(random, inputs, depth - 1)));
    match kind {
        0 => Value::Nil,
        1 => Value::str(&"ab".repeat(width)),
        2 => Value::unknown(),
        3 => pick.clone().into(),
        4 => Value::concat(parts()),
        5 => Value::tuple(parts()),
        _ => Value::any_of(parts()),
    }
}

/// Those that it holds, or holds as lost.
fn sources<'v>(values: impl IntoIterator<Item = &'v Value>) -> BTreeSet<Origin> {
    Heap::default().sources_in(values).into_iter().collect()
}

#[test]
fn a_join_of_values_drops_no_input_in_any_order() {
    for_each_seed(|random, inputs| {
        let width = if random.u8(..10) == 0 { 300 } else { 3 };
        let values = Vec::from_iter((0..width).map(|_| value(random, inputs, 2)));
        assert_eq!(sources([&Value::any_of(values.clone())]), sources(&values));
        assert_eq!(sources([&Value::any_of(values.iter().rev().cloned())]), sources(&values));
    });
}

#[test]
fn a_join_of_values_is_commutative_and_idempotent() {
    let forms = |it: &Value| BTreeSet::from_iter(it.spellings().into_iter().map(|it| it.0));
    for_each_seed(|random, inputs| {
        let [a, b] = [(); 2].map(|()| value(random, inputs, 1));
        let joined = Value::any_of([a.clone(), b.clone()]);
        assert_eq!(forms(&joined), forms(&Value::any_of([b, a.clone()])));
        assert_eq!(forms(&Value::any_of([a.clone(), a.clone()])), forms(&a));
    });
}

#[test]
fn a_join_of_paths_keeps_only_what_both_know() {
    for_each_seed(|random, inputs| {
        let ([a, b], input) = ([(); 2].map(|()| known(random)), &inputs[0]);
        assert_eq!((a.or(&b), a.or(&a)), (b.or(&a), a.clone()));
        let [one, other] = [&a, &b].map(|it| PathFacts::about(input, it.clone()));
        let joined = one.or(&other).of(&input.node).unwrap_or_default();
        assert_eq!(
            (joined.traits, joined.absent),
            (a.traits & b.traits, a.absent.intersection(b.absent))
        );
        assert!(
            one.or(&PathFacts::default()).of(&input.node).is_none_or(|it| it.traits.is_empty())
        );
    });
}

#[test]
fn a_rewound_write_is_gone_and_a_join_of_writes_has_each() {
    for_each_seed(|random, inputs| {
        let (mut heap, values) = (Heap::default(), [(); 3].map(|()| value(random, inputs, 2)));
        let (id, start) = (heap.add(Object::default()), heap.open());
        let writes = values.clone().map(|value| {
            heap.edit(id).fields.insert("a".into(), value);
            let changes = heap.changes(start);
            heap.rewind(start);
            changes
        });
        assert!(heap[id].fields.is_empty());
        heap.apply(&writes.each_ref().map(|it| (it, PathFacts::default())));
        assert_eq!(sources(heap[id].fields.values()), sources(&values));
    });
}
