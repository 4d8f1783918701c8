//! How values pass through `scf.for`, `scf.if`, `scf.while` and `scf.execute_region`, in one form for all.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Def, Module, OpId, Regions, Use, Value};

/// One position in a control-flow op: the operands that feed it and the values that it defines.
/// They all have one type.
#[derive(Clone, Debug)]
pub struct Slot {
    pub op: OpId,
    pub sources: SmallVec<[Use; 2]>,
    pub values: SmallVec<[Value; 2]>,
}

/// The slots of an op, in order. Only structured control flow has any.
pub fn slots(module: &Module, id: OpId) -> Vec<Slot> {
    let op = &module[id];
    let mut slots = Vec::new();
    let first = arguments_and_end(module, id, 0);
    let second = arguments_and_end(module, id, 1);
    match (op.kind.regions(), first, second) {
        (Some(Regions::CountedLoop), Some((arguments, end)), _) => {
            let bounds = op.kind.operand_roles().len();
            for (index, &result) in op.results.iter().enumerate() {
                let sources = smallvec![Use { op: id, operand: bounds + index }, Use { op: end, operand: index }];
                // The counter is the first argument.
                slots.push(Slot { op: id, sources, values: smallvec![arguments[1 + index], result] });
            }
        }
        (Some(Regions::Alternatives), Some((_, then)), Some((_, otherwise))) => {
            for (operand, &result) in op.results.iter().enumerate() {
                let sources = smallvec![Use { op: then, operand }, Use { op: otherwise, operand }];
                slots.push(Slot { op: id, sources, values: smallvec![result] });
            }
        }
        (Some(Regions::Once), Some((_, end)), _) => {
            for (operand, &result) in op.results.iter().enumerate() {
                slots.push(Slot { op: id, sources: smallvec![Use { op: end, operand }], values: smallvec![result] });
            }
        }
        (Some(Regions::TestAndBody), Some((tested, condition)), Some((arguments, end))) => {
            for (operand, &value) in tested.iter().enumerate() {
                let sources = smallvec![Use { op: id, operand }, Use { op: end, operand }];
                slots.push(Slot { op: id, sources, values: smallvec![value] });
            }
            for (index, &result) in op.results.iter().enumerate() {
                // The first operand of `scf.condition` is the condition.
                let sources = smallvec![Use { op: condition, operand: 1 + index }];
                slots.push(Slot { op: id, sources, values: smallvec![arguments[index], result] });
            }
        }
        _ => {}
    }
    slots
}

fn arguments_and_end(module: &Module, op: OpId, region: usize) -> Option<(&[Value], OpId)> {
    let block = &module[module[op].entry(region)?];
    Some((&block.arguments, block.terminator()?))
}

/// Every slot of the module, in program order.
pub fn all_slots(module: &Module) -> Vec<Slot> {
    module.walk().into_iter().flat_map(|op| slots(module, op)).collect()
}

/// The operands that only hand a value on to one of these slots.
pub fn feeding(slots: &[Slot]) -> FxHashSet<Use> {
    slots.iter().flat_map(|slot| slot.sources.iter().copied()).collect()
}

/// The values of `from` and all that `next` leads to, breadth first.
pub fn reachable<I: IntoIterator<Item = Value>>(
    from: impl IntoIterator<Item = Value>,
    mut next: impl FnMut(Value) -> I,
) -> IndexSet<Value> {
    let mut seen = IndexSet::from_iter(from);
    let mut done = 0;
    while let Some(&value) = seen.get_index(done) {
        seen.extend(next(value));
        done += 1;
    }
    seen
}

impl Slot {
    /// The values that its sources hold now.
    pub fn incoming<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Value> + 'a {
        self.sources.iter().map(|&source| module.used(source))
    }

    /// Adds a slot of the same type, fed by the same values, after the op's last.
    pub fn duplicate(&self, module: &mut Module) -> Slot {
        let ty = module.ty(self.values[0]).clone();
        let sources = self.sources.iter().map(|source| {
            let operands = &mut module[source.op].operands;
            operands.push(operands[source.operand]);
            Use { op: source.op, operand: operands.len() - 1 }
        });
        let sources = sources.collect();
        let values = self.values.iter().map(|&value| {
            let copy = match module.def(value) {
                Def::Result(op, _) => module.add_result(op, ty.clone()),
                Def::Argument(block, _) => module.add_argument(block, ty.clone()),
            };
            if let Some(name) = module.value_name(value).map(str::to_owned) {
                module.set_name(copy, &name);
            }
            copy
        });
        Slot { op: self.op, sources, values: values.collect() }
    }

    /// Removes a slot whose values are unused. The op's later slots shift, so remove the last one first.
    pub fn remove(&self, module: &mut Module) {
        for source in &self.sources {
            module[source.op].operands.remove(source.operand);
        }
        for &value in &self.values {
            match module.def(value) {
                Def::Result(op, index) => module.remove_result(op, index),
                Def::Argument(block, index) => module.remove_argument(block, index),
            }
        }
    }
}
