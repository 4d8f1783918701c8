//! The time that a sweep takes for each configuration, on one core.

use std::process::Command;
use std::time::Instant;

fn main() {
    for (title, depth) in [("verdicts alone", &["--verdicts"][..]), ("with machine code, races and timing", &[])] {
        let start = Instant::now();
        let output = Command::new(env!("CARGO_BIN_EXE_wavepong"))
            .args(["sweep", "--gemm", "256x256x64", "--tiles", "256x256x64,256x128x64,128x128x64", "--warps", "4,8"])
            .args(["--stages", "1,2", "--mfma-sizes", "16,32", "--json"])
            .args(depth)
            .env("RAYON_NUM_THREADS", "1")
            .output()
            .expect("the program starts");
        let elapsed = start.elapsed();
        let swept: serde_json::Value = serde_json::from_slice(&output.stdout).expect("the sweep prints JSON");
        let rows = swept["rows"].as_array().expect("a sweep has rows").len();
        println!("sweep, {title}: {:.1} ms a configuration, over {rows}", elapsed.as_secs_f64() * 1e3 / rows as f64);
    }
}
