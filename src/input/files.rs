//! Reading files within a limit, and writing them whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tempfile::NamedTempFile;

use crate::ir::Source;

const MAX_FILE_BYTES: u64 = 512 << 20;

/// A file's bytes, or standard input's for `-`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let too_large = format!("it is larger than {} MiB, which is the limit", MAX_FILE_BYTES >> 20);
        let mut bytes = Vec::new();
        if path == "-" {
            io::stdin().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        } else {
            let file = File::open(path)?;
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

pub fn write_whole(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        // A link's target is what the user means, and a device such as /dev/null cannot be replaced.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if target.exists() && !target.is_file() {
            return Ok(fs::write(&target, bytes)?);
        }
        staged(&target, bytes.as_ref())?.persist(&target)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes files into a folder, making it if need be. None is put in place until all have been written.
pub fn write_all(folder: &Path, files: &[(String, Vec<u8>)]) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let paths: Vec<PathBuf> = files.iter().map(|(name, _)| folder.join(name)).collect();
    let cannot_write = |path: &Path| format!("cannot write {}", path.display());
    let ready =
        paths.iter().zip(files).map(|(path, (_, bytes))| staged(path, bytes).with_context(|| cannot_write(path)));
    for (file, path) in ready.collect::<Result<Vec<_>>>()?.into_iter().zip(&paths) {
        file.persist(path).with_context(|| cannot_write(path))?;
    }
    Ok(paths)
}

fn staged(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    ensure!(!path.is_dir(), "it is a folder");
    let permissions = path.metadata().map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    Ok(file)
}

/// Puts one file in the place of another, at one stroke.
pub fn move_file(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}
