//! The map of each encoding that places a tensor in registers, as Triton defines it.

use super::shape::{MAX_BITS, check_order, check_rank, extent, log2};
use super::tiler::Tiler;
use super::tiler::Unit::{Lane, Register, Warp};
use super::{Bases, Blocked, Encoding, LayoutError, LinearMap, Mfma, NvidiaMma, RegisterLayout, Result, Shape, Wmma};
use crate::target::Scalar;

const MFMA_LANES: usize = 64;

impl Encoding {
    /// Where a tensor with this encoding and these sizes is held.
    pub fn in_registers(&self, sizes: &[usize]) -> Result<RegisterLayout> {
        let shape = &Shape::new(sizes)?;
        match self {
            Self::Blocked(blocked) => blocked.layout(shape, None),
            Self::Slice { dim, parent } => slice(parent, *dim, shape),
            Self::DotOperand { index, parent, k_width } => dot_operand(parent, &Operand::new(*index, *k_width, shape)?),
            Self::Mfma(mfma) => mfma.accumulator(shape),
            Self::Wmma(wmma) => wmma.accumulator(shape),
            Self::NvidiaMma(mma) => mma.accumulator(shape),
            Self::Linear { register, lane, warp } => linear([register, lane, warp], shape),
            _ => Err(LayoutError::Invalid("a shared-memory encoding does not place a tensor in registers")),
        }
    }
}

/// A dot's operand, with its dimensions by role.
struct Operand<'a> {
    shape: &'a Shape,
    is_a: bool,
    k: usize,
    /// M for A, N for B.
    outer: usize,
    k_width: usize,
}

impl<'a> Operand<'a> {
    fn new(index: usize, k_width: usize, shape: &'a Shape) -> Result<Self> {
        let (rows, columns) = matrix_dims(shape)?;
        let (k, outer) = match index {
            0 => (columns, rows),
            1 => (rows, columns),
            _ => return Err(LayoutError::Invalid("opIdx must be 0 or 1")),
        };
        Ok(Self { shape, is_a: index == 0, k, outer, k_width })
    }

    /// A tile of the `k_width` neighbours along K that one lane holds.
    fn tiler(&self) -> Result<Tiler> {
        log2("kWidth", self.k_width)?;
        let mut tiler = Tiler::new(self.shape);
        tiler.spread(Register, self.k, self.k_width)?;
        Ok(tiler)
    }

    /// Warps that differ only along the other operand's dimension hold the same data.
    fn finish(&self, tiler: &mut Tiler, warps: &[usize], order: &[usize]) -> Result<RegisterLayout> {
        tiler.grid(Warp, warps, order, Some(self.k))?.finish(&[self.k, self.outer, 0])
    }
}

fn matrix_dims(shape: &Shape) -> Result<(usize, usize)> {
    match shape.rank() {
        rank @ (2 | 3) => Ok((rank - 2, rank - 1)),
        _ => Err(LayoutError::Invalid("a matrix layout needs a tensor of rank 2 or 3")),
    }
}

fn row_major(shape: &Shape) -> Vec<usize> {
    (0..shape.rank()).rev().collect()
}

fn dot_operand(parent: &Encoding, operand: &Operand) -> Result<RegisterLayout> {
    match parent {
        Encoding::Blocked(blocked) => blocked.layout(operand.shape, Some(operand.k)),
        Encoding::Mfma(mfma) => mfma.operand(operand),
        Encoding::Wmma(wmma) => wmma.operand(operand),
        Encoding::NvidiaMma(mma) => mma.operand(operand),
        _ => Err(LayoutError::Invalid("the parent of a dot_op must be a blocked or a matrix layout")),
    }
}

fn slice(parent: &Encoding, dim: usize, shape: &Shape) -> Result<RegisterLayout> {
    if dim > shape.rank() {
        return Err(LayoutError::Invalid("the slice's dim is not a dimension of its parent"));
    }
    let mut sizes = shape.sizes().to_vec();
    sizes.insert(dim, 1);
    let layout = parent.in_registers(&sizes)?;
    Ok(RegisterLayout { shape: shape.clone(), register: layout.register.without_zeros(), ..layout })
}

/// A `#ttg.linear` encoding need not have the tensor's shape. Its bases are cut to a smaller tensor, and registers are
/// added for a larger one.
fn linear([register, lane, warp]: [&Bases; 3], shape: &Shape) -> Result<RegisterLayout> {
    let own = extent(register.iter().chain(lane).chain(warp), shape.rank())?;
    let written = RegisterLayout {
        register: own.map_of(register),
        lane: own.map_of(lane),
        warp: own.map_of(warp),
        shape: own.clone(),
    };
    if written.map().rank() != own.bits() {
        return Err(LayoutError::Invalid("the linear layout leaves some elements without an owner"));
    }
    let onto = own.onto(shape);
    let mut layout = written.moved(shape.clone(), &onto);

    // A lane or a warp past the tensor's edge repeats data, but such a register is dropped.
    layout.register = LinearMap::default();
    for &basis in written.register.bases() {
        let is_past_edge = basis != 0 && onto.apply(basis) == 0;
        if !is_past_edge {
            layout.register.push(onto.apply(basis));
        }
    }
    for dim in written.order() {
        for bit in own.sizes()[dim].ilog2()..shape.sizes()[dim].ilog2() {
            layout.register.push(shape.stride(dim) << bit);
        }
    }
    if layout.map().bits() > MAX_BITS {
        return Err(LayoutError::TooLarge("registers in all"));
    }
    Ok(layout)
}

impl Blocked {
    /// Triton's default: one element per thread, the last dimension fastest.
    pub fn default_for(sizes: &[usize], warps: usize, warp_size: usize) -> Self {
        let order: Vec<_> = (0..sizes.len()).rev().collect();
        Self::covering(sizes, vec![1; sizes.len()], order, warps, warp_size)
    }

    /// Hands out lanes and then warps along `order`, each dimension taking as many as it can use
    /// and the last one the rest.
    pub fn covering(
        sizes: &[usize],
        size_per_thread: Vec<usize>,
        order: Vec<usize>,
        warps: usize,
        warp_size: usize,
    ) -> Self {
        let mut lanes_left = warp_size.max(1);
        let mut warps_left = warps.max(1);
        let mut threads_per_warp = vec![1; sizes.len()];
        let mut warps = vec![1; sizes.len()];
        for &dim in &order {
            let is_last = Some(&dim) == order.last();
            let wanted = if is_last { usize::MAX } else { sizes[dim] / size_per_thread[dim].max(1) };
            threads_per_warp[dim] = wanted.clamp(1, lanes_left);
            warps[dim] = (wanted / threads_per_warp[dim]).clamp(1, warps_left);
            lanes_left /= threads_per_warp[dim];
            warps_left /= warps[dim];
        }
        Self { size_per_thread, threads_per_warp, warps, order }
    }

    /// As the operand of an FMA dot, each thread holds all of dimension `k`.
    fn layout(&self, shape: &Shape, k: Option<usize>) -> Result<RegisterLayout> {
        check_rank("the layout", self.size_per_thread.len(), shape.rank())?;
        check_order(&self.order, shape.rank())?;
        let mut per_thread = self.size_per_thread.clone();
        if let Some(k) = k {
            per_thread[k] = shape.sizes()[k];
        }
        Tiler::new(shape)
            .grid(Register, &per_thread, &self.order, None)?
            .grid(Lane, &self.threads_per_warp, &self.order, k)?
            .grid(Warp, &self.warps, &self.order, k)?
            .finish(&self.order)
    }
}

impl Mfma {
    fn check(&self, shape: &Shape) -> Result<()> {
        check_rank("warpsPerCTA", self.warps.len(), shape.rank())?;
        check_rank("tilesPerWarp", self.tiles_per_warp.len(), shape.rank())?;
        match (self.m, self.n, self.transposed) {
            (32, 32, _) | (16, 16, _) | (4, 64, _) | (64, 4, true) => Ok(()),
            _ => Err(LayoutError::Invalid("an MFMA tile is 32x32, 16x16, 4x64 or a transposed 64x4")),
        }
    }

    fn accumulator(&self, shape: &Shape) -> Result<RegisterLayout> {
        let (m, n) = matrix_dims(shape)?;
        self.check(shape)?;
        // Lanes lie side by side along `across`, and each holds short runs along `down`.
        let (across, down, width) = if self.transposed { (m, n, self.m) } else { (n, m, self.n) };
        let run = if self.element == Scalar::F64 { 1 } else { 4 };
        Tiler::new(shape)
            .spread(Register, down, run)?
            .spread(Lane, across, width)?
            .spread(Lane, down, MFMA_LANES / width)?
            .spread(Register, down, self.m * self.n / (MFMA_LANES * run))?
            .spread(Register, n, self.tiles_per_warp[n])?
            .spread(Warp, n, self.warps[n])?
            .fill(n)?
            .spread(Register, m, self.tiles_per_warp[m])?
            .grid(Warp, &self.warps, &row_major(shape)[1..], None)?
            .finish(&row_major(shape))
    }

    fn operand(&self, operand: &Operand) -> Result<RegisterLayout> {
        self.check(operand.shape)?;
        let width = if operand.is_a { self.m } else { self.n };
        let blocks = if width == MFMA_LANES { 16 } else { 1 };
        let mut tiler = operand.tiler()?;
        tiler
            .spread(Lane, operand.outer, width)?
            .spread(Lane, operand.k, MFMA_LANES / width)?
            .spread(Register, operand.k, blocks)?
            .fill(operand.k)?
            .spread(Register, operand.outer, self.tiles_per_warp[operand.outer])?;
        operand.finish(&mut tiler, &self.warps, &row_major(operand.shape))
    }

    /// The layout of the scales of operand `index` in a scaled MFMA: rows of M or N, and a column
    /// for each 32 elements of K.
    pub fn scales(&self, index: usize, sizes: &[usize]) -> Result<RegisterLayout> {
        let shape = &Shape::new(sizes)?;
        check_rank("the scale", shape.rank(), 2)?;
        self.check(shape)?;
        let mut tiler = Tiler::new(shape);
        tiler.spread(Lane, 0, self.m)?;
        tiler.spread(Lane, 1, MFMA_LANES / self.m)?;
        tiler.fill(1)?;
        tiler.spread(Register, 0, self.tiles_per_warp[index])?;
        for dim in [1, 0] {
            if dim == index {
                tiler.spread(Warp, 0, self.warps[dim])?;
            } else {
                tiler.repeat(Warp, self.warps[dim])?;
            }
        }
        tiler.finish(&[0])
    }
}

impl Wmma {
    /// In version 1 the two halves of a warp hold the same operands, and take turns at the result's rows.
    /// In version 2 they split K, and each has eight neighbouring rows.
    fn is_version_1(&self) -> Result<bool> {
        match self.version {
            1 | 2 => Ok(self.version == 1),
            _ => Err(LayoutError::Invalid("the WMMA version must be 1 or 2")),
        }
    }

    fn accumulator(&self, shape: &Shape) -> Result<RegisterLayout> {
        let (m, n) = matrix_dims(shape)?;
        let (across, down) = if self.transposed { (m, n) } else { (n, m) };
        let mut tiler = Tiler::new(shape);
        tiler.spread(Lane, across, 16)?;
        if self.is_version_1()? {
            tiler.spread(Lane, down, 2)?.spread(Register, down, 8)?;
        } else {
            tiler.spread(Register, down, 8)?.spread(Lane, down, 2)?;
        }
        tiler.grid(Warp, &self.warps, &row_major(shape), None)?.finish(&row_major(shape))
    }

    fn operand(&self, operand: &Operand) -> Result<RegisterLayout> {
        let mut tiler = operand.tiler()?;
        tiler.spread(Lane, operand.outer, 16)?;
        if self.is_version_1()? {
            tiler.repeat(Lane, 2)?;
        } else {
            tiler.spread(Lane, operand.k, 2)?;
        }
        operand.finish(&mut tiler, &self.warps, &row_major(operand.shape))
    }
}

impl NvidiaMma {
    /// In version 3, warps run down the rows first.
    fn warp_order(&self, shape: &Shape) -> Vec<usize> {
        let mut order = row_major(shape);
        if self.version_major == 3 {
            order.swap(0, 1);
        }
        order
    }

    fn accumulator(&self, shape: &Shape) -> Result<RegisterLayout> {
        let (m, n) = matrix_dims(shape)?;
        let (rows, columns) = match (self.version_major, &self.instruction[..]) {
            (2, &[.., rows, columns]) | (3, &[rows, columns, _]) => (rows, columns),
            _ => {
                return Err(LayoutError::Invalid("an nvidia_mma needs version 2 or 3 and that version's instrShape"));
            }
        };
        Tiler::new(shape)
            .spread(Register, n, 2)?
            .spread(Lane, n, 4)?
            .spread(Lane, m, 8)?
            .spread(Register, m, rows / 8)?
            .spread(Register, n, columns / 8)?
            .grid(Warp, &self.warps, &self.warp_order(shape), None)?
            .finish(&row_major(shape))
    }

    fn operand(&self, operand: &Operand) -> Result<RegisterLayout> {
        let mut tiler = operand.tiler()?;
        tiler
            .spread(Lane, operand.k, 4)?
            .spread(Lane, operand.outer, 8)?
            .spread(Register, operand.outer, if operand.is_a { 2 } else { 1 })?
            .spread(Register, operand.k, 2)?;
        operand.finish(&mut tiler, &self.warps, &self.warp_order(operand.shape))
    }
}
