//! Whole jobs, done with keys in a real terminal.

use std::fs;
use std::process::Command;

use tempfile::{TempDir, tempdir};

use super::terminal::{DOWN, ENTER, LEFT, RIGHT, Terminal};
use crate::support::{llvm, sample};
use crate::wavepong;

fn open(kernel: &str, size: (u16, u16)) -> (Terminal, TempDir) {
    let folder = tempdir().unwrap();
    (Terminal::start(&[kernel, "--quick-check"], folder.path(), size), folder)
}

#[test]
fn from_four_clusters_back_to_the_ttir_and_on_to_an_hsaco() {
    let (mut terminal, folder) = open(sample("four-cluster").to_str().unwrap(), (80, 24));
    terminal.sees("four clusters").sees("dot 3").sees("warps 4-7");
    terminal.press(&LEFT.repeat(30)).sees("Why: input").sees("tt.dot");
    assert!(!terminal.text().contains("#mma"));
    terminal.press(&RIGHT.repeat(30)).sees("Why: AMDGCN").sees("v_mfma_f32_16x16x16_f16");
    terminal.press("x").sees("Folder").press(ENTER).sees("Wrote wavepong-out/gemm.hsaco");
    terminal.press("q").ends_cleanly();

    let hsaco = folder.path().join("wavepong-out/gemm.hsaco");
    let read = |tool, flag| llvm(tool, &[flag, hsaco.to_str().unwrap()], folder.path());
    assert!(read("llvm-readelf", "--notes").contains("gemm.kd"));
    assert!(read("llvm-objdump", "-d").contains("s_setprio 1"));
    let direct = folder.path().join("direct");
    wavepong!["compile", sample("four-cluster"), "-o", direct].ok();
    assert_eq!(fs::read(hsaco).unwrap(), fs::read(direct.join("gemm.hsaco")).unwrap());
}

#[test]
fn a_launcher_and_a_trace_are_exported_too() {
    let (mut terminal, folder) = open("sample:one-cluster", (160, 50));
    terminal.sees("one cluster").press("x").sees("Folder").press(DOWN).press(ENTER).sees("Wrote wavepong-out/launcher");
    terminal.press("x").sees("Folder").press(&DOWN.repeat(4)).press(ENTER).sees("Wrote wavepong-out/gemm.trace.json");
    terminal.press("q").ends_cleanly();
    assert!(folder.path().join("wavepong-out/launcher/README.md").is_file());
    assert!(fs::read_to_string(folder.path().join("wavepong-out/gemm.trace.json")).unwrap().contains("traceEvents"));
}

#[test]
fn edits_outlive_a_reload_and_those_that_it_sets_aside_are_not_lost_by_quitting() {
    let folder = tempdir().unwrap();
    for name in ["gemm.ttir", "gemm.json"] {
        fs::copy(sample("two-cluster").join(name), folder.path().join(name)).unwrap();
    }
    let mut terminal = Terminal::start(&["gemm.ttir", "--quick-check"], folder.path(), (160, 50));
    terminal.sees("two clusters").press("e+").sees("hand edits");
    let file = folder.path().join("gemm.ttir");
    let original = fs::read_to_string(&file).unwrap();
    fs::write(&file, original.replace("@gemm", "@renamed")).unwrap();
    terminal.sees("renamed").sees("was reloaded").sees("hand edits").sees("dot 3");

    fs::copy(sample("attention").join("attention.ttir"), &file).unwrap();
    terminal.sees("there is no `dot`").press("q").sees("Unsaved edits").press("s").ends_cleanly();
    let saved = fs::read_to_string(folder.path().join("wavepong-out/renamed.plan.json")).unwrap();
    assert!(saved.contains(r#""slices": {"dot": {"k": 4}}"#), "{saved}");
}

#[test]
fn why_no_pingpong() {
    let (mut terminal, _folder) = open("sample:declined-tile", (80, 24));
    terminal.sees("no pingpong").sees("2^24 bits").sees("[a] num-warps 4 → one cluster");
    terminal.press("a").sees("✓ one cluster").sees("4 warps");
    terminal.press("u").sees("no pingpong");
    terminal.press("q").ends_cleanly();
}

#[test]
fn what_the_transpose_bought() {
    let (mut terminal, _folder) = open("sample:four-cluster", (160, 50));
    terminal.sees("in-thread transpose").click("in-thread transpose").sees("Why: in-thread transpose");
    terminal.press("c").sees("in-thread-transpose off").sees("in-thread-transpose on");
    let figures = |text: &str| {
        let words: Vec<&str> = text.split_once("LDS reads ")?.1.split_whitespace().take(3).collect();
        Some((words.first()?.parse::<u32>().ok()?, words.get(2)?.parse::<u32>().ok()?))
    };
    terminal.until(|text| figures(text).is_some_and(|(without, with)| with < without)).sees("%)");
    terminal.press("q").ends_cleanly();
}

#[test]
fn my_own_schedule() {
    let (mut terminal, folder) = open("sample:two-cluster", (160, 50));
    terminal.sees("✗ 1 finding").sees("cycles predicted");
    terminal.press("Pe/local_load").press(ENTER).press("JJJ").sees("Refused").sees("uses the result");
    terminal.press("uuu/s_barrier").press(ENTER).sees("offset the warp groups");
    terminal.press("f").sees("hand edits").until(|text| !text.contains("finding") && !text.contains("no fence"));
    terminal.press("+").sees("dot 3").press("u").until(|text| !text.contains("dot 3"));
    let earlier = folder.path().join("wavepong-out/gemm.schedule.ttgir");
    fs::create_dir(folder.path().join("wavepong-out")).unwrap();
    fs::write(&earlier, "another kernel's").unwrap();
    terminal.press("p").press("s").sees("Wrote wavepong-out/gemm-2.plan.json").press("u");
    terminal.press("q").sees("Unsaved edits").press("s").ends_cleanly();
    assert_eq!(fs::read_to_string(earlier).unwrap(), "another kernel's");
    assert!(!folder.path().join("wavepong-out/gemm.schedule-3.ttgir").exists());

    let saved = folder.path().join("wavepong-out/gemm.schedule-2.ttgir");
    assert!(!fs::read_to_string(&saved).unwrap().contains("rocdl.s.barrier"));
    assert_eq!(wavepong!["check", saved, "--json"].json()["verdict"], "none");
}

#[test]
fn a_saved_file_is_reloaded_and_a_broken_one_keeps_the_last_good_state() {
    let folder = tempdir().unwrap();
    let (path, draft) = (folder.path().join("mine.json"), folder.path().join("draft"));
    let save = |tile: &str| {
        fs::write(&draft, format!(r#"{{"gemm_version": 1, "tile": {tile}}}"#)).unwrap();
        fs::rename(&draft, &path).unwrap();
    };
    save("[64, 64, 32]");
    let mut terminal = Terminal::start(&["mine.json", "--quick-check"], folder.path(), (100, 30));
    terminal.sees("64×64×32").press(&format!("o{DOWN}{LEFT}{ENTER}")).sees("1 stage").press("5").sees("live VGPRs");
    save("[64, 64,");
    terminal.sees("not valid JSON").sees("64×64×32");
    save("[32, 64, 32]");
    terminal.sees("32×64×32").sees("1 stage").sees("live VGPRs").until(|text| !text.contains("not valid"));
    save("[32, 64,");
    terminal.sees("not valid JSON").press("ep").sees("hand edits");
    save("[32, 64, 32]");
    terminal.until(|text| !text.contains("not valid")).press("s").sees("Wrote");
    assert!(terminal.text().contains("hand edits"), "the same bytes are no change");
    terminal.press("q").ends_cleanly();
}

#[test]
fn the_gallery_opens_a_sample_and_survives_any_size_and_a_signal() {
    let folder = tempdir().unwrap();
    let mut terminal = Terminal::start(&["--quick-check"], folder.path(), (80, 24));
    terminal.sees("Samples").press("/wmma").sees("“wmma”: 1").press(ENTER).sees("gfx1100").sees("Steps");
    terminal.resize((30, 8)).sees("at least").resize((120, 40)).sees("Steps").press("O").sees("Samples");
    assert!(
        Command::new("sh").args(["-c", &format!("kill -TERM {}", terminal.process_id())]).status().unwrap().success()
    );
    terminal.ends_cleanly();
}

#[test]
fn text_from_a_file_never_reaches_the_terminal_as_an_escape() {
    let folder = tempdir().unwrap();
    let ttir = fs::read_to_string(sample("one-stage").join("gemm.ttir")).unwrap();
    fs::write(folder.path().join("gemm.ttir"), ttir.replace("kernels.py", r"\1B]0;title\07<b>.py")).unwrap();
    let mut terminal = Terminal::start(&["gemm.ttir", "--quick-check"], folder.path(), (120, 40));
    terminal.sees("Steps").press("1").sees("title");
    terminal.press(&format!("x{DOWN}{DOWN}{DOWN}{ENTER}")).sees("Wrote");
    terminal.press("q").ends_cleanly();
    assert!(!terminal.raw.windows(2).any(|pair| pair == b"\x1b]") && !terminal.raw.contains(&7));
    let picture = fs::read_to_string(folder.path().join("wavepong-out/gemm.ir.svg")).unwrap();
    assert!(picture.contains("&lt;b&gt;.py") && !picture.contains('\x1b'));
}

#[test]
fn the_colours_follow_the_background_that_the_terminal_reports() {
    let (black, white) = ("0000/0000/0000", "ffff/ffff/ffff");
    for (ink, paper, accent) in [(black, white, "38;5;30"), (white, black, "38;5;80")] {
        let folder = tempdir().unwrap();
        let mut terminal = Terminal::start_bare(&["learn"], folder.path(), (80, 24));
        terminal.receives("\x1b]11;?").press(&format!("\x1b]10;rgb:{ink}\x07\x1b]11;rgb:{paper}\x07\x1b[?62c"));
        terminal.sees("q quit").press("q").ends_cleanly();
        assert!(String::from_utf8_lossy(&terminal.raw).contains(accent));
    }
}
