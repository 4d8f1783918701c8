//! Puts hazards and failed assertions into words, naming ops, instructions and buffers.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::finding::{Access, Finding, Kind, Place};
use super::stages;
use crate::analysis::clusters::{OpName, describe, is_gluon, source_position};
use crate::analysis::lds::{Aliases, Plan};
use crate::analysis::sources::Sources;
use crate::codegen::object::Instruction;
use crate::evaluate::Code;
use crate::evaluate::loops::MachineStage;
use crate::ir::{Module, OpId, OpKind, Position};
use crate::passes::sanitizer::Assertion;
use crate::sim::event::Site;
use crate::sim::hazard::{Conflict, Gap, GlobalRace, Hazard, HazardKind, Missing, WarpSite};
use crate::sim::interpret::{Failure, op_at};
use crate::sim::machine::register_name;

/// Words the findings of one body of code: IR, an HSACO, or an HSACO with the IR that it was made from.
pub struct Reporter<'a> {
    pub module: Option<&'a Module>,
    pub code: Option<&'a Code>,
    /// The stages of the main loop, for machine code whose instructions name no ops.
    pub stages: &'a [MachineStage],
}

impl<'a> Reporter<'a> {
    pub fn of_ir(module: &'a Module) -> Self {
        Self { module: Some(module), code: None, stages: &[] }
    }

    pub fn of_code(code: &'a Code) -> Self {
        Self { module: code.module.as_deref(), code: Some(code), stages: &[] }
    }

    fn instruction_at(&self, site: Site) -> Option<&Instruction> {
        self.code?.program.instruction_at(site.place)
    }

    /// In IR a site is an op. In machine code it is an address, whose instruction may name the op that it came from.
    fn op_at(&self, site: Site) -> Option<OpId> {
        match self.code {
            Some(code) => code.op_of(self.instruction_at(site)?).map(|(op, _)| op),
            None => Some(op_at(site)),
        }
    }

    fn place(&self, site: Site) -> Place {
        let mut place = Place { op: self.op_at(site), ..Place::default() };
        if let (Some(module), Some(op)) = (self.module, place.op)
            && module.is_live(op)
        {
            place.text = module[op].kind.name().to_owned();
            let name = OpName::of(module, op);
            place.phrase = name.to_string();
            place.stage = name.stage;
            place.line = module[op].span.map(|span| module.source.line_and_column(span.start).0);
            place.source = module[op].location.innermost().cloned();
            if is_gluon(module) {
                place.statement = source_position(module, op).map(Position::to_string);
            }
        }
        if let Some(instruction) = self.instruction_at(site) {
            let mut phrase = format!("{} at {:#x}", instruction.mnemonic(), site.place);
            if !place.phrase.is_empty() {
                phrase += &format!(" for {}", place.phrase);
            } else if let Some(stage) = self.machine_stage_at(site) {
                phrase += &format!(" (stage `{}`)", stage.name);
                place.stage = Some(stage.name.clone());
            }
            place.phrase = phrase;
            place.text = instruction.text.clone();
            place.address = Some(site.place);
        }
        place
    }

    fn machine_stage_at(&self, site: Site) -> Option<&MachineStage> {
        let index = self.code?.artifact.object.index_at(site.place)?;
        self.stages.iter().find(|stage| stage.contains(index))
    }

    fn access(&self, by: WarpSite) -> Access {
        Access { place: self.place(by.site), warp: Some(by.warp), iteration: by.site.iteration }
    }

    /// The buffer at an offset of LDS. Where several take turns there, it is the one that an access names.
    fn buffer_at(&self, offset: usize, accesses: &[Access]) -> Option<String> {
        let module = self.module?;
        let allocation = Plan::as_allocated(module).ok()?;
        let aliases = Aliases::of(module);
        let ops: Vec<OpId> =
            accesses.iter().filter_map(|access| access.place.op).filter(|&op| module.is_live(op)).collect();

        // Bytes of LDS belong to a `local_alloc`, or to an op that needs scratch.
        let mut owners = Vec::new();
        for &op in &ops {
            for view in module.lds_read(op).into_iter().chain(module.lds_written(op)) {
                owners.extend_from_slice(aliases.allocations(view));
            }
        }
        owners.extend(ops);

        for owner in owners {
            let Some(buffer) = allocation.buffer(owner) else { continue };
            if !buffer.range().contains(&offset) {
                continue;
            }
            if module[owner].kind == OpKind::LocalAlloc {
                return Some(Sources::of(module).buffer_name(owner));
            }
            return Some(format!("the scratch of {}", describe(module, owner)));
        }
        None
    }

    /// The hazards, then the failures, of a run of the IR.
    pub fn all_findings(&self, hazards: &[Hazard], failures: &[Failure]) -> Vec<Finding> {
        let mut findings = self.findings(hazards);
        if let Some(module) = self.module {
            findings.extend(failures.iter().map(|failure| of_failure(module, failure)));
        }
        findings
    }

    /// One finding for each pair of ops, or of kinds of instruction at one barrier: an op has many instructions.
    pub fn findings(&self, hazards: &[Hazard]) -> Vec<Finding> {
        let mut told = FxHashSet::default();
        let mut findings = Vec::new();
        for hazard in hazards {
            let barrier = match hazard.kind {
                HazardKind::Race { gap: Gap::Unfenced(site) | Gap::NoBarrier(Some(site)), .. } => Some(site.place),
                _ => None,
            };
            let buffer = match &hazard.kind {
                HazardKind::GlobalRace(race) => Some(&race.buffer),
                _ => None,
            };
            let first = self.op_or_mnemonic(hazard.first.site);
            let second = self.op_or_mnemonic(hazard.second.site);
            if told.insert((first, second, barrier, buffer)) {
                findings.push(self.finding(hazard));
            }
        }
        findings
    }

    fn op_or_mnemonic(&self, site: Site) -> (Option<OpId>, Option<&str>) {
        match self.op_at(site) {
            Some(op) => (Some(op), None),
            None => (None, self.instruction_at(site).map(Instruction::mnemonic)),
        }
    }

    /// A finding about two instructions of the machine code, by their addresses, the earlier one first.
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
        let reason = self.module.and_then(|module| stages::reason(module, first, second, gap)).unwrap_or(reason);
        let buffer = self.buffer_at(offset, accesses).unwrap_or_else(|| format!("LDS byte {offset}"));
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
    let access = Access { place: Reporter::of_ir(module).place(site), warp: None, iteration: failure.iteration };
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
