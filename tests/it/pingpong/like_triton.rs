//! Single passes against what Triton 3.5.1 made of the same kernels.

use std::collections::HashMap;

use super::{kernel, on_text, replaced};

/// The printed module, with each value named after the line that defines it, and constants left out of the count.
fn normal_form(ir: &str, flags: &str) -> Vec<String> {
    let printed = on_text("opt", ir, flags).ok();
    let mut names: HashMap<&str, String> = HashMap::new();
    let mut lines = Vec::new();
    for line in printed.lines().filter(|line| !line.starts_with("#loc")) {
        let line = line.split(" loc(").next().unwrap().trim();
        if let Some((name, constant)) = line.split_once(" = arith.constant ") {
            names.insert(&name[1..], format!("({constant})"));
            continue;
        }
        let mut parts = line.split('%');
        let mut text = parts.next().unwrap().to_owned();
        for (index, part) in parts.enumerate() {
            let (name, rest) =
                part.split_at(part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len()));
            if rest.starts_with(" = ") || rest.starts_with(':') {
                names.insert(name, format!("%{}.{index}", lines.len()));
            }
            text += names.get(name).map_or("%?", String::as_str);
            text += rest;
        }
        lines.push(text);
    }
    lines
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
