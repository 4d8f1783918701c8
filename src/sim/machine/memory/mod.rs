//! Loads, stores and atomics on LDS, global memory, buffers and scratch.

mod address;
mod atomic;
mod decode;
mod words;

use std::ops::Range;

use super::Cause;
use super::syntax::{Generation, Isa, Statement};
use super::value::{Mode, Type, low_bits};
use super::warp::{EXEC, Input, M0, MAX_LANES, MODE, Warp, lanes_of};
use crate::sim::event::{Effect, GlobalBytes, Queue};
use crate::sim::memory::{AccessError, Memory, from_bytes, lds_range};
pub use address::{Address, LDS_APERTURE, Location};
use atomic::{Atomic, Unit};

/// The most that one lane moves at once.
const MAX_BYTES: usize = 16;

/// A copy to LDS takes its address from these bits of M0 (CDNA4 manual, 9.1.9).
const M0_ADDRESS_MASK: u32 = (1 << 18) - 1;

/// The hardware drops a write outside the allocated LDS. One that misses narrowly is a bug, and is reported. One from
/// here on, past the LDS of any GPU, is how Triton masks a write off.
const DROPPED_LDS_ADDRESS: u32 = 3 << 16;

/// What LDS holds at the start: a NaN in every float format that has one with all bits set.
const LDS_GARBAGE: u8 = 0xff;

/// Where a value narrower than a register goes, or comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// The half of the register at this bit; the other half stays, unless ECC clears it.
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
    /// Whether it passes by the caches that other workgroups do not share.
    pub is_coherent: bool,
    pub is_flat: bool,
}

/// The memory that a workgroup reaches.
pub struct Memories<'a> {
    /// Without global memory, loads give zeros and stores are dropped.
    pub global: Option<&'a Memory>,
    lds: Vec<u8>,
    isa: Isa,
    /// The LDS bytes that the last instruction touched, and how.
    pub touched: Vec<Range<usize>>,
    pub effect: Effect,
    /// The global memory that it touched, if `tracks_global`.
    pub global_bytes: GlobalBytes,
    tracks_global: bool,
    /// A digest of what its atomics found in global memory.
    pub found: u64,
}

/// Where each active lane's access goes.
pub type Locations = Vec<(usize, Location)>;

/// The lanes of an access with their addresses, as the timing model wants them.
pub fn lane_addresses(locations: &Locations, checks_range: bool) -> Vec<(usize, u64)> {
    let address = |&(lane, location): &(usize, Location)| match location {
        Location::Lds(offset) => Some((lane, offset.into())),
        Location::Global { bytes: 0, .. } if checks_range => None,
        Location::Global { address, .. } => Some((lane, address)),
        // The hardware interleaves the lanes' scratch word by word.
        Location::Scratch(offset) => Some((lane, offset * 64 + 4 * lane as u64)),
    };
    locations.iter().filter_map(address).collect()
}

impl MemoryInstruction {
    pub fn new(statement: &Statement, accesses: Vec<Access>, queue: Queue) -> Self {
        let is_store = matches!(accesses[0].transfer, Transfer::Store { .. });
        let is_coherent = match statement.isa.generation {
            Generation::Gfx9 if statement.isa.set.several_l2_caches => statement.has("sc1"),
            Generation::Gfx9 => statement.has("glc"),
            Generation::Gfx11 => statement.has("glc") || (is_store && statement.has("dlc")),
            Generation::Gfx12 => matches!(statement.modifier("scope"), Some("SCOPE_DEV" | "SCOPE_SYS")),
        };
        Self { accesses, queue, is_coherent, is_flat: statement.name.starts_with("flat_") }
    }

    /// All addresses are taken first, since a load may overwrite its own.
    pub fn locate(&self, warp: &Warp, locations: &mut [Locations; 2]) {
        for (access, locations) in self.accesses.iter().zip(locations) {
            let active = if self.queue == Queue::Scalar { 1 } else { warp.mask(EXEC) };
            locations.clear();
            access.address.locate(warp, active, access.bytes, locations);
        }
    }

    pub fn execute(&self, warp: &mut Warp, locations: &[Locations; 2], memories: &mut Memories) -> Result<(), Cause> {
        memories.touched.clear();
        memories.effect = Effect::Read;
        memories.global_bytes.clear();
        memories.found = 0;
        if self.is_flat
            && let Some((_, Location::Global { address, .. })) = locations[0].first()
            && LDS_APERTURE.contains(address)
        {
            return Err(Cause::Lacking("flat addresses into LDS".into()));
        }
        for (access, locations) in self.accesses.iter().zip(locations) {
            access.move_lanes(warp, locations, memories)?;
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
                self.fill_registers(warp, lane, register, &data, memories.isa);
            }
            Transfer::Store { register, part } => {
                let shift = if let Part::Half(shift) = part { shift } else { 0 };
                for (index, word) in data.as_chunks_mut().0[..self.bytes.div_ceil(4)].iter_mut().enumerate() {
                    *word = (warp.vectors[register + index][lane] >> shift).to_le_bytes();
                }
                memories.write(warp, lane, location, &data[..self.bytes])?;
            }
            Transfer::ToLds { offset } => {
                let start = self.copy_destination(warp, lane, offset);
                // A lane whose write is dropped does not load either. One that loads out of its buffer's range
                // writes zeros (CDNA4 manual, 9.1.9.1).
                if start < DROPPED_LDS_ADDRESS {
                    memories.read(warp, lane, location, &mut data[..self.bytes])?;
                    memories.write(warp, lane, Location::Lds(start), &data[..self.bytes.max(4)])?;
                }
            }
            Transfer::Atomic { ref operation, data, compare, result } => {
                let (operand, expected) = (warp.wide(data, lane), warp.wide(compare, lane));
                let unit = match location {
                    Location::Lds(_) => Unit::Lds(Mode(warp.scalars[MODE])),
                    Location::Global { .. } | Location::Scratch(_) => Unit::L2,
                };
                let old = memories.update(location, self.bytes, |old| operation.apply(old, operand, expected, unit))?;
                if let Some(register) = result {
                    self.fill_registers(warp, lane, register, &old.to_le_bytes(), memories.isa);
                }
            }
        }
        Ok(())
    }

    /// Where in LDS a lane's copy goes.
    fn copy_destination(&self, warp: &Warp, lane: usize, offset: i64) -> u32 {
        let stride = self.bytes.next_power_of_two().max(4);
        (warp.scalars[M0] & M0_ADDRESS_MASK).wrapping_add((offset + (lane * stride) as i64) as u32)
    }

    fn fill_registers(&self, warp: &mut Warp, lane: usize, first: usize, data: &[u8], isa: Isa) {
        let signed =
            matches!(self.transfer, Transfer::Load { signed: true, .. } | Transfer::Scalar { signed: true, .. });
        for (register, &word) in (first..).zip(&data.as_chunks().0[..self.bytes.div_ceil(4)]) {
            let word = u32::from_le_bytes(word);
            let word = if signed { Type::Signed(8 * self.bytes.min(4) as u32).widen(word.into()) as u32 } else { word };
            match self.transfer {
                Transfer::Scalar { .. } => warp.scalars[register] = word,
                Transfer::Load { part: Part::Half(shift), .. } => {
                    let target = &mut warp.vectors[register][lane];
                    // CDNA's registers have ECC, and are written whole (CDNA4 manual, 9.1.6).
                    let kept = if isa.generation == Generation::Gfx9 { 0 } else { *target & !(0xffff << shift) };
                    *target = kept | (word & 0xffff) << shift;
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
        let mut column = 0;
        for row in 0..held {
            // The matrix's elements are counted row by row, and each lane has read `held` of them.
            let position = 16 * row + lane % 16;
            let reader = lane / 16 * 16 + position / held;
            let element = read[reader] >> (position % held * bits as usize) & low_bits(bits);
            column |= element << (row * bits as usize);
        }
        warp.vectors[register][lane] = column as u32;
        warp.vectors[register + 1][lane] = (column >> 32) as u32;
    }
}

impl<'a> Memories<'a> {
    pub fn new(global: &'a Memory, lds_bytes: usize, isa: Isa, tracks_global: bool) -> Self {
        Self {
            global: Some(global),
            lds: vec![LDS_GARBAGE; lds_bytes],
            isa,
            touched: Vec::new(),
            effect: Effect::Read,
            global_bytes: GlobalBytes::default(),
            tracks_global,
            found: 0,
        }
    }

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
                global.read(address, &mut data[..bytes])?;
                if self.tracks_global {
                    self.global_bytes.add(address, bytes);
                }
            }
            (Location::Global { .. }, _) => {}
        }
        Ok(())
    }

    fn write(&mut self, warp: &mut Warp, lane: usize, location: Location, data: &[u8]) -> Result<(), LaneError> {
        match (location, self.global) {
            (Location::Lds(DROPPED_LDS_ADDRESS..), _) => {}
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
                global.write(address, &data[..bytes])?;
                if self.tracks_global {
                    self.global_bytes.add_stored(address, &data[..bytes]);
                }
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
                let old = global.update(address, size, change)?;
                self.found = self.found.wrapping_mul(31).wrapping_add(old);
                if self.tracks_global {
                    self.global_bytes.add(address, size);
                }
                Ok(old)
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
