//! Launches that do not fit, launches that are made up, and runs that go wrong.

use std::fs;

use super::{Bench, findings};
use crate::wavepong;

const FILL: &str = r#"#b = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @fill(%out: !tt.ptr<i32>, %n: i32 {tt.divisibility = 16 : i32}) {
    %zero = arith.constant 0 : i32
    %step = arith.constant 128 : i32
    %i = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #b>
    scf.for %k = %zero to %n step %step : i32 {
      %row = tt.addptr %out, %k : !tt.ptr<i32>, i32
      %base = tt.splat %row : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>, #b>
      %at = tt.addptr %base, %i : tensor<128x!tt.ptr<i32>, #b>, tensor<128xi32, #b>
      tt.store %at, %i : tensor<128x!tt.ptr<i32>, #b>
    }
    tt.return
  }
}"#;

fn fill(words: usize) -> Bench {
    Bench::new("fill.ttgir", FILL).buffer("out", &vec![0; words])
}

#[track_caller]
fn assert_has(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
}

#[test]
fn an_access_outside_a_buffer_names_the_warp_the_lane_and_the_op() {
    let bench = fill(200).value("n", 256);
    let message = "tt.store in workgroup [0, 0, 0], iteration 1: warp 1, lane 8, element [72]: 4 bytes at offset 800 lie outside `out`, which has 800 bytes";
    assert_has(&bench.run().refused(), message);
    assert!(!bench.path("out").exists());
    let found = findings(wavepong!["check", bench.kernel, "--launch", bench.launch(), "--json"]);
    assert_eq!(found[0]["kind"], "out-of-bounds");
}

#[test]
fn a_launch_that_does_not_fit_says_why() {
    assert_has(&fill(128).run().refused(), "takes 2 arguments (out, n), and the launch gives 1");
    assert_has(&fill(128).value("n", 100).run().refused(), "is 100, but the kernel was compiled for multiples of 16");
    assert_has(&fill(128).value("n", 1i64 << 40).run().refused(), "does not fit i32");
    assert_has(&fill(128).value("n", 0.5).run().refused(), "needs a `value` of type i32");
    assert_has(&fill(128).value("out", 16).run().refused(), "two arguments are named");
    assert_has(&fill(128).value("../n", 16).run().refused(), "a name may hold only");
}

#[test]
fn a_damaged_array_is_refused() {
    let bench = fill(4).value("n", 0);
    let whole = fs::read(bench.path("out.npy")).unwrap();
    for length in [0, 7, 9, 30, whole.len() - 1] {
        fs::write(bench.path("out.npy"), &whole[..length]).unwrap();
        assert_has(&bench.run().refused(), "out.npy");
    }
}

#[test]
fn a_long_loop_meets_the_limit() {
    let bench =
        Bench::new("fill.ttgir", &FILL.replace("%out, %k", "%out, %zero")).buffer("out", &[0; 128]).value("n", 1 << 30);
    let ran =
        wavepong!["run", bench.kernel, "--launch", bench.launch(), "-o", bench.path("out"), "--max-steps", "10000"];
    assert_has(&ran.refused(), "passed the limit of 10000 steps");
}

#[test]
fn check_says_which_launch_it_made_up() {
    let bench = fill(0);
    let report = wavepong!["check", bench.kernel].ok();
    assert_has(&report, "made-up launch: 1 workgroup, 6 trips, n = 768");
    assert_has(&report, "the numbers of the machine code");
}

#[test]
fn a_loop_that_only_later_workgroups_enter_gets_them() {
    let bounded = "%id = tt.get_program_id x : i32
        %start = arith.muli %id, %n : i32
        %own = tt.addptr %out, %start : !tt.ptr<i32>, i32
        %end = arith.muli %id, %step : i32
        scf.for %k = %zero to %end";
    let bench =
        Bench::new("fill.ttgir", &FILL.replace("%out, %k", "%own, %k").replace("scf.for %k = %zero to %n", bounded));
    assert_has(&wavepong!["check", bench.kernel].ok(), "made-up launch: workgroup [6, 0, 0], 6 trips");
}

#[test]
fn a_loop_over_a_loaded_bound_is_checked() {
    let text = FILL.replace("scf.for %k = %zero to %n", "%m = tt.load %n : !tt.ptr<i32>\nscf.for %k = %zero to %m");
    let bench = Bench::new("fill.ttgir", &text.replace("%n: i32", "%n: !tt.ptr<i32>"));
    assert_has(&wavepong!["check", bench.kernel].ok(), "6 trips, n = [768, 768, …]");
}
