//! Lays out a launch's arguments as the kernel's metadata asks, the hidden ones included.

mod placed;
mod usage;

use super::{Program, RunError};
use crate::codegen::object::Argument as Slot;
use crate::ir::{self, Module};
use crate::sim::launch::{Argument, ArgumentValue, Launch};
use crate::sim::memory::Memory;
use crate::sim::number::Format;
use crate::target::Scalar;

const MAX_BYTES: u32 = 1 << 20;
/// The compiler may widen a load of the last arguments past their end.
const PADDING: usize = 64;
/// Triton ends every kernel's arguments with pointers to global scratch and profile scratch.
const SCRATCH_POINTERS: usize = 2;

/// Every size and stride of a large problem.
const EXTENT: u64 = 8192;

/// An integer in this range is the bits of a `bf16`, as launch files give them: it is at least 2^-63 in magnitude.
const BF16_BITS: std::ops::RangeInclusive<i64> = 0x2000..=0xffff;

/// What the kernel takes a number for. Its slot gives the size of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    Integer,
    Float(Format),
}

impl NumberType {
    fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::I1 | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => Self::Integer,
            Scalar::F8E4M3Fn => Self::Float(Format::E4m3),
            Scalar::F8E5M2 => Self::Float(Format::E5m2),
            Scalar::F8E4M3Fnuz => Self::Float(Format::E4m3Fnuz),
            Scalar::F8E5M2Fnuz => Self::Float(Format::E5m2Fnuz),
            Scalar::F16 => Self::Float(Format::F16),
            Scalar::Bf16 => Self::Float(Format::Bf16),
            Scalar::F32 => Self::Float(Format::F32),
            Scalar::F64 => Self::Float(Format::F64),
        }
    }
}

/// The type of each explicit slot by the IR, unless the IR's parameters are not the slots one for one.
pub fn types_in_ir(program: &Program, module: &Module) -> Option<Vec<Option<NumberType>>> {
    let mut slots = program.object.metadata.explicit_arguments();
    let mut types = Vec::new();
    for &parameter in module.arguments(module.kernel().ok()?) {
        let slot = slots.next()?;
        match module.ty(parameter) {
            ir::Type::Pointer(_) if slot.is_pointer() => types.push(None),
            &ir::Type::Scalar(scalar) if fits(scalar, slot) => types.push(Some(NumberType::of(scalar))),
            _ => return None,
        }
    }
    Some(types)
}

/// The type of each explicit slot by the metadata, or else by what the code does with it.
pub fn types_in_hsaco(program: &Program) -> Vec<Option<NumberType>> {
    let mut uses = None;
    let mut types = Vec::new();
    for slot in program.object.metadata.explicit_arguments() {
        let named = slot.type_name.as_ref().and_then(|name| name.parse::<Scalar>().ok());
        types.push(match named {
            _ if slot.is_pointer() => None,
            Some(scalar) if fits(scalar, slot) => Some(NumberType::of(scalar)),
            _ => uses.get_or_insert_with(|| usage::find_uses(program)).get(&(slot.offset, slot.size)).copied(),
        });
    }
    types
}

fn fits(scalar: Scalar, slot: &Slot) -> bool {
    !slot.is_pointer() && scalar.bytes() == slot.size as usize
}

/// The argument segment with the launch's values, which go by offset, by name or by position.
pub fn values(program: &Program, launch: &Launch) -> Result<Vec<u8>, RunError> {
    if program.object.is_listing() {
        return Err(RunError::Launch("a trace without its code object does not say what arguments it takes".into()));
    }
    let mut bytes = empty_segment(program);
    if let Some(places) = placed::places(program, launch)? {
        placed::write_values(&mut bytes, launch, &places)?;
        return Ok(bytes);
    }
    for (slot, value) in program.object.metadata.explicit_arguments().zip(by_position(program, launch)?) {
        write(&mut bytes, slot.offset, slot.size, value)?;
    }
    Ok(bytes)
}

/// The argument segment of a large problem, whose buffers lie at the positions from `first_buffer` on.
pub fn large_values(program: &Program, first_buffer: usize) -> Result<Vec<u8>, RunError> {
    let mut bytes = empty_segment(program);
    let mut buffers = first_buffer..;
    for slot in program.object.metadata.explicit_arguments() {
        if slot.is_pointer() {
            write(&mut bytes, slot.offset, slot.size, Memory::address(buffers.next().unwrap_or_default()))?;
        } else if slot.is_struct() {
            // Any word may be a size. Two of them make an address outside all that is mapped, which serves as a buffer.
            for word in 0..slot.size.min(MAX_BYTES) / 4 {
                write(&mut bytes, slot.offset.saturating_add(4 * word), 4, EXTENT)?;
            }
        } else {
            write(&mut bytes, slot.offset, slot.size, EXTENT)?;
        }
    }
    Ok(bytes)
}

fn empty_segment(program: &Program) -> Vec<u8> {
    vec![0; program.object.metadata.argument_bytes.min(MAX_BYTES) as usize + PADDING]
}

fn write(segment: &mut [u8], offset: u32, size: u32, value: u64) -> Result<(), RunError> {
    let start = offset as usize;
    let size = size.min(8) as usize;
    let place = segment
        .get_mut(start..start + size)
        .ok_or_else(|| RunError::Launch("the kernel's metadata puts an argument outside their segment".into()))?;
    place.copy_from_slice(&value.to_le_bytes()[..size]);
    Ok(())
}

/// The value of each explicit slot.
fn by_position(program: &Program, launch: &Launch) -> Result<Vec<u64>, RunError> {
    let slots: Vec<_> = program.object.metadata.explicit_arguments().collect();
    if let Some(slot) = slots.iter().find(|slot| slot.is_struct()) {
        return Err(RunError::Launch(format!(
            "the kernel takes a struct of {} bytes at offset {}, whose fields its metadata does not list: give each \
             field as an argument with its offset, as in \"at\": {}",
            slot.size, slot.offset, slot.offset
        )));
    }
    let mut values = Vec::new();
    for (position, argument) in launch.arguments.iter().enumerate() {
        let mismatch =
            |cause: &str| RunError::Launch(format!("argument {} ({:?}) {cause}", position + 1, argument.name));
        let slot = slots.get(values.len()).ok_or_else(|| mismatch("is one more than the kernel takes"))?;
        let ty = program.number_types().get(values.len()).copied().flatten();
        values.push(value(argument, launch.address_of(position), slot, ty).map_err(mismatch)?);
        if let ArgumentValue::Descriptor { shape, strides, .. } = &argument.value {
            values.extend(shape.iter().chain(strides));
            let flags = slots.iter().skip(values.len()).take_while(|slot| slot.size == 1).count();
            values.extend(std::iter::repeat_n(&0, flags).chain(shape).chain(strides));
        }
    }
    match slots.get(values.len()..) {
        Some(rest) if rest.is_empty() || rest.len() == SCRATCH_POINTERS && ends_in_pointers(rest) => Ok(values),
        _ => Err(RunError::Launch(format!(
            "the launch gives {} argument values, and the kernel takes {}",
            values.len(),
            slots.len() - if ends_in_pointers(&slots) { SCRATCH_POINTERS } else { 0 }
        ))),
    }
}

fn ends_in_pointers(slots: &[&Slot]) -> bool {
    slots.last_chunk::<SCRATCH_POINTERS>().is_some_and(|last| last.iter().all(|slot| slot.is_pointer()))
}

fn value(argument: &Argument, address: u64, slot: &Slot, ty: Option<NumberType>) -> Result<u64, &'static str> {
    match (&argument.value, slot.is_pointer()) {
        (ArgumentValue::Buffer(_) | ArgumentValue::Descriptor { .. }, true) => Ok(address),
        (ArgumentValue::Address { .. }, _) if slot.size == 8 => Ok(address),
        (ArgumentValue::Address { .. }, _) | (ArgumentValue::Buffer(_) | ArgumentValue::Descriptor { .. }, false) => {
            Err("is a buffer, but the kernel takes a number there")
        }
        (ArgumentValue::Integer(0), true) => Ok(0),
        (_, true) => Err("is a number, but the kernel takes a buffer there"),
        (&ArgumentValue::Integer(value), _) => integer(value, slot.size, ty),
        (&ArgumentValue::Float(value), _) => float(value, slot.size, ty),
    }
}

fn integer(value: i64, size: u32, ty: Option<NumberType>) -> Result<u64, &'static str> {
    match ty {
        Some(NumberType::Float(Format::Bf16)) if BF16_BITS.contains(&value) => Ok(value as u64),
        Some(NumberType::Float(format)) => Ok(format.encode(value as f64)),
        Some(NumberType::Integer) | None => {
            let bits = 8 * size.clamp(1, 8);
            let fits = (-1i128 << (bits - 1)..1 << bits).contains(&value.into());
            if fits { Ok(value as u64) } else { Err("does not fit the kernel's integer type") }
        }
    }
}

fn float(value: f64, size: u32, ty: Option<NumberType>) -> Result<u64, &'static str> {
    match (ty, size) {
        (Some(NumberType::Float(format)), _) => Ok(format.encode(value)),
        (Some(NumberType::Integer), _) => {
            Err("is a float, but the kernel takes an integer there: write it without a decimal point")
        }
        (None, 2) => Ok(Format::F16.encode(value)),
        (None, 4) => Ok(Format::F32.encode(value)),
        (None, 8) => Ok(Format::F64.encode(value)),
        (None, _) => Err("is a float, but the kernel takes none there"),
    }
}

/// The argument segment with what the runtime adds to the launch's values.
pub fn segment(program: &Program, values: &[u8], grid: [u32; 3]) -> Result<Vec<u8>, RunError> {
    let [width, height, depth] = program.workgroup_shape();
    let mut bytes = values.to_vec();
    for slot in &program.object.metadata.arguments {
        let value = match slot.hidden_name() {
            None => continue,
            Some("block_count_x") => grid[0].into(),
            Some("block_count_y") => grid[1].into(),
            Some("block_count_z") => grid[2].into(),
            Some("group_size_x") => width.into(),
            Some("group_size_y") => height.into(),
            Some("group_size_z") => depth.into(),
            Some("grid_dims") => 3,
            Some("dynamic_lds_size") => program.dynamic_lds_bytes as u64,
            Some(_) => 0,
        };
        write(&mut bytes, slot.offset, slot.size, value)?;
    }
    Ok(bytes)
}
