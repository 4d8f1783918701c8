//! An HSACO and the metadata beside it.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Metadata;
use super::settings::parse_arch;
use crate::codegen::Artifact;
use crate::codegen::object::CodeObject;
use crate::ir::Version;
use crate::passes::Options;

#[derive(Clone, Debug)]
pub struct Binary {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub metadata: Metadata,
}

impl Binary {
    /// The code with all that a launch needs. It has no LLVM IR.
    pub fn artifact(&self) -> Result<Artifact> {
        let object = CodeObject::read(&self.bytes).with_context(|| format!("cannot read {}", self.path.display()))?;
        let arch = parse_arch(&object.processor).map_err(anyhow::Error::msg)?;
        let lds_bytes = self.metadata.shared.with_context(|| {
            let json = self.path.with_extension("json");
            format!("an HSACO does not say how much LDS it needs: give `shared`, in bytes, in {}", json.display())
        })?;
        let num_warps =
            self.metadata.settings.num_warps.unwrap_or(object.metadata.max_threads as usize / arch.warp_size());
        super::validate(&Options { num_warps, ..Options::new(arch, Version::NEWEST) })?;
        let name = object.metadata.name.clone();
        Ok(Artifact { name, arch, num_warps, llvm_ir: String::new(), hsaco: self.bytes.clone(), object, lds_bytes })
    }
}
