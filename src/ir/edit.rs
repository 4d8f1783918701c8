//! Changing a module in place: moving and erasing ops, rewiring and retyping values.

use super::module::ValueData;
use super::{Block, BlockId, Def, Location, Module, OpId, Type, Value};

/// The distance in rank between neighbours in a block that has just been ranked.
const RANK_GAP: u64 = 1 << 32;

/// An op that goes between two takes only this much of the gap, since a builder will put its next op in the rest.
const RANK_STEP: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Before(OpId),
    After(OpId),
    Start(BlockId),
    End(BlockId),
}

impl Module {
    /// Moves an op, which keeps its id. An op placed before or after itself stays.
    pub fn move_op(&mut self, op: OpId, place: Place) {
        if place == Place::Before(op) || place == Place::After(op) {
            return;
        }
        self.detach(op);
        let (block, index) = match place {
            Place::Before(next) => (self.block_of(next), self.position(next)),
            Place::After(previous) => (self.block_of(previous), self.position(previous) + 1),
            Place::Start(block) => (block, 0),
            Place::End(block) => (block, self[block].ops.len()),
        };
        self.blocks[block].ops.insert(index, op);
        self[op].block = Some(block);
        self.assign_rank(block, index);
    }

    /// Gives the op at `index` a rank between its neighbours'. If they leave no room, the whole block is ranked anew.
    fn assign_rank(&mut self, block: BlockId, index: usize) {
        let ops = &self.blocks[block].ops;
        let below = if index == 0 { 0 } else { self.ops[ops[index - 1]].rank };
        let above = ops.get(index + 1).map_or(below + 2 * RANK_GAP, |&next| self.ops[next].rank);
        let half = (above - below) / 2;
        if half == 0 {
            for (position, &op) in ops.iter().enumerate() {
                self.ops[op].rank = (position as u64 + 1) * RANK_GAP;
            }
            return;
        }
        self.ops[ops[index]].rank = if index + 1 == ops.len() {
            below + RANK_GAP
        } else if index == 0 {
            above - half.min(RANK_STEP)
        } else {
            below + half.min(RANK_STEP)
        };
    }

    /// Removes an op and all that it holds. Its data stays readable, for diffs and origins.
    pub fn erase(&mut self, op: OpId) {
        for inner in self.walk_inside(op) {
            self[inner].block = None;
        }
        self.detach(op);
    }

    fn detach(&mut self, op: OpId) {
        if let Some(block) = self[op].block {
            let position = self.position(op);
            self.blocks[block].ops.remove(position);
            self[op].block = None;
        }
    }

    /// Puts `values` in the place of an op's results, and erases it.
    pub fn replace_op(&mut self, op: OpId, values: &[Value]) {
        for (result, &value) in self[op].results.clone().into_iter().zip(values) {
            self.replace_uses(result, value);
        }
        self.erase(op);
    }

    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.replace_uses_where(old, new, |_, _| true);
    }

    /// Replaces a value in the ops for which `chosen` holds.
    pub fn replace_uses_where(&mut self, old: Value, new: Value, chosen: impl Fn(&Module, OpId) -> bool) {
        let mut users = self.user_index.users(&self.ops, old);
        users.retain(|&user| self.is_live(user) && chosen(self, user));
        for user in users {
            for operand in &mut self[user].operands {
                if *operand == old {
                    *operand = new;
                }
            }
        }
    }

    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    /// Names a value in the printed IR. The printer makes the name unique.
    pub fn set_name(&mut self, value: Value, name: &str) {
        self.values[value].name = Some(name.into());
    }

    /// Adds an empty block to one of an op's regions, making the region if need be.
    pub fn add_block(&mut self, op: OpId, region: usize) -> BlockId {
        let block = self.blocks.push(Block { owner: Some(op), ..Block::default() });
        let regions = &mut self[op].regions;
        regions.resize(regions.len().max(region + 1), Vec::new());
        regions[region].push(block);
        block
    }

    pub fn add_argument(&mut self, block: BlockId, ty: Type) -> Value {
        let value = self.new_value(ty, Def::Argument(block, self[block].arguments.len()));
        self.blocks[block].arguments.push(value);
        value
    }

    pub fn add_result(&mut self, op: OpId, ty: Type) -> Value {
        let value = self.new_value(ty, Def::Result(op, self[op].results.len()));
        self[op].results.push(value);
        value
    }

    pub fn remove_argument(&mut self, block: BlockId, index: usize) {
        self.blocks[block].arguments.remove(index);
        for (index, &value) in self.blocks[block].arguments.iter().enumerate() {
            self.values[value].def = Def::Argument(block, index);
        }
    }

    pub fn remove_result(&mut self, op: OpId, index: usize) {
        self[op].results.remove(index);
        for (index, &value) in self.ops[op].results.iter().enumerate() {
            self.values[value].def = Def::Result(op, index);
        }
    }

    fn new_value(&mut self, ty: Type, def: Def) -> Value {
        self.values.push(ValueData { ty, def, name: None, location: Location::Unknown })
    }
}
