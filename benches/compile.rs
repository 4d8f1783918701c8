//! For each sample: the time from TTIR to HSACO, and the main loop that comes out.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const RUNS: usize = 5;
const MATRIX: [&str; 3] = ["v_mfma", "v_wmma", "v_dot"];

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
        let mut times: Vec<Duration> = (0..RUNS).map(|_| compile(&name, folder.path())).collect();
        times.sort();
        let file = |extension: &str| {
            let mut paths =
                fs::read_dir(folder.path()).expect("the folder is there").flatten().map(|entry| entry.path());
            let path = paths.find(|path| path.extension().is_some_and(|own| own == extension));
            fs::read(path.expect("the file was written")).expect("the file can be read")
        };
        let (matrix, other) = main_loop(&String::from_utf8_lossy(&file("amdgcn")));
        let [vgprs, spills] = [".vgpr_count", ".vgpr_spill_count"].map(|key| metadata(&file("hsaco"), key));
        println!("{name:20} {:7.1} {matrix:7} {other:6} {vgprs:6} {spills:7}", times[RUNS / 2].as_secs_f64() * 1e3);
    }
}

/// The wall time of the whole process.
fn compile(sample: &str, folder: &Path) -> Duration {
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavepong"));
    let output =
        command.args(["compile", &format!("sample:{sample}"), "-o"]).arg(folder).output().expect("the program starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    start.elapsed()
}

/// The matrix instructions and the others in the control-flow cycle that has the most of the first.
fn main_loop(listing: &str) -> (usize, usize) {
    let lines: Vec<&str> = listing.lines().map(str::trim).collect();
    let mut flow = petgraph::graphmap::DiGraphMap::<usize, ()>::new();
    for (index, line) in lines.iter().enumerate() {
        let label = line.rsplit(' ').next().filter(|_| line.contains("branch"));
        flow.extend(
            label
                .and_then(|label| lines.iter().position(|line| line.strip_suffix(':') == Some(label)))
                .map(|to| (index, to)),
        );
        flow.extend((!line.starts_with("s_branch") && !line.starts_with("s_endpgm")).then_some((index, index + 1)));
    }
    let cycles = petgraph::algo::kosaraju_scc(&flow).into_iter().filter(|cycle| cycle.len() > 1).map(|cycle| {
        let instructions = cycle.into_iter().map(|index| lines[index]).filter(|line| !line.ends_with(':'));
        let (matrix, other): (Vec<_>, Vec<_>) =
            instructions.partition(|line| MATRIX.iter().any(|prefix| line.starts_with(prefix)));
        (matrix.len(), other.len())
    });
    cycles.max().unwrap_or_default()
}

/// A number from the HSACO's MessagePack note.
fn metadata(hsaco: &[u8], key: &str) -> u32 {
    let at = hsaco.windows(key.len()).position(|bytes| bytes == key.as_bytes()).expect("the note has the key");
    rmp_serde::from_slice(&hsaco[at + key.len()..]).expect("its value is a number")
}
