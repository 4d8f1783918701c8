//! Seeded kernels, whose HSACOs are held against answers that plain Rust works out.
//!
//! Each kind of kernel draws a program, a GPU and options, and is then launched with several trip counts. The data
//! are small integers, so every order of summation gives the same bits. Set `SEEDS=100..200` to try other seeds.

mod atomics;
mod products;
mod scaled;
pub mod ttir;

use std::fs;
use std::ops::Range;

use fastrand::Rng;

use super::launch::Launch;
use crate::wavepong;

const GPUS: [&str; 8] = ["gfx942", "gfx942", "gfx950", "gfx950", "gfx950", "gfx90a", "gfx1100", "gfx1201"];

struct Kernel {
    ttir: String,
    options: String,
    trials: Vec<Trial>,
}

/// A launch, and what it must leave in its last buffer.
struct Trial {
    grid: [usize; 3],
    buffers: Vec<Vec<u8>>,
    integers: Vec<i64>,
    answer: Vec<u8>,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn draw_options(random: &mut Rng, gpu: &str) -> String {
    let (warps, stages) = (pick(random, &[1, 2, 4, 4, 8]), random.usize(1..=3));
    let rules = pick(random, &["3.5", "3.6", "3.7", "3.8", "3.9", "3.9"]);
    let copies = matches!(gpu, "gfx942" | "gfx950") && random.bool();
    format!("--arch {gpu} --num-warps {warps} --num-stages {stages} --rules {rules} --async-copy={copies}")
}

/// No trip, fewer trips than a pipeline has stages, and more.
fn draw_trip_counts(random: &mut Rng) -> [usize; 3] {
    [0, random.usize(1..=2), random.usize(3..=5)]
}

fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return 0..count };
    let (first, end) = text.split_once("..").expect("SEEDS is a range, such as 100..200");
    first.parse().unwrap()..end.parse().unwrap()
}

fn assert_right(draw: fn(&mut Rng) -> Kernel, count: u64) {
    let mut faults = Vec::new();
    for seed in seeds(count) {
        let kernel = draw(&mut Rng::with_seed(seed));
        if let Err(fault) = judge(&kernel) {
            let path = format!("{}/{}-{seed}.ttir", env!("CARGO_TARGET_TMPDIR"), std::process::id());
            fs::write(&path, &kernel.ttir).unwrap();
            faults.push(format!("seed {seed}, {path} {}: {fault}", kernel.options));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn judge(kernel: &Kernel) -> Result<(), String> {
    let folder = tempfile::TempDir::new().unwrap();
    let (source, output) = (folder.path().join("kernel.ttir"), folder.path().join("out"));
    fs::write(&source, &kernel.ttir).unwrap();
    let mut arguments = vec!["compile", source.to_str().unwrap(), "-o", output.to_str().unwrap()];
    arguments.extend(kernel.options.split(' '));
    let compiled = crate::support::run(&arguments);
    if compiled.status != 0 {
        return Err(compiled.stderr);
    }
    let hsaco = output.join("kernel.hsaco");
    for (index, trial) in kernel.trials.iter().enumerate() {
        let launch = Launch::new(trial.grid, &trial.buffers, &trial.integers);
        let ran = launch.try_run(&hsaco);
        if ran.status != 0 {
            return Err(format!("with {:?}: {}", trial.integers, ran.stderr));
        }
        if launch.results().last() != Some(&trial.answer) {
            return Err(format!("with {:?}, the numbers are wrong", trial.integers));
        }
        // A missing wait or barrier seldom changes the numbers in the emulator.
        if index + 1 == kernel.trials.len() {
            let report = wavepong!["check", hsaco, "--launch", launch.path("launch.json"), "--json"].json();
            if report["verdict"] != "none" {
                return Err(format!("with {:?}: {report}", trial.integers));
            }
        }
    }
    Ok(())
}

#[test]
fn products_are_right_however_their_operands_are_addressed() {
    assert_right(products::draw, 32);
}

#[test]
fn scaled_dots_are_right_in_each_format_and_at_the_ends_of_the_scales() {
    assert_right(scaled::draw, 12);
}

#[test]
fn atomics_and_locks_lose_no_update() {
    assert_right(atomics::draw, 16);
}
