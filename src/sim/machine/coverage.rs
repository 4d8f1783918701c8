//! Counts the trips of the machine code's loops.

use crate::sim::event::{Event, Observer};

/// For each loop, how many times a warp has passed its header.
pub struct LoopTrips(pub Vec<u64>);

impl Observer for LoopTrips {
    #[inline]
    fn observe(&mut self, event: &Event) {
        if let Event::LoopHeader { number } = *event {
            self.0[number] += 1;
        }
    }
}
