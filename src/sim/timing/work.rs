//! What each recorded instruction asks of the hardware.

use itertools::Itertools;

use super::TimingError;
use super::parameters::{ISSUE, LANES, Parameters};
use super::report::{LdsAccess, Unit};
use crate::layout::Service;
use crate::sim::event::Queue;
use crate::sim::machine::{Address, Control, Matrix, MemoryInstruction, Operation, Program, Step, Transfer, Type};
use crate::target::{Direction, Family};

#[derive(Clone, Copy)]
pub struct LdsWork {
    pub banks: Service,
    /// The cycles for which it holds its pair's port.
    pub port: u32,
    pub slots: u32,
    pub writes: bool,
    pub bytes_per_lane: usize,
    pub is_measured: bool,
}

#[derive(Clone, Copy)]
pub struct MemoryWork {
    pub l1_cycles: u32,
    pub bytes: u32,
    pub bytes_per_lane: usize,
    /// Whether it goes past L2.
    pub misses: bool,
    /// The cycles that a direct load takes of the LDS banks.
    pub lds_cycles: u32,
}

#[derive(Clone, Copy)]
pub enum Work {
    Scalar {
        cycles: u32,
    },
    ScalarLoad,
    Branch,
    Priority(u8),
    Vector {
        cycles: u32,
        waits_for_matrix: bool,
    },
    Matrix {
        cycles: u32,
        blocks_vector: u32,
    },
    Lds(LdsWork),
    Memory(MemoryWork),
    /// Until at most so many operations remain on each counter.
    Wait {
        memory: usize,
        lds: usize,
    },
    Barrier,
}

impl Work {
    pub fn unit(self) -> Unit {
        match self {
            Self::Scalar { .. } | Self::ScalarLoad | Self::Branch => Unit::Scalar,
            Self::Vector { .. } => Unit::Vector,
            Self::Matrix { .. } => Unit::Matrix,
            Self::Lds(_) => Unit::Lds,
            Self::Memory(_) => Unit::Memory,
            Self::Priority(_) | Self::Wait { .. } | Self::Barrier => Unit::Sync,
        }
    }

    /// What it asks of the banks, as the code object's instruction of this number.
    pub fn lds_access(self, instruction: usize) -> Option<LdsAccess> {
        match self {
            Self::Lds(LdsWork { bytes_per_lane, banks, is_measured, .. }) => {
                Some(LdsAccess { instruction, bytes_per_lane, banks, is_measured })
            }
            // A direct load fills one contiguous range, in which no two lanes can conflict.
            Self::Memory(MemoryWork { bytes_per_lane, lds_cycles: cycles @ 1.., .. }) => {
                let banks = Service { cycles: cycles as usize, ideal_cycles: cycles as usize, degree: 1 };
                Some(LdsAccess { instruction, bytes_per_lane, banks, is_measured: false })
            }
            _ => None,
        }
    }

    pub fn of(
        step: &Step,
        program: &Program,
        is_steered: bool,
        family: Family,
        parameters: &Parameters,
    ) -> Result<Self, TimingError> {
        let mnemonic = program.object.instructions[step.instruction].mnemonic();
        Ok(match &program.code[step.instruction].operation {
            Operation::Vector(_) => vector(mnemonic, parameters),
            Operation::Exchange { through_lds: false, .. } => vector(mnemonic, parameters),
            Operation::Exchange { through_lds: true, .. } => crossbar(parameters),
            Operation::Matrix(instruction) => matrix(mnemonic, instruction, family, parameters)?,
            Operation::Memory(instruction) => match instruction.queue {
                Queue::Scalar => Self::ScalarLoad,
                Queue::Lds => lds(mnemonic, instruction, step, family, parameters),
                Queue::Vector | Queue::Store => memory(instruction, step, is_steered, parameters),
            },
            Operation::Control(control) => steering(control),
            Operation::Lacking(_) if mnemonic.starts_with("v_") => vector(mnemonic, parameters),
            Operation::Scalar(_) | Operation::Lacking(_) => Self::Scalar { cycles: ISSUE },
        })
    }
}

fn steering(control: &Control) -> Work {
    match *control {
        Control::Idle(slots) => Work::Scalar { cycles: ISSUE * slots.max(1) },
        Control::Priority(priority) => Work::Priority(priority),
        Control::Barrier => Work::Barrier,
        Control::Branch(..) | Control::Call { .. } => Work::Branch,
        Control::Wait(ref counts) => {
            Work::Wait { memory: allowed_in_flight(counts, Queue::Vector), lds: allowed_in_flight(counts, Queue::Lds) }
        }
        _ => Work::Scalar { cycles: ISSUE },
    }
}

fn allowed_in_flight(counts: &[(Queue, u64)], wanted: Queue) -> usize {
    match counts.iter().find(|&&(queue, _)| queue == wanted) {
        Some(&(_, count)) => count as usize,
        None => usize::MAX,
    }
}

fn vector(mnemonic: &str, parameters: &Parameters) -> Work {
    let is_transcendental =
        matches!(mnemonic.split('_').nth(1), Some("exp" | "log" | "rcp" | "rsq" | "sqrt" | "sin" | "cos"));
    let is_packed_f32 = mnemonic.starts_with("v_pk_") && mnemonic.ends_with("_f32");
    Work::Vector {
        cycles: if is_transcendental { parameters.vector.transcendental_cycles } else { ISSUE },
        waits_for_matrix: is_packed_f32 && parameters.vector.packed_f32_waits,
    }
}

fn matrix(mnemonic: &str, instruction: &Matrix, family: Family, parameters: &Parameters) -> Result<Work, TimingError> {
    let Some(listed) = family.matrix_instruction_named(mnemonic) else {
        return Err(TimingError::NoTimings(mnemonic.to_owned()));
    };
    let inputs = instruction.inputs();
    let is_doubled = mnemonic.ends_with("f8f6f4") && inputs.iter().any(|ty| ty.bits() == 8);
    let cycles = listed.cycles as u32 * if is_doubled { 2 } else { 1 };
    let is_f32 = inputs[0] == Type::F32 && !mnemonic.ends_with("xf32");
    let blocks_vector = match cycles {
        _ if inputs[0].bits() == 64 || is_f32 && parameters.vector.f32_matrix_blocks_vector => cycles,
        32.. => parameters.vector.long_matrix_blocks_vector,
        _ => ISSUE,
    };
    Ok(Work::Matrix { cycles, blocks_vector })
}

/// A permutation sends an address and a word from each lane, and never conflicts.
fn crossbar(parameters: &Parameters) -> Work {
    let banks = Service { cycles: 2, ideal_cycles: 2, degree: 1 };
    Work::Lds(LdsWork {
        banks,
        port: (8 * LANES / parameters.lds.write_port_bytes) as u32,
        slots: 2,
        writes: false,
        bytes_per_lane: 4,
        is_measured: false,
    })
}

fn lds(mnemonic: &str, instruction: &MemoryInstruction, step: &Step, family: Family, parameters: &Parameters) -> Work {
    let bytes = instruction.accesses[0].bytes;
    let writes = matches!(instruction.accesses[0].transfer, Transfer::Store { .. } | Transfer::Atomic { .. });
    let groups = family.lane_groups(if writes { Direction::Write } else { Direction::Read }, bytes);
    let mut banks = Service::default();
    for lanes in &step.addresses {
        let mut addresses = [None; LANES];
        for &(lane, address) in lanes {
            addresses[lane] = Some(address as usize);
        }
        let service = Service::of(groups, bytes, |lane| addresses[lane]);
        banks.cycles += service.cycles;
        banks.ideal_cycles += service.ideal_cycles;
        banks.degree = banks.degree.max(service.degree);
    }
    // A write sends its address and its data through the port, and a read gets its data back.
    let data_registers = bytes.div_ceil(4) * instruction.accesses.len();
    let slots = if writes { 1 + data_registers } else { 1 };
    let port = if writes {
        4 * slots * LANES / parameters.lds.write_port_bytes
    } else {
        4 * data_registers * LANES / parameters.lds.read_port_bytes
    };
    let is_measured = groups.measured && !mnemonic.contains("_tr_");
    Work::Lds(LdsWork { banks, port: port as u32, slots: slots as u32, writes, bytes_per_lane: bytes, is_measured })
}

fn memory(instruction: &MemoryInstruction, step: &Step, is_steered: bool, parameters: &Parameters) -> Work {
    let access = &instruction.accesses[0];
    let addresses = step.addresses.iter().flatten().map(|&(_, address)| address);
    // Lanes of a steered recording may share an address only because a stride or an index is made up.
    let distinct = if is_steered { addresses.clone().count() } else { addresses.clone().unique().count() };
    let bytes = distinct * access.bytes;
    let lines = addresses.map(|address| address / parameters.memory.line_bytes).unique().count() as u64;
    let lines = lines.max(bytes as u64 / parameters.memory.line_bytes) as u32;
    // L1 takes the addresses of 16 lanes in a cycle, or of four if they move more than a word each.
    let address_cycles = if access.bytes <= 4 { 4 } else { 16 };
    let fills_lds = matches!(access.transfer, Transfer::ToLds { .. });
    Work::Memory(MemoryWork {
        l1_cycles: (lines * parameters.memory.l1_cycles_per_line).max(address_cycles),
        bytes: bytes as u32,
        bytes_per_lane: access.bytes,
        misses: !matches!(access.address, Address::Scratch { .. }),
        lds_cycles: if fills_lds { bytes.div_ceil(parameters.lds.fill_bytes) as u32 } else { 0 },
    })
}
