//! Loops of scaled dots, which gfx950 runs natively and the other GPUs by widening.

use fastrand::Rng;

use super::ttir::Ttir;
use super::{GPUS, Kernel, Trial, draw_options, draw_trip_counts, pick};
use crate::codegen::launch::Number;

/// How many elements along K share a scale.
const GROUP: usize = 32;

/// The scale byte that stands for 1.
const UNIT: i32 = 127;

#[derive(Clone, Copy)]
struct Format {
    name: &'static str,
    element: &'static str,
    /// `None` for fp4, of which a byte holds two.
    number: Option<Number>,
}

const FORMATS: [Format; 4] = [
    Format { name: "e2m1", element: "i8", number: None },
    Format { name: "e4m3", element: "f8E4M3FN", number: Some(Number::F8(3, 7)) },
    Format { name: "e5m2", element: "f8E5M2", number: Some(Number::F8(2, 15)) },
    Format { name: "bf16", element: "bf16", number: Some(Number::Bf16) },
];

/// A or B. Its tiles lie one after another, and in each the lines run along K.
struct Side {
    format: Format,
    lines: usize,
    /// The scale bytes to draw from, if it has scales.
    scales: Option<&'static [i32]>,
}

impl Side {
    fn stored_depth(&self, depth: usize) -> usize {
        if self.format.number.is_some() { depth } else { depth / 2 }
    }

    /// The buffer of values, that of scales, and the products of the two.
    fn fill(&self, random: &mut Rng, count: usize) -> (Vec<u8>, Vec<u8>, Vec<f64>) {
        let values: Vec<i32> = (0..count).map(|_| random.i32(-1..=1)).collect();
        let scales: Vec<i32> = (0..count / GROUP).map(|_| pick(random, self.scales.unwrap_or(&[UNIT]))).collect();
        let stored = match self.format.number {
            Some(number) => number.buffer(values.iter().map(|&value| value.into())),
            None => values.chunks(2).map(|pair| fp4(pair[0]) | fp4(pair[1]) << 4).collect(),
        };
        let scaled = (0..count).map(|index| f64::from(values[index]) * 2f64.powi(scales[index / GROUP] - UNIT));
        (stored, scales.iter().map(|&scale| scale as u8).collect(), scaled.collect())
    }
}

fn fp4(value: i32) -> u8 {
    match value {
        -1 => 0b1010,
        0 => 0,
        _ => 0b0010,
    }
}

fn write(sides: &[Side; 2], depth: usize, are_buffers_small: bool) -> String {
    let mut ttir = Ttir::default();
    let buffers = sides.each_ref().map(|side| [side.format.element, "i8"].map(|ty| ttir.buffer(ty, are_buffers_small)));
    let c = ttir.buffer("f32", are_buffers_small);
    let trips = ttir.integer(1);
    let zeros = ttir.filled(&[sides[0].lines, sides[1].lines], "f32", 0);
    let sums = ttir.for_loop(&trips, 1, &[zeros], |ttir, trip, sums| {
        let mut load_tile = |buffer, line_axis, lines, length| {
            let (line, along) = (ttir.range_along(line_axis, lines), ttir.range_along(1 - line_axis, length));
            let (start, line) = (ttir.times(trip, lines * length), ttir.times(&line, length));
            let within = ttir.add(&line, &along);
            let offsets = ttir.add(&start, &within);
            let pointers = ttir.add_pointer(buffer, &offsets);
            ttir.load(&pointers, None, None)
        };
        let tiles = [0, 1].map(|index| {
            let side = &sides[index];
            let values = load_tile(&buffers[index][0], index, side.lines, side.stored_depth(depth));
            (values, side.scales.map(|_| load_tile(&buffers[index][1], 0, side.lines, depth / GROUP)))
        });
        let operands = [0, 1].map(|index| (&tiles[index].0, tiles[index].1.as_ref(), sides[index].format.name));
        vec![ttir.scaled_dot(operands, &sums[0])]
    });
    let (row, column) = (ttir.range_along(0, sides[0].lines), ttir.range_along(1, sides[1].lines));
    let row = ttir.times(&row, sides[1].lines);
    let cells = ttir.add(&row, &column);
    let c = ttir.add_pointer(&c, &cells);
    ttir.store(&c, &sums[0]);
    ttir.finish()
}

fn trial(random: &mut Rng, sides: &[Side; 2], depth: usize, trips: usize) -> Trial {
    let [a, b] = sides.each_ref().map(|side| side.fill(random, trips.max(1) * side.lines * depth));
    let [rows, columns] = [sides[0].lines, sides[1].lines];
    let mut product = vec![0.0; rows * columns];
    for (cell, sum) in product.iter_mut().enumerate() {
        for trip in 0..trips {
            let row = &a.2[(trip * rows + cell / columns) * depth..][..depth];
            let column = &b.2[(trip * columns + cell % columns) * depth..][..depth];
            *sum += row.iter().zip(column).map(|(x, y)| x * y).sum::<f64>();
        }
    }
    Trial {
        grid: [1; 3],
        buffers: vec![a.0, a.1, b.0, b.1, Number::F32.buffer(vec![99.0; product.len()])],
        integers: vec![trips as i64],
        answer: Number::F32.buffer(product),
    }
}

pub fn draw(random: &mut Rng) -> Kernel {
    const NEAR_ONE: &[i32] = &[125, 126, 127, 128, 129];
    let gpu = pick(random, &GPUS);
    // The least scales make subnormal bf16s, which gfx90a's matrix instructions take for zero.
    let scales: [Option<&[i32]>; 2] = match random.usize(..4) {
        0 if gpu != "gfx90a" => [Some(&[0, 1]), Some(&[253, 254])],
        1 => [Some(NEAR_ONE), None],
        2 => [None, Some(NEAR_ONE)],
        _ => [Some(NEAR_ONE), Some(NEAR_ONE)],
    };
    let sides = scales.map(|scales| Side {
        format: pick(random, if scales.is_some() { &FORMATS[..3] } else { &FORMATS[1..] }),
        lines: pick(random, &[32, 64]),
        scales,
    });
    let depth = pick(random, &[64, 128]);
    Kernel {
        ttir: write(&sides, depth, random.bool()),
        options: draw_options(random, gpu),
        trials: draw_trip_counts(random).map(|trips| trial(random, &sides, depth, trips)).into(),
    }
}
