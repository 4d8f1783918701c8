//! The software pipeliner, the reordering after it, and the wait counts.

mod decisions;
mod numbers;
mod order;
mod tma;
mod waits;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{self, Ran, data};

/// A kernel of `tests/data/pipelining`, with changes, in a folder of its own.
struct Kernel {
    folder: TempDir,
    path: PathBuf,
}

impl Kernel {
    fn new(name: &str, changes: &[(&str, &str)]) -> Kernel {
        let mut text = fs::read_to_string(data("pipelining").join(name)).unwrap();
        for (old, new) in changes {
            assert!(text.contains(old), "{name} has no `{old}`");
            text = text.replace(old, new);
        }
        let folder = TempDir::new().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        Kernel { folder, path }
    }

    /// Runs a command on the kernel. `flags` is split at spaces.
    fn run(&self, command: &str, flags: &str) -> Ran {
        let arguments: Vec<&str> =
            [command, self.path.to_str().unwrap()].into_iter().chain(flags.split_whitespace()).collect();
        support::run(&arguments)
    }

    /// An argument of a launch: a file with these elements.
    fn buffer(&self, name: &str, shape: &[usize], values: impl Iterator<Item: npyz::AutoSerialize>) -> Value {
        support::write_npy(&self.folder.path().join(format!("{name}.npy")), shape, values);
        json!({"name": name, "file": format!("{name}.npy")})
    }

    fn halves(&self, name: &str, shape: &[usize], values: &[f32]) -> Value {
        self.buffer(name, shape, values.iter().map(|&value| half::f16::from_f32(value).to_bits()))
    }

    fn integers(&self, name: &str, values: &[i32]) -> Value {
        self.buffer(name, &[values.len()], values.iter().copied())
    }

    /// An `f32` output whose elements are all wrong until they are written.
    fn output(&self, name: &str, shape: &[usize]) -> Value {
        self.buffer(name, shape, std::iter::repeat_n(1e13_f32, shape.iter().product()))
    }

    /// The flag that gives one workgroup these arguments.
    fn launch(&self, arguments: &[Value]) -> String {
        let path = self.folder.path().join("launch.json");
        fs::write(&path, json!({"grid": [1, 1, 1], "args": arguments}).to_string()).unwrap();
        format!("--launch {}", path.display())
    }

    /// Asserts that no step changes the numbers, and that nothing races.
    #[track_caller]
    fn assert_clean(&self, flags: &str, arguments: &[Value]) {
        let ran = self.run("check", &format!("{flags} {}", self.launch(arguments)));
        assert!(
            ran.status == 0 && ran.stdout.contains("the numbers of"),
            "{flags} {arguments:?}\n{}{}",
            ran.stdout,
            ran.stderr
        );
    }

    /// Runs another stage of the kernel, and returns its `f32` buffer `c`.
    fn result_of(&self, stage: &str, arguments: &[Value]) -> Vec<f32> {
        let (stage, out) = (self.folder.path().join(stage), self.folder.path().join("out"));
        let flags = format!("run {} -o {} {}", stage.display(), out.display(), self.launch(arguments));
        support::run(&flags.split_whitespace().collect::<Vec<_>>()).ok();
        support::read_npy(&out.join("c.npy"))
    }
}

fn scalar(name: &str, value: impl Into<Value>) -> Value {
    json!({"name": name, "value": value.into()})
}

fn small_integers(count: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.i8(-2..=2).into()).collect()
}

/// A · Bᵀ over the first `k` elements of rows that are 256 long.
fn product(a: &[f32], b: &[f32], k: usize) -> Vec<f32> {
    let dot = |row: &[f32], column: &[f32]| row[..k].iter().zip(column).fold(0.0, |sum, (x, y)| sum + x * y);
    a.chunks(256).flat_map(|row| b.chunks(256).map(move |column| dot(row, column))).collect()
}

/// The shape and element of each ring that a module allocates, such as `2x32x32xf16`.
fn rings(ir: &str) -> Vec<&str> {
    let types = ir.lines().filter_map(|line| line.split_once("local_alloc : () -> !ttg.memdesc<"));
    types.map(|(_, ty)| ty.split(',').next().unwrap()).collect()
}
