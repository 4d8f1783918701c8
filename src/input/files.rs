//! Reading files within a limit, and remembering which were read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::ir::Source;

const MAX_FILE_BYTES: u64 = 512 << 20;

/// Every file that this process has read as an input, so that no output replaces one.
static INPUTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub(super) fn note_input(path: &Path) {
    if let Ok(path) = path.canonicalize() {
        INPUTS.lock().unwrap_or_else(PoisonError::into_inner).insert(path);
    }
}

/// Whether this process has read the file as an input, under any of its names.
pub fn was_read(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| INPUTS.lock().unwrap_or_else(PoisonError::into_inner).contains(&path))
}

/// Where `export --into` keeps the file of Triton's that it replaces.
pub fn kept_copy(path: &Path) -> PathBuf {
    path.with_added_extension("original")
}

/// A file of a cache entry as Triton wrote it, whether or not `export --into` has replaced it.
pub fn original(path: &Path) -> PathBuf {
    let kept = kept_copy(path);
    if kept.is_file() { kept } else { path.to_owned() }
}

/// A file's bytes, or standard input's for `-`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let too_large = format!("it is larger than {} MiB, which is the limit", MAX_FILE_BYTES >> 20);
        let mut bytes = Vec::new();
        if path == "-" {
            io::stdin().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(path)?;
            note_input(path);
            ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, too_large);
            file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        }
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, too_large);
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_text(path: &Path) -> Result<Arc<Source>> {
    Ok(source(path, &read_bytes(path)?))
}

pub(super) fn source(path: &Path, bytes: &[u8]) -> Arc<Source> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text };
    Source::new(if path == "-" { "<stdin>".into() } else { path.display().to_string() }, text)
}

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// What a folder holds, sorted.
pub fn listing(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map_ok(|entry| entry.path()).collect::<std::io::Result<Vec<_>>>();
    Ok(list().with_context(|| format!("cannot list {}", folder.display()))?.into_iter().sorted().collect())
}
