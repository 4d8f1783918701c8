//! The record of what wavepong has written: a checksum for each file's name.
//!
//! A kernel's files are recorded in its `NAME.json`, so that they are exactly those of a Triton cache entry. All
//! others are recorded in a hidden file of their folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{NamedFile, replace_all, unrecorded};

const HIDDEN_FILE: &str = ".wavepong-written";
const METADATA_FIELD: &str = "wavepong_checksums";

type ByName = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Wavepong,
    /// Wavepong wrote a file of this name, with other contents.
    Edited,
    Unknown,
}

pub struct Checksums {
    folder: PathBuf,
    hidden: ByName,
}

impl Checksums {
    /// A record that is missing or damaged vouches for nothing.
    pub fn of_folder(folder: &Path) -> Checksums {
        let bytes = fs::read(folder.join(HIDDEN_FILE)).unwrap_or_default();
        Checksums { folder: folder.to_owned(), hidden: serde_json::from_slice(&bytes).unwrap_or_default() }
    }

    /// Who wrote `contents`, which lie at `path` in this folder.
    pub fn author(&self, path: &Path, contents: &[u8]) -> Author {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let metadata_path = path.with_extension("json");
        let metadata = fs::read(&metadata_path).ok().and_then(|bytes| Metadata::parse(&bytes));

        let mut matches = Vec::new();
        if let Some(recorded) = self.hidden.get(&*name) {
            matches.push(*recorded == checksum(contents));
        }
        if let Some(metadata) = &metadata
            && let Some(recorded) = metadata.checksums.get(&*name)
        {
            let actual = if path == metadata_path { fields_checksum(&metadata.fields) } else { checksum(contents) };
            matches.push(*recorded == actual);
        }

        if matches.contains(&true) {
            Author::Wavepong
        } else if !matches.is_empty() {
            Author::Edited
        } else if metadata.is_none() && unrecorded::is_ours(path, contents) {
            Author::Wavepong
        } else {
            Author::Unknown
        }
    }

    /// Adds files that have just been written.
    pub fn record(self, files: &[NamedFile]) {
        let mut in_metadata = ByName::new();
        for (name, bytes) in files {
            if name.ends_with(".json")
                && let Some(metadata) = Metadata::parse(bytes)
            {
                in_metadata.extend(metadata.checksums);
            }
        }
        let mut hidden = self.hidden.clone();
        hidden.retain(|name, _| self.folder.join(name).exists());
        for (name, bytes) in files {
            if !in_metadata.contains_key(name) {
                hidden.insert(name.clone(), checksum(bytes));
            }
        }
        if hidden != self.hidden {
            let text = format!("{:#}\n", Value::from_iter(hidden));
            // In a shared folder the record may be another user's. The output is complete without it, and at worst
            // the next write is refused.
            let _ = replace_all(&self.folder, &[(HIDDEN_FILE.to_owned(), text.into_bytes())]);
        }
    }
}

/// A kernel's files followed by their `STEM.json`, which holds `metadata` and the checksums of all of them.
pub fn with_checksums(mut files: Vec<NamedFile>, stem: &str, mut metadata: Value) -> Vec<NamedFile> {
    let own_name = format!("{stem}.json");
    let mut checksums: ByName = files.iter().map(|(name, bytes)| (name.clone(), checksum(bytes))).collect();
    checksums.insert(own_name.clone(), fields_checksum(&metadata));
    metadata[METADATA_FIELD] = Value::from_iter(checksums);
    files.push((own_name, format!("{metadata:#}\n").into_bytes()));
    files
}

/// A `NAME.json` that has checksums, taken apart.
struct Metadata {
    checksums: ByName,
    fields: Value,
}

impl Metadata {
    fn parse(bytes: &[u8]) -> Option<Metadata> {
        // Traces are JSON too, and long.
        if !str::from_utf8(bytes).ok()?.contains(METADATA_FIELD) {
            return None;
        }
        let mut fields: Map<String, Value> = serde_json::from_slice(bytes).ok()?;
        let checksums = serde_json::from_value(fields.shift_remove(METADATA_FIELD)?).ok()?;
        Some(Metadata { checksums, fields: fields.into() })
    }
}

/// A file cannot hold the checksum of its own bytes, so that of `NAME.json` covers its other fields.
fn fields_checksum(fields: &Value) -> String {
    checksum(fields.to_string().as_bytes())
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}
