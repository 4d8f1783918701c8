//! The emulator and the timing model, on Triton's HSACOs and on assembly written for the purpose.

mod arguments;
pub mod assembly;
mod faults;
mod foreign;
mod gemm;
mod instructions;
mod removals;
mod start;
mod thread_traces;
mod timing;

use crate::codegen::launch::Number;
use crate::support::data;
use gemm::Gemm;

#[test]
fn tritons_kernels_multiply_on_every_gpu() {
    let kernels = [
        ("four-cluster", Number::Bf16, [256, 256, 64], true),
        ("cdna1", Number::F16, [128, 128, 32], false),
        ("cdna4", Number::F16, [256, 256, 64], false),
        ("skinny", Number::F16, [4, 128, 64], true),
        ("fp64", Number::F64, [64, 64, 16], false),
        ("rdna3", Number::F16, [64, 64, 32], false),
        ("rdna4", Number::F8(3, 7), [64, 64, 32], true),
    ];
    for (name, element, [m, n, k], b_transposed) in kernels {
        let gemm = Gemm::new(element, [m, n, 2 * k], b_transposed);
        assert!(gemm.is_computed_by(&data(&format!("machine/{name}.hsaco"))), "{name}");
    }
}
