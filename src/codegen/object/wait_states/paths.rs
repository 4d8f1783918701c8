//! The fewest wait states between one instruction and those that can follow it.

use smallvec::SmallVec;

use super::integer;
use super::operation::Operation;
use crate::codegen::object::Instruction;

const UNREACHED: usize = usize::MAX;

pub struct Paths {
    successors: Vec<SmallVec<[usize; 2]>>,
    /// By instruction, the wait states that it gives.
    states: Vec<usize>,
    /// By instruction, the wait states that padding will put before it.
    pub padding: Vec<usize>,
    /// By instruction, its distance in the current search. Between searches, all are `UNREACHED`.
    distances: Vec<usize>,
}

impl Paths {
    pub fn new(code: &[Instruction], operations: &[Operation]) -> Paths {
        let count = operations.len();
        let calls = (0..count).filter(|&index| matches!(operations[index].opcode, "s_swappc_b64" | "s_call_b64"));
        let return_sites: SmallVec<_> = calls.map(|index| index + 1).collect();
        let mut successors = Vec::with_capacity(count);
        for (index, operation) in operations.iter().enumerate() {
            let mut next = SmallVec::new();
            match operation.opcode {
                "s_endpgm" => {}
                "s_branch" => next.extend(direct_target(code, index)),
                "s_call_b64" => next.extend(call_target(code, operation, index)),
                "s_swappc_b64" => next.extend(computed_target(code, operations, index)),
                // It is a long branch or else a return, which may go back to any call.
                "s_setpc_b64" => match computed_target(code, operations, index) {
                    Some(target) => next.push(target),
                    None => next = return_sites.clone(),
                },
                opcode if opcode.starts_with("s_cbranch_") => {
                    next.push(index + 1);
                    next.extend(direct_target(code, index));
                }
                _ => next.push(index + 1),
            }
            next.retain(|&mut successor| successor < count);
            successors.push(next);
        }
        let states = operations.iter().map(|operation| operation.states).collect();
        Paths { successors, states, padding: vec![0; count], distances: vec![UNREACHED; count] }
    }

    /// Each instruction that can run fewer than `reach` wait states after `start`, with the fewest that any path has
    /// between the two. A path may end at an instruction that `blocks` it, but does not go on from there.
    ///
    /// The search goes depth first, and again from any instruction that it reaches by a shorter path. Each instruction
    /// adds at least one wait state, so no path is longer than `reach`, and a loop needs no care.
    pub fn after(
        &mut self,
        start: usize,
        reach: usize,
        blocks: impl Fn(usize) -> bool,
    ) -> SmallVec<[(usize, usize); 32]> {
        let mut reached = SmallVec::<[(usize, usize); 32]>::new();
        let mut pending = SmallVec::<[(usize, usize); 8]>::new();
        pending.extend(self.successors[start].iter().map(|&next| (next, 0)));
        while let Some((index, arrival)) = pending.pop() {
            let distance = arrival + self.padding[index];
            if distance >= reach || distance >= self.distances[index] {
                continue;
            }
            if self.distances[index] == UNREACHED {
                reached.push((index, distance));
            }
            self.distances[index] = distance;
            if !blocks(index) {
                pending.extend(self.successors[index].iter().map(|&next| (next, distance + self.states[index])));
            }
        }
        for (index, distance) in &mut reached {
            *distance = std::mem::replace(&mut self.distances[*index], UNREACHED);
        }
        reached
    }
}

fn direct_target(code: &[Instruction], index: usize) -> Option<usize> {
    index_at(code, code[index].branch_target()?)
}

fn call_target(code: &[Instruction], call: &Operation, index: usize) -> Option<usize> {
    let words = last_constant(call)? as i16;
    index_at(code, code[index].address.checked_add_signed(4 + 4 * i64::from(words))?)
}

/// Where a jump through a register pair goes, if the pair was made as LLVM makes it: by `s_getpc_b64`, which gives the
/// next instruction's address, and an `s_add_u32` of the distance from there.
fn computed_target(code: &[Instruction], operations: &[Operation], jump: usize) -> Option<usize> {
    let pair = *operations[jump].sources().first()?;
    let writes_pair = |operation: &Operation| operation.results().iter().any(|result| result.overlaps(pair));
    let carry = operations[..jump].iter().rposition(writes_pair)?;
    let [.., get, add] = &operations[..carry] else {
        return None;
    };
    if get.opcode != "s_getpc_b64" || add.opcode != "s_add_u32" {
        return None;
    }
    let distance = last_constant(add)? as i32;
    index_at(code, code[carry - 1].address.checked_add_signed(distance.into())?)
}

fn index_at(code: &[Instruction], address: u64) -> Option<usize> {
    code.binary_search_by_key(&address, |instruction| instruction.address).ok()
}

fn last_constant(operation: &Operation) -> Option<i64> {
    integer(operation.arguments.rsplit(' ').next()?)
}
