//! What each value of a kernel is computed from, and which buffer each access to global memory goes to.

use indexmap::IndexSet;

use crate::analysis::lds::{Aliases, Flow};
use crate::ir::flow::reachable;
use crate::ir::{BinaryOp, CastOp, Def, Module, OpId, OpKind, Role, Trait, Value};

/// The parts of an op that reads or writes global memory through pointers.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub op: OpId,
    /// The pointers, or the base of a buffer op.
    pub pointers: Value,
    /// The offsets of a buffer op, in elements.
    pub offsets: Option<Value>,
    pub mask: Option<Value>,
    pub element_bytes: usize,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    Atomic,
}

impl Access {
    pub fn of(module: &Module, id: OpId) -> Option<Access> {
        let op = &module[id];
        if !op.kind.accesses_pointers() {
            return None;
        }
        let effect = if op.kind.is_atomic() {
            Effect::Atomic
        } else if op.kind.has(Trait::WritesGlobal) {
            Effect::Write
        } else {
            Effect::Read
        };
        let pointers = op.address();
        Some(Access {
            op: id,
            pointers,
            offsets: op.find(Role::Offsets),
            mask: op.optional(Role::Mask),
            element_bytes: module.ty(pointers).pointee().map_or(1, |pointee| pointee.bytes()),
            effect,
        })
    }

    /// The operands that make up its addresses.
    pub fn address(&self) -> impl Iterator<Item = Value> + use<> {
        std::iter::once(self.pointers).chain(self.offsets)
    }

    /// The operand that has an element for each address.
    pub fn shaped_like(&self) -> Value {
        self.offsets.unwrap_or(self.pointers)
    }
}

pub struct Dataflow<'a> {
    module: &'a Module,
    pub parameters: &'a [Value],
    flow: Flow,
    aliases: Aliases,
    /// The ops that write to LDS, each with its buffer.
    lds_writers: Vec<(OpId, Value)>,
}

impl<'a> Dataflow<'a> {
    pub fn of(module: &'a Module, kernel: OpId) -> Self {
        let ops = module.walk_inside(kernel);
        let lds_writers = ops.into_iter().filter_map(|op| Some((op, module.lds_written(op)?))).collect();
        let parameters = module.arguments(kernel);
        Self { module, parameters, flow: Flow::of(module), aliases: Aliases::of(module), lds_writers }
    }

    /// Which of the kernel's parameters a value is.
    pub fn position(&self, value: Value) -> Option<usize> {
        self.parameters.iter().position(|&parameter| parameter == value)
    }

    /// The values that control flow passes straight to this one.
    pub fn passed_to(&self, value: Value) -> &[Value] {
        self.flow.sources(value)
    }

    /// The op that gives a value, or whose block takes it.
    pub fn owner(&self, value: Value) -> Option<OpId> {
        match self.module.def(value) {
            Def::Result(op, _) => Some(op),
            Def::Argument(block, _) => self.module[block].owner(),
        }
    }

    /// The ops that may have written what an LDS view holds.
    pub fn lds_writers(&self, view: Value) -> Vec<OpId> {
        let writers = self.lds_writers.iter().filter(|&&(_, buffer)| self.aliases.share_an_allocation(buffer, view));
        writers.map(|&(op, _)| op).collect()
    }

    /// The values that decide which of an op's regions run, and how often.
    pub fn deciding(&self, id: OpId) -> Vec<Value> {
        let op = &self.module[id];
        match op.kind {
            OpKind::For => vec![op.lower(), op.upper(), op.step()],
            OpKind::If | OpKind::CondBranch => vec![op.condition()],
            OpKind::While => {
                let condition = op.entry(0).and_then(|block| self.module[block].terminator());
                condition.map(|condition| self.module[condition].condition()).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    /// The values that one is computed from. What is read from global memory is computed from nothing.
    fn inputs(&self, value: Value) -> Vec<Value> {
        let module = self.module;
        let mut inputs = self.passed_to(value).to_vec();
        if module.ty(value).as_memdesc().is_some() {
            for writer in self.lds_writers(value) {
                // A copy's token stands for what it has read.
                let op = &module[writer];
                inputs.push(if op.kind.is_copy() {
                    op.result()
                } else {
                    op.find(Role::Value).unwrap_or_else(|| op.source())
                });
            }
            return inputs;
        }
        let Some(owner) = self.owner(value) else {
            return inputs;
        };
        let is_result = module.defining_op(value).is_some();
        match module[owner].kind {
            OpKind::For | OpKind::If | OpKind::While if is_result => inputs.extend(self.deciding(owner)),
            // Where a loop ends has no bearing on the values of its trips.
            OpKind::For if inputs.is_empty() => inputs.extend([module[owner].lower(), module[owner].step()]),
            OpKind::For | OpKind::While => {}
            _ if Access::of(module, owner).is_some() => {}
            _ => inputs.extend(&module[owner].operands),
        }
        inputs
    }

    /// `values` and all that they are computed from, back to parameters, program ids and loads.
    pub fn ancestry(&self, values: impl IntoIterator<Item = Value>) -> IndexSet<Value> {
        reachable(values, |value| self.inputs(value))
    }

    /// `values` and the values that they are copies or multiples of.
    pub fn factors(&self, values: impl IntoIterator<Item = Value>) -> IndexSet<Value> {
        use OpKind::*;
        reachable(values, |value| {
            let Some(op) = self.module.defining_op(value) else {
                return Vec::new();
            };
            match self.module[op].kind {
                Splat | ExpandDims { .. } | Broadcast | Reshape { .. } | Trans { .. } | ConvertLayout | Join => {}
                Cast(_) | FpToFp { .. } | Binary(BinaryOp::MulI | BinaryOp::MulF) => {}
                _ => return Vec::new(),
            }
            self.module[op].operands.clone()
        })
    }

    /// The accesses whose results are among `values`.
    pub fn loads(&self, values: &IndexSet<Value>) -> Vec<Access> {
        values.iter().filter_map(|&value| Access::of(self.module, self.module.defining_op(value)?)).collect()
    }

    /// The positions of the parameters whose buffers an access may go to. An address that was loaded from a table
    /// points into that table's own buffer.
    pub fn buffers(&self, access: &Access) -> Vec<usize> {
        let module = self.module;
        let pointers = reachable([access.pointers], |value| {
            let mut inputs = self.inputs(value);
            if module.kind_of(value) == Some(&OpKind::Cast(CastOp::IntToPtr)) {
                let ancestry = self.ancestry(inputs);
                inputs = self.loads(&ancestry).iter().map(|load| load.pointers).chain(ancestry).collect();
            }
            inputs.retain(|&input| module.ty(input).pointee().is_some());
            inputs
        });
        pointers.into_iter().filter_map(|value| self.position(value)).collect()
    }

    /// The positions of the parameters whose buffers any of `values` was loaded from.
    pub fn buffers_read(&self, values: &IndexSet<Value>) -> Vec<usize> {
        self.loads(values).iter().flat_map(|load| self.buffers(load)).collect()
    }
}
