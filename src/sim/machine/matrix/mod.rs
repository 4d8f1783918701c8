//! The matrix instructions: MFMA, scaled MFMA and WMMA.
//!
//! The register layouts are those of AMD's ISA manuals and matrix instruction calculator. They are
//! written here apart from the compiler's own, so that each checks the other.
//!
//! An *item* is one element of an operand in every lane. Its lanes fall into *groups* of as many
//! lanes as the block has rows, and each group holds one column of A, or one row of B, C or D. So
//! decoding a layout comes down to a table that says which group holds which.
//!
//! Take `v_mfma_f32_16x16x16_f16`. A lane holds four elements of A, so A is four items, each of four groups of 16 lanes.
//! Lane 21 is lane 5 of group 1, and its item 2 is row 5 of A at K = 1 · 4 + 2. Groups are numbered through all the
//! items, so the table has, for K = 6, the group 2 · 4 + 1 = 9.

mod execute;

pub use execute::MatrixUnit;

use super::syntax::{Generation, Place, Statement};
use super::value::Type;
use super::warp::Input;
use crate::sim::number::Format;

/// A or B.
#[derive(Clone)]
struct Factor {
    register: usize,
    ty: Type,
    /// How many elements each lane holds.
    items: usize,
    /// For each block and each index along K, the group that holds it. Groups are numbered through all the items.
    groups: Vec<u8>,
    /// The lane group pattern, `blgp`, by which B's lanes trade places first.
    pattern: i64,
    /// Whether the even and the odd items are negated. For 16-bit types these are the halves of each register.
    negate: [bool; 2],
    /// Where the E8M0 scale is, and its lowest bit.
    scale: Option<(Input, u32)>,
}

/// Which row of the result a group is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ResultLayout {
    /// Runs of this many rows in one lane.
    Rows(usize),
    /// The 4x4 `f64` instruction, whose blocks vary faster than its rows.
    BlocksFirst,
    /// gfx11, where each half of the warp has its own copy of the operands and makes every other row.
    Interleaved,
}

/// The sizes of an instruction, which multiplies `blocks` pairs of matrices.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    depth: usize,
    blocks: usize,
    lanes: usize,
}

#[derive(Clone)]
pub struct Matrix {
    /// Rows and columns of each block.
    pub size: usize,
    pub depth: usize,
    factors: [Factor; 2],
    /// For each group of the result, its block and its row.
    rows: Vec<(u8, u8)>,
    /// Whether the inputs are `xf32`.
    truncates: bool,
    /// Whether denormals become zero in all three inputs and in the result, as on gfx90a.
    flushes: bool,
    addend: Input,
    absolute_addend: bool,
    negate_addend: bool,
    destination: usize,
    output: Type,
    /// The bits from one item of the result to the next.
    stride: usize,
    /// The bit at which the first item of the result starts.
    first_bit: usize,
    /// Whether an integer result saturates.
    clamp: bool,
    /// Whether the result saturates when MODE says that narrow floats do, as on gfx950.
    saturates_by_mode: bool,
}

impl Matrix {
    pub fn decode(statement: &Statement) -> Option<Self> {
        let isa = statement.isa;
        let Name { output, size, depth, inputs } = Name::parse(statement.name)?;
        let output = Type::parse(output, isa)?;
        let result = statement.destination()?;
        let (layout, blocks) = match isa.generation {
            Generation::Gfx11 | Generation::Gfx12 if isa.lanes != 32 => return None,
            Generation::Gfx11 => (ResultLayout::Interleaved, 2),
            Generation::Gfx12 => (ResultLayout::Rows(8), 1),
            Generation::Gfx9 if output.bits() == 64 && size == 4 => (ResultLayout::BlocksFirst, 4),
            Generation::Gfx9 if output.bits() == 64 => (ResultLayout::Rows(1), 1),
            Generation::Gfx9 => (ResultLayout::Rows(4), result.words * isa.lanes / (size * size)),
        };
        let shape = Shape { size, depth, blocks, lanes: isa.lanes };
        let a = Factor::decode(statement, 0, inputs[0], shape)?;
        let b = Factor::decode(statement, 1, inputs[1], shape)?;

        // gfx11 gives each 16-bit result a register of its own, and `op_sel` picks the half.
        let stride = if layout == ResultLayout::Interleaved { 32 } else { output.bits() as usize };
        let in_upper_half = output.bits() == 16 && stride == 32 && statement.bit("op_sel", 2);
        let has_half_inputs = matches!(a.ty, Type::Float(Format::F16 | Format::Bf16));
        Some(Self {
            size,
            depth,
            factors: [a, b],
            rows: layout.rows(shape),
            truncates: inputs[0] == "xf32",
            flushes: has_half_inputs && isa.set.matrix.flushes_16_bit_denormals,
            addend: Input::new(statement.src(2)?, output),
            absolute_addend: output.is_float() && statement.bit("neg_hi", 2),
            negate_addend: output.is_float() && (statement.bit("neg", 2) || statement.bit("neg_lo", 2)),
            destination: result.vector()?,
            output,
            stride,
            first_bit: if in_upper_half { 16 } else { 0 },
            clamp: statement.has("clamp"),
            saturates_by_mode: isa.set.matrix.saturates_by_mode,
        })
    }

    /// The element types of A and B.
    pub fn inputs(&self) -> [Type; 2] {
        [self.factors[0].ty, self.factors[1].ty]
    }
}

/// The parts of a mnemonic such as `v_mfma_f32_32x32x16_fp8_bf8`.
struct Name<'a> {
    output: &'a str,
    size: usize,
    depth: usize,
    inputs: [&'a str; 2],
}

impl<'a> Name<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let name = ["v_mfma_scale_", "v_mfma_", "v_wmma_"].iter().find_map(|prefix| name.strip_prefix(prefix))?;
        let (output, rest) = name.split_once('_')?;
        let mut dimensions = rest.splitn(3, 'x');
        let size = dimensions.next()?.parse().ok()?;
        let tail = dimensions.nth(1)?;
        let (depth, inputs) = tail.split_at(tail.find(|c: char| !c.is_ascii_digit())?);
        // Block counts such as `4b`, and the `1k` of gfx90a, say nothing that the operands do not.
        let mut types = inputs.split('_').filter(|word| word.starts_with(char::is_alphabetic));
        let a = types.next()?;
        let b = types.next().unwrap_or(a);
        Some(Self { output, size, depth: depth.parse().ok()?, inputs: [a, b] })
    }
}

impl ResultLayout {
    fn rows(self, Shape { size, blocks, lanes, .. }: Shape) -> Vec<(u8, u8)> {
        let products = if self == Self::Interleaved { 1 } else { blocks };
        let groups = lanes / size;
        let mut rows = Vec::with_capacity(products * size);
        for item in 0..products * size / groups {
            for group in 0..groups {
                let (block, row) = match self {
                    Self::Interleaved => (group, 2 * item + group),
                    Self::BlocksFirst => (group % 4, group / 4),
                    Self::Rows(run) => {
                        let row = (item / run * groups + group) * run + item % run;
                        (row / size, row % size)
                    }
                };
                rows.push((block as u8, row as u8));
            }
        }
        rows
    }
}

impl Factor {
    /// `side` is 0 for A and 1 for B.
    fn decode(statement: &Statement, side: usize, name: &str, shape: Shape) -> Option<Self> {
        const MIXED: [Format; 5] = [Format::E4m3, Format::E5m2, Format::E2m3, Format::E3m2, Format::E2m1];
        let control = statement.number(["cbsz", "blgp"][side]).unwrap_or(0);
        let ty = match name {
            "f8f6f4" => Type::Float(*MIXED.get(control as usize)?),
            "xf32" => Type::F32,
            "iu8" | "iu4" if statement.bit("neg_lo", side) => Type::Signed(name[2..].parse().ok()?),
            "iu8" | "iu4" => Type::Unsigned(name[2..].parse().ok()?),
            _ => Type::parse(name, statement.isa)?,
        };
        let items = shape.depth * shape.size * shape.blocks / shape.lanes;
        if items == 0 {
            return None;
        }

        // `cbsz` and `blgp` name the format of `f8f6f4`, and do not broadcast `f64`.
        let control = if name == "f8f6f4" || ty.bits() == 64 { 0 } else { control };
        let (broadcast, pattern) = if side == 0 { (control & 7, 0) } else { (0, control) };
        let chosen = statement.number("abid").unwrap_or(0) as usize;
        // How many neighbours along K one lane holds before the next group takes over.
        let run = match (statement.isa.generation, ty.bits()) {
            (Generation::Gfx9, 8) => items.min(16),
            (Generation::Gfx12, 16) => 4,
            _ => items,
        };
        let groups = groups_along_k(shape, run, (1 << broadcast) - 1, chosen);

        let negate = match ty {
            Type::Float(Format::F16 | Format::Bf16) => [statement.bit("neg_lo", side), statement.bit("neg_hi", side)],
            Type::Float(Format::F64) => [statement.bit("neg", side); 2],
            // The manuals define no negation of the 8-bit floats.
            Type::Float(_) if statement.bit("neg_lo", side) || statement.bit("neg_hi", side) => return None,
            _ => [false; 2],
        };
        let register = statement.src(side)?.vector()?;
        let scale = scale(statement, side);
        Some(Self { register, ty, items, groups, pattern, negate, scale })
    }
}

/// Where the scale of A or B is, and its lowest bit. The scales follow A, B and C among the sources.
fn scale(statement: &Statement, side: usize) -> Option<(Input, u32)> {
    const F32_EXPONENT_BIT: u32 = 23;
    let operand = statement.src(3 + side)?;
    let byte = u32::from(statement.bit("op_sel", side)) + 2 * u32::from(statement.bit("op_sel_hi", side));
    // A constant is a float, of which the exponent is taken.
    let is_register = matches!(operand.place, Place::Vector(_) | Place::Scalar(_));
    Some((operand.into(), if is_register { 8 * byte } else { F32_EXPONENT_BIT }))
}

/// The table [`Factor::groups`]. Blocks that differ only in the bits of `broadcast` all take the one with the bits of
/// `chosen`.
fn groups_along_k(Shape { size, depth, blocks, lanes }: Shape, run: usize, broadcast: usize, chosen: usize) -> Vec<u8> {
    let groups_in_item = lanes / size;
    let groups_in_block = groups_in_item / blocks;
    let mut groups = Vec::with_capacity(blocks * depth);
    for block in 0..blocks {
        let block = (block & !broadcast | chosen & broadcast) % blocks;
        for k in 0..depth {
            let item = k / run / groups_in_block * run + k % run;
            let group = k / run % groups_in_block * blocks + block;
            groups.push((item * groups_in_item + group) as u8);
        }
    }
    groups
}
