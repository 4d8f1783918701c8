//! An HSACO decoded once into typed instructions.

mod registers;

use std::ops::Range;
use std::sync::OnceLock;

use super::alu::{self, Assignment};
use super::arguments::{self, NumberType};
use super::control::Control;
use super::exchange::Exchange;
use super::matrix::Matrix;
use super::memory::{MemoryInstruction, Part, Transfer};
use super::syntax::{Generation, Isa, Operand, Statement, halves};
use crate::codegen::Artifact;
use crate::codegen::object::{CodeObject, Instruction, Loop};
use crate::ir::Module;
use crate::target::Arch;
use registers::RegisterCounts;

pub enum Operation {
    Scalar(Vec<Assignment>),
    Vector(Vec<Assignment>),
    /// Those that go through the LDS crossbar complete later, like LDS reads.
    Exchange {
        exchange: Exchange,
        through_lds: bool,
    },
    Matrix(Box<Matrix>),
    Memory(MemoryInstruction),
    Control(Control),
    /// Names what the emulator lacks. Reaching it is an error.
    Lacking(String),
}

pub struct Decoded {
    pub operation: Operation,
    /// The registers that it reads or writes at once, in the hazard tracker's numbering.
    pub uses: Vec<Range<usize>>,
    /// The registers that it fills when it completes.
    pub fills: Range<usize>,
    /// The innermost loop around it.
    pub within: Option<usize>,
}

/// A kernel that is ready to run.
pub struct Program {
    pub(in crate::sim) object: CodeObject,
    /// What a launch gives each workgroup. The HSACO does not hold these.
    pub(in crate::sim) warps: usize,
    pub(in crate::sim) dynamic_lds_bytes: usize,
    pub(in crate::sim) is_lds_known: bool,
    pub(super) arch: Arch,
    pub(super) isa: Isa,
    pub(in crate::sim) loops: Vec<Loop>,
    pub(in crate::sim) code: Vec<Decoded>,
    pub(super) registers: RegisterCounts,
    /// About the first instruction that names a register which a warp does not have. No launch of such code starts.
    pub(super) missing_register: Option<String>,
    /// For each explicit argument, its type if it is a number and that can be told.
    number_types: OnceLock<Vec<Option<NumberType>>>,
}

impl Program {
    pub fn new(artifact: &Artifact) -> Self {
        let object = artifact.object.clone();
        let isa = Isa::new(artifact.arch, object.metadata.wavefront_size as usize);
        let registers = RegisterCounts::new(&object, isa);
        let mut decoder = Decoder { object: &object, isa, registers, missing_register: None };
        let mut code: Vec<_> = object.instructions.iter().map(|instruction| decoder.decode(instruction)).collect();
        let missing_register = decoder.missing_register;
        let loops = object.loops();
        for (number, found) in loops.iter().enumerate() {
            for &index in &found.body {
                code[index].within = Some(number);
            }
        }
        Self {
            object,
            warps: artifact.num_warps,
            dynamic_lds_bytes: artifact.lds_bytes,
            is_lds_known: artifact.is_lds_known,
            arch: artifact.arch,
            isa,
            loops,
            code,
            registers,
            missing_register,
            number_types: OnceLock::new(),
        }
    }

    /// Takes the types of the kernel's numbers from its IR, at any stage, if that has the HSACO's arguments.
    pub fn with_parameters(mut self, module: &Module) -> Self {
        if let Some(types) = arguments::types_in_ir(&self, module) {
            self.number_types = OnceLock::from(types);
        }
        self
    }

    pub(super) fn number_types(&self) -> &[Option<NumberType>] {
        self.number_types.get_or_init(|| arguments::types_in_hsaco(self))
    }

    /// The LDS of one workgroup, with what the code itself declares.
    pub fn lds_bytes(&self) -> usize {
        self.dynamic_lds_bytes.saturating_add(self.object.descriptor.static_lds_bytes as usize)
    }

    /// Its threads along X, Y and Z. A workgroup has one dimension unless the kernel prescribes more.
    pub(super) fn workgroup_shape(&self) -> [u32; 3] {
        match self.object.metadata.required_shape() {
            Some(shape @ [_, height, depth]) if height * depth > 1 => shape,
            _ => [(self.warps * self.isa.lanes) as u32, 1, 1],
        }
    }

    /// The instruction at the place of a hazard's site.
    pub fn instruction_at(&self, address: u64) -> Option<&Instruction> {
        self.object.instructions.get(self.object.index_at(address)?)
    }
}

impl Decoded {
    fn without_registers(operation: Operation) -> Self {
        Self { operation, uses: Vec::new(), fills: 0..0, within: None }
    }

    fn lacking(what: String) -> Self {
        Self::without_registers(Operation::Lacking(what))
    }
}

struct Decoder<'a> {
    object: &'a CodeObject,
    isa: Isa,
    registers: RegisterCounts,
    missing_register: Option<String>,
}

impl Decoder<'_> {
    fn decode(&mut self, instruction: &Instruction) -> Decoded {
        if let Some(control) = Control::decode(instruction, self.object, self.isa) {
            return Decoded::without_registers(Operation::Control(control));
        }
        let mnemonic = instruction.mnemonic();
        let statements = Statement::parse_all(&instruction.text, self.isa).unwrap_or_default();
        let Some(operation) = operation(&statements) else {
            return Decoded::lacking(format!("`{mnemonic}` in this form"));
        };
        if let Some(modifier) = statements.iter().find_map(Statement::unused_modifier) {
            return Decoded::lacking(format!("the modifier `{modifier}` of `{mnemonic}`"));
        }

        let completes_later = match &operation {
            Operation::Memory(memory) => memory.has_result(),
            Operation::Exchange { through_lds, .. } => *through_lds,
            _ => false,
        };
        let mut uses = Vec::new();
        let mut fills = 0..0;
        for (position, operand) in statements.iter().flat_map(|statement| &statement.operands).enumerate() {
            if let Err(cause) = self.registers.check(operand) {
                let Instruction { text, address, .. } = instruction;
                self.missing_register.get_or_insert_with(|| format!("`{text}` at {address:#x} {cause}"));
            }
            let Some(registers) = self.tracked_registers(operand, &operation) else {
                continue;
            };
            if completes_later && position == 0 {
                fills = registers;
            } else {
                uses.push(registers);
            }
        }
        Decoded { operation, uses, fills, within: None }
    }

    /// On RDNA, a 16-bit load or store leaves the other half of its register free for another one. Arithmetic on one
    /// half counts as a use of both, as in LLVM (`d16-write-vgpr32`).
    fn tracked_registers(&self, operand: &Operand, operation: &Operation) -> Option<Range<usize>> {
        let Some(vector) = operand.vector().filter(|_| self.isa.generation > Generation::Gfx9) else {
            return operand.registers();
        };
        let both = halves(vector..vector + operand.words);
        match moved_half(operation) {
            Some((register, half)) if register == vector => Some(both.start + half..both.start + half + 1),
            _ => Some(both),
        }
    }
}

/// The register of which a load or a store moves only one half, and 1 if that is the upper one.
fn moved_half(operation: &Operation) -> Option<(usize, usize)> {
    let Operation::Memory(memory) = operation else {
        return None;
    };
    let access = memory.accesses.first()?;
    match access.transfer {
        Transfer::Load { register, part: Part::Half(bit), .. }
        | Transfer::Store { register, part: Part::Half(bit) } => Some((register, bit as usize / 16)),
        Transfer::Store { register, .. } if access.bytes <= 2 => Some((register, 0)),
        _ => None,
    }
}

fn operation(statements: &[Statement]) -> Option<Operation> {
    let statement = match statements {
        [single] => single,
        [x, y] => {
            return Some(Operation::Vector([alu::decode_vector(x)?, alu::decode_vector(y)?].concat()));
        }
        _ => return None,
    };
    if let Some(exchange) = Exchange::decode(statement) {
        return Some(Operation::Exchange { exchange, through_lds: statement.name.starts_with("ds_") });
    }
    let mut words = statement.name.split('_');
    match (words.next()?, words.next()?) {
        ("v", "mfma" | "wmma") => Some(Operation::Matrix(Box::new(Matrix::decode(statement)?))),
        ("v", _) => alu::decode_vector(statement).map(Operation::Vector),
        ("s", word) if word != "load" => alu::decode_scalar(statement).map(Operation::Scalar),
        _ => MemoryInstruction::decode(statement).map(Operation::Memory),
    }
}
