//! One run of the toolchain: from a thread's program to a linked HSACO that has been read back and has its wait states.

use inkwell::context::Context;

use super::object::{CodeObject, wait_states};
use super::toolchain::{Form, Linker, Llvm, pad};
use super::tuning::Tuning;
use super::{Artifact, Toolchain, llvm};
use crate::ir::{Error, Result};
use crate::target::Arch;

/// Padding moves code, so an alignment can lose `s_nop`s that had served as wait states. A later round mends that.
const MAX_PADDING_ROUNDS: usize = 4;

struct Linked {
    hsaco: Vec<u8>,
    object: CodeObject,
}

pub(super) fn build(tools: Toolchain, kernel: &llvm::Kernel, tuning: Tuning) -> Result<Artifact> {
    let Toolchain { llvm: mut worker, linker } = tools;
    let Tuning { arch, num_warps, lds_bytes, .. } = tuning;
    let context = Context::create();
    let module = llvm::write(&context, kernel, &tuning.attributes())
        .map_err(|error| Error::new(format!("cannot write LLVM IR: {error}")))?;
    let bitcode = module.write_bitcode_to_memory();
    worker.configure(tuning.options())?;
    worker.generate(arch, Form::Object, bitcode.as_slice());
    let llvm_ir = module.to_string();
    let relocatable = worker.reply()?;
    let linked = link(&mut worker, linker, &relocatable)?;
    let Linked { hsaco, object } = with_wait_states(&mut worker, arch, bitcode.as_slice(), linked)?;
    Ok(Artifact { name: kernel.name.clone(), arch, num_warps, llvm_ir, hsaco, object, lds_bytes, is_lds_known: true })
}

fn link(worker: &mut Llvm, linker: Linker, relocatable: &[u8]) -> Result<Linked> {
    let hsaco = linker.link(relocatable)?;
    let object = CodeObject::read_with(worker, &hsaco).map_err(|error| Error::new(error.to_string()))?;
    Ok(Linked { hsaco, object })
}

/// Few kernels lack a wait state. Only those are compiled a second time, to text that can be padded and assembled.
fn with_wait_states(worker: &mut Llvm, arch: Arch, bitcode: &[u8], mut linked: Linked) -> Result<Linked> {
    let mut lacking = wait_states::padding(&linked.object, arch);
    if lacking.is_empty() {
        return Ok(linked);
    }
    worker.generate(arch, Form::Assembly, bitcode);
    let mut assembly = String::from_utf8_lossy(&worker.reply()?).into_owned();
    for _ in 0..MAX_PADDING_ROUNDS {
        let linker = Linker::start()?;
        assembly = pad(&assembly, &linked.object.instructions, &lacking)
            .ok_or_else(|| cannot_pad(&linked, &lacking, "LLVM's assembly does not match its machine code"))?;
        let relocatable =
            worker.assemble(arch, &assembly).map_err(|error| cannot_pad(&linked, &lacking, &error.message))?;
        linked = link(worker, linker, &relocatable)?;
        lacking = wait_states::padding(&linked.object, arch);
        if lacking.is_empty() {
            return Ok(linked);
        }
    }
    Err(cannot_pad(&linked, &lacking, "each round of padding opens another gap"))
}

fn cannot_pad(linked: &Linked, lacking: &[(usize, usize)], cause: &str) -> Error {
    let instruction = &linked.object.instructions[lacking[0].0];
    Error::new(format!(
        "LLVM leaves too few wait states before `{}`, and they cannot be added: {cause}",
        instruction.text
    ))
}
