//! What LLVM's code generator is told: how many registers it may use, and which of its passes to run.

use crate::target::Arch;

const SIMDS: usize = 4;

#[derive(Clone)]
pub struct Tuning {
    pub arch: Arch,
    num_warps: usize,
    /// The warps that must fit a SIMD, and the most that can by LDS.
    warps_per_simd: (usize, usize),
    avoids_spills: bool,
}

pub fn warps_per_simd(arch: Arch, num_warps: usize, vgprs: usize, lds_bytes: usize) -> usize {
    (arch.resources().workgroups(num_warps, vgprs, lds_bytes) * num_warps).div_ceil(SIMDS)
}

impl Tuning {
    pub fn new(arch: Arch, num_warps: usize, lds_bytes: usize, waves_per_eu: usize) -> Tuning {
        let most = warps_per_simd(arch, num_warps, 1, lds_bytes).max(1);
        let least = waves_per_eu.max(num_warps.div_ceil(SIMDS));
        Tuning {
            arch,
            num_warps,
            warps_per_simd: (least, most.max(least)),
            avoids_spills: false,
        }
    }

    /// For a second try. It lengthens most loops, so it is not the first.
    pub fn against_spills(&self) -> Tuning {
        Tuning {
            avoids_spills: true,
            ..self.clone()
        }
    }

    pub fn attributes(&self) -> Vec<(&'static str, String)> {
        let (least, most) = self.warps_per_simd;
        let mut attributes = vec![
            ("target-cpu", self.arch.to_string()),
            (
                "amdgpu-flat-work-group-size",
                format!("1,{}", self.num_warps * self.arch.warp_size()),
            ),
            ("amdgpu-waves-per-eu", format!("{least},{most}")),
            ("uniform-work-group-size", "true".to_owned()),
        ];
        if least > 1 && self.arch != Arch::Gfx908 {
            attributes.push(("amdgpu-agpr-alloc", "0".to_owned()));
        }
        attributes
    }

    pub fn options(&self) -> Vec<String> {
        let mut options = vec![
            "-disable-machine-sink",
            "-disable-lsr",
            "-disable-cgp",
            "-amdgpu-mfma-vgpr-form",
            "-amdgpu-codegenprepare-break-large-phis=false",
        ];
        if self.avoids_spills {
            options.push("-amdgpu-use-amdgpu-trackers");
        }
        let extra = std::env::var("WP_LLVM").unwrap_or_default();
        options
            .into_iter()
            .chain(extra.split_whitespace())
            .map(str::to_owned)
            .collect()
    }
}
