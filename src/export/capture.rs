//! Writes captured launches: each is a folder with the files of Triton's cache entry and a launch file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::write::{NamedFile, link_to_twin, write_all};
use crate::input::launch::{Captured, encode_npy};
use crate::input::{Metadata, listing, read_bytes};
use crate::sim::launch::{ArgumentValue, Buffer, Launch};
use crate::sim::memory::Memory;
use crate::text::file_stem;

/// Smaller arrays are never shared, so that they can be edited one launch at a time.
const SHARED_BYTES: usize = 1 << 20;

/// The Python package sets it in the metadata of a kernel whose schedule it has changed.
const RESCHEDULED_FIELD: &str = "wavepong_rescheduled";

/// Writes the launches of one run of a script.
#[derive(Default)]
pub struct CaptureWriter {
    /// The large files that it has written, by their hash. An autotuner gives every configuration the same inputs.
    large_files: FxHashMap<u128, PathBuf>,
    folders: FxHashSet<PathBuf>,
}

impl CaptureWriter {
    /// Returns the launch's folder. `kernel` is any file of Triton's entry, and `key` tells the launch from all others.
    pub fn write(
        &mut self,
        root: &Path,
        kernel: &Path,
        key: &str,
        launch: Option<(&Launch, Captured)>,
    ) -> Result<PathBuf> {
        let stem = kernel.file_stem().unwrap_or_default().to_string_lossy();
        // The IR from before a plan or a mend would open with Triton's own schedule, which is not the one that ran.
        let is_rescheduled = Metadata::beside(kernel)?.fields.contains_key(RESCHEDULED_FIELD);
        let mut files = Vec::new();
        for path in listing(kernel.parent().unwrap_or(kernel))? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if is_rescheduled && [".source", ".ttir", ".glir"].iter().any(|ending| name.ends_with(ending)) {
                continue;
            }
            // The group file is left behind: it would send Triton to the cache that this is a copy of.
            if name.starts_with(&format!("{stem}.")) && path.is_file() && !name.ends_with(".launch.json") {
                files.push((name.into_owned(), read_bytes(&path)?));
            }
        }
        if let Some((launch, captured)) = launch {
            let text = launch_file(launch, captured, &mut files);
            files.push((format!("{stem}.launch.json"), text.into_bytes()));
        }
        let folder = folder_for(root, &format!("{}-{}", file_stem(&stem), file_stem(key)))?;
        // A trial is written again when the autotuner chooses it, and only its launch file then differs.
        if !self.folders.insert(folder.clone()) {
            files.retain(|(name, _)| name.ends_with(".launch.json"));
        }
        let paths = write_all(&folder, &files)?;
        for ((_, bytes), path) in files.iter().zip(paths).filter(|((_, bytes), _)| bytes.len() >= SHARED_BYTES) {
            let twin = self.large_files.entry(xxh3_128(bytes)).or_insert(path.clone());
            if *twin != path {
                link_to_twin(&path, twin);
            }
        }
        Ok(folder)
    }
}

/// Folders are numbered in the order of their launches. One that an earlier run made for this launch is used again.
fn folder_for(root: &Path, name: &str) -> Result<PathBuf> {
    fs::create_dir_all(root).with_context(|| format!("cannot make the folder {}", root.display()))?;
    let mut last = 0;
    for path in listing(root)? {
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some((number, rest)) = own_name.split_once('-')
            && let Ok(number) = number.parse::<u32>()
        {
            if rest == name {
                return Ok(path);
            }
            last = last.max(u64::from(number));
        }
    }
    Ok(root.join(format!("{:04}-{name}", last + 1)))
}

/// The text of a launch file, whose arrays are added to `files`.
fn launch_file(launch: &Launch, captured: Captured, files: &mut Vec<NamedFile>) -> String {
    let mut add = |name: &str, buffer: &Buffer| {
        files.push((format!("{name}.npy"), encode_npy(buffer)));
        format!("{name}.npy")
    };
    let mut args = Vec::new();
    for argument in &launch.arguments {
        let name = &argument.name;
        args.push(match &argument.value {
            ArgumentValue::Integer(value) => json!({"name": name, "value": value}),
            ArgumentValue::Float(value) if value.is_finite() => json!({"name": name, "value": value}),
            ArgumentValue::Float(value) => json!({"name": name, "value": value.to_string().to_lowercase()}),
            ArgumentValue::Buffer(buffer) => json!({"name": name, "file": add(name, buffer)}),
            ArgumentValue::Descriptor { buffer, shape, strides } => {
                json!({"name": name, "file": add(name, buffer), "descriptor": {"shape": shape, "strides": strides}})
            }
            ArgumentValue::Address { storage, offset } => {
                json!({"name": name, "storage": launch.storages[*storage].name, "offset": offset})
            }
        });
    }
    let mut storages = Vec::new();
    for (index, storage) in launch.storages.iter().enumerate() {
        let name = &storage.name;
        let mut entry = json!({"name": name, "file": add(name, &storage.buffer), "type": storage.element.to_string()});
        if storage.address.is_some() {
            entry["address"] = Memory::address(launch.storage_position(index)).into();
        }
        if storage.holds_addresses {
            entry["holds_addresses"] = true.into();
        }
        storages.push(entry);
    }

    let mut fields = vec![format!("\"grid\": {}", json!(launch.grid))];
    if let Some(ids) = &launch.workgroups {
        fields.push(format!("\"sample\": {}", json!(ids)));
    }
    fields.push(one_to_a_line("args", &args));
    if !storages.is_empty() {
        fields.push(one_to_a_line("storages", &storages));
    }
    fields.push(format!("\"captured\": {}", json!(captured)));
    format!("{{\n  {}\n}}\n", fields.join(",\n  "))
}

fn one_to_a_line(field: &str, items: &[Value]) -> String {
    let lines: Vec<String> = items.iter().map(|item| format!("\n    {item}")).collect();
    format!("\"{field}\": [{}\n  ]", lines.join(","))
}
