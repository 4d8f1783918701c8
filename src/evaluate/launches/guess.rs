//! A value for every variable, and the launch that those values stand for.

use std::ops::Index;

use itertools::{Itertools, iproduct};

use super::kernel::Kernel;
use super::variables::{AXES, Pattern, Purpose, VariableId};
use crate::input::launch::numpy_type;
use crate::ir::Type;
use crate::sim::launch::{Argument, ArgumentValue, Buffer, Launch};

/// A power of two, so that scaling by it is exact, and small enough to keep a softmax from saturating.
const FLOAT_ARGUMENT: f64 = 0.25;

/// The bytes between the addresses of a table, at first.
const ADDRESS_SPACING: i64 = 1 << 17;

/// A descriptor may be smaller than the problem, since it clips what lies past its edge.
const MAX_DESCRIPTOR_SIDE: i64 = 1024;

/// The value of a scalar, or the entries of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub pattern: Pattern,
    pub amount: i64,
}

impl Setting {
    pub fn constant(amount: i64) -> Self {
        Self { pattern: Pattern::Constant, amount }
    }
}

/// Which workgroups run beside the chosen one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Company {
    Alone,
    /// One that it waits for, or shares a lock with.
    Partner([u32; AXES]),
    WholeGrid,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guess {
    /// By variable.
    settings: Vec<Setting>,
    pub company: Company,
}

impl Index<VariableId> for Guess {
    type Output = Setting;

    fn index(&self, variable: VariableId) -> &Setting {
        &self.settings[variable]
    }
}

impl Guess {
    /// Workgroup 0 of a problem whose sizes and lengths are all `size`.
    pub fn first(kernel: &Kernel, size: i64) -> Self {
        let mut guess = Guess { settings: vec![Setting::constant(0); kernel.variables.len()], company: Company::Alone };
        for (id, variable) in kernel.variables.iter().enumerate() {
            let setting = match variable.purpose {
                Purpose::Size => Setting::constant(size),
                Purpose::Small => Setting::constant(1),
                // Neighbouring strides differ, so that code which mixes them up gives other numbers.
                Purpose::Stride => Setting::constant(kernel.widest + 16 * (id % 3) as i64),
                Purpose::Table(Pattern::Addresses) => Setting { pattern: Pattern::Addresses, amount: ADDRESS_SPACING },
                Purpose::Table(_) if let Some(awaited) = kernel.awaited_value(id) => Setting::constant(awaited),
                Purpose::Table(Pattern::Constant) if kernel.is_counter(id) => Setting::constant(0),
                Purpose::Table(pattern) => Setting { pattern, amount: size },
                Purpose::Start | Purpose::ProgramId | Purpose::Followers | Purpose::Data => continue,
            };
            guess.set(kernel, id, setting);
        }
        guess
    }

    /// Rounds the amount up to one that the variable can take.
    pub fn set(&mut self, kernel: &Kernel, id: VariableId, setting: Setting) {
        let variable = &kernel.variables[id];
        let multiples = (setting.amount.max(0) + variable.multiple - 1) / variable.multiple;
        let amount = multiples.min(variable.largest / variable.multiple) * variable.multiple;
        self.settings[id] = Setting { amount, ..setting };
    }

    pub fn with(&self, kernel: &Kernel, id: VariableId, setting: Setting) -> Self {
        let mut changed = self.clone();
        changed.set(kernel, id, setting);
        changed
    }

    /// The same guess with another amount for each of these variables.
    pub fn with_amount(&self, kernel: &Kernel, ids: &[VariableId], amount: i64) -> Self {
        let mut changed = self.clone();
        for &id in ids {
            changed.set(kernel, id, Setting { amount, ..self[id] });
        }
        changed
    }

    /// The entries of an argument's buffer, if it is a table.
    pub fn table(&self, kernel: &Kernel, argument: usize) -> Option<Setting> {
        match kernel.variables[argument].purpose {
            Purpose::Table(_) => Some(self[argument]),
            _ => None,
        }
    }

    pub fn workgroup(&self, kernel: &Kernel) -> [u32; AXES] {
        std::array::from_fn(|axis| self[kernel.program_id(axis)].amount as u32)
    }

    /// The smallest grid that has the workgroups which run, and the chosen one's followers.
    pub fn grid(&self, kernel: &Kernel) -> [u32; AXES] {
        let workgroup = self.workgroup(kernel);
        let partner = if let Company::Partner(partner) = self.company { partner } else { workgroup };
        let last = |axis: usize| workgroup[axis] + self[kernel.followers(axis)].amount as u32;
        std::array::from_fn(|axis| last(axis).max(partner[axis]) + 1)
    }

    /// The workgroups that run, in an order in which none has to wait for a later one.
    pub fn workgroups(&self, kernel: &Kernel) -> Vec<[u32; AXES]> {
        match self.company {
            Company::Alone => vec![self.workgroup(kernel)],
            Company::Partner(partner) => [partner, self.workgroup(kernel)].into_iter().dedup().collect(),
            Company::WholeGrid => {
                let [x, y, z] = self.grid(kernel);
                iproduct!(0..z, 0..y, 0..x).map(|(z, y, x)| [x, y, z]).collect()
            }
        }
    }

    /// Puts the grid and the scalars into a launch from [`blank_launch`].
    pub fn apply(&self, kernel: &Kernel, launch: &mut Launch) {
        launch.grid = self.grid(kernel);
        for (id, argument) in launch.arguments.iter_mut().enumerate() {
            match &mut argument.value {
                ArgumentValue::Integer(value) => *value = self[id].amount,
                ArgumentValue::Descriptor { shape, strides, .. } => {
                    let block = kernel.module.ty(kernel.dataflow.parameters[id]).shape();
                    let side = self.largest_size(kernel).min(MAX_DESCRIPTOR_SIDE) as u64;
                    for dim in block.len().saturating_sub(2)..block.len() {
                        shape[dim] = side.max(block[dim] as u64);
                    }
                    *strides = (0..shape.len()).map(|dim| shape[dim + 1..].iter().product()).collect();
                }
                ArgumentValue::Float(_) | ArgumentValue::Buffer(_) | ArgumentValue::Address { .. } => {}
            }
        }
    }

    /// A multiple of 16 that no size and no side of a tensor exceeds.
    pub fn largest_size(&self, kernel: &Kernel) -> i64 {
        let sizes = (0..self.settings.len()).filter(|&id| kernel.variables[id].purpose == Purpose::Size);
        let largest = sizes.map(|id| self[id].amount).fold(kernel.widest, i64::max);
        (largest as u64).next_multiple_of(16) as i64
    }

    /// The launch of this guess, with so many bytes in each argument's buffer.
    pub fn launch(&self, kernel: &Kernel, extents: &[usize]) -> Launch {
        let mut launch = blank_launch(kernel);
        self.apply(kernel, &mut launch);
        if self.company != Company::WholeGrid && launch.grid != [1; AXES] {
            launch.workgroups = Some(self.workgroups(kernel).into_iter().sorted().collect());
        }
        for (id, argument) in launch.arguments.iter_mut().enumerate() {
            let element_bytes = kernel.element(id).bytes();
            let (buffer, length) = match &mut argument.value {
                ArgumentValue::Buffer(buffer) => (buffer, extents[id].next_multiple_of(element_bytes)),
                ArgumentValue::Descriptor { buffer, shape, .. } => {
                    (buffer, shape.iter().product::<u64>() as usize * element_bytes)
                }
                ArgumentValue::Integer(_) | ArgumentValue::Float(_) | ArgumentValue::Address { .. } => continue,
            };
            buffer.bytes = kernel.contents[id].bytes(self.table(kernel, id), length).into();
            buffer.shape = vec![(length / element_bytes) as u64];
        }
        launch
    }
}

/// A launch with an argument of the right kind for each parameter, and empty buffers.
pub fn blank_launch(kernel: &Kernel) -> Launch {
    let mut arguments = Vec::new();
    for (id, name) in names(kernel).into_iter().enumerate() {
        let buffer = Buffer {
            dtype: numpy_type(kernel.element(id)),
            shape: vec![0],
            column_major: false,
            bytes: Default::default(),
        };
        let value = match kernel.module.ty(kernel.dataflow.parameters[id]) {
            Type::Scalar(scalar) if scalar.is_float() => ArgumentValue::Float(FLOAT_ARGUMENT),
            Type::Scalar(_) => ArgumentValue::Integer(0),
            Type::TensorDesc(block) => {
                let shape = block.shape.iter().map(|&side| side as u64).collect();
                ArgumentValue::Descriptor { buffer, shape, strides: Vec::new() }
            }
            _ => ArgumentValue::Buffer(buffer),
        };
        arguments.push(Argument { name, value });
    }
    Launch::new([1; AXES], arguments)
}

/// The parameters' own names, if all are distinct and fit to name a file.
fn names(kernel: &Kernel) -> Vec<String> {
    let parameters = kernel.dataflow.parameters;
    let own: Vec<&str> = parameters.iter().map(|&value| kernel.module.value_name(value).unwrap_or("")).collect();
    let are_plain = own.iter().all(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    if are_plain && own.iter().all_unique() {
        return own.into_iter().map(str::to_owned).collect();
    }
    (0..parameters.len()).map(|index| format!("arg{index}")).collect()
}
