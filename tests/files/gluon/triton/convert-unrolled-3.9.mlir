// The remainder of an unrolled loop is a pipeline too.
// The input and the expected output are Triton 3.9.0's.
// RUN: wavepong opt %s --rules 3.9 --convert-warp-pipeline=gfx-arch=gfx950
// SAME-OPS: convert-unrolled-3.9.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @unrolled(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: i32) attributes {noinline = false} {
    %cst = arith.constant dense<64> : tensor<8x1xi32, #blocked>
    %c512_i32 = arith.constant 512 : i32
    %cst_0 = arith.constant dense<64> : tensor<8x1xi32, #blocked1>
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_1 = arith.constant dense<0> : tensor<8x64xi32, #blocked1>
    %0 = ttg.local_alloc : () -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
    %1 = arith.subi %arg2, %c0_i32 : i32
    %c1_i32_2 = arith.constant 1 : i32
    %2 = arith.subi %c1_i32, %c1_i32_2 : i32
    %3 = arith.addi %1, %2 : i32
    %4 = arith.divui %3, %c1_i32 : i32
    %c2_i32 = arith.constant 2 : i32
    %5 = arith.remsi %4, %c2_i32 : i32
    %6 = arith.subi %4, %5 : i32
    %7 = arith.muli %6, %c1_i32 : i32
    %8 = arith.addi %c0_i32, %7 : i32
    %9 = arith.muli %c1_i32, %c2_i32 : i32
    %10 = scf.for %arg3 = %c0_i32 to %8 step %9 iter_args(%arg4 = %cst_1) -> (tensor<8x64xi32, #blocked1>)  : i32 {
      %22 = ttg.async_wait {num = 0 : i32}
      scf.execute_region no_inline {
        %28 = arith.muli %arg3, %c512_i32 : i32
        %29 = tt.addptr %arg0, %28 : !tt.ptr<i32>, i32
        %30 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
        %31 = tt.expand_dims %30 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
        %32 = arith.muli %31, %cst : tensor<8x1xi32, #blocked>
        %33 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
        %34 = tt.expand_dims %33 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
        %35 = tt.broadcast %32 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
        %36 = tt.broadcast %34 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
        %37 = arith.addi %35, %36 : tensor<8x64xi32, #blocked>
        %38 = tt.splat %29 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
        %39 = tt.addptr %38, %37 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
        %40 = tt.load %39 : tensor<8x64x!tt.ptr<i32>, #blocked>
        ttg.local_store %40, %0 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        scf.yield
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "write"}
      scf.execute_region no_inline {
        rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
        scf.yield
      } {triton.warp_pipeline.stage = "gap"}
      %23 = scf.execute_region -> tensor<8x64xi32, #blocked1> no_inline {
        %28 = ttg.local_load %0 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked1>
        scf.yield %28 : tensor<8x64xi32, #blocked1>
      } {triton.warp_pipeline.stage = "read"}
      %24 = scf.execute_region -> tensor<8x64xi32, #blocked1> no_inline {
        %28 = arith.addi %arg4, %23 : tensor<8x64xi32, #blocked1>
        scf.yield %28 : tensor<8x64xi32, #blocked1>
      } {triton.warp_pipeline.stage = "add"}
      %25 = ttg.async_wait {num = 0 : i32}
      scf.execute_region no_inline {
        %c1_i32_3 = arith.constant 1 : i32
        %28 = arith.muli %c1_i32, %c1_i32_3 : i32
        %29 = arith.addi %arg3, %28 : i32
        %30 = arith.muli %29, %c512_i32 : i32
        %31 = tt.addptr %arg0, %30 : !tt.ptr<i32>, i32
        %32 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
        %33 = tt.expand_dims %32 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
        %34 = arith.muli %33, %cst : tensor<8x1xi32, #blocked>
        %35 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
        %36 = tt.expand_dims %35 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
        %37 = tt.broadcast %34 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
        %38 = tt.broadcast %36 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
        %39 = arith.addi %37, %38 : tensor<8x64xi32, #blocked>
        %40 = tt.splat %31 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
        %41 = tt.addptr %40, %39 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
        %42 = tt.load %41 : tensor<8x64x!tt.ptr<i32>, #blocked>
        ttg.local_store %42, %0 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        scf.yield
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "write"}
      scf.execute_region no_inline {
        rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
        scf.yield
      } {triton.warp_pipeline.stage = "gap"}
      %26 = scf.execute_region -> tensor<8x64xi32, #blocked1> no_inline {
        %28 = ttg.local_load %0 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked1>
        scf.yield %28 : tensor<8x64xi32, #blocked1>
      } {triton.warp_pipeline.stage = "read"}
      %27 = scf.execute_region -> tensor<8x64xi32, #blocked1> no_inline {
        %28 = arith.addi %24, %26 : tensor<8x64xi32, #blocked1>
        scf.yield %28 : tensor<8x64xi32, #blocked1>
      } {triton.warp_pipeline.stage = "add"}
      scf.yield %27 : tensor<8x64xi32, #blocked1>
    } {triton.warp_pipeline.pipelined_for}
    %11 = scf.for %arg3 = %8 to %arg2 step %c1_i32 iter_args(%arg4 = %10) -> (tensor<8x64xi32, #blocked1>)  : i32 {
      %22 = ttg.async_wait {num = 0 : i32}
      scf.execute_region no_inline {
        %25 = arith.muli %arg3, %c512_i32 : i32
        %26 = tt.addptr %arg0, %25 : !tt.ptr<i32>, i32
        %27 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
        %28 = tt.expand_dims %27 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
        %29 = arith.muli %28, %cst : tensor<8x1xi32, #blocked>
        %30 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
        %31 = tt.expand_dims %30 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
        %32 = tt.broadcast %29 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
        %33 = tt.broadcast %31 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
        %34 = arith.addi %32, %33 : tensor<8x64xi32, #blocked>
        %35 = tt.splat %26 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
        %36 = tt.addptr %35, %34 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
        %37 = tt.load %36 : tensor<8x64x!tt.ptr<i32>, #blocked>
        ttg.local_store %37, %0 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        scf.yield
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "write"}
      scf.execute_region no_inline {
        rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
        scf.yield
      } {triton.warp_pipeline.stage = "gap"}
      %23 = scf.execute_region -> tensor<8x64xi32, #blocked1> no_inline {
        %25 = ttg.local_load %0 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked1>
        scf.yield %25 : tensor<8x64xi32, #blocked1>
      } {triton.warp_pipeline.stage = "read"}
      %24 = scf.execute_region -> tensor<8x64xi32, #blocked1> no_inline {
        %25 = arith.addi %arg4, %23 : tensor<8x64xi32, #blocked1>
        scf.yield %25 : tensor<8x64xi32, #blocked1>
      } {triton.warp_pipeline.stage = "add"}
      scf.yield %24 : tensor<8x64xi32, #blocked1>
    } {triton.warp_pipeline.pipelined_for, tt.num_stages = 1 : i32}
    %12 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %13 = tt.expand_dims %12 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<8x1xi32, #blocked1>
    %14 = arith.muli %13, %cst_0 : tensor<8x1xi32, #blocked1>
    %15 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %16 = tt.expand_dims %15 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x64xi32, #blocked1>
    %17 = tt.broadcast %14 : tensor<8x1xi32, #blocked1> -> tensor<8x64xi32, #blocked1>
    %18 = tt.broadcast %16 : tensor<1x64xi32, #blocked1> -> tensor<8x64xi32, #blocked1>
    %19 = arith.addi %17, %18 : tensor<8x64xi32, #blocked1>
    %20 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked1>
    %21 = tt.addptr %20, %19 : tensor<8x64x!tt.ptr<i32>, #blocked1>, tensor<8x64xi32, #blocked1>
    tt.store %21, %11 : tensor<8x64x!tt.ptr<i32>, #blocked1>
    tt.return
  }
}
