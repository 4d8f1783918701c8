//! Cuts the element-wise work around a sliced dot along with it, and finds such parts again.
//!
//! One part of a softmax or a dequantisation can then run beside the matrix instructions of another. For two slices
//! along K:
//!
//! ```text
//! p = exp2 s                               p0 = exp2 s[k0];  sum = dot p0, v[k0], sum
//! sum = dot p[k0], v[k0], sum    becomes   p1 = exp2 s[k1];  sum = dot p1, v[k1], sum
//! sum = dot p[k1], v[k1], sum              p = concat p0, p1, if another op needs it whole
//! ```
//!
//! Slices along M and N also take along the work that follows the dot, as far as nothing else needs its results.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::conditions::extent_of_threads;
use crate::ir::{BlockId, Module, OpId, OpKind, Type, Value, ValueMap};
use crate::layout::Conversion;

/// The ops that make one part of a tensor from parts of others.
#[derive(Default)]
pub struct Work {
    /// The last comes first. The same op of another part has the same place in that part's list.
    pub ops: Vec<OpId>,
    /// The ops that take those other parts.
    pub views: Vec<OpId>,
    /// The slice of a dot that it starts from too.
    pub dot: Option<OpId>,
}

impl Work {
    /// `None` unless `part` is a part of a tensor, a dot's result, or made of those alone.
    pub fn of(module: &Module, part: Value) -> Option<Work> {
        let mut work = Work::default();
        let mut values = IndexSet::from([part]);
        let mut next = 0;
        while let Some(&value) = values.get_index(next) {
            next += 1;
            let op = module.defining_op(value)?;
            match &module[op].kind {
                OpKind::ExtractSlice { .. } => work.views.push(op),
                kind if kind.is_dot() && work.dot.is_none() => work.dot = Some(op),
                _ if is_local(module, op) => {
                    work.ops.push(op);
                    values.extend(tensors(module, op));
                }
                _ => return None,
            }
        }
        Some(work)
    }
}

/// Cuts the work that leads to the `views`, which tile one tensor in row-major order, as far back as it can be cut.
pub(super) fn cut_before(module: &mut Module, views: Vec<OpId>) {
    let whole = module[views[0]].source();
    let mut cutter = Cutter::new(module, &views);
    for (view, part) in views.into_iter().zip(cutter.parts(module, whole)) {
        module.replace_op(view, &[part]);
    }
    cutter.finish(module);
}

/// Cuts the chain of ops that follows a `concat`, whose operands lie at these offsets.
pub(super) fn cut_after(module: &mut Module, concat: OpId, offsets: Vec<Vec<usize>>) {
    let shape = module.ty(module[concat].operands[0]).shape().to_vec();
    let mut cutter = Cutter { block: module.block_of(concat), shape, offsets, parts: IndexMap::new() };
    let mut last = module[concat].result();
    cutter.parts.insert(last, module[concat].operands.clone());
    while let [user] = module.users(last)[..]
        && cutter.can_cut(module, user)
    {
        last = module[user].result();
    }
    cutter.parts(module, last);
    cutter.finish(module);
}

struct Cutter {
    /// Only the ops of the loop's own body are cut.
    block: BlockId,
    /// That of a part.
    shape: Vec<usize>,
    offsets: Vec<Vec<usize>>,
    /// The parts of each tensor, after those of the tensors that it is made from.
    parts: IndexMap<Value, Vec<Value>>,
}

impl Cutter {
    fn new(module: &Module, views: &[OpId]) -> Cutter {
        let offsets = views.iter().filter_map(|&view| match &module[view].kind {
            OpKind::ExtractSlice { offsets } => Some(offsets.clone()),
            _ => None,
        });
        let shape = module.ty(module[views[0]].result()).shape().to_vec();
        Cutter { block: module.block_of(views[0]), shape, offsets: offsets.collect(), parts: IndexMap::new() }
    }

    fn can_cut(&self, module: &Module, op: OpId) -> bool {
        if module.block_of(op) != self.block || !is_local(module, op) {
            return false;
        }
        let types = tensors(module, op).chain([module[op].result()]).map(|value| module.ty(value)).collect_vec();
        types.iter().all(|ty| self.divides(ty))
            && (module[op].kind != OpKind::ConvertLayout
                || stays_in_threads(&types[0].with_shape(&self.shape), &types[1].with_shape(&self.shape)))
    }

    /// Whether each thread's registers fall into the parts, with none left over and none repeated.
    fn divides(&self, whole: &Type) -> bool {
        let registers = |ty: &Type| ty.registers().map(|layout| layout.registers());
        let in_parts = registers(&whole.with_shape(&self.shape)).map(|count| count * self.offsets.len());
        let keeps_threads = |dim: usize| self.shape[dim] >= extent_of_threads(whole, dim);
        whole.rank() == 2 && in_parts.is_some() && in_parts == registers(whole) && (0..2).all(keeps_threads)
    }

    /// Cuts the op that makes a tensor, and gives the parts. There are none if it cannot be cut.
    fn parts(&mut self, module: &mut Module, whole: Value) -> Vec<Value> {
        if let Some(parts) = self.parts.get(&whole) {
            return parts.clone();
        }
        let Some(op) = module.defining_op(whole).filter(|&op| self.can_cut(module, op)) else {
            return Vec::new();
        };
        let parts = self.cut(module, op);
        self.parts.insert(whole, parts.clone());
        parts
    }

    fn cut(&mut self, module: &mut Module, op: OpId) -> Vec<Value> {
        let operands = tensors(module, op).unique().collect_vec();
        let cut_operands = operands.iter().map(|&operand| self.parts(module, operand)).collect_vec();
        let mut parts = Vec::new();
        for (index, offsets) in self.offsets.iter().enumerate() {
            let mut map = ValueMap::default();
            for (&operand, cut) in operands.iter().zip(&cut_operands) {
                let part = cut.get(index).copied().unwrap_or_else(|| {
                    let ty = module.ty(operand).with_shape(&self.shape);
                    module.before(op).value(OpKind::ExtractSlice { offsets: offsets.clone() }, &[operand], ty)
                });
                map.insert(operand, part);
            }
            let copy = module.before(op).copy(op, &mut map);
            let part = module[copy].result();
            module.set_type(part, module.ty(part).with_shape(&self.shape));
            parts.push(part);
        }
        parts
    }

    /// Erases the whole ops, and puts the parts together for the users that remain.
    fn finish(self, module: &mut Module) {
        for (whole, parts) in self.parts.into_iter().rev() {
            let op = module.defining_op(whole).expect("only an op is cut");
            if module.users(whole).is_empty() {
                module.erase(op);
            } else if module[op].kind != OpKind::Concat {
                let ty = module.ty(whole).clone();
                let joined = module.before(op).value(OpKind::Concat, &parts, ty);
                module.replace_op(op, &[joined]);
            }
        }
    }
}

/// Whether each thread makes each element of the op's result from that element of its operands.
fn is_local(module: &Module, op: OpId) -> bool {
    match &module[op].kind {
        OpKind::ConvertLayout => stays_in_threads(module.ty(module[op].source()), module.ty(module[op].result())),
        // It may work on several neighbours at once.
        OpKind::InlineAsm { .. } => false,
        kind => kind.is_elementwise() && module[op].results.len() == 1 && module.effects(op).is_pure(),
    }
}

fn stays_in_threads(from: &Type, to: &Type) -> bool {
    from.registers().zip(to.registers()).is_some_and(|(from, to)| from.conversion_to(&to) == Conversion::WithinThreads)
}

fn tensors(module: &Module, op: OpId) -> impl Iterator<Item = Value> {
    module[op].operands.iter().copied().filter(|&operand| module.ty(operand).is_tensor())
}
