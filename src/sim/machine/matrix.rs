//! The matrix instructions: MFMA, scaled MFMA and WMMA.
//!
//! The register layouts are those of AMD's ISA manuals and matrix instruction calculator. They are
//! written here apart from the compiler's own, so that each checks the other. A sum is kept in
//! `f64` and rounded once for each instruction.

use std::sync::LazyLock;

use super::syntax::{Generation, Place, Statement};
use super::value::{Type, low_bits};
use super::warp::{Input, MAX_LANES, Warp};
use crate::sim::number::{Format, e8m0, xf32};

/// How many elements along K share a scale.
const SCALE_BLOCK: usize = 32;

/// The most elements in one operand or result.
const CAPACITY: usize = 2048;

/// A or B.
#[derive(Clone, Copy)]
struct Factor {
    register: usize,
    ty: Type,
    /// How many neighbours along K one lane holds before the next group of lanes takes over.
    run: usize,
    negate: bool,
    /// Where the E8M0 scale is, and its lowest bit.
    scale: Option<(Input, u32)>,
}

/// Which element of the result a lane's item is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ResultLayout {
    /// Runs of this many rows in one lane.
    Rows(usize),
    /// The 4x4 `f64` instruction, whose blocks vary faster than its rows.
    BlocksFirst,
    /// gfx11, where each half of the warp has its own copy of the operands and makes every other row.
    Interleaved,
}

#[derive(Clone)]
pub struct Matrix {
    /// Rows and columns of each block.
    pub size: usize,
    pub depth: usize,
    blocks: usize,
    factors: [Factor; 2],
    truncates: bool,
    /// Blocks that differ only in these bits take A from the block with those bits.
    broadcast: (usize, usize),
    /// The lane group pattern of B.
    pattern: i64,
    addend: Input,
    negate_addend: bool,
    destination: usize,
    output: Type,
    /// The bits from one item of the result to the next, and the first one's offset.
    packing: (usize, usize),
    layout: ResultLayout,
    clamp: bool,
}

impl Matrix {
    pub fn decode(statement: &Statement) -> Option<Self> {
        let name = statement.name.replace("_scale", "");
        let (output, rest) = name.strip_prefix("v_mfma_").or(name.strip_prefix("v_wmma_"))?.split_once('_')?;
        let output = Type::parse(output, statement.isa)?;
        let mut dimensions = rest.splitn(3, 'x');
        let size: usize = dimensions.next()?.parse().ok()?;
        let tail = dimensions.nth(1)?;
        let (depth, inputs) = tail.split_at(tail.find(|c: char| !c.is_ascii_digit())?);
        let depth: usize = depth.parse().ok()?;
        // Block counts such as `4b`, and the `1k` of gfx90a, say nothing that the operands do not.
        let inputs: Vec<_> = inputs.split('_').filter(|word| word.starts_with(char::is_alphabetic)).collect();

        let (result, lanes) = (statement.operand(0)?, statement.isa.lanes);
        let is_wmma = name.starts_with("v_wmma");
        let (layout, blocks) = match statement.isa.generation {
            _ if is_wmma && lanes != 32 => return None,
            Generation::Gfx11 => (ResultLayout::Interleaved, 2),
            Generation::Gfx12 => (ResultLayout::Rows(8), 1),
            Generation::Gfx9 if output.bits() == 64 && size == 4 => (ResultLayout::BlocksFirst, 4),
            Generation::Gfx9 if output.bits() == 64 => (ResultLayout::Rows(1), 1),
            Generation::Gfx9 => (ResultLayout::Rows(4), result.words * lanes / (size * size)),
        };
        let held = depth * size * blocks / lanes;
        let factor = |side: usize| Factor::decode(statement, side, inputs.get(side).or(inputs.first())?, held);
        let selects = |name| {
            if inputs == ["f8f6f4"] { 0 } else { statement.number(name).unwrap_or(0) }
        };
        let stride = if layout == ResultLayout::Interleaved { 32 } else { output.bits() as usize };
        Some(Self {
            size,
            depth,
            blocks,
            factors: [factor(0)?, factor(1)?],
            truncates: inputs == ["xf32"],
            broadcast: ((1 << (selects("cbsz") & 7)) - 1, selects("abid") as usize),
            pattern: selects("blgp"),
            addend: Input::new(statement.operand(3)?, output),
            negate_addend: statement.bit("neg", 2),
            destination: result.vector()?,
            output,
            packing: (stride, if output.bits() == 16 && stride == 32 && statement.bit("op_sel", 2) { 16 } else { 0 }),
            layout,
            clamp: statement.has("clamp"),
        })
    }

    /// The element types of A and B.
    pub fn inputs(&self) -> [Type; 2] {
        self.factors.map(|factor| factor.ty)
    }

    /// Fills `values`, indexed by block, then K, then row of A or column of B.
    fn gather(&self, side: usize, warp: &Warp, values: &mut [f64]) {
        let (factor, size) = (&self.factors[side], self.size);
        let groups = warp.lanes / (size * self.blocks);
        let mut items = [0.0; MAX_LANES];
        for item in 0..self.depth / groups {
            read_items(warp, factor.register, item * factor.ty.bits() as usize, factor.ty, &mut items);
            for group in 0..groups {
                let k = (item / factor.run * groups + group) * factor.run + item % factor.run;
                for block in 0..self.blocks {
                    let row = &mut values[(block * self.depth + k) * size..][..size];
                    let (mask, chosen) = if side == 0 { self.broadcast } else { (0, 0) };
                    let first = (group * self.blocks + (block & !mask | chosen & mask) % self.blocks) * size;
                    match if side == 0 { 0 } else { self.pattern } {
                        0 => row.copy_from_slice(&items[first..][..size]),
                        pattern => {
                            row.iter_mut().zip(first..).for_each(|(value, lane)| *value = items[regroup(pattern, lane)])
                        }
                    }
                }
            }
        }
        let values = &mut values[..self.blocks * self.depth * size];
        if self.truncates {
            values.iter_mut().for_each(|value| *value = xf32(*value as f32).into());
        }
        if factor.negate {
            values.iter_mut().for_each(|value| *value = -*value);
        }
        if let Some((input, shift)) = factor.scale {
            let scales: [f64; MAX_LANES] =
                std::array::from_fn(|lane| e8m0((warp.word(input, lane) >> shift) as u8).into());
            for (k, row) in values.chunks_mut(size).enumerate() {
                row.iter_mut().zip(&scales[k / SCALE_BLOCK * size..]).for_each(|(value, scale)| *value *= scale);
            }
        }
    }

    /// The block and the row that an item holds in the `group`th run of `size` lanes.
    fn result_row(&self, item: usize, group: usize, lanes: usize) -> (usize, usize) {
        let row = match self.layout {
            ResultLayout::Interleaved => return (group, 2 * item + group),
            ResultLayout::BlocksFirst => return (group % 4, group / 4),
            ResultLayout::Rows(run) => (item / run * (lanes / self.size) + group) * run + item % run,
        };
        (row / self.size, row % self.size)
    }

    pub fn execute(&self, warp: &mut Warp, unit: &mut MatrixUnit) {
        let MatrixUnit { a, b, sums } = unit;
        self.gather(0, warp, a);
        self.gather(1, warp, b);
        let (size, lanes) = (self.size, warp.lanes);
        let products = if self.layout == ResultLayout::Interleaved { 1 } else { self.blocks };
        let sums = &mut sums[..products * size * size / lanes];
        let bit_of = |item: usize| item * self.packing.0 + self.packing.1;
        for (item, sums) in sums.iter_mut().enumerate() {
            match self.addend {
                Input::Vector(register) => read_items(warp, register, bit_of(item), self.output, sums),
                other => sums.fill(self.output.real(self.output.widen(warp.wide(other, 0)))),
            }
            if self.negate_addend {
                sums.iter_mut().for_each(|sum| *sum = -*sum);
            }
            for (group, sums) in sums[..lanes].chunks_mut(size).enumerate() {
                let (block, row) = self.result_row(item, group, lanes);
                let span = block * self.depth * size..(block + 1) * self.depth * size;
                let add_row = match size {
                    4 => add_row::<4>,
                    16 => add_row::<16>,
                    _ => add_row::<32>,
                };
                add_row(&a[span.clone()], &b[span], row, sums);
            }
        }
        for (item, sums) in sums.iter().enumerate() {
            self.write_items(warp, bit_of(item), sums);
        }
    }

    fn write_items(&self, warp: &mut Warp, bit: usize, sums: &[f64; MAX_LANES]) {
        let (register, shift) = (self.destination + bit / 32, bit % 32);
        let words = warp.vectors[register].iter_mut().zip(sums);
        match self.output {
            Type::F32 => words.for_each(|(word, &sum)| *word = (sum as f32).to_bits()),
            Type::Float(Format::F64) => {
                warp.vectors[register] = sums.map(|sum| sum.to_bits() as u32);
                warp.vectors[register + 1] = sums.map(|sum| (sum.to_bits() >> 32) as u32);
            }
            Type::Float(format) => {
                words.for_each(|(word, &sum)| *word = *word & !(0xffff << shift) | (format.encode(sum) as u32) << shift)
            }
            _ if self.clamp => words.for_each(|(word, &sum)| *word = sum as i32 as u32),
            _ => words.for_each(|(word, &sum)| *word = sum as i64 as u32),
        }
    }
}

impl Factor {
    /// `held` is how many elements each lane has.
    fn decode(statement: &Statement, side: usize, name: &str, held: usize) -> Option<Self> {
        const MIXED: [Format; 5] = [Format::E4m3, Format::E5m2, Format::E2m3, Format::E3m2, Format::E2m1];
        let ty = match name {
            "f8f6f4" => Type::Float(*MIXED.get(statement.number(["cbsz", "blgp"][side]).unwrap_or(0) as usize)?),
            "xf32" => Type::F32,
            "iu8" | "iu4" if statement.bit("neg_lo", side) => Type::Signed(name[2..].parse().ok()?),
            _ => Type::parse(name.replace("iu", "u").as_str(), statement.isa)?,
        };
        let run = match (statement.isa.generation, ty.bits()) {
            (Generation::Gfx9, 8) => held.min(16),
            (Generation::Gfx12, 16) => 4,
            _ => held,
        };
        let scale = statement.operand(4 + side).map(|operand| {
            let byte = u32::from(statement.bit("op_sel", side)) + 2 * u32::from(statement.bit("op_sel_hi", side));
            // A constant is a float, of which the exponent is taken.
            (operand.into(), if matches!(operand.place, Place::Vector(_)) { 8 * byte } else { 23 })
        });
        let register = statement.operand(1 + side)?.vector()?;
        (held > 0).then_some(Self { register, ty, run, negate: statement.bit("neg", side), scale })
    }
}

/// Each lane's element that starts at a bit of a run of registers.
fn read_items(warp: &Warp, first: usize, bit: usize, ty: Type, items: &mut [f64; MAX_LANES]) {
    static HALVES: LazyLock<Vec<f32>> =
        LazyLock::new(|| (0..1 << 16).map(|code| Format::F16.decode_f32(code)).collect());
    let (register, shift) = (first + bit / 32, bit % 32);
    let words = items.iter_mut().zip(&warp.vectors[register]);
    match ty {
        Type::F32 => words.for_each(|(item, &word)| *item = f32::from_bits(word).into()),
        Type::Float(Format::Bf16) => words.for_each(|(item, &word)| *item = f32::from_bits(word >> shift << 16).into()),
        Type::Float(Format::F16) => {
            let halves = &HALVES[..1 << 16];
            words.for_each(|(item, &word)| *item = halves[usize::from((word >> shift) as u16)].into());
        }
        Type::Float(format) if matches!(format.bits(), 4 | 8) => {
            words.for_each(|(item, &word)| *item = format.decode_f32((word >> shift).into()).into());
        }
        Type::Signed(8) => words.for_each(|(item, &word)| *item = ((word >> shift) as i8).into()),
        _ => {
            let mask = low_bits(ty.bits());
            for (lane, item) in items.iter_mut().enumerate() {
                *item = ty.real(ty.widen(warp.wide(Input::Vector(register), lane) >> shift & mask));
            }
        }
    }
}

/// The lane that B comes from under a lane group pattern.
fn regroup(pattern: i64, lane: usize) -> usize {
    match pattern {
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * (pattern as usize % 4),
    }
}

/// Adds one row of A times B to `sums`.
fn add_row<const SIZE: usize>(a: &[f64], b: &[f64], row: usize, sums: &mut [f64]) {
    let mut totals: [f64; SIZE] = std::array::from_fn(|column| sums[column]);
    for (a, b) in a.as_chunks::<SIZE>().0.iter().zip(b.as_chunks::<SIZE>().0) {
        let factor = a[row % SIZE];
        for column in 0..SIZE {
            totals[column] += factor * b[column];
        }
    }
    sums.copy_from_slice(&totals);
}

/// The working space of one matrix instruction.
pub struct MatrixUnit {
    a: Vec<f64>,
    b: Vec<f64>,
    sums: Vec<[f64; MAX_LANES]>,
}

impl Default for MatrixUnit {
    fn default() -> Self {
        Self { a: vec![0.0; CAPACITY], b: vec![0.0; CAPACITY], sums: vec![[0.0; MAX_LANES]; CAPACITY / MAX_LANES] }
    }
}
