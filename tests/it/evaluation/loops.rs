//! The main loop is the one with the most matrix work, and "none" needs every loop to have run.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::each;
use crate::support::{data, write_npy};
use crate::wavepong;

#[test]
fn the_long_loop_of_causal_attention_is_timed_unless_the_user_picks_the_other() {
    let kernel = data("loops/causal.ttir");
    let main = wavepong!["explain", kernel, "--json"].json();
    assert_eq!(each(&main["loops"], "timed"), [true, false]);
    assert!(main["loops"][0]["share_of_matrix_work"].as_f64().unwrap() > 0.5);
    assert!(main["predicted"].is_object(), "{}", main["not_predicted"]);

    let picked = wavepong!["explain", kernel, "--loop", "2", "--json"].json();
    assert_eq!(each(&picked["loops"], "timed"), [false, true]);
    assert!(picked["predicted"].is_object(), "{}", picked["not_predicted"]);
    assert!(wavepong!["explain", kernel, "--loop", "3"].refused().contains("no loop 3"));
}

#[test]
fn a_persistent_kernel_is_timed_in_its_inner_loop() {
    let explained = wavepong!["explain", data("loops/tiles.ttir"), "--json"].json();
    assert!(explained["predicted"]["cycles_per_iteration"].as_u64().unwrap() < 10_000, "{}", explained["predicted"]);
}

/// A launch of a 64×64×32 GEMM with one trip, which pipelining peels off its loop.
fn one_trip(folder: &Path, name: &str) -> PathBuf {
    let mut args = Vec::new();
    for buffer in ["a", "b", "c"] {
        write_npy(&folder.join(format!("{buffer}.npy")), &[64, 64], vec![0u16; 64 * 64]);
        args.push(json!({"name": buffer, "file": format!("{buffer}.npy")}));
    }
    for (name, value) in [("M", 64), ("N", 64), ("K", 32)] {
        args.push(json!({"name": name, "value": value}));
    }
    let path = folder.join(name);
    fs::write(&path, json!({"grid": [1], "args": args}).to_string()).unwrap();
    path
}

#[test]
fn a_launch_that_skips_the_loop_is_supplemented_where_there_is_ir_and_is_no_verdict_where_not() {
    let folder = TempDir::new().unwrap();
    let launch = one_trip(folder.path(), "short.json");
    let with_ir = wavepong!["check", "--gemm", "64x64x32", "--launch", launch, "--json"].json();
    assert_eq!(with_ir["verdict"], "none", "{with_ir:#}");
    assert!(with_ir["made_up_launch"].is_string());

    wavepong!["compile", "--gemm", "64x64x32", "-o", folder.path()].ok();
    one_trip(folder.path(), "gemm.launch.json");
    let check_hsaco = || wavepong!["check", folder.path().join("gemm.hsaco"), "--json"].json();
    let with_recorded_source = check_hsaco();
    assert_eq!(with_recorded_source["verdict"], "none", "{with_recorded_source:#}");
    assert!(with_recorded_source["made_up_launch"].is_string());

    let metadata = folder.path().join("gemm.json");
    let mut fields: Map<String, Value> = serde_json::from_slice(&fs::read(&metadata).unwrap()).unwrap();
    fields.remove("wavepong_source").unwrap();
    fs::write(metadata, Value::from(fields).to_string()).unwrap();
    let alone = check_hsaco();
    assert_eq!(alone["verdict"], "not-checked", "{alone:#}");
    assert_eq!(alone["builds"][0]["not_reached"].as_array().unwrap().len(), 1, "{alone:#}");
}

#[test]
fn the_step_limit_reaches_timing_too() {
    let explained = wavepong!["explain", "sample:four-cluster", "--max-steps", "1", "--json"].json();
    assert!(explained["predicted"].is_null() && explained["not_predicted"].is_string(), "{explained:#}");
}
