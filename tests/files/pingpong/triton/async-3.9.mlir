// From 3.8, the waits of the async schedule are counted again after its ops have moved.
// The input and the expected output are Triton 3.9.0's.
// RUN: wavepong opt %s --rules 3.9 --tritonamdgpu-block-pingpong=num-stages=3
// SAME-OPS: async-3.9.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [4, 16], warpsPerCTA = [1, 8], order = [0, 1]}>
#linear = #ttg.linear<{register = [[1, 0], [2, 0], [4, 0], [0, 8]], lane = [[8, 0], [16, 0], [0, 16], [0, 32], [0, 64], [0, 128]], warp = [[0, 1], [0, 2], [0, 4]], block = []}>
#linear1 = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [8, 0]], lane = [[0, 8], [0, 16], [16, 0], [32, 0], [64, 0], [128, 0]], warp = [[1, 0], [2, 0], [4, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 4], instrShape = [16, 16, 32], isTransposed = true}>
#shared = #ttg.padded_shared<[512:+16] {offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [16, 0], [32, 0], [64, 0], [128, 0], [1, 0], [2, 0], [4, 0], [8, 0]], block = []}>
#shared1 = #ttg.padded_shared<[512:+16] {offset = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 16], [0, 32], [0, 64], [0, 128], [0, 1], [0, 2], [0, 4], [0, 8]], block = []}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @gemm(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg3: i32 {tt.divisibility = 16 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<0.000000e+00> : tensor<256x256xf32, #mma>
    %c32_i32 = arith.constant 32 : i32
    %c31_i32 = arith.constant 31 : i32
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %c256_i32 = arith.constant 256 : i32
    %c2_i32 = arith.constant 2 : i32
    %c3_i32 = arith.constant 3 : i32
    %cst_0 = arith.constant dense<32> : tensor<32x256xi32, #linear>
    %cst_1 = arith.constant dense<32> : tensor<256x32xi32, #linear1>
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>>
    %3 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %4 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %5 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %6 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>>
    %7 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %8 = arith.addi %6, %2 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>>
    %9 = arith.addi %7, %3 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %10 = tt.get_program_id y : i32
    %11 = arith.muli %10, %c256_i32 : i32
    %12 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %13 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %14 = arith.addi %12, %4 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %15 = arith.addi %13, %5 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %16 = tt.expand_dims %8 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>> -> tensor<256x1xi32, #linear1>
    %17 = tt.expand_dims %9 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %18 = tt.splat %arg6 : i32 -> tensor<256x1xi32, #linear1>
    %19 = arith.muli %16, %18 : tensor<256x1xi32, #linear1>
    %20 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %21 = tt.expand_dims %20 {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x32xi32, #blocked>
    %22 = tt.broadcast %19 : tensor<256x1xi32, #linear1> -> tensor<256x32xi32, #linear1>
    %23 = tt.broadcast %21 : tensor<1x32xi32, #blocked> -> tensor<256x32xi32, #linear1>
    %24 = arith.addi %22, %23 : tensor<256x32xi32, #linear1>
    %25 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x32x!tt.ptr<f16>, #linear1>
    %26 = tt.addptr %25, %24 : tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<256x32xi32, #linear1>
    %27 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %28 = tt.expand_dims %27 {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<32x1xi32, #blocked1>
    %29 = tt.expand_dims %14 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>> -> tensor<1x256xi32, #linear>
    %30 = tt.expand_dims %15 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x256xi32, #mma>
    %31 = tt.splat %arg7 : i32 -> tensor<1x256xi32, #linear>
    %32 = arith.muli %29, %31 : tensor<1x256xi32, #linear>
    %33 = tt.broadcast %28 : tensor<32x1xi32, #blocked1> -> tensor<32x256xi32, #linear>
    %34 = tt.broadcast %32 : tensor<1x256xi32, #linear> -> tensor<32x256xi32, #linear>
    %35 = arith.addi %33, %34 : tensor<32x256xi32, #linear>
    %36 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<32x256x!tt.ptr<f16>, #linear>
    %37 = tt.addptr %36, %35 : tensor<32x256x!tt.ptr<f16>, #linear>, tensor<32x256xi32, #linear>
    %38 = arith.addi %arg5, %c31_i32 : i32
    %39 = arith.divsi %38, %c32_i32 : i32
    %40 = ttg.local_alloc : () -> !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable>
    %41 = ttg.local_alloc : () -> !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable>
    %42 = arith.cmpi sgt, %39, %c0_i32 : i32
    %43 = ttg.memdesc_index %40[%c0_i32] : !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable>
    %44 = tt.splat %42 : i1 -> tensor<256x32xi1, #linear1>
    %45 = ttg.async_copy_global_to_local %26, %43 mask %44 {contiguity = 8 : i32} : tensor<256x32x!tt.ptr<f16>, #linear1> -> <256x32xf16, #shared, #smem, mutable>
    %46 = ttg.async_commit_group tokens %45
    %47 = ttg.memdesc_index %41[%c0_i32] : !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>
    %48 = tt.splat %42 : i1 -> tensor<32x256xi1, #linear>
    %49 = ttg.async_copy_global_to_local %37, %47 mask %48 {contiguity = 8 : i32} : tensor<32x256x!tt.ptr<f16>, #linear> -> <32x256xf16, #shared1, #smem, mutable>
    %50 = ttg.async_commit_group tokens %49
    %51 = arith.cmpi sgt, %39, %c1_i32 : i32
    %52 = tt.addptr %26, %cst_1 : tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<256x32xi32, #linear1>
    %53 = tt.addptr %37, %cst_0 : tensor<32x256x!tt.ptr<f16>, #linear>, tensor<32x256xi32, #linear>
    %54 = ttg.memdesc_index %40[%c1_i32] : !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable>
    %55 = tt.splat %51 : i1 -> tensor<256x32xi1, #linear1>
    %56 = ttg.async_copy_global_to_local %52, %54 mask %55 {contiguity = 8 : i32} : tensor<256x32x!tt.ptr<f16>, #linear1> -> <256x32xf16, #shared, #smem, mutable>
    %57 = ttg.async_commit_group tokens %56
    %58 = ttg.memdesc_index %41[%c1_i32] : !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>
    %59 = tt.splat %51 : i1 -> tensor<32x256xi1, #linear>
    %60 = ttg.async_copy_global_to_local %53, %58 mask %59 {contiguity = 8 : i32} : tensor<32x256x!tt.ptr<f16>, #linear> -> <32x256xf16, #shared1, #smem, mutable>
    %61 = ttg.async_commit_group tokens %60
    %62 = ttg.async_wait %46, %50 {num = 2 : i32}
    %63 = arith.subi %39, %c2_i32 : i32
    %64:11 = scf.for %arg9 = %c0_i32 to %63 step %c1_i32 iter_args(%arg10 = %cst, %arg11 = %c1_i32, %arg12 = %43, %arg13 = %54, %arg14 = %62, %arg15 = %47, %arg16 = %58, %arg17 = %57, %arg18 = %61, %arg19 = %52, %arg20 = %53) -> (tensor<256x256xf32, #mma>, i32, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.async.token, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.async.token, !ttg.async.token, tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<32x256x!tt.ptr<f16>, #linear>)  : i32 {
      %84 = tt.addptr %arg19, %cst_1 : tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<256x32xi32, #linear1>
      %85 = tt.addptr %arg20, %cst_0 : tensor<32x256x!tt.ptr<f16>, #linear>, tensor<32x256xi32, #linear>
      %86 = arith.addi %arg11, %c1_i32 : i32
      %87 = arith.cmpi slt, %86, %c3_i32 : i32
      %88 = arith.select %87, %86, %c0_i32 : i32
      %89 = ttg.memdesc_index %40[%88] : !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable>
      %90 = ttg.async_copy_global_to_local %84, %89 {contiguity = 8 : i32} : tensor<256x32x!tt.ptr<f16>, #linear1> -> <256x32xf16, #shared, #smem, mutable>
      %91 = ttg.async_commit_group tokens %90
      %92 = ttg.local_load %arg12 token %arg14 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %93 = ttg.memdesc_index %41[%88] : !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>
      %94 = ttg.async_copy_global_to_local %85, %93 {contiguity = 8 : i32} : tensor<32x256x!tt.ptr<f16>, #linear> -> <32x256xf16, #shared1, #smem, mutable>
      %95 = ttg.async_commit_group tokens %94
      %96 = ttg.local_load %arg15 token %arg14 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      %97 = tt.dot %92, %96, %arg10 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      %98 = ttg.async_wait %arg17, %arg18 {num = 2 : i32}
      scf.yield %97, %88, %arg13, %89, %98, %arg16, %93, %91, %95, %84, %85 : tensor<256x256xf32, #mma>, i32, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.async.token, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.async.token, !ttg.async.token, tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<32x256x!tt.ptr<f16>, #linear>
    }
    %65 = arith.cmpi sge, %39, %c1_i32 : i32
    %66 = arith.cmpi sge, %39, %c2_i32 : i32
    %67 = ttg.local_load %64#2 token %64#4 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %68 = ttg.local_load %64#5 token %64#4 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %69 = scf.if %65 -> (tensor<256x256xf32, #mma>) {
      %84 = tt.dot %67, %68, %64#0 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %84 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %64#0 : tensor<256x256xf32, #mma>
    }
    %70 = ttg.async_wait %64#7, %64#8 {num = 0 : i32}
    %71 = arith.select %65, %69, %64#0 : tensor<256x256xf32, #mma>
    %72 = ttg.local_load %64#3 token %70 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %73 = ttg.local_load %64#6 token %70 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %74 = scf.if %66 -> (tensor<256x256xf32, #mma>) {
      %84 = tt.dot %72, %73, %71 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %84 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %71 : tensor<256x256xf32, #mma>
    }
    %75 = arith.select %66, %74, %71 : tensor<256x256xf32, #mma>
    ttg.local_dealloc %41 : !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable>
    ttg.local_dealloc %40 : !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable>
    %76 = tt.splat %arg8 : i32 -> tensor<256x1xi32, #mma>
    %77 = arith.muli %17, %76 : tensor<256x1xi32, #mma>
    %78 = tt.splat %arg2 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #mma>
    %79 = tt.addptr %78, %77 : tensor<256x1x!tt.ptr<f16>, #mma>, tensor<256x1xi32, #mma>
    %80 = tt.broadcast %79 : tensor<256x1x!tt.ptr<f16>, #mma> -> tensor<256x256x!tt.ptr<f16>, #mma>
    %81 = tt.broadcast %30 : tensor<1x256xi32, #mma> -> tensor<256x256xi32, #mma>
    %82 = tt.addptr %80, %81 : tensor<256x256x!tt.ptr<f16>, #mma>, tensor<256x256xi32, #mma>
    %83 = arith.truncf %75 : tensor<256x256xf32, #mma> to tensor<256x256xf16, #mma>
    tt.store %82, %83 : tensor<256x256x!tt.ptr<f16>, #mma>
    tt.return
  }
}
