//! What an operation computes in one lane, and the loop that applies it to all lanes.

use std::sync::Arc;

use super::simd::vectorized;
use crate::sim::machine::warp::MAX_LANES;

pub const MAX_SOURCES: usize = 4;

/// One value of each lane, in its wide form.
pub type Lanes = [u64; MAX_LANES];

/// One lane's sources. Those that an operation does not have hold any bits.
pub type Arguments = [u64; MAX_SOURCES];

/// From wide forms to a wide form. It also runs in inactive lanes, so it must accept any value of its types.
pub type Function = Arc<dyn LaneFunction>;

pub trait LaneFunction: Send + Sync {
    fn apply(&self, arguments: Arguments) -> u64;

    /// Each function has its own copy of this loop, into which it is inlined.
    fn apply_to_lanes(&self, sources: &[Lanes; MAX_SOURCES], results: &mut [u64]);
}

impl<F: Fn(Arguments) -> u64 + Send + Sync> LaneFunction for F {
    fn apply(&self, arguments: Arguments) -> u64 {
        self(arguments)
    }

    fn apply_to_lanes(&self, [a, b, c, d]: &[Lanes; MAX_SOURCES], results: &mut [u64]) {
        vectorized(
            #[inline(always)]
            || {
                for lane in 0..results.len().min(MAX_LANES) {
                    results[lane] = self([a[lane], b[lane], c[lane], d[lane]]);
                }
            },
        );
    }
}

pub fn bits(function: impl Fn(Arguments) -> u64 + Send + Sync + 'static) -> Function {
    Arc::new(function)
}

pub fn test(function: impl Fn(Arguments) -> bool + Send + Sync + 'static) -> Function {
    bits(move |arguments| function(arguments).into())
}

pub fn real(function: impl Fn([f64; MAX_SOURCES]) -> f64 + Send + Sync + 'static) -> Function {
    bits(move |[a, b, c, d]| {
        function([f64::from_bits(a), f64::from_bits(b), f64::from_bits(c), f64::from_bits(d)]).to_bits()
    })
}

pub fn identity() -> Function {
    bits(|[a, ..]| a)
}
