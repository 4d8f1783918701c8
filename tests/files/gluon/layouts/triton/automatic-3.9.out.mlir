#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [16, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#linear = #ttg.linear<{register = [[32], [64], [16]], lane = [[128], [256], [512], [1024], [1], [2]], warp = [[4], [8]], block = []}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32, "ttg.total-num-warps" = 4 : i32} {
  tt.func public @automatic(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %q: !tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %n: i32) attributes {noinline = false} {
    %cst = arith.constant dense<3> : tensor<32x64xi32, #blocked>
    %c2_i32 = arith.constant 2 : i32
    %c4096_i32 = arith.constant 4096 : i32
    %c2048_i32 = arith.constant 2048 : i32
    %c1_i32 = arith.constant 1 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_0 = arith.constant dense<0> : tensor<32x64xi32, #blocked>
    %cst_1 = arith.constant dense<64> : tensor<32x1xi32, #blocked>
    %rows = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %rows_2 = tt.expand_dims %rows {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<32x1xi32, #blocked>
    %columns = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %columns_3 = tt.expand_dims %columns {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x64xi32, #blocked>
    %o = arith.muli %rows_2, %cst_1 : tensor<32x1xi32, #blocked>
    %o_4 = tt.broadcast %o : tensor<32x1xi32, #blocked> -> tensor<32x64xi32, #blocked>
    %o_5 = tt.broadcast %columns_3 : tensor<1x64xi32, #blocked> -> tensor<32x64xi32, #blocked>
    %o_6 = arith.addi %o_4, %o_5 : tensor<32x64xi32, #blocked>
    %total = scf.for %i = %c0_i32 to %n step %c1_i32 iter_args(%total_8 = %cst_0) -> (tensor<32x64xi32, #blocked>)  : i32 {
      %x = tt.splat %p : !tt.ptr<i32> -> tensor<32x64x!tt.ptr<i32>, #blocked>
      %x_9 = tt.addptr %x, %o_6 : tensor<32x64x!tt.ptr<i32>, #blocked>, tensor<32x64xi32, #blocked>
      %x_10 = tt.load %x_9 : tensor<32x64x!tt.ptr<i32>, #blocked>
      %9 = arith.remsi %i, %c2_i32 : i32
      %10 = arith.cmpi eq, %9, %c0_i32 : i32
      %11 = scf.if %10 -> (tensor<32x64xi32, #blocked>) {
        %x_12 = arith.muli %x_10, %cst : tensor<32x64xi32, #blocked>
        scf.yield %x_12 : tensor<32x64xi32, #blocked>
      } else {
        scf.yield %x_10 : tensor<32x64xi32, #blocked>
      }
      %total_11 = arith.addi %total_8, %11 : tensor<32x64xi32, #blocked>
      scf.yield %total_11 : tensor<32x64xi32, #blocked>
    }
    %0 = tt.splat %q : !tt.ptr<i32> -> tensor<32x64x!tt.ptr<i32>, #blocked>
    %1 = tt.addptr %0, %o_6 : tensor<32x64x!tt.ptr<i32>, #blocked>, tensor<32x64xi32, #blocked>
    tt.store %1, %total : tensor<32x64x!tt.ptr<i32>, #blocked>
    %sums = "tt.reduce"(%total) <{axis = 1 : i32}> ({
    ^bb0(%sums_8: i32, %sums_9: i32):
      %sums_10 = arith.addi %sums_8, %sums_9 : i32
      tt.reduce.return %sums_10 : i32
    }) : (tensor<32x64xi32, #blocked>) -> tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %2 = tt.addptr %q, %c2048_i32 : !tt.ptr<i32>, i32
    %3 = tt.splat %2 : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>, #ttg.slice<{dim = 1, parent = #blocked}>>
    %4 = tt.addptr %3, %rows : tensor<32x!tt.ptr<i32>, #ttg.slice<{dim = 1, parent = #blocked}>>, tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    tt.store %4, %sums : tensor<32x!tt.ptr<i32>, #ttg.slice<{dim = 1, parent = #blocked}>>
    %turned = tt.trans %total {order = array<i32: 1, 0>} : tensor<32x64xi32, #blocked> -> tensor<64x32xi32, #blocked1>
    %turned_7 = tt.reshape %turned : tensor<64x32xi32, #blocked1> -> tensor<2048xi32, #linear>
    %5 = tt.addptr %q, %c4096_i32 : !tt.ptr<i32>, i32
    %6 = tt.make_range {end = 2048 : i32, start = 0 : i32} : tensor<2048xi32, #linear>
    %7 = tt.splat %5 : !tt.ptr<i32> -> tensor<2048x!tt.ptr<i32>, #linear>
    %8 = tt.addptr %7, %6 : tensor<2048x!tt.ptr<i32>, #linear>, tensor<2048xi32, #linear>
    tt.store %8, %turned_7 : tensor<2048x!tt.ptr<i32>, #linear>
    tt.return
  }
}
