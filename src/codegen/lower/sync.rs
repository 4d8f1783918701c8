//! Barriers, waits, priorities and scheduling hints.

use cranelift_entity::{EntitySet, SecondaryMap};
use inkwell::AtomicOrdering;

use super::Lowering;
use crate::codegen::ssa::{BlockId, Graph, Node, Op, Scope, Ty, Val};
use crate::ir::{Fenced, MemoryOrder, OpId, OpKind, Result};
use crate::layout::Encoding;
use crate::target::Wait;

pub(super) const LDS_ACCESSES: Wait = Wait { lds: Some(0), loads: None, stores: None, scalar: None };
pub(super) const GLOBAL_ACCESSES: Wait = Wait { lds: None, loads: Some(0), stores: Some(0), scalar: None };

const BARRIER: &str = "llvm.amdgcn.s.barrier";

impl Lowering<'_> {
    pub(super) fn synchronise(&mut self) -> Result<()> {
        match self.current().kind {
            OpKind::SBarrier | OpKind::Barrier { fenced: Fenced::None } => self.graph.command(BARRIER, &[]),
            OpKind::Barrier { fenced: Fenced::Local } => self.barrier(Scope::Lds),
            OpKind::Barrier { fenced: Fenced::Global | Fenced::All } => {
                // Where a workgroup shares one L1, its fence waits for no global access. But a release by another
                // warp must find these in L2. Elsewhere the fence does wait, unless LLVM 22 drops that.
                if self.precedes_release() || self.isa.pairs_compute_units {
                    self.wait(GLOBAL_ACCESSES);
                }
                self.barrier(Scope::Workgroup);
            }
            OpKind::CondBarrier => {
                let takes_it = self.in_any_lane(self.scalar(self.current().condition()));
                self.graph.only_if(takes_it, |graph| graph.command(BARRIER, &[]));
            }
            OpKind::Fence { order } => {
                if order != MemoryOrder::Acquire {
                    self.fence(AtomicOrdering::Release, Scope::Workgroup);
                }
                if order != MemoryOrder::Release {
                    self.fence(AtomicOrdering::Acquire, Scope::Workgroup);
                }
            }
            OpKind::AsyncCommit => self.mark(Op::Commit),
            OpKind::AsyncWait { pending } => self.mark(Op::AwaitGroups(pending)),
            // These count another compiler's instructions. Only waiting for all of them means the same for ours.
            OpKind::InstructionWait { .. } => self.wait(Wait { loads: Some(0), ..LDS_ACCESSES }),
            OpKind::CounterWait { lds, loads, stores } => self.wait(Wait {
                lds: lds.and(Some(0)),
                loads: loads.and(Some(0)),
                stores: stores.and(Some(0)),
                scalar: None,
            }),
            OpKind::SWaitcnt { bits } => self.wait(self.isa.counters.decode(bits as u16)),
            OpKind::SetPrio { .. } if self.next_op().is_some_and(|next| self.is_mfma_dot(next)) => {}
            OpKind::SetPrio { priority } => self.hint("s.setprio", Ty::I16, &[priority]),
            OpKind::SchedBarrier { mask } => self.hint("sched.barrier", Ty::I32, &[mask]),
            OpKind::SchedGroupBarrier { mask, size, group } => {
                self.hint("sched.group.barrier", Ty::I32, &[mask, size, group])
            }
            _ => return Err(self.error(super::UNKNOWN_OP)),
        }
        Ok(())
    }

    fn next_op(&self) -> Option<OpId> {
        self.module[self.module.block_of(self.op)].ops().get(self.module.position(self.op) + 1).copied()
    }

    fn previous_op(&self) -> Option<OpId> {
        self.module[self.module.block_of(self.op)].ops()[..self.module.position(self.op)].last().copied()
    }

    fn precedes_release(&self) -> bool {
        self.next_op().is_some_and(|next| self.module[next].kind.releases())
    }

    fn is_mfma_dot(&self, op: OpId) -> bool {
        self.module[op].kind.is_dot()
            && matches!(self.module.ty(self.module[op].result()).encoding(), Some(Encoding::Mfma(_)))
    }

    /// As in Triton, the priority that is set just before a dot starts after its first matrix instruction. A warp that
    /// arrives thus waits at its old priority, and does not break into another's dot.
    pub(super) fn set_priority_of_dot(&mut self) {
        if let Some(before) = self.previous_op()
            && let OpKind::SetPrio { priority } = self.module[before].kind
            && self.is_mfma_dot(self.op)
        {
            let dot = self.op;
            self.visit(before);
            self.hint("s.setprio", Ty::I16, &[priority]);
            self.visit(dot);
        }
    }

    pub(super) fn mark(&mut self, op: Op) {
        self.graph.effect(op, Ty::VOID, &[]);
    }

    fn hint(&mut self, name: &str, ty: Ty, immediates: &[usize]) {
        let args: Vec<Val> = immediates.iter().map(|&immediate| self.graph.int(ty, immediate as i64)).collect();
        self.graph.command(&format!("llvm.amdgcn.{name}"), &args);
    }

    /// With `schedule_hint = "attention"`, opens the body of a loop over two dots with LLVM's strategy for it.
    pub(super) fn hint_attention(&mut self) {
        const INTERLEAVE_MFMA_AND_EXP: usize = 2;
        if !self.hints_attention || !self.is_innermost_loop() {
            return;
        }
        let dots = self.module.walk_inside(self.op).into_iter().filter(|&op| self.module[op].kind.is_dot());
        if dots.count() >= 2 {
            self.hint("iglp.opt", Ty::I32, &[INTERLEAVE_MFMA_AND_EXP]);
        }
    }

    /// A barrier that no instruction is scheduled across. The other warps refill LDS right after it, so the reads
    /// for the second half of the dot must have finished too.
    pub(super) fn cluster_boundary(&mut self) {
        self.hint("sched.barrier", Ty::I32, &[0]);
        self.wait(LDS_ACCESSES);
        self.graph.command(BARRIER, &[]);
        self.hint("sched.barrier", Ty::I32, &[0]);
    }

    /// Every warp finishes its accesses, and then all meet.
    pub(super) fn barrier(&mut self, scope: Scope) {
        self.fence(AtomicOrdering::Release, scope);
        self.graph.command(BARRIER, &[]);
        self.fence(AtomicOrdering::Acquire, scope);
    }

    /// LLVM's fence is better where nothing is pending, as it then costs nothing. But it also drains the copies to
    /// LDS that a pipeline means to keep in flight.
    fn fence(&mut self, ordering: AtomicOrdering, scope: Scope) {
        if !self.has_copies || self.isa.direct_to_lds_bits.is_empty() {
            self.graph.effect(Op::Fence(ordering, scope), Ty::VOID, &[]);
        } else if ordering == AtomicOrdering::Release {
            self.wait(LDS_ACCESSES);
        }
    }

    /// LLVM 22 drops a fence's wait if nothing is in flight when it first gets there, and does not bring it back for
    /// what arrives round a loop. So a fence that another block's LDS accesses can reach gets a wait of its own.
    pub(super) fn harden_fences(&mut self) {
        let predecessors = self.graph.predecessors();
        for block in self.graph.order.clone() {
            let body = &self.graph.blocks[block].body;
            let Some(position) = body.iter().position(|&node| is_release(&self.graph[node])) else {
                continue;
            };
            if may_arrive_busy(&self.graph, &predecessors, block) {
                self.graph.line = self.graph[body[position]].line;
                self.wait_at(block, position, LDS_ACCESSES);
            }
        }
    }

    pub(super) fn wait(&mut self, wait: Wait) {
        let block = self.graph.current;
        self.wait_at(block, self.graph.blocks[block].body.len(), wait);
    }

    pub(super) fn wait_at(&mut self, block: BlockId, position: usize, wait: Wait) {
        for instruction in self.isa.counters.encode(wait).into_iter().rev() {
            match instruction.intrinsic {
                Some((name, bits)) => {
                    let immediate = self.graph.int(Ty::int(bits), instruction.immediate.into());
                    self.graph.insert(block, position, Op::Command(name.into()), &[immediate]);
                }
                None => self.graph.insert(block, position, Op::Assembly(instruction.to_string().into()), &[]),
            }
        }
    }
}

fn is_release(node: &Node) -> bool {
    matches!(node.op, Op::Fence(AtomicOrdering::Release, _))
}

/// Whether some path into `block` has an LDS access after its last fence.
fn may_arrive_busy(graph: &Graph, predecessors: &SecondaryMap<BlockId, Vec<BlockId>>, block: BlockId) -> bool {
    let mut pending = predecessors[block].clone();
    let mut seen = EntitySet::new();
    while let Some(earlier) = pending.pop() {
        let mut nodes = graph.blocks[earlier].body.iter().map(|&node| &graph[node]);
        match nodes.rfind(|node| is_release(node) || graph.accesses_lds(node)) {
            Some(last) if !is_release(last) => return true,
            None if seen.insert(earlier) => pending.extend(&predecessors[earlier]),
            _ => {}
        }
    }
    false
}
