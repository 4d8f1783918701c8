//! Writes each buffer's place in LDS into the module, and refuses a kernel that does not fit.

use itertools::Itertools;

use super::plan::offset::{self, has_two_groups};
use super::{Context, Criterion, Decision, DecisionId};
use crate::analysis::clusters::{describe, offset_of};
use crate::analysis::lds::{self, Buffer, Plan};
use crate::ir::{Attr, Module, OpId, OpKind, Result};

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let plan = Plan::of(module)?;
    let arch = cx.options.arch;
    let needed = plan.bytes();
    let available = arch.resources().lds_bytes;
    if let Some(last) = plan.buffers.iter().find(|buffer| buffer.range().end > available) {
        let live = plan.buffers.iter().filter(|other| other.is_live_with(last));
        let parts = live.map(|buffer| format!("{} for {}", buffer.bytes, purpose(module, buffer))).join(", ");
        let message = format!(
            "the kernel needs {needed} bytes of LDS, and {arch} has {available}: {parts}. Try a smaller tile or fewer stages"
        );
        return Err(module.error(last.op, message));
    }
    let mut decision = Decision::new(DecisionId::Allocation, plan.buffers.first().map(|buffer| buffer.op));
    decision.check(Criterion::FitsInLds, true, format!("{needed} bytes fit in the {available} that {arch} has"));
    for buffer in &plan.buffers {
        let mut line = format!("{:?}: {}", buffer.range(), purpose(module, buffer));
        let mut earlier = plan.buffers.iter().take_while(|other| other.op != buffer.op);
        if let Some(dead) = earlier.find(|other| other.shares_bytes_with(buffer)) {
            line += &format!(", in bytes that {} no longer needs", purpose(module, dead));
        }
        decision.note(line);
        module[buffer.op].attrs.set(lds::OFFSET, Attr::i32(buffer.offset as i64));
    }
    module.attrs.set(lds::TOTAL, Attr::i32(needed as i64));
    cx.decide(decision.applied(format!("{needed} bytes of LDS")));
    for for_loop in module.for_loops() {
        warn_of_shared_bytes(module, cx, for_loop.op)?;
    }
    Ok(())
}

/// Triton plans LDS as if all warps were at one op. Planning the loop without its offset shows what it would share.
fn warn_of_shared_bytes(module: &Module, cx: &mut Context, loop_op: OpId) -> Result<()> {
    let inside = module.walk_inside(loop_op);
    let own_buffers = inside.iter().filter(|&&op| lds::offset(module, op).is_some()).count();
    if own_buffers < 2 || offset_of(module, loop_op).is_none() || !has_two_groups(module) {
        return Ok(());
    }
    let mut in_step = module.clone();
    offset::remove(&mut in_step, loop_op);
    let plan = Plan::of(&in_step)?;
    let buffers = plan.buffers.iter().filter(|buffer| inside.contains(&buffer.op));
    if let Some([one, other]) = buffers.array_combinations().find(|[one, other]| one.shares_bytes_with(other)) {
        let version = cx.options.rules;
        let first = purpose(module, one);
        let second = purpose(module, other);
        cx.decide(Decision::new(DecisionId::UnsafeInTriton, other.op).safer_than_triton(
            format!(
                "Triton {version} puts {second} in bytes that {first} has earlier in the loop, \
                 though the offset warp groups can be at both ops at once"
            ),
            "each gets bytes of its own",
        ));
    }
    Ok(())
}

fn purpose(module: &Module, buffer: &Buffer) -> String {
    match module[buffer.op].kind {
        OpKind::LocalAlloc => format!("the {} buffer", module.ty(module[buffer.op].result()).shape().iter().join("×")),
        _ => format!("the scratch of {}", describe(module, buffer.op)),
    }
}
