//! Which register of which lane of which warp holds each element of a tensor.

use super::{LayoutError, LinearMap, Result, Shape};

/// One register of one thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    pub warp: usize,
    pub lane: usize,
    pub register: usize,
}

/// A tensor in registers. An owner holds the element
/// `register.apply(r) ^ lane.apply(l) ^ warp.apply(w)`, and every element has at least one owner.
///
/// A "register" holds one element, whatever its width. They are numbered as Triton numbers them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RegisterLayout {
    pub shape: Shape,
    pub register: LinearMap,
    pub lane: LinearMap,
    pub warp: LinearMap,
}

/// How far values must travel to go from one layout to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conversion {
    /// Each thread already holds all that it needs.
    WithinThreads,
    /// Each warp does, so shuffles are enough.
    WithinWarps,
    /// Values pass through LDS.
    AcrossWarps,
}

impl RegisterLayout {
    /// Elements per thread, repeats included.
    pub fn registers(&self) -> usize {
        self.register.size()
    }

    /// How many owners each element has.
    pub fn copies(&self) -> usize {
        self.map().size() / self.shape.elements()
    }

    pub fn element(&self, owner: Owner) -> usize {
        self.register.apply(owner.register) ^ self.lane.apply(owner.lane) ^ self.warp.apply(owner.warp)
    }

    /// The map from a thread's index in the workgroup to the element in its register 0.
    pub fn thread(&self) -> LinearMap {
        self.lane.concat(&self.warp)
    }

    /// The whole layout as one map, from register bits (lowest), lane bits and warp bits.
    pub fn map(&self) -> LinearMap {
        self.register.concat(&self.thread())
    }

    /// Splits an input of [`Self::map`].
    pub fn owner_at(&self, index: usize) -> Owner {
        let register = index % self.registers();
        let thread = index / self.registers();
        Owner { warp: thread / self.lane.size(), lane: thread % self.lane.size(), register }
    }

    /// The map from an element to its first owner, as an input of [`Self::map`].
    pub fn first_owners(&self) -> LinearMap {
        self.map().inverse(self.shape.bits()).unwrap_or_default()
    }

    /// Every owner of `element`, in order.
    pub fn owners(&self, element: usize) -> Vec<Owner> {
        let map = self.map();
        let first_owners = self.first_owners();
        // Two owners of one element differ by an input that the map sends to zero. Each free bit gives one such
        // input, which is the bit XOR the first owner of the bit's element, and together these span them all.
        let kernel = LinearMap::identity(map.bits()).map(|bit| bit ^ first_owners.apply(map.apply(bit)));
        let first = first_owners.apply(element);
        let mut owners = Vec::new();
        for difference in kernel.without_zeros().table() {
            owners.push(self.owner_at(first ^ difference));
        }
        owners.sort_unstable();
        owners
    }

    /// Masks of the bits that only repeat data. The owners in which they are all clear hold each
    /// element exactly once, so those are the ones to store it.
    pub fn free_bits(&self) -> Owner {
        self.owner_at(self.map().free_bits())
    }

    /// The length of the aligned runs of registers that hold neighbours along `dim`, in order.
    pub fn contiguous_registers(&self, dim: usize) -> usize {
        run_length(&self.register, &self.thread(), self.shape.stride(dim)).min(self.shape.sizes()[dim])
    }

    /// The dimensions from fastest to slowest, by the order in which registers step along them.
    pub fn order(&self) -> Vec<usize> {
        self.shape.order_of(&self.register)
    }

    /// How far values travel to reach `target`, a layout of the same shape.
    pub fn conversion_to(&self, target: &Self) -> Conversion {
        if stays_in_group(&self.register, &self.thread(), &target.register, &target.thread()) {
            return Conversion::WithinThreads;
        }
        let ours_in_warp = self.register.concat(&self.lane);
        let theirs_in_warp = target.register.concat(&target.lane);
        if stays_in_group(&ours_in_warp, &self.warp, &theirs_in_warp, &target.warp) {
            return Conversion::WithinWarps;
        }
        Conversion::AcrossWarps
    }

    /// For each register of `target`, the register here that holds its element, if that is the
    /// same in every thread. Such a conversion needs no instruction.
    pub fn renaming_to(&self, target: &Self) -> Option<LinearMap> {
        if self.thread() != target.thread() {
            return None;
        }
        target.register.through(&self.register)
    }

    /// The same owners for the elements of `shape`, to which `moves` takes this shape's.
    pub fn moved(&self, shape: Shape, moves: &LinearMap) -> Self {
        Self { shape, register: self.register.then(moves), lane: self.lane.then(moves), warp: self.warp.then(moves) }
    }

    /// The layout after a `tt.trans` in which no value moves.
    pub fn transposed(&self, order: &[usize]) -> Result<Self> {
        let (shape, moves) = self.shape.transposed(order)?;
        Ok(self.moved(shape, &moves))
    }

    /// The layout after a `tt.reshape` in which no value moves.
    pub fn reshaped(&self, sizes: &[usize]) -> Result<Self> {
        let shape = Shape::new(sizes)?;
        if shape.elements() != self.shape.elements() {
            return Err(LayoutError::Invalid("a reshape must keep the number of elements"));
        }
        Ok(Self { shape, ..self.clone() })
    }
}

/// Whether each group, which is a thread or a warp, already holds all that it must hold after a conversion.
///
/// Group `g` holds the elements `inner(i) ^ group(g)`, and needs `new_inner(j) ^ new_group(g)`. It has those if `inner`
/// can give every `new_inner(j)`, and can also make up the difference `group(g) ^ new_group(g)`.
fn stays_in_group(inner: &LinearMap, group: &LinearMap, new_inner: &LinearMap, new_group: &LinearMap) -> bool {
    if group.bits() != new_group.bits() {
        return false;
    }
    let mut needed = new_inner.clone();
    for (old, new) in group.bases().iter().zip(new_group.bases()) {
        needed.push(old ^ new);
    }
    needed.through(inner).is_some()
}

/// The length of the aligned runs of `inner`'s inputs whose outputs rise by `step` at a time,
/// whichever output of `outer` is added.
///
/// For example, at a step of 1 the bases `[1, 2, 8]` give runs of 4. If `outer` has a basis of 2, some threads have
/// the order 2, 3, 0, 1, and only runs of 2 are left.
pub(super) fn run_length(inner: &LinearMap, outer: &LinearMap, step: usize) -> usize {
    let bases = inner.bases();
    let mut bits = 0;
    while bits < bases.len() && bases[bits] == step << bits {
        bits += 1;
    }
    // Shorten the run until no other basis flips a bit within it.
    while bits > 0 {
        let within_run = step * ((1 << bits) - 1);
        let mut others = bases[bits..].iter().chain(outer.bases());
        if others.all(|basis| basis & within_run == 0) {
            break;
        }
        bits -= 1;
    }
    1 << bits
}
