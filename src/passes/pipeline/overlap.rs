//! Letting a pipelined loop's warp-group dot and TMA stores run on while the next iteration starts.

use itertools::Itertools;

use super::aliasing::Footprint;
use super::body::Body;
use super::rings::buffer_type;
use crate::ir::{Module, OpId, OpKind, Place, Value};
use crate::passes::{Context, Criterion, Decision, DecisionId};
use crate::text::counted;

/// Keeps one dot in flight. The rings that feed it were given a spare buffer for that.
pub fn dot(module: &mut Module, body: &Body, cx: &mut Context) {
    let mut dots = module.walk_inside(body.for_loop.op);
    dots.retain(|&op| matches!(module[op].kind, OpKind::WarpGroupDot { .. }));
    let Some(&dot) = dots.first() else { return };
    let result = module[dot].result();
    let lhs = module[dot].lhs();
    let rhs = module[dot].rhs();
    let accumulator = module[dot].accumulator();
    let slot = body.for_loop.slot_of(accumulator).filter(|&slot| body.for_loop.yielded[slot] == result);
    let users = module.users(result).into_iter().filter(|&user| user != body.for_loop.terminator).collect_vec();

    let mut decision = Decision::new(DecisionId::AsyncDot, dot);
    decision.check(
        Criterion::OneWarpGroupDot,
        dots.len() == 1,
        format!("the loop has {}; it takes 1", counted(dots.len(), "warp-group dot")),
    );
    decision.check(
        Criterion::OperandsOutliveIteration,
        outlives_iteration(module, body, lhs) && outlives_iteration(module, body, rhs),
        "both operands lie in buffers that outlive the iteration",
    );
    decision.check(
        Criterion::OnlyAccumulates,
        slot.is_some()
            && module.users(accumulator) == [dot]
            && body.for_loop.yielded.iter().filter(|&&value| value == result).count() == 1,
        "its result is the next iteration's accumulator, which nothing else reads",
    );
    let direct = users.iter().filter(|&&user| module.block_of(user) == body.for_loop.body).count();
    decision.check(
        Criterion::NoImmediateUse,
        direct == 0,
        format!("{} outside a branch need its result at once", counted(direct, "op")),
    );
    let (Some(slot), true) = (slot, decision.all_held()) else {
        return cx.decide(decision.declined("each dot is waited for at once"));
    };

    if let OpKind::WarpGroupDot { is_async, .. } = &mut module[dot].kind {
        *is_async = true;
    }
    let issued = wait_for_dots(module, Place::After(dot), dot, 1, &[result, lhs, rhs]);
    module.set_yielded(&body.for_loop, slot, issued);
    for block in users.iter().map(|&user| module.block_of(user)).unique().collect_vec() {
        let done = wait_for_dots(module, Place::Start(block), dot, 0, &[issued, lhs, rhs]);
        module.replace_uses_where(result, done, |module, user| module.block_of(user) == block);
    }
    let last = body.for_loop.results[slot];
    let done = wait_for_dots(module, Place::After(body.for_loop.op), dot, 0, &[last]);
    module.replace_uses_where(last, done, |module, user| module.defining_op(done) != Some(user));
    cx.decide(decision.applied("one dot stays in flight across iterations"));
}

fn outlives_iteration(module: &Module, body: &Body, buffer: Value) -> bool {
    match module.defining_op(buffer) {
        Some(op) if module[op].kind.is_view() => outlives_iteration(module, body, module[op].source()),
        _ => module.ty(buffer).as_memdesc().is_some() && !module.is_defined_inside(buffer, body.for_loop.op),
    }
}

/// Returns the first of `values`, as it is after the wait.
fn wait_for_dots(module: &mut Module, place: Place, dot: OpId, pending: usize, values: &[Value]) -> Value {
    let types = values.iter().map(|&value| module.ty(value).clone()).collect_vec();
    let wait = module.builder(place, dot).op(OpKind::WarpGroupDotWait { pending }, values, types);
    module[wait].result()
}

/// Gives each descriptor store a buffer, so that the loop waits for a store only before the next one.
pub fn stores(module: &mut Module, body: &Body, cx: &mut Context) {
    for store in module.walk_inside(body.for_loop.op) {
        if module[store].kind != OpKind::DescriptorStore {
            continue;
        }
        let descriptor = module[store].address();
        let coordinates = module[store].variadic().to_vec();
        let block = module.ty(descriptor).clone();
        let mut values = module[store].value();
        let mut decision = Decision::new(DecisionId::AsyncStore, store);
        let layout = if block.shape() == module.ty(values).shape() { block.encoding() } else { None };
        decision.check(
            Criterion::DescriptorLayout,
            layout.is_some(),
            "the descriptor gives the tile's layout in shared memory",
        );
        let is_read = Footprint::of(module, body.for_loop.op).reads_what_it_writes();
        decision.check(Criterion::BufferNotWritten, !is_read, "the loop reads no buffer that it writes");
        let (Some(layout), false) = (layout, is_read) else {
            cx.decide(decision.declined("the store is waited for at once"));
            continue;
        };
        if let Some(conversion) = module.defining_op(values).filter(|&op| module[op].kind == OpKind::ConvertLayout) {
            values = module[conversion].source();
        }
        let ty = buffer_type(&block, block.shape(), layout);
        let buffer = module.builder(Place::Before(body.for_loop.op), store).value(OpKind::LocalAlloc, &[], ty);
        let mut builder = module.before(store);
        builder.effect(OpKind::TmaStoreWait { pending: 0 }, &[]);
        builder.effect(OpKind::LocalStore, &[values, buffer]);
        builder.effect(OpKind::FenceAsyncShared { cluster: false }, &[]);
        let copy = builder.effect(OpKind::TmaStore, &[&[descriptor, buffer], &coordinates[..]].concat());
        builder.place = Place::After(body.for_loop.op);
        builder.effect(OpKind::TmaStoreWait { pending: 0 }, &[]);
        builder.effect(OpKind::LocalDealloc, &[buffer]);
        module.erase(store);
        cx.decide(Decision { subject: Some(copy), ..decision }.applied("the store runs on while the loop continues"));
    }
}
