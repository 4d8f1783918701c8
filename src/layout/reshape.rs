//! When a blocked encoding is still blocked after a reshape.
//!
//! A reshape merges some neighbouring dimensions and splits them again, so the two shapes are first cut into groups of
//! equal products. From `[4, 8, 16]` to `[32, 2, 8]`, those are `[4, 8] -> [32]` and `[16] -> [2, 8]`. If the old
//! dimensions of each group are laid out as one long dimension would be, the group's registers, lanes and warps are
//! handed to its new dimensions, fastest first. Four registers and four lanes along the 16 thus become four registers
//! and two lanes along the 8, and two lanes along the 2.

use std::ops::Range;

use super::Blocked;

/// Neighbouring dimensions of the old shape, and those of the new shape that they become.
struct Group {
    from: Range<usize>,
    to: Range<usize>,
}

/// The shortest runs of dimensions with equal products. A size of 1 joins the run before it.
fn groups(from: &[usize], to: &[usize]) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut old_start = 0;
    let mut new_start = 0;
    while old_start < from.len() && new_start < to.len() {
        let mut old = old_start..old_start + 1;
        let mut new = new_start..new_start + 1;
        loop {
            let old_size: usize = from[old.clone()].iter().product();
            let new_size: usize = to[new.clone()].iter().product();
            if old_size == new_size {
                break;
            } else if old_size < new_size {
                old.end += 1;
            } else {
                new.end += 1;
            }
        }
        while from.get(old.end) == Some(&1) {
            old.end += 1;
        }
        while to.get(new.end) == Some(&1) {
            new.end += 1;
        }
        old_start = old.end;
        new_start = new.end;
        groups.push(Group { from: old, to: new });
    }
    groups
}

impl Blocked {
    /// The encoding must be valid for `from`, which must have as many elements as `to`.
    pub(super) fn reshaped(&self, from: &[usize], to: &[usize]) -> Option<Blocked> {
        debug_assert_eq!(from.iter().product::<usize>(), to.iter().product::<usize>());
        if from == to {
            return Some(self.clone());
        }
        if from.is_empty() || to.is_empty() {
            return None;
        }
        let warp_count = self.warps.iter().product();
        let warp_size = self.threads_per_warp.iter().product();
        if *self == Blocked::default_for(from, warp_count, warp_size) {
            return Some(Blocked::default_for(to, warp_count, warp_size));
        }

        let mut groups = groups(from, to);
        if !groups.iter().all(|group| self.can_merge(from, group.from.clone())) {
            return None;
        }
        let mut uncovered = to.to_vec();
        let size_per_thread = share_out(&self.size_per_thread, &groups, &mut uncovered);
        let threads_per_warp = share_out(&self.threads_per_warp, &groups, &mut uncovered);
        let warps = share_out(&self.warps, &groups, &mut uncovered);

        // The groups keep their old order, and within each the last dimension is the fastest.
        groups.sort_by_key(|group| self.order.iter().position(|&dim| dim == group.from.start));
        let order = groups.iter().flat_map(|group| group.to.clone().rev()).collect();
        Some(Blocked { size_per_thread, threads_per_warp, warps, order })
    }

    /// Whether `dims` are laid out as one long dimension would be.
    fn can_merge(&self, sizes: &[usize], dims: Range<usize>) -> bool {
        let fastest_first: Vec<_> = dims.clone().rev().collect();
        if !self.order.windows(dims.len()).any(|run| run == fastest_first) {
            return false;
        }
        let mut uncovered = sizes.to_vec();
        for counts in [&self.size_per_thread, &self.threads_per_warp, &self.warps] {
            for &dim in &fastest_first {
                if counts[dim] == 1 {
                    continue;
                }
                // A dimension may be begun only when the faster ones are covered.
                if uncovered[dim + 1..dims.end].iter().any(|&size| size != 1) {
                    return false;
                }
                // Only the slowest may have more owners than elements.
                uncovered[dim] /= counts[dim];
                if uncovered[dim] == 0 && dim != dims.start {
                    return false;
                }
            }
        }
        true
    }
}

/// Hands each group's registers, lanes or warps to its new dimensions, fastest first, as far as those are still
/// `uncovered`. The slowest takes any excess.
fn share_out(counts: &[usize], groups: &[Group], uncovered: &mut [usize]) -> Vec<usize> {
    let mut shares = vec![1; uncovered.len()];
    for group in groups {
        let mut count: usize = counts[group.from.clone()].iter().product();
        for dim in group.to.clone().rev() {
            shares[dim] = count.min(uncovered[dim]);
            count /= shares[dim];
            uncovered[dim] /= shares[dim];
        }
        shares[group.to.start] *= count;
    }
    shares
}
