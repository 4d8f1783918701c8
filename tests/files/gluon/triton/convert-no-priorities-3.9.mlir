// With no priority in any stage there is no `s_setprio`.
// The input and the expected output are Triton 3.9.0's.
// RUN: wavepong opt %s --rules 3.9 --convert-warp-pipeline=gfx-arch=gfx950
// SAME-OPS: convert-no-priorities-3.9.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 16], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [16, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#linear = #ttg.linear<{register = [[0, 4], [32, 0], [64, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 1], [0, 2]], warp = [[0, 0], [0, 0], [16, 0]], block = []}>
#linear1 = #ttg.linear<{register = [[0, 4], [64, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 1], [0, 2]], warp = [[16, 0], [32, 0], [0, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 4], instrShape = [16, 16, 128], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 16, perPhase = 1, maxPhase = 8, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 16, perPhase = 1, maxPhase = 8, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @scaled(%arg0: !tt.ptr<i8> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i8> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: !tt.ptr<i8> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg3: !tt.ptr<i8> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg4: !tt.ptr<f32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c8_i32 = arith.constant 8 : i32
    %c128_i32 = arith.constant 128 : i32
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %c256_i32 = arith.constant 256 : i32
    %cst = arith.constant dense<0.000000e+00> : tensor<128x128xf32, #mma>
    %c32_i32 = arith.constant 32 : i32
    %0 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %1 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %2 = tt.expand_dims %0 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<128x1xi32, #blocked>
    %3 = tt.splat %arg7 : i32 -> tensor<128x1xi32, #blocked>
    %4 = arith.muli %2, %3 : tensor<128x1xi32, #blocked>
    %5 = tt.expand_dims %1 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x128xi32, #blocked>
    %6 = tt.broadcast %4 : tensor<128x1xi32, #blocked> -> tensor<128x128xi32, #blocked>
    %7 = tt.broadcast %5 : tensor<1x128xi32, #blocked> -> tensor<128x128xi32, #blocked>
    %8 = arith.addi %6, %7 : tensor<128x128xi32, #blocked>
    %9 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %10 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %11 = tt.expand_dims %9 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<128x1xi32, #blocked1>
    %12 = tt.expand_dims %10 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x128xi32, #blocked1>
    %13 = tt.splat %arg8 : i32 -> tensor<1x128xi32, #blocked1>
    %14 = arith.muli %12, %13 : tensor<1x128xi32, #blocked1>
    %15 = tt.broadcast %11 : tensor<128x1xi32, #blocked1> -> tensor<128x128xi32, #blocked1>
    %16 = tt.broadcast %14 : tensor<1x128xi32, #blocked1> -> tensor<128x128xi32, #blocked1>
    %17 = arith.addi %15, %16 : tensor<128x128xi32, #blocked1>
    %18 = arith.divsi %arg6, %c32_i32 : i32
    %19 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #linear}>>
    %20 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %21 = tt.expand_dims %19 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #linear}>> -> tensor<128x1xi32, #linear>
    %22 = tt.splat %18 : i32 -> tensor<128x1xi32, #linear>
    %23 = arith.muli %21, %22 : tensor<128x1xi32, #linear>
    %24 = tt.expand_dims %20 {axis = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 0, parent = #linear}>> -> tensor<1x8xi32, #linear>
    %25 = tt.broadcast %23 : tensor<128x1xi32, #linear> -> tensor<128x8xi32, #linear>
    %26 = tt.broadcast %24 : tensor<1x8xi32, #linear> -> tensor<128x8xi32, #linear>
    %27 = arith.addi %25, %26 : tensor<128x8xi32, #linear>
    %28 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #linear1}>>
    %29 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 0, parent = #linear1}>>
    %30 = tt.expand_dims %28 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #linear1}>> -> tensor<128x1xi32, #linear1>
    %31 = tt.splat %18 : i32 -> tensor<128x1xi32, #linear1>
    %32 = arith.muli %30, %31 : tensor<128x1xi32, #linear1>
    %33 = tt.expand_dims %29 {axis = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 0, parent = #linear1}>> -> tensor<1x8xi32, #linear1>
    %34 = tt.broadcast %32 : tensor<128x1xi32, #linear1> -> tensor<128x8xi32, #linear1>
    %35 = tt.broadcast %33 : tensor<1x8xi32, #linear1> -> tensor<128x8xi32, #linear1>
    %36 = arith.addi %34, %35 : tensor<128x8xi32, #linear1>
    %37 = ttg.local_alloc : () -> !ttg.memdesc<128x128xi8, #shared, #smem, mutable>
    %38 = ttg.local_alloc : () -> !ttg.memdesc<128x128xi8, #shared1, #smem, mutable>
    %39 = arith.divsi %arg6, %c256_i32 : i32
    %40 = scf.for %arg9 = %c0_i32 to %39 step %c1_i32 iter_args(%arg10 = %cst) -> (tensor<128x128xf32, #mma>)  : i32 {
      %50:2 = scf.execute_region -> (tensor<128x8xi8, #linear>, tensor<128x8xi8, #linear1>) no_inline {
        %53 = arith.muli %arg9, %c128_i32 : i32
        %54 = tt.addptr %arg0, %53 : !tt.ptr<i8>, i32
        %55 = amdg.buffer_load %54[%8] : !tt.ptr<i8> -> tensor<128x128xi8, #blocked>
        ttg.local_store %55, %37 : tensor<128x128xi8, #blocked> -> !ttg.memdesc<128x128xi8, #shared, #smem, mutable>
        %56 = tt.addptr %arg1, %53 : !tt.ptr<i8>, i32
        %57 = amdg.buffer_load %56[%17] : !tt.ptr<i8> -> tensor<128x128xi8, #blocked1>
        ttg.local_store %57, %38 : tensor<128x128xi8, #blocked1> -> !ttg.memdesc<128x128xi8, #shared1, #smem, mutable>
        %58 = arith.muli %arg9, %c8_i32 : i32
        %59 = tt.addptr %arg2, %58 : !tt.ptr<i8>, i32
        %60 = amdg.buffer_load %59[%27] : !tt.ptr<i8> -> tensor<128x8xi8, #linear>
        %61 = tt.addptr %arg3, %58 : !tt.ptr<i8>, i32
        %62 = amdg.buffer_load %61[%36] : !tt.ptr<i8> -> tensor<128x8xi8, #linear1>
        scf.yield %60, %62 : tensor<128x8xi8, #linear>, tensor<128x8xi8, #linear1>
      } {triton.warp_pipeline.stage = "fill"}
      scf.execute_region no_inline {
        rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
        scf.yield
      } {triton.warp_pipeline.stage = "gap"}
      %51:2 = scf.execute_region -> (tensor<128x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<128x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>) no_inline {
        %53 = ttg.local_load %37 : !ttg.memdesc<128x128xi8, #shared, #smem, mutable> -> tensor<128x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>
        %54 = ttg.local_load %38 : !ttg.memdesc<128x128xi8, #shared1, #smem, mutable> -> tensor<128x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
        scf.yield %53, %54 : tensor<128x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<128x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
      } {triton.warp_pipeline.stage = "read"}
      %52 = scf.execute_region -> tensor<128x128xf32, #mma> no_inline {
        %53 = tt.dot_scaled %51#0 scale %50#0, %51#1 scale %50#1, %arg10 lhs = e2m1 rhs = e2m1 {fastMath = false} : tensor<128x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<128x8xi8, #linear> * tensor<128x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>, tensor<128x8xi8, #linear1> -> tensor<128x128xf32, #mma>
        scf.yield %53 : tensor<128x128xf32, #mma>
      } {triton.warp_pipeline.stage = "dot"}
      scf.yield %52 : tensor<128x128xf32, #mma>
    } {triton.warp_pipeline.pipelined_for}
    %41 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %42 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %43 = tt.expand_dims %41 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<128x1xi32, #mma>
    %44 = tt.splat %arg5 : i32 -> tensor<128x1xi32, #mma>
    %45 = arith.muli %43, %44 : tensor<128x1xi32, #mma>
    %46 = tt.expand_dims %42 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x128xi32, #mma>
    %47 = tt.broadcast %45 : tensor<128x1xi32, #mma> -> tensor<128x128xi32, #mma>
    %48 = tt.broadcast %46 : tensor<1x128xi32, #mma> -> tensor<128x128xi32, #mma>
    %49 = arith.addi %47, %48 : tensor<128x128xi32, #mma>
    amdg.buffer_store %40, %arg4[%49] : !tt.ptr<f32> -> tensor<128x128xf32, #mma>
    tt.return
  }
}
