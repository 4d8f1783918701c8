//! Moves the addresses that a buffer holds from one address space to another.

use std::sync::Arc;

use super::{Buffer, Launch};
use crate::sim::memory::Memory;

/// Where some stretches of memory go.
struct Relocation {
    /// Sorted by where they come from.
    moves: Vec<Move>,
}

struct Move {
    from: u64,
    length: u64,
    to: u64,
}

impl Launch {
    /// Turns the user's addresses, which the storages hold, into those of a run. It is done once, as the launch is made.
    pub fn relocate_addresses(&mut self) {
        let relocation = Relocation::into_run(self);
        for storage in self.storages.iter_mut().filter(|storage| storage.holds_addresses) {
            relocation.apply(Arc::make_mut(&mut storage.buffer.bytes).as_mut_slice());
        }
    }

    /// Gives the user's addresses back to the buffers that a run has left.
    pub fn restore_addresses(&self, buffers: &mut [(String, Buffer)]) {
        let relocation = Relocation::into_run(self).reversed();
        for (storage, (_, buffer)) in self.storages.iter().rev().zip(buffers.iter_mut().rev()) {
            if storage.holds_addresses {
                relocation.apply(Arc::make_mut(&mut buffer.bytes).as_mut_slice());
            }
        }
    }
}

impl Relocation {
    /// From where each storage of the launch lay in the user's program, if that is known, to where it lies in a run.
    fn into_run(launch: &Launch) -> Relocation {
        let mut moves = Vec::new();
        for (index, storage) in launch.storages.iter().enumerate() {
            if let Some(from) = storage.address {
                let to = Memory::address(launch.storage_position(index));
                moves.push(Move { from, length: storage.buffer.bytes.len() as u64, to });
            }
        }
        Relocation::new(moves)
    }

    fn new(mut moves: Vec<Move>) -> Relocation {
        moves.sort_by_key(|stretch| (stretch.from, stretch.length));
        Relocation { moves }
    }

    fn reversed(&self) -> Relocation {
        Relocation::new(self.moves.iter().map(|it| Move { from: it.to, length: it.length, to: it.from }).collect())
    }

    /// Moves each aligned 64-bit word that points into a stretch, or just past its end. Other words are no addresses.
    fn apply(&self, bytes: &mut [u8]) {
        for word in bytes.as_chunks_mut().0 {
            let address = u64::from_le_bytes(*word);
            let below = self.moves.partition_point(|stretch| stretch.from <= address);
            if let Some(stretch) = self.moves[..below].last()
                && address - stretch.from <= stretch.length
            {
                *word = (stretch.to + (address - stretch.from)).to_le_bytes();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_of_a_stretch_wins_over_the_end_of_its_neighbour() {
        let relocation =
            Relocation::new(vec![Move { from: 164, length: 8, to: 2000 }, Move { from: 100, length: 64, to: 1000 }]);
        let before = [99u64, 100, 163, 164, 172, 173].map(u64::to_le_bytes).concat();
        let mut bytes = before.clone();
        relocation.apply(&mut bytes);
        assert_eq!(bytes, [99u64, 1000, 1063, 2000, 2008, 173].map(u64::to_le_bytes).concat());
        relocation.reversed().apply(&mut bytes);
        assert_eq!(bytes, before);
    }
}
