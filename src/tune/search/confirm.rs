//! Has the user's Triton build the most promising schedules.
//!
//! Our code generator steers the search, because it is quicker. But a gain can vanish in Triton's, which the user will
//! run. So the search goes on only from schedules that Triton has built.

use itertools::Itertools;

use super::{Candidate, Found, Searcher};
use crate::evaluate::{Builder, parallel};

/// How many schedules the user's Triton builds: among the starts, and then after each round.
const REBUILT_STARTS: usize = 6;
const REBUILT_IN_A_ROUND: usize = 2;
/// Triton's build of a schedule is often this much faster than expected.
const BUILDS_DIFFER: f64 = 0.05;

impl Searcher<'_> {
    /// From now on Triton's builds decide. `triton` is that of its own schedule.
    pub(super) fn follow(&mut self, triton: &Candidate) {
        self.builder = Builder::Triton;
        if let Some(own) = self.found.iter_mut().find(|found| found.candidate.plan == triton.plan) {
            own.correction = triton.cycles / own.candidate.cycles;
            own.by_triton = Some(Some(triton.clone()).filter(|triton| !triton.has_race));
        }
    }

    /// The starts that Triton does not build are expected to fare in it as the others do.
    pub(super) fn correct_starts(&mut self) {
        self.rebuild_fastest(REBUILT_STARTS, f64::INFINITY);
        let built = self.found.iter().filter(|found| matches!(found.by_triton, Some(Some(_))));
        let corrections: Vec<f64> = built.map(|found| found.correction).sorted_by(f64::total_cmp).collect();
        for found in self.found.iter_mut().filter(|found| found.by_triton.is_none()) {
            found.correction = corrections.get(corrections.len() / 2).copied().unwrap_or(1.0);
        }
    }

    pub(super) fn confirm_round(&mut self) {
        let confirmed = self.found.iter().filter(|found| self.is_confirmed(found));
        let least = confirmed.map(Found::expected_cycles).fold(f64::INFINITY, f64::min);
        self.rebuild_fastest(REBUILT_IN_A_ROUND, least * (1.0 + BUILDS_DIFFER));
    }

    /// Whether its cycles are those of the build that decides.
    pub(super) fn is_confirmed(&self, found: &Found) -> bool {
        self.builder != Builder::Triton || found.by_triton.is_some()
    }

    /// Has Triton build the fastest few that it has not been asked for, of those that are expected to beat so many cycles.
    pub(super) fn rebuild_fastest(&mut self, count: usize, to_beat: f64) {
        if self.builder != Builder::Triton {
            return;
        }
        self.sort();
        let (kernel, loop_op) = (self.space.kernel, self.space.loop_op);
        let is_worth_it = |found: &Found| found.by_triton.is_none() && found.expected_cycles() < to_beat;
        let finalists = self.found.iter().positions(is_worth_it).take(count).collect_vec();
        let rebuilt =
            parallel::map(&finalists, |&index| self.found[index].candidate.rebuilt_by_triton(kernel, loop_op));
        for (index, rebuilt) in finalists.into_iter().zip(rebuilt) {
            let found = &mut self.found[index];
            let rebuilt = rebuilt.filter(|rebuilt| !rebuilt.has_race);
            found.correction = rebuilt.as_ref().map_or(f64::INFINITY, |it| it.cycles / found.candidate.cycles);
            found.by_triton = Some(rebuilt);
        }
    }

    pub(super) fn keep_tritons_builds(&mut self) {
        for found in std::mem::take(&mut self.found) {
            if let Some(Some(candidate)) = found.by_triton {
                self.found.push(Found::new(found.draft, candidate, 1.0));
            }
        }
    }
}
