//! Where each element of a buffer lies in LDS, and how registers reach it.

use super::registers::run_length;
use super::shape::{MAX_BITS, check_order, extent, log2};
use super::{Bases, Encoding, LayoutError, LinearMap, NvmmaShared, Owner, RegisterLayout, Result, Shape, Swizzle};

/// One buffer in LDS. An *offset* counts elements, and leaves padding out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedLayout {
    pub shape: Shape,
    /// From an offset to the element there.
    pub elements: LinearMap,
    /// From an element to its offset.
    pub offsets: LinearMap,
    /// `(interval, padding)`: after every `interval` elements come `padding` unused ones.
    pub paddings: Vec<(usize, usize)>,
}

/// The offset that each register reads or writes: the XOR of the three maps' outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub register: LinearMap,
    pub lane: LinearMap,
    pub warp: LinearMap,
    /// The longest aligned run of offsets that no padding breaks.
    pub unbroken: usize,
}

impl Encoding {
    /// Where the elements of an allocation with these sizes lie. Leading sizes beyond the
    /// encoding's rank count copies of the buffer, and are left out.
    pub fn in_lds(&self, sizes: &[usize]) -> Result<SharedLayout> {
        let rank = self.shared_rank().unwrap_or(sizes.len());
        let shape = Shape::new(&sizes[sizes.len().saturating_sub(rank)..])?;
        let (elements, paddings) = match self {
            Self::SwizzledShared(swizzle) => (swizzle.elements(&shape, false)?, vec![]),
            Self::RotatingShared(swizzle) => (swizzle.elements(&shape, true)?, vec![]),
            Self::PaddedShared(padded) => (written_out(&padded.offset, &shape)?, padded.paddings.clone()),
            Self::LinearShared { offset, .. } => (written_out(offset, &shape)?, vec![]),
            Self::NvmmaShared(nvmma) => (nvmma.elements(&shape)?, vec![]),
            _ => {
                return Err(LayoutError::Invalid("a register encoding does not place a buffer in LDS"));
            }
        };
        for &(interval, padding) in &paddings {
            if log2("the interval", interval)?.max(log2("the padding", padding)?) > MAX_BITS {
                return Err(LayoutError::TooLarge("elements"));
            }
        }
        let Some(offsets) = elements.inverse(shape.bits()) else {
            return Err(LayoutError::Invalid("the layout leaves some elements without an offset"));
        };
        Ok(SharedLayout { shape, elements, offsets, paddings })
    }

    fn shared_rank(&self) -> Option<usize> {
        match self {
            Self::SwizzledShared(swizzle) | Self::RotatingShared(swizzle) => Some(swizzle.order.len()),
            Self::PaddedShared(super::Padded { offset, .. }) | Self::LinearShared { offset, .. } => {
                offset.first().map(Vec::len)
            }
            Self::NvmmaShared(_) => Some(2),
            _ => None,
        }
    }
}

/// Bases keep their offsets on a smaller shape, which is then a corner of the buffer.
fn written_out(bases: &Bases, shape: &Shape) -> Result<LinearMap> {
    extent(bases.iter(), shape.rank())?;
    Ok(shape.map_of(bases))
}

/// The steps of 1, 2, 4 and so on below `size`.
fn steps(size: usize) -> impl Iterator<Item = usize> {
    (0..size.checked_ilog2().unwrap_or(0)).map(|bit| 1 << bit)
}

impl Swizzle {
    /// By how many vectors the columns of `row` are XORed.
    pub fn phase(&self, row: usize, rotating: bool) -> usize {
        let turn = row / self.per_phase;
        let rotation = if rotating { turn / self.max_phase } else { 0 };
        (turn ^ rotation) % self.max_phase
    }

    /// The map from offsets to elements. It counts through the dimensions in `order`, but a step to another row also
    /// XORs the column by that row's phase, in units of `vec`. With `vec` 2 and four phases, a 4×8 buffer holds:
    ///
    /// ```text
    ///  0  1  2  3  4  5  6  7
    /// 10 11  8  9 14 15 12 13
    /// 20 21 22 23 16 17 18 19
    /// 30 31 28 29 26 27 24 25
    /// ```
    ///
    /// The column 0, 8, 16, 24 then lies in four different banks.
    fn elements(&self, shape: &Shape, rotating: bool) -> Result<LinearMap> {
        check_order(&self.order, shape.rank())?;
        let vec_bits = log2("vec", self.vec)?;
        log2("perPhase", self.per_phase)?;
        log2("maxPhase", self.max_phase)?;
        let mut map = LinearMap::default();
        for (position, &dim) in self.order.iter().enumerate() {
            for step in steps(shape.sizes()[dim]) {
                let phase = if position == 1 { self.phase(step, rotating) } else { 0 };
                let column = (phase << vec_bits) % shape.sizes()[self.order[0]];
                map.push((step * shape.stride(dim)) ^ (column * shape.stride(self.order[0])));
            }
        }
        Ok(map)
    }
}

impl NvmmaShared {
    /// Boxes of at most 256 rows, each as wide as the swizzle, in which 16-byte groups are XORed.
    fn elements(&self, shape: &Shape) -> Result<LinearMap> {
        const BOX: usize = 256;
        let (&[_, _], 0 | 32 | 64 | 128, 8 | 16 | 32 | 64) = (shape.sizes(), self.swizzle_bytes, self.element_bits)
        else {
            return Err(LayoutError::Invalid(
                "an nvmma_shared needs rank 2, a swizzle of 0, 32, 64 or 128 bytes and whole bytes",
            ));
        };
        let (rows, columns) = if self.transposed && self.swizzle_bytes > 0 { (1, 0) } else { (0, 1) };
        let mut tile = [BOX; 2];
        if self.swizzle_bytes > 0 {
            tile[columns] = 8 * self.swizzle_bytes / self.element_bits;
            if shape.sizes()[columns] < tile[columns] || shape.sizes()[rows] < 8 {
                return Err(LayoutError::Invalid("the buffer is smaller than 8 rows of the swizzle"));
            }
        }
        let swizzle = Swizzle {
            vec: 128 / self.element_bits,
            per_phase: 128 / self.swizzle_bytes.max(16),
            max_phase: self.swizzle_bytes.max(16) / 16,
            order: vec![columns, rows],
        };
        let tile = Shape::new(&[0, 1].map(|dim| tile[dim].min(shape.sizes()[dim])))?;
        let mut map = swizzle.elements(&tile, false)?.then(&tile.onto(shape));
        for dim in [0, 1] {
            for step in steps(shape.sizes()[dim] / tile.sizes()[dim]) {
                map.push(step * tile.sizes()[dim] * shape.stride(dim));
            }
        }
        Ok(map)
    }
}

impl SharedLayout {
    /// Where an offset lies once padding is counted, still in elements.
    pub fn padded(&self, offset: usize) -> usize {
        offset + self.paddings.iter().map(|(interval, padding)| offset / interval * padding).sum::<usize>()
    }

    /// The offset that lies at a padded position; `None` in padding or past the end.
    pub fn unpadded(&self, position: usize) -> Option<usize> {
        // A binary search for the last offset that lies at or before the position.
        let mut offset = 0;
        for bit in (0..self.elements.bits()).rev() {
            let later = offset | (1 << bit);
            if self.padded(later) <= position {
                offset = later;
            }
        }
        if self.padded(offset) == position { Some(offset) } else { None }
    }

    /// The elements from the first to the last, with the padding between them.
    pub fn span(&self) -> usize {
        self.padded(self.elements.size() - 1) + 1
    }

    /// The length of the aligned runs of offsets that hold neighbours along `dim`, in order.
    pub fn contiguous_offsets(&self, dim: usize) -> usize {
        let run = run_length(&self.elements, &LinearMap::default(), self.shape.stride(dim));
        run.min(self.shape.sizes()[dim]).min(self.unbroken())
    }

    /// The longest runs of offsets that padding neither breaks nor misaligns.
    fn unbroken(&self) -> usize {
        self.paddings.iter().map(|&(interval, padding)| interval.min(padding)).min().unwrap_or(usize::MAX)
    }

    /// How a tensor in `registers` meets the corner of this buffer that has its shape. For a
    /// subslice elsewhere, XOR in the offset of the subslice's first element.
    pub fn transfer(&self, registers: &RegisterLayout) -> Result<Transfer> {
        let tensor = registers.shape.sizes();
        let buffer = self.shape.sizes();
        if tensor.len() != buffer.len() || tensor.iter().zip(buffer).any(|(ours, theirs)| ours > theirs) {
            return Err(LayoutError::Invalid("the tensor does not fit the buffer"));
        }
        let offsets = registers.shape.onto(&self.shape).then(&self.offsets);
        let RegisterLayout { register, lane, warp, .. } = registers.moved(self.shape.clone(), &offsets);
        Ok(Transfer { register, lane, warp, unbroken: self.unbroken() })
    }
}

impl Transfer {
    pub fn offset(&self, owner: Owner) -> usize {
        self.register.apply(owner.register) ^ self.lane.apply(owner.lane) ^ self.warp.apply(owner.warp)
    }

    /// Groups the registers into the widest aligned vectors, of at most `limit` elements.
    ///
    /// Returns the length of a vector, and a map from positions to registers: each run of that
    /// many positions is one vector, in order. Registers that repeat others are left out.
    ///
    /// For example, if registers 1, 2 and 4 have the offsets 64, 2 and 1, vectors have four elements, and the map is
    /// `[4, 2, 1]`: the first vector is registers 0, 4, 2 and 6.
    pub fn vectors(&self, limit: usize) -> (usize, LinearMap) {
        let free = self.register.free_bits();
        let mut registers: Vec<usize> = steps(self.register.size()).filter(|register| register & free == 0).collect();

        let mut offsets: Vec<usize> = registers.iter().map(|&register| self.register.apply(register)).collect();
        offsets.sort_unstable();
        let threads = self.lane.concat(&self.warp);
        let longest = run_length(&offsets.into_iter().collect(), &threads, 1);
        let length = longest.min(self.unbroken).min(1 << limit.max(1).ilog2());

        // The bits that step within a vector come first, by their offsets. The others keep their order.
        registers.sort_by_key(|&register| self.register.apply(register).min(length));
        (length, registers.into_iter().collect())
    }
}
