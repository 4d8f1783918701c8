//! Carrying out a plan: repeating and retyping ops, and putting in the conversions that remain.
//!
//! The plan gives each node a list of *frames*. A frame is a layout for the node's inputs and one for its outputs, and
//! the node is computed once in each. There are three steps:
//!
//! 1. Take out every conversion.
//! 2. Give each node its first frame, and make a copy of it for each further one. Note the layout that every operand
//!    then needs. The operands still name the original values.
//! 3. Point each operand at the value or copy that has its layout, or else at a conversion.
//!
//! For example, let `offsets` be wanted in a load's layout and in a dot's. It has two frames, so step 2 makes a copy, and
//! in step 3 each user finds its own. A loaded tile has only the load's layout, so its dot gets a conversion.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::graph::{Frame, Graph, Node, layout_of};
use super::plan::Plan;
use crate::ir::{Def, Module, OpId, OpKind, Place, Role, Use, Value, ValueMap};
use crate::layout::Encoding;
use crate::passes::conversions::{self, unconverted};

#[derive(Default)]
struct Rewriter {
    /// The layout that each tensor operand must have.
    wanted: FxHashMap<Use, Encoding>,
    /// The same elements as a value, computed in other layouts.
    copies: SecondaryMap<Value, Vec<Value>>,
    /// One conversion for each value and layout. An old one is erased, and is put back if it is needed again, so that a
    /// diff of the pass shows it as kept.
    conversions: FxHashMap<(Value, Encoding), OpId>,
}

pub fn apply(module: &mut Module, graph: &Graph, plan: Plan) {
    let mut rewriter = Rewriter { wanted: plan.taken.into_iter().collect(), ..Rewriter::default() };
    rewriter.retire_conversions(module, graph);
    for (node, frames) in graph.nodes.iter().zip(&plan.frames) {
        // The copies come first, so that they are made of the node before it is retyped.
        for (index, frame) in frames.iter().enumerate().rev() {
            let as_copy = index > 0;
            rewriter.instantiate(module, node, frame, as_copy);
        }
    }
    for op in module.walk() {
        for operand in 0..module[op].operands.len() {
            let at = Use { op, operand };
            if let Some(layout) = rewriter.wanted.remove(&at) {
                let converted = rewriter.in_layout(module, module.used(at), layout, op);
                module.set_used(at, converted);
            }
        }
    }
}

impl Rewriter {
    /// Makes every node read its inputs unconverted, and sets the conversions aside for reuse.
    fn retire_conversions(&mut self, module: &mut Module, graph: &Graph) {
        for input in graph.nodes.iter().flat_map(|node| &node.inputs) {
            module.set_used(input.at, input.value);
        }
        for op in conversions::all(module) {
            let result = module[op].result();
            if let Some(layout) = layout_of(module, result) {
                self.conversions.insert((unconverted(module, result), layout.clone()), op);
            }
            module.erase(op);
        }
    }

    /// Gives the outputs of a node, or of a new copy of it, the frame's layout, and notes what its inputs then need.
    fn instantiate(&mut self, module: &mut Module, node: &Node, frame: &Frame, as_copy: bool) {
        let own_uses = node.inputs.iter().map(|input| input.at);
        let (uses, outputs): (Vec<Use>, Vec<Value>) = match &node.slot {
            _ if !as_copy => (own_uses.collect(), node.outputs.clone()),
            // A copy of a value that a loop carries or a branch yields is one more such value of the same op.
            Some(slot) => {
                let copy = slot.duplicate(module);
                (copy.sources.to_vec(), copy.values.to_vec())
            }
            None => {
                let op = module.after(node.op).copy(node.op, &mut ValueMap::default());
                (own_uses.map(|at| Use { op, ..at }).collect(), module[op].results.clone())
            }
        };
        self.wanted.extend(uses.into_iter().zip(node.needs(module, frame).map(|(_, layout)| layout)));
        for (&original, output) in node.outputs.iter().zip(outputs) {
            module.set_type(output, module.ty(output).with_encoding(frame.outputs.clone()));
            if as_copy {
                self.copies[original].push(output);
            }
        }
    }

    /// `value` in `layout`, for `user`. Users come in program order.
    fn in_layout(&mut self, module: &mut Module, value: Value, layout: Encoding, user: OpId) -> Value {
        let mut made = [value].into_iter().chain(self.copies[value].iter().copied());
        if let Some(copy) = made.find(|&copy| layout_of(module, copy) == Some(&layout)) {
            return copy;
        }
        let key = (value, layout);
        let op = match self.conversions.get(&key) {
            Some(&earlier) => earlier,
            None => {
                let ty = module.ty(value).with_encoding(key.1.clone());
                module.before(user).op(OpKind::ConvertLayout, &[value], [ty])
            }
        };
        module[op].set(Role::Source, value);
        if !module.is_live(op) {
            module.move_op(op, Place::Before(user));
        }
        // A conversion that was placed for an earlier user may stand in a branch or a loop that this user is not in.
        let reaches_user = module.ancestor_in(module.block_of(op), user).is_some();
        // One that serves a loop should run once, and free its scratch in LDS before the loop's buffers are allocated.
        let serves_loop = runs_repeatedly(module, value, user) || follows_allocation(module, value, user);
        // Right after the value is a place that suits both.
        if serves_loop || !reaches_user {
            match module.def(value) {
                Def::Result(maker, _) => module.move_op(op, Place::After(maker)),
                Def::Argument(block, _) => module.move_op(op, Place::Start(block)),
            }
        }
        self.conversions.insert(key, op);
        module[op].result()
    }
}

/// Whether `user` is a loop that starts from `value`, and an empty buffer is allocated between the two, as the
/// pipeliner's ring buffers are.
fn follows_allocation(module: &Module, value: Value, user: OpId) -> bool {
    if !module[user].kind.is_loop() {
        return false;
    }
    let earlier = &module[module.block_of(user)].ops()[..module.position(user)];
    for &op in earlier.iter().rev() {
        if module[op].results.contains(&value) {
            return false;
        }
        if module[op].kind == OpKind::LocalAlloc && module[op].operands.is_empty() {
            return true;
        }
    }
    false
}

/// Whether `user` is in a loop that `value` comes from outside of.
fn runs_repeatedly(module: &Module, value: Value, user: OpId) -> bool {
    let innermost_loop = module.ancestors(user).skip(1).find(|&op| module[op].kind.is_loop());
    innermost_loop.is_some_and(|op| !module.is_defined_inside(value, op))
}
