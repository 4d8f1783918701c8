//! Fits the parameters of memory to measured loops.
//!
//! Each parameter in turn is scaled up and down for as long as that lowers the error, in ever smaller steps. Moving one
//! has a small cost, so those of which the loops say nothing stay where they are.

use super::TimingError;
use super::caches::Problem;
use super::parameters::{MemoryParameters, Parameters};
use super::predict::LoopWork;

const STEPS: [f64; 3] = [1.3, 1.1, 1.04];
/// No parameter moves further than this factor.
const FURTHEST: f64 = 8.0;
/// Doubling a parameter must gain about this much of mean error.
const COST_OF_MOVING: f64 = 0.01;

type Field = fn(&mut MemoryParameters) -> &mut f64;

/// By their names in the section `[memory]`.
pub const FITTED: [(&str, Field); 5] = [
    ("dram_latency", |memory| &mut memory.dram_latency),
    ("dram_bytes_per_cycle", |memory| &mut memory.dram_bytes_per_cycle),
    ("latency_growth", |memory| &mut memory.latency_growth),
    ("last_level_latency", |memory| &mut memory.last_level_latency),
    ("last_level_bytes_per_cycle", |memory| &mut memory.last_level_bytes_per_cycle),
];

pub struct MeasuredLoop<'a> {
    pub work: &'a LoopWork,
    pub problem: Problem,
    pub cycles: f64,
}

pub fn fit(loops: &[MeasuredLoop], start: &Parameters) -> Result<Parameters, TimingError> {
    let mut factors = [1.0; FITTED.len()];
    let mut least = error(loops, start, factors)?;
    for step in STEPS {
        for position in 0..FITTED.len() {
            for change in [step, step.recip()] {
                loop {
                    let mut tried = factors;
                    tried[position] *= change;
                    if tried[position].ln().abs() > FURTHEST.ln() {
                        break;
                    }
                    let error = error(loops, start, tried)?;
                    if error >= least {
                        break;
                    }
                    factors = tried;
                    least = error;
                }
            }
        }
    }
    Ok(scaled(start, factors))
}

fn scaled(start: &Parameters, factors: [f64; FITTED.len()]) -> Parameters {
    let mut parameters = start.clone();
    for ((_, field), factor) in FITTED.iter().zip(factors) {
        let value = field(&mut parameters.memory);
        *value = (*value * factor * 100.0).round() / 100.0;
    }
    parameters
}

fn error(loops: &[MeasuredLoop], start: &Parameters, factors: [f64; FITTED.len()]) -> Result<f64, TimingError> {
    let parameters = scaled(start, factors);
    let mut sum = 0.0;
    for measured in loops {
        sum += (measured.work.cycles(&measured.problem, &parameters)? / measured.cycles).ln().abs();
    }
    let moved: f64 = factors.iter().map(|factor| factor.log2().abs()).sum();
    Ok(sum / loops.len() as f64 + COST_OF_MOVING * moved)
}
