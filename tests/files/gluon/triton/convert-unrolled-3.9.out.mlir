#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 8 : i32} {
  tt.func public @unrolled(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: i32) attributes {noinline = false} {
    %c256_i32 = arith.constant 256 : i32
    %c2_i32 = arith.constant 2 : i32
    %cst = arith.constant dense<64> : tensor<8x1xi32, #blocked>
    %c512_i32 = arith.constant 512 : i32
    %cst_0 = arith.constant dense<64> : tensor<8x1xi32, #blocked1>
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_1 = arith.constant dense<0> : tensor<8x64xi32, #blocked1>
    %0 = ttg.local_alloc : () -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
    %1 = arith.remsi %arg2, %c2_i32 : i32
    %2 = arith.subi %arg2, %1 : i32
    ttg.barrier local
    %3 = rocdl.workitem.id.x : i32
    %4 = arith.divsi %3, %c256_i32 : i32
    %5 = arith.cmpi eq, %4, %c0_i32 : i32
    %6 = arith.cmpi ne, %4, %c0_i32 : i32
    amdg.cond_barrier %6
    rocdl.s.setprio 1
    %7 = scf.for %arg3 = %c0_i32 to %2 step %c2_i32 iter_args(%arg4 = %cst_1) -> (tensor<8x64xi32, #blocked1>)  : i32 {
      rocdl.sched.barrier none
      %23 = ttg.async_wait {num = 0 : i32}
      rocdl.sched.barrier none
      %24 = arith.muli %arg3, %c512_i32 : i32
      %25 = tt.addptr %arg0, %24 : !tt.ptr<i32>, i32
      %26 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
      %27 = tt.expand_dims %26 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
      %28 = arith.muli %27, %cst : tensor<8x1xi32, #blocked>
      %29 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
      %30 = tt.expand_dims %29 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
      %31 = tt.broadcast %28 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
      %32 = tt.broadcast %30 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
      %33 = arith.addi %31, %32 : tensor<8x64xi32, #blocked>
      %34 = tt.splat %25 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
      %35 = tt.addptr %34, %33 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
      %36 = tt.load %35 : tensor<8x64x!tt.ptr<i32>, #blocked>
      rocdl.sched.barrier non_mem_non_sideeffect
      ttg.local_store %36, %0 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      rocdl.s.barrier
      rocdl.sched.barrier none
      %37 = ttg.local_load %0 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked1>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      %38 = arith.addi %arg4, %37 : tensor<8x64xi32, #blocked1>
      rocdl.s.setprio 1
      rocdl.sched.barrier none
      %39 = ttg.async_wait {num = 0 : i32}
      rocdl.sched.barrier none
      %40 = arith.addi %arg3, %c1_i32 : i32
      %41 = arith.muli %40, %c512_i32 : i32
      %42 = tt.addptr %arg0, %41 : !tt.ptr<i32>, i32
      %43 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
      %44 = tt.expand_dims %43 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
      %45 = arith.muli %44, %cst : tensor<8x1xi32, #blocked>
      %46 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
      %47 = tt.expand_dims %46 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
      %48 = tt.broadcast %45 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
      %49 = tt.broadcast %47 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
      %50 = arith.addi %48, %49 : tensor<8x64xi32, #blocked>
      %51 = tt.splat %42 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
      %52 = tt.addptr %51, %50 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
      %53 = tt.load %52 : tensor<8x64x!tt.ptr<i32>, #blocked>
      rocdl.sched.barrier non_mem_non_sideeffect
      ttg.local_store %53, %0 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      rocdl.s.barrier
      rocdl.sched.barrier none
      %54 = ttg.local_load %0 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked1>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      %55 = arith.addi %38, %54 : tensor<8x64xi32, #blocked1>
      rocdl.s.setprio 1
      scf.yield %55 : tensor<8x64xi32, #blocked1>
    }
    rocdl.sched.barrier none
    rocdl.s.barrier
    rocdl.sched.barrier none
    rocdl.s.setprio 0
    amdg.cond_barrier %5
    ttg.barrier local
    %8 = rocdl.workitem.id.x : i32
    %9 = arith.divsi %8, %c256_i32 : i32
    %10 = arith.cmpi eq, %9, %c0_i32 : i32
    %11 = arith.cmpi ne, %9, %c0_i32 : i32
    amdg.cond_barrier %11
    rocdl.s.setprio 1
    %12 = scf.for %arg3 = %2 to %arg2 step %c1_i32 iter_args(%arg4 = %7) -> (tensor<8x64xi32, #blocked1>)  : i32 {
      rocdl.sched.barrier none
      %23 = ttg.async_wait {num = 0 : i32}
      rocdl.sched.barrier none
      %24 = arith.muli %arg3, %c512_i32 : i32
      %25 = tt.addptr %arg0, %24 : !tt.ptr<i32>, i32
      %26 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
      %27 = tt.expand_dims %26 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<8x1xi32, #blocked>
      %28 = arith.muli %27, %cst : tensor<8x1xi32, #blocked>
      %29 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
      %30 = tt.expand_dims %29 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
      %31 = tt.broadcast %28 : tensor<8x1xi32, #blocked> -> tensor<8x64xi32, #blocked>
      %32 = tt.broadcast %30 : tensor<1x64xi32, #blocked> -> tensor<8x64xi32, #blocked>
      %33 = arith.addi %31, %32 : tensor<8x64xi32, #blocked>
      %34 = tt.splat %25 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked>
      %35 = tt.addptr %34, %33 : tensor<8x64x!tt.ptr<i32>, #blocked>, tensor<8x64xi32, #blocked>
      %36 = tt.load %35 : tensor<8x64x!tt.ptr<i32>, #blocked>
      rocdl.sched.barrier non_mem_non_sideeffect
      ttg.local_store %36, %0 : tensor<8x64xi32, #blocked> -> !ttg.memdesc<8x64xi32, #shared, #smem, mutable>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      rocdl.sched.barrier none {triton.warp_pipeline.empty_cluster}
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      rocdl.s.barrier
      rocdl.sched.barrier none
      %37 = ttg.local_load %0 : !ttg.memdesc<8x64xi32, #shared, #smem, mutable> -> tensor<8x64xi32, #blocked1>
      rocdl.sched.barrier non_mem_non_sideeffect
      rocdl.s.setprio 0
      rocdl.sched.barrier none
      ttg.barrier local
      rocdl.sched.barrier none
      %38 = arith.addi %arg4, %37 : tensor<8x64xi32, #blocked1>
      rocdl.s.setprio 1
      scf.yield %38 : tensor<8x64xi32, #blocked1>
    } {tt.num_stages = 1 : i32}
    rocdl.sched.barrier none
    rocdl.s.barrier
    rocdl.sched.barrier none
    rocdl.s.setprio 0
    amdg.cond_barrier %10
    %13 = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %14 = tt.expand_dims %13 {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<8x1xi32, #blocked1>
    %15 = arith.muli %14, %cst_0 : tensor<8x1xi32, #blocked1>
    %16 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %17 = tt.expand_dims %16 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x64xi32, #blocked1>
    %18 = tt.broadcast %15 : tensor<8x1xi32, #blocked1> -> tensor<8x64xi32, #blocked1>
    %19 = tt.broadcast %17 : tensor<1x64xi32, #blocked1> -> tensor<8x64xi32, #blocked1>
    %20 = arith.addi %18, %19 : tensor<8x64xi32, #blocked1>
    %21 = tt.splat %arg1 : !tt.ptr<i32> -> tensor<8x64x!tt.ptr<i32>, #blocked1>
    %22 = tt.addptr %21, %20 : tensor<8x64x!tt.ptr<i32>, #blocked1>, tensor<8x64xi32, #blocked1>
    tt.store %22, %12 : tensor<8x64x!tt.ptr<i32>, #blocked1>
    tt.return
  }
}
