//! A launch of one workgroup of Triton's GEMM.

use std::path::Path;

use crate::codegen::launch::{Launch, Number, Product};

pub struct Gemm {
    pub launch: Launch,
    product: Vec<u8>,
}

impl Gemm {
    pub fn new(operand: Number, [m, n, k]: [usize; 3], b_transposed: bool) -> Self {
        let result = if let Number::F8(..) = operand { Number::F32 } else { operand };
        let random = &mut fastrand::Rng::with_seed(1);
        let Product { buffers, product } = Product::draw(random, [operand, result], [m, n, k], [false, b_transposed]);
        let sizes_and_strides = [m, n, k, k, if b_transposed { k } else { n }, n].map(|size| size as i64);
        Self { launch: Launch::new([1; 3], &buffers, &sizes_and_strides), product }
    }

    pub fn is_computed_by(&self, kernel: &Path) -> bool {
        self.launch.run(kernel)[2] == self.product
    }
}
