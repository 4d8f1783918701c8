//! Changes the buffer of a read: its layout, by the bank model, or the number of slots in its ring.

use super::{Edited, Refusal};
use crate::analysis::lds;
use crate::ir::OpId;
use crate::passes::plan::buffer::{Buffer, MOST_SLOTS};
use crate::passes::plan::{Body, LoopPlan, Name, Plan};
use crate::passes::rules::Rules;
use crate::passes::{Options, Planning};
use crate::text::counted;

/// Which layout a buffer is to get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    Swizzle,
    Padding,
    /// The next of the best swizzle, the best padding and its own, leaving out those that gain nothing.
    Next,
}

/// What a plan does to the buffers, a step each.
pub fn notes(plan: &LoopPlan) -> Vec<String> {
    let mut notes: Vec<String> = plan.swizzles.keys().map(swizzle_note).collect();
    notes.extend(plan.paddings.keys().map(padding_note));
    notes.extend(plan.buffers.iter().map(|(read, &slots)| slots_note(read, slots)));
    notes
}

fn swizzle_note(read: &Name) -> String {
    format!("swizzle the buffer of `{read}` by the bank model")
}

fn padding_note(read: &Name) -> String {
    format!("pad the buffer of `{read}` by the bank model")
}

fn slots_note(read: &Name, slots: usize) -> String {
    format!("give `{read}` a ring of {}", counted(slots, "buffer"))
}

pub fn change_layout(
    planning: &Planning,
    loop_op: OpId,
    read: OpId,
    choice: Choice,
    options: &Options,
) -> Result<Edited, Refusal> {
    let module = &*planning.result;
    let (mut plan, name, buffer) = subject(planning, loop_op, read)?;
    buffer.can_change_layout(module).map_err(|why| format!("the buffer of `{name}` must stay as it is: {why}"))?;
    let was_swizzled = plan.swizzles.remove(&name).is_some();
    let was_padded = plan.paddings.remove(&name).is_some();
    let may_swizzle = choice != Choice::Padding && !was_swizzled && !was_padded;
    let may_pad = choice != Choice::Swizzle && !was_padded && Rules::of(options.rules).pads_any_buffer;
    if may_swizzle && let Some(swizzle) = buffer.best_swizzle(module, loop_op) {
        plan.swizzles.insert(name.clone(), swizzle);
        return Edited::of_plan(planning, loop_op, plan, swizzle_note(&name));
    }
    if may_pad && let Some(padding) = buffer.best_padding(module, loop_op) {
        let mut padded = plan.clone();
        padded.paddings.insert(name.clone(), padding);
        if let Ok(edited) = Edited::of_plan(planning, loop_op, padded, padding_note(&name)).and_then(within_lds) {
            return Ok(edited);
        }
    }
    if choice == Choice::Next && (was_swizzled || was_padded) {
        return Edited::of_plan(planning, loop_op, plan, format!("give the buffer of `{name}` its own layout back"));
    }
    Err(format!("no other layout that fits LDS serves `{name}` and its write better"))
}

fn within_lds(edited: Edited) -> Result<Edited, Refusal> {
    let needed = lds::Plan::of(&edited.module).map_err(|error| error.message)?.bytes();
    match edited.module.arch() {
        Some(arch) if needed > arch.resources().lds_bytes => {
            Err(format!("that takes {needed} bytes of LDS, and {arch} has {}", arch.resources().lds_bytes))
        }
        _ => Ok(edited),
    }
}

pub fn change_slots(planning: &Planning, loop_op: OpId, read: OpId, more: bool) -> Result<Edited, Refusal> {
    let (mut plan, name, buffer) = subject(planning, loop_op, read)?;
    let present = buffer.slots(&planning.result).ok_or(format!("`{name}` has no ring, as in a loop of one stage"))?;
    let slots = if more { present + 1 } else { present - 1 };
    if slots > MOST_SLOTS {
        return Err(format!("a ring can have at most {MOST_SLOTS} buffers"));
    }
    plan.buffers.insert(name.clone(), slots);
    let edited = Edited::of_plan(planning, loop_op, plan, slots_note(&name, slots)).and_then(within_lds)?;
    // Back at its own number, the plan says nothing of it.
    let plan = LoopPlan::read(&planning.input, &edited.module, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
    Ok(Edited { plan: LoopPlan { buffers: plan.buffers, ..edited.plan }, ..edited })
}

/// The loop's plan, the name that the read's buffer has in that, and the buffer.
fn subject(planning: &Planning, loop_op: OpId, read: OpId) -> Result<(LoopPlan, Name, Buffer), Refusal> {
    let (input, module) = (&*planning.input, &*planning.result);
    let body = Body::new(module, &module.for_loop(loop_op).ok_or("there is no loop to edit")?, input);
    if !body.contains(read) {
        return Err("first put the cursor on a read from LDS".into());
    }
    let own = body[read].name.whole();
    let buffer = Buffer::read_by(module, read).map_err(|why| format!("`{own}` cannot get another buffer: {why}"))?;
    let name = buffer.name(module, &body).unwrap_or(own);
    Ok((LoopPlan::read(input, module, loop_op).ok_or(Plan::NOT_PLANNABLE)?, name, buffer))
}
