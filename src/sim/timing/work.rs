//! What each recorded instruction asks of the hardware.

use itertools::Itertools;

use super::TimingError;
use super::parameters::*;
use super::report::{LdsAccess, Unit};
use crate::layout::Service;
use crate::sim::event::Queue;
use crate::sim::machine::{Address, Control, Matrix, MemoryInstruction, Operation, Program, Step, Transfer, Type};
use crate::target::Direction;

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

    pub fn of(step: &Step, program: &Program, parameters: Parameters) -> Result<Self, TimingError> {
        let mnemonic = program.object.instructions[step.instruction].mnemonic();
        Ok(match &program.code[step.instruction].operation {
            Operation::Vector(_) => vector(mnemonic, parameters),
            Operation::Exchange { through_lds: false, .. } => vector(mnemonic, parameters),
            Operation::Exchange { through_lds: true, .. } => crossbar(),
            Operation::Matrix(instruction) => matrix(mnemonic, instruction, parameters)?,
            Operation::Memory(instruction) => match instruction.queue {
                Queue::Scalar => Self::ScalarLoad,
                Queue::Lds => lds(mnemonic, instruction, step, parameters),
                Queue::Vector | Queue::Store => memory(instruction, step),
            },
            Operation::Control(control) => steering(control),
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
            let count = |wanted| {
                counts.iter().find(|&&(queue, _)| queue == wanted).map_or(usize::MAX, |&(_, count)| count as usize)
            };
            Work::Wait { memory: count(Queue::Vector), lds: count(Queue::Lds) }
        }
        _ => Work::Scalar { cycles: ISSUE },
    }
}

fn vector(mnemonic: &str, parameters: Parameters) -> Work {
    let is_transcendental =
        matches!(mnemonic.split('_').nth(1), Some("exp" | "log" | "rcp" | "rsq" | "sqrt" | "sin" | "cos"));
    let is_packed_f32 = mnemonic.starts_with("v_pk_") && mnemonic.ends_with("_f32");
    Work::Vector {
        cycles: if is_transcendental { TRANSCENDENTAL } else { ISSUE },
        waits_for_matrix: is_packed_f32 && parameters.packed_f32_waits,
    }
}

fn matrix(mnemonic: &str, instruction: &Matrix, parameters: Parameters) -> Result<Work, TimingError> {
    let listed = (parameters.family.matrix_instruction_named(mnemonic))
        .ok_or_else(|| TimingError::NoTimings(mnemonic.to_owned()))?;
    let inputs = instruction.inputs();
    let is_doubled = mnemonic.ends_with("f8f6f4") && inputs.iter().any(|ty| ty.bits() == 8);
    let cycles = listed.cycles as u32 * if is_doubled { 2 } else { 1 };
    let is_f32 = inputs[0] == Type::F32 && !mnemonic.ends_with("xf32");
    let blocks_vector = match cycles {
        _ if inputs[0].bits() == 64 || is_f32 && parameters.f32_matrix_blocks_vector => cycles,
        32.. => parameters.long_matrix_blocks_vector,
        _ => ISSUE,
    };
    Ok(Work::Matrix { cycles, blocks_vector })
}

/// A permutation sends an address and a word from each lane, and never conflicts.
fn crossbar() -> Work {
    let banks = Service { cycles: 2, ideal_cycles: 2, degree: 1 };
    Work::Lds(LdsWork {
        banks,
        port: (8 * LANES / LDS_WRITE_PORT) as u32,
        slots: 2,
        writes: false,
        bytes_per_lane: 4,
        is_measured: false,
    })
}

fn lds(mnemonic: &str, instruction: &MemoryInstruction, step: &Step, parameters: Parameters) -> Work {
    let bytes = instruction.accesses[0].bytes;
    let writes = matches!(instruction.accesses[0].transfer, Transfer::Store { .. } | Transfer::Atomic { .. });
    let groups = parameters.family.lane_groups(if writes { Direction::Write } else { Direction::Read }, bytes);
    let mut banks = Service::default();
    for lanes in &step.addresses {
        let mut addresses = [None; LANES];
        lanes.iter().for_each(|&(lane, address)| addresses[lane] = Some(address as usize));
        let Service { cycles, ideal_cycles, degree } = Service::of(groups, bytes, |lane| addresses[lane]);
        banks = Service {
            cycles: banks.cycles + cycles,
            ideal_cycles: banks.ideal_cycles + ideal_cycles,
            degree: banks.degree.max(degree),
        };
    }
    let words = bytes.div_ceil(4) * instruction.accesses.len();
    let (port, slots) = match writes {
        true => (4 * (1 + words) * LANES / LDS_WRITE_PORT, 1 + words),
        false => (4 * words * LANES / parameters.lds_read_port, 1),
    };
    let is_measured = groups.measured && !mnemonic.contains("_tr_");
    Work::Lds(LdsWork { banks, port: port as u32, slots: slots as u32, writes, bytes_per_lane: bytes, is_measured })
}

fn memory(instruction: &MemoryInstruction, step: &Step) -> Work {
    let access = &instruction.accesses[0];
    let addresses = step.addresses.iter().flatten().map(|&(_, address)| address);
    let lines = addresses.clone().map(|address| address / LINE_BYTES).unique().count() as u32;
    let bytes = addresses.unique().count() * access.bytes;
    let fastest = if access.bytes <= 4 { 4 } else { 16 };
    let fills_lds = matches!(access.transfer, Transfer::ToLds { .. });
    Work::Memory(MemoryWork {
        l1_cycles: (lines * L1_CYCLES_PER_LINE).max(fastest),
        bytes: bytes as u32,
        bytes_per_lane: access.bytes,
        misses: !matches!(access.address, Address::Scratch { .. }),
        lds_cycles: if fills_lds { bytes.div_ceil(LDS_FILL_RATE) as u32 } else { 0 },
    })
}
