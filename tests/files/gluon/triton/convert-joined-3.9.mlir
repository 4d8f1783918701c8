// The loop is joined to the flat pipeline after it, and a wait takes the place of one barrier.
// The input and the expected output are Triton 3.9.0's.
// RUN: wavepong opt %s --rules 3.9 --convert-warp-pipeline=gfx-arch=gfx950
// SAME-OPS: convert-joined-3.9.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 4], instrShape = [16, 16, 32], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @double(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg3: i32 {tt.divisibility = 16 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c1_i32 = arith.constant 1 : i32
    %c64_i32 = arith.constant 64 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst = arith.constant dense<0.000000e+00> : tensor<256x256xf32, #mma>
    %c256_i32 = arith.constant 256 : i32
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = arith.muli %1, %arg4 : i32
    %3 = tt.addptr %arg0, %2 : !tt.ptr<f16>, i32
    %4 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %5 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %6 = tt.expand_dims %4 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<256x1xi32, #blocked>
    %7 = tt.splat %arg4 : i32 -> tensor<256x1xi32, #blocked>
    %8 = arith.muli %6, %7 : tensor<256x1xi32, #blocked>
    %9 = tt.expand_dims %5 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %10 = tt.broadcast %8 : tensor<256x1xi32, #blocked> -> tensor<256x64xi32, #blocked>
    %11 = tt.broadcast %9 : tensor<1x64xi32, #blocked> -> tensor<256x64xi32, #blocked>
    %12 = arith.addi %10, %11 : tensor<256x64xi32, #blocked>
    %13 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %14 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %15 = tt.expand_dims %13 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<64x1xi32, #blocked1>
    %16 = tt.expand_dims %14 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x256xi32, #blocked1>
    %17 = tt.splat %arg5 : i32 -> tensor<1x256xi32, #blocked1>
    %18 = arith.muli %16, %17 : tensor<1x256xi32, #blocked1>
    %19 = tt.broadcast %15 : tensor<64x1xi32, #blocked1> -> tensor<64x256xi32, #blocked1>
    %20 = tt.broadcast %18 : tensor<1x256xi32, #blocked1> -> tensor<64x256xi32, #blocked1>
    %21 = arith.addi %19, %20 : tensor<64x256xi32, #blocked1>
    %22 = ttg.local_alloc : () -> !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable>
    %23 = ttg.local_alloc : () -> !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable>
    %24 = ttg.memdesc_index %22[%c0_i32] : !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
    %25 = ttg.memdesc_index %23[%c0_i32] : !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
    %26 = amdg.buffer_load_to_local %3[%12] into %24 : !tt.ptr<f16>[tensor<256x64xi32, #blocked>]  -> <256x64xf16, #shared, #smem, mutable>
    %27 = amdg.buffer_load_to_local %arg1[%21] into %25 : !tt.ptr<f16>[tensor<64x256xi32, #blocked1>]  -> <64x256xf16, #shared1, #smem, mutable>
    %28 = ttg.async_commit_group
    %29 = ttg.async_wait {num = 0 : i32}
    %30:2 = scf.for %arg7 = %c64_i32 to %arg3 step %c64_i32 iter_args(%arg8 = %cst, %arg9 = %c0_i32) -> (tensor<256x256xf32, #mma>, i32)  : i32 {
      %47:5 = scf.execute_region -> (i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>, tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>) no_inline {
        %52 = arith.subi %c1_i32, %arg9 : i32
        %53 = ttg.memdesc_index %22[%52] : !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
        %54 = ttg.memdesc_index %23[%52] : !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
        %55 = tt.addptr %3, %arg7 : !tt.ptr<f16>, i32
        %56 = tt.addptr %arg1, %arg7 : !tt.ptr<f16>, i32
        %57 = amdg.buffer_load_to_local %55[%12] into %53 : !tt.ptr<f16>[tensor<256x64xi32, #blocked>]  -> <256x64xf16, #shared, #smem, mutable>
        %58 = amdg.buffer_load_to_local %56[%21] into %54 : !tt.ptr<f16>[tensor<64x256xi32, #blocked1>]  -> <64x256xf16, #shared1, #smem, mutable>
        %59 = ttg.async_commit_group
        %60 = ttg.memdesc_index %22[%arg9] : !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
        %61 = ttg.memdesc_index %23[%arg9] : !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
        %62 = ttg.memdesc_subslice %60[0, 0] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
        %63 = ttg.local_load %62 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
        %64 = ttg.memdesc_subslice %61[0, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
        %65 = ttg.local_load %64 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
        scf.yield %52, %60, %61, %63, %65 : i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>, tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "read0"}
      %48 = scf.execute_region -> tensor<256x256xf32, #mma> no_inline {
        %52 = tt.dot %47#3, %47#4, %arg8 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
        scf.yield %52 : tensor<256x256xf32, #mma>
      } {triton.warp_pipeline.stage = "dot0"}
      %49:2 = scf.execute_region -> (tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>) no_inline {
        %52 = ttg.memdesc_subslice %47#1[0, 32] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
        %53 = ttg.local_load %52 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
        %54 = ttg.memdesc_subslice %47#2[32, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
        %55 = ttg.local_load %54 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
        scf.yield %53, %55 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "read1"}
      %50 = ttg.async_wait {num = 0 : i32}
      %51 = scf.execute_region -> tensor<256x256xf32, #mma> no_inline {
        %52 = tt.dot %49#0, %49#1, %48 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
        scf.yield %52 : tensor<256x256xf32, #mma>
      } {triton.warp_pipeline.stage = "dot1"}
      scf.yield %51, %47#0 : tensor<256x256xf32, #mma>, i32
    } {triton.warp_pipeline.pipelined_for}
    %31:4 = scf.execute_region -> (!ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>, tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>) no_inline {
      %47 = ttg.memdesc_index %22[%30#1] : !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
      %48 = ttg.memdesc_index %23[%30#1] : !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
      %49 = ttg.memdesc_subslice %47[0, 0] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
      %50 = ttg.local_load %49 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %51 = ttg.memdesc_subslice %48[0, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
      %52 = ttg.local_load %51 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      scf.yield %47, %48, %50, %52 : !ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>, tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "last read"}
    %32 = scf.execute_region -> tensor<256x256xf32, #mma> no_inline {
      %47 = tt.dot %31#2, %31#3, %30#0 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %47 : tensor<256x256xf32, #mma>
    } {triton.warp_pipeline.stage = "last dot"}
    %33:2 = scf.execute_region -> (tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>) no_inline {
      %47 = ttg.memdesc_subslice %31#0[0, 32] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
      %48 = ttg.local_load %47 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %49 = ttg.memdesc_subslice %31#1[32, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
      %50 = ttg.local_load %49 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      scf.yield %48, %50 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>, tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "last read"}
    %34 = scf.execute_region -> tensor<256x256xf32, #mma> no_inline {
      %47 = tt.dot %33#0, %33#1, %32 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      scf.yield %47 : tensor<256x256xf32, #mma>
    } {triton.warp_pipeline.stage = "last dot"}
    %35 = arith.muli %1, %arg6 : i32
    %36 = tt.addptr %arg2, %35 : !tt.ptr<f16>, i32
    %37 = arith.truncf %34 : tensor<256x256xf32, #mma> to tensor<256x256xf16, #mma>
    %38 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %39 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %40 = tt.expand_dims %38 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %41 = tt.splat %arg6 : i32 -> tensor<256x1xi32, #mma>
    %42 = arith.muli %40, %41 : tensor<256x1xi32, #mma>
    %43 = tt.expand_dims %39 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x256xi32, #mma>
    %44 = tt.broadcast %42 : tensor<256x1xi32, #mma> -> tensor<256x256xi32, #mma>
    %45 = tt.broadcast %43 : tensor<1x256xi32, #mma> -> tensor<256x256xi32, #mma>
    %46 = arith.addi %44, %45 : tensor<256x256xi32, #mma>
    amdg.buffer_store %37, %36[%46] : !tt.ptr<f16> -> tensor<256x256xf16, #mma>
    tt.return
  }
}
