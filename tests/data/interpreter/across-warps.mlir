// Adds the sum of 256 numbers to each, with a conversion and a reduction that both cross the warps.
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
#two = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @across(%p: !tt.ptr<i32>) {
    // part
    %i = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #one>
    %base = tt.splat %p : !tt.ptr<i32> -> tensor<256x!tt.ptr<i32>, #one>
    %at = tt.addptr %base, %i : tensor<256x!tt.ptr<i32>, #one>, tensor<256xi32, #one>
    %x = tt.load %at : tensor<256x!tt.ptr<i32>, #one>
    %moved = ttg.convert_layout %x : tensor<256xi32, #one> -> tensor<256xi32, #two>
    %sum = "tt.reduce"(%moved) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      tt.reduce.return %c : i32
    }) : (tensor<256xi32, #two>) -> i32
    %sums = tt.splat %sum : i32 -> tensor<256xi32, #one>
    %y = arith.addi %x, %sums : tensor<256xi32, #one>
    tt.store %at, %y : tensor<256x!tt.ptr<i32>, #one>
    tt.return
  }
}
