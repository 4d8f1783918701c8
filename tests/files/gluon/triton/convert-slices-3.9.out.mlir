#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @k(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: i32) attributes {noinline = false} {
    %c256_i32 = arith.constant 256 : i32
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
    ttg.barrier local
    %13 = rocdl.workitem.id.x : i32
    %14 = arith.divsi %13, %c256_i32 : i32
    %15 = arith.cmpi eq, %14, %c0_i32 : i32
    %16 = arith.cmpi ne, %14, %c0_i32 : i32
    amdg.cond_barrier %16
    %17 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %12) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %26 = ttg.memdesc_subslice %9[8, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      ttg.local_store %arg4, %26 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      %27 = ttg.memdesc_subslice %9[0, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      %28 = ttg.local_load %27 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> -> tensor<8x64xi32, #blocked>
      rocdl.sched.barrier non_mem_non_sideeffect
      %29 = arith.xori %arg4, %28 : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      scf.yield %29 : tensor<8x64xi32, #blocked>
    }
    amdg.cond_barrier %15
    %18 = arith.muli %17, %cst : tensor<8x64xi32, #blocked>
    ttg.barrier local
    %19 = rocdl.workitem.id.x : i32
    %20 = arith.divsi %19, %c256_i32 : i32
    %21 = arith.cmpi eq, %20, %c0_i32 : i32
    %22 = arith.cmpi ne, %20, %c0_i32 : i32
    amdg.cond_barrier %22
    %23 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %18) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %26 = ttg.local_load %8 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      rocdl.sched.barrier non_mem_non_sideeffect
      %27 = arith.xori %arg4, %26 : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      %28 = amdg.buffer_load_to_local %arg0[%7] into %8 : !tt.ptr<i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
      rocdl.sched.barrier non_mem_non_sideeffect
      %29 = ttg.async_commit_group
      rocdl.sched.barrier none
      rocdl.s.barrier
      rocdl.sched.barrier none
      %30 = arith.muli %27, %cst : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier none
      rocdl.s.barrier
      rocdl.sched.barrier none
      %31 = arith.muli %30, %cst : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier none
      rocdl.s.barrier
      rocdl.sched.barrier none
      scf.yield %31 : tensor<8x64xi32, #blocked>
    }
    amdg.cond_barrier %21
    %24 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %25 = tt.addptr %24, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %25, %23 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
