// Neither operand is contiguous along K, so both are transposed.
// The input and the expected output are Triton 3.5.1's.
// RUN: wavepong opt %s --rules 3.5 --tritonamdgpu-in-thread-transpose
// SAME-OPS: a-and-b-3.5.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [32, 2], warpsPerCTA = [1, 8], order = [0, 1]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 16], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [4, 2], instrShape = [32, 32], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
#shared1 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @gemm(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg2: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg3: i32 {tt.divisibility = 16 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c256_i32 = arith.constant 256 : i32
    %c128_i32 = arith.constant 128 : i32
    %c64_i32 = arith.constant 64 : i32
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %c63_i32 = arith.constant 63 : i32
    %cst = arith.constant dense<0.000000e+00> : tensor<256x128xf32, #mma>
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %3 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %4 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %5 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %6 = arith.addi %4, %2 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %7 = arith.addi %5, %3 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %8 = tt.get_program_id y : i32
    %9 = arith.muli %8, %c128_i32 : i32
    %10 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %11 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %12 = tt.splat %9 : i32 -> tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %13 = tt.splat %9 : i32 -> tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %14 = arith.addi %12, %10 : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %15 = arith.addi %13, %11 : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %16 = tt.expand_dims %6 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<256x1xi32, #blocked>
    %17 = tt.expand_dims %7 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %18 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %19 = tt.expand_dims %18 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %20 = tt.splat %arg6 : i32 -> tensor<1x64xi32, #blocked>
    %21 = arith.muli %19, %20 : tensor<1x64xi32, #blocked>
    %22 = tt.broadcast %16 : tensor<256x1xi32, #blocked> -> tensor<256x64xi32, #blocked>
    %23 = tt.broadcast %21 : tensor<1x64xi32, #blocked> -> tensor<256x64xi32, #blocked>
    %24 = arith.addi %22, %23 : tensor<256x64xi32, #blocked>
    %25 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x64x!tt.ptr<f16>, #blocked>
    %26 = tt.addptr %25, %24 : tensor<256x64x!tt.ptr<f16>, #blocked>, tensor<256x64xi32, #blocked>
    %27 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %28 = tt.expand_dims %27 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<64x1xi32, #blocked1>
    %29 = tt.splat %arg7 : i32 -> tensor<64x1xi32, #blocked1>
    %30 = arith.muli %28, %29 : tensor<64x1xi32, #blocked1>
    %31 = tt.expand_dims %14 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x128xi32, #mma>
    %32 = tt.expand_dims %15 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x128xi32, #blocked1>
    %33 = tt.broadcast %30 : tensor<64x1xi32, #blocked1> -> tensor<64x128xi32, #blocked1>
    %34 = tt.broadcast %32 : tensor<1x128xi32, #blocked1> -> tensor<64x128xi32, #blocked1>
    %35 = arith.addi %33, %34 : tensor<64x128xi32, #blocked1>
    %36 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<64x128x!tt.ptr<f16>, #blocked1>
    %37 = tt.addptr %36, %35 : tensor<64x128x!tt.ptr<f16>, #blocked1>, tensor<64x128xi32, #blocked1>
    %38 = arith.addi %arg5, %c63_i32 : i32
    %39 = arith.divsi %38, %c64_i32 : i32
    %40 = arith.muli %arg6, %c64_i32 : i32
    %41 = tt.splat %40 : i32 -> tensor<256x64xi32, #blocked>
    %42 = arith.muli %arg7, %c64_i32 : i32
    %43 = tt.splat %42 : i32 -> tensor<64x128xi32, #blocked1>
    %44 = ttg.local_alloc : () -> !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable>
    %45 = ttg.local_alloc : () -> !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable>
    %46 = arith.cmpi sgt, %39, %c0_i32 : i32
    %47 = tt.splat %46 : i1 -> tensor<256x64xi1, #blocked>
    %48 = tt.load %26, %47 {amd.pipeliner_part = "prologue"} : tensor<256x64x!tt.ptr<f16>, #blocked>
    %49 = tt.splat %46 : i1 -> tensor<64x128xi1, #blocked1>
    %50 = tt.load %37, %49 {amd.pipeliner_part = "prologue"} : tensor<64x128x!tt.ptr<f16>, #blocked1>
    %51 = ttg.memdesc_index %44[%c0_i32] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
    ttg.local_store %48, %51 : tensor<256x64xf16, #blocked> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
    %52 = ttg.memdesc_index %45[%c0_i32] : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128>
    ttg.local_store %50, %52 : tensor<64x128xf16, #blocked1> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128>
    %53 = arith.subi %39, %c1_i32 : i32
    %54:6 = scf.for %arg9 = %c0_i32 to %53 step %c1_i32 iter_args(%arg10 = %cst, %arg11 = %26, %arg12 = %37, %arg13 = %c0_i32, %arg14 = %51, %arg15 = %52) -> (tensor<256x128xf32, #mma>, tensor<256x64x!tt.ptr<f16>, #blocked>, tensor<64x128x!tt.ptr<f16>, #blocked1>, i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>, !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128>)  : i32 {
      %68 = tt.addptr %arg11, %41 : tensor<256x64x!tt.ptr<f16>, #blocked>, tensor<256x64xi32, #blocked>
      %69 = tt.addptr %arg12, %43 : tensor<64x128x!tt.ptr<f16>, #blocked1>, tensor<64x128xi32, #blocked1>
      %70 = tt.load %68 : tensor<256x64x!tt.ptr<f16>, #blocked>
      %71 = ttg.local_load %arg14 : !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
      %72 = tt.load %69 : tensor<64x128x!tt.ptr<f16>, #blocked1>
      %73 = ttg.local_load %arg15 : !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %74 = tt.dot %71, %73, %arg10 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x128xf32, #mma>
      %75 = arith.addi %arg13, %c1_i32 : i32
      %76 = arith.cmpi slt, %75, %c1_i32 : i32
      %77 = arith.select %76, %75, %c0_i32 : i32
      %78 = ttg.memdesc_index %44[%77] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
      ttg.local_store %70, %78 : tensor<256x64xf16, #blocked> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>
      %79 = ttg.memdesc_index %45[%77] : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128>
      ttg.local_store %72, %79 : tensor<64x128xf16, #blocked1> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128>
      scf.yield %74, %68, %69, %77, %78, %79 : tensor<256x128xf32, #mma>, tensor<256x64x!tt.ptr<f16>, #blocked>, tensor<64x128x!tt.ptr<f16>, #blocked1>, i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64>, !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128>
    }
    %55 = arith.cmpi sge, %39, %c1_i32 : i32
    %56 = ttg.local_load %54#4 : !ttg.memdesc<256x64xf16, #shared, #smem, mutable, 1x256x64> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %57 = ttg.local_load %54#5 : !ttg.memdesc<64x128xf16, #shared1, #smem, mutable, 1x64x128> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %58 = scf.if %55 -> (tensor<256x128xf32, #mma>) {
      %68 = tt.dot %56, %57, %54#0 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x128xf32, #mma>
      scf.yield %68 : tensor<256x128xf32, #mma>
    } else {
      scf.yield %54#0 : tensor<256x128xf32, #mma>
    }
    %59 = arith.select %55, %58, %54#0 : tensor<256x128xf32, #mma>
    ttg.local_dealloc %45 : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable>
    ttg.local_dealloc %44 : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable>
    %60 = tt.splat %arg8 : i32 -> tensor<256x1xi32, #mma>
    %61 = arith.muli %17, %60 : tensor<256x1xi32, #mma>
    %62 = tt.splat %arg2 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #mma>
    %63 = tt.addptr %62, %61 : tensor<256x1x!tt.ptr<f16>, #mma>, tensor<256x1xi32, #mma>
    %64 = tt.broadcast %63 : tensor<256x1x!tt.ptr<f16>, #mma> -> tensor<256x128x!tt.ptr<f16>, #mma>
    %65 = tt.broadcast %31 : tensor<1x128xi32, #mma> -> tensor<256x128xi32, #mma>
    %66 = tt.addptr %64, %65 : tensor<256x128x!tt.ptr<f16>, #mma>, tensor<256x128xi32, #mma>
    %67 = arith.truncf %59 : tensor<256x128xf32, #mma> to tensor<256x128xf16, #mma>
    tt.store %66, %67 : tensor<256x128x!tt.ptr<f16>, #mma>
    tt.return
  }
}
