//! Makes up a small launch: one workgroup or a few, a few trips of each loop, and buffers just large enough.

use itertools::Itertools;

use crate::inspect::sources::Sources;
use crate::ir::{Module, OpId, OpKind, Role, Type, Value};
use crate::sim::interpret::{self, Number, Trips};
use crate::sim::launch::{Argument, ArgumentValue, Buffer, Launch, Monitor};
use crate::target::Scalar;
use crate::text::counted;

/// Enough for a four-stage pipeline to go round its ring of buffers after the prologue.
pub const DEFAULT_TRIPS: u32 = 6;

const FEW_WORKGROUPS: u32 = 4;
const MAX_BYTES: usize = 1 << 28;
const MAX_SIZE: i64 = 1 << 15;

/// A launch that we chose.
#[derive(Clone, Debug)]
pub struct MadeUp {
    pub launch: Launch,
    pub trips: Trips,
    /// How many loops take none.
    idle_loops: usize,
}

/// Why no launch could be made up.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no launch could be made up ({0})")]
pub struct NeedsLaunch(String);

impl From<interpret::Error> for NeedsLaunch {
    fn from(error: interpret::Error) -> Self {
        Self(error.to_string())
    }
}

impl MadeUp {
    /// The loops and then the trips that it lacks. A kernel without loops lacks none.
    fn shortfall(&self, wanted: u32) -> (usize, u32) {
        (self.idle_loops, if longest(&self.trips) == 0 { 0 } else { wanted.saturating_sub(longest(&self.trips)) })
    }

    /// How many loops of a step it skips that a longer launch might enter.
    pub fn skipped_loops(&self, step: &Module) -> Option<usize> {
        let seen = interpret::survey(step, &self.launch, false).ok()?;
        let is_skipped = |op: &OpId| step[*op].kind == OpKind::For && seen.trips.most(*op) == 0;
        let could_be_longer = |op: &OpId| step.constant_int(step[*op].operands[1]).is_none();
        Some(step.walk().into_iter().filter(is_skipped).filter(could_be_longer).count())
    }

    /// Such as "1 workgroup, 6 trips, M = 384, K = 384".
    pub fn summary(&self) -> String {
        let scalars = self.launch.arguments.iter().filter_map(|Argument { name, value }| match value {
            ArgumentValue::Integer(value) => Some(format!("{name} = {value}")),
            ArgumentValue::Float(value) => Some(format!("{name} = {value}")),
            _ => None,
        });
        let trips = (longest(&self.trips) > 0).then(|| counted(longest(&self.trips) as usize, "trip"));
        let idle = (self.idle_loops > 0).then(|| format!("loops not entered: {}", self.idle_loops));
        std::iter::once(counted(self.launch.grid[0] as usize, "workgroup"))
            .chain(trips)
            .chain(idle)
            .chain(scalars)
            .join(", ")
    }
}

fn longest(trips: &Trips) -> u32 {
    trips.iter().map(|(_, trips)| trips.most).max().unwrap_or(0)
}

/// A few launches that together cover the kernel's loops, the fullest first.
pub fn make_up(module: &Module, _monitor: &Monitor) -> Result<Vec<MadeUp>, NeedsLaunch> {
    Ok(vec![make_up_launch(module, DEFAULT_TRIPS)?])
}

/// A launch on which `the_loop` makes at least `trips` trips in one entry, or as many as its constants allow.
pub fn reach(module: &Module, the_loop: OpId, trips: u32, _monitor: &Monitor) -> Result<MadeUp, NeedsLaunch> {
    let made_up = make_up_launch(module, trips)?;
    if made_up.trips.most(the_loop) == 0 {
        return Err(NeedsLaunch("no values that were tried make the loop run".into()));
    }
    Ok(made_up)
}

/// A launch whose whole grid can run on a GPU.
pub fn for_hardware(module: &Module, _monitor: &Monitor) -> Result<MadeUp, NeedsLaunch> {
    make_up_launch(module, DEFAULT_TRIPS)
}

/// The trips of a typical workgroup on a large problem.
pub fn typical_trips(module: &Module, _monitor: &Monitor) -> Result<Trips, NeedsLaunch> {
    let kernel = Kernel::of(module, FEW_WORKGROUPS)?;
    Ok(interpret::survey(module, &kernel.launch(2048, None), false)?.trips)
}

/// The trips of a launch's workgroups.
pub fn trips_on(module: &Module, launch: &Launch, monitor: &Monitor) -> Result<Trips, interpret::Error> {
    Ok(interpret::run(module, launch, false, monitor)?.trips)
}

/// A launch on which the longest loop of `module` takes about `trips` trips, or as many as its constants say.
/// Floats are small integers, so that a matrix product is exact in any order of summation.
pub fn make_up_launch(module: &Module, trips: u32) -> Result<MadeUp, NeedsLaunch> {
    let alone = search(&Kernel::of(module, 1)?, trips);
    if alone.as_ref().is_ok_and(|alone| alone.shortfall(trips) == (0, 0)) {
        return alone;
    }
    // A loop may run only, or longer, in later workgroups, as in causal attention.
    match search(&Kernel::of(module, FEW_WORKGROUPS)?, trips) {
        Ok(several) if alone.as_ref().map_or(true, |alone| several.shortfall(trips) < alone.shortfall(trips)) => {
            Ok(several)
        }
        _ => alone,
    }
}

fn search(kernel: &Kernel, trips: u32) -> Result<MadeUp, NeedsLaunch> {
    let size = kernel.size_for(trips)?;
    // Sizes and strides all get one value. Where two strides meet in an output, one of them must be 1 instead.
    let strides =
        kernel.parameters.iter().filter(|&&parameter| kernel.is_free(parameter) && kernel.divisor(parameter) == 1);
    let mut attempts = std::iter::once((size, None))
        .chain(strides.map(|&unit| (size, Some(unit))))
        .chain((size < kernel.widest).then_some((kernel.widest, None)));
    loop {
        let (size, unit) =
            attempts.next().ok_or_else(|| NeedsLaunch("with equal sizes and strides, its outputs overlap".into()))?;
        let mut launch = kernel.launch(size, unit);
        let seen = interpret::survey(kernel.module, &launch, true)?;
        if !seen.stores_overlap {
            kernel.fill(&mut launch, |index| seen.extents.get(&index).copied().unwrap_or(0))?;
            let idle_loops = kernel.loops.saturating_sub(seen.trips.iter().count());
            return Ok(MadeUp { launch, trips: seen.trips, idle_loops });
        }
    }
}

/// The kernel's parameters by what they decide.
struct Kernel<'a> {
    module: &'a Module,
    parameters: &'a [Value],
    /// Those that the loops' lower bounds, upper bounds and steps depend on.
    bounds: [Vec<Value>; 3],
    scales: Vec<Value>,
    loops: usize,
    workgroups: u32,
    /// The longest side of any tensor, times the workgroups.
    widest: i64,
}

impl<'a> Kernel<'a> {
    fn of(module: &'a Module, workgroups: u32) -> Result<Self, NeedsLaunch> {
        let kernel = module.kernel().map_err(|error| NeedsLaunch(error.message))?;
        let (sources, ops) = (Sources::of(module), module.walk());
        let ops = || ops.iter().map(|&op| &module[op]);
        let bound = |position: usize| {
            sources.arguments(ops().filter_map(|op| match op.kind {
                OpKind::For => Some(op.operands[position]),
                OpKind::Condition if position == 1 => Some(op.operands[0]),
                _ => None,
            }))
        };
        let scales = ops().flat_map(|op| {
            let is_upcast =
                matches!(op.kind, OpKind::UpcastMxfp { .. } | OpKind::ScaledUpcastFp4 { .. } | OpKind::ScaledUpcastFp8);
            [op.optional(Role::AScale), op.optional(Role::BScale), is_upcast.then(|| op.operands[1])]
        });
        let sides = ops().flat_map(|op| &op.results).flat_map(|&result| module.ty(result).shape());
        Ok(Self {
            module,
            parameters: module.arguments(kernel),
            bounds: [0, 1, 2].map(bound),
            scales: sources.arguments(scales.flatten()),
            loops: ops().filter(|op| op.kind.is_loop()).count(),
            workgroups,
            widest: sides.max().map_or(1, |&side| side as i64) * i64::from(workgroups),
        })
    }

    /// The smallest value for the loops' upper bounds that gives `wanted` trips, or else the most.
    fn size_for(&self, wanted: u32) -> Result<i64, NeedsLaunch> {
        let mut best = (self.widest, 0);
        let grow = |&size: &i64| {
            Some(size + (size as u64 + 1).next_power_of_two().div_ceil(8) as i64).filter(|&size| size <= MAX_SIZE)
        };
        for size in std::iter::successors(Some(1), grow).take(if self.bounds[1].is_empty() { 1 } else { usize::MAX }) {
            let trips = match interpret::survey(self.module, &self.launch(size, None), false) {
                Ok(seen) => longest(&seen.trips),
                Err(error) if best.1 == 0 => return Err(error.into()),
                Err(_) => break,
            };
            if trips > best.1 {
                best = (size, trips);
            }
            if trips >= wanted {
                break;
            }
        }
        if self.loops > 0 && best.1 == 0 {
            Err(NeedsLaunch("no sizes that were tried make a loop run".into()))
        } else {
            Ok(best.0)
        }
    }

    fn is_free(&self, parameter: Value) -> bool {
        self.module.ty(parameter).scalar().is_some_and(Scalar::is_integer)
            && !self.module.ty(parameter).is_tensor()
            && !self.bounds.iter().flatten().contains(&parameter)
    }

    fn divisor(&self, parameter: Value) -> i64 {
        self.module
            .argument_attrs(parameter)
            .and_then(|attrs| attrs.int("tt.divisibility"))
            .map_or(1, |divisor| divisor.clamp(1, MAX_SIZE))
    }

    /// A launch with empty buffers.
    fn launch(&self, size: i64, unit: Option<Value>) -> Launch {
        let stride = (size.max(self.widest) as u64).next_multiple_of(16);
        let empty =
            |ty: &Type| Buffer { dtype: dtype(element(ty)), shape: vec![0], column_major: false, bytes: Vec::new() };
        let value = |parameter: Value| match self.module.ty(parameter) {
            Type::Scalar(scalar) if scalar.is_float() => ArgumentValue::Float(0.25),
            Type::Scalar(Scalar::I1 | Scalar::I8) => ArgumentValue::Integer(1),
            Type::Scalar(_) => {
                let value = match self.bounds.each_ref().map(|bounds| bounds.contains(&parameter)) {
                    [_, true, _] => size as u64,
                    [_, _, true] => 1,
                    [true, ..] => 0,
                    _ if unit == Some(parameter) => 1,
                    _ => stride,
                };
                ArgumentValue::Integer(value.next_multiple_of(self.divisor(parameter) as u64) as i64)
            }
            ty @ Type::TensorDesc(block) => {
                let shape: Vec<u64> = (0..ty.rank())
                    .map(|dim| if dim + 2 < ty.rank() { block.shape[dim] as u64 } else { stride })
                    .collect();
                let strides = (0..shape.len()).map(|dim| shape[dim + 1..].iter().product()).collect();
                ArgumentValue::Descriptor { buffer: empty(ty), shape, strides }
            }
            ty => ArgumentValue::Buffer(empty(ty)),
        };
        let arguments = self
            .names()
            .into_iter()
            .zip(self.parameters)
            .map(|(name, &parameter)| Argument { name, value: value(parameter) });
        Launch::new([self.workgroups, 1, 1], arguments.collect())
    }

    /// The parameters' own names, if all are distinct and fit to name a file.
    fn names(&self) -> Vec<String> {
        let is_plain =
            |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') && !name.is_empty();
        let own: Option<Vec<String>> = self
            .parameters
            .iter()
            .map(|&parameter| self.module.value_name(parameter).filter(is_plain).map(str::to_owned))
            .collect();
        own.filter(|names| names.iter().all_unique())
            .unwrap_or_else(|| (0..self.parameters.len()).map(|index| format!("arg{index}")).collect())
    }

    fn fill(&self, launch: &mut Launch, extent: impl Fn(usize) -> usize) -> Result<(), NeedsLaunch> {
        let (mut random, mut total) = (fastrand::Rng::with_seed(0), 0usize);
        for (index, (argument, parameter)) in launch.arguments.iter_mut().zip(self.parameters).enumerate() {
            let scalar = element(self.module.ty(*parameter));
            let (buffer, count) = match &mut argument.value {
                ArgumentValue::Buffer(buffer) => (buffer, extent(index).div_ceil(scalar.bytes())),
                ArgumentValue::Descriptor { buffer, shape, .. } => (buffer, shape.iter().product::<u64>() as usize),
                _ => continue,
            };
            total = total.saturating_add(count.saturating_mul(scalar.bytes()));
            if total > MAX_BYTES {
                return Err(NeedsLaunch(format!("its buffers would take more than {MAX_BYTES} bytes")));
            }
            let choices = choices(scalar, self.scales.contains(parameter));
            buffer.shape = vec![count as u64];
            buffer.bytes = vec![0; count * scalar.bytes()];
            for element in buffer.bytes.chunks_exact_mut(scalar.bytes()) {
                element.copy_from_slice(&choices[random.usize(..choices.len())].to_le_bytes()[..scalar.bytes()]);
            }
        }
        Ok(())
    }
}

fn element(ty: &Type) -> Scalar {
    ty.pointee().or(ty.scalar()).unwrap_or(Scalar::I8)
}

/// The bit patterns that a buffer is filled from.
fn choices(scalar: Scalar, holds_scales: bool) -> Vec<u64> {
    match scalar {
        Scalar::I8 if holds_scales => vec![126, 127, 128],
        // Bytes may be read as fp4 pairs or as fp8; without these two bits they are small in each.
        Scalar::I8 => (0..256).filter(|byte| byte & 0x44 == 0).collect(),
        Scalar::I1 => vec![0, 1],
        _ if scalar.is_integer() => vec![0, 1, 2, 3],
        _ => [-2., -1., 0., 1., 2.].map(|value| Number::from(scalar).encode(value)).into(),
    }
}

/// NumPy has no bf16 or fp8, whose bits go in unsigned integers.
fn dtype(scalar: Scalar) -> String {
    let kind = match scalar {
        Scalar::I1 => 'b',
        Scalar::F16 | Scalar::F32 | Scalar::F64 => 'f',
        _ if scalar.is_integer() => 'i',
        _ => 'u',
    };
    format!("{}{kind}{}", if scalar.bytes() == 1 { '|' } else { '<' }, scalar.bytes())
}
