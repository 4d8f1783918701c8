//! The cost of each LDS access: its instructions and their bank conflicts.

use std::fmt;

use serde::Serialize;

use super::scratch;
use crate::ir::{Module, OpId, OpKind, Role, Value};
use crate::layout::{Encoding, LayoutError, LdsAccess, RegisterLayout, Shape, SharedLayout};
use crate::target::{Arch, Direction};

/// A tensor's way to or from a buffer.
#[derive(Clone, Debug)]
pub struct Traffic {
    pub access: LdsAccess,
    pub buffer: SharedLayout,
    /// The tensor's shape, which a subslice makes smaller than the buffer's.
    pub shape: Shape,
    pub figures: AccessFigures,
    /// The warp and the instruction with the most cycles.
    pub slowest: [usize; 2],
}

/// An access in numbers, as JSON output gives it. Counts and cycles are those of one warp.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct AccessFigures {
    pub instruction: String,
    pub bytes_per_lane: usize,
    pub instructions: usize,
    /// 1 is free of conflicts.
    pub conflict_degree: usize,
    pub bank_cycles: usize,
    pub conflict_free_bank_cycles: usize,
    /// Whether the lane groups behind the last three come from measurements of this GPU.
    pub measured_lane_groups: bool,
}

impl Traffic {
    pub fn new(
        arch: Arch,
        direction: Direction,
        tensor: &RegisterLayout,
        buffer: SharedLayout,
        element_bytes: usize,
    ) -> Result<Traffic, LayoutError> {
        let access = LdsAccess::plan(arch.family(), direction, buffer.transfer(tensor)?, element_bytes);
        // Without padding, any two instructions differ by an XOR, which only renames the banks.
        let count = access.instructions();
        let [warps, distinct] = if buffer.paddings.is_empty() { [1, 1] } else { [tensor.warp.size(), count] };
        let services = |warp| {
            (0..distinct)
                .map(move |instruction| [warp, instruction])
                .map(|at| (at, access.service(&buffer, at[0], at[1])))
        };
        let cycles = |warp| services(warp).map(|(_, service)| service.cycles).sum::<usize>() * count / distinct;
        let warp = (0..warps).rev().max_by_key(|&warp| cycles(warp)).unwrap_or(0);
        let (slowest, service) =
            services(warp).rev().max_by_key(|(_, service)| (service.degree, service.cycles)).unwrap_or_default();
        let figures = AccessFigures {
            instruction: access.mnemonic(),
            bytes_per_lane: access.bytes(),
            instructions: count,
            conflict_degree: service.degree,
            bank_cycles: cycles(warp),
            conflict_free_bank_cycles: service.ideal_cycles * count,
            measured_lane_groups: access.lane_groups().measured,
        };
        Ok(Traffic { access, buffer, shape: tensor.shape.clone(), figures, slowest })
    }

    /// `None` for an op that moves nothing between registers and a buffer.
    pub fn of(module: &Module, op: OpId, arch: Arch) -> Option<Traffic> {
        let (_, _, buffer) = ends(module, op)?;
        Traffic::under(module, op, arch, module.ty(buffer).encoding()?)
    }

    /// The same if the buffer had this layout.
    pub fn under(module: &Module, op: OpId, arch: Arch, layout: &Encoding) -> Option<Traffic> {
        let (direction, tensor, buffer) = ends(module, op)?;
        let (registers, buffer) = (module.ty(tensor).registers()?, module.ty(buffer).as_memdesc()?);
        Traffic::new(arch, direction, &registers, layout.in_lds(&buffer.alloc_shape).ok()?, buffer.element.bytes()).ok()
    }

    /// For how long one warp keeps LDS busy.
    pub fn busy_cycles(&self) -> usize {
        let AccessFigures { instructions, bytes_per_lane, bank_cycles, .. } = self.figures;
        match self.access.direction {
            Direction::Read => bank_cycles,
            // Its address and each register of its data take two cycles to reach LDS.
            Direction::Write => bank_cycles.max(instructions * 2 * (1 + bytes_per_lane.div_ceil(4))),
        }
    }
}

/// The direction, the tensor and the buffer of an LDS access.
pub fn ends(module: &Module, op: OpId) -> Option<(Direction, Value, Value)> {
    let op = &module[op];
    match op.kind {
        OpKind::LocalLoad => Some((Direction::Read, op.result(), op.buffer())),
        OpKind::LocalStore => Some((Direction::Write, op.value(), op.buffer())),
        OpKind::LocalAlloc => Some((Direction::Write, op.find(Role::Value)?, op.result())),
        _ => None,
    }
}

/// A loop's accesses between registers and a buffer.
pub fn loop_accesses(module: &Module, the_loop: OpId, arch: Arch) -> Vec<Traffic> {
    module.walk_inside(the_loop).into_iter().filter_map(|op| Traffic::of(module, op, arch)).collect()
}

/// Whether an op uses LDS in a way that only the code generator settles: a copy from global memory, a transposing read
/// of fp4, or scratch.
pub fn is_settled_late(module: &Module, op: OpId) -> bool {
    let has_scratch = || scratch(module, op).is_some();
    ends(module, op).is_none() && (module.lds_written(op).is_some() || !module.lds_read(op).is_empty() || has_scratch())
}

impl AccessFigures {
    pub fn repeat(&mut self, times: usize) {
        self.instructions *= times;
        self.bank_cycles *= times;
        self.conflict_free_bank_cycles *= times;
    }
}

impl fmt::Display for AccessFigures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} × {}, ", self.instructions, self.instruction)?;
        match self.conflict_degree {
            1 => write!(f, "no conflict, {} bank cycles", self.bank_cycles),
            degree => write!(
                f,
                "{degree}-way conflict, {} bank cycles instead of {}",
                self.bank_cycles, self.conflict_free_bank_cycles
            ),
        }
    }
}
