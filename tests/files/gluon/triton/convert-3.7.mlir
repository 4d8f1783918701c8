// Neighbours get no fence, loops are not joined, and stages outside a loop stay markers.
// The input and the expected output are Triton 3.7.1's.
// RUN: wavepong opt %s --rules 3.7 --convert-warp-pipeline=gfx-arch=gfx950
// SAME-OPS: convert-3.7.out.mlir
// STDERR: Triton 3.7 gives up on a loop with a wait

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
    %9 = tt.splat %arg0 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %10 = tt.addptr %9, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    %11 = tt.load %10 : tensor<8x64x!tt.ptr<i32>, #blocked>
    %12 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %11) -> (tensor<8x64xi32, #blocked>)  : i32 {
      scf.execute_region no_inline {
        ttg.local_store %arg4, %8 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        scf.yield
      } {triton.warp_pipeline.stage = "s"}
      %18 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %20 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
        %21 = arith.xori %arg4, %20 : tensor<8x64xi32, #blocked>
        scf.yield %21 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      %19 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %20 = arith.muli %18, %cst : tensor<8x64xi32, #blocked>
        scf.yield %20 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      scf.yield %19 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %13 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %12) -> (tensor<8x64xi32, #blocked>)  : i32 {
      scf.execute_region no_inline {
        ttg.local_store %arg4, %8 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        scf.yield
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "s"}
      %18 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %20 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
        scf.yield %20 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "s"}
      %19 = ttg.async_wait {num = 0 : i32}
      scf.yield %18 : tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %14 = arith.muli %13, %cst : tensor<8x64xi32, #blocked>
    rocdl.sched.barrier 0 {triton.warp_pipeline.border = "s"}
    %15 = arith.muli %14, %cst : tensor<8x64xi32, #blocked>
    rocdl.sched.barrier 0 {triton.warp_pipeline.border = "s"}
    %16 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %17 = tt.addptr %16, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %17, %15 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
