//! TMA copies and mbarriers, through the same three steps.

use serde_json::{Value, json};

use super::{Kernel, product, rings, scalar, small_integers};

const STEPS: &str = "--tritongpu-assign-latencies --tritongpu-schedule-loops --tritongpu-pipeline -canonicalize -cse";

fn with_latencies([a, b]: [usize; 2]) -> Kernel {
    let marked = |name, latency| format!("%{name}[%c0, %k] {{tt.latency = {latency} : i32}} :");
    Kernel::new("tma.mlir", &[("%a[%c0, %k] :", &marked("a", a)), ("%b[%c0, %k] :", &marked("b", b))])
}

fn arguments(kernel: &Kernel, steps: usize) -> Vec<Value> {
    let mut buffers = vec![
        kernel.halves("a", &[64, 256], &small_integers(64 * 256, 1)),
        kernel.halves("b", &[32, 256], &small_integers(32 * 256, 2)),
        kernel.output("c", &[64, 32]),
    ];
    buffers.iter_mut().for_each(|buffer| buffer["descriptor"] = json!({}));
    [buffers, vec![scalar("steps", steps)]].concat()
}

#[test]
fn each_load_gets_one_buffer_and_one_mbarrier_more_than_its_latency() {
    for [a, b] in [[1, 3], [4, 1]] {
        let ir = with_latencies([a, b]).run("opt", STEPS).ok();
        let (a, b) = (a + 1, b + 1);
        let wanted = [format!("{a}x64x32xf16"), format!("{b}x32x32xf16"), format!("{a}x1xi64"), format!("{b}x1xi64")];
        assert_eq!(rings(&ir)[..4], wanted);
        let (prologue, _) = ir.split_once("scf.for").unwrap();
        assert_eq!(prologue.matches("async_tma_copy_global_to_local").count(), a + b - 2);
        assert_eq!(ir.matches("warp_group_dot ").count(), 1, "no iteration is peeled");
    }
}

#[test]
fn without_latencies_the_stages_decide() {
    let ir = Kernel::new("tma.mlir", &[]).run("opt", STEPS).ok();
    assert_eq!(rings(&ir), ["3x64x32xf16", "3x32x32xf16", "3x1xi64", "64x32xf32"], "one mbarrier guards both tiles");
    assert!(ir.contains("isAsync = true") && ir.contains("async_tma_copy_local_to_global"), "{ir}");
}

#[test]
fn the_product_is_right_below_at_and_above_each_depth() {
    for latencies in [[1, 3], [2, 2], [0, 2]] {
        let kernel = with_latencies(latencies);
        std::fs::write(kernel.folder.path().join("pipelined.mlir"), kernel.run("opt", STEPS).ok()).unwrap();
        for steps in 1..=6 {
            let wanted = product(&small_integers(64 * 256, 1), &small_integers(32 * 256, 2), 32 * steps);
            assert!(
                kernel.result_of("pipelined.mlir", &arguments(&kernel, steps)) == wanted,
                "{latencies:?}, {steps} trips"
            );
        }
        for steps in [0, 2, 8] {
            kernel.assert_clean("", &arguments(&kernel, steps));
        }
    }
}

#[test]
fn the_steps_can_be_run_one_process_at_a_time() {
    let kernel = with_latencies([1, 3]);
    let at_once = kernel.run("opt", STEPS).ok();
    let scheduled = kernel.run("opt", "--tritongpu-assign-latencies --tritongpu-schedule-loops").ok();
    assert!(scheduled.contains("tt.scheduled_max_stage = 3") && !scheduled.contains("tt.latency"), "{scheduled}");
    std::fs::write(&kernel.path, scheduled).unwrap();
    let in_turn = kernel.run("opt", "--tritongpu-pipeline -canonicalize -cse").ok();
    assert_eq!((rings(&in_turn), in_turn.lines().count()), (rings(&at_once), at_once.lines().count()));
}
