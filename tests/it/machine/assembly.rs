//! Kernels of one workgroup, assembled and linked by LLVM's own tools.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, llvm, read_npy, write_npy};
use crate::wavepong;

pub const LDS_BYTES: usize = 4096;

pub fn lanes(arch: &str) -> usize {
    if arch.starts_with("gfx9") { 64 } else { 32 }
}

/// What a kernel may have beyond its body.
#[derive(Default)]
pub struct Extras<'a> {
    /// Further lines of its descriptor.
    pub directives: &'a str,
    /// Code before the load of the buffer's address.
    pub prologue: &'a str,
    /// The metadata of a second argument, and its value in the launch.
    pub number: Option<Value>,
    pub launch_value: Value,
    /// One, unless given.
    pub warps: Option<usize>,
}

/// A kernel that starts with its lane in `v0` and its one buffer's address in `s[2:3]`.
pub struct Kernel(TempDir);

impl Kernel {
    pub fn new(arch: &str, body: &str, buffer_bytes: usize) -> Self {
        Self::with(arch, body, buffer_bytes, &Extras::default())
    }

    pub fn with(arch: &str, body: &str, buffer_bytes: usize, extras: &Extras) -> Self {
        let Extras { directives, prologue, number, launch_value, warps } = extras;
        let warps = warps.unwrap_or(1);
        let lanes = lanes(arch);
        let setting = match arch {
            "gfx90a" | "gfx942" | "gfx950" => ".amdhsa_accum_offset 64",
            _ if lanes == 32 => ".amdhsa_wavefront_size32 1",
            _ => "",
        };
        let denormals = if directives.contains("denorm_mode_32") { "" } else { ".amdhsa_float_denorm_mode_32 3" };
        let mut slots = vec![json!({".offset": 0, ".size": 8, ".value_kind": "global_buffer"})];
        let mut arguments = vec![json!({"name": "out", "file": "out.npy"})];
        if let Some(slot) = number {
            slots.push(slot.clone());
            arguments.push(json!({"name": "x", "value": launch_value}));
        }
        let wait = if arch.starts_with("gfx12") { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
        let source = format!(
            "k:\n{prologue}\ns_load_dwordx2 s[2:3], s[0:1], 0\n{wait}\n{body}\ns_endpgm\n.globl k\n.type k,@function\n.size k,.-k\n\
             .protected k\n.rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 128\n.amdhsa_next_free_sgpr 32\n\
             .amdhsa_user_sgpr_kernarg_segment_ptr 1\n{denormals}\n{directives}\n\
             .amdhsa_private_segment_fixed_size 16\n{setting}\n.end_amdhsa_kernel\n\
             .amdgpu_metadata\n{metadata}\n.end_amdgpu_metadata\n",
            metadata = json!({"amdhsa.version": [1, 2], "amdhsa.target": format!("amdgcn-amd-amdhsa--{arch}"), "amdhsa.kernels": [{
                ".name": "k", ".symbol": "k.kd", ".args": slots,
                ".kernarg_segment_size": 16, ".kernarg_segment_align": 8, ".group_segment_fixed_size": 0,
                ".private_segment_fixed_size": 16, ".max_flat_workgroup_size": warps * lanes, ".wavefront_size": lanes,
                ".sgpr_count": 32, ".vgpr_count": 128,
            }]}),
        );
        let kernel = Self(TempDir::new().unwrap());
        let launch = json!({"grid": [1, 1, 1], "args": arguments});
        fs::write(kernel.file("k.s"), source).unwrap();
        fs::write(kernel.file("k.json"), json!({"num_warps": warps, "shared": LDS_BYTES}).to_string()).unwrap();
        fs::write(kernel.file("launch.json"), launch.to_string()).unwrap();
        write_npy(&kernel.file("out.npy"), &[buffer_bytes / 4], vec![0_u32; buffer_bytes / 4]);
        let features = if lanes == 32 { "-mattr=+real-true16" } else { "-mattr=" };
        let cpu = format!("-mcpu={arch}");
        llvm(
            "llvm-mc",
            &["-triple=amdgcn-amd-amdhsa", &cpu, features, "-filetype=obj", "k.s", "-o", "k.o"],
            kernel.0.path(),
        );
        llvm("ld.lld", &["-shared", "k.o", "-o", "k.hsaco"], kernel.0.path());
        kernel
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn run(&self) -> Ran {
        wavepong!["run", self.file("k.hsaco"), "--launch", self.file("launch.json"), "-o", self.file("results")]
    }

    pub fn check(&self) -> Ran {
        wavepong!["check", self.file("k.hsaco"), "--launch", self.file("launch.json")]
    }

    /// The buffer's words after a run.
    pub fn results(&self) -> Vec<u32> {
        self.run().ok();
        read_npy(&self.file("results/out.npy"))
    }
}
