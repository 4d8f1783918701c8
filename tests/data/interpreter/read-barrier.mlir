// An asynchronous reader of a tile is tracked by an mbarrier, in tracking ops that are written out.
#b = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!Tile = !ttg.memdesc<8x32xi32, #shared, #ttg.shared_memory, mutable>
!Bar = !ttg.memdesc<1xi64, #plain, #ttg.shared_memory, mutable>
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#two = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#table = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [1, 4], order = [0, 1]}>
!Offsets = tensor<1xi64, #one>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.shared = 1032 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @reader() {
    %zero = arith.constant 0 : i32
    %values = arith.constant dense<1> : tensor<8x32xi32, #b>
    %tiles = tti.experimental_buffer_pointers [0], shared_mem : !Offsets
    %bars = tti.experimental_buffer_pointers [1024], shared_mem : !Offsets
    %reads = ttg.global_scratch_alloc {alignment = 1 : i32, nbytes = 1 : i32} : !tt.ptr<i8>
    %tile = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !Tile
    %bar = ttg.local_alloc {allocation.offset = 1024 : i32} : () -> !Bar
    ttng.init_barrier %bar, 1 : !Bar
    tti.experimental_set_read_barrier %tile, %bar{%tiles, %bars, %reads(tensor<1x1xi8, #table>)} : !Tile, !Bar, !Offsets, !Offsets, !tt.ptr<i8>
    ttng.arrive_barrier %bar, 1 : !Bar
    tti.experimental_clear_read_barrier %bar{%bars, %reads(tensor<1x1xi8, #table>)} : !Bar, !Offsets, !tt.ptr<i8> // cleared
    ttng.wait_barrier %bar, %zero : !Bar // cleared
    tti.experimental_check_read_barriers %tile{%tiles, %reads(tensor<1x1xi8, #table>)} : !Tile, !Offsets, !tt.ptr<i8>
    ttg.local_store %values, %tile : tensor<8x32xi32, #b> -> !Tile
    %some = arith.constant dense<[true, false]> : tensor<2xi1, #two>
    tti.experimental_assert_in_thread %some, "an element is false" {check_any = true} : tensor<2xi1, #two>
    tt.return
  }
}
