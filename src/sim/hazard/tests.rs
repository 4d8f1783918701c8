//! The checks of one workgroup alone, on the smallest programs that have each kind of hazard.

use std::ops::Range;

use super::*;
use crate::sim::event::{Effect, Emitter, Queue, Site};

type Events = Emitter<Checks>;

fn workgroup(warps: usize) -> Events {
    Emitter::new(warps, Checks::new([0; 3], warps))
}

fn at(place: u64) -> Site {
    Site { place, iteration: None }
}

fn touch(events: &mut Events, warp: usize, place: u64, queue: Queue, effect: Effect, bytes: Range<usize>) {
    let ticket = events.issue(warp, queue);
    events.emit(Event::Lds { warp, site: at(place), ticket, effect, bytes: &std::iter::once(bytes).collect() });
}

fn barrier(events: &mut Events, place: u64) {
    (0..2).for_each(|warp| events.emit(Event::Arrive { warp, site: at(place) }));
    events.emit(Event::BarrierDone);
}

fn kinds(events: Events) -> Vec<HazardKind> {
    events.observer.finish().into_iter().map(|hazard| hazard.kind).collect()
}

fn read_barrier_write(outstanding: u64) -> Vec<HazardKind> {
    let mut events = workgroup(2);
    touch(&mut events, 1, 1, Queue::Lds, Effect::Read, 60..70);
    events.wait(1, Queue::Lds, outstanding);
    barrier(&mut events, 2);
    touch(&mut events, 0, 3, Queue::Lds, Effect::Write, 69..200);
    kinds(events)
}

#[test]
fn a_barrier_orders_only_what_was_waited_for() {
    assert_eq!(read_barrier_write(0), []);
    assert_eq!(
        read_barrier_write(1),
        [HazardKind::Race { conflict: Conflict::WriteAfterRead, offset: 69, gap: Gap::Unfenced(at(2)) }]
    );
}

#[test]
fn the_order_in_which_warps_run_does_not_matter() {
    let run = |order: [usize; 2]| {
        let mut events = workgroup(2);
        for warp in order {
            touch(&mut events, warp, 1, Queue::Lds, Effect::Write, warp * 4..warp * 4 + 4);
            touch(&mut events, warp, 2, Queue::Lds, Effect::Read, 0..8);
        }
        events.observer.finish()
    };
    assert_eq!(run([0, 1]), run([1, 0]));
    assert!(matches!(
        run([0, 1])[..],
        [Hazard { kind: HazardKind::Race { conflict: Conflict::ReadAfterWrite, .. }, .. }]
    ));
}

#[test]
fn warps_may_store_the_same_value_from_one_place() {
    for (place, effect, races) in [(1, Effect::Rewrite, 0), (1, Effect::Write, 1), (2, Effect::Rewrite, 1)] {
        let mut events = workgroup(2);
        touch(&mut events, 0, 1, Queue::Lds, Effect::Write, 0..4);
        touch(&mut events, 1, place, Queue::Lds, effect, 0..4);
        assert_eq!(events.observer.finish().len(), races);
    }
}

#[test]
fn a_warp_must_wait_for_its_own_copy() {
    let mut events = workgroup(1);
    touch(&mut events, 0, 1, Queue::Vector, Effect::Write, 0..4);
    touch(&mut events, 0, 2, Queue::Vector, Effect::Write, 4..8);
    events.wait(0, Queue::Vector, 1);
    touch(&mut events, 0, 3, Queue::Lds, Effect::Read, 0..8);
    assert_eq!(kinds(events), [HazardKind::Race { conflict: Conflict::ReadAfterWrite, offset: 4, gap: Gap::NoWait }]);
}

#[test]
fn a_register_is_unusable_until_its_wait() {
    let mut events = workgroup(1);
    for register in 0..2 {
        let ticket = events.issue(0, Queue::Vector);
        events.emit(Event::Fill { warp: 0, site: at(1), ticket, registers: register..register + 1, in_order: true });
    }
    events.wait(0, Queue::Vector, 1);
    events.emit(Event::Instruction { warp: 0, site: at(2), index: 1, uses: &[0..2, 2..4] });
    assert_eq!(kinds(events), [HazardKind::UsedBeforeWait { register: 1 }]);
}

#[test]
fn a_warp_that_ends_early_is_found() {
    let mut events = workgroup(2);
    barrier(&mut events, 1);
    events.emit(Event::Exit { warp: 0, site: at(3) });
    events.emit(Event::Arrive { warp: 1, site: at(2) });
    events.emit(Event::BarrierDone);
    assert_eq!(kinds(events), [HazardKind::UnequalBarriers { passed: 1 }]);
}

#[test]
fn a_loop_without_barriers_takes_bounded_memory_and_forgets_nothing() {
    let mut events = workgroup(2);
    for trip in 0..20_000 {
        touch(&mut events, 0, 1, Queue::Lds, Effect::Write, trip..trip + 1);
    }
    assert!(events.observer.lds.live_accesses(0) <= 2048);
    touch(&mut events, 1, 2, Queue::Lds, Effect::Read, 5..6);
    assert_eq!(events.observer.finish().len(), 1);
}
