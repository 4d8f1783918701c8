//! The files of Triton's own build that lie beside a kernel.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Binary, Kernel, Metadata, Settings, original, read_text};
use crate::ir;
use crate::passes::Options;

#[derive(Clone, Debug)]
pub struct TritonFiles {
    /// The options that Triton built with.
    pub options: Options,
    /// Any file of the entry. The others differ in their extension.
    kernel: PathBuf,
}

impl TritonFiles {
    /// `None` if there is no HSACO beside the kernel, or only one that wavepong compiled.
    pub(super) fn beside(kernel: &Path, options: Options) -> Option<TritonFiles> {
        let files = TritonFiles { options, kernel: kernel.to_owned() };
        if !files.path("hsaco").is_file() {
            return None;
        }
        // Metadata that cannot be read is reported when the build is asked for.
        let is_ours = files.metadata().is_ok_and(|metadata| metadata.fields.contains_key("wavepong_version"));
        (!is_ours).then_some(files)
    }

    /// Triton's own file, whether or not the entry has been patched.
    fn path(&self, extension: &str) -> PathBuf {
        original(&self.kernel.with_extension(extension))
    }

    fn metadata(&self) -> Result<Metadata> {
        let path = self.path("json");
        if !path.is_file() {
            return Ok(Metadata::default());
        }
        Metadata::parse(&*read_text(&path)?)
    }

    pub fn binary(&self) -> Result<Binary> {
        Binary::read(&self.path("hsaco"), self.metadata()?)
    }

    /// Triton's schedule; `None` if the entry has no `.ttgir`.
    pub fn ttgir(&self) -> Option<Result<Kernel>> {
        let path = self.path("ttgir");
        if !path.is_file() {
            return None;
        }
        Some(self.read_kernel(path))
    }

    fn read_kernel(&self, path: PathBuf) -> Result<Kernel> {
        let module = ir::parse(read_text(&path)?)?;
        Kernel::new(module, Some(path), &Settings::default(), &self.metadata()?.settings)
    }
}
