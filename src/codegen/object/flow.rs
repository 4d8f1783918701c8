//! The control flow of the disassembled code.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;

use super::CodeObject;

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
    pub fn loops(&self) -> Vec<Loop> {
        let edges = (0..self.instructions.len()).flat_map(|from| self.successors(from).map(move |to| (from, to)));
        let mut graph = DiGraphMap::<usize, ()>::from_edges(edges);
        let mut loops = Vec::new();
        for _ in 0..MAX_DEPTH {
            let outer = loops.len();
            for mut body in kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
                body.sort_unstable();
                let is_entered = |index: &usize| {
                    (graph.neighbors_directed(*index, petgraph::Incoming))
                        .any(|from| body.binary_search(&from).is_err())
                };
                let header = body.iter().copied().find(is_entered).unwrap_or(body[0]);
                loops.push(Loop { header, body });
            }
            if loops.len() == outer {
                break;
            }
            // Without the edges into their headers, only the loops inside these remain.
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
        let edges = (0..count).flat_map(|from| self.successors(from).map(move |to| (from, to)));
        let graph = DiGraphMap::<usize, ()>::from_edges(edges);
        let mut order = vec![count; count];
        let mut search = DfsPostOrder::new(&graph, self.entry);
        let mut place = count;
        while let Some(index) = search.next(&graph) {
            place -= 1;
            order[index] = place;
        }
        order
    }

    fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let instruction = &self.instructions[index];
        let falls_through =
            !matches!(instruction.mnemonic(), "s_branch" | "s_endpgm") && index + 1 < self.instructions.len();
        let target = instruction.branch_target().and_then(|address| self.index_at(address));
        falls_through.then_some(index + 1).into_iter().chain(target)
    }
}
