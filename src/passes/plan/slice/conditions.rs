//! Whether a dot can be cut.

use itertools::Itertools;

use super::{Slices, TENSORS, extent, is_sliceable, own_read, tensors_of};
use crate::analysis::dots;
use crate::ir::{Module, OpId, OpKind, Type};
use crate::layout::{Encoding, Mfma};
use crate::passes::{Criterion, Decision};
use crate::text::counted;

/// The smallest K of a matrix instruction that Triton slices for.
const NARROWEST: usize = 16;
const LANES: usize = 64;
/// M times K of the instructions that take scales.
const SCALED_PRODUCTS: usize = 2048;
const ONLY_RANK_2: &str = "only a dot of rank 2 can be sliced";

/// A dot's matrix layout, and how many elements along K a lane holds together.
pub fn mfma(module: &Module, dot: OpId) -> Option<(&Mfma, usize)> {
    let Encoding::DotOperand { parent, k_width, .. } = module.ty(module[dot].lhs()).encoding()? else {
        return None;
    };
    match &**parent {
        Encoding::Mfma(mfma) => Some((mfma, *k_width)),
        _ => None,
    }
}

/// The error says why the dot cannot be cut so.
pub fn can_cut(module: &Module, dot: OpId, slices: Slices) -> Result<(), String> {
    let Some((instruction, _)) = mfma(module, dot) else {
        return Err("the dot uses no MFMA instruction".into());
    };
    if !is_sliceable(module, dot) {
        return Err("its fp4 values are not packed along K".into());
    }
    if module.ty(module[dot].result()).rank() != 2 {
        return Err(ONLY_RANK_2.into());
    }
    if slices.k > 1 {
        let mut decision = Decision::about(dot);
        check_width(module, dot, slices.k, &mut decision);
        if !decision.all_held() {
            return Err(decision.failed().map(|failed| &failed.text).join("; "));
        }
    }
    if matches!(module[dot].kind, OpKind::DotScaled { .. }) {
        let (k, least) = (dots::sizes(module, dot)[2], SCALED_PRODUCTS / instruction.m);
        if slices.k > 1 && k / slices.k < least {
            return Err(format!("K = {k} in {} slices is less than the {least} of an instruction", slices.k));
        }
    }
    for (role, axes) in tensors_of(module, dot) {
        let tensor = module.ty(module[dot].operand(role));
        for (dim, axis) in axes.into_iter().enumerate() {
            let count = slices.along(axis);
            let size = tensor.shape()[dim];
            let least = extent_of_threads(tensor, dim);
            if count > 1 && size / count < least {
                let width = size / count;
                return Err(format!(
                    "{axis} = {size} in {count} slices leaves {width} each, and the warps span {least}"
                ));
            }
        }
    }
    Ok(())
}

/// How far along a dimension the first registers of all threads reach. A narrower part would lie in other threads.
pub(super) fn extent_of_threads(tensor: &Type, dim: usize) -> usize {
    let Some(layout) = tensor.registers() else {
        return tensor.shape()[dim];
    };
    let reach = layout.shape.coordinate(layout.thread().output_mask(), dim);
    (reach + 1).next_power_of_two()
}

/// Triton's back end takes a view of a buffer only if it starts where the swizzle starts afresh.
pub fn splits_no_swizzle(module: &Module, dot: OpId, slices: Slices) -> Result<(), String> {
    for (role, axes) in TENSORS {
        let Some(buffer) = own_read(module, dot, role).and_then(|read| module.ty(module[read].buffer()).as_memdesc())
        else {
            continue;
        };
        let sizes = &buffer.alloc_shape[buffer.alloc_shape.len() - buffer.shape.len()..];
        let slot = buffer.encoding.in_lds(sizes).map_err(|error| error.to_string())?;
        for (dim, axis) in axes.into_iter().enumerate() {
            let mut counts = [1, 1];
            let mut second = [0, 0];
            second[dim] = 1;
            while counts[dim] < slices.along(axis) {
                counts[dim] *= 2;
                let (_, corner) = extent(&buffer.shape, counts, second);
                if !slot.offsets.apply(slot.shape.element(&corner)).is_power_of_two() {
                    return Err(format!("{} slices along {axis} would split the swizzle of its buffer", counts[dim]));
                }
            }
        }
    }
    Ok(())
}

/// Records the conditions on which Triton's schedules cut a plain MFMA dot along K.
pub fn check(module: &Module, dot: OpId, slices: usize, decision: &mut Decision) {
    if module.ty(module[dot].rhs()).rank() != 2 {
        decision.check(Criterion::DotRank, false, ONLY_RANK_2);
        return;
    }
    check_width(module, dot, slices, decision);
    let dot = &module[dot];
    for (name, operand) in [("A", dot.lhs()), ("B", dot.rhs())] {
        if module.kind_of(operand) != Some(&OpKind::LocalLoad) {
            decision.check(
                Criterion::OperandFromLds,
                false,
                format!("{name} does not come straight from an LDS load, so it cannot be sliced"),
            );
        } else if module.users(operand).len() > 1 {
            decision.check(Criterion::OperandUsedOnce, false, format!("{name} has another user, which needs it whole"));
        }
    }
}

fn check_width(module: &Module, dot: OpId, slices: usize, decision: &mut Decision) {
    // A slice narrower than one step of the operand's layout would be added more than once.
    let step = mfma(module, dot).map_or(0, |(mfma, k_width)| k_width * LANES / mfma.m.min(mfma.n).max(1));
    let k = module.ty(module[dot].rhs()).shape()[0];
    let least = NARROWEST.max(step);
    let fits = k.is_multiple_of(slices) && k / slices >= least;
    let parts = counted(slices, "slice");
    let width = k / slices.max(1);
    let criterion = Criterion::SliceWidth { k, slices, least };
    let too_narrow = format!("K = {k} in {parts} leaves {width} each, and a slice needs {least} or more");
    if fits {
        decision.check(criterion, true, format!("{parts} of K = {width}, at least {least}"));
    } else if k.is_multiple_of(slices) && width >= NARROWEST {
        decision.fail_check_unlike_triton(
            criterion,
            too_narrow,
            format!("slices of K = {width} add some products more than once"),
        );
    } else {
        decision.check(criterion, false, too_narrow);
    }
}
