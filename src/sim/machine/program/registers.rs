//! The registers that the kernel descriptor gives each warp.

use crate::codegen::object::{CodeObject, Instruction};
use crate::sim::machine::syntax::{Isa, Operand, Place, register_name};
use crate::sim::machine::warp::{ACCUMULATORS, FLAT_SCRATCH, SCALARS, VCC};
use crate::target::Agprs;

/// How many registers of each kind a warp has.
#[derive(Clone, Copy)]
pub struct RegisterCounts {
    scalars: usize,
    vectors: usize,
    accumulators: usize,
}

impl RegisterCounts {
    /// The sizes of the blocks are those of `GRANULATED_WORKITEM_VGPR_COUNT` in LLVM's AMDGPU user guide.
    pub fn new(object: &CodeObject, isa: Isa) -> Self {
        let descriptor = &object.descriptor;
        let blocks = descriptor.vector_register_blocks;
        // CDNA counts scalar registers in eights and hands them out in sixteens. RDNA gives each warp all of them.
        let cdna_scalars = (8 * descriptor.scalar_register_blocks).next_multiple_of(16);
        let (scalars, vectors, accumulators) = match isa.set.agprs {
            Agprs::OwnFile => (cdna_scalars, 4 * blocks, 4 * blocks),
            // Past the offset, a register has two names. Hand-written code may use either, and the emulator knows one.
            Agprs::SharedFile if !object.instructions.iter().any(names_accumulator) => (cdna_scalars, 8 * blocks, 0),
            Agprs::SharedFile => {
                let vectors = descriptor.accumulator_offset.min(8 * blocks);
                (cdna_scalars, vectors, 8 * blocks - vectors)
            }
            Agprs::None if isa.lanes == 32 => (VCC, 8 * blocks, 0),
            Agprs::None => (VCC, 4 * blocks, 0),
        };
        Self { scalars, vectors: vectors.min(ACCUMULATORS), accumulators: accumulators.min(ACCUMULATORS) }
    }

    /// One past the last vector register, in the numbering where the accumulation registers follow the others.
    pub fn vector_end(self) -> usize {
        if self.accumulators == 0 { self.vectors } else { ACCUMULATORS + self.accumulators }
    }

    /// The hardware reads another register in place of one that the warp lacks, and drops a write to it.
    pub fn check(self, operand: &Operand) -> Result<(), String> {
        let (first, count, kind) = match operand.place {
            Place::Vector(first @ ACCUMULATORS..) => (first - ACCUMULATORS, self.accumulators, "accumulation"),
            Place::Vector(first) => (first, self.vectors, "vector"),
            // Those above have names of their own, and are always there.
            Place::Scalar(first @ ..FLAT_SCRATCH) => (first, self.scalars, "scalar"),
            _ => return Ok(()),
        };
        if first + operand.words <= count {
            return Ok(());
        }
        let last = operand.registers().map_or(SCALARS, |registers| registers.end - 1);
        Err(format!("uses {}, but the kernel descriptor gives a warp {count} {kind} registers", register_name(last)))
    }
}

fn names_accumulator(instruction: &Instruction) -> bool {
    let mut registers = instruction.text.split(' ').filter_map(|word| word.strip_prefix('a'));
    registers.any(|number| number.starts_with(|letter: char| letter == '[' || letter.is_ascii_digit()))
}
