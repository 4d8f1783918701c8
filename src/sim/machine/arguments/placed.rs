//! Arguments that go by offset or by name, as those of HIP and of hand-written kernels must.
//!
//! A struct that is passed by value is one slot, of which the metadata gives only the size. A hand-written kernel names
//! its slots, and has more of them for padding than for values.

use itertools::Itertools;

use super::{NumberType, PADDING, float, integer, write};
use crate::codegen::object::Argument as Slot;
use crate::sim::launch::{ArgumentValue, Field, Launch};
use crate::sim::machine::{Program, RunError};

/// Where one argument of a launch goes.
pub struct Place {
    offset: u32,
    size: u32,
    ty: Option<NumberType>,
}

/// One for each argument, or `None` if they go by position.
pub fn places(program: &Program, launch: &Launch) -> Result<Option<Vec<Place>>, RunError> {
    let slots = program.object.metadata.explicit_arguments().collect_vec();
    let of_slot = |index: usize| Place {
        offset: slots[index].offset,
        size: slots[index].size,
        ty: program.number_types()[index],
    };
    let mut places = Vec::new();
    if !launch.fields.is_empty() {
        for (argument, &Field { at, bytes }) in launch.arguments.iter().zip(&launch.fields) {
            let is_number = matches!(argument.value, ArgumentValue::Integer(_) | ArgumentValue::Float(_));
            places.push(match (bytes, slots.iter().position(|slot| slot.offset == at && !slot.is_struct())) {
                (None, Some(index)) if is_number => of_slot(index),
                _ => Place { offset: at, size: bytes.unwrap_or(if is_number { 4 } else { 8 }), ty: None },
            });
        }
        return Ok(Some(places));
    }

    let needed = (0..slots.len()).filter(|&index| !is_padding(slots[index], &slots)).collect_vec();
    let slot_named = |name: &str| needed.iter().copied().find(|&index| slots[index].name.as_deref() == Some(name));
    let name_of = |index: usize| slots[index].name.as_deref().unwrap_or_default();
    // Where names fail, a value for every slot still goes by position.
    let has_padding = needed.len() < slots.len();
    let is_positional = !has_padding || needed.is_empty() || launch.arguments.len() + 2 >= slots.len();
    for argument in &launch.arguments {
        match slot_named(&argument.name) {
            Some(index) if !slots[index].is_struct() => places.push(of_slot(index)),
            _ if is_positional => return Ok(None),
            _ => {
                return Err(RunError::Launch(format!(
                    "the kernel has no argument {:?}. Its metadata names {}",
                    argument.name,
                    needed.iter().map(|&index| name_of(index)).join(", ")
                )));
            }
        }
    }
    let is_given = |name: &&str| launch.arguments.iter().any(|argument| argument.name == *name);
    let missing = needed.iter().map(|&index| name_of(index)).filter(|name| !is_given(name)).join(", ");
    match (missing.is_empty() && !needed.is_empty(), is_positional) {
        (true, _) => Ok(Some(places)),
        (false, true) => Ok(None),
        (false, false) => {
            Err(RunError::Launch(format!("the launch lacks {missing}. Give 0 for those that are unused")))
        }
    }
}

/// Whether a launch that goes by name leaves the slot out.
fn is_padding(slot: &Slot, slots: &[&Slot]) -> bool {
    let Some(name) = &slot.name else {
        return true;
    };
    let is_repeated = slots.iter().filter(|other| other.name == slot.name).count() > 1;
    is_repeated || name.starts_with("pad") || name.starts_with('_')
}

pub fn write_values(segment: &mut [u8], launch: &Launch, places: &[Place]) -> Result<(), RunError> {
    let length = (segment.len() - PADDING) as u64;
    let range = |place: &Place| u64::from(place.offset)..u64::from(place.offset) + u64::from(place.size);
    for (position, (argument, place)) in launch.arguments.iter().zip(places).enumerate() {
        let mismatch = |cause: &str| RunError::Launch(format!("argument {:?} {cause}", argument.name));
        let own = range(place);
        if own.end > length {
            return Err(mismatch(&format!("ends at byte {}, and the kernel takes {length}", own.end)));
        }
        let mut earlier = places[..position].iter().map(range);
        if let Some(other) = earlier.position(|other| other.start < own.end && own.start < other.end) {
            return Err(mismatch(&format!("overlaps {:?}", launch.arguments[other].name)));
        }
        let value = match argument.value {
            ArgumentValue::Integer(value) => integer(value, place.size, place.ty),
            ArgumentValue::Float(value) => float(value, place.size, place.ty),
            ArgumentValue::Descriptor { .. } => Err("is a tensor descriptor, which only Triton's kernels take"),
            _ if place.size == 8 => Ok(launch.address_of(position)),
            _ => Err("is a buffer, but the kernel takes a number there"),
        };
        write(segment, place.offset, place.size, value.map_err(mismatch)?)?;
    }
    Ok(())
}
