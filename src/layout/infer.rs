//! The encoding that an op's result must have for no value to move, as Triton infers it.
//!
//! `sizes` are always those of the tensor that has the given encoding. To infer backwards, apply
//! the opposite op: the inverse order, the reshape back, `split` for `joined`.

use super::shape::{check_order, inverse_order, permute};
use super::{
    Bases, Blocked, Encoding, LayoutError, LinearMap, NvmmaShared, Padded, RegisterLayout, Result, Shape, Swizzle,
};

#[derive(Clone, Copy)]
enum Resize {
    Double,
    Halve,
}

impl Resize {
    fn apply(self, value: usize) -> usize {
        match self {
            Resize::Double => value * 2,
            Resize::Halve => value / 2,
        }
    }
}

impl RegisterLayout {
    /// The `#ttg.linear` encoding that spells this layout.
    pub fn encoding(&self) -> Encoding {
        Encoding::Linear {
            register: self.shape.bases(&self.register),
            lane: self.shape.bases(&self.lane),
            warp: self.shape.bases(&self.warp),
        }
    }

    /// Each element becomes two neighbours along `axis`, in neighbouring registers.
    fn doubled(&self, axis: usize) -> Result<Self> {
        let mut layout = self.resized(axis, Resize::Double)?;
        layout.register = LinearMap::from_iter([layout.shape.stride(axis)]).concat(&layout.register);
        Ok(layout)
    }

    /// Each two neighbours along `axis`, which one thread must hold, become one element.
    fn halved(&self, axis: usize) -> Result<Self> {
        let mut bases = self.register.bases().to_vec();
        let Some(pair) = bases.iter().position(|&basis| self.shape.coordinate(basis, axis) == 1) else {
            return Err(LayoutError::Invalid("a thread must hold both elements of each pair"));
        };
        bases.remove(pair);
        Self { register: bases.into_iter().collect(), ..self.clone() }.resized(axis, Resize::Halve)
    }

    /// The layout with the size and every coordinate along `axis` doubled or halved.
    fn resized(&self, axis: usize, resize: Resize) -> Result<Self> {
        let mut sizes = self.shape.sizes().to_vec();
        sizes[axis] = resize.apply(sizes[axis]);
        let shape = Shape::new(&sizes)?;
        let mut moves = LinearMap::default();
        for bit in 0..self.shape.bits() {
            let mut coordinates = self.shape.coordinates(1 << bit);
            coordinates[axis] = resize.apply(coordinates[axis]);
            moves.push(shape.element(&coordinates));
        }
        Ok(self.moved(shape, &moves))
    }
}

impl Encoding {
    /// Whether both place a tensor of these sizes in the same registers.
    pub fn is_equivalent(&self, other: &Encoding, sizes: &[usize]) -> bool {
        self == other || self.in_registers(sizes).is_ok_and(|ours| Ok(ours) == other.in_registers(sizes))
    }

    /// The dimensions from fastest to slowest: Triton's `getOrder`.
    pub fn order(&self, sizes: &[usize]) -> Result<Vec<usize>> {
        match self {
            Self::SwizzledShared(swizzle) | Self::RotatingShared(swizzle) => Ok(swizzle.order.clone()),
            _ if self.is_shared() => self.in_lds(sizes).map(|layout| layout.shape.order_of(&layout.elements)),
            _ => self.in_registers(sizes).map(|layout| layout.order()),
        }
    }

    /// After `tt.expand_dims`, whose operand must be a slice along `axis`.
    pub fn expanded(&self, axis: usize) -> Option<&Encoding> {
        match self {
            Self::Slice { dim, parent } if *dim == axis => Some(parent),
            _ => None,
        }
    }

    /// After `tt.trans` or `ttg.memdesc_trans`.
    pub fn transposed(&self, sizes: &[usize], order: &[usize]) -> Result<Encoding> {
        check_order(order, sizes.len())?;
        if order.is_sorted() {
            return Ok(self.clone());
        }
        // The encoding must be valid, and of the order's rank, before its fields are permuted.
        let shape = if self.is_shared() { self.in_lds(sizes)?.shape } else { self.in_registers(sizes)?.shape };
        check_order(order, shape.rank())?;
        Ok(match self {
            Self::Blocked(blocked) => Self::Blocked(Blocked {
                size_per_thread: permute(&blocked.size_per_thread, order),
                threads_per_warp: permute(&blocked.threads_per_warp, order),
                warps: permute(&blocked.warps, order),
                order: renumber(&blocked.order, order),
            }),
            Self::SwizzledShared(swizzle) => {
                Self::SwizzledShared(Swizzle { order: renumber(&swizzle.order, order), ..*swizzle })
            }
            Self::RotatingShared(swizzle) => {
                Self::RotatingShared(Swizzle { order: renumber(&swizzle.order, order), ..*swizzle })
            }
            Self::PaddedShared(Padded { paddings, offset }) => {
                Self::PaddedShared(Padded { paddings: paddings.clone(), offset: permute_bases(offset, order) })
            }
            Self::LinearShared { offset, alignment } => {
                Self::LinearShared { offset: permute_bases(offset, order), alignment: *alignment }
            }
            Self::NvmmaShared(nvmma) => Self::NvmmaShared(NvmmaShared { transposed: !nvmma.transposed, ..*nvmma }),
            _ => self.in_registers(sizes)?.transposed(order)?.encoding(),
        })
    }

    /// After a `tt.reshape` to `to` that keeps the order of the elements.
    pub fn reshaped(&self, sizes: &[usize], to: &[usize]) -> Result<Encoding> {
        let layout = self.in_registers(sizes)?.reshaped(to)?;
        if let Self::Blocked(blocked) = self
            && let Some(reshaped) = blocked.reshaped(sizes, to)
        {
            return Ok(Self::Blocked(reshaped));
        }
        Ok(layout.encoding())
    }

    /// After `tt.join`, which adds a last dimension of size 2.
    pub fn joined(&self, sizes: &[usize]) -> Result<Encoding> {
        let layout = self.in_registers(sizes)?;
        let new_dim = sizes.len();
        // A slice along the new dimension joins into its parent, if splitting that gives the slice back.
        if let Some(parent) = self.expanded(new_dim)
            && let Ok(half) = parent.split(&appended(sizes, 2))
            && half.is_equivalent(self, sizes)
        {
            return Ok(parent.clone());
        }
        let Self::Blocked(blocked) = self else {
            return Ok(layout.reshaped(&appended(sizes, 1))?.doubled(new_dim)?.encoding());
        };
        Ok(Self::Blocked(Blocked {
            size_per_thread: appended(&blocked.size_per_thread, 2),
            threads_per_warp: appended(&blocked.threads_per_warp, 1),
            warps: appended(&blocked.warps, 1),
            order: [&[new_dim], &blocked.order[..]].concat(),
        }))
    }

    /// After `tt.split`, which removes a last dimension of size 2.
    pub fn split(&self, sizes: &[usize]) -> Result<Encoding> {
        let layout = self.in_registers(sizes)?;
        let [rest @ .., 2] = sizes else {
            return Err(LayoutError::Invalid("a split needs a last dimension of size 2"));
        };
        let last = rest.len();
        if let Self::Blocked(blocked) = self
            && blocked.size_per_thread[last] == 2
            && blocked.threads_per_warp[last] == 1
            && blocked.warps[last] == 1
        {
            return Ok(Self::Blocked(Blocked {
                size_per_thread: blocked.size_per_thread[..last].to_vec(),
                threads_per_warp: blocked.threads_per_warp[..last].to_vec(),
                warps: blocked.warps[..last].to_vec(),
                order: blocked.order.iter().copied().filter(|&dim| dim != last).collect(),
            }));
        }
        Ok(layout.halved(last)?.reshaped(rest)?.encoding())
    }

    /// After `ttg.fp4_to_fp`, which unpacks each byte into two neighbours along `axis`.
    pub fn unpacked(&self, sizes: &[usize], axis: usize) -> Result<Encoding> {
        self.repacked(sizes, axis, Resize::Double)
    }

    /// Before a `ttg.fp4_to_fp` whose result has this encoding.
    pub fn packed(&self, sizes: &[usize], axis: usize) -> Result<Encoding> {
        self.repacked(sizes, axis, Resize::Halve)
    }

    /// The encoding keeps its kind if it only takes a longer or shorter run in each thread. Otherwise it becomes linear.
    fn repacked(&self, sizes: &[usize], axis: usize, resize: Resize) -> Result<Encoding> {
        let layout = self.in_registers(sizes)?;
        let Some(&position) = layout.order().get(axis) else {
            return Err(LayoutError::Invalid("the axis is not a dimension of the tensor"));
        };
        let is_fastest = position == 0;
        let resized = match resize {
            Resize::Double => layout.doubled(axis)?,
            Resize::Halve => layout.halved(axis)?,
        };
        let mut same_kind = self.clone();
        match &mut same_kind {
            Self::DotOperand { k_width, .. } if is_fastest => *k_width = resize.apply(*k_width),
            Self::Blocked(blocked) if is_fastest => {
                blocked.size_per_thread[axis] = resize.apply(blocked.size_per_thread[axis]);
            }
            _ => return Ok(resized.encoding()),
        }
        match same_kind.in_registers(resized.shape.sizes()) {
            Ok(layout) if layout.thread() == resized.thread() => Ok(same_kind),
            _ => Ok(resized.encoding()),
        }
    }
}

/// The numbers that `dims` have after a transposition by `order`.
fn renumber(dims: &[usize], order: &[usize]) -> Vec<usize> {
    permute(&inverse_order(order), dims)
}

fn permute_bases(bases: &Bases, order: &[usize]) -> Bases {
    bases.iter().map(|basis| permute(basis, order)).collect()
}

fn appended(values: &[usize], last: usize) -> Vec<usize> {
    [values, &[last]].concat()
}
