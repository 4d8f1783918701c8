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
    let found = wavepong!["sweep", "sample:declined-tile", "--schedules", "--budget", "8", "--json"].json();
    let cycles = |name: &str| {
        let schedule = &found[name];
        schedule["predicted_cycles_per_iteration"].as_f64().unwrap() / schedule["workgroups_per_cu"].as_f64().unwrap()
    };
    assert!(cycles("best") < 0.97 * cycles("triton"), "{found:#}");
    assert_ne!(found["best"]["outline"], found["triton"]["outline"]);
    assert_eq!((&found["best"]["has_race"], &found["wins"]), (&false.into(), &true.into()));
    assert!(found["why_it_wins"].as_str().unwrap().contains("the matrix unit loses"), "{found:#}");

    // Two workgroups of 256·128·32 products each, at 1,024 of them in a cycle.
    assert_eq!(found["best"]["lower_bound"], serde_json::json!({"cycles_per_iteration": 2048, "unit": "matrix-unit"}));
}

#[test]
fn when_nothing_wins_the_search_says_so_and_writes_no_launcher() {
    let folder = tempfile::tempdir().unwrap();
    let ran = wavepong!["sweep", "--gemm", "32x32x32", "--schedules", "--budget", "0", "-o", folder.path()];
    assert!(ran.stdout.contains("Nothing wins") && ran.stderr.contains("no launcher"), "{ran:?}");
    assert!(folder.path().join("best.plan.json").is_file() && folder.path().join("best.ttgir").is_file());
    assert!(!folder.path().join("launch.py").exists());
}

#[test]
fn racy_stages_are_searched_from_their_mend_and_the_result_is_told_for_the_source() {
    let found = wavepong!["sweep", "sample:gluon-late-wait", "--schedules", "--budget", "2", "--json"].json();
    assert_eq!((&found["triton"]["has_race"], &found["wins"]), (&true.into(), &true.into()), "{found:#}");
    assert!(found["best"]["recipe"][0].as_str().unwrap().starts_with("move `wait_group(1)`"), "{found:#}");
}

#[test]
fn the_search_pipelines_a_loop_of_one_stage() {
    let found =
        wavepong!["sweep", "--gemm", "64x64x64", "--num-stages", "1", "--schedules", "--budget", "10", "--json"];
    let found = found.json();
    let tried = found["tried"].as_array().unwrap();
    assert!(tried.iter().any(|it| it["wavepong"]["recipe"].to_string().contains("an iteration ahead")), "{found:#}");
    assert_eq!(found["best"]["lower_bound"]["unit"], "global-memory-latency");
}
