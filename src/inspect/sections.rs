//! A loop's body as the Clusters view draws it: sections between boundaries, each made of blocks of one kind of work.
//!
//! It differs from the loop's clusters in two ways. The barriers that a later pass will add cut it too, and the
//! arithmetic between two dots, such as a softmax, is gathered in a block of its own.

use crate::analysis::clusters::{Activity, Boundary, LoopClusters, TWO_STEP};
use crate::ir::{Module, OpId, OpKind};
use crate::passes::plan::offset::has_two_groups;

pub struct Sections {
    pub clusters: LoopClusters,
    /// In program order. Never empty.
    pub all: Vec<Section>,
    /// Whether a second warp group runs a barrier behind the first.
    pub is_offset: bool,
}

pub struct Section {
    /// Empty between two barriers with no work between them.
    pub blocks: Vec<Block>,
    pub end: Ending,
}

pub struct Block {
    pub work: Work,
    /// The index of the cluster that it is a part of.
    pub cluster: usize,
    /// With the ops of no account that stand among them.
    pub ops: Vec<OpId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Memory,
    Matrix,
    /// Arithmetic on tensors of floats.
    Vector,
    /// Waits, indices and control flow alone.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Boundary(Boundary),
    /// The fenced barrier that the barrier pass will add.
    Coming,
    /// The barrier between the two halves of this dot's matrix instructions.
    WithinDot(OpId),
}

impl Ending {
    pub fn is_barrier(self) -> bool {
        self != Ending::Boundary(Boundary::Open)
    }
}

impl Block {
    fn is_idle(&self, module: &Module) -> bool {
        let does_nothing = |&op: &OpId| !Activity::of(module, op).is_work() && module[op].regions.is_empty();
        self.work == Work::Other && self.ops.iter().all(does_nothing)
    }
}

impl Work {
    pub fn of(module: &Module, op: OpId) -> Work {
        match Activity::of(module, op) {
            Activity::Dot => Work::Matrix,
            Activity::GlobalLoad | Activity::GlobalStore | Activity::Copy | Activity::LdsLoad | Activity::LdsStore => {
                Work::Memory
            }
            Activity::Other if is_arithmetic(module, op) => Work::Vector,
            _ => Work::Other,
        }
    }
}

fn is_arithmetic(module: &Module, op: OpId) -> bool {
    let is_floats =
        |&value: &_| module.ty(value).is_tensor() && module.ty(value).scalar().is_some_and(|scalar| scalar.is_float());
    let computes = module[op].kind.is_elementwise() || matches!(module[op].kind, OpKind::Reduce { .. });
    computes && module[op].results.iter().any(is_floats)
}

impl Sections {
    /// `guarded` are the ops that will get a barrier before them. Unless `gathers_arithmetic`, every op keeps its place.
    pub fn new(module: &Module, clusters: LoopClusters, guarded: &[OpId], gathers_arithmetic: bool) -> Sections {
        let mut all: Vec<Section> = Vec::new();
        for (index, cluster) in clusters.clusters.iter().enumerate() {
            let section = |ops: &[OpId], end| Section { blocks: blocks(module, ops, index, gathers_arithmetic), end };
            let mut start = 0;
            for (position, &op) in cluster.ops.iter().enumerate() {
                if guarded.contains(&op) {
                    let mut before = section(&cluster.ops[start..position], Ending::Coming);
                    if gathers_arithmetic && before.blocks.iter().all(|block| block.is_idle(module)) {
                        before.blocks.clear();
                    }
                    match all.last_mut() {
                        Some(last) if before.blocks.is_empty() && !last.end.is_barrier() => last.end = before.end,
                        _ => all.push(before),
                    }
                    start = position;
                }
                if module[op].attrs.has(TWO_STEP) {
                    all.push(section(&cluster.ops[start..=position], Ending::WithinDot(op)));
                    start = position;
                }
            }
            all.push(section(&cluster.ops[start..], Ending::Boundary(cluster.end)));
        }
        // A barrier that opens the body ends the iteration before.
        if let [first, .., last] = &mut all[..]
            && first.blocks.is_empty()
            && !last.end.is_barrier()
        {
            last.end = first.end;
            all.remove(0);
        }
        Sections { is_offset: clusters.offset.is_some() && has_two_groups(module), clusters, all }
    }

    /// The sections from one barrier to the next. What follows the body's last barrier runs on into the next
    /// iteration, and so opens the first stretch.
    pub fn stretches(&self) -> Vec<Vec<usize>> {
        let indices: Vec<usize> = (0..self.all.len()).collect();
        let mut stretches: Vec<Vec<usize>> =
            indices.split_inclusive(|&index| self.all[index].end.is_barrier()).map(<[usize]>::to_vec).collect();
        if stretches.len() > 1 && self.all.last().is_some_and(|last| !last.end.is_barrier()) {
            let tail = stretches.pop().unwrap_or_default();
            stretches[0].splice(..0, tail);
        }
        stretches
    }
}

fn blocks(module: &Module, ops: &[OpId], cluster: usize, gathers_arithmetic: bool) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    // The block that takes the next op, and the one that takes all arithmetic until the next dot.
    let mut current: Option<usize> = None;
    let mut arithmetic: Option<usize> = None;
    for &op in ops {
        let work = match Work::of(module, op) {
            Work::Vector if !gathers_arithmetic => Work::Other,
            work => work,
        };
        let home = match (work, current) {
            (Work::Vector, _) if arithmetic.is_some() => arithmetic,
            (_, Some(current)) if work == Work::Other || work == blocks[current].work => Some(current),
            (_, Some(current)) if blocks[current].work == Work::Other => {
                blocks[current].work = work;
                Some(current)
            }
            _ => None,
        };
        let home = home.unwrap_or_else(|| {
            blocks.push(Block { work, cluster, ops: Vec::new() });
            blocks.len() - 1
        });
        blocks[home].ops.push(op);
        current = Some(blocks.len() - 1);
        match work {
            Work::Vector => arithmetic = Some(home),
            Work::Matrix => arithmetic = None,
            Work::Memory | Work::Other => {}
        }
    }
    blocks
}
