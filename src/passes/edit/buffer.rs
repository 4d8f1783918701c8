//! Gives a read's buffer the swizzle that the bank model likes best, or its old one back.

use super::{Edited, Refusal};
use crate::analysis::lds::Aliases;
use crate::ir::OpId;
use crate::passes::Planning;
use crate::passes::plan::swizzle::Buffer;
use crate::passes::plan::{self, Body, Caution, LoopPlan, Name, Plan};

pub fn note(read: &Name) -> String {
    format!("swizzle the buffer of `{read}` by the bank model")
}

pub fn change(planning: &Planning, loop_op: OpId, read: OpId) -> Result<Edited, Refusal> {
    let (input, module) = (&*planning.input, &*planning.result);
    let body = Body::new(module, &module.for_loop(loop_op).ok_or("there is no loop to edit")?, input);
    if !body.contains(read) {
        return Err("first put the cursor on a read from LDS".into());
    }
    let name = body[read].name.whole();
    let buffer = Buffer::read_by(module, &Aliases::of(module), read)
        .map_err(|why| format!("`{name}` cannot get another swizzle: {why}"))?;
    let mut plan = LoopPlan::read(input, module, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
    let note = if plan.swizzles.remove(&name).is_some() {
        format!("give the buffer of `{name}` its own swizzle back")
    } else {
        let best = buffer.best(module, loop_op);
        plan.swizzles.insert(name.clone(), best.ok_or(format!("no swizzle serves `{name}` and its write better"))?);
        note(&name)
    };
    let module = plan::apply(input, module, loop_op, &plan, Caution::Full).map_err(|misfit| misfit.to_string())?;
    Ok(Edited { plan, module, note, is_afresh: false })
}
