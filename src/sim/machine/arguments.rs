//! Lays out a launch's arguments as the kernel's metadata asks, the hidden ones included.

use super::{Program, RunError};
use crate::codegen::object::Argument as Slot;
use crate::sim::launch::{Argument, ArgumentValue, Launch};
use crate::sim::memory::Memory;
use crate::sim::number::Format;

const MAX_BYTES: u32 = 1 << 20;
/// The compiler may widen a load of the last arguments past their end.
const PADDING: usize = 64;
/// Triton ends every kernel's arguments with pointers to global scratch and profile scratch.
const SCRATCH_POINTERS: usize = 2;

/// The value of each explicit slot.
pub fn values(program: &Program, launch: &Launch) -> Result<Vec<u64>, RunError> {
    let slots: Vec<_> = program.object.metadata.explicit_arguments().collect();
    let mut values = Vec::new();
    for (position, argument) in launch.arguments.iter().enumerate() {
        let mismatch =
            |cause: &str| RunError::Launch(format!("argument {} ({:?}) {cause}", position + 1, argument.name));
        let slot = slots.get(values.len()).ok_or_else(|| mismatch("is one more than the kernel takes"))?;
        values.push(value(argument, position, slot).map_err(mismatch)?);
        if let ArgumentValue::Descriptor { shape, strides, .. } = &argument.value {
            values.extend(shape.iter().chain(strides));
            let flags = slots.iter().skip(values.len()).take_while(|slot| slot.size == 1).count();
            values.extend(std::iter::repeat_n(&0, flags).chain(shape).chain(strides));
        }
    }
    match slots.get(values.len()..) {
        Some(rest)
            if rest.is_empty() || rest.len() == SCRATCH_POINTERS && rest.iter().all(|slot| slot.is_pointer()) =>
        {
            Ok(values)
        }
        _ => Err(RunError::Launch(format!(
            "the launch gives {} argument values, and the kernel takes {}",
            values.len(),
            slots.len().saturating_sub(SCRATCH_POINTERS)
        ))),
    }
}

fn value(argument: &Argument, position: usize, slot: &Slot) -> Result<u64, &'static str> {
    match (&argument.value, slot.is_pointer()) {
        (ArgumentValue::Buffer(_) | ArgumentValue::Descriptor { .. }, true) => Ok(Memory::address(position)),
        (ArgumentValue::Buffer(_) | ArgumentValue::Descriptor { .. }, false) => {
            Err("is a buffer, but the kernel takes a number there")
        }
        (ArgumentValue::Integer(0), true) => Ok(0),
        (_, true) => Err("is a number, but the kernel takes a buffer there"),
        (&ArgumentValue::Integer(value), _) => {
            let bits = 8 * slot.size.clamp(1, 8);
            let fits = (-1i128 << (bits - 1)..1 << bits).contains(&value.into());
            if fits { Ok(value as u64) } else { Err("does not fit the kernel's integer type") }
        }
        (&ArgumentValue::Float(value), _) => match slot.size {
            2 => Ok(Format::F16.encode(value)),
            4 => Ok(Format::F32.encode(value)),
            8 => Ok(value.to_bits()),
            _ => Err("is a float, but the kernel takes none there"),
        },
    }
}

/// The bytes of the argument segment. Explicit slots past `values` are zero.
pub fn segment(program: &Program, values: &[u64], grid: [u32; 3]) -> Result<Vec<u8>, RunError> {
    let metadata = &program.object.metadata;
    let mut bytes = vec![0; metadata.argument_bytes.min(MAX_BYTES) as usize + PADDING];
    let mut values = values.iter().copied();
    for slot in &metadata.arguments {
        let value = match slot.hidden_name() {
            None => values.next().unwrap_or(0),
            Some("block_count_x") => grid[0].into(),
            Some("block_count_y") => grid[1].into(),
            Some("block_count_z") => grid[2].into(),
            Some("group_size_x") => (program.warps * program.isa.lanes) as u64,
            Some("group_size_y" | "group_size_z") => 1,
            Some("grid_dims") => 3,
            Some("dynamic_lds_size") => program.dynamic_lds_bytes as u64,
            Some(_) => 0,
        };
        let (start, size) = (slot.offset as usize, slot.size.min(8) as usize);
        let place = bytes
            .get_mut(start..start + size)
            .ok_or_else(|| RunError::Launch("the kernel's metadata puts an argument outside their segment".into()))?;
        place.copy_from_slice(&value.to_le_bytes()[..size]);
    }
    Ok(bytes)
}
