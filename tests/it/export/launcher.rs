//! The exported launcher, run against a stand-in for the HIP runtime that emulates each launch.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::reading::storages::Gather;
use crate::support::{self, PROGRAM, Ran, data, read_npy, write_npy};
use crate::wavepong;

const ONE_ROUND: &str = "--warmup 0 --rounds 1 --launches 1";

struct Exported {
    scratch: TempDir,
    folder: PathBuf,
}

impl Exported {
    fn new(flags: &[&str]) -> Exported {
        let scratch = TempDir::new().unwrap();
        let folder = scratch.path().join("to gpu");
        support::run(&[&["export", "-o", folder.to_str().unwrap()], flags].concat()).ok();
        let mut compile = Command::new("cc");
        compile.args(["-shared", "-fPIC", "-o"]).arg(scratch.path().join("hip.so")).arg(data("export/hip_stand_in.c"));
        assert!(compile.status().expect("the tests need a C compiler").success());
        Exported { scratch, folder }
    }

    /// `arguments` has a letter for each of the kernel's, as the stand-in explains.
    fn launch(&self, arguments: &str, flags: &str) -> Ran {
        self.launch_with(arguments, flags, &[])
    }

    /// `ROCM_PATH` or `PYTHONPATH` in the environment leaves the launcher to find the library.
    fn launch_with(&self, arguments: &str, flags: &str, environment: &[(&str, &str)]) -> Ran {
        let has_numpy = |python: &&str| {
            Command::new(python).args(["-c", "import numpy"]).output().is_ok_and(|ran| ran.status.success())
        };
        let python =
            ["python3", "/usr/bin/python3"].into_iter().find(has_numpy).expect("the tests need Python with NumPy");
        let mut command = Command::new(python);
        command.arg(self.folder.join("launch.py"));
        if !environment.iter().any(|(name, _)| name.ends_with("PATH")) {
            command.arg("--hip-library").arg(self.scratch.path().join("hip.so"));
        }
        let output = command
            .envs(environment.iter().copied())
            .args(flags.split_whitespace())
            .env("WAVEPONG", PROGRAM)
            .env("STAND_IN_FOLDER", self.scratch.path())
            .env("STAND_IN_ARGUMENTS", arguments)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn last_grid(&self) -> String {
        fs::read_to_string(self.scratch.path().join("grids")).unwrap().lines().last().unwrap().to_owned()
    }
}

#[test]
fn two_variants_are_checked_and_timed_at_the_size_asked_for() {
    let exported =
        Exported::new(&["--gemm", "32x32x32,bf16,tb", "--num-warps", "1", "--versus-options", "--num-stages 1"]);
    let printed = exported.launch("pppiii", &format!("--size 32 96 64 {ONE_ROUND}")).ok();
    // 2·32·96·64 operations in the stand-in's millisecond.
    let lines = [
        "b: the sampled values are right at this size",
        "a: 1.0000 ms (from 1.0000 to 1.0000), 0.0003932 TFLOPS",
        "ratio of times, b / a: 2.000",
    ];
    assert!(lines.iter().all(|line| printed.contains(line)), "{printed}");
    assert!(exported.launch("pppiii", "--size 32 40 64").refused().contains("N must be a multiple of the tile's 32"));
    assert!(exported.launch("pppiii", "--device 3").refused().contains("hipSetDevice: invalid argument"));
}

#[test]
fn a_captured_launch_with_addresses_is_checked_on_its_sample_and_timed_whole() {
    let mut gather = Gather::new();
    gather.launch["sample"] = json!([[0], [2]]);
    gather.launch["captured"] = json!({});
    let [kernel, launch] = [Gather::kernel(), gather.launch_file()].map(|path| path.display().to_string());
    let exported = Exported::new(&[&kernel, "--launch", &launch]);
    let printed = exported.launch("vv", ONE_ROUND).ok();
    assert!(printed.contains("the 2 values that a sample of the workgroups writes are right"), "{printed}");
    assert!(printed.contains("timing the captured launch, on a grid of 3 x 1 x 1"), "{printed}");

    write_npy(&exported.folder.join("a.expected.pool.npy"), &[8], [10, 11, 12, 13, 13, 0, 99, 0]);
    assert_eq!(exported.launch("vv", ONE_ROUND).status, 1);
}

#[test]
fn a_wrong_answer_is_not_timed() {
    let exported = Exported::new(&["--gemm", "32x32x32", "--num-warps", "1"]);
    fs::copy(exported.folder.join("a.input.b.npy"), exported.folder.join("a.input.a.npy")).unwrap();
    let ran = exported.launch("pppiii", ONE_ROUND);
    assert_eq!((ran.status, &*ran.stdout), (1, ""));
    assert!(ran.stderr.contains("values of c are wrong"), "{}", ran.stderr);
    fs::write(exported.folder.join("a.json"), "{").unwrap();
    assert!(exported.launch("pppiii", ONE_ROUND).refused().contains("JSONDecodeError"));
}

#[test]
fn a_kernel_that_is_no_gemm_is_timed_as_exported_beside_an_hsaco() {
    let (kernel, built) = (data("pipelining/chained.ttir"), TempDir::new().unwrap());
    wavepong!["compile", kernel, "--num-warps", "2", "-o", built.path()].ok();
    let other = built.path().join("chained.hsaco");
    let exported = Exported::new(&[kernel.to_str().unwrap(), "--num-warps", "1", "--versus", other.to_str().unwrap()]);
    let printed = exported.launch("pppi", ONE_ROUND).ok();
    assert!(
        printed.contains("b: all 1024 values are right") && printed.contains("timing the exported launch"),
        "{printed}"
    );
    assert!(!printed.contains("TFLOPS"), "{printed}");
}

#[test]
fn a_kernel_that_sums_into_its_output_is_not_taken_for_a_plain_gemm() {
    let folder = TempDir::new().unwrap();
    let tiling = |text: &str| {
        let kernel = folder.path().join("k.ttir");
        fs::write(&kernel, text).unwrap();
        let exported = Exported::new(&[kernel.to_str().unwrap(), "--num-warps", "1"]);
        let manifest = fs::read_to_string(exported.folder.join("manifest.json")).unwrap();
        serde_json::from_str::<serde_json::Value>(&manifest).unwrap()["variants"][0]["tiling"].clone()
    };
    let stored = fs::read_to_string(data("interpreter/causal.ttir")).unwrap();
    let summed = stored.replace(
        "tt.store %out, %last#0 : tensor<32x32x!tt.ptr<f32>>",
        "%old = tt.atomic_rmw fadd, relaxed, gpu, %out, %last#0 : \
         (tensor<32x32x!tt.ptr<f32>>, tensor<32x32xf32>) -> tensor<32x32xf32>",
    );
    assert_eq!(tiling(&stored)["tile"], json!([32, 32, 32]));
    assert!(tiling(&summed).is_null());
}

#[test]
fn a_race_is_mended_unless_it_is_asked_for() {
    let scratch = TempDir::new().unwrap();
    let (racy, folder) = (scratch.path().join("racy.mlir"), scratch.path().join("out"));
    let fenced = wavepong!["opt", data("pipelining/gemm.ttir"), "--rules", "3.5", "--through", "barriers"].ok();
    fs::write(&racy, fenced.replace("gpu.barrier", "rocdl.s.barrier")).unwrap();
    let mended = wavepong!["export", racy, "--stage", "barriers", "-o", folder];
    assert!(mended.status == 0 && mended.stderr.contains("mended"), "{}", mended.stderr);
    assert!(fs::read_to_string(folder.join("manifest.json")).unwrap().contains(r#""verdict": "none""#));
    let allowed = wavepong!["export", racy, "--stage", "barriers", "-o", folder, "--allow-races"];
    assert!(allowed.status == 0 && allowed.stderr.contains("warning: `check` finds a fault"), "{}", allowed.stderr);
    assert!(fs::read_to_string(folder.join("manifest.json")).unwrap().contains(r#""verdict": "found""#));
}

/// Only the launch that checks the exported inputs is run, so that the timed one can be large.
const EMULATE_ONE: (&str, &str) = ("STAND_IN_EMULATED", "1");

/// A GEMM of 32×32×32 tiles that halves its product, with these changes to its text.
fn halved_gemm(changes: &[(&str, &str)]) -> Exported {
    let mut text = fs::read_to_string(data("export/halved.ttir")).unwrap();
    for (from, to) in changes {
        assert!(text.contains(from), "{from}");
        text = text.replace(from, to);
    }
    let folder = TempDir::new().unwrap();
    let kernel = folder.path().join("halved.ttir");
    fs::write(&kernel, text).unwrap();
    Exported::new(&[kernel.to_str().unwrap(), "--num-warps", "1"])
}

#[test]
fn the_rate_counts_only_the_depth_that_the_kernel_goes_to() {
    let exported = halved_gemm(&[("arith.constant 65536", "arith.constant 512")]);
    let printed = exported.launch_with("pppiii", &format!("--size 64 64 4096 {ONE_ROUND}"), &[EMULATE_ONE]).ok();
    // 2·64·64·512 operations in a millisecond.
    assert!(printed.contains("own 4194304 operations") && printed.contains(" 0.004194 TFLOPS"), "{printed}");
}

#[test]
fn a_kernel_that_steps_by_a_constant_gets_that_many_workgroups() {
    let exported = halved_gemm(&[]);
    let printed = exported.launch_with("pppiii", &format!("--size 1024 1024 64 {ONE_ROUND}"), &[EMULATE_ONE]).ok();
    assert_eq!(exported.last_grid(), "304 1 1");
    assert!(printed.contains(" 0.1342 TFLOPS") && !printed.contains("own"), "{printed}");
    exported.launch_with("pppiii", &format!("--size 64 96 64 {ONE_ROUND}"), &[EMULATE_ONE]).ok();
    assert_eq!(exported.last_grid(), "6 1 1");
}

#[test]
fn a_flattened_persistent_gemm_with_ragged_edges_counts_as_one_product() {
    let folder = TempDir::new().unwrap();
    let mut arguments = Vec::new();
    for name in ["a", "b", "c"] {
        let bits = (0..1600).map(|i| half::f16::from_f32((i % 7) as f32).to_bits());
        write_npy(&folder.path().join(name), &[40, 40], bits);
        arguments.push(json!({"name": name, "file": name}));
    }
    arguments.extend(["M", "N", "K"].map(|name| json!({"name": name, "value": 40})));
    let launch = folder.path().join("launch.json");
    fs::write(&launch, json!({"grid": [2], "args": arguments}).to_string()).unwrap();
    let gemm = "32x32x32,persistent,masked,unaligned";
    let exported = Exported::new(&["--gemm", gemm, "--num-warps", "1", "--launch", launch.to_str().unwrap()]);
    let flags = format!("--size 80 48 48 --programs 4 {ONE_ROUND}");
    let printed = exported.launch("pppiii", &flags).ok();
    assert_eq!(exported.last_grid(), "4 1 1");
    assert!(printed.contains("sampled values are right") && printed.contains(" 0.0003686 TFLOPS"), "{printed}");
}

#[test]
fn a_slow_host_adds_nothing_to_a_short_kernel() {
    let exported = halved_gemm(&[]);
    let flags = "--size 32 32 32 --warmup 0 --rounds 1 --launches 10";
    let printed = exported.launch_with("pppiii", flags, &[EMULATE_ONE, ("STAND_IN_HOST_MS", "5")]).ok();
    assert!(printed.contains("a: 1.0000 ms") && !printed.contains("waited for Python"), "{printed}");
    let printed = exported.launch_with("pppiii", flags, &[EMULATE_ONE, ("STAND_IN_HOST_MS", "500")]).ok();
    assert!(printed.contains("waited for Python"), "{printed}");
}

#[test]
fn a_runtime_without_the_plain_name_is_found_in_rocm_and_in_a_wheel() {
    let exported = halved_gemm(&[]);
    for (variable, folder) in [("ROCM_PATH", "lib"), ("PYTHONPATH", "_rocm_sdk_core/lib"), ("PYTHONPATH", "torch/lib")]
    {
        let root = TempDir::new().unwrap();
        let folder = root.path().join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::copy(exported.scratch.path().join("hip.so"), folder.join("libamdhip64.so.7")).unwrap();
        let printed = exported.launch_with("pppiii", "--check-only", &[(variable, root.path().to_str().unwrap())]).ok();
        assert!(printed.contains("values are right"), "{printed}");
    }
}

#[test]
fn a_fill_value_hides_no_other_error() {
    let folder = TempDir::new().unwrap();
    let (kernel, launch) = (folder.path().join("copy.ttir"), folder.path().join("launch.json"));
    let copy = "tt.func public @copy(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
      %i = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32>
      %xs = tt.splat %x : !tt.ptr<f32> -> tensor<64x!tt.ptr<f32>>
      %from = tt.addptr %xs, %i : tensor<64x!tt.ptr<f32>>, tensor<64xi32>
      %outs = tt.splat %out : !tt.ptr<f32> -> tensor<64x!tt.ptr<f32>>
      %to = tt.addptr %outs, %i : tensor<64x!tt.ptr<f32>>, tensor<64xi32>
      %values = tt.load %from : tensor<64x!tt.ptr<f32>>
      tt.store %to, %values : tensor<64x!tt.ptr<f32>>
      tt.return
    }";
    fs::write(&kernel, copy).unwrap();
    fs::write(folder.path().join("copy.json"), r#"{"launch_cooperative_grid": true}"#).unwrap();
    // Most of what is written is the fill value, and most of the buffer is large numbers that are not written.
    write_npy(&folder.path().join("x.npy"), &[64], (0..64).map(|i| if i < 8 { 1. + i as f32 } else { -1e9 }));
    write_npy(&folder.path().join("out.npy"), &[256], (0..256).map(|i| 1e6 + i as f32));
    let arguments = r#"[{"name": "x", "file": "x.npy"}, {"name": "out", "file": "out.npy"}]"#;
    fs::write(&launch, format!(r#"{{"grid": [1], "args": {arguments}}}"#)).unwrap();
    let exported = Exported::new(&[kernel.to_str().unwrap(), "--launch", launch.to_str().unwrap()]);
    exported.launch("pp", "--check-only").ok();
    assert!(exported.scratch.path().join("cooperative").exists());

    let expected = exported.folder.join("a.expected.out.npy");
    let mut values = read_npy::<f32>(&expected);
    values[0] += 0.25;
    values[1] += 0.001;
    values[2] = f32::INFINITY;
    values[63] += 1000.;
    write_npy(&expected, &[256], values);
    let ran = exported.launch("pp", "--check-only");
    assert!(ran.status == 1 && ran.stderr.contains("2 of 256 values of out are wrong"), "{ran:?}");
}

#[test]
fn variants_that_differ_in_one_option_have_different_names() {
    let exported = Exported::new(&["--gemm", "32x32x32", "--num-warps", "1", "--versus-options", "--kpack 2"]);
    let printed = exported.launch("pppiii", "--check-only").ok();
    let lines: Vec<&str> = printed.lines().collect();
    assert!(lines[0].contains("kpack 1") && lines[1].contains("kpack 2"), "{printed}");
}

#[test]
fn the_readme_has_the_counters_of_the_exported_gpu() {
    for (arch, has, lacks) in [("gfx942", "SQ_INSTS_MFMA", "SQC_LDS"), ("gfx1201", "SQC_LDS_BANK_CONFLICT", "MFMA")] {
        let exported = Exported::new(&["--gemm", "32x32x32", "--num-warps", "1", "--arch", arch]);
        let readme = fs::read_to_string(exported.folder.join("README.md")).unwrap();
        assert!(readme.contains(has) && !readme.contains(lacks) && !readme.contains('{'), "{readme}");
    }
}
