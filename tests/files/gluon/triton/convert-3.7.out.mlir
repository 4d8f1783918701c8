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
    %9 = tt.splat %arg0 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %10 = tt.addptr %9, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    %11 = tt.load %10 : tensor<8x64x!tt.ptr<i32>, #blocked>
    ttg.barrier local
    %12 = rocdl.workitem.id.x : i32
    %13 = arith.divsi %12, %c256_i32 : i32
    %14 = arith.cmpi eq, %13, %c0_i32 : i32
    %15 = arith.cmpi ne, %13, %c0_i32 : i32
    amdg.cond_barrier %15
    %16 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %11) -> (tensor<8x64xi32, #blocked>)  : i32 {
      ttg.local_store %arg4, %8 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      %26 = ttg.local_load %8 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked>
      %27 = arith.xori %arg4, %26 : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier 0
      ttg.barrier local
      rocdl.sched.barrier 0
      %28 = arith.muli %27, %cst : tensor<8x64xi32, #blocked>
      rocdl.sched.barrier 0
      rocdl.s.barrier
      rocdl.sched.barrier 0
      scf.yield %28 : tensor<8x64xi32, #blocked>
    }
    amdg.cond_barrier %14
    ttg.barrier local
    %17 = rocdl.workitem.id.x : i32
    %18 = arith.divsi %17, %c256_i32 : i32
    %19 = arith.cmpi eq, %18, %c0_i32 : i32
    %20 = arith.cmpi ne, %18, %c0_i32 : i32
    amdg.cond_barrier %20
    %21 = scf.for %arg3 = %c0_i32 to %arg2 step %c1_i32 iter_args(%arg4 = %16) -> (tensor<8x64xi32, #blocked>)  : i32 {
      ttg.local_store %arg4, %8 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      rocdl.s.setprio 0
      rocdl.sched.barrier 0
      ttg.barrier local
      rocdl.sched.barrier 0
      %26 = arith.muli %arg4, %cst : tensor<8x64xi32, #blocked>
      rocdl.s.setprio 1
      rocdl.sched.barrier 0
      %27 = ttg.async_wait {num = 0 : i32}
      rocdl.sched.barrier 0
      scf.yield %26 : tensor<8x64xi32, #blocked>
    }
    rocdl.s.setprio 0
    amdg.cond_barrier %19
    %22 = arith.muli %21, %cst : tensor<8x64xi32, #blocked>
    rocdl.sched.barrier 0 {triton.warp_pipeline.border = "s"}
    %23 = arith.muli %22, %cst : tensor<8x64xi32, #blocked>
    rocdl.sched.barrier 0 {triton.warp_pipeline.border = "s"}
    %24 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
    %25 = tt.addptr %24, %7 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
    tt.store %25, %23 : tensor<8x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
