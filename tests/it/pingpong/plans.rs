//! Plans: from a schedule to a file and back, at other sizes, and in a finished TTGIR.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::{Ran, data, project, run, sample};
use crate::wavepong;

fn four_clusters() -> PathBuf {
    data("formats/four-cluster.plan.json")
}

fn ttir_of(name: &str) -> PathBuf {
    let mut files = fs::read_dir(sample(name)).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().is_some_and(|ending| ending == "ttir")).unwrap()
}

/// The four-cluster plan after a change, in a file.
fn changed_plan(change: impl FnOnce(&mut Value)) -> (TempDir, PathBuf) {
    let mut plan: Value = serde_json::from_str(&fs::read_to_string(four_clusters()).unwrap()).unwrap();
    change(&mut plan);
    let folder = tempdir().unwrap();
    let path = folder.path().join("changed.plan.json");
    fs::write(&path, plan.to_string()).unwrap();
    (folder, path)
}

fn plan_of_gemm(plan: &Path, flags: &str) -> Ran {
    let mut arguments = vec!["plan", "--plan", plan.to_str().unwrap(), "--gemm"];
    arguments.extend(flags.split(' '));
    run(&arguments)
}

#[test]
fn each_of_tritons_schedules_goes_to_a_file_and_back_op_for_op() {
    let folder = tempdir().unwrap();
    for (name, rules, title) in [
        ("one-cluster", "3.9", "one cluster"),
        ("two-cluster", "3.5", "two clusters"),
        ("persistent", "3.9", "two clusters"),
        ("four-cluster", "3.9", "four clusters"),
        ("chained-dot", "3.5", "chained dots"),
        ("chained-dot", "3.6", "chained dots"),
        ("chained-dot-async", "3.9", "chained dots"),
        ("async-three-stages", "3.9", "async copies"),
        ("async-two-step", "3.5", "two steps"),
    ] {
        let kernel = ttir_of(name);
        let plan = folder.path().join(format!("{name}-{rules}.plan.json"));
        wavepong!["plan", kernel, "--rules", rules, "-o", plan].ok();
        assert!(fs::read_to_string(&plan).unwrap().contains(&format!("\"{title}\"")), "{name} gets no {title}");

        let tritons = wavepong!["opt", kernel, "--rules", rules, "--through", "barriers"].ok();
        let planned = wavepong!["opt", kernel, "--rules", rules, "--through", "barriers", "--plan", plan];
        assert!(planned.ok() == tritons, "{name} under {rules} differs");
    }
}

#[test]
fn the_manual_shows_the_file_that_is_written_and_read() {
    let saved = fs::read_to_string(four_clusters()).unwrap();
    assert!(fs::read_to_string(project("book/src/plans.md")).unwrap().contains(&format!("```json\n{saved}```")));
    assert_eq!(wavepong!["plan", "sample:four-cluster"].ok(), saved);

    let folder = tempdir().unwrap();
    let from_windows = folder.path().join("windows.plan.json");
    fs::write(&from_windows, format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap();
    assert_eq!(wavepong!["plan", "sample:four-cluster", "--pingpong", "off", "--plan", from_windows].ok(), saved);
}

#[test]
fn a_plan_fits_another_tile_and_computes_the_same() {
    let flags = ["--gemm", "64x64x64,masked", "--num-warps", "8", "--matrix-instr-nonkdim", "16", "--plan"];
    let plan = four_clusters();
    let command = |name: &str| run(&[&[name, "--json"], &flags[..], &[plan.to_str().unwrap()]].concat());
    assert!(command("explain").ok().contains("G R×2 | D↑1 | G R×2 | D↑1 | R×4 | D↑1 | W×2 | D↑1 |"));
    assert_eq!(command("check").json()["verdict"], "none");
}

#[test]
fn a_plan_that_does_not_fit_is_refused_by_its_member() {
    let refusal = |flags| plan_of_gemm(&four_clusters(), flags).refused();
    assert!(refusal("128x128x32").contains("`dot` cannot be cut: K = 32 in 4 slices"));
    assert!(refusal("128x128x128,tb --arch gfx950 --async-copy").contains("there is no `load a`, only "));
    assert!(refusal("128x128x64 --num-stages 1").contains("`write a` must come before `read a[k0]`"));

    let (_folder, short) = changed_plan(|plan| plan["loops"][0]["clusters"][6]["members"] = json!(["write a"]));
    assert!(plan_of_gemm(&short, "128x128x64").refused().contains("no place for `write b`"));
    let (_folder, second) = changed_plan(|plan| plan["loops"][0]["loop"] = json!(2));
    assert!(plan_of_gemm(&second, "128x128x64").refused().contains("it has 1 loop"));
}

#[test]
fn a_malformed_plan_is_refused_with_its_cause() {
    for (pointer, value, cause) in [
        ("/plan_version", json!(2), "reads version 1"),
        ("/loops/0/loop", json!(0), "counted from 1"),
        ("/loops/0/offset", json!(2), "must be 0 or 1"),
        ("/loops/0/slices/dot/k", json!(0), "power of two"),
        ("/loops/0/clusters", json!([]), "no cluster"),
        ("/loops/0/clusters/1/priority", json!(4), "from 0 to 3"),
        ("/loops/0/clusters/1/barrier", json!("soft"), "`soft`"),
        ("/loops/0/clusters/1/members/0", json!("lode a"), "`lode` is no role"),
        ("/loops/0/clusters/1/members/0", json!("write a"), "`write a` is listed twice"),
        ("/loops/0/clusters/1/members/0", json!("dot[x]"), "such as `[k0]`"),
    ] {
        let (_folder, path) = changed_plan(|plan| *plan.pointer_mut(pointer).unwrap() = value);
        let message = plan_of_gemm(&path, "128x128x64").refused();
        assert!(message.contains(cause), "{pointer}: {message}");
    }
}

#[test]
fn apply_replaces_the_schedule_of_tritons_finished_ttgir_and_writes_none_that_races() {
    let folder = tempdir().unwrap();
    let racy = data("pingpong/two-cluster-3.5.ttgir");
    let refused = wavepong!["apply", racy];
    assert_eq!((refused.status, &*refused.stdout), (1, ""), "{}", refused.stderr);
    assert!(refused.stderr.contains("write-after-read"));

    let mended = wavepong!["apply", racy, "--mend"].ok();
    assert!(!mended.contains("rocdl.s.barrier") && mended.contains("cond_barrier"));

    let planned = folder.path().join("planned.ttgir");
    wavepong!["apply", racy, "--plan", four_clusters(), "-o", planned].ok();
    let clusters = &wavepong!["plan", planned].json()["loops"][0]["clusters"];
    assert_eq!(clusters.as_array().unwrap().len(), 8);
    assert_eq!(clusters[7], json!({"priority": 1, "members": ["dot[k3]"], "barrier": "fenced"}));
}

#[test]
fn a_schedule_saved_before_there_were_plans_gives_one() {
    let plan = wavepong!["plan", data("saved/gemm.schedule.ttgir")].json();
    let planned = &plan["loops"][0];
    assert_eq!((&planned["offset"], &planned["slices"]), (&json!(1), &json!({"dot": {"k": 2}})));
    let barriers = planned["clusters"].as_array().unwrap().iter().map(|cluster| &cluster["barrier"]);
    assert_eq!(barriers.collect::<Vec<_>>(), [&json!("fenced"); 4]);
}

#[test]
fn slices_along_each_axis_keep_the_numbers_and_are_found_again() {
    let folder = tempdir().unwrap();
    let cuts = json!({"dot k": {"n": 2, "k": 2}, "dot v": {"k": 2}});
    let attention = "load k; load v; read k[n0,k0]; read k[n1,k0]; read k[n0,k1]; read k[n1,k1]; dot k[n0,k0]; \
        dot k[n1,k0]; dot k[n0,k1]; dot k[n1,k1]; read v[k0]; read v[k1]; dot v[k0]; dot v[k1]; write k; write v";
    let copies = "wait; read a[m0]; read b[n0]; copy a; commit a; dot[m0,n0]; read b[n1]; dot[m0,n1]; read a[m1]; \
        dot[m1,n1]; copy b; commit b; dot[m1,n0]";
    let gemm = "--gemm 64x64x64,tb --arch gfx950 --async-copy --matrix-instr-nonkdim 16";
    for (index, (kernel, slices, members)) in
        [("sample:attention", cuts, attention), (gemm, json!({"dot": {"m": 2, "n": 2}}), copies)]
            .into_iter()
            .enumerate()
    {
        let plan = folder.path().join(format!("{index}.plan.json"));
        let clusters = json!([{"members": members.split("; ").collect::<Vec<_>>()}]);
        let planned = json!({"loop": 1, "slices": slices, "offset": 0, "clusters": clusters});
        fs::write(&plan, json!({"plan_version": 1, "loops": [planned]}).to_string()).unwrap();
        let command = |words: &[&str]| {
            run(&[words, &kernel.split(' ').collect::<Vec<_>>(), &["--plan", plan.to_str().unwrap()]].concat())
        };
        let report = command(&["check", "--json"]).json();
        assert_eq!(report["verdict"], "none", "{report:#}");

        let sliced = folder.path().join(format!("{index}.ttgir"));
        command(&["apply", "-o", sliced.to_str().unwrap()]).ok();
        assert_eq!(wavepong!["plan", sliced].json()["loops"][0]["slices"], slices);
    }
}

#[test]
fn slices_that_would_move_elements_between_threads_are_refused() {
    let (_folder, plan) = changed_plan(|plan| plan["loops"][0]["slices"]["dot"] = json!({"m": 8}));
    assert!(
        plan_of_gemm(&plan, "128x128x64")
            .refused()
            .contains("M = 128 in 8 slices leaves 16 each, and the warps span 64")
    );
}

/// Checks a kernel under a loop's plan, of one cluster, and gives the loop's plan as it is read back.
fn checked_and_read_back(kernel: &str, mut planned: Value, members: &str) -> Value {
    planned["loop"] = json!(1);
    planned["clusters"] = json!([{"members": members.split("; ").collect::<Vec<_>>()}]);
    let (_folder, plan) = changed_plan(|plan| plan["loops"] = json!([planned]));
    let command = |words: &[&str]| {
        run(&[words, &kernel.split(' ').collect::<Vec<_>>(), &["--plan", plan.to_str().unwrap()]].concat())
    };
    let report = command(&["check", "--json"]).json();
    assert_eq!(report["verdict"], "none", "{report:#}");
    let written = command(&["plan"]).ok();
    fs::write(&plan, &written).unwrap();
    assert_eq!(command(&["plan"]).ok(), written);
    serde_json::from_str::<Value>(&written).unwrap()["loops"][0].take()
}

#[test]
fn loads_and_reads_that_run_ahead_keep_the_numbers_and_stay_within_their_arrays() {
    let ahead = json!(["load a", "load b", "read a[k0]", "read b[k0]"]);
    let members = "read a[k1]; read b[k1]; dot[k0]; write a; load a; write b; load b; read a[k0]; read b[k0]; dot[k1]";
    for kernel in ["--gemm 64x64x32,masked --rules 3.9", "--gemm 64x64x32 --rules 3.5 --num-stages 3"] {
        let planned = json!({"slices": {"dot": {"k": 2}}, "ahead": ahead});
        assert_eq!(checked_and_read_back(kernel, planned, members)["ahead"], ahead);
    }
    let unpipelined = "write a; load a; write b; load b; read a; read b; dot";
    checked_and_read_back("--gemm 64x64x32 --num-stages 1", json!({"ahead": ["load a", "load b"]}), unpipelined);
}

#[test]
fn a_copy_runs_ahead_into_the_buffer_that_was_just_read() {
    let members = "wait; copy a; commit a; read a; read b; barrier; copy b; commit b; dot";
    let ahead = json!(["copy b", "commit b"]);
    let kernel = "--gemm 64x64x64,tb --arch gfx950 --async-copy --rules 3.9";
    assert_eq!(checked_and_read_back(kernel, json!({"ahead": ahead}), members)["ahead"], ahead);
}

#[test]
fn what_needs_its_own_iteration_cannot_run_ahead() {
    for (member, flags, cause) in [
        ("write a", "128x128x64", "only loads, copies, reads and"),
        ("read a[k0]", "128x128x64 --num-stages 1", "`read a[k0]` cannot run ahead"),
    ] {
        let (_folder, plan) = changed_plan(|plan| plan["loops"][0]["ahead"] = json!([member]));
        let message = plan_of_gemm(&plan, flags).refused();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_buffer_takes_another_swizzle_if_that_is_a_valid_one() {
    let swizzles = json!({"read b": {"vec": 4, "per_phase": 2, "max_phase": 8, "order": [0, 1]}});
    let members = "load a; load b; read a; read b; dot; write a; write b";
    assert_eq!(checked_and_read_back("--gemm 64x64x32", json!({"swizzles": swizzles}), members)["swizzles"], swizzles);

    for (field, value) in [("vec", json!(3)), ("per_phase", json!(0)), ("order", json!([1, 1]))] {
        let (_folder, plan) = changed_plan(|plan| {
            plan["loops"][0]["swizzles"] = swizzles.clone();
            plan["loops"][0]["swizzles"]["read b"][field] = value;
        });
        assert!(plan_of_gemm(&plan, "128x128x64").refused().contains("`read b` cannot get that swizzle"));
    }
}

#[test]
fn a_scaled_dot_is_cut_with_its_scales() {
    let slices = json!({"dot": {"m": 2, "k": 2}});
    let members = "wait; copy a_scale; commit a_scale; copy b_scale; commit b_scale; copy a; commit a; copy b; commit b; \
        read a_scale; read b_scale; read a[m0,k0]; read a[m1,k0]; read b[k0]; dot[m0,k0]; dot[m1,k0]; \
        read a[m0,k1]; read a[m1,k1]; read b[k1]; dot[m0,k1]; dot[m1,k1]";
    assert_eq!(checked_and_read_back("sample:async-two-step", json!({"slices": slices}), members)["slices"], slices);
}

#[test]
fn a_buffer_takes_a_padding_where_tritons_back_end_does() {
    let paddings = json!({"read a": {"rows": 2, "elements": 8, "order": [1, 0]}});
    let members = "load a; load b; read a[k0]; read b[k0]; dot[k0]; read a[k1]; read b[k1]; dot[k1]; write a; write b";
    let planned = json!({"slices": {"dot": {"k": 2}}, "paddings": paddings});
    assert_eq!(checked_and_read_back("--gemm 64x64x32 --rules 3.9", planned, members)["paddings"], paddings);

    for (rules, field, value, cause) in [
        ("3.5", "rows", json!(2), "which Triton 3.5 cannot"),
        ("3.9", "rows", json!(3), "not a power of two"),
        ("3.9", "rows", json!(u64::MAX), "not a power of two"),
        ("3.9", "elements", json!(0), "not a power of two"),
        ("3.9", "order", json!([2, 0]), "its order must be"),
    ] {
        let (_folder, plan) = changed_plan(|plan| {
            plan["loops"][0]["paddings"] = paddings.clone();
            plan["loops"][0]["paddings"]["read a"][field] = value;
        });
        let message = plan_of_gemm(&plan, &format!("128x128x64 --rules {rules}")).refused();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn with_one_more_buffer_a_write_may_pass_the_read() {
    let members = "load a; load b; write a; write b; read a; read b; dot";
    for (kernel, slots) in
        [("64x64x32 --rules 3.5", 2), ("64x64x32,masked --rules 3.9", 4), ("64x64x32 --num-stages 3", 3)]
    {
        let buffers = json!({"read a": slots, "read b": slots});
        let read_back = checked_and_read_back(&format!("--gemm {kernel}"), json!({"buffers": buffers}), members);
        assert_eq!(read_back["buffers"], buffers);

        let clusters = json!([{"members": members.split("; ").collect::<Vec<_>>()}]);
        let (_folder, plan) = changed_plan(|plan| plan["loops"] = json!([{"loop": 1, "clusters": clusters}]));
        assert!(plan_of_gemm(&plan, kernel).refused().contains("`read a` must come before `write a`"));
    }
}

#[test]
fn with_one_more_buffer_a_copy_runs_a_whole_iteration_further_ahead() {
    let members = "copy a; commit a; copy b; commit b; wait; read a; read b; dot";
    let planned = json!({"buffers": {"read a": 3, "read b": 3}, "ahead": ["copy a", "copy b", "commit a", "commit b"]});
    checked_and_read_back("--gemm 64x64x64,tb --arch gfx950 --async-copy --rules 3.9", planned, members);
}

#[test]
fn a_ring_cannot_shrink_or_come_from_nothing() {
    for (slots, flags, cause) in [
        (1, "--num-stages 3", "its pipeline needs 2"),
        (2, "--num-stages 1", "it is no ring"),
        (9, "--num-stages 2", "1 to 8"),
    ] {
        let (_folder, plan) = changed_plan(|plan| plan["loops"][0]["buffers"] = json!({"read a": slots}));
        let message = plan_of_gemm(&plan, &format!("64x64x64 {flags}")).refused();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_softmax_is_cut_with_the_dots_around_it() {
    let slices = json!({"dot k": {"n": 2, "math": true}, "dot v": {"k": 2, "math": true}});
    let members = "load k; load v; read k[n0]; read k[n1]; dot k[n0]; arith.mulf scores[n0]; dot k[n1]; read v[k0]; \
        read v[k1]; math.exp2 weights[k1]; dot v[k0]; dot v[k1]; write k; write v";
    let read_back = checked_and_read_back("sample:attention", json!({"slices": slices}), members);
    assert_eq!(read_back["slices"], slices);
    let members = read_back["clusters"][0]["members"].to_string();
    assert!(members.contains(r#""dot k[n0]","math before load v","dot k[n1]""#), "{members}");
    assert!(members.contains(r#""math.exp2 weights[k1]","dot v[k0]""#), "{members}");
}
