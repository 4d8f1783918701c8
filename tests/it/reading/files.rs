//! Files as people save them, folders of kernels, and where options come from.

use super::{Folder, fixture, gemm};
use crate::wavepong;

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let folder = Folder::new();
    let clean = wavepong!["opt", folder.write("clean.ttir", gemm())].ok();
    let utf16 = format!("\u{feff}{}", gemm()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 7] = [
        gemm().replace('\n', "\r").into(),
        gemm().replace('\n', "\r\n").into(),
        format!("\u{feff}{}", gemm()).into(),
        gemm().replace("  ", "\t").into(),
        format!("// größe 大\n\n{}", gemm().replace('\n', " // note: tt.func @x( }\n")).into(),
        gemm().trim_end().into(),
        utf16,
    ];
    for (index, bytes) in variants.into_iter().enumerate() {
        assert_eq!(wavepong!["opt", folder.write("données 核/ké rnel.ttir", bytes)].ok(), clean, "variant {index}");
    }
}

#[test]
fn flags_come_before_metadata_and_metadata_before_defaults() {
    let folder = Folder::new();
    let file = folder.write("gemm.ttir", gemm());
    folder.write(
        "gemm.json",
        "\u{feff}{\"num_warps\": 8, \"num_stages\": 3,\r\n\"triton_version\": \"3.6.0+rocm7\", \"kpack\": null}",
    );
    let options = &wavepong!["explain", file, "--num-stages", "1", "--json"].json()["options"];
    assert_eq!((&options["num_stages"], &options["num_warps"], &options["kpack"]), (&1.into(), &8.into(), &1.into()));
    assert_eq!((&options["rules"], &options["arch"]), (&"3.6".into(), &"gfx942".into()));

    folder.write("gemm.json", r#"{"num_warps": "eight"}"#);
    let message = wavepong!["explain", file].refused();
    assert!(message.contains("gemm.json") && message.contains("num_warps"), "{message}");
}

#[test]
fn a_file_without_metadata_gives_its_stage_and_rules_away() {
    let folder = Folder::new();
    for (name, text, first_pass) in [
        ("k.mlir", fixture("before-pingpong-3.5.mlir"), "reorder"),
        ("k.ttgir", fixture("two-cluster-3.5.ttgir"), "allocate-lds"),
    ] {
        let explanation = wavepong!["explain", folder.write(name, text), "--json"].json();
        assert_eq!(explanation["steps"][0]["pass"], first_pass);
        assert_eq!(
            (&explanation["options"]["rules"], &explanation["options"]["num_warps"]),
            (&"3.5".into(), &8.into())
        );
    }
}

#[test]
fn a_cache_directory_offers_its_kernels() {
    let folder = Folder::new();
    folder.write("cache/AAAA/first.ttir", gemm().replace("@gemm", "@first"));
    folder.write("cache/BBBB/second.ttir", gemm().replace("@gemm", "@second"));
    folder.write("cache/BBBB/second.ttgir", "not read, since the .ttir has more to show");
    folder.write("cache/CCCC/hip_utils.so", "");
    let message = wavepong!["explain", folder.path("cache")].refused();
    assert!(message.contains("2 kernels") && message.contains("BBBB/second.ttir"), "{message}");
    assert_eq!(wavepong!["explain", folder.path("cache"), "--pick", "second", "--json"].json()["kernel"], "second");
}

#[test]
fn several_modules_and_functions_can_each_be_picked() {
    let folder = Folder::new();
    let function = |name| format!("tt.func public @{name}() {{\n  tt.return\n}}\n");
    let text = format!("// RUN: a comment\n// -----\n{}// -----\r\n{}{}", function("a"), function("b"), function("c"));
    let file = folder.write("many.mlir", &text);
    assert!(wavepong!["opt", file].refused().contains("--split-input-file"));
    assert_eq!(wavepong!["opt", file, "-split-input-file"].ok().matches("// -----").count(), 1);
    assert_eq!(wavepong!["explain", file, "--pick", "a", "--json"].json()["kernel"], "a");
    assert_eq!(wavepong!["explain", file, "--pick", "2", "--pick", "c", "--json"].json()["kernel"], "c");
    let broken = folder.write("broken.mlir", text + "oops");
    assert!(wavepong!["opt", broken, "--split-input-file"].refused().contains("broken.mlir:13:1"));
}

#[test]
fn calls_are_inlined_and_recursion_is_refused() {
    let folder = Folder::new();
    let printed = wavepong!["opt", folder.write("k.ttir", fixture("every-op-3.5.ttir")), "--through", "input"].ok();
    assert!(!printed.contains("tt.call") && printed.contains("arith.subi %n, %pid"), "{printed}");
    let recursive = "tt.func public @f() {\n  tt.call @f() : () -> ()\n  tt.return\n}";
    assert!(wavepong!["explain", folder.write("f.ttir", recursive)].refused().contains("recursive"));
}

#[test]
fn a_dead_block_after_a_return_does_not_keep_a_call_from_being_inlined() {
    let text = "tt.func public @f() {\n  tt.call @g() : () -> ()\n  tt.return\n}
                tt.func private @g() {\n  tt.return\n^bb1:\n  tt.return\n}";
    let folder = Folder::new();
    assert!(!wavepong!["opt", folder.write("k.ttir", text), "--through", "input"].ok().contains("tt.call"));
}

#[test]
fn a_ttir_cached_for_an_unknown_gpu_opens_for_a_known_one() {
    let folder = Folder::new();
    let file = folder.write("gemm.ttir", gemm());
    folder.write("gemm.json", r#"{"arch": "sm89", "num_warps": 8}"#);
    let message = wavepong!["explain", file].refused();
    assert!(message.contains("`sm89` is not a known GPU") && message.contains("--arch"), "{message}");
    let options = &wavepong!["explain", file, "--arch", "sm90", "--json"].json()["options"];
    assert_eq!((&options["arch"], &options["num_warps"]), (&"sm90".into(), &8.into()));
}

#[test]
fn the_reproducer_of_a_crash_reads_as_its_module() {
    let folder = Folder::new();
    let resources = "{-#\n  external_resources: {\n    mlir_reproducer: {\n      pipeline: \"builtin.module(cse)\"\n    }\n  }\n#-}\n";
    let clean = wavepong!["opt", folder.write("clean.mlir", gemm())].ok();
    assert_eq!(wavepong!["opt", folder.write("crash.mlir", gemm() + resources)].ok(), clean);
}

#[test]
fn the_arrows_of_the_options_go_to_the_next_value_from_any() {
    for (flag, value, keys, shown) in [
        ("--num-stages", "5", "o down right", "◂ 6 ▸ was 5"),
        ("--num-stages", "5", "o down left", "◂ 4 ▸ was 5"),
        ("--matrix-instr-nonkdim", "4", "o down down right", "◂ 16 ▸ was 4"),
        ("--kpack", "4", "o down down down left", "◂ 2   was 4"),
    ] {
        let screen =
            wavepong!["--gemm", "32x32x32", flag, value, "--quick-check", "--screenshot", "-", "--keys", keys].ok();
        assert!(screen.contains(shown), "{screen}");
    }
}
