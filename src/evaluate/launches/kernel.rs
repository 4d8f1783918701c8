//! What the search knows about a kernel before it runs anything.

use itertools::Itertools;

use super::data::Contents;
use super::dataflow::{Access, Dataflow, Effect};
use super::limit::trip_limit;
use super::variables::{AXES, Pattern, Purpose, Variable, VariableId, has_inner_loop, variables};
use crate::ir::{self, BlockId, Module, OpId, OpKind, Value, integers};
use crate::target::Scalar;

/// A loop that works on tensors or writes memory. A loop of scalars alone, such as a binary search, is none.
#[derive(Clone, Debug)]
pub struct WorkLoop {
    pub op: OpId,
    /// It holds another such loop.
    pub is_outer: bool,
    /// It has a dot or an access to LDS outside its inner loops.
    pub is_heavy: bool,
    /// It has a dot outside its inner loops.
    pub has_dot: bool,
    /// No launch gives it more trips than this.
    pub limit: u32,
}

/// A block that only a branch leads to, and that has a dot, an access to LDS or a store.
#[derive(Clone, Debug)]
pub struct Branch {
    /// The block's terminator.
    pub end: OpId,
    /// It has a dot or an access to LDS.
    pub is_heavy: bool,
}

pub struct Kernel<'a> {
    pub module: &'a Module,
    pub function: OpId,
    pub dataflow: Dataflow<'a>,
    /// The kernel's ops in program order.
    pub ops: Vec<OpId>,
    pub variables: Vec<Variable>,
    /// By argument.
    pub contents: Vec<Contents>,
    /// Each access that writes global memory, with the arguments whose buffers it may write.
    pub writers: Vec<(Access, Vec<usize>)>,
    pub loops: Vec<WorkLoop>,
    /// The loops that do nothing but wait for another workgroup.
    pub spin_waits: Vec<OpId>,
    pub branches: Vec<Branch>,
    /// The longest side of any tensor, and at least 16.
    pub widest: i64,
}

impl<'a> Kernel<'a> {
    pub fn of(module: &'a Module) -> ir::Result<Self> {
        let function = module.kernel()?;
        let dataflow = Dataflow::of(module, function);
        let ops = module.walk_inside(function);
        let variables = variables(module, &dataflow, &ops);
        let contents = (0..dataflow.parameters.len()).map(|id| Contents::new(id, variables[id].fill)).collect();
        let accesses = ops.iter().filter_map(|&op| Access::of(module, op));
        let writers = accesses.filter(|access| access.effect != Effect::Read);
        let writers = writers.map(|access| (access, dataflow.buffers(&access))).collect();
        let results = ops.iter().flat_map(|&op| &module[op].results);
        let widest =
            results.flat_map(|&result| module.ty(result).shape()).fold(16, |most, &side| most.max(side as i64));
        let loops = work_loops(module, &ops);
        let branches = branches(module, &dataflow, function, &ops);
        let spin_waits = ops.iter().copied().filter(|&op| is_spin_wait(module, &dataflow, op)).collect();
        Ok(Self { module, function, dataflow, ops, variables, contents, writers, loops, spin_waits, branches, widest })
    }

    pub fn program_id(&self, axis: usize) -> VariableId {
        self.dataflow.parameters.len() + axis
    }

    pub fn followers(&self, axis: usize) -> VariableId {
        self.program_id(axis) + AXES
    }

    /// The axes whose program id the kernel reads.
    pub fn grid_axes(&self) -> Vec<usize> {
        let axes = self.ops.iter().filter_map(|&op| match self.module[op].kind {
            OpKind::ProgramId { axis } => Some(axis as usize),
            _ => None,
        });
        axes.sorted().dedup().collect()
    }

    /// The type of a scalar argument, or of the elements of an argument's buffer.
    pub fn element(&self, argument: usize) -> Scalar {
        let ty = self.module.ty(self.dataflow.parameters[argument]);
        ty.pointee().or(ty.scalar()).unwrap_or(Scalar::I8)
    }

    pub fn is_written(&self, argument: usize) -> bool {
        self.writers.iter().any(|(_, buffers)| buffers.contains(&argument))
    }

    pub fn holds_addresses(&self, argument: usize) -> bool {
        self.variables[argument].purpose == Purpose::Table(Pattern::Addresses)
    }

    /// Whether atomics change an argument's buffer, as they do a lock or a counter.
    pub fn is_counter(&self, argument: usize) -> bool {
        self.writers.iter().any(|(access, buffers)| access.effect == Effect::Atomic && buffers.contains(&argument))
    }

    /// The variables that any of `values` is computed from. Which entry of a table is read does not count.
    pub fn variables_of(&self, values: impl IntoIterator<Item = Value>) -> Vec<VariableId> {
        let ancestry = self.dataflow.ancestry(values);
        let mut found = self.dataflow.buffers_read(&ancestry);
        for value in ancestry {
            match self.module.kind_of(value) {
                Some(&OpKind::ProgramId { axis }) => found.push(self.program_id(axis as usize)),
                Some(&OpKind::NumPrograms { axis }) => found.push(self.followers(axis as usize)),
                None if self.module.ty(value).pointee().is_none() => found.extend(self.dataflow.position(value)),
                _ => {}
            }
        }
        found.retain(|&id| self.variables[id].purpose != Purpose::Data);
        found.into_iter().sorted().dedup().collect()
    }

    /// The value that ends a wait on an argument's buffer, where the wait compares what it reads with a constant.
    pub fn awaited_value(&self, argument: usize) -> Option<i64> {
        let module = self.module;
        for &wait in &self.spin_waits {
            let Some(test) = self.dataflow.deciding(wait).first().and_then(|&goes_on| module.defining_op(goes_on))
            else {
                continue;
            };
            if let OpKind::CmpI { predicate } = module[test].kind
                && let Some(limit) = module.constant_int(module[test].rhs())
                && self.dataflow.buffers_read(&self.dataflow.factors([module[test].lhs()])).contains(&argument)
            {
                let ends_wait = |&value: &i64| !integers::compare(predicate, value, limit, 64);
                return [0, limit, limit.saturating_add(1)].into_iter().find(ends_wait);
            }
        }
        None
    }
}

/// Whether an op is a loop that does no work, and goes on until a volatile load or an atomic in it sees another value.
fn is_spin_wait(module: &Module, dataflow: &Dataflow, op: OpId) -> bool {
    if module[op].kind != OpKind::While || has_inner_loop(module, op) {
        return false;
    }
    if module.walk_inside(op).into_iter().any(|inner| is_work(module, inner)) {
        return false;
    }
    let tested = dataflow.loads(&dataflow.ancestry(dataflow.deciding(op)));
    tested.iter().any(|load| {
        let effects = module.effects(load.op);
        let is_fresh = effects.pinned || effects.writes_global;
        is_fresh && module.ancestors(load.op).contains(&op)
    })
}

/// Whether an op is a dot, uses LDS, or will do so once it is lowered.
fn is_heavy(module: &Module, op: OpId) -> bool {
    let kind = &module[op].kind;
    kind.is_dot()
        || matches!(kind, OpKind::Reduce { .. } | OpKind::Scan { .. } | OpKind::ConvertLayout)
        || module.lds_written(op).is_some()
        || !module.lds_read(op).is_empty()
}

fn is_store(module: &Module, op: OpId) -> bool {
    use OpKind::*;
    matches!(module[op].kind, Store { .. } | BufferStore { .. } | DescriptorStore | TmaStore)
}

/// Whether an op gives a tensor, is heavy, or stores.
fn is_work(module: &Module, op: OpId) -> bool {
    let on_tensors = module[op].results.iter().any(|&result| module.ty(result).is_tensor());
    on_tensors || is_heavy(module, op) || is_store(module, op)
}

fn work_loops(module: &Module, ops: &[OpId]) -> Vec<WorkLoop> {
    let mut found = Vec::new();
    for &op in ops {
        if module[op].kind.is_loop() && module.walk_inside(op).into_iter().any(|inner| is_work(module, inner)) {
            found.push(op);
        }
    }
    let enclosing = |op: OpId| module.ancestors(op).skip(1).find(|outer| found.contains(outer));
    let describe = |&op: &OpId| WorkLoop {
        op,
        limit: trip_limit(module, op).and_then(|limit| limit.try_into().ok()).unwrap_or(u32::MAX),
        is_outer: found.iter().any(|&inner| enclosing(inner) == Some(op)),
        is_heavy: ops.iter().any(|&inner| is_heavy(module, inner) && enclosing(inner) == Some(op)),
        has_dot: ops.iter().any(|&inner| module[inner].kind.is_dot() && enclosing(inner) == Some(op)),
    };
    found.iter().map(describe).collect()
}

fn branches(module: &Module, dataflow: &Dataflow, function: OpId, ops: &[OpId]) -> Vec<Branch> {
    let mut blocks: Vec<BlockId> = module[function].blocks().skip(1).collect();
    for &op in ops.iter().filter(|&&op| module[op].kind == OpKind::If) {
        // The search cannot steer a branch on the kernel's floats, and would have to compute them all to follow it.
        let ancestry = dataflow.ancestry(dataflow.deciding(op));
        if !ancestry.iter().any(|&value| module.ty(value).scalar().is_some_and(Scalar::is_float)) {
            blocks.extend(module[op].blocks());
        }
    }
    let mut found = Vec::new();
    for block in blocks {
        let inside = module[block].ops();
        let is_heavy = inside.iter().any(|&op| is_heavy(module, op));
        let writes = inside.iter().any(|&op| module[op].regions.is_empty() && module.effects(op).writes_global);
        if let Some(end) = module[block].terminator().filter(|_| is_heavy || writes) {
            found.push(Branch { end, is_heavy });
        }
    }
    found
}
