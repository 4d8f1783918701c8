//! How values pass through loops and branches, and so which allocations a buffer view may refer to.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;

use crate::ir::flow::{reachable, slots};
use crate::ir::{Module, OpId, OpKind, Value};

/// The copies that control flow makes: into block arguments, and out into results.
pub struct Flow {
    sources: SecondaryMap<Value, Vec<Value>>,
    targets: SecondaryMap<Value, Vec<Value>>,
}

impl Flow {
    pub fn of(module: &Module) -> Flow {
        let mut flow = Flow { sources: SecondaryMap::new(), targets: SecondaryMap::new() };
        for op in module.walk() {
            for (from, to) in copies(module, op) {
                flow.sources[to].push(from);
                flow.targets[from].push(to);
            }
        }
        flow
    }

    /// The values that are passed straight to this one.
    pub fn sources(&self, value: Value) -> &[Value] {
        &self.sources[value]
    }

    /// The values that this one is passed straight to.
    pub fn targets(&self, value: Value) -> &[Value] {
        &self.targets[value]
    }

    /// The values that this one may be, apart from control flow: results of plain ops, and arguments
    /// that nothing is passed to.
    pub fn origins(&self, value: Value) -> Vec<Value> {
        let seen = reachable([value], |value| self.sources(value).iter().copied());
        seen.into_iter().filter(|&value| self.sources(value).is_empty()).collect()
    }
}

/// The pairs (from, to) that one op passes on.
fn copies(module: &Module, id: OpId) -> Vec<(Value, Value)> {
    let op = &module[id];
    let sent = op.operands.iter().skip(usize::from(op.kind == OpKind::CondBranch));
    let received = op.successors.iter().flat_map(|&block| &module[block].arguments);
    let mut copies: Vec<(Value, Value)> = sent.copied().zip(received.copied()).collect();
    for slot in slots(module, id) {
        copies.extend(slot.incoming(module).cartesian_product(slot.values.clone()));
    }
    copies
}

/// For each buffer view, the `local_alloc` ops whose memory it may refer to.
pub struct Aliases(SecondaryMap<Value, Vec<OpId>>);

impl Aliases {
    pub fn of(module: &Module) -> Aliases {
        let flow = Flow::of(module);
        let uses = module.uses();
        let mut roots: SecondaryMap<Value, Vec<OpId>> = SecondaryMap::new();
        for alloc in module.walk().into_iter().filter(|&op| module[op].kind == OpKind::LocalAlloc) {
            let mut views = vec![module[alloc].result()];
            while let Some(view) = views.pop() {
                if module.ty(view).as_memdesc().is_none() || roots[view].contains(&alloc) {
                    continue;
                }
                roots[view].push(alloc);
                views.extend(flow.targets(view));
                for usage in &uses[view] {
                    let user = &module[usage.op];
                    match user.kind {
                        OpKind::For | OpKind::While => {}
                        OpKind::WarpGroupDotWait { .. } => views.extend(user.results.get(usage.operand)),
                        _ => views.extend(&user.results),
                    }
                }
            }
        }
        Aliases(roots)
    }

    /// Empty for a value that is no buffer view.
    pub fn allocations(&self, view: Value) -> &[OpId] {
        &self.0[view]
    }

    pub fn share_an_allocation(&self, one: Value, other: Value) -> bool {
        self.allocations(one).iter().any(|alloc| self.allocations(other).contains(alloc))
    }
}
