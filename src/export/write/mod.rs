//! Writes users' folders. Every file appears whole or not at all, and replaces nothing that is the user's.
//!
//! A file may be replaced only if wavepong wrote it and nobody has changed it since, which its checksum tells. Even
//! then it stays if this process has read it, or if it belongs to an entry of Triton's cache.

mod checksums;
mod unrecorded;

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use checksums::with_checksums;
use checksums::{Author, Checksums};
use tempfile::NamedTempFile;

use crate::input;

/// A file's name within its folder, and its contents.
pub type NamedFile = (String, Vec<u8>);

/// Writes the one file that the user named.
pub fn write_whole(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if is_stream(path) {
        let written = File::options().append(true).open(path).and_then(|mut stream| stream.write_all(bytes.as_ref()));
        return written.with_context(|| cannot_write(path));
    }
    // Whoever names a link means its target.
    let target = if path.is_symlink() { path.canonicalize().with_context(|| cannot_write(path))? } else { path.into() };
    ensure!(!target.is_dir(), "{}: it is a folder", cannot_write(path));
    let name = target.file_name().and_then(|name| name.to_str());
    let name = name.with_context(|| format!("{}: give a file name in UTF-8", cannot_write(path)))?;
    let folder = target.parent().unwrap_or(&target);
    write_guarded(folder, &[(name.to_owned(), bytes.as_ref().to_vec())], "name another file")?;
    Ok(())
}

/// Writes files into a folder, making it if need be. If one of them is refused, none is written.
pub fn write_all(folder: &Path, files: &[NamedFile]) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    write_guarded(folder, files, "choose another folder")
}

/// Replaces files whoever wrote them. The caller must keep a copy of each.
pub fn replace_all(folder: &Path, files: &[NamedFile]) -> Result<Vec<PathBuf>> {
    // All are written under temporary names first, so that a full disk leaves the old set complete.
    let mut ready = Vec::new();
    for (name, bytes) in files {
        let path = folder.join(name);
        ready.push((staged(&path, bytes).with_context(|| cannot_write(&path))?, path));
    }
    let mut paths = Vec::new();
    for (file, path) in ready {
        file.persist(&path).with_context(|| cannot_write(&path))?;
        paths.push(path);
    }
    Ok(paths)
}

/// Puts one file in the place of another, at one stroke.
pub fn move_file(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Makes `path` another name of a file with the same contents. Where there are no hard links, it stays a copy.
pub fn link_to_twin(path: &Path, twin: &Path) {
    let link = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |link| fs::hard_link(twin, link));
    if let Ok(link) = link {
        let _ = link.persist(path);
    }
}

fn write_guarded(folder: &Path, files: &[NamedFile], way_on: &str) -> Result<Vec<PathBuf>> {
    let _lock = lock(folder);
    let checksums = Checksums::of_folder(folder);
    let mut refusals = Vec::new();
    for (name, bytes) in files {
        refuse_cache_entry(folder, name, way_on)?;
        let path = folder.join(name);
        if let Some(reason) = reason_to_keep(&path, bytes, &checksums)? {
            refusals.push(format!("{}: {reason}", path.display()));
        }
    }
    match &refusals[..] {
        [] => {}
        [only] => bail!("will not replace {only}. Nothing was written: {way_on}, or move that file away"),
        several => bail!(
            "will not replace these files:\n  {}\nNothing was written: {way_on}, or move those files away",
            several.join("\n  ")
        ),
    }
    let paths = replace_all(folder, files)?;
    checksums.record(files);
    Ok(paths)
}

/// Why what lies at `path` must not give way to `new`.
fn reason_to_keep(path: &Path, new: &[u8], checksums: &Checksums) -> Result<Option<&'static str>> {
    let Ok(existing) = path.symlink_metadata() else {
        return Ok(None);
    };
    if existing.is_dir() {
        return Ok(Some("it is a folder"));
    }
    if !existing.is_file() {
        return Ok(Some("it is a link or a device"));
    }
    let old = fs::read(path).with_context(|| format!("cannot tell who wrote {}", path.display()))?;
    // Nothing would be lost. Scripts often make an empty file first, with `mktemp`.
    if old.is_empty() || old == new {
        return Ok(None);
    }
    let author = checksums.author(path, &old);
    // Compiling a kernel into its own folder reads the metadata that the last compilation left there.
    let is_our_metadata = author == Author::Wavepong && path.extension().is_some_and(|ending| ending == "json");
    if input::was_read(path) && !is_our_metadata {
        return Ok(Some("it is an input"));
    }
    Ok(match author {
        Author::Wavepong => None,
        Author::Edited => Some("it has been changed since wavepong wrote it"),
        Author::Unknown => Some("wavepong has no record of writing it"),
    })
}

/// Triton lists the files `NAME.*` of an entry in `__grp__NAME.json`, and loads them with no checksum.
fn refuse_cache_entry(folder: &Path, name: &str, way_on: &str) -> Result<()> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    ensure!(
        !name.starts_with("__grp__") && !folder.join(format!("__grp__{stem}.json")).exists(),
        "will not write {}: it belongs to an entry of Triton's cache. Nothing was written: {way_on}, or use \
         `wavepong export --into`, which keeps Triton's files",
        folder.join(name).display()
    );
    Ok(())
}

/// Makes processes that write one folder take turns, where its file system has locks.
fn lock(folder: &Path) -> Option<File> {
    let handle = File::open(folder.join(".")).ok()?;
    handle.lock().ok()?;
    Some(handle)
}

/// A device, a pipe, or whatever the shell has connected a descriptor to.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|prefix| path.starts_with(prefix));
    is_descriptor || path.metadata().is_ok_and(|existing| !existing.is_file() && !existing.is_dir())
}

fn staged(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let permissions = path.metadata().map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    Ok(file)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
