//! What an op does besides giving its results, as its row in the table of ops says.

use super::op::Class;
use super::{Access, AtomicOp, MemoryOrder, Module, OpId, OpKind, Regions, Role, Scope, Trait, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub reads_global: bool,
    pub writes_global: bool,
    pub reads_lds: bool,
    pub writes_lds: bool,
    /// Each execution gives a buffer of its own, so two such ops are never the same value.
    pub allocates: bool,
    /// It synchronises, hints or checks: it must stay though nothing uses it.
    pub pinned: bool,
}

impl Effects {
    fn union(self, other: Effects) -> Effects {
        Effects {
            reads_global: self.reads_global | other.reads_global,
            writes_global: self.writes_global | other.writes_global,
            reads_lds: self.reads_lds | other.reads_lds,
            writes_lds: self.writes_lds | other.writes_lds,
            allocates: self.allocates | other.allocates,
            pinned: self.pinned | other.pinned,
        }
    }

    pub fn is_pure(self) -> bool {
        self == Effects::default()
    }

    /// Whether the op may go once its results are unused.
    pub fn is_removable(self) -> bool {
        !(self.writes_global || self.pinned || self.writes_lds && !self.allocates)
    }
}

impl OpKind {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits().contains(&wanted)
    }

    /// Whether it reads or writes global memory at the address that it takes.
    pub fn accesses_global(&self) -> bool {
        let touches_global = self.has(Trait::ReadsGlobal) || self.has(Trait::WritesGlobal);
        touches_global && self.operand_roles().contains(&Role::Address)
    }

    pub fn is_terminator(&self) -> bool {
        self.class() == Class::Terminator
    }

    /// Whether each element of the result depends only on the operands' elements at the same place.
    pub fn is_elementwise(&self) -> bool {
        self.class() == Class::Elementwise
    }

    pub fn is_dot(&self) -> bool {
        self.class() == Class::Dot
    }

    /// Whether its result is a view of the buffer that is its first operand.
    pub fn is_view(&self) -> bool {
        self.class() == Class::View
    }

    /// Whether it reaches global memory through a base pointer and offsets.
    pub fn is_buffer_op(&self) -> bool {
        self.accesses_global() && self.operand_roles().contains(&Role::Offsets)
    }

    /// Whether it is a copy from global memory to LDS that commit groups count. A TMA load is not.
    pub fn is_copy(&self) -> bool {
        self.has(Trait::JoinsCommitGroup)
    }

    /// Whether it is an atomic that publishes what the whole workgroup did before it.
    pub fn releases(&self) -> bool {
        matches!(self.atomic_order(), Some(MemoryOrder::Release | MemoryOrder::AcqRel))
    }

    /// Whether it is an atomic after which the whole workgroup sees what was published to it.
    pub fn acquires(&self) -> bool {
        matches!(self.atomic_order(), Some(MemoryOrder::Acquire | MemoryOrder::AcqRel))
    }

    pub fn is_atomic(&self) -> bool {
        self.has(Trait::Atomic)
    }

    /// What an atomic does to each element; `None` for a compare-and-swap, and for any other op.
    pub fn atomic_op(&self) -> Option<AtomicOp> {
        self.field().copied()
    }

    /// `None` for any op but an atomic on global memory.
    pub fn atomic_scope(&self) -> Option<Scope> {
        self.field().copied()
    }

    /// `None` for any op but an atomic on global memory.
    pub fn atomic_order(&self) -> Option<MemoryOrder> {
        // A fence has an order too.
        if !self.is_atomic() {
            return None;
        }
        self.field().copied()
    }

    /// The cache hints of an op that has them.
    pub fn access(&self) -> Option<Access> {
        self.field().copied()
    }

    /// Whether it reaches global memory through pointers, or a base with offsets, and not through a descriptor.
    pub fn accesses_pointers(&self) -> bool {
        self.accesses_global() && !self.has(Trait::UsesDescriptor)
    }

    /// Whether it only steers the ops in its regions, and hands values into and out of them.
    pub fn is_structured_control(&self) -> bool {
        match self.regions() {
            Some(Regions::Once | Regions::CountedLoop | Regions::Alternatives | Regions::TestAndBody) => true,
            Some(Regions::Function | Regions::Combiner) | None => false,
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.regions(), Some(Regions::CountedLoop | Regions::TestAndBody))
    }
}

impl Module {
    /// The effects of an op, with those of the ops inside it.
    pub fn effects(&self, op: OpId) -> Effects {
        let mut all = self.own_effects(op);
        for inner in self.walk_inside(op) {
            if !self[inner].kind.is_terminator() {
                all = all.union(self.own_effects(inner));
            }
        }
        all
    }

    /// The buffer in LDS that an op writes.
    pub fn lds_written(&self, op: OpId) -> Option<Value> {
        let op = &self[op];
        if !op.kind.has(Trait::WritesLds) {
            return None;
        }
        if op.kind.has(Trait::Allocates) && op.find(Role::Value).is_some() {
            return Some(op.result());
        }
        op.find(Role::Buffer)
    }

    /// The buffers in LDS that an op reads.
    pub fn lds_read(&self, op: OpId) -> Vec<Value> {
        let op = &self[op];
        if !op.kind.has(Trait::ReadsLds) {
            return Vec::new();
        }
        op.operands.iter().copied().filter(|&value| self.ty(value).as_memdesc().is_some()).collect()
    }

    fn own_effects(&self, op: OpId) -> Effects {
        let kind = &self[op].kind;
        Effects {
            reads_global: kind.has(Trait::ReadsGlobal),
            writes_global: kind.has(Trait::WritesGlobal),
            reads_lds: !self.lds_read(op).is_empty(),
            writes_lds: self.lds_written(op).is_some(),
            allocates: kind.has(Trait::Allocates),
            pinned: self.is_pinned(op),
        }
    }

    fn is_pinned(&self, op: OpId) -> bool {
        let op = &self[op];
        let by_class = matches!(op.kind.class(), Class::Pinned | Class::Token | Class::Terminator);
        let is_volatile_read =
            op.kind.has(Trait::ReadsGlobal) && op.kind.access().is_some_and(|access| access.volatile);
        let is_impure = op.kind.has(Trait::MayBeImpure) && op.attrs.int("pure") == Some(0);
        let is_async_dot = matches!(op.kind, OpKind::WarpGroupDot { is_async: true, .. });
        by_class || is_volatile_read || is_impure || is_async_dot
    }
}
