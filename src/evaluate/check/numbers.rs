//! Compares the buffers of two runs element by element, allowing for what a change in the order of a sum may do.
//!
//! A sum that cancels is small, but carries the rounding error of its terms. So an element may differ by a share of
//! the size of the values near it. That size is a median of distinct values, never a maximum: a fill such as -1e9
//! then counts once, however often it stands, and hides no error beside it.

use crate::ir::{CastOp, Module, OpKind, Precision};
use crate::sim::interpret::Number;
use crate::sim::launch::{Buffer, Launch};
use crate::sim::memory::from_bytes;
use crate::sim::number::Format;

/// The error allowed for sums in `f32`, as a share of the size of the values.
const SUMMATION_ERROR: f64 = 1.0 / 32768.0;
/// The elements whose sizes are judged together.
const NEIGHBOURHOOD: usize = 64;
/// The terms of a sum may be this much larger than a typical result.
const HEADROOM: f64 = 8.0;
/// With fewer distinct values than this, a median could be a fill.
const ENOUGH_VALUES: usize = 5;

/// How the buffers of one kernel are compared.
pub struct Comparison {
    /// The element type of each buffer of the launch.
    numbers: Vec<Number>,
    /// The share of its neighbourhood's size by which an element may differ.
    slack: f64,
}

impl Comparison {
    /// A value that is rounded on its way may land on the other neighbour, so the narrowest format sets the slack.
    pub fn new(module: &Module, launch: &Launch) -> Self {
        let uses = module.uses();
        let rounding = module.walk().into_iter().map(|op| &module[op]).filter_map(|op| {
            match (&op.kind, Number::of(module.ty(*op.results.first()?))) {
                (OpKind::Cast(CastOp::TruncF) | OpKind::FpToFp { .. }, Number::Float(format)) => {
                    let is_stored = |op| matches!(op, &OpKind::Store { .. } | &OpKind::DescriptorStore);
                    (!uses[op.result()].iter().all(|used| is_stored(&module[used.op].kind))).then(|| format.epsilon())
                }
                (OpKind::Dot { precision }, Number::Float(format)) => {
                    let is_narrowed = *precision != Precision::Ieee
                        && Number::of(module.ty(op.operands[0])) == Number::Float(Format::F32);
                    Some(if is_narrowed { 4. * Format::F16.epsilon() } else { 4. * format.epsilon() })
                }
                (OpKind::AtomicRmw { .. } | OpKind::BufferAtomicRmw { .. }, Number::Float(format)) => {
                    Some(4. * format.epsilon())
                }
                _ => None,
            }
        });
        let parameters = module.kernel().map_or(&[][..], |kernel| module.arguments(kernel));
        let buffers =
            parameters.iter().zip(&launch.arguments).filter(|(_, argument)| argument.value.buffer().is_some());
        let element = |parameter| module.ty(parameter).pointee().map_or(Number::of(module.ty(parameter)), Number::from);
        Self {
            numbers: buffers.map(|(&parameter, _)| element(parameter)).collect(),
            slack: rounding.fold(SUMMATION_ERROR, f64::max).min(1. / 64.),
        }
    }

    /// The first buffer that differs, and a sentence about how.
    pub fn difference(&self, expected: &[(String, Buffer)], got: &[(String, Buffer)]) -> Option<(String, String)> {
        let mut buffers = expected.iter().zip(got).zip(&self.numbers);
        buffers.find_map(|(((name, expected), (_, got)), &number)| {
            Some((name.clone(), self.describe(name, number, expected, got)?))
        })
    }

    fn describe(&self, name: &str, number: Number, expected: &Buffer, got: &Buffer) -> Option<String> {
        if expected.bytes == got.bytes {
            return None;
        }
        let [expected, got] =
            [expected, got].map(|buffer| buffer.bytes.chunks_exact(number.bytes()).map(from_bytes).collect::<Vec<_>>());
        let mut wrong = Vec::new();
        match number {
            Number::Float(format) => self.find_wrong_floats(format, &expected, &got, &mut wrong),
            _ => wrong.extend((0..expected.len()).filter(|&index| expected[index] != got[index])),
        }
        let (first, count) = (*wrong.first()?, wrong.len());
        Some(format!(
            "{count} of the {} elements of `{name}` differ from the input IR's; element {first} is {}, not {}",
            expected.len(),
            number.decode(got[first]),
            number.decode(expected[first])
        ))
    }

    fn find_wrong_floats(&self, format: Format, expected: &[u64], got: &[u64], wrong: &mut Vec<usize>) {
        let mut size_of_all = None;
        for start in (0..expected.len()).step_by(NEIGHBOURHOOD) {
            let near = start..expected.len().min(start + NEIGHBOURHOOD);
            if expected[near.clone()] == got[near.clone()] {
                continue;
            }
            let size = typical_size(format, &expected[near.clone()])
                .unwrap_or_else(|| *size_of_all.get_or_insert_with(|| typical_size(format, expected).unwrap_or(1.0)));
            for index in near {
                let (wanted, value) = (format.decode(expected[index]), format.decode(got[index]));
                let allowed = format.epsilon() * wanted.abs() + self.slack * wanted.abs().max(size);
                let is_close = wanted.is_finite() && (wanted - value).abs() <= allowed;
                if !(is_close || wanted == value || wanted.is_nan() && value.is_nan()) {
                    wrong.push(index);
                }
            }
        }
    }
}

/// How large the terms behind these results are likely to be; `None` if too few differ to tell.
fn typical_size(format: Format, elements: &[u64]) -> Option<f64> {
    let mut sizes: Vec<f64> = elements.iter().map(|&bits| format.decode(bits).abs()).collect();
    sizes.retain(|size| size.is_finite() && *size > 0.0);
    sizes.sort_by(f64::total_cmp);
    sizes.dedup();
    if sizes.len() < ENOUGH_VALUES {
        return None;
    }
    let largest = sizes[sizes.len() - 1];
    Some(largest.min(HEADROOM * sizes[sizes.len() / 2]))
}
