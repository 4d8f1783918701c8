//! The control flow of the disassembled code.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;

use super::CodeObject;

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
