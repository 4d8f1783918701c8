//! `--into` and `--restore`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::wavepong;

fn entry() -> TempDir {
    let entry = TempDir::new().unwrap();
    wavepong!["compile", "--gemm", "32x32x32", "--num-warps", "2", "-o", entry.path()].ok();
    entry
}

fn contents(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
}

#[test]
fn an_entry_that_was_patched_twice_is_restored_to_the_byte() {
    let (entry, ours) = (entry(), TempDir::new().unwrap());
    let (path, before) = (entry.path(), contents(entry.path()));
    for stages in ["1", "3"] {
        wavepong!["export", "--gemm", "32x32x32", "--num-warps", "1", "--num-stages", stages, "--into", path].ok();
    }
    wavepong!["compile", "--gemm", "32x32x32", "--num-warps", "1", "--num-stages", "3", "-o", ours.path()].ok();
    assert!(fs::read(path.join("gemm.hsaco")).unwrap() == fs::read(ours.path().join("gemm.hsaco")).unwrap());
    let metadata: Value = serde_json::from_slice(&fs::read(path.join("gemm.json")).unwrap()).unwrap();
    assert_eq!([&metadata["shared"], &metadata["num_warps"], &metadata["num_stages"]], [8192, 1, 2]);

    wavepong!["export", "--restore", path].ok();
    assert!(contents(path) == before);
    assert!(wavepong!["export", "--restore", path].refused().contains("has not been patched"));
}

#[test]
fn a_kernel_that_the_program_would_launch_wrongly_is_refused() {
    let entry = entry();
    let before = contents(entry.path());
    let misfits = [
        ("64x32x32", "gfx942", "its grid is made for tiles of 32×32, not 64×32"),
        ("32x32x32", "gfx90a", "it is for gfx942, not gfx90a"),
        ("32x32x32,bf16", "gfx942", "its argument 1 is !tt.ptr<f16>, not !tt.ptr<bf16>"),
    ];
    for (gemm, arch, reason) in misfits {
        let message =
            wavepong!["export", "--gemm", gemm, "--arch", arch, "--num-warps", "1", "--into", entry.path()].refused();
        assert!(message.contains(reason), "{message}");
    }
    assert!(contents(entry.path()) == before);
}

#[test]
fn a_copied_entry_gets_a_warning() {
    let entry = entry();
    let group = json!({"child_paths": {"gemm.hsaco": "/elsewhere/gemm.hsaco"}});
    fs::write(entry.path().join("__grp__gemm.json"), group.to_string()).unwrap();
    let ran = wavepong!["export", "--into", entry.path()];
    assert!(ran.status == 0 && ran.stderr.contains("sends Triton to /elsewhere/gemm.hsaco"), "{}", ran.stderr);
}

#[test]
fn a_second_patch_starts_from_the_options_of_the_original() {
    let entry = TempDir::new().unwrap();
    let path = entry.path();
    let small = crate::support::data("export/halved.ttir");
    wavepong!["compile", small, "--num-warps", "2", "-o", path].ok();
    fs::copy(small, path.join("halved.ttir")).unwrap();
    let warps =
        || serde_json::from_slice::<Value>(&fs::read(path.join("halved.json")).unwrap()).unwrap()["num_warps"].clone();
    wavepong!["export", "--into", path, "--num-warps", "1"].ok();
    assert_eq!(warps(), 1);
    wavepong!["export", "--into", path].ok();
    assert_eq!(warps(), 2);
}
