// A loop that begins with a wait gets its last boundary after the loop.
// The input and the expected output are Triton 3.9.0's.
// RUN: wavepong opt %s --rules 3.9 --convert-warp-pipeline=gfx-arch=gfx950
// SAME-OPS: convert-wait-at-top-3.9.out.mlir

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @late_wait(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: i32) attributes {noinline = false} {
    %c3_i32 = arith.constant 3 : i32
    %cst = arith.constant dense<3> : tensor<8x64xi32, #blocked>
    %cst_0 = arith.constant dense<64> : tensor<8x1xi32, #blocked>
    %c1024_i32 = arith.constant 1024 : i32
    %c2_i32 = arith.constant 2 : i32
    %c512_i32 = arith.constant 512 : i32
    %c1_i32 = arith.constant 1 : i32
    %cst_1 = arith.constant dense<64> : tensor<8x1xi32, #blocked1>
    %c0_i32 = arith.constant 0 : i32
    %cst_2 = arith.constant dense<0> : tensor<8x64xi32, #blocked>
    %0 = ttg.local_alloc : () -> !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable>
    %1 = ttg.memdesc_index %0[%c0_i32] : !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
    %2 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %3 = tt.expand_dims %2 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<8x1xi32, #blocked1>
    %4 = arith.muli %3, %cst_1 : tensor<8x1xi32, #blocked1>
    %5 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %6 = tt.expand_dims %5 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x64xi32, #blocked1>
    %7 = tt.broadcast %4 : tensor<8x1xi32, #blocked1> -> tensor<8x64xi32, #blocked1>
    %8 = tt.broadcast %6 : tensor<1x64xi32, #blocked1> -> tensor<8x64xi32, #blocked1>
    %9 = arith.addi %7, %8 : tensor<8x64xi32, #blocked1>
    %10 = amdg.buffer_load_to_local %arg0[%9] into %1 : !tt.ptr<i32>[tensor<8x64xi32, #blocked1>]  -> <8x64xi32, #shared, #smem, mutable>
    %11 = ttg.async_commit_group
    %12 = ttg.memdesc_index %0[%c1_i32] : !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
    %13 = tt.addptr %arg0, %c512_i32 : !tt.ptr<i32>, i32
    %14 = amdg.buffer_load_to_local %13[%9] into %12 : !tt.ptr<i32>[tensor<8x64xi32, #blocked1>]  -> <8x64xi32, #shared, #smem, mutable>
    %15 = ttg.async_commit_group
    %16 = ttg.memdesc_index %0[%c2_i32] : !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
    %17 = tt.addptr %arg0, %c1024_i32 : !tt.ptr<i32>, i32
    %18 = amdg.buffer_load_to_local %17[%9] into %16 : !tt.ptr<i32>[tensor<8x64xi32, #blocked1>]  -> <8x64xi32, #shared, #smem, mutable>
    %19 = ttg.async_commit_group
    %20 = ttg.async_wait {num = 1 : i32}
    %21 = ttg.local_load %1 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
    %22:2 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %cst_2, %arg5 = %21) -> (tensor<8x64xi32, #blocked>, tensor<8x64xi32, #blocked>)  : i32 {
      %34 = ttg.async_wait {num = 1 : i32}
      %35 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %37 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
        %38 = arith.addi %37, %arg5 : tensor<8x64xi32, #blocked>
        scf.yield %38 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.stage = "add"}
      %36 = scf.execute_region -> tensor<8x64xi32, #blocked> no_inline {
        %37 = arith.remsi %arg3, %c3_i32 : i32
        %38 = ttg.memdesc_index %0[%37] : !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        %39 = arith.addi %arg3, %c3_i32 : i32
        %40 = arith.muli %39, %c512_i32 : i32
        %41 = tt.addptr %arg0, %40 : !tt.ptr<i32>, i32
        %42 = amdg.buffer_load_to_local %41[%9] into %38 : !tt.ptr<i32>[tensor<8x64xi32, #blocked1>]  -> <8x64xi32, #shared, #smem, mutable>
        %43 = ttg.async_commit_group
        %44 = arith.addi %arg3, %c1_i32 : i32
        %45 = arith.remsi %44, %c3_i32 : i32
        %46 = ttg.memdesc_index %0[%45] : !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
        %47 = ttg.local_load %46 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
        scf.yield %47 : tensor<8x64xi32, #blocked>
      } {triton.warp_pipeline.priority = 1 : i32, triton.warp_pipeline.stage = "fetch"}
      scf.yield %35, %36 : tensor<8x64xi32, #blocked>, tensor<8x64xi32, #blocked>
    } {triton.warp_pipeline.pipelined_for}
    %23 = ttg.async_wait {num = 0 : i32}
    %24 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %25 = tt.expand_dims %24 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
    %26 = arith.muli %25, %cst_0 : tensor<8x1xi32, #blocked>
    %27 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %28 = tt.expand_dims %27 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %29 = tt.broadcast %26 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
    %30 = tt.broadcast %28 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
    %31 = arith.addi %29, %30 : tensor<8x64xi32, #blocked>
    %32 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %33 = tt.addptr %32, %31 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %33, %22#0 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
