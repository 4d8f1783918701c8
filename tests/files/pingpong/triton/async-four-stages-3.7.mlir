// From 3.7, the async schedule takes three stages and no more. The input is Triton 3.7.0's, which leaves it as it is.
// RUN: wavepong opt %s --rules 3.7 --tritonamdgpu-block-pingpong=num-stages=4
// SAME-OPS: %s

#linear = #ttg.linear<{register = [[1, 0], [2, 0], [4, 0], [0, 8]], lane = [[8, 0], [16, 0], [0, 128], [0, 32], [0, 64], [0, 16]], warp = [[0, 1], [0, 2], [0, 4]], block = []}>
#linear1 = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [8, 0]], lane = [[0, 8], [0, 16], [128, 0], [32, 0], [64, 0], [16, 0]], warp = [[1, 0], [2, 0], [4, 0]], block = []}>
#linear2 = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 16], [0, 128], [64, 0], [128, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 8]], warp = [[0, 32], [0, 64], [32, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 4], instrShape = [32, 32, 16], isTransposed = true}>
#shared = #ttg.padded_shared<[512:+8] {offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [128, 0], [32, 0], [64, 0], [16, 0], [1, 0], [2, 0], [4, 0], [8, 0]], block = []}>
#shared1 = #ttg.padded_shared<[512:+8] {offset = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 128], [0, 32], [0, 64], [0, 16], [0, 1], [0, 2], [0, 4], [0, 8]], block = []}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @gemm(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg3: i32 {tt.divisibility = 16 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<0.000000e+00> : tensor<256x256xf32, #mma>
    %c32_i32 = arith.constant 32 : i32
    %c31_i32 = arith.constant 31 : i32
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %c256_i32 = arith.constant 256 : i32
    %c3_i32 = arith.constant 3 : i32
    %c2_i32 = arith.constant 2 : i32
    %c4_i32 = arith.constant 4 : i32
    %cst_0 = arith.constant dense<32> : tensor<32x256xi32, #linear>
    %cst_1 = arith.constant dense<32> : tensor<256x32xi32, #linear1>
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>>
    %3 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear2}>>
    %4 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %5 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear2}>>
    %6 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>>
    %7 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear2}>>
    %8 = arith.addi %6, %2 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>>
    %9 = arith.addi %7, %3 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear2}>>
    %10 = tt.get_program_id y : i32
    %11 = arith.muli %10, %c256_i32 : i32
    %12 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %13 = tt.splat %11 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear2}>>
    %14 = arith.addi %12, %4 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %15 = arith.addi %13, %5 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear2}>>
    %16 = tt.expand_dims %8 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear1}>> -> tensor<256x1xi32, #linear1>
    %17 = tt.expand_dims %9 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #linear2}>> -> tensor<256x1xi32, #linear2>
    %18 = tt.splat %arg6 : i32 -> tensor<256x1xi32, #linear1>
    %19 = arith.muli %16, %18 : tensor<256x1xi32, #linear1>
    %20 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #linear1}>>
    %21 = tt.expand_dims %20 {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #linear1}>> -> tensor<1x32xi32, #linear1>
    %22 = tt.broadcast %19 : tensor<256x1xi32, #linear1> -> tensor<256x32xi32, #linear1>
    %23 = tt.broadcast %21 : tensor<1x32xi32, #linear1> -> tensor<256x32xi32, #linear1>
    %24 = arith.addi %22, %23 : tensor<256x32xi32, #linear1>
    %25 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x32x!tt.ptr<f16>, #linear1>
    %26 = tt.addptr %25, %24 : tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<256x32xi32, #linear1>
    %27 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #linear}>>
    %28 = tt.expand_dims %27 {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #linear}>> -> tensor<32x1xi32, #linear>
    %29 = tt.expand_dims %14 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear}>> -> tensor<1x256xi32, #linear>
    %30 = tt.expand_dims %15 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #linear2}>> -> tensor<1x256xi32, #linear2>
    %31 = tt.splat %arg7 : i32 -> tensor<1x256xi32, #linear>
    %32 = arith.muli %29, %31 : tensor<1x256xi32, #linear>
    %33 = tt.broadcast %28 : tensor<32x1xi32, #linear> -> tensor<32x256xi32, #linear>
    %34 = tt.broadcast %32 : tensor<1x256xi32, #linear> -> tensor<32x256xi32, #linear>
    %35 = arith.addi %33, %34 : tensor<32x256xi32, #linear>
    %36 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<32x256x!tt.ptr<f16>, #linear>
    %37 = tt.addptr %36, %35 : tensor<32x256x!tt.ptr<f16>, #linear>, tensor<32x256xi32, #linear>
    %38 = arith.addi %arg5, %c31_i32 : i32
    %39 = arith.divsi %38, %c32_i32 : i32
    %40 = ttg.local_alloc : () -> !ttg.memdesc<4x256x32xf16, #shared, #smem, mutable>
    %41 = ttg.local_alloc : () -> !ttg.memdesc<4x32x256xf16, #shared1, #smem, mutable>
    %42 = arith.cmpi sgt, %39, %c0_i32 : i32
    %43 = ttg.memdesc_index %40[%c0_i32] : !ttg.memdesc<4x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable>
    %44 = tt.splat %42 : i1 -> tensor<256x32xi1, #linear1>
    %45 = ttg.async_copy_global_to_local %26, %43 mask %44 {contiguity = 8 : i32} : tensor<256x32x!tt.ptr<f16>, #linear1> -> <256x32xf16, #shared, #smem, mutable>
    %46 = ttg.async_commit_group tokens %45
    %47 = ttg.memdesc_index %41[%c0_i32] : !ttg.memdesc<4x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>
    %48 = tt.splat %42 : i1 -> tensor<32x256xi1, #linear>
    %49 = ttg.async_copy_global_to_local %37, %47 mask %48 {contiguity = 8 : i32} : tensor<32x256x!tt.ptr<f16>, #linear> -> <32x256xf16, #shared1, #smem, mutable>
    %50 = ttg.async_commit_group tokens %49
    %51 = arith.cmpi sgt, %39, %c1_i32 : i32
    %52 = tt.addptr %26, %cst_1 : tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<256x32xi32, #linear1>
    %53 = tt.addptr %37, %cst_0 : tensor<32x256x!tt.ptr<f16>, #linear>, tensor<32x256xi32, #linear>
    %54 = ttg.memdesc_index %40[%c1_i32] : !ttg.memdesc<4x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable>
    %55 = tt.splat %51 : i1 -> tensor<256x32xi1, #linear1>
    %56 = ttg.async_copy_global_to_local %52, %54 mask %55 {contiguity = 8 : i32} : tensor<256x32x!tt.ptr<f16>, #linear1> -> <256x32xf16, #shared, #smem, mutable>
    %57 = ttg.async_commit_group tokens %56
    %58 = ttg.memdesc_index %41[%c1_i32] : !ttg.memdesc<4x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>
    %59 = tt.splat %51 : i1 -> tensor<32x256xi1, #linear>
    %60 = ttg.async_copy_global_to_local %53, %58 mask %59 {contiguity = 8 : i32} : tensor<32x256x!tt.ptr<f16>, #linear> -> <32x256xf16, #shared1, #smem, mutable>
    %61 = ttg.async_commit_group tokens %60
    %62 = arith.cmpi sgt, %39, %c2_i32 : i32
    %63 = tt.addptr %52, %cst_1 : tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<256x32xi32, #linear1>
    %64 = tt.addptr %53, %cst_0 : tensor<32x256x!tt.ptr<f16>, #linear>, tensor<32x256xi32, #linear>
    %65 = ttg.memdesc_index %40[%c2_i32] : !ttg.memdesc<4x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable>
    %66 = tt.splat %62 : i1 -> tensor<256x32xi1, #linear1>
    %67 = ttg.async_copy_global_to_local %63, %65 mask %66 {contiguity = 8 : i32} : tensor<256x32x!tt.ptr<f16>, #linear1> -> <256x32xf16, #shared, #smem, mutable>
    %68 = ttg.async_commit_group tokens %67
    %69 = ttg.memdesc_index %41[%c2_i32] : !ttg.memdesc<4x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>
    %70 = tt.splat %62 : i1 -> tensor<32x256xi1, #linear>
    %71 = ttg.async_copy_global_to_local %64, %69 mask %70 {contiguity = 8 : i32} : tensor<32x256x!tt.ptr<f16>, #linear> -> <32x256xf16, #shared1, #smem, mutable>
    %72 = ttg.async_commit_group tokens %71
    %73 = arith.subi %39, %c3_i32 : i32
    %74:16 = scf.for %arg9 = %c0_i32 to %73 step %c1_i32 iter_args(%arg10 = %cst, %arg11 = %c2_i32, %arg12 = %46, %arg13 = %57, %arg14 = %68, %arg15 = %50, %arg16 = %61, %arg17 = %72, %arg18 = %43, %arg19 = %54, %arg20 = %65, %arg21 = %47, %arg22 = %58, %arg23 = %69, %arg24 = %63, %arg25 = %64) -> (tensor<256x256xf32, #mma>, i32, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<32x256x!tt.ptr<f16>, #linear>)  : i32 {
      %102 = ttg.async_wait %arg12, %arg15 {num = 0 : i32}
      %103 = tt.addptr %arg24, %cst_1 : tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<256x32xi32, #linear1>
      %104 = tt.addptr %arg25, %cst_0 : tensor<32x256x!tt.ptr<f16>, #linear>, tensor<32x256xi32, #linear>
      %105 = arith.addi %arg11, %c1_i32 : i32
      %106 = arith.cmpi slt, %105, %c4_i32 : i32
      %107 = arith.select %106, %105, %c0_i32 : i32
      %108 = ttg.memdesc_index %40[%107] : !ttg.memdesc<4x256x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable>
      %109 = ttg.async_copy_global_to_local %103, %108 {contiguity = 8 : i32} : tensor<256x32x!tt.ptr<f16>, #linear1> -> <256x32xf16, #shared, #smem, mutable>
      %110 = ttg.async_commit_group tokens %109
      %111 = ttg.local_load %arg18 token %102 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %112 = ttg.memdesc_index %41[%107] : !ttg.memdesc<4x32x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>
      %113 = ttg.async_copy_global_to_local %104, %112 {contiguity = 8 : i32} : tensor<32x256x!tt.ptr<f16>, #linear> -> <32x256xf16, #shared1, #smem, mutable>
      %114 = ttg.async_commit_group tokens %113
      %115 = ttg.local_load %arg21 token %102 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      %116 = tt.dot %111, %115, %arg10 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %116, %107, %arg13, %arg14, %110, %arg16, %arg17, %114, %arg19, %arg20, %108, %arg22, %arg23, %112, %103, %104 : tensor<256x256xf32, #mma>, i32, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<256x32xf16, #shared, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, !ttg.memdesc<32x256xf16, #shared1, #smem, mutable>, tensor<256x32x!tt.ptr<f16>, #linear1>, tensor<32x256x!tt.ptr<f16>, #linear>
    }
    %75 = arith.cmpi sge, %39, %c1_i32 : i32
    %76 = arith.cmpi sge, %39, %c2_i32 : i32
    %77 = arith.cmpi sge, %39, %c3_i32 : i32
    %78 = ttg.async_wait %74#2, %74#5 {num = 0 : i32}
    %79 = ttg.local_load %74#8 token %78 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %80 = ttg.local_load %74#11 token %78 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %81 = scf.if %75 -> (tensor<256x256xf32, #mma>) {
      %102 = tt.dot %79, %80, %74#0 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %102 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %74#0 : tensor<256x256xf32, #mma>
    }
    %82 = arith.select %75, %81, %74#0 : tensor<256x256xf32, #mma>
    %83 = ttg.async_wait %74#3, %74#6 {num = 0 : i32}
    %84 = ttg.local_load %74#9 token %83 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %85 = ttg.local_load %74#12 token %83 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %86 = scf.if %76 -> (tensor<256x256xf32, #mma>) {
      %102 = tt.dot %84, %85, %82 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %102 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %82 : tensor<256x256xf32, #mma>
    }
    %87 = arith.select %76, %86, %82 : tensor<256x256xf32, #mma>
    %88 = ttg.async_wait %74#4, %74#7 {num = 0 : i32}
    %89 = ttg.local_load %74#10 token %88 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %90 = ttg.local_load %74#13 token %88 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %91 = scf.if %77 -> (tensor<256x256xf32, #mma>) {
      %102 = tt.dot %89, %90, %87 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %102 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %87 : tensor<256x256xf32, #mma>
    }
    %92 = arith.select %77, %91, %87 : tensor<256x256xf32, #mma>
    ttg.local_dealloc %41 : !ttg.memdesc<4x32x256xf16, #shared1, #smem, mutable>
    ttg.local_dealloc %40 : !ttg.memdesc<4x256x32xf16, #shared, #smem, mutable>
    %93 = tt.splat %arg8 : i32 -> tensor<256x1xi32, #linear2>
    %94 = arith.muli %17, %93 : tensor<256x1xi32, #linear2>
    %95 = tt.splat %arg2 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #linear2>
    %96 = tt.addptr %95, %94 : tensor<256x1x!tt.ptr<f16>, #linear2>, tensor<256x1xi32, #linear2>
    %97 = tt.broadcast %96 : tensor<256x1x!tt.ptr<f16>, #linear2> -> tensor<256x256x!tt.ptr<f16>, #linear2>
    %98 = tt.broadcast %30 : tensor<1x256xi32, #linear2> -> tensor<256x256xi32, #linear2>
    %99 = tt.addptr %97, %98 : tensor<256x256x!tt.ptr<f16>, #linear2>, tensor<256x256xi32, #linear2>
    %100 = arith.truncf %92 : tensor<256x256xf32, #mma> to tensor<256x256xf16, #mma>
    %101 = ttg.convert_layout %100 : tensor<256x256xf16, #mma> -> tensor<256x256xf16, #linear2>
    tt.store %99, %101 : tensor<256x256x!tt.ptr<f16>, #linear2>
    tt.return
  }
}
