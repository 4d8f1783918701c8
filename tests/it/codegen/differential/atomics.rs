//! Workgroups that all update one table: by atomics of each order and scope, or by plain accesses under a lock.

use fastrand::Rng;

use super::ttir::Ttir;
use super::{GPUS, Kernel, Trial, draw_options, draw_trip_counts, pick};
use crate::codegen::launch::Number;

/// The kernel reads only the second axis, which on gfx12 shares its register with the third.
const GRID: [usize; 3] = [1, 3, 2];

#[derive(Clone, Copy)]
struct Update {
    name: &'static str,
    element: &'static str,
    number: Number,
    apply: fn(i32, i32) -> i32,
}

const ADD: Update = Update { name: "add", element: "i32", number: Number::I32, apply: |old, new| old + new };

const UPDATES: [Update; 9] = [
    ADD,
    Update { element: "i64", number: Number::I64, ..ADD },
    Update { name: "fadd", element: "f32", number: Number::F32, ..ADD },
    Update { name: "fadd", element: "f16", number: Number::F16, ..ADD },
    Update { name: "fadd", element: "bf16", number: Number::Bf16, ..ADD },
    Update { name: "max", apply: i32::max, ..ADD },
    Update { name: "umin", apply: |old, new| (old as u32).min(new as u32) as i32, ..ADD },
    Update { name: "or", apply: |old, new| old | new, ..ADD },
    Update { name: "xor", apply: |old, new| old ^ new, ..ADD },
];

/// `how` gives the atomic's order and scope. Without it, the update is made under the lock.
fn write(update: Update, how: Option<&str>, size: usize, are_buffers_small: bool) -> String {
    let mut ttir = Ttir::default();
    let [values, lock, table] = [update.element, "i32", update.element].map(|ty| ttir.buffer(ty, are_buffers_small));
    let (trips, used) = (ttir.integer(1), ttir.integer(2));
    let (index, workgroup) = (ttir.range(size), ttir.program_id('y'));
    let (cells, is_used) = (ttir.add_pointer(&table, &index), ttir.less(&index, &used));
    let start = ttir.times(&workgroup, size);
    let first = ttir.add(&start, &index);
    let first = ttir.add_pointer(&values, &first);
    ttir.for_loop(&trips, 1, &[first], |ttir, _, pointers| {
        let new = ttir.load(&pointers[0], Some(&is_used), Some(0));
        if let Some(how) = how {
            ttir.atomic(&format!("{}, {how}", update.name), &cells, &new, Some(&is_used));
        } else {
            ttir.take_lock(&lock);
            let old = ttir.load(&cells, None, None);
            let sum = ttir.add(&old, &new);
            ttir.store(&cells, &sum);
            let free = ttir.int(0);
            ttir.atomic("exch, release, gpu", &lock, &free, None);
        }
        let step = ttir.int((GRID[1] * size) as i64);
        vec![ttir.add_pointer(&pointers[0], &step)]
    });
    ttir.finish()
}

fn trial(random: &mut Rng, update: Update, size: usize, trips: usize) -> Trial {
    let used = size - 2 * random.usize(..4);
    let values: Vec<i32> = (0..trips.max(1) * GRID[1] * size).map(|_| random.i32(-4..=4)).collect();
    let before: Vec<i32> = (0..size).map(|_| random.i32(-4..=4)).collect();
    let mut table = before.clone();
    for row in values.chunks(size).take(trips * GRID[1]) {
        for _ in 0..GRID[2] {
            for (cell, &new) in table.iter_mut().zip(row).take(used) {
                *cell = (update.apply)(*cell, new);
            }
        }
    }
    let [values, before, answer] =
        [values, before, table].map(|all| update.number.buffer(all.into_iter().map(f64::from)));
    Trial { grid: GRID, buffers: vec![values, vec![0; 4], before], integers: vec![trips as i64, used as i64], answer }
}

pub fn draw(random: &mut Rng) -> Kernel {
    let order = pick(random, &["relaxed", "acquire", "release", "acq_rel"]);
    let how = format!("{order}, {}", pick(random, &["gpu", "sys"]));
    let is_locked = random.usize(..4) == 0;
    let (update, how) = if is_locked { (ADD, None) } else { (pick(random, &UPDATES), Some(how.as_str())) };
    let (gpu, size) = (pick(random, &GPUS), pick(random, &[32, 256, 1024]));
    Kernel {
        ttir: write(update, how, size, random.bool()),
        options: draw_options(random, gpu),
        trials: draw_trip_counts(random).map(|trips| trial(random, update, size, trips)).into(),
    }
}
