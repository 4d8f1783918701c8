#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [4, 8], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#linear = #ttg.linear<{register = [[1, 0], [2, 0], [0, 1], [0, 2], [0, 4]], lane = [[0, 8], [0, 16], [0, 32], [0, 64], [4, 0], [8, 0]], warp = [[16, 0], [32, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32], isTransposed = true}>
#shared = #ttg.amd_rotating_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @control_flow(%arg0: !tt.ptr<f16>, %arg1: !tt.ptr<f16>, %arg2: !tt.ptr<f32>, %arg3: i1, %arg4: i32) {
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %cst = arith.constant dense<1.000000e+00> : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<64x128xf32, #mma>
    %0 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<64x128x!tt.ptr<f16>, #blocked>
    %1 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<64x128x!tt.ptr<f16>, #blocked>
    %2 = tt.splat %arg3 : i1 -> tensor<64x128xi1, #blocked>
    %3 = ttg.local_alloc : () -> !ttg.memdesc<2x64x128xf16, #shared, #smem, mutable>
    %4:2 = scf.if %arg3 -> (tensor<64x128xf16, #blocked>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>) {
      %8 = ttg.convert_layout %0 : tensor<64x128x!tt.ptr<f16>, #blocked> -> tensor<64x128x!tt.ptr<f16>, #blocked1>
      %9 = ttg.convert_layout %2 : tensor<64x128xi1, #blocked> -> tensor<64x128xi1, #blocked1>
      %10 = tt.load %8, %9 : tensor<64x128x!tt.ptr<f16>, #blocked1>
      %11 = ttg.convert_layout %10 : tensor<64x128xf16, #blocked1> -> tensor<64x128xf16, #blocked>
      %12 = ttg.memdesc_index %3[%c0_i32] : !ttg.memdesc<2x64x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
      scf.yield %11, %12 : tensor<64x128xf16, #blocked>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
    } else {
      %8 = ttg.convert_layout %1 : tensor<64x128x!tt.ptr<f16>, #blocked> -> tensor<64x128x!tt.ptr<f16>, #blocked1>
      %9 = tt.load %8 : tensor<64x128x!tt.ptr<f16>, #blocked1>
      %10 = ttg.convert_layout %9 : tensor<64x128xf16, #blocked1> -> tensor<64x128xf16, #blocked>
      %11 = ttg.memdesc_index %3[%c1_i32] : !ttg.memdesc<2x64x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
      scf.yield %10, %11 : tensor<64x128xf16, #blocked>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
    }
    %5:2 = scf.for %arg5 = %c0_i32 to %arg4 step %c1_i32 iter_args(%arg6 = %4#0, %arg7 = %4#1) -> (tensor<64x128xf16, #blocked>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>)  : i32 {
      %8 = ttg.convert_layout %arg6 : tensor<64x128xf16, #blocked> -> tensor<64x128xf16, #blocked1>
      %9 = amdgpu.in_thread_transpose %8 : tensor<64x128xf16, #blocked1> -> tensor<64x128xf16, #linear>
      ttg.local_store %9, %arg7 : tensor<64x128xf16, #linear> -> !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
      %10 = ttg.convert_layout %0 : tensor<64x128x!tt.ptr<f16>, #blocked> -> tensor<64x128x!tt.ptr<f16>, #blocked1>
      %11 = tt.load %10 : tensor<64x128x!tt.ptr<f16>, #blocked1>
      %12 = ttg.convert_layout %11 : tensor<64x128xf16, #blocked1> -> tensor<64x128xf16, #blocked>
      scf.yield %12, %arg7 : tensor<64x128xf16, #blocked>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
    }
    %6:3 = scf.while (%arg5 = %c0_i32, %arg6 = %cst_0, %arg7 = %5#1) : (i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>) -> (i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>) {
      %8 = arith.cmpi slt, %arg5, %arg4 : i32
      scf.condition(%8) %arg5, %arg6, %arg7 : i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
    } do {
    ^bb0(%arg5: i32, %arg6: tensor<64x128xf32, #mma>, %arg7: !ttg.memdesc<64x128xf16, #shared, #smem, mutable>):
      %8 = ttg.local_load %arg7 : !ttg.memdesc<64x128xf16, #shared, #smem, mutable> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %9 = tt.dot %cst, %8, %arg6 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<64x128xf32, #mma>
      %10 = arith.addi %arg5, %c1_i32 : i32
      scf.yield %10, %9, %arg7 : i32, tensor<64x128xf32, #mma>, !ttg.memdesc<64x128xf16, #shared, #smem, mutable>
    }
    %7 = tt.splat %arg2 : !tt.ptr<f32> -> tensor<64x128x!tt.ptr<f32>, #mma>
    tt.store %7, %6#1 : tensor<64x128x!tt.ptr<f32>, #mma>
    ttg.local_dealloc %3 : !ttg.memdesc<2x64x128xf16, #shared, #smem, mutable>
    tt.return
  }
}

