//! The exported launcher, run against a stand-in for the HIP runtime that emulates each launch.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{self, PROGRAM, Ran, data};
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
        let has_numpy = |python: &&str| {
            Command::new(python).args(["-c", "import numpy"]).output().is_ok_and(|ran| ran.status.success())
        };
        let python =
            ["python3", "/usr/bin/python3"].into_iter().find(has_numpy).expect("the tests need Python with NumPy");
        let output = Command::new(python)
            .arg(self.folder.join("launch.py"))
            .arg("--hip-library")
            .arg(self.scratch.path().join("hip.so"))
            .args(flags.split_whitespace())
            .env("WAVEPONG", PROGRAM)
            .env("STAND_IN_FOLDER", self.scratch.path())
            .env("STAND_IN_ARGUMENTS", arguments)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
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
    assert_eq!(tiling(&stored)["tile"], serde_json::json!([32, 32, 32]));
    assert!(tiling(&summed).is_null());
}

#[test]
fn a_race_is_exported_only_on_request() {
    let scratch = TempDir::new().unwrap();
    let (racy, folder) = (scratch.path().join("racy.mlir"), scratch.path().join("out"));
    let fenced = wavepong!["opt", data("pipelining/gemm.ttir"), "--rules", "3.5", "--through", "barriers"].ok();
    fs::write(&racy, fenced.replace("gpu.barrier", "rocdl.s.barrier")).unwrap();
    let message = wavepong!["export", racy, "--stage", "barriers", "-o", folder].refused();
    assert!(message.contains("--allow-races") && !folder.exists(), "{message}");
    let allowed = wavepong!["export", racy, "--stage", "barriers", "-o", folder, "--allow-races"];
    assert!(allowed.status == 0 && allowed.stderr.contains("warning: `check` finds a fault"), "{}", allowed.stderr);
    assert!(fs::read_to_string(folder.join("manifest.json")).unwrap().contains(r#""verdict": "found""#));
}
