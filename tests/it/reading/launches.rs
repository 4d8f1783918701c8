//! Launch files that disagree with their kernel.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Folder;
use crate::support::{Ran, read_npy};
use crate::wavepong;

/// Workgroup `i` copies element `i` of `from_ptr` to `to_ptr`.
const COPY: &str = "tt.func public @copy(%from_ptr: !tt.ptr<TYPE>, %to_ptr: !tt.ptr<TYPE>) {
  %id = tt.get_program_id x : i32
  %source = tt.addptr %from_ptr, %id : !tt.ptr<TYPE>, i32
  %target = tt.addptr %to_ptr, %id : !tt.ptr<TYPE>, i32
  %value = tt.load %source : !tt.ptr<TYPE>
  tt.store %target, %value : !tt.ptr<TYPE>
  tt.return
}";

struct Copier {
    folder: Folder,
    launch: Value,
    bytes: usize,
}

impl Copier {
    /// The source is a 2×3 array of `dtype`, whose stored bytes count up from 1.
    fn new(element: &str, dtype: &str, fortran_order: bool) -> Copier {
        let folder = Folder::new();
        let bytes = 6 * dtype[2..].parse::<usize>().unwrap();
        folder.write("copy.ttir", COPY.replace("TYPE", element));
        folder.write("from.npy", npy(dtype, fortran_order, "2, 3", (1..=bytes as u8).collect()));
        folder.write("to.npy", npy("|u1", false, &format!("{bytes},"), vec![0; bytes]));
        let arguments = json!([{"name": "from_ptr", "file": "from.npy"}, {"name": "to_ptr", "file": "to.npy"}]);
        Copier { folder, launch: json!({"grid": [6], "args": arguments}), bytes }
    }

    fn run_file(&self, kernel: &str) -> Ran {
        let launch = self.folder.write("launch.json", self.launch.to_string());
        wavepong!["run", self.folder.path(kernel), "--launch", launch, "-o", self.folder.path("out")]
    }

    fn run(&self) -> Ran {
        self.run_file("copy.ttir")
    }

    fn copied(&self) -> Vec<u8> {
        self.run().ok();
        let file = fs::read(self.folder.path("out/to_ptr.npy")).unwrap();
        file[file.len() - self.bytes..].to_vec()
    }
}

fn npy(dtype: &str, fortran_order: bool, shape: &str, bytes: Vec<u8>) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00".to_vec(), format!("{header:117}\n").into_bytes(), bytes].concat()
}

#[test]
fn an_array_holds_the_kernels_type_or_its_bits() {
    let fitting = [
        ("f16", "<f2"),
        ("f16", "<u2"),
        ("bf16", "<V2"),
        ("bf16", "<i2"),
        ("f8E4M3FN", "<V1"),
        ("f8E5M2", "<f1"),
        ("i8", "|b1"),
        ("i32", "<i4"),
    ];
    for (element, dtype) in fitting {
        let copy = Copier::new(element, dtype, false);
        assert_eq!(copy.copied(), (1..=copy.bytes as u8).collect::<Vec<_>>(), "{element} {dtype}");
    }
    for (element, dtype, held, way_on) in [
        ("f16", "<f4", "float32", "astype(np.float16)"),
        ("f16", "<V2", "bfloat16", "astype(np.float16)"),
        ("bf16", "<f2", "float16", "astype(ml_dtypes.bfloat16)"),
        ("f32", "<i4", "int32", "view(np.uint32)"),
        ("i32", "<i8", "int64", "astype(np.int32)"),
        ("f8E4M3FN", "<f1", "float8_e5m2", "float8_e4m3fn"),
    ] {
        let message = Copier::new(element, dtype, false).run().refused();
        assert!(message.contains(&format!("from.npy holds {held}")) && message.contains(way_on), "{message}");
    }
}

#[test]
fn an_hsaco_is_held_against_the_ir_beside_it() {
    let copy = Copier::new("f16", "<f4", false);
    wavepong!["compile", copy.folder.path("copy.ttir"), "-o", copy.folder.path("built")].ok();
    assert!(copy.run_file("built/copy.hsaco").refused().contains("holds float32"));
    fs::remove_file(copy.folder.path("built/copy.ttgir")).unwrap();
    copy.run_file("built/copy.hsaco").ok();
}

#[test]
fn an_array_in_fortran_order_needs_its_order_said() {
    let mut copy = Copier::new("i8", "|i1", true);
    assert!(copy.run().refused().contains("Fortran order"));
    copy.launch["args"][0]["order"] = "F".into();
    assert_eq!(copy.copied(), [1, 2, 3, 4, 5, 6]);
    copy.launch["args"][0]["order"] = "C".into();
    assert_eq!(copy.copied(), [1, 3, 5, 2, 4, 6]);

    let mut copy = Copier::new("i16", "<i2", false);
    copy.launch["args"][0]["order"] = "F".into();
    assert_eq!(copy.copied(), [1, 2, 7, 8, 3, 4, 9, 10, 5, 6, 11, 12]);
}

#[test]
fn names_out_of_order_are_refused_and_other_names_go_by_position() {
    let mut copy = Copier::new("i8", "|i1", false);
    assert_eq!(copy.run().stderr, "");
    for [first, second] in [["to_ptr", "from_ptr"], ["To", "x"]] {
        copy.launch["args"][0]["name"] = first.into();
        copy.launch["args"][1]["name"] = second.into();
        assert!(copy.run().refused().contains("the kernel's order (from_ptr, to_ptr)"));
    }
    copy.launch["args"][0]["name"] = "x".into();
    copy.launch["args"][1]["name"] = "to_ptr".into();
    assert!(copy.run().stderr.contains("`x` as `from_ptr`"));
    assert_eq!(copy.copied(), [1, 2, 3, 4, 5, 6]);

    copy.launch["args"].as_array_mut().unwrap().push(json!({"name": "BLOCK", "value": 64}));
    assert!(copy.run().refused().contains("Leave out constexprs"));
}

#[test]
fn a_launch_can_name_some_workgroups_of_its_grid() {
    let mut copy = Copier::new("i8", "|i1", false);
    copy.launch["workgroups"] = json!([[4, 0, 0], [1]]);
    assert_eq!(copy.copied(), [0, 2, 0, 0, 5, 0]);
    for (ids, cause) in [(json!([[6]]), "outside the grid"), (json!([[1], [1, 0]]), "twice"), (json!([]), "is empty")] {
        copy.launch["workgroups"] = ids;
        assert!(copy.run().refused().contains(cause));
    }
}

#[test]
fn a_float_may_be_given_as_an_integer_or_as_an_infinity_in_quotes() {
    let folder = Folder::new();
    let text =
        "tt.func public @fill(%to: !tt.ptr<f32>, %value: f32) {\n tt.store %to, %value : !tt.ptr<f32>\n tt.return\n}";
    let kernel = folder.write("fill.ttir", text);
    folder.write("to.npy", npy("<f4", false, "1,", vec![0; 4]));
    let run = |kernel: &Path, value: &str| {
        let arguments = format!(r#"[{{"name": "to", "file": "to.npy"}}, {{"name": "value", "value": {value}}}]"#);
        let launch = folder.write("launch.json", format!(r#"{{"grid": [1], "args": {arguments}}}"#));
        wavepong!["run", kernel, "--launch", launch, "-o", folder.path("out")]
    };
    assert!(run(&kernel, "-Infinity").refused().contains("in quotes"));
    run(&kernel, r#""-inf""#).ok();
    assert_eq!(read_npy::<f32>(&folder.path("out/to.npy")), [f32::NEG_INFINITY]);
    wavepong!["compile", kernel, "-o", folder.path("built")].ok();
    run(&folder.path("built/fill.hsaco"), "2").ok();
    assert_eq!(read_npy::<f32>(&folder.path("out/to.npy")), [2.]);
}
