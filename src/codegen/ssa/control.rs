//! Blocks, their parameters and the branches between them.

use cranelift_entity::SecondaryMap;

use super::{BlockId, Graph, Node, Op, Space, Ty, Unit, Val};

#[derive(Default)]
pub struct Block {
    pub params: Vec<Val>,
    /// Effects and anchored pure values, in order.
    pub body: Vec<Val>,
    pub exit: Exit,
    /// A block that dominates this one; the nearer, the more values the two share.
    pub dominator: Option<BlockId>,
    /// How many loops surround the block.
    pub depth: u32,
    /// If the block runs on every trip of an innermost loop, or under a mask there, the block that runs once before
    /// the first trip.
    pub preheader: Option<BlockId>,
    /// How many loops around matrix instructions have ended before the block. No index outlives its section.
    pub section: u32,
    /// The line that the debug table gives for the exit.
    pub line: u32,
}

#[derive(Clone)]
pub struct Edge {
    pub to: BlockId,
    pub args: Vec<Val>,
}

impl Edge {
    pub fn bare(to: BlockId) -> Self {
        Self { to, args: Vec::new() }
    }
}

#[derive(Clone, Default)]
pub enum Exit {
    #[default]
    Return,
    Jump(Edge),
    Branch(Val, [Edge; 2]),
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Return => &[],
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
        }
    }
}

impl Graph {
    /// A new block that runs on only some of the paths through `dominator`.
    pub fn arm(&mut self, dominator: BlockId) -> BlockId {
        let depth = self.blocks[dominator].depth;
        self.blocks.push(Block { dominator: Some(dominator), depth, ..Block::default() })
    }

    /// A new block in which all paths from `dominator` meet again.
    pub fn join(&mut self, dominator: BlockId) -> BlockId {
        let block = self.arm(dominator);
        self.blocks[block].preheader = self.blocks[dominator].preheader;
        block
    }

    /// The first block of a loop that is entered from `preheader`. Values leave only an innermost loop: hoisted from
    /// an outer one, they would hold registers all through the loop inside.
    pub fn header(&mut self, preheader: BlockId, is_innermost: bool) -> BlockId {
        let block = self.arm(preheader);
        self.blocks[block].depth += 1;
        self.blocks[block].preheader = is_innermost.then_some(preheader);
        block
    }

    pub fn param(&mut self, block: BlockId, ty: Ty, divergent: bool) -> Val {
        let op = Op::Param(block, self.blocks[block].params.len());
        let value = self.pinned(block, op, ty, &[], divergent);
        self.blocks[block].params.push(value);
        value
    }

    /// A value that varies with the current loop and stands for `value` until [`Graph::promote`] says otherwise.
    pub fn placeholder(&mut self, value: Val) -> Val {
        let alias = self.pinned(self.current, Op::Alias, self.ty(value), &[value], self[value].divergent);
        self.nodes[alias].pinned = false;
        alias
    }

    /// Turns a placeholder into a further parameter of `block`.
    pub fn promote(&mut self, placeholder: Val, block: BlockId) {
        let params = &mut self.blocks[block].params;
        let node = &mut self.nodes[placeholder];
        node.op = Op::Param(block, params.len());
        node.pinned = true;
        node.args.clear();
        params.push(placeholder);
    }

    /// Puts an effect at a position in a block that is already written.
    pub fn insert(&mut self, block: BlockId, position: usize, op: Op, args: &[Val]) {
        self.effect_in(block, op, Ty::VOID, args);
        self.blocks[block].body[position..].rotate_right(1);
    }

    pub fn enter(&mut self, block: BlockId) {
        self.blocks[block].section = self.section;
        self.order.push(block);
        self.current = block;
    }

    pub fn close(&mut self, block: BlockId, exit: Exit) {
        self.blocks[block].exit = exit;
        self.blocks[block].line = self.line;
    }

    /// Forgets the blocks that were entered after `block`, and goes on there.
    pub fn rewind(&mut self, block: BlockId) {
        while self.order.pop_if(|last| *last != block).is_some() {}
        self.current = block;
    }

    pub fn predecessors(&self) -> SecondaryMap<BlockId, Vec<BlockId>> {
        let mut predecessors: SecondaryMap<BlockId, Vec<BlockId>> = SecondaryMap::new();
        for &block in &self.order {
            for edge in self.blocks[block].exit.edges().iter() {
                predecessors[edge.to].push(block);
            }
        }
        predecessors
    }

    /// Whether a node reads or writes LDS through its first argument.
    pub fn accesses_lds(&self, node: &Node) -> bool {
        node.args.first().is_some_and(|&first| self.ty(first).unit == Unit::Pointer(Space::Lds))
    }

    /// Whether `value` is the same on every trip of the innermost loop. Outside loops, nothing is.
    pub fn is_invariant(&self, value: Val) -> bool {
        self[value].depth < self.blocks[self.current].depth
    }

    /// Runs `body` in the lanes where `condition` holds. They get its results, and the other lanes `otherwise`.
    pub fn when(&mut self, condition: Val, otherwise: &[Val], body: impl FnOnce(&mut Graph) -> Vec<Val>) -> Vec<Val> {
        match self.constant(condition) {
            Some(0) => return otherwise.to_vec(),
            Some(_) => return body(self),
            None => {}
        }
        let before = self.current;
        let arm = self.arm(before);
        let join = self.join(before);
        // A mask is seldom off in all lanes, so what does not change under it may leave the loop too.
        self.blocks[arm].preheader = self.blocks[before].preheader;
        self.close(before, Exit::Branch(condition, [Edge::bare(arm), Edge { to: join, args: otherwise.to_vec() }]));
        self.enter(arm);
        let results = body(self);
        self.close(self.current, Exit::Jump(Edge { to: join, args: results.clone() }));
        self.enter(join);
        let merge = |(&result, &other): (&Val, &Val)| {
            let divergent = [condition, result, other].iter().any(|&value| self[value].divergent);
            self.param(join, self.ty(result), divergent)
        };
        results.iter().zip(otherwise).map(merge).collect()
    }

    /// Runs `body` in the lanes where `condition` holds.
    pub fn only_if(&mut self, condition: Val, body: impl FnOnce(&mut Graph)) {
        self.when(condition, &[], |graph| {
            body(graph);
            Vec::new()
        });
    }
}
