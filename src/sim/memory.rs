//! Global memory: the buffers of a launch at their addresses, shared by workgroups on several threads.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::launch::{Buffer, Launch};

/// Argument `i` starts at `(i + 1) << SPACING`, so far from the next that no stray offset lands in it.
const SPACING: u32 = 40;

/// An access outside every buffer or outside the allocated LDS. The caller adds the warp, the lane and the op.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccessError {
    #[error("{size} bytes at offset {offset} lie outside `{buffer}`, which has {length} bytes")]
    OutsideBuffer { buffer: String, offset: i64, size: usize, length: usize },
    #[error("address {0:#x} lies in no buffer of the launch")]
    Unmapped(u64),
    #[error("{size} bytes at LDS offset {offset} lie outside the {length} bytes allocated")]
    OutsideLds { offset: u64, size: usize, length: usize },
    #[error("a {size}-byte atomic at address {address:#x} is not aligned")]
    Misaligned { address: u64, size: usize },
}

/// The bytes that an LDS access covers, if they lie within the `length` allocated.
#[inline]
pub fn lds_range(offset: u64, size: usize, length: usize) -> Result<Range<usize>, AccessError> {
    match offset.checked_add(size as u64) {
        Some(end) if end <= length as u64 => Ok(offset as usize..end as usize),
        _ => Err(AccessError::OutsideLds { offset, size, length }),
    }
}

struct Region {
    name: String,
    length: usize,
    words: Box<[AtomicU64]>,
}

/// Little-endian. Plain accesses need no alignment.
pub struct Memory {
    /// One for each argument; a scalar's is `None`.
    regions: Vec<Option<Region>>,
}

impl Memory {
    /// A copy of the launch's buffers.
    pub fn new(launch: &Launch) -> Self {
        let mut memory = Self { regions: Vec::new() };
        for argument in &launch.arguments {
            match argument.value.buffer() {
                Some(buffer) => _ = memory.map(&argument.name, &buffer.bytes),
                None => memory.regions.push(None),
            }
        }
        memory
    }

    /// Adds memory that is no argument (the kernel's arguments, its constants, scratch) and returns its address.
    pub fn map(&mut self, name: &str, bytes: &[u8]) -> u64 {
        let words = bytes.chunks(8).map(|chunk| AtomicU64::new(from_bytes(chunk))).collect();
        self.regions.push(Some(Region { name: name.to_owned(), length: bytes.len(), words }));
        Self::address(self.regions.len() - 1)
    }

    /// Where the buffer of the argument at this position starts.
    pub fn address(argument: usize) -> u64 {
        (argument as u64 + 1) << SPACING
    }

    /// The name of the buffer at a position, which must have one.
    pub fn name(&self, position: usize) -> &str {
        &self.region(position).name
    }

    /// The bytes of the buffer at a position, which must have one.
    pub fn length(&self, position: usize) -> usize {
        self.region(position).length
    }

    fn region(&self, position: usize) -> &Region {
        self.regions[position].as_ref().expect("only buffers are accessed")
    }

    /// Puts back the contents that the buffers of `launch` had when this memory was made from it.
    pub fn reset(&self, launch: &Launch) {
        for (argument, region) in launch.arguments.iter().zip(&self.regions) {
            if let (Some(buffer), Some(region)) = (argument.value.buffer(), region) {
                for (word, bytes) in region.words.iter().zip(buffer.bytes.chunks(8)) {
                    word.store(from_bytes(bytes), Ordering::Release);
                }
            }
        }
    }

    /// The position of the argument that `address` is nearest to, and the offset from its start.
    #[inline]
    pub fn nearest(address: u64) -> (usize, i64) {
        let slot = address.wrapping_add(1 << (SPACING - 1)) >> SPACING;
        ((slot as usize).wrapping_sub(1), address.wrapping_sub(slot << SPACING) as i64)
    }

    #[inline]
    fn locate(&self, address: u64, size: usize) -> Result<(&Region, usize), AccessError> {
        let (index, offset) = Self::nearest(address);
        let Some(Some(region)) = self.regions.get(index) else {
            return Err(AccessError::Unmapped(address));
        };
        if offset < 0 || offset as usize + size > region.length {
            return Err(AccessError::OutsideBuffer {
                buffer: region.name.clone(),
                offset,
                size,
                length: region.length,
            });
        }
        Ok((region, offset as usize))
    }

    /// Reads 1 to 8 bytes, zero-extended.
    #[inline]
    pub fn load(&self, address: u64, size: usize) -> Result<u64, AccessError> {
        let (region, offset) = self.locate(address, size)?;
        Ok(region.load(offset, size))
    }

    /// Writes the low 1 to 8 bytes of `value`.
    #[inline]
    pub fn store(&self, address: u64, size: usize, value: u64) -> Result<(), AccessError> {
        let (region, offset) = self.locate(address, size)?;
        region.store(offset, size, value);
        Ok(())
    }

    /// Fills `bytes` from `address` on.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), AccessError> {
        let (region, offset) = self.locate(address, bytes.len())?;
        region.read(offset, bytes);
        Ok(())
    }

    /// Writes `bytes` from `address` on.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), AccessError> {
        let (region, offset) = self.locate(address, bytes.len())?;
        for (index, chunk) in bytes.chunks(8).enumerate() {
            region.store(offset + 8 * index, chunk.len(), from_bytes(chunk));
        }
        Ok(())
    }

    /// Replaces 1, 2, 4 or 8 aligned bytes atomically and returns what they were. `change` may run more than once.
    pub fn update(&self, address: u64, size: usize, change: impl Fn(u64) -> u64) -> Result<u64, AccessError> {
        let (region, offset) = self.locate(address, size)?;
        if !offset.is_multiple_of(size) {
            return Err(AccessError::Misaligned { address, size });
        }
        Ok(region.update(offset, size, change))
    }

    /// The present contents of the buffers of `launch`, the launch that this memory was made from.
    pub fn buffers(&self, launch: &Launch) -> Vec<(String, Buffer)> {
        let contents = |(argument, region): (&super::launch::Argument, &Option<Region>)| {
            let mut buffer = argument.value.buffer()?.clone();
            region.as_ref()?.read(0, &mut buffer.bytes);
            Some((argument.name.clone(), buffer))
        };
        launch.arguments.iter().zip(&self.regions).filter_map(contents).collect()
    }
}

impl Region {
    #[inline]
    fn load(&self, offset: usize, size: usize) -> u64 {
        let (word, shift) = (offset / 8, offset % 8 * 8);
        let mut value = self.words[word].load(Ordering::Acquire) >> shift;
        if shift + size * 8 > 64 {
            value |= self.words[word + 1].load(Ordering::Acquire) << (64 - shift);
        }
        value & mask(size)
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) {
        for (index, chunk) in bytes.chunks_mut(8).enumerate() {
            chunk.copy_from_slice(&self.load(offset + 8 * index, chunk.len()).to_le_bytes()[..chunk.len()]);
        }
    }

    fn store(&self, offset: usize, size: usize, value: u64) {
        let head = size.min(8 - offset % 8);
        self.update(offset, head, |_| value);
        if head < size {
            self.update(offset + head, size - head, |_| value >> (8 * head));
        }
    }

    /// The bytes must lie within one word.
    fn update(&self, offset: usize, size: usize, change: impl Fn(u64) -> u64) -> u64 {
        let (shift, mask) = (offset % 8 * 8, mask(size));
        let replace = |word: u64| word & !(mask << shift) | (change(word >> shift & mask) & mask) << shift;
        self.words[offset / 8].update(Ordering::AcqRel, Ordering::Acquire, replace) >> shift & mask
    }
}

#[inline]
fn mask(size: usize) -> u64 {
    u64::MAX >> (64 - 8 * size)
}

/// Up to eight little-endian bytes as a number.
#[inline]
pub fn from_bytes(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn memory() -> (Memory, u64) {
        let mut memory = Memory { regions: Vec::new() };
        let base = memory.map("a", &[0; 20]);
        (memory, base)
    }

    #[test]
    fn an_unaligned_access_spans_words() {
        let (memory, base) = memory();
        memory.write(base + 5, &[1, 2, 3, 4, 5, 6, 7, 8, 9]).unwrap();
        assert_eq!(memory.load(base + 4, 8), Ok(0x0706_0504_0302_0100));
        assert_eq!(memory.update(base + 12, 2, |old| old + 1), Ok(0x0908));
        assert_eq!(memory.load(base + 12, 4), Ok(0x0909));
    }

    #[test]
    fn an_access_on_either_side_names_the_buffer() {
        let (memory, base) = memory();
        let message = |address| memory.load(address, 4).unwrap_err().to_string();
        assert_eq!(message(base + 17), "4 bytes at offset 17 lie outside `a`, which has 20 bytes");
        assert_eq!(message(base - 4), "4 bytes at offset -4 lie outside `a`, which has 20 bytes");
        assert_eq!(message(0), "address 0x0 lies in no buffer of the launch");
    }
}
