//! What cannot be compiled is an error with its cause, and leaves no file.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::support::PROGRAM;
use crate::wavepong;

#[track_caller]
fn refusal(body: &str, options: &[&str]) -> String {
    let folder = TempDir::new().unwrap();
    let (kernel, output) = (folder.path().join("kernel.ttir"), folder.path().join("out"));
    fs::write(&kernel, format!("module {{\ntt.func public @kernel(%p: !tt.ptr<f64>) {{\n{body}\ntt.return\n}}\n}}"))
        .unwrap();
    let arguments = [&["compile", kernel.to_str().unwrap(), "-o", output.to_str().unwrap()], options].concat();
    let message = crate::support::run(&arguments).refused();
    assert!(!output.exists());
    message
}

#[test]
fn an_op_that_cannot_be_lowered_is_named_with_its_line() {
    let message =
        refusal("%x = tt.load %p : !tt.ptr<f64>\n%y = math.erf %x : f64\ntt.store %p, %y : !tt.ptr<f64>", &[]);
    assert!(message.contains("cannot lower `math.erf`: in f64") && message.contains("kernel.ttir:4:"), "{message}");
    let message = refusal("\"vendor.op\"(%p) : (!tt.ptr<f64>) -> ()", &[]);
    assert!(message.contains("cannot lower `vendor.op`") && message.contains("kernel.ttir:3:"), "{message}");
}

#[test]
fn a_kernel_that_llvm_would_take_minutes_over_is_refused() {
    let body = "%i = tt.make_range {end = 1048576 : i32, start = 0 : i32} : tensor<1048576xi32>
        %base = tt.splat %p : !tt.ptr<f64> -> tensor<1048576x!tt.ptr<f64>>
        %at = tt.addptr %base, %i : tensor<1048576x!tt.ptr<f64>>, tensor<1048576xi32>
        %x = tt.load %at : tensor<1048576x!tt.ptr<f64>>
        %y = arith.mulf %x, %x : tensor<1048576xf64>
        %z = arith.addf %x, %y : tensor<1048576xf64>
        tt.store %at, %z : tensor<1048576x!tt.ptr<f64>>";
    let message = refusal(body, &["--num-warps", "1"]);
    assert!(message.contains("more than 100000 instructions"), "{message}");
}

#[test]
fn an_allocation_that_came_with_the_module_must_fit_the_gpu() {
    let folder = TempDir::new().unwrap();
    let kernel = folder.path().join("kernel.ttgir");
    let attributes = r#"{"ttg.num-warps" = 4 : i32, ttg.shared = 65537 : i32, ttg.target = "hip:gfx942"}"#;
    fs::write(&kernel, format!("module attributes {attributes} {{\ntt.func public @k() {{\ntt.return\n}}\n}}"))
        .unwrap();
    let message = wavepong!["compile", kernel, "-o", folder.path()].refused();
    assert!(message.contains("needs 65537 bytes of LDS"), "{message}");
}

#[test]
fn a_module_for_nvidia_is_refused() {
    assert!(refusal("", &["--arch", "sm90"]).contains("AMD code only"));
}

#[test]
fn a_missing_or_failing_linker_is_named() {
    let folder = TempDir::new().unwrap();
    let compile = |linker: Option<&str>| {
        let mut command = Command::new(PROGRAM);
        command
            .args(["compile", "--gemm", "16x16x16", "-o"])
            .arg(folder.path())
            .env("PATH", "")
            .env_remove("WAVEPONG_LLD");
        let output = command.envs(linker.map(|path| ("WAVEPONG_LLD", path))).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(compile(Some("/no/lld")).contains("cannot start the linker (/no/lld)"));
    assert!(compile(Some("/bin/false")).contains("the linker failed"));
    if option_env!("LLVM_SYS_221_PREFIX").is_none() {
        assert!(compile(None).contains("apt install lld-22"));
    }
}

#[test]
fn the_worker_refuses_what_is_no_job() {
    assert!(wavepong!["__llvm"].refused().contains("for wavepong's own use"));
}
