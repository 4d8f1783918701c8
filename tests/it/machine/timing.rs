//! The timing model on kernels that it must tell apart. `tests/files/timing` holds it to published cycle counts.

use std::ffi::OsStr;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{data, run};
use crate::wavepong;

/// The four-cluster kernel of the published measurement.
const KERNEL: [&str; 3] = ["sample:four-cluster", "--matrix-instr-nonkdim", "32"];
const MEASURED_CYCLES: f64 = 4274.0;

fn explain(arguments: &[&str]) -> Value {
    run(&[&["explain", "--json"], arguments].concat()).json()
}

fn cycles(explanation: &Value) -> f64 {
    explanation["predicted"]["cycles_per_iteration"].as_f64().unwrap()
}

/// Explains the kernel with another swizzle in each of its shared layouts.
fn with_swizzle(arguments: &[&str], swizzle: &str) -> Value {
    let folder = TempDir::new().unwrap();
    let mut compile: Vec<_> = arguments.iter().map(OsStr::new).collect();
    compile.insert(0, OsStr::new("compile"));
    compile.extend([OsStr::new("-o"), folder.path().as_os_str()]);
    run(&compile).ok();
    let file = folder.path().join("gemm.ttgir");
    let replace = |line: &str| match line.split_once("vec = ").zip(line.split_once(", order")) {
        Some(((before, _), (_, after))) => format!("{before}{swizzle}, order{after}\n"),
        None => format!("{line}\n"),
    };
    let edited: String = fs::read_to_string(&file).unwrap().lines().map(replace).collect();
    fs::write(&file, edited).unwrap();
    wavepong!["explain", "--json", file].json()
}

#[test]
fn the_chrome_trace_shows_two_trips_of_every_warp() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("trace.json");
    wavepong!["explain", data("machine/two-cluster.hsaco"), "--trace", file].ok();
    let trace: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let count = |name: &str| events.iter().filter(|event| event["name"] == name).count();
    // A trip has six stores in each of eight warps, and there are four matrix units.
    assert_eq!((count("ds_write_b128"), count("thread_name")), (2 * 6 * 8, 8 + 4));
}

#[test]
fn without_its_swizzle_it_is_bound_by_bank_conflicts() {
    let explanation = with_swizzle(&KERNEL, "vec = 1, perPhase = 1, maxPhase = 1");
    assert!(cycles(&explanation) > 2.0 * MEASURED_CYCLES);
    assert_eq!(explanation["predicted"]["bottleneck"], "lds-bank-conflicts");
}

#[test]
fn at_one_stage_it_waits_for_its_loads_and_their_way_through_lds() {
    let explanation = explain(&[&KERNEL[..], &["--num-stages", "1"]].concat());
    assert!(cycles(&explanation) > 1.4 * MEASURED_CYCLES);
    let mut causes = [0, 1].map(|rank| explanation["predicted"]["losses"][rank]["cause"].as_str());
    causes.sort();
    assert_eq!(causes, [Some("global-memory-latency"), Some("lds")]);
}

#[test]
fn a_two_way_conflict_costs_about_the_measured_twelve_percent() {
    let kernel = ["sample:declined-spill", "--matrix-instr-nonkdim", "32"];
    let conflicted = with_swizzle(&kernel, "vec = 8, perPhase = 2, maxPhase = 8");
    let ratio = cycles(&conflicted) / cycles(&explain(&kernel));
    assert!((1.07..1.17).contains(&ratio), "{ratio}");
    let conflicts = conflicted["conflicts"].as_array().unwrap();
    let worst = conflicts.iter().map(|access| access["conflict_degree"].as_u64().unwrap()).max();
    assert_eq!(worst, Some(2));
    // The published mean is 14 cycles for each LDS instruction.
    let accesses = conflicted["predicted"]["lds_instructions"].as_array().unwrap();
    let total: u64 = accesses.iter().map(|access| access["bank_cycles"].as_u64().unwrap()).sum();
    assert_eq!(total, 14 * accesses.len() as u64);
}

#[test]
fn attention_is_bound_by_its_softmax() {
    assert_eq!(explain(&["sample:attention"])["predicted"]["bottleneck"], "vector-alu");
}

#[test]
fn a_gpu_without_published_timings_says_so() {
    let explanation = explain(&["sample:rdna3"]);
    assert!(explanation["predicted"].is_null());
    assert!(explanation["not_predicted"].as_str().unwrap().contains("gfx1100 has no published timings"));
}

#[test]
fn the_view_names_what_the_longest_stall_waits_for() {
    let screen = |keys| wavepong!["sample:one-stage", "--keys", keys, "--size", "160x50", "--screenshot", "-"].ok();
    let overview = screen("P 3 enter");
    assert!(overview.contains("cycles per iteration") && overview.contains("matrix 0"), "{overview}");
    let details = overview.lines().find(|line| line.contains("From cycle")).unwrap();
    assert!(details.contains(" waits "), "{details}");
    let close = screen("P 3 up enter + + + + + + + + . . .");
    assert!(close.lines().any(|line| line.contains("matrix 0") && line.contains("▲v_mfma")), "{close}");
}

#[test]
fn a_small_grid_has_a_compute_unit_for_each_workgroup_and_quick_memory() {
    let folder = TempDir::new().unwrap();
    let launch = folder.path().join("launch.json");
    crate::support::write_npy(&folder.path().join("x.npy"), &[64, 512], vec![0_u16; 64 * 512]);
    let buffers = ["a", "b", "c"].map(|name| json!({"name": name, "file": "x.npy"}));
    let sizes = [("M", 64), ("N", 64), ("K", 512)].map(|(name, value)| json!({"name": name, "value": value}));
    fs::write(&launch, json!({"grid": [1], "args": ([buffers, sizes].concat())}).to_string()).unwrap();
    let large = explain(&["--gemm", "64x64x32,bf16"]);
    let small = explain(&["--gemm", "64x64x32,bf16", "--launch", launch.to_str().unwrap()]);
    assert!(large["predicted"]["workgroups_per_cu"].as_u64().unwrap() > 1);
    assert_eq!(
        (&small["predicted"]["workgroups_per_cu"], &small["predicted"]["problem"]),
        (&json!(1), &json!("launch"))
    );
    assert!(cycles(&small) < 0.6 * cycles(&large), "{} {}", cycles(&small), cycles(&large));
    let [least, most] = [0, 1].map(|end| large["predicted"]["range"][end].as_f64().unwrap());
    assert!(least < 0.95 * cycles(&large) && 1.05 * cycles(&large) < most, "{large:#}");
}
