//! What is left alone, and the reasons that are given.

use super::{Kernel, rings};

const BEFORE_YIELD: &str = "    %a_next =";

/// The rings of a changed `gemm.ttir`, after asserting that each of `reasons` is given as a failed condition.
#[track_caller]
fn rings_despite(changes: &[(&str, &str)], flags: &str, reasons: &[&str]) -> Vec<String> {
    let kernel = Kernel::new("gemm.ttir", changes);
    let explained = kernel.run("explain", flags).ok();
    for reason in reasons {
        assert!(explained.contains(&format!("✗ {reason}")), "{explained}");
    }
    let ir = kernel.run("opt", &format!("{flags} --through pipeline")).ok();
    rings(&ir).into_iter().map(str::to_owned).collect()
}

#[test]
fn every_reason_against_a_loop_is_given() {
    let barrier = format!("    gpu.barrier\n{BEFORE_YIELD}");
    let reasons = ["num_stages is 1; pipelining needs 2 or more", "these ops must keep their order: ttg.barrier"];
    assert!(rings_despite(&[(BEFORE_YIELD, &barrier)], "--num-stages 1", &reasons).is_empty());
}

#[test]
fn a_load_from_a_buffer_that_the_loop_writes_stays() {
    let store = format!("    tt.store %a_first, %x : tensor<32x32x!tt.ptr<f16>>\n{BEFORE_YIELD}");
    assert_eq!(rings_despite(&[(BEFORE_YIELD, &store)], "", &["the loop also writes its buffer"]).len(), 1);
}

#[test]
fn a_latency_that_would_pass_a_store_is_declined() {
    let store = format!("    tt.store %a_first, %x : tensor<32x32x!tt.ptr<f16>>\n{BEFORE_YIELD}");
    let changes = [(BEFORE_YIELD, &*store), ("load %pa :", "load %pa {tt.latency = 1 : i32} :")];
    assert!(rings_despite(&changes, "", &["tt.load and tt.store touch one buffer and would change order"]).is_empty());
}

#[test]
fn an_unaligned_load_is_too_narrow_to_pay() {
    let unaligned = [("%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}", "%a: !tt.ptr<f16>")];
    assert_eq!(rings_despite(&unaligned, "", &["a thread loads 1·16 = 16 bits at once; 32 or more pay"]).len(), 1);
    let reason = "a lane has 16 bits in a row, in memory and in LDS; an async copy on gfx950 takes 128 or 32";
    assert_eq!(rings_despite(&unaligned, "--arch gfx950 --async-copy", &[reason]), ["2x32x32xf16"; 2]);
}

#[test]
fn a_loop_s_own_stages_overrule_the_kernel_s() {
    let changes = [("  }\n  %c_rows", "  } {tt.num_stages = 4 : i32}\n  %c_rows")];
    assert_eq!(rings_despite(&changes, "--num-stages 1", &[]), ["3x32x32xf16"; 2]);
}

#[test]
fn an_index_load_needs_a_stage_of_its_own() {
    let kernel = Kernel::new("effects.ttir", &[]);
    let two = kernel.run("explain", "--num-stages 2").ok();
    assert!(two.contains("✗ it gives another load its address, which takes 3 stages; there are 2"), "{two}");
    let four = kernel.run("explain", "--num-stages 4").ok();
    assert!(four.contains("index (i32) is loaded 1 iteration ahead"), "{four}");
    assert!(four.contains("b (32×32 f16) is loaded 2 iterations ahead"), "{four}");
}

#[test]
fn a_latency_out_of_range_is_refused_with_its_line() {
    for latency in ["-1 : i32", "1000000 : i32", "\"soon\""] {
        let kernel = Kernel::new("gemm.ttir", &[("load %pa :", &format!("load %pa {{tt.latency = {latency}}} :"))]);
        let message = kernel.run("opt", "--through pipeline").refused();
        assert!(
            message.contains("`tt.latency` must be an integer from 0 to 31") && message.contains("gemm.ttir:22"),
            "{message}"
        );
    }
}
