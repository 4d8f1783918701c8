//! The width that the axis analysis allows an access, held against the addresses themselves.

use std::fmt::Write;

use fastrand::Rng;

use super::{decisions, on_text};

const SIZE: i32 = 1024;
const INDICES: &str = "tensor<1024xi32>";
const POINTERS: &str = "tensor<1024x!tt.ptr<f16>>";

/// A kernel of loads at computed indices, with each value's elements known beside its name.
struct Program {
    text: String,
    values: usize,
}

#[derive(Clone)]
struct Known {
    name: String,
    elements: Vec<i32>,
}

impl Program {
    fn new() -> Program {
        let head = "tt.func public @loads(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32})";
        Program { text: format!("{head} {{\n%base = tt.splat %x : !tt.ptr<f16> -> {POINTERS}\n"), values: 0 }
    }

    fn define(&mut self, op: String, elements: impl IntoIterator<Item = i32>) -> Known {
        self.values += 1;
        writeln!(self.text, "%{} = {op}", self.values).unwrap();
        Known { name: format!("%{}", self.values), elements: elements.into_iter().collect() }
    }

    fn range(&mut self, start: i32) -> Known {
        let end = start + SIZE;
        self.define(format!("tt.make_range {{end = {end} : i32, start = {start} : i32}} : {INDICES}"), start..end)
    }

    fn constant(&mut self, value: i32) -> Known {
        self.define(format!("arith.constant dense<{value}> : {INDICES}"), [value; SIZE as usize])
    }

    fn binary(&mut self, op: &str, left: &Known, right: &Known) -> Known {
        let apply = |(&a, &b): (&i32, &i32)| match op {
            "addi" => a + b,
            "subi" => a - b,
            "muli" => a * b,
            "divsi" => a / b,
            "remsi" => a % b,
            "minsi" => a.min(b),
            "maxsi" => a.max(b),
            "xori" => a ^ b,
            "shrsi" => a >> b,
            "shli" => a << b,
            "cmpi slt," => (a < b).into(),
            "cmpi sle," => (a <= b).into(),
            "cmpi sgt," => (a > b).into(),
            "cmpi sge," => (a >= b).into(),
            _ => unreachable!("{op}"),
        };
        self.define(
            format!("arith.{op} {}, {} : {INDICES}", left.name, right.name),
            left.elements.iter().zip(&right.elements).map(apply),
        )
    }

    fn with(&mut self, op: &str, left: &Known, constant: i32) -> Known {
        let right = self.constant(constant);
        self.binary(op, left, &right)
    }

    /// The elements as a matrix, transposed and flattened again, once or twice.
    fn transposed(&mut self, value: &Known, rows: i32, twice: bool) -> Known {
        let (mut shape, mut elements) = ([rows, SIZE / rows], value.elements.clone());
        let ty = |[rows, columns]: [i32; 2]| format!("tensor<{rows}x{columns}xi32>");
        let mut matrix = self.define(format!("tt.reshape {} : {INDICES} -> {}", value.name, ty(shape)), []);
        for _ in 0..=u8::from(twice) {
            let [rows, columns] = shape;
            shape = [columns, rows];
            let types = format!("{} -> {}", ty([rows, columns]), ty(shape));
            matrix = self.define(format!("tt.trans {} {{order = array<i32: 1, 0>}} : {types}", matrix.name), []);
            elements = (0..SIZE).map(|i| elements[(i % rows * columns + i / rows) as usize]).collect();
        }
        self.define(format!("tt.reshape {} : {} -> {INDICES}", matrix.name, ty(shape)), elements)
    }

    fn random_mask(&mut self, rng: &mut Rng, depth: usize) -> Known {
        let (left, right) = (self.random(rng, depth), self.constant(rng.i32(0..40) << rng.u8(0..5)));
        let op = rng.choice(["cmpi slt,", "cmpi sle,", "cmpi sgt,", "cmpi sge,"]).unwrap();
        if rng.bool() { self.binary(op, &left, &right) } else { self.binary(op, &right, &left) }
    }

    fn random(&mut self, rng: &mut Rng, depth: usize) -> Known {
        let Some(depth) = depth.checked_sub(1) else {
            return self.range(rng.choice([0, 0, 0, 4, 16, 6]).unwrap());
        };
        let left = self.random(rng, depth);
        match rng.u8(0..9) {
            8 => self.transposed(&left, 1 << rng.u8(0..11), rng.bool()),
            0..4 => {
                let op = rng.choice(["addi", "subi", "muli", "divsi", "remsi", "remsi", "xori"]).unwrap();
                self.with(op, &left, rng.choice([1, 2, 4, 8, 12, 16, 24, 64]).unwrap())
            }
            4 => self.with(rng.choice(["shli", "shrsi"]).unwrap(), &left, rng.i32(0..4)),
            5 | 6 => {
                let right = self.random(rng, depth);
                self.binary(rng.choice(["addi", "addi", "subi", "minsi", "maxsi"]).unwrap(), &left, &right)
            }
            _ => {
                let (mask, right) = (self.random_mask(rng, depth), self.random(rng, depth));
                let chosen = (0..SIZE as usize)
                    .map(|i| if mask.elements[i] == 1 { left.elements[i] } else { right.elements[i] });
                self.define(
                    format!("arith.select {}, {}, {} : tensor<1024xi1>, {INDICES}", mask.name, left.name, right.name),
                    chosen,
                )
            }
        }
    }

    fn store(&mut self, indices: &Known, mask: Option<&Known>) {
        let pointers = self.define(format!("tt.addptr %base, {} : {POINTERS}, {INDICES}", indices.name), []);
        let zeros = self.define("arith.constant dense<0.0> : tensor<1024xf16>".into(), []);
        let mask = mask.map_or(String::new(), |mask| format!(", {}", mask.name));
        writeln!(self.text, "tt.store {}, {}{mask} : {POINTERS}", pointers.name, zeros.name).unwrap();
    }

    fn widths(self) -> Vec<usize> {
        widths(&(self.text + "tt.return\n}\n"))
    }
}

/// How many elements each access of a function moves at once, with one warp. The GPU is one for which
/// `explain` makes no machine code, which would take far longer than the analysis.
fn widths(function: &str) -> Vec<usize> {
    let explained =
        on_text("explain", &format!("module {{\n{function}}}\n"), &["--json", "--num-warps", "1", "--arch", "sm90"])
            .json();
    let width = |summary: &str| summary.split_once(": ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    decisions(&explained, "assign-layouts")
        .iter()
        .map(|decision| width(decision["summary"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_wide_access_is_consecutive_aligned_and_under_one_mask_bit() {
    let (mut rng, mut wide) = (Rng::with_seed(7), 0);
    for _ in 0..10 {
        let mut program = Program::new();
        let mut accesses = Vec::new();
        for _ in 0..40 {
            let indices = program.random(&mut rng, accesses.len() % 4);
            let mask = rng.bool().then(|| program.random_mask(&mut rng, accesses.len() % 2));
            program.store(&indices, mask.as_ref());
            accesses.push((indices, mask));
        }
        let (text, widths) = (program.text.clone(), program.widths());
        assert_eq!(widths.len(), accesses.len());
        for ((indices, mask), width) in accesses.iter().zip(widths) {
            let is_vector =
                |run: &[i32]| run[0] % width as i32 == 0 && run.windows(2).all(|pair| pair[1] == pair[0] + 1);
            let is_whole = |mask: &Known| mask.elements.chunks(width).all(|run| run.iter().all(|&bit| bit == run[0]));
            assert!(indices.elements.chunks(width).all(is_vector), "{} is not {width} wide in\n{text}", indices.name);
            assert!(mask.iter().all(is_whole), "the mask of {} is not {width} wide in\n{text}", indices.name);
            wide += usize::from(width > 1);
        }
    }
    assert!(wide > 60, "only {wide} accesses were wide");
}

#[test]
fn a_remainder_keeps_runs_only_of_values_that_are_not_negative() {
    let mut program = Program::new();
    let range = program.range(0);
    for shift in ["addi", "subi"] {
        let shifted = program.with(shift, &range, 16);
        let wrapped = program.with("remsi", &shifted, 64);
        program.store(&wrapped, None);
    }
    assert_eq!(program.widths(), [8, 1]);
}

#[test]
fn a_loop_keeps_only_the_alignment_of_its_step() {
    for (step, hint, width) in
        [("%c64", "", 8), ("%c6", "", 2), ("%n", "", 1), ("%n", "{tt.divisibility = dense<4> : tensor<1xi32>}", 4)]
    {
        let function = format!(
            "tt.func public @walk(%x: !tt.ptr<f16> {{tt.divisibility = 16 : i32}}, %n: i32) {{
              %c6 = arith.constant 6 : i32
              %c64 = arith.constant 64 : i32
              %zeros = arith.constant dense<0.0> : tensor<1024xf16>
              %range = tt.make_range {{end = 1024 : i32, start = 0 : i32}} : {INDICES}
              %base = tt.splat %x : !tt.ptr<f16> -> {POINTERS}
              %first = tt.addptr %base, %range : {POINTERS}, {INDICES}
              %distance = arith.maxsi {step}, {step} {hint} : i32
              %step = tt.splat %distance : i32 -> {INDICES}
              %last = scf.for %i = %c6 to %n step %c6 iter_args(%p = %first) -> ({POINTERS}) : i32 {{
                tt.store %p, %zeros : {POINTERS}
                %next = tt.addptr %p, %step : {POINTERS}, {INDICES}
                scf.yield %next : {POINTERS}
              }}
              tt.return
            }}"
        );
        assert_eq!(widths(&function), [width], "{step} {hint}");
    }
}
