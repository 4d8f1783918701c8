//! Loading a dot's operand in the layout in which the dot takes it, so that it needs no LDS.
//!
//! An operand's layout is usually a poor one to load in. But a kernel may shuffle its weights or scales in memory
//! beforehand, and undo that with reshapes and transposes. Seen back through those, the operand's layout can be as
//! wide as the one that coalescing chose. Triton asks no more than that, so a gathered tile that is transposed, and
//! that no layout loads widely, goes the same way.

use super::aliasing::describe_load;
use crate::ir::{Module, OpId, OpKind, Uses, Value};
use crate::layout::Encoding;
use crate::passes::{Criterion, Decision, DecisionId, conversions};

/// Gives an early load its dot's layout if that costs nothing, and then says so. It leaves conversions to remove.
pub fn bypass_lds(module: &mut Module, uses: &Uses, load: OpId) -> Option<Decision> {
    if !matches!(module[load].kind, OpKind::Load { .. }) {
        return None;
    }
    // Propagation has put the conversion right after the load, so its layout is the dot's, seen from the load.
    let conversion = only_user(uses, module[load].result())?;
    if module[conversion].kind != OpKind::ConvertLayout || !is_rearranged_for_dot(module, uses, conversion) {
        return None;
    }
    let Encoding::Blocked(coalesced) = module.ty(module[load].result()).encoding()? else {
        return None;
    };
    let dim = *coalesced.order.first()?;
    let old_run = coalesced.size_per_thread[dim];
    let wanted = module.ty(module[conversion].result());
    let registers = wanted.registers()?;
    let new_run = registers.contiguous_registers(dim);
    let warps_share_elements = registers.warp.bases().contains(&0);
    if new_run < old_run || warps_share_elements {
        return None;
    }

    let layout = wanted.encoding()?.clone();
    conversions::impose(module, load, |_| layout.clone(), &layout);
    let mut decision = Decision::new(DecisionId::BypassLds, load);
    decision.check(Criterion::OnlyRearranged, true, "only reshapes and transposes stand between it and its dot");
    decision.check(
        Criterion::RunsAsLong,
        true,
        format!("in the dot's layout a lane has runs of {new_run}, and it had runs of {old_run}"),
    );
    decision.check(Criterion::NoSharedElements, true, "no two warps need the same element");
    Some(decision.applied(format!("{} is loaded in its dot's layout, and skips LDS", describe_load(module, load))))
}

fn only_user(uses: &Uses, value: Value) -> Option<OpId> {
    match uses[value][..] {
        [found] => Some(found.op),
        _ => None,
    }
}

/// Whether the conversion's result goes to a matrix instruction through one or more reshapes and transposes alone.
fn is_rearranged_for_dot(module: &Module, uses: &Uses, conversion: OpId) -> bool {
    let mut last = conversion;
    while let Some(user) = only_user(uses, module[last].result()) {
        if module[user].kind.is_dot() {
            let layout = module.ty(module[user].result()).encoding();
            return last != conversion && matches!(layout, Some(Encoding::Mfma(_) | Encoding::Wmma(_)));
        }
        if !matches!(module[user].kind, OpKind::Reshape { .. } | OpKind::Trans { .. }) {
            return false;
        }
        last = user;
    }
    false
}
