//! An HSACO decoded once into typed instructions.

use std::ops::Range;

use super::alu::{self, Assignment};
use super::control::Control;
use super::exchange::Exchange;
use super::matrix::Matrix;
use super::memory::MemoryInstruction;
use super::syntax::{Isa, Operand, Statement};
use crate::codegen::Artifact;
use crate::codegen::object::{CodeObject, Instruction, Loop};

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
    /// The registers that it reads or writes at once.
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
    pub(super) isa: Isa,
    pub(in crate::sim) loops: Vec<Loop>,
    pub(in crate::sim) code: Vec<Decoded>,
}

impl Program {
    pub fn new(artifact: &Artifact) -> Self {
        let object = artifact.object.clone();
        let isa = Isa::new(&object.processor, object.metadata.wavefront_size as usize);
        let mut code: Vec<_> =
            object.instructions.iter().map(|instruction| decode(instruction, &object, isa)).collect();
        let loops = object.loops();
        for (number, found) in loops.iter().enumerate() {
            found.body.iter().for_each(|&index| code[index].within = Some(number));
        }
        Self { object, warps: artifact.num_warps, dynamic_lds_bytes: artifact.lds_bytes, isa, loops, code }
    }

    /// The LDS of one workgroup, with what the code itself declares.
    pub fn lds_bytes(&self) -> usize {
        self.dynamic_lds_bytes.saturating_add(self.object.descriptor.static_lds_bytes as usize)
    }

    /// The instruction at the place of a hazard's site.
    pub fn instruction_at(&self, address: u64) -> Option<&Instruction> {
        self.object.instructions.get(self.object.index_at(address)?)
    }
}

fn decode(instruction: &Instruction, object: &CodeObject, isa: Isa) -> Decoded {
    let bare = |operation| Decoded { operation, uses: Vec::new(), fills: 0..0, within: None };
    if let Some(control) = Control::decode(instruction, object, isa) {
        return bare(Operation::Control(control));
    }
    let lacking = || bare(Operation::Lacking(format!("`{}` in this form", instruction.mnemonic())));
    let statements: Option<Vec<_>> = instruction.text.split(" :: ").map(|text| Statement::parse(text, isa)).collect();
    let Some(statements) = statements else {
        return lacking();
    };
    let Some(operation) = operation(&statements) else {
        return lacking();
    };
    if let Some(modifier) = statements.iter().find_map(Statement::unused_modifier) {
        return bare(Operation::Lacking(format!("the modifier `{modifier}` of `{}`", instruction.mnemonic())));
    }
    let mut operands = statements.iter().flat_map(|statement| &statement.operands);
    let completes_later = match &operation {
        Operation::Memory(memory) => memory.has_result(),
        Operation::Exchange { through_lds, .. } => *through_lds,
        _ => false,
    };
    let fills = if completes_later { operands.next().and_then(Operand::registers) } else { None };
    Decoded { uses: operands.filter_map(Operand::registers).collect(), fills: fills.unwrap_or(0..0), ..bare(operation) }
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
