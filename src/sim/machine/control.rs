//! Branches, waits, barriers and the other instructions that steer a warp.

use super::syntax::{Generation, Isa, Statement, integer};
use super::warp::{EXEC, Input, VCC, Warp};
use crate::codegen::object::{CodeObject, Instruction};
use crate::sim::hazard::Queue;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Always,
    Scc(bool),
    /// Whether VCC or EXEC has a bit set.
    Any(usize, bool),
}

impl Condition {
    pub fn holds(self, warp: &Warp) -> bool {
        match self {
            Self::Always => true,
            Self::Scc(wanted) => warp.scc == wanted,
            Self::Any(register, wanted) => (warp.mask(register) != 0) == wanted,
        }
    }
}

#[derive(Clone)]
pub enum Control {
    /// Changes no value, and takes this many issue slots.
    Idle(u32),
    Priority(u8),
    /// Until at most so many operations of each queue remain.
    Wait(Vec<(Queue, u64)>),
    /// A write-back or an invalidation, which only shows in its counter.
    Cache(Queue),
    Barrier,
    /// The first half of gfx12's barrier.
    Signal,
    /// The target is `None` if it is not an instruction.
    Branch(Condition, Option<usize>),
    /// `s_getpc`, `s_setpc` and `s_swappc`.
    Call {
        link: Option<usize>,
        target: Option<Input>,
    },
    /// Writes the bits of MODE that a mask picks, from a value shifted to its lowest bit.
    SetMode {
        mask: u32,
        value: Input,
    },
    Trap,
    End,
}

impl Control {
    pub fn decode(instruction: &Instruction, object: &CodeObject, isa: Isa) -> Option<Self> {
        let (name, rest) = instruction.text.split_once(' ').unwrap_or((&instruction.text, ""));
        let branch = |condition| {
            Self::Branch(condition, instruction.branch_target().and_then(|address| object.index_at(address)))
        };
        let operand = |index| Statement::parse(&instruction.text, isa)?.operand(index);
        Some(match name {
            "s_nop" => Self::Idle(1 + integer(rest)? as u32 % 16),
            "s_delay_alu" | "s_clause" | "s_wait_alu" | "s_waitcnt_depctr" | "s_set_inst_prefetch_distance" => {
                Self::Idle(0)
            }
            "v_nop" | "s_sleep" | "buffer_gl0_inv" | "buffer_gl1_inv" | "buffer_wbinvl1" | "buffer_wbinvl1_vol"
            | "s_dcache_wb" | "s_dcache_inv" => Self::Idle(1),
            "s_ttracedata" | "s_prefetch_data" | "s_prefetch_inst" => Self::Idle(1),
            "s_sendmsg" if rest.contains("MSG_DEALLOC_VGPRS") => Self::Idle(1),
            "buffer_inv" | "buffer_invl2" | "buffer_wbl2" | "global_inv" => Self::Cache(Queue::Vector),
            "global_wb" | "global_wbinv" => Self::Cache(Queue::Store),
            "s_setprio" => Self::Priority(integer(rest)? as u8 % 4),
            "s_barrier" => Self::Barrier,
            "s_barrier_signal" if rest == "-1" => Self::Signal,
            "s_barrier_wait" if integer(rest)? as i16 == -1 => Self::Barrier,
            "s_branch" => branch(Condition::Always),
            "s_cbranch_scc0" | "s_cbranch_scc1" => branch(Condition::Scc(name.ends_with('1'))),
            "s_cbranch_vccz" | "s_cbranch_vccnz" => branch(Condition::Any(VCC, name.ends_with("nz"))),
            "s_cbranch_execz" | "s_cbranch_execnz" => branch(Condition::Any(EXEC, name.ends_with("nz"))),
            "s_getpc_b64" => Self::Call { link: Some(operand(0)?.scalar()?), target: None },
            "s_setpc_b64" => Self::Call { link: None, target: Some(operand(0)?.into()) },
            "s_swappc_b64" => Self::Call { link: Some(operand(0)?.scalar()?), target: Some(operand(1)?.into()) },
            "s_round_mode" => Self::SetMode { mask: 0x0f, value: operand(0)?.into() },
            "s_denorm_mode" => Self::SetMode { mask: 0xf0, value: operand(0)?.into() },
            "s_setreg_b32" | "s_setreg_imm32_b32" => set_mode(rest, isa)?,
            "s_trap" => Self::Trap,
            "s_endpgm" => Self::End,
            _ => Self::Wait(waits(name, rest, isa)?),
        })
    }
}

fn set_mode(operands: &str, isa: Isa) -> Option<Control> {
    let (register, value) = operands.strip_prefix("hwreg(")?.split_once("),")?;
    let mask = match register.split(", ").collect::<Vec<_>>()[..] {
        [name, ..] if !name.ends_with("_MODE") => return None,
        [_, offset, width] => {
            (u32::MAX.checked_shr(32u32.checked_sub(width.parse().ok()?)?)?).checked_shl(offset.parse().ok()?)?
        }
        _ => u32::MAX,
    };
    Some(Control::SetMode { mask, value: Statement::parse(&format!("value{value}"), isa)?.operand(0)?.into() })
}

fn waits(name: &str, rest: &str, isa: Isa) -> Option<Vec<(Queue, u64)>> {
    let counts: Vec<(&str, i64)> = match name {
        "s_waitcnt" => {
            let count = |word| {
                str::split_once(word, '(')
                    .and_then(|(counter, count)| Some((counter, integer(count.strip_suffix(')')?)?)))
            };
            rest.split_whitespace().map(count).collect::<Option<_>>()?
        }
        "s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt" => {
            let both = integer(rest)?;
            vec![(name.split('_').nth(2)?, both >> 8 & 0x3f), ("dscnt", both & 0x3f)]
        }
        _ if isa.generation == Generation::Gfx11 => {
            vec![(name.strip_prefix("s_waitcnt_")?, integer(rest.strip_prefix("null, ")?)?)]
        }
        _ => vec![(name.strip_prefix("s_wait_")?, integer(rest)?)],
    };
    let mut waits = Vec::new();
    for (counter, count) in counts {
        let queues: &[Queue] = match counter {
            "vmcnt" | "loadcnt" => &[Queue::Vector],
            "vscnt" | "storecnt" => &[Queue::Store],
            "lgkmcnt" => &[Queue::Lds, Queue::Scalar],
            "dscnt" => &[Queue::Lds],
            "kmcnt" => &[Queue::Scalar],
            "expcnt" | "samplecnt" | "bvhcnt" => &[],
            _ => return None,
        };
        // Scalar loads return in any order, so only a wait for all of them settles any.
        waits.extend(
            queues.iter().filter(|&&queue| queue != Queue::Scalar || count == 0).map(|&queue| (queue, count as u64)),
        );
    }
    Some(waits)
}
