//! The set of LDS bytes that one access touches.

use std::ops::Range;
use std::sync::Arc;

/// A sparse bit set of byte offsets, cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Runs of 64 bytes, by ascending index, each with a bit for every byte touched.
    runs: Arc<[(u32, u64)]>,
}

impl FromIterator<Range<usize>> for Footprint {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut runs: Vec<(u32, u64)> = Vec::with_capacity(64);
        for Range { mut start, end } in ranges {
            while start < end {
                let length = (end - start).min(64 - start % 64);
                let run = (start / 64) as u32;
                let bits = u64::MAX >> (64 - length) << (start % 64);
                match runs.last_mut() {
                    Some(last) if last.0 == run => last.1 |= bits,
                    _ => runs.push((run, bits)),
                }
                start += length;
            }
        }
        Self::from_runs(runs)
    }
}

impl Footprint {
    fn from_runs(mut runs: Vec<(u32, u64)>) -> Self {
        runs.sort_unstable_by_key(|run| run.0);
        runs.dedup_by(|later, earlier| {
            let same = later.0 == earlier.0;
            earlier.1 |= if same { later.1 } else { 0 };
            same
        });
        Self { runs: runs.into() }
    }

    pub(super) fn union(&self, other: &Self) -> Self {
        if self == other { self.clone() } else { Self::from_runs([&self.runs[..], &other.runs[..]].concat()) }
    }

    /// The lowest byte in both.
    pub(super) fn first_common(&self, other: &Self) -> Option<u32> {
        let mut ours = &self.runs[..];
        let mut theirs = &other.runs[..];
        if ours.last()?.0 < theirs.first()?.0 || theirs.last()?.0 < ours.first()?.0 {
            return None;
        }
        while let (Some(&(run, bits)), Some(&(their_run, their_bits))) = (ours.first(), theirs.first()) {
            if run == their_run && bits & their_bits != 0 {
                return Some(run * 64 + (bits & their_bits).trailing_zeros());
            }
            if run < their_run {
                ours = &ours[1..];
            } else {
                theirs = &theirs[1..];
            }
        }
        None
    }
}

/// A dense union of footprints, to rule out most conflicts without comparing accesses in pairs.
#[derive(Default)]
pub(super) struct Coverage(Vec<u64>);

impl Coverage {
    pub fn add(&mut self, footprint: &Footprint) {
        let needed = footprint.runs.last().map_or(0, |last| last.0 as usize + 1);
        if self.0.len() < needed {
            self.0.resize(needed, 0);
        }
        for &(run, bits) in footprint.runs.iter() {
            self.0[run as usize] |= bits;
        }
    }

    pub fn meets(&self, footprint: &Footprint) -> bool {
        footprint.runs.iter().any(|&(run, bits)| self.0.get(run as usize).is_some_and(|ours| ours & bits != 0))
    }
}
