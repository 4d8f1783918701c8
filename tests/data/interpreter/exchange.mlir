// On each trip two warps store a tile by rows and read it back by columns.
#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [2, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [2, 32], warpsPerCTA = [1, 2], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!Tile = !ttg.memdesc<2x64xi32, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.shared = 512 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @exchange(%out: !tt.ptr<i32>, %trips: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %zeros = arith.constant dense<0> : tensor<2x64xi32, #columns>
    %tile = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !Tile
    %total = scf.for %k = %zero to %trips step %one iter_args(%sum = %zeros) -> (tensor<2x64xi32, #columns>) : i32 {
      %values = tt.splat %k : i32 -> tensor<2x64xi32, #rows>
      ttg.local_store %values, %tile : tensor<2x64xi32, #rows> -> !Tile
      gpu.barrier // filled
      %read = ttg.local_load %tile : !Tile -> tensor<2x64xi32, #columns>
      %next = arith.addi %sum, %read : tensor<2x64xi32, #columns>
      rocdl.sched.barrier 0
      gpu.barrier // emptied
      scf.yield %next : tensor<2x64xi32, #columns>
    }
    %at = tt.splat %out : !tt.ptr<i32> -> tensor<2x64x!tt.ptr<i32>, #columns>
    %old = tt.atomic_rmw add, relaxed, gpu, %at, %total : (tensor<2x64x!tt.ptr<i32>, #columns>, tensor<2x64xi32, #columns>) -> tensor<2x64xi32, #columns>
    tt.return
  }
}
