//! Matrix products with ragged edges, whose offsets wrap around or come close to 2^31.

use fastrand::Rng;

use super::ttir::{Ttir, Value};
use super::{GPUS, Kernel, Trial, draw_options, draw_trip_counts, pick};
use crate::codegen::launch::Number;

/// How an operand's tile moves along K.
#[derive(Clone, Copy, PartialEq)]
enum Walk {
    CarriedPointers,
    CarriedOffsets,
    FromCounter,
}

/// Where an operand's 32-bit offsets lie.
#[derive(Clone, Copy, PartialEq)]
enum Offsets {
    Small,
    /// `(first + line - again) * stride`, where `again` is `first`, and `first * stride` overflows.
    Cancelling,
    /// Just below 2^31, from a pointer that was moved back as far.
    Highest,
    /// From -2^31 on.
    Lowest,
    /// Only the first line is there, and the stride puts the masked ones gigabytes away.
    FarApart,
}

/// A has a line for each row of the product, and B one for each column. A line runs along K.
struct Operand {
    /// The tile's axis that counts lines.
    line_axis: usize,
    tile_lines: usize,
    lines: usize,
    is_k_contiguous: bool,
    walk: Walk,
    offsets: Offsets,
    /// What a masked element counts as, if the load says.
    other: Option<i32>,
}

struct Arguments {
    buffer: Value,
    lines: Value,
    stride: Value,
    first: Value,
    again: Value,
    shift: Value,
}

impl Operand {
    fn draw(random: &mut Rng, line_axis: usize) -> Operand {
        use Offsets::*;
        let tile_lines = pick(random, &[16, 32, 64]);
        let offsets = pick(random, &[Small, Cancelling, Highest, Lowest, FarApart]);
        Operand {
            line_axis,
            tile_lines,
            lines: if offsets == FarApart { 1 } else { pick(random, &[tile_lines, tile_lines - 3]) },
            is_k_contiguous: offsets == FarApart || random.bool(),
            walk: pick(random, &[Walk::CarriedPointers, Walk::CarriedOffsets, Walk::FromCounter]),
            offsets,
            other: pick(random, &[None, Some(0), Some(0), Some(1)]),
        }
    }

    /// The pointer that the offsets count from, the offsets of the first tile, and what a step along K adds to them.
    fn start(&self, ttir: &mut Ttir, arguments: &Arguments, tile_depth: usize) -> (Value, Value, Value) {
        let mut line = ttir.range_along(self.line_axis, self.tile_lines);
        let mut depth = ttir.range_along(1 - self.line_axis, tile_depth);
        let strided = if self.is_k_contiguous { &mut line } else { &mut depth };
        if self.offsets == Offsets::Cancelling {
            *strided = ttir.add(strided, &arguments.first);
            *strided = ttir.arith("subi", strided, &arguments.again);
        }
        *strided = ttir.mul(strided, &arguments.stride);
        let (mut base, mut offsets) = (arguments.buffer.clone(), ttir.add(&line, &depth));
        if matches!(self.offsets, Offsets::Highest | Offsets::Lowest) {
            let (zero, shift) = (ttir.int(0), ttir.cast("extsi", &arguments.shift, "i64"));
            let zero = ttir.cast("extsi", &zero, "i64");
            let back = ttir.arith("subi", &zero, &shift);
            base = ttir.add_pointer(&base, &back);
            offsets = ttir.add(&offsets, &arguments.shift);
        }
        let step = if self.is_k_contiguous { ttir.int(1) } else { arguments.stride.clone() };
        (base, offsets, step)
    }

    /// Its elements by line and depth with those that are masked off, its buffer, and its integer arguments.
    fn fill(&self, random: &mut Rng, number: Number, depth: usize, padded_depth: usize) -> Filled {
        let (outer, inner) = if self.is_k_contiguous { (self.lines, depth) } else { (depth, self.lines) };
        let stride = if self.offsets == Offsets::FarApart { 3 << 25 } else { inner.next_multiple_of(16) + 16 };
        let stored: Vec<i32> =
            (0..outer.saturating_sub(1) * stride + inner.max(1)).map(|_| random.i32(-3..=3)).collect();
        let mut elements = vec![vec![self.other.unwrap_or(0); padded_depth]; self.tile_lines];
        for (line, elements) in elements.iter_mut().enumerate().take(self.lines) {
            for (k, element) in elements.iter_mut().enumerate().take(depth) {
                *element = stored[if self.is_k_contiguous { line * stride + k } else { k * stride + line }];
            }
        }
        // The largest multiple of 16 whose product with the stride stays below 2^31: the next few lines pass it.
        let first = (i64::from(i32::MAX) / stride as i64) & !15;
        let shift = match self.offsets {
            Offsets::Lowest => i64::from(i32::MIN),
            _ => ((1 << 31) - stored.len() as i64) & !15,
        };
        Filled {
            elements,
            buffer: number.buffer(stored.into_iter().map(f64::from)),
            integers: [self.lines as i64, stride as i64, first, first, shift],
        }
    }
}

struct Filled {
    elements: Vec<Vec<i32>>,
    buffer: Vec<u8>,
    integers: [i64; 5],
}

struct Product {
    operands: [Operand; 2],
    tile_depth: usize,
    element: &'static str,
    sum: &'static str,
    are_buffers_small: bool,
    /// Whether the last tile along K is cut short.
    is_ragged: bool,
    /// How the product is added to C, if it is not stored. Then several workgroups each add it.
    atomic: Option<String>,
}

impl Product {
    fn write(&self) -> String {
        let mut ttir = Ttir::default();
        let buffers = [self.element; 2].map(|element| ttir.buffer(element, self.are_buffers_small));
        let c = ttir.buffer(self.sum, self.are_buffers_small);
        let depth = ttir.integer(16);
        let arguments = buffers.map(|buffer| {
            let [lines, stride, first, again, shift] = [1, 16, 16, 16, 16].map(|divisor| ttir.integer(divisor));
            Arguments { buffer, lines, stride, first, again, shift }
        });
        let starts = [0, 1].map(|side| self.operands[side].start(&mut ttir, &arguments[side], self.tile_depth));
        let [rows, columns] = self.operands.each_ref().map(|operand| operand.tile_lines);
        let mut initial = Vec::new();
        for (operand, (base, offsets, _)) in self.operands.iter().zip(&starts) {
            let is_pointers = operand.walk == Walk::CarriedPointers;
            initial.push(if is_pointers { ttir.add_pointer(base, offsets) } else { offsets.clone() });
        }
        initial.push(ttir.filled(&[rows, columns], self.sum, 0));

        let results = ttir.for_loop(&depth, self.tile_depth, &initial, |ttir, k, carried| {
            let (mut tiles, mut next) = (Vec::new(), Vec::new());
            for (side, operand) in self.operands.iter().enumerate() {
                let (base, offsets, step) = &starts[side];
                let advance = ttir.times(step, self.tile_depth);
                let pointers = match operand.walk {
                    Walk::CarriedPointers => carried[side].clone(),
                    Walk::CarriedOffsets => ttir.add_pointer(base, &carried[side]),
                    Walk::FromCounter => {
                        let moved = ttir.mul(k, step);
                        let offsets = ttir.add(offsets, &moved);
                        ttir.add_pointer(base, &offsets)
                    }
                };
                next.push(match operand.walk {
                    Walk::CarriedPointers => ttir.add_pointer(&pointers, &advance),
                    Walk::CarriedOffsets | Walk::FromCounter => ttir.add(&carried[side], &advance),
                });
                let mask = self.mask(ttir, operand, &arguments[side].lines, &depth, k);
                tiles.push(ttir.load(&pointers, mask.as_ref(), operand.other));
            }
            next.push(ttir.dot(&tiles[0], &tiles[1], &carried[2]));
            next
        });

        let (row, column) = (ttir.range_along(0, rows), ttir.range_along(1, columns));
        let row = ttir.times(&row, columns);
        let cells = ttir.add(&row, &column);
        let c = ttir.add_pointer(&c, &cells);
        match &self.atomic {
            Some(how) => drop(ttir.atomic(how, &c, &results[2], None)),
            None => ttir.store(&c, &results[2]),
        }
        ttir.finish()
    }

    fn mask(&self, ttir: &mut Ttir, operand: &Operand, lines: &Value, depth: &Value, k: &Value) -> Option<Value> {
        let mut masks = Vec::new();
        if operand.lines < operand.tile_lines {
            let line = ttir.range_along(operand.line_axis, operand.tile_lines);
            masks.push(ttir.less(&line, lines));
        }
        if self.is_ragged {
            let (along, left) =
                (ttir.range_along(1 - operand.line_axis, self.tile_depth), ttir.arith("subi", depth, k));
            masks.push(ttir.less(&along, &left));
        }
        masks.into_iter().reduce(|one, other| ttir.arith("andi", &one, &other))
    }

    fn trial(&self, random: &mut Rng, [element, sum]: [Number; 2], trips: usize) -> Trial {
        let padded_depth = trips * self.tile_depth;
        let depth = if self.is_ragged { padded_depth.saturating_sub(16) } else { padded_depth };
        let [a, b] = self.operands.each_ref().map(|operand| operand.fill(random, element, depth, padded_depth));
        let workgroups = if self.atomic.is_some() { 3 } else { 1 };
        let mut product = Vec::new();
        for row in &a.elements {
            for column in &b.elements {
                let total: i32 = row.iter().zip(column).map(|(x, y)| x * y).sum();
                product.push(f64::from(total) * workgroups as f64);
            }
        }
        let before = if self.atomic.is_some() { 0.0 } else { 99.0 };
        Trial {
            grid: [workgroups, 1, 1],
            buffers: vec![a.buffer, b.buffer, sum.buffer(vec![before; product.len()])],
            integers: [&[depth as i64][..], &a.integers, &b.integers].concat(),
            answer: sum.buffer(product),
        }
    }
}

pub fn draw(random: &mut Rng) -> Kernel {
    let types =
        [("f16", Number::F16), ("f16", Number::F16), ("bf16", Number::Bf16), ("f32", Number::F32), ("i8", Number::I8)];
    let (element, number) = pick(random, &types);
    let (sum, sum_number, add) =
        if element == "i8" { ("i32", Number::I32, "add") } else { ("f32", Number::F32, "fadd") };
    let order = pick(random, &[None, None, None, Some("relaxed"), Some("acq_rel")]);
    let product = Product {
        operands: [0, 1].map(|line_axis| Operand::draw(random, line_axis)),
        tile_depth: if element == "f32" { 32 } else { pick(random, &[32, 64]) },
        element,
        sum,
        are_buffers_small: random.bool(),
        is_ragged: random.bool(),
        atomic: order.map(|order| format!("{add}, {order}, gpu")),
    };
    let gpu = pick(random, &GPUS);
    Kernel {
        ttir: product.write(),
        options: draw_options(random, gpu),
        trials: draw_trip_counts(random).map(|trips| product.trial(random, [number, sum_number], trips)).into(),
    }
}
