// From 3.8, a mask that varies with the loop declines it. The input is Triton 3.8.0's, which leaves it as it is.
// RUN: wavepong opt %s --rules 3.8 --tritonamdgpu-block-pingpong=num-stages=2
// SAME-OPS: %s
// RUN: wavepong opt %s --rules 3.7 --tritonamdgpu-block-pingpong=num-stages=2
// CHECK: setprio

#blocked = #ttg.blocked<{sizePerThread = [2, 8], threadsPerWarp = [4, 16], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#linear = #ttg.linear<{register = [[1, 0], [0, 1], [0, 2], [0, 4]], lane = [[0, 8], [0, 16], [0, 32], [0, 64], [2, 0], [4, 0]], warp = [[8, 0], [16, 0], [32, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [4, 2], instrShape = [16, 16, 16], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [1, 0]}>
#shared1 = #ttg.amd_rotating_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @ragged(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: !tt.ptr<f32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg3: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<0.000000e+00> : tensor<64x128xf16, #blocked>
    %c63_i32 = arith.constant 63 : i32
    %c1_i32 = arith.constant 1 : i32
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<256x128xf32, #mma>
    %c0_i32 = arith.constant 0 : i32
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<256x64xf16, #blocked1>
    %c127_i32 = arith.constant 127 : i32
    %c256_i32 = arith.constant 256 : i32
    %c128_i32 = arith.constant 128 : i32
    %c64_i32 = arith.constant 64 : i32
    %cst_2 = arith.constant dense<64> : tensor<256x64xi32, #blocked1>
    %cst_3 = arith.constant dense<0.000000e+00> : tensor<128xf32, #ttg.slice<{dim = 0, parent = #mma}>>
    %0 = arith.addi %arg5, %c127_i32 : i32
    %1 = arith.divsi %0, %c128_i32 : i32
    %2 = tt.get_program_id x : i32
    %3 = arith.divsi %2, %1 : i32
    %4 = arith.muli %3, %c256_i32 : i32
    %5 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %6 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %7 = tt.splat %4 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %8 = tt.splat %4 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %9 = arith.addi %7, %5 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %10 = arith.addi %8, %6 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %11 = arith.remsi %2, %1 : i32
    %12 = arith.muli %11, %c128_i32 : i32
    %13 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %14 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %15 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %16 = tt.splat %12 : i32 -> tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %17 = tt.splat %12 : i32 -> tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %18 = tt.splat %12 : i32 -> tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %19 = arith.addi %16, %13 : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %20 = arith.addi %17, %14 : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %21 = arith.addi %18, %15 : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %22 = tt.splat %arg4 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %23 = arith.remsi %9, %22 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %24 = tt.expand_dims %23 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<256x1xi32, #blocked1>
    %25 = tt.splat %arg6 : i32 -> tensor<256x1xi32, #blocked1>
    %26 = arith.muli %24, %25 : tensor<256x1xi32, #blocked1>
    %27 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #blocked1>
    %28 = tt.addptr %27, %26 : tensor<256x1x!tt.ptr<f16>, #blocked1>, tensor<256x1xi32, #blocked1>
    %29 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %30 = tt.expand_dims %29 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x64xi32, #blocked1>
    %31 = tt.broadcast %28 : tensor<256x1x!tt.ptr<f16>, #blocked1> -> tensor<256x64x!tt.ptr<f16>, #blocked1>
    %32 = tt.broadcast %30 : tensor<1x64xi32, #blocked1> -> tensor<256x64xi32, #blocked1>
    %33 = tt.addptr %31, %32 : tensor<256x64x!tt.ptr<f16>, #blocked1>, tensor<256x64xi32, #blocked1>
    %34 = arith.cmpi sgt, %arg6, %c0_i32 : i32
    %35 = tt.splat %34 : i1 -> tensor<256x64xi1, #blocked1>
    %36 = tt.splat %arg6 : i32 -> tensor<1x64xi32, #blocked1>
    %37 = arith.cmpi slt, %30, %36 : tensor<1x64xi32, #blocked1>
    %38 = tt.broadcast %37 : tensor<1x64xi1, #blocked1> -> tensor<256x64xi1, #blocked1>
    %39 = arith.andi %35, %38 : tensor<256x64xi1, #blocked1>
    %40 = tt.load %33, %39, %cst_1 {amd.pipeliner_part = "prologue"} : tensor<256x64x!tt.ptr<f16>, #blocked1>
    %41 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %42 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %43 = tt.expand_dims %41 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<64x1xi32, #blocked>
    %44 = tt.expand_dims %42 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<64x1xi32, #blocked>
    %45 = tt.splat %arg5 : i32 -> tensor<64x1xi32, #blocked>
    %46 = arith.muli %43, %45 : tensor<64x1xi32, #blocked>
    %47 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<64x1x!tt.ptr<f16>, #blocked>
    %48 = tt.addptr %47, %46 : tensor<64x1x!tt.ptr<f16>, #blocked>, tensor<64x1xi32, #blocked>
    %49 = tt.splat %arg5 : i32 -> tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %50 = tt.splat %arg5 : i32 -> tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %51 = arith.remsi %20, %49 : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %52 = tt.expand_dims %51 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x128xi32, #blocked>
    %53 = tt.broadcast %48 : tensor<64x1x!tt.ptr<f16>, #blocked> -> tensor<64x128x!tt.ptr<f16>, #blocked>
    %54 = tt.broadcast %52 : tensor<1x128xi32, #blocked> -> tensor<64x128xi32, #blocked>
    %55 = tt.addptr %53, %54 : tensor<64x128x!tt.ptr<f16>, #blocked>, tensor<64x128xi32, #blocked>
    %56 = tt.splat %34 : i1 -> tensor<64x128xi1, #blocked>
    %57 = tt.splat %arg6 : i32 -> tensor<64x1xi32, #blocked>
    %58 = arith.cmpi slt, %44, %57 : tensor<64x1xi32, #blocked>
    %59 = tt.broadcast %58 : tensor<64x1xi1, #blocked> -> tensor<64x128xi1, #blocked>
    %60 = arith.andi %56, %59 : tensor<64x128xi1, #blocked>
    %61 = tt.load %55, %60, %cst {amd.pipeliner_part = "prologue"} : tensor<64x128x!tt.ptr<f16>, #blocked>
    %62 = arith.muli %arg5, %c64_i32 : i32
    %63 = tt.splat %62 : i32 -> tensor<64x128xi32, #blocked>
    %64 = ttg.local_alloc : () -> !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable>
    %65 = ttg.local_alloc : () -> !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable>
    %66 = ttg.memdesc_index %64[%c0_i32] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
    ttg.local_store %40, %66 : tensor<256x64xf16, #blocked1> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
    %67 = ttg.memdesc_index %65[%c0_i32] : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
    %68 = amdg.in_thread_transpose %61 : tensor<64x128xf16, #blocked> -> tensor<64x128xf16, #linear>
    ttg.local_store %68, %67 : tensor<64x128xf16, #linear> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
    %69 = arith.subi %arg6, %c64_i32 : i32
    %70:6 = scf.for %arg7 = %c0_i32 to %69 step %c64_i32 iter_args(%arg8 = %cst_0, %arg9 = %33, %arg10 = %c0_i32, %arg11 = %66, %arg12 = %67, %arg13 = %55) -> (tensor<256x128xf32, #mma>, tensor<256x64x!tt.ptr<f16>, #blocked1>, i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>, tensor<64x128x!tt.ptr<f16>, #blocked>)  : i32 {
      %103 = tt.addptr %arg9, %cst_2 : tensor<256x64x!tt.ptr<f16>, #blocked1>, tensor<256x64xi32, #blocked1>
      %104 = tt.addptr %arg13, %63 : tensor<64x128x!tt.ptr<f16>, #blocked>, tensor<64x128xi32, #blocked>
      %105 = arith.addi %arg7, %c64_i32 : i32
      %106 = arith.subi %arg6, %105 : i32
      %107 = tt.splat %106 : i32 -> tensor<1x64xi32, #blocked1>
      %108 = arith.cmpi slt, %30, %107 : tensor<1x64xi32, #blocked1>
      %109 = tt.broadcast %108 : tensor<1x64xi1, #blocked1> -> tensor<256x64xi1, #blocked1>
      %110 = tt.load %103, %109, %cst_1 : tensor<256x64x!tt.ptr<f16>, #blocked1>
      %111 = ttg.local_load %arg11 : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
      %112 = tt.splat %106 : i32 -> tensor<64x1xi32, #blocked>
      %113 = arith.cmpi slt, %44, %112 : tensor<64x1xi32, #blocked>
      %114 = tt.broadcast %113 : tensor<64x1xi1, #blocked> -> tensor<64x128xi1, #blocked>
      %115 = tt.load %104, %114, %cst : tensor<64x128x!tt.ptr<f16>, #blocked>
      %116 = ttg.local_load %arg12 : !ttg.memdesc<64x128xf16, #shared1, #smem, mutable> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %117 = tt.dot %111, %116, %arg8, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x128xf32, #mma>
      %118 = arith.addi %arg10, %c1_i32 : i32
      %119 = arith.cmpi slt, %118, %c1_i32 : i32
      %120 = arith.select %119, %118, %c0_i32 : i32
      %121 = ttg.memdesc_index %64[%120] : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
      ttg.local_store %110, %121 : tensor<256x64xf16, #blocked1> -> !ttg.memdesc<256x64xf16, #shared, #smem, mutable>
      %122 = ttg.memdesc_index %65[%120] : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
      %123 = amdg.in_thread_transpose %115 : tensor<64x128xf16, #blocked> -> tensor<64x128xf16, #linear>
      ttg.local_store %123, %122 : tensor<64x128xf16, #linear> -> !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>
      scf.yield %117, %103, %120, %121, %122, %104 : tensor<256x128xf32, #mma>, tensor<256x64x!tt.ptr<f16>, #blocked1>, i32, !ttg.memdesc<256x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x128xf16, #shared1, #smem, mutable>, tensor<64x128x!tt.ptr<f16>, #blocked>
    }
    %71 = arith.addi %arg6, %c63_i32 : i32
    %72 = arith.divsi %71, %c64_i32 : i32
    %73 = arith.cmpi sge, %72, %c1_i32 : i32
    %74 = ttg.local_load %70#3 : !ttg.memdesc<256x64xf16, #shared, #smem, mutable> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %75 = ttg.local_load %70#4 : !ttg.memdesc<64x128xf16, #shared1, #smem, mutable> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %76 = scf.if %73 -> (tensor<256x128xf32, #mma>) {
      %103 = tt.dot %74, %75, %70#0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x128xf32, #mma>
      scf.yield %103 : tensor<256x128xf32, #mma>
    } else {
      scf.yield %70#0 : tensor<256x128xf32, #mma>
    }
    %77 = arith.select %73, %76, %70#0 : tensor<256x128xf32, #mma>
    ttg.local_dealloc %65 : !ttg.memdesc<1x64x128xf16, #shared1, #smem, mutable>
    ttg.local_dealloc %64 : !ttg.memdesc<1x256x64xf16, #shared, #smem, mutable>
    %78 = arith.cmpi slt, %21, %50 : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %79 = tt.splat %arg2 : !tt.ptr<f32> -> tensor<128x!tt.ptr<f32>, #ttg.slice<{dim = 0, parent = #mma}>>
    %80 = tt.addptr %79, %21 : tensor<128x!tt.ptr<f32>, #ttg.slice<{dim = 0, parent = #mma}>>, tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %81 = tt.load %80, %78, %cst_3 : tensor<128x!tt.ptr<f32>, #ttg.slice<{dim = 0, parent = #mma}>>
    %82 = tt.expand_dims %81 {axis = 0 : i32} : tensor<128xf32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x128xf32, #mma>
    %83 = tt.broadcast %82 : tensor<1x128xf32, #mma> -> tensor<256x128xf32, #mma>
    %84 = arith.addf %77, %83 : tensor<256x128xf32, #mma>
    %85 = arith.maxnumf %84, %cst_0 : tensor<256x128xf32, #mma>
    %86 = tt.expand_dims %10 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %87 = tt.splat %arg4 : i32 -> tensor<256x1xi32, #mma>
    %88 = arith.cmpi slt, %86, %87 : tensor<256x1xi32, #mma>
    %89 = tt.expand_dims %19 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x128xi32, #mma>
    %90 = tt.splat %arg5 : i32 -> tensor<1x128xi32, #mma>
    %91 = arith.cmpi slt, %89, %90 : tensor<1x128xi32, #mma>
    %92 = tt.broadcast %88 : tensor<256x1xi1, #mma> -> tensor<256x128xi1, #mma>
    %93 = tt.broadcast %91 : tensor<1x128xi1, #mma> -> tensor<256x128xi1, #mma>
    %94 = arith.andi %92, %93 : tensor<256x128xi1, #mma>
    %95 = tt.splat %arg5 : i32 -> tensor<256x1xi32, #mma>
    %96 = arith.muli %86, %95 : tensor<256x1xi32, #mma>
    %97 = tt.splat %arg3 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #mma>
    %98 = tt.addptr %97, %96 : tensor<256x1x!tt.ptr<f16>, #mma>, tensor<256x1xi32, #mma>
    %99 = tt.broadcast %98 : tensor<256x1x!tt.ptr<f16>, #mma> -> tensor<256x128x!tt.ptr<f16>, #mma>
    %100 = tt.broadcast %89 : tensor<1x128xi32, #mma> -> tensor<256x128xi32, #mma>
    %101 = tt.addptr %99, %100 : tensor<256x128x!tt.ptr<f16>, #mma>, tensor<256x128xi32, #mma>
    %102 = arith.truncf %85 : tensor<256x128xf32, #mma> to tensor<256x128xf16, #mma>
    tt.store %101, %102, %94 : tensor<256x128x!tt.ptr<f16>, #mma>
    tt.return
  }
}
