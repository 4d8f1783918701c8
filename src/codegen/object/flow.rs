//! The control flow of the disassembled code.

use petgraph::algo::{has_path_connecting, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, DfsPostOrder, Reversed};

use super::{CodeObject, Instruction};

type Graph = DiGraphMap<usize, ()>;

/// Loops nested deeper than this count as part of the one around them.
const MAX_DEPTH: usize = 8;

/// A cycle of the control flow.
#[derive(Debug, Clone)]
pub struct Loop {
    /// The instruction that each trip starts at.
    pub header: usize,
    /// Its instructions in address order, those of inner loops included.
    pub body: Vec<usize>,
}

impl Loop {
    pub fn contains(&self, index: usize) -> bool {
        self.body.binary_search(&index).is_ok()
    }
}

impl CodeObject {
    /// Every loop, each before those inside it.
    ///
    /// The strongly connected components of the control flow are the outermost loops. Cutting the edges into their
    /// headers opens them, so that the components which remain are the loops one level further in.
    pub fn loops(&self) -> Vec<Loop> {
        let mut graph = self.control_flow();
        let mut loops = Vec::new();
        for _ in 0..MAX_DEPTH {
            let outer = loops.len();
            for mut body in kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
                body.sort_unstable();
                let header = first_entered(&graph, &body);
                loops.push(Loop { header, body });
            }
            if loops.len() == outer {
                break;
            }
            for &Loop { header, .. } in &loops[outer..] {
                let sources: Vec<_> = graph.neighbors_directed(header, petgraph::Incoming).collect();
                for from in sources {
                    graph.remove_edge(from, header);
                }
            }
        }
        loops
    }

    /// Each instruction's place in an order in which it comes before those that it leads to, back edges apart. Addresses
    /// do not give that, since LLVM moves blocks about.
    pub fn flow_order(&self) -> Vec<usize> {
        let count = self.instructions.len();
        let graph = self.control_flow();
        let mut order = vec![count; count];
        let mut search = DfsPostOrder::new(&graph, self.entry);
        let mut place = count;
        while let Some(index) = search.next(&graph) {
            place -= 1;
            order[index] = place;
        }
        order
    }

    /// The loops that other warps of a workgroup may run while some run `chosen`.
    ///
    /// Hand-written kernels often give each half of their warps a copy of the main loop, and specialised warps have a
    /// loop that only loads. Neither loop leads to the other, and they meet at the same number of barriers.
    pub fn loops_beside(&self, chosen: &Loop) -> Vec<Loop> {
        let count = |the_loop: &Loop, is_counted: fn(&Instruction) -> bool| {
            the_loop.body.iter().filter(|&&index| is_counted(&self.instructions[index])).count()
        };
        let barriers = count(chosen, Instruction::is_barrier);
        let matrix = count(chosen, Instruction::is_matrix);
        let forward = self.forward_flow();
        let mut others = self.loops();
        others.retain(|other| {
            let other_matrix = count(other, Instruction::is_matrix);
            let is_copy = matrix > 0 && other_matrix == matrix;
            let only_loads = barriers > 0 && other_matrix == 0;
            (is_copy || only_loads)
                && count(other, Instruction::is_barrier) == barriers
                && !has_path_connecting(&forward, chosen.header, other.header, None)
                && !has_path_connecting(&forward, other.header, chosen.header, None)
        });
        others
    }

    /// For each branch of which only one way leads into one of the loops or stays in it, whether that is the jump.
    pub fn route_into(&self, loops: &[Loop]) -> Vec<Option<bool>> {
        let forward = self.forward_flow();
        let mut leads_there = vec![false; self.instructions.len()];
        for the_loop in loops {
            let mut search = Dfs::new(Reversed(&forward), the_loop.header);
            while let Some(index) = search.next(Reversed(&forward)) {
                leads_there[index] = true;
            }
        }
        let is_on_route = |from: usize, to: usize| match loops.iter().find(|the_loop| the_loop.contains(from)) {
            Some(the_loop) => the_loop.contains(to),
            None => forward.contains_edge(from, to) && leads_there[to],
        };
        let mut route = vec![None; self.instructions.len()];
        for (index, instruction) in self.instructions.iter().enumerate() {
            if let Some(target) = instruction.branch_target().and_then(|address| self.index_at(address))
                && is_on_route(index, target) != is_on_route(index, index + 1)
            {
                route[index] = Some(is_on_route(index, target));
            }
        }
        route
    }

    /// The control flow without its back edges.
    fn forward_flow(&self) -> Graph {
        let order = self.flow_order();
        let mut graph = Graph::new();
        for (from, to, ()) in self.control_flow().all_edges() {
            if order[from] < order[to] {
                graph.add_edge(from, to, ());
            }
        }
        graph
    }

    /// An edge from each instruction to those that can run next. A call is taken to return.
    fn control_flow(&self) -> Graph {
        let mut graph = Graph::new();
        for (index, instruction) in self.instructions.iter().enumerate() {
            let falls_through = !matches!(instruction.mnemonic(), "s_branch" | "s_endpgm");
            if falls_through && index + 1 < self.instructions.len() {
                graph.add_edge(index, index + 1, ());
            }
            if let Some(target) = instruction.branch_target().and_then(|address| self.index_at(address)) {
                graph.add_edge(index, target, ());
            }
        }
        graph
    }
}

/// The first instruction of a sorted cycle that can be reached from outside it.
fn first_entered(graph: &Graph, cycle: &[usize]) -> usize {
    for &index in cycle {
        if graph.neighbors_directed(index, petgraph::Incoming).any(|from| cycle.binary_search(&from).is_err()) {
            return index;
        }
    }
    cycle[0]
}
