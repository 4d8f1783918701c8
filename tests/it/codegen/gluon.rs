//! The ops that only Gluon kernels have. Each kernel reads the integers `p` and writes `q`, and both the interpreter
//! and the HSACO must give what plain Rust does.

use std::fs;

use fastrand::Rng;

use super::launch::{Launch, compiled};
use crate::support::data;
use crate::wavepong;

const ELEMENTS: usize = 8192;

fn bytes(numbers: &[i32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

#[track_caller]
fn assert_gives(name: &str, integers: &[i64], answer: impl Fn(&[i32], &mut [i32])) {
    let mut random = Rng::with_seed(1);
    let p: Vec<i32> = (0..ELEMENTS).map(|_| random.i32(-900..900)).collect();
    let mut q = vec![0; ELEMENTS];
    let launch = Launch::new([1; 3], &[bytes(&p), bytes(&q)], integers);
    answer(&p, &mut q);
    let kernel = data(&format!("codegen/gluon/{name}"));
    let hsaco = launch.compile(&[kernel.to_str().unwrap()]);
    for built in [kernel, hsaco] {
        let got = &launch.run(&built)[1];
        let first_wrong = got.chunks(4).zip(&q).position(|(got, wanted)| got != wanted.to_le_bytes());
        assert_eq!(first_wrong, None, "{}", built.display());
    }
}

/// The row, the column and the row-major index of each element.
fn grid(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..rows * columns).map(move |index| (index / columns, index % columns, index))
}

#[test]
fn register_slices_are_taken_and_put_together() {
    assert_gives("slices.ttgir", &[], |p, q| {
        for (r, c, o) in grid(16, 64) {
            q[o] = p[(r + 16) * 128 + 64 + c] - p[r * 128 + 64 + c];
        }
    });
    assert_gives("concat.ttgir", &[], |p, q| {
        for (r, c, o) in grid(32, 128) {
            q[o] = p[(c / 64 * 16 + r % 16) * 128 + r / 16 * 64 + c % 64];
            if r / 4 % 4 == 2 {
                q[4096 + o] = p[o];
            }
        }
    });
}

#[test]
fn gathers_and_scatters_follow_swizzles_padding_and_slices() {
    assert_gives("gather.ttgir", &[], |p, q| {
        for (r, c, o) in grid(32, 64) {
            q[o] = p[(r * 5 + c) % 32 * 64 + c];
        }
        for (r, c, o) in grid(16, 64) {
            q[2048 + o] = p[(16 + r) * 64 + (c * 7 + r) % 64];
        }
    });
    assert_gives("scatter.ttgir", &[], |p, q| {
        for (r, c, o) in grid(32, 64) {
            q[(r + c) % 32 * 64 + c] = p[o];
        }
    });
}

#[test]
fn atomics_on_lds_heed_their_masks_and_give_the_old_values() {
    assert_gives("atomics.ttgir", &[], |p, q| {
        q[..2048].copy_from_slice(&p[..2048]);
        for (r, c, o) in grid(32, 64).filter(|(_, _, o)| o % 3 != 0) {
            q[(r + c) % 4 * 64 + c] += p[o];
        }
        for (r, c, o) in grid(32, 64) {
            let place = (r + c) % 32 * 64 + c;
            q[2048 + o] = q[place];
            q[place] = q[place].max(p[o]);
        }
    });
}

#[test]
fn an_atomic_on_lds_that_many_threads_hold_is_done_once() {
    assert_gives("atomics-repeated.ttgir", &[], |p, q| {
        for (r, c, o) in grid(2, 32) {
            let place = r * 32 + (r + c) % 32;
            q[place] = p[place] + p[o];
            q[64 + o] = p[place];
        }
    });
}

#[test]
fn a_reinterpreted_buffer_has_the_same_bytes() {
    assert_gives("reinterpret.ttgir", &[], |p, q| {
        for half in 0..4096 {
            q[half] = ((p[half / 2] >> (half % 2 * 16)) as i16).into();
        }
        for (r, c, o) in grid(16, 64) {
            q[4096 + o] = p[(16 + r) * 64 + (c ^ (r % 8 * 4))];
        }
    });
}

#[test]
fn a_mapped_function_may_return_early_and_take_elements_in_pairs() {
    assert_gives("mapped.ttgir", &[], |p, q| {
        for o in 0..1024 {
            q[o] = (p[o] - p[1024 + o]).abs();
            q[1024 + o] = if o % 2 == 0 { p[o] + p[o + 1] } else { p[o - 1] - p[o] };
        }
    });
}

const FP4: [f64; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

/// The code of the magnitude that is nearest to `value`, the even one at a tie, with a sign bit above the codes.
fn nearest_code(value: f64, magnitudes: &[f64]) -> i32 {
    let rank = |code: usize| ((magnitudes[code] - value.abs()).abs(), code % 2);
    let code = (0..magnitudes.len()).min_by(|&a, &b| rank(a).partial_cmp(&rank(b)).unwrap()).unwrap();
    (code + if value < 0.0 { magnitudes.len() } else { 0 }) as i32
}

#[test]
fn scaled_conversions_give_each_run_its_scale() {
    let e4m3: Vec<f64> = (0..128)
        .map(|code| if code < 8 { f64::from(code) / 512.0 } else { f64::from(8 + code % 8) * 2f64.powi(code / 8 - 10) })
        .collect();
    assert_gives("downcast.ttgir", &[], |p, q| {
        for (r, c, o) in grid(32, 64) {
            let value = f64::from(p[o]) / 8.0 / 2f64.powi(((r + c / 32) % 5) as i32 - 2);
            q[o] = nearest_code(value, &e4m3);
            q[2048 + o / 2] |= nearest_code(value, &FP4) << (o % 2 * 4);
        }
    });
    assert_gives("upcast.ttgir", &[], |p, q| {
        for (r, c, o) in grid(32, 64) {
            let code = (p[o / 2] >> (o % 2 * 4) & 15) as usize;
            let size = (FP4[code % 8] * 2f64.powi(((r + c / 32) % 5) as i32 + 1)) as i32;
            q[o] = if code < 8 { size } else { -size };
        }
    });
}

#[test]
fn an_accumulator_stays_in_the_registers_that_its_dot_asks_for() {
    assert_gives("pinned.ttgir", &[2], |p, q| {
        for (r, c, o) in grid(64, 64) {
            for (i, k, _) in grid(2, 64) {
                q[o] += (p[i * 64 + r * 64 + k] % 4) * (p[i * 64 + k * 64 + c] % 3);
            }
        }
    });
    let text = fs::read_to_string(data("codegen/gluon/pinned.ttgir")).unwrap();
    for class in ["a", "v"] {
        let folder = tempfile::tempdir().unwrap();
        let kernel = folder.path().join("pinned.ttgir");
        fs::write(&kernel, text.replace(r#"cd_regclass = "a""#, &format!(r#"cd_regclass = "{class}""#))).unwrap();
        let assembly = fs::read_to_string(compiled(folder.path(), &[kernel.to_str().unwrap()], "amdgcn")).unwrap();
        let results: Vec<&str> = assembly.split("v_mfma_f32_16x16x32_f16 ").skip(1).map(|rest| &rest[..1]).collect();
        assert_eq!(results, [class; 8]);
    }
}

#[test]
fn inferred_layouts_give_the_same_numbers() {
    assert_gives("coalesced.glir", &[], |p, q| {
        for (r, c, o) in grid(32, 64) {
            q[c * 32 + r] = p[o];
        }
    });
}

#[test]
fn an_index_outside_the_buffer_is_reported() {
    let text = fs::read_to_string(data("codegen/gluon/scatter.ttgir")).unwrap();
    let launch = Launch::new([1; 3], &[vec![0; 8192], vec![0; 8192]], &[]);
    let kernel = launch.path("scatter.ttgir");
    fs::write(&kernel, text.replace("dense<32>", "dense<33>")).unwrap();
    let ran = wavepong!["run", &kernel, "--launch", launch.path("launch.json"), "-o", launch.path("results")];
    assert!(ran.stderr.contains("index 32 lies outside a dimension of 32"), "{}", ran.stderr);
}
