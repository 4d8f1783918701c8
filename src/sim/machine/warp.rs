//! The registers of one warp.

use super::syntax::{Operand, Place};
use super::value::{Type, low_bits};
use crate::sim::number::Format;

pub const MAX_LANES: usize = 64;

pub const FLAT_SCRATCH: usize = 102;
pub const VCC: usize = 106;
pub const TTMP: usize = 108;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
/// Takes what is written to `null`, and is never read.
pub const NULL: usize = 128;
/// The MODE hardware register, which `s_setreg` reaches.
pub const MODE: usize = 144;
pub const SCALARS: usize = 160;

pub const ACCUMULATORS: usize = 256;
/// These keep the widest operand in range, wherever it starts.
const SPARE_VECTORS: usize = 32;

/// One vector register.
pub type Row = [u32; MAX_LANES];

/// Where an instruction takes a value from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Scalar(usize),
    Vector(usize),
    Constant(u64),
    /// Each lane's own bit of a scalar register or pair.
    LaneBit(usize),
    LaneId,
    Scc,
}

impl Input {
    pub fn new(operand: Operand, ty: Type) -> Self {
        match (operand.place, ty) {
            (Place::Scalar(register), _) => Self::Scalar(register),
            (Place::Vector(register), _) => Self::Vector(register),
            (Place::Scc, _) => Self::Scc,
            (Place::Absent, _) => Self::Constant(0),
            (Place::Integer(value), _) => Self::Constant(value as u64),
            (Place::Float(value), Type::Float(format)) => Self::Constant(format.encode(value)),
            (Place::Float(value), _) if ty.bits() == 64 => Self::Constant(value.to_bits()),
            (Place::Float(value), _) => Self::Constant(Format::F32.encode(value)),
            (Place::Literal(bits), Type::Float(Format::F64)) if bits >> 32 == 0 => Self::Constant(bits << 32),
            (Place::Literal(bits), Type::Signed(64)) => Self::Constant(bits as i32 as u64),
            (Place::Literal(bits), _) => Self::Constant(bits),
        }
    }
}

impl From<Operand> for Input {
    fn from(operand: Operand) -> Self {
        Self::new(operand, Type::U32)
    }
}

pub struct Warp {
    pub index: usize,
    pub lanes: usize,
    /// The index of the next instruction.
    pub next: usize,
    pub scc: bool,
    pub scalars: [u32; SCALARS],
    pub vectors: Vec<Row>,
    /// Each lane's private memory, one after the other.
    pub scratch: Vec<u8>,
}

impl Warp {
    /// A warp with all lanes active and with garbage everywhere else. It has the vector registers below `vectors`.
    pub fn new(index: usize, lanes: usize, vectors: usize, scratch_bytes_per_lane: usize) -> Self {
        let mut warp = Self {
            index,
            lanes,
            next: 0,
            scc: true,
            scalars: std::array::from_fn(garbage),
            vectors: (0..vectors + SPARE_VECTORS).map(|register| [garbage(SCALARS + register); MAX_LANES]).collect(),
            scratch: vec![0xff; lanes * scratch_bytes_per_lane],
        };
        warp.set_pair(EXEC, low_bits(lanes as u32));
        warp
    }

    #[inline]
    pub fn pair(&self, register: usize) -> u64 {
        u64::from(self.scalars[register]) | u64::from(self.scalars[register + 1]) << 32
    }

    pub fn set_pair(&mut self, register: usize, value: u64) {
        self.scalars[register] = value as u32;
        self.scalars[register + 1] = (value >> 32) as u32;
    }

    /// A bit for each lane.
    #[inline]
    pub fn mask(&self, register: usize) -> u64 {
        self.pair(register) & low_bits(self.lanes as u32)
    }

    pub fn set_mask(&mut self, register: usize, mask: u64) {
        if self.lanes == 64 { self.set_pair(register, mask) } else { self.scalars[register] = mask as u32 }
    }

    /// One lane's 32 bits of an input.
    #[inline]
    pub fn word(&self, input: Input, lane: usize) -> u32 {
        match input {
            Input::Vector(register) => self.vectors[register][lane],
            _ => self.wide(input, lane) as u32,
        }
    }

    /// One lane's 64 bits of an input.
    #[inline]
    pub fn wide(&self, input: Input, lane: usize) -> u64 {
        match input {
            Input::Scalar(register) => self.pair(register),
            Input::Vector(register) => {
                u64::from(self.vectors[register][lane]) | u64::from(self.vectors[register + 1][lane]) << 32
            }
            Input::Constant(bits) => bits,
            Input::LaneBit(register) => self.pair(register) >> lane & 1,
            Input::LaneId => lane as u64,
            Input::Scc => self.scc.into(),
        }
    }
}

/// What a register holds before it is written. It is NaN in every float format of 16 bits or more, and far outside any
/// buffer as an offset, so that code which relies on it goes visibly wrong. Neighbours differ, so they do not cancel.
fn garbage(register: usize) -> u32 {
    let register = register as u32;
    0x7ff0_7f80 | (register >> 6 & 0xf) << 16 | (register & 0x3f) << 1 | 1
}

/// The lanes whose bit is set, lowest first.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if mask == 0 {
            return None;
        }
        let lane = mask.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(lane)
    })
}
