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
        let thread = index >> self.register.bits();
        Owner { warp: thread >> self.lane.bits(), lane: thread % self.lane.size(), register: index % self.registers() }
    }

    /// The map from an element to its first owner, as an input of [`Self::map`].
    pub fn first_owners(&self) -> LinearMap {
        self.map().inverse(self.shape.bits()).unwrap_or_default()
    }

    /// Every owner of `element`, in order.
    pub fn owners(&self, element: usize) -> Vec<Owner> {
        let (map, first) = (self.map(), self.first_owners());
        let repeats = LinearMap::identity(map.bits()).map(|bit| bit ^ first.apply(map.apply(bit)));
        let indices = repeats.without_zeros().table().into_iter();
        let mut owners: Vec<_> = indices.map(|repeat| self.owner_at(first.apply(element) ^ repeat)).collect();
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
        let stays_within = |ours: &LinearMap, theirs: LinearMap, outer: [LinearMap; 2]| {
            let pairs = outer[0].bases().iter().zip(outer[1].bases());
            let drift: LinearMap = pairs.map(|(from, to)| from ^ to).collect();
            outer[0].bits() == outer[1].bits() && theirs.concat(&drift).through(ours).is_some()
        };
        let in_warp = |layout: &Self| layout.register.concat(&layout.lane);
        if stays_within(&self.register, target.register.clone(), [self.thread(), target.thread()]) {
            Conversion::WithinThreads
        } else if stays_within(&in_warp(self), in_warp(target), [self.warp.clone(), target.warp.clone()]) {
            Conversion::WithinWarps
        } else {
            Conversion::AcrossWarps
        }
    }

    /// For each register of `target`, the register here that holds its element, if that is the
    /// same in every thread. Such a conversion needs no instruction.
    pub fn renaming_to(&self, target: &Self) -> Option<LinearMap> {
        (self.thread() == target.thread()).then(|| target.register.through(&self.register))?
    }

    /// The same owners for the elements of `shape`, to which `moves` takes this shape's.
    pub fn moved(&self, shape: Shape, moves: &LinearMap) -> Self {
        let [register, lane, warp] = [&self.register, &self.lane, &self.warp].map(|map| map.then(moves));
        Self { shape, register, lane, warp }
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

/// The length of the aligned runs of `inner`'s inputs whose outputs rise by `step` at a time,
/// whichever output of `outer` is added.
pub(super) fn run_length(inner: &LinearMap, outer: &LinearMap, step: usize) -> usize {
    let bases = inner.bases();
    let rising = (0..).zip(bases).take_while(|&(bit, &basis)| basis == step << bit);
    let undisturbed = |&bits: &usize| {
        let run = bases[..bits].iter().fold(0, |mask, basis| mask | basis);
        bases[bits..].iter().chain(outer.bases()).all(|basis| basis & run == 0)
    };
    1 << (0..=rising.count()).rev().find(undisturbed).unwrap_or(0)
}
