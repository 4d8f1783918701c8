//! What is printed is what was read.

use std::collections::HashMap;

use super::{Folder, fixture};
use crate::wavepong;

/// The words of each op's line, with aliases spelled out and values left unnamed.
/// MLIR has several ways to write a float, a location and a list of results, so those are left out.
fn ops(text: &str) -> Vec<Vec<String>> {
    let is_word = |letter: char| letter.is_alphanumeric() || "%#_.-+|".contains(letter);
    let (mut aliases, mut ops) = (HashMap::<&str, Vec<String>>::new(), Vec::new());
    for line in
        text.lines().filter(|line| !line.starts_with("#loc") && !line.contains("tt.func") && !line.contains("^bb"))
    {
        let line = line.split(" loc(").next().unwrap();
        let (head, body) =
            line.split_once(" = ").filter(|(head, _)| head.trim_start().starts_with(['#', '%'])).unwrap_or(("", line));
        let spelled = |word: &str| match aliases.get(word) {
            Some(words) => words.clone(),
            None if word.starts_with('%') => vec!["%".into()],
            None if word.contains('.') && word.parse::<f32>().is_ok() => {
                vec![word.parse::<f32>().unwrap().to_string()]
            }
            None => vec![word.into()],
        };
        let words: Vec<String> =
            body.split(|letter| !is_word(letter)).filter(|word| !word.is_empty()).flat_map(spelled).collect();
        if head.starts_with('#') {
            aliases.insert(head, words);
        } else if !words.is_empty() {
            ops.push(words);
        }
    }
    ops
}

#[test]
fn tritons_own_text_comes_back_op_for_op() {
    let folder = Folder::new();
    for name in
        ["every-op-3.5.ttir", "every-op-3.5.ttgir", "every-op-3.9.ttgir", "two-step-3.5.ttgir", "async-3.9.ttgir"]
    {
        let printed = wavepong!["opt", folder.write(name, fixture(name))].ok();
        let (theirs, ours) = (ops(&fixture(name)), ops(&printed));
        assert_eq!(theirs.len(), ours.len(), "{name}");
        theirs.iter().zip(&ours).for_each(|(theirs, ours)| assert_eq!(theirs, ours, "{name}"));
        assert_eq!(wavepong!["opt", folder.write(name, &printed)].ok(), printed, "{name}");
    }
}

#[test]
fn an_unknown_op_is_kept_with_its_regions_types_and_location() {
    let text = r#"#tag = #my.tag<"a > b", [1, 2]>
tt.func @f(%a: i32) {
  %x:2 = "my.op"(%a) <{mode = 3 : i64}> ({
  ^bb0(%i: !my.thing<4 -> 2>):
    "my.end"(%i, %a) : (!my.thing<4 -> 2>, i32) -> ()
  }) {tag = #tag, "odd name"} : (i32) -> (f32, index) loc("x"("k.py":3:7))
  tt.return
}"#;
    let printed = wavepong!["opt", Folder::new().write("f.mlir", text)].ok();
    let expected = r##"module {
  tt.func public @f(%a: i32) {
    %x:2 = "my.op"(%a) <{mode = 3 : i64}> ({
    ^bb0(%i: !my.thing<4 -> 2>):
      "my.end"(%i, %a) : (!my.thing<4 -> 2>, i32) -> ()
    }) {"odd name", tag = #my.tag<"a > b", [1, 2]>} : (i32) -> (f32, index) loc(#loc1)
    tt.return
  }
}
#loc0 = loc("k.py":3:7)
#loc1 = loc("x"(#loc0))
"##;
    assert_eq!(printed, expected);
}

#[test]
fn ir_that_fits_several_versions_is_written_as_the_rules_spell() {
    let printed = |rules| {
        wavepong![
            "opt",
            crate::support::sample("two-cluster").join("gemm.ttir"),
            "--through",
            "final",
            "--rules",
            rules
        ]
        .ok()
    };
    let (old, new) = (printed("3.5"), printed("3.9"));
    for (before, after) in [
        ("amdgpu.cond_barrier", "amdg.cond_barrier"),
        ("gpu.barrier", "ttg.barrier local"),
        ("sched.barrier 0", "sched.barrier none"),
    ] {
        assert!(old.contains(before) && !old.contains(after), "{before}");
        assert!(new.contains(after) && !new.contains(before), "{after}");
    }
}

#[test]
fn ir_of_one_version_keeps_its_spelling_under_other_rules() {
    let folder = Folder::new();
    let file = folder.write("in.mlir", fixture("before-pingpong-3.5.mlir"));
    let printed = wavepong!["opt", file, "--rules", "3.9", "-tritonamdgpu-block-pingpong=num-stages=2"].ok();
    assert!(printed.contains("amdgpu.cond_barrier") && printed.contains("gpu.barrier"));
    assert!(!printed.contains("rocdl.s.barrier"), "3.9's rules fence every cluster");
}
