//! Where an op stands: what is around it, what is inside it, and what uses its values.

use cranelift_entity::SecondaryMap;

use super::{BlockId, Def, Module, OpId, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub op: OpId,
    pub operand: usize,
}

/// Every value's uses in program order, as they stood when it was made.
pub type Uses = SecondaryMap<Value, Vec<Use>>;

impl Module {
    /// The block that holds a live op.
    pub fn block_of(&self, op: OpId) -> BlockId {
        self[op].block.expect("an erased op has no block")
    }

    /// The op whose region holds this one.
    pub fn parent(&self, op: OpId) -> Option<OpId> {
        self[self[op].block?].owner
    }

    /// The op itself, then each op around it.
    pub fn ancestors(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        std::iter::successors(Some(op), |&op| self.parent(op))
    }

    /// The op itself, then each op that it was made from, back to the input. Erased ops are included.
    pub fn lineage(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        std::iter::successors(Some(op), |&op| self.ops.get(op)?.origin)
    }

    /// The op of `block` that is `op` or holds it.
    pub fn ancestor_in(&self, block: BlockId, op: OpId) -> Option<OpId> {
        self.ancestors(op).find(|&ancestor| self[ancestor].block == Some(block))
    }

    /// Whether a value is defined within one of the op's regions.
    pub fn is_defined_inside(&self, value: Value, op: OpId) -> bool {
        let owner = self.defining_block(value).and_then(|block| self[block].owner);
        owner.is_some_and(|owner| self.ancestors(owner).any(|ancestor| ancestor == op))
    }

    /// A live op's index in its block.
    pub fn position(&self, op: OpId) -> usize {
        let ops = &self[self.block_of(op)].ops;
        ops.binary_search_by_key(&self[op].rank, |&other| self[other].rank).expect("a block lists its ops by rank")
    }

    /// Every live op in program order, each before the ops inside it.
    pub fn walk(&self) -> Vec<OpId> {
        let mut found = Vec::new();
        self.collect(self.body(), &mut found);
        found
    }

    /// The ops within an op's regions, in program order.
    pub fn walk_inside(&self, op: OpId) -> Vec<OpId> {
        let mut found = Vec::new();
        for block in self[op].blocks() {
            self.collect(block, &mut found);
        }
        found
    }

    fn collect(&self, block: BlockId, found: &mut Vec<OpId>) {
        for &op in &self[block].ops {
            found.push(op);
            for inner in self[op].blocks() {
                self.collect(inner, found);
            }
        }
    }

    /// All that an op needs from outside: its operands, and the values that its regions capture.
    pub fn inputs(&self, op: OpId) -> Vec<Value> {
        let inner = self.walk_inside(op);
        let used = inner.iter().flat_map(|&inner| &self[inner].operands);
        self[op].operands.iter().chain(used.filter(|&&value| !self.is_defined_inside(value, op))).copied().collect()
    }

    pub fn uses(&self) -> Uses {
        let mut uses = Uses::with_capacity(self.values.len());
        for op in self.walk() {
            for (operand, &value) in self[op].operands.iter().enumerate() {
                uses[value].push(Use { op, operand });
            }
        }
        uses
    }

    /// The value that a use holds now.
    pub fn used(&self, at: Use) -> Value {
        self[at.op].operands[at.operand]
    }

    /// Makes one use hold another value.
    pub fn set_used(&mut self, at: Use, value: Value) {
        self[at.op].operands[at.operand] = value;
    }

    /// The ops that use a value, in program order.
    pub fn users(&self, value: Value) -> Vec<OpId> {
        let mut users = self.user_index.users(&self.ops, value);
        users.retain(|&user| self.is_live(user));
        users.sort_by_cached_key(|&user| self.program_point(user));
        users
    }

    /// The way to a live op from the module's own block: at each level, which of its owner's blocks, and the rank there.
    fn program_point(&self, op: OpId) -> Vec<(Option<usize>, u64)> {
        let mut path = Vec::new();
        for ancestor in self.ancestors(op) {
            let block = self[ancestor].block;
            let index = self.parent(ancestor).and_then(|owner| self[owner].blocks().position(|own| Some(own) == block));
            path.push((index, self[ancestor].rank));
        }
        path.reverse();
        path
    }

    /// The block in which a value is defined.
    fn defining_block(&self, value: Value) -> Option<BlockId> {
        match self.def(value) {
            Def::Result(op, _) => self[op].block,
            Def::Argument(block, _) => Some(block),
        }
    }
}
