//! LLVM's C disassembler, in process.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Once;

use inkwell::llvm_sys::{disassembler as llvm, target};

use super::{Instruction, ObjectError, damaged};

unsafe extern "C" {
    fn LLVMInitializeAMDGPUDisassembler();
}

/// LLVM aborts on a processor that it cannot disassemble, so it is asked about these alone.
const PROCESSORS: [&str; 14] = [
    "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151",
    "gfx1152", "gfx1153", "gfx1200", "gfx1201",
];

struct Disassembler(llvm::LLVMDisasmContextRef);

impl Disassembler {
    fn new(processor: &str, lanes: u32) -> Option<Self> {
        static REGISTER: Once = Once::new();
        // SAFETY: these only add the target to LLVM's registry, and are safe to repeat.
        REGISTER.call_once(|| unsafe {
            target::LLVMInitializeAMDGPUTargetInfo();
            target::LLVMInitializeAMDGPUTargetMC();
            LLVMInitializeAMDGPUDisassembler();
        });
        let features = match (processor.starts_with("gfx9"), lanes) {
            (true, 64) | (false, 32) => c"",
            (false, _) => c"+wavefrontsize64",
            (true, _) => return None,
        };
        let name = CString::new(*PROCESSORS.iter().find(|&&known| known == processor)?).ok()?;
        // SAFETY: the strings end in NUL and LLVM copies them; the callbacks are optional.
        let context = unsafe {
            let triple = c"amdgcn-amd-amdhsa".as_ptr();
            let (name, features) = (name.as_ptr(), features.as_ptr());
            llvm::LLVMCreateDisasmCPUFeatures(triple, name, features, null_mut(), 0, None, None)
        };
        (!context.is_null()).then(|| Self(context))
    }

    fn decode(&mut self, address: u64, code: &[u8]) -> Option<Instruction> {
        if would_crash_llvm(code) {
            return None;
        }
        let mut text = [0u8; 256];
        // SAFETY: LLVM only reads `code`, and stays within both of the given lengths.
        let size = unsafe {
            let (bytes, length) = (code.as_ptr().cast_mut(), code.len() as u64);
            let output = text.as_mut_ptr().cast();
            llvm::LLVMDisasmInstruction(self.0, bytes, length, address, output, text.len())
        };
        let text = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?.trim().to_owned();
        (size > 0).then_some(Instruction { address, size: size as u8, text, line: None })
    }
}

/// LLVM crashes on two kinds of invalid encoding: a reserved value in an SDWA instruction's
/// selectors, and a literal as a buffer instruction's scalar offset.
fn would_crash_llvm(code: &[u8]) -> bool {
    let &[first, second, ..] = code.as_chunks().0 else {
        return false;
    };
    let [first, second] = [first, second].map(u32::from_le_bytes);
    let all_set = |field: u32| second & field == field;
    let (is_sdwa, is_comparison) = (first & 0x8000_01ff == 0xf9, first >> 25 == 0x3e);
    let reserved_source = all_set(7 << 16) || all_set(7 << 24);
    let reserved_destination = !is_comparison && (all_set(7 << 8) || all_set(3 << 11));
    let is_buffer = matches!(first >> 26, 0x38 | 0x3a);
    is_sdwa && (reserved_source || reserved_destination) || is_buffer && all_set(0xff << 24)
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        // SAFETY: the context is live, and nothing else holds it.
        unsafe { llvm::LLVMDisasmDispose(self.0) }
    }
}

pub(super) fn disassemble(
    processor: &str,
    lanes: u32,
    start: u64,
    code: &[u8],
) -> Result<Vec<Instruction>, ObjectError> {
    let mut disassembler = Disassembler::new(processor, lanes)
        .ok_or_else(|| damaged(format!("it is for {processor:?} with {lanes} lanes, which is not supported")))?;
    let mut instructions = Vec::new();
    let mut offset = 0;
    while offset < code.len() {
        let address = start + offset as u64;
        let instruction = (disassembler.decode(address, &code[offset..]))
            .ok_or_else(|| damaged(format!("the bytes at {address:#x} are no instruction")))?;
        offset += usize::from(instruction.size);
        instructions.push(instruction);
    }
    Ok(instructions)
}
