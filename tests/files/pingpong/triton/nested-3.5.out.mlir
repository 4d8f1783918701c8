#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [4, 2], instrShape = [16, 16], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @nested(%arg0: !tt.ptr<f16>, %arg1: !tt.ptr<f16>, %arg2: !tt.ptr<f32>, %arg3: i32, %arg4: i32) {
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %0 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x64x!tt.ptr<f16>, #blocked>
    %1 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<64x128x!tt.ptr<f16>, #blocked1>
    %2 = tt.splat %arg2 : !tt.ptr<f32> -> tensor<256x128x!tt.ptr<f32>, #mma>
    %3 = ttg.local_alloc : () -> !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable>
    %4 = ttg.local_alloc : () -> !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable>
    scf.for %arg5 = %c0_i32 to %arg3 step %c1_i32  : i32 {
      %5 = tt.load %2 : tensor<256x128x!tt.ptr<f32>, #mma>
      %6 = tt.load %0 : tensor<256x64x!tt.ptr<f16>, #blocked>
      %7 = tt.load %1 : tensor<64x128x!tt.ptr<f16>, #blocked1>
      %8 = ttg.memdesc_index %3[%c0_i32] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
      %9 = ttg.memdesc_index %4[%c0_i32] : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
      ttg.local_store %6, %8 : tensor<256x64xf16, #blocked> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
      ttg.local_store %7, %9 : tensor<64x128xf16, #blocked1> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
      gpu.barrier
      %10 = rocdl.workitem.id.x : i32
      %c0_i32_0 = arith.constant 0 : i32
      %c256_i32 = arith.constant 256 : i32
      %11 = arith.divsi %10, %c256_i32 : i32
      %12 = arith.cmpi eq, %11, %c0_i32_0 : i32
      %13 = arith.cmpi ne, %11, %c0_i32_0 : i32
      amdgpu.cond_barrier %13
      %14:3 = scf.for %arg6 = %c0_i32 to %arg4 step %c1_i32 iter_args(%arg7 = %5, %arg8 = %8, %arg9 = %9) -> (tensor<256x128xf32, #mma>, !ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>)  : i32 {
        %15 = ttg.memdesc_subslice %arg8[0, 0] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
        %16 = ttg.local_load %15 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
        %17 = ttg.memdesc_subslice %arg9[0, 0] : !ttg.memdesc<64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x128xf16, #shared1, #smem, mutable, 64x128>
        %18 = ttg.local_load %17 : !ttg.memdesc<32x128xf16, #shared1, #smem, mutable, 64x128> -> tensor<32x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
        rocdl.sched.barrier 0
        %19 = tt.load %0 : tensor<256x64x!tt.ptr<f16>, #blocked>
        rocdl.sched.barrier 0
        %20 = ttg.memdesc_subslice %arg8[0, 32] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
        %21 = ttg.local_load %20 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
        %22 = ttg.memdesc_subslice %arg9[32, 0] : !ttg.memdesc<64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x128xf16, #shared1, #smem, mutable, 64x128>
        %23 = ttg.local_load %22 : !ttg.memdesc<32x128xf16, #shared1, #smem, mutable, 64x128> -> tensor<32x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
        rocdl.sched.barrier 0
        %24 = tt.load %1 : tensor<64x128x!tt.ptr<f16>, #blocked1>
        rocdl.s.barrier
        rocdl.sched.barrier 0
        rocdl.s.setprio 1
        %25 = tt.dot %16, %18, %arg7 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<32x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x128xf32, #mma>
        rocdl.s.setprio 0
        gpu.barrier
        rocdl.sched.barrier 0
        %26 = ttg.memdesc_index %3[%c0_i32] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
        ttg.local_store %19, %26 : tensor<256x64xf16, #blocked> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
        %27 = ttg.memdesc_index %4[%c0_i32] : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
        ttg.local_store %24, %27 : tensor<64x128xf16, #blocked1> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
        gpu.barrier
        rocdl.sched.barrier 0
        rocdl.s.setprio 1
        %28 = tt.dot %21, %23, %25 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<32x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x128xf32, #mma>
        rocdl.s.setprio 0
        gpu.barrier
        rocdl.sched.barrier 0
        scf.yield %28, %26, %27 : tensor<256x128xf32, #mma>, !ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
      }
      amdgpu.cond_barrier %12
      tt.store %2, %14#0 : tensor<256x128x!tt.ptr<f32>, #mma>
    }
    tt.return
  }
}

