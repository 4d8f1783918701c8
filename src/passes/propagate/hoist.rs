//! Moving a conversion up past element-wise work, by unpinning that work.
//!
//! In `y = extf(x)`, a layout that reaches `x` pins `extf`, so a user that wants another layout gets a conversion of `y`.
//! Unpinned, `extf` runs in whatever layout its user wants, and the conversion lands on `x`.

use indexmap::IndexSet;
use itertools::Itertools;

use super::graph::{Freedom, Input, Node, is_matrix, layout_of, moves_no_data};
use super::plan::Planner;
use crate::ir::{Module, OpKind, Role, Value};
use crate::layout::Encoding;
use crate::passes::{Criterion, Decision, DecisionId};

/// The work that leads to a value without moving data between threads, and the values that it starts from.
#[derive(Default)]
struct Chain {
    nodes: IndexSet<usize>,
    leaves: IndexSet<Value>,
}

/// Whether a node is a matrix instruction, or unpacks an operand of one.
fn feeds_matrix_unit(module: &Module, node: &Node) -> bool {
    let Some(&output) = node.outputs.first() else {
        return false;
    };
    match layout_of(module, output) {
        _ if node.freedom != Freedom::Fixed => false,
        Some(Encoding::DotOperand { parent, .. }) => is_matrix(parent),
        Some(layout) => is_matrix(layout) && module[node.op].kind.is_dot(),
        None => false,
    }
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
        let mut decisions = Vec::new();
        for node in &self.graph.nodes {
            if !feeds_matrix_unit(self.module, node) {
                continue;
            }
            for input in &node.inputs {
                if !self.module[node.op].has_role_at(input.at.operand, Role::Accumulator) {
                    decisions.extend(self.hoist_operand(input));
                }
            }
        }
        decisions
    }

    /// `None` if there is no work between the operand and a load.
    fn hoist_operand(&mut self, input: &Input) -> Option<Decision> {
        let chain = self.chain_to(input.value, |_| true);
        let mut loads = 0;
        let mut others = IndexSet::new();
        for &leaf in &chain.leaves {
            match self.module.kind_of(leaf) {
                Some(OpKind::Constant(_)) => {}
                Some(OpKind::Load { .. }) => loads += 1,
                Some(kind) => _ = others.insert(kind.name()),
                None => _ = others.insert("a block argument"),
            }
        }
        if chain.nodes.is_empty() || loads == 0 {
            return None;
        }
        let ops = chain.nodes.len();
        let operand = input.at.operand;
        let mut decision = Decision::new(DecisionId::HoistConversion, input.at.op);
        if !others.is_empty() {
            let others = others.iter().join(", ");
            decision.check(
                Criterion::FromLoadsAlone,
                false,
                format!("its {ops} ops must start from loads and constants alone, but also use {others}"),
            );
            return Some(decision.declined(format!("operand {operand} is converted after the work on it")));
        }
        decision.check(
            Criterion::FromLoadsAlone,
            true,
            format!("its {ops} ops start from {loads} loads and from constants alone"),
        );
        self.unpin(&chain);
        Some(decision.applied(format!("operand {operand} is converted as loaded, before the work on it")))
    }

    /// Converts before a value is widened rather than after, where nothing else needs the work in its old layout.
    /// `conversions` has an entry for each user that wants one.
    pub fn hoist_to_narrower(&mut self, conversions: &[(Value, Encoding)]) {
        let requests = conversions.iter().counts();
        for conversion @ (value, layout) in conversions {
            if matches!(layout, Encoding::DotOperand { .. }) {
                continue;
            }
            let chain = self.chain_to(*value, |index| self.pinned[index].is_some());
            let pinned_leaves = chain.leaves.iter().filter(|&&leaf| self.home(leaf).is_some());
            let bytes_if_hoisted: usize = pinned_leaves.map(|&leaf| self.module.ty(leaf).bytes()).sum();
            let serves_only_this = self.outside_users(&chain) == requests[conversion];
            if serves_only_this && bytes_if_hoisted < self.module.ty(*value).bytes() {
                self.unpin(&chain);
            }
        }
    }

    fn outside_users(&self, chain: &Chain) -> usize {
        let outputs = chain.nodes.iter().flat_map(|&index| &self.graph.nodes[index].outputs);
        let users = outputs.flat_map(|&output| &self.graph.consumers[output]);
        users.filter(|user| !chain.nodes.contains(*user)).count()
    }
}
