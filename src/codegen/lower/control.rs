//! Branches: `scf.if`, `scf.while` and the blocks of a function, and the values that cross them.

use itertools::{chain, izip};
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

use super::{Lowering, Values};
use crate::codegen::ssa::{BlockId, Edge, Exit, Op, Ty, Val};
use crate::codegen::tuning::PLAIN_REGISTERS;
use crate::ir::{self, OpId, OpKind, Result, Type, Use, Value};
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

    pub fn unpacked(self) -> Self {
        Bundling { per_parameter: 1, ..self }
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

    /// The region runs once, so its ops are lowered where it stands.
    pub(super) fn execute_region(&mut self) -> Result<()> {
        let results = self.region(0)?;
        self.set_all(&self.current().results, results);
        Ok(())
    }

    pub(super) fn conditional(&mut self) -> Result<()> {
        let op = self.current();
        let condition = self.scalar(op.condition());
        if let Some(known) = self.graph.constant(condition) {
            let results = if known == 0 { self.otherwise(self.graph.current)? } else { self.region(0)? };
            self.set_all(&op.results, results);
            return Ok(());
        }
        let before = self.graph.current;
        let arm = self.graph.arm(before);
        let join = self.graph.join(before);
        // An `else` that only yields gets no block. Of two arms LLVM makes two branches in a row, with the values of
        // both in registers between them.
        let has_else = op.entry(1).is_some_and(|block| self.module[block].ops().len() > 1);
        let other_arm = has_else.then(|| self.graph.arm(before));
        self.graph.enter(arm);
        let then = self.region(0)?;
        let then_end = self.graph.current;
        if let Some(arm) = other_arm {
            self.graph.enter(arm);
        }
        let otherwise = self.otherwise(before)?;
        let other_end = self.graph.current;

        self.graph.enter(join);
        let [then_edge, mut other_edge] = self.merge(condition, &then, &otherwise)?;
        self.graph.close(then_end, Exit::Jump(then_edge));
        if let Some(arm) = other_arm {
            self.graph.close(other_end, Exit::Jump(std::mem::replace(&mut other_edge, Edge::bare(arm))));
        }
        self.graph.close(before, Exit::Branch(condition, [Edge::bare(arm), other_edge]));
        Ok(())
    }

    /// Lowers the `else` of a conditional that stands at the end of `before`, and gives its results.
    fn otherwise(&mut self, before: BlockId) -> Result<Vec<Values>> {
        let mut results = self.region(1)?;
        for (&result, values) in self.current().results.iter().zip(&mut results) {
            if let Some(instead) = self.overridden_else(result) {
                self.graph.release(before, values);
                *values = self.get(instead);
            }
        }
        Ok(results)
    }

    /// Sets a conditional's results in the current block, and gives the edges into it from the two arms.
    fn merge(&mut self, condition: Val, then: &[Values], otherwise: &[Values]) -> Result<[Edge; 2]> {
        let join = self.graph.current;
        let mut edges = [join; 2].map(Edge::bare);
        for (&result, then, otherwise) in izip!(&self.current().results, then, otherwise) {
            if let Some(chosen) = self.choose_for_free(condition, then, otherwise) {
                self.set(result, chosen);
                continue;
            }
            let bundling = self.bundling(result)?;
            let divergent = chain!(&**then, &**otherwise, [&condition]).any(|&value| self.graph[value].divergent);
            edges[0].args.extend(self.bundle(bundling, then));
            edges[1].args.extend(self.bundle(bundling, otherwise));
            let mut merged = self.receive(join, bundling, divergent);
            if self.fills_plain_registers(result, bundling) {
                merged = self.in_accumulation_registers(bundling, &merged);
            }
            self.set(result, merged);
        }
        Ok(edges)
    }

    /// Whether a value is an accumulator that only a warp with a SIMD to itself can hold, in its accumulation registers.
    fn fills_plain_registers(&self, value: Value, bundling: Bundling) -> bool {
        matches!(self.module.ty(value).encoding(), Some(Encoding::Mfma(_)))
            && bundling.element.bits() == 32
            && bundling.elements >= PLAIN_REGISTERS
            && self.warp_bits <= 2
            && !self.accumulators.some_in_vgprs
    }

    /// Where two paths join, LLVM would take the whole accumulator to the plain registers that its users want, and spill.
    fn in_accumulation_registers(&mut self, bundling: Bundling, values: &[Val]) -> Vec<Val> {
        let mut elements = Vec::new();
        for tile in self.bundle(bundling, values) {
            let tile = self.graph.pure(Op::InClass('a'), self.graph.ty(tile), &[tile]);
            elements.extend(self.graph.unpack(tile, bundling.element));
        }
        elements
    }

    /// A conditional's result without its branch, where both arms do the same work: their values are equal, or a
    /// fixed distance apart, as when a loop picks one of two base pointers.
    fn choose_for_free(&mut self, condition: Val, then: &[Val], otherwise: &[Val]) -> Option<Vec<Val>> {
        let graph = &mut self.graph;
        for (&then, &otherwise) in then.iter().zip(otherwise).filter(|(then, otherwise)| then != otherwise) {
            if !matches!(graph.ty(then), Ty::I32 | Ty::I64) || !graph[then].divergent {
                return None;
            }
            let distance = graph.sub(then, otherwise);
            if !graph.is_invariant(distance) || graph[distance].divergent {
                return None;
            }
        }
        Some(then.iter().zip(otherwise).map(|(&then, &otherwise)| graph.select(condition, then, otherwise)).collect())
    }

    /// After a pipelined loop, a guarded dot's result goes to a `select` on the same condition alone. If the `scf.if`
    /// gives that select's other value in place of its own, only one accumulator need be in registers.
    pub(super) fn overridden_else(&self, result: Value) -> Option<Value> {
        let module = self.module;
        let conditional = module.defining_op(result).filter(|&op| module[op].kind == OpKind::If)?;
        let [Use { op: user, .. }] = self.uses[result][..] else {
            return None;
        };
        let select = &module[user];
        let block = module.block_of(conditional);
        if select.kind != OpKind::Select || module.block_of(user) != block {
            return None;
        }
        if select.condition() != module[conditional].condition() || select.if_true() != result {
            return None;
        }
        // The other value must exist by the time of the `scf.if`.
        if let Some(maker) = module.defining_op(select.if_false())
            && module.block_of(maker) == block
            && module.position(maker) >= module.position(conditional)
        {
            return None;
        }
        Some(select.if_false())
    }

    pub(super) fn is_innermost_loop(&self) -> bool {
        !self.module.walk_inside(self.op).into_iter().any(|op| self.module[op].kind.is_loop())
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
        let again = self.graph.arm(tested);
        let after = self.graph.join(before);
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
        let module = self.module;
        let end = self.graph.current;
        let exit = match self.current().successors[..] {
            [to] => Exit::Jump(self.edge(starts[&to], &module[to].arguments, operands)?),
            [then, otherwise] => {
                // Each edge has a block of its own, as both may lead to one place with different values.
                let arms = [self.graph.arm(end), self.graph.arm(end)];
                let passed = self.all(self.current().variadic());
                let (first, second) = passed.split_at(module[then].arguments.len());
                for (arm, to, values) in [(arms[0], then, first), (arms[1], otherwise, second)] {
                    self.graph.enter(arm);
                    let edge = self.edge(starts[&to], &module[to].arguments, values)?;
                    self.graph.close(arm, Exit::Jump(edge));
                }
                Exit::Branch(self.scalar(self.current().condition()), arms.map(Edge::bare))
            }
            _ => Exit::Return,
        };
        self.graph.close(end, exit);
        Ok(())
    }
}
