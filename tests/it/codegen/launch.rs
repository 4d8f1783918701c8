//! Compiles a kernel, and runs it on buffers of numbers.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use half::{bf16, f16};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, read_npy, run, write_npy};
use crate::wavepong;

/// A buffer's element type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    I8,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    /// An 8-bit float with so many mantissa bits and this bias.
    F8(u32, u32),
}

impl Number {
    /// An 8-bit float must be zero or normal, and exact.
    pub fn encode(self, value: f64) -> Vec<u8> {
        match self {
            Number::I8 => (value as i8).to_le_bytes().into(),
            Number::I32 => (value as i32).to_le_bytes().into(),
            Number::I64 => (value as i64).to_le_bytes().into(),
            Number::F16 => f16::from_f64(value).to_le_bytes().into(),
            Number::Bf16 => bf16::from_f64(value).to_le_bytes().into(),
            Number::F32 => (value as f32).to_le_bytes().into(),
            Number::F64 => value.to_le_bytes().into(),
            Number::F8(..) if value == 0.0 => vec![0],
            Number::F8(mantissa, bias) => {
                let size = ((value.abs() as f32).to_bits() >> (23 - mantissa)) - ((127 - bias) << mantissa);
                vec![size as u8 | u8::from(value < 0.0) << 7]
            }
        }
    }

    pub fn buffer(self, values: impl IntoIterator<Item = f64>) -> Vec<u8> {
        values.into_iter().flat_map(|value| self.encode(value)).collect()
    }
}

/// A matrix product of small integers, which is exact in any order.
pub struct Product {
    /// A, B, and a C that is yet to be written.
    pub buffers: [Vec<u8>; 3],
    pub product: Vec<u8>,
}

impl Product {
    pub fn draw(
        random: &mut Rng,
        [operand, result]: [Number; 2],
        [m, n, k]: [usize; 3],
        transposed: [bool; 2],
    ) -> Self {
        let [a, b] = [m * k, k * n].map(|count| (0..count).map(|_| random.i32(-3..=3)).collect::<Vec<_>>());
        let term = |row: usize, column: usize, depth: usize| {
            a[if transposed[0] { depth * m + row } else { row * k + depth }]
                * b[if transposed[1] { column * k + depth } else { depth * n + column }]
        };
        let sum = |cell: usize| (0..k).map(|depth| term(cell / n, cell % n, depth)).sum::<i32>();
        let product = result.buffer((0..m * n).map(|cell| sum(cell).into()));
        let [a, b] = [a, b].map(|matrix| operand.buffer(matrix.into_iter().map(f64::from)));
        Product { buffers: [a, b, vec![0x55; product.len()]], product }
    }
}

/// A folder with a launch file and its buffers, into which kernels are compiled.
pub struct Launch {
    folder: TempDir,
    buffers: usize,
}

impl Launch {
    /// The buffers are the kernel's first arguments, and the integers the rest.
    pub fn new(grid: [usize; 3], buffers: &[Vec<u8>], integers: &[i64]) -> Launch {
        let folder = TempDir::new().unwrap();
        let mut args: Vec<Value> = Vec::new();
        for (index, bytes) in buffers.iter().enumerate() {
            write_npy(&folder.path().join(format!("{index}.npy")), &[bytes.len()], bytes.iter().copied());
            args.push(json!({"name": format!("buffer{index}"), "file": format!("{index}.npy")}));
        }
        args.extend(
            integers
                .iter()
                .enumerate()
                .map(|(index, value)| json!({"name": format!("integer{index}"), "value": value})),
        );
        fs::write(folder.path().join("launch.json"), json!({"grid": grid, "args": args}).to_string()).unwrap();
        Launch { folder, buffers: buffers.len() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The HSACO that `wavepong compile` makes with these arguments.
    #[track_caller]
    pub fn compile(&self, arguments: &[&str]) -> PathBuf {
        compiled(self.folder.path(), arguments, "hsaco")
    }

    pub fn try_run(&self, kernel: &Path) -> Ran {
        wavepong!["run", kernel, "--launch", self.path("launch.json"), "-o", self.path("results")]
    }

    /// The buffers after a run.
    #[track_caller]
    pub fn run(&self, kernel: &Path) -> Vec<Vec<u8>> {
        self.try_run(kernel).ok();
        self.results()
    }

    pub fn results(&self) -> Vec<Vec<u8>> {
        (0..self.buffers).map(|index| read_npy(&self.path(&format!("results/buffer{index}.npy")))).collect()
    }
}

/// Compiles into a folder within `folder`, and finds one of the files.
#[track_caller]
pub fn compiled(folder: &Path, arguments: &[&str], extension: &str) -> PathBuf {
    let output = folder.join("compiled");
    let ran = run(&[&["compile", "-o", output.to_str().unwrap()], arguments].concat());
    assert_eq!(ran.status, 0, "{}: {}", arguments.join(" "), ran.stderr);
    let mut files = fs::read_dir(output).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().is_some_and(|own| own == extension)).unwrap()
}
