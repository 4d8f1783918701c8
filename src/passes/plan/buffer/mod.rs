//! What a plan can change about a buffer in LDS: its layout, and the number of slots in its ring.
//!
//! A plan names a buffer by a read of it in the loop.

mod layout;
mod ring;

pub use layout::{BufferPadding, BufferSwizzle};
pub use ring::MOST_SLOTS;

use super::apply::find;
use super::{Body, LoopPlan, Misfit, Name};
use crate::analysis::lds::Aliases;
use crate::ir::{ForLoop, MemDesc, Module, OpId, OpKind, Value};

const SHARED: &str = "its views may be those of several buffers";

/// An allocation that only plain reads, writes and copies touch.
pub struct Buffer {
    allocation: OpId,
    /// The allocation's result comes first.
    views: Vec<Value>,
    accesses: Vec<OpId>,
}

impl Buffer {
    /// The buffer that a read takes its tensor from. The error says why it must stay as it is.
    pub fn read_by(module: &Module, read: OpId) -> Result<Buffer, &'static str> {
        if module[read].kind != OpKind::LocalLoad {
            return Err("it is no read from LDS");
        }
        let aliases = Aliases::of(module);
        let &[allocation] = aliases.allocations(module[read].buffer()) else {
            return Err(SHARED);
        };
        if module.ty(module[read].buffer()).rank() != 2 {
            return Err("it is not of rank 2");
        }
        Buffer::of(module, &aliases, allocation)
    }

    fn of(module: &Module, aliases: &Aliases, allocation: OpId) -> Result<Buffer, &'static str> {
        let mut views = vec![module[allocation].result()];
        let mut accesses = Vec::new();
        for op in module.walk() {
            let arguments = module[op].blocks().flat_map(|block| &module[block].arguments);
            let is_view = |value: &&Value| aliases.allocations(**value).contains(&allocation);
            views.extend(module[op].results.iter().chain(arguments).filter(is_view));
            if op != allocation && !module[op].operands.iter().any(|operand| is_view(&operand)) {
                continue;
            }
            match &module[op].kind {
                OpKind::LocalLoad | OpKind::LocalStore => accesses.push(op),
                OpKind::LocalAlloc if !module[op].operands.is_empty() => accesses.push(op),
                kind if kind.is_copy() => accesses.push(op),
                OpKind::LocalAlloc | OpKind::LocalDealloc | OpKind::MemDescIndex | OpKind::MemDescSubslice { .. } => {}
                OpKind::For | OpKind::Yield | OpKind::Select => {}
                _ => return Err("it is also used in another shape"),
            }
        }
        if views.iter().any(|&view| aliases.allocations(view).len() > 1) {
            return Err(SHARED);
        }
        Ok(Buffer { allocation, views, accesses })
    }

    /// The one of its reads by which a plan that we write names it.
    pub fn name(&self, module: &Module, body: &Body) -> Option<Name> {
        let reads = self.accesses.iter().filter(|&&op| body.contains(op) && module[op].kind == OpKind::LocalLoad);
        reads.map(|&read| body[read].name.whole()).min()
    }

    fn ty<'m>(&self, module: &'m Module) -> &'m MemDesc {
        memdesc(module, module[self.allocation].result())
    }
}

impl LoopPlan {
    pub fn changes_buffers(&self) -> bool {
        !self.swizzles.is_empty() || !self.paddings.is_empty() || !self.buffers.is_empty()
    }
}

/// Gives the loop's buffers what the plan says of them. Its dots must be whole.
pub(super) fn set(module: &mut Module, for_loop: &ForLoop, plan: &LoopPlan, input: &Module) -> Result<(), Misfit> {
    let body = Body::new(module, for_loop, input);
    let mut change = |name: &Name, what: &str, make: &dyn Fn(&mut Module, &Buffer) -> Result<(), String>| {
        let refusal = |why: &str| Misfit::Other(format!("`{name}` cannot get {what}: {why}"));
        let buffer = Buffer::read_by(module, find(&body, name)?).map_err(refusal)?;
        make(module, &buffer).map_err(|why| refusal(&why))
    };
    for (name, &swizzle) in &plan.swizzles {
        change(name, "that swizzle", &|module, buffer| buffer.set_swizzle(module, swizzle))?;
    }
    for (name, &padding) in &plan.paddings {
        change(name, "that padding", &|module, buffer| buffer.set_padding(module, padding))?;
    }
    for (name, &slots) in &plan.buffers {
        change(name, &format!("{slots} buffers"), &|module, buffer| buffer.set_slots(module, for_loop.op, slots))?;
    }
    Ok(())
}

/// Notes in a plan how the buffers that a body reads differ from those of `input`.
pub(super) fn read_changes(module: &Module, body: &Body, input: &Module, plan: &mut LoopPlan) {
    for (name, now, before) in changed(module, body, input) {
        if now.shape != before.shape {
            plan.buffers.insert(name.clone(), now.shape[0]);
        }
        if now.encoding != before.encoding {
            plan.swizzles.extend(BufferSwizzle::of(now).map(|swizzle| (name.clone(), swizzle)));
            plan.paddings.extend(BufferPadding::of(now).map(|padding| (name, padding)));
        }
    }
}

/// Each buffer of the body that has another type than in `input`, with the new type and the old.
pub(super) fn changed<'m>(module: &'m Module, body: &Body, input: &'m Module) -> Vec<(Name, &'m MemDesc, &'m MemDesc)> {
    let mut allocations = module.walk();
    allocations.retain(|&op| module[op].kind == OpKind::LocalAlloc && input.is_live(op));
    allocations.retain(|&op| module.ty(module[op].result()) != input.ty(input[op].result()));
    if allocations.is_empty() {
        return Vec::new();
    }
    let aliases = Aliases::of(module);
    let mut changed = Vec::new();
    for allocation in allocations {
        if let Ok(buffer) = Buffer::of(module, &aliases, allocation)
            && let Some(name) = buffer.name(module, body)
        {
            changed.push((name, buffer.ty(module), buffer.ty(input)));
        }
    }
    changed
}

fn memdesc(module: &Module, view: Value) -> &MemDesc {
    module.ty(view).as_memdesc().expect("only a buffer is a view of an allocation")
}
