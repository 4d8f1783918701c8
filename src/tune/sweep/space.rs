//! The configurations that a sweep goes through.

use anyhow::{Result, ensure};
use itertools::{Itertools, iproduct};

use crate::input::{Kernel, Setting, pass_switches};
use crate::passes::{Options, Pingpong};

/// Far more than anyone would wait for.
const MOST_CONFIGURATIONS: usize = 100_000;

/// The values to try for each setting. An empty list keeps the kernel's own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Space {
    pub tiles: Vec<[usize; 3]>,
    pub warps: Vec<usize>,
    pub stages: Vec<usize>,
    pub matrix_sizes: Vec<usize>,
    pub kpacks: Vec<usize>,
    pub transposes: Vec<bool>,
    pub schedules: Vec<Pingpong>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Configuration {
    /// Only for a kernel whose tile can be changed.
    pub tile: Option<[usize; 3]>,
    pub options: Options,
}

impl Space {
    /// The settings that are usually tuned, as far as the kernel's stage leaves them open.
    pub fn usual(kernel: &Kernel) -> Space {
        let arch = kernel.options.arch;
        let mut space = Space::default();
        if Setting::NumWarps.is_open(kernel) {
            space.warps = vec![4, 8];
        }
        if Setting::NumStages.is_open(kernel) {
            space.stages = vec![1, 2, 3];
        }
        if Setting::MatrixInstrNonkdim.is_open(kernel) && arch.warp_size() == 64 {
            space.matrix_sizes = vec![16, 32];
        }
        if Setting::Kpack.is_open(kernel) && arch.family().gains_from_kpack() {
            space.kpacks = vec![1, 2];
        }
        space
    }

    /// Every combination, with the last setting varying fastest.
    pub fn configurations(&self, kernel: &Kernel) -> Result<Vec<Configuration>> {
        fn or_own<T: Copy + Eq + std::hash::Hash>(listed: &[T], own: T) -> Vec<T> {
            if listed.is_empty() { vec![own] } else { listed.iter().copied().unique().collect() }
        }
        let source = &kernel.module.source.name;
        let can_retile = self.tiles.is_empty() || kernel.tile().is_some();
        ensure!(
            can_retile,
            "the tile of {source} is built into its IR: to sweep tiles, pass the script that launches it, a GEMM description or --gemm"
        );
        let own = &kernel.options;
        let tiles = or_own(&self.tiles.iter().copied().map(Some).collect_vec(), kernel.tile());
        let combinations = iproduct!(
            tiles,
            or_own(&self.warps, own.num_warps),
            or_own(&self.stages, own.num_stages),
            or_own(&self.matrix_sizes, own.matrix_instr_nonkdim),
            or_own(&self.kpacks, own.kpack),
            or_own(&self.transposes, own.in_thread_transpose),
            or_own(&self.schedules, own.pingpong)
        );
        let configurations = combinations.take(MOST_CONFIGURATIONS + 1).map(
            |(tile, num_warps, num_stages, matrix_instr_nonkdim, kpack, in_thread_transpose, pingpong)| Configuration {
                tile,
                options: Options {
                    num_warps,
                    num_stages,
                    matrix_instr_nonkdim,
                    kpack,
                    in_thread_transpose,
                    pingpong,
                    ..own.clone()
                },
            },
        );
        let configurations = configurations.collect_vec();
        ensure!(
            configurations.len() <= MOST_CONFIGURATIONS,
            "a sweep takes at most {MOST_CONFIGURATIONS} configurations"
        );
        Ok(configurations)
    }
}

impl Configuration {
    /// The swept kernel in this configuration.
    pub fn kernel(&self, swept: &Kernel) -> Result<Kernel> {
        let kernel = swept.with_options(self.options.clone())?;
        match self.tile {
            Some(tile) => kernel.with_tile(tile),
            None => Ok(kernel),
        }
    }

    /// A line for an autotuner's list. What a `triton.Config` cannot say follows as a comment.
    pub fn triton_config(&self, swept: &Kernel) -> String {
        let options = &self.options;
        let constexprs = self.tile.map(|tile| swept.tile_constexprs(tile)).unwrap_or_default();
        let tile = constexprs.iter().map(|(name, value)| (name.as_str(), *value));
        let tuning = [
            ("matrix_instr_nonkdim", options.matrix_instr_nonkdim),
            ("kpack", options.kpack),
            ("waves_per_eu", options.waves_per_eu),
        ];
        let fields = tile.chain(tuning).map(|(name, value)| format!("\"{name}\": {value}")).join(", ");
        let config =
            format!("triton.Config({{{fields}}}, num_warps={}, num_stages={}),", options.num_warps, options.num_stages);

        let mut remarks = Vec::new();
        for (variable, is_on) in pass_switches(options) {
            if let Some(is_on) = is_on {
                remarks.push(format!("{variable}={}", u8::from(is_on)));
            }
        }
        if let Pingpong::Forced(schedule) = options.pingpong {
            remarks.push(format!("Triton cannot force {schedule}: apply it as a plan"));
        }
        if remarks.is_empty() { config } else { format!("{config}  # {}", remarks.join("; ")) }
    }
}
