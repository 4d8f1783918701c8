// From 3.8, a memory cluster of chained dots ends with a fence.
// The input and the expected output are Triton 3.8.0's.
// RUN: wavepong opt %s --rules 3.8 --tritonamdgpu-block-pingpong=num-stages=4
// SAME-OPS: chained-dot-3.8.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [8, 1], instrShape = [32, 32, 8], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [0, 1]}>
#shared2 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @attention(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg3: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: f32) attributes {noinline = false} {
    %cst = arith.constant dense<0.000000e+00> : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<256x64xf32, #mma>
    %cst_1 = arith.constant dense<0xFF800000> : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %c64_i32 = arith.constant 64 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_2 = arith.constant 1.44269502 : f32
    %c256_i32 = arith.constant 256 : i32
    %c63_i32 = arith.constant 63 : i32
    %c192_i32 = arith.constant 192 : i32
    %c128_i32 = arith.constant 128 : i32
    %c3_i32 = arith.constant 3 : i32
    %c2_i32 = arith.constant 2 : i32
    %c1_i32 = arith.constant 1 : i32
    %cst_3 = arith.constant dense<4096> : tensor<64x64xi32, #blocked>
    %cst_4 = arith.constant dense<4096> : tensor<64x64xi32, #blocked1>
    %cst_5 = arith.constant dense<64> : tensor<64x1xi32, #blocked>
    %cst_6 = arith.constant dense<64> : tensor<1x64xi32, #blocked1>
    %cst_7 = arith.constant dense<64> : tensor<256x1xi32, #blocked>
    %cst_8 = arith.constant dense<64> : tensor<256x1xi32, #mma>
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c256_i32 : i32
    %2 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %3 = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %4 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %5 = tt.splat %1 : i32 -> tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %6 = arith.addi %4, %2 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %7 = arith.addi %5, %3 : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %8 = tt.expand_dims %6 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %9 = tt.expand_dims %7 {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<256x1xi32, #blocked>
    %10 = arith.muli %8, %cst_8 : tensor<256x1xi32, #mma>
    %11 = arith.muli %9, %cst_7 : tensor<256x1xi32, #blocked>
    %12 = tt.splat %arg0 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #blocked>
    %13 = tt.addptr %12, %11 : tensor<256x1x!tt.ptr<f16>, #blocked>, tensor<256x1xi32, #blocked>
    %14 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %15 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %16 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %17 = tt.expand_dims %14 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x64xi32, #mma>
    %18 = tt.expand_dims %15 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %19 = tt.expand_dims %16 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x64xi32, #blocked1>
    %20 = tt.broadcast %13 : tensor<256x1x!tt.ptr<f16>, #blocked> -> tensor<256x64x!tt.ptr<f16>, #blocked>
    %21 = tt.broadcast %17 : tensor<1x64xi32, #mma> -> tensor<256x64xi32, #mma>
    %22 = tt.broadcast %18 : tensor<1x64xi32, #blocked> -> tensor<256x64xi32, #blocked>
    %23 = tt.addptr %20, %22 : tensor<256x64x!tt.ptr<f16>, #blocked>, tensor<256x64xi32, #blocked>
    %24 = tt.load %23 : tensor<256x64x!tt.ptr<f16>, #blocked>
    %25 = ttg.local_alloc %24 : (tensor<256x64xf16, #blocked>) -> !ttg.memdesc<256x64xf16, #shared, #smem>
    %26 = ttg.local_load %25 : !ttg.memdesc<256x64xf16, #shared, #smem> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %27 = ttg.local_alloc %24 : (tensor<256x64xf16, #blocked>) -> !ttg.memdesc<256x64xf16, #shared, #smem>
    %28 = ttg.local_load %27 : !ttg.memdesc<256x64xf16, #shared, #smem> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %29 = ttg.local_alloc %24 : (tensor<256x64xf16, #blocked>) -> !ttg.memdesc<256x64xf16, #shared, #smem>
    %30 = ttg.local_load %29 : !ttg.memdesc<256x64xf16, #shared, #smem> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %31 = ttg.local_alloc %24 : (tensor<256x64xf16, #blocked>) -> !ttg.memdesc<256x64xf16, #shared, #smem>
    %32 = ttg.local_load %31 : !ttg.memdesc<256x64xf16, #shared, #smem> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %33 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %34 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %35 = tt.expand_dims %33 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<64x1xi32, #blocked1>
    %36 = tt.expand_dims %34 {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<64x1xi32, #blocked>
    %37 = tt.splat %arg1 : !tt.ptr<f16> -> tensor<64x1x!tt.ptr<f16>, #blocked1>
    %38 = tt.addptr %37, %35 : tensor<64x1x!tt.ptr<f16>, #blocked1>, tensor<64x1xi32, #blocked1>
    %39 = arith.muli %19, %cst_6 : tensor<1x64xi32, #blocked1>
    %40 = tt.broadcast %38 : tensor<64x1x!tt.ptr<f16>, #blocked1> -> tensor<64x64x!tt.ptr<f16>, #blocked1>
    %41 = tt.broadcast %39 : tensor<1x64xi32, #blocked1> -> tensor<64x64xi32, #blocked1>
    %42 = tt.addptr %40, %41 : tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64xi32, #blocked1>
    %43 = arith.cmpi sgt, %arg4, %c0_i32 : i32
    %44 = tt.splat %43 : i1 -> tensor<64x64xi1, #blocked1>
    %45 = tt.load %42, %44 {amd.pipeliner_part = "prologue"} : tensor<64x64x!tt.ptr<f16>, #blocked1>
    %46 = arith.muli %36, %cst_5 : tensor<64x1xi32, #blocked>
    %47 = tt.splat %arg2 : !tt.ptr<f16> -> tensor<64x1x!tt.ptr<f16>, #blocked>
    %48 = tt.addptr %47, %46 : tensor<64x1x!tt.ptr<f16>, #blocked>, tensor<64x1xi32, #blocked>
    %49 = tt.broadcast %48 : tensor<64x1x!tt.ptr<f16>, #blocked> -> tensor<64x64x!tt.ptr<f16>, #blocked>
    %50 = tt.broadcast %18 : tensor<1x64xi32, #blocked> -> tensor<64x64xi32, #blocked>
    %51 = tt.addptr %49, %50 : tensor<64x64x!tt.ptr<f16>, #blocked>, tensor<64x64xi32, #blocked>
    %52 = tt.splat %43 : i1 -> tensor<64x64xi1, #blocked>
    %53 = tt.load %51, %52 {amd.pipeliner_part = "prologue"} : tensor<64x64x!tt.ptr<f16>, #blocked>
    %54 = arith.mulf %arg5, %cst_2 : f32
    %55 = tt.splat %54 : f32 -> tensor<256x64xf32, #mma>
    %56 = ttg.local_alloc : () -> !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable>
    %57 = ttg.local_alloc : () -> !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable>
    %58 = arith.cmpi sgt, %arg4, %c64_i32 : i32
    %59 = ttg.memdesc_index %56[%c0_i32] : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    ttg.local_store %45, %59 : tensor<64x64xf16, #blocked1> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    %60 = tt.addptr %42, %cst_4 : tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64xi32, #blocked1>
    %61 = tt.splat %58 : i1 -> tensor<64x64xi1, #blocked1>
    %62 = tt.load %60, %61 {amd.pipeliner_part = "prologue"} : tensor<64x64x!tt.ptr<f16>, #blocked1>
    %63 = ttg.local_load %59 : !ttg.memdesc<64x64xf16, #shared1, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %64 = arith.cmpi sgt, %arg4, %c128_i32 : i32
    %65 = scf.if %43 -> (tensor<256x64xf32, #mma>) {
      %166 = tt.dot %32, %63, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %166 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %cst_0 : tensor<256x64xf32, #mma>
    }
    %66 = ttg.memdesc_index %56[%c0_i32] : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    ttg.local_store %62, %66 : tensor<64x64xf16, #blocked1> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    %67 = tt.addptr %60, %cst_4 : tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64xi32, #blocked1>
    %68 = tt.splat %64 : i1 -> tensor<64x64xi1, #blocked1>
    %69 = tt.load %67, %68 {amd.pipeliner_part = "prologue"} : tensor<64x64x!tt.ptr<f16>, #blocked1>
    %70 = arith.mulf %65, %55 : tensor<256x64xf32, #mma>
    %71 = "tt.reduce"(%70) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %166 = arith.maxnumf %arg6, %arg7 : f32
      tt.reduce.return %166 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %72 = arith.maxnumf %71, %cst_1 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %73 = tt.expand_dims %72 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %74 = tt.broadcast %73 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %75 = arith.subf %70, %74 : tensor<256x64xf32, #mma>
    %76 = math.exp2 %75 : tensor<256x64xf32, #mma>
    %77 = arith.subf %cst_1, %72 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %78 = math.exp2 %77 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %79 = ttg.memdesc_index %57[%c0_i32] : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    ttg.local_store %53, %79 : tensor<64x64xf16, #blocked> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    %80 = ttg.local_load %66 : !ttg.memdesc<64x64xf16, #shared1, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %81 = tt.addptr %51, %cst_3 : tensor<64x64x!tt.ptr<f16>, #blocked>, tensor<64x64xi32, #blocked>
    %82 = tt.splat %58 : i1 -> tensor<64x64xi1, #blocked>
    %83 = tt.load %81, %82 {amd.pipeliner_part = "prologue"} : tensor<64x64x!tt.ptr<f16>, #blocked>
    %84 = arith.subi %arg4, %c192_i32 : i32
    %85:12 = scf.for %arg6 = %c0_i32 to %84 step %c64_i32 iter_args(%arg7 = %72, %arg8 = %cst, %arg9 = %cst_0, %arg10 = %67, %arg11 = %81, %arg12 = %c0_i32, %arg13 = %80, %arg14 = %78, %arg15 = %76, %arg16 = %69, %arg17 = %79, %arg18 = %83) -> (tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64x!tt.ptr<f16>, #blocked>, i32, tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64xf16, #blocked1>, !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>, tensor<64x64xf16, #blocked>)  : i32 {
      %166 = tt.dot %30, %arg13, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      %167 = arith.mulf %arg8, %arg14 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %168 = "tt.reduce"(%arg15) <{axis = 1 : i32}> ({
      ^bb0(%arg19: f32, %arg20: f32):
        %196 = arith.addf %arg19, %arg20 : f32
        tt.reduce.return %196 : f32
      }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %169 = arith.addf %167, %168 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %170 = arith.truncf %arg15 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
      %171 = tt.expand_dims %arg14 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
      %172 = tt.broadcast %171 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
      %173 = arith.mulf %arg9, %172 : tensor<256x64xf32, #mma>
      %174 = ttg.convert_layout %170 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
      %175 = arith.addi %arg12, %c1_i32 : i32
      %176 = arith.cmpi slt, %175, %c1_i32 : i32
      %177 = arith.select %176, %175, %c0_i32 : i32
      %178 = ttg.memdesc_index %56[%177] : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
      ttg.local_store %arg16, %178 : tensor<64x64xf16, #blocked1> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
      %179 = ttg.local_load %arg17 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %180 = tt.addptr %arg10, %cst_4 : tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64xi32, #blocked1>
      %181 = tt.load %180 : tensor<64x64x!tt.ptr<f16>, #blocked1>
      %182 = tt.dot %174, %179, %173, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      %183 = arith.mulf %166, %55 : tensor<256x64xf32, #mma>
      %184 = "tt.reduce"(%183) <{axis = 1 : i32}> ({
      ^bb0(%arg19: f32, %arg20: f32):
        %196 = arith.maxnumf %arg19, %arg20 : f32
        tt.reduce.return %196 : f32
      }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %185 = arith.maxnumf %arg7, %184 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %186 = tt.expand_dims %185 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
      %187 = tt.broadcast %186 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
      %188 = arith.subf %183, %187 : tensor<256x64xf32, #mma>
      %189 = math.exp2 %188 : tensor<256x64xf32, #mma>
      %190 = arith.subf %arg7, %185 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %191 = math.exp2 %190 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %192 = ttg.memdesc_index %57[%arg12] : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
      ttg.local_store %arg18, %192 : tensor<64x64xf16, #blocked> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
      %193 = ttg.local_load %178 : !ttg.memdesc<64x64xf16, #shared1, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %194 = tt.addptr %arg11, %cst_3 : tensor<64x64x!tt.ptr<f16>, #blocked>, tensor<64x64xi32, #blocked>
      %195 = tt.load %194 : tensor<64x64x!tt.ptr<f16>, #blocked>
      scf.yield %185, %169, %182, %180, %194, %177, %193, %191, %189, %181, %192, %195 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64x!tt.ptr<f16>, #blocked>, i32, tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64xf16, #blocked1>, !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>, tensor<64x64xf16, #blocked>
    }
    %86 = arith.addi %arg4, %c63_i32 : i32
    %87 = arith.divsi %86, %c64_i32 : i32
    %88 = arith.cmpi sge, %87, %c1_i32 : i32
    %89 = arith.cmpi sge, %87, %c2_i32 : i32
    %90 = arith.cmpi sge, %87, %c3_i32 : i32
    %91 = scf.if %89 -> (tensor<256x64xf32, #mma>) {
      %166 = tt.dot %28, %85#6, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %166 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %cst_0 : tensor<256x64xf32, #mma>
    }
    %92 = arith.mulf %85#1, %85#7 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %93 = "tt.reduce"(%85#8) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %166 = arith.addf %arg6, %arg7 : f32
      tt.reduce.return %166 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %94 = arith.addf %92, %93 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %95 = arith.truncf %85#8 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    %96 = tt.expand_dims %85#7 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %97 = tt.broadcast %96 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %98 = arith.mulf %85#2, %97 : tensor<256x64xf32, #mma>
    %99 = ttg.convert_layout %95 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %100 = arith.addi %85#5, %c1_i32 : i32
    %101 = arith.cmpi slt, %100, %c1_i32 : i32
    %102 = arith.select %101, %100, %c0_i32 : i32
    %103 = ttg.memdesc_index %56[%102] : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    ttg.local_store %85#9, %103 : tensor<64x64xf16, #blocked1> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    %104 = ttg.local_load %85#10 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %105 = scf.if %88 -> (tensor<256x64xf32, #mma>) {
      %166 = tt.dot %99, %104, %98, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %166 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %98 : tensor<256x64xf32, #mma>
    }
    %106 = arith.mulf %91, %55 : tensor<256x64xf32, #mma>
    %107 = "tt.reduce"(%106) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %166 = arith.maxnumf %arg6, %arg7 : f32
      tt.reduce.return %166 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %108 = arith.maxnumf %85#0, %107 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %109 = tt.expand_dims %108 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %110 = tt.broadcast %109 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %111 = arith.subf %106, %110 : tensor<256x64xf32, #mma>
    %112 = math.exp2 %111 : tensor<256x64xf32, #mma>
    %113 = arith.subf %85#0, %108 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %114 = math.exp2 %113 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %115 = ttg.memdesc_index %57[%85#5] : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    ttg.local_store %85#11, %115 : tensor<64x64xf16, #blocked> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    %116 = ttg.local_load %103 : !ttg.memdesc<64x64xf16, #shared1, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %117 = tt.addptr %85#4, %cst_3 : tensor<64x64x!tt.ptr<f16>, #blocked>, tensor<64x64xi32, #blocked>
    %118 = tt.splat %90 : i1 -> tensor<64x64xi1, #blocked>
    %119 = tt.load %117, %118 : tensor<64x64x!tt.ptr<f16>, #blocked>
    %120 = arith.select %89, %108, %85#0 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %121 = arith.select %88, %94, %85#1 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %122 = arith.select %88, %105, %85#2 : tensor<256x64xf32, #mma>
    %123 = scf.if %90 -> (tensor<256x64xf32, #mma>) {
      %166 = tt.dot %26, %116, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %166 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %cst_0 : tensor<256x64xf32, #mma>
    }
    %124 = arith.mulf %121, %114 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %125 = "tt.reduce"(%112) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %166 = arith.addf %arg6, %arg7 : f32
      tt.reduce.return %166 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %126 = arith.addf %124, %125 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %127 = arith.truncf %112 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    %128 = tt.expand_dims %114 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %129 = tt.broadcast %128 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %130 = arith.mulf %122, %129 : tensor<256x64xf32, #mma>
    %131 = ttg.convert_layout %127 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %132 = ttg.local_load %115 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %133 = scf.if %89 -> (tensor<256x64xf32, #mma>) {
      %166 = tt.dot %131, %132, %130, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %166 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %130 : tensor<256x64xf32, #mma>
    }
    %134 = arith.mulf %123, %55 : tensor<256x64xf32, #mma>
    %135 = "tt.reduce"(%134) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %166 = arith.maxnumf %arg6, %arg7 : f32
      tt.reduce.return %166 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %136 = arith.maxnumf %120, %135 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %137 = tt.expand_dims %136 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %138 = tt.broadcast %137 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %139 = arith.subf %134, %138 : tensor<256x64xf32, #mma>
    %140 = math.exp2 %139 : tensor<256x64xf32, #mma>
    %141 = arith.subf %120, %136 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %142 = math.exp2 %141 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %143 = ttg.memdesc_index %57[%102] : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    ttg.local_store %119, %143 : tensor<64x64xf16, #blocked> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    %144 = arith.select %89, %126, %121 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %145 = arith.select %89, %133, %122 : tensor<256x64xf32, #mma>
    %146 = arith.mulf %144, %142 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %147 = "tt.reduce"(%140) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %166 = arith.addf %arg6, %arg7 : f32
      tt.reduce.return %166 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %148 = arith.addf %146, %147 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %149 = arith.truncf %140 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    %150 = tt.expand_dims %142 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %151 = tt.broadcast %150 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %152 = arith.mulf %145, %151 : tensor<256x64xf32, #mma>
    %153 = ttg.convert_layout %149 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %154 = ttg.local_load %143 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %155 = scf.if %90 -> (tensor<256x64xf32, #mma>) {
      %166 = tt.dot %153, %154, %152, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %166 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %152 : tensor<256x64xf32, #mma>
    }
    %156 = arith.select %90, %148, %144 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %157 = arith.select %90, %155, %145 : tensor<256x64xf32, #mma>
    ttg.local_dealloc %57 : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable>
    ttg.local_dealloc %56 : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable>
    %158 = tt.splat %arg3 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #mma>
    %159 = tt.addptr %158, %10 : tensor<256x1x!tt.ptr<f16>, #mma>, tensor<256x1xi32, #mma>
    %160 = tt.broadcast %159 : tensor<256x1x!tt.ptr<f16>, #mma> -> tensor<256x64x!tt.ptr<f16>, #mma>
    %161 = tt.addptr %160, %21 : tensor<256x64x!tt.ptr<f16>, #mma>, tensor<256x64xi32, #mma>
    %162 = tt.expand_dims %156 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %163 = tt.broadcast %162 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %164 = arith.divf %157, %163 : tensor<256x64xf32, #mma>
    %165 = arith.truncf %164 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    tt.store %161, %165 : tensor<256x64x!tt.ptr<f16>, #mma>
    tt.return
  }
}
