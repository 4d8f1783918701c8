//! The logs that `MLIR_ENABLE_DUMP=1` writes.

use super::{Folder, fixture, gemm};
use crate::wavepong;

fn log(header: fn(&str) -> String) -> String {
    let dumps = [
        ("inline", gemm()),
        ("convert-triton-to-tritongpu", gemm()),
        ("tritonamdgpu-in-thread-transpose", fixture("before-pingpong-3.5.mlir")),
        ("tritonamdgpu-block-pingpong", fixture("before-pingpong-3.5.mlir")),
        ("convert-scf-to-cf", fixture("two-cluster-3.5.ttgir")),
        ("cse", "module {\n  llvm.func @gemm() {\n    llvm.return\n  }\n}\n".into()),
    ];
    let dump = |(pass, text): (&str, String)| {
        format!(
            "// -----// IR Dump Before {} ('builtin.module' operation) //----- //\n{text}\n\nprinted by the program\n",
            header(pass)
        )
    };
    "a warning from Python\n".to_owned() + &dumps.map(dump).concat()
}

#[test]
fn a_log_in_either_form_gives_the_options_that_triton_ran_with() {
    let folder = Folder::new();
    for text in
        [log(|pass| format!("Name ({pass})")), log(|pass| format!("Name: {pass}{{a=1 b=2}}")).replace('\n', "\r\n")]
    {
        let explanation = wavepong!["explain", folder.write("dump.log", text), "--json"].json();
        let options = &explanation["options"];
        assert_eq!((&options["num_warps"], &options["num_stages"]), (&8.into(), &2.into()));
        assert_eq!((&options["matrix_instr_nonkdim"], &options["rules"]), (&16.into(), &"3.5".into()));
        assert_eq!(explanation["steps"][0]["pass"], "assign-layouts");
    }
}

#[test]
fn a_dump_can_be_chosen_and_so_can_a_compilation() {
    let folder = Folder::new();
    let file = folder.write("dump.log", log(|pass| format!("Name ({pass})")).repeat(2));
    assert!(wavepong!["explain", file].refused().contains("compilation 2"));
    let explanation = wavepong!["explain", file, "--pick", "2", "--dump", "5", "--json"].json();
    assert_eq!(explanation["steps"][0]["pass"], "allocate-lds");
    assert!(wavepong!["explain", file, "--pick", "1", "--dump", "6"].refused().contains("llvm.func"));
    assert!(wavepong!["explain", file, "--pick", "1", "--dump", "7"].refused().contains("has 6 dumps"));
}

#[test]
fn the_passes_tell_the_version_where_the_spelling_does_not() {
    let module = "module {\n  tt.func public @f() {\n    tt.return\n  }\n}\n";
    for (passes, version) in [
        (&["Name (tritonamdgpu-stream-pipeline)", "Name (tritonamdgpu-reorder-instructions)"][..], "3.5"),
        (&["Name (tritonamdgpu-reorder-instructions)"], "3.6"),
        (&["Name (convert-triton-amdgpu-to-llvm)"], "3.7"),
        (&["Name: convert-triton-amdgpu-to-llvm{ftz=true}"], "3.8"),
        (&["Name: triton-amdgpu-membar", "Name: convert-triton-amdgpu-to-llvm{ftz=true}"], "3.9"),
    ] {
        let dumps = passes.iter().map(|pass| format!("// -----// IR Dump Before {pass} //----- //\n{module}"));
        let folder = Folder::new();
        let explanation = wavepong!["explain", folder.write("dump.log", dumps.collect::<String>()), "--json"].json();
        assert_eq!(explanation["options"]["rules"], version);
    }
}
