#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [8, 1], instrShape = [32, 32, 8], isTransposed = true}>
#mmra_tag = #llvm.mmra_tag<"amdgpu-synchronize-as":"local">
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
      %170 = tt.dot %32, %63, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %170 : tensor<256x64xf32, #mma>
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
      %170 = arith.maxnumf %arg6, %arg7 : f32
      tt.reduce.return %170 : f32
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
    ttg.barrier local
    %85 = rocdl.workitem.id.x : i32
    %c0_i32_9 = arith.constant 0 : i32
    %c256_i32_10 = arith.constant 256 : i32
    %86 = arith.divsi %85, %c256_i32_10 : i32
    %87 = arith.cmpi eq, %86, %c0_i32_9 : i32
    %88 = arith.cmpi ne, %86, %c0_i32_9 : i32
    amdg.cond_barrier %88
    %89:12 = scf.for %arg6 = %c0_i32 to %84 step %c64_i32 iter_args(%arg7 = %72, %arg8 = %cst, %arg9 = %cst_0, %arg10 = %67, %arg11 = %81, %arg12 = %c0_i32, %arg13 = %80, %arg14 = %78, %arg15 = %76, %arg16 = %69, %arg17 = %79, %arg18 = %83) -> (tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64x!tt.ptr<f16>, #blocked>, i32, tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64xf16, #blocked1>, !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>, tensor<64x64xf16, #blocked>)  : i32 {
      rocdl.s.barrier
      rocdl.sched.barrier 0
      %170 = tt.dot %30, %arg13, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      %171 = arith.mulf %arg8, %arg14 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %172 = "tt.reduce"(%arg15) <{axis = 1 : i32}> ({
      ^bb0(%arg19: f32, %arg20: f32):
        %200 = arith.addf %arg19, %arg20 : f32
        tt.reduce.return %200 : f32
      }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %173 = arith.addf %171, %172 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %174 = arith.truncf %arg15 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
      %175 = tt.expand_dims %arg14 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
      %176 = tt.broadcast %175 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
      %177 = arith.mulf %arg9, %176 : tensor<256x64xf32, #mma>
      %178 = ttg.convert_layout %174 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
      %179 = arith.addi %arg12, %c1_i32 : i32
      %180 = arith.cmpi slt, %179, %c1_i32 : i32
      %181 = arith.select %180, %179, %c0_i32 : i32
      %182 = ttg.memdesc_index %56[%181] : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
      rocdl.sched.barrier 0
      ttg.barrier local
      rocdl.s.setprio 1
      ttg.local_store %arg16, %182 : tensor<64x64xf16, #blocked1> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
      %183 = ttg.local_load %arg17 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %184 = tt.addptr %arg10, %cst_4 : tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64xi32, #blocked1>
      %185 = tt.load %184 : tensor<64x64x!tt.ptr<f16>, #blocked1>
      rocdl.sched.barrier 0
      rocdl.s.setprio 0
      llvm.fence syncscope("workgroup") release {llvm.mmra = #mmra_tag}
      rocdl.s.barrier
      llvm.fence syncscope("workgroup") acquire {llvm.mmra = #mmra_tag}
      rocdl.sched.barrier 0
      %186 = tt.dot %178, %183, %177, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      %187 = arith.mulf %170, %55 : tensor<256x64xf32, #mma>
      %188 = "tt.reduce"(%187) <{axis = 1 : i32}> ({
      ^bb0(%arg19: f32, %arg20: f32):
        %200 = arith.maxnumf %arg19, %arg20 : f32
        tt.reduce.return %200 : f32
      }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %189 = arith.maxnumf %arg7, %188 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %190 = tt.expand_dims %189 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
      %191 = tt.broadcast %190 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
      %192 = arith.subf %187, %191 : tensor<256x64xf32, #mma>
      %193 = math.exp2 %192 : tensor<256x64xf32, #mma>
      %194 = arith.subf %arg7, %189 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %195 = math.exp2 %194 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
      %196 = ttg.memdesc_index %57[%arg12] : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
      rocdl.sched.barrier 0
      ttg.barrier local
      rocdl.s.setprio 1
      ttg.local_store %arg18, %196 : tensor<64x64xf16, #blocked> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
      %197 = ttg.local_load %182 : !ttg.memdesc<64x64xf16, #shared1, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
      %198 = tt.addptr %arg11, %cst_3 : tensor<64x64x!tt.ptr<f16>, #blocked>, tensor<64x64xi32, #blocked>
      %199 = tt.load %198 : tensor<64x64x!tt.ptr<f16>, #blocked>
      rocdl.sched.barrier 0
      rocdl.s.setprio 0
      llvm.fence syncscope("workgroup") release {llvm.mmra = #mmra_tag}
      scf.yield %189, %173, %186, %184, %198, %181, %197, %195, %193, %185, %196, %199 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64x!tt.ptr<f16>, #blocked1>, tensor<64x64x!tt.ptr<f16>, #blocked>, i32, tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>, tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>, tensor<256x64xf32, #mma>, tensor<64x64xf16, #blocked1>, !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>, tensor<64x64xf16, #blocked>
    }
    amdg.cond_barrier %87
    %90 = arith.addi %arg4, %c63_i32 : i32
    %91 = arith.divsi %90, %c64_i32 : i32
    %92 = arith.cmpi sge, %91, %c1_i32 : i32
    %93 = arith.cmpi sge, %91, %c2_i32 : i32
    %94 = arith.cmpi sge, %91, %c3_i32 : i32
    %95 = scf.if %93 -> (tensor<256x64xf32, #mma>) {
      %170 = tt.dot %28, %89#6, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %170 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %cst_0 : tensor<256x64xf32, #mma>
    }
    %96 = arith.mulf %89#1, %89#7 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %97 = "tt.reduce"(%89#8) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %170 = arith.addf %arg6, %arg7 : f32
      tt.reduce.return %170 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %98 = arith.addf %96, %97 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %99 = arith.truncf %89#8 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    %100 = tt.expand_dims %89#7 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %101 = tt.broadcast %100 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %102 = arith.mulf %89#2, %101 : tensor<256x64xf32, #mma>
    %103 = ttg.convert_layout %99 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %104 = arith.addi %89#5, %c1_i32 : i32
    %105 = arith.cmpi slt, %104, %c1_i32 : i32
    %106 = arith.select %105, %104, %c0_i32 : i32
    %107 = ttg.memdesc_index %56[%106] : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    ttg.local_store %89#9, %107 : tensor<64x64xf16, #blocked1> -> !ttg.memdesc<64x64xf16, #shared1, #smem, mutable>
    %108 = ttg.local_load %89#10 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %109 = scf.if %92 -> (tensor<256x64xf32, #mma>) {
      %170 = tt.dot %103, %108, %102, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %170 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %102 : tensor<256x64xf32, #mma>
    }
    %110 = arith.mulf %95, %55 : tensor<256x64xf32, #mma>
    %111 = "tt.reduce"(%110) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %170 = arith.maxnumf %arg6, %arg7 : f32
      tt.reduce.return %170 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %112 = arith.maxnumf %89#0, %111 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %113 = tt.expand_dims %112 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %114 = tt.broadcast %113 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %115 = arith.subf %110, %114 : tensor<256x64xf32, #mma>
    %116 = math.exp2 %115 : tensor<256x64xf32, #mma>
    %117 = arith.subf %89#0, %112 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %118 = math.exp2 %117 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %119 = ttg.memdesc_index %57[%89#5] : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    ttg.local_store %89#11, %119 : tensor<64x64xf16, #blocked> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    %120 = ttg.local_load %107 : !ttg.memdesc<64x64xf16, #shared1, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %121 = tt.addptr %89#4, %cst_3 : tensor<64x64x!tt.ptr<f16>, #blocked>, tensor<64x64xi32, #blocked>
    %122 = tt.splat %94 : i1 -> tensor<64x64xi1, #blocked>
    %123 = tt.load %121, %122 : tensor<64x64x!tt.ptr<f16>, #blocked>
    %124 = arith.select %93, %112, %89#0 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %125 = arith.select %92, %98, %89#1 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %126 = arith.select %92, %109, %89#2 : tensor<256x64xf32, #mma>
    %127 = scf.if %94 -> (tensor<256x64xf32, #mma>) {
      %170 = tt.dot %26, %120, %cst_0, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %170 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %cst_0 : tensor<256x64xf32, #mma>
    }
    %128 = arith.mulf %125, %118 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %129 = "tt.reduce"(%116) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %170 = arith.addf %arg6, %arg7 : f32
      tt.reduce.return %170 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %130 = arith.addf %128, %129 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %131 = arith.truncf %116 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    %132 = tt.expand_dims %118 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %133 = tt.broadcast %132 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %134 = arith.mulf %126, %133 : tensor<256x64xf32, #mma>
    %135 = ttg.convert_layout %131 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %136 = ttg.local_load %119 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %137 = scf.if %93 -> (tensor<256x64xf32, #mma>) {
      %170 = tt.dot %135, %136, %134, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %170 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %134 : tensor<256x64xf32, #mma>
    }
    %138 = arith.mulf %127, %55 : tensor<256x64xf32, #mma>
    %139 = "tt.reduce"(%138) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %170 = arith.maxnumf %arg6, %arg7 : f32
      tt.reduce.return %170 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %140 = arith.maxnumf %124, %139 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %141 = tt.expand_dims %140 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %142 = tt.broadcast %141 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %143 = arith.subf %138, %142 : tensor<256x64xf32, #mma>
    %144 = math.exp2 %143 : tensor<256x64xf32, #mma>
    %145 = arith.subf %124, %140 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %146 = math.exp2 %145 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %147 = ttg.memdesc_index %57[%106] : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    ttg.local_store %123, %147 : tensor<64x64xf16, #blocked> -> !ttg.memdesc<64x64xf16, #shared2, #smem, mutable>
    %148 = arith.select %93, %130, %125 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %149 = arith.select %93, %137, %126 : tensor<256x64xf32, #mma>
    %150 = arith.mulf %148, %146 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %151 = "tt.reduce"(%144) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      %170 = arith.addf %arg6, %arg7 : f32
      tt.reduce.return %170 : f32
    }) : (tensor<256x64xf32, #mma>) -> tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %152 = arith.addf %150, %151 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %153 = arith.truncf %144 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    %154 = tt.expand_dims %146 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %155 = tt.broadcast %154 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %156 = arith.mulf %149, %155 : tensor<256x64xf32, #mma>
    %157 = ttg.convert_layout %153 : tensor<256x64xf16, #mma> -> tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %158 = ttg.local_load %147 : !ttg.memdesc<64x64xf16, #shared2, #smem, mutable> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %159 = scf.if %94 -> (tensor<256x64xf32, #mma>) {
      %170 = tt.dot %157, %158, %156, inputPrecision = tf32 : tensor<256x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<256x64xf32, #mma>
      scf.yield %170 : tensor<256x64xf32, #mma>
    } else {
      scf.yield %156 : tensor<256x64xf32, #mma>
    }
    %160 = arith.select %94, %152, %148 : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>>
    %161 = arith.select %94, %159, %149 : tensor<256x64xf32, #mma>
    ttg.local_dealloc %57 : !ttg.memdesc<1x64x64xf16, #shared2, #smem, mutable>
    ttg.local_dealloc %56 : !ttg.memdesc<1x64x64xf16, #shared1, #smem, mutable>
    %162 = tt.splat %arg3 : !tt.ptr<f16> -> tensor<256x1x!tt.ptr<f16>, #mma>
    %163 = tt.addptr %162, %10 : tensor<256x1x!tt.ptr<f16>, #mma>, tensor<256x1xi32, #mma>
    %164 = tt.broadcast %163 : tensor<256x1x!tt.ptr<f16>, #mma> -> tensor<256x64x!tt.ptr<f16>, #mma>
    %165 = tt.addptr %164, %21 : tensor<256x64x!tt.ptr<f16>, #mma>, tensor<256x64xi32, #mma>
    %166 = tt.expand_dims %160 {axis = 1 : i32} : tensor<256xf32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xf32, #mma>
    %167 = tt.broadcast %166 : tensor<256x1xf32, #mma> -> tensor<256x64xf32, #mma>
    %168 = arith.divf %161, %167 : tensor<256x64xf32, #mma>
    %169 = arith.truncf %168 : tensor<256x64xf32, #mma> to tensor<256x64xf16, #mma>
    tt.store %165, %169 : tensor<256x64x!tt.ptr<f16>, #mma>
    tt.return
  }
}
