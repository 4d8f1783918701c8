//! Finds the layouts that the author of a Gluon kernel has left to the compiler.
//!
//! A layout starts at a seed and spreads through the ops that tie the layouts of their tensors together, both to
//! their results and back to their operands. The seeds of `CoalescedLayout` are the accesses to global memory, and
//! those of `AutoLayout` are the `set_auto_layout` ops, which may themselves ask for a coalesced one.
//!
//! In `store(p + set_auto_layout(arange(0, 64)[:, None] * 4, L), x)`, the product is the seed and gets `L`. So do its
//! two factors, and the range behind `expand_dims` gets the slice of `L` along dimension 1. No conversion is ever
//! added: a tensor that two seeds give different layouts is an error, as is one that no seed reaches.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;

use super::{Context, Decision, DecisionId, coalesce, simplify};
use crate::ir::{Inferred, Module, OpId, OpKind, Result, Role, Value, flow};
use crate::layout::Encoding;

/// Tensors whose layouts determine each other. All the operands have one layout, and all the results have one.
struct Tie {
    op: OpId,
    operands: Vec<Value>,
    results: Vec<Value>,
}

/// A layout that a tensor may get, and the op that suggests it.
struct Proposal {
    value: Value,
    layout: Encoding,
    op: OpId,
    /// False once it has come through an op such as a reshape, where other layouts would have served as well.
    is_forced: bool,
}

/// Whether the module has a layout to infer.
pub fn is_needed(module: &Module) -> bool {
    first_without_layout(module).is_some()
}

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let mut accesses = module.walk();
    accesses.retain(|&op| {
        let op = &module[op];
        op.kind.accesses_pointers() && module.ty(op.address()).inferred() == Some(Inferred::Coalesced)
    });
    let mut seeds = VecDeque::new();
    for (op, layout, decision) in coalesce::choose_layouts(module, &accesses, cx.options)? {
        seeds.push_back(Proposal { value: module[op].address(), layout, op, is_forced: true });
        cx.decide(decision);
    }
    let mut count = spread(module, Inferred::Coalesced, seeds)?;

    let mut setters = module.walk();
    setters.retain(|&op| module[op].kind == OpKind::SetAutoLayout);
    let mut seeds = VecDeque::new();
    for &op in &setters {
        if let Some(layout) = module.ty(module[op].result()).encoding() {
            seeds.push_back(Proposal { value: module[op].source(), layout: layout.clone(), op, is_forced: true });
        }
    }
    count += spread(module, Inferred::Auto, seeds)?;
    for op in setters {
        module.replace_op(op, &[module[op].source()]);
    }

    simplify::remove_dead(module);
    if let Some(op) = first_without_layout(module) {
        let name = module[op].kind.name();
        return Err(module.error(op, format!("the layout of `{name}` cannot be inferred: use `set_auto_layout`")));
    }
    cx.decide(
        Decision::new(DecisionId::InferredLayouts, None).applied(format!("inferred the layouts of {count} tensors")),
    );
    Ok(())
}

fn first_without_layout(module: &Module) -> Option<OpId> {
    module.walk().into_iter().find(|&op| module.defined_types(op).any(|ty| ty.inferred().is_some()))
}

/// Gives a layout to each tensor of this kind that the seeds reach, and returns how many those are.
///
/// What a tie forces goes to the front of the queue, and what it only suggests goes to the back. So all that the seeds
/// force is settled first, and a suggestion that is taken spreads as far as it must before the next is looked at.
fn spread(module: &mut Module, kind: Inferred, mut queue: VecDeque<Proposal>) -> Result<usize> {
    let ties = all_ties(module, kind);
    let mut ties_of: SecondaryMap<Value, Vec<usize>> = SecondaryMap::new();
    for (index, tie) in ties.iter().enumerate() {
        for &value in tie.operands.iter().chain(&tie.results) {
            ties_of[value].push(index);
        }
    }
    let mut layouts: IndexMap<Value, Encoding> = IndexMap::new();
    while let Some(Proposal { value, layout, op, is_forced }) = queue.pop_front() {
        if let Some(settled) = layouts.get(&value) {
            if is_forced && *settled != layout {
                let name = module[op].kind.name();
                return Err(module.error(op, format!("`{name}` needs a tensor in {layout}, but it is in {settled}")));
            }
            continue;
        }
        for tie in ties_of[value].iter().map(|&index| &ties[index]) {
            let is_operand = tie.operands.contains(&value);
            let (same_side, other_side) =
                if is_operand { (&tie.operands, &tie.results) } else { (&tie.results, &tie.operands) };
            for &value in same_side {
                queue.push_front(Proposal { value, layout: layout.clone(), op: tie.op, is_forced });
            }
            let Some(layout) = tie.across(module, &layout, is_operand) else {
                continue;
            };
            for &value in other_side {
                let proposal = Proposal { value, layout: layout.clone(), op: tie.op, is_forced };
                if leaves_a_choice(&module[tie.op].kind) {
                    queue.push_back(Proposal { is_forced: false, ..proposal });
                } else {
                    queue.push_front(proposal);
                }
            }
        }
        layouts.insert(value, layout);
    }
    for (&value, layout) in &layouts {
        module.set_type(value, module.ty(value).with_encoding(layout.clone()));
    }
    Ok(layouts.len())
}

/// Whether several layouts on one side of the op suit a given layout on the other.
fn leaves_a_choice(kind: &OpKind) -> bool {
    matches!(kind, OpKind::Reshape { .. } | OpKind::Trans { .. } | OpKind::Join | OpKind::Split | OpKind::Cat)
}

/// The ties between the tensors of this kind.
fn all_ties(module: &Module, kind: Inferred) -> Vec<Tie> {
    let mut ties = Vec::new();
    for op in module.walk() {
        for slot in flow::slots(module, op) {
            ties.push(Tie { op, operands: slot.incoming(module).collect(), results: slot.values.to_vec() });
        }
        ties.extend(tie_within(module, op));
    }
    for tie in &mut ties {
        tie.operands.retain(|&value| module.ty(value).inferred() == Some(kind));
        tie.results.retain(|&value| module.ty(value).inferred() == Some(kind));
    }
    ties
}

/// `None` for an op that takes its operands in any layouts, and for control flow, which has a tie for each slot.
fn tie_within(module: &Module, id: OpId) -> Option<Tie> {
    use OpKind::*;
    let op = &module[id];
    if op.kind.is_terminator() || op.kind.is_structured_control() || op.kind.is_dot() {
        return None;
    }
    let operands = match op.kind {
        ConvertLayout | SetAutoLayout | Histogram | Print { .. } | Unknown { .. } => return None,
        Gather { .. } => vec![op.index()],
        // Scales that each serve a run of elements have a layout of their own.
        _ if op.find(Role::Scale).is_some_and(|scales| module.ty(scales).shape() != module.ty(op.source()).shape()) => {
            vec![op.source()]
        }
        _ => op.operands.clone(),
    };
    Some(Tie { op: id, operands, results: op.results.clone() })
}

impl Tie {
    /// The layout of one side, given that of the other.
    fn across(&self, module: &Module, layout: &Encoding, is_of_operands: bool) -> Option<Encoding> {
        let from = module.ty(*self.operands.first()?).shape();
        let to = module.ty(*self.results.first()?).shape();
        let kind = &module[self.op].kind;
        if is_of_operands { kind.result_layout(layout, from, to) } else { kind.operand_layout(layout, from, to) }
    }
}
