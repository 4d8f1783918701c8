//! Shares a loop's cycles out among the blocks of its IR, whoever compiled it.
//!
//! The machine code is cut at its barriers, and the pieces are matched with the IR's stretches by the kinds of work
//! that they hold. An instruction then goes to the block of the op that it names. Triton's name none, so they go to the
//! nearest block that has their kind of work, and the matrix instructions tell how far the warp has come.
//!
//! LLVM moves arithmetic and matrix instructions across a plain loop's barriers, and their cycles still go to their
//! own block. Between two warp groups it matters where the cycles are spent, so there nothing leaves its stretch.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Timeline;
use crate::analysis::clusters::Activity;
use crate::analysis::dots;
use crate::analysis::lds::scratch;
use crate::codegen::object::Instruction;
use crate::evaluate::Code;
use crate::inspect::sections::{Block, Section, Sections, Work};
use crate::ir::{Module, OpId};
use crate::sim::timing::{Profile, Unit};

/// Which instructions belong to each section of a loop.
pub struct Placement {
    sections: Vec<PlacedSection>,
    unrolled: usize,
}

#[derive(Clone, Default)]
struct PlacedSection {
    /// For each block, its instructions with the unit that each waits for when it stalls.
    blocks: Vec<Vec<(usize, Unit)>>,
    /// The barrier that ends it, once for each time that the loop is unrolled.
    barriers: Vec<usize>,
}

/// The cycles of one warp in a section, for one iteration. Those of all sections add up to the iteration's.
#[derive(Clone, Debug)]
pub struct SectionTime {
    pub blocks: Vec<BlockTime>,
    /// How long it then waits for the other warps.
    pub at_barrier: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct BlockTime {
    pub cycles: f64,
    /// The part of them in which the warp cannot issue, and what it mostly waits for then.
    pub stalled: f64,
    pub cause: Unit,
}

/// The work that a barrier keeps in its place, or that is too large to miss.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Matrix,
    LdsRead,
    LdsWrite,
    Global,
}

/// The blocks from one barrier to the next, each with the index of its section and its own index there.
struct Stretch<'a> {
    blocks: Vec<([usize; 2], &'a Block)>,
    last_section: usize,
    kinds: Vec<Kind>,
    /// Whether an op of it may bring LDS accesses and barriers of its own.
    has_hidden_barriers: bool,
}

/// Follows a warp through a stretch, or through the whole body, and says whose each instruction is.
struct Walk<'a> {
    module: &'a Module,
    code: &'a Code,
    blocks: &'a [([usize; 2], &'a Block)],
    kinds: Vec<Vec<Kind>>,
    block_of: FxHashMap<OpId, usize>,
    /// The matrix instructions of one pass through the blocks, and how many have been met.
    matrix_instructions: usize,
    multiplied: usize,
    last_dot: Option<usize>,
    current: usize,
}

impl Placement {
    /// `None` where two warp groups pair up at barriers that the machine code does not have.
    pub fn of(timeline: &Timeline, module: &Module, sections: &Sections) -> Option<Placement> {
        let instructions = &timeline.object().instructions;
        let order = timeline.object().flow_order();
        let mut body = timeline.the_loop.body.iter().copied().sorted_by_key(|&index| order[index]).collect_vec();
        let empty = |section: &Section| PlacedSection { blocks: vec![vec![]; section.blocks.len()], barriers: vec![] };
        let mut placement =
            Placement { sections: sections.all.iter().map(empty).collect(), unrolled: timeline.unrolled };

        let stretches =
            sections.stretches().iter().map(|indices| Stretch::new(module, sections, indices)).collect_vec();
        let unrolled = stretches.iter().cycle().take(stretches.len() * timeline.unrolled).collect_vec();
        let has_barriers = sections.all.iter().any(|section| section.end.is_barrier());
        let runs = matched(&pieces(&body, instructions), &unrolled, instructions).filter(|_| has_barriers);
        if sections.is_offset && runs.is_none() {
            return None;
        }
        for (stretch, mut run) in unrolled.into_iter().zip(runs.unwrap_or_default()) {
            let at_barrier = run.split_off(if stretch.blocks.is_empty() { 0 } else { run.len() - 1 });
            body.retain(|index| !at_barrier.contains(index));
            placement.sections[stretch.last_section].barriers.extend(at_barrier);
            if sections.is_offset {
                placement.share_out(Walk::new(module, &timeline.code, stretch, &run, 1), &run);
            }
        }
        if !sections.is_offset {
            let whole = Stretch::new(module, sections, &(0..sections.all.len()).collect_vec());
            if whole.blocks.is_empty() {
                return None;
            }
            placement.share_out(Walk::new(module, &timeline.code, &whole, &body, timeline.unrolled), &body);
        }
        Some(placement)
    }

    fn share_out(&mut self, mut walk: Walk, run: &[usize]) {
        for &index in run {
            let instruction = &walk.code.artifact.object.instructions[index];
            let [section, block] = walk.place(instruction);
            self.sections[section].blocks[block].push((index, unit_of(instruction)));
        }
    }

    pub fn times(&self, profile: &Profile) -> Vec<SectionTime> {
        let iterations = self.unrolled as f64;
        let block_time = |instructions: &Vec<(usize, Unit)>| {
            let time = profile.sum(instructions.iter().map(|&(index, _)| index));
            let stalled_on =
                |unit: Unit| profile.sum(instructions.iter().filter(|it| it.1 == unit).map(|it| it.0)).stalled;
            let units = [Unit::Scalar, Unit::Vector, Unit::Matrix, Unit::Lds, Unit::Memory, Unit::Sync];
            let cause = units.into_iter().max_by(|&one, &other| stalled_on(one).total_cmp(&stalled_on(other)));
            BlockTime {
                cycles: time.cycles / iterations,
                stalled: time.stalled / iterations,
                cause: cause.unwrap_or(Unit::Scalar),
            }
        };
        let section_time = |section: &PlacedSection| SectionTime {
            blocks: section.blocks.iter().map(block_time).collect(),
            at_barrier: profile.sum(section.barriers.iter().copied()).cycles / iterations,
        };
        self.sections.iter().map(section_time).collect()
    }
}

impl<'a> Walk<'a> {
    /// The run holds the stretch so many times over.
    fn new(module: &'a Module, code: &'a Code, stretch: &'a Stretch, run: &[usize], copies: usize) -> Walk<'a> {
        let mut block_of = FxHashMap::default();
        for (index, (_, block)) in stretch.blocks.iter().enumerate() {
            block_of.extend(with_nested(module, block).map(|op| (op, index)));
        }
        let is_matrix = |&&index: &&usize| code.artifact.object.instructions[index].is_matrix();
        Walk {
            module,
            code,
            blocks: &stretch.blocks,
            kinds: stretch.blocks.iter().map(|(_, block)| kinds_of(module, block)).collect(),
            block_of,
            matrix_instructions: run.iter().filter(is_matrix).count().div_ceil(copies),
            multiplied: 0,
            last_dot: None,
            current: 0,
        }
    }

    /// The section and the block of the next instruction. One that fits no block stays with the one before it.
    fn place(&mut self, instruction: &Instruction) -> [usize; 2] {
        let named = self.named(instruction);
        let with_kind = |kind| self.nearest(|block| self.kinds[block].contains(&kind));
        let with_work = |work| self.nearest(|block| self.blocks[block].1.work == work);
        let home = match (kind_of(instruction), unit_of(instruction)) {
            (Some(Kind::Matrix), _) => named.or_else(|| self.dot_at_work()),
            (Some(kind), _) => named.or_else(|| with_kind(kind)),
            // Without matrix instructions, the dots are ordinary multiplications.
            (None, Unit::Vector) if self.matrix_instructions == 0 && instruction.text.contains("fma") => {
                named.or_else(|| with_work(Work::Matrix))
            }
            (None, Unit::Vector) if self.code.module.is_some() => named,
            (None, Unit::Vector) => with_work(Work::Vector),
            // LLVM adds the waits, so they name whatever op happens to follow.
            (None, Unit::Lds) if self.blocks[self.current].1.work == Work::Matrix => {
                (0..=self.current).rev().find(|&block| self.kinds[block].contains(&Kind::LdsRead))
            }
            (None, Unit::Memory) => {
                let waits = |block: usize| {
                    self.blocks[block].1.ops.iter().any(|&op| Activity::of(self.module, op) == Activity::Wait)
                };
                self.nearest(waits).or_else(|| with_kind(Kind::LdsWrite)).or_else(|| with_work(Work::Memory))
            }
            (None, _) => None,
        };
        if instruction.is_matrix() {
            self.last_dot = home;
            self.multiplied += 1;
        }
        self.current = home.unwrap_or(self.current);
        self.blocks[self.current].0
    }

    /// The block of the op that an instruction of ours was lowered from.
    fn named(&self, instruction: &Instruction) -> Option<usize> {
        let (op, lowered) =
            self.code.op_of(instruction).filter(|(_, it)| Arc::ptr_eq(&it.source, &self.module.source))?;
        lowered.lineage(op).find_map(|op| self.block_of.get(&op).copied())
    }

    /// It looks ahead from the last dot first, since a dot's operands are made after the dot before it.
    fn nearest(&self, is_wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let start = self.last_dot.map_or(0, |block| block + 1);
        (start..self.blocks.len()).chain((0..start).rev()).find(|&block| is_wanted(block))
    }

    /// The block whose share of the multiplications is under way.
    fn dot_at_work(&self) -> Option<usize> {
        let module = self.module;
        let flop = |(_, block): &([usize; 2], &Block)| -> u64 {
            with_nested(module, block).filter(|&op| module[op].kind.is_dot()).map(|dot| dots::flop(module, dot)).sum()
        };
        let share = (self.multiplied % self.matrix_instructions) as f64 / self.matrix_instructions as f64;
        let done = share * self.blocks.iter().map(flop).sum::<u64>() as f64;
        let mut sum = 0;
        self.blocks.iter().position(|block| {
            sum += flop(block);
            done < sum as f64
        })
    }
}

impl<'a> Stretch<'a> {
    fn new(module: &Module, sections: &'a Sections, indices: &[usize]) -> Stretch<'a> {
        let mut blocks = Vec::new();
        for &section in indices {
            blocks.extend(
                sections.all[section].blocks.iter().enumerate().map(|(index, block)| ([section, index], block)),
            );
        }
        let mut ops = blocks.iter().flat_map(|(_, block)| &block.ops);
        Stretch {
            has_hidden_barriers: ops.any(|&op| !module[op].regions.is_empty() || scratch(module, op).is_some()),
            kinds: blocks.iter().flat_map(|(_, block)| kinds_of(module, block)).unique().collect(),
            last_section: indices[indices.len() - 1],
            blocks,
        }
    }

    /// How badly a piece of machine code with these kinds of work fits it.
    fn misfit(&self, kinds: &[Kind], is_its_first: bool) -> usize {
        let may_hide = |kind: Kind| self.has_hidden_barriers && matches!(kind, Kind::LdsRead | Kind::LdsWrite);
        let foreign = kinds.iter().filter(|&&kind| !self.kinds.contains(&kind) && !may_hide(kind)).count();
        let missing = self.kinds.iter().filter(|kind| !kinds.contains(kind)).count();
        match (self.has_hidden_barriers, is_its_first) {
            (true, _) => 2 * foreign,
            (false, true) => 2 * foreign + missing,
            (false, false) => 2 * foreign + 1,
        }
    }
}

fn with_nested<'a>(module: &'a Module, block: &'a Block) -> impl Iterator<Item = OpId> + 'a {
    block.ops.iter().flat_map(|&op| module.walk_inside(op).into_iter().chain([op]))
}

fn kinds_of(module: &Module, block: &Block) -> Vec<Kind> {
    let kind = |op| match Activity::of(module, op) {
        Activity::Dot => Some(Kind::Matrix),
        Activity::LdsLoad => Some(Kind::LdsRead),
        Activity::LdsStore => Some(Kind::LdsWrite),
        Activity::GlobalLoad | Activity::GlobalStore | Activity::Copy => Some(Kind::Global),
        _ => None,
    };
    with_nested(module, block).filter_map(kind).unique().collect()
}

fn kind_of(instruction: &Instruction) -> Option<Kind> {
    let starts = |start| instruction.text.starts_with(start);
    if instruction.is_matrix() {
        Some(Kind::Matrix)
    } else if instruction.is_vector_memory() {
        // A spill may stand anywhere.
        if starts("scratch_") { None } else { Some(Kind::Global) }
    } else if starts("ds_read") || starts("ds_load") {
        Some(Kind::LdsRead)
    } else if instruction.uses_lds() {
        Some(Kind::LdsWrite)
    } else {
        None
    }
}

/// What it waits for when it stalls. A wait for both counters is put down to the slower one.
fn unit_of(instruction: &Instruction) -> Unit {
    match instruction.mnemonic() {
        _ if instruction.is_matrix() => Unit::Matrix,
        _ if instruction.is_vector_memory() => Unit::Memory,
        _ if instruction.uses_lds() => Unit::Lds,
        _ if instruction.is_barrier() => Unit::Sync,
        "s_waitcnt" if instruction.text.contains("vmcnt") => Unit::Memory,
        "s_waitcnt" => Unit::Lds,
        name if name.starts_with("v_") || name.starts_with("ds_") => Unit::Vector,
        _ => Unit::Scalar,
    }
}

/// Cuts a trip after each barrier. What follows the last one opens the first piece of the next trip.
fn pieces(body: &[usize], code: &[Instruction]) -> Vec<Vec<usize>> {
    let Some(last) = body.iter().rposition(|&index| code[index].is_barrier()) else {
        return Vec::new();
    };
    let rotated = [&body[last + 1..], &body[..=last]].concat();
    rotated.split_inclusive(|&index| code[index].is_barrier()).map(<[usize]>::to_vec).collect()
}

/// For each stretch, its instructions: one piece or several in a row, dealt out so that they fit best. LLVM may have
/// rotated the loop, so any piece can be the first. `None` if there are too few pieces.
fn matched(pieces: &[Vec<usize>], stretches: &[&Stretch], code: &[Instruction]) -> Option<Vec<Vec<usize>>> {
    if pieces.len() < stretches.len() {
        return None;
    }
    let kinds_in = |piece: &Vec<usize>| piece.iter().filter_map(|&index| kind_of(&code[index])).unique().collect_vec();
    let kinds = pieces.iter().map(kinds_in).collect_vec();
    let dealt = (0..pieces.len()).map(|first| (first, deal(&[&kinds[first..], &kinds[..first]].concat(), stretches)));
    let (first, (_, counts)) = dealt.min_by_key(|(_, (misfit, _))| *misfit)?;
    let mut rotated = pieces.iter().cycle().skip(first);
    Some(counts.into_iter().map(|count| rotated.by_ref().take(count).flatten().copied().collect()).collect())
}

/// The least misfit of these pieces in this order, and how many of them each stretch then takes.
fn deal(pieces: &[Vec<Kind>], stretches: &[&Stretch]) -> (usize, Vec<usize>) {
    // `best[s]` is the best way to deal the pieces so far such that the last one goes to stretch `s`.
    let mut best = vec![(stretches[0].misfit(&pieces[0], true), vec![1])];
    for kinds in &pieces[1..] {
        let mut next = Vec::new();
        for (index, stretch) in stretches.iter().enumerate().take(best.len() + 1) {
            let opens = index.checked_sub(1).map(|before| {
                let (misfit, counts) = &best[before];
                (misfit + stretch.misfit(kinds, true), [&counts[..], &[1]].concat())
            });
            let goes_on = best.get(index).cloned().map(|(misfit, mut counts)| {
                counts[index] += 1;
                (misfit + stretch.misfit(kinds, false), counts)
            });
            next.extend(opens.into_iter().chain(goes_on).min_by_key(|(misfit, _)| *misfit));
        }
        best = next;
    }
    best.swap_remove(stretches.len() - 1)
}
