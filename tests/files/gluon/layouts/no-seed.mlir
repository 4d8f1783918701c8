// A tensor that no seed reaches is an error. As it was read, it keeps its automatic layout.
// RUN: wavepong opt %s --through infer-layouts
// STATUS: 2
// STDERR: the layout of `tt.splat` cannot be inferred
// RUN: wavepong opt %s
// SAME-OPS: %s

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @kernel(%out: !tt.ptr<i32>) {
    %p = tt.splat %out : !tt.ptr<i32> -> tensor<512x!tt.ptr<i32>, #gluon.auto_encoding>
    %x = tt.make_range {end = 512 : i32, start = 0 : i32} : tensor<512xi32, #gluon.auto_encoding>
    tt.store %p, %x : tensor<512x!tt.ptr<i32>, #gluon.auto_encoding>
    tt.return
  }
}
