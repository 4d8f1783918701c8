// Sums rows of 128 numbers, each copied straight into one of two slots of LDS.
#b = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!Ring = !ttg.memdesc<2x128xi32, #shared, #ttg.shared_memory, mutable>
!Slot = !ttg.memdesc<128xi32, #shared, #ttg.shared_memory, mutable>
!Pointers = tensor<128x!tt.ptr<i32>, #b>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @copies(%from: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %to: !tt.ptr<i32>, %trips: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %zeros = arith.constant dense<0> : tensor<128xi32, #b>
    %row = arith.constant dense<128> : tensor<128xi32, #b>
    %i = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #b>
    %base = tt.splat %from : !tt.ptr<i32> -> !Pointers
    %first = tt.addptr %base, %i : !Pointers, tensor<128xi32, #b>
    %ring = ttg.local_alloc : () -> !Ring
    %end:2 = scf.for %k = %zero to %trips step %one iter_args(%sum = %zeros, %at = %first) -> (tensor<128xi32, #b>, !Pointers) : i32 {
      %index = arith.andi %k, %one : i32
      %slot = ttg.memdesc_index %ring[%index] : !Ring -> !Slot
      %copy = ttg.async_copy_global_to_local %at, %slot : !Pointers -> !Slot
      %group = ttg.async_commit_group tokens %copy
      %done = ttg.async_wait %group {num = 0 : i32} // wait
      %read = ttg.local_load %slot : !Slot -> tensor<128xi32, #b>
      %more = arith.addi %sum, %read : tensor<128xi32, #b>
      %next = tt.addptr %at, %row : !Pointers, tensor<128xi32, #b>
      scf.yield %more, %next : tensor<128xi32, #b>, !Pointers
    }
    %out = tt.splat %to : !tt.ptr<i32> -> !Pointers
    %each = tt.addptr %out, %i : !Pointers, tensor<128xi32, #b>
    tt.store %each, %end#0 : !Pointers
    tt.return
  }
}
