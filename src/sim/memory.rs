//! Global memory: the buffers of a launch at their addresses, shared by workgroups on several threads.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::launch::{Buffer, Launch};

/// Position `i` starts at `(i + 1) << SPACING`, so far from the next that no stray offset lands in it.
const SPACING: u32 = 40;

const PAGE_BYTES: usize = 1 << 16;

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

/// A page is copied when it is first written, so a few workgroups of a large launch cost only what they touch.
struct Region {
    name: String,
    initial: Arc<Vec<u8>>,
    written_pages: Box<[OnceLock<Box<[AtomicU64]>>]>,
}

/// Little-endian. Plain accesses need no alignment.
pub struct Memory {
    /// One for each position of the launch; a scalar's is `None`.
    regions: Vec<Option<Region>>,
}

impl Memory {
    /// The launch's buffers. The launch itself is never changed.
    pub fn new(launch: &Launch) -> Self {
        let mut regions = Vec::new();
        for (name, buffer) in launch.positions() {
            regions.push(buffer.map(|buffer| Region::new(name, buffer.bytes.clone())));
        }
        Self { regions }
    }

    /// Adds memory that is no argument (the kernel's arguments, its constants, scratch) and returns its address.
    pub fn map(&mut self, name: &str, bytes: &[u8]) -> u64 {
        self.regions.push(Some(Region::new(name, Arc::new(bytes.to_vec()))));
        Self::address(self.regions.len() - 1)
    }

    /// Where the buffer at this position starts.
    pub fn address(position: usize) -> u64 {
        (position as u64 + 1) << SPACING
    }

    /// The name of the buffer at a position, which must have one.
    pub fn name(&self, position: usize) -> &str {
        &self.region(position).name
    }

    /// The bytes of the buffer at a position, which must have one.
    pub fn length(&self, position: usize) -> usize {
        self.region(position).initial.len()
    }

    fn region(&self, position: usize) -> &Region {
        self.regions[position].as_ref().expect("only buffers are accessed")
    }

    /// Puts back the contents that the memory started with.
    pub fn reset(&self) {
        for region in self.regions.iter().flatten() {
            for (page, initial) in region.written_pages.iter().zip(region.initial.chunks(PAGE_BYTES)) {
                let Some(words) = page.get() else { continue };
                for (word, bytes) in words.iter().zip(initial.chunks(8)) {
                    word.store(from_bytes(bytes), Ordering::Release);
                }
            }
        }
    }

    /// The position of the buffer that `address` is nearest to, and the offset from its start.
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
        if offset < 0 || offset as usize + size > region.initial.len() {
            return Err(AccessError::OutsideBuffer {
                buffer: region.name.clone(),
                offset,
                size,
                length: region.initial.len(),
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
        let mut buffers = Vec::new();
        for ((name, buffer), region) in launch.positions().zip(&self.regions) {
            if let (Some(buffer), Some(region)) = (buffer, region) {
                buffers.push((name.to_owned(), Buffer { bytes: region.contents(), ..buffer.clone() }));
            }
        }
        buffers
    }
}

impl Region {
    fn new(name: &str, initial: Arc<Vec<u8>>) -> Region {
        let written_pages = initial.chunks(PAGE_BYTES).map(|_| OnceLock::new()).collect();
        Region { name: name.to_owned(), initial, written_pages }
    }

    fn contents(&self) -> Arc<Vec<u8>> {
        let mut bytes = self.initial.clone();
        for (number, page) in self.written_pages.iter().enumerate() {
            if page.get().is_some() {
                let start = number * PAGE_BYTES;
                let end = bytes.len().min(start + PAGE_BYTES);
                self.read(start, &mut Arc::make_mut(&mut bytes)[start..end]);
            }
        }
        bytes
    }

    /// The eight bytes from `offset`, which is a multiple of eight.
    #[inline]
    fn word(&self, offset: usize) -> u64 {
        if let Some(words) = self.written_pages[offset / PAGE_BYTES].get() {
            return words[offset % PAGE_BYTES / 8].load(Ordering::Acquire);
        }
        let rest = &self.initial[offset..];
        rest.first_chunk().map_or_else(|| from_bytes(rest), |bytes| u64::from_le_bytes(*bytes))
    }

    #[inline]
    fn load(&self, offset: usize, size: usize) -> u64 {
        let (start, shift) = (offset / 8 * 8, offset % 8 * 8);
        let mut value = self.word(start) >> shift;
        if shift + size * 8 > 64 {
            value |= self.word(start + 8) << (64 - shift);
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
        let word = &self.writable_page(offset / PAGE_BYTES)[offset % PAGE_BYTES / 8];
        word.update(Ordering::AcqRel, Ordering::Acquire, replace) >> shift & mask
    }

    #[inline]
    fn writable_page(&self, number: usize) -> &[AtomicU64] {
        self.written_pages[number].get_or_init(|| {
            let words = self.initial[number * PAGE_BYTES..].chunks(8).take(PAGE_BYTES / 8);
            words.map(|bytes| AtomicU64::new(from_bytes(bytes))).collect()
        })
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
    fn a_write_across_two_pages_keeps_the_rest_and_can_be_undone() {
        let initial: Vec<u8> = (0..2 * PAGE_BYTES + 3).map(|index| index as u8).collect();
        let mut memory = Memory { regions: Vec::new() };
        let base = memory.map("a", &initial);
        memory.write(base + 2 * PAGE_BYTES as u64 - 2, &[7; 4]).unwrap();
        let mut wanted = initial.clone();
        wanted[2 * PAGE_BYTES - 2..][..4].fill(7);
        assert!(*memory.region(0).contents() == wanted);
        memory.reset();
        assert!(*memory.region(0).contents() == initial);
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
