//! Every schedule, forced on loops of every kind.

use crate::normal::normal_form;
use crate::wavepong;

const SCHEDULES: [&str; 6] = ["one-cluster", "two-cluster", "four-cluster", "chained-dot", "async", "two-step"];

/// Each sample, with the schedules that its loop can take.
const LOOPS: [(&str, &[&str]); 7] = [
    ("sample:two-cluster", &["one-cluster", "two-cluster", "four-cluster"]),
    ("sample:chained-dot", &["chained-dot"]),
    ("sample:async-three-stages", &["async"]),
    ("sample:async-two-step", &["two-step"]),
    ("sample:one-stage", &[]),
    ("sample:attention", &[]),
    ("sample:rdna3", &[]),
];

#[test]
fn a_forced_schedule_keeps_the_numbers_or_leaves_the_loop_alone() {
    for (sample, possible) in LOOPS {
        for schedule in SCHEDULES {
            let is_changed = after("pingpong", sample, schedule) != after("reorder", sample, schedule);
            assert_eq!(is_changed, possible.contains(&schedule), "{schedule} on {sample}");
            if is_changed {
                assert_right_numbers(sample, schedule);
            }
        }
    }
}

fn after(pass: &str, sample: &str, schedule: &str) -> Vec<String> {
    normal_form(&wavepong!["opt", sample, "--through", pass, "--pingpong", schedule].ok())
}

/// Races are let through: some schedules have one in Triton, and we reproduce it.
fn assert_right_numbers(sample: &str, schedule: &str) {
    let report = wavepong!["check", sample, "--pingpong", schedule, "--json"].json();
    let checked = report["builds"][0]["checked"].as_array().unwrap();
    for part in ["the numbers of the IR", "the numbers of the machine code"] {
        assert!(checked.contains(&part.into()), "{schedule} on {sample}: {report:#}");
    }
    for finding in report["findings"].as_array().unwrap() {
        let kind = finding["kind"].as_str().unwrap();
        let is_race = ["read-after-write", "write-after-read", "write-after-write"].contains(&kind);
        assert!(is_race, "{schedule} on {sample}: {finding:#}");
    }
}
