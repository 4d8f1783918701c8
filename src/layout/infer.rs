//! The encoding that an op's result must have for no value to move, as Triton infers it.
//!
//! `sizes` are always those of the tensor that has the given encoding. To infer backwards, apply
//! the opposite op: the inverse order, the reshape back, `split` for `joined`.

use super::shape::{check_order, inverse_order, permute};
use super::{
    Bases, Blocked, Encoding, LayoutError, LinearMap, NvmmaShared, Padded, RegisterLayout, Result, Shape, Swizzle,
};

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
        let mut layout = self.rescaled(axis, |value| value * 2)?;
        layout.register = LinearMap::from_iter([layout.shape.stride(axis)]).concat(&layout.register);
        Ok(layout)
    }

    /// Each two neighbours along `axis`, which one thread must hold, become one element.
    fn halved(&self, axis: usize) -> Result<Self> {
        let bases = self.register.bases();
        let pair = bases.iter().position(|&basis| self.shape.coordinate(basis, axis) == 1);
        let pair = pair.ok_or(LayoutError::Invalid("a thread must hold both elements of each pair"))?;
        let register = bases[..pair].iter().chain(&bases[pair + 1..]).copied().collect();
        Self { register, ..self.clone() }.rescaled(axis, |value| value / 2)
    }

    fn rescaled(&self, axis: usize, scale: fn(usize) -> usize) -> Result<Self> {
        let scaled = |values: &[usize]| {
            let mut values = values.to_vec();
            values[axis] = scale(values[axis]);
            values
        };
        let shape = Shape::new(&scaled(self.shape.sizes()))?;
        let moves = LinearMap::identity(self.shape.bits())
            .map(|element| shape.element(&scaled(&self.shape.coordinates(element))));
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
        let rank = if self.is_shared() { self.in_lds(sizes)?.shape } else { self.in_registers(sizes)?.shape }.rank();
        check_order(order, rank)?;
        let renamed = |dims: &[usize]| permute(&inverse_order(order), dims);
        let swizzled = |swizzle: &Swizzle| Swizzle { order: renamed(&swizzle.order), ..*swizzle };
        let turned = |bases: &Bases| bases.iter().map(|basis| permute(basis, order)).collect();
        Ok(match self {
            Self::Blocked(blocked) => Self::Blocked(Blocked {
                size_per_thread: permute(&blocked.size_per_thread, order),
                threads_per_warp: permute(&blocked.threads_per_warp, order),
                warps: permute(&blocked.warps, order),
                order: renamed(&blocked.order),
            }),
            Self::SwizzledShared(swizzle) => Self::SwizzledShared(swizzled(swizzle)),
            Self::RotatingShared(swizzle) => Self::RotatingShared(swizzled(swizzle)),
            Self::PaddedShared(padded) => {
                Self::PaddedShared(Padded { paddings: padded.paddings.clone(), offset: turned(&padded.offset) })
            }
            Self::LinearShared { offset, alignment } => {
                Self::LinearShared { offset: turned(offset), alignment: *alignment }
            }
            Self::NvmmaShared(nvmma) => Self::NvmmaShared(NvmmaShared { transposed: !nvmma.transposed, ..*nvmma }),
            _ => self.in_registers(sizes)?.transposed(order)?.encoding(),
        })
    }

    /// After a `tt.reshape` to `to` that keeps the order of the elements.
    pub fn reshaped(&self, sizes: &[usize], to: &[usize]) -> Result<Encoding> {
        let layout = self.in_registers(sizes)?.reshaped(to)?;
        let blocked = match self {
            Self::Blocked(blocked) => blocked.reshaped(sizes, to),
            _ => None,
        };
        Ok(blocked.map_or_else(|| layout.encoding(), Self::Blocked))
    }

    /// After `tt.join`, which adds a last dimension of size 2.
    pub fn joined(&self, sizes: &[usize]) -> Result<Encoding> {
        let (layout, rank) = (self.in_registers(sizes)?, sizes.len());
        let with = |values: &[usize], last| [values, &[last]].concat();
        let splits_back =
            |parent: &&Encoding| parent.split(&with(sizes, 2)).is_ok_and(|half| half.is_equivalent(self, sizes));
        if let Some(parent) = self.expanded(rank).filter(splits_back) {
            return Ok(parent.clone());
        }
        Ok(match self {
            Self::Blocked(blocked) => Self::Blocked(Blocked {
                size_per_thread: with(&blocked.size_per_thread, 2),
                threads_per_warp: with(&blocked.threads_per_warp, 1),
                warps: with(&blocked.warps, 1),
                order: [&[rank], &blocked.order[..]].concat(),
            }),
            _ => layout.reshaped(&with(sizes, 1))?.doubled(rank)?.encoding(),
        })
    }

    /// After `tt.split`, which removes a last dimension of size 2.
    pub fn split(&self, sizes: &[usize]) -> Result<Encoding> {
        let layout = self.in_registers(sizes)?;
        let [rest @ .., 2] = sizes else {
            return Err(LayoutError::Invalid("a split needs a last dimension of size 2"));
        };
        let last = rest.len();
        Ok(match self {
            Self::Blocked(it) if (it.size_per_thread[last], it.threads_per_warp[last], it.warps[last]) == (2, 1, 1) => {
                Self::Blocked(Blocked {
                    size_per_thread: it.size_per_thread[..last].to_vec(),
                    threads_per_warp: it.threads_per_warp[..last].to_vec(),
                    warps: it.warps[..last].to_vec(),
                    order: it.order.iter().copied().filter(|&dim| dim != last).collect(),
                })
            }
            _ => layout.halved(last)?.reshaped(rest)?.encoding(),
        })
    }

    /// After `ttg.fp4_to_fp`, which unpacks each byte into two neighbours along `axis`.
    pub fn unpacked(&self, sizes: &[usize], axis: usize) -> Result<Encoding> {
        self.repacked(sizes, axis, |run| run * 2, RegisterLayout::doubled)
    }

    /// Before a `ttg.fp4_to_fp` whose result has this encoding.
    pub fn packed(&self, sizes: &[usize], axis: usize) -> Result<Encoding> {
        self.repacked(sizes, axis, |run| run / 2, RegisterLayout::halved)
    }

    fn repacked(
        &self,
        sizes: &[usize],
        axis: usize,
        scale: fn(usize) -> usize,
        rescale: fn(&RegisterLayout, usize) -> Result<RegisterLayout>,
    ) -> Result<Encoding> {
        let layout = self.in_registers(sizes)?;
        let position = layout.order().get(axis).copied();
        let is_fastest = position.ok_or(LayoutError::Invalid("the axis is not a dimension of the tensor"))? == 0;
        let rescaled = rescale(&layout, axis)?;
        let mut same_kind = self.clone();
        match &mut same_kind {
            Self::DotOperand { k_width, .. } if is_fastest => *k_width = scale(*k_width),
            Self::Blocked(blocked) if is_fastest => {
                blocked.size_per_thread[axis] = scale(blocked.size_per_thread[axis])
            }
            _ => return Ok(rescaled.encoding()),
        }
        let keeps_owners =
            same_kind.in_registers(rescaled.shape.sizes()).is_ok_and(|layout| layout.thread() == rescaled.thread());
        Ok(if keeps_owners { same_kind } else { rescaled.encoding() })
    }
}
