//! GEMM descriptions, and the kernels that are written from them.

use serde_json::json;

use crate::support::{Ran, read_npy, write_npy};
use crate::wavepong;

#[test]
fn each_form_computes_the_product() {
    let mut rng = fastrand::Rng::with_seed(3);
    let forms = [
        ("", [32, 48, 16], [2, 3]),
        (",ta", [32, 16, 24], [2, 1]),
        (",tb,mask-k,unaligned", [16, 32, 13], [1, 2]),
        (",ta,tb,masked,unaligned", [21, 35, 19], [2, 3]),
        (",persistent", [48, 32, 16], [4, 1]),
        (",persistent,masked,unaligned,tb", [37, 18, 9], [7, 1]),
    ];
    for (words, [m, n, k], [x, y]) in forms {
        let folder = tempfile::tempdir().unwrap();
        let [a, b] = [m * k, k * n].map(|size| (0..size).map(|_| f32::from(rng.i8(-3..4))).collect::<Vec<f32>>());
        for (name, values) in [("a.npy", &a), ("b.npy", &b), ("c.npy", &vec![f32::NAN; m * n])] {
            write_npy(&folder.path().join(name), &[values.len()], values.iter().copied());
        }
        let buffers = ["a", "b", "c"].map(|name| json!({"name": name, "file": format!("{name}.npy")}));
        let sizes = [("M", m), ("N", n), ("K", k)].map(|(name, value)| json!({"name": name, "value": value}));
        let (launch, out) = (folder.path().join("launch.json"), folder.path().join("out"));
        std::fs::write(&launch, json!({"grid": [x, y, 1], "args": ([buffers, sizes].concat())}).to_string()).unwrap();
        wavepong!["run", "--gemm", format!("16x16x8,fp32{words}"), "--launch", launch, "-o", out].ok();

        let at_a = |row, depth| a[if words.contains(",ta") { depth * m + row } else { row * k + depth }];
        let at_b = |depth, column| b[if words.contains(",tb") { column * k + depth } else { depth * n + column }];
        let wanted: Vec<f32> =
            (0..m * n).map(|i| (0..k).map(|depth| at_a(i / n, depth) * at_b(depth, i % n)).sum()).collect();
        assert_eq!(read_npy::<f32>(&out.join("c.npy")), wanted, "{words}");
    }
}

fn explain_file(description: &serde_json::Value) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gemm.json");
    std::fs::write(&path, description.to_string()).unwrap();
    wavepong!["explain", path]
}

#[test]
fn a_file_says_what_the_words_and_flags_say() {
    let description = json!({"gemm_version": 1, "tile": [256, 128, 64], "a": "bf16", "transpose_b": true, "options": {"num_warps": 8}});
    let explained = explain_file(&description).ok();
    assert_eq!(explained, wavepong!["explain", "--gemm", "256x128x64,bf16,tb", "--num-warps", "8"].ok());
    assert!(explained.contains("applied: two clusters"), "{explained}");
}

#[test]
fn a_bad_description_is_refused_with_its_cause() {
    for (words, cause) in [
        ("128x128", "expected a tile such as 256x256x64"),
        ("128x96x64", "the tile's N is 96, which is not a power of two"),
        ("4096x4096x64", "a 4096x4096 tensor"),
        ("64x64x32,fast", "\"fast\" is not one of the types"),
        ("64x64x32,fp16,b=bf16", "only two fp8 types may differ"),
        ("64x64x32,i8,c=fp16", "summed in i32"),
    ] {
        let message = wavepong!["explain", "--gemm", words].refused();
        assert!(message.contains(cause), "{message}");
    }
    for (description, cause) in [
        (json!({"tile": [64, 64, 32]}), "needs \"gemm_version\": 1"),
        (json!({"gemm_version": 2, "tile": [64, 64, 32]}), "reads only version 1"),
        (json!({"gemm_version": 1, "tile": [64, 64, 32], "transposed": true}), "unknown field `transposed`"),
    ] {
        let message = explain_file(&description).refused();
        assert!(message.contains(cause), "{message}");
    }
}
