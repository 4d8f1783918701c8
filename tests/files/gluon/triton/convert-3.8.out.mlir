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
    %15 = arith.cmpi ne, %14, %c0_i32 : i32
    amdg.cond_barrier %15
    %16 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %12) -> (tensor<8x64xi32, #blocked>)  : i32 {
      rocdl.s.setprio 1
      rocdl.sched.barrier 0
      %35 = ttg.async_wait {num = 0 : i32}
      rocdl.sched.barrier 0
      ttg.local_store %arg4, %8 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      rocdl.s.setprio 0
      rocdl.sched.barrier 0
      ttg.barrier local
      rocdl.sched.barrier 0
      %36 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
      scf.yield %36 : tensor<8x64xi32, #blocked>
    }
    rocdl.s.setprio 0
    %17 = rocdl.workitem.id.x : i32
    %18 = arith.divsi %17, %c256_i32 : i32
    %19 = arith.cmpi eq, %18, %c0_i32 : i32
    rocdl.s.setprio 2
    %20 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %16) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %35 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
      rocdl.s.setprio 0
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      %36 = arith.muli %35, %cst : tensor<8x64xi32, #blocked>
      rocdl.s.setprio 2
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      scf.yield %36 : tensor<8x64xi32, #blocked>
    }
    rocdl.s.setprio 0
    amdg.cond_barrier %19
    %21 = arith.muli %20, %cst : tensor<8x64xi32, #blocked>
    ttg.barrier local
    %22 = rocdl.workitem.id.x : i32
    %23 = arith.divsi %22, %c256_i32 : i32
    %24 = arith.cmpi eq, %23, %c0_i32 : i32
    %25 = arith.cmpi ne, %23, %c0_i32 : i32
    amdg.cond_barrier %25
    %26 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %21) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %35 = ttg.local_load %8 {ttg.amdg.syncedViaAsyncWait = true} : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      %36 = arith.xori %arg4, %35 : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      %37 = amdg.buffer_load_to_local %arg0[%7] into %8 : <i32>[tensor<8x64xi32, #blocked>]  -> <8x64xi32, #shared, #smem, mutable>
      %38 = ttg.async_commit_group
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      %39 = arith.muli %36, %cst : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      %40 = arith.muli %39, %cst : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier 0
      ttg.barrier local
      rocdl.sched.barrier 0
      scf.yield %40 : tensor<8x64xi32, #blocked>
    }
    amdg.cond_barrier %24
    %27 = arith.muli %26, %cst : tensor<8x64xi32, #blocked>
    ttg.barrier local
    %28 = rocdl.workitem.id.x : i32
    %29 = arith.divsi %28, %c256_i32 : i32
    %30 = arith.cmpi eq, %29, %c0_i32 : i32
    %31 = arith.cmpi ne, %29, %c0_i32 : i32
    amdg.cond_barrier %31
    %32 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %27) -> (tensor<8x64xi32, #blocked>)  : i32 {
      %35 = ttg.memdesc_subslice %9[8, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      ttg.local_store %arg4, %35 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      rocdl.sched.barrier 0
      ttg.barrier local
      rocdl.sched.barrier 0
      %36 = ttg.memdesc_subslice %9[0, 0] : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64>
      %37 = ttg.local_load %36 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable, 16x64> -> tensor<8x64xi32, #blocked>
      %38 = arith.xori %arg4, %37 : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      scf.yield %38 : tensor<8x64xi32, #blocked>
    }
    amdg.cond_barrier %30
    %33 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %34 = tt.addptr %33, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %34, %32 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
