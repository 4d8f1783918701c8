//! How values pass through `scf.for`, `scf.if`, `scf.while` and `scf.execute_region`, in one form for all.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Def, Module, OpId, OpKind, Use, Value};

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
    let region = |index| {
        let block = &module[op.entry(index)?];
        Some((&block.arguments, block.terminator()?))
    };
    let at = |op, operand| Use { op, operand };
    let slot = |sources, values| Slot { op: id, sources, values };
    let results = op.results.iter().copied().enumerate();
    match (&op.kind, region(0), region(1)) {
        (OpKind::For, Some((arguments, end)), _) => results
            .map(|(i, result)| slot(smallvec![at(id, 3 + i), at(end, i)], smallvec![arguments[1 + i], result]))
            .collect(),
        (OpKind::If, Some((_, then)), Some((_, otherwise))) => {
            results.map(|(i, result)| slot(smallvec![at(then, i), at(otherwise, i)], smallvec![result])).collect()
        }
        (OpKind::ExecuteRegion { .. }, Some((_, end)), _) => {
            results.map(|(i, result)| slot(smallvec![at(end, i)], smallvec![result])).collect()
        }
        (OpKind::While, Some((tested, condition)), Some((arguments, end))) => {
            let entering = tested.iter().enumerate();
            let entering = entering.map(|(i, &value)| slot(smallvec![at(id, i), at(end, i)], smallvec![value]));
            let leaving =
                results.map(|(i, result)| slot(smallvec![at(condition, 1 + i)], smallvec![arguments[i], result]));
            entering.chain(leaving).collect()
        }
        _ => Vec::new(),
    }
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
    let (mut seen, mut done) = (IndexSet::from_iter(from), 0);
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
