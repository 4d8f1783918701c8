//! A pipelined loop computes what the plain one does, whatever its trip count.

use serde_json::Value;

use super::{Kernel, product, rings, scalar, small_integers};

const ASYNC: &str = "--arch gfx950 --async-copy";

fn arguments(kernel: &Kernel, steps: usize) -> Vec<Value> {
    let [a, b] =
        [("a", 1), ("b", 2)].map(|(name, seed)| kernel.halves(name, &[32, 256], &small_integers(32 * 256, seed)));
    vec![a, b, kernel.output("c", &[32, 32]), scalar("steps", steps)]
}

/// Compiles `gemm.ttir` once, and holds its machine code against the plain product.
fn assert_product(kernel: &Kernel, flags: &str, depths: [usize; 2]) {
    let folder = kernel.folder.path().join("compiled");
    kernel.run("compile", &format!("{flags} --num-warps 1 -o {}", folder.display())).ok();
    let ttgir = std::fs::read_to_string(folder.join("gemm.ttgir")).unwrap();
    assert_eq!(rings(&ttgir), depths.map(|depth| format!("{depth}x32x32xf16")), "{flags}");
    for steps in 0..=5 {
        let wanted = product(&small_integers(32 * 256, 1), &small_integers(32 * 256, 2), 32 * steps);
        assert!(kernel.result_of("compiled/gemm.hsaco", &arguments(kernel, steps)) == wanted, "{flags}, {steps} trips");
    }
    kernel.assert_clean(&format!("{flags} --num-warps 2"), &arguments(kernel, 7));
}

#[test]
fn tiles_staged_in_registers_take_one_buffer_fewer_than_the_stages() {
    for stages in 2..=4 {
        assert_product(&Kernel::new("gemm.ttir", &[]), &format!("--num-stages {stages}"), [stages - 1; 2]);
    }
}

#[test]
fn async_copies_take_a_buffer_for_each_stage() {
    for (stages, rules) in [(2, "3.5"), (3, "3.9"), (4, "3.9")] {
        assert_product(
            &Kernel::new("gemm.ttir", &[]),
            &format!("{ASYNC} --num-stages {stages} --rules {rules}"),
            [stages; 2],
        );
    }
}

#[test]
fn a_latency_on_each_load_gives_each_operand_its_own_depth() {
    let latencies =
        [("load %pa :", "load %pa {tt.latency = 1 : i32} :"), ("load %pb :", "load %pb {tt.latency = 2 : i32} :")];
    let kernel = Kernel::new("gemm.ttir", &latencies);
    assert_product(&kernel, "", [1, 2]);
    assert_product(&kernel, ASYNC, [2, 3]);
}

#[test]
fn chained_dots_keep_their_numbers() {
    let kernel = Kernel::new("chained.ttir", &[]);
    for flags in ["--num-stages 4 --num-warps 1", &format!("{ASYNC} --num-stages 4 --num-warps 1")] {
        // Only this schedule has a dot in the stage before the last.
        let scheduled = kernel.run("opt", &format!("{flags} --through schedule-loops")).ok();
        assert!(
            scheduled.lines().any(|line| line.contains("tt.dot") && line.contains("loop.stage = 2")),
            "{scheduled}"
        );
        for steps in [0, 1, 2, 3, 5] {
            kernel.assert_clean(&format!("{flags} --pingpong off"), &arguments(&kernel, steps));
        }
    }
}

/// The buffers hold exactly what the real iterations touch, so that one too many is out of bounds.
#[test]
fn iterations_that_a_short_loop_lacks_have_no_effect() {
    let kernel = Kernel::new("effects.ttir", &[]);
    for stages in [2, 4] {
        let flags = format!("--num-warps 1 --num-stages {stages}");
        assert_eq!(rings(&kernel.run("opt", &format!("{flags} --through pipeline")).ok()).len(), 2);
        for (to, trips) in [(-9, 0), (6, 1), (11, 2), (12, 3), (20, 5)] {
            let tiles = |name, seed| kernel.halves(name, &[trips * 1024], &small_integers(trips * 1024, seed));
            let arguments = [
                tiles("a", 1),
                tiles("b", 2),
                kernel.output("c", &[32, 32]),
                kernel.integers("index", &(0..trips as i32).rev().collect::<Vec<_>>()),
                kernel.integers("log", &vec![-1; trips + 1]),
                kernel.integers("trips", &[0]),
                scalar("from", 5),
                scalar("to", to),
                scalar("by", 3),
            ];
            kernel.assert_clean(&flags, &arguments);
        }
    }
}

/// As the loop along the diagonal of causal attention does, this one runs from `steps` to a constant past it.
#[test]
fn a_loop_that_is_left_one_trip_goes_under_3_5_alone() {
    let end =
        "%c2 = arith.constant 2 : i32\n%end = arith.addi %steps, %c2 : i32\n%sum:3 = scf.for %step = %steps to %end";
    let kernel = Kernel::new("gemm.ttir", &[("%sum:3 = scf.for %step = %c0 to %steps", end)]);
    for (rules, loops) in [("3.5", 0), ("3.6", 1)] {
        let flags = format!("--num-warps 1 --rules {rules}");
        assert_eq!(kernel.run("opt", &format!("{flags} --through pipeline")).ok().matches("scf.for").count(), loops);
        kernel.assert_clean(&flags, &arguments(&kernel, 5));
    }
}
