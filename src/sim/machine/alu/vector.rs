//! Decodes vector arithmetic, and the scalar float instructions that share its definitions.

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

/// The sources are the last operands, and the destination too where the operation accumulates.
pub(super) fn plain(statement: &Statement, stem: &str, meaning: Meaning) -> Option<Assignment> {
    let Meaning { inputs, output, function } = meaning;
    let written = inputs.len() - usize::from(accumulates(stem));
    let first = statement.operands.len().checked_sub(written).filter(|&first| first > 0)?;
    let mut operands = statement.operands[first..].to_vec();
    operands.extend(accumulates(stem).then_some(statement.operands[0]));
    let mut sources: Vec<_> = (operands.into_iter().zip(&inputs).enumerate())
        .map(|(position, (operand, &ty))| statement.source(position, operand, ty))
        .collect::<Option<_>>()?;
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
    let flag = value.flag(Target::Mask(statement.operand(1)?.scalar()?), function);
    Some(vec![value, flag])
}

fn compare(statement: &Statement, predicate: &str, ty: Type) -> Option<Vec<Assignment>> {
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
    targets.extend(statement.name.starts_with("s_").then_some(Target::Scc));
    targets.extend(statement.name.starts_with("v_cmpx").then_some(Target::Mask(EXEC)));
    if targets.is_empty() || statement.isa.generation == Generation::Gfx9 {
        targets.push(Target::Mask(destinations.first()?.scalar()?));
    }
    let assign = |target| statement.finish(Assignment::new(target, Type::U32, sources.clone(), function.clone()));
    Some(targets.into_iter().map(assign).collect())
}

fn with_carry(statement: &Statement, stem: &str) -> Option<Vec<Assignment>> {
    let carry_in = statement.operand(4).unwrap_or(Place::Absent.into());
    let source = |position| statement.source(position, statement.operand(position + 2)?, Type::U32);
    let sources = vec![source(0)?, source(1)?, lane_bit(carry_in)?];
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
    let carry =
        value.flag(Target::Mask(statement.operand(1)?.scalar()?), test(move |arguments| sum(arguments) >> 32 != 0));
    Some(vec![value, carry])
}

fn select(statement: &Statement, ty: Type) -> Option<Vec<Assignment>> {
    let condition = statement.operand(3).unwrap_or(Place::Scalar(VCC).into());
    let source = |position| statement.source(position, statement.operand(position + 1)?, ty);
    let sources = vec![source(0)?, source(1)?, lane_bit(condition)?];
    let function = bits(|[a, b, condition, _]| if condition == 0 { a } else { b });
    Some(vec![statement.finish(Assignment::new(statement.target(ty, false)?, ty, sources, function))])
}

fn count_lower_lanes(statement: &Statement, upper: bool) -> Option<Vec<Assignment>> {
    let source = |index| Some(Source::new(statement.operand(index)?, Type::U32));
    let sources = vec![source(1)?, source(2)?, Source::plain(Input::LaneId, Type::U32)];
    let shift = if upper { 32 } else { 0 };
    let function =
        bits(move |[mask, base, lane, _]| base + u64::from((mask << shift & low_bits(lane as u32)).count_ones()));
    Some(vec![Assignment::new(statement.target(Type::U32, true)?, Type::U32, sources, function)])
}

fn swap(statement: &Statement, ty: Type) -> Option<Vec<Assignment>> {
    let field = |operand: Operand| Field::nth(operand.high_half.into(), ty.bits());
    let copy = |to: Operand, from: Operand| {
        let source = Source::new(from, ty).at(field(from));
        Some(Assignment::new(Target::part(to.vector()?, field(to)), ty, vec![source], identity()))
    };
    let (a, b) = (statement.operand(0)?, statement.operand(1)?);
    Some(vec![copy(a, b)?, copy(b, a)?])
}

/// Where the low or the high result of a packed instruction goes.
pub(super) fn packed_target(statement: &Statement, ty: Type, high: bool) -> Option<Target> {
    let register = statement.operand(0)?.vector()?;
    Some(match ty.bits() {
        32 => Target::whole(register + usize::from(high)),
        bits => Target::part(register, Field::nth(high.into(), bits)),
    })
}

fn packed(statement: &Statement, stem: &str, ty: Type) -> Option<Vec<Assignment>> {
    let meaning = meaning(stem, ty, ty).filter(|_| matches!(ty.bits(), 16 | 32))?;
    let half = |high: bool| {
        let source = |(position, &ty): (usize, &Type)| match accumulates(stem) && position == 2 {
            true => Some(Source::new(statement.operand(0)?, ty).at(Field::nth(high.into(), ty.bits()))),
            false => statement.packed_source(position, ty, high),
        };
        let mut sources: Vec<_> = meaning.inputs.iter().enumerate().map(source).collect::<Option<_>>()?;
        mark_special_values(stem, &mut sources);
        let target = packed_target(statement, ty, high)?;
        Some(statement.finish(Assignment::new(target, ty, sources, meaning.function.clone())))
    };
    Some(vec![half(false)?, half(true)?])
}

/// Each word of the result comes from its own source, at the word that `op_sel` picks.
fn move_pair(statement: &Statement) -> Option<Vec<Assignment>> {
    // LLVM prints this modifier, which means nothing here.
    statement.has("op_sel_hi");
    let word = |position: usize| {
        let source = statement.packed_source(position, Type::U32, false)?;
        Some(Assignment::new(packed_target(statement, Type::U32, position == 1)?, Type::U32, vec![source], identity()))
    };
    Some(vec![word(0)?, word(1)?])
}

/// An `f32` multiply-add whose sources may each be a half.
fn mixed(statement: &Statement, stem: &str, output: Type) -> Option<Vec<Assignment>> {
    let half = Type::parse("f16", statement.isa)?;
    let source = |position| {
        let (operand, upper) = (statement.operand(position + 1)?, statement.bit("op_sel", position));
        Some(match statement.bit("op_sel_hi", position) {
            true => Source::new(operand, half).at(Field::nth(upper.into(), 16)),
            false => Source::new(operand, Type::F32),
        })
    };
    let function = meaning(stem.get(..3)?, Type::F32, Type::F32)?.function;
    let target = packed_target(statement, output, stem.ends_with("hi"))?;
    Some(vec![statement.finish(Assignment::new(target, output, vec![source(0)?, source(1)?, source(2)?], function))])
}
