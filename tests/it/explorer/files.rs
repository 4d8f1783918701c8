//! Cache directories, dump logs and files with several kernels, in the explorer.

use std::fs;

use tempfile::tempdir;

use super::{assert_shows, prose, screen};
use crate::support::sample;
use crate::wavepong;

#[test]
fn a_cache_directory_is_a_searchable_list_whose_entries_show_their_binary_beside_ours() {
    let cache = tempdir().unwrap();
    for (key, name) in [("KEYA", "sample:one-cluster"), ("KEYB", "sample:declined-tile")] {
        wavepong!["compile", name, "-o", cache.path().join(key)].ok();
    }
    // Without this field, the HSACO passes for Triton's.
    let metadata = cache.path().join("KEYA/gemm.json");
    fs::write(&metadata, fs::read_to_string(&metadata).unwrap().replace("wavepong_version", "other_version")).unwrap();
    fs::create_dir(cache.path().join("KEYC")).unwrap();
    fs::write(cache.path().join("KEYC/broken.ttir"), "module {").unwrap();
    let path = cache.path().to_str().unwrap();
    assert_shows(
        &screen(path, "", "100x24"),
        &["Kernels: 3", "128×128×64 f16 4 2 ✓", "256×128×32 f16 8 2 – none", "broken ✗"],
    );
    assert_shows(
        &screen(path, "/ 1 2 8 x 6 4 enter t", "160x50"),
        &["128×128×64", "Triton's build", "wavepong's build"],
    );
}

#[test]
fn each_module_of_a_file_can_be_opened() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("both.mlir");
    let texts =
        ["one-stage/gemm.ttir", "attention/attention.ttir"].map(|file| fs::read_to_string(sample(file)).unwrap());
    fs::write(&path, texts.join("\n// -----\n")).unwrap();
    assert_shows(&screen(path.to_str().unwrap(), "down enter", "120x36"), &["attention gfx942", "Steps"]);
}

#[test]
fn a_log_is_a_list_of_steps_and_a_dump_that_does_not_parse_is_text() {
    let stage = |pass: &str| wavepong!["opt", sample("one-cluster").join("gemm.ttir"), "--through", pass].ok();
    let dumps = [
        ("tritonamdgpu-block-pingpong", stage("reorder")),
        ("allocate-shared-memory", stage("pingpong")),
        ("canonicalize", "module {\n  llvm.func @lowered() {\n  }\n}\n".into()),
    ];
    let dump = |(pass, text): (&str, String)| {
        format!("// -----// IR Dump Before Pass ({pass}) ('builtin.module' operation) //----- //\n{text}\n")
    };
    let folder = tempdir().unwrap();
    let path = folder.path().join("dump.log");
    fs::write(&path, dumps.map(dump).concat()).unwrap();
    let at = |keys| screen(path.to_str().unwrap(), keys, "120x36");
    assert_shows(&at(""), &["Why: block-pingpong", "prio 1"]);
    assert_shows(&at("1"), &["added", "moved"]);
    assert!(!prose(&at("2 left")).contains("prio 1"));
    assert_shows(&at("right"), &["llvm.func @lowered", "shown as text"]);
}
