//! Bad input gets its cause and its place, and leaves no file behind.

use std::fs;

use super::{Folder, fixture, gemm};
use crate::support::{data, on_text};
use crate::wavepong;

/// The message for a function with this body, without the folder's path.
fn refusal(body: &str) -> String {
    let folder = Folder::new();
    let text = format!("tt.func @f(%a: i32, %x: f32, %c: i1) {{\n{body}\n  tt.return\n}}\n");
    wavepong!["opt", folder.write("f.mlir", text)].refused().replace(folder.path("").to_str().unwrap(), "")
}

#[test]
fn a_type_error_points_at_its_op() {
    let expected = "\
error: `arith.addi` needs each operand to be i32, not f32
 --> f.mlir:2:8
  |
2 |   %b = arith.addi %a, %x : i32
  |        ^^^^^^^^^^
";
    assert_eq!(refusal("  %b = arith.addi %a, %x : i32"), expected);
}

#[test]
fn each_kind_of_mistake_is_named_with_its_line() {
    let cases = [
        ("%b = arith.addi %a, %z : i32", "%z is not defined before this use", 2),
        ("%a = arith.constant 1 : i32", "%a is defined twice", 2),
        ("%b = arith.constant 300 : i8", "`300` is no value of i8", 2),
        ("%b = tt.splat %a : f32 -> tensor<4xf32>", "%a has the type i32, not f32", 2),
        ("%b = arith.extsi %a : i32 to i16", "cannot turn i32 into i16", 2),
        ("%b = tt.make_range {start = 0 : i32} : tensor<4xi32>", "needs the attribute `end`", 2),
        ("my.op %a : i32", "the syntax of `my.op` is unknown", 2),
        ("scf.if %c {\n%b = arith.addi %a, %a : i32\n}\n%d = arith.addi %b, %a : i32", "%b is not defined", 5),
        (
            "%r = scf.if %c -> i32 {\nscf.yield %x : f32\n} else {\nscf.yield %a : i32\n}",
            "that it yields to be i32, not f32",
            2,
        ),
        (
            "cf.cond_br %c, ^l, ^r\n^l:\n%b = arith.addi %a, %a : i32\ncf.br ^r\n^r:\n%d = arith.addi %b, %a : i32",
            "on every path",
            7,
        ),
        ("cf.br ^nowhere\n^next:", "there is no block ^nowhere", 2),
        ("%b = tt.splat %a : i32 -> tensor<4xi32, #missing>", "`#missing` is not defined", 2),
        ("%b = tt.splat %a : i32 -> tensor<4096x4096xi32>", "more than 1048576 elements", 2),
        ("%b = tt.splat %a : i32 -> tensor<i32>", "needs a dimension", 2),
        ("tt.return\n}\ntt.func @f() {", "defines @f again", 4),
        (
            &(0..2000).map(|n| format!("cf.br ^b{n} ^b{n}: ")).collect::<String>(),
            "2001 blocks, but the limit is 1024",
            1,
        ),
        (&"scf.if %c {".repeat(1000), "nested more than 64 deep", 2),
    ];
    for (body, cause, line) in cases {
        let message = refusal(body);
        assert!(message.contains(cause) && message.contains(&format!("f.mlir:{line}:")), "{message}");
    }
}

#[test]
fn an_op_whose_types_do_not_fit_together_is_refused() {
    let values = "%h = tt.splat %x : f32 -> tensor<16x32xf32>
        %i = tt.splat %a : i32 -> tensor<32x32xi32>
        %q = arith.trunci %i : tensor<32x32xi32> to tensor<32x32xi8>
        %f = tt.splat %x : f32 -> tensor<32x32xf32>";
    let scaled = "lhs = e4m3 rhs = e4m3 {fastMath = false} :";
    let cases = [
        ("tt.dot %f, %q, %f : tensor<32x32xf32> * tensor<32x32xi8> -> tensor<32x32xf32>", "B to be floating-point"),
        (
            &format!("tt.dot_scaled %f, %q, %f {scaled} tensor<32x32xf32> * tensor<32x32xi8> -> tensor<32x32xf32>"),
            "A to be a tensor of 8-bit elements",
        ),
        (
            &format!(
                "tt.dot_scaled %q scale %h, %q, %f {scaled} tensor<32x32xi8>, tensor<16x32xf32> * tensor<32x32xi8> -> tensor<32x32xf32>"
            ),
            "the scales of A to be a tensor of bytes in 32 rows",
        ),
        (
            "tt.gather %h[%i] {axis = 1 : i32} : (tensor<16x32xf32>, tensor<32x32xi32>) -> tensor<32x32xf32>",
            "its indices to have the shape 16x32",
        ),
        ("tt.histogram %i : tensor<32x32xi32> -> tensor<8xi32>", "its operand to be a vector"),
    ];
    for (op, cause) in cases {
        let message = refusal(&format!("{values}\n%r = {op}"));
        assert!(message.contains(cause) && message.contains("f.mlir:6:"), "{message}");
    }
}

#[test]
fn a_dots_operands_are_laid_out_for_its_result() {
    let text = fixture("two-cluster-3.5.ttgir")
        .replace("opIdx = 1, parent = #mma, kWidth = 4", "opIdx = 1, parent = #mma, kWidth = 8");
    let message = wavepong!["opt", Folder::new().write("gemm.ttgir", text)].refused();
    assert!(message.contains("`tt.dot` needs B to be"), "{message}");
}

#[test]
fn a_tensor_without_a_layout_is_refused_among_others_that_have_one() {
    let bare = "%bare = arith.constant dense<0> : tensor<64xi32>\ntt.return";
    let text = fixture("two-cluster-3.5.ttgir").replace("tt.return", bare);
    let message = wavepong!["explain", Folder::new().write("gemm.ttgir", text)].refused();
    assert!(message.contains("tensor<64xi32> has no layout"), "{message}");
}

#[test]
fn a_wrong_count_of_warps_is_not_taken_for_none() {
    let file = "module attributes {\"ttg.num-warps\" = -4 : i32} {}";
    assert!(on_text("opt", file, &[]).refused().contains("`ttg.num-warps` must be a power of two"));
}

#[test]
fn aliases_that_multiply_are_refused() {
    let folder = Folder::new();
    let doubled = |form: fn(usize) -> String| (1..60).map(form).collect::<String>();
    let attributes = "#a0 = 1\n".to_owned() + &doubled(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1));
    let locations =
        "#loc0 = loc(unknown)\n".to_owned() + &doubled(|n| format!("#loc{n} = loc(fused[#loc{0}, #loc{0}])\n", n - 1));
    for text in [attributes, locations] {
        assert!(wavepong!["opt", folder.write("f.mlir", text + "module {}")].refused().contains("limit"));
    }
}

#[test]
fn a_truncated_file_leaves_the_output_as_it_was() {
    let folder = Folder::new();
    let cut = folder.write("cut.ttir", gemm().lines().take(30).collect::<Vec<_>>().join("\n"));
    let output = folder.write("out.mlir", "kept");
    let message = wavepong!["opt", cut, "-o", output].refused();
    assert!(message.contains("the text ends here") && message.contains("cut.ttir:30:"), "{message}");
    assert_eq!(fs::read_to_string(output).unwrap(), "kept");
    wavepong!["compile", cut, "-o", folder.path("entry")].refused();
    assert!(!folder.path("entry").exists());
}

#[test]
fn other_stages_are_told_what_to_pass() {
    let folder = Folder::new();
    assert!(wavepong!["opt", folder.write("k.py", "import triton")].refused().contains("wavepong capture"));
    assert!(wavepong!["explain", folder.write("k.ptx", ".version 8.0")].refused().contains(".ttir or .ttgir"));
}

#[test]
fn an_option_that_contradicts_the_module_is_refused() {
    let folder = Folder::new();
    let file = folder.write("gemm.ttgir", fixture("two-cluster-3.5.ttgir"));
    for (flag, value, actual) in
        [("--num-warps", "4", "8"), ("--arch", "gfx950", "gfx942"), ("--matrix-instr-nonkdim", "32", "16")]
    {
        let message = wavepong!["compile", file, flag, value, "-o", folder.path("out")].refused();
        assert!(message.contains(&format!("was made with {flag} {actual}")) && message.contains(".ttir"), "{message}");
    }
}

#[test]
fn an_option_that_contradicts_an_hsaco_is_refused() {
    let hsaco = data("machine/two-cluster.hsaco");
    for (flag, value, actual) in [("--num-warps", "2", "8"), ("--arch", "gfx950", "gfx942")] {
        let message = wavepong!["explain", hsaco, flag, value].refused();
        assert!(message.contains(&format!("was made with {flag} {actual}")), "{message}");
    }
    wavepong!["explain", hsaco, "--num-warps", "8"].ok();
}

#[test]
fn a_files_escape_sequences_never_reach_the_terminal() {
    let message = refusal("  tt.assert %a, \"\u{1b}]0;title\u{7}\u{9b}2J\" : i32");
    assert!(message.contains("tt.assert") && !message.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{message:?}");
}
