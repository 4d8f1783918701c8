//! Branches, waits, barriers and the other instructions that steer a warp.

use super::syntax::{Generation, Isa, Operand, Statement, integer};
use super::value::low_bits;
use super::warp::{EXEC, Input, VCC, Warp};
use crate::codegen::object::{CodeObject, Instruction};
use crate::sim::event::{Fence, Queue};
use crate::target::Traffic;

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
    /// A write-back or an invalidation. It may count in a queue, and be part of a fence for the whole GPU.
    Cache {
        queue: Option<Queue>,
        fence: Option<Fence>,
    },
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
        let target = instruction.branch_target().and_then(|address| object.index_at(address));
        Some(match name {
            "s_nop" => Self::Idle(1 + integer(rest)? as u32 % 16),
            "s_delay_alu" | "s_clause" | "s_wait_alu" | "s_waitcnt_depctr" | "s_set_inst_prefetch_distance" => {
                Self::Idle(0)
            }
            "v_nop" | "s_sleep" | "buffer_gl0_inv" | "s_dcache_wb" | "s_dcache_inv" => Self::Idle(1),
            "s_wakeup" | "s_icache_inv" | "s_gl1_inv" | "s_ttracedata" | "s_prefetch_data" | "s_prefetch_inst" => {
                Self::Idle(1)
            }
            "s_sendmsg" if rest.contains("MSG_DEALLOC_VGPRS") => Self::Idle(1),
            "buffer_gl1_inv" | "buffer_wbinvl1" | "buffer_wbinvl1_vol" => {
                Self::Cache { queue: None, fence: Some(Fence::Acquire) }
            }
            "buffer_inv" | "global_inv" => cache(Queue::Vector, Fence::Acquire, rest),
            "buffer_invl2" => Self::Cache { queue: Some(Queue::Vector), fence: None },
            "buffer_wbl2" => cache(Queue::Vector, Fence::Release, rest),
            "global_wb" => cache(Queue::Store, Fence::Release, rest),
            "global_wbinv" => cache(Queue::Store, Fence::Acquire, rest),
            "s_setprio" => Self::Priority(integer(rest)? as u8 % 4),
            "s_barrier" => Self::Barrier,
            "s_barrier_signal" if rest == "-1" => Self::Signal,
            "s_barrier_wait" if integer(rest)? as i16 == -1 => Self::Barrier,
            "s_branch" => Self::Branch(Condition::Always, target),
            "s_cbranch_scc0" | "s_cbranch_scc1" => Self::Branch(Condition::Scc(name.ends_with('1')), target),
            "s_cbranch_vccz" | "s_cbranch_vccnz" => Self::Branch(Condition::Any(VCC, name.ends_with("nz")), target),
            "s_cbranch_execz" | "s_cbranch_execnz" => Self::Branch(Condition::Any(EXEC, name.ends_with("nz")), target),
            "s_getpc_b64" | "s_setpc_b64" | "s_swappc_b64" | "s_round_mode" | "s_denorm_mode" => {
                with_operands(&Statement::parse(&instruction.text, isa)?)?
            }
            "s_setreg_b32" | "s_setreg_imm32_b32" => set_mode(rest)?,
            "s_trap" => Self::Trap,
            "s_endpgm" => Self::End,
            _ => Self::Wait(waits(name, rest, isa)?),
        })
    }
}

/// The instructions whose operands are written like those of arithmetic.
fn with_operands(statement: &Statement) -> Option<Control> {
    Some(match (statement.name, &statement.operands[..]) {
        ("s_getpc_b64", [link]) => Control::Call { link: Some(link.scalar()?), target: None },
        ("s_setpc_b64", &[target]) => Control::Call { link: None, target: Some(target.into()) },
        ("s_swappc_b64", &[link, target]) => Control::Call { link: Some(link.scalar()?), target: Some(target.into()) },
        ("s_round_mode", &[value]) => Control::SetMode { mask: 0x0f, value: value.into() },
        ("s_denorm_mode", &[value]) => Control::SetMode { mask: 0xf0, value: value.into() },
        _ => return None,
    })
}

/// At a scope narrower than the GPU, the instruction is no fence, though a wait still counts it.
fn cache(queue: Queue, fence: Fence, modifiers: &str) -> Control {
    let is_wide =
        modifiers.split_whitespace().any(|word| matches!(word, "sc1" | "scope:SCOPE_DEV" | "scope:SCOPE_SYS"));
    Control::Cache { queue: Some(queue), fence: if is_wide { Some(fence) } else { None } }
}

/// Reads `hwreg(HW_REG_MODE, 4, 2), s0`, which sets two bits of MODE from bit 4 on.
fn set_mode(operands: &str) -> Option<Control> {
    let (register, value) = operands.strip_prefix("hwreg(")?.split_once("), ")?;
    let mask = match register.split(", ").collect::<Vec<_>>()[..] {
        [name, ..] if !name.ends_with("_MODE") => return None,
        [_, offset, width] => {
            let width: u32 = width.parse().ok()?;
            let offset: u32 = offset.parse().ok()?;
            (low_bits(width.min(32)) as u32).checked_shl(offset)?
        }
        _ => u32::MAX,
    };
    Some(Control::SetMode { mask, value: Operand::parse(value)?.into() })
}

/// The counters that a wait names, with their counts.
fn stated_counts<'a>(name: &'a str, rest: &'a str, isa: Isa) -> Option<Vec<(&'a str, i64)>> {
    Some(match name {
        // gfx12 packs no counters, and takes these as a wait for everything.
        "s_waitcnt" | "s_wait_idle" if isa.generation == Generation::Gfx12 => {
            ["loadcnt", "storecnt", "dscnt", "kmcnt"].map(|counter| (counter, 0)).to_vec()
        }
        "s_wait_idle" => ["vmcnt", "vscnt", "lgkmcnt"].map(|counter| (counter, 0)).to_vec(),
        "s_waitcnt" => {
            let mut counts = Vec::new();
            for word in rest.split_whitespace() {
                let (counter, count) = word.strip_suffix(')')?.split_once('(')?;
                counts.push((counter, integer(count)?));
            }
            counts
        }
        "s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt" => {
            let both = integer(rest)?;
            vec![(name.split('_').nth(2)?, both >> 8 & 0x3f), ("dscnt", both & 0x3f)]
        }
        _ if isa.generation == Generation::Gfx11 => {
            vec![(name.strip_prefix("s_waitcnt_")?, integer(rest.strip_prefix("null, ")?)?)]
        }
        _ => vec![(name.strip_prefix("s_wait_")?, integer(rest)?)],
    })
}

fn waits(name: &str, rest: &str, isa: Isa) -> Option<Vec<(Queue, u64)>> {
    let counters = &isa.set.counters;
    let mut waits = Vec::new();
    for (name, count) in stated_counts(name, rest, isa)? {
        let counter = counters.named(name)?;
        for traffic in counter.counts {
            let queue = match traffic {
                Traffic::Loads => Queue::Vector,
                // Stores that share the loads' counter are in their queue.
                Traffic::Stores if counter == counters.of(Traffic::Loads) => continue,
                Traffic::Stores => Queue::Store,
                Traffic::Lds => Queue::Lds,
                // Scalar loads return in any order, so only a wait for all of them settles any.
                Traffic::Scalar if count != 0 => continue,
                Traffic::Scalar => Queue::Scalar,
            };
            waits.push((queue, count as u64));
        }
    }
    Some(waits)
}
