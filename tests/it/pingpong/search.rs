//! The search over one loop's schedules.

use crate::wavepong;

#[test]
fn a_racy_schedule_is_never_the_best() {
    let forced = [
        "--gemm",
        "64x64x32",
        "--num-warps",
        "8",
        "--matrix-instr-nonkdim",
        "16",
        "--pingpong",
        "two-cluster",
        "--rules",
        "3.5",
    ];
    let found =
        crate::support::run(&[&["sweep", "--schedules", "--budget", "6", "--json"], &forced[..]].concat()).json();
    assert_eq!((&found["triton"]["has_race"], &found["best"]["has_race"]), (&true.into(), &false.into()), "{found:#}");
    assert_eq!((&found["predicted"], &found["complete"]), (&6.into(), &false.into()), "{found:#}");
}

#[test]
fn the_best_is_no_slower_than_a_clean_start() {
    let found = wavepong!["sweep", "--gemm", "64x64x32", "--schedules", "--budget", "4", "--json"].json();
    let figure = |name: &str, field: &str| found[name][field].as_f64().unwrap();
    let cycles = |name| figure(name, "predicted_cycles_per_iteration") / figure(name, "workgroups_per_cu");
    assert_eq!(found["triton"]["recipe"][0], "one cluster");
    assert!(cycles("best") <= cycles("triton"), "{found:#}");
}
