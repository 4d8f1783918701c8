//! An op's operands by name.
//!
//! Each row of the table of ops names its operands, so `op.address()` is the address of a load, a store, an atomic or
//! a copy alike, wherever that kind of op keeps it. Asking a verified op for an operand that its row names cannot fail.
//! Asking for any other is a bug, and panics: [`Op::find`] is for an op that may or may not have one.

use strum::{Display, EnumString};

use super::{Op, Value};

/// What an operand is for. An op holds its optional operands in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// What the result is made from. Every op answers to it with its first operand, whatever other role that has.
    Source,
    Lhs,
    Rhs,
    /// What a dot or a fused multiply-add adds to.
    Accumulator,
    Condition,
    IfTrue,
    IfFalse,
    /// The bounds of a loop or of a clamp.
    Lower,
    Upper,
    Step,
    /// Where in global memory: pointers, the one base pointer of a buffer op, or a tensor descriptor.
    Address,
    /// What is added to the address, in elements.
    Offsets,
    /// What is written to memory.
    Value,
    /// What a compare-and-swap must find.
    Expected,
    /// A view of LDS.
    Buffer,
    /// The slot of a ring buffer, or the indices of a gather.
    Index,
    Scale,
    Mbarrier,
    Phase,

    // The sanitizer's tables.
    BufferTable,
    MbarrierTable,
    WriteState,
    WriteBarriers,
    ReadBarriers,
    Commits,

    // Those that an op may lack.
    Mask,
    /// The value of masked-off elements.
    Other,
    Stride,
    Token,
    AScale,
    BScale,
    /// A scalar condition, without which the op does nothing.
    Pred,
    /// Whether an asynchronous dot adds to its accumulator.
    UseAcc,
}

impl Role {
    /// A and B of a dot, by the index that a dot operand's layout gives them.
    pub const FACTORS: [Role; 2] = [Role::Lhs, Role::Rhs];
}

macro_rules! shorthands {
    ($($method:ident: $role:ident),*) => {$(
        #[track_caller]
        pub fn $method(&self) -> Value {
            self.operand(Role::$role)
        }
    )*};
}

impl Op {
    shorthands! {
        source: Source, lhs: Lhs, rhs: Rhs, accumulator: Accumulator, condition: Condition,
        if_true: IfTrue, if_false: IfFalse, lower: Lower, upper: Upper, step: Step,
        address: Address, offsets: Offsets, value: Value, buffer: Buffer, index: Index, mbarrier: Mbarrier
    }

    #[track_caller]
    pub fn operand(&self, role: Role) -> Value {
        self.operands[self.expect_position(role)]
    }

    /// Replaces an operand that the op has. [`Op::set_optional`] adds and removes them.
    #[track_caller]
    pub fn set(&mut self, role: Role, value: Value) {
        let position = self.expect_position(role);
        self.operands[position] = value;
    }

    /// The operand with this role, required or optional, if the op has one.
    pub fn find(&self, role: Role) -> Option<Value> {
        Some(self.operands[self.position(role)?])
    }

    /// The index in `operands` of the one with this role.
    pub fn position(&self, role: Role) -> Option<usize> {
        let required = self.required().len();
        if role == Role::Source && required > 0 {
            return Some(0);
        }
        if let Some(index) = self.kind.operand_roles().iter().take(required).position(|&named| named == role) {
            return Some(index);
        }
        Some(required + self.roles.iter().position(|&present| present == role)?)
    }

    #[track_caller]
    fn expect_position(&self, role: Role) -> usize {
        match self.position(role) {
            Some(position) => position,
            None => panic!("`{}` has no {role}", self.kind.name()),
        }
    }

    /// Whether the operand at this index in `operands` has this role.
    pub fn has_role_at(&self, index: usize, role: Role) -> bool {
        self.position(role) == Some(index)
    }

    /// The list that follows the named operands: coordinates, tokens, a loop's initial values, a branch's arguments.
    pub fn variadic(&self) -> &[Value] {
        self.required().get(self.kind.operand_roles().len()..).unwrap_or_default()
    }

    /// The operand that has an element for each element of global memory touched: a buffer op's offsets, else the address.
    #[track_caller]
    pub fn element_addresses(&self) -> Value {
        self.find(Role::Offsets).unwrap_or_else(|| self.address())
    }
}
