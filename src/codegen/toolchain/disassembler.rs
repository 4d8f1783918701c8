//! LLVM's C disassembler. Some invalid encodings crash it, so only the worker calls it.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use inkwell::llvm_sys::disassembler as llvm;

unsafe extern "C" {
    fn LLVMInitializeAMDGPUDisassembler();
}

/// The size and the text of each instruction, up to the first bytes that are none.
pub type Listing = Vec<(u8, String)>;

/// The AMDGPU target must have been initialised.
pub fn disassemble(processor: &str, features: &str, mut code: &[u8]) -> Option<Listing> {
    let (processor, features) = (CString::new(processor).ok()?, CString::new(features).ok()?);
    // SAFETY: the strings end in NUL and LLVM copies them; the callbacks are optional.
    let context = unsafe {
        LLVMInitializeAMDGPUDisassembler();
        let triple = c"amdgcn-amd-amdhsa".as_ptr();
        llvm::LLVMCreateDisasmCPUFeatures(triple, processor.as_ptr(), features.as_ptr(), null_mut(), 0, None, None)
    };
    if context.is_null() {
        return None;
    }
    let next = || {
        let mut text = [0u8; 256];
        // SAFETY: the context is live, and LLVM only reads `code` and stays within both of the given lengths.
        let size = unsafe {
            let (bytes, length) = (code.as_ptr().cast_mut(), code.len() as u64);
            llvm::LLVMDisasmInstruction(context, bytes, length, 0, text.as_mut_ptr().cast(), text.len())
        };
        code = code.get(size..).filter(|_| size > 0)?;
        Some((size as u8, CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?.trim().to_owned()))
    };
    Some(std::iter::from_fn(next).collect())
}
