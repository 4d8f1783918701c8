//! What each kind of op computes, against values worked out by hand.

use super::Bench;

/// Runs a body that makes `%y` from `%x`. `I` stands for four `i32`, `F` for four `f32`, and `%f` is `%x` as floats.
fn apply(input: [u32; 4], body: &str) -> Vec<u32> {
    let text = format!(
        "tt.func public @k(%p: !tt.ptr<i32>) {{
          %i = tt.make_range {{start = 0 : i32, end = 4 : i32}} : $I
          %base = tt.splat %p : !tt.ptr<i32> -> tensor<4x!tt.ptr<i32>>
          %at = tt.addptr %base, %i : tensor<4x!tt.ptr<i32>>, $I
          %x = tt.load %at : tensor<4x!tt.ptr<i32>>
          %f = tt.bitcast %x : $I -> $F
          {body}
          tt.store %at, %y : tensor<4x!tt.ptr<i32>>
          tt.return
        }}"
    );
    let bench =
        Bench::new("k.ttir", &text.replace("$I", "tensor<4xi32>").replace("$F", "tensor<4xf32>")).buffer("p", &input);
    bench.run().ok();
    bench.result("p")
}

#[track_caller]
fn integers(input: [i32; 4], body: &str, expected: [i32; 4]) {
    assert_eq!(apply(input.map(i32::cast_unsigned), body), expected.map(i32::cast_unsigned));
}

/// The body makes `%g` from `%f`.
#[track_caller]
fn floats(input: [f32; 4], body: &str, expected: [f32; 4]) {
    let got = apply(input.map(f32::to_bits), &format!("{body}\n%y = tt.bitcast %g : $F -> $I"));
    assert_eq!(got.into_iter().map(f32::from_bits).collect::<Vec<_>>(), expected);
}

#[test]
fn integer_division_and_shifts_know_their_sign() {
    let with_two = |op: &str| format!("%c = arith.constant dense<2> : $I\n%y = arith.{op} %x, %c : $I");
    let input = [-7, 7, -8, 0];
    integers(input, &with_two("divsi"), [-3, 3, -4, 0]);
    integers(input, &with_two("ceildivsi"), [-3, 4, -4, 0]);
    integers(input, &with_two("remsi"), [-1, 1, 0, 0]);
    integers(input, &with_two("shrsi"), [-2, 1, -2, 0]);
    integers(input, &with_two("shrui"), [0x3fff_fffe, 1, 0x3fff_fffe, 0]);
    integers(input, &with_two("minui"), [2, 2, 2, 0]);
}

#[test]
fn casts_wrap_round_and_saturate() {
    integers(
        [127, 128, 256, -1],
        "%n = arith.trunci %x : $I to tensor<4xi8>\n%y = arith.extsi %n : tensor<4xi8> to $I",
        [127, -128, 0, -1],
    );
    let through_half = "%h = arith.truncf %f : $F to tensor<4xf16>\n%g = arith.extf %h : tensor<4xf16> to $F";
    floats([2049., 2051., 1e6, -1e-9], through_half, [2048., 2052., f32::INFINITY, 0.]);
    let through_fp8 = "%h = tt.fp_to_fp %f, rounding = rtne : $F -> tensor<4xf8E4M3FNUZ>\n%g = tt.fp_to_fp %h : tensor<4xf8E4M3FNUZ> -> $F";
    floats([17., 19., 1e6, -0.3], through_fp8, [16., 20., 240., -0.3125]);
    floats([-2.9, 2.9, 0.5, 8.], "%n = arith.fptosi %f : $F to $I\n%g = arith.sitofp %n : $I to $F", [-2., 2., 0., 8.]);
}

#[test]
fn maximum_and_maxnum_differ_on_nan() {
    let body = |op: &str| {
        format!(
            "%c = arith.constant dense<1.0> : $F\n%m = arith.{op} %f, %c : $F\n%n = arith.cmpf uno, %m, %m : $F\n%y = arith.extui %n : tensor<4xi1> to $I"
        )
    };
    let input = [f32::NAN, 0., 2., f32::INFINITY].map(f32::to_bits);
    assert_eq!(apply(input, &body("maximumf")), [1, 0, 0, 0]);
    assert_eq!(apply(input, &body("maxnumf")), [0; 4]);
    floats(
        [0., 1., 3., -1.],
        "%e = math.exp2 %f : $F\n%l = math.log2 %e : $F\n%g = arith.addf %e, %l : $F",
        [1., 3., 11., -0.5],
    );
}

#[test]
fn a_reduction_may_carry_an_index() {
    let body = r#"%m:2 = "tt.reduce"(%x, %i) <{axis = 0 : i32}> ({
        ^bb0(%a: i32, %ai: i32, %b: i32, %bi: i32):
          %first = arith.cmpi sge, %a, %b : i32
          %v = arith.select %first, %a, %b : i32
          %vi = arith.select %first, %ai, %bi : i32
          tt.reduce.return %v, %vi : i32, i32
        }) : ($I, $I) -> (i32, i32)
        %y = tt.splat %m#1 : i32 -> $I"#;
    integers([3, -9, 8, 8], body, [2; 4]);
}

#[test]
fn a_scan_runs_either_way_along_either_axis() {
    let scan = |axis: u32, reverse: bool| {
        format!(
            r#"%m = tt.reshape %x : $I -> tensor<2x2xi32>
            %s = "tt.scan"(%m) <{{axis = {axis} : i32, reverse = {reverse}}}> ({{
            ^bb0(%a: i32, %b: i32):
              %sum = arith.addi %a, %b : i32
              tt.scan.return %sum : i32
            }}) : (tensor<2x2xi32>) -> tensor<2x2xi32>
            %y = tt.reshape %s : tensor<2x2xi32> -> $I"#
        )
    };
    integers([1, 2, 4, 8], &scan(0, false), [1, 2, 5, 10]);
    integers([1, 2, 4, 8], &scan(1, true), [3, 2, 12, 8]);
}

#[test]
fn transposing_splitting_and_joining_move_elements() {
    let body = "%m = tt.reshape %x : $I -> tensor<2x2xi32>
        %t = tt.trans %m {order = array<i32: 1, 0>} : tensor<2x2xi32> -> tensor<2x2xi32>
        %a, %b = tt.split %t : tensor<2x2xi32> -> tensor<2xi32>
        %j = tt.join %b, %a : tensor<2xi32> -> tensor<2x2xi32>
        %y = tt.reshape %j : tensor<2x2xi32> -> $I";
    integers([1, 2, 3, 4], body, [3, 1, 4, 2]);
    integers([3, 0, 0, 1], "%y = tt.gather %x[%x] {axis = 0 : i32} : ($I, $I) -> $I", [1, 3, 3, 0]);
}

#[test]
fn a_scaled_dot_reads_fp4_packed_along_either_dimension() {
    // Each byte of A holds 1 in its low half and -3 in its high half; B is all 2 and the scale is 4.
    let dot = |a: &str, along_k: bool| {
        format!(
            "%a = arith.constant dense<-46> : tensor<{a}xi8>
            %b = arith.constant dense<2.0> : tensor<32x2xbf16>
            %s = arith.constant dense<-127> : tensor<2x1xi8>
            %c = tt.reshape %f : $F -> tensor<2x2xf32>
            %d = tt.dot_scaled %a scale %s, %b, %c lhs = e2m1 rhs = bf16 {{fastMath = false, lhs_k_pack = {along_k}}} : \
               tensor<{a}xi8>, tensor<2x1xi8> * tensor<32x2xbf16> -> tensor<2x2xf32>
            %g = tt.reshape %d : tensor<2x2xf32> -> $F"
        )
    };
    floats([0., 1., 2., 3.], &dot("2x16", true), [-256., -255., -254., -253.]);
    floats([0.; 4], &dot("1x32", false), [256., 256., -768., -768.]);
}

#[test]
fn an_upcast_takes_an_operand_that_is_already_wide_as_it_is() {
    let body = "%wide = arith.truncf %f : $F to tensor<4xbf16>
        %m = tt.reshape %wide : tensor<4xbf16> -> tensor<1x4xbf16>
        %s = arith.constant dense<126> : tensor<1x1xi8>
        %u = amdgpu.upcast_mxfp %m, %s fp_type = e4m3 {fastMath = false} : tensor<1x4xbf16>, tensor<1x1xi8> -> tensor<1x4xbf16>
        %flat = tt.reshape %u : tensor<1x4xbf16> -> tensor<4xbf16>
        %g = arith.extf %flat : tensor<4xbf16> to $F";
    floats([1., -3., 0., 448.], body, [0.5, -1.5, 0., 224.]);
}

#[test]
fn a_scale_of_zero_is_the_least_power_of_two() {
    let least = f32::MIN_POSITIVE / 2.;
    for (zero, ty) in [("0", "tensor<4xi8>"), ("0.0", "tensor<4xbf16>")] {
        let body = format!(
            "%small = tt.fp_to_fp %f, rounding = rtne : $F -> tensor<4xf8E4M3FN>
            %s = arith.constant dense<{zero}> : {ty}
            %u = amdgpu.scaled_upcast_fp8 %small scale %s : tensor<4xf8E4M3FN>, {ty} -> tensor<4xbf16>
            %g = arith.extf %u : tensor<4xbf16> to $F"
        );
        floats([2., -4., 0., 256.], &body, [2. * least, -4. * least, 0., 256. * least]);
    }
}

#[test]
fn a_masked_copy_without_other_keeps_lds_unless_it_is_a_buffer_load() {
    let after = |copy: &str| {
        let text = format!(
            r#"#b = #ttg.blocked<{{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}}>
            #s = #ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}}>
            module attributes {{"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32}} {{
            tt.func public @k(%p: !tt.ptr<i32>) {{
              %one = arith.constant dense<1> : $I
              %seven = arith.constant dense<7> : $I
              %i = tt.make_range {{start = 0 : i32, end = 64 : i32}} : $I
              %first = arith.cmpi slt, %i, %one : $I
              %base = tt.splat %p : !tt.ptr<i32> -> $P
              %at = tt.addptr %base, %i : $P, $I
              %lds = ttg.local_alloc %seven : ($I) -> !ttg.memdesc$L
              %copy = {copy}
              %group = ttg.async_commit_group
              %done = ttg.async_wait {{num = 0 : i32}}
              %y = ttg.local_load %lds : !ttg.memdesc$L -> $I
              tt.store %at, %y : $P
              tt.return
            }}
            }}"#
        );
        let text = text.replace("$I", "tensor<64xi32, #b>").replace("$P", "tensor<64x!tt.ptr<i32>, #b>");
        let text = text.replace("$L", "<64xi32, #s, #ttg.shared_memory, mutable>");
        let bench = Bench::new("k.ttgir", &text).buffer("p", &[5; 64]);
        bench.run().ok();
        bench.result("p")[..2].to_vec()
    };
    assert_eq!(after("ttg.async_copy_global_to_local %at, %lds mask %first : $P -> $L"), [5, 7]);
    assert_eq!(after("ttg.async_copy_global_to_local %at, %lds mask %first other %one : $P -> $L"), [5, 1]);
    assert_eq!(after("amdgpu.buffer_load_to_local %p[%i] mask = %first into %lds : <i32>[$I] -> $L"), [5, 0]);
}

#[test]
fn while_loops_early_returns_and_atomics_work_across_a_grid() {
    // Each workgroup from the third on adds the number of its id's bits.
    let text = "tt.func public @k(%p: !tt.ptr<i32>) {
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %id = tt.get_program_id x : i32
          %skip = arith.cmpi sle, %id, %one : i32
          cf.cond_br %skip, ^early, ^rest
        ^early:
          tt.return
        ^rest:
          %r:2 = scf.while (%left = %id, %bits = %zero) : (i32, i32) -> (i32, i32) {
            %more = arith.cmpi ne, %left, %zero : i32
            scf.condition(%more) %left, %bits : i32, i32
          } do {
          ^bb0(%a: i32, %b: i32):
            %half = arith.shrui %a, %one : i32
            %next = arith.addi %b, %one : i32
            scf.yield %half, %next : i32, i32
          }
          %old = tt.atomic_rmw add, relaxed, gpu, %p, %r#1 : (!tt.ptr<i32>, i32) -> i32
          tt.return
        }";
    let bench = Bench { grid: 256, ..Bench::new("k.ttir", text).buffer("p", &[5]) };
    bench.run().ok();
    assert_eq!(bench.result("p"), [5 + (2..256u32).map(|id| id.ilog2() + 1).sum::<u32>()]);
}
