//! How each kind of memory instruction forms a lane's address.

use crate::sim::machine::syntax::Generation;
use crate::sim::machine::value::low_bits;
use crate::sim::machine::warp::{Input, Warp, lanes_of};

#[derive(Clone, Copy)]
pub enum Address {
    Lds {
        base: Input,
        offset: u32,
    },
    /// A 64-bit base plus an unsigned 32-bit index.
    Global {
        base: Input,
        index: Input,
        offset: i64,
    },
    /// The address of a scalar load. `base` is the first of a pair of registers.
    Scalar {
        base: usize,
        index: Input,
        offset: i64,
    },
    Scratch {
        vector: Input,
        scalar: Input,
        offset: i64,
    },
    /// `resource` is the first of the descriptor's four scalar registers.
    Buffer {
        resource: usize,
        generation: Generation,
        vector: Input,
        scalar: Input,
        offset: u32,
    },
    /// A buffer of records, each as long as the descriptor's stride. `vector` is an offset within the record.
    Record {
        resource: usize,
        index: Input,
        vector: Input,
        scalar: Input,
        offset: u32,
    },
}

#[derive(Clone, Copy)]
pub enum Location {
    Lds(u32),
    /// `bytes` is how much of the access is within its buffer descriptor's range. The rest reads as
    /// zero and is not written.
    Global {
        address: u64,
        bytes: usize,
    },
    Scratch(u64),
}

/// The window of flat addresses into LDS. Code may compute with it, but the emulator follows no access through it.
pub const LDS_APERTURE: std::ops::Range<u64> = 1 << 48..(1 << 48) + (1 << 32);

/// In the second word of a buffer descriptor.
const SWIZZLE_ENABLE: u32 = 1 << 31;

impl Address {
    /// The descriptor through which gfx908 and gfx90a reach scratch. No other is swizzled.
    pub const SCRATCH_RESOURCE: [u32; 4] = [0, SWIZZLE_ENABLE, u32::MAX, 0];

    /// Appends where each active lane's access goes.
    pub fn locate(self, warp: &Warp, active: u64, bytes: usize, locations: &mut Vec<(usize, Location)>) {
        match self {
            Self::Lds { base, offset } => {
                append(locations, active, |lane| Location::Lds(warp.word(base, lane).wrapping_add(offset)));
            }
            Self::Global { base, index, offset } => append(locations, active, |lane| {
                let address = warp.wide(base, lane).wrapping_add(warp.word(index, lane).into());
                Location::Global { address: address.wrapping_add_signed(offset), bytes }
            }),
            Self::Scalar { base, index, offset } => append(locations, active, |lane| {
                // Each part is rounded down to a word by itself, or to the size of a smaller load.
                let aligned = !(bytes.min(4) as u64 - 1);
                let address = (warp.pair(base) & aligned).wrapping_add(u64::from(warp.word(index, lane)) & aligned);
                Location::Global { address: address.wrapping_add(offset as u64 & aligned), bytes }
            }),
            Self::Scratch { vector, scalar, offset } => append(locations, active, |lane| {
                let sum = warp.word(vector, lane).wrapping_add(warp.word(scalar, lane));
                Location::Scratch(sum.wrapping_add(offset as u32).into())
            }),
            Self::Buffer { resource, generation, vector, scalar, offset } => {
                let scalar_offset = u64::from(warp.word(scalar, 0));
                let base = (warp.pair(resource) & 0xffff_ffff_ffff) + scalar_offset;
                let is_scratch = warp.scalars[resource + 1] & SWIZZLE_ENABLE != 0;
                let limit = limit(&warp.scalars[resource..], generation, scalar_offset);
                // The range is checked for each word of a wide access.
                let whole_units = !(bytes.min(4) - 1);
                append(locations, active, |lane| {
                    let own = u64::from(warp.word(vector, lane).wrapping_add(offset));
                    if is_scratch {
                        // The part that all lanes share counts the bytes of all lanes.
                        return Location::Scratch(base / warp.lanes as u64 + own);
                    }
                    let room = limit.saturating_sub(own) as usize;
                    Location::Global { address: base + own, bytes: bytes.min(room & whole_units) }
                });
            }
            Self::Record { resource, index, vector, scalar, offset } => {
                let base = (warp.pair(resource) & 0xffff_ffff_ffff) + u64::from(warp.word(scalar, 0));
                let stride = u64::from(stride(&warp.scalars[resource..]));
                let records = u64::from(warp.scalars[resource + 2]);
                append(locations, active, |lane| {
                    let index = u64::from(warp.word(index, lane));
                    let own = u64::from(warp.word(vector, lane).wrapping_add(offset));
                    // Only the index is checked (CDNA4 manual, 9.1.5.1). Without a stride, the records are bytes.
                    let is_in_range = if stride == 0 { own < records } else { index < records };
                    Location::Global {
                        address: base + index * stride + own,
                        bytes: if is_in_range { bytes } else { 0 },
                    }
                });
            }
        }
    }
}

#[inline]
fn append(locations: &mut Vec<(usize, Location)>, active: u64, locate: impl Fn(usize) -> Location) {
    let first_gap = active.trailing_ones() as usize;
    if active == low_bits(first_gap as u32) {
        // A plain range spares the search for each lane and the check for room.
        locations.extend((0..first_gap).map(|lane| (lane, locate(lane))));
    } else {
        locations.extend(lanes_of(active).map(|lane| (lane, locate(lane))));
    }
}

fn stride(descriptor: &[u32]) -> u32 {
    descriptor[1] >> 16 & 0x3fff
}

/// How far a lane's own offset may reach in a buffer without indices.
fn limit(descriptor: &[u32], generation: Generation, scalar_offset: u64) -> u64 {
    let (stride, records, flags) = (stride(descriptor), descriptor[2], descriptor[3]);
    let is_gfx9 = generation == Generation::Gfx9;
    let format = if is_gfx9 { flags >> 15 & 0xf } else { flags >> 12 & 0x3f };
    // From gfx11 on, the field OOB_SELECT picks the rule.
    match if is_gfx9 { 3 } else { flags >> 28 & 3 } {
        // Without a format, the descriptor is bound to nothing.
        _ if format == 0 || records == 0 => 0,
        0 => stride.into(),
        3 => u64::from(records).saturating_sub(scalar_offset),
        _ => u64::MAX,
    }
}
