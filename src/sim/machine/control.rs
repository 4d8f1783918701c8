//! Branches, waits, barriers and the other instructions that steer a warp.

use super::syntax::{Generation, Isa, Statement, integer};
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
        let branch = |condition| {
            Self::Branch(condition, instruction.branch_target().and_then(|address| object.index_at(address)))
        };
        let operand = |index| Statement::parse(&instruction.text, isa)?.operand(index);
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

/// At a scope narrower than the GPU, the instruction only counts.
fn cache(queue: Queue, fence: Fence, modifiers: &str) -> Control {
    let is_wide =
        modifiers.split_whitespace().any(|word| matches!(word, "sc1" | "scope:SCOPE_DEV" | "scope:SCOPE_SYS"));
    Control::Cache { queue: Some(queue), fence: if is_wide { Some(fence) } else { None } }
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
