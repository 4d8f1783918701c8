//! How each kind of memory instruction forms a lane's address.

use crate::sim::machine::warp::{Input, Warp};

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
    Scratch {
        vector: Input,
        scalar: Input,
        offset: i64,
    },
    /// `resource` is the first of the descriptor's four scalar registers.
    Buffer {
        resource: usize,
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

/// In the second word of a buffer descriptor.
const SWIZZLE_ENABLE: u32 = 1 << 31;

impl Address {
    /// The descriptor through which gfx908 and gfx90a reach scratch. No other is swizzled.
    pub const SCRATCH_RESOURCE: [u32; 4] = [0, SWIZZLE_ENABLE, u32::MAX, 0];

    #[inline]
    pub fn locate(self, warp: &Warp, lane: usize, bytes: usize) -> Location {
        match self {
            Self::Lds { base, offset } => Location::Lds(warp.word(base, lane).wrapping_add(offset)),
            Self::Global { base, index, offset } => {
                let address = warp.wide(base, lane).wrapping_add(warp.word(index, lane).into());
                Location::Global { address: address.wrapping_add_signed(offset), bytes }
            }
            Self::Scratch { vector, scalar, offset } => {
                let sum = warp.word(vector, lane).wrapping_add(warp.word(scalar, lane));
                Location::Scratch(sum.wrapping_add(offset as u32).into())
            }
            Self::Buffer { resource, vector, scalar, offset } => {
                let checked = u64::from(warp.word(vector, lane).wrapping_add(offset));
                let base = (warp.pair(resource) & 0xffff_ffff_ffff) + u64::from(warp.word(scalar, lane));
                if warp.scalars[resource + 1] & SWIZZLE_ENABLE != 0 {
                    // The scalar part counts the bytes of all lanes.
                    return Location::Scratch(base / warp.lanes as u64 + checked);
                }
                // The range is checked for each word of a wide access.
                let room = u64::from(warp.scalars[resource + 2]).saturating_sub(checked) as usize;
                Location::Global { address: base + checked, bytes: bytes.min(room - room % bytes.min(4)) }
            }
        }
    }
}
