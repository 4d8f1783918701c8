//! Single passes against what Triton 3.5.1 made of the same kernels.

use super::{kernel, on_text, replaced};
use crate::normal;

fn normal_form(ir: &str, flags: &str) -> Vec<String> {
    normal::normal_form(&on_text("opt", ir, flags).ok())
}

#[test]
fn only_the_inner_of_two_loops_is_pingponged() {
    let ours = normal_form(&kernel("nested"), "--tritonamdgpu-block-pingpong=num-stages=2");
    assert_eq!(ours, normal_form(&kernel("nested.triton"), ""));
    assert_ne!(ours, normal_form(&kernel("nested"), ""));
}

#[test]
fn the_transpose_follows_a_buffer_through_if_for_and_while() {
    let ours = normal_form(&kernel("control-flow"), "--tritonamdgpu-in-thread-transpose");
    assert_eq!(ours, normal_form(&kernel("control-flow.triton"), ""));
    assert_ne!(ours, normal_form(&kernel("control-flow"), ""));
}

#[test]
fn the_transpose_leaves_a_buffer_that_a_copy_also_fills() {
    let copy = "%token = ttg.async_copy_global_to_local %pb, %first#1 : tensor<64x128x!tt.ptr<f16>, #rows> -> <64x128xf16, #b, #smem, mutable>";
    let ir = replaced(&kernel("control-flow"), "%filled:2 =", &format!("{copy}\n%filled:2 ="));
    assert_eq!(normal_form(&ir, "--tritonamdgpu-in-thread-transpose"), normal_form(&ir, ""));
}

#[test]
fn a_schedule_that_would_break_a_dependency_leaves_the_loop_alone() {
    // The clusters start after the second global load, which now follows a use of the dot.
    let load = "%next_b = tt.load %pb : tensor<64x128x!tt.ptr<f16>, #columns>";
    let ir = replaced(&replaced(&kernel("nested"), load, ""), "%slot_b =", &format!("{load}\n%slot_b ="));
    let ir =
        replaced(&ir, "%slot_a =", "%twice = arith.addf %product, %product : tensor<256x128xf32, #mma>\n%slot_a =");
    assert_eq!(normal_form(&ir, "--tritonamdgpu-block-pingpong=num-stages=2"), normal_form(&ir, ""));
    let said = super::Said::within("pingpong", on_text("explain", &ir, "--json --stage reorder"));
    assert_eq!(
        said.failed(),
        [
            "correctness: the new order would break a dependency: the 256×128 arith.addf uses the result of the 256×128 dot"
        ]
    );
}

#[test]
fn only_the_lone_pass_leaves_slices_of_a_when_b_cannot_be_cut() {
    let dot = "%negated = arith.negf %y : tensor<64x128xf16, #right>\n%product = tt.dot %x, %negated";
    let ir = replaced(&kernel("nested"), "%product = tt.dot %x, %y", dot);
    let count = |flags: &str, op: &str| on_text("opt", &ir, flags).ok().matches(op).count();
    let alone = "--tritonamdgpu-block-pingpong=num-stages=2";
    assert_eq!([count(alone, "memdesc_subslice"), count(alone, "tt.dot"), count(alone, "barrier")], [2, 1, 0]);
    assert_eq!(count("--stage reorder --through pingpong", "memdesc_subslice"), 0);
}
