// A 256x256x64 GEMM on eight warps gets four clusters.
// The input and the expected output are Triton 3.5.1's.
// RUN: wavepong opt %s --rules 3.5 --tritonamdgpu-block-pingpong=num-stages=2
// SAME-OPS: four-cluster-3.5.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [4, 8], threadsPerWarp = [2, 32], warpsPerCTA = [8, 1], order = [1, 0]}>
#linear = #ttg.linear<{register = [[1, 0], [2, 0], [0, 1], [0, 2], [0, 4]], lane = [[0, 8], [0, 16], [0, 32], [0, 64], [0, 128], [4, 0]], warp = [[8, 0], [16, 0], [32, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 4], instrShape = [16, 16], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [1, 0]}>
#shared1 = #ttg.amd_rotating_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @gemm(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg2: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg3: i32 {tt.divisibility = 16 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<64> : tensor<256x64xi32, #blocked>
    %c64_i32 = arith.constant 64 : i32
    %c256_i32 = arith.constant 256 : i32
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %c63_i32 = arith.constant 63 : i32
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<256x256xf32, #mma>
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %3 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %4 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %5 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %6 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %7 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %8 = arith.addi %6, %2 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %9 = arith.addi %7, %3 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %10 = tt.get_program_id y : i32
    %11 = arith.muli %10, %c256_i32 : i32
    %12 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %13 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %14 = arith.addi %12, %4 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %15 = arith.addi %13, %5 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %16 = tt.expand_dims %8 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<256x1xi32, #blocked>
    %17 = tt.expand_dims %9 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %18 = tt.splat %arg6 : i32 -> tensor<256x1xi32, #blocked>
    %19 = arith.muli %16, %18 : tensor<256x1xi32, #blocked>
    %20 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %21 = tt.expand_dims %20 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %22 = tt.broadcast %19 : tensor<256x1xi32, #blocked> -> tensor<256x64xi32, #blocked>
    %23 = tt.broadcast %21 : tensor<1x64xi32, #blocked> -> tensor<256x64xi32, #blocked>
    %24 = arith.addi %22, %23 : tensor<256x64xi32, #blocked>
    %25 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x64x!tt.ptr<f16>, #blocked>
    %26 = tt.addptr %25, %24 : tensor<256x64x!tt.ptr<f16>, #blocked>, tensor<256x64xi32, #blocked>
    %27 = arith.addi %arg5, %c63_i32 : i32
    %28 = arith.divsi %27, %c64_i32 : i32
    %29 = arith.cmpi sgt, %28, %c0_i32 : i32
    %30 = tt.splat %29 : i1 -> tensor<256x64xi1, #blocked>
    %31 = tt.load %26, %30 {amd.pipeliner_part = "prologue"} : tensor<256x64x!tt.ptr<f16>, #blocked>
    %32 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %33 = tt.expand_dims %32 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<64x1xi32, #blocked1>
    %34 = tt.splat %arg7 : i32 -> tensor<64x1xi32, #blocked1>
    %35 = arith.muli %33, %34 : tensor<64x1xi32, #blocked1>
    %36 = tt.expand_dims %14 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x256xi32, #mma>
    %37 = tt.expand_dims %15 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x256xi32, #blocked1>
    %38 = tt.broadcast %35 : tensor<64x1xi32, #blocked1> -> tensor<64x256xi32, #blocked1>
    %39 = tt.broadcast %37 : tensor<1x256xi32, #blocked1> -> tensor<64x256xi32, #blocked1>
    %40 = arith.addi %38, %39 : tensor<64x256xi32, #blocked1>
    %41 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<64x256x!tt.ptr<f16>, #blocked1>
    %42 = tt.addptr %41, %40 : tensor<64x256x!tt.ptr<f16>, #blocked1>, tensor<64x256xi32, #blocked1>
    %43 = tt.splat %29 : i1 -> tensor<64x256xi1, #blocked1>
    %44 = tt.load %42, %43 {amd.pipeliner_part = "prologue"} : tensor<64x256x!tt.ptr<f16>, #blocked1>
    %45 = arith.muli %arg7, %c64_i32 : i32
    %46 = tt.splat %45 : i32 -> tensor<64x256xi32, #blocked1>
    %47 = ttg.local_alloc : () -> !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable>
    %48 = ttg.local_alloc : () -> !ttg.memdesc<1x64x256xf16, #shared1, #smem, mutable>
    %49 = ttg.memdesc_index %47[%c0_i32] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
    ttg.local_store %31, %49 : tensor<256x64xf16, #blocked> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
    %50 = ttg.memdesc_index %48[%c0_i32] : !ttg.memdesc<1x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
    %51 = amdgpu.in_thread_transpose %44 : tensor<64x256xf16, #blocked1> -> tensor<64x256xf16, #linear>
    ttg.local_store %51, %50 : tensor<64x256xf16, #linear> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
    %52 = arith.subi %28, %c1_i32 : i32
    %53:6 = scf.for %arg9 = %c0_i32 to %52 step %c1_i32 iter_args(%arg10 = %cst_0, %arg11 = %26, %arg12 = %c0_i32, %arg13 = %49, %arg14 = %50, %arg15 = %42) -> (tensor<256x256xf32, #mma>, tensor<256x64x!tt.ptr<f16>, #blocked>, i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>, !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>, tensor<64x256x!tt.ptr<f16>, #blocked1>)  : i32 {
      %67 = tt.addptr %arg11, %cst : tensor<256x64x!tt.ptr<f16>, #blocked>, tensor<256x64xi32, #blocked>
      %68 = tt.addptr %arg15, %46 : tensor<64x256x!tt.ptr<f16>, #blocked1>, tensor<64x256xi32, #blocked1>
      %69 = tt.load %67 : tensor<256x64x!tt.ptr<f16>, #blocked>
      %70 = ttg.local_load %arg13 : !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
      %71 = ttg.local_load %arg14 : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> tensor<64x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %72 = tt.load %68 : tensor<64x256x!tt.ptr<f16>, #blocked1>
      %73 = tt.dot %70, %71, %arg10 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x256xf32, #mma>
      %74 = arith.addi %arg12, %c1_i32 : i32
      %75 = arith.cmpi slt, %74, %c1_i32 : i32
      %76 = arith.select %75, %74, %c0_i32 : i32
      %77 = ttg.memdesc_index %47[%76] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
      ttg.local_store %69, %77 : tensor<256x64xf16, #blocked> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
      %78 = ttg.memdesc_index %48[%76] : !ttg.memdesc<1x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
      %79 = amdgpu.in_thread_transpose %72 : tensor<64x256xf16, #blocked1> -> tensor<64x256xf16, #linear>
      ttg.local_store %79, %78 : tensor<64x256xf16, #linear> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
      scf.yield %73, %67, %76, %77, %78, %68 : tensor<256x256xf32, #mma>, tensor<256x64x!tt.ptr<f16>, #blocked>, i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>, !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>, tensor<64x256x!tt.ptr<f16>, #blocked1>
    }
    %54 = arith.cmpi sge, %28, %c1_i32 : i32
    %55 = ttg.local_load %53#3 : !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %56 = ttg.local_load %53#4 : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> tensor<64x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %57 = scf.if %54 -> (tensor<256x256xf32, #mma>) {
      %67 = tt.dot %55, %56, %53#0 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x256xf32, #mma>
      scf.yield %67 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %53#0 : tensor<256x256xf32, #mma>
    }
    %58 = arith.select %54, %57, %53#0 : tensor<256x256xf32, #mma>
    ttg.local_dealloc %48 : !ttg.memdesc<1x64x256xf16, #shared1, #smem, mutable>
    ttg.local_dealloc %47 : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable>
    %59 = tt.splat %arg8 : i32 -> tensor<256x1xi32, #mma>
    %60 = arith.muli %17, %59 : tensor<256x1xi32, #mma>
    %61 = tt.splat %arg2 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #mma>
    %62 = tt.addptr %61, %60 : tensor<256x1x!tt.ptr<f16>, #mma>, tensor<256x1xi32, #mma>
    %63 = tt.broadcast %62 : tensor<256x1x!tt.ptr<f16>, #mma> -> tensor<256x256x!tt.ptr<f16>, #mma>
    %64 = tt.broadcast %36 : tensor<1x256xi32, #mma> -> tensor<256x256xi32, #mma>
    %65 = tt.addptr %63, %64 : tensor<256x256x!tt.ptr<f16>, #mma>, tensor<256x256xi32, #mma>
    %66 = arith.truncf %58 : tensor<256x256xf32, #mma> to tensor<256x256xf16, #mma>
    tt.store %65, %66 : tensor<256x256x!tt.ptr<f16>, #mma>
    tt.return
  }
}
