//! The program of one thread, as a graph in which equal expressions are one node.
//!
//! Pure nodes are folded as they are made and belong to no block: [`place`] later computes each where it is first
//! needed, or ahead of the loop that it does not depend on. Only effects have a fixed position. LLVM thus gets
//! code that needs none of its own clean-up passes.

mod bounds;
mod control;
mod fold;
mod pack;
pub mod place;
mod sum;
mod types;

use std::ops::Index;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use bounds::Bounds;
pub use control::{Block, Edge, Exit};
pub use types::{Access, Atomic, Binary, Cast, Op, Scope, Space, Ty, Unit};

/// Takes a high word, a low word and four selectors, each of which names one of their eight bytes.
pub const PERMUTE: &str = "llvm.amdgcn.perm";

const FIRST_LANE: &str = "llvm.amdgcn.readfirstlane.i32";

/// A node of the graph, and the value that it computes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Val(u32);
entity_impl!(Val, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

type Args = SmallVec<[Val; 4]>;

pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub args: Args,
    /// Whether the node has a fixed position: an effect or a block's parameter.
    pub pinned: bool,
    /// Whether the lanes of a warp may disagree on the value.
    pub divergent: bool,
    /// Whether it is integer arithmetic on nothing but the thread's index and uniform values.
    pub is_index: bool,
    /// How many loops surround the deepest value that this one depends on.
    pub depth: u32,
    pub bounds: Bounds,
    /// The line that the debug table gives for the node.
    pub line: u32,
}

pub struct Graph {
    nodes: PrimaryMap<Val, Node>,
    known: FxHashMap<(Op, Ty, Args), Val>,
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The blocks in the order in which they were entered, which has definitions before their uses.
    pub order: Vec<BlockId>,
    pub current: BlockId,
    /// The line given to new nodes.
    pub line: u32,
    /// The section given to new blocks.
    pub section: u32,
}

impl Index<Val> for Graph {
    type Output = Node;

    fn index(&self, value: Val) -> &Node {
        &self.nodes[value]
    }
}

impl Default for Graph {
    fn default() -> Self {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(Block::default());
        Self {
            nodes: PrimaryMap::new(),
            known: FxHashMap::default(),
            blocks,
            order: vec![entry],
            current: entry,
            line: 0,
            section: 0,
        }
    }
}

impl Graph {
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn ty(&self, value: Val) -> Ty {
        self[value].ty
    }

    /// The node for a pure operation, taken as it is.
    pub fn pure(&mut self, op: Op, ty: Ty, args: &[Val]) -> Val {
        let key = (op, ty, Args::from_slice(args));
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let divergent = match key.0 {
            Op::Thread | Op::Collective(_) => true,
            Op::Uniform(_) => false,
            _ => args.iter().any(|&arg| self[arg].divergent),
        };
        let is_index = divergent
            && ty.is_int()
            && !matches!(key.0, Op::Collective(_))
            && args.iter().all(|&arg| self[arg].is_index || !self[arg].divergent);
        let depth = args.iter().map(|&arg| self[arg].depth).max().unwrap_or(0);
        let bounds = self.infer_bounds(&key.0, ty, args);
        let op = key.0.clone();
        let args = key.2.clone();
        let value =
            self.nodes.push(Node { op, ty, args, pinned: false, divergent, is_index, depth, bounds, line: self.line });
        self.known.insert(key, value);
        value
    }

    /// Appends an effect to the current block.
    pub fn effect(&mut self, op: Op, ty: Ty, args: &[Val]) -> Val {
        self.effect_in(self.current, op, ty, args)
    }

    pub fn effect_in(&mut self, block: BlockId, op: Op, ty: Ty, args: &[Val]) -> Val {
        let divergent = !matches!(op, Op::Load(_)) || args.iter().any(|&arg| self[arg].divergent);
        let value = self.pinned(block, op, ty, args, divergent);
        self.blocks[block].body.push(value);
        value
    }

    fn pinned(&mut self, block: BlockId, op: Op, ty: Ty, args: &[Val], divergent: bool) -> Val {
        let depth = self.blocks[block].depth;
        let args = Args::from_slice(args);
        let bounds = Bounds::unknown(ty);
        self.nodes.push(Node { op, ty, args, pinned: true, divergent, is_index: false, depth, bounds, line: self.line })
    }

    /// Has a pure value computed at this point rather than at its first use, if anything uses it.
    pub fn anchor(&mut self, value: Val) {
        if !self[value].pinned {
            self.blocks[self.current].body.push(value);
        }
    }

    /// Anchors the instruction that computes an element, which may be a whole vector's.
    pub fn anchor_element(&mut self, element: Val) {
        self.anchor(self.source(element));
    }

    /// Undoes the anchoring of elements in a block, so that they are computed where they are first needed.
    pub fn release(&mut self, block: BlockId, elements: &[Val]) {
        let sources = elements.iter().map(|&element| self.source(element));
        let free: FxHashSet<Val> =
            sources.filter(|&source| !self[source].pinned && !matches!(self[source].op, Op::Collective(_))).collect();
        self.blocks[block].body.retain(|node| !free.contains(node));
    }

    fn source(&self, mut element: Val) -> Val {
        while matches!(self[element].op, Op::Extract(_) | Op::Part(_) | Op::Cast(Cast::Bits)) {
            element = self[element].args[0];
        }
        element
    }

    /// A pure node's operation on other arguments.
    pub fn remake(&mut self, value: Val, args: &[Val]) -> Val {
        let ty = self.ty(value);
        match self[value].op.clone() {
            Op::Sum(factors, constant) => {
                let constant = self.int(ty, constant);
                args.iter().zip(factors).fold(constant, |sum, (&term, factor)| self.add_scaled(sum, term, factor))
            }
            op => self.pure(op, ty, args),
        }
    }

    /// Calls an intrinsic whose result depends on this lane's arguments alone.
    pub fn call(&mut self, name: impl Into<Rc<str>>, ty: Ty, args: &[Val]) -> Val {
        self.pure(Op::Call(name.into()), ty, args)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument and returns that type.
    pub fn math(&mut self, name: &str, args: &[Val]) -> Val {
        let ty = self.ty(args[0]);
        self.call(format!("llvm.{name}.{ty}"), ty, args)
    }

    /// Calls an intrinsic that exchanges data between lanes. It is anchored, as all lanes must take part.
    pub fn collective(&mut self, name: impl Into<Rc<str>>, ty: Ty, args: &[Val]) -> Val {
        let value = self.pure(Op::Collective(name.into()), ty, args);
        self.anchor(value);
        value
    }

    /// Calls an intrinsic for its effect.
    pub fn command(&mut self, name: &str, args: &[Val]) {
        self.effect(Op::Command(name.into()), Ty::VOID, args);
    }

    /// The value that the warp's first lane holds.
    pub fn first_lane(&mut self, value: Val) -> Val {
        if !self[value].divergent {
            return value;
        }
        self.pure(Op::Uniform(FIRST_LANE.into()), Ty::I32, &[value])
    }
}
