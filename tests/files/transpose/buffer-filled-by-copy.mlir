// A copy also fills the buffer of B and cannot transpose, so the pass leaves that buffer alone.
// RUN: wavepong opt %s --tritonamdgpu-in-thread-transpose
// CHECK-NOT: {{in_thread_transpose|rotating_shared|#ttg.linear}}
// CHECK: ttg.async_copy_global_to_local
// CHECK-NOT: in_thread_transpose

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32], isTransposed = true}>
#left = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>
#right = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>
#b = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @control_flow(%b: !tt.ptr<f16>, %other: !tt.ptr<f16>, %c: !tt.ptr<f32>, %pick: i1, %steps: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %x = arith.constant dense<1.0> : tensor<64x64xf16, #left>
    %empty = arith.constant dense<0.0> : tensor<64x128xf32, #mma>
    %pb = tt.splat %b : !tt.ptr<f16> -> tensor<64x128x!tt.ptr<f16>, #rows>
    %po = tt.splat %other : !tt.ptr<f16> -> tensor<64x128x!tt.ptr<f16>, #rows>
    %mask = tt.splat %pick : i1 -> tensor<64x128xi1, #rows>
    %ring = ttg.local_alloc : () -> !ttg.memdesc<2x64x128xf16, #b, #smem, mutable>
    %first:2 = scf.if %pick -> (tensor<64x128xf16, #rows>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>) {
      %tile = tt.load %pb, %mask : tensor<64x128x!tt.ptr<f16>, #rows>
      %slot = ttg.memdesc_index %ring[%zero] : !ttg.memdesc<2x64x128xf16, #b, #smem, mutable> -> !ttg.memdesc<64x128xf16, #b, #smem, mutable>
      scf.yield %tile, %slot : tensor<64x128xf16, #rows>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>
    } else {
      %tile = tt.load %po : tensor<64x128x!tt.ptr<f16>, #rows>
      %slot = ttg.memdesc_index %ring[%one] : !ttg.memdesc<2x64x128xf16, #b, #smem, mutable> -> !ttg.memdesc<64x128xf16, #b, #smem, mutable>
      scf.yield %tile, %slot : tensor<64x128xf16, #rows>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>
    }
    %token = ttg.async_copy_global_to_local %pb, %first#1 : tensor<64x128x!tt.ptr<f16>, #rows> -> <64x128xf16, #b, #smem, mutable>
    %filled:2 = scf.for %k = %zero to %steps step %one iter_args(%tile = %first#0, %slot = %first#1) -> (tensor<64x128xf16, #rows>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>) : i32 {
      ttg.local_store %tile, %slot : tensor<64x128xf16, #rows> -> !ttg.memdesc<64x128xf16, #b, #smem, mutable>
      %next = tt.load %pb : tensor<64x128x!tt.ptr<f16>, #rows>
      scf.yield %next, %slot : tensor<64x128xf16, #rows>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>
    }
    %out:3 = scf.while (%i = %zero, %sum = %empty, %slot = %filled#1) : (i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>) -> (i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>) {
      %more = arith.cmpi slt, %i, %steps : i32
      scf.condition(%more) %i, %sum, %slot : i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>
    } do {
    ^bb0(%i: i32, %sum: tensor<64x128xf32, #mma>, %slot: !ttg.memdesc<64x128xf16, #b, #smem, mutable>):
      %y = ttg.local_load %slot : !ttg.memdesc<64x128xf16, #b, #smem, mutable> -> tensor<64x128xf16, #right>
      %product = tt.dot %x, %y, %sum : tensor<64x64xf16, #left> * tensor<64x128xf16, #right> -> tensor<64x128xf32, #mma>
      %next = arith.addi %i, %one : i32
      scf.yield %next, %product, %slot : i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>
    }
    %pc = tt.splat %c : !tt.ptr<f32> -> tensor<64x128x!tt.ptr<f32>, #mma>
    tt.store %pc, %out#1 : tensor<64x128x!tt.ptr<f32>, #mma>
    ttg.local_dealloc %ring : !ttg.memdesc<2x64x128xf16, #b, #smem, mutable>
    tt.return
  }
}
