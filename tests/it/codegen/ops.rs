//! The ops around the loop. The HSACO must leave the buffers as the interpreter does, running the input IR.

use fastrand::Rng;

use super::launch::Launch;
use super::launch::Number::{self, *};
use crate::support::data;

const ELEMENTS: usize = 8192;
const CDNA3: &str = "--arch gfx942 --num-warps 4";
const CDNA4: &str = "--arch gfx950 --num-warps 8";
const RDNA3: &str = "--arch gfx1100 --num-warps 2";

/// `tolerance` is for f32 and f64 buffers, relative to the larger of an element and 1. The others must match bit for bit.
#[track_caller]
fn assert_like_interpreter(name: &str, types: &[Number], settings: &[&str], tolerance: f64) {
    let mut random = Rng::with_seed(1);
    let buffers: Vec<_> =
        types.iter().map(|ty| ty.buffer((0..ELEMENTS).map(|_| f64::from(random.i32(-4..=4))))).collect();
    let (launch, kernel) = (Launch::new([1; 3], &buffers, &[]), data(&format!("codegen/{name}.ttir")));
    let expected = launch.run(&kernel);
    assert_ne!(expected, buffers, "{name} writes nothing");
    for setting in settings {
        let arguments: Vec<_> = setting.split(' ').chain(kernel.to_str()).collect();
        for (index, got) in launch.run(&launch.compile(&arguments)).iter().enumerate() {
            let ty = types[index];
            let real = |bytes: &[u8]| match ty {
                F32 => Some(f32::from_le_bytes(bytes.try_into().unwrap()).into()),
                F64 => Some(f64::from_le_bytes(bytes.try_into().unwrap())),
                _ => None,
            };
            let is_close =
                |(x, y): (f64, f64)| x.is_nan() && y.is_nan() || (x - y).abs() / x.abs().max(1.0) <= tolerance;
            let agree = |(x, y): (&[u8], &[u8])| x == y || real(x).zip(real(y)).is_some_and(is_close);
            let size = ty.encode(0.0).len();
            let mut elements = expected[index].chunks(size).zip(got.chunks(size)).enumerate();
            assert_eq!(elements.find(|&(_, pair)| !agree(pair)), None, "{name} {setting}: buffer {index}");
        }
    }
}

#[test]
fn reductions_and_scans_cross_registers_lanes_and_warps() {
    assert_like_interpreter("reductions", &[F32, F32], &[CDNA3, RDNA3], 0.0);
    assert_like_interpreter("scans", &[I32, I32], &[CDNA4, RDNA3], 0.0);
}

#[test]
fn elementary_functions_are_close_and_integer_ops_exact() {
    assert_like_interpreter("functions", &[F32, F32], &[CDNA3], 2e-6);
    assert_like_interpreter("integers", &[I32, I64], &[CDNA3], 0.0);
}

#[test]
fn library_functions_are_close_in_both_precisions() {
    assert_like_interpreter("library-f32", &[F32, F32], &[CDNA3], 2e-6);
    assert_like_interpreter("library-f64", &[F64, F64], &[CDNA3], 1e-13);
}

#[test]
fn gathers_and_concatenations_cross_warps_and_prints_change_nothing() {
    assert_like_interpreter("gathers", &[F16, F16], &[CDNA3, RDNA3], 0.0);
}

#[test]
fn small_floats_convert_alike_in_hardware_and_software() {
    assert_like_interpreter("small-floats", &[F32, I8, F32], &[CDNA3, CDNA4], 0.0);
}

#[test]
fn every_byte_becomes_its_16_bit_float() {
    assert_like_interpreter("bytes", &[F16, Bf16], &["--num-warps 1"], 0.0);
}

#[test]
fn elements_survive_transposes_reshapes_splits_and_joins() {
    assert_like_interpreter("shapes", &[F16, F16], &[CDNA3, "--arch gfx908 --num-warps 1"], 0.0);
}

#[test]
fn an_atomic_happens_once_and_every_owner_sees_its_result() {
    assert_like_interpreter("atomics", &[F32, F32, I32, F16, I32], &[CDNA3, RDNA3], 0.0);
}

#[test]
fn early_returns_nested_loops_and_calls_keep_their_values() {
    assert_like_interpreter("branches", &[F32, F32], &[CDNA3], 0.0);
    assert_like_interpreter("nested-loops", &[I32, I32], &[CDNA3], 0.0);
    assert_like_interpreter("calls", &[I32, I32], &[CDNA3], 0.0);
}

#[test]
fn conditionals_that_lose_a_branch_or_an_arm_keep_their_values() {
    assert_like_interpreter("choices", &[I32, I32, I32], &[CDNA3], 0.0);
}

#[test]
fn strides_may_be_negative_wide_or_different_in_each_row() {
    assert_like_interpreter("strides", &[F16, F32], &["--rules 3.5", RDNA3], 0.0);
    assert_like_interpreter("strides-in-range", &[F16, F32], &["--rules 3.9"], 0.0);
}

#[test]
fn scaled_dots_are_right_natively_and_by_upcasting() {
    let settings = ["--arch gfx950 --rules 3.5", "--arch gfx942 --rules 3.5", "--arch gfx942 --rules 3.9"];
    assert_like_interpreter("scaled-fp4-fp8", &[I8, F8(2, 15), F32], &settings, 0.0);
    assert_like_interpreter("scaled-b-only", &[Bf16, I8, F32], &settings[1..], 0.0);
    assert_like_interpreter("scaled-a-only", &[F8(3, 7), F16, F32], &settings[1..], 0.0);
    assert_like_interpreter("scaled-missing", &[F8(3, 7), F8(3, 7), F32], &settings[..1], 0.0);
    assert_like_interpreter("scaled-along-mn", &[I8, I8, F32], &settings[..1], 0.0);
}

#[test]
fn dots_take_mixed_operands_and_narrow_accumulators() {
    assert_like_interpreter("product-mixed", &[F8(3, 8), F8(2, 16), F32], &[CDNA3], 0.0);
    assert_like_interpreter("product-half", &[F16, F16, F16], &[CDNA3, RDNA3], 0.0);
}

#[test]
fn a_scale_of_zero_in_tritons_own_upcast_is_the_least_power_of_two() {
    let report = crate::wavepong!["check", crate::support::data("codegen/scale-zero/k.ttgir"), "--json"].json();
    assert_eq!(report["verdict"], "none", "{report:#}");
}
