//! `wavepong sweep`.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::PROGRAM;
use crate::wavepong;

fn column(document: &Value, field: &str) -> Value {
    document["rows"].as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn verdicts_come_in_the_order_of_the_lists() {
    let tiles = "128x128x64,256x128x64,256x256x64";
    let swept =
        wavepong!["sweep", "--gemm", "64x64x32", "--tiles", tiles, "--warps", "4,8", "--verdicts", "--json"].json();
    assert_eq!(column(&swept, "schedule"), json!(["one cluster", null, null, "two clusters", null, "four clusters"]));
    assert!(swept["rows"][1]["declined_because"].as_str().unwrap().contains("128·128·64·16 = 2^24 bits"));
    assert_eq!((&swept["complete"], &swept["best"]), (&json!(true), &json!([])));
}

#[test]
fn a_flag_fixes_its_setting_in_the_usual_sweep() {
    let swept =
        wavepong!["sweep", "--gemm", "64x64x32", "--num-warps", "2", "--kpack", "1", "--verdicts", "--json"].json();
    assert_eq!(column(&swept, "num_warps"), json!([2, 2, 2, 2, 2, 2]));
    assert_eq!(column(&swept, "num_stages"), json!([1, 1, 2, 2, 3, 3]));
}

#[test]
fn a_row_that_fails_or_races_is_not_among_the_best() {
    let flags = ["sweep", "--gemm", "64x64x32", "--rules", "3.5", "--num-warps", "8", "--json"];
    let swept =
        crate::support::run(&[&flags[..], &["--tiles", "256x128x64,256x256x256,96x64x32,128x64x32"]].concat()).json();
    let rows = &swept["rows"];
    assert!(rows[0]["races"].as_u64().unwrap() > 0 && rows[0]["lds_bytes"] == 49152, "{swept}");
    assert!(rows[1]["not_compiled"].as_str().unwrap().contains("LDS"), "{swept}");
    assert!(rows[2]["not_compiled"].as_str().unwrap().contains("not a power of two"), "{swept}");
    // A compute unit does 4096 f16 operations a cycle at most.
    assert!(rows[3]["predicted_cycles_per_mflop"].as_f64().unwrap() > 1e6 / 4096.0, "{swept}");
    let config = r#"triton.Config({"BLOCK_M": 128, "BLOCK_N": 64, "BLOCK_K": 32, "matrix_instr_nonkdim": 0, "kpack": 1, "waves_per_eu": 1}, num_warps=8, num_stages=2),"#;
    assert_eq!(swept["best"], json!([config]));
}

#[test]
fn the_csv_file_has_the_rows_of_the_table() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.csv");
    let table = wavepong!["sweep", "sample:one-cluster", "--stages", "1,2", "--verdicts", "-o", path].ok();
    assert!(table.contains("     2  one cluster\n"), "{table}");
    let mut reader = csv::Reader::from_path(path).unwrap();
    let schedule = reader.headers().unwrap().iter().position(|name| name == "schedule").unwrap();
    let schedules: Vec<String> = reader.records().map(|record| record.unwrap()[schedule].to_owned()).collect();
    assert_eq!(schedules, ["", "one cluster"]);
}

#[test]
fn what_cannot_be_swept_is_refused_at_once() {
    assert!(wavepong!["sweep", "sample:one-cluster", "--tiles", "64x64x32"].refused().contains("built into its IR"));
    assert!(wavepong!["sweep", "sample:one-cluster", "-o", "rows.txt"].refused().contains("must end in .json or .csv"));
}

#[test]
fn an_interrupted_sweep_keeps_its_finished_rows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.json");
    let sizes = [16, 32, 64, 128, 256];
    let tiles =
        itertools::iproduct!(sizes, sizes, sizes).map(|(m, n, k)| format!("{m}x{n}x{k}")).collect::<Vec<_>>().join(",");
    let lists =
        ["--tiles", &tiles, "--warps", "4,8,16", "--stages", "1,2,3,4", "--kpacks", "1,2", "--mfma-sizes", "16,32"];
    let mut command = Command::new(PROGRAM);
    command.args(["sweep", "--gemm", "64x64x32", "-o"]).arg(&path).args(lists).env("RAYON_NUM_THREADS", "1");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let saved = || std::fs::read(&path).ok().map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap());
    while saved().is_none_or(|swept| swept["rows"][0].is_null()) && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(50));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let swept = saved().unwrap();
    assert_eq!((&swept["complete"], &swept["rows"][0]["tile"]), (&json!(false), &json!("16x16x16")));
}

#[test]
fn a_schedule_search_exports_the_pair() {
    let folder = tempfile::tempdir().unwrap();
    // This schedule races, so any clean one wins.
    let racy = "--gemm 64x64x32 --num-warps 8 --matrix-instr-nonkdim 16 --pingpong two-cluster --rules 3.5";
    let mut arguments = vec!["sweep", "--schedules", "--budget", "4", "--allow-races", "--json"];
    arguments.extend(racy.split(' ').chain(["-o", folder.path().to_str().unwrap()]));
    let found = crate::support::run(&arguments);
    assert_eq!((found.status, &found.json()["wins"]), (0, &json!(true)), "{}", found.stderr);
    assert!(folder.path().join("launch.py").is_file());
    assert_eq!(wavepong!["check", folder.path().join("best.ttgir"), "--json"].json()["verdict"], "none");
}

#[test]
fn a_small_problem_wants_small_tiles_and_a_large_one_large_tiles() {
    let lists = ["--tiles", "32x32x32,128x128x32", "--sizes", "512x512x4096,8192x8192x2048,8192x8192x4096"];
    let swept = crate::support::run(&[&["sweep", "--gemm", "64x64x32", "--json"], &lists[..]].concat()).json();
    assert_eq!(column(&swept, "ties_with_best"), json!([true, false, false, true, false, true]), "{swept:#}");
    let cycles = |row: usize| swept["rows"][row]["predicted_cycles"].as_f64().unwrap();
    assert!((1.8..2.2).contains(&(cycles(5) / cycles(3))), "{swept:#}");
    // 304 compute units do 2,048 operations a cycle each.
    assert!(cycles(5) > 2.0 * 8192.0 * 8192.0 * 4096.0 / 304.0 / 2048.0);
    assert!(swept["best_by_size"]["512x512x4096"][0].as_str().unwrap().contains("\"BLOCK_M\": 32"));
    assert!(wavepong!["sweep", "sample:attention", "--sizes", "64x64x64"].refused().contains("for a GEMM"));
    assert!(wavepong!["sweep", "--gemm", "64x64x32", "--sizes", "0x64x64"].refused().contains("must lie between"));
}
