// A value that an `scf.if` of the same stage uses is yielded too.
// The input and the expected output are Triton 3.9.0's.
// RUN: wavepong opt %s --rules 3.9 --tritonamdgpu-warp-pipeline
// SAME-OPS: cut-if-3.9.out.mlir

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
      %25 = ttg.memdesc_index %9[%c0_i32] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      %26 = ttg.local_load %25 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      %27 = arith.xori %arg4, %26 : tensor<8x64xi32, #blocked>
      %28 = arith.cmpi sgt, %arg2, %c4_i32 : i32
      %29 = scf.if %28 -> (tensor<8x64xi32, #blocked>) {
        %32 = ttg.memdesc_subslice %10[8, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
        %33 = ttg.local_load %32 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> -> tensor<8x64xi32, #blocked>
        %34 = arith.xori %27, %33 : tensor<8x64xi32, #blocked>
        scf.yield %34 : tensor<8x64xi32, #blocked>
      } else {
        scf.yield %27 : tensor<8x64xi32, #blocked>
      }
      rocdl.sched.barrier none {triton.warp_pipeline.border = "s2", triton.warp_pipeline.priority = 1 : i32}
      rocdl.sched.barrier none {triton.warp_pipeline.border = "s1"}
      %30 = amdg.buffer_load_to_local %arg0[%7] into %8 : !tt.ptr<i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
      %31 = ttg.async_commit_group
      scf.yield %29 : tensor<8x64xi32, #blocked>
    }
    %15 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %14) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %25 = ttg.async_wait {num = 0 : i32}
      rocdl.sched.barrier none {triton.warp_pipeline.border = "s0", triton.warp_pipeline.priority = 3 : i32}
      %26 = ttg.async_wait {num = 1 : i32}
      %27 = ttg.memdesc_index %9[%c0_i32] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      %28 = ttg.local_load %27 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      %29 = arith.xori %arg4, %28 : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "s1", triton.warp_pipeline.priority = 3 : i32}
      %30 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      %31 = arith.xori %29, %30 : tensor<8x64xi32, #blocked>
      %32 = ttg.memdesc_index %9[%c1_i32] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      %33 = amdg.buffer_load_to_local %arg0[%7] into %32 : !tt.ptr<i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
      %34 = ttg.async_commit_group
      rocdl.sched.barrier none {triton.warp_pipeline.border = "s2", triton.warp_pipeline.priority = 1 : i32}
      %35 = arith.muli %31, %cst : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "s0", triton.warp_pipeline.priority = 3 : i32}
      ttg.barrier all
      %36 = ttg.memdesc_subslice %10[0, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      %37 = ttg.local_load %36 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> -> tensor<8x64xi32, #blocked>
      %38 = arith.xori %35, %37 : tensor<8x64xi32, #blocked>
      %39 = arith.remsi %arg2, %c2_i32 : i32
      %40 = ttg.memdesc_index %9[%39] : !ttg.memdesc<2x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      ttg.local_store %38, %40 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "s0", triton.warp_pipeline.priority = 1 : i32}
      scf.yield %38 : tensor<8x64xi32, #blocked>
    }
    %16 = ttg.memdesc_subslice %10[0, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
    ttg.local_store %15, %16 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
    rocdl.sched.barrier none {triton.warp_pipeline.border = "s2"}
    ttg.local_store %15, %16 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
    %17 = amdg.buffer_load_to_local %arg0[%7] into %8 : !tt.ptr<i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
    %18 = ttg.async_commit_group
    %19 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
    %20 = arith.xori %15, %19 : tensor<8x64xi32, #blocked>
    rocdl.sched.barrier none {triton.warp_pipeline.border = "s0"}
    %21 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
    %22 = arith.xori %20, %21 : tensor<8x64xi32, #blocked>
    %23 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %24 = tt.addptr %23, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %24, %22 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
