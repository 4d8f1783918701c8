//! For each sample: the time from TTIR to HSACO, and the main loop that comes out.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

const RUNS: usize = 5;

fn main() {
    let samples = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("samples")).expect("the samples are there");
    let mut names: Vec<String> = samples
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().display().to_string())
        .collect();
    names.sort();
    println!("{:20} {:>7} {:>7} {:>6} {:>6} {:>7}", "sample", "ms", "matrix", "other", "VGPRs", "spills");
    for name in names {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let sample = format!("sample:{name}");
        let compile = || {
            let start = Instant::now();
            wavepong(&["compile", &sample, "-o", "."], folder.path());
            start.elapsed()
        };
        let mut times: Vec<Duration> = std::iter::repeat_with(compile).take(RUNS).collect();
        times.sort();
        let report: Value =
            serde_json::from_slice(&wavepong(&["explain", &sample, "--json"], folder.path())).expect("it prints JSON");
        let [matrix, other, vgprs, spills] = [
            "/main_loop/matrix_instructions",
            "/main_loop/other_instructions",
            "/registers/vgprs",
            "/registers/spills",
        ]
        .map(|field| report.pointer(field).and_then(Value::as_u64).expect("the report has the figure"));
        println!("{name:20} {:7.1} {matrix:7} {other:6} {vgprs:6} {spills:7}", times[RUNS / 2].as_secs_f64() * 1e3);
    }
}

/// What the program prints when run in a folder.
fn wavepong(arguments: &[&str], folder: &Path) -> Vec<u8> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavepong"));
    let output = command.args(arguments).current_dir(folder).output().expect("the program starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
