// A single number as a hint on a tensor argument holds for every dimension, so this load is wide enough to run ahead.
// RUN: wavepong opt %s --rules 3.5 --tritongpu-assign-latencies=num-stages=3
// CHECK: tt.latency = 2
#row = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 8]}>
#lhs = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#rhs = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
module attributes {"ttg.num-warps" = 4 : i32, "ttg.num-ctas" = 1 : i32, ttg.target = "cuda:80"} {
  tt.func @hinted(%n: i32, %first: tensor<64x16x!tt.ptr<f16>, #row> {tt.divisibility = 16 : i32, tt.contiguity = 16 : i32}, %w: tensor<16x64xf16, #rhs>) -> tensor<64x64xf32, #mma> {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %hop = arith.constant dense<16> : tensor<64x16xi32, #row>
    %zero = arith.constant dense<0.0> : tensor<64x64xf32, #mma>
    %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %first, %sum = %zero) -> (tensor<64x16x!tt.ptr<f16>, #row>, tensor<64x64xf32, #mma>) : i32 {
      %x = tt.load %p : tensor<64x16x!tt.ptr<f16>, #row>
      %y = ttg.convert_layout %x : tensor<64x16xf16, #row> -> tensor<64x16xf16, #lhs>
      %s = tt.dot %y, %w, %sum : tensor<64x16xf16, #lhs> * tensor<16x64xf16, #rhs> -> tensor<64x64xf32, #mma>
      %q = tt.addptr %p, %hop : tensor<64x16x!tt.ptr<f16>, #row>, tensor<64x16xi32, #row>
      scf.yield %q, %s : tensor<64x16x!tt.ptr<f16>, #row>, tensor<64x64xf32, #mma>
    }
    tt.return %r#1 : tensor<64x64xf32, #mma>
  }
}
