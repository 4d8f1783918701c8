//! The child process that runs LLVM, which may abort on a module or crash on code that it cannot handle.
//!
//! It reads a [`Request`] and the bytes that it is about, each as a frame, and writes one frame in reply.

use std::io::{self, Read, Write};
use std::mem::offset_of;

use anyhow::{Context as _, Result, anyhow};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{FlagBehavior, Module};
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetTriple};
use object::elf::{NoteHeader64, SectionHeader64};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection};
use serde::{Deserialize, Serialize};

use super::disassembler::disassemble;
use crate::codegen::llvm::{TRIPLE, raw};
use crate::target::Arch;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Options as `llc` takes them, which hold for the rest of the process's life. It has no reply.
    SetOptions(Vec<String>),
    /// From bitcode to machine code.
    Generate { arch: Arch, form: Form },
    /// From assembly to a relocatable object.
    Assemble { arch: Arch },
    /// From machine code to its listing.
    Disassemble { processor: String, features: String },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Form {
    /// A relocatable object.
    Object,
    Assembly,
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
    let mut input = io::stdin().lock();
    let mut output = io::stdout().lock();
    loop {
        let (request, bytes) = read_request(&mut input).context("this command is for wavepong's own use")?;
        // A context is freed only after the reply, while the parent is busy with that.
        match request {
            Request::SetOptions(options) => raw::set_options(&options),
            Request::Generate { arch, form } => {
                let context = new_context();
                let bitcode = MemoryBuffer::create_from_memory_range(&bytes, "kernel");
                let module = Module::parse_bitcode_from_buffer(&bitcode, &context).map_err(text)?;
                module.verify().map_err(text)?;
                write_frame(&mut output, &emit(arch, &module, form)?)?;
            }
            Request::Assemble { arch } => write_frame(&mut output, &assemble(arch, std::str::from_utf8(&bytes)?)?)?,
            Request::Disassemble { processor, features } => {
                let listing = disassemble(&processor, &features, &bytes)
                    .with_context(|| format!("this LLVM has no disassembler for {processor}"))?;
                write_frame(&mut output, &rmp_serde::to_vec(&listing)?)?;
            }
        }
    }
}

fn read_request(input: &mut impl Read) -> Result<(Request, Vec<u8>)> {
    Ok((rmp_serde::from_slice(&read_frame(input)?)?, read_frame(input)?))
}

fn new_context() -> Context {
    let context = Context::create();
    raw::exit_on_errors(&context);
    context
}

fn emit(arch: Arch, module: &Module, form: Form) -> Result<Vec<u8>> {
    let triple = TargetTriple::create(TRIPLE);
    // The higher levels add passes that redo the lowering's work, and undo where it put things.
    let level = OptimizationLevel::Less;
    let machine = Target::from_triple(&triple)
        .map_err(text)?
        .create_target_machine(&triple, &arch.to_string(), "", level, RelocMode::PIC, CodeModel::Default)
        .with_context(|| format!("this LLVM has no code generator for {arch}"))?;
    let file_type = match form {
        Form::Object => FileType::Object,
        Form::Assembly => FileType::Assembly,
    };
    Ok(machine.write_to_memory_buffer(module, file_type).map_err(text)?.as_slice().to_vec())
}

/// LLVM's C interface has no assembler, but it does compile a module that holds nothing except inline assembly.
fn assemble(arch: Arch, assembly: &str) -> Result<Vec<u8>> {
    let context = new_context();
    let module = context.create_module("assembly");
    module.set_triple(&TargetTriple::create(TRIPLE));
    // The module's version would replace the assembly's in the ELF header. A flag states it in hundredths.
    let version = assembly.lines().find_map(|line| line.trim().strip_prefix(".amdhsa_code_object_version "));
    let version: u64 = version.context("the assembly names no code object version")?.parse()?;
    let version = context.i32_type().const_int(100 * version, false);
    module.add_basic_value_flag("amdhsa_code_object_version", FlagBehavior::Error, version);
    module.set_inline_assembly(assembly);
    let mut object = emit(arch, &module, Form::Object)?;
    drop_last_note(&mut object).context("the assembled object lacks its metadata")?;
    Ok(object)
}

/// After the assembly's own metadata, LLVM adds the module's, which lists no kernel. This ends the section before it.
fn drop_last_note(object: &mut [u8]) -> Option<()> {
    let elf = ElfFile64::<LittleEndian>::parse(&*object).ok()?;
    let section = elf.section_by_name(".note")?;
    let first = section.elf_section_header().notes(LittleEndian, &*object).ok()??.next().ok()??;
    let padded = |bytes: &[u8]| bytes.len().next_multiple_of(4);
    let size = size_of::<NoteHeader64<LittleEndian>>() + padded(first.name_bytes()) + padded(first.desc());

    type Header = SectionHeader64<LittleEndian>;
    let headers = elf.elf_header().e_shoff.get(LittleEndian) as usize;
    let field = headers + section.index().0 * size_of::<Header>() + offset_of!(Header, sh_size);
    object.get_mut(field..field + 8)?.copy_from_slice(&(size as u64).to_le_bytes());
    Some(())
}

fn text(message: impl ToString) -> anyhow::Error {
    anyhow!(message.to_string())
}
