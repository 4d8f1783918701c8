//! The child process that runs LLVM, which may abort on a module or crash on code that it cannot handle.
//!
//! It reads a [`Request`] and the bytes that it is about, each as a frame, and writes one frame in reply.

use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;

use anyhow::{Context as _, Result, anyhow};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetTriple};
use serde::{Deserialize, Serialize};

use super::disassembler::disassemble;
use crate::codegen::llvm::{TRIPLE, raw};
use crate::target::Arch;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// From bitcode to a relocatable object, with options as `llc` takes them.
    Generate { arch: Arch, options: Vec<String> },
    /// From machine code to its listing.
    Disassemble { processor: String, features: String },
}

/// A frame is its length and then its bytes.
pub fn write_frame(output: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    output.write_all(&(bytes.len() as u64).to_le_bytes())?;
    output.write_all(bytes)?;
    output.flush()
}

pub fn read_frame(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    input.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if input.take(length).read_to_end(&mut bytes)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes)
}

/// Serves requests until its parent ends it.
pub fn worker_main() -> Result<()> {
    Target::initialize_amd_gpu(&InitializationConfig::default());
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    loop {
        let (request, bytes) = read_request(&mut input).context("this command is for wavepong's own use")?;
        let reply = match request {
            Request::Generate { arch, options } => generate(arch, &options, &bytes)?,
            Request::Disassemble { processor, features } => {
                let listing = disassemble(&processor, &features, &bytes);
                rmp_serde::to_vec(&listing.with_context(|| format!("this LLVM has no disassembler for {processor}"))?)?
            }
        };
        write_frame(&mut output, &reply)?;
    }
}

fn read_request(input: &mut impl Read) -> Result<(Request, Vec<u8>)> {
    Ok((rmp_serde::from_slice(&read_frame(input)?)?, read_frame(input)?))
}

fn generate(arch: Arch, options: &[String], bitcode: &[u8]) -> Result<Vec<u8>> {
    raw::set_options(options);
    // Freeing these would only delay the reply.
    let context = ManuallyDrop::new(Context::create());
    raw::exit_on_errors(&context);
    let bitcode = MemoryBuffer::create_from_memory_range(bitcode, "kernel");
    let module = ManuallyDrop::new(Module::parse_bitcode_from_buffer(&bitcode, &*context).map_err(text)?);
    module.verify().map_err(text)?;
    let triple = TargetTriple::create(TRIPLE);
    // The higher levels add passes that redo the lowering's work, and undo where it put things.
    let level = OptimizationLevel::Less;
    let machine = Target::from_triple(&triple)
        .map_err(text)?
        .create_target_machine(&triple, &arch.to_string(), "", level, RelocMode::PIC, CodeModel::Default)
        .with_context(|| format!("this LLVM has no code generator for {arch}"))?;
    let object = ManuallyDrop::new(machine).write_to_memory_buffer(&module, FileType::Object).map_err(text)?;
    Ok(object.as_slice().to_vec())
}

fn text(message: impl ToString) -> anyhow::Error {
    anyhow!(message.to_string())
}
