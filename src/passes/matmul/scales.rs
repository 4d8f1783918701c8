//! Giving a warp neighbouring tiles, where that lets it read several scales at once.

use super::warps::times;
use super::{Dot, Selector};
use crate::ir::{Module, Op, OpKind, Value};
use crate::layout::{Encoding, Mfma, RegisterLayout, inverse_order};
use crate::passes::conversions::unconverted;
use crate::passes::swizzle;

/// How many elements along K share a scale.
pub(super) const SCALE_GROUP: usize = 32;

/// The scales of A and of B.
pub(super) type Scales = [Option<Value>; 2];

impl Selector<'_> {
    pub(super) fn group_tiles_for_scales(&mut self, dot: &Dot, layout: &mut Mfma, scales: Scales) {
        let tiles = if self.rules.groups_tiles_freely {
            widest_reads(self.module, dot, layout, scales)
        } else if scales.iter().flatten().any(|&scale| is_preshuffled(self.module, scale)) {
            [2, 2]
        } else {
            [1, 1]
        };
        if tiles != [1, 1] {
            self.decision
                .note(format!("{} tiles per warp: a lane's scales then lie side by side in memory", times(&tiles)));
            layout.tiles_per_warp = tiles.to_vec();
        }
    }
}

/// The op that makes `value`, looking through layout conversions.
fn source(module: &Module, value: Value) -> Option<&Op> {
    Some(&module[module.defining_op(unconverted(module, value))?])
}

/// Whether the scale comes from the one reshape, permutation and reshape that Triton 3.5 knows.
fn is_preshuffled(module: &Module, scale: Value) -> bool {
    let &[rows, groups] = module.ty(scale).shape() else {
        return false;
    };
    let Some(merge) = reshape(module, scale) else {
        return false;
    };
    let Some(permute) = source(module, merge.source()) else {
        return false;
    };
    if permute.kind != (OpKind::Trans { order: vec![0, 5, 3, 1, 4, 2, 6] }) {
        return false;
    }
    let Some(split) = reshape(module, permute.source()) else {
        return false;
    };
    module.ty(split.result()).shape() == [rows / SCALE_GROUP, groups / 8, 4, 16, 2, 2, 1]
}

/// The reshape that makes `value`, if one does.
fn reshape(module: &Module, value: Value) -> Option<&Op> {
    source(module, value).filter(|op| matches!(op.kind, OpKind::Reshape { .. }))
}

/// The tiles per warp, at most 2×2, at which the two scales together have the longest runs.
fn widest_reads(module: &Module, dot: &Dot, layout: &Mfma, scales: Scales) -> [usize; 2] {
    let room = [dot.m, dot.n].map(|size| size.div_ceil(layout.m));
    // Of equal candidates the last wins, which has the fewest tiles.
    let candidates = [[2, 2], [2, 1], [1, 2], [1, 1]].into_iter();
    let fitting = candidates.filter(|tiles| tiles[0] <= room[0] && tiles[1] <= room[1]);
    let [down, across] = fitting.max_by_key(|&tiles| total_run(module, layout, tiles, scales)).unwrap_or([1, 1]);
    match scales {
        [Some(_), None] => [down, down.min(room[1])],
        [None, Some(_)] => [across.min(room[0]), across],
        _ => [down, across],
    }
}

/// The sum of the two scales' runs with so many tiles per warp. A scale that is missing or unknown counts 1.
fn total_run(module: &Module, layout: &Mfma, tiles: [usize; 2], scales: Scales) -> usize {
    let layout = Mfma { tiles_per_warp: tiles.to_vec(), ..layout.clone() };
    let mut total = 0;
    for (index, scale) in scales.into_iter().enumerate() {
        if let Some(scale) = scale
            && let Ok(registers) = layout.scales(index, module.ty(scale).shape())
        {
            total += run_at_load(module, scale, registers).unwrap_or(1);
        } else {
            total += 1;
        }
    }
    total
}

/// How many of a lane's scales are neighbours in the tensor that was loaded, if `value` is to have
/// `layout`.
fn run_at_load(module: &Module, mut value: Value, mut layout: RegisterLayout) -> Option<usize> {
    loop {
        let op = &module[module.defining_op(value)?];
        layout = match &op.kind {
            OpKind::Load { .. } => break,
            OpKind::Reshape { .. } => layout.reshaped(module.ty(op.source()).shape()).ok()?,
            OpKind::Trans { order } => layout.transposed(&inverse_order(order)).ok()?,
            OpKind::ConvertLayout => layout,
            kind if kind.is_elementwise() && op.operands.len() == 1 => layout,
            _ => return None,
        };
        value = op.source();
    }
    let loaded = module.ty(value);
    let order = loaded.encoding()?.order(loaded.shape()).ok()?;
    let unswizzled = Encoding::SwizzledShared(swizzle::none(&order));
    let transfer = unswizzled.in_lds(loaded.shape()).ok()?.transfer(&layout).ok()?;
    Some(transfer.vectors(16).0)
}
