// Copies a tile in twice, through two phases of one mbarrier, and then out.
#b = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!Tile = !ttg.memdesc<8x32xi32, #shared, #ttg.shared_memory, mutable>
!Bar = !ttg.memdesc<1xi64, #plain, #ttg.shared_memory, mutable>
!Descriptor = !tt.tensordesc<tensor<8x32xi32, #shared>>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @tma(%from: !Descriptor, %to: !Descriptor) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %true = arith.constant true
    %tile = ttg.local_alloc : () -> !Tile
    %bar = ttg.local_alloc : () -> !Bar
    ttng.init_barrier %bar, 1 : !Bar
    ttng.barrier_expect %bar, 1024, %true : !Bar
    ttng.async_tma_copy_global_to_local %from[%one, %zero] %tile, %bar, %true : !Descriptor, !Bar -> !Tile
    ttng.wait_barrier %bar, %zero : !Bar // first wait
    ttng.barrier_expect %bar, 1024, %true : !Bar
    ttng.async_tma_copy_global_to_local %from[%zero, %zero] %tile, %bar, %true : !Descriptor, !Bar -> !Tile
    ttng.wait_barrier %bar, %one : !Bar // second wait
    %values = ttg.local_load %tile : !Tile -> tensor<8x32xi32, #b>
    %out = ttg.local_alloc %values : (tensor<8x32xi32, #b>) -> !Tile
    ttng.fence_async_shared {bCluster = false}
    ttng.async_tma_copy_local_to_global %to[%zero, %zero] %out : !Descriptor, !Tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}
