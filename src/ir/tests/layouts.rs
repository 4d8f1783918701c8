//! Layouts of encodings as the IR writes them, against Triton's own answers and against brute force.

use std::collections::BTreeSet;

use crate::ir::parse_encoding;
use crate::layout::{Conversion, Encoding, RegisterLayout};

/// An op, and the encoding that Triton gave its result.
struct Inferred {
    op: &'static str,
    argument: Vec<usize>,
    sizes: Vec<usize>,
    from: Encoding,
    to: Encoding,
}

fn inferred() -> Vec<Inferred> {
    let numbers = |text: &str| text.split(',').filter_map(|number| number.parse().ok()).collect();
    let read = |line: &'static str| {
        let [op, sizes, from, to] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (op, argument) = op.split_once(' ').unwrap_or((op, ""));
        let [from, to] = [from, to].map(|text| parse_encoding(text).unwrap_or_else(|error| panic!("{error}: {text}")));
        Inferred { op, argument: numbers(argument), sizes: numbers(sizes), from, to }
    };
    let lines = include_str!("../../../tests/data/layouts/inferred.txt").lines();
    lines.filter(|line| !line.starts_with("//")).map(read).collect()
}

#[test]
fn inferred_encodings_are_tritons() {
    for Inferred { op, argument, sizes, from, to } in inferred() {
        let ours = match op {
            "reshape" => from.reshaped(&sizes, &argument),
            "trans" => from.transposed(&sizes, &argument),
            "join" => from.joined(&sizes),
            _ => from.split(&sizes),
        };
        assert_eq!(ours, Ok(to), "{op} {argument:?} of {from} at {sizes:?}");
    }
}

fn small_layouts() -> impl Iterator<Item = RegisterLayout> {
    let layouts = inferred().into_iter().map(|case| case.from.in_registers(&case.sizes).unwrap());
    layouts.filter(|layout| layout.map().bits() <= 13)
}

#[test]
fn owners_are_all_the_registers_that_hold_an_element() {
    for layout in small_layouts() {
        let element = layout.shape.elements() / 3;
        let all = (0..layout.map().size()).map(|index| layout.owner_at(index));
        let holders: Vec<_> = all.filter(|&owner| layout.element(owner) == element).collect();
        assert_eq!(layout.owners(element), holders);
        assert_eq!(layout.copies(), holders.len());
    }
}

#[test]
fn a_conversion_stays_within_whatever_already_holds_its_values() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut seen = BTreeSet::new();
    for from in small_layouts() {
        let mut bases = from.map().bases().to_vec();
        let [one, other] = [0, 1].map(|_| random.usize(..bases.len()));
        bases.swap(one, other);
        let mut bases = bases.into_iter();
        let [register, lane, warp] =
            [&from.register, &from.lane, &from.warp].map(|map| bases.by_ref().take(map.bits()).collect());
        let to = RegisterLayout { register, lane, warp, ..from.clone() };
        let has_all = |unit: usize| {
            let held = from.map().table();
            let needed = to.map().table();
            held.chunks(unit)
                .zip(needed.chunks(unit))
                .all(|(held, needed)| BTreeSet::from_iter(held).is_superset(&BTreeSet::from_iter(needed)))
        };
        let expected = match [from.registers(), from.registers() * from.lane.size()].map(has_all) {
            [true, _] => Conversion::WithinThreads,
            [_, true] => Conversion::WithinWarps,
            _ => Conversion::AcrossWarps,
        };
        assert_eq!(from.conversion_to(&to), expected, "{from:?} to {to:?}");
        seen.insert(expected);
    }
    assert_eq!(seen.len(), 3);
}
