// No pins, a fence between two copies, and a loop that begins with a wait is joined.
// The input and the expected output are Triton 3.8.0's.
// RUN: wavepong opt %s --rules 3.8 --convert-warp-pipeline=gfx-arch=gfx950
// SAME-OPS: convert-3.8.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @k(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: i32) attributes {noinline = false} {
    %cst = arith.constant dense<7> : tensor<8x64xi32, #blocked>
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
    %9 = ttg.local_alloc : () -> !ttg.memdesc<16x64xi32, #shared, #smem, mutable>
    %10 = tt.splat %arg0 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %11 = tt.addptr %10, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    %12 = tt.load %11 : tensor<8x64x!tt.ptr<i32>, #blocked>
    %13 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %12) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %21 = ttg.async_wait {num = 0 : i32}
      scf.execute_region no_inline {
        ttg.local_store %arg4, %8 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        scf.yield
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "s"}
      %22 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %23 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
        scf.yield %23 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      scf.yield %22 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %14 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %13) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %21 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %23 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
        scf.yield %23 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.priority = 2 : i32, triton.warp_pipeline.stage = "s"}
      %22 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %23 = arith.muli %21, %cst : tensor<8x64xi32, #blocked>
        scf.yield %23 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      scf.yield %22 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %15 = arith.muli %14, %cst : tensor<8x64xi32, #blocked>
    %16 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %15) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %21 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %24 = ttg.local_load %8 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
        %25 = arith.xori %arg4, %24 : tensor<8x64xi32, #blocked>
        scf.yield %25 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      scf.execute_region no_inline {
        %24 = amdg.buffer_load_to_local %arg0[%7] into %8 : <i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
        %25 = ttg.async_commit_group
        scf.yield
      } {triton.warp_pipeline.stage = "s"}
      %22 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %24 = arith.muli %21, %cst : tensor<8x64xi32, #blocked>
        scf.yield %24 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      %23 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %24 = arith.muli %22, %cst : tensor<8x64xi32, #blocked>
        scf.yield %24 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      scf.yield %23 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %17 = arith.muli %16, %cst : tensor<8x64xi32, #blocked>
    %18 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %17) -> (tensor<8x64xi32, #blocked>)  : i32 {
      scf.execute_region no_inline {
        %22 = ttg.memdesc_subslice %9[8, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
        ttg.local_store %arg4, %22 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
        scf.yield
      } {triton.warp_pipeline.stage = "s"}
      %21 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %22 = ttg.memdesc_subslice %9[0, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
        %23 = ttg.local_load %22 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> -> tensor<8x64xi32, #blocked>
        %24 = arith.xori %arg4, %23 : tensor<8x64xi32, #blocked>
        scf.yield %24 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      scf.yield %21 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %19 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %20 = tt.addptr %19, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %20, %18 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
