//! The layout in LDS that a loaded tile's users want.

use itertools::Itertools;

use super::direct::NARROWEST_COPY_BITS;
use super::{Planner, vector_width};
use crate::ir::{OpId, OpKind, Role, Tensor, Use, Value};
use crate::layout::Encoding;
use crate::passes::pipeline::body::is_load;
use crate::passes::rules::Rules;
use crate::passes::{Decision, swizzle};

impl Planner<'_> {
    /// The layout in LDS that suits every user.
    pub(super) fn users_layout(&self, load: OpId, tensor: &Tensor, decision: &mut Decision) -> Option<Encoding> {
        if self.rules.buffers_upcast_scales && self.is_upcast_scale(load) {
            let arch = self.options.arch;
            decision.prefer(
                true,
                format!("it scales an operand as that is widened, and on {arch} such scales wait in LDS"),
            );
            let order = swizzle::buffer_order(tensor.encoding.as_ref()?, &tensor.shape)?;
            return Some(Encoding::SwizzledShared(swizzle::none(&order)));
        }
        let users = &self.uses[self.module[load].result()];
        let wanted: Vec<Encoding> = users.iter().filter_map(|user| self.wanted_by(user.op, tensor)).collect();
        let text = format!("users that take it as a dot's operand: {} of {}", wanted.len(), users.len());
        if !decision.prefer(wanted.len() == users.len(), text) {
            return None;
        }
        let pattern = |shared: &Encoding| match shared {
            Encoding::SwizzledShared(swizzle) => Ok((swizzle.per_phase, swizzle.max_phase, swizzle.order.clone())),
            other => Err(other.clone()),
        };
        if users.len() > 1 && !decision.prefer(wanted.iter().map(pattern).all_equal(), "they all want the same swizzle")
        {
            return None;
        }
        if users.len() > 1 && self.could_be_copied(load, tensor) {
            for (user, swizzled) in users.iter().zip(&wanted) {
                if self.padded_for(user.op, tensor, swizzled).is_some() {
                    decision.prefer(false, "one of them wants a padded buffer, which serves a single user");
                    return None;
                }
            }
        }
        wanted.into_iter().max_by_key(|shared| match shared {
            Encoding::SwizzledShared(swizzle) => swizzle.vec,
            _ => 0,
        })
    }

    /// Whether async copies are on, and the load is wide enough in global memory for one.
    fn could_be_copied(&self, load: OpId, tensor: &Tensor) -> bool {
        let bits = vector_width(self.module, load, &self.axes) * tensor.element.bits();
        self.options.async_copy && bits >= NARROWEST_COPY_BITS
    }

    fn is_upcast_scale(&self, load: OpId) -> bool {
        let fed = self.body.downstream(load);
        let upcasts = fed
            .iter()
            .map(|&op| &self.module[op])
            .filter(|op| matches!(op.kind, OpKind::ScaledUpcastFp4 { .. } | OpKind::ScaledUpcastFp8));
        let is_direct = !fed.iter().any(|&op| is_load(self.module, op));
        is_direct
            && upcasts
                .filter_map(|op| self.body.producer(self.module, op.operand(Role::Scale)))
                .any(|scale| fed.contains(&scale))
    }

    fn wanted_by(&self, user: OpId, tensor: &Tensor) -> Option<Encoding> {
        if self.module[user].kind == OpKind::LocalAlloc {
            return self.module.ty(self.module[user].result()).encoding().cloned();
        }
        let order = swizzle::buffer_order(tensor.encoding.as_ref()?, &tensor.shape)?;
        let operand = self.operand_read_by(user)?;
        Some(Encoding::SwizzledShared(swizzle::for_operand(&operand, &tensor.shape, &order, tensor.element.bits())))
    }

    /// The dot operand that a layout conversion reads, as the loaded tensor's dimensions see it.
    fn operand_read_by(&self, conversion: OpId) -> Option<Encoding> {
        let op = &self.module[conversion];
        if op.kind != OpKind::ConvertLayout {
            return None;
        }
        let ty = self.module.ty(op.result());
        let read = match ty.encoding()? {
            operand @ Encoding::DotOperand { .. } => return Some(operand.clone()),
            Encoding::Linear { .. } => ty.registers()?,
            _ => return None,
        };
        let (dot, is_transposed) = self.dot_fed_by(op.result())?;
        // Triton overlooks a transposition on the way, and 3.5 finds a lane's run only along the first dimension.
        // We do better, except where that would change which tiles enter LDS, or how.
        let is_alone = self.uses[op.source()].len() == 1;
        let finds_run =
            Rules::of(self.options.rules).seeks_run_in_any_dimension || is_alone && !self.options.async_copy;
        let k_width = read.contiguous_registers(if finds_run { *read.order().first()? } else { 0 });
        let index = if is_transposed && is_alone && dot.operand < 2 { 1 - dot.operand } else { dot.operand };
        Some(self.module.ty(self.module[dot.op].result()).encoding()?.dot_operand(index, k_width))
    }

    /// The dot that is the value's only destination, and whether it arrives there transposed.
    fn dot_fed_by(&self, mut value: Value) -> Option<(Use, bool)> {
        let mut is_transposed = false;
        loop {
            let [found] = self.uses[value][..] else {
                return None;
            };
            let user = &self.module[found.op];
            if user.kind.is_dot() {
                return Some((found, is_transposed));
            }
            let [result] = user.results[..] else {
                return None;
            };
            is_transposed ^= matches!(&user.kind, OpKind::Trans { order } if order[..] == [1, 0]);
            value = result;
        }
    }
}
