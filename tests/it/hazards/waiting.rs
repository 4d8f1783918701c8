//! Workgroups that wait for each other, in the interpreter and in the emulator.

use super::kernel::{Handoff, Kernel, TILE, lock, spin};

/// More than are resident at first.
const WORKGROUPS: usize = 70;

fn assert_sums_ids(body: &str) {
    let kernel = Kernel::new(body, WORKGROUPS);
    for code in [kernel.file("k.ttir"), kernel.hsaco("gfx942")] {
        for threads in [1, 3] {
            kernel.run(&code, threads).ok();
            assert_eq!(kernel.out()[..TILE], [(WORKGROUPS * (WORKGROUPS + 1) / 2) as i32; TILE]);
        }
    }
}

#[test]
fn each_workgroup_may_wait_for_a_later_one() {
    assert_sums_ids(&Handoff::CACHE_MODIFIERS.body());
    assert_sums_ids(&Handoff::ATOMICS.body());
}

#[test]
fn a_lock_loses_no_update() {
    assert_sums_ids(&lock("acq_rel, gpu"));
}

#[test]
fn a_deadlock_names_its_flag_and_does_not_meet_the_step_limit() {
    let kernel = Kernel::new(&spin(Handoff::CACHE_MODIFIERS.poll, "%one"), 2);
    for code in [kernel.file("k.ttir"), kernel.hsaco("gfx942")] {
        let message = kernel.run(&code, 1).refused();
        assert!(message.contains("workgroup [0, 0, 0] waits for ever: it polls byte 4 of `flags`"), "{message}");
    }
}
