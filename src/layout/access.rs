//! The LDS instructions that move a tensor between registers and a buffer.

use super::registers::run_length;
use super::{LinearMap, Owner, Service, SharedLayout, Transfer};
use crate::target::{Direction, Family, LaneGroups};

const WIDEST_BYTES: usize = 16;
const TRANSPOSING_BYTES: usize = 8;
/// A transposing read exchanges elements within runs of 2^4 lanes.
const TRANSPOSING_LANE_BITS: usize = 4;

/// How one warp reads or writes its share of a tensor.
#[derive(Clone, Debug)]
pub struct LdsAccess {
    pub family: Family,
    pub direction: Direction,
    pub element_bytes: usize,
    /// The elements that a lane moves with one instruction.
    pub vector: usize,
    /// Whether it is a `ds_read_b64_tr_*`, in which a lane addresses elements that other lanes receive.
    pub transposing: bool,
    /// Instruction `i` moves the registers `registers.apply(i * vector + j)`, for each `j` in order.
    pub registers: LinearMap,
    /// The offset that a lane gives for the instruction whose first register is named.
    pub addresses: Transfer,
}

impl LdsAccess {
    /// The widest instructions that can do it.
    pub fn plan(family: Family, direction: Direction, transfer: Transfer, element_bytes: usize) -> Self {
        let (vector, registers) = transfer.vectors(WIDEST_BYTES / element_bytes);
        let plain =
            Self { family, direction, element_bytes, vector, transposing: false, registers, addresses: transfer };
        plain.transposed().unwrap_or(plain)
    }

    /// The same access by transposing reads, if the GPU has them and the layouts suit them.
    ///
    /// They serve a buffer in which neighbouring *lanes*, not registers, hold neighbouring elements. Sixteen lanes read
    /// a block of `vector` rows by 16 columns, a run of `vector` columns each, and each lane receives one column.
    fn transposed(&self) -> Option<Self> {
        if !self.family.has_transposing_reads() || self.direction != Direction::Read || self.element_bytes > 2 {
            return None;
        }
        let vector = TRANSPOSING_BYTES / self.element_bytes;
        let Transfer { lane, warp, unbroken, .. } = &self.addresses;
        let register = self.registers.then(&self.addresses.register);
        let neighbouring_lanes = run_length(lane, &register.concat(warp), 1);
        if register.size() < vector || *unbroken < vector || neighbouring_lanes < vector {
            return None;
        }
        // The address that a lane gives: its low bits choose a run of columns, its next bits choose the row, and the
        // bits above the sixteen lanes choose the block as before.
        let bits = vector.ilog2() as usize;
        let (columns, blocks) = lane.bases().split_at_checked(TRANSPOSING_LANE_BITS)?;
        let runs = &columns[bits..];
        let rows = &register.bases()[..bits];
        let lane = runs.iter().chain(rows).chain(blocks).copied().collect();
        let addresses = Transfer { lane, ..self.addresses.clone() };
        Some(Self { vector, transposing: true, addresses, ..self.clone() })
    }

    /// The bytes that a lane moves with one instruction.
    pub fn bytes(&self) -> usize {
        self.vector * self.element_bytes
    }

    /// How many instructions each warp issues.
    pub fn instructions(&self) -> usize {
        self.registers.size() / self.vector
    }

    pub fn mnemonic(&self) -> String {
        let bits = self.bytes() * 8;
        // The instruction sets that brought WMMA also renamed the LDS instructions.
        let has_new_names = self.family.wmma_version().is_some();
        let (read, write) = if has_new_names { ("load", "store") } else { ("read", "write") };
        match self.direction {
            Direction::Read if self.transposing => {
                format!("ds_read_b64_tr_b{}", self.element_bytes * 8)
            }
            Direction::Read if bits < 32 => format!("ds_{read}_u{bits}"),
            Direction::Read => format!("ds_{read}_b{bits}"),
            Direction::Write => format!("ds_{write}_b{bits}"),
        }
    }

    pub fn lane_groups(&self) -> LaneGroups {
        let groups = self.family.lane_groups(self.direction, self.bytes());
        LaneGroups { measured: groups.measured && !self.transposing, ..groups }
    }

    /// The offset, without padding, that a lane gives for an instruction.
    pub fn offset(&self, warp: usize, instruction: usize, lane: usize) -> usize {
        self.addresses.offset(Owner { warp, lane, register: self.registers.apply(instruction * self.vector) })
    }

    /// The banks' work for one instruction of one warp.
    pub fn service(&self, buffer: &SharedLayout, warp: usize, instruction: usize) -> Service {
        Service::of(self.lane_groups(), self.bytes(), |lane| {
            if lane >= self.addresses.lane.size() {
                return None;
            }
            Some(buffer.padded(self.offset(warp, instruction, lane)) * self.element_bytes)
        })
    }
}
