//! What the two columns of a table mean: which instructions they name, and which registers of those.
//!
//! A row's first instruction *opens* a dependency on some registers, and a second that touches those *closes* it. In the
//! row "a VALU instruction writes an SGPR, then a vector memory instruction reads it", `v_readfirstlane_b32 s4, v0` opens
//! one on `s4`, and `buffer_load_dword v1, v2, s[4:7], 0 offen` closes it.

use std::ops::Range;

use itertools::Itertools;

use super::operation::{Operation, Unit};
use super::registers::Registers;
use crate::target::wait_states::{First, Mismatch, Second};

const MODE: &str = "HW_REG_MODE";
/// The bit of MODE that makes a warp skip its vector instructions.
const VSKIP_BIT: u32 = 28;

/// The registers with which `operation` opens a dependency of this kind. Both runs are empty if it opens none.
pub fn opened_by(first: First, operation: &Operation) -> [Registers; 2] {
    let opcode = operation.opcode;
    let is_valu = operation.unit == Unit::Valu;
    let only = |registers| [registers, Registers::NONE];
    match first {
        First::ValuWritesVgpr if is_valu => results_in(operation, Registers::VGPRS),
        First::ValuWritesAgpr if is_valu => results_in(operation, Registers::AGPRS),
        First::ValuWritesSgpr if is_valu => results_in(operation, Registers::SGPRS_AND_VCC),
        First::ValuWritesExec if opcode.starts_with("v_cmpx_") => only(Registers::EXEC),
        First::ValuWritesExec if is_valu => results_in(operation, Registers::EXEC),
        First::AccvgprRead if opcode == "v_accvgpr_read_b32" => only(operation.destination()),
        First::TranscendentalWrites if operation.is_transcendental() => only(operation.destination()),
        First::SelectMovesResult if is_valu && moves_result(operation) => results_in(operation, Registers::VGPRS),
        First::MixWritesHighHalf if opcode.ends_with("_mixhi_f16") => only(operation.destination()),
        First::DotWrites if opcode.starts_with("v_dot") => only(operation.destination()),
        First::WideStoreReads if !has_sgpr_offset(operation) => only(wide_data(operation)),
        First::WideStoreWithSgprOffsetReads if has_sgpr_offset(operation) => only(wide_data(operation)),
        First::SaluWritesM0 if operation.unit == Unit::Scalar => results_in(operation, Registers::M0),
        First::SetReg if opcode.starts_with("s_setreg") => only(Registers::HARDWARE),
        First::SetRegVskip if opcode.starts_with("s_setreg") && sets_vskip(operation) => only(Registers::HARDWARE),
        First::SetVskip if opcode == "s_setvskip" => only(Registers::HARDWARE),
        First::XdlWrites if operation.unit == Unit::Xdl => only(operation.destination()),
        First::XdlReadsItsC if operation.unit == Unit::Xdl => only(operation.accumulator()),
        First::SgemmWrites if operation.unit == Unit::Sgemm => only(operation.destination()),
        First::Dgemm16Writes if opcode.starts_with("v_mfma_f64_16x16") => only(operation.destination()),
        First::Dgemm4Writes if opcode.starts_with("v_mfma_f64_4x4") => only(operation.destination()),
        _ => only(Registers::NONE),
    }
}

/// Those of `open`, the registers of `earlier`, that `later` touches in the way that `second` names.
pub fn closed_by(second: Second, earlier: &Operation, open: Registers, later: &Operation) -> Option<Registers> {
    let opcode = later.opcode;
    let is_valu = later.unit == Unit::Valu;
    let is_memory = matches!(later.unit, Unit::VectorMemory | Unit::Lds);
    match second {
        Second::ValuReads if is_valu => shared(open, later.sources()),
        Second::ValuWrites if is_valu => shared(open, later.results()),
        Second::ValuReadsButAsCarry if later.has_carry_in() => shared(open, later.sources().split_last()?.1),
        Second::ValuReadsButAsCarry if is_valu || later.is_mfma() => shared(open, later.sources()),
        Second::ValuReadsZeroFlag if is_valu && later.sources().contains(&Registers::VCCZ) => {
            open.intersection(Registers::VCC)
        }
        Second::ValuReadsZeroFlag if is_valu && later.sources().contains(&Registers::EXECZ) => {
            open.intersection(Registers::EXEC)
        }
        Second::NonTranscendentalReads if is_valu && !later.is_transcendental() => shared(open, later.sources()),
        Second::SameDotReadsFactor if opcode == earlier.opcode => shared(open, &later.factors()),
        Second::OtherOpcodeTouches if opcode != earlier.opcode && is_valu => shared(open, &later.operands),
        Second::OtherOpcodeTouches if opcode != earlier.opcode => shared(open, later.sources()),
        Second::DppReads if later.is_dpp => read_or_exec(open, later),
        Second::PermlaneReads if opcode.starts_with("v_permlane") => read_or_exec(open, later),
        Second::LaneAccessReads if matches!(opcode, "v_readlane_b32" | "v_readfirstlane_b32" | "v_writelane_b32") => {
            read_or_exec(open, later)
        }
        Second::SelectsLane if matches!(opcode, "v_readlane_b32" | "v_writelane_b32") => {
            open.intersection(later.lane_select())
        }
        Second::DivFmasReadsVcc if opcode.starts_with("v_div_fmas") => open.intersection(Registers::VCC),
        Second::AccvgprWriteReads if opcode == "v_accvgpr_write_b32" => read_or_exec(open, later),
        Second::VectorMemoryReads if later.unit == Unit::VectorMemory => shared(open, later.sources()),
        Second::MemoryReads if is_memory => shared(open, later.sources()),
        Second::LoadWrites if is_memory => shared(open, later.results()),
        Second::ReadsM0 if reads_m0(later) => Some(open),
        Second::GetReg if opcode == "s_getreg_b32" && same_hardware_register(earlier, later) => Some(open),
        Second::SetRegAgain if opcode.starts_with("s_setreg") && same_hardware_register(earlier, later) => Some(open),
        Second::AnyVector if later.unit != Unit::Scalar => Some(open),
        Second::MfmaReads if later.is_mfma() => read_or_exec(open, later),
        Second::MfmaWrites if later.is_mfma() => shared(open, later.results()),
        Second::MfmaReadsFactor if later.is_mfma() => shared(open, &later.all_but_accumulator()),
        Second::XdlReadsC(least) if later.unit == Unit::Xdl => read_as_accumulator(least, earlier, open, later),
        Second::GemmReadsC(least) if matches!(later.unit, Unit::Sgemm | Unit::Dgemm) => {
            read_as_accumulator(least, earlier, open, later)
        }
        _ => None,
    }
}

/// No instruction has more than two results.
fn results_in(operation: &Operation, file: Registers) -> [Registers; 2] {
    let mut found = [Registers::NONE; 2];
    for (slot, &result) in found.iter_mut().zip(operation.results()) {
        if result.overlaps(file) {
            *slot = result;
        }
    }
    found
}

/// The span from the first to the last register of `open` that is among `operands`.
fn shared(open: Registers, operands: &[Registers]) -> Option<Registers> {
    operands.iter().filter_map(|&operand| open.intersection(operand)).reduce(Registers::span)
}

/// Every vector instruction reads EXEC without naming it.
fn read_or_exec(open: Registers, operation: &Operation) -> Option<Registers> {
    open.intersection(Registers::EXEC).or(shared(open, operation.sources()))
}

/// An MFMA may read the result of the one before as its C with fewer wait states the more alike the two are. A rule holds
/// where they differ in at least the way `least`.
fn read_as_accumulator(least: Mismatch, writer: &Operation, open: Registers, reader: &Operation) -> Option<Registers> {
    let accumulator = reader.accumulator();
    let mismatch = if accumulator != open {
        Mismatch::Registers
    } else if reader.passes != writer.passes {
        Mismatch::Passes
    } else if reader.opcode != writer.opcode {
        Mismatch::Opcode
    } else {
        Mismatch::None
    };
    if mismatch < least {
        return None;
    }
    open.intersection(accumulator)
}

/// Whether SDWA or `op_sel` puts the result anywhere but in the whole of its register, or in its low bits.
fn moves_result(operation: &Operation) -> bool {
    if let Some(part) = operation.modifier("dst_sel") {
        return part != "DWORD";
    }
    let Some(selects) = operation.modifier("op_sel") else {
        return false;
    };
    let opcode = operation.opcode;
    // Packed and mixed instructions have one select for each source, and none for the result.
    if opcode.starts_with("v_pk_") || opcode.starts_with("v_dot") || opcode.contains("_mix") {
        return false;
    }
    // Elsewhere the result's is the last. A conversion picks a byte of its result with the last two of four.
    match selects.trim_matches(['[', ']']).split(',').collect_vec()[..] {
        [.., "1"] => true,
        [_, _, "1", _] => opcode.starts_with("v_cvt_"),
        _ => false,
    }
}

/// The data of a store or an atomic, if it is wider than 8 bytes. No address is that wide.
fn wide_data(operation: &Operation) -> Registers {
    if operation.unit != Unit::VectorMemory {
        return Registers::NONE;
    }
    let is_wide = |source: &Registers| source.len() > 2 && source.overlaps(Registers::VGPRS_AND_AGPRS);
    operation.sources().iter().copied().find(is_wide).unwrap_or(Registers::NONE)
}

fn has_sgpr_offset(operation: &Operation) -> bool {
    !operation.scalar_offset().is_empty()
}

fn reads_m0(operation: &Operation) -> bool {
    let opcode = operation.opcode;
    operation.is_lds_copy()
        || opcode.ends_with("_addtid_b32")
        || opcode.starts_with("s_movrel")
        || opcode.starts_with("s_sendmsg")
        || operation.modifier("gds").is_some()
}

/// What `s_setreg` and `s_getreg` name with `hwreg(NAME)` or `hwreg(NAME, offset, size)`.
fn hardware_field<'a>(operation: &Operation<'a>) -> Option<(&'a str, Range<u32>)> {
    if operation.opcode == "s_setvskip" {
        return Some((MODE, VSKIP_BIT..VSKIP_BIT + 1));
    }
    let (_, rest) = operation.arguments.split_once("hwreg(")?;
    let (inside, _) = rest.split_once(')')?;
    let Some((name, offset, size)) = inside.split(", ").collect_tuple() else {
        return Some((inside, 0..32));
    };
    let offset: u32 = offset.parse().ok()?;
    Some((name, offset..offset + size.parse::<u32>().ok()?))
}

fn same_hardware_register(earlier: &Operation, later: &Operation) -> bool {
    match (hardware_field(earlier), hardware_field(later)) {
        (Some((first, _)), Some((second, _))) => first == second,
        _ => false,
    }
}

fn sets_vskip(operation: &Operation) -> bool {
    hardware_field(operation).is_some_and(|(name, bits)| name == MODE && bits.contains(&VSKIP_BIT))
}
