#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @k(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: i32) attributes {noinline = false} {
    %c4_i32 = arith.constant 4 : i32
    %c2_i32 = arith.constant 2 : i32
    %cst = arith.constant dense<11> : tensor<8x64xi32, #blocked>
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_0 = arith.constant dense<64> : tensor<8x1xi32, #blocked>
    %0 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %1 = tt.expand_dims %0 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
    %2 = arith.muli %1, %cst_0 : tensor<8x1xi32, #blocked>
    %3 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %4 = tt.expand_dims %3 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %5 = tt.broadcast %2 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
    %6 = tt.broadcast %4 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
    %7 = arith.addi %5, %6 : tensor<8x64xi32, #blocked>
    %8 = ttg.local_alloc : () -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
    %9 = ttg.local_alloc : () -> !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable>
    %10 = ttg.local_alloc : () -> !ttg.memdesc<16x64xi32, #shared, #smem, mutable>
    %11 = tt.splat %arg0 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %12 = tt.addptr %11, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    %13 = tt.load %12 : tensor<8x64x!tt.ptr<i32>, #blocked>
    %14 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %13) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %22:2 = scf.execute_region -> (tensor<8x64xi32, #blocked>, tensor<8x64xi32, #blocked>) no_inline {
        %23 = ttg.memdesc_index %9[%c0_i32] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        %24 = ttg.local_load %23 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
        %25 = arith.xori %arg4, %24 : tensor<8x64xi32, #blocked>
        %26 = arith.cmpi sgt, %arg2, %c4_i32 : i32
        %27 = scf.if %26 -> (tensor<8x64xi32, #blocked>) {
          %28 = ttg.memdesc_subslice %10[8, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
          %29 = ttg.local_load %28 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> -> tensor<8x64xi32, #blocked>
          %30 = arith.xori %25, %29 : tensor<8x64xi32, #blocked>
          scf.yield %30 : tensor<8x64xi32, #blocked>
        } else {
          scf.yield %25 : tensor<8x64xi32, #blocked>
        }
        scf.yield %25, %27 : tensor<8x64xi32, #blocked>, tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "s2"}
      scf.execute_region no_inline {
        rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
        scf.yield
      } {triton.warp_pipeline.stage = "s1"}
      scf.execute_region no_inline {
        %23 = amdg.buffer_load_to_local %arg0[%7] into %8 : !tt.ptr<i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
        %24 = ttg.async_commit_group
        scf.yield
      } {triton.warp_pipeline.stage = "last_cluster"}
      scf.yield %22#1 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %15 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %14) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %22 = ttg.async_wait {num = 0 : i32}
      scf.execute_region no_inline {
        rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
        scf.yield
      } {triton.warp_pipeline.priority = 3 : i32, triton.warp_pipeline.stage = "s0"}
      %23 = ttg.async_wait {num = 1 : i32}
      %24 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %28 = ttg.memdesc_index %9[%c0_i32] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        %29 = ttg.local_load %28 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
        %30 = arith.xori %arg4, %29 : tensor<8x64xi32, #blocked>
        scf.yield %30 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.priority = 3 : i32, triton.warp_pipeline.stage = "s1"}
      %25 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %28 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
        %29 = arith.xori %24, %28 : tensor<8x64xi32, #blocked>
        %30 = ttg.memdesc_index %9[%c1_i32] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        %31 = amdg.buffer_load_to_local %arg0[%7] into %30 : !tt.ptr<i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
        %32 = ttg.async_commit_group
        scf.yield %29 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "s2"}
      %26 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %28 = arith.muli %25, %cst : tensor<8x64xi32, #blocked>
        scf.yield %28 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.priority = 3 : i32, triton.warp_pipeline.stage = "s0"}
      ttg.barrier all
      %27 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %28 = ttg.memdesc_subslice %10[0, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
        %29 = ttg.local_load %28 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> -> tensor<8x64xi32, #blocked>
        %30 = arith.xori %26, %29 : tensor<8x64xi32, #blocked>
        %31 = arith.remsi %arg2, %c2_i32 : i32
        %32 = ttg.memdesc_index %9[%31] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        ttg.local_store %30, %32 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        scf.yield %30 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "s0"}
      scf.yield %27 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %16 = scf.execute_region -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> no_inline {
      %22 = ttg.memdesc_subslice %10[0, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      ttg.local_store %15, %22 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      scf.yield %22 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
    } {triton.warp_pipeline.stage = "s2"}
    %17 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
      ttg.local_store %15, %16 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      %22 = amdg.buffer_load_to_local %arg0[%7] into %8 : !tt.ptr<i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
      %23 = ttg.async_commit_group
      %24 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      %25 = arith.xori %15, %24 : tensor<8x64xi32, #blocked>
      scf.yield %25 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.stage = "s0"}
    %18 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
    %19 = arith.xori %17, %18 : tensor<8x64xi32, #blocked>
    %20 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %21 = tt.addptr %20, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %21, %19 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
