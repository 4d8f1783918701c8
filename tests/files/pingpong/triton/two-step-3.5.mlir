// A scaled GEMM with async copies gets two steps.
// The input and the expected output are Triton 3.5.1's.
// RUN: wavepong opt %s --rules 3.5 --tritonamdgpu-block-pingpong=num-stages=2
// SAME-OPS: two-step-3.5.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 16], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [16, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#blocked2 = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#linear = #ttg.linear<{register = [[0, 2], [0, 1], [2, 0], [4, 0]], lane = [[0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [0, 128]], warp = [[0, 0], [0, 0], [1, 0]], block = []}>
#linear1 = #ttg.linear<{register = [[0, 0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1, 0], [2, 0, 0, 0, 0, 0, 0], [4, 0, 0, 0, 0, 0, 0]], lane = [[0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 2, 0, 0, 0], [0, 0, 0, 4, 0, 0, 0], [0, 0, 0, 8, 0, 0, 0], [0, 0, 1, 0, 0, 0, 0], [0, 0, 2, 0, 0, 0, 0]], warp = [[0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0]], block = []}>
#linear2 = #ttg.linear<{register = [[0, 0, 0, 0, 1, 0, 0], [0, 1, 0, 0, 0, 0, 0], [2, 0, 0, 0, 0, 0, 0], [4, 0, 0, 0, 0, 0, 0]], lane = [[0, 0, 1, 0, 0, 0, 0], [0, 0, 2, 0, 0, 0, 0], [0, 0, 4, 0, 0, 0, 0], [0, 0, 8, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 2, 0]], warp = [[0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0]], block = []}>
#linear3 = #ttg.linear<{register = [[0, 4], [16, 0], [64, 0], [128, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 1], [0, 2]], warp = [[0, 0], [0, 0], [32, 0]], block = []}>
#linear4 = #ttg.linear<{register = [[0, 2], [0, 1], [4, 0]], lane = [[0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [0, 128]], warp = [[1, 0], [2, 0], [0, 0]], block = []}>
#linear5 = #ttg.linear<{register = [[0, 0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1, 0], [4, 0, 0, 0, 0, 0, 0]], lane = [[0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 2, 0, 0, 0], [0, 0, 0, 4, 0, 0, 0], [0, 0, 0, 8, 0, 0, 0], [0, 0, 1, 0, 0, 0, 0], [0, 0, 2, 0, 0, 0, 0]], warp = [[1, 0, 0, 0, 0, 0, 0], [2, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0]], block = []}>
#linear6 = #ttg.linear<{register = [[0, 0, 0, 0, 1, 0, 0], [0, 1, 0, 0, 0, 0, 0], [4, 0, 0, 0, 0, 0, 0]], lane = [[0, 0, 1, 0, 0, 0, 0], [0, 0, 2, 0, 0, 0, 0], [0, 0, 4, 0, 0, 0, 0], [0, 0, 8, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 2, 0]], warp = [[1, 0, 0, 0, 0, 0, 0], [2, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0]], block = []}>
#linear7 = #ttg.linear<{register = [[0, 4], [16, 0], [128, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 1], [0, 2]], warp = [[32, 0], [64, 0], [0, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 4], tilesPerWarp = [2, 2], instrShape = [16, 16], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 16, perPhase = 2, maxPhase = 8, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 16, perPhase = 2, maxPhase = 8, order = [0, 1]}>
#shared2 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @microscaled(%arg0: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %arg1: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %arg2: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %arg3: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %arg4: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c2_i32 = arith.constant 2 : i32
    %cst = arith.constant dense<128> : tensor<256x128xi32, #blocked>
    %cst_0 = arith.constant dense<128> : tensor<128x256xi32, #blocked1>
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %c256_i32 = arith.constant 256 : i32
    %c32_i32 = arith.constant 32 : i32
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<256x256xf32, #mma>
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = tt.get_program_id y : i32
    %3 = arith.muli %2, %c256_i32 : i32
    %4 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %5 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %6 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %7 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked2}>>
    %8 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %9 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %10 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %11 = arith.addi %9, %4 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %12 = arith.addi %10, %5 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %13 = tt.splat %3 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %14 = tt.splat %3 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %15 = arith.addi %13, %8 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %16 = arith.addi %14, %6 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %17 = tt.expand_dims %11 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<256x1xi32, #blocked>
    %18 = tt.expand_dims %12 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %19 = tt.splat %arg7 : i32 -> tensor<256x1xi32, #blocked>
    %20 = arith.muli %17, %19 : tensor<256x1xi32, #blocked>
    %21 = tt.splat %arg0 : !tt.ptr<i8> -> tensor<256x1x!tt.ptr<i8>, #blocked>
    %22 = tt.addptr %21, %20 : tensor<256x1x!tt.ptr<i8>, #blocked>, tensor<256x1xi32, #blocked>
    %23 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %24 = tt.expand_dims %23 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x128xi32, #blocked>
    %25 = tt.broadcast %22 : tensor<256x1x!tt.ptr<i8>, #blocked> -> tensor<256x128x!tt.ptr<i8>, #blocked>
    %26 = tt.broadcast %24 : tensor<1x128xi32, #blocked> -> tensor<256x128xi32, #blocked>
    %27 = tt.addptr %25, %26 : tensor<256x128x!tt.ptr<i8>, #blocked>, tensor<256x128xi32, #blocked>
    %28 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %29 = tt.expand_dims %28 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<128x1xi32, #blocked1>
    %30 = tt.splat %arg1 : !tt.ptr<i8> -> tensor<128x1x!tt.ptr<i8>, #blocked1>
    %31 = tt.addptr %30, %29 : tensor<128x1x!tt.ptr<i8>, #blocked1>, tensor<128x1xi32, #blocked1>
    %32 = tt.expand_dims %15 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x256xi32, #blocked1>
    %33 = tt.expand_dims %16 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x256xi32, #mma>
    %34 = tt.splat %arg8 : i32 -> tensor<1x256xi32, #blocked1>
    %35 = arith.muli %32, %34 : tensor<1x256xi32, #blocked1>
    %36 = tt.broadcast %31 : tensor<128x1x!tt.ptr<i8>, #blocked1> -> tensor<128x256x!tt.ptr<i8>, #blocked1>
    %37 = tt.broadcast %35 : tensor<1x256xi32, #blocked1> -> tensor<128x256xi32, #blocked1>
    %38 = tt.addptr %36, %37 : tensor<128x256x!tt.ptr<i8>, #blocked1>, tensor<128x256xi32, #blocked1>
    %39 = arith.divsi %arg6, %c256_i32 : i32
    %40 = arith.divsi %1, %c32_i32 : i32
    %41 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked2}>>
    %42 = tt.splat %40 : i32 -> tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked2}>>
    %43 = arith.addi %42, %41 : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked2}>>
    %44 = tt.expand_dims %43 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked2}>> -> tensor<8x1xi32, #blocked2>
    %45 = tt.splat %arg6 : i32 -> tensor<8x1xi32, #blocked2>
    %46 = arith.muli %44, %45 : tensor<8x1xi32, #blocked2>
    %47 = tt.splat %arg2 : !tt.ptr<i8> -> tensor<8x1x!tt.ptr<i8>, #blocked2>
    %48 = tt.addptr %47, %46 : tensor<8x1x!tt.ptr<i8>, #blocked2>, tensor<8x1xi32, #blocked2>
    %49 = tt.broadcast %48 : tensor<8x1x!tt.ptr<i8>, #blocked2> -> tensor<8x256x!tt.ptr<i8>, #blocked2>
    %50 = arith.divsi %3, %c32_i32 : i32
    %51 = tt.splat %50 : i32 -> tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked2}>>
    %52 = arith.addi %51, %41 : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked2}>>
    %53 = tt.expand_dims %52 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked2}>> -> tensor<8x1xi32, #blocked2>
    %54 = arith.muli %53, %45 : tensor<8x1xi32, #blocked2>
    %55 = tt.splat %arg3 : !tt.ptr<i8> -> tensor<8x1x!tt.ptr<i8>, #blocked2>
    %56 = tt.addptr %55, %54 : tensor<8x1x!tt.ptr<i8>, #blocked2>, tensor<8x1xi32, #blocked2>
    %57 = tt.broadcast %56 : tensor<8x1x!tt.ptr<i8>, #blocked2> -> tensor<8x256x!tt.ptr<i8>, #blocked2>
    %58 = ttg.local_alloc : () -> !ttg.memdesc<2x256x128xi8, #shared, #smem, mutable>
    %59 = ttg.local_alloc : () -> !ttg.memdesc<2x128x256xi8, #shared1, #smem, mutable>
    %60 = ttg.local_alloc : () -> !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable>
    %61 = ttg.local_alloc : () -> !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable>
    %62 = arith.cmpi sgt, %39, %c0_i32 : i32
    %63 = tt.expand_dims %7 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked2}>> -> tensor<1x256xi32, #blocked2>
    %64 = tt.broadcast %63 : tensor<1x256xi32, #blocked2> -> tensor<8x256xi32, #blocked2>
    %65 = tt.addptr %49, %64 : tensor<8x256x!tt.ptr<i8>, #blocked2>, tensor<8x256xi32, #blocked2>
    %66 = ttg.memdesc_index %60[%c0_i32] : !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable> -> !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>
    %67 = tt.splat %62 : i1 -> tensor<8x256xi1, #blocked2>
    %68 = ttg.async_copy_global_to_local %65, %66 mask %67 : tensor<8x256x!tt.ptr<i8>, #blocked2> -> <8x256xi8, #shared2, #smem, mutable, 2x8x256>
    %69 = ttg.async_commit_group tokens %68
    %70 = tt.addptr %57, %64 : tensor<8x256x!tt.ptr<i8>, #blocked2>, tensor<8x256xi32, #blocked2>
    %71 = ttg.memdesc_index %61[%c0_i32] : !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable> -> !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>
    %72 = tt.splat %62 : i1 -> tensor<8x256xi1, #blocked2>
    %73 = ttg.async_copy_global_to_local %70, %71 mask %72 : tensor<8x256x!tt.ptr<i8>, #blocked2> -> <8x256xi8, #shared2, #smem, mutable, 2x8x256>
    %74 = ttg.async_commit_group tokens %73
    %75 = ttg.memdesc_index %58[%c0_i32] : !ttg.memdesc<2x256x128xi8, #shared, #smem, mutable> -> !ttg.memdesc<256x128xi8, #shared, #smem, mutable, 2x256x128>
    %76 = tt.splat %62 : i1 -> tensor<256x128xi1, #blocked>
    %77 = ttg.async_copy_global_to_local %27, %75 mask %76 : tensor<256x128x!tt.ptr<i8>, #blocked> -> <256x128xi8, #shared, #smem, mutable, 2x256x128>
    %78 = ttg.async_commit_group tokens %77
    %79 = ttg.memdesc_index %59[%c0_i32] : !ttg.memdesc<2x128x256xi8, #shared1, #smem, mutable> -> !ttg.memdesc<128x256xi8, #shared1, #smem, mutable, 2x128x256>
    %80 = tt.splat %62 : i1 -> tensor<128x256xi1, #blocked1>
    %81 = ttg.async_copy_global_to_local %38, %79 mask %80 : tensor<128x256x!tt.ptr<i8>, #blocked1> -> <128x256xi8, #shared1, #smem, mutable, 2x128x256>
    %82 = ttg.async_commit_group tokens %81
    %83 = arith.subi %39, %c1_i32 : i32
    %84:12 = scf.for %arg9 = %c0_i32 to %83 step %c1_i32 iter_args(%arg10 = %cst_1, %arg11 = %27, %arg12 = %38, %arg13 = %c0_i32, %arg14 = %69, %arg15 = %74, %arg16 = %78, %arg17 = %82, %arg18 = %66, %arg19 = %71, %arg20 = %75, %arg21 = %79) -> (tensor<256x256xf32, #mma>, tensor<256x128x!tt.ptr<i8>, #blocked>, tensor<128x256x!tt.ptr<i8>, #blocked1>, i32, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>, !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>, !ttg.memdesc<256x128xi8, #shared, #smem, mutable, 2x256x128>, !ttg.memdesc<128x256xi8, #shared1, #smem, mutable, 2x128x256>)  : i32 {
      %106 = ttg.async_wait %arg14, %arg15, %arg16, %arg17 {num = 0 : i32}
      %107 = tt.addptr %arg11, %cst : tensor<256x128x!tt.ptr<i8>, #blocked>, tensor<256x128xi32, #blocked>
      %108 = tt.addptr %arg12, %cst_0 : tensor<128x256x!tt.ptr<i8>, #blocked1>, tensor<128x256xi32, #blocked1>
      %109 = arith.addi %arg13, %c1_i32 : i32
      %110 = arith.cmpi slt, %109, %c2_i32 : i32
      %111 = arith.select %110, %109, %c0_i32 : i32
      %112 = arith.addi %arg9, %c1_i32 : i32
      %113 = arith.muli %112, %c256_i32 : i32
      %114 = tt.splat %113 : i32 -> tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked2}>>
      %115 = arith.addi %114, %7 : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked2}>>
      %116 = tt.expand_dims %115 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked2}>> -> tensor<1x256xi32, #blocked2>
      %117 = tt.broadcast %116 : tensor<1x256xi32, #blocked2> -> tensor<8x256xi32, #blocked2>
      %118 = tt.addptr %49, %117 : tensor<8x256x!tt.ptr<i8>, #blocked2>, tensor<8x256xi32, #blocked2>
      %119 = ttg.memdesc_index %60[%111] : !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable> -> !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>
      %120 = ttg.async_copy_global_to_local %118, %119 : tensor<8x256x!tt.ptr<i8>, #blocked2> -> <8x256xi8, #shared2, #smem, mutable, 2x8x256>
      %121 = ttg.async_commit_group tokens %120
      %122 = ttg.local_load %arg18 token %106 : !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256> -> tensor<8x256xi8, #linear>
      %123 = tt.reshape %122 : tensor<8x256xi8, #linear> -> tensor<8x1x4x16x2x2x1xi8, #linear1>
      %124 = tt.trans %123 {order = array<i32: 0, 5, 3, 1, 4, 2, 6>} : tensor<8x1x4x16x2x2x1xi8, #linear1> -> tensor<8x2x16x1x2x4x1xi8, #linear2>
      %125 = tt.reshape %124 : tensor<8x2x16x1x2x4x1xi8, #linear2> -> tensor<256x8xi8, #linear3>
      %126 = tt.addptr %57, %117 : tensor<8x256x!tt.ptr<i8>, #blocked2>, tensor<8x256xi32, #blocked2>
      %127 = ttg.memdesc_index %61[%111] : !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable> -> !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>
      %128 = ttg.async_copy_global_to_local %126, %127 : tensor<8x256x!tt.ptr<i8>, #blocked2> -> <8x256xi8, #shared2, #smem, mutable, 2x8x256>
      %129 = ttg.async_commit_group tokens %128
      %130 = ttg.local_load %arg19 token %106 : !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256> -> tensor<8x256xi8, #linear4>
      %131 = tt.reshape %130 : tensor<8x256xi8, #linear4> -> tensor<8x1x4x16x2x2x1xi8, #linear5>
      %132 = tt.trans %131 {order = array<i32: 0, 5, 3, 1, 4, 2, 6>} : tensor<8x1x4x16x2x2x1xi8, #linear5> -> tensor<8x2x16x1x2x4x1xi8, #linear6>
      %133 = tt.reshape %132 : tensor<8x2x16x1x2x4x1xi8, #linear6> -> tensor<256x8xi8, #linear7>
      %134 = ttg.memdesc_index %58[%111] : !ttg.memdesc<2x256x128xi8, #shared, #smem, mutable> -> !ttg.memdesc<256x128xi8, #shared, #smem, mutable, 2x256x128>
      %135 = ttg.async_copy_global_to_local %107, %134 : tensor<256x128x!tt.ptr<i8>, #blocked> -> <256x128xi8, #shared, #smem, mutable, 2x256x128>
      %136 = ttg.async_commit_group tokens %135
      %137 = ttg.local_load %arg20 token %106 : !ttg.memdesc<256x128xi8, #shared, #smem, mutable, 2x256x128> -> tensor<256x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>
      %138 = ttg.memdesc_index %59[%111] : !ttg.memdesc<2x128x256xi8, #shared1, #smem, mutable> -> !ttg.memdesc<128x256xi8, #shared1, #smem, mutable, 2x128x256>
      %139 = ttg.async_copy_global_to_local %108, %138 : tensor<128x256x!tt.ptr<i8>, #blocked1> -> <128x256xi8, #shared1, #smem, mutable, 2x128x256>
      %140 = ttg.async_commit_group tokens %139
      %141 = ttg.local_load %arg21 token %106 : !ttg.memdesc<128x256xi8, #shared1, #smem, mutable, 2x128x256> -> tensor<128x256xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
      %142 = tt.dot_scaled %137 scale %125, %141 scale %133, %arg10 lhs = e2m1 rhs = e2m1 {fastMath = false} : tensor<256x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<256x8xi8, #linear3> * tensor<128x256xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>, tensor<256x8xi8, #linear7> -> tensor<256x256xf32, #mma>
      scf.yield %142, %107, %108, %111, %121, %129, %136, %140, %119, %127, %134, %138 : tensor<256x256xf32, #mma>, tensor<256x128x!tt.ptr<i8>, #blocked>, tensor<128x256x!tt.ptr<i8>, #blocked1>, i32, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.async.token, !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>, !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256>, !ttg.memdesc<256x128xi8, #shared, #smem, mutable, 2x256x128>, !ttg.memdesc<128x256xi8, #shared1, #smem, mutable, 2x128x256>
    }
    %85 = arith.cmpi sge, %39, %c1_i32 : i32
    %86 = ttg.async_wait %84#4, %84#5, %84#6, %84#7 {num = 0 : i32}
    %87 = ttg.local_load %84#8 token %86 : !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256> -> tensor<8x256xi8, #linear>
    %88 = tt.reshape %87 : tensor<8x256xi8, #linear> -> tensor<8x1x4x16x2x2x1xi8, #linear1>
    %89 = tt.trans %88 {order = array<i32: 0, 5, 3, 1, 4, 2, 6>} : tensor<8x1x4x16x2x2x1xi8, #linear1> -> tensor<8x2x16x1x2x4x1xi8, #linear2>
    %90 = tt.reshape %89 : tensor<8x2x16x1x2x4x1xi8, #linear2> -> tensor<256x8xi8, #linear3>
    %91 = ttg.local_load %84#9 token %86 : !ttg.memdesc<8x256xi8, #shared2, #smem, mutable, 2x8x256> -> tensor<8x256xi8, #linear4>
    %92 = tt.reshape %91 : tensor<8x256xi8, #linear4> -> tensor<8x1x4x16x2x2x1xi8, #linear5>
    %93 = tt.trans %92 {order = array<i32: 0, 5, 3, 1, 4, 2, 6>} : tensor<8x1x4x16x2x2x1xi8, #linear5> -> tensor<8x2x16x1x2x4x1xi8, #linear6>
    %94 = tt.reshape %93 : tensor<8x2x16x1x2x4x1xi8, #linear6> -> tensor<256x8xi8, #linear7>
    %95 = ttg.local_load %84#10 token %86 : !ttg.memdesc<256x128xi8, #shared, #smem, mutable, 2x256x128> -> tensor<256x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>
    %96 = ttg.local_load %84#11 token %86 : !ttg.memdesc<128x256xi8, #shared1, #smem, mutable, 2x128x256> -> tensor<128x256xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
    %97 = scf.if %85 -> (tensor<256x256xf32, #mma>) {
      %106 = tt.dot_scaled %95 scale %90, %96 scale %94, %84#0 lhs = e2m1 rhs = e2m1 {fastMath = false} : tensor<256x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<256x8xi8, #linear3> * tensor<128x256xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>, tensor<256x8xi8, #linear7> -> tensor<256x256xf32, #mma>
      scf.yield %106 : tensor<256x256xf32, #mma>
    } else {
      scf.yield %84#0 : tensor<256x256xf32, #mma>
    }
    %98 = arith.select %85, %97, %84#0 : tensor<256x256xf32, #mma>
    ttg.local_dealloc %61 : !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable>
    ttg.local_dealloc %60 : !ttg.memdesc<2x8x256xi8, #shared2, #smem, mutable>
    ttg.local_dealloc %59 : !ttg.memdesc<2x128x256xi8, #shared1, #smem, mutable>
    ttg.local_dealloc %58 : !ttg.memdesc<2x256x128xi8, #shared, #smem, mutable>
    %99 = tt.splat %arg5 : i32 -> tensor<256x1xi32, #mma>
    %100 = arith.muli %18, %99 : tensor<256x1xi32, #mma>
    %101 = tt.splat %arg4 : !tt.ptr<f32> -> tensor<256x1x!tt.ptr<f32>, #mma>
    %102 = tt.addptr %101, %100 : tensor<256x1x!tt.ptr<f32>, #mma>, tensor<256x1xi32, #mma>
    %103 = tt.broadcast %102 : tensor<256x1x!tt.ptr<f32>, #mma> -> tensor<256x256x!tt.ptr<f32>, #mma>
    %104 = tt.broadcast %33 : tensor<1x256xi32, #mma> -> tensor<256x256xi32, #mma>
    %105 = tt.addptr %103, %104 : tensor<256x256x!tt.ptr<f32>, #mma>, tensor<256x256xi32, #mma>
    tt.store %105, %98 : tensor<256x256x!tt.ptr<f32>, #mma>
    tt.return
  }
}
