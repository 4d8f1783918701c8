//! When a blocked encoding is still blocked after a reshape.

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
    let (mut old, mut new) = (0, 0);
    while old < from.len() && new < to.len() {
        let start = (old, new);
        let (mut taken, mut given) = (from[old], to[new]);
        (old, new) = (old + 1, new + 1);
        while taken != given {
            if taken < given {
                taken *= from[old];
                old += 1;
            } else {
                given *= to[new];
                new += 1;
            }
        }
        old += from[old..].iter().take_while(|&&size| size == 1).count();
        new += to[new..].iter().take_while(|&&size| size == 1).count();
        groups.push(Group { from: start.0..old, to: start.1..new });
    }
    groups
}

impl Blocked {
    /// The encoding must be valid for `from`, which must have as many elements as `to`.
    pub(super) fn reshaped(&self, from: &[usize], to: &[usize]) -> Option<Blocked> {
        let (warps, warp_size) = (self.warps.iter().product(), self.threads_per_warp.iter().product());
        if from == to {
            return Some(self.clone());
        } else if from.is_empty() || to.is_empty() {
            return None;
        } else if *self == Blocked::default_for(from, warps, warp_size) {
            return Some(Blocked::default_for(to, warps, warp_size));
        }
        let mut groups = groups(from, to);
        if !groups.iter().all(|group| self.can_merge(from, group.from.clone())) {
            return None;
        }
        let mut left = to.to_vec();
        let [size_per_thread, threads_per_warp, warps] =
            self.levels().map(|level| share_out(level, &groups, &mut left));
        groups.sort_by_key(|group| self.order.iter().position(|&dim| dim == group.from.start));
        let order = groups.iter().flat_map(|group| group.to.clone().rev()).collect();
        Some(Blocked { size_per_thread, threads_per_warp, warps, order })
    }

    fn levels(&self) -> [&[usize]; 3] {
        [&self.size_per_thread, &self.threads_per_warp, &self.warps]
    }

    /// Whether `dims` are laid out as one: in row-major order, each used up before the next is
    /// begun, and only the slowest overshot.
    fn can_merge(&self, sizes: &[usize], dims: Range<usize>) -> bool {
        let fastest_first: Vec<_> = dims.clone().rev().collect();
        if !self.order.windows(dims.len()).any(|run| run == fastest_first) {
            return false;
        }
        let mut left = sizes.to_vec();
        self.levels().into_iter().all(|level| {
            dims.clone().rev().filter(|&dim| level[dim] > 1).all(|dim| {
                left[dim] /= level[dim];
                (left[dim] > 0 || dim == dims.start) && left[dim + 1..dims.end].iter().all(|&size| size == 1)
            })
        })
    }
}

/// Hands each group's count at one level to its new dimensions, fastest first, out of what is
/// `left` of them. The slowest takes any excess.
fn share_out(level: &[usize], groups: &[Group], left: &mut [usize]) -> Vec<usize> {
    let mut shares = vec![1; left.len()];
    for group in groups {
        let mut count: usize = level[group.from.clone()].iter().product();
        for dim in group.to.clone().rev() {
            shares[dim] = count.min(left[dim]);
            count /= shares[dim];
            left[dim] /= shares[dim];
        }
        shares[group.to.start] *= count;
    }
    shares
}
