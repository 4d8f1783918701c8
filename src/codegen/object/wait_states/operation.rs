//! What the tables need to know of one instruction: the unit that runs it, and the registers that it touches.

use smallvec::SmallVec;

use super::registers::Registers;
use crate::target::wait_states::WaitStates;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    /// The vector ALU, without the MFMAs.
    Valu,
    /// An MFMA on the matrix unit.
    Xdl,
    /// An MFMA on f32, where that is not an XDL instruction.
    Sgemm,
    /// An MFMA on f64.
    Dgemm,
    VectorMemory,
    Lds,
}

pub struct Operation<'a> {
    /// Without the suffix of its encoding, such as `_e64`.
    pub opcode: &'a str,
    pub unit: Unit,
    pub is_dpp: bool,
    pub operands: SmallVec<[Registers; 6]>,
    /// How many of the leading operands it writes.
    result_count: usize,
    /// Whether it reads those too, as `v_fmac` does.
    reads_results: bool,
    /// All the text after the mnemonic.
    pub arguments: &'a str,
    /// What follows the last operand, such as `offset:16 sc0`.
    modifiers: &'a str,
    /// An MFMA's passes, and 0 for any other instruction.
    pub passes: usize,
    /// The wait states that it gives to the instructions around it.
    pub states: usize,
}

impl<'a> Operation<'a> {
    pub fn decode(text: &'a str, gpu: &WaitStates) -> Operation<'a> {
        let (mnemonic, arguments) = text.split_once(' ').unwrap_or((text, ""));
        let (opcode, encoding) = match mnemonic.rsplit_once('_') {
            Some((opcode, encoding @ ("e32" | "e64" | "dpp" | "sdwa"))) => (opcode, encoding),
            _ => (mnemonic, ""),
        };
        let (operands, modifiers) = split_operands(arguments);
        let mut operation = Operation {
            opcode,
            unit: unit_of(opcode, gpu),
            is_dpp: encoding == "dpp",
            operands,
            result_count: 0,
            reads_results: false,
            arguments,
            modifiers,
            passes: 0,
            states: 1,
        };
        operation.result_count = operation.count_results().min(operation.operands.len());
        operation.reads_results = operation.accumulates();
        if operation.is_mfma() {
            operation.passes = operation.count_passes(gpu);
        }
        if opcode == "s_nop" {
            // The hardware reads four bits of the count.
            operation.states += super::integer(arguments).unwrap_or(0) as usize & 0xf;
        }
        operation
    }

    pub fn is_mfma(&self) -> bool {
        matches!(self.unit, Unit::Xdl | Unit::Sgemm | Unit::Dgemm)
    }

    pub fn is_transcendental(&self) -> bool {
        let function = self.opcode.get(..6).unwrap_or_default();
        matches!(function, "v_exp_" | "v_log_" | "v_rcp_" | "v_rsq_" | "v_sqrt" | "v_sin_" | "v_cos_")
    }

    pub fn results(&self) -> &[Registers] {
        &self.operands[..self.result_count]
    }

    /// The operands that it reads. EXEC, M0 and VCC are among them only where the text names them.
    pub fn sources(&self) -> &[Registers] {
        if self.reads_results { &self.operands } else { &self.operands[self.result_count..] }
    }

    /// Its first result.
    pub fn destination(&self) -> Registers {
        self.results().first().copied().unwrap_or(Registers::NONE)
    }

    /// A and B of an MFMA or a dot.
    pub fn factors(&self) -> [Registers; 2] {
        match self.operands[..] {
            [_, a, b, ..] => [a, b],
            _ => [Registers::NONE; 2],
        }
    }

    /// C of an MFMA. A sparse one accumulates in place.
    pub fn accumulator(&self) -> Registers {
        match self.operands[..] {
            _ if self.is_sparse() => self.destination(),
            [_, _, _, c, ..] => c,
            _ => Registers::NONE,
        }
    }

    /// What an MFMA reads besides C: its factors, and then its scales or a sparse one's index.
    pub fn all_but_accumulator(&self) -> SmallVec<[Registers; 6]> {
        match &self.operands[..] {
            [_, rest @ ..] if self.is_sparse() => rest.into(),
            [_, a, b, _, scales @ ..] => [a, b].into_iter().chain(scales).copied().collect(),
            _ => SmallVec::new(),
        }
    }

    /// The operand that names the lane of a `v_readlane` or `v_writelane`.
    pub fn lane_select(&self) -> Registers {
        match self.operands[..] {
            [_, _, lane] => lane,
            _ => Registers::NONE,
        }
    }

    /// The scalar offset of a buffer store or atomic.
    pub fn scalar_offset(&self) -> Registers {
        let is_buffer = self.opcode.starts_with("buffer_") || self.opcode.starts_with("tbuffer_");
        match self.operands[..] {
            [_data, _address, _resource, offset] if is_buffer => offset,
            _ => Registers::NONE,
        }
    }

    fn is_sparse(&self) -> bool {
        self.opcode.starts_with("v_smfmac")
    }

    /// The value of `name:value`, or "" for a bare `name`.
    pub fn modifier(&self, name: &str) -> Option<&'a str> {
        if self.modifiers.is_empty() {
            return None;
        }
        for word in self.modifiers.split(' ') {
            let (key, value) = word.split_once(':').unwrap_or((word, ""));
            if key == name {
                return Some(value);
            }
        }
        None
    }

    /// Whether it moves data straight between global memory and LDS.
    pub fn is_lds_copy(&self) -> bool {
        self.unit == Unit::VectorMemory && (self.opcode.contains("_lds_") || self.modifier("lds").is_some())
    }

    fn count_results(&self) -> usize {
        let opcode = self.opcode;
        match self.unit {
            Unit::Xdl | Unit::Sgemm | Unit::Dgemm => 1,
            Unit::Valu => {
                let has_carry_out = matches!(
                    opcode,
                    "v_add_co_u32"
                        | "v_sub_co_u32"
                        | "v_subrev_co_u32"
                        | "v_mad_u64_u32"
                        | "v_mad_i64_i32"
                        | "v_div_scale_f32"
                        | "v_div_scale_f64"
                );
                if has_carry_out || self.has_carry_in() || self.is_swap() { 2 } else { 1 }
            }
            Unit::VectorMemory if opcode.contains("_atomic_") => {
                usize::from(self.modifier("glc").is_some() || self.modifier("sc0").is_some())
            }
            Unit::VectorMemory => usize::from(opcode.contains("_load_") && !self.is_lds_copy()),
            Unit::Lds => {
                let returning = ["ds_read", "ds_permute", "ds_bpermute", "ds_swizzle", "ds_append", "ds_consume"];
                usize::from(returning.iter().any(|prefix| opcode.starts_with(prefix)) || opcode.contains("_rtn_"))
            }
            Unit::Scalar => {
                let only_reading = ["s_cmp", "s_bitcmp", "s_set", "s_cbranch", "s_store", "s_buffer_store"];
                usize::from(!only_reading.iter().any(|prefix| opcode.starts_with(prefix)))
            }
        }
    }

    /// Whether its last operand is a carry.
    pub fn has_carry_in(&self) -> bool {
        matches!(self.opcode, "v_addc_co_u32" | "v_subb_co_u32" | "v_subbrev_co_u32")
    }

    fn is_swap(&self) -> bool {
        self.opcode.ends_with("_swap_b32")
    }

    fn accumulates(&self) -> bool {
        let opcode = self.opcode;
        match self.unit {
            Unit::Valu => {
                let in_place = ["v_fmac_", "v_mac_", "v_pk_fmac_", "v_dot2c_", "v_dot4c_", "v_dot8c_"];
                in_place.iter().any(|prefix| opcode.starts_with(prefix))
                    || self.is_swap()
                    || self.modifier("dst_unused") == Some("UNUSED_PRESERVE")
            }
            Unit::Xdl => self.is_sparse(),
            Unit::VectorMemory => opcode.starts_with("buffer_atomic"),
            Unit::Scalar | Unit::Sgemm | Unit::Dgemm | Unit::Lds => false,
        }
    }

    /// By the ISA manuals' tables of MFMAs and LLVM's scheduling model. The tables name each f64 instruction, so its passes only tell
    /// the two apart.
    fn count_passes(&self, gpu: &WaitStates) -> usize {
        let opcode = self.opcode;
        if opcode.contains("_4x4x") {
            return 2;
        }
        let has_blocks = opcode.contains("_2b_") || opcode.contains("_4b_");
        let mut passes = if self.unit == Unit::Xdl && !has_blocks { gpu.xdl_16x16_passes } else { 8 };
        if opcode.contains("_32x32x") {
            passes *= 2;
        }
        // These two modifiers give the formats of A and B, and 0 and 1 are those of 8 bits.
        let has_8_bits = |name| matches!(self.modifier(name), None | Some("0" | "1"));
        if opcode.ends_with("f8f6f4") && (has_8_bits("cbsz") || has_8_bits("blgp")) {
            passes *= 2;
        }
        passes
    }
}

/// The registers of each operand, and the modifiers. A comma inside a modifier has no space after it.
fn split_operands(arguments: &str) -> (SmallVec<[Registers; 6]>, &str) {
    let mut operands = SmallVec::new();
    let mut rest = arguments;
    while !rest.is_empty() {
        let length = rest.bytes().position(|byte| byte == b' ').unwrap_or(rest.len());
        let word = &rest[..length];
        rest = rest.get(length + 1..).unwrap_or_default();
        operands.push(Registers::parse(word.strip_suffix(',').unwrap_or(word)));
        if !word.ends_with(',') {
            break;
        }
    }
    (operands, rest)
}

fn unit_of(opcode: &str, gpu: &WaitStates) -> Unit {
    if opcode.starts_with("s_") {
        return Unit::Scalar;
    }
    if opcode.starts_with("ds_") {
        return Unit::Lds;
    }
    if !opcode.starts_with("v_") {
        return Unit::VectorMemory;
    }
    if !opcode.starts_with("v_mfma") && !opcode.starts_with("v_smfmac") {
        return Unit::Valu;
    }
    // An MFMA's name ends in the type of A and B.
    if opcode.ends_with("f64") {
        Unit::Dgemm
    } else if opcode.ends_with("_f32") && !gpu.f32_is_xdl {
        Unit::Sgemm
    } else {
        Unit::Xdl
    }
}
