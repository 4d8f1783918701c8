//! Putting our HSACO where the user's own Triton program will load it, and taking it out again.
//!
//! On a cache hit Triton reads `NAME.hsaco` and `NAME.json` back with no checksum.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::Variant;
use super::gemm::tile;
use crate::export::write::{move_file, replace_all};
use crate::input::{self, Binary, Metadata};
use crate::ir::{self, Module};

const PATCHED: [&str; 2] = ["hsaco", "json"];
/// The fields of the metadata that a launch takes from the binary's build.
const LAUNCH_FIELDS: [&str; 3] = ["name", "num_warps", "shared"];

/// One kernel's folder in Triton's cache.
pub struct CacheEntry {
    folder: PathBuf,
    stem: String,
}

impl CacheEntry {
    pub fn open(folder: &Path) -> Result<CacheEntry> {
        let files = input::listing(folder)?;
        let stems = files.iter().filter_map(|file| file.file_name()?.to_str()?.strip_suffix(".hsaco")).collect_vec();
        let [stem] = stems[..] else {
            bail!("{} holds {} .hsaco files; an entry of Triton's cache holds one", folder.display(), stems.len())
        };
        Ok(CacheEntry { folder: folder.to_owned(), stem: stem.to_owned() })
    }

    fn name(&self, extension: &str) -> String {
        format!("{}.{extension}", self.stem)
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(self.name(extension))
    }

    fn kept(&self, extension: &str) -> PathBuf {
        input::kept_copy(&self.path(extension))
    }

    /// Triton's own file, whether or not the entry has been patched before.
    fn original(&self, extension: &str) -> PathBuf {
        input::original(&self.path(extension))
    }

    pub fn patch(&self, variant: &Variant) -> Result<()> {
        let (path, metadata) = (self.original("hsaco"), Metadata::parse(&*input::read_text(&self.original("json"))?)?);
        let mut fields = metadata.fields.clone();
        let original = Binary::read(&path, metadata)?.artifact()?;
        let fit = variant.check_replaces(&original).and_then(|()| self.check_fit(variant));
        fit.with_context(|| format!("the kernel in {} is another one", self.folder.display()))?;
        fields.extend(LAUNCH_FIELDS.map(|name| (name.to_owned(), variant.metadata[name].clone())));
        // The originals are safe before anything is replaced.
        let mut copies = Vec::new();
        for extension in PATCHED {
            let name = input::kept_copy(Path::new(&self.name(extension))).display().to_string();
            copies.push((name, input::read_bytes(&self.original(extension))?));
        }
        replace_all(&self.folder, &copies)?;
        let files =
            [(self.name("hsaco"), variant.artifact.hsaco.clone()), (self.name("json"), serde_json::to_vec(&fields)?)];
        replace_all(&self.folder, &files)?;
        Ok(())
    }

    pub fn restore(&self) -> Result<()> {
        let kept = PATCHED.into_iter().filter(|extension| self.kept(extension).exists()).collect_vec();
        ensure!(!kept.is_empty(), "{} has not been patched: it holds no .original files", self.folder.display());
        kept.into_iter().try_for_each(|extension| move_file(&self.kept(extension), &self.path(extension)))
    }

    /// The HSACO that Triton would load instead of this entry's. A cache that was copied still names the old place.
    pub fn loaded_instead(&self) -> Option<PathBuf> {
        let group = input::read_bytes(&self.folder.join(format!("__grp__{}", self.name("json")))).ok()?;
        let group: Value = serde_json::from_slice(&group).ok()?;
        let named = PathBuf::from(group["child_paths"][self.name("hsaco")].as_str()?);
        (named.canonicalize().ok() != self.path("hsaco").canonicalize().ok()).then_some(named)
    }

    /// The user's program will pass the arguments, and compute the grid, that suit Triton's kernel.
    fn check_fit(&self, variant: &Variant) -> Result<()> {
        let Some(path) = ["ttir", "ttgir"].map(|stage| self.path(stage)).into_iter().find(|path| path.is_file()) else {
            return Ok(());
        };
        let (ours, theirs) = (&*variant.module, &ir::parse(input::read_text(&path)?)?);
        let [our_tile, their_tile] = [ours, theirs].map(|module| tile(module).map(|tile| tile[..2].iter().join("×")));
        if let (Some(ours), Some(theirs)) = (our_tile, their_tile) {
            ensure!(ours == theirs, "its grid is made for tiles of {theirs}, not {ours}");
        }
        let parameters = ours.arguments(ours.kernel()?).iter().zip(theirs.arguments(theirs.kernel()?));
        for (number, (&our, &their)) in (1..).zip(parameters) {
            ensure!(
                ours.ty(our) == theirs.ty(their),
                "its argument {number} is {}, not {}",
                theirs.ty(their),
                ours.ty(our)
            );
            let hint =
                |module: &Module, parameter, name| module.argument_attrs(parameter).and_then(|attrs| attrs.int(name));
            for name in ["tt.divisibility", "tt.pointer_range"] {
                let assumed = hint(ours, our, name);
                ensure!(
                    assumed.is_none() || assumed == hint(theirs, their, name),
                    "its argument {number} does not promise the {name} that this kernel relies on"
                );
            }
        }
        Ok(())
    }
}
