//! Where our build is safer than that of the Triton whose rules we follow, `compile` says what Triton would do.

use std::fs;

use tempfile::TempDir;

use super::differential::ttir::Ttir;
use crate::support::{data, run};

fn warnings(name: &str, text: &str, options: &str) -> String {
    let folder = TempDir::new().unwrap();
    let (source, output) = (folder.path().join(name), folder.path().join("out"));
    fs::write(&source, text).unwrap();
    let mut arguments = vec!["compile", source.to_str().unwrap(), "-o", output.to_str().unwrap()];
    arguments.extend(options.split(' '));
    let ran = run(&arguments);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran.stderr
}

/// A loop of dots, after which a flag is set. Each trip may write the tile that the next one loads.
fn product(stores_to_operand: bool, flag: &str) -> String {
    let mut ttir = Ttir::default();
    let [a, c, flags] = ["f32", "f32", "i32"].map(|element| ttir.buffer(element, true));
    let (trips, one) = (ttir.integer(1), ttir.int(1));
    let (row, column) = (ttir.range_along(0, 32), ttir.range_along(1, 32));
    let row = ttir.times(&row, 32);
    let cells = ttir.add(&row, &column);
    let (a, c, zeros) = (ttir.add_pointer(&a, &cells), ttir.add_pointer(&c, &cells), ttir.filled(&[32, 32], "f32", 0));
    let results = ttir.for_loop(&trips, 1, &[zeros, a], |ttir, _, carried| {
        let tile = ttir.load(&carried[1], None, None);
        let (sum, step) = (ttir.dot(&tile, &tile, &carried[0]), ttir.int(1024));
        let next = ttir.add_pointer(&carried[1], &step);
        if stores_to_operand {
            ttir.store(&next, &sum);
        }
        vec![sum, next]
    });
    ttir.store(&c, &results[0]);
    ttir.atomic(&format!("exch, {flag}, gpu"), &flags, &one, None);
    ttir.finish()
}

#[test]
fn a_release_without_its_barrier_is_named_for_the_versions_that_have_none() {
    let said = warnings("kernel.ttir", &product(false, "release"), "--rules 3.8");
    assert!(said.contains("Triton 3.8 puts no barrier before") && said.contains("a barrier is added"), "{said}");
    assert_eq!(warnings("kernel.ttir", &product(false, "release"), "--rules 3.9"), "");
    assert_eq!(warnings("kernel.ttir", &product(false, "relaxed"), "--rules 3.8"), "");
}

#[test]
fn a_load_that_triton_would_move_above_a_store_is_named() {
    let said = warnings("kernel.ttir", &product(true, "relaxed"), "--rules 3.9");
    assert!(said.contains("Triton 3.9 loads") && said.contains("miss what the loop writes"), "{said}");
}

#[test]
fn a_refill_without_its_barrier_is_named_for_the_versions_that_have_none() {
    let kernel = fs::read_to_string(data("codegen/refill.ttgir")).unwrap();
    let said = warnings("kernel.ttgir", &kernel, "--rules 3.8");
    assert!(said.contains("Triton 3.8 puts no barrier before") && said.contains("refill LDS"), "{said}");
    assert_eq!(warnings("kernel.ttgir", &kernel, "--rules 3.9"), "");
}

#[test]
fn scratch_that_triton_would_share_between_offset_warp_groups_is_named() {
    let kernel = fs::read_to_string(data("codegen/two-reductions.ttir")).unwrap();
    let options = "--rules 3.9 --num-warps 8 --matrix-instr-nonkdim 16";
    let said = warnings("kernel.ttir", &kernel, options);
    assert!(said.contains("Triton 3.9 puts the scratch") && said.contains("each gets bytes of its own"), "{said}");
    assert_eq!(warnings("kernel.ttir", &kernel, &format!("{options} --pingpong off")), "");
}
