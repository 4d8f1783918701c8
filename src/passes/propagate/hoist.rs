//! Moving a conversion up past element-wise work, by unpinning that work.

use indexmap::IndexSet;
use itertools::Itertools;

use super::graph::{Freedom, Node, is_matrix, layout_of, moves_no_data};
use super::plan::Planner;
use crate::ir::{Module, OpKind, Role, Value};
use crate::layout::Encoding;
use crate::passes::Decision;

/// The work that leads to a value without moving data between threads, and the values that it starts from.
#[derive(Default)]
struct Chain {
    nodes: IndexSet<usize>,
    leaves: IndexSet<Value>,
}

/// Whether a node is a matrix instruction, or unpacks an operand of one.
fn feeds_matrix_unit(module: &Module, node: &Node) -> bool {
    node.freedom == Freedom::Fixed
        && node.outputs.first().and_then(|&output| layout_of(module, output)).is_some_and(|layout| match layout {
            Encoding::DotOperand { parent, .. } => is_matrix(parent),
            _ => is_matrix(layout) && module[node.op].kind.is_dot(),
        })
}

impl Planner<'_> {
    /// Walks back from `value` through the nodes that move no data and that `includes` accepts.
    fn chain_to(&self, value: Value, includes: impl Fn(usize) -> bool) -> Chain {
        let mut chain = Chain::default();
        let mut open = vec![value];
        while let Some(value) = open.pop() {
            let Some(index) = self.graph.producer[value] else {
                chain.leaves.insert(value);
                continue;
            };
            let node = &self.graph.nodes[index];
            let is_local = node.freedom == Freedom::Repeatable && moves_no_data(&self.module[node.op].kind);
            if !is_local || !includes(index) {
                chain.leaves.insert(value);
            } else if chain.nodes.insert(index) {
                open.extend(node.inputs.iter().map(|input| input.value));
            }
        }
        chain
    }

    fn unpin(&mut self, chain: &Chain) {
        for &index in &chain.nodes {
            self.pinned[index] = None;
        }
    }

    /// Converts a matrix operand as soon as it is loaded, so that the pipeliner can make LDS do the converting.
    pub fn hoist_to_loads(&mut self) -> Vec<Decision> {
        let (module, graph) = (self.module, self.graph);
        let mut decisions = Vec::new();
        for node in graph.nodes.iter().filter(|node| feeds_matrix_unit(module, node)) {
            let is_accumulator =
                |operand| module[node.op].kind.is_dot() && module[node.op].has_role_at(operand, Role::Accumulator);
            for input in node.inputs.iter().filter(|input| !is_accumulator(input.at.operand)) {
                let chain = self.chain_to(input.value, |_| true);
                let sources = chain.leaves.iter().map(|&leaf| module.kind_of(leaf));
                let sources = sources.filter(|kind| !matches!(kind, Some(OpKind::Constant(_))));
                let (loads, others): (Vec<_>, Vec<_>) =
                    sources.partition(|kind| matches!(kind, Some(OpKind::Load { .. })));
                if chain.nodes.is_empty() || loads.is_empty() {
                    continue;
                }
                let others =
                    others.iter().map(|kind| kind.map_or("a block argument", OpKind::name)).unique().join(", ");
                let (operand, ops) = (input.at.operand, chain.nodes.len());
                let mut decision = Decision::about(node.op);
                let text = match others.as_str() {
                    "" => format!("its {ops} ops start from {} loads and from constants alone", loads.len()),
                    _ => format!("its {ops} ops must start from loads and constants alone, but also use {others}"),
                };
                decisions.push(if decision.prefer(others.is_empty(), text) {
                    self.unpin(&chain);
                    decision.applied(format!("operand {operand} is converted as loaded, before the work on it"))
                } else {
                    decision.declined(format!("operand {operand} is converted after the work on it"))
                });
            }
        }
        decisions
    }

    /// Converts before a value is widened rather than after, where nothing else needs the work in its old layout.
    pub fn hoist_to_narrower(&mut self, conversions: &[(Value, Encoding)]) {
        let requests = conversions.iter().counts();
        for conversion in conversions {
            let (value, layout) = conversion;
            let chain = self.chain_to(*value, |index| self.pinned[index].is_some());
            let pinned_leaves = chain.leaves.iter().filter(|&&leaf| self.home(leaf).is_some());
            let moved: usize = pinned_leaves.map(|&leaf| self.module.ty(leaf).bytes()).sum();
            let outputs = chain.nodes.iter().flat_map(|&index| &self.graph.nodes[index].outputs);
            let users = outputs.flat_map(|&output| &self.graph.consumers[output]);
            // The chain is private if its only outside users are those that want this conversion.
            let converted = requests[conversion];
            let is_private = users.filter(|user| !chain.nodes.contains(*user)).count() == converted;
            if is_private && moved < self.module.ty(*value).bytes() && !matches!(layout, Encoding::DotOperand { .. }) {
                self.unpin(&chain);
            }
        }
    }
}
