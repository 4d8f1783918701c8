//! Puts hazards and failed assertions into words, naming ops, instructions and buffers.

use cranelift_entity::EntityRef;
use itertools::Itertools;

use super::finding::{Access, Finding, Kind, Place};
use crate::analysis::clusters::describe;
use crate::analysis::lds::{Aliases, Plan};
use crate::codegen::object::Instruction;
use crate::inspect::sources::Sources;
use crate::ir::{Module, OpId, OpKind};
use crate::passes::sanitizer::Assertion;
use crate::sim::event::Site;
use crate::sim::hazard::{Conflict, Gap, GlobalRace, Hazard, HazardKind, Missing, WarpSite};
use crate::sim::interpret::{Failure, op_at};
use crate::sim::machine::{Program, register_name};

/// Finds the op that an instruction was lowered from.
pub type OpOf<'a> = &'a dyn Fn(&Instruction) -> Option<OpId>;

/// The code in which sites lie: IR, an HSACO, or an HSACO with the IR that it was made from.
pub struct Scene<'a> {
    pub module: Option<&'a Module>,
    pub machine: Option<(&'a Program, OpOf<'a>)>,
}

impl<'a> Scene<'a> {
    pub fn of_ir(module: &'a Module) -> Self {
        Self { module: Some(module), machine: None }
    }

    fn place(&self, site: Site) -> Place {
        let instruction = self.machine.and_then(|(program, _)| program.instruction_at(site.place));
        let op = match self.machine {
            Some((_, op_of)) => instruction.and_then(op_of),
            None => Some(op_at(site)),
        };
        let in_module = self.module.zip(op).filter(|(module, op)| module.is_live(*op));
        let line = in_module.and_then(|(module, op)| Some(module.source.line_and_column(module[op].span?.start).0));
        let at_line = line.map(|line| format!(" (line {line})")).unwrap_or_default();
        let of_op = in_module.map(|(module, op)| describe(module, op) + &slice_of(module, op) + &at_line);
        let (text, phrase) = match instruction {
            Some(instruction) => {
                let lowered = of_op.map(|op| format!(" for {op}")).unwrap_or_default();
                (instruction.text.clone(), format!("{} at {:#x}{lowered}", instruction.mnemonic(), site.place))
            }
            None => (
                in_module.map(|(module, op)| module[op].kind.name().to_owned()).unwrap_or_default(),
                of_op.unwrap_or_default(),
            ),
        };
        Place { op, text, address: instruction.map(|_| site.place), line, phrase }
    }

    fn access(&self, by: WarpSite) -> Access {
        Access { place: self.place(by.site), warp: Some(by.warp), iteration: by.site.iteration }
    }

    /// The buffer at an offset of LDS. Where several take turns there, it is the one that an access names.
    fn buffer(&self, offset: usize, accesses: &[Access]) -> String {
        let named = self.module.and_then(|module| {
            let (plan, aliases) = (Plan::as_allocated(module).ok()?, Aliases::of(module));
            let ops = || accesses.iter().filter_map(|access| access.place.op).filter(|&op| module.is_live(op));
            let views = ops().flat_map(|op| module.lds_read(op).into_iter().chain(module.lds_written(op)));
            let owners: Vec<OpId> = views.flat_map(|view| aliases.allocations(view).to_vec()).chain(ops()).collect();
            let owner = owners
                .into_iter()
                .find(|&owner| plan.buffer(owner).is_some_and(|buffer| buffer.range().contains(&offset)))?;
            let is_buffer = module[owner].kind == OpKind::LocalAlloc;
            Some(if is_buffer {
                Sources::of(module).buffer_name(owner)
            } else {
                format!("the scratch of {}", describe(module, owner))
            })
        });
        named.unwrap_or_else(|| format!("LDS byte {offset}"))
    }

    /// The hazards, then the failures, of a run of this scene's IR.
    pub fn all_findings(&self, hazards: &[Hazard], failures: &[Failure]) -> Vec<Finding> {
        let failed =
            self.module.into_iter().flat_map(|module| failures.iter().map(move |failure| of_failure(module, failure)));
        self.findings(hazards).into_iter().chain(failed).collect()
    }

    /// One finding for each pair of ops, or of kinds of instruction at one barrier: an op has many instructions.
    pub fn findings(&self, hazards: &[Hazard]) -> Vec<Finding> {
        let identity = |site: Site| match (
            self.place(site),
            self.machine.and_then(|(program, _)| program.instruction_at(site.place)),
        ) {
            (Place { op: None, .. }, Some(instruction)) => (None, Some(instruction.mnemonic().to_owned())),
            (place, _) => (place.op, None),
        };
        let gap = |hazard: &Hazard| match hazard.kind {
            HazardKind::Race { gap: Gap::Unfenced(barrier) | Gap::NoBarrier(Some(barrier)), .. } => Some(barrier.place),
            _ => None,
        };
        let distinct = hazards.iter().unique_by(|&hazard| {
            let buffer = if let HazardKind::GlobalRace(race) = &hazard.kind { Some(&race.buffer) } else { None };
            (identity(hazard.first.site), identity(hazard.second.site), gap(hazard), buffer)
        });
        distinct.map(|hazard| self.finding(hazard)).collect()
    }

    /// A finding about two instructions of this scene's machine code, by their addresses, the earlier one first.
    pub fn finding_between(&self, kind: Kind, message: String, addresses: [u64; 2]) -> Finding {
        let mut finding = Finding::plain(kind, message);
        for address in addresses {
            let place = self.place(Site { place: address, iteration: None });
            finding.accesses.push(Access { place, warp: None, iteration: None });
        }
        finding
    }

    fn finding(&self, hazard: &Hazard) -> Finding {
        let accesses = vec![self.access(hazard.first), self.access(hazard.second)];
        let (first, second, one, other) = (&accesses[0], &accesses[1], hazard.first.warp, hazard.second.warp);
        let finding = match hazard.kind {
            HazardKind::Race { conflict, offset, gap } => self.race(hazard, &accesses, conflict, offset as usize, gap),
            HazardKind::GlobalRace(ref race) => global_race(hazard, &accesses, race),
            HazardKind::UsedBeforeWait { register } => Finding::plain(
                Kind::UsedBeforeWait,
                format!("in warp {one}, {second} uses {} before any wait for {first}.", register_name(register)),
            ),
            HazardKind::UnequalBarriers { passed } => Finding::plain(
                Kind::UnequalBarriers,
                format!("warp {one} ends after {passed} barriers, and warp {other} takes one more, {second}."),
            ),
        };
        Finding { accesses, workgroup: Some(hazard.workgroup), ..finding }
    }

    fn race(&self, hazard: &Hazard, accesses: &[Access], conflict: Conflict, offset: usize, gap: Gap) -> Finding {
        let (kind, does, doing) = words(conflict);
        let (first, second, one, other) = (&accesses[0], &accesses[1], hazard.first.warp, hazard.second.warp);
        let (barrier, reason) = match gap {
            Gap::Unfenced(site) => (
                Some(self.place(site)),
                format!("It passed {} without waiting for that access", self.place(site).phrase),
            ),
            Gap::NoBarrier(_) => (None, "No barrier comes between the two".to_owned()),
            Gap::NoWait => (None, "No wait comes between the two".to_owned()),
        };
        let buffer = self.buffer(offset, accesses);
        let message = format!(
            "warp {other} {does} {buffer} in {second}, while warp {one} may still be {doing} it in {first}. {reason}."
        );
        Finding { buffer: Some(buffer), barrier, ..Finding::plain(kind, message) }
    }
}

/// The kind of a race, what its second access does, and what its first is doing.
fn words(conflict: Conflict) -> (Kind, &'static str, &'static str) {
    match conflict {
        Conflict::ReadAfterWrite => (Kind::ReadAfterWrite, "reads", "writing"),
        Conflict::WriteAfterRead => (Kind::WriteAfterRead, "overwrites", "reading"),
        Conflict::WriteAfterWrite => (Kind::WriteAfterWrite, "overwrites", "writing"),
    }
}

fn global_race(hazard: &Hazard, accesses: &[Access], race: &GlobalRace) -> Finding {
    let (kind, does, doing) = words(race.conflict);
    let mut one = format!("warp {}", hazard.first.warp);
    let mut other = format!("warp {}", hazard.second.warp);
    if race.first_workgroup != hazard.workgroup {
        one += &format!(" of workgroup {:?}", race.first_workgroup);
        other += &format!(" of workgroup {:?}", hazard.workgroup);
    }
    let reason = match race.missing {
        Missing::Barrier => "No barrier comes between the two",
        Missing::Wait => "It did not wait for that store before the barrier",
        Missing::Signal => "No atomic or `.wt` flag orders the two; one that another warp handles also takes a barrier",
        Missing::Release => "An atomic or a flag comes between the two, but no release puts that store before it",
        Missing::Acquire => "An atomic or a flag comes between the two, but no acquire puts the load after it",
    };
    let message = format!(
        "{other} {does} byte {} of `{}` in {}, while {one} may still be {doing} it in {}. {reason}.",
        race.offset, race.buffer, accesses[1], accesses[0]
    );
    Finding { buffer: Some(race.buffer.clone()), is_global_race: true, ..Finding::plain(kind, message) }
}

/// Tells apart the loads that were sliced from one.
fn slice_of(module: &Module, op: OpId) -> String {
    match module.lds_read(op).first().and_then(|&view| module.kind_of(view)) {
        Some(OpKind::MemDescSubslice { offsets }) => format!(" at {offsets:?}"),
        _ => String::new(),
    }
}

/// A failed assertion of `module`, shown at the op that it guards.
pub fn of_failure(module: &Module, failure: &Failure) -> Finding {
    let op = &module[failure.op];
    let assertion = Assertion::of(&op.kind);
    let kind = match (&assertion, &op.kind) {
        (Some(Assertion::OutstandingWrites), _) => Kind::OutstandingWrites,
        (Some(Assertion::OutstandingReads), _) => Kind::OutstandingReads,
        (Some(Assertion::BarrierReused), _) => Kind::BarrierReused,
        (Some(Assertion::PendingAccess(_)), _) => Kind::PendingAccess,
        (None, OpKind::WaitBarrier) => Kind::EndlessWait,
        (None, _) => Kind::Assertion,
    };
    let guarded = op.origin.filter(|&origin| assertion.is_some() && module.is_live(origin)).unwrap_or(failure.op);
    let site = Site { place: guarded.index() as u64, iteration: failure.iteration };
    let access = Access { place: Scene::of_ir(module).place(site), warp: None, iteration: failure.iteration };
    let buffer = failure.buffer.as_ref().map(|view| match kind {
        Kind::BarrierReused | Kind::EndlessWait => {
            format!("the mbarrier at LDS byte {}", view.base)
        }
        _ => format!("slot {} of {}", view.slot, Sources::of(module).buffer_name(view.allocation)),
    });
    let on = buffer.as_ref().map(|buffer| format!(", on {buffer}")).unwrap_or_default();
    let message = format!("{}: {access}{on}.", failure.message);
    Finding { accesses: vec![access], buffer, workgroup: Some(failure.workgroup), ..Finding::plain(kind, message) }
}
