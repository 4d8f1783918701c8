//! A kernel that the user's Triton has compiled.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::analysis::global::GlobalUse;
use crate::evaluate::Code;
use crate::input::{self, Binary, Input, Kernel, Metadata, Settings};
use crate::sim::machine::Program;

pub struct Entry {
    /// The machine code runs even where its IR has an op that we cannot read.
    pub kernel: Result<Kernel, String>,
    /// `None` for an NVIDIA GPU.
    pub binary: Option<Binary>,
    /// A launch on a real GPU is recorded even if its machine code cannot be read.
    code: Result<Arc<Code>, String>,
}

impl Entry {
    pub fn open(metadata: &Path) -> Result<Entry> {
        let kernel = read_kernel(metadata).map_err(|error| format!("{error:#}"));
        let hsaco = metadata.with_extension("hsaco");
        if !hsaco.is_file() {
            return Ok(Entry { kernel, binary: None, code: Err("the kernel was not compiled for an AMD GPU".into()) });
        }
        let binary = Binary::read(&hsaco, Metadata::beside(&hsaco)?)?;
        let code = binary.artifact().map_err(|error| format!("{error:#}")).map(|artifact| {
            let mut program = Program::new(&artifact);
            if let Ok(kernel) = &kernel {
                program = program.with_parameters(&kernel.module);
            }
            Arc::new(Code { artifact, program, module: None })
        });
        Ok(Entry { kernel, binary: Some(binary), code })
    }

    pub fn code(&self) -> Result<&Code> {
        self.code.as_deref().map_err(|reason| anyhow::anyhow!("{reason}"))
    }

    /// Without IR, `reads` and `writes` are null, and the kernel may do anything with any argument.
    pub fn describe(&self) -> Value {
        let mut uses = None;
        if let Ok(Kernel { module, .. }) = &self.kernel
            && let Ok(function) = module.kernel()
        {
            uses = Some(GlobalUse::of(module, module.arguments(function)));
        }
        let object = self.code.as_ref().ok().map(|code| &code.artifact.object);
        json!({
            "reads": uses.as_ref().map(|uses| &uses.reads),
            "writes": uses.as_ref().map(|uses| &uses.writes),
            "casts_addresses": uses.as_ref().is_none_or(|uses| uses.casts_addresses),
            "registers": object.map_or(0, |object| object.metadata.vgprs),
            // As Triton's driver counts spills.
            "spills": object.map_or(0, |object| object.descriptor.scratch_bytes_per_lane / 4),
        })
    }
}

fn read_kernel(metadata: &Path) -> Result<Kernel> {
    match input::open(metadata, &Settings::default()).context("its IR cannot be read")? {
        Input::Kernel(kernel) => Ok(kernel),
        _ => bail!("Triton has kept no IR of it"),
    }
}
