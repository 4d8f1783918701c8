//! Carrying out a plan: repeating and retyping ops, and putting in the conversions that remain.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::graph::{Frame, Graph, Node, layout_of, unconverted};
use super::plan::Plan;
use crate::ir::{Module, OpId, OpKind, Place, Use, Value, ValueMap};
use crate::layout::Encoding;

#[derive(Default)]
struct Rewriter {
    /// The layout that each tensor operand must have.
    wanted: FxHashMap<Use, Encoding>,
    /// The other values that hold what a value holds.
    twins: SecondaryMap<Value, Vec<Value>>,
    /// The conversions that there were, so that one which is still needed keeps its identity.
    retired: FxHashMap<(Value, Encoding), OpId>,
}

pub fn apply(module: &mut Module, graph: &Graph, plan: Plan) {
    let mut rewriter = Rewriter {
        wanted: plan.taken.into_iter().collect(),
        ..Rewriter::default()
    };
    rewriter.retire_conversions(module, graph);
    for (node, frames) in graph.nodes.iter().zip(&plan.frames) {
        for (run, frame) in frames.iter().enumerate().rev() {
            rewriter.instantiate(module, node, frame, run > 0);
        }
    }
    for op in module.walk() {
        for operand in 0..module[op].operands.len() {
            if let Some(layout) = rewriter.wanted.remove(&Use { op, operand }) {
                module[op].operands[operand] =
                    rewriter.in_layout(module, module[op].operands[operand], layout, op);
            }
        }
    }
}

impl Rewriter {
    fn retire_conversions(&mut self, module: &mut Module, graph: &Graph) {
        for input in graph.nodes.iter().flat_map(|node| &node.inputs) {
            module[input.at.op].operands[input.at.operand] = input.value;
        }
        for op in module.walk() {
            if module[op].kind == OpKind::ConvertLayout {
                let result = module[op].result();
                self.retired.extend(
                    layout_of(module, result)
                        .map(|to| ((unconverted(module, result), to.clone()), op)),
                );
                module.erase(op);
            }
        }
    }

    /// Puts a node, or a copy of it, into a frame.
    fn instantiate(&mut self, module: &mut Module, node: &Node, frame: &Frame, as_copy: bool) {
        let own_uses = node.inputs.iter().map(|input| input.at);
        let (uses, outputs): (Vec<Use>, Vec<Value>) = match &node.slot {
            _ if !as_copy => (own_uses.collect(), node.outputs.clone()),
            Some(slot) => {
                let copy = slot.duplicate(module);
                (copy.sources.to_vec(), copy.values.to_vec())
            }
            None => {
                let op = module
                    .after(node.op)
                    .copy(node.op, &mut ValueMap::default());
                (
                    own_uses.map(|at| Use { op, ..at }).collect(),
                    module[op].results.clone(),
                )
            }
        };
        self.wanted.extend(
            uses.into_iter()
                .zip(node.needs(module, frame).map(|(_, layout)| layout)),
        );
        for (&original, output) in node.outputs.iter().zip(outputs) {
            module.set_type(
                output,
                module.ty(output).with_encoding(frame.outputs.clone()),
            );
            self.twins[original].extend(as_copy.then_some(output));
        }
    }

    /// `value` in `layout`, for `user`. Users come in program order.
    fn in_layout(
        &mut self,
        module: &mut Module,
        value: Value,
        layout: Encoding,
        user: OpId,
    ) -> Value {
        let reaches_user = |twin: Value| {
            module.kind_of(twin) != Some(&OpKind::ConvertLayout)
                || module
                    .defining_block(twin)
                    .is_some_and(|block| module.ancestor_in(block, user).is_some())
        };
        let mut held = [value].into_iter().chain(self.twins[value].iter().copied());
        if let Some(twin) =
            held.find(|&twin| layout_of(module, twin) == Some(&layout) && reaches_user(twin))
        {
            return twin;
        }
        let place = conversion_place(module, value, user);
        let converted = match self.retired.remove(&(value, layout.clone())) {
            Some(op) => {
                module.move_op(op, place);
                module[op].operands[0] = value;
                module[op].result()
            }
            None => module.builder(place, user).convert_layout(value, layout),
        };
        self.twins[value].push(converted);
        converted
    }
}

/// Just before the user, unless that is in a loop and the value is from outside it. Then it is just after the
/// value, so that whatever LDS the conversion needs is free again before the loop takes its own.
fn conversion_place(module: &Module, value: Value, user: OpId) -> Place {
    let is_loop = |op: &OpId| matches!(module[*op].kind, OpKind::For | OpKind::While);
    let repeats = module
        .ancestors(user)
        .skip(1)
        .find(is_loop)
        .is_some_and(|op| !module.is_defined_inside(value, op));
    match (module.defining_op(value), module.defining_block(value)) {
        (Some(op), _) if repeats => Place::After(op),
        (None, Some(block)) if repeats => Place::Start(block),
        _ => Place::Before(user),
    }
}
