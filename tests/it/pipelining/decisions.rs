//! What is left alone, and the reasons that are given.

use super::{Kernel, rings};

const BEFORE_YIELD: &str = "    %a_next =";

/// The ids of the conditions that failed in any pass.
fn failed_conditions(kernel: &Kernel, flags: &str) -> Vec<String> {
    let explained = kernel.run("explain", &format!("{flags} --json")).json();
    let mut failed = Vec::new();
    for step in explained["steps"].as_array().unwrap() {
        for decision in step["decisions"].as_array().unwrap() {
            let conditions = decision["conditions"].as_array().unwrap().iter();
            failed.extend(conditions.filter(|it| it["held"] == false).map(|it| it["id"].as_str().unwrap().to_owned()));
        }
    }
    failed
}

/// The rings of a changed `gemm.ttir`, after asserting that each of `reasons` is the id of a failed condition.
#[track_caller]
fn rings_despite(changes: &[(&str, &str)], flags: &str, reasons: &[&str]) -> Vec<String> {
    let kernel = Kernel::new("gemm.ttir", changes);
    let failed = failed_conditions(&kernel, flags);
    for reason in reasons {
        assert!(failed.iter().any(|id| id == reason), "{reason} is not among {failed:?}");
    }
    let ir = kernel.run("opt", &format!("{flags} --through pipeline")).ok();
    rings(&ir).into_iter().map(str::to_owned).collect()
}

#[test]
fn every_reason_against_a_loop_is_given() {
    let barrier = format!("    gpu.barrier\n{BEFORE_YIELD}");
    let reasons = ["several-stages", "no-ordered-ops"];
    assert!(rings_despite(&[(BEFORE_YIELD, &barrier)], "--num-stages 1", &reasons).is_empty());
}

#[test]
fn a_load_from_a_buffer_that_the_loop_writes_stays() {
    let store = format!("    tt.store %a_first, %x : tensor<32x32x!tt.ptr<f16>>\n{BEFORE_YIELD}");
    assert_eq!(rings_despite(&[(BEFORE_YIELD, &store)], "", &["buffer-not-written"]).len(), 1);
}

#[test]
fn a_latency_that_would_pass_a_store_is_declined() {
    let store = format!("    tt.store %a_first, %x : tensor<32x32x!tt.ptr<f16>>\n{BEFORE_YIELD}");
    let changes = [(BEFORE_YIELD, &*store), ("load %pa :", "load %pa {tt.latency = 1 : i32} :")];
    assert!(rings_despite(&changes, "", &["access-order"]).is_empty());
}

#[test]
fn an_unaligned_load_is_too_narrow_to_pay() {
    let unaligned = [("%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}", "%a: !tt.ptr<f16>")];
    assert_eq!(rings_despite(&unaligned, "", &["load-width"]).len(), 1);
    assert_eq!(rings_despite(&unaligned, "--arch gfx950 --async-copy", &["copy-width"]), ["2x32x32xf16"; 2]);
}

#[test]
fn a_loop_s_own_stages_overrule_the_kernel_s() {
    let changes = [("  }\n  %c_rows", "  } {tt.num_stages = 4 : i32}\n  %c_rows")];
    assert_eq!(rings_despite(&changes, "--num-stages 1", &[]), ["3x32x32xf16"; 2]);
}

#[test]
fn an_index_load_needs_a_stage_of_its_own() {
    let kernel = Kernel::new("effects.ttir", &[]);
    assert!(failed_conditions(&kernel, "--num-stages 2").contains(&"stages-for-indirection".to_owned()));
    let ir = kernel.run("opt", "--num-stages 4 --through assign-latencies").ok();
    let has_latency = |ty: &str, latency: &str| ir.lines().any(|line| line.contains(ty) && line.contains(latency));
    assert!(has_latency("!tt.ptr<i32>", "tt.latency = 1") && has_latency("!tt.ptr<f16>", "tt.latency = 2"), "{ir}");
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
