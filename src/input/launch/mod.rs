//! Launch files: a grid and the arguments, with the buffers in `.npy` files beside it.

mod dtype;
mod npy;
mod signature;
mod storages;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dtype::Dtype;
pub use dtype::numpy_type;
use itertools::Itertools;
pub use npy::encode_npy;
use npy::{Order, decode_npy};
use serde::{Deserialize, Serialize};
pub use signature::Signature;
use storages::{StorageEntry, Storages};

use super::{Binary, files};
use crate::ir::{self, Module};
use crate::sim::launch::{Argument, ArgumentValue, Buffer, Field, Launch};
use crate::target::Scalar;

const MAX_LAUNCH_BYTES: u64 = 1 << 20;
const MAX_BUFFER_BYTES: u64 = 16 << 30;

/// A launch that the user wrote, held against its kernel.
pub struct UserLaunch {
    pub launch: Launch,
    /// What looks like a mistake, but may be meant.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchFile {
    grid: Vec<u32>,
    /// The ids of the only workgroups to run.
    workgroups: Option<Vec<Vec<u32>>>,
    /// The ids of the workgroups that stand for a large grid in a check.
    sample: Option<Vec<Vec<u32>>>,
    args: Vec<ArgumentEntry>,
    #[serde(default)]
    storages: Vec<StorageEntry>,
    captured: Option<Captured>,
}

/// What `capture` notes of a launch.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Captured {
    /// The inputs that an earlier launch would have written, had its result been computed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncomputed: Vec<String>,
    /// Whether the autotuner only tried it, and chose another configuration.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trial: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArgumentEntry {
    name: String,
    /// Its offset among the arguments of a code object, and its size there.
    at: Option<u32>,
    bytes: Option<u32>,
    file: Option<String>,
    /// The order in which the kernel is to find the array's elements.
    order: Option<Order>,
    value: Option<serde_json::Value>,
    descriptor: Option<DescriptorEntry>,
    storage: Option<String>,
    /// Into the storage, in bytes.
    offset: Option<u64>,
}

/// Both default to those of the array.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DescriptorEntry {
    shape: Option<Vec<u64>>,
    strides: Option<Vec<u64>>,
}

/// Reads a launch file and its buffers, and refuses arguments that disagree with the kernel's.
pub fn read_for(path: &Path, kernel: &Module) -> Result<UserLaunch> {
    let signature = Signature::of(kernel)?;
    let read = || launch(parse(path)?, path, Some(&signature));
    read().with_context(|| cannot_use(path))
}

/// The same for an HSACO, which holds neither names nor element types. The IR beside it does, if there is any.
pub fn read_for_binary(path: &Path, binary: &Binary) -> Result<UserLaunch> {
    let file = parse(path).with_context(|| cannot_use(path))?;
    // One descriptor of a launch is several arguments of final IR, so the count is left to the emulator.
    match signature_beside(binary, file.args.len()) {
        Some(signature) => launch(file, path, Some(&signature))
            .with_context(|| format!("{} for the kernel in {}", cannot_use(path), signature.source)),
        None => launch(file, path, None).with_context(|| cannot_use(path)),
    }
}

/// Where a kernel's own launch file lies.
pub fn beside(kernel: &Path) -> Option<PathBuf> {
    Some(kernel.with_extension("launch.json")).filter(|path| path.is_file())
}

/// What tells a launch from others of its kernel, without reading its arrays: `grid 8×4, M = 512, N = 256`.
pub fn summary(path: &Path) -> Result<String> {
    const MOST_VALUES: usize = 4;
    let file = parse(path)?;
    let axes = file.grid.iter().rposition(|&size| size != 1).map_or(1, |last| last + 1);
    let mut parts = vec![format!("grid {}", file.grid.iter().take(axes).join("×"))];
    let values = file.args.iter().filter_map(|entry| Some(format!("{} = {}", entry.name, entry.value.as_ref()?)));
    parts.extend(values.take(MOST_VALUES));
    if file.captured.is_some_and(|captured| captured.trial) {
        parts.insert(0, "not the autotuner's choice".into());
    }
    Ok(parts.join(", "))
}

fn cannot_use(path: &Path) -> String {
    format!("cannot use the launch file {}", path.display())
}

fn signature_beside(binary: &Binary, arguments: usize) -> Option<Signature> {
    // The .ttgir is written with the HSACO, whereas a .ttir of that name may be another kernel's.
    for stage in ["ttgir", "ttir"] {
        if let Ok(source) = files::read_text(&binary.path.with_extension(stage))
            && let Ok(module) = ir::parse(source)
            && let Ok(signature) = Signature::of(&module)
            && signature.parameters.len() == arguments
        {
            return Some(signature);
        }
    }
    None
}

fn parse(path: &Path) -> Result<LaunchFile> {
    let source = files::source(path, &read(path, MAX_LAUNCH_BYTES)?);
    let error = match serde_json::from_str(&source.text) {
        Ok(file) => return Ok(file),
        Err(error) => error,
    };
    // Python's `json.dump` writes these words, which are not JSON.
    let line = source.text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    if error.is_syntax() && (line.contains("Infinity") || line.contains("NaN")) {
        bail!("{error}. JSON has no Infinity or NaN: write \"inf\", \"-inf\" or \"nan\", in quotes");
    }
    Err(error.into())
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let metadata = std::fs::metadata(path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= limit, "it has {} bytes, and the limit is {limit}", metadata.len());
    files::note_input(path);
    Ok(std::fs::read(path)?)
}

fn launch(file: LaunchFile, path: &Path, signature: Option<&Signature>) -> Result<UserLaunch> {
    ensure!((1..=3).contains(&file.grid.len()), "`grid` needs one to three numbers");
    ensure!(!file.grid.contains(&0), "`grid` has a zero, so nothing would run");
    let grid = std::array::from_fn(|axis| file.grid.get(axis).copied().unwrap_or(1));
    let mut launch = Launch::new(grid, Vec::new());
    launch.is_sample = file.sample.is_some();
    launch.is_captured = file.captured.is_some();
    launch.workgroups = match (file.workgroups, file.sample) {
        (None, None) => None,
        (Some(ids), None) => Some(workgroups("workgroups", &ids, grid)?),
        (None, Some(ids)) => Some(workgroups("sample", &ids, grid)?),
        (Some(_), Some(_)) => bail!("give `workgroups` or `sample`, not both"),
    };

    let names = file.args.iter().map(|entry| &*entry.name).collect_vec();
    if let Some(name) = names.iter().duplicates().next() {
        bail!("two arguments are named {name:?}");
    }
    let storage_names = file.storages.iter().map(|entry| &*entry.name);
    if let Some(name) = names.iter().copied().chain(storage_names).duplicates().next() {
        bail!("the storage {name:?} shares its name with an argument or another storage");
    }
    let mut warnings = Vec::new();
    for name in file.captured.iter().flat_map(|captured| &captured.uncomputed) {
        warnings.push(format!("`{name}` lacks the result of an earlier launch, which the script never read"));
    }
    if let Some(signature) = signature {
        signature.check_count(&names)?;
        signature.check_order(&names)?;
        // The IR may give one name to all the parts of a descriptor, and `capture` then numbers them.
        if !launch.is_captured {
            warnings.extend(signature.other_names(&names));
        }
    }

    let fields = fields(&file.args)?;
    ensure!(fields.is_empty() || signature.is_none(), "`at` is for a code object that comes without IR");

    let folder = path.parent().unwrap_or(path);
    let mut storages = Storages::read(file.storages, folder)?;
    for (position, entry) in file.args.into_iter().enumerate() {
        let name = entry.name.clone();
        let parameter = signature.map(|signature| &signature.parameters[position]);
        let element = parameter.and_then(|parameter| parameter.element);
        let mut value = value(entry, folder, element, &mut storages).with_context(|| format!("argument {name:?}"))?;
        if let ArgumentValue::Integer(integer) = value
            && parameter.is_some_and(|parameter| parameter.is_float)
        {
            value = ArgumentValue::Float(integer as f64);
        }
        launch.arguments.push(Argument { name, value });
    }
    launch.fields = fields;
    storages.add_to(&mut launch);
    Ok(UserLaunch { launch, warnings })
}

fn fields(arguments: &[ArgumentEntry]) -> Result<Vec<Field>> {
    if arguments.iter().all(|entry| entry.at.is_none() && entry.bytes.is_none()) {
        return Ok(Vec::new());
    }
    let mut fields = Vec::new();
    for ArgumentEntry { name, at, bytes, .. } in arguments {
        let at =
            at.with_context(|| format!("argument {name:?} lacks `at`, which must be given for all or for none"))?;
        ensure!(matches!(bytes, None | Some(1 | 2 | 4 | 8)), "argument {name:?}: `bytes` must be 1, 2, 4 or 8");
        fields.push(Field { at, bytes: *bytes });
    }
    Ok(fields)
}

fn workgroups(field: &str, listed: &[Vec<u32>], grid: [u32; 3]) -> Result<Vec<[u32; 3]>> {
    ensure!(!listed.is_empty(), "`{field}` is empty, so nothing would run. Leave it out to run the whole grid");
    let mut ids = Vec::new();
    for numbers in listed {
        ensure!((1..=3).contains(&numbers.len()), "`{field}` has {numbers:?}, but an id is one to three numbers");
        let id: [u32; 3] = std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0));
        ensure!((0..3).all(|axis| id[axis] < grid[axis]), "`{field}` has {id:?}, which is outside the grid {grid:?}");
        ids.push(id);
    }
    if let Some(id) = ids.iter().duplicates().next() {
        bail!("`{field}` has {id:?} twice");
    }
    Ok(ids)
}

/// Results are written as NAME.npy, which must stay inside the output folder.
fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "_.-".contains(letter));
    ensure!(!name.is_empty() && is_plain, "a name may hold only letters, digits, `_`, `.` and `-`");
    Ok(())
}

fn read_array(path: &Path) -> Result<(Buffer, Dtype)> {
    read(path, MAX_BUFFER_BYTES).and_then(decode_npy).with_context(|| format!("cannot read {path:?}"))
}

/// `element` is the type of what the kernel's argument points to, where that is known.
fn value(
    entry: ArgumentEntry,
    folder: &Path,
    element: Option<Scalar>,
    storages: &mut Storages,
) -> Result<ArgumentValue> {
    check_name(&entry.name)?;
    let describes_array = entry.descriptor.is_some() || entry.order.is_some();
    let file = match (entry.file, entry.value, entry.storage, entry.offset) {
        (Some(file), None, None, None) => file,
        (None, Some(value), None, None) if !describes_array => return scalar(&value),
        (None, None, Some(name), offset) if !describes_array => {
            return storages.view(&name, offset.unwrap_or(0), element);
        }
        _ => bail!(
            "give either `value`, or `file` with an optional `descriptor` and `order`, or `storage` with an optional \
             `offset`"
        ),
    };
    let (mut buffer, dtype) = read_array(&folder.join(&file))?;
    if let Some(element) = element {
        dtype.check_holds(element, &file)?;
    }
    match entry.order {
        Some(order) => npy::rearrange(&mut buffer, order),
        None => ensure!(
            !order_is_ambiguous(&buffer, entry.descriptor.as_ref()),
            "{file} is in Fortran order, as `np.save` writes a transposed array. Add \"order\": \"C\" if the kernel \
             is to find it row by row, or \"order\": \"F\" for column by column, as it is stored"
        ),
    }
    match entry.descriptor {
        Some(descriptor) => describe(buffer, descriptor),
        None => Ok(ArgumentValue::Buffer(buffer)),
    }
}

/// NumPy hides an array's order, so the user may mean its bytes as they lie, or its rows as NumPy prints them.
fn order_is_ambiguous(buffer: &Buffer, descriptor: Option<&DescriptorEntry>) -> bool {
    let long_axes = buffer.shape.iter().filter(|&&size| size > 1).count();
    if !buffer.column_major || long_axes < 2 {
        return false;
    }
    match descriptor {
        None => true,
        // A descriptor says how the bytes lie, unless it gives the array's own shape the strides of rows.
        Some(DescriptorEntry { shape, strides }) => {
            let has_own_shape = shape.as_ref().is_none_or(|shape| *shape == buffer.shape);
            has_own_shape && *strides == Some(npy::strides(&buffer.shape, Order::Rows))
        }
    }
}

pub fn scalar(value: &serde_json::Value) -> Result<ArgumentValue> {
    if let Some(integer) = value.as_i64().or(value.as_u64().map(u64::cast_signed)).or(value.as_bool().map(i64::from)) {
        return Ok(ArgumentValue::Integer(integer));
    }
    // JSON has no numbers for these, and a mask's fill value is often one.
    let not_finite = value.as_str().and_then(|text| text.parse::<f64>().ok()).filter(|number| !number.is_finite());
    match value.as_f64().or(not_finite) {
        Some(number) => Ok(ArgumentValue::Float(number)),
        None => bail!("`value` must be a number or a boolean, or one of \"inf\", \"-inf\" and \"nan\""),
    }
}

fn describe(buffer: Buffer, descriptor: DescriptorEntry) -> Result<ArgumentValue> {
    let shape = descriptor.shape.unwrap_or_else(|| buffer.shape.clone());
    let strides = descriptor.strides.unwrap_or_else(|| npy::strides(&shape, Order::of(&buffer)));
    ensure!(strides.len() == shape.len(), "the descriptor has {} sizes and {} strides", shape.len(), strides.len());
    Ok(ArgumentValue::Descriptor { buffer, shape, strides })
}
