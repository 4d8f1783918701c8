//! What LLVM's code generator is told: how many registers it may use, and which of its passes to run.

use super::llvm::Accumulators;
use crate::target::{Agprs, Arch};

/// The vector registers that ordinary instructions can name. A lone warp on a SIMD has as many again for MFMA.
pub const PLAIN_REGISTERS: usize = 256;

/// In registers. Beside a larger accumulator, few are left to hold loads early.
const SMALL_ACCUMULATOR: usize = 64;

const OPTIONS: [&str; 5] = [
    // It moves LDS reads past barriers.
    "-disable-machine-sink",
    // The lowering has chosen the induction variables and the addressing modes, and keeps accumulators whole.
    "-disable-lsr",
    "-disable-cgp",
    "-amdgpu-codegenprepare-break-large-phis=false",
    // It schedules a loop once more to use up spare registers, which only adds waits and compile time.
    "-amdgpu-disable-clustered-low-occupancy-reschedule",
];

/// The name and value of an LLVM function attribute.
pub type Attribute = (&'static str, String);

#[derive(Clone, Copy)]
pub struct Tuning {
    pub arch: Arch,
    pub num_warps: usize,
    pub lds_bytes: usize,
    /// The warps that must fit a SIMD, and the most that can by LDS.
    warps_per_simd: (usize, usize),
    accumulators: Accumulators,
    pub goal: Goal,
}

/// What LLVM orders a loop's instructions for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Loads start early, which takes more registers. LLVM 22's default scheduler saves registers that nothing needs,
    /// by sinking each load to its user, where the warp then waits for it.
    Latency,
    /// That default, which is right where registers are short.
    Occupancy,
    /// The same with a slower and more exact model of register pressure.
    NoSpills,
}

pub fn warps_per_simd(arch: Arch, num_warps: usize, vgprs: usize, lds_bytes: usize) -> usize {
    let resources = arch.resources();
    (resources.workgroups(num_warps, vgprs, lds_bytes) * num_warps).div_ceil(resources.simds)
}

impl Tuning {
    pub fn new(
        arch: Arch,
        num_warps: usize,
        lds_bytes: usize,
        waves_per_eu: usize,
        accumulators: Accumulators,
    ) -> Tuning {
        let resources = arch.resources();
        let least = waves_per_eu.min(resources.warps_per_simd).max(num_warps.div_ceil(resources.simds));
        let most = warps_per_simd(arch, num_warps, 1, lds_bytes).max(least);
        Tuning { arch, num_warps, lds_bytes, warps_per_simd: (least, most), accumulators, goal: Goal::Occupancy }
    }

    pub fn has_registers_to_spare(&self) -> bool {
        (1..=SMALL_ACCUMULATOR).contains(&self.accumulators.registers)
    }

    pub fn most_warps_per_simd(&self) -> usize {
        self.warps_per_simd.1
    }

    pub fn with_goal(self, goal: Goal) -> Tuning {
        Tuning { goal, ..self }
    }

    pub fn attributes(&self) -> Vec<Attribute> {
        let (least, most) = self.warps_per_simd;
        let mut attributes = vec![
            ("target-cpu", self.arch.to_string()),
            ("amdgpu-flat-work-group-size", format!("1,{}", self.num_warps * self.arch.warp_size())),
            ("amdgpu-waves-per-eu", format!("{least},{most}")),
            ("uniform-work-group-size", "true".to_owned()),
        ];
        // Where warps share a SIMD, accumulation registers would only come out of the plain ones.
        let has_own_file = self.arch.instruction_set().is_some_and(|isa| isa.agprs == Agprs::OwnFile);
        if least > 1 && !has_own_file && !self.accumulators.some_in_agprs {
            attributes.push(("amdgpu-agpr-alloc", "0".to_owned()));
        }
        attributes
    }

    pub fn options(&self) -> Vec<String> {
        let mut options = OPTIONS.map(str::to_owned).to_vec();
        // A scheduler that the kernel's attributes name goes before this one.
        if self.goal == Goal::Latency {
            options.push("-amdgpu-sched-strategy=iterative-ilp".to_owned());
        }
        // Arithmetic on an accumulator needs no copies if it is in plain registers.
        let Accumulators { registers, some_in_agprs, some_in_vgprs } = self.accumulators;
        let in_vgprs = some_in_vgprs || !some_in_agprs && registers < PLAIN_REGISTERS;
        options.push(format!("-amdgpu-mfma-vgpr-form={in_vgprs}"));
        if self.goal == Goal::NoSpills {
            options.push("-amdgpu-use-amdgpu-trackers".to_owned());
            // Otherwise the scheduler fills the waits for a matrix instruction with LDS reads, until registers run out.
            options.push("-amdgpu-scheduler-pending-queue-limit=0".to_owned());
        }
        options
    }
}
