// A GEMM with three stages of async copies gets the async schedule.
// The input and the expected output are Triton 3.5.1's.
// RUN: wavepong opt %s --rules 3.5 --tritonamdgpu-block-pingpong=num-stages=3
// SAME-OPS: async-3.5.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [4, 16], warpsPerCTA = [1, 8], order = [0, 1]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 4], instrShape = [16, 16], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 4, maxPhase = 4, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 8, perPhase = 4, maxPhase = 4, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @gemm(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg2: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg3: i32 {tt.divisibility = 16 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c2_i32 = arith.constant 2 : i32
    %c3_i32 = arith.constant 3 : i32
    %cst = arith.constant dense<32> : tensor<32x256xi32, #blocked>
    %cst_0 = arith.constant dense<32> : tensor<256x32xi32, #blocked1>
    %c256_i32 = arith.constant 256 : i32
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %c31_i32 = arith.constant 31 : i32
    %c32_i32 = arith.constant 32 : i32
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<256x256xf32, #mma>
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %3 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %4 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %5 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %6 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %7 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %8 = arith.addi %6, %2 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %9 = arith.addi %7, %3 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %10 = tt.get_program_id y : i32
    %11 = arith.muli %10, %c256_i32 : i32
    %12 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %13 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %14 = arith.addi %12, %4 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %15 = arith.addi %13, %5 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %16 = tt.expand_dims %8 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<256x1xi32, #blocked1>
    %17 = tt.expand_dims %9 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %18 = tt.splat %arg6 : i32 -> tensor<256x1xi32, #blocked1>
    %19 = arith.muli %16, %18 : tensor<256x1xi32, #blocked1>
    %20 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %21 = tt.expand_dims %20 {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x32xi32, #blocked1>
    %22 = tt.broadcast %19 : tensor<256x1xi32, #blocked1> -> tensor<256x32xi32, #blocked1>
    %23 = tt.broadcast %21 : tensor<1x32xi32, #blocked1> -> tensor<256x32xi32, #blocked1>
    %24 = arith.addi %22, %23 : tensor<256x32xi32, #blocked1>
    %25 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x32x!tt.ptr<f16>, #blocked1>
    %26 = tt.addptr %25, %24 : tensor<256x32x!tt.ptr<f16>, #blocked1>, tensor<256x32xi32, #blocked1>
    %27 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %28 = tt.expand_dims %27 {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<32x1xi32, #blocked>
    %29 = tt.expand_dims %14 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x256xi32, #blocked>
    %30 = tt.expand_dims %15 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x256xi32, #mma>
    %31 = tt.splat %arg7 : i32 -> tensor<1x256xi32, #blocked>
    %32 = arith.muli %29, %31 : tensor<1x256xi32, #blocked>
    %33 = tt.broadcast %28 : tensor<32x1xi32, #blocked> -> tensor<32x256xi32, #blocked>
    %34 = tt.broadcast %32 : tensor<1x256xi32, #blocked> -> tensor<32x256xi32, #blocked>
    %35 = arith.addi %33, %34 : tensor<32x256xi32, #blocked>
    %36 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<32x256x!tt.ptr<f16>, #blocked>
    %37 = tt.addptr %36, %35 : tensor<32x256x!tt.ptr<f16>, #blocked>, tensor<32x256xi32, #blocked>
    %38 = arith.addi %arg5, %c31_i32 : i32
    %39 = arith.divsi %38, %c32_i32 : i32
    %40 = ttg.local_alloc : () -> !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable>
    %41 = ttg.local_alloc : () -> !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable>
    %42 = arith.cmpi sgt, %39, %c0_i32 : i32
    %43 = ttg.memdesc_index %40[%c0_i32] : !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32>
    %44 = tt.splat %42 : i1 -> tensor<256x32xi1, #blocked1>
    %45 = ttg.async_copy_global_to_local %26, %43 mask %44 : tensor<256x32x!tt.ptr<f16>, #blocked1> -> <256x32xf16, #shared, #smem, mutable, 3x256x32>
    %46 = ttg.async_commit_group tokens %45
    %47 = ttg.memdesc_index %41[%c0_i32] : !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256>
    %48 = tt.splat %42 : i1 -> tensor<32x256xi1, #blocked>
    %49 = ttg.async_copy_global_to_local %37, %47 mask %48 : tensor<32x256x!tt.ptr<f16>, #blocked> -> <32x256xf16, #shared1, #smem, mutable, 3x32x256>
    %50 = ttg.async_commit_group tokens %49
    %51 = arith.cmpi sgt, %39, %c1_i32 : i32
    %52 = tt.addptr %26, %cst_0 : tensor<256x32x!tt.ptr<f16>, #blocked1>, tensor<256x32xi32, #blocked1>
    %53 = tt.addptr %37, %cst : tensor<32x256x!tt.ptr<f16>, #blocked>, tensor<32x256xi32, #blocked>
    %54 = ttg.memdesc_index %40[%c1_i32] : !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32>
    %55 = tt.splat %51 : i1 -> tensor<256x32xi1, #blocked1>
    %56 = ttg.async_copy_global_to_local %52, %54 mask %55 : tensor<256x32x!tt.ptr<f16>, #blocked1> -> <256x32xf16, #shared, #smem, mutable, 3x256x32>
    %57 = ttg.async_commit_group tokens %56
    %58 = ttg.memdesc_index %41[%c1_i32] : !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256>
    %59 = tt.splat %51 : i1 -> tensor<32x256xi1, #blocked>
    %60 = ttg.async_copy_global_to_local %53, %58 mask %59 : tensor<32x256x!tt.ptr<f16>, #blocked> -> <32x256xf16, #shared1, #smem, mutable, 3x32x256>
    %61 = ttg.async_commit_group tokens %60
    %62 = ttg.async_wait %46, %50 {num = 0 : i32}
    %63 = arith.subi %39, %c2_i32 : i32
    %64:11 = scf.for %arg9 = %c0_i32 to %63 step %c1_i32 iter_args(%arg10 = %cst_1, %arg11 = %52, %arg12 = %53, %arg13 = %c1_i32, %arg14 = %43, %arg15 = %54, %arg16 = %62, %arg17 = %47, %arg18 = %58, %arg19 = %57, %arg20 = %61) -> (tensor<256x256xf32, #mma>, tensor<256x32x!tt.ptr<f16>, #blocked1>, tensor<32x256x!tt.ptr<f16>, #blocked>, i32, !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32>, !ttg.async.token, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256>, !ttg.async.token, !ttg.async.token)  : i32 {
      %84 = tt.addptr %arg11, %cst_0 : tensor<256x32x!tt.ptr<f16>, #blocked1>, tensor<256x32xi32, #blocked1>
      %85 = tt.addptr %arg12, %cst : tensor<32x256x!tt.ptr<f16>, #blocked>, tensor<32x256xi32, #blocked>
      %86 = arith.addi %arg13, %c1_i32 : i32
      %87 = arith.cmpi slt, %86, %c3_i32 : i32
      %88 = arith.select %87, %86, %c0_i32 : i32
      %89 = ttg.memdesc_index %40[%88] : !ttg.memdesc<3x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32>
      %90 = ttg.async_copy_global_to_local %84, %89 : tensor<256x32x!tt.ptr<f16>, #blocked1> -> <256x32xf16, #shared, #smem, mutable, 3x256x32>
      %91 = ttg.async_commit_group tokens %90
      %92 = ttg.local_load %arg14 token %arg16 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %93 = ttg.memdesc_index %41[%88] : !ttg.memdesc<3x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256>
      %94 = ttg.async_copy_global_to_local %85, %93 : tensor<32x256x!tt.ptr<f16>, #blocked> -> <32x256xf16, #shared1, #smem, mutable, 3x32x256>
      %95 = ttg.async_commit_group tokens %94
      %96 = ttg.local_load %arg17 token %arg16 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      %97 = tt.dot %92, %96, %arg10 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      %98 = ttg.async_wait %arg19, %arg20 {num = 0 : i32}
      scf.yield %97, %84, %85, %88, %arg15, %89, %98, %arg18, %93, %91, %95 : tensor<256x256xf32, #mma>, tensor<256x32x!tt.ptr<f16>, #blocked1>, tensor<32x256x!tt.ptr<f16>, #blocked>, i32, !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32>, !ttg.async.token, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256>, !ttg.async.token, !ttg.async.token
    }
    %65 = arith.cmpi sge, %39, %c1_i32 : i32
    %66 = arith.cmpi sge, %39, %c2_i32 : i32
    %67 = ttg.local_load %64#4 token %64#6 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %68 = ttg.local_load %64#7 token %64#6 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %69 = scf.if %65 -> (tensor<256x256xf32, #mma>) {
      %84 = tt.dot %67, %68, %64#0 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %84 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %64#0 : tensor<256x256xf32, #mma>
    }
    %70 = ttg.async_wait %64#9, %64#10 {num = 0 : i32}
    %71 = arith.select %65, %69, %64#0 : tensor<256x256xf32, #mma>
    %72 = ttg.local_load %64#5 token %70 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 3x256x32> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %73 = ttg.local_load %64#8 token %70 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 3x32x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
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
