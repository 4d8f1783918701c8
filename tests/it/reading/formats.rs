//! The file formats that every later release must open. Their examples use every field, and never change.

use serde_json::json;

use super::Folder;
use crate::support::{data, read_npy};
use crate::wavepong;

#[test]
fn a_description_of_version_1_keeps_its_meaning() {
    let file = data("formats/gemm-version-1.json");
    let words = "64x32x16,fp32,c=bf16,ta,tb,masked,unaligned,persistent,tf32";
    let flags = "--arch gfx950 --num-warps 2 --num-stages 3 --matrix-instr-nonkdim 16 --kpack 2 --waves-per-eu 2 \
                 --async-copy=false --in-thread-transpose --pingpong off --rules 3.8";
    let from_words: Vec<&str> = ["explain", "--json", "--gemm", words].into_iter().chain(flags.split(' ')).collect();
    let explained = wavepong!["explain", "--json", file].json();
    assert_eq!(explained, crate::support::run(&from_words).json());
    assert_eq!((&explained["options"]["arch"], &explained["options"]["num_stages"]), (&json!("gfx950"), &json!(3)));
}

#[test]
fn a_launch_file_keeps_its_meaning() {
    let folder = Folder::new();
    let (kernel, launch) = (data("formats/scaled-rows.ttir"), data("formats/launch.json"));
    wavepong!["run", kernel, "--launch", launch, "-o", folder.path("")].ok();
    // The second row lies past the descriptor's edge.
    assert_eq!(read_npy::<f32>(&folder.path("out.npy")), [8., 8.5, 9., 9.5, 0., 0., 0., 0.]);
}

#[test]
fn a_mistake_in_either_is_named_with_its_line() {
    let folder = Folder::new();
    let changed = |name: &str, from, to| {
        folder.write(name, std::fs::read_to_string(data("formats").join(name)).unwrap().replace(from, to))
    };
    for (from, to, cause, line) in [
        ("num_warps", "num_warp", "unknown field `num_warp`", 16),
        ("\"3.8\"", "\"3.4\"", "unknown variant `3.4`", 24),
        ("\"off\"", "\"of\",\n\"kpack\": 1", "expected auto, off", 23),
        ("mask_k", "mask_mn", "duplicate field `mask_mn`", 10),
        ("[64, 32, 16]", "[64, 32]", "an array of length 3", 3),
    ] {
        let message = wavepong!["explain", changed("gemm-version-1.json", from, to)].refused();
        assert!(message.contains(cause) && message.contains(&format!("line {line} ")), "{message}");
    }
    let launch = changed("launch.json", "strides", "stride");
    let message = wavepong!["check", data("formats/scaled-rows.ttir"), "--launch", launch].refused();
    assert!(message.contains("unknown field `stride`") && message.contains("line 4 "), "{message}");
}
