//! Matrix instruction selection: gives each dot the layouts of an MFMA or WMMA instruction, or
//! the types that plain FMAs need.
//!
//! A dot is rewritten in place, so it keeps its identity. For example, a 128×128×64 dot of f16 with 4 warps and MFMA:
//!
//! 1. `mfma` takes the largest tile that fits, 32×32, and the deepest instruction for that tile and type.
//! 2. `warps` spreads the warps over the 4×4 tiles, here 2×2.
//! 3. `mfma` gives each lane as many neighbours along K as one instruction takes, times kpack.
//! 4. `dot` converts the operands to those layouts, and the result back. Propagation then removes what it can.
//!
//! `wmma` does the same for WMMA, and `fma` takes the dots for which there is no instruction. A scaled dot goes to
//! `scaled`, and from there to `decompose` if no instruction applies its scales.

mod decompose;
mod dot;
mod fma;
mod mfma;
mod scaled;
mod scales;
mod warps;
mod wmma;

use self::dot::Dot;
use self::warps::Chain;
use super::rules::MatrixRules;
use super::{Context, Decision, DecisionId};
use crate::ir::{Module, OpId, OpKind, Result, Version};
use crate::layout::Encoding;
use crate::target::{Arch, Family};

/// The state of the pass while it works on one dot.
struct Selector<'a> {
    module: &'a mut Module,
    arch: Arch,
    family: Family,
    version: Version,
    rules: MatrixRules,
    warps: usize,
    chain: Chain,
    /// The instruction's M and N, where the user asked for them.
    forced_size: Option<usize>,
    kpack: usize,
    /// Whether a decomposed scale of 0 is decoded as 2^-127, whatever the rules say.
    keeps_least_scale: bool,
    decision: Decision,
    /// Where we leave the rules, because Triton would crash or compute wrong numbers.
    departures: Vec<Decision>,
}

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let rules = MatrixRules::of(cx.options.rules, cx.options.arch.family());
    let kpack = if rules.ignores_kpack { 1 } else { cx.options.kpack };
    select_all(module, cx, kpack, true)
}

/// The pass as `triton-opt` runs it: any kpack counts, and scales are decoded as that version decodes them.
pub fn run_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    let rules = MatrixRules::of(cx.options.rules, cx.options.arch.family());
    let kpack = cx.options.kpack;
    select_all(module, cx, kpack, rules.keeps_least_scale)
}

fn select_all(module: &mut Module, cx: &mut Context, kpack: usize, keeps_least_scale: bool) -> Result<()> {
    remove_unused(module);
    let chains = warps::find_chains(module);
    for op in module.walk() {
        if !matches!(module[op].kind, OpKind::Dot { .. } | OpKind::DotScaled { .. }) {
            continue;
        }
        let mut selector = Selector::new(module, op, chains[op], cx, kpack.max(1), keeps_least_scale);
        let decision = selector.select(op)?;
        let departures = selector.departures;
        cx.decide(decision);
        for departure in departures {
            cx.decide(departure);
        }
    }
    remove_unused(module);
    Ok(())
}

impl<'a> Selector<'a> {
    fn new(
        module: &'a mut Module,
        op: OpId,
        chain: Chain,
        cx: &Context,
        kpack: usize,
        keeps_least_scale: bool,
    ) -> Self {
        let options = cx.options;
        let mut decision = Decision::new(DecisionId::Instruction, op);
        if kpack < options.kpack {
            decision.note(format!("Triton ignores kpack {} on {}", options.kpack, options.arch));
        }
        Selector {
            arch: options.arch,
            family: options.arch.family(),
            version: options.rules,
            rules: MatrixRules::of(options.rules, options.arch.family()),
            warps: module.num_warps().unwrap_or(options.num_warps),
            forced_size: Some(options.matrix_instr_nonkdim).filter(|&size| size != 0),
            chain,
            kpack,
            keeps_least_scale,
            decision,
            departures: Vec::new(),
            module,
        }
    }

    fn select(&mut self, op: OpId) -> Result<Decision> {
        let dot = Dot::read(self.module, op)?;
        let outcome = match &dot.encoding {
            Encoding::Blocked(_) if matches!(self.module[op].kind, OpKind::Dot { .. }) => {
                self.select_plain(&dot, [None; 2])
            }
            Encoding::Blocked(_) => self.select_scaled(&dot)?,
            _ => Choice::None("the dot already has a matrix layout".into()),
        };
        self.promote_mixed_operands(op)?;
        let decision = std::mem::replace(&mut self.decision, Decision::new(DecisionId::Instruction, op));
        Ok(match outcome {
            Choice::Matrix(summary) => decision.applied(summary),
            Choice::None(summary) => decision.declined(summary),
        })
    }

    /// `scales` are those that were just multiplied into the operands, if any.
    fn select_plain(&mut self, dot: &Dot, scales: scales::Scales) -> Choice {
        let summary = match self.family.mfma_version() {
            Some(_) => self.select_mfma(dot, scales),
            None => self.select_wmma(dot),
        };
        match summary {
            Some(summary) => Choice::Matrix(summary),
            None => Choice::None(self.fall_back(dot)),
        }
    }

    /// Warns that we leave Triton's rules here.
    fn depart(&mut self, fault: &str, remedy: &str) {
        let triton_would = format!("Triton {} {fault}", self.version);
        self.departures.push(
            Decision::new(DecisionId::UnsafeInTriton, self.decision.subject).safer_than_triton(triton_would, remedy),
        );
    }
}

/// How a dot ended up, in a few words.
enum Choice {
    Matrix(String),
    None(String),
}

/// Erases ops whose results nothing uses. Unlike a full clean-up it leaves carried values alone.
fn remove_unused(module: &mut Module) {
    let uses = module.uses();
    for op in module.walk().into_iter().rev() {
        let results = &module[op].results;
        let is_used = results.iter().flat_map(|&result| &uses[result]).any(|user| module.is_live(user.op));
        if !results.is_empty() && !is_used && module.effects(op).is_removable() {
            module.erase(op);
        }
    }
}
