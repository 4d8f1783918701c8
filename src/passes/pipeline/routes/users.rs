//! The layout in LDS that a loaded tile's users want.

use itertools::Itertools;

use super::direct::NARROWEST_COPY_BITS;
use super::{Planner, vector_width};
use crate::ir::{OpId, OpKind, Role, Tensor, Use, Value};
use crate::layout::Encoding;
use crate::passes::pipeline::body::is_load;
use crate::passes::rules::Rules;
use crate::passes::{Criterion, Decision, swizzle};

/// The dot operand that a value ends up as.
struct Destination {
    at: Use,
    is_transposed: bool,
}

impl Planner<'_> {
    /// The layout in LDS that suits every user.
    pub(super) fn users_layout(&self, load: OpId, tensor: &Tensor, decision: &mut Decision) -> Option<Encoding> {
        if self.rules.buffers_upcast_scales && self.is_upcast_scale(load) {
            let arch = self.options.arch;
            let text = format!("it scales an operand as that is widened, and on {arch} such scales wait in LDS");
            decision.check(Criterion::UpcastScale, true, text);
            let order = swizzle::buffer_order(tensor.encoding.as_ref()?, &tensor.shape)?;
            return Some(Encoding::SwizzledShared(swizzle::none(&order)));
        }

        let users = &self.uses[self.module[load].result()];
        let mut wanted = Vec::new();
        let mut has_other_user = false;
        for user in users {
            if let Some(shared) = self.wanted_by(user.op, tensor, decision) {
                wanted.push((user.op, shared));
            } else if self.module[user.op].kind != OpKind::ConvertLayout || !self.rules.rings_serve_any_conversion {
                has_other_user = true;
            }
        }
        let text = format!("users that take it as a dot's operand: {} of {}", wanted.len(), users.len());
        if !decision.check(Criterion::UsersAreDots, !wanted.is_empty() && !has_other_user, text) {
            return None;
        }
        if wanted.len() > 1 && !self.can_share(load, tensor, &wanted, decision) {
            return None;
        }
        wanted.into_iter().map(|(_, shared)| shared).max_by_key(|shared| match shared {
            Encoding::SwizzledShared(swizzle) => swizzle.vec,
            _ => 0,
        })
    }

    /// Whether one buffer can serve all these users, each with the layout that it wants.
    fn can_share(&self, load: OpId, tensor: &Tensor, wanted: &[(OpId, Encoding)], decision: &mut Decision) -> bool {
        let agree = wanted.iter().tuple_windows().all(|((_, one), (_, other))| differ_only_in_vec(one, other));
        if !decision.check(Criterion::SameSwizzle, agree, "they all want the same swizzle") {
            return false;
        }
        if self.could_be_copied(load, tensor) {
            for (user, swizzled) in wanted {
                if self.padded_for(*user, tensor, swizzled).is_some() {
                    return decision.check(
                        Criterion::SinglePaddedUser,
                        false,
                        "one of them wants a padded buffer, which serves a single user",
                    );
                }
            }
        }
        true
    }

    /// Whether async copies are on, and the load is wide enough in global memory for one.
    fn could_be_copied(&self, load: OpId, tensor: &Tensor) -> bool {
        let bits = vector_width(self.module, load, &self.axes) * tensor.element.bits();
        self.options.async_copy && bits >= NARROWEST_COPY_BITS
    }

    /// Whether the load gives an upcast its scales, and no other load its address.
    fn is_upcast_scale(&self, load: OpId) -> bool {
        let fed = self.body.downstream(load);
        if fed.iter().any(|&op| is_load(self.module, op)) {
            return false;
        }
        for &op in &fed {
            if matches!(self.module[op].kind, OpKind::ScaledUpcastFp4 { .. } | OpKind::ScaledUpcastFp8)
                && let Some(scale) = self.body.producer(self.module, self.module[op].operand(Role::Scale))
                && fed.contains(&scale)
            {
                return true;
            }
        }
        false
    }

    /// `None` for a user that does not take the tile to a dot.
    fn wanted_by(&self, user: OpId, tensor: &Tensor, decision: &mut Decision) -> Option<Encoding> {
        let op = &self.module[user];
        if op.kind == OpKind::LocalAlloc {
            return self.module.ty(op.result()).encoding().cloned();
        }
        if op.kind != OpKind::ConvertLayout {
            return None;
        }
        match self.module.ty(op.result()).encoding()? {
            operand @ Encoding::DotOperand { .. } => swizzled_for(operand, tensor),
            Encoding::Linear { .. } => self.wanted_by_linear(user, tensor, decision),
            _ => None,
        }
    }

    /// A conversion has a linear layout if it is a scale, or if a transpose or a reshape stands between it and its dot.
    /// The buffer is then swizzled as for a dot operand with the same run in each lane.
    ///
    /// Triton overlooks a transposition on the way, and 3.5 finds a lane's run only along the first dimension.
    /// We do better, except where that would change which tiles enter LDS, or how.
    fn wanted_by_linear(&self, conversion: OpId, tensor: &Tensor, decision: &mut Decision) -> Option<Encoding> {
        let op = &self.module[conversion];
        let Destination { at, is_transposed } = self.destination(op.result())?;
        let dot_layout = self.module.ty(self.module[at.op].result()).encoding()?;
        if matches!(dot_layout, Encoding::Wmma(_)) && !self.rules.rings_serve_linear_wmma {
            return None;
        }
        let read = self.module.ty(op.result()).registers()?;
        let is_only_user = self.uses[op.source()].len() == 1;
        let finds_run =
            Rules::of(self.options.rules).seeks_run_in_any_dimension || is_only_user && !self.options.async_copy;
        let k_width = read.contiguous_registers(if finds_run { *read.order().first()? } else { 0 });
        let tritons = swizzled_for(&dot_layout.dot_operand(at.operand, k_width), tensor)?;
        let is_factor = at.operand < Role::FACTORS.len();
        if !is_transposed || !is_only_user || !is_factor {
            return Some(tritons);
        }
        let ours = swizzled_for(&dot_layout.dot_operand(1 - at.operand, k_width), tensor)?;
        if is_swizzled(&ours) && !is_swizzled(&tritons) {
            decision.note(format!(
                "Triton {} overlooks the transpose and leaves this buffer unswizzled, so its reads meet in the same \
                 banks. Pointers that load the tile transposed avoid that",
                self.options.rules
            ));
        }
        Some(ours)
    }

    /// `None` unless the value goes to one dot and nowhere else.
    fn destination(&self, mut value: Value) -> Option<Destination> {
        let mut is_transposed = false;
        loop {
            let [at] = self.uses[value][..] else {
                return None;
            };
            let user = &self.module[at.op];
            if user.kind.is_dot() {
                return Some(Destination { at, is_transposed });
            }
            let [result] = user.results[..] else {
                return None;
            };
            if matches!(&user.kind, OpKind::Trans { order } if order[..] == [1, 0]) {
                is_transposed = !is_transposed;
            }
            value = result;
        }
    }
}

fn swizzled_for(operand: &Encoding, tensor: &Tensor) -> Option<Encoding> {
    let order = swizzle::buffer_order(tensor.encoding.as_ref()?, &tensor.shape)?;
    Some(Encoding::SwizzledShared(swizzle::for_operand(operand, &tensor.shape, &order, tensor.element.bits())))
}

fn is_swizzled(shared: &Encoding) -> bool {
    matches!(shared, Encoding::SwizzledShared(swizzle) if swizzle.max_phase > 1)
}

fn differ_only_in_vec(one: &Encoding, other: &Encoding) -> bool {
    match (one, other) {
        (Encoding::SwizzledShared(one), Encoding::SwizzledShared(other)) => {
            one.per_phase == other.per_phase && one.max_phase == other.max_phase && one.order == other.order
        }
        _ => one == other,
    }
}
