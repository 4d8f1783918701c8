//! What a declined loop is told, and what forcing can and cannot overrule.

use super::{Said, kernel, on_text, replaced};

fn pingpong(arguments: &str) -> Said {
    Said::by("pingpong", arguments)
}

#[test]
fn a_tile_is_declined_with_its_numbers() {
    let wanted = "heuristic: 256·128·32·16 = 2^24 bits, and 8 warps need 2^25, or 2^26 and more";
    assert_eq!(pingpong("sample:declined-tile").failed(), [wanted]);
}

#[test]
fn every_failed_condition_is_named() {
    let failed = pingpong("--gemm 128x128x128 --num-warps 2 --num-stages 1").failed();
    let starts = [
        "heuristic: 128·128·128·16 = 2^25 bits",
        "heuristic: 2 warps;",
        "heuristic: 1 stage;",
        "correctness: 0 global loads and 0 LDS loads",
    ];
    assert_eq!(failed.len(), starts.len(), "{failed:#?}");
    assert!(failed.iter().zip(starts).all(|(failed, start)| failed.starts_with(start)), "{failed:#?}");
}

#[test]
fn forcing_overrules_heuristics_only() {
    assert_eq!(pingpong("sample:declined-tile --pingpong two-cluster").summaries()[0], "two clusters");
    assert_eq!(pingpong("sample:declined-spill --pingpong four-cluster --kpack 1").summaries()[0], "four clusters");
    let too_thin = pingpong("sample:declined-tile --pingpong four-cluster");
    assert_eq!(too_thin.summaries(), ["no pingpong (four clusters declined)"]);
    assert!(
        too_thin
            .failed()
            .contains(&"correctness: K = 32 in 4 slices leaves 8 each, and a slice needs 16 or more".to_owned())
    );
}

#[test]
fn any_schedule_forced_on_any_loop_is_built_or_declined() {
    for sample in ["two-cluster", "one-stage", "attention", "async-three-stages", "async-two-step", "rdna3"] {
        for schedule in ["one-cluster", "two-cluster", "four-cluster", "chained-dot", "async", "two-step"] {
            crate::wavepong!["explain", format!("sample:{sample}"), "--pingpong", schedule].ok();
        }
    }
}

#[test]
fn a_slice_is_never_narrower_than_its_layout() {
    let said = pingpong("--gemm 512x128x32,tb --num-warps 8 --matrix-instr-nonkdim 16 --kpack 2");
    assert_eq!(said.failed(), ["correctness: K = 32 in 2 slices leaves 16 each, and a slice needs 32 or more"]);
}

#[test]
fn other_versions_are_named_when_they_decide_otherwise() {
    let reason = "the mask on A varies with k, as does the mask on B";
    pingpong("sample:ragged --rules 3.7").assert_notes(&format!("3.8 and later decline this loop: {reason}"));
    let declined = pingpong("sample:ragged --rules 3.8");
    declined.assert_notes("3.5 to 3.7 accept this loop");
    assert_eq!(declined.failed(), [format!("heuristic: {reason}")]);
}

#[test]
fn four_stages_of_copies_are_declined_under_every_version() {
    for rules in ["3.5", "3.9"] {
        let said = pingpong(&format!("sample:async-three-stages --num-stages 4 --rules {rules}"));
        let summaries = said.summaries();
        assert_eq!(summaries[0], "no pingpong (async copies declined)");
        // 3.9 declines the loop too, so only 3.5 gets a warning.
        let warnings = summaries.iter().filter(|summary| summary.contains("gives this loop the async schedule"));
        assert_eq!(warnings.count(), usize::from(rules == "3.5"));
    }
}

#[test]
fn a_dot_without_mfma_is_declined() {
    assert!(
        pingpong("--gemm 128x128x4 --rules 3.5")
            .failed()
            .contains(&"correctness: the dot uses no MFMA instruction".to_owned())
    );
}

fn failed_with(extra: &str) -> Vec<String> {
    let ir = replaced(&kernel("nested"), "%slot_a =", &format!("{extra}\n%slot_a ="));
    Said::within("pingpong", on_text("explain", &ir, "--json --stage reorder")).failed()
}

#[test]
fn a_load_that_the_dot_does_not_need_declines_the_loop() {
    let failed = failed_with("%more = tt.load %pc : tensor<256x128x!tt.ptr<f32>, #mma>");
    assert_eq!(failed, ["heuristic: every iteration also makes 1 global load that the dot does not need"]);
}

#[test]
fn values_may_not_pass_between_offset_groups() {
    let failed =
        failed_with("%moved = ttg.convert_layout %next_b : tensor<64x128xf16, #columns> -> tensor<64x128xf16, #rows>");
    assert!(
        matches!(&failed[..], [only] if only.starts_with("correctness: the 64×128 ttg.convert_layout passes values between")),
        "{failed:#?}"
    );
}

#[test]
fn nor_may_they_through_a_buffer_of_their_own() {
    let buffer = "!ttg.memdesc<64x128xf16, #b, #smem>";
    let failed = failed_with(&format!(
        "%own = ttg.local_alloc %next_b : (tensor<64x128xf16, #columns>) -> {buffer}
         %moved = ttg.local_load %own : {buffer} -> tensor<64x128xf16, #rows>"
    ));
    assert!(failed.iter().any(|text| text.contains("LDS load passes values between the warp groups")), "{failed:#?}");
}

#[test]
fn the_transpose_says_why_it_leaves_each_operand() {
    let said = Said::by("transpose", "sample:declined-tile");
    assert_eq!(said.summaries(), ["leave A as it is", "leave B as it is"]);
    let room = "heuristic: K = 32 over 32 threads leaves 1 to each, and a transpose needs 2 or more";
    assert_eq!(said.failed(), ["heuristic: A is already contiguous along K in global memory", room]);
    assert_eq!(Said::by("transpose", "sample:transpose-both").summaries(), ["transpose A", "transpose B"]);
}
