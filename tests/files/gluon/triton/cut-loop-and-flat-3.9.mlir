// A loop with a wait between two stages is cut, and so are the stages after it.
// The input and the expected output are Triton 3.9.0's.
// RUN: wavepong opt %s --rules 3.9 --tritonamdgpu-warp-pipeline
// SAME-OPS: cut-loop-and-flat-3.9.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 4], instrShape = [16, 16, 32], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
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
      %55 = arith.subi %c1_i32, %arg9 : i32
      %56 = ttg.memdesc_index %22[%55] : !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
      %57 = ttg.memdesc_index %23[%55] : !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
      %58 = tt.addptr %3, %arg7 : !tt.ptr<f16>, i32
      %59 = tt.addptr %arg1, %arg7 : !tt.ptr<f16>, i32
      %60 = amdg.buffer_load_to_local %58[%12] into %56 : !tt.ptr<f16>[tensor<256x64xi32, #blocked>]  -> <256x64xf16, #shared, #smem, mutable>
      %61 = amdg.buffer_load_to_local %59[%21] into %57 : !tt.ptr<f16>[tensor<64x256xi32, #blocked1>]  -> <64x256xf16, #shared1, #smem, mutable>
      %62 = ttg.async_commit_group
      %63 = ttg.memdesc_index %22[%arg9] : !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
      %64 = ttg.memdesc_index %23[%arg9] : !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
      %65 = ttg.memdesc_subslice %63[0, 0] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
      %66 = ttg.local_load %65 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %67 = ttg.memdesc_subslice %64[0, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
      %68 = ttg.local_load %67 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "read0", triton.warp_pipeline.priority = 1 : i32}
      %69 = tt.dot %66, %68, %arg8 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "dot0"}
      %70 = ttg.memdesc_subslice %63[0, 32] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
      %71 = ttg.local_load %70 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %72 = ttg.memdesc_subslice %64[32, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
      %73 = ttg.local_load %72 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "read1", triton.warp_pipeline.priority = 1 : i32}
      %74 = ttg.async_wait {num = 0 : i32}
      %75 = tt.dot %71, %73, %69 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "dot1"}
      scf.yield %75, %55 : tensor<256x256xf32, #mma>, i32
    }
    %31 = ttg.memdesc_index %22[%30#1] : !ttg.memdesc<2x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
    %32 = ttg.memdesc_index %23[%30#1] : !ttg.memdesc<2x64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x256xf16, #shared1, #smem, mutable>
    %33 = ttg.memdesc_subslice %31[0, 0] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
    %34 = ttg.local_load %33 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %35 = ttg.memdesc_subslice %32[0, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
    %36 = ttg.local_load %35 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    rocdl.sched.barrier none {triton.warp_pipeline.border = "last read", triton.warp_pipeline.priority = 1 : i32}
    %37 = tt.dot %34, %36, %30#0 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
    rocdl.sched.barrier none {triton.warp_pipeline.border = "last dot"}
    %38 = ttg.memdesc_subslice %31[0, 32] : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64>
    %39 = ttg.local_load %38 : !ttg.memdesc<256x32xf16, #shared, #smem, mutable, 256x64> -> tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %40 = ttg.memdesc_subslice %32[32, 0] : !ttg.memdesc<64x256xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256>
    %41 = ttg.local_load %40 : !ttg.memdesc<32x256xf16, #shared1, #smem, mutable, 64x256> -> tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    rocdl.sched.barrier none {triton.warp_pipeline.border = "last read", triton.warp_pipeline.priority = 1 : i32}
    %42 = tt.dot %39, %41, %37 : tensor<256x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x256xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<256x256xf32, #mma>
    rocdl.sched.barrier none {triton.warp_pipeline.border = "last dot"}
    %43 = arith.muli %1, %arg6 : i32
    %44 = tt.addptr %arg2, %43 : !tt.ptr<f16>, i32
    %45 = arith.truncf %42 : tensor<256x256xf32, #mma> to tensor<256x256xf16, #mma>
    %46 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %47 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %48 = tt.expand_dims %46 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %49 = tt.splat %arg6 : i32 -> tensor<256x1xi32, #mma>
    %50 = arith.muli %48, %49 : tensor<256x1xi32, #mma>
    %51 = tt.expand_dims %47 {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x256xi32, #mma>
    %52 = tt.broadcast %50 : tensor<256x1xi32, #mma> -> tensor<256x256xi32, #mma>
    %53 = tt.broadcast %51 : tensor<1x256xi32, #mma> -> tensor<256x256xi32, #mma>
    %54 = arith.addi %52, %53 : tensor<256x256xi32, #mma>
    amdg.buffer_store %45, %44[%54] : !tt.ptr<f16> -> tensor<256x256xf16, #mma>
    tt.return
  }
}
