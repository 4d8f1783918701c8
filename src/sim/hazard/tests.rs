//! The tracker alone, on the smallest programs that have each kind of hazard.

use super::*;

fn at(place: u64) -> Site {
    Site { place, iteration: None }
}

fn touch(tracker: &mut Tracker, warp: usize, place: u64, queue: Queue, effect: Effect, bytes: Range<usize>) {
    let ticket = tracker.issue(warp, queue);
    tracker.access(warp, at(place), ticket, effect, std::iter::once(bytes).collect());
}

fn barrier(tracker: &mut Tracker, place: u64) {
    (0..2).for_each(|warp| tracker.arrive(warp, at(place)));
    tracker.release();
}

fn kinds(tracker: Tracker) -> Vec<HazardKind> {
    tracker.finish().into_iter().map(|hazard| hazard.kind).collect()
}

fn read_barrier_write(outstanding: u64) -> Vec<HazardKind> {
    let mut tracker = Tracker::new([0; 3], 2);
    touch(&mut tracker, 1, 1, Queue::Lds, Effect::Read, 60..70);
    tracker.wait(1, Queue::Lds, outstanding);
    barrier(&mut tracker, 2);
    touch(&mut tracker, 0, 3, Queue::Lds, Effect::Write, 69..200);
    kinds(tracker)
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
        let mut tracker = Tracker::new([0; 3], 2);
        for warp in order {
            touch(&mut tracker, warp, 1, Queue::Lds, Effect::Write, warp * 4..warp * 4 + 4);
            touch(&mut tracker, warp, 2, Queue::Lds, Effect::Read, 0..8);
        }
        tracker.finish()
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
        let mut tracker = Tracker::new([0; 3], 2);
        touch(&mut tracker, 0, 1, Queue::Lds, Effect::Write, 0..4);
        touch(&mut tracker, 1, place, Queue::Lds, effect, 0..4);
        assert_eq!(tracker.finish().len(), races);
    }
}

#[test]
fn a_warp_must_wait_for_its_own_copy() {
    let mut tracker = Tracker::new([0; 3], 1);
    touch(&mut tracker, 0, 1, Queue::Vector, Effect::Write, 0..4);
    touch(&mut tracker, 0, 2, Queue::Vector, Effect::Write, 4..8);
    tracker.wait(0, Queue::Vector, 1);
    touch(&mut tracker, 0, 3, Queue::Lds, Effect::Read, 0..8);
    assert_eq!(kinds(tracker), [HazardKind::Race { conflict: Conflict::ReadAfterWrite, offset: 4, gap: Gap::NoWait }]);
}

#[test]
fn a_register_is_unusable_until_its_wait() {
    let mut tracker = Tracker::new([0; 3], 1);
    for register in 0..2 {
        let ticket = tracker.issue(0, Queue::Vector);
        tracker.load_registers(0, at(1), ticket, register..register + 1);
    }
    tracker.wait(0, Queue::Vector, 1);
    tracker.use_registers(0, at(2), 0..4);
    assert_eq!(kinds(tracker), [HazardKind::UsedBeforeWait { register: 1 }]);
}

#[test]
fn a_warp_that_ends_early_is_found() {
    let mut tracker = Tracker::new([0; 3], 2);
    barrier(&mut tracker, 1);
    tracker.exit(0, at(3));
    tracker.arrive(1, at(2));
    tracker.release();
    assert_eq!(kinds(tracker), [HazardKind::UnequalBarriers { passed: 1 }]);
}

#[test]
fn a_loop_without_barriers_takes_bounded_memory_and_forgets_nothing() {
    let mut tracker = Tracker::new([0; 3], 2);
    for trip in 0..20_000 {
        touch(&mut tracker, 0, 1, Queue::Lds, Effect::Write, trip..trip + 1);
    }
    assert!(tracker.warps[0].accesses.len() <= 2048);
    touch(&mut tracker, 1, 2, Queue::Lds, Effect::Read, 5..6);
    assert_eq!(tracker.finish().len(), 1);
}
