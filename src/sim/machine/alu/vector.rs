//! Decodes vector arithmetic, and the scalar float instructions that share its definitions.
//!
//! A mnemonic is a stem and then types, the result's first: `v_mad_u64_u32` is `mad`, from `u32` to `u64`. The stem
//! gives the function of one lane, in `integer.rs` or `float.rs`, and the types say how the operands are widened for it.
//! Most instructions become one [`Assignment`]. Those with a second result, such as a carry, and the packed ones, which
//! compute each half apart, become two.

use std::borrow::Cow;

use super::float::Division;
use super::modifiers::lane_bit;
use super::{Assignment, Field, Meaning, Source, Target, bits, convert, dot, float, identity, integer, test};
use crate::sim::machine::syntax::{Generation, Operand, Place, Statement};
use crate::sim::machine::value::{Type, low_bits};
use crate::sim::machine::warp::{EXEC, Input, VCC};
use crate::sim::number::Format;

pub fn decode(statement: &Statement) -> Option<Vec<Assignment>> {
    let name = ["v_dual_", "v_s_", "v_", "s_"].iter().find_map(|prefix| statement.name.strip_prefix(prefix))?;
    let name = older_name(name);
    if name.starts_with("dot") {
        return dot::decode(statement, &name);
    }
    if let Some(byte) = name.strip_prefix("cvt_f32_ubyte") {
        return convert::from_byte(statement, byte.parse().ok()?);
    }
    let (stem, types) = Type::split(&name, statement.isa);
    let (&output, &input) = (types.first()?, types.last()?);
    match stem.split_once('_').unwrap_or((stem, "")) {
        ("cmp" | "cmpx", predicate) => compare(statement, predicate, input),
        ("cvt", kind) => convert::decode(statement, kind, output, input),
        ("pk", "mov") => move_pair(statement),
        ("pk", stem) => packed(statement, stem, output),
        ("fma" | "mad", "mix" | "mixlo" | "mixhi") => mixed(statement, stem, output),
        ("add" | "sub" | "subrev" | "addc" | "subb" | "subbrev", "co" | "co_ci") => with_carry(statement, stem),
        ("mbcnt", half) => count_lower_lanes(statement, half == "hi"),
        ("cndmask", "") => select(statement, output),
        ("pack", "") => convert::pack(statement, Type::Unsigned(16), Type::Unsigned(16), identity()),
        ("ashr" | "sat", "pk") => convert::saturate_to_bytes(statement, output, input),
        ("swap", "") => swap(statement, output),
        ("bitop3", "") => {
            let function = integer::truth_table(statement.number("bitop3").unwrap_or(0));
            Some(vec![plain(statement, stem, Meaning { inputs: vec![input; 3], output, function })?])
        }
        _ => with_flag(statement, stem, plain(statement, stem, meaning(stem, output, input)?)?),
    }
}

/// Later generations renamed operations without changing them.
fn older_name(name: &str) -> Cow<'_, str> {
    for (newer, older) in [("_nc_", "_"), ("_num_", "_"), ("mad_co_", "mad_")] {
        if name.contains(newer) {
            return name.replace(newer, older).into();
        }
    }
    name.into()
}

/// Marks the float sources that an operation reads in its own way.
fn mark_special_values(stem: &str, sources: &mut [Source]) {
    for source in sources {
        source.keeps_signalling = float::is_min_or_max(stem);
        source.keeps_denormals = stem == "div_fmas";
    }
}

fn meaning(stem: &str, output: Type, input: Type) -> Option<Meaning> {
    match input {
        Type::Float(Format::F16) => float::meaning(stem.trim_end_matches("_legacy"), output, Format::F16),
        Type::Float(format) => float::meaning(stem, output, format),
        _ => integer::meaning(stem.trim_end_matches("_legacy"), output, input),
    }
}

fn accumulates(stem: &str) -> bool {
    matches!(stem, "fmac" | "mac")
}

/// An instruction with one function of its sources. Where it accumulates, its destination is the last source too.
pub(super) fn plain(statement: &Statement, stem: &str, meaning: Meaning) -> Option<Assignment> {
    let Meaning { inputs, output, function } = meaning;
    let mut operands = statement.sources().to_vec();
    if accumulates(stem) {
        operands.push(statement.destination()?);
    }
    if operands.len() != inputs.len() {
        return None;
    }
    let mut sources = Vec::new();
    for (position, &ty) in inputs.iter().enumerate() {
        sources.push(statement.source(position, operands[position], ty)?);
    }
    mark_special_values(stem, &mut sources);
    let is_legacy = stem.ends_with("_legacy") || matches!(stem, "mac" | "madak" | "madmk");
    let has_op_sel = inputs.len() == 3 && !is_legacy || matches!((stem, output), ("add" | "sub", Type::Signed(16)));
    let target = statement.target(output, !has_op_sel)?;
    Some(statement.finish(Assignment::new(target, output, sources, function)))
}

/// Adds the second result of the operations that have one.
fn with_flag(statement: &Statement, stem: &str, mut value: Assignment) -> Option<Vec<Assignment>> {
    let function = match (stem, value.output.ty) {
        ("div_fmas", _) => {
            value.sources.push(Source::plain(Input::LaneBit(VCC), Type::U32));
            return Some(vec![value]);
        }
        ("div_scale", Type::Float(format)) => test(move |arguments| {
            let [value, divisor, dividend, _] = arguments.map(f64::from_bits);
            Division::of(format).scale(value, divisor, dividend).1
        }),
        // A sum of 64 bits has no wider form in which to saturate.
        ("mad", Type::U64 | Type::Signed(64)) if statement.has("clamp") => return None,
        ("mad", Type::U64) => test(|[a, b, c, _]| a.wrapping_mul(b).checked_add(c).is_none()),
        ("mad", Type::Signed(64)) => {
            test(|[a, b, c, _]| i128::from(a.wrapping_mul(b) as i64) + i128::from(c as i64) < 0)
        }
        _ => return Some(vec![value]),
    };
    let flag = value.flag(Target::Mask(statement.second_destination()?.scalar()?), function);
    Some(vec![value, flag])
}

fn compare(statement: &Statement, predicate: &str, ty: Type) -> Option<Vec<Assignment>> {
    // The scalar forms, and RDNA's `v_cmpx`, name no destination.
    let [destinations @ .., a, b] = &statement.operands[..] else {
        return None;
    };
    let (function, sources) = match (predicate, ty) {
        ("class", Type::Float(format)) => {
            let code = Source { ty: Type::Unsigned(ty.bits()), ..statement.source(0, *a, ty)? };
            (float::class_test(format), vec![code, statement.source(1, *b, Type::Unsigned(ty.bits().min(32)))?])
        }
        _ => (integer::comparison(predicate, ty)?, vec![statement.source(0, *a, ty)?, statement.source(1, *b, ty)?]),
    };
    let mut targets = Vec::new();
    if statement.name.starts_with("s_") {
        targets.push(Target::Scc);
    } else if statement.name.starts_with("v_cmpx") {
        targets.push(Target::Mask(EXEC));
    }
    if targets.is_empty() || statement.isa.generation == Generation::Gfx9 {
        targets.push(Target::Mask(destinations.first()?.scalar()?));
    }
    let mut assignments = Vec::new();
    for target in targets {
        assignments.push(statement.finish(Assignment::new(target, Type::U32, sources.clone(), function.clone())));
    }
    Some(assignments)
}

fn with_carry(statement: &Statement, stem: &str) -> Option<Vec<Assignment>> {
    let carry_in = statement.src(2).unwrap_or(Place::Absent.into());
    let carry_out = Target::Mask(statement.second_destination()?.scalar()?);
    let sources = vec![statement.read_source(0, Type::U32)?, statement.read_source(1, Type::U32)?, lane_bit(carry_in)?];
    let adds = stem.starts_with("add");
    let is_reversed = stem.contains("rev");
    let sum = move |[a, b, carry, _]: [u64; 4]| {
        if adds {
            a + b + carry
        } else if is_reversed {
            b.wrapping_sub(a + carry)
        } else {
            a.wrapping_sub(b + carry)
        }
    };
    let value = statement.finish(Assignment::new(statement.target(Type::U32, true)?, Type::U32, sources, bits(sum)));
    let carry = value.flag(carry_out, test(move |arguments| sum(arguments) >> 32 != 0));
    Some(vec![value, carry])
}

fn select(statement: &Statement, ty: Type) -> Option<Vec<Assignment>> {
    let condition = statement.src(2).unwrap_or(Place::Scalar(VCC).into());
    let sources = vec![statement.read_source(0, ty)?, statement.read_source(1, ty)?, lane_bit(condition)?];
    let function = bits(|[a, b, condition, _]| if condition == 0 { a } else { b });
    Some(vec![statement.finish(Assignment::new(statement.target(ty, false)?, ty, sources, function))])
}

/// `v_mbcnt` adds to a base how many bits of a mask belong to lower lanes. The mask is that of one half of the warp.
fn count_lower_lanes(statement: &Statement, upper: bool) -> Option<Vec<Assignment>> {
    let &[mask, base] = statement.sources() else {
        return None;
    };
    let lane = Source::plain(Input::LaneId, Type::U32);
    let sources = vec![Source::new(mask, Type::U32), Source::new(base, Type::U32), lane];
    let shift = if upper { 32 } else { 0 };
    let function =
        bits(move |[mask, base, lane, _]| base + u64::from((mask << shift & low_bits(lane as u32)).count_ones()));
    Some(vec![Assignment::new(statement.target(Type::U32, true)?, Type::U32, sources, function)])
}

fn swap(statement: &Statement, ty: Type) -> Option<Vec<Assignment>> {
    let one = statement.destination()?;
    let other = statement.second_destination()?;
    Some(vec![copy(one, other, ty)?, copy(other, one, ty)?])
}

fn copy(to: Operand, from: Operand, ty: Type) -> Option<Assignment> {
    let source = Source::new(from, ty).at(Field::nth(from.high_half.into(), ty.bits()));
    let target = Target::part(to.vector()?, Field::nth(to.high_half.into(), ty.bits()));
    Some(Assignment::new(target, ty, vec![source], identity()))
}

/// Where the low or the high result of a packed instruction goes.
pub(super) fn packed_target(statement: &Statement, ty: Type, high: bool) -> Option<Target> {
    let register = statement.destination()?.vector()?;
    Some(match ty.bits() {
        32 => Target::whole(register + usize::from(high)),
        bits => Target::part(register, Field::nth(high.into(), bits)),
    })
}

fn packed(statement: &Statement, stem: &str, ty: Type) -> Option<Vec<Assignment>> {
    if !matches!(ty.bits(), 16 | 32) {
        return None;
    }
    let meaning = meaning(stem, ty, ty)?;
    let mut halves = Vec::new();
    for high in [false, true] {
        let mut sources = Vec::new();
        for (position, &input) in meaning.inputs.iter().enumerate() {
            if accumulates(stem) && position == 2 {
                sources.push(Source::new(statement.destination()?, input).at(Field::nth(high.into(), input.bits())));
            } else {
                sources.push(statement.packed_source(position, input, high)?);
            }
        }
        mark_special_values(stem, &mut sources);
        let target = packed_target(statement, ty, high)?;
        halves.push(statement.finish(Assignment::new(target, ty, sources, meaning.function.clone())));
    }
    Some(halves)
}

/// Each word of the result comes from its own source, at the word that `op_sel` picks.
fn move_pair(statement: &Statement) -> Option<Vec<Assignment>> {
    statement.ignore("op_sel_hi");
    let mut words = Vec::new();
    for position in 0..2 {
        let source = statement.packed_source(position, Type::U32, false)?;
        let target = packed_target(statement, Type::U32, position == 1)?;
        words.push(Assignment::new(target, Type::U32, vec![source], identity()));
    }
    Some(words)
}

/// An `f32` multiply-add. `op_sel_hi` says which sources are an `f16`, and `op_sel` in which half of their register.
fn mixed(statement: &Statement, stem: &str, output: Type) -> Option<Vec<Assignment>> {
    let mut sources = Vec::new();
    for position in 0..3 {
        let operand = statement.src(position)?;
        let half = Field::nth(statement.bit("op_sel", position).into(), 16);
        if statement.bit("op_sel_hi", position) {
            sources.push(Source::new(operand, Type::Float(Format::F16)).at(half));
        } else {
            sources.push(Source::new(operand, Type::F32));
        }
    }
    let function = meaning(stem.get(..3)?, Type::F32, Type::F32)?.function;
    let target = packed_target(statement, output, stem.ends_with("hi"))?;
    Some(vec![statement.finish(Assignment::new(target, output, sources, function))])
}
