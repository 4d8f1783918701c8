//! The arena of ops, blocks and values.
//!
//! Ids are never reused, and a clone of a module keeps them, so one id follows an op through every step.

use std::ops::{Index, IndexMut, RangeInclusive};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use super::user_index::UserIndex;
use super::{Attrs, Error, Literal, Location, OpKind, Role, Source, Span, Type, Version};
use crate::target::Arch;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(u32);
entity_impl!(OpId, "op");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "value");

#[derive(Clone, Debug)]
pub struct Op {
    pub kind: OpKind,
    /// The required operands, then the optional ones that are present.
    pub operands: Vec<Value>,
    /// The roles of the last operands, in order.
    pub(super) roles: Vec<Role>,
    pub results: Vec<Value>,
    /// Each region is a list of blocks, of which the first is its entry.
    pub regions: Vec<Vec<BlockId>>,
    pub successors: Vec<BlockId>,
    pub attrs: Attrs,
    pub location: Location,
    /// Where the op, or the one that it came from, stands in the input.
    pub span: Option<Span>,
    /// The op that a pass made this one from.
    pub origin: Option<OpId>,
    pub(super) block: Option<BlockId>,
    /// Rises along the block, with gaps, so that a binary search finds the op there.
    pub(super) rank: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub arguments: Vec<Value>,
    pub(super) ops: Vec<OpId>,
    pub(super) owner: Option<OpId>,
}

/// What defines a value, and as which of its results or arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    Result(OpId, usize),
    Argument(BlockId, usize),
}

#[derive(Clone, Debug)]
pub(super) struct ValueData {
    pub ty: Type,
    pub def: Def,
    pub name: Option<Arc<str>>,
    /// A block argument's own location. A result has its op's.
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct Module {
    pub(super) ops: PrimaryMap<OpId, Op>,
    pub(super) blocks: PrimaryMap<BlockId, Block>,
    pub(super) values: PrimaryMap<Value, ValueData>,
    pub(super) user_index: UserIndex,
    body: BlockId,
    pub attrs: Attrs,
    pub location: Location,
    /// The versions whose spelling the input fits.
    pub spellings: RangeInclusive<Version>,
    pub source: Arc<Source>,
}

impl Op {
    /// The first result. The verifier has made sure that an op whose kind gives one has it.
    pub fn result(&self) -> Value {
        self.results[0]
    }

    /// The operands without the optional ones.
    pub fn required(&self) -> &[Value] {
        &self.operands[..self.operands.len() - self.roles.len()]
    }

    pub fn optional(&self, role: Role) -> Option<Value> {
        let index = self.roles.iter().position(|&present| present == role)?;
        Some(self.operands[self.required().len() + index])
    }

    /// Adds, replaces or removes an optional operand.
    pub fn set_optional(&mut self, role: Role, value: Option<Value>) {
        let index = self.roles.partition_point(|&present| present < role);
        let position = self.required().len() + index;
        if self.roles.get(index) == Some(&role) {
            self.roles.remove(index);
            self.operands.remove(position);
        }
        if let Some(value) = value {
            self.roles.insert(index, role);
            self.operands.insert(position, value);
        }
    }

    /// The role of an operand, if it is an optional one.
    pub fn role(&self, operand: usize) -> Option<Role> {
        self.roles.get(operand.checked_sub(self.required().len())?).copied()
    }

    /// The entry block of a region; `None` for a missing `else`.
    pub fn entry(&self, region: usize) -> Option<BlockId> {
        self.regions.get(region)?.first().copied()
    }

    /// Every block of every region.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + '_ {
        self.regions.iter().flatten().copied()
    }
}

impl Block {
    pub fn ops(&self) -> &[OpId] {
        &self.ops
    }

    /// The op whose region holds it; `None` for the module's own block.
    pub fn owner(&self) -> Option<OpId> {
        self.owner
    }

    pub fn terminator(&self) -> Option<OpId> {
        self.ops.last().copied()
    }
}

impl Module {
    /// How many ops stand in its blocks, without a walk.
    pub fn op_count(&self) -> usize {
        self.blocks.values().map(|block| block.ops.len()).sum()
    }

    pub fn new(source: Arc<Source>) -> Module {
        let mut blocks = PrimaryMap::new();
        let body = blocks.push(Block::default());
        Module {
            ops: PrimaryMap::new(),
            blocks,
            values: PrimaryMap::new(),
            user_index: UserIndex::default(),
            body,
            attrs: Attrs::default(),
            location: Location::Unknown,
            spellings: Version::OLDEST..=Version::NEWEST,
            source,
        }
    }

    /// The block that holds the functions.
    pub fn body(&self) -> BlockId {
        self.body
    }

    pub fn functions(&self) -> Vec<OpId> {
        self[self.body].ops.iter().copied().filter(|&op| matches!(self[op].kind, OpKind::Func { .. })).collect()
    }

    /// The function that is launched: the first public one.
    pub fn kernel(&self) -> Result<OpId, Error> {
        let public = |&op: &OpId| matches!(self[op].kind, OpKind::Func { public: true, .. });
        let found = self.functions().into_iter().find(public);
        found.ok_or_else(|| Error::new(format!("{} holds no public tt.func", self.source.name)))
    }

    pub fn function_named(&self, name: &str) -> Option<OpId> {
        let is_named = |&op: &OpId| matches!(&self[op].kind, OpKind::Func { name: own, .. } if **own == *name);
        self[self.body].ops.iter().copied().find(is_named)
    }

    /// A function's name; empty for any other op.
    pub fn function_name(&self, function: OpId) -> &str {
        match &self[function].kind {
            OpKind::Func { name, .. } => name,
            _ => "",
        }
    }

    /// The arguments of a function, or of the first region of any other op.
    pub fn arguments(&self, op: OpId) -> &[Value] {
        self[op].entry(0).map_or(&[], |block| &self[block].arguments)
    }

    /// The types of an op's results, and of its blocks' arguments.
    pub fn defined_types(&self, op: OpId) -> impl Iterator<Item = &Type> {
        let arguments = self[op].blocks().flat_map(|block| &self[block].arguments);
        self[op].results.iter().chain(arguments).map(|&value| self.ty(value))
    }

    /// The hints on a function's argument, such as `tt.divisibility`.
    pub fn argument_attrs(&self, value: Value) -> Option<&Attrs> {
        let Def::Argument(block, index) = self.def(value) else {
            return None;
        };
        let function = &self[self[block].owner?];
        match &function.kind {
            OpKind::Func { argument_attrs, .. } if function.entry(0) == Some(block) => argument_attrs.get(index),
            _ => None,
        }
    }

    /// `None` until layouts are assigned.
    pub fn num_warps(&self) -> Option<usize> {
        self.attrs.int("ttg.num-warps")?.try_into().ok()
    }

    pub fn warp_size(&self) -> Option<usize> {
        self.attrs.int("ttg.threads-per-warp")?.try_into().ok()
    }

    pub fn arch(&self) -> Option<Arch> {
        Arch::from_triton_target(self.attrs.str("ttg.target")?)
    }

    pub fn ty(&self, value: Value) -> &Type {
        &self.values[value].ty
    }

    pub fn def(&self, value: Value) -> Def {
        self.values[value].def
    }

    /// `None` for a block argument.
    pub fn defining_op(&self, value: Value) -> Option<OpId> {
        match self.def(value) {
            Def::Result(op, _) => Some(op),
            Def::Argument(..) => None,
        }
    }

    /// The kind of the op that defines a value.
    pub fn kind_of(&self, value: Value) -> Option<&OpKind> {
        Some(&self[self.defining_op(value)?].kind)
    }

    /// The value of a scalar or uniform constant.
    pub fn constant(&self, value: Value) -> Option<Literal> {
        match self.kind_of(value)? {
            OpKind::Constant(literal) => Some(*literal),
            _ => None,
        }
    }

    pub fn constant_int(&self, value: Value) -> Option<i64> {
        self.constant(value)?.as_int()
    }

    /// The user's name for a value: the Python variable if the locations say it, else its name in the IR.
    pub fn value_name(&self, value: Value) -> Option<&str> {
        let data = &self.values[value];
        let location = self.defining_op(value).map_or(&data.location, |op| &self[op].location);
        location.name().or(data.name.as_deref())
    }

    /// An op's data, erased or not; `None` for one that a later step made.
    pub fn get(&self, op: OpId) -> Option<&Op> {
        self.ops.get(op)
    }

    /// Whether the op exists in this module and has not been erased.
    pub fn is_live(&self, op: OpId) -> bool {
        self.ops.get(op).is_some_and(|op| op.block.is_some())
    }

    /// An error that points at an op in the input, or at the nearest op around it that stands there.
    pub fn error(&self, op: OpId, message: impl Into<String>) -> Error {
        match self.ancestors(op).find_map(|op| self[op].span) {
            Some(span) => Error::at(&self.source, span, message),
            None => Error::new(message).prefixed(&self.source.name),
        }
    }
}

impl Index<OpId> for Module {
    type Output = Op;

    fn index(&self, op: OpId) -> &Op {
        &self.ops[op]
    }
}

impl IndexMut<OpId> for Module {
    fn index_mut(&mut self, op: OpId) -> &mut Op {
        self.user_index.touch(op);
        &mut self.ops[op]
    }
}

impl Index<BlockId> for Module {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}
