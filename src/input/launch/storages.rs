//! The `storages` of a launch file: memory that several arguments share, or that a buffer holds addresses of.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::dtype::Dtype;
use super::{check_name, order_is_ambiguous, read_array};
use crate::sim::launch::{ArgumentValue, Launch, Storage};
use crate::target::Scalar;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StorageEntry {
    pub name: String,
    file: String,
    /// The IR's name for its elements, where the array's own type does not tell.
    #[serde(rename = "type")]
    element: Option<String>,
    /// Where it lay when the addresses in other storages were taken.
    address: Option<u64>,
    #[serde(default)]
    holds_addresses: bool,
}

/// The storages of one launch file, while its arguments are read.
pub struct Storages {
    entries: Vec<StorageEntry>,
    dtypes: Vec<Dtype>,
    storages: Vec<Storage>,
}

impl Storages {
    pub fn read(entries: Vec<StorageEntry>, folder: &Path) -> Result<Storages> {
        let mut dtypes = Vec::new();
        let mut storages = Vec::new();
        for entry in &entries {
            let (storage, dtype) = read_one(entry, folder).with_context(|| format!("storage {:?}", entry.name))?;
            storages.push(storage);
            dtypes.push(dtype);
        }
        let storages = Storages { entries, dtypes, storages };
        storages.check_addresses()?;
        Ok(storages)
    }

    fn check_addresses(&self) -> Result<()> {
        let mut placed = Vec::new();
        for (entry, storage) in self.entries.iter().zip(&self.storages) {
            if let Some(start) = entry.address {
                ensure!(start != 0, "storage {:?} has the address 0, which is the null pointer", entry.name);
                placed.push((start, start.saturating_add(storage.buffer.bytes.len() as u64), &entry.name));
            }
        }
        placed.sort();
        for ((_, end, one), (start, _, other)) in placed.iter().tuple_windows() {
            ensure!(end <= start, "the storages {one:?} and {other:?} overlap at their addresses: make them one");
        }
        Ok(())
    }

    /// An argument that points `offset` bytes into a storage. `element` is what the kernel reads there, if known.
    pub fn view(&mut self, name: &str, offset: u64, element: Option<Scalar>) -> Result<ArgumentValue> {
        let index = self.entries.iter().position(|entry| entry.name == name);
        let index = index.with_context(|| format!("`storages` has none named {name:?}"))?;
        let entry = &self.entries[index];
        let storage = &mut self.storages[index];
        let length = storage.buffer.bytes.len();
        ensure!(offset <= length as u64, "its offset is {offset} bytes, and {name:?} has only {length}");
        if let Some(element) = element
            && entry.element.is_none()
        {
            self.dtypes[index].check_holds(element, &entry.file)?;
            storage.element = element;
        }
        Ok(ArgumentValue::Address { storage: index, offset })
    }

    /// Gives the storages to a launch that has all its arguments.
    pub fn add_to(self, launch: &mut Launch) {
        launch.storages = self.storages;
        launch.relocate_addresses();
    }
}

fn read_one(entry: &StorageEntry, folder: &Path) -> Result<(Storage, Dtype)> {
    check_name(&entry.name)?;
    let (buffer, dtype) = read_array(&folder.join(&entry.file))?;
    ensure!(!order_is_ambiguous(&buffer, None), "{} is in Fortran order: save it flat, as it lies", entry.file);
    let element = match &entry.element {
        Some(name) => name.parse().ok().with_context(|| format!("{name:?} is no type of the IR, as `bf16` is"))?,
        None => dtype.scalar(),
    };
    dtype.check_holds(element, &entry.file)?;
    let StorageEntry { holds_addresses, address, .. } = *entry;
    Ok((Storage { name: entry.name.clone(), element, buffer, holds_addresses, address }, dtype))
}
