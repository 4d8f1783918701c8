//! A launch of one workgroup of a GEMM on small integers, whose product is exact in any order.

use std::fs;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{read_npy, write_npy};
use crate::wavepong;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    F16,
    Bf16,
    F64,
    Fp8,
}

impl Element {
    fn bytes(self, value: i32) -> Vec<u8> {
        match self {
            Self::F16 => f16::from_f32(value as f32).to_le_bytes().to_vec(),
            Self::Bf16 => bf16::from_f32(value as f32).to_le_bytes().to_vec(),
            Self::F64 => f64::from(value).to_le_bytes().to_vec(),
            Self::Fp8 => vec![[0, 0x38, 0x40, 0x44][value.unsigned_abs() as usize] | u8::from(value < 0) << 7],
        }
    }

    fn result_bytes(self, value: i32) -> Vec<u8> {
        if self == Self::Fp8 { (value as f32).to_le_bytes().to_vec() } else { self.bytes(value) }
    }
}

pub struct Gemm {
    pub folder: TempDir,
    product: Vec<u8>,
}

impl Gemm {
    pub fn new(element: Element, [m, n, k]: [usize; 3], b_transposed: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut matrix = |count| (0..count).map(|_| random.i32(-3..4)).collect::<Vec<_>>();
        let (a, b) = (matrix(m * k), matrix(k * n));
        let b_at = |inner: usize, column: usize| b[if b_transposed { column * k + inner } else { inner * n + column }];
        let sum = |index: usize| (0..k).map(|inner| a[index / n * k + inner] * b_at(inner, index % n)).sum();
        let product: Vec<_> = (0..m * n).flat_map(|index| element.result_bytes(sum(index))).collect();

        let folder = TempDir::new().unwrap();
        let encode = |values: &[i32]| values.iter().flat_map(|&value| element.bytes(value)).collect::<Vec<_>>();
        let mut arguments = Vec::new();
        for (name, bytes) in [("a", encode(&a)), ("b", encode(&b)), ("c", vec![0; product.len()])] {
            write_npy(&folder.path().join(format!("{name}.npy")), &[bytes.len()], bytes);
            arguments.push(json!({"name": name, "file": format!("{name}.npy")}));
        }
        let sizes = [("M", m), ("N", n), ("K", k), ("lda", k), ("ldb", if b_transposed { k } else { n }), ("ldc", n)];
        arguments.extend(sizes.map(|(name, value)| json!({"name": name, "value": value})));
        let gemm = Self { folder, product };
        fs::write(gemm.launch(), json!({"grid": [1, 1, 1], "args": arguments}).to_string()).unwrap();
        gemm
    }

    pub fn launch(&self) -> PathBuf {
        self.folder.path().join("launch.json")
    }

    pub fn is_computed_by(&self, kernel: &Path) -> bool {
        let results = self.folder.path().join("results");
        wavepong!["run", kernel, "--launch", self.launch(), "-o", results].ok();
        read_npy::<u8>(&results.join("c.npy")) == self.product
    }
}
