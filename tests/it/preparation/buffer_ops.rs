//! Turning accesses into buffer ops.

use super::{decisions, lines_with, on_text};
use crate::wavepong;

const SMALL: &str = "{tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}";

/// A sum over a window that slides along `%x` from before its start, masked until it gets there.
fn sliding_window(hints: &str) -> String {
    format!(
        "module {{ tt.func public @window(%x: !tt.ptr<f32> {hints}, %y: !tt.ptr<f32> {SMALL}, %n: i32) {{
          %c0 = arith.constant 0 : i32
          %c64 = arith.constant 64 : i32
          %step = arith.constant dense<64> : tensor<256xi32>
          %zeros = arith.constant dense<0.0> : tensor<256xf32>
          %range = tt.make_range {{end = 256 : i32, start = 0 : i32}} : tensor<256xi32>
          %early = arith.subi %range, %step : tensor<256xi32>
          %xs = tt.splat %x : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>>
          %first = tt.addptr %xs, %early : tensor<256x!tt.ptr<f32>>, tensor<256xi32>
          %r:2 = scf.for %i = %c0 to %n step %c64 iter_args(%p = %first, %sum = %zeros) -> (tensor<256x!tt.ptr<f32>>, tensor<256xf32>) : i32 {{
            %moved = tt.splat %i : i32 -> tensor<256xi32>
            %index = arith.addi %range, %moved : tensor<256xi32>
            %mask = arith.cmpi sge, %index, %step : tensor<256xi32>
            %values = tt.load %p, %mask, %zeros : tensor<256x!tt.ptr<f32>>
            %added = arith.addf %sum, %values : tensor<256xf32>
            %next = tt.addptr %p, %step : tensor<256x!tt.ptr<f32>>, tensor<256xi32>
            scf.yield %next, %added : tensor<256x!tt.ptr<f32>>, tensor<256xf32>
          }}
          %ys = tt.splat %y : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>>
          %out = tt.addptr %ys, %range : tensor<256x!tt.ptr<f32>>, tensor<256xi32>
          tt.store %out, %r#1 : tensor<256x!tt.ptr<f32>>
          tt.return
        }} }}"
    )
}

fn load_decision(kernel: &str) -> String {
    decisions(&on_text("explain", kernel, &["--json", "--rules", "3.9"]).json(), "buffer-ops")[0].to_string()
}

#[test]
fn they_start_with_the_rules_of_3_6() {
    for (rules, buffer_loads) in [("3.5", 0), ("3.6", 4)] {
        let folder = tempfile::tempdir().unwrap();
        wavepong!["compile", "--gemm", "64x64x32,masked", "--rules", rules, "-o", folder.path()].ok();
        let text = std::fs::read_to_string(folder.path().join("gemm.ttgir")).unwrap();
        assert_eq!(lines_with(&text, ".buffer_load ").len(), buffer_loads, "{text}");
        assert_eq!(lines_with(&text, "tt.load ").len(), 4 - buffer_loads, "{text}");
    }
}

#[test]
fn a_tail_mask_lets_the_base_advance() {
    let explained = wavepong!["explain", "--gemm", "64x64x32,masked", "--rules", "3.9"].ok();
    assert_eq!(lines_with(&explained, "its base advances with the loop").len(), 2, "{explained}");
}

#[test]
fn offsets_that_start_negative_keep_their_base() {
    let kernel = sliding_window(SMALL);
    assert!(load_decision(&kernel).contains("its mask may admit elements late"));
    let report = on_text("check", &kernel, &["--json", "--rules", "3.9"]).json();
    assert_eq!(report["verdict"], "none", "{report}");
}

#[test]
fn an_allocation_of_unknown_size_keeps_its_pointers() {
    let decision = load_decision(&sliding_window(""));
    assert!(decision.contains(r#""outcome":"declined""#) && decision.contains("small-allocation"), "{decision}");
}
