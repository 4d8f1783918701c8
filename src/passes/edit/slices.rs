//! Doubles or halves the slices of a dot, and cuts the vector work around it.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Edited, Refusal};
use crate::ir::OpId;
use crate::passes::plan::slice::MOST_SLICES;
use crate::passes::plan::{self, Axis, Body, LoopPlan, Member, Name, Plan, Slices};
use crate::passes::{Options, Planning, pingpong};

pub fn change(
    planning: &Planning,
    loop_op: OpId,
    dot: OpId,
    axis: Axis,
    more: bool,
    options: &Options,
) -> Result<Edited, Refusal> {
    let (input, module) = (&*planning.input, &*planning.result);
    let for_loop = module.for_loop(loop_op).ok_or("there is no loop to edit")?;
    let body = Body::new(module, &for_loop, input);
    if !body.contains(dot) {
        return Err("only a dot directly in the loop's body can be sliced".into());
    }
    let name = body[dot].name.whole();
    let mut wanted: BTreeMap<_, _> = body.dots.iter().map(|(name, _, slices)| (name.clone(), *slices)).collect();
    let present = *wanted.get(&name).ok_or("only a dot can be sliced")?;
    let mut slices = present.with(axis, if more { present.along(axis) * 2 } else { present.along(axis) / 2 });
    slices.math &= slices.count() > 1;
    if slices.count() == 0 {
        return Err(format!("`{name}` is not cut along {axis}"));
    }
    if slices.count() > MOST_SLICES {
        return Err(format!("a dot can have at most {MOST_SLICES} slices"));
    }
    let note = slices.instruction(&if wanted.len() == 1 { "the dot".to_owned() } else { format!("`{name}`") });

    let mut afresh = None;
    if axis == Axis::K && slices == Slices::along_k(slices.k) {
        afresh = pingpong::plan_with_slices(input, loop_op, options, slices.k).ok();
    }
    let is_afresh = afresh.is_some();
    let plan = match afresh {
        Some(plan) => plan,
        None => {
            wanted.insert(name.clone(), slices);
            wanted.retain(|_, slices| *slices != Slices::WHOLE);
            let mut plan = LoopPlan::read(input, module, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
            plan.slices = wanted;
            let cut = plan::unordered(input, loop_op, &plan).map_err(|it| it.to_string())?;
            let recut = Recut { old: &body, new: &Body::new(&cut, &for_loop, input), axis };
            leave_views_to_their_users(&mut plan, &body);
            plan.ahead = plan.ahead.iter().flat_map(|name| recut.successors(name)).collect();
            for cluster in &mut plan.clusters {
                cluster.members = cluster.members.iter().flat_map(|member| recut.in_place_of(member)).collect();
            }
            plan
        }
    };
    Ok(Edited { is_afresh, ..recut_as_planned(planning, loop_op, plan, &name, note)? })
}

/// The new parts are not listed, so a `math` member places them, or else their first user.
pub fn toggle_math(planning: &Planning, loop_op: OpId, dot: OpId) -> Result<Edited, Refusal> {
    let (input, module) = (&*planning.input, &*planning.result);
    let body = Body::new(module, &module.for_loop(loop_op).ok_or("there is no loop to edit")?, input);
    if !body.contains(dot) {
        return Err("only a dot directly in the loop's body can be sliced".into());
    }
    let name = body[dot].name.whole();
    let mut plan = LoopPlan::read(input, module, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
    let slices = plan.slices.get_mut(&name).ok_or(format!("first cut `{name}` into slices"))?;
    slices.math = !slices.math;
    let note = if slices.math {
        format!("cut the vector work around `{name}` with its slices")
    } else {
        format!("leave the vector work around `{name}` whole")
    };
    leave_views_to_their_users(&mut plan, &body);
    recut_as_planned(planning, loop_op, plan, &name, note)
}

/// Refuses to say that vector work is cut where none is.
fn recut_as_planned(
    planning: &Planning,
    loop_op: OpId,
    plan: LoopPlan,
    dot: &Name,
    note: String,
) -> Result<Edited, Refusal> {
    let edited = Edited::of_plan(planning, loop_op, plan, note)?;
    let result = LoopPlan::read(&planning.input, &edited.module, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
    let cuts_math = |plan: &LoopPlan| plan.slices.get(dot).is_some_and(|slices| slices.math);
    if cuts_math(&edited.plan) && !cuts_math(&result) {
        return Err(format!("no element-wise work around `{dot}` divides into those slices"));
    }
    Ok(edited)
}

/// The ops that take the parts are about to be numbered anew.
fn leave_views_to_their_users(plan: &mut LoopPlan, body: &Body) {
    for cluster in &mut plan.clusters {
        cluster.members.retain(|member| match member {
            Member::Op(name) => !body.find(name).is_some_and(|op| body[op].is_slice_view),
            _ => true,
        });
    }
}

/// A body before and after one of its dots got twice or half as many slices along an axis.
struct Recut<'a> {
    old: &'a Body,
    new: &'a Body,
    axis: Axis,
}

impl Recut<'_> {
    /// Both halves of a slice take its place. Of two that become one, that is the first read's, or the second dot's.
    fn in_place_of(&self, member: &Member) -> Vec<Member> {
        match member {
            Member::MathBefore(name) => self.successors(name).into_iter().take(1).map(Member::MathBefore).collect(),
            Member::Op(name) => {
                let is_merged = (1..parts(self.old, name).len()).contains(&parts(self.new, name).len());
                let is_dot = self.old.dots.iter().any(|(dot, ..)| *dot == name.whole());
                if is_merged && self.index(name) % 2 != usize::from(is_dot) {
                    return Vec::new();
                }
                self.successors(name).into_iter().map(Member::Op).collect()
            }
            Member::Math | Member::Sync(_) => vec![member.clone()],
        }
    }

    /// The ops that now do an op's work.
    fn successors(&self, name: &Name) -> Vec<Name> {
        let mut successors = parts(self.new, name);
        // A wait that stands for several is merged only when the plan is applied.
        if successors.is_empty() {
            return vec![name.clone()];
        }
        let growth = successors.len().cmp(&parts(self.old, name).len());
        successors.retain(|new| {
            let overlaps = match growth {
                Ordering::Greater => self.index(new) / 2 == self.index(name),
                Ordering::Equal => self.index(new) == self.index(name),
                Ordering::Less => self.index(new) == self.index(name) / 2,
            };
            let mut on_other_axes = new.slice;
            on_other_axes[self.axis as usize] = name.slice[self.axis as usize];
            overlaps && on_other_axes == name.slice
        });
        successors
    }

    fn index(&self, name: &Name) -> usize {
        name.slice[self.axis as usize].unwrap_or(0)
    }
}

/// All the slices of the op that a name belongs to.
fn parts(body: &Body, name: &Name) -> Vec<Name> {
    body.ops.iter().map(|&op| body[op].name.clone()).filter(|other| other.whole() == name.whole()).collect_vec()
}
