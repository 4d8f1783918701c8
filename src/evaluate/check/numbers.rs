//! Compares the buffers of two runs element by element, allowing for what a change in the order of a sum may do.
//!
//! A sum that cancels is small, but carries the rounding error of its terms. So an element may differ by a share of
//! the size of the values near it. That size is a median of distinct values, never a maximum: a fill such as -1e9
//! then counts once, however often it stands, and hides no error beside it.
//!
//! A captured launch has real data, which may span many orders of magnitude, and outputs that start as garbage. There
//! the size is the 99th percentile of the values that the kernel has written, near the element or in its whole buffer.

use std::ops::Range;
use std::sync::Arc;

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
    /// For a captured launch, each buffer before the run.
    captured: Option<Vec<Arc<Vec<u8>>>>,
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
        let initial = launch.positions().filter_map(|(_, buffer)| Some(buffer?.bytes.clone()));
        let captured = launch.is_captured.then(|| initial.collect());
        Self { numbers, slack: rounding.fold(SUMMATION_ERROR, f64::max).min(1. / 64.), captured }
    }

    /// The first buffer that differs, and a sentence about how.
    pub fn difference(&self, expected: &[(String, Buffer)], got: &[(String, Buffer)]) -> Option<(String, String)> {
        let mut buffers = expected.iter().zip(got).enumerate();
        buffers.find_map(|(position, ((name, expected), (_, got)))| {
            Some((name.clone(), self.describe(name, position, expected, got)?))
        })
    }

    fn describe(&self, name: &str, position: usize, expected: &Buffer, got: &Buffer) -> Option<String> {
        if expected.bytes == got.bytes {
            return None;
        }
        let (expected, got) = (&expected.bytes[..], &got.bytes[..]);
        let number = *self.numbers.get(position)?;
        let size = number.bytes();
        let results_in = |range: Range<usize>| {
            let all = elements(&expected[range.clone()], size);
            let Some(initial) = &self.captured else {
                return all.filter(|&bits| bits != 0).collect_vec();
            };
            let with_initial = all.zip(elements(&initial[position][range], size));
            with_initial.filter(|(after, before)| after != before).map(|(after, _)| after).collect_vec()
        };
        let mut size_of_all = None;
        let mut first = None;
        let mut count = 0;
        // Few neighbourhoods of a large buffer differ, so only those are taken apart.
        for start in (0..expected.len()).step_by(NEIGHBOURHOOD * size) {
            let near = start..expected.len().min(start + NEIGHBOURHOOD * size);
            if expected[near.clone()] == got[near.clone()] {
                continue;
            }
            let mut typical = 0.0;
            if let Number::Float(format) = number {
                let near = self.typical_size(format, &results_in(near.clone()));
                let mut of_all =
                    || *size_of_all.get_or_insert_with(|| self.typical_size(format, &results_in(0..expected.len())));
                typical = match near {
                    Some(near) if self.captured.is_some() => near.max(of_all().unwrap_or(0.0)),
                    Some(near) => near,
                    None => of_all().unwrap_or(1.0),
                };
            }
            let pairs = elements(&expected[near.clone()], size).zip(elements(&got[near], size));
            for (index, (wanted, value)) in pairs.enumerate() {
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
        let mut allowed = format.epsilon() * wanted.abs() + self.slack * wanted.abs().max(typical);
        if self.captured.is_some() {
            // Subnormal numbers have a fixed step, and the hardware's `exp2` and its like flush those of `f32`.
            allowed += (format.epsilon() * format.smallest_normal()).max(f32::MIN_POSITIVE.into());
        }
        wanted.is_finite() && (wanted - value).abs() <= allowed || wanted == value || wanted.is_nan() && value.is_nan()
    }

    /// How large the terms behind these results are likely to be; `None` if too few differ to tell.
    fn typical_size(&self, format: Format, elements: &[u64]) -> Option<f64> {
        let mut sizes: Vec<f64> = elements.iter().map(|&bits| format.decode(bits).abs()).collect();
        sizes.retain(|size| size.is_finite() && *size > 0.0);
        sizes.sort_by(f64::total_cmp);
        sizes.dedup();
        if sizes.len() < ENOUGH_VALUES {
            return None;
        }
        let last = sizes.len() - 1;
        let typical = if self.captured.is_some() { last * 99 / 100 } else { sizes.len() / 2 };
        Some(sizes[last].min(HEADROOM * sizes[typical]))
    }
}

fn elements(bytes: &[u8], size: usize) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(size).map(from_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buffer(values: &[f32]) -> Vec<(String, Buffer)> {
        let bytes = Arc::new(values.iter().flat_map(|value| value.to_le_bytes()).collect());
        vec![(
            "out".into(),
            Buffer { dtype: "<f4".into(), shape: vec![values.len() as u64], column_major: false, bytes },
        )]
    }

    #[test]
    fn real_data_may_decay_but_garbage_and_a_fill_hide_no_error() {
        let garbage: Vec<f32> = (1..=64).map(|index| 1e30 * index as f32).collect();
        let captured = Some(vec![buffer(&garbage).remove(0).1.bytes]);
        let comparison = Comparison { numbers: vec![Number::Float(Format::F32)], slack: SUMMATION_ERROR, captured };
        let mut expected = garbage.clone();
        for (index, value) in expected[..32].iter_mut().enumerate() {
            *value = 0.1f32.powi(index as i32);
        }
        expected[32] = -1e9;
        let with_error = |error: f32| {
            let mut got = expected.clone();
            got[20] += error;
            comparison.difference(&buffer(&expected), &buffer(&got))
        };
        assert_eq!(with_error(1e-8), None);
        assert!(with_error(1e-3).is_some());
    }
}
