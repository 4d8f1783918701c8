// Waits whose counts are stale. Each comment gives the right count.
#lanes = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @waits(%from: !tt.ptr<f32>, %steps: i32, %maybe: i1) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %pointers = tt.splat %from : !tt.ptr<f32> -> tensor<128x!tt.ptr<f32>, #lanes>
    %buffer = ttg.local_alloc : () -> !ttg.memdesc<128xf32, #plain, #smem, mutable>
    %copy0 = ttg.async_copy_global_to_local %pointers, %buffer : tensor<128x!tt.ptr<f32>, #lanes> -> <128xf32, #plain, #smem, mutable>
    %group0 = ttg.async_commit_group tokens %copy0
    %copy1 = ttg.async_copy_global_to_local %pointers, %buffer : tensor<128x!tt.ptr<f32>, #lanes> -> <128xf32, #plain, #smem, mutable>
    %group1 = ttg.async_commit_group tokens %copy1
    %copy2 = ttg.async_copy_global_to_local %pointers, %buffer : tensor<128x!tt.ptr<f32>, #lanes> -> <128xf32, #plain, #smem, mutable>
    %group2 = ttg.async_commit_group tokens %copy2
    // 2: two groups follow.
    %first = ttg.async_wait %group0 {num = 9 : i32}
    // 1: the newer token decides.
    %both = ttg.async_wait %group0, %group1 {num = 9 : i32}
    scf.if %maybe {
      %copy3 = ttg.async_copy_global_to_local %pointers, %buffer : tensor<128x!tt.ptr<f32>, #lanes> -> <128xf32, #plain, #smem, mutable>
      %group3 = ttg.async_commit_group tokens %copy3
    }
    // 1: the branch may not be taken.
    %branched = ttg.async_wait %group1 {num = 9 : i32}
    %last = scf.for %step = %c0 to %steps step %c1 iter_args(%oldest = %group0) -> (!ttg.async.token) : i32 {
      // 1: two on the first trip, but one on the others.
      %carried = ttg.async_wait %oldest {num = 9 : i32}
      %copy4 = ttg.async_copy_global_to_local %pointers, %buffer : tensor<128x!tt.ptr<f32>, #lanes> -> <128xf32, #plain, #smem, mutable>
      %group4 = ttg.async_commit_group tokens %copy4
      %copy5 = ttg.async_copy_global_to_local %pointers, %buffer : tensor<128x!tt.ptr<f32>, #lanes> -> <128xf32, #plain, #smem, mutable>
      %group5 = ttg.async_commit_group tokens %copy5
      scf.yield %group4 : !ttg.async.token
    }
    // 0: the loop may take no trip.
    %skipped = ttg.async_wait %group2 {num = 9 : i32}
    // 1: as within the loop.
    %after = ttg.async_wait %last {num = 9 : i32}
    tt.return
  }
}
