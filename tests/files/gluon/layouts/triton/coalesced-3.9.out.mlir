#blocked = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 4], order = [0, 1]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 4 : i32} {
  tt.func public @coalesced(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %q: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}) attributes {noinline = false} {
    %cst = arith.constant dense<32> : tensor<1x64xi32, #blocked>
    %cst_0 = arith.constant dense<64> : tensor<32x1xi32, #blocked1>
    %rows = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %rows_1 = tt.expand_dims %rows {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<32x1xi32, #blocked1>
    %columns = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %columns_2 = tt.expand_dims %columns {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x64xi32, #blocked1>
    %x = arith.muli %rows_1, %cst_0 : tensor<32x1xi32, #blocked1>
    %x_3 = tt.splat %p : !tt.ptr<i32> -> tensor<32x1x!tt.ptr<i32>, #blocked1>
    %x_4 = tt.addptr %x_3, %x : tensor<32x1x!tt.ptr<i32>, #blocked1>, tensor<32x1xi32, #blocked1>
    %x_5 = tt.broadcast %x_4 : tensor<32x1x!tt.ptr<i32>, #blocked1> -> tensor<32x64x!tt.ptr<i32>, #blocked1>
    %x_6 = tt.broadcast %columns_2 : tensor<1x64xi32, #blocked1> -> tensor<32x64xi32, #blocked1>
    %x_7 = tt.addptr %x_5, %x_6 : tensor<32x64x!tt.ptr<i32>, #blocked1>, tensor<32x64xi32, #blocked1>
    %x_8 = tt.load %x_7 : tensor<32x64x!tt.ptr<i32>, #blocked1>
    %rows_9 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %rows_10 = tt.expand_dims %rows_9 {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<32x1xi32, #blocked>
    %columns_11 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %columns_12 = tt.expand_dims %columns_11 {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %turned = tt.splat %q : !tt.ptr<i32> -> tensor<32x1x!tt.ptr<i32>, #blocked>
    %turned_13 = tt.addptr %turned, %rows_10 : tensor<32x1x!tt.ptr<i32>, #blocked>, tensor<32x1xi32, #blocked>
    %turned_14 = arith.muli %columns_12, %cst : tensor<1x64xi32, #blocked>
    %turned_15 = tt.broadcast %turned_13 : tensor<32x1x!tt.ptr<i32>, #blocked> -> tensor<32x64x!tt.ptr<i32>, #blocked>
    %turned_16 = tt.broadcast %turned_14 : tensor<1x64xi32, #blocked> -> tensor<32x64xi32, #blocked>
    %turned_17 = tt.addptr %turned_15, %turned_16 : tensor<32x64x!tt.ptr<i32>, #blocked>, tensor<32x64xi32, #blocked>
    %0 = ttg.convert_layout %x_8 : tensor<32x64xi32, #blocked1> -> tensor<32x64xi32, #blocked>
    tt.store %turned_17, %0 : tensor<32x64x!tt.ptr<i32>, #blocked>
    tt.return
  }
}
