//! Assigning and propagating layouts.

use super::lines_with;
use crate::support::{data, on_text, sample};
use crate::wavepong;

fn propagated(kernel: &str) -> String {
    let path = data(&format!("preparation/{kernel}.ttir"));
    wavepong!["opt", path, "--through", "propagate-layouts", "--rules", "3.5"].ok()
}

#[test]
fn loads_get_the_layouts_that_triton_gives_them() {
    let text = wavepong!["opt", sample("four-cluster").join("gemm.ttir"), "--through", "propagate-layouts"].ok();
    let mut layouts: Vec<&str> =
        text.lines().filter_map(|line| line.split_once("= #ttg.blocked")).map(|(_, layout)| layout).collect();
    layouts.sort_unstable();
    assert_eq!(
        layouts,
        [
            "<{sizePerThread = [1, 8], threadsPerWarp = [2, 32], warpsPerCTA = [8, 1], order = [1, 0]}>",
            "<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>",
        ]
    );
    assert!(lines_with(&text, "tt.store")[0].contains("#mma>"), "{text}");
}

#[test]
fn only_dot_operands_are_converted() {
    for (kernel, conversions) in
        [("int8_weights", 2), ("while_loop", 2), ("early_return", 2), ("flattened", 2), ("causal_attention", 7)]
    {
        let text = propagated(kernel);
        assert_eq!(lines_with(&text, "ttg.convert_layout").len(), conversions, "{text}");
    }
}

#[test]
fn weights_are_converted_before_they_are_widened() {
    for kernel in ["int8_weights", "packed_weights"] {
        let text = propagated(kernel);
        assert!(lines_with(&text, "ttg.convert_layout").iter().any(|line| line.contains("xi8,")), "{text}");
    }
}

#[test]
fn a_tensor_descriptor_that_became_pointers_loads_at_full_width() {
    let explained = wavepong!["explain", data("preparation/descriptors.ttir")].ok();
    assert_eq!(lines_with(&explained, "load: 8 at a time").len(), 2, "{explained}");
}

#[test]
fn every_step_keeps_the_numbers() {
    for kernel in ["flattened", "packed_weights", "split_epilogue", "while_loop", "early_return"] {
        let report = wavepong!["check", data(&format!("preparation/{kernel}.ttir")), "--json"].json();
        assert_eq!(report["verdict"], "none", "{kernel}: {report}");
    }
}

#[test]
fn a_large_conversion_gives_up_wide_accesses_to_fit() {
    // Only two bits of the row are registers in both layouts, which is just enough for a vector of four.
    let text = r#"#rows = #ttg.blocked<{sizePerThread = [1, 128], threadsPerWarp = [64, 1], warpsPerCTA = [2, 1], order = [1, 0]}>
        #columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [1, 2], order = [1, 0]}>
        module attributes {"ttg.num-warps" = 2 : i32} { tt.func @f(%x: tensor<512x128xf32, #rows>) {
          %y = ttg.convert_layout %x : tensor<512x128xf32, #rows> -> tensor<512x128xf32, #columns>
          tt.return
        } }"#;
    let allocated = on_text("opt", text, &["--pass", "allocate-lds"]).ok();
    assert!(allocated.contains("ttg.shared = 65536"), "{allocated}");
}
