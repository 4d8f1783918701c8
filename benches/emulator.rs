//! Times `check` on one 256x256 workgroup of Triton's four-cluster HSACO, on one core, at two depths.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use half::bf16;
use serde_json::json;

const KERNEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/machine/four-cluster.hsaco");
const TILE: usize = 256;
const RUNS: usize = 5;

fn write_launch(folder: &Path, depth: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut arguments = Vec::new();
    for (name, count) in [("a", TILE * depth), ("b", TILE * depth), ("c", TILE * TILE)] {
        let bits = (0..count).map(|_| bf16::from_f32(random.f32()).to_bits());
        npyz::to_file_1d(folder.join(format!("{name}.npy")), bits).unwrap();
        arguments.push(json!({"name": name, "file": format!("{name}.npy")}));
    }
    let sizes = [("M", TILE), ("N", TILE), ("K", depth), ("lda", depth), ("ldb", depth), ("ldc", TILE)];
    arguments.extend(sizes.map(|(name, value)| json!({"name": name, "value": value})));
    let launch = json!({"grid": [1, 1, 1], "args": arguments});
    fs::write(folder.join("launch.json"), launch.to_string()).unwrap();
}

/// The most memory that a running process has held, in KiB, where Linux's `/proc` tells.
fn peak_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

fn check(folder: &Path) -> (Duration, u64) {
    let start = Instant::now();
    let mut child = Command::new(env!("CARGO_BIN_EXE_wavepong"))
        .args(["check", KERNEL, "--launch"])
        .arg(folder.join("launch.json"))
        .env("RAYON_NUM_THREADS", "1")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        peak = peak_memory(child.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success());
    (start.elapsed(), peak)
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    for depth in [TILE, 10 * TILE] {
        write_launch(folder.path(), depth);
        let mut runs: Vec<_> = (0..RUNS).map(|_| check(folder.path())).collect();
        runs.sort();
        let (time, peak) = runs[RUNS / 2];
        println!("check {TILE}x{TILE}x{depth}: {time:.0?}, {} MiB (whole process, median of {RUNS})", peak / 1024);
    }
}
