//! What an op does besides giving its results.

use super::op::Class;
use super::{MemoryOrder, Module, OpId, OpKind, Role, Value};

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

    /// Whether it reaches global memory through a base pointer and offsets, its first two operands.
    pub fn is_buffer_op(&self) -> bool {
        use OpKind::*;
        matches!(self, BufferLoad { .. } | BufferStore { .. } | BufferAtomicRmw { .. } | BufferLoadToLocal { .. })
    }

    /// Whether it is a copy from global memory to LDS that commit groups count. A TMA load is not.
    pub fn is_copy(&self) -> bool {
        matches!(self, OpKind::AsyncCopy { .. } | OpKind::BufferLoadToLocal { .. })
    }

    /// Whether it is an atomic that publishes what the whole workgroup did before it.
    pub fn releases(&self) -> bool {
        matches!(self.atomic_order(), Some(MemoryOrder::Release | MemoryOrder::AcqRel))
    }

    /// Whether it is an atomic after which the whole workgroup sees what was published to it.
    pub fn acquires(&self) -> bool {
        matches!(self.atomic_order(), Some(MemoryOrder::Acquire | MemoryOrder::AcqRel))
    }

    fn atomic_order(&self) -> Option<MemoryOrder> {
        use OpKind::*;
        match *self {
            AtomicRmw { order, .. } | BufferAtomicRmw { order, .. } | AtomicCas { order, .. } => Some(order),
            _ => None,
        }
    }

    /// Whether it only steers the ops in its regions, and hands values into and out of them.
    pub fn is_structured_control(&self) -> bool {
        matches!(self, OpKind::For | OpKind::If | OpKind::While | OpKind::ExecuteRegion { .. })
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, OpKind::For | OpKind::While)
    }
}

impl Module {
    /// The effects of an op, with those of the ops inside it.
    pub fn effects(&self, op: OpId) -> Effects {
        let inner = self.walk_inside(op).into_iter().filter(|&inner| !self[inner].kind.is_terminator());
        inner.fold(self.own_effects(op), |all, inner| all.union(self.own_effects(inner)))
    }

    /// The buffer in LDS that an op writes.
    pub fn lds_written(&self, op: OpId) -> Option<Value> {
        let op = &self[op];
        match op.kind {
            OpKind::LocalAlloc if !op.operands.is_empty() => Some(op.result()),
            OpKind::LocalStore | OpKind::AsyncCopy { .. } | OpKind::TmaLoad { .. } => op.find(Role::Buffer),
            OpKind::BufferLoadToLocal { .. } => Some(op.buffer()),
            _ => None,
        }
    }

    /// The buffers in LDS that an op reads.
    pub fn lds_read(&self, op: OpId) -> Vec<Value> {
        let op = &self[op];
        let buffers = op.operands.iter().copied().filter(|&value| self.ty(value).as_memdesc().is_some());
        match op.kind {
            OpKind::LocalLoad | OpKind::LocalLoadPackedTransposed | OpKind::WarpGroupDot { .. } | OpKind::TmaStore => {
                buffers.collect()
            }
            _ => Vec::new(),
        }
    }

    fn own_effects(&self, op: OpId) -> Effects {
        use OpKind::*;
        let mut effects = Effects {
            reads_lds: !self.lds_read(op).is_empty(),
            writes_lds: self.lds_written(op).is_some(),
            pinned: matches!(self[op].kind.class(), Class::Pinned | Class::Token | Class::Terminator),
            ..Effects::default()
        };
        match &self[op].kind {
            Load { access }
            | BufferLoad { access }
            | DescriptorLoad { access }
            | AsyncCopy { access }
            | BufferLoadToLocal { access }
            | TmaLoad { access } => {
                (effects.reads_global, effects.pinned) = (true, access.volatile);
            }
            Store { .. } | BufferStore { .. } | DescriptorStore | TmaStore => effects.writes_global = true,
            AtomicRmw { .. } | AtomicCas { .. } | BufferAtomicRmw { .. } | Call { .. } | Unknown { .. } => {
                (effects.reads_global, effects.writes_global) = (true, true);
            }
            LocalAlloc | GlobalScratchAlloc { .. } => effects.allocates = true,
            ExternElementwise { .. } | InlineAsm { .. } => effects.pinned = self[op].attrs.int("pure") == Some(0),
            WarpGroupDot { is_async, .. } => effects.pinned = *is_async,
            _ => {}
        }
        effects
    }
}
