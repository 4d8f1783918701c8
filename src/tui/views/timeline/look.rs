//! How each activity is drawn. A glyph carries the meaning where there is no colour.

use ratatui::style::Style;

use super::cursor::Lane;
use crate::sim::timing::{Activity, Stall, Unit};
use crate::tui::theme::{Role, Theme};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    Matrix,
    Lds,
    Global,
    Vector,
    Scalar,
    Sync,
    AwaitsLds,
    AwaitsGlobal,
    AwaitsBarrier,
    AwaitsUnit,
}

impl Look {
    pub const ALL: [Look; 10] = [
        Look::Matrix,
        Look::Lds,
        Look::Global,
        Look::Vector,
        Look::Scalar,
        Look::Sync,
        Look::AwaitsLds,
        Look::AwaitsGlobal,
        Look::AwaitsBarrier,
        Look::AwaitsUnit,
    ];

    pub fn of(activity: Activity, lane: Lane) -> Look {
        match activity {
            Activity::Multiply { .. } | Activity::Issue(Unit::Matrix) => Look::Matrix,
            // A warp that waits for its own last product is as busy as it can be.
            Activity::Stall(Stall::MatrixUnit { warp }) if lane == Lane::Warp(warp) => Look::Matrix,
            Activity::Issue(Unit::Lds) => Look::Lds,
            Activity::Issue(Unit::Memory) => Look::Global,
            Activity::Issue(Unit::Vector) => Look::Vector,
            Activity::Issue(Unit::Scalar) => Look::Scalar,
            Activity::Issue(Unit::Sync) => Look::Sync,
            Activity::Stall(Stall::Lds { .. } | Stall::LdsQueue | Stall::Measured(Unit::Lds)) => Look::AwaitsLds,
            Activity::Stall(Stall::Memory { .. } | Stall::MemoryQueue | Stall::Measured(Unit::Memory)) => {
                Look::AwaitsGlobal
            }
            Activity::Stall(Stall::Barrier { .. } | Stall::Measured(Unit::Sync)) => Look::AwaitsBarrier,
            Activity::Stall(Stall::MatrixUnit { .. } | Stall::Port { .. } | Stall::Measured(_)) => Look::AwaitsUnit,
        }
    }

    fn parts(self) -> (&'static str, Role, &'static str) {
        match self {
            Look::Matrix => (Role::Matrix.glyph(), Role::Matrix, "matrix"),
            // On a solid block, memory's usual square would read as a hole.
            Look::Lds => ("▪", Role::Memory, "LDS"),
            Look::Global => ("▼", Role::Memory, "global"),
            Look::Vector => ("v", Role::Vector, "VALU"),
            Look::Scalar => ("s", Role::Dim, "SALU"),
            Look::Sync => (Role::Sync.glyph(), Role::Sync, "sync"),
            Look::AwaitsLds => ("□", Role::Memory, "LDS"),
            Look::AwaitsGlobal => ("▽", Role::Memory, "global"),
            Look::AwaitsBarrier => ("╌", Role::Sync, "barrier"),
            Look::AwaitsUnit => ("△", Role::Matrix, "unit"),
        }
    }

    pub fn glyph(self) -> &'static str {
        self.parts().0
    }

    pub fn role(self) -> Role {
        self.parts().1
    }

    pub fn name(self) -> &'static str {
        self.parts().2
    }

    pub fn is_stall(self) -> bool {
        self as usize >= Look::AwaitsLds as usize
    }

    pub fn style(self, theme: Theme) -> Style {
        if self.is_stall() { theme.style(self.role()) } else { theme.fill(self.role()) }
    }
}
