//! Branches: `scf.if`, `scf.while` and the blocks of a function, and the values that cross them.

use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

use super::{Lowering, Values};
use crate::codegen::ssa::{BlockId, Edge, Exit, Ty, Val};
use crate::ir::{self, OpId, OpKind, Result, Type, Value};
use crate::layout::Encoding;

/// How a value's elements are grouped into block parameters.
#[derive(Clone, Copy)]
pub(super) struct Bundling {
    pub element: Ty,
    pub elements: usize,
    per_parameter: usize,
}

impl Bundling {
    pub fn single(element: Ty) -> Self {
        Bundling { element, elements: 1, per_parameter: 1 }
    }

    fn parameter_type(self) -> Ty {
        match self.per_parameter {
            1 => self.element,
            count if self.element.bits() < 32 => Ty::raw(self.element.bits() * count),
            count => self.element.times(count),
        }
    }
}

impl Lowering<'_> {
    /// An accumulator crosses a branch as the vectors that its instruction takes, and small elements stay packed.
    pub(super) fn bundling(&mut self, value: Value) -> Result<Bundling> {
        let ty = self.module.ty(value);
        let (element, elements) = match ty {
            Type::Token => (Ty::I32, 0),
            Type::MemDesc(_) => (Ty::I32, 2),
            _ => (self.element_type(value)?, self.layout(value)?.registers()),
        };
        let per_parameter = match ty.encoding() {
            _ if element == Ty::I1 => 1,
            _ if element.bits() < 32 => 32 / element.bits(),
            Some(Encoding::Mfma(mfma)) if element != Ty::I64 => (mfma.m * mfma.n) >> self.lane_bits,
            Some(Encoding::Wmma(_)) if element != Ty::I64 => 8,
            _ => 1,
        };
        Ok(Bundling { element, elements, per_parameter: per_parameter.min(elements).max(1) })
    }

    /// The arguments that pass a value's elements to a block.
    pub(super) fn bundle(&mut self, bundling: Bundling, values: &[Val]) -> Vec<Val> {
        values.chunks(bundling.per_parameter).map(|group| self.graph.pack(group, bundling.parameter_type())).collect()
    }

    /// Adds a value's parameters to a block, and gives its elements there.
    pub(super) fn receive(&mut self, block: BlockId, bundling: Bundling, divergent: bool) -> Vec<Val> {
        let mut elements = Vec::new();
        for _ in 0..bundling.elements / bundling.per_parameter {
            let parameter = self.graph.param(block, bundling.parameter_type(), divergent);
            elements.extend(self.graph.unpack(parameter, bundling.element));
        }
        elements
    }

    /// An edge that passes `values`, which have the types of `receivers`.
    fn edge(&mut self, to: BlockId, receivers: &[Value], values: &[Values]) -> Result<Edge> {
        let mut args = Vec::new();
        for (&receiver, values) in receivers.iter().zip(values) {
            let bundling = self.bundling(receiver)?;
            args.extend(self.bundle(bundling, values));
        }
        Ok(Edge { to, args })
    }

    fn enter_with(&mut self, block: BlockId, receivers: &[Value]) -> Result<()> {
        self.graph.enter(block);
        for &receiver in receivers {
            let bundling = self.bundling(receiver)?;
            let elements = self.receive(block, bundling, self.module.ty(receiver).is_tensor());
            self.set(receiver, elements);
        }
        Ok(())
    }

    fn region(&mut self, index: usize) -> Result<Vec<Values>> {
        match self.current().regions.get(index).map_or(&[][..], Vec::as_slice) {
            [] => Ok(Vec::new()),
            [block] => self.block(*block),
            _ => Err(self.error("one of its regions has several blocks")),
        }
    }

    pub(super) fn conditional(&mut self) -> Result<()> {
        let op = self.current();
        let condition = self.scalar(op.operands[0]);
        if let Some(known) = self.graph.constant(condition) {
            let results = self.region(usize::from(known == 0))?;
            self.set_all(&op.results, results);
            return Ok(());
        }
        let before = self.graph.current;
        let arms = [self.graph.arm(before), self.graph.arm(before)];
        self.graph.close(before, Exit::Branch(condition, arms.map(Edge::bare)));
        let join = self.graph.join(before);
        let mut lower_arm = |index: usize| -> Result<_> {
            self.graph.enter(arms[index]);
            Ok((self.region(index)?, self.graph.current, Edge::bare(join)))
        };
        let mut ends = [lower_arm(0)?, lower_arm(1)?];
        self.graph.enter(join);
        for (index, &result) in op.results.iter().enumerate() {
            let [then, otherwise] = [0, 1].map(|arm| ends[arm].0[index].clone());
            if then == otherwise {
                self.set(result, then);
                continue;
            }
            let bundling = self.bundling(result)?;
            let divergent = then.iter().chain(&*otherwise).any(|&value| self.graph[value].divergent);
            ends[0].2.args.extend(self.bundle(bundling, &then));
            ends[1].2.args.extend(self.bundle(bundling, &otherwise));
            let merged = self.receive(join, bundling, divergent);
            self.set(result, merged);
        }
        ends.into_iter().for_each(|(_, end, edge)| self.graph.close(end, Exit::Jump(edge)));
        Ok(())
    }

    /// Whether `select(condition, then, otherwise)` only repeats the choice of the `scf.if` that gave `then`,
    /// as it does after a pipelined loop.
    pub(super) fn repeats_conditional(&self, condition: Value, then: Value, otherwise: Value) -> bool {
        let ir::Def::Result(op, index) = self.module.def(then) else {
            return false;
        };
        let op = &self.module[op];
        let yielded = op.entry(1).and_then(|block| self.module[block].terminator());
        op.kind == OpKind::If
            && op.operands[0] == condition
            && yielded.is_some_and(|end| self.module[end].operands[index] == otherwise)
    }

    pub(super) fn is_innermost_loop(&self) -> bool {
        !self
            .module
            .walk_inside(self.op)
            .into_iter()
            .any(|op| self.module[op].kind.is_loop())
    }

    pub(super) fn while_loop(&mut self) -> Result<()> {
        let op = self.current();
        let (Some(test), Some(body)) = (op.entry(0), op.entry(1)) else {
            return Err(self.error("it lacks a region"));
        };
        let carried = &self.module[test].arguments;
        let before = self.graph.current;
        let header = self.graph.header(before, self.is_innermost_loop());
        let entry = self.edge(header, carried, &self.all(&op.operands))?;
        self.graph.close(before, Exit::Jump(entry));

        self.enter_with(header, carried)?;
        let mut passed = self.region(0)?;
        let condition = passed.remove(0)[0];
        let tested = self.graph.current;
        let (again, after) = (self.graph.arm(tested), self.graph.join(before));
        let leave = self.edge(after, &op.results, &passed)?;
        self.graph.close(tested, Exit::Branch(condition, [Edge::bare(again), leave]));

        self.graph.enter(again);
        self.set_all(&self.module[body].arguments, passed);
        let next = self.region(1)?;
        let back = self.edge(header, carried, &next)?;
        self.graph.close(self.graph.current, Exit::Jump(back));
        self.enter_with(after, &op.results)
    }

    /// Lowers the blocks of a function, each after those that dominate it.
    pub(super) fn function(&mut self, function: OpId) -> Result<()> {
        let module = self.module;
        let entry = module[function].entry(0).ok_or_else(|| self.error("it has no body"))?;
        let mut flow = DiGraphMap::<ir::BlockId, ()>::new();
        flow.add_node(entry);
        for block in module[function].blocks() {
            flow.extend(
                module[block].terminator().iter().flat_map(|&end| &module[end].successors).map(|&to| (block, to)),
            );
        }
        let dominators = dominators::simple_fast(&flow, entry);
        let order: Vec<_> = DfsPostOrder::new(&flow, entry).iter(&flow).collect();
        let starts: FxHashMap<_, _> = order.iter().map(|&block| (block, self.graph.arm(self.graph.current))).collect();
        let mut ends = FxHashMap::default();
        for &block in order.iter().rev() {
            if let Some(dominator) = dominators.immediate_dominator(block) {
                self.graph.blocks[starts[&block]].dominator = Some(ends[&dominator]);
                self.enter_with(starts[&block], &module[block].arguments)?;
            }
            let operands = self.block(block)?;
            ends.insert(block, self.graph.current);
            if let Some(terminator) = module[block].terminator() {
                self.visit(terminator);
                self.branch(&starts, &operands)?;
            }
        }
        Ok(())
    }

    fn branch(&mut self, starts: &FxHashMap<ir::BlockId, BlockId>, operands: &[Values]) -> Result<()> {
        let (module, end) = (self.module, self.graph.current);
        let exit = match self.current().successors[..] {
            [to] => Exit::Jump(self.edge(starts[&to], &module[to].arguments, operands)?),
            [then, otherwise] => {
                // Each edge has a block of its own, as both may lead to one place with different values.
                let arms = [self.graph.arm(end), self.graph.arm(end)];
                let (first, second) = operands[1..].split_at(module[then].arguments.len());
                for (arm, to, values) in [(arms[0], then, first), (arms[1], otherwise, second)] {
                    self.graph.enter(arm);
                    let edge = self.edge(starts[&to], &module[to].arguments, values)?;
                    self.graph.close(arm, Exit::Jump(edge));
                }
                Exit::Branch(operands[0][0], arms.map(Edge::bare))
            }
            _ => Exit::Return,
        };
        self.graph.close(end, exit);
        Ok(())
    }
}
