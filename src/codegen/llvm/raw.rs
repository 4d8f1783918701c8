//! The parts of LLVM's C interface that inkwell does not wrap. All of this module's `unsafe` is here.

use std::ffi::{CStr, CString, c_void};

use inkwell::AtomicOrdering;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::llvm_sys::prelude::{LLVMDiagnosticInfoRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMDiagnosticSeverity, LLVMOpcode, core, support};
use inkwell::types::AsTypeRef;
use inkwell::values::{AsValueRef, BasicValueEnum, InstructionValue, PointerValue};

use crate::codegen::ssa::{Atomic, Binary, Scope};

const UNNAMED: &CStr = c"";

/// Any binary operation, on scalars or vectors alike.
pub fn binary<'ctx>(
    builder: &Builder<'ctx>,
    op: Binary,
    a: BasicValueEnum<'ctx>,
    b: BasicValueEnum<'ctx>,
) -> BasicValueEnum<'ctx> {
    let opcode = match op {
        Binary::Add => LLVMOpcode::LLVMAdd,
        Binary::Sub => LLVMOpcode::LLVMSub,
        Binary::Mul => LLVMOpcode::LLVMMul,
        Binary::SDiv => LLVMOpcode::LLVMSDiv,
        Binary::UDiv => LLVMOpcode::LLVMUDiv,
        Binary::SRem => LLVMOpcode::LLVMSRem,
        Binary::URem => LLVMOpcode::LLVMURem,
        Binary::Shl => LLVMOpcode::LLVMShl,
        Binary::LShr => LLVMOpcode::LLVMLShr,
        Binary::AShr => LLVMOpcode::LLVMAShr,
        Binary::And => LLVMOpcode::LLVMAnd,
        Binary::Or => LLVMOpcode::LLVMOr,
        Binary::Xor => LLVMOpcode::LLVMXor,
        Binary::FAdd => LLVMOpcode::LLVMFAdd,
        Binary::FSub => LLVMOpcode::LLVMFSub,
        Binary::FMul => LLVMOpcode::LLVMFMul,
        Binary::FDiv => LLVMOpcode::LLVMFDiv,
        Binary::FRem => LLVMOpcode::LLVMFRem,
    };
    // SAFETY: the builder is positioned, and the operands are live values of one type in its context.
    unsafe {
        BasicValueEnum::new(core::LLVMBuildBinOp(
            builder.as_mut_ptr(),
            opcode,
            a.as_value_ref(),
            b.as_value_ref(),
            UNNAMED.as_ptr(),
        ))
    }
}

/// The pointer that lies `bytes` further on.
pub fn advance<'ctx>(
    context: &'ctx Context,
    builder: &Builder<'ctx>,
    pointer: PointerValue<'ctx>,
    bytes: BasicValueEnum<'ctx>,
) -> PointerValue<'ctx> {
    let byte = context.i8_type().as_type_ref();
    let mut index = bytes.as_value_ref();
    // SAFETY: the builder is positioned, and one integer index into bytes is always valid.
    unsafe {
        PointerValue::new(core::LLVMBuildGEP2(
            builder.as_mut_ptr(),
            byte,
            pointer.as_value_ref(),
            &raw mut index,
            1,
            UNNAMED.as_ptr(),
        ))
    }
}

/// What an instruction computes, unless it is void.
pub fn value_of(instruction: InstructionValue) -> Option<BasicValueEnum> {
    // SAFETY: our instructions that are not void give integers, floats or vectors.
    (!instruction.get_type().is_void_type()).then(|| unsafe { BasicValueEnum::new(instruction.as_value_ref()) })
}

pub fn fence<'ctx>(
    context: &'ctx Context,
    builder: &Builder<'ctx>,
    ordering: AtomicOrdering,
    scope: Scope,
) -> InstructionValue<'ctx> {
    let scope = scope_id(context, scope);
    // SAFETY: the builder is positioned, and a fence is an instruction.
    unsafe {
        InstructionValue::new(core::LLVMBuildFenceSyncScope(
            builder.as_mut_ptr(),
            ordering.into(),
            scope,
            UNNAMED.as_ptr(),
        ))
    }
}

/// An atomic on `args`: the pointer, the expected value if it compares, and the new one. Gives the old value.
pub fn atomic<'ctx>(
    context: &'ctx Context,
    builder: &Builder<'ctx>,
    (op, ordering, scope): (Atomic, AtomicOrdering, Scope),
    args: &[BasicValueEnum<'ctx>],
) -> BasicValueEnum<'ctx> {
    use LLVMAtomicRMWBinOp::*;
    let update = match op {
        Atomic::Add => Some(LLVMAtomicRMWBinOpAdd),
        Atomic::FAdd => Some(LLVMAtomicRMWBinOpFAdd),
        Atomic::And => Some(LLVMAtomicRMWBinOpAnd),
        Atomic::Or => Some(LLVMAtomicRMWBinOpOr),
        Atomic::Xor => Some(LLVMAtomicRMWBinOpXor),
        Atomic::Max => Some(LLVMAtomicRMWBinOpMax),
        Atomic::Min => Some(LLVMAtomicRMWBinOpMin),
        Atomic::UMax => Some(LLVMAtomicRMWBinOpUMax),
        Atomic::UMin => Some(LLVMAtomicRMWBinOpUMin),
        Atomic::FMax => Some(LLVMAtomicRMWBinOpFMax),
        Atomic::FMin => Some(LLVMAtomicRMWBinOpFMin),
        Atomic::Exchange => Some(LLVMAtomicRMWBinOpXchg),
        Atomic::CompareExchange => None,
    };
    let builder = builder.as_mut_ptr();
    let scope = scope_id(context, scope);
    let args: Vec<LLVMValueRef> = args.iter().map(AsValueRef::as_value_ref).collect();
    let on_failure = LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
    // SAFETY: the builder is positioned, the first argument is a pointer, and the others have one type.
    unsafe {
        BasicValueEnum::new(match update {
            Some(update) => {
                core::LLVMBuildAtomicRMWSyncScope(builder, update, args[0], args[1], ordering.into(), scope)
            }
            None => {
                let pair = core::LLVMBuildAtomicCmpXchgSyncScope(
                    builder,
                    args[0],
                    args[1],
                    args[2],
                    ordering.into(),
                    on_failure,
                    scope,
                );
                core::LLVMBuildExtractValue(builder, pair, 0, UNNAMED.as_ptr())
            }
        })
    }
}

fn scope_id(context: &Context, scope: Scope) -> u32 {
    let name = match scope {
        Scope::Lds | Scope::Workgroup => "workgroup",
        Scope::Agent => "agent",
        Scope::System => "",
    };
    // SAFETY: the pointer and the length describe `name`, which LLVM copies.
    unsafe { core::LLVMGetSyncScopeID(context.raw(), name.as_ptr().cast(), name.len()) }
}

/// Sets LLVM's process-wide options, as `llc` would from its command line.
pub fn set_options(options: &[String]) {
    let words = std::iter::once("wavepong").chain(options.iter().map(String::as_str));
    let words: Vec<CString> = words.filter_map(|word| CString::new(word).ok()).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: the pointers are valid C strings for the length of the call.
    unsafe { support::LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), UNNAMED.as_ptr()) }
}

/// Has LLVM's errors end the process with their text. Left alone, emission reports success after one.
pub fn exit_on_errors(context: &Context) {
    extern "C" fn report(diagnostic: LLVMDiagnosticInfoRef, _: *mut c_void) {
        // SAFETY: LLVM passes a live diagnostic, whose description is a C string.
        unsafe {
            if core::LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
                eprintln!("{}", CStr::from_ptr(core::LLVMGetDiagInfoDescription(diagnostic)).to_string_lossy());
                std::process::exit(1);
            }
        }
    }
    // SAFETY: the handler takes no state.
    unsafe { core::LLVMContextSetDiagnosticHandler(context.raw(), Some(report), std::ptr::null_mut()) }
}
