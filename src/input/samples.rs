//! The kernels that are built into the program.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use itertools::Itertools;

use super::{Kernel, Metadata, Settings, files};
use crate::ir::{self, Source};

static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples");

/// Where a path is expected, `sample:NAME` is a sample.
pub const PREFIX: &str = "sample:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub name: &'static str,
    /// What it is there to show.
    pub summary: &'static str,
}

const SAMPLES: [(&str, &str); 18] = [
    ("four-cluster", "256×256×64 GEMM, 8 warps: the dot in four slices"),
    ("two-cluster", "256×128×64 GEMM, 8 warps: two slices, and Triton 3.5's race"),
    ("one-cluster", "128×128×64 GEMM, 4 warps: priorities alone"),
    ("transpose-both", "both operands transposed in registers on their way to LDS"),
    ("ragged", "masked edges, a bias and a ReLU"),
    ("declined-tile", "no pingpong: the tile is too small for 8 warps"),
    ("declined-spill", "no pingpong: 16×16 MFMA with kpack 2 would spill"),
    ("one-stage", "no pipeline, so the matrix unit waits for memory"),
    ("persistent", "each workgroup walks several tiles in one flat loop"),
    ("attention", "two dots and a running softmax, two stages"),
    ("chained-dot", "attention at four stages: the chained-dot schedule"),
    ("chained-dot-async", "the same with direct-to-LDS copies"),
    ("async-three-stages", "GEMM with three buffers of async copies"),
    ("async-two-step", "scaled fp4 GEMM: the two-step schedule"),
    ("fp8", "256×256×128 fp8 GEMM"),
    ("rdna3", "WMMA, with 32 lanes to a warp"),
    ("gluon-stages", "Gluon GEMM: four stages written by hand, over one buffer"),
    ("gluon-late-wait", "Gluon GEMM with async copies: its wait stands a stage too late"),
];

pub fn all() -> Vec<Sample> {
    SAMPLES.iter().map(|&(name, summary)| Sample { name, summary }).collect()
}

pub fn find(name: &str) -> Result<Sample> {
    let names = || SAMPLES.iter().map(|(name, _)| name).join(", ");
    all()
        .into_iter()
        .find(|sample| sample.name == name)
        .with_context(|| format!("there is no sample `{name}`; they are {}", names()))
}

/// The sample that a path of the form `sample:NAME` names.
pub fn at(path: &Path) -> Result<Option<Sample>> {
    path.to_str().and_then(|path| path.strip_prefix(PREFIX)).map(find).transpose()
}

/// The text of a Python file that the samples' locations name.
pub fn python(name: &str) -> Option<&'static str> {
    FOLDER.get_file(name)?.contents_utf8()
}

impl Sample {
    pub fn kernel(&self, flags: &Settings) -> Result<Kernel> {
        let (source, recorded) = self.read()?;
        Ok(Kernel { is_sample: true, ..Kernel::new(ir::parse(source)?, None, flags, &recorded)? })
    }

    /// Its TTIR or GLIR, and the options that go with it.
    pub fn read(&self) -> Result<(Arc<Source>, Settings)> {
        Ok((self.file(&["ttir", "glir"])?, Metadata::parse(&*self.file(&["json"])?)?.settings))
    }

    fn file(&self, extensions: &[&str]) -> Result<Arc<Source>> {
        let mut in_folder = FOLDER.get_dir(self.name).into_iter().flat_map(Dir::files);
        let file = in_folder.find(|file| extensions.contains(&&*files::extension(file.path())));
        let file = file.with_context(|| format!("the sample {} has no .{}", self.name, extensions[0]))?;
        Ok(files::source(Path::new(&format!("{PREFIX}{}", self.name)), file.contents()))
    }
}
