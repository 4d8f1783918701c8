//! Moves a load or a read over the edge of the body, into the iteration before or back.

use super::{Edited, Refusal};
use crate::ir::OpId;
use crate::passes::Planning;
use crate::passes::plan::{self, Body, LoopPlan, Member, Plan};

pub fn change(planning: &Planning, loop_op: OpId, op: OpId, wanted: bool) -> Result<Edited, Refusal> {
    let (input, module) = (&*planning.input, &*planning.result);
    let body = Body::new(module, &module.for_loop(loop_op).ok_or("there is no loop to edit")?, input);
    let mut plan = LoopPlan::read(input, module, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
    let is_ahead = body.contains(op) && plan.ahead.contains(&body[op].name);
    if !wanted && !is_ahead {
        return Err("this is the last cluster, and only what runs an iteration ahead can go on to the first".into());
    }
    if !body.contains(op) || !plan::ahead::can_run_ahead(module, op) {
        return Err("this is the first cluster, and only a load, copy, read or wait can run an iteration ahead".into());
    }
    let name = &body[op].name;
    if wanted && is_ahead {
        return Err(format!("`{name}` already runs an iteration ahead"));
    }

    let mut moved = vec![name.clone()];
    moved.extend(plan::ahead::commits_of(module, op).into_iter().map(|commit| body[commit].name.clone()));
    for cluster in &mut plan.clusters {
        cluster.members.retain(|it| !matches!(it, Member::Op(name) | Member::MathBefore(name) if moved.contains(name)));
    }
    let members = moved.iter().cloned().map(Member::Op);
    let note = if wanted {
        plan.clusters.last_mut().expect("a plan has a cluster").members.extend(members);
        plan.ahead.extend(moved);
        format!("run `{name}` an iteration ahead")
    } else {
        plan.clusters[0].members.splice(..0, members);
        plan.ahead.retain(|name| !moved.contains(name));
        format!("run `{name}` in its own iteration")
    };
    Edited::of_plan(planning, loop_op, plan, note)
}
