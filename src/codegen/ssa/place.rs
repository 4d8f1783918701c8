//! Gives every live node its place: a list of instructions for each block.
//!
//! It goes through the blocks in order, and demands each live effect in turn. A pure argument that no dominating block
//! has computed yet is computed just before its first user, or in the preheader if the loop does not change it. So the
//! sum `base + 4 * thread + counter` costs a loop one addition, and an index that only the epilogue needs holds no
//! register until then.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use super::{BlockId, Exit, Graph, Op, Val};

/// One computation of a node. A pure node that is needed on several paths has several.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

pub struct Instruction {
    pub node: Val,
    pub args: SmallVec<[Inst; 4]>,
}

#[derive(Clone, Default)]
pub struct PlacedBlock {
    /// The live parameters, then the instructions.
    pub instructions: Vec<Inst>,
    pub condition: Option<Inst>,
    /// For each edge of the exit, the live parameters of its target with the values that they get.
    pub transfers: Vec<Vec<(Val, Inst)>>,
}

#[derive(Default)]
pub struct Placement {
    pub instructions: PrimaryMap<Inst, Instruction>,
    pub blocks: SecondaryMap<BlockId, PlacedBlock>,
    computed: SecondaryMap<Val, SmallVec<[(BlockId, Inst); 1]>>,
}

enum Task {
    /// Find or compute a node for a user in this block.
    Demand(Val, BlockId),
    /// Its arguments are ready: append it to this block.
    Compute(Val, BlockId),
}

pub fn place(graph: &mut Graph) -> Placement {
    let live = live_nodes(graph);
    let mut placement = Placement::default();
    for block in graph.order.clone() {
        let contents = &graph.blocks[block];
        let nodes: Vec<Val> =
            contents.params.iter().chain(&contents.body).copied().filter(|&node| live.contains(node)).collect();
        let exit = contents.exit.clone();
        for node in nodes {
            placement.demand(graph, node, block);
        }
        for edge in exit.edges() {
            let mut transfer = Vec::new();
            for (param, &arg) in graph.blocks[edge.to].params.clone().into_iter().zip(&edge.args) {
                if live.contains(param) {
                    transfer.push((param, placement.demand(graph, arg, block)));
                }
            }
            placement.blocks[block].transfers.push(transfer);
        }
        if let Exit::Branch(condition, _) = exit {
            placement.blocks[block].condition = Some(placement.demand_condition(graph, condition, block));
        }
    }
    placement
}

impl Placement {
    /// The one instruction of a pinned node.
    pub fn of_pinned(&self, node: Val) -> Inst {
        self.computed[node][0].1
    }

    /// Makes `root` available at the end of `block`. It keeps its own stack, as a chain of values can be long.
    fn demand(&mut self, graph: &mut Graph, root: Val, block: BlockId) -> Inst {
        let mut pending = vec![Task::Demand(root, block)];
        // The instructions of the arguments that are done, in order.
        let mut ready: Vec<Inst> = Vec::new();
        while let Some(task) = pending.pop() {
            match task {
                Task::Demand(node, user) => {
                    let node = graph.expand(node);
                    if let Some(inst) = self.available(graph, node, user) {
                        ready.push(inst);
                        continue;
                    }
                    let home = home_of(graph, node, user);
                    pending.push(Task::Compute(node, home));
                    pending.extend(graph[node].args.iter().rev().map(|&arg| Task::Demand(arg, home)));
                }
                Task::Compute(node, home) => {
                    let args = ready.drain(ready.len() - graph[node].args.len()..).collect();
                    ready.push(self.append(home, node, args));
                }
            }
        }
        debug_assert_eq!(ready.len(), 1, "each node has taken its arguments");
        ready[0]
    }

    /// A uniform comparison is repeated beside each branch on it. From another block, LLVM would carry it as a lane
    /// mask, and spend a vector register on negating that.
    fn demand_condition(&mut self, graph: &mut Graph, condition: Val, block: BlockId) -> Inst {
        if graph[condition].divergent || !matches!(graph[condition].op, Op::ICmp(_)) {
            return self.demand(graph, condition, block);
        }
        let args = graph[condition].args.clone().into_iter().map(|arg| self.demand(graph, arg, block)).collect();
        self.append(block, condition, args)
    }

    fn append(&mut self, block: BlockId, node: Val, args: SmallVec<[Inst; 4]>) -> Inst {
        let inst = self.instructions.push(Instruction { node, args });
        self.blocks[block].instructions.push(inst);
        self.computed[node].push((block, inst));
        inst
    }

    fn available(&self, graph: &Graph, node: Val, user: BlockId) -> Option<Inst> {
        let is_everywhere = graph[node].pinned || graph.constant(node).is_some();
        for &(home, inst) in &self.computed[node] {
            // An index is cheaper to compute again than to keep through a matrix loop, which needs every register.
            let is_stale = graph[node].is_index && graph.blocks[home].section != graph.blocks[user].section;
            if is_everywhere || dominates(graph, home, user) && !is_stale {
                return Some(inst);
            }
        }
        None
    }
}

/// The block in which to compute a node that `user` needs.
fn home_of(graph: &Graph, node: Val, user: BlockId) -> BlockId {
    if graph.constant(node).is_some() {
        return graph.order[0];
    }
    match graph.blocks[user].preheader {
        Some(preheader) if graph[node].depth < graph.blocks[user].depth => preheader,
        _ => user,
    }
}

fn dominates(graph: &Graph, above: BlockId, below: BlockId) -> bool {
    std::iter::successors(Some(below), |&block| graph.blocks[block].dominator).any(|block| block == above)
}

/// The nodes that an observable effect or a branch depends on.
fn live_nodes(graph: &Graph) -> EntitySet<Val> {
    let mut incoming: SecondaryMap<BlockId, Vec<&[Val]>> = SecondaryMap::new();
    let mut pending = Vec::new();
    for block in graph.order.iter().map(|&block| &graph.blocks[block]) {
        pending.extend(block.body.iter().filter(|&&node| graph[node].pinned && graph[node].op.is_observable()));
        if let Exit::Branch(condition, _) = block.exit {
            pending.push(condition);
        }
        for edge in block.exit.edges() {
            incoming[edge.to].push(&edge.args);
        }
    }
    let mut live = EntitySet::new();
    while let Some(node) = pending.pop() {
        if live.insert(node) {
            pending.extend(&graph[node].args);
            if let Op::Param(block, index) = graph[node].op {
                pending.extend(incoming[block].iter().map(|args| args[index]));
            }
        }
    }
    live
}
