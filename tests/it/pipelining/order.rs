//! The order and the layouts that Triton has where pingpong starts.

use crate::support::sample;
use crate::wavepong;

fn before_pingpong(name: &str, rules: &str) -> String {
    let mut files = sample(name).read_dir().unwrap().map(|file| file.unwrap().path());
    let ttir = files.find(|path| path.extension().is_some_and(|it| it == "ttir")).unwrap();
    wavepong!["opt", ttir, "--through", "reorder", "--rules", rules].ok()
}

/// The ops that move data or multiply, as one line.
fn outline(ir: &str) -> String {
    let kinds = ["load", "local_load", "local_store", "async_copy_global_to_local", "async_wait", "dot", "for"];
    let names = ir.split_whitespace().filter_map(|word| word.split_once('.')).map(|(_, name)| name);
    names
        .filter(|name| kinds.contains(name))
        .collect::<Vec<_>>()
        .join(" ")
        .replace("async_copy_global_to_local", "copy")
}

#[test]
fn only_early_rules_sink_the_second_load() {
    let around = |body| {
        format!("load load local_store local_store for {body} dot local_store local_store local_load local_load dot")
    };
    assert_eq!(outline(&before_pingpong("two-cluster", "3.5")), around("load local_load local_load load"));
    assert_eq!(outline(&before_pingpong("two-cluster", "3.9")), around("load local_load load local_load"));
}

#[test]
fn at_three_stages_the_copies_are_waited_for_a_trip_early() {
    let outline = outline(&before_pingpong("async-three-stages", "3.5"));
    assert!(
        outline.starts_with("copy copy copy copy async_wait for copy local_load copy local_load dot async_wait"),
        "{outline}"
    );
}

#[test]
fn chained_dots_alternate_with_their_memory_ops() {
    let outline = outline(&before_pingpong("chained-dot", "3.5"));
    assert!(outline.contains("for dot local_store local_load load dot local_store local_load load dot"), "{outline}");
    assert_eq!(outline.matches("dot").count(), 8);
}

#[test]
fn buffers_get_triton_s_layouts() {
    let layouts = [
        ("two-cluster", "3.5", "{vec = 4, perPhase = 1, maxPhase = 16, order = [1, 0]}"),
        ("rdna3", "3.5", "{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0]}"),
        ("async-three-stages", "3.5", "{vec = 8, perPhase = 4, maxPhase = 4, order = [0, 1]}"),
        (
            "async-three-stages",
            "3.9",
            "[512:+16] {offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [16, 0], [32, 0], [64, 0], [128, 0], [1, 0],",
        ),
        (
            "chained-dot-async",
            "3.9",
            "[512:+32] {offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [16, 0], [32, 0], [1, 0],",
        ),
    ];
    for (sample, rules, layout) in layouts {
        assert!(before_pingpong(sample, rules).contains(layout), "{sample} under {rules}");
    }
}

/// With one warp there is no scaled instruction to take, so the dot is decomposed.
#[test]
fn on_gfx950_the_scales_of_a_decomposed_dot_get_rings_too() {
    let rings = |arch| {
        let flags = format!(
            "opt sample:async-two-step --arch {arch} --async-copy=false --num-warps 1 --rules 3.9 --through pipeline"
        );
        super::rings(&crate::support::run(&flags.split(' ').collect::<Vec<_>>()).ok()).len()
    };
    assert_eq!([rings("gfx942"), rings("gfx950")], [2, 4]);
}
