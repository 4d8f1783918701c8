//! Small TTIR kernels over three buffers of integers: `data`, `out` and `flags`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{PROGRAM, Ran, read_npy, write_npy};
use crate::wavepong;

/// The elements of a tile: one for each thread of four 64-lane warps.
pub const TILE: usize = 256;

/// What every body may use. `TILE` and `POINTERS` stand for the types of a tile and of its pointers.
const PRELUDE: &str = "
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %size = arith.constant 256 : i32
    %ends = arith.constant dense<255> : TILE
    %pid = tt.get_program_id x : i32
    %count = tt.get_num_programs x : i32
    %last = arith.subi %count, %one : i32
    %next = arith.addi %pid, %one : i32
    %is_first = arith.cmpi eq, %pid, %zero : i32
    %has_next = arith.cmpi ne, %pid, %last : i32
    %up = tt.make_range {end = 256 : i32, start = 0 : i32} : TILE
    %down = arith.subi %ends, %up : TILE
    %ids = tt.splat %next : i32 -> TILE
    %own_flag = tt.addptr %flags, %pid : !tt.ptr<i32>, i32
    %next_flag = tt.addptr %flags, %next : !tt.ptr<i32>, i32";

/// Defines `%NAME`, the pointers to a tile of a buffer, in the order `%up` or `%down`.
pub fn tile(name: &str, buffer: &str, number: &str, order: &str) -> String {
    format!(
        "%{name}_offset = arith.muli {number}, %size : i32
        %{name}_start = tt.addptr {buffer}, %{name}_offset : !tt.ptr<i32>, i32
        %{name}_starts = tt.splat %{name}_start : !tt.ptr<i32> -> POINTERS
        %{name} = tt.addptr %{name}_starts, {order} : POINTERS, TILE"
    )
}

/// A loop that runs `poll`, which defines `%seen`, until that is `value`.
pub fn spin(poll: &str, value: &str) -> String {
    format!(
        "scf.while : () -> () {{
          {poll}
          %again = arith.cmpi ne, %seen, {value} : i32
          scf.condition(%again)
        }} do {{
          scf.yield
        }}"
    )
}

pub struct Kernel(TempDir);

impl Kernel {
    /// `data` and `out` have a tile for each workgroup and `flags` has a word. All hold zeros.
    pub fn new(body: &str, workgroups: usize) -> Self {
        Self::with_tiles(body, workgroups, workgroups)
    }

    pub fn with_tiles(body: &str, workgroups: usize, tiles: usize) -> Self {
        let names = ["data", "out", "flags"];
        let parameters = names.map(|name| format!("%{name}: !tt.ptr<i32> {{tt.divisibility = 16 : i32}}")).join(", ");
        let text = format!("module {{\ntt.func public @k({parameters}) {{{PRELUDE}\n{body}\ntt.return\n}}\n}}\n");
        let text = text.replace("POINTERS", "tensor<256x!tt.ptr<i32>>").replace("TILE", "tensor<256xi32>");
        let kernel = Self(TempDir::new().unwrap());
        fs::write(kernel.file("k.ttir"), text).unwrap();
        for (name, words) in names.into_iter().zip([tiles * TILE, tiles * TILE, workgroups + 1]) {
            write_npy(&kernel.file(&format!("{name}.npy")), &[words], vec![0_i32; words]);
        }
        let arguments = names.map(|name| json!({"name": name, "file": format!("{name}.npy")}));
        fs::write(kernel.file("launch.json"), json!({"grid": [workgroups], "args": arguments}).to_string()).unwrap();
        kernel
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Compiles it, and returns the HSACO's path.
    pub fn hsaco(&self, arch: &str) -> PathBuf {
        wavepong!["compile", self.file("k.ttir"), "--arch", arch, "--allow-races", "-o", self.file(arch)].ok();
        self.file(arch).join("k.hsaco")
    }

    /// The findings in the IR and in our machine code for it.
    #[track_caller]
    pub fn findings(&self, arch: &str) -> Vec<Value> {
        let launch = self.file("launch.json");
        findings(&wavepong!["check", self.file("k.ttir"), "--arch", arch, "--launch", launch, "--json"])
    }

    /// The findings in the HSACO alone.
    #[track_caller]
    pub fn machine_findings(&self, arch: &str) -> Vec<Value> {
        findings(&wavepong!["check", self.hsaco(arch), "--launch", self.file("launch.json"), "--json"])
    }

    /// Runs the IR or an HSACO on so many threads, with a low limit on steps.
    pub fn run(&self, code: &Path, threads: usize) -> Ran {
        let mut command = Command::new(PROGRAM);
        command.env("RAYON_NUM_THREADS", threads.to_string());
        command.arg("run").arg(code).arg("--launch").arg(self.file("launch.json"));
        let output = command.args(["--max-steps", "20000", "-o"]).arg(self.file("results")).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// `out` after the last run.
    pub fn out(&self) -> Vec<i32> {
        read_npy(&self.file("results/out.npy"))
    }
}

#[track_caller]
fn findings(ran: &Ran) -> Vec<Value> {
    let report = ran.json();
    assert_eq!(report["not_checked"], json!([]));
    report["findings"].as_array().unwrap().clone()
}

/// A chain as in stream-K: each workgroup waits for the next one's tile, adds its id plus one, and hands it on.
pub struct Handoff {
    /// The hints on the store and on the load of the tile.
    pub store: &'static str,
    pub load: &'static str,
    /// Sets `%own_flag`, and reads `%next_flag` into `%seen`.
    pub signal: &'static str,
    pub poll: &'static str,
}

impl Handoff {
    pub const ATOMICS: Self = Self {
        store: "",
        load: "",
        signal: "%old = tt.atomic_rmw exch, release, gpu, %own_flag, %one, %true : (!tt.ptr<i32>, i32, i1) -> i32",
        poll: "%seen = tt.atomic_cas acquire, gpu, %next_flag, %one, %one : (!tt.ptr<i32>, i32, i32) -> i32",
    };

    pub const CACHE_MODIFIERS: Self = Self {
        store: "cacheModifier = wt",
        load: "cacheModifier = cv",
        signal: "gpu.barrier\ntt.store %own_flag, %one cacheModifier = wt : !tt.ptr<i32>",
        poll: "%seen = tt.load %next_flag cacheModifier = cv {isVolatile = true} : !tt.ptr<i32>",
    };

    pub fn body(&self) -> String {
        let Self { store, load, signal, poll } = self;
        format!(
            "%sum = scf.if %has_next -> (TILE) {{
              {wait}
              {theirs}
              %partial = tt.load %theirs {load} : POINTERS
              %more = arith.addi %partial, %ids : TILE
              scf.yield %more : TILE
            }} else {{
              scf.yield %ids : TILE
            }}
            {ours}
            tt.store %ours, %sum {store} : POINTERS
            {signal}",
            wait = spin(poll, "%one"),
            theirs = tile("theirs", "%out", "%next", "%down"),
            ours = tile("ours", "%out", "%pid", "%up"),
        )
    }
}

/// Each workgroup adds its id plus one to the first tile of `out`, under a lock whose atomics have this ordering.
pub fn lock(ordering: &str) -> String {
    let take = format!("%seen = tt.atomic_cas {ordering}, %flags, %zero, %one : (!tt.ptr<i32>, i32, i32) -> i32");
    format!(
        "{wait}
        {sums}
        %before = tt.load %sums : POINTERS
        %after = arith.addi %before, %ids : TILE
        tt.store %sums, %after : POINTERS
        gpu.barrier
        %old = tt.atomic_rmw exch, {ordering}, %flags, %zero, %true : (!tt.ptr<i32>, i32, i1) -> i32",
        wait = spin(&take, "%zero"),
        sums = tile("sums", "%out", "%zero", "%up"),
    )
}
