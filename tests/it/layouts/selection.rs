//! Selection against Triton's own results, and where it must depart from them.

use std::fs;

use crate::normal::normal_form;
use crate::support::{Ran, data, on_text};

fn select(ir: &str, rules: &str, options: &str) -> Ran {
    on_text("opt", ir, &["--rules", rules, &format!("--tritonamdgpu-accelerate-matmul={options}")])
}

/// A file holds the pass's options, its input and Triton's output. Its name starts with the rules.
#[test]
fn selection_is_tritons_op_for_op() {
    let files: Vec<_> = fs::read_dir(data("layouts/selection")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for path in files {
        let (text, rules) = (fs::read_to_string(&path).unwrap(), &path.file_name().unwrap().to_str().unwrap()[..3]);
        let (options, rest) = text[3..].split_once('\n').unwrap();
        let (input, expected) = rest.split_once("// -----").unwrap();
        let expected = on_text("opt", expected.split_once('\n').unwrap().1, &["--rules", rules]).ok();
        let ours = select(input, rules, options);
        assert_eq!(ours.stderr, "", "{path:?}");
        assert_eq!(normal_form(&ours.ok()), normal_form(&expected), "{path:?}");
    }
}

fn module(arch: &str, arguments: &str, body: &str, result: &str) -> String {
    format!(
        r#"#b = #ttg.blocked<{{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}}>
module attributes {{"ttg.num-warps" = 4 : i32, ttg.target = "hip:{arch}", "ttg.threads-per-warp" = 64 : i32}} {{
  tt.func public @dot({arguments}, %c: {result}) -> {result} {{
    {body} -> {result}
    tt.return %d : {result}
  }}
}}"#
    )
}

fn dot(arch: &str, [m, n, k]: [usize; 3], input: &str, sum: &str) -> String {
    let a = format!("tensor<{m}x{k}x{input}, #ttg.dot_op<{{opIdx = 0, parent = #b}}>>");
    let b = format!("tensor<{k}x{n}x{input}, #ttg.dot_op<{{opIdx = 1, parent = #b}}>>");
    module(
        arch,
        &format!("%a: {a}, %b: {b}"),
        &format!("%d = tt.dot %a, %b, %c : {a} * {b}"),
        &format!("tensor<{m}x{n}x{sum}, #b>"),
    )
}

#[test]
fn no_operand_is_wider_than_its_tile() {
    for (sizes, options) in [([64, 64, 16], "matrix-instruction-size=16 kPack=2"), ([4, 64, 64], "kPack=2")] {
        let ran = select(&dot("gfx942", sizes, "f16", "f32"), "3.5", options);
        assert!(ran.stderr.contains("kWidth is 4 instead of 8"), "{ran:?}");
        assert!(ran.stdout.contains("kWidth = 4") && !ran.stdout.contains("kWidth = 8"));
    }
    let ran = select(&dot("gfx942", [64, 64, 8], "f16", "f32"), "3.5", "matrix-instruction-size=16");
    assert!(ran.stderr.contains("K = 16 for a tile with K = 8"), "{ran:?}");
    assert!(!ran.ok().contains("amd_mfma"));
}

#[test]
fn no_fallback_narrows_the_accumulator() {
    for (sizes, input, sum) in [([8, 8, 2], "i8", "i32"), ([64, 64, 64], "i8", "i64"), ([64, 64, 64], "f16", "f64")] {
        let printed = select(&dot("gfx942", sizes, input, sum), "3.5", "kPack=1").ok();
        let dot = printed.lines().find(|line| line.contains("tt.dot")).unwrap();
        assert_eq!(dot.matches(&format!("x{sum}, ")).count(), 3, "{dot}");
    }
}

#[test]
fn two_scales_without_a_scaled_instruction_are_multiplied_in() {
    let (values, scales) = ("tensor<64x64xf8E5M2, #b>", "tensor<64x2xi8, #b>");
    let body = format!(
        "%d = tt.dot_scaled %a scale %s, %a scale %s, %c lhs = e5m2 rhs = e5m2 {{fastMath = true}} : {values}, {scales} * {values}, {scales}"
    );
    let ran = select(
        &module("gfx942", &format!("%a: {values}, %s: {scales}"), &body, "tensor<64x64xf32, #b>"),
        "3.5",
        "kPack=1",
    );
    assert!(ran.stderr.contains("Triton 3.5 cannot lower this scaled dot"), "{ran:?}");
    let printed = ran.ok();
    assert_eq!(printed.matches("arith.mulf").count(), 2);
    assert!(printed.contains("amd_mfma") && !printed.contains("dot_scaled"));
}

#[test]
fn a_dot_without_layouts_is_refused() {
    let ir = "tt.func public @dot(%a: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %d = tt.dot %a, %a, %a : tensor<32x32xf32> * tensor<32x32xf32> -> tensor<32x32xf32>
  tt.return %d : tensor<32x32xf32>
}";
    let message = select(ir, "3.5", "arch-generation-name=gfx942").refused();
    assert!(message.contains("whose tensors have layouts") && message.contains("kernel.mlir:2"), "{message}");
}
