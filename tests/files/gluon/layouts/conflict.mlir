// Two seeds that give one tensor different layouts are an error, since inference adds no conversion.
// RUN: wavepong opt %s --through infer-layouts
// STATUS: 2
// STDERR: needs a tensor in #ttg.blocked<{sizePerThread = [2]
// STDERR: %b = gluon.set_auto_layout

#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>
#two = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @kernel() {
    %x = tt.make_range {end = 512 : i32, start = 0 : i32} : tensor<512xi32, #gluon.auto_encoding>
    %y = arith.addi %x, %x : tensor<512xi32, #gluon.auto_encoding>
    %a = gluon.set_auto_layout %x : tensor<512xi32, #gluon.auto_encoding> -> tensor<512xi32, #one>
    %b = gluon.set_auto_layout %y : tensor<512xi32, #gluon.auto_encoding> -> tensor<512xi32, #two>
    tt.return
  }
}
