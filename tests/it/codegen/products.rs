//! Random GEMMs, compiled and emulated, against a plain matrix product. Small integers make every sum exact.

use fastrand::Rng;

use super::launch::{Launch, Number, Product};

const TARGETS: [&str; 8] = ["gfx942", "gfx942", "gfx942", "gfx950", "gfx908", "gfx90a", "gfx1100", "gfx1200"];

/// An operand's name, its type and the type in which the result is stored.
const TYPES: [(&str, Number, Number); 10] = [
    ("fp16", Number::F16, Number::F16),
    ("fp16", Number::F16, Number::F16),
    ("bf16", Number::Bf16, Number::Bf16),
    ("fp32", Number::F32, Number::F32),
    ("fp64", Number::F64, Number::F64),
    ("i8", Number::I8, Number::I32),
    ("fp8e4nv", Number::F8(3, 7), Number::F32),
    ("fp8e5", Number::F8(2, 15), Number::F32),
    ("fp8e4b8", Number::F8(3, 8), Number::F32),
    ("fp8e5b16", Number::F8(2, 16), Number::F32),
];

struct Case {
    tile: [usize; 3],
    element: (&'static str, Number, Number),
    transposed: [bool; 2],
    is_ragged: bool,
    trips: usize,
    options: String,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Case {
    fn draw(random: &mut Rng) -> Case {
        let (arch, element) = (pick(random, &TARGETS), pick(random, &TYPES));
        let deepest = 128 / element.1.encode(0.0).len();
        let options = format!(
            "--arch {arch} --num-warps {} --num-stages {} --matrix-instr-nonkdim {} --kpack {} --rules {} --async-copy={}",
            pick(random, &[1, 2, 4, 8]),
            random.usize(1..=4),
            pick(random, &[0, 16, 32]),
            if arch == "gfx942" { random.usize(1..=2) } else { 1 },
            pick(random, &["3.5", "3.9"]),
            matches!(arch, "gfx942" | "gfx950") && random.bool(),
        );
        Case {
            tile: [pick(random, &[4, 16, 32, 64]), pick(random, &[4, 16, 32, 64]), deepest >> random.usize(0..3)],
            element,
            transposed: [random.bool(), random.bool()],
            is_ragged: random.usize(..3) == 0,
            trips: random.usize(0..6),
            options,
        }
    }

    /// A tile that takes the schedule when it is forced, with all else drawn.
    fn draw_scheduled(random: &mut Rng, schedule: &str) -> Case {
        let (tile, setting) = match schedule {
            "one-cluster" => ([64, 64, 64], "--num-warps 4"),
            "async" => ([128, 64, 32], "--num-warps 8 --arch gfx950 --async-copy --num-stages 3"),
            _ => ([128, 64, 64], "--num-warps 8"),
        };
        let options =
            format!("{setting} --pingpong {schedule} --matrix-instr-nonkdim {} --rules 3.9", pick(random, &[16, 32]));
        Case { tile, element: pick(random, &TYPES[..3]), is_ragged: false, options, ..Case::draw(random) }
    }

    fn description(&self) -> String {
        let [m, n, k] = self.tile;
        let switches =
            [(self.transposed[0], ",ta"), (self.transposed[1], ",tb"), (self.is_ragged, ",masked,unaligned")];
        let switches: String = switches.iter().filter(|switch| switch.0).map(|switch| switch.1).collect();
        format!("{m}x{n}x{k},{}{switches}", self.element.0)
    }

    /// Returns the folder with the compiled files.
    fn assert_right(&self, random: &mut Rng) -> Launch {
        let mut size = |tile: usize, tiles: usize| {
            (tile * tiles).saturating_sub(if self.is_ragged { random.usize(..tile) } else { 0 })
        };
        let [m, n, k] = [size(self.tile[0], 2), size(self.tile[1], 1), size(self.tile[2], self.trips)];
        let (_, operand, result) = self.element;
        let Product { buffers, product } = Product::draw(random, [operand, result], [m, n, k], self.transposed);
        let launch = Launch::new([2, 1, 1], &buffers, &[m, n, k].map(|size| size as i64));
        let command = format!("--gemm {} {}", self.description(), self.options);
        let hsaco = launch.compile(&command.split(' ').collect::<Vec<_>>());
        let ran = launch.try_run(&hsaco);
        assert_eq!(ran.status, 0, "{command} on {m}x{n}x{k}: {}", ran.stderr);
        assert!(launch.results()[2] == product, "{command} is wrong on {m}x{n}x{k}");
        launch
    }
}

fn assert_seeds_right(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let random = &mut Rng::with_seed(seed);
        Case::draw(random).assert_right(random);
    }
}

#[test]
fn any_tile_type_target_and_trip_count_gives_the_product() {
    assert_seeds_right(0..24);
}

#[test]
#[ignore = "takes minutes"]
fn many_more_gemms_give_the_product() {
    assert_seeds_right(24..400);
}

#[test]
fn every_gemm_schedule_gives_the_product_from_no_trips_up() {
    let random = &mut Rng::with_seed(0);
    for schedule in ["one-cluster", "two-cluster", "four-cluster", "async"] {
        for trips in [0, 1, 2, random.usize(3..6)] {
            let launch = Case { trips, ..Case::draw_scheduled(random, schedule) }.assert_right(random);
            let ir = std::fs::read_to_string(launch.path("compiled/gemm.ttgir")).unwrap();
            assert!(ir.contains("rocdl.sched.barrier"), "{schedule} was declined");
        }
    }
}
