use super::*;
use crate::ir::{Source, parse};

macro_rules! kernel {
    ($name:literal) => {
        module(include_str!(concat!("../../../tests/data/launches/", $name, ".ttir")))
    };
}

fn module(text: &str) -> Module {
    parse(Source::new("kernel.ttir", text)).unwrap()
}

fn loops(module: &Module) -> Vec<OpId> {
    module.for_loops().into_iter().map(|the_loop| the_loop.op).collect()
}

/// The most trips of each `scf.for`, in program order.
fn most(module: &Module, trips: &Trips) -> Vec<u32> {
    loops(module).into_iter().map(|the_loop| trips.most(the_loop)).collect()
}

/// The trips of each made-up launch, after asserting that a whole run of it has those trips and no fault.
fn covered(module: &Module) -> Vec<Vec<u32>> {
    let monitor = Monitor::default();
    let mut all = Vec::new();
    for made_up in make_up(module, &monitor).unwrap() {
        let run = interpret::run(module, &made_up.launch, false, &monitor).unwrap();
        assert_eq!(most(module, &run.trips), most(module, &made_up.trips), "{}", made_up.summary());
        assert_eq!(most(module, &trips_on(module, &made_up.launch, &monitor).unwrap()), most(module, &run.trips));
        all.push(most(module, &run.trips));
    }
    all
}

#[test]
fn loops_over_loaded_counts_get_a_long_run_and_three_short_ones() {
    assert_eq!(covered(&kernel!("experts")), [[6], [2], [1], [0]]);
    assert_eq!(covered(&kernel!("paged")), [[6], [2], [1], [0]]);
    assert_eq!(covered(&kernel!("grouped")), [[1, 6], [1, 2], [2, 1], [1, 0]]);
}

#[test]
fn a_loop_behind_two_conditions_is_found() {
    assert_eq!(covered(&kernel!("guarded")), [[6], [2], [1], [0]]);
}

#[test]
fn an_assumption_rules_out_short_runs_and_a_persistent_kernel_takes_a_second_tile() {
    assert_eq!(covered(&kernel!("persistent")), [[1, 6], [1, 2], [2, 2]]);
}

#[test]
fn the_first_launch_writes_a_whole_tile_of_varied_numbers() {
    for (module, output) in [(kernel!("experts"), 2), (kernel!("paged"), 2), (kernel!("varlen"), 2)] {
        let monitor = Monitor::default();
        let launch = &make_up(&module, &monitor).unwrap()[0].launch;
        let before = &launch.arguments[output].value.buffer().unwrap().bytes;
        let after = &interpret::run(&module, launch, false, &monitor).unwrap().outcome.buffers[output].1.bytes;
        let pairs = before.as_chunks::<4>().0.iter().zip(after.as_chunks::<4>().0);
        let written: Vec<f32> =
            pairs.filter(|(old, new)| old != new).map(|(_, new)| f32::from_le_bytes(*new)).collect();
        assert!(written.iter().filter(|value| value.is_finite() && value.abs() > 2.).count() > 200, "{written:?}");
    }
}

#[test]
fn a_loop_is_reached_in_the_workgroup_that_makes_its_trips() {
    let module = kernel!("varlen");
    let [below, diagonal] = loops(&module)[..] else { panic!("the kernel has two loops") };
    let long = reach(&module, below, 20, &Monitor::default()).unwrap();
    assert_eq!(long.launch.workgroups, Some(vec![[0, 0, 20]]));
    assert_eq!(interpret::run(&module, &long.launch, false, &Monitor::default()).unwrap().trips.most(below), 20);
    assert_eq!(reach(&module, diagonal, 20, &Monitor::default()).unwrap().trips.most(diagonal), 1);
}

#[test]
fn on_a_large_problem_the_main_loop_makes_the_most_trips() {
    let typical = |module: Module| {
        let trips = typical_trips(&module, &Monitor::default()).unwrap();
        loops(&module).into_iter().map(|the_loop| trips.total(the_loop)).collect::<Vec<_>>()
    };
    assert_eq!(typical(kernel!("varlen")), [32, 1]);
    let persistent = typical(kernel!("persistent"));
    assert_eq!(persistent[1], persistent[0] * 4096 / 16);
}

#[test]
fn a_launch_for_hardware_suits_its_whole_grid() {
    let module = kernel!("varlen");
    let made_up = for_hardware(&module, &Monitor::default()).unwrap();
    assert_eq!((made_up.launch.grid, &made_up.launch.workgroups), ([1, 1, 7], &None));
    let run = interpret::run(&module, &made_up.launch, false, &Monitor::default()).unwrap();
    assert_eq!(run.trips.total(loops(&module)[0]), 1 + 2 + 3 + 4 + 5 + 6);
    let refusal = for_hardware(&kernel!("grouped"), &Monitor::default()).unwrap_err();
    assert!(refusal.to_string().contains("loads addresses"), "{refusal}");
}

#[test]
fn a_cancelled_search_gives_no_launch() {
    let monitor = Monitor::default();
    monitor.cancel();
    assert!(make_up(&kernel!("paged"), &monitor).unwrap_err().to_string().contains("cancelled"));
}

#[test]
fn a_loop_has_a_limit_only_where_its_bounds_prove_one() {
    let limit = |upper: &str| {
        let module = module(&format!(
            "tt.func public @bounded(%start: i32, %n: i32) {{
              %c1 = arith.constant 1 : i32
              %c7 = arith.constant 7 : i32
              %c8 = arith.constant 8 : i32
              %end = arith.addi %start, %c8 : i32
              %near = arith.minsi %end, %n : i32
              %far = arith.maxsi %end, %n : i32
              %peeled = arith.subi %near, %c8 : i32
              %length = arith.subi %near, %start : i32
              %padded = arith.addi %length, %c7 : i32
              %blocks = arith.divsi %padded, %c8 : i32
              %rounded = arith.addi %start, %blocks : i32
              %rest = arith.remsi %n, %c8 : i32
              %tail = arith.addi %start, %rest : i32
              %flag = arith.cmpi slt, %n, %c7 : i32
              %either = arith.select %flag, %tail, %near : i32
              %open = arith.select %flag, %near, %n : i32
              scf.for %i = %start to {upper} step %c1 : i32 {{
              }}
              tt.return
            }}"
        ));
        trip_limit(&module, loops(&module)[0])
    };
    let limits = ["%near", "%peeled", "%rounded", "%tail", "%either", "%far", "%open", "%n"].map(limit);
    assert_eq!(limits, [Some(8), Some(0), Some(1), Some(7), Some(8), None, None, None]);
}
