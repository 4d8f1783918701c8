//! Pairs of instructions against the numbers in the manuals, and the paths between them.

use super::{Instruction, Search};
use crate::target::Arch::{self, *};

/// Instructions are separated by `;`. Each takes four bytes, so a branch's offset counts instructions.
fn listing(text: &str) -> Vec<Instruction> {
    let instruction = |(index, text): (usize, &str)| Instruction {
        address: 4 * index as u64,
        text: text.trim().into(),
        line: None,
        file: None,
    };
    text.split(';').enumerate().map(instruction).collect()
}

/// Each as its first and second instruction, and the wait states found and needed.
fn gaps(arch: Arch, text: &str) -> Vec<[usize; 4]> {
    let code = listing(text);
    let gaps = Search::new(&code, arch).unwrap().gaps();
    gaps.iter().map(|gap| [gap.first, gap.second, gap.found, gap.needed]).collect()
}

fn padding(arch: Arch, text: &str) -> Vec<(usize, usize)> {
    Search::new(&listing(text), arch).unwrap().padding()
}

/// Asserts what a pair needs, and that it passes with just so many wait states and not with one fewer.
#[track_caller]
fn needs(arch: Arch, first: &str, second: &str, needed: usize) {
    let spaced = |states| format!("{first}; {}{second}", "s_nop 0; ".repeat(states));
    assert!(gaps(arch, &spaced(needed)).is_empty(), "{arch}: {first}; {second}");
    if let Some(found) = needed.checked_sub(1) {
        assert_eq!(gaps(arch, &spaced(found)), [[0, needed, found, needed]], "{arch}: {first}; {second}");
    }
}

/// Asserts that a pair is not reported, and how it is padded.
#[track_caller]
fn is_only_padded(arch: Arch, first: &str, second: &str, states: usize) {
    needs(arch, first, second, 0);
    assert_eq!(padding(arch, &format!("{first}; {second}")), [(1, states)], "{arch}: {first}; {second}");
}

const READ: &str = "v_add_f32_e32 v40, v1, v41";
const STORE: &str = "global_store_dword v[40:41], v1, off";
const XDL_4_PASSES: &str = "v_mfma_f32_16x16x16_f16 v[0:3], v[20:21], v[22:23], v[0:3]";
const XDL_8_PASSES: &str = "v_mfma_f32_32x32x8_f16 v[0:15], v[20:21], v[22:23], v[0:15]";

#[test]
fn an_mfmas_result_needs_states_by_its_passes_and_the_gpu() {
    let rows = [
        (Gfx90a, "f32_4x4x4f16 v[0:3], v[20:21], v[22:23], 0", 5, 5),
        (Gfx90a, "f32_16x16x16f16 v[0:3], v[20:21], v[22:23], 0", 11, 11),
        (Gfx90a, "f32_32x32x2f32 v[0:15], v20, v22, 0", 19, 19),
        (Gfx90a, "f64_16x16x4f64 v[0:7], v[20:21], v[22:23], 0", 11, 18),
        (Gfx90a, "f64_4x4x4f64 v[0:1], v[20:21], v[22:23], 0", 6, 9),
        (Gfx942, "f32_4x4x4_16b_f16 v[0:3], v[20:21], v[22:23], 0 cbsz:4", 5, 5),
        (Gfx942, "f32_16x16x8_xf32 v[0:3], v[20:21], v[22:23], 0", 7, 7),
        (Gfx942, "f32_16x16x4_4b_f16 v[0:15], v[20:21], v[22:23], 0", 11, 11),
        (Gfx942, "i32_32x32x16_i8 v[0:15], v[20:21], v[22:23], 0", 11, 11),
        (Gfx942, "f32_16x16x4_f32 v[0:3], v20, v22, 0", 10, 10),
        (Gfx942, "f32_32x32x2_f32 v[0:15], v20, v22, 0", 18, 18),
        (Gfx942, "f64_16x16x4_f64 v[0:7], v[20:21], v[22:23], 0", 11, 18),
        (Gfx950, "f32_16x16x32_f16 v[0:3], v[20:23], v[24:27], 0", 8, 8),
        (Gfx950, "f32_32x32x64_f8f6f4 v[0:15], v[20:27], v[28:35], 0", 20, 20),
        (Gfx950, "f32_32x32x64_f8f6f4 v[0:15], v[20:23], v[28:35], 0 cbsz:4 blgp:1", 20, 20),
        (Gfx950, "scale_f32_32x32x64_f8f6f4 v[0:15], v[20:23], v[28:31], 0, v36, v37 cbsz:4 blgp:4", 12, 12),
        (Gfx950, "f64_16x16x4_f64 v[0:7], v[20:21], v[22:23], 0", 19, 18),
    ];
    for (arch, mfma, before_valu, before_memory) in rows {
        let mfma = format!("v_mfma_{mfma}");
        needs(arch, &mfma, READ, before_valu);
        needs(arch, &mfma, "v_mov_b32_e32 v1, 0", before_valu);
        needs(arch, &mfma, STORE, before_memory);
        needs(arch, &mfma, "ds_write_b32 v40, v1 offset:16", before_memory);
        needs(arch, &mfma, "v_add_f32_e32 v40, v16, v41", 0);
    }
}

#[test]
fn an_accumulator_is_forwarded_only_along_one_chain() {
    needs(Gfx942, XDL_8_PASSES, XDL_8_PASSES, 0);
    let short = "v_mfma_f32_4x4x4_16b_f16 v[0:3], v[20:21], v[22:23], v[0:3]";
    needs(Gfx942, short, short, 2);
    needs(Gfx942, XDL_4_PASSES, short, 5);
    needs(Gfx942, XDL_8_PASSES, XDL_4_PASSES, 9);
    needs(Gfx950, XDL_8_PASSES, XDL_4_PASSES, 10);
    needs(Gfx942, XDL_4_PASSES, "v_mfma_f32_16x16x4_f32 v[0:3], v20, v22, v[0:3]", 5);
    needs(Gfx942, XDL_4_PASSES, "v_mfma_f32_16x16x16_f16 v[8:11], v[0:1], v[22:23], 0", 7);
    needs(Gfx942, XDL_8_PASSES, "v_smfmac_f32_16x16x32_f16 v[0:3], v[20:21], v[24:27], v30", 9);
    needs(Gfx942, XDL_8_PASSES, "v_smfmac_f32_16x16x32_f16 v[32:35], v[20:21], v[24:27], v3", 11);
    needs(Gfx942, "v_mfma_f32_32x32x8_f16 a[0:15], v[20:21], v[22:23], a[16:31]", "v_accvgpr_write_b32 a16, 0", 7);
}

#[test]
fn where_the_sources_disagree_code_is_padded_and_not_blamed() {
    is_only_padded(Gfx950, "v_mfma_f32_16x16x32_f16 v[0:3], v[20:23], v[24:27], v[0:3]", XDL_4_PASSES, 6);
    is_only_padded(Gfx942, "v_mfma_f32_16x16x4_f32 v[0:3], v20, v22, v[0:3]", XDL_4_PASSES, 8);
    is_only_padded(Gfx942, XDL_4_PASSES, "ds_read_b32 v1, v40", 7);
    let f16 = "v_mfma_f32_32x32x8f16 a[0:15], v[20:21], v[22:23], a[0:15]";
    let bf16 = "v_mfma_f32_32x32x4bf16 a[0:15], v20, v22, a[0:15]";
    is_only_padded(Gfx90a, f16, bf16, 16);
    is_only_padded(Gfx908, f16, bf16, 2);
}

#[test]
fn gfx908_moves_accumulators_by_its_own_rules() {
    let mfma = "v_mfma_f32_32x32x8f16 a[0:15], v[20:21], v[22:23], a[16:31]";
    needs(Gfx908, mfma, "v_accvgpr_read_b32 v0, a3", 18);
    needs(Gfx908, mfma, "v_accvgpr_write_b32 a3, 0", 15);
    needs(Gfx908, mfma, "v_accvgpr_write_b32 a16, 0", 13);
    needs(Gfx908, "v_accvgpr_write_b32 a16, 0", mfma, 1);
    needs(Gfx90a, "v_accvgpr_write_b32 a16, 0", mfma, 2);
    needs(Gfx908, "v_accvgpr_write_b32 a3, 0", "v_accvgpr_read_b32 v0, a3", 3);
    needs(Gfx908, "v_mov_b32_e32 v0, 0", "v_accvgpr_write_b32 a3, v0", 2);
    needs(Gfx908, "v_accvgpr_read_b32 v1, a3", STORE, 2);
    needs(Gfx90a, "v_accvgpr_read_b32 v1, a3", STORE, 0);
}

#[test]
fn the_general_table_holds_from_its_generation_on() {
    let write = "v_mov_b32_e32 v1, 0";
    let compare = "v_cmp_lt_u32_e32 vcc, v2, v3";
    let compare_exec = "v_cmpx_lt_u32_e32 vcc, v2, v3";
    let to_scalar = "v_readfirstlane_b32 s4, v2";
    let dpp = "v_mov_b32_dpp v5, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf";
    let dot = "v_dot2_f32_f16 v1, v2, v3, v1";
    let set_rounding = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3";
    // The numbers are for gfx90a, and for gfx942 and gfx950.
    let rows = [
        (to_scalar, "buffer_load_dword v0, v1, s[4:7], 0 offen", 5, 5),
        ("v_mad_u64_u32 v[2:3], s[4:5], v6, v7, 0", "global_load_dword v0, v1, s[4:5]", 5, 5),
        (to_scalar, "s_load_dword s8, s[4:5], 0x0", 0, 0),
        (to_scalar, "v_readlane_b32 s8, v9, s4", 4, 4),
        (to_scalar, "v_mul_f32_e64 v0, -|s4|, v9", 0, 2),
        (compare, "v_cndmask_b32_e32 v0, v4, v5, vcc", 0, 2),
        ("v_add_co_u32_e32 v0, vcc, v2, v3", "v_addc_co_u32_e32 v1, vcc, v4, v5, vcc", 0, 0),
        ("v_div_scale_f32 v0, vcc, v2, v3, v2", "v_div_fmas_f32 v4, v5, v6, v7", 4, 4),
        (compare, "v_mov_b32_e32 v0, src_vccz", 5, 5),
        (compare_exec, "v_mov_b32_e32 v0, src_execz", 5, 5),
        (compare_exec, dpp, 5, 5),
        (compare_exec, to_scalar, 0, 4),
        (compare_exec, READ, 0, 0),
        (compare_exec, "v_mfma_f64_16x16x4f64 v[8:15], v[20:21], v[22:23], 0", 4, 4),
        (write, dpp, 2, 2),
        (write, "v_readfirstlane_b32 s4, v1", 0, 1),
        (write, READ, 0, 0),
        ("v_exp_f32_e32 v1, v2", READ, 0, 1),
        ("v_exp_f32_e32 v1, v2", "v_fmac_f32_e32 v1, v2, v3", 0, 1),
        ("v_exp_f32_e32 v1, v2", "v_rcp_f32_e32 v3, v1", 0, 0),
        ("v_cvt_f16_f32_sdwa v1, v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD", READ, 0, 1),
        ("v_cvt_f32_f16_sdwa v1, v2 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1", READ, 0, 0),
        ("v_fma_f16 v1, v2, v3, v4 op_sel:[0,0,0,1]", READ, 0, 1),
        ("v_fma_f16 v1, v2, v3, v4 op_sel:[0,0,1,0]", READ, 0, 0),
        ("v_pk_add_f16 v1, v2, v3 op_sel:[0,1]", READ, 0, 0),
        (dot, dot, 0, 0),
        (dot, "v_dot2_f32_f16 v5, v1, v3, v5", 3, 3),
        (dot, READ, 3, 3),
        (dot, STORE, 3, 3),
        ("global_store_dwordx4 v[8:9], v[0:3], off", write, 1, 2),
        ("global_store_dwordx4 v[0:1], v[4:7], off", write, 0, 0),
        ("global_store_dwordx2 v[8:9], v[0:1], off", write, 0, 0),
        ("buffer_store_dwordx4 v[0:3], v8, s[0:3], 0 offen", write, 1, 2),
        ("buffer_store_dwordx4 v[0:3], v8, s[0:3], s4 offen", write, 0, 1),
        ("s_mov_b32 m0, s4", "buffer_load_dword v4, s[12:15], 0 offen lds", 1, 1),
        ("s_mov_b32 m0, s4", "ds_read_b32 v0, v1", 0, 0),
        (set_rounding, "s_getreg_b32 s0, hwreg(HW_REG_MODE)", 2, 2),
        (set_rounding, "s_getreg_b32 s0, hwreg(HW_REG_HW_ID)", 0, 0),
        (set_rounding, READ, 0, 0),
        ("s_setreg_b32 hwreg(HW_REG_MODE), s0", READ, 2, 2),
    ];
    for (first, second, before_cdna3, since_cdna3) in rows {
        needs(Gfx90a, first, second, before_cdna3);
        needs(Gfx942, first, second, since_cdna3);
        needs(Gfx950, first, second, since_cdna3);
    }
    needs(Gfx950, write, "v_permlane32_swap_b32_e32 v1, v2", 2);
}

#[test]
fn the_shortest_path_counts() {
    // Taken, the branch skips the long wait.
    let join = format!("{XDL_4_PASSES}; s_cbranch_scc1 1; s_nop 7; s_nop 1; {READ}");
    assert_eq!(gaps(Gfx942, &join), [[0, 4, 3, 7]]);

    let back_edge = format!("{READ}; s_nop 7; {XDL_4_PASSES}; s_cbranch_scc1 65532; s_endpgm");
    assert_eq!(gaps(Gfx942, &back_edge), [[2, 0, 1, 7]]);

    for no_path in ["s_endpgm", "s_branch 1"] {
        assert!(gaps(Gfx942, &format!("{XDL_4_PASSES}; {no_path}; {READ}; s_endpgm")).is_empty());
    }
}

#[test]
fn paths_follow_long_branches_calls_and_returns() {
    let address = "s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 16; s_addc_u32 s1, s1, 0";
    let branch = format!("{XDL_8_PASSES}; {address}; s_setpc_b64 s[0:1]; {STORE}; {READ}");
    assert_eq!(gaps(Gfx942, &branch), [[0, 6, 4, 11]]);

    let call = format!("{XDL_8_PASSES}; {address}; s_swappc_b64 s[30:31], s[0:1]; {STORE}; s_setpc_b64 s[30:31]");
    assert_eq!(gaps(Gfx942, &call), [[0, 5, 5, 11]]);
}

#[test]
fn a_register_that_was_written_anew_no_longer_depends_on_its_first_writer() {
    let code = "v_readfirstlane_b32 s4, v2; s_mov_b32 s4, 0; buffer_load_dword v0, v1, s[8:11], s4 offen";
    assert!(gaps(Gfx942, code).is_empty());
}

#[test]
fn padding_for_one_reader_serves_the_next() {
    let code = format!("{XDL_8_PASSES}; s_nop 1; {READ}; {STORE}");
    assert_eq!(padding(Gfx942, &code), [(2, 9)]);
}
