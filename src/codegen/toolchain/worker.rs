//! The child process that runs LLVM's code generator, which may abort on a module that it cannot handle.
//!
//! It reads a [`Job`] as one line of JSON and then a module's bitcode, and writes a relocatable object.

use std::io::{BufRead, Read, Write};

use anyhow::{Context as _, Result, anyhow};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetTriple};
use serde::{Deserialize, Serialize};

use crate::codegen::llvm::{TRIPLE, raw};
use crate::target::Arch;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub arch: Arch,
    /// As `llc` takes them.
    pub options: Vec<String>,
}

pub fn worker_main() -> Result<()> {
    Target::initialize_amd_gpu(&InitializationConfig::default());
    let mut input = std::io::stdin().lock();
    let (mut header, mut bitcode) = (String::new(), Vec::new());
    input.read_line(&mut header)?;
    input.read_to_end(&mut bitcode)?;
    let job: Job = serde_json::from_str(&header).context("this command is for wavepong's own use")?;
    raw::set_options(&job.options);

    let context = Context::create();
    raw::exit_on_errors(&context);
    let module =
        Module::parse_bitcode_from_buffer(&MemoryBuffer::create_from_memory_range(&bitcode, "kernel"), &context)
            .map_err(text)?;
    module.verify().map_err(text)?;
    let triple = TargetTriple::create(TRIPLE);
    // The higher levels add passes that redo the lowering's work, and undo where it put things.
    let level = OptimizationLevel::Less;
    let machine = Target::from_triple(&triple)
        .map_err(text)?
        .create_target_machine(&triple, &job.arch.to_string(), "", level, RelocMode::PIC, CodeModel::Default)
        .with_context(|| format!("this LLVM has no code generator for {}", job.arch))?;
    let object = machine.write_to_memory_buffer(&module, FileType::Object).map_err(text)?;

    let mut output = std::io::stdout().lock();
    output.write_all(object.as_slice())?;
    output.flush()?;
    // Freeing the module takes longer than the rest of the exit.
    std::process::exit(0)
}

fn text(message: impl ToString) -> anyhow::Error {
    anyhow!(message.to_string())
}
