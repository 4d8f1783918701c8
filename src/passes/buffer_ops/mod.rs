//! Buffer ops: an access to a small allocation takes one scalar base and 32-bit offsets instead of a 64-bit
//! pointer per element, and the hardware's range check does its masking.

mod advance;
mod split;

use self::split::{Origins, Split};
use super::rules::Rules;
use super::{Context, Criterion, Decision, DecisionId, simplify};
use crate::analysis::axis::Axes;
use crate::ir::{Attr, Literal, Module, OpId, OpKind, Result, Role, Value};

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let rules = cx.options.rules;
    let switch = cx.options.codegen.buffer_ops;
    if !switch.unwrap_or(Rules::of(rules).buffer_ops) {
        let mut decision = Decision::new(DecisionId::BufferOp, None);
        let reason = match switch {
            Some(_) => "the kernel was built with AMDGCN_USE_BUFFER_OPS=0".to_owned(),
            None => format!("Triton {rules} keeps a 64-bit pointer per element; buffer ops come with 3.6"),
        };
        decision.check(Criterion::BufferOpsEnabled, false, reason);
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
    for (_, decision) in decisions {
        cx.decide(decision);
    }
    warn_of_dropped_other(module, cx);
    Ok(())
}

fn warn_of_dropped_other(module: &Module, cx: &mut Context) {
    let version = cx.options.rules;
    if Rules::of(version).drops_other_of_copies
        && let Some(copy) = module.walk().into_iter().find(|&op| is_copy_with_other(module, op))
    {
        cx.decide(Decision::new(DecisionId::UnsafeInTriton, copy).safer_than_triton(
            format!("Triton {version} never writes a buffer copy's `other`, so masked elements hold stale values"),
            "it is written",
        ));
    }
}

/// Whether it is a buffer copy that fills masked elements with something else than zero.
fn is_copy_with_other(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::BufferLoadToLocal { .. })
        && module[op].optional(Role::Other).is_some()
        && !other_is_zero(module, op)
}

fn other_is_zero(module: &Module, op: OpId) -> bool {
    module[op].optional(Role::Other).and_then(|other| module.constant(other)).is_some_and(Literal::is_zero)
}

/// The buffer op that does what this access to a tensor of pointers does, if there is one.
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
    let axes = Axes::of(module);
    let origins = Origins::of(module);
    let splits = split::split_pointers(module);
    let mut decisions = Vec::new();
    for op in module.walk() {
        let Some(kind) = buffer_form(module, op) else {
            continue;
        };
        let name = module[op].kind.name().to_owned();
        let pointers = module[op].address();
        let mut decision = Decision::new(DecisionId::BufferOp, op);
        check_starts(module, &origins.starts(pointers), &mut decision);
        let keeps_lds = copies == MaskedCopies::KeepMeaning
            && kind.is_copy()
            && module[op].optional(Role::Mask).is_some()
            && module[op].optional(Role::Other).is_none();
        if keeps_lds {
            decision.check(
                Criterion::MaskedCopyHasOther,
                false,
                "where its mask is off it keeps what LDS held, and a buffer op would write zeros",
            );
        }
        let (Some(&split), false) = (splits.get(&pointers), keeps_lds) else {
            decisions.push((op, decision.declined(format!("{name} keeps its 64-bit pointers"))));
            continue;
        };
        let width = module.ty(pointers).registers().map_or(1, |layout| axes.vector_width(module, op, &layout));
        // A lane that is out of range reads zero anyway. Triton's own pass leaves a copy its `other`.
        let keeps_other = copies == MaskedCopies::AsTriton && kind.is_copy();
        if other_is_zero(module, op) && !keeps_other {
            module[op].set_optional(Role::Other, None);
        }
        let Split { base, offsets } = split;
        module[op].operands.splice(..1, [base, offsets]);
        module[op].attrs.set("contiguity", Attr::i32(width as i64));
        module[op].kind = kind;
        decisions.push((op, decision.applied(format!("{name} becomes a buffer op, {width} at a time"))));
    }
    decisions
}

/// Names each value that an access's pointers start from, and says whether its range is known.
fn check_starts(module: &Module, starts: &[Value], decision: &mut Decision) {
    for &start in starts {
        let name = module.value_name(start).unwrap_or("an argument");
        let is_small = split::is_small(module, start);
        let text = match module.kind_of(start) {
            Some(kind) => format!("its pointers come from {}, not from one argument plus offsets", kind.name()),
            None if is_small => format!("{name} spans less than 2 GiB (tt.pointer_range = 32)"),
            None => format!("{name} has no tt.pointer_range = 32, so it may span 2 GiB or more"),
        };
        decision.check(Criterion::SmallAllocation, is_small, text);
    }
}
