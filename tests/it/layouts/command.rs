//! `wavepong layout`.

use serde_json::json;

use crate::wavepong;

const MFMA: &str = "#ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [16, 16], isTransposed = true}>";

fn operand(k_width: usize) -> String {
    format!("#ttg.dot_op<{{opIdx = 0, parent = {MFMA}, kWidth = {k_width}}}>")
}

fn swizzled(per_phase: usize, max_phase: usize) -> String {
    format!("#ttg.swizzled_shared<{{vec = 8, perPhase = {per_phase}, maxPhase = {max_phase}, order = [1, 0]}}>")
}

#[test]
fn a_tensor_is_drawn_in_blocks_of_one_owner() {
    let expected = "\
64×32 f16 on gfx942
MFMA 16×16: 8 elements a thread in runs of 4 along dimension 1
[17,5] is in warp 2, lane 17, register 1

warp of each 16×16 block
   │  0 16
───┼──────
 0 │  0  1
16 │  2  3
32 │  0  1
48 │  2  3
";
    assert_eq!(wavepong!["layout", MFMA, "--shape", "64x32", "--by", "warp", "--at", "17,5"].ok(), expected);
}

#[test]
fn padding_shows_between_the_rows() {
    let padded = "#ttg.padded_shared<[32:+8] {offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [1, 0]], block = []}>";
    let drawn = wavepong!["layout", padded, "--shape", "2x32"].ok();
    assert!(drawn.contains("  0 │  0,0  0,8 0,16 0,24  pad  1,0  1,8 1,16\n128 │ 1,24\n"), "{drawn}");
}

#[test]
fn json_gives_bases_owners_and_places() {
    let report = wavepong!["layout", operand(8), swizzled(1, 8), "--shape", "32x64", "--at", "1,9", "--json"].json();
    assert_eq!(report["registers"]["lane"], json!([[1, 0], [2, 0], [4, 0], [8, 0], [0, 8], [0, 16]]));
    assert_eq!(report["registers"]["copies"], 2);
    assert_eq!(report["lds"]["bytes"], 4096);
    let owners = json!([{"warp": 0, "lane": 17, "register": 1}, {"warp": 1, "lane": 17, "register": 1}]);
    assert_eq!(report["at"], json!({"coordinates": [1, 9], "owners": owners, "byte": 130, "bank": 0}));
}

#[test]
fn conflicts_follow_the_swizzle() {
    for (per_phase, max_phase, degree) in [(1, 8, 1), (2, 8, 2), (1, 1, 4)] {
        let arguments = ["layout", &operand(8), &swizzled(per_phase, max_phase), "--shape", "256x64"];
        let read = &crate::support::run(&[&arguments[..], &["--json"]].concat()).json()["read"];
        assert_eq!([&read["instruction"], &read["instructions"]], [&json!("ds_read_b128"), &json!(16)]);
        assert_eq!([&read["conflict_degree"], &read["bank_cycles"]], [degree, 16 * 8 * degree]);
        let drawn = crate::support::run(&arguments).ok();
        let extra_cycles = drawn.split("ds_write_b128:").next().unwrap().matches('✗').count();
        assert_eq!(extra_cycles, 8 * (degree - 1));
    }
}

#[test]
fn gfx950_transposes_as_it_reads() {
    let along_m = "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>";
    for (arch, instruction) in [("gfx950", "ds_read_b64_tr_b16"), ("gfx942", "ds_read_u16")] {
        let report = wavepong!["layout", operand(4), along_m, "--shape", "64x64", "--arch", arch, "--json"].json();
        assert_eq!(report["read"]["instruction"], instruction);
    }
}

#[test]
fn bad_arguments_are_named() {
    let shared = swizzled(1, 8);
    let cases: [(&[&str], &str); 8] = [
        (&[MFMA, "--shape", "48x32"], "48 is not a power of two"),
        (&[MFMA, "--shape", "64"], "rank 2 or 3"),
        (&[MFMA, "--shape", "65536x65536"], "more than 2^24 elements"),
        (&[MFMA, "--shape", "32x32", "--at", "32,0"], "not an element of the shape 32x32"),
        (&[MFMA, MFMA, "--shape", "32x32"], "one must be for registers and one for LDS"),
        (&[MFMA, "--shape", "32x32", "--show", "buffer"], "no buffer picture of this, only: tensor, threads, tile"),
        (&[MFMA, &shared, "--shape", "32x32", "--arch", "gfx1100"], "64 lanes, but a warp of gfx1100 has 32"),
        (&[&shared, "--shape", "2x32x32"], "it has rank 2"),
    ];
    for (arguments, cause) in cases {
        let message = crate::support::run(&[&["layout"], arguments].concat()).refused();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
