#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @late_wait(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: i32) attributes {noinline = false} {
    %c256_i32 = arith.constant 256 : i32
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
    ttg.barrier local
    %22 = rocdl.workitem.id.x : i32
    %23 = arith.divsi %22, %c256_i32 : i32
    %24 = arith.cmpi eq, %23, %c0_i32 : i32
    %25 = arith.cmpi ne, %23, %c0_i32 : i32
    amdg.cond_barrier %25
    rocdl.s.setprio 0
    %26:2 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %cst_2, %arg5 = %21) -> (tensor<8x64xi32, #blocked>, tensor<8x64xi32, #blocked>)  : i32 {
      rocdl.sched.barrier none
      %38 = ttg.async_wait {num = 1 : i32}
      rocdl.sched.barrier none
      %39 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
      %40 = arith.addi %39, %arg5 : tensor<8x64xi32, #blocked>
      rocdl.s.setprio 1
      rocdl.sched.barrier none
      rocdl.s.barrier
      rocdl.sched.barrier none
      %41 = arith.remsi %arg3, %c3_i32 : i32
      %42 = ttg.memdesc_index %0[%41] : !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      %43 = arith.addi %arg3, %c3_i32 : i32
      %44 = arith.muli %43, %c512_i32 : i32
      %45 = tt.addptr %arg0, %44 : !tt.ptr<i32>, i32
      %46 = amdg.buffer_load_to_local %45[%9] into %42 : !tt.ptr<i32>[tensor<8x64xi32, #blocked1>]  -> <8x64xi32, #shared, #smem, mutable>
      rocdl.sched.barrier non_mem_non_sideeffect
      %47 = ttg.async_commit_group
      %48 = arith.addi %arg3, %c1_i32 : i32
      %49 = arith.remsi %48, %c3_i32 : i32
      %50 = ttg.memdesc_index %0[%49] : !ttg.memdesc<3x8x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      %51 = ttg.local_load %50 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.s.setprio 0
      scf.yield %40, %51 : tensor<8x64xi32, #blocked>, tensor<8x64xi32, #blocked>
    }
    rocdl.sched.barrier none
    ttg.barrier local
    rocdl.sched.barrier none
    rocdl.s.setprio 0
    amdg.cond_barrier %24
    %27 = ttg.async_wait {num = 0 : i32}
    %28 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %29 = tt.expand_dims %28 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
    %30 = arith.muli %29, %cst_0 : tensor<8x1xi32, #blocked>
    %31 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %32 = tt.expand_dims %31 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %33 = tt.broadcast %30 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
    %34 = tt.broadcast %32 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
    %35 = arith.addi %33, %34 : tensor<8x64xi32, #blocked>
    %36 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %37 = tt.addptr %36, %35 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %37, %26#0 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
