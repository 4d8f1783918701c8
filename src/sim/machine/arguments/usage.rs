//! Tells the type of an argument from what the code does with it.
//!
//! The walk follows the control flow from the kernel's entry, and knows for each half of each register which two bytes
//! of the arguments it holds, if any. Loads from the argument segment bring such bytes in. Moves, selects, masks, shifts
//! by 16 and spills to a lane pass them on, and any other write ends them. An argument that reaches a float operand is
//! a float of that format. Each instruction is visited on one path only, so a use can be missed.
//!
//! ```text
//! s_load_dword s4, s[0:1], 0x10     s4 holds the bytes at 16 and at 18
//! s_lshl_b32 s5, s4, 16             the upper half of s5 holds those at 16
//! v_mul_f32 v1, s5, v1              an f32 with only an upper half: the argument at 16 is a bf16
//! ```

use rustc_hash::FxHashMap;

use super::NumberType;
use crate::codegen::object::UserRegister;
use crate::sim::machine::alu::Source;
use crate::sim::machine::control::{Condition, Control};
use crate::sim::machine::dispatch::entry_with_preload;
use crate::sim::machine::memory::{Address, MemoryInstruction, Transfer};
use crate::sim::machine::program::{Operation, Program};
use crate::sim::machine::syntax::{Operand, Place, Statement};
use crate::sim::machine::value::Type;
use crate::sim::machine::warp::{ACCUMULATORS, Input, MAX_LANES, SCALARS};
use crate::sim::number::Format;

/// What half of a register holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Half {
    Other,
    /// The two bytes at this offset of the argument segment.
    Argument(u32),
    /// A part of the low word of the segment's address.
    Pointer,
}

type Word = [Half; 2];

const OTHER: Word = [Half::Other; 2];

/// The registers that hold something of the arguments, numbered as by [`Operand::registers`].
#[derive(Clone, Default)]
struct Registers(FxHashMap<usize, Word>);

/// By offset and size in bytes, the type as which the code reads an argument.
pub type Uses = FxHashMap<(u32, u32), NumberType>;

pub fn find_uses(program: &Program) -> Uses {
    let mut uses = Uses::default();
    let mut visited = vec![false; program.code.len()];
    let mut paths = Vec::new();
    paths.extend(entry_with_preload(&program.object).map(|entry| (entry, Registers::at_entry(program))));
    while let Some((mut index, mut registers)) = paths.pop() {
        while visited.get(index) == Some(&false) && !registers.0.is_empty() {
            visited[index] = true;
            match &program.code[index].operation {
                Operation::Control(Control::Branch(condition, target)) => {
                    paths.extend(target.map(|target| (target, registers.clone())));
                    if *condition == Condition::Always {
                        break;
                    }
                }
                Operation::Control(Control::End | Control::Call { target: Some(_), .. }) => break,
                Operation::Control(Control::Call { link: Some(link), .. }) => {
                    registers.set(*link, OTHER);
                    registers.set(link + 1, OTHER);
                }
                Operation::Control(_) => {}
                operation => {
                    let text = &program.object.instructions[index].text;
                    let statements = Statement::parse_all(text, program.isa).unwrap_or_default();
                    registers.step(operation, &statements, &mut uses);
                }
            }
            index += 1;
        }
    }
    uses
}

impl Registers {
    fn at_entry(program: &Program) -> Self {
        let descriptor = &program.object.descriptor;
        let mut registers = Self::default();
        let mut next = 0;
        for &register in &descriptor.user_registers {
            if register == UserRegister::ArgumentPointer {
                registers.set(next, [Half::Pointer; 2]);
            }
            next += register.words();
        }
        for (register, word) in (next..).zip(descriptor.preloaded_words.clone()) {
            registers.set(register, argument_word(4 * word as u32));
        }
        registers
    }

    fn get(&self, register: usize) -> Word {
        self.0.get(&register).copied().unwrap_or(OTHER)
    }

    fn set(&mut self, register: usize, word: Word) {
        if word == OTHER {
            self.0.remove(&register);
        } else {
            self.0.insert(register, word);
        }
    }

    /// The `index`th word of an operand.
    fn word_of(&self, operand: Option<Operand>, index: usize) -> Word {
        match operand.and_then(|operand| operand.registers()) {
            Some(registers) if index < registers.len() => self.get(registers.start + index),
            _ => OTHER,
        }
    }

    fn step(&mut self, operation: &Operation, statements: &[Statement], uses: &mut Uses) {
        let mut writes = Vec::new();
        match operation {
            Operation::Memory(memory) if !memory.has_result() => {}
            Operation::Memory(memory) => {
                let offset = self.loaded_offset(memory);
                let bytes = memory.accesses[0].bytes;
                for (index, register) in written_registers(statements[0].destination()).enumerate() {
                    let mut word = offset.map_or(OTHER, |offset| argument_word(offset + 4 * index as u32));
                    if bytes < 4 {
                        word[1] = Half::Other;
                    }
                    writes.push((register, word));
                }
            }
            _ => {
                if let Operation::Scalar(assignments) | Operation::Vector(assignments) = operation {
                    let is_arithmetic = matches!(statements, [statement] if is_integer_arithmetic(statement.name));
                    for source in assignments.iter().flat_map(|assignment| assignment.sources()) {
                        self.record_use(source, is_arithmetic, uses);
                    }
                }
                for statement in statements {
                    self.find_writes(statement, &mut writes);
                }
            }
        }
        for (register, word) in writes {
            self.set(register, word);
        }
    }

    /// Where in the argument segment a load reads, if it does.
    fn loaded_offset(&self, memory: &MemoryInstruction) -> Option<u32> {
        let access = &memory.accesses[0];
        let (base, offset) = match (access.address, &access.transfer) {
            (Address::Scalar { base, index: Input::Constant(0), offset }, _) => (base, offset),
            // For an argument that is not aligned to a word, LLVM uses a vector load with an index of zero.
            (Address::Global { base: Input::Scalar(base), offset, .. }, Transfer::Load { .. }) => (base, offset),
            _ => return None,
        };
        if self.get(base) == [Half::Pointer; 2] { u32::try_from(offset).ok() } else { None }
    }

    fn record_use(&self, source: &Source, is_integer_arithmetic: bool, uses: &mut Uses) {
        let register = match source.input {
            Input::Scalar(register) => register,
            Input::Vector(register) => SCALARS + register,
            _ => return,
        };
        let word = self.get(register + source.field.offset as usize / 32);
        let first = word[source.field.offset as usize % 32 / 16];
        let bytes = source.ty.bits().div_ceil(16) * 2;
        match (source.ty, first, word[1]) {
            // `f32` arithmetic reads a `bf16` from the upper half.
            (Type::F32, Half::Other, Half::Argument(offset)) => {
                uses.insert((offset, 2), NumberType::Float(Format::Bf16));
            }
            (Type::Float(format), Half::Argument(offset), _) if format.bits() >= 16 => {
                uses.insert((offset, bytes), NumberType::Float(format));
            }
            // The bits of a float also meet integer arithmetic, when it is rounded by hand, so a float use prevails.
            (Type::Signed(_) | Type::Unsigned(_), Half::Argument(offset), _) if is_integer_arithmetic => {
                uses.entry((offset, bytes)).or_insert(NumberType::Integer);
            }
            _ => {}
        }
    }

    /// Adds the registers that a statement writes, with what they then hold.
    fn find_writes(&self, statement: &Statement, writes: &mut Vec<(usize, Word)>) {
        if let ("v_writelane_b32", &[register, value, lane]) = (statement.name, &statement.operands[..])
            && let Some(slot) = spill_slot(register, lane)
        {
            writes.push((slot, self.word_of(Some(value), 0)));
        }
        for (index, register) in written_registers(statement.destination()).enumerate() {
            let word = if statement.has("dst_sel") { OTHER } else { self.copied_word(statement, index) };
            writes.push((register, word));
        }
        for register in written_registers(statement.second_destination()) {
            writes.push((register, OTHER));
        }
    }

    /// The `index`th word of a statement's result, if it only moves halves about.
    fn copied_word(&self, statement: &Statement, index: usize) -> Word {
        if let ("v_readlane_b32", &[register, lane]) = (statement.name, statement.sources()) {
            return spill_slot(register, lane).map_or(OTHER, |slot| self.get(slot));
        }
        let a = self.word_of(statement.src(0), index);
        let b = self.word_of(statement.src(1), index);
        let either = if a == OTHER { b } else { a };
        let constant = statement.operands.iter().find_map(|operand| match operand.place {
            Place::Integer(value) => Some(value as u64),
            Place::Literal(bits) => Some(bits),
            _ => None,
        });
        let stem = ["v_dual_", "v_", "s_"].iter().find_map(|prefix| statement.name.strip_prefix(prefix));
        match (stem.unwrap_or_default(), constant) {
            ("mov_b32" | "mov_b64" | "readfirstlane_b32" | "accvgpr_read_b32" | "accvgpr_write_b32", _) => a,
            // A float's negation and absolute value.
            ("xor_b32", Some(0x8000_0000)) | ("and_b32", Some(0x7fff_ffff)) => either,
            ("cselect_b32" | "cselect_b64" | "cndmask_b32", _) => either,
            ("pack_ll_b32_b16", _) => [a[0], b[0]],
            ("lshl_b32", Some(16)) => [Half::Other, a[0]],
            ("lshlrev_b32", Some(16)) => [Half::Other, b[0]],
            ("lshr_b32", Some(16)) => [a[1], Half::Other],
            ("lshrrev_b32", Some(16)) => [b[1], Half::Other],
            ("and_b32", Some(0xffff)) => [either[0], Half::Other],
            ("and_b32", Some(0xffff_0000)) => [Half::Other, either[1]],
            _ => OTHER,
        }
    }
}

/// LLVM spills a scalar register to one lane of a vector register. This numbers that lane, past all registers.
fn spill_slot(register: Operand, lane: Operand) -> Option<usize> {
    const FIRST: usize = SCALARS + 2 * ACCUMULATORS;
    let Place::Integer(lane) = lane.place else {
        return None;
    };
    Some(FIRST + register.vector()? * MAX_LANES + lane as usize % MAX_LANES)
}

fn argument_word(offset: u32) -> Word {
    [Half::Argument(offset), Half::Argument(offset + 2)]
}

fn written_registers(operand: Option<Operand>) -> std::ops::Range<usize> {
    operand.and_then(|operand| operand.registers()).unwrap_or(0..0)
}

/// Whether a mnemonic adds, multiplies or orders integers. Tests for equality and operations on bits fit floats too.
fn is_integer_arithmetic(name: &str) -> bool {
    const STEMS: [&str; 11] = ["add", "sub", "mul", "mad", "min", "max", "abs", "lt", "le", "gt", "ge"];
    name.split('_').any(|word| STEMS.contains(&word))
}
