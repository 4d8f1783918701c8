//! A short way for the accesses that fill a main loop: loads, LDS stores and copies to LDS of whole words.
//!
//! With the size known at compile time, a lane's access is a few moves. Whatever is unusual about a lane, such as an
//! address out of range, is left to the general code.

use super::{Access, Location, Locations, Memories, Part, Transfer};
use crate::sim::event::Effect;
use crate::sim::machine::Cause;
use crate::sim::machine::warp::Warp;

impl Access {
    /// Makes the access in each of its lanes, in order.
    pub(super) fn move_lanes(
        &self,
        warp: &mut Warp,
        locations: &Locations,
        memories: &mut Memories,
    ) -> Result<(), Cause> {
        match self.bytes {
            4 => self.move_words::<1>(warp, locations, memories),
            8 => self.move_words::<2>(warp, locations, memories),
            16 => self.move_words::<4>(warp, locations, memories),
            _ => self.move_each(warp, locations, memories, |_, _, _, _| false),
        }
    }

    fn move_words<const WORDS: usize>(
        &self,
        warp: &mut Warp,
        locations: &Locations,
        memories: &mut Memories,
    ) -> Result<(), Cause> {
        match self.transfer {
            Transfer::Load { register, part: Part::Whole, .. } | Transfer::Transpose { register, .. } => self
                .move_each(warp, locations, memories, |warp, lane, location, memories| {
                    let Some(words) = memories.read_words::<WORDS>(location) else {
                        return false;
                    };
                    for (row, word) in warp.vectors[register..][..WORDS].iter_mut().zip(words) {
                        row[lane] = word;
                    }
                    true
                }),
            Transfer::Store { register, part: Part::Whole } => {
                self.move_each(warp, locations, memories, |warp, lane, location, memories| {
                    let words: [u32; WORDS] = std::array::from_fn(|index| warp.vectors[register + index][lane]);
                    memories.write_lds_words(location, words)
                })
            }
            Transfer::ToLds { offset } => {
                self.move_each(warp, locations, memories, |warp, lane, location, memories| {
                    let start = self.copy_destination(warp, lane, offset);
                    if start as usize + 4 * WORDS > memories.lds.len() {
                        return false;
                    }
                    let Some(words) = memories.read_words::<WORDS>(location) else {
                        return false;
                    };
                    memories.write_lds_words(Location::Lds(start), words)
                })
            }
            _ => self.move_each(warp, locations, memories, |_, _, _, _| false),
        }
    }

    /// `shortcut` either makes a lane's access and returns true, or changes nothing.
    #[inline]
    fn move_each(
        &self,
        warp: &mut Warp,
        locations: &Locations,
        memories: &mut Memories,
        shortcut: impl Fn(&mut Warp, usize, Location, &mut Memories) -> bool,
    ) -> Result<(), Cause> {
        for &(lane, location) in locations {
            if !shortcut(warp, lane, location, memories) {
                self.move_lane(warp, lane, location, memories).map_err(|error| error.at(lane))?;
            }
        }
        Ok(())
    }
}

impl Memories<'_> {
    #[inline]
    fn read_words<const WORDS: usize>(&mut self, location: Location) -> Option<[u32; WORDS]> {
        let mut words = [0; WORDS];
        match location {
            Location::Lds(offset) => {
                let range = offset as usize..offset as usize + 4 * WORDS;
                for (word, &bytes) in words.iter_mut().zip(self.lds.get(range.clone())?.as_chunks().0) {
                    *word = u32::from_le_bytes(bytes);
                }
                self.touched.push(range);
            }
            Location::Global { address, bytes } if bytes == 4 * WORDS => {
                for (index, pair) in words.chunks_mut(2).enumerate() {
                    let value = self.global?.load(address.wrapping_add(8 * index as u64), 4 * pair.len()).ok()?;
                    pair.copy_from_slice(&[value as u32, (value >> 32) as u32][..pair.len()]);
                }
                if self.tracks_global {
                    self.global_bytes.add(address, bytes);
                }
            }
            Location::Global { .. } | Location::Scratch(_) => return None,
        }
        Some(words)
    }

    #[inline]
    fn write_lds_words<const WORDS: usize>(&mut self, location: Location, words: [u32; WORDS]) -> bool {
        let Location::Lds(offset) = location else {
            return false;
        };
        let range = offset as usize..offset as usize + 4 * WORDS;
        let Some(place) = self.lds.get_mut(range.clone()) else {
            return false;
        };
        let mut changes = self.effect == Effect::Write;
        for (bytes, word) in place.as_chunks_mut().0.iter_mut().zip(words) {
            changes |= *bytes != word.to_le_bytes();
            *bytes = word.to_le_bytes();
        }
        self.effect = if changes { Effect::Write } else { Effect::Rewrite };
        self.touched.push(range);
        true
    }
}
