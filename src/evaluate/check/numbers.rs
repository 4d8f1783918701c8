//! Compares the buffers of two runs element by element, allowing for what a change in the order of a sum may do.
//!
//! A sum that cancels is small, but carries the rounding error of its terms. So an element may differ by a share of
//! the size of the values near it. That size is a median of distinct values, never a maximum: a fill such as -1e9
//! then counts once, however often it stands, and hides no error beside it.

use itertools::Itertools;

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
        let mut numbers: Vec<Number> = buffers.map(|(&parameter, _)| element(parameter)).collect();
        numbers.extend(launch.storages.iter().map(|storage| Number::from(storage.element)));
        Self { numbers, slack: rounding.fold(SUMMATION_ERROR, f64::max).min(1. / 64.) }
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
        let (expected, got) = (&expected.bytes[..], &got.bytes[..]);
        let size = number.bytes();
        let mut size_of_all = None;
        let mut first = None;
        let mut count = 0;
        // Few neighbourhoods of a large buffer differ, so only those are taken apart.
        for start in (0..expected.len()).step_by(NEIGHBOURHOOD * size) {
            let near = start..expected.len().min(start + NEIGHBOURHOOD * size);
            if expected[near.clone()] == got[near.clone()] {
                continue;
            }
            let wanted = elements(&expected[near.clone()], size).collect_vec();
            let typical = match number {
                Number::Float(format) => typical_size(format, &wanted)
                    .unwrap_or_else(|| *size_of_all.get_or_insert_with(|| typical_size_of_all(format, expected, size))),
                _ => 0.0,
            };
            for (index, (&wanted, value)) in wanted.iter().zip(elements(&got[near], size)).enumerate() {
                if !self.is_close(number, wanted, value, typical) {
                    first.get_or_insert((start / size + index, wanted, value));
                    count += 1;
                }
            }
        }
        let (index, wanted, value) = first?;
        Some(format!(
            "{count} of the {} elements of `{name}` differ from the input IR's; element {index} is {}, not {}",
            expected.len() / size,
            number.decode(value),
            number.decode(wanted)
        ))
    }

    fn is_close(&self, number: Number, wanted: u64, value: u64, typical: f64) -> bool {
        let Number::Float(format) = number else {
            return wanted == value;
        };
        let (wanted, value) = (format.decode(wanted), format.decode(value));
        let allowed = format.epsilon() * wanted.abs() + self.slack * wanted.abs().max(typical);
        wanted.is_finite() && (wanted - value).abs() <= allowed || wanted == value || wanted.is_nan() && value.is_nan()
    }
}

fn elements(bytes: &[u8], size: usize) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(size).map(from_bytes)
}

fn typical_size_of_all(format: Format, bytes: &[u8], size: usize) -> f64 {
    let not_zero = elements(bytes, size).filter(|&bits| bits != 0).collect_vec();
    typical_size(format, &not_zero).unwrap_or(1.0)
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
