//! Compares the buffers of two runs, allowing for what a change in the order of a sum may do.

use crate::ir::{CastOp, Module, OpKind, Precision};
use crate::sim::interpret::Number;
use crate::sim::launch::{Buffer, Launch};
use crate::sim::memory::from_bytes;
use crate::sim::number::Format;

/// The error allowed for sums in `f32`, as a share of the buffer's largest value.
const SUMMATION_ERROR: f64 = 1.0 / 32768.0;

/// How the buffers of one kernel are compared.
pub struct Comparison {
    /// The element type of each buffer of the launch.
    numbers: Vec<Number>,
    /// A share of the buffer's largest value, by which any element may differ.
    slack: f64,
}

impl Comparison {
    /// A value that is rounded on its way may land on the other neighbour, so the narrowest format sets the slack.
    pub fn of(module: &Module, launch: &Launch) -> Self {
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
        let sizes = expected.iter().map(|&bits| number.decode(bits).abs());
        let largest = sizes.filter(|size| size.is_finite()).fold(0., f64::max);
        let mut wrong = (0..expected.len()).filter(|&index| !self.agree(number, expected[index], got[index], largest));
        let (first, count) = (wrong.next()?, 1 + wrong.count());
        Some(format!(
            "{count} of the {} elements of `{name}` differ from the input IR's; element {first} is {}, not {}",
            expected.len(),
            number.decode(got[first]),
            number.decode(expected[first])
        ))
    }

    fn agree(&self, number: Number, expected: u64, got: u64, largest: f64) -> bool {
        let (Number::Float(format), false) = (number, expected == got) else {
            return expected == got;
        };
        let (expected, got) = (format.decode(expected), format.decode(got));
        let allowed = format.epsilon() * expected.abs().min(largest) + self.slack * largest;
        (expected.is_nan() && got.is_nan()) || (expected - got).abs() <= allowed
    }
}
