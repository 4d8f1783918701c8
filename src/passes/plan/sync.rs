//! The ops that a schedule adds among a loop's own: barriers, fences, waits, priorities and hints for LLVM.

use std::fmt;

use crate::ir::{Attr, Builder, Fenced, MemoryOrder, Module, OpId, OpKind, Type};

/// `s_setprio` takes two bits.
pub const HIGHEST_PRIORITY: usize = 3;
/// A scheduling hint's mask has a bit for each of 12 classes of instruction.
const LARGEST_MASK: usize = 0xFFF;
/// The widest of the hardware's wait counters has 6 bits.
pub const LARGEST_COUNT: usize = 63;
/// The attribute and the value that limit a fence to LDS, so that it does not wait for global loads.
const FENCED_SPACE: &str = "llvm.mmra";
const LDS_ONLY: &str = r#"#llvm.mmra_tag<"amdgpu-synchronize-as":"local">"#;

/// Its `Display` is its text in a plan file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SyncOp {
    Barrier(Fenced),
    BareBarrier,
    Priority(usize),
    /// LLVM moves only the classes of instruction in `mask` across it.
    Pin {
        mask: usize,
    },
    /// Asks LLVM to put `size` instructions of the classes in `mask` next.
    Group {
        mask: usize,
        size: usize,
        group: usize,
    },
    /// A fence of the workgroup's scope, without a barrier.
    Fence {
        order: MemoryOrder,
        lds_only: bool,
    },
    /// Waits until at most so many of the warp's LDS accesses are in flight.
    AwaitLds(usize),
    /// Waits until at most so many groups of copies are in flight.
    AwaitCopies(usize),
}

impl SyncOp {
    pub const FENCED_BARRIER: SyncOp = SyncOp::Barrier(Fenced::Local);
    pub const PIN: SyncOp = SyncOp::Pin { mask: 0 };
    pub const HIGH: SyncOp = SyncOp::Priority(1);
    pub const LOW: SyncOp = SyncOp::Priority(0);

    /// `None` for an op that a plan cannot make.
    pub fn from_op(module: &Module, op: OpId) -> Option<SyncOp> {
        let op = &module[op];
        match op.kind {
            OpKind::Barrier { fenced } => Some(SyncOp::Barrier(fenced)),
            OpKind::SBarrier => Some(SyncOp::BareBarrier),
            OpKind::SetPrio { priority } => Some(SyncOp::Priority(priority)),
            OpKind::SchedBarrier { mask } => Some(SyncOp::Pin { mask }),
            OpKind::SchedGroupBarrier { mask, size, group } => Some(SyncOp::Group { mask, size, group }),
            OpKind::Fence { order } if op.attrs.str("syncscope") == Some("workgroup") => {
                Some(SyncOp::Fence { order, lds_only: op.attrs.has(FENCED_SPACE) })
            }
            OpKind::CounterWait { lds: Some(count), loads: None, stores: None } => Some(SyncOp::AwaitLds(count)),
            OpKind::AsyncWait { pending } if op.operands.is_empty() => Some(SyncOp::AwaitCopies(pending)),
            _ => None,
        }
    }

    pub fn kind(self) -> OpKind {
        match self {
            SyncOp::Barrier(fenced) => OpKind::Barrier { fenced },
            SyncOp::BareBarrier => OpKind::SBarrier,
            SyncOp::Priority(priority) => OpKind::SetPrio { priority },
            SyncOp::Pin { mask } => OpKind::SchedBarrier { mask },
            SyncOp::Group { mask, size, group } => OpKind::SchedGroupBarrier { mask, size, group },
            SyncOp::Fence { order, .. } => OpKind::Fence { order },
            SyncOp::AwaitLds(count) => OpKind::CounterWait { lds: Some(count), loads: None, stores: None },
            SyncOp::AwaitCopies(pending) => OpKind::AsyncWait { pending },
        }
    }

    pub fn build(self, builder: &mut Builder) -> OpId {
        if let SyncOp::AwaitCopies(_) = self {
            // It takes no tokens, so counting the waits again leaves it as it is.
            return builder.op(self.kind(), &[], [Type::Token]);
        }
        let op = builder.effect(self.kind(), &[]);
        if let SyncOp::Fence { lds_only, .. } = self {
            let attrs = &mut builder.module[op].attrs;
            attrs.set("syncscope", Attr::string("workgroup"));
            if lds_only {
                attrs.set(FENCED_SPACE, Attr::Opaque(LDS_ONLY.into()));
            }
        }
        op
    }

    /// `Ok(None)` if the text does not start with the word of a sync op.
    pub fn parse(text: &str) -> Result<Option<SyncOp>, String> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let sync = match words[..] {
            ["barrier"] => SyncOp::FENCED_BARRIER,
            ["barrier", "bare"] => SyncOp::BareBarrier,
            ["barrier", "all"] => SyncOp::Barrier(Fenced::All),
            ["barrier", "none"] => SyncOp::Barrier(Fenced::None),
            ["barrier", ..] => return Err("expected `barrier`, or that with `bare`, `all` or `none`".into()),
            ["priority", priority] => SyncOp::Priority(number(priority, HIGHEST_PRIORITY)?),
            ["priority", ..] => return Err("expected `priority N`".into()),
            ["pin"] => SyncOp::PIN,
            ["pin", mask] => SyncOp::Pin { mask: number(mask, LARGEST_MASK)? },
            ["pin", ..] => return Err("expected `pin` or `pin MASK`".into()),
            ["group", mask, size, group] => SyncOp::Group {
                mask: number(mask, LARGEST_MASK)?,
                size: number(size, u16::MAX.into())?,
                group: number(group, u16::MAX.into())?,
            },
            ["group", ..] => return Err("expected `group MASK SIZE ID`".into()),
            ["fence", order] => SyncOp::Fence { order: fence_order(order)?, lds_only: false },
            ["fence", order, "lds"] => SyncOp::Fence { order: fence_order(order)?, lds_only: true },
            ["fence", ..] => return Err("expected `fence ORDER` or `fence ORDER lds`".into()),
            ["await", "lds", count] => SyncOp::AwaitLds(number(count, LARGEST_COUNT)?),
            ["await", "copies", count] => SyncOp::AwaitCopies(number(count, LARGEST_COUNT)?),
            ["await", ..] => return Err("expected `await lds N` or `await copies N`".into()),
            _ => return Ok(None),
        };
        Ok(Some(sync))
    }
}

fn number(word: &str, most: usize) -> Result<usize, String> {
    match word.parse() {
        Ok(number) if number <= most => Ok(number),
        _ => Err(format!("expected a number from 0 to {most}, not `{word}`")),
    }
}

fn fence_order(word: &str) -> Result<MemoryOrder, String> {
    match word.parse() {
        Ok(MemoryOrder::Relaxed) | Err(_) => Err(format!("expected acquire, release or acq_rel, not `{word}`")),
        Ok(order) => Ok(order),
    }
}

impl fmt::Display for SyncOp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            SyncOp::Barrier(Fenced::Local) => write!(f, "barrier"),
            SyncOp::Barrier(fenced) => write!(f, "barrier {fenced}"),
            SyncOp::BareBarrier => write!(f, "barrier bare"),
            SyncOp::Priority(priority) => write!(f, "priority {priority}"),
            SyncOp::Pin { mask: 0 } => write!(f, "pin"),
            SyncOp::Pin { mask } => write!(f, "pin {mask}"),
            SyncOp::Group { mask, size, group } => write!(f, "group {mask} {size} {group}"),
            SyncOp::Fence { order, lds_only: false } => write!(f, "fence {order}"),
            SyncOp::Fence { order, lds_only: true } => write!(f, "fence {order} lds"),
            SyncOp::AwaitLds(count) => write!(f, "await lds {count}"),
            SyncOp::AwaitCopies(count) => write!(f, "await copies {count}"),
        }
    }
}
