//! One run of the toolchain: from a thread's program to a linked HSACO that has been read back.

use inkwell::context::Context;

use super::object::CodeObject;
use super::tuning::Tuning;
use super::{Artifact, Toolchain, llvm};
use crate::ir::{Error, Result};

pub(super) fn build(mut tools: Toolchain, kernel: &llvm::Kernel, tuning: Tuning) -> Result<Artifact> {
    let Tuning { arch, num_warps, lds_bytes, .. } = tuning;
    let context = Context::create();
    let module = llvm::write(&context, kernel, &tuning.attributes())
        .map_err(|error| Error::new(format!("cannot write LLVM IR: {error}")))?;
    tools.llvm.generate(arch, tuning.options(), module.write_bitcode_to_memory().as_slice());
    let llvm_ir = module.to_string();
    let hsaco = tools.linker.link(&tools.llvm.reply()?)?;
    let object = CodeObject::read_with(&mut tools.llvm, &hsaco).map_err(|error| Error::new(error.to_string()))?;
    Ok(Artifact { name: kernel.name.clone(), arch, num_warps, llvm_ir, hsaco, object, lds_bytes })
}
