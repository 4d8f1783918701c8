//! Buffer ops: an access to a small allocation takes one scalar base and 32-bit offsets instead of a 64-bit
//! pointer per element, and the hardware's range check does its masking.

mod advance;
mod split;

use super::rules::Rules;
use super::{Context, Decision, simplify};
use crate::analysis::axis::Axes;
use crate::ir::{Attr, Literal, Module, OpId, OpKind, Result, Role, flow};

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let rules = cx.options.rules;
    let switch = cx.options.codegen.buffer_ops;
    if !switch.unwrap_or(Rules::of(rules).buffer_ops) {
        let mut decision = Decision::about(None);
        let reason = match switch {
            Some(_) => "the kernel was built with AMDGCN_USE_BUFFER_OPS=0".to_owned(),
            None => format!("Triton {rules} keeps a 64-bit pointer per element; buffer ops come with 3.6"),
        };
        decision.prefer(false, reason);
        cx.decide(decision.declined("no buffer ops"));
        simplify::tidy(module);
        return Ok(());
    }
    convert(module, MaskedCopies::KeepMeaning, cx)
}

/// The pass as `triton-opt` runs it, whether or not the rules make buffer ops.
pub fn run_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    convert(module, MaskedCopies::AsTriton, cx)
}

/// What becomes of a direct-to-LDS copy with a mask.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MaskedCopies {
    /// One without `other` keeps its pointers, and an `other` of zero is dropped.
    KeepMeaning,
    /// Each becomes a buffer op, and keeps its `other`.
    AsTriton,
}

fn convert(module: &mut Module, copies: MaskedCopies, cx: &mut Context) -> Result<()> {
    let mut decisions = convert_accesses(module, copies);
    simplify::fold_all(module);
    for (op, decision) in decisions.iter_mut().filter(|(_, decision)| decision.all_held()) {
        advance::advance_base(module, *op, decision);
    }
    simplify::tidy(module);
    decisions.into_iter().for_each(|(_, decision)| cx.decide(decision));
    warn_of_dropped_other(module, cx);
    Ok(())
}

fn warn_of_dropped_other(module: &Module, cx: &mut Context) {
    let version = cx.options.rules;
    let has_other = |&op: &OpId| {
        let is_zero = |other| module.constant(other).is_some_and(Literal::is_zero);
        matches!(module[op].kind, OpKind::BufferLoadToLocal { .. })
            && module[op].optional(Role::Other).is_some_and(|other| !is_zero(other))
    };
    if Rules::of(version).drops_other_of_copies
        && let Some(copy) = module.walk().into_iter().find(has_other)
    {
        cx.decide(Decision::about(copy).safer_than_triton(
            format!("Triton {version} never writes a buffer copy's `other`, so masked elements hold stale values"),
            "it is written",
        ));
    }
}

fn buffer_form(module: &Module, op: OpId) -> Option<OpKind> {
    module.ty(module[op].find(Role::Address)?).as_tensor()?;
    match module[op].kind {
        OpKind::Load { access } if !access.volatile => Some(OpKind::BufferLoad { access }),
        OpKind::Store { access } => Some(OpKind::BufferStore { access }),
        OpKind::AsyncCopy { access } => Some(OpKind::BufferLoadToLocal { access }),
        _ => None,
    }
}

fn convert_accesses(module: &mut Module, copies: MaskedCopies) -> Vec<(OpId, Decision)> {
    let (axes, slots) = (Axes::of(module), flow::all_slots(module));
    let accesses = module.walk().into_iter().filter_map(|op| Some((op, buffer_form(module, op)?)));
    let accesses: Vec<_> = accesses.map(|(op, kind)| (op, kind, examine(module, op, &slots))).collect();
    let splits = split::split_pointers(module);
    let mut decisions = Vec::new();
    for (op, kind, mut decision) in accesses {
        let (pointers, name) = (module[op].address(), module[op].kind.name().to_owned());
        let keeps_lds = module[op].kind.is_copy()
            && module[op].optional(Role::Mask).is_some()
            && module[op].optional(Role::Other).is_none();
        if keeps_lds && copies == MaskedCopies::KeepMeaning {
            decision.require(false, "where its mask is off it keeps what LDS held, and a buffer op would write zeros");
            decisions.push((op, decision.declined(format!("{name} keeps its 64-bit pointers"))));
            continue;
        }
        let Some(split) = splits.get(&pointers) else {
            decisions.push((op, decision.declined(format!("{name} keeps its 64-bit pointers"))));
            continue;
        };
        let width = module.ty(pointers).registers().map_or(1, |layout| axes.vector_width(module, op, &layout));
        // A lane that is out of range reads zero anyway. Triton's own pass leaves a copy its `other`.
        let other = module[op].optional(Role::Other).and_then(|other| module.constant(other));
        if !(copies == MaskedCopies::AsTriton && kind.is_copy()) && other.is_some_and(Literal::is_zero) {
            module[op].set_optional(Role::Other, None);
        }
        module[op].operands.splice(..1, [split.base, split.offsets]);
        module[op].attrs.set("contiguity", Attr::i32(width as i64));
        module[op].kind = kind;
        decisions.push((op, decision.applied(format!("{name} becomes a buffer op, {width} at a time"))));
    }
    decisions
}

/// Names each value that an access's pointers start from, and whether its range is known.
fn examine(module: &Module, op: OpId, slots: &[flow::Slot]) -> Decision {
    let mut decision = Decision::about(op);
    let sources = |value| match module.defining_op(value).and_then(|op| split::derived_from(module, op)) {
        Some(sources) => Some(sources),
        None => Some(slots.iter().find(|slot| slot.values.contains(&value))?.incoming(module).collect()),
    };
    let pointers = flow::reachable([module[op].address()], |value| sources(value).unwrap_or_default());
    for start in pointers.into_iter().filter(|&value| sources(value).is_none()) {
        let (name, small) = (module.value_name(start).unwrap_or("an argument"), split::is_small(module, start));
        let text = match module.kind_of(start) {
            Some(kind) => format!("its pointers come from {}, not from one argument plus offsets", kind.name()),
            None if small => format!("{name} spans less than 2 GiB (tt.pointer_range = 32)"),
            None => format!("{name} has no tt.pointer_range = 32, so it may span 2 GiB or more"),
        };
        decision.require(small, text);
    }
    decision
}
