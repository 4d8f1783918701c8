//! Thread traces in rocprofv3's format, made up for the hand-written pingpong kernel of `foreign.rs`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::foreign::Object;
use crate::support::{Ran, llvm, run};
use crate::wavepong;

const SYMBOL: &str = "_ZN4hand8pingpongE";
const TRIPS: usize = 22;
/// The loop has twelve instructions of four cycles. Its wait stalls for the rest, and for 100 more in every fourth trip.
const TRIP_CYCLES: u64 = 2000;

#[derive(Clone, Copy)]
struct Recipe {
    /// Whether the rows have eight items, as before July 2025.
    is_early: bool,
    /// How much later the second half of the warps starts.
    offset: u64,
    /// Every time is multiplied by it.
    scale: u64,
}

const USUAL: Recipe = Recipe { is_early: false, offset: TRIP_CYCLES / 2, scale: 1 };

fn listing(file: &Path, symbol: &str) -> Vec<(u64, String)> {
    let symbols = format!("--disassemble-symbols={symbol}");
    let dump = llvm("llvm-objdump", &[&symbols, file.to_str().unwrap()], Path::new("."));
    let instruction = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        Some((u64::from_str_radix(comment.split(':').next()?, 16).ok()?, text.trim().to_owned()))
    };
    dump.lines().filter_map(instruction).collect()
}

/// The instructions that a warp runs.
fn path(code: &[(u64, String)], warp: usize) -> Vec<usize> {
    let mut path = vec![0];
    let mut branches = 0;
    loop {
        let index = path[path.len() - 1];
        let (address, text) = &code[index];
        let jumps = match text.split(' ').next().unwrap() {
            "s_endpgm" => return path,
            "s_branch" => true,
            "s_cbranch_scc1" => {
                branches += 1;
                branches == 2 && warp >= 4 || (3..2 + TRIPS).contains(&branches)
            }
            _ => false,
        };
        let words = if jumps { text.split(' ').nth(1).unwrap().parse::<u16>().unwrap() as i16 } else { 0 };
        let target = address.wrapping_add_signed(4 + 4 * i64::from(words));
        path.push(if jumps { code.iter().position(|(address, _)| *address == target).unwrap() } else { index + 1 });
    }
}

/// Writes one dispatch's folder, as if the kernel had been loaded 4 KiB further on.
fn write_trace(object: &Object, name: &str, Recipe { is_early, offset, scale }: Recipe) -> PathBuf {
    let folder = object.file(name);
    fs::create_dir_all(&folder).unwrap();
    let code = listing(&object.file("k.co"), SYMBOL);
    let mut totals = vec![[0; 3]; code.len()];
    let mut index = json!({});
    for warp in 0..8 {
        let begin = 1000 + 4 * warp as u64;
        let mut time = 1100 + if warp >= 4 { offset } else { 0 };
        let mut waits = 0;
        let mut records = Vec::new();
        for instruction in path(&code, warp) {
            let mut stall = 0;
            if code[instruction].1.contains("vmcnt") {
                waits += 1;
                stall = TRIP_CYCLES - 48 + if waits % 4 == 0 { 100 } else { 0 };
            }
            records.push(json!([scale * time, 2, scale * stall, scale * (stall + 4), instruction + 1]));
            for (total, part) in totals[instruction].iter_mut().zip([1, scale * (stall + 4), scale * stall]) {
                *total += part;
            }
            time += stall + 4;
        }
        let file = format!("se0_sm{}_sl{}_wv0.json", warp % 4, warp / 4);
        index["0"][(warp % 4).to_string()][(warp / 4).to_string()]["0"] = json!([file, scale * begin, scale * time]);
        fs::write(folder.join(file), json!({"wave": {"instructions": records}}).to_string()).unwrap();
    }
    let mut rows = vec![json!([format!("; {SYMBOL}"), 0, 0, "", 3, code[0].0 + 4096, 0, 0, 0, 0])];
    for (line, ((address, text), [hits, latency, stall])) in (1..).zip(code.iter().zip(totals)) {
        let source = if text.contains("vmcnt") { "hand.cpp:7" } else { "" };
        rows.push(json!([text, 0, line, source, 3, address + 4096, hits, latency, stall, 0]));
    }
    for row in rows.iter_mut().filter(|_| is_early) {
        row.as_array_mut().unwrap().truncate(8);
    }
    fs::write(folder.join("code.json"), json!({"code": rows, "version": "3.0.0"}).to_string()).unwrap();
    fs::write(folder.join("filenames.json"), json!({"wave_filenames": index}).to_string()).unwrap();
    folder
}

fn on_trace(command: &[&str], folder: &Path) -> Ran {
    run(&[command, &[folder.to_str().unwrap(), "--arch", "gfx942", "--num-warps", "8"]].concat())
}

fn explain(folder: &Path) -> Value {
    on_trace(&["explain", "--json"], folder).json()
}

fn edit(file: &Path, change: impl Fn(String) -> String) {
    fs::write(file, change(fs::read_to_string(file).unwrap())).unwrap();
}

#[test]
fn both_forms_are_measured_and_predicted_from_their_instructions_alone() {
    let object = Object::new("gfx942");
    let usual = explain(&write_trace(&object, "usual", USUAL));
    let measured = &usual["measured"];
    // Two trips of each wave are dropped, and the last does not come back to the header. Five of 19 are slow.
    let figures = ["cycles_per_iteration", "median", "trips", "warps_alternate"].map(|field| &measured[field]);
    assert_eq!(json!(figures), json!([TRIP_CYCLES + 500 / 19, TRIP_CYCLES, 8 * 19, true]));
    assert_eq!(measured["lines"][0]["source"], "hand.cpp:7");
    assert!(measured["differences"][0]["instruction"].as_str().unwrap().contains("vmcnt"), "{measured}");
    assert_eq!(usual["recovered_loop"]["clusters"][1]["measured_stall_cycles"], 0);
    assert_eq!(usual["predicted"]["lds_instructions"][0]["conflict_degree"], 32);
    assert_eq!(
        (&usual["predicted"]["problem"], &usual["predicted"]["workgroups_per_cu"]),
        (&json!("trace"), &json!(1))
    );

    let early = write_trace(&object, "early", Recipe { is_early: true, ..USUAL });
    edit(&early.join("code.json"), |text| format!("\u{feff}{text}\r\n"));
    assert_eq!(explain(&early)["measured"], *measured);
    let slow = explain(&write_trace(&object, "slow", Recipe { scale: 2, ..USUAL }));
    assert_eq!((&slow["measured"]["median"], &slow["predicted"]), (&json!(2 * TRIP_CYCLES), &usual["predicted"]));
    let in_step = explain(&write_trace(&object, "in-step", Recipe { offset: 0, ..USUAL }));
    assert_eq!(in_step["measured"]["warps_alternate"], false);
}

#[test]
fn the_totals_serve_where_the_waves_are_missing() {
    let object = Object::new("gfx942");
    let folder = write_trace(&object, "trace", USUAL);
    fs::remove_file(folder.join("filenames.json")).unwrap();
    let report = explain(&folder);
    assert_eq!(report["measured"]["cycles_per_iteration"], TRIP_CYCLES + 500_u64.div_ceil(22));
    assert!(report["measured"]["median"].is_null() && report["predicted"].is_object(), "{report:#}");
}

#[test]
fn a_saved_code_object_tells_the_gpu_and_the_warps() {
    let object = Object::new("gfx942");
    write_trace(&object, "out/ui_output_agent_1_dispatch_5", USUAL);
    let out = object.file("out");
    assert!(wavepong!["explain", out].refused().contains("give --arch and --num-warps"));
    fs::create_dir(out.join("host")).unwrap();
    fs::copy(object.file("k.co"), out.join("host/77_gfx942_code_object_id_3.out")).unwrap();
    let report = wavepong!["explain", out, "--json"].json();
    assert_eq!((&report["lds_bytes"], &report["measured"]["median"]), (&json!(65536), &json!(TRIP_CYCLES)));

    write_trace(&object, "out/ui_output_agent_1_dispatch_10", Recipe { scale: 3, ..USUAL });
    assert!(wavepong!["explain", out].refused().contains("2 kernels"));
    let laid_over = wavepong!["explain", object.file("k.co"), "--pick", "1", "--measured", out, "--json"].json();
    assert_eq!(laid_over["measured"]["median"], 3 * TRIP_CYCLES);
}

#[test]
fn a_trace_that_cannot_be_used_says_why() {
    let object = Object::new("gfx942");
    let damaged = |file: &str, change: fn(String) -> String| {
        let folder = write_trace(&object, "trace", USUAL);
        edit(&folder.join(file), change);
        on_trace(&["explain"], &folder).refused()
    };
    assert!(damaged("code.json", |text| text[..500].into()).contains("code.json is cut short"));
    assert!(damaged("se0_sm2_sl1_wv0.json", |text| text[..500].into()).contains("sl1_wv0.json is cut short"));
    assert!(damaged("code.json", |_| r#"{"code": null, "version": "3.0.0"}"#.into()).contains("is empty"));
    assert!(damaged("code.json", |text| text.replace("version", "top_n")).contains("rocprofv2"));

    assert!(damaged("filenames.json", |text| text.replace(",1028,", ",999999,")).contains("only 7 waves"));

    let folder = write_trace(&object, "trace", USUAL);
    edit(&folder.join("code.json"), |text| text.replace("vmcnt(0)", "vmcnt(1)"));
    let message = wavepong!["explain", object.file("k.co"), "--pick", "1", "--measured", folder].refused();
    assert!(message.contains("another build") && message.contains("vmcnt(1)"), "{message}");
}

#[test]
fn the_explorer_draws_the_measurement_and_the_prediction_in_the_same_lanes() {
    let object = Object::new("gfx942");
    let folder = write_trace(&object, "trace", USUAL);
    let screen = |keys| on_trace(&["--screenshot", "-", "--keys", keys], &folder).ok();
    assert!(screen("1").contains("the instructions at which they differ most"));
    let measured = screen("2 enter - - - - -");
    assert!(
        measured.contains("(median 2000, 10th percentile 2000)") && measured.contains("waits for global"),
        "{measured}"
    );
    assert!(measured.lines().find(|line| line.contains("cycle  ")).unwrap().matches('┃').count() > 10, "{measured}");
    let predicted = screen("2 b");
    assert!(predicted.contains("bound by") && predicted.contains("warp 4"), "{predicted}");
}

#[test]
fn fitted_parameters_bring_the_prediction_to_the_measurement() {
    let object = Object::new("gfx942");
    let folder = write_trace(&object, "trace", USUAL);
    let file = object.file("timings.toml");
    let timings = ["explain", "--json", "--timings", file.to_str().unwrap()];
    let error = |report: Value| (report["predicted"]["cycles_per_iteration"].as_f64().unwrap() / 2026.0 - 1.0).abs();
    on_trace(&["fit", "-o", timings[3]], &folder).ok();
    assert!(error(explain(&folder)) > 0.15);
    assert!(error(on_trace(&timings, &folder).json()) < 0.05);

    for (text, wanted) in [
        ("gpu = 'gfx942'\n[memory]\ndram_bytes_per_cycle = 0", "must lie between"),
        ("gpu = 'gfx942'\n[memory]\ndram_latency = nan", "must lie between"),
        ("gpu = 'gfx942'\n[memory]\nlatency = 5", "has no `latency`"),
        ("[memory]\ndram_latency = 900", "must name its `gpu`"),
    ] {
        fs::write(&file, text).unwrap();
        assert!(on_trace(&timings, &folder).refused().contains(wanted), "{text}");
    }
    fs::write(&file, "gpu = 'gfx950'").unwrap();
    assert_eq!(on_trace(&timings, &folder).json()["not_predicted"], "--timings is for gfx950, not gfx942");
}

#[test]
fn a_trace_is_laid_over_the_views_of_a_kernel_with_ir() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = ["--gemm", "32x32x32", "--num-warps", "1"];
    run(&[&["compile", "-o", folder.path().to_str().unwrap()], &kernel[..]].concat()).ok();
    let mut code = listing(&folder.path().join("gemm.hsaco"), "gemm");
    while code.pop_if(|(_, padding)| padding == "s_nop 0").is_some() {}
    let rows = (0..).zip(&code).map(|(line, (address, text))| json!([text, 0, line, "", 1, address, 10, 70, 30, 0]));
    let trace = folder.path().join("trace");
    fs::create_dir(&trace).unwrap();
    fs::write(trace.join("code.json"), json!({"code": Vec::from_iter(rows), "version": "3.0.0"}).to_string()).unwrap();
    let flags = [&kernel[..], &["--measured", trace.to_str().unwrap()]].concat();

    let report = run(&[&["explain", "--json"], &flags[..]].concat()).json();
    let length: u64 = ["matrix", "other"]
        .iter()
        .map(|kind| report["main_loop"][format!("{kind}_instructions")].as_u64().unwrap())
        .sum();
    assert_eq!(report["measured"]["cycles_per_iteration"], 7 * length);
    let screen = |keys| {
        run(&[&flags[..], &["--quick-check", "--size", "160x50", "--screenshot", "-", "--keys", keys]].concat()).ok()
    };
    assert!(screen("7").contains("7 cycles     3 stalled"));
    assert!(screen("1").contains("the op measured"));

    // Every instruction was given 7 cycles, of which 3 are a stall.
    let clusters = screen("2");
    let block = regex_lite::Regex::new(r"(?s)▲ dot +(\d+) .*? (\d+) stalled.*? \d+ predicted").unwrap();
    let [cycles, stalled] = block.captures(&clusters).unwrap().extract().1.map(|figure| figure.parse::<u64>().unwrap());
    assert!(cycles > 0 && 3 * cycles == 7 * stalled && clusters.contains("cycles measured"), "{clusters}");
    assert!(screen("2 b").contains("cycles predicted, wavepong's build"));
}
