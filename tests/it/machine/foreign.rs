//! Code objects that come from no Triton: several kernels in a file, named arguments, structs, and copies of a loop.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, llvm, read_npy, write_npy};
use crate::wavepong;

/// Each half of the warps has its own copy of a two-cluster loop, and the second half runs a barrier behind. Every
/// lane's read is 128 bytes from the next, so all fall on one bank. Only `splits` = 1 enters the loops.
const PINGPONG: &str = "
s_load_dwordx2 s[4:5], s[0:1], 0
s_load_dword s6, s[0:1], 16
s_load_dword s7, s[0:1], 32
v_and_b32 v1, 63, v0
v_lshlrev_b32 v1, 7, v1
v_lshlrev_b32 v2, 2, v0
v_readfirstlane_b32 s8, v0
s_waitcnt lgkmcnt(0)
s_cmp_lg_u32 s7, 1
s_cbranch_scc1 .Lend
s_cmp_ge_u32 s8, 256
s_cbranch_scc1 .Lbehind
.Lahead:
ds_read_b32 v4, v1
global_load_dword v5, v2, s[4:5]
s_waitcnt vmcnt(0) lgkmcnt(0)
s_barrier
s_setprio 1
v_mfma_f32_32x32x8_f16 v[16:31], v[8:9], v[8:9], v[16:31]
v_mfma_f32_32x32x8_f16 v[16:31], v[8:9], v[8:9], v[16:31]
s_setprio 0
s_barrier
s_sub_u32 s6, s6, 1
s_cmp_lg_u32 s6, 0
s_cbranch_scc1 .Lahead
s_barrier
s_branch .Lend
.Lbehind:
s_barrier
.Lcopy:
ds_read_b32 v4, v1
global_load_dword v5, v2, s[4:5]
s_waitcnt vmcnt(0) lgkmcnt(0)
s_barrier
s_setprio 1
v_mfma_f32_32x32x8_f16 v[16:31], v[8:9], v[8:9], v[16:31]
v_mfma_f32_32x32x8_f16 v[16:31], v[8:9], v[8:9], v[16:31]
s_setprio 0
s_barrier
s_sub_u32 s6, s6, 1
s_cmp_lg_u32 s6, 0
s_cbranch_scc1 .Lcopy
.Lend:
s_endpgm";

/// Takes `struct { int n; int *out; long wide; }`, and stores `n`, the upper half of `wide` and its packed thread ids.
const OF_STRUCT: &str = "
s_load_dwordx8 s[4:11], s[0:1], 0
s_waitcnt lgkmcnt(0)
v_mov_b32 v1, 0
v_mov_b32 v2, s4
v_mov_b32 v3, s9
global_store_dwordx2 v1, v[2:3], s[6:7]
global_atomic_umax v1, v0, s[6:7] offset:8
s_endpgm";

/// The second warp reads what the first writes, with no barrier between.
const RACY: &str = "
v_lshlrev_b32 v1, 2, v0
v_xor_b32 v2, 256, v1
ds_write_b32 v1, v0
ds_read_b32 v3, v2
s_waitcnt lgkmcnt(0)
s_endpgm";

struct Source {
    name: &'static str,
    body: &'static str,
    static_lds: usize,
    /// Fields of its metadata.
    metadata: Value,
}

fn sources() -> [Source; 3] {
    let slot = |name, offset, size, kind| json!({".name": name, ".offset": offset, ".size": size, ".value_kind": kind});
    let named = [
        slot("A", 0, 8, "global_buffer"),
        slot("pad", 8, 8, "by_value"),
        slot("trips", 16, 4, "by_value"),
        slot("pad", 20, 4, "by_value"),
        slot("pad", 24, 8, "by_value"),
        slot("splits", 32, 4, "by_value"),
    ];
    let by_value = [json!({".offset": 0, ".size": 24, ".value_kind": "by_value"})];
    [
        Source {
            name: "_ZN4hand8pingpongE",
            body: PINGPONG,
            static_lds: 65536,
            metadata: json!({".args": named, ".max_flat_workgroup_size": 512}),
        },
        Source {
            name: "_Z9of_struct4Args",
            body: OF_STRUCT,
            static_lds: 0,
            metadata: json!({".args": by_value, ".max_flat_workgroup_size": 64, ".reqd_workgroup_size": [16, 4, 1]}),
        },
        Source { name: "racy", body: RACY, static_lds: 0, metadata: json!({".max_flat_workgroup_size": 1024}) },
    ]
}

/// A file of three kernels as hand-written ones are: no sizes of functions, no target in the metadata, no `.json`.
pub struct Object(TempDir);

impl Object {
    pub fn new(arch: &str) -> Object {
        let mut text = String::new();
        let mut kernels = Vec::new();
        for Source { name, body, static_lds, mut metadata } in sources() {
            text += &format!(
                ".text\n.p2align 8\n.globl {name}\n.protected {name}\n.type {name},@function\n{name}:{body}\n\
                 .rodata\n.p2align 6\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 32\n\
                 .amdhsa_accum_offset 16\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n\
                 .amdhsa_group_segment_fixed_size {static_lds}\n.end_amdhsa_kernel\n"
            );
            let common = json!({
                ".name": name, ".symbol": format!("{name}.kd"), ".kernarg_segment_size": 40, ".kernarg_segment_align": 8,
                ".group_segment_fixed_size": static_lds, ".private_segment_fixed_size": 0, ".wavefront_size": 64,
                ".sgpr_count": 32, ".vgpr_count": 64,
            });
            metadata.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
            kernels.push(metadata);
        }
        let metadata = json!({"amdhsa.version": [1, 0], "amdhsa.kernels": kernels});
        let object = Object(TempDir::new().unwrap());
        fs::write(object.file("k.s"), format!("{text}.amdgpu_metadata\n{metadata}\n.end_amdgpu_metadata\n")).unwrap();
        let cpu = format!("-mcpu={arch}");
        llvm("llvm-mc", &["-triple=amdgcn-amd-amdhsa", &cpu, "-filetype=obj", "k.s", "-o", "k.o"], object.0.path());
        llvm("ld.lld", &["-shared", "k.o", "-o", "k.co"], object.0.path());
        write_npy(&object.file("buffer.npy"), &[512], vec![0_u32; 512]);
        object
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn launch(&self, arguments: Value) -> PathBuf {
        fs::write(self.file("launch.json"), json!({"grid": [1], "args": arguments}).to_string()).unwrap();
        self.file("launch.json")
    }

    fn screen(&self, keys: &str) -> String {
        wavepong![self.file("k.co"), "--keys", keys, "--screenshot", "-"].ok()
    }
}

#[test]
fn a_file_of_several_kernels_lists_them() {
    let object = Object::new("gfx942");
    let message = wavepong!["explain", object.file("k.co")].refused();
    assert!(message.contains("3 kernels") && message.contains("hand::pingpong"), "{message}");
    let list = object.screen("");
    assert!(list.contains("of_struct") && list.contains("gfx942"), "{list}");
    assert!(object.screen("down down enter").contains("give --num-warps"));
}

#[test]
fn a_bundle_gives_the_kernel_of_the_gpu_that_is_asked_for() {
    let entries = [
        ("host-x86_64-unknown-linux-gnu-", Vec::new()),
        ("hipv4-amdgcn-amd-amdhsa--gfx942", fs::read(Object::new("gfx942").file("k.co")).unwrap()),
        ("hipv4-amdgcn-amd-amdhsa--gfx950", fs::read(Object::new("gfx950").file("k.co")).unwrap()),
    ];
    const SPACING: usize = 1 << 14;
    let mut bundle = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    bundle.extend(3_u64.to_le_bytes());
    for (position, (id, bytes)) in (1..).zip(&entries) {
        bundle.extend([position * SPACING, bytes.len(), id.len()].map(|number| (number as u64).to_le_bytes()).concat());
        bundle.extend(id.bytes());
    }
    for (position, (_, bytes)) in (1..).zip(&entries) {
        bundle.resize(position * SPACING, 0);
        bundle.extend(bytes);
    }
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("bundle.hsaco");
    fs::write(&file, &bundle).unwrap();
    assert!(wavepong!["explain", file].refused().contains("6 kernels"));
    let screen = wavepong![file, "--arch", "gfx950", "--pick", "hand::pingpong", "--screenshot", "-"].ok();
    assert!(screen.lines().next().unwrap().contains("gfx950"), "{screen}");
    fs::write(&file, &bundle[..2 * SPACING + 9]).unwrap();
    assert!(wavepong!["explain", file].refused().contains("cut short"));
}

#[test]
fn clusters_and_conflicts_are_recovered_without_a_launch() {
    let report = wavepong!["explain", Object::new("gfx942").file("k.co"), "--pick", "1", "--json"].json();
    assert_eq!((&report["build"], &report["lds_bytes"]), (&json!("other"), &json!(65536)));
    let recovered = &report["recovered_loop"];
    assert_eq!(recovered["barriers_before_loop"], json!([0, 0, 0, 0, 1, 1, 1, 1]));
    let clusters = recovered["clusters"].as_array().unwrap();
    let outline: Vec<_> =
        clusters.iter().map(|it| json!([it["kind"], it["priority"], it["ends_at_barrier"]])).collect();
    assert_eq!(outline, [json!(["mem", 0, true]), json!(["dot", 1, true])]);
    let cycles: f64 = clusters.iter().map(|cluster| cluster["predicted_cycles"].as_f64().unwrap()).sum();
    let predicted = &report["predicted"];
    assert!((cycles / predicted["cycles_per_iteration"].as_f64().unwrap() - 1.0).abs() < 0.02, "{cycles} {predicted}");
    assert_eq!(predicted["lds_instructions"][0]["conflict_degree"], 32);
    assert!(predicted["caveat"].as_str().unwrap().contains("steered"));
}

#[test]
fn the_explorer_shows_each_view_at_any_size() {
    let object = Object::new("gfx942");
    let views = [
        ("enter", "warps 4-7 run 1 barrier behind"),
        ("enter 2", "matrix 0"),
        ("enter . enter", "2 dot: 2 matrix"),
        ("enter 3 / z z enter", "This view has no"),
        ("enter 4", "32-way"),
        ("enter 5", "give a launch with --launch"),
        ("enter L ?", "open another kernel"),
    ];
    for (keys, wanted) in views {
        let screen = object.screen(keys);
        assert!(screen.contains(wanted), "{keys}: {screen}");
    }
    let tour = "enter G tab G tab G tab G tab G ? esc";
    wavepong![object.file("k.co"), "--keys", tour, "--size", "40x12", "--screenshot", "-"].ok();
}

#[test]
fn named_arguments_go_by_name_and_leave_out_the_padding() {
    let object = Object::new("gfx942");
    let check =
        |arguments| wavepong!["check", object.file("k.co"), "--pick", "1", "--launch", object.launch(arguments)];
    let buffer = json!({"name": "A", "file": "buffer.npy"});
    let number = |name, value| json!({"name": name, "value": value});
    assert!(check(json!([number("splits", 1), buffer, number("trips", 3)])).ok().starts_with("none"));
    let says = |ran: Ran, wanted: &str| assert!(ran.status == 2 && ran.stdout.contains(wanted), "{ran:?}");
    says(check(json!([number("splits", 2), buffer, number("trips", 3)])), "entered none");
    says(check(json!([buffer, number("trips", 3)])), "lacks splits");
    says(check(json!([buffer, number("K", 3)])), "names A, trips, splits");
}

#[test]
fn the_fields_of_a_struct_go_by_offset() {
    let object = Object::new("gfx942");
    let run = |arguments| {
        let launch = object.launch(arguments);
        wavepong!["run", object.file("k.co"), "--pick", "of_struct", "--launch", launch, "-o", object.file("results")]
    };
    let out = json!({"name": "out", "file": "buffer.npy", "at": 8});
    let wide = |at| json!({"name": "wide", "value": 5_u64 << 32, "at": at, "bytes": 8});
    run(json!([{"name": "n", "value": 7, "at": 0}, out, wide(16)])).ok();
    assert_eq!(read_npy::<u32>(&object.file("results/out.npy"))[..3], [7, 5, 3 << 10 | 15]);
    assert!(run(json!([out, wide(12)])).refused().contains("overlaps"));
    assert!(run(json!([out, wide(36)])).refused().contains("takes 40"));
    assert!(run(json!([out, {"name": "n", "value": 7}])).refused().contains("lacks `at`"));
    assert!(run(json!([{"name": "n", "value": 7}])).refused().contains("struct of 24 bytes"));
}

#[test]
fn what_the_file_cannot_tell_is_asked_for() {
    let object = Object::new("gfx942");
    let launch = object.launch(json!([]));
    let check = |flags: &[&str]| {
        let file = object.file("k.co");
        let start = ["check", file.to_str().unwrap(), "--pick", "racy", "--launch", launch.to_str().unwrap()];
        crate::support::run(&[&start, flags].concat())
    };
    assert!(check(&[]).refused().contains("--num-warps"));
    let unbounded = check(&["--num-warps", "1"]);
    assert!(unbounded.status == 2 && unbounded.stdout.contains("--lds"), "{unbounded:?}");
    check(&["--num-warps", "1", "--lds", "512"]).ok();
    assert!(check(&["--num-warps", "1", "--lds", "256"]).stdout.contains("outside the 256 bytes"));
    assert_eq!(check(&["--num-warps", "2"]).status, 1);
}
