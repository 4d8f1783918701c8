//! Loads, stores and atomics on LDS, global memory, buffers and scratch.

mod address;
mod atomic;
mod decode;

use std::ops::Range;

use super::Cause;
use super::syntax::Statement;
use super::value::{Type, low_bits};
use super::warp::{EXEC, Input, M0, MAX_LANES, Warp, lanes_of};
use crate::sim::hazard::{Effect, Queue};
use crate::sim::memory::{AccessError, Memory, from_bytes, lds_range};
pub use address::{Address, Location};
use atomic::Atomic;

/// The most that one lane moves at once.
const MAX_BYTES: usize = 16;

/// Where a value narrower than a register goes, or comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// The half of the register at this bit; the other half stays.
    Half(u32),
}

#[derive(Clone)]
pub enum Transfer {
    Load {
        register: usize,
        signed: bool,
        part: Part,
    },
    /// gfx950's reads that transpose elements of this many bits within each 16 lanes.
    Transpose {
        register: usize,
        bits: u32,
    },
    Store {
        register: usize,
        part: Part,
    },
    Atomic {
        operation: Atomic,
        data: Input,
        compare: Input,
        result: Option<usize>,
    },
    /// From global memory straight to LDS, at M0 plus this offset.
    ToLds {
        offset: i64,
    },
    /// A load into scalar registers.
    Scalar {
        register: usize,
        signed: bool,
    },
}

/// One access of each active lane. The LDS instructions with two addresses are two of these.
#[derive(Clone)]
pub struct Access {
    pub address: Address,
    pub transfer: Transfer,
    pub bytes: usize,
}

#[derive(Clone)]
pub struct MemoryInstruction {
    pub accesses: Vec<Access>,
    /// The counter that a wait for it watches.
    pub queue: Queue,
}

/// The memory that a workgroup reaches.
pub struct Memories<'a> {
    /// Without global memory, loads give zeros and stores are dropped.
    pub global: Option<&'a Memory>,
    pub lds: Vec<u8>,
    /// The LDS bytes that the last instruction touched, and how.
    pub touched: Vec<Range<usize>>,
    pub effect: Effect,
}

/// Where each active lane's access goes.
pub type Locations = Vec<(usize, Location)>;

impl MemoryInstruction {
    pub fn new(_statement: &Statement, accesses: Vec<Access>, queue: Queue) -> Self {
        Self { accesses, queue }
    }

    /// All addresses are taken first, since a load may overwrite its own.
    pub fn locate(&self, warp: &Warp, locations: &mut [Locations; 2]) {
        for (access, locations) in self.accesses.iter().zip(locations) {
            let active = if self.queue == Queue::Scalar { 1 } else { warp.mask(EXEC) };
            locations.clear();
            locations.extend(lanes_of(active).map(|lane| (lane, access.address.locate(warp, lane, access.bytes))));
        }
    }

    pub fn execute(&self, warp: &mut Warp, locations: &[Locations; 2], memories: &mut Memories) -> Result<(), Cause> {
        memories.touched.clear();
        memories.effect = Effect::Read;
        for (access, locations) in self.accesses.iter().zip(locations) {
            for &(lane, location) in locations {
                access.move_lane(warp, lane, location, memories).map_err(|error| error.at(lane))?;
            }
            if let Transfer::Transpose { register, bits } = access.transfer {
                transpose(warp, register, bits);
            }
        }
        Ok(())
    }
}

enum LaneError {
    Access(AccessError),
    Scratch(u64),
}

impl LaneError {
    fn at(self, lane: usize) -> Cause {
        match self {
            Self::Access(error) => Cause::Access { lane, error },
            Self::Scratch(offset) => Cause::Scratch { lane, offset },
        }
    }
}

impl From<AccessError> for LaneError {
    fn from(error: AccessError) -> Self {
        Self::Access(error)
    }
}

impl Access {
    fn move_lane(
        &self,
        warp: &mut Warp,
        lane: usize,
        location: Location,
        memories: &mut Memories,
    ) -> Result<(), LaneError> {
        let mut data = [0; 4 * MAX_BYTES];
        match self.transfer {
            Transfer::Load { register, .. }
            | Transfer::Transpose { register, .. }
            | Transfer::Scalar { register, .. } => {
                memories.read(warp, lane, location, &mut data[..self.bytes])?;
                self.fill_registers(warp, lane, register, &data);
            }
            Transfer::Store { register, part } => {
                let shift = if let Part::Half(shift) = part { shift } else { 0 };
                for (index, word) in data.as_chunks_mut().0[..self.bytes.div_ceil(4)].iter_mut().enumerate() {
                    *word = (warp.vectors[register + index][lane] >> shift).to_le_bytes();
                }
                memories.write(warp, lane, location, &data[..self.bytes])?;
            }
            Transfer::ToLds { offset } => {
                memories.read(warp, lane, location, &mut data[..self.bytes])?;
                let stride = self.bytes.next_power_of_two().max(4);
                let start = warp.scalars[M0].wrapping_add((offset + (lane * stride) as i64) as u32);
                memories.write(warp, lane, Location::Lds(start), &data[..self.bytes.max(4)])?;
            }
            Transfer::Atomic { ref operation, data, compare, result } => {
                let (operand, expected) = (warp.wide(data, lane), warp.wide(compare, lane));
                let old = memories.update(location, self.bytes, |old| operation.apply(old, operand, expected))?;
                if let Some(register) = result {
                    self.fill_registers(warp, lane, register, &old.to_le_bytes());
                }
            }
        }
        Ok(())
    }

    fn fill_registers(&self, warp: &mut Warp, lane: usize, first: usize, data: &[u8]) {
        let signed =
            matches!(self.transfer, Transfer::Load { signed: true, .. } | Transfer::Scalar { signed: true, .. });
        for (register, &word) in (first..).zip(&data.as_chunks().0[..self.bytes.div_ceil(4)]) {
            let word = u32::from_le_bytes(word);
            let word = if signed { Type::Signed(8 * self.bytes.min(4) as u32).widen(word.into()) as u32 } else { word };
            match self.transfer {
                Transfer::Scalar { .. } => warp.scalars[register] = word,
                Transfer::Load { part: Part::Half(shift), .. } => {
                    let target = &mut warp.vectors[register][lane];
                    *target = *target & !(0xffff << shift) | (word & 0xffff) << shift;
                }
                _ => warp.vectors[register][lane] = word,
            }
        }
    }
}

/// Each 16 lanes have read the rows of a matrix 16 wide, in order. Each lane gets one column.
fn transpose(warp: &mut Warp, register: usize, bits: u32) {
    let read: [u64; MAX_LANES] = std::array::from_fn(|lane| warp.wide(Input::Vector(register), lane));
    let held = 64 / bits as usize;
    for lane in lanes_of(warp.mask(EXEC)) {
        let element = |row: usize| {
            let position = 16 * row + lane % 16;
            read[lane / 16 * 16 + position / held] >> (position % held * bits as usize) & low_bits(bits)
        };
        let column = (0..held).rev().fold(0, |column, row| column << bits | element(row));
        warp.vectors[register][lane] = column as u32;
        warp.vectors[register + 1][lane] = (column >> 32) as u32;
    }
}

impl Memories<'_> {
    fn touch(&mut self, offset: u32, size: usize) -> Result<Range<usize>, AccessError> {
        let range = lds_range(offset.into(), size, self.lds.len())?;
        self.touched.push(range.clone());
        Ok(range)
    }

    fn read(&mut self, warp: &Warp, lane: usize, location: Location, data: &mut [u8]) -> Result<(), LaneError> {
        match (location, self.global) {
            (Location::Lds(offset), _) => {
                let range = self.touch(offset, data.len())?;
                data.copy_from_slice(&self.lds[range]);
            }
            (Location::Scratch(offset), _) => {
                data.copy_from_slice(&warp.scratch[scratch_range(warp, lane, offset, data.len())?])
            }
            (Location::Global { address, bytes: bytes @ 1.. }, Some(global)) => {
                global.read(address, &mut data[..bytes])?
            }
            (Location::Global { .. }, _) => {}
        }
        Ok(())
    }

    fn write(&mut self, warp: &mut Warp, lane: usize, location: Location, data: &[u8]) -> Result<(), LaneError> {
        match (location, self.global) {
            (Location::Lds(offset), _) => {
                let range = self.touch(offset, data.len())?;
                let changes = self.effect == Effect::Write || self.lds[range.clone()] != *data;
                self.effect = if changes { Effect::Write } else { Effect::Rewrite };
                self.lds[range].copy_from_slice(data);
            }
            (Location::Scratch(offset), _) => {
                let range = scratch_range(warp, lane, offset, data.len())?;
                warp.scratch[range].copy_from_slice(data);
            }
            (Location::Global { address, bytes: bytes @ 1.. }, Some(global)) => {
                global.write(address, &data[..bytes])?
            }
            (Location::Global { .. }, _) => {}
        }
        Ok(())
    }

    fn update(&mut self, location: Location, size: usize, change: impl Fn(u64) -> u64) -> Result<u64, LaneError> {
        match (location, self.global) {
            (Location::Lds(offset), _) => {
                let range = self.touch(offset, size)?;
                let old = from_bytes(&self.lds[range.clone()]);
                self.lds[range].copy_from_slice(&change(old).to_le_bytes()[..size]);
                self.effect = Effect::Atomic;
                Ok(old)
            }
            (Location::Scratch(offset), _) => Err(LaneError::Scratch(offset)),
            (Location::Global { address, bytes }, Some(global)) if bytes == size => {
                Ok(global.update(address, size, change)?)
            }
            (Location::Global { .. }, _) => Ok(0),
        }
    }
}

fn scratch_range(warp: &Warp, lane: usize, offset: u64, size: usize) -> Result<Range<usize>, LaneError> {
    let own = warp.scratch.len() / warp.lanes;
    let range = lds_range(offset, size, own).map_err(|_| LaneError::Scratch(offset))?;
    Ok(lane * own + range.start..lane * own + range.end)
}
