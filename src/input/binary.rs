//! An HSACO and the metadata beside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::settings::{Settings, parse_arch, refuse_changes, validate};
use super::{Metadata, kept_copy, read_bytes};
use crate::codegen::Artifact;
use crate::codegen::object::CodeObject;
use crate::ir::Source;
use crate::passes::Options;

#[derive(Clone, Debug)]
pub struct Binary {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub metadata: Metadata,
    pub(super) flags: Settings,
}

impl Binary {
    /// The field of the metadata that holds the [recorded source](Binary::recorded_source).
    pub const SOURCE_FIELD: &str = "wavepong_source";

    /// An HSACO's file, with no flags to hold it against.
    pub fn read(path: &Path, metadata: Metadata) -> Result<Binary> {
        Ok(Binary { path: path.to_owned(), bytes: read_bytes(path)?, metadata, flags: Settings::default() })
    }

    /// Whether wavepong built it, by `compile` or into a patched cache entry.
    pub fn is_ours(&self) -> bool {
        self.metadata.fields.contains_key("wavepong_version") || kept_copy(&self.path).is_file()
    }

    /// The IR that `compile` built it from, which says what its arguments mean.
    pub fn recorded_source(&self) -> Option<Arc<Source>> {
        let text = self.metadata.fields.get(Binary::SOURCE_FIELD)?.as_str()?;
        Some(Source::new(format!("`{}` in {}", Binary::SOURCE_FIELD, self.path.with_extension("json").display()), text))
    }

    /// The code with all that a launch needs. It has no LLVM IR.
    pub fn artifact(&self) -> Result<Artifact> {
        let object = CodeObject::read(&self.bytes).with_context(|| format!("cannot read {}", self.path.display()))?;
        ensure!(
            self.flags.plan.is_none(),
            "{} is machine code, so it cannot take --plan: pass the kernel's .ttir or .ttgir instead",
            self.path.display()
        );
        let arch = parse_arch(&object.processor).map_err(anyhow::Error::msg)?;
        let lds_bytes = self.metadata.shared.with_context(|| {
            let json = self.path.with_extension("json");
            format!("an HSACO does not say how much LDS it needs: give `shared`, in bytes, in {}", json.display())
        })?;
        let num_warps =
            self.metadata.settings.num_warps.unwrap_or(object.metadata.max_threads as usize / arch.warp_size());
        let known = Settings { arch: Some(arch), num_warps: Some(num_warps), ..self.metadata.settings.or(&self.flags) };
        let made = known.options();
        validate(&Options { num_warps, ..Options::new(arch, made.rules) })?;
        // Other rules would move the defaults of options that no flag names.
        let wanted = Settings { rules: known.rules, ..self.flags.or(&known) }.options();
        refuse_changes(&self.path.display().to_string(), None, &made, &wanted)?;
        let name = object.metadata.name.clone();
        Ok(Artifact { name, arch, num_warps, llvm_ir: String::new(), hsaco: self.bytes.clone(), object, lds_bytes })
    }
}
