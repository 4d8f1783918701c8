//! The files of Triton's own build that lie beside a kernel, or that the user's Triton makes on request.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::back_end::Order;
use super::{Binary, Kernel, Metadata, Settings, original, read_text};
use crate::ir;
use crate::passes::Options;

#[derive(Clone, Debug)]
pub struct TritonFiles {
    /// The options that Triton built with.
    pub options: Options,
    entry: Entry,
}

#[derive(Clone, Debug)]
enum Entry {
    /// Any file of the entry. The others differ in their extension.
    At(PathBuf),
    Ordered(Arc<Order>),
}

impl TritonFiles {
    /// `None` if there is no HSACO beside the kernel, or only one that wavepong compiled.
    pub(super) fn beside(kernel: &Path, options: Options) -> Option<TritonFiles> {
        let files = TritonFiles { options, entry: Entry::At(kernel.to_owned()) };
        if !files.path("hsaco").ok()?.is_file() {
            return None;
        }
        // Metadata that cannot be read is reported when the build is asked for.
        let is_ours = files.metadata().is_ok_and(|metadata| metadata.fields.contains_key("wavepong_version"));
        (!is_ours).then_some(files)
    }

    pub(super) fn ordered(order: Order, options: Options) -> TritonFiles {
        TritonFiles { options, entry: Entry::Ordered(Arc::new(order)) }
    }

    /// Triton's own file, whether or not the entry has been patched.
    fn path(&self, extension: &str) -> Result<PathBuf> {
        let any_file = match &self.entry {
            Entry::At(path) => path,
            Entry::Ordered(order) => order.file()?,
        };
        Ok(original(&any_file.with_extension(extension)))
    }

    fn metadata(&self) -> Result<Metadata> {
        let path = self.path("json")?;
        if !path.is_file() {
            return Ok(Metadata::default());
        }
        Metadata::parse(&*read_text(&path)?)
    }

    pub fn binary(&self) -> Result<Binary> {
        Binary::read(&self.path("hsaco")?, self.metadata()?)
    }

    /// Triton's schedule; `None` if the entry has no `.ttgir`.
    pub fn ttgir(&self) -> Option<Result<Kernel>> {
        match self.path("ttgir") {
            Ok(path) if path.is_file() => Some(self.read_kernel(path)),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        }
    }

    fn read_kernel(&self, path: PathBuf) -> Result<Kernel> {
        let module = ir::parse(read_text(&path)?)?;
        Kernel::new(module, Some(path), &Settings::default(), &self.metadata()?.settings)
    }
}
