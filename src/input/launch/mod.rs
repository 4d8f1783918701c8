//! Launch files: a grid and the arguments, with the buffers in `.npy` files beside it.

mod npy;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
pub use npy::{decode_npy, encode_npy};
use serde::Deserialize;

use super::files;
use crate::sim::launch::{Argument, ArgumentValue, Buffer, Launch};

const MAX_LAUNCH_BYTES: u64 = 1 << 20;
const MAX_BUFFER_BYTES: u64 = 1 << 31;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchFile {
    grid: Vec<u32>,
    args: Vec<ArgumentEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArgumentEntry {
    name: String,
    file: Option<String>,
    value: Option<serde_json::Value>,
    descriptor: Option<DescriptorEntry>,
}

/// Both default to those of the array.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DescriptorEntry {
    shape: Option<Vec<u64>>,
    strides: Option<Vec<u64>>,
}

/// Reads a launch file and the buffers that it names.
pub fn read_launch(path: &Path) -> Result<Launch> {
    let parse = || {
        let source = files::source(path, &read(path, MAX_LAUNCH_BYTES)?);
        launch(serde_json::from_str(&source.text)?, path.parent().unwrap_or(path))
    };
    parse().with_context(|| format!("cannot use the launch file {}", path.display()))
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let metadata = std::fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= limit, "it has {} bytes, and the limit is {limit}", metadata.len());
    Ok(std::fs::read(path)?)
}

fn launch(file: LaunchFile, folder: &Path) -> Result<Launch> {
    ensure!((1..=3).contains(&file.grid.len()), "`grid` needs one to three numbers");
    ensure!(!file.grid.contains(&0), "`grid` has a zero, so nothing would run");
    if let Some(name) = file.args.iter().map(|entry| &entry.name).duplicates().next() {
        bail!("two arguments are named {name:?}");
    }
    let argument = |entry: ArgumentEntry| {
        let name = entry.name.clone();
        let value = value(entry, folder).with_context(|| format!("argument {name:?}"))?;
        Ok(Argument { name, value })
    };
    let arguments = file.args.into_iter().map(argument).collect::<Result<_>>()?;
    Ok(Launch::new(std::array::from_fn(|axis| file.grid.get(axis).copied().unwrap_or(1)), arguments))
}

fn value(entry: ArgumentEntry, folder: &Path) -> Result<ArgumentValue> {
    // Results are written as NAME.npy, which must stay inside the output folder.
    let plain = |letter: char| letter.is_alphanumeric() || "_.-".contains(letter);
    ensure!(
        !entry.name.is_empty() && entry.name.chars().all(plain),
        "a name may hold only letters, digits, `_`, `.` and `-`"
    );
    match (entry.file, entry.value, entry.descriptor) {
        (None, Some(value), None) => scalar(&value),
        (Some(file), None, descriptor) => {
            let path = folder.join(file);
            let buffer =
                read(&path, MAX_BUFFER_BYTES).and_then(decode_npy).with_context(|| format!("cannot read {path:?}"))?;
            match descriptor {
                Some(descriptor) => describe(buffer, descriptor),
                None => Ok(ArgumentValue::Buffer(buffer)),
            }
        }
        _ => bail!("give either `value`, or `file` with an optional `descriptor`"),
    }
}

fn scalar(value: &serde_json::Value) -> Result<ArgumentValue> {
    let integer = value.as_i64().or(value.as_u64().map(u64::cast_signed)).or(value.as_bool().map(i64::from));
    integer
        .map(ArgumentValue::Integer)
        .or(value.as_f64().map(ArgumentValue::Float))
        .context("`value` must be a number or a boolean")
}

fn describe(buffer: Buffer, descriptor: DescriptorEntry) -> Result<ArgumentValue> {
    let shape = descriptor.shape.unwrap_or_else(|| buffer.shape.clone());
    let stride = |axis: usize| {
        let faster = if buffer.column_major { &shape[..axis] } else { &shape[axis + 1..] };
        faster.iter().fold(1, |stride: u64, &size| stride.saturating_mul(size))
    };
    let strides = descriptor.strides.unwrap_or_else(|| (0..shape.len()).map(stride).collect());
    ensure!(strides.len() == shape.len(), "the descriptor has {} sizes and {} strides", shape.len(), strides.len());
    Ok(ArgumentValue::Descriptor { buffer, shape, strides })
}
