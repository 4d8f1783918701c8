//! Chooses the ops that must run to learn something of a launch, and the checks to make on the way.
//!
//! This is a backward program slice. An op runs if a check or a counted loop needs its result, and so do the loops and
//! branches around it. A load that runs brings in the kernel's own stores to that buffer, and a read of LDS brings in
//! the writes. In most kernels that leaves a few dozen scalar ops for the trips, and no dot for the addresses.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::dataflow::Access;
use super::kernel::Kernel;
use super::promise::Hints;
use super::variables::{Purpose, has_inner_loop};
use crate::ir::{BinaryOp, OpId, OpKind, Regions, Type, Value};
use crate::sim::interpret::Treatment;

/// Something to look at when a run comes to an op.
#[derive(Clone, Debug)]
pub enum Check {
    /// Note that the run came here.
    Reached,
    /// The condition of an assumption or an assertion.
    Holds(Value),
    Divisor(Value),
    /// The condition of a loop that waits for another workgroup.
    SpinWait(Value),
    Access(Access),
    /// An index into a ring of so many slots in LDS.
    Slot {
        index: Value,
        slots: usize,
    },
    /// What the op before this one promises of its result.
    Hints(Hints),
}

impl Check {
    /// The values that it looks at.
    pub fn values(&self) -> Vec<Value> {
        match self {
            Check::Reached => Vec::new(),
            Check::Holds(value) | Check::Divisor(value) | Check::SpinWait(value) => vec![*value],
            Check::Access(access) => access.address().chain(access.mask).collect(),
            Check::Slot { index, .. } => vec![*index],
            Check::Hints(hints) => vec![hints.value],
        }
    }
}

pub struct Slice {
    pub treatments: SecondaryMap<OpId, Treatment>,
    pub checks: SecondaryMap<OpId, Vec<Check>>,
    pub needs_lds: bool,
}

impl Slice {
    /// Finds the trips of every loop but those that only wait, and checks nothing.
    pub fn trips(kernel: &Kernel) -> Slice {
        let mut builder = Builder::new(kernel);
        for &op in &kernel.ops {
            if kernel.module[op].kind.is_loop() && !kernel.spin_waits.contains(&op) {
                builder.count(op);
            }
        }
        builder.finish()
    }

    /// Finds the trips and the branches that are taken, and makes the checks that are cheap: those on scalars outside
    /// the innermost `scf.for` loops, whose bodies need not run then.
    pub fn control(kernel: &Kernel) -> Slice {
        let module = kernel.module;
        let mut builder = Builder::covering(kernel);
        for &op in &kernel.ops {
            let in_innermost_for = module
                .ancestors(op)
                .find(|&outer| module[outer].kind.is_loop())
                .is_some_and(|outer| module[outer].kind == OpKind::For && !has_inner_loop(module, outer));
            if let Some(check) = soundness_check(kernel, op)
                && !in_innermost_for
                && check.values().iter().all(|&value| !module.ty(value).is_tensor())
            {
                builder.check(op, check);
            }
        }
        builder.finish()
    }

    /// Makes every check, and so computes every address.
    pub fn addresses(kernel: &Kernel) -> Slice {
        let module = kernel.module;
        let mut builder = Builder::covering(kernel);
        for &op in &kernel.ops {
            if let Some(check) = soundness_check(kernel, op) {
                builder.check(op, check);
            }
            if let Some(access) = Access::of(module, op) {
                builder.check(op, Check::Access(access));
            }
            if module[op].kind == OpKind::MemDescIndex {
                let slots = module.ty(module[op].buffer()).shape().first().copied().unwrap_or(0);
                builder.check(op, Check::Slot { index: module[op].index(), slots });
            }
            if let Some(hints) = Hints::of(module, op)
                && let Some(&next) = module[module.block_of(op)].ops().get(module.position(op) + 1)
            {
                builder.check(next, Check::Hints(hints));
            }
        }
        builder.finish()
    }
}

/// The check that an op puts on the launch's values, if it does.
fn soundness_check(kernel: &Kernel, id: OpId) -> Option<Check> {
    use BinaryOp::*;
    let module = kernel.module;
    // The region of a reduction or a scan is not stepped through.
    if module.ancestors(id).any(|outer| module[outer].kind.regions() == Some(Regions::Combiner)) {
        return None;
    }
    let op = &module[id];
    match op.kind {
        OpKind::Assume | OpKind::Assert { .. } => Some(Check::Holds(op.condition())),
        OpKind::Binary(DivSI | DivUI | RemSI | RemUI | CeilDivSI) => {
            let divisor = op.rhs();
            let buffers = kernel.dataflow.buffers_read(&kernel.dataflow.ancestry([divisor]));
            let is_data = buffers.iter().any(|&buffer| kernel.variables[buffer].purpose == Purpose::Data);
            if is_data || kernel.variables_of([divisor]).is_empty() { None } else { Some(Check::Divisor(divisor)) }
        }
        OpKind::Condition if module.parent(id).is_some_and(|owner| kernel.spin_waits.contains(&owner)) => {
            Some(Check::SpinWait(op.condition()))
        }
        _ => None,
    }
}

struct Builder<'k, 'a> {
    kernel: &'k Kernel<'a>,
    slice: Slice,
    /// Values that are needed, and whose sources have yet to be brought in.
    open: Vec<Value>,
}

impl<'k, 'a> Builder<'k, 'a> {
    fn new(kernel: &'k Kernel<'a>) -> Self {
        let slice = Slice { treatments: SecondaryMap::new(), checks: SecondaryMap::new(), needs_lds: false };
        let mut builder = Self { kernel, slice, open: Vec::new() };
        for &op in kernel.ops.iter().filter(|&&op| kernel.module[op].kind.is_terminator()) {
            builder.slice.treatments[op] = Treatment::Run;
            builder.open.extend(kernel.dataflow.deciding(op));
        }
        builder
    }

    /// Starts a slice that tells which loops and branches a run covers.
    fn covering(kernel: &'k Kernel<'a>) -> Self {
        let mut builder = Self::new(kernel);
        for &op in kernel.ops.iter().filter(|&&op| kernel.module[op].kind.is_loop()) {
            builder.count(op);
            builder.check(op, Check::Reached);
        }
        for branch in &kernel.branches {
            builder.check(branch.end, Check::Reached);
        }
        builder
    }

    fn check(&mut self, op: OpId, check: Check) {
        self.open.extend(check.values());
        self.slice.checks[op].push(check);
        self.lead_to(op);
    }

    fn count(&mut self, the_loop: OpId) {
        if self.kernel.module[the_loop].kind != OpKind::For {
            return self.run(the_loop);
        }
        if self.slice.treatments[the_loop] == Treatment::Skip {
            self.slice.treatments[the_loop] = Treatment::Count;
            self.open.extend(self.kernel.dataflow.deciding(the_loop));
            self.lead_to(the_loop);
        }
    }

    /// Runs the loops and branches around an op.
    fn lead_to(&mut self, op: OpId) {
        if let Some(parent) = self.kernel.module.parent(op) {
            self.run(parent);
        }
    }

    fn run(&mut self, op: OpId) {
        let kernel = self.kernel;
        let module = kernel.module;
        if self.slice.treatments[op] == Treatment::Run {
            return;
        }
        self.slice.treatments[op] = Treatment::Run;
        self.lead_to(op);
        match module[op].kind {
            OpKind::Func { .. } => {}
            ref kind if kind.is_structured_control() => self.open.extend(kernel.dataflow.deciding(op)),
            _ => self.open.extend(module.inputs(op)),
        }
        if let Some(access) = Access::of(module, op) {
            let buffers = kernel.dataflow.buffers(&access);
            for (writer, written) in &kernel.writers {
                if self.may_feed(writer, &access) && written.iter().any(|buffer| buffers.contains(buffer)) {
                    self.run(writer.op);
                }
            }
        }
    }

    /// A table of addresses shares its buffer with the data that they point to, which is of another type.
    fn may_feed(&self, writer: &Access, reader: &Access) -> bool {
        let module = self.kernel.module;
        let [written, read] = [writer, reader].map(|access| module.ty(access.pointers).pointee());
        written == read || self.kernel.dataflow.buffers(reader).iter().all(|&id| !self.kernel.holds_addresses(id))
    }

    fn finish(mut self) -> Slice {
        let (module, dataflow) = (self.kernel.module, &self.kernel.dataflow);
        let mut needed = FxHashSet::default();
        while let Some(value) = self.open.pop() {
            if *module.ty(value) == Type::Token || !needed.insert(value) {
                continue;
            }
            self.open.extend(dataflow.passed_to(value));
            if let Some(owner) = dataflow.owner(value) {
                self.run(owner);
            }
            if module.ty(value).as_memdesc().is_some() {
                self.slice.needs_lds = true;
                for writer in dataflow.lds_writers(value) {
                    self.run(writer);
                }
            }
        }
        self.slice
    }
}
