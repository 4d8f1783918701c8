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

fn plain_log() -> String {
    log(|pass| format!("Name ({pass})"))
}

#[test]
fn colours_and_the_prefixes_of_job_launchers_make_no_difference() {
    let folder = Folder::new();
    let explain = |text: &str| {
        let ran = wavepong!["explain", folder.write("dump.log", text), "--dump", "4", "--json"];
        (ran.json()["options"].clone(), ran.json()["steps"].clone(), ran.stderr)
    };
    let plain = plain_log();
    let expected = explain(&plain);
    let forms: [fn(usize, &str) -> String; 6] = [
        |_, line| format!("\x1b[31m{}\x1b[0m\n", line.replace("Dump", "\x1b[1mDump")),
        |_, line| format!("[rank0]: {line}").trim_end().to_owned() + "\n",
        |_, line| format!("[default0]:{line}\n[default1]:{line}\n"),
        |_, line| format!(" 9: {line}\nsrun: a message\n10: {line}\n"),
        |number, line| format!("2025-01-02T03:04:05.{number:04}Z \x1b[36m(Worker pid=71)\x1b[0m {line}\n"),
        |_, line| if line.starts_with("// -----//") { format!(" 50%|##  | 1/2{line}\n") } else { format!("{line}\n") },
    ];
    for (index, form) in forms.into_iter().enumerate() {
        let text: String = plain.lines().enumerate().map(|(number, line)| form(number, line)).collect();
        assert_eq!(explain(&text), expected, "form {index}");
    }
}

#[test]
fn a_log_that_was_cut_short_says_so_and_switches_no_pass_off() {
    let (folder, plain) = (Folder::new(), plain_log());
    let header = |pass: &str| plain.find(&format!("// -----// IR Dump Before Name ({pass})")).unwrap();
    let explain = |text: &str| wavepong!["explain", folder.write("dump.log", text), "--json"];
    assert!(!explain(&plain).stderr.contains("cut short"));
    let pingpong = header("tritonamdgpu-block-pingpong");
    for end in [pingpong, pingpong + 40, pingpong + 1000] {
        let ran = explain(&plain[..end]);
        assert!(ran.stderr.contains("cut short before Triton's final TTGIR"), "{}", ran.stderr);
        assert_eq!(ran.json()["options"]["pingpong"], "auto");
    }
    let before_pipelining = explain(&plain[..header("tritonamdgpu-in-thread-transpose")]);
    assert_eq!(before_pipelining.json()["options"]["num_stages"], 2);
    assert!(explain(&plain[..header("cse") + 100]).stderr.contains("cut short in the dump before `cse`"));
    assert!(explain(&plain[pingpong - 500..]).stderr.contains("cut short at its start"));
    assert!(explain(&plain[..400]).refused().contains("cut short in its first dump"));
}
