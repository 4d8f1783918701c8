//! Tracks with the code that they are about, so that each span can be put in words.

use crate::codegen::object::{CodeObject, Instruction};
use crate::evaluate::measured::Measured;
use crate::sim::timing::{Activity, LdsAccess, Span, Stall, Tracks, Unit};

#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub tracks: &'a Tracks,
    /// `None` if the tracks are predicted.
    pub measured: Option<&'a Measured>,
    pub(super) object: &'a CodeObject,
    pub(super) lds_accesses: &'a [LdsAccess],
}

impl<'a> Lanes<'a> {
    pub fn instruction(&self, span: &Span) -> &'a Instruction {
        &self.object.instructions[span.instruction]
    }

    /// Names a warp by its index in the tracks.
    pub fn warp_name(&self, index: usize) -> String {
        let track = &self.tracks.warps[index];
        match self.tracks.has_several_workgroups() {
            false => format!("warp {}", track.warp),
            true => format!("warp {} of workgroup {}", track.warp, track.workgroup),
        }
    }

    /// What happens during a span, as a phrase.
    pub fn describe(&self, span: &Span) -> String {
        let text = |index: usize| &self.object.instructions[index].text;
        match span.activity {
            Activity::Issue(_) => format!("issues{}", self.conflicts(span.instruction)),
            Activity::Multiply { warp } => format!("multiplies for {}", self.warp_name(warp)),
            Activity::Stall(Stall::MatrixUnit { warp }) => {
                format!("waits for the matrix unit, which works for {}", self.warp_name(warp))
            }
            Activity::Stall(Stall::Port { warp }) => {
                format!("waits to issue behind {}", self.warp_name(warp))
            }
            Activity::Stall(Stall::LdsQueue) => {
                format!("waits for room in the LDS queue{}", self.conflicts(span.instruction))
            }
            Activity::Stall(Stall::MemoryQueue) => "waits for room in the vector memory queue".to_owned(),
            Activity::Stall(Stall::Lds { instruction }) => {
                format!("waits for `{}`{}", text(instruction), self.conflicts(instruction))
            }
            Activity::Stall(Stall::Memory { instruction }) => {
                format!("waits for global memory: `{}`", text(instruction))
            }
            Activity::Stall(Stall::Measured(unit)) => match unit {
                Unit::Lds => format!("waits for LDS{}", self.conflicts(span.instruction)),
                Unit::Memory => "waits for global memory".to_owned(),
                Unit::Sync if self.instruction(span).is_barrier() => "waits at the barrier".to_owned(),
                Unit::Scalar | Unit::Vector | Unit::Matrix | Unit::Sync => "waits to issue".to_owned(),
            },
            Activity::Stall(Stall::Barrier { warp }) => {
                format!("waits at the barrier for {}", self.warp_name(warp))
            }
        }
    }

    fn conflicts(&self, instruction: usize) -> String {
        let access = self.lds_accesses.iter().find(|access| access.instruction == instruction);
        match access.map(|access| access.banks).filter(|banks| banks.degree > 1) {
            Some(banks) => {
                format!(" ({}-way bank conflict: {} cycles, not {})", banks.degree, banks.cycles, banks.ideal_cycles)
            }
            None => String::new(),
        }
    }
}
