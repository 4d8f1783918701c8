//! Conversions between number types: single, packed and scaled.

use super::vector::{packed_target, plain};
use super::{Assignment, Field, Function, Meaning, Source, Target, bits, identity};
use crate::sim::machine::syntax::Statement;
use crate::sim::machine::value::Type;
use crate::sim::machine::warp::Input;
use crate::sim::number::{Format, Rounding, e8m0};

/// `kind` is what stands between `cvt` and the types.
pub fn decode(statement: &Statement, kind: &str, to: Type, from: Type) -> Option<Vec<Assignment>> {
    let widens = to.bits() > from.bits();
    match kind {
        "" if from.bits() == 8 => from_narrow(statement, to, from, None),
        "" => single(statement, to, from, f64::trunc),
        "flr" | "floor" => single(statement, to, from, f64::floor),
        "rpi" | "nearest" => single(statement, to, from, |value| (value + 0.5).floor()),
        "hi" => {
            let source = Source::new(statement.src(0)?, from).at(Field::nth(1, 16));
            Some(vec![Assignment::new(statement.target(to, true)?, to, vec![source], identity())])
        }
        "pkrtz" | "pk_rtz" if statement.name.starts_with("s_") => {
            let both = bits(|[a, b, ..]| truncate_to_f16(a) | truncate_to_f16(b) << 16);
            let sources = vec![Source::new(statement.src(0)?, from), Source::new(statement.src(1)?, from)];
            Some(vec![Assignment::new(statement.target(Type::U32, true)?, Type::U32, sources, both)])
        }
        "pkrtz" | "pk_rtz" => Some(always_round(Rounding::TowardZero, pack(statement, to, from, identity())?)),
        "pk" if widens => unpack(statement, to, from, None),
        "pk" if to.bits() == 16 => {
            Some(always_round(Rounding::NearestEven, pack(statement, to, from, conversion(to, from, f64::trunc))?))
        }
        "pk" if to.is_float() => to_narrow(statement, to, from, None),
        "scalef32" | "scalef32_pk" => {
            let scale = Some(Source::new(*statement.sources().last()?, Type::U32));
            match (kind, widens) {
                ("scalef32", true) => from_narrow(statement, to, from, scale),
                ("scalef32_pk", true) => unpack(statement, to, from, scale),
                ("scalef32_pk", false) => to_narrow(statement, to, from, scale),
                _ => None,
            }
        }
        _ => None,
    }
}

fn single(statement: &Statement, to: Type, from: Type, round: fn(f64) -> f64) -> Option<Vec<Assignment>> {
    let meaning = Meaning { inputs: vec![from], output: to, function: conversion(to, from, round) };
    Some(vec![plain(statement, "cvt", meaning)?])
}

fn truncate_to_f16(wide: u64) -> u64 {
    Format::F16.encode_rounding(f64::from_bits(wide), Rounding::TowardZero)
}

fn always_round(rounding: Rounding, assignments: Vec<Assignment>) -> Vec<Assignment> {
    assignments.into_iter().map(|assignment| assignment.rounding(rounding)).collect()
}

/// A float becomes an integer by `round`. Integers saturate, and NaN becomes 0.
fn conversion(to: Type, from: Type, round: fn(f64) -> f64) -> Function {
    match (to.is_float(), from.is_float()) {
        (true, true) => identity(),
        (true, false) => bits(move |[a, ..]| from.real(a).to_bits()),
        (false, true) => bits(move |[a, ..]| to.saturate(round(f64::from_bits(a)) as i64) as u64),
        (false, false) => bits(move |[a, ..]| to.saturate(a as i64) as u64),
    }
}

/// A value is multiplied by its scale when it widens, and divided when it narrows. Only the scale's exponent counts.
fn scaled(target: Target, to: Type, source: Source, scale: Option<Source>) -> Assignment {
    let Some(scale) = scale else {
        return Assignment::new(target, to, vec![source], identity());
    };
    let widens = to.bits() > source.ty.bits();
    let function = bits(move |[value, scale, ..]| {
        let factor = f64::from(e8m0((scale >> 23) as u8));
        (f64::from_bits(value) * if widens { factor } else { factor.recip() }).to_bits()
    });
    Assignment::new(target, to, vec![source, scale], function)
}

/// The number that some items of `op_sel` spell, lowest bit first.
fn selected(statement: &Statement, items: std::ops::Range<usize>) -> usize {
    let mut number = 0;
    for item in items.rev() {
        number = 2 * number + usize::from(statement.bit("op_sel", item));
    }
    number
}

/// The index of the byte or word that an SDWA modifier or a register's suffix picks, if either is there.
fn source_part(statement: &Statement) -> Option<usize> {
    match statement.modifier("src0_sel") {
        Some("DWORD") => Some(0),
        Some(name) => name.split_once('_')?.1.parse().ok(),
        None if statement.src(0)?.high_half => Some(1),
        None => None,
    }
}

pub fn from_byte(statement: &Statement, byte: usize) -> Option<Vec<Assignment>> {
    let function = bits(move |[a, ..]| f64::from((a >> (8 * (byte % 4))) as u8).to_bits());
    Some(vec![plain(statement, "cvt", Meaning { inputs: vec![Type::U32], output: Type::F32, function })?])
}

fn from_narrow(statement: &Statement, to: Type, from: Type, scale: Option<Source>) -> Option<Vec<Assignment>> {
    // Each generation has its own way to pick the byte.
    let byte = if let Some(byte) = statement.number("byte_sel") {
        byte as usize
    } else if let Some(byte) = source_part(statement) {
        byte
    } else {
        selected(statement, 0..2)
    };
    let source = Source::new(statement.src(0)?, from).at(Field::nth(byte % 4, 8));
    Some(vec![statement.finish(scaled(statement.target(to, false)?, to, source, scale))])
}

/// Two neighbouring narrow values become a pair of wider ones.
fn unpack(statement: &Statement, to: Type, from: Type, scale: Option<Source>) -> Option<Vec<Assignment>> {
    if from.bits() > 8 {
        return None;
    }
    let selector_bits = if from.bits() == 4 { 2 } else { 1 };
    let pair = source_part(statement).unwrap_or_else(|| selected(statement, 0..selector_bits));
    let mut halves = Vec::new();
    for half in 0..2 {
        let source = Source::new(statement.src(0)?, from).at(Field::nth(2 * pair + half, from.bits()));
        halves.push(scaled(packed_target(statement, to, half == 1)?, to, source, scale));
    }
    Some(halves)
}

/// Two values become neighbouring narrow ones; the rest of the register stays.
fn to_narrow(statement: &Statement, to: Type, from: Type, scale: Option<Source>) -> Option<Vec<Assignment>> {
    if to.bits() > 8 {
        return None;
    }
    let pair = if to.bits() == 4 { selected(statement, 2..4) } else { statement.writes_high_half().into() };
    let mut halves = Vec::new();
    for half in 0..2 {
        // Two 16-bit values come in one source, and two wider ones in a source each.
        let source = match from.bits() {
            16 => Source::new(statement.src(0)?, from).at(Field::nth(half, 16)),
            _ => Source::new(statement.src(half)?, from),
        };
        let target = Target::part(statement.destination()?.vector()?, Field::nth(2 * pair + half, to.bits()));
        halves.push(scaled(target, to, source, scale).rounding(Rounding::NearestEven));
    }
    Some(halves)
}

/// Two sources become the halves of one register.
pub fn pack(statement: &Statement, to: Type, from: Type, function: Function) -> Option<Vec<Assignment>> {
    // A 16-bit constant is encoded as an `f16`, though only its bits are moved.
    let encoding = if from.bits() == 16 { Type::Float(Format::F16) } else { from };
    let mut halves = Vec::new();
    for half in 0..2 {
        let source = Source { ty: from, ..statement.read_source(half, encoding)? };
        let assignment = Assignment::new(packed_target(statement, to, half == 1)?, to, vec![source], function.clone());
        halves.push(statement.finish_half(assignment, half));
    }
    Some(halves)
}

/// `v_ashr_pk` shifts two words first; `v_sat_pk` takes the halves of one.
pub fn saturate_to_bytes(statement: &Statement, to: Type, from: Type) -> Option<Vec<Assignment>> {
    let sources = match *statement.sources() {
        [halves] => {
            let low = Source::new(halves, from);
            vec![low, low.at(Field::nth(1, 16)), Source::plain(Input::Constant(0), from)]
        }
        [low, high, shift] => vec![Source::new(low, from), Source::new(high, from), Source::new(shift, from)],
        _ => return None,
    };
    let function = bits(move |[low, high, shift, _]| {
        let byte = |value: u64| to.saturate(value as i64 >> (shift % 32)) as u64 & 0xff;
        byte(low) | byte(high) << 8
    });
    let pair = Type::Unsigned(16);
    Some(vec![Assignment::new(statement.target(pair, from.bits() == 16)?, pair, sources, function)])
}
