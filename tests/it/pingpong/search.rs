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
fn the_search_beats_a_loop_that_triton_declines() {
    let found = wavepong!["sweep", "sample:declined-tile", "--schedules", "--budget", "20", "--json"].json();
    let cycles = |name: &str| {
        let schedule = &found[name];
        schedule["predicted_cycles_per_iteration"].as_f64().unwrap() / schedule["workgroups_per_cu"].as_f64().unwrap()
    };
    assert!(cycles("best") < 0.97 * cycles("triton"), "{found:#}");
    assert_ne!(found["best"]["outline"], found["triton"]["outline"]);
    assert_eq!(found["best"]["has_race"], false);
}
