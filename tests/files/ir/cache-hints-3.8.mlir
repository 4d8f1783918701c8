// Every way in which this version writes a cache hint comes back as it was.
// RUN: wavepong opt %s
// SAME-OPS: %s

#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 4 : i32} {
  tt.func public @policies(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %q: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<1024> : tensor<16x64xi32, #blocked>
    %cst_0 = arith.constant dense<0> : tensor<16x64xi32, #blocked>
    %cst_1 = arith.constant dense<12> : tensor<16x1xi32, #blocked>
    %cst_2 = arith.constant dense<64> : tensor<16x1xi32, #blocked>
    %r = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %r_3 = tt.expand_dims %r {axis = 1 : i32} : tensor<16xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<16x1xi32, #blocked>
    %c = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %c_4 = tt.expand_dims %c {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %0 = arith.muli %r_3, %cst_2 : tensor<16x1xi32, #blocked>
    %1 = tt.broadcast %0 : tensor<16x1xi32, #blocked> -> tensor<16x64xi32, #blocked>
    %2 = tt.broadcast %c_4 : tensor<1x64xi32, #blocked> -> tensor<16x64xi32, #blocked>
    %3 = arith.addi %1, %2 : tensor<16x64xi32, #blocked>
    %s = ttg.local_alloc : () -> !ttg.memdesc<16x64xi32, #shared, #smem, mutable>
    %t = ttg.local_alloc : () -> !ttg.memdesc<16x64xi32, #shared, #smem, mutable>
    %4 = arith.cmpi slt, %r_3, %cst_1 : tensor<16x1xi32, #blocked>
    %5 = tt.broadcast %4 : tensor<16x1xi1, #blocked> -> tensor<16x64xi1, #blocked>
    %6 = amdg.buffer_load_to_local %p[%3] mask = %5 other = %cst_0 cacheModifier = cg into %s : <i32>[tensor<16x64xi32, #blocked>] tensor<16x64xi32, #blocked> -> <16x64xi32, #shared, #smem, mutable>
    %7 = tt.splat %p : !tt.ptr<i32> -> tensor<16x64x!tt.ptr<i32>, #blocked>
    %8 = tt.addptr %7, %3 : tensor<16x64x!tt.ptr<i32>, #blocked>, tensor<16x64xi32, #blocked>
    %9 = ttg.async_copy_global_to_local %8, %t cacheModifier = cg : tensor<16x64x!tt.ptr<i32>, #blocked> -> <16x64xi32, #shared, #smem, mutable>
    %10 = ttg.async_commit_group
    %11 = ttg.async_wait {num = 0 : i32}
    %x = ttg.local_load %s : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> tensor<16x64xi32, #blocked>
    %x_5 = ttg.local_load %t : !ttg.memdesc<16x64xi32, #shared, #smem, mutable> -> tensor<16x64xi32, #blocked>
    %x_6 = arith.addi %x, %x_5 : tensor<16x64xi32, #blocked>
    %x_7 = amdg.buffer_load %p[%3] cacheModifier = cg : tensor<16x64xi32, #blocked>
    %x_8 = arith.addi %x_6, %x_7 : tensor<16x64xi32, #blocked>
    %x_9 = tt.load %8 evictionPolicy = evict_last {isVolatile = true} : tensor<16x64x!tt.ptr<i32>, #blocked>
    %x_10 = arith.addi %x_8, %x_9 : tensor<16x64xi32, #blocked>
    amdg.buffer_store %x_10, %q[%3] cacheModifier = wt : tensor<16x64xi32, #blocked>
    %12 = arith.addi %3, %cst : tensor<16x64xi32, #blocked>
    %13 = amdg.buffer_atomic_rmw max, relaxed, gpu, %x_10, %q[%12] : tensor<16x64xi32, #blocked>
    tt.return
  }
}
