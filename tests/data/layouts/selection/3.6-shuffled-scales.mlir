// arch-generation-name=gfx950 matrix-instruction-size=16 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked2 = #ttg.blocked<{sizePerThread = [1, 1, 1, 1, 1, 1, 1], threadsPerWarp = [1, 1, 1, 16, 2, 2, 1], warpsPerCTA = [4, 1, 1, 1, 1, 1, 1], order = [6, 5, 4, 3, 2, 1, 0]}>
#blocked3 = #ttg.blocked<{sizePerThread = [1, 1, 1, 1, 1, 1, 1], threadsPerWarp = [1, 2, 16, 1, 2, 1, 1], warpsPerCTA = [4, 1, 1, 1, 1, 1, 1], order = [6, 1, 4, 2, 5, 3, 0]}>
#linear = #ttg.linear<{register = [[0, 1], [0, 2]], lane = [[16, 0], [0, 4], [1, 0], [2, 0], [4, 0], [8, 0]], warp = [[32, 0], [64, 0]], block = []}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<128x128xi8, #blocked>, %arg1: tensor<128x128xi8, #blocked>, %arg2: tensor<128x128xf32, #blocked>, %arg3: tensor<4x256x!tt.ptr<i8>, #blocked>) -> tensor<128x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<4x256x!tt.ptr<i8>, #blocked>
    %1 = ttg.convert_layout %0 : tensor<4x256xi8, #blocked> -> tensor<4x256xi8, #blocked1>
    %2 = tt.reshape %1 : tensor<4x256xi8, #blocked1> -> tensor<4x1x4x16x2x2x1xi8, #blocked2>
    %3 = tt.trans %2 {order = array<i32: 0, 5, 3, 1, 4, 2, 6>} : tensor<4x1x4x16x2x2x1xi8, #blocked2> -> tensor<4x2x16x1x2x4x1xi8, #blocked3>
    %4 = tt.reshape %3 : tensor<4x2x16x1x2x4x1xi8, #blocked3> -> tensor<128x8xi8, #linear>
    %5 = ttg.convert_layout %4 : tensor<128x8xi8, #linear> -> tensor<128x8xi8, #blocked>
    %6 = tt.dot_scaled %arg0 scale %5, %arg1, %arg2 lhs = e2m1 rhs = e2m1 {fastMath = false} : tensor<128x128xi8, #blocked>, tensor<128x8xi8, #blocked> * tensor<128x128xi8, #blocked> -> tensor<128x128xf32, #blocked>
    tt.return %6 : tensor<128x128xf32, #blocked>
  }
}

// ----- Triton 3.6.0 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked2 = #ttg.blocked<{sizePerThread = [1, 1, 1, 1, 1, 1, 1], threadsPerWarp = [1, 1, 1, 16, 2, 2, 1], warpsPerCTA = [4, 1, 1, 1, 1, 1, 1], order = [6, 5, 4, 3, 2, 1, 0]}>
#blocked3 = #ttg.blocked<{sizePerThread = [1, 1, 1, 1, 1, 1, 1], threadsPerWarp = [1, 2, 16, 1, 2, 1, 1], warpsPerCTA = [4, 1, 1, 1, 1, 1, 1], order = [6, 1, 4, 2, 5, 3, 0]}>
#linear = #ttg.linear<{register = [[0, 4], [16, 0], [64, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 1], [0, 2]], warp = [[32, 0], [0, 0]], block = []}>
#linear1 = #ttg.linear<{register = [[0, 1], [0, 2]], lane = [[16, 0], [0, 4], [1, 0], [2, 0], [4, 0], [8, 0]], warp = [[32, 0], [64, 0]], block = []}>
#linear2 = #ttg.linear<{register = [[0, 4], [16, 0], [64, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 1], [0, 2]], warp = [[0, 0], [32, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 2], instrShape = [16, 16, 128], isTransposed = true, tilesPerWarp = [2, 2]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<128x128xi8, #blocked>, %arg1: tensor<128x128xi8, #blocked>, %arg2: tensor<128x128xf32, #blocked>, %arg3: tensor<4x256x!tt.ptr<i8>, #blocked>) -> tensor<128x128xf32, #blocked> {
    %cst = arith.constant dense<127> : tensor<128x8xi8, #linear>
    %0 = tt.load %arg3 : tensor<4x256x!tt.ptr<i8>, #blocked>
    %1 = ttg.convert_layout %0 : tensor<4x256xi8, #blocked> -> tensor<4x256xi8, #blocked1>
    %2 = tt.reshape %1 : tensor<4x256xi8, #blocked1> -> tensor<4x1x4x16x2x2x1xi8, #blocked2>
    %3 = tt.trans %2 {order = array<i32: 0, 5, 3, 1, 4, 2, 6>} : tensor<4x1x4x16x2x2x1xi8, #blocked2> -> tensor<4x2x16x1x2x4x1xi8, #blocked3>
    %4 = tt.reshape %3 : tensor<4x2x16x1x2x4x1xi8, #blocked3> -> tensor<128x8xi8, #linear1>
    %5 = ttg.convert_layout %4 : tensor<128x8xi8, #linear1> -> tensor<128x8xi8, #blocked>
    %6 = ttg.convert_layout %arg2 : tensor<128x128xf32, #blocked> -> tensor<128x128xf32, #mma>
    %7 = ttg.convert_layout %arg0 : tensor<128x128xi8, #blocked> -> tensor<128x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>
    %8 = ttg.convert_layout %arg1 : tensor<128x128xi8, #blocked> -> tensor<128x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
    %9 = ttg.convert_layout %5 : tensor<128x8xi8, #blocked> -> tensor<128x8xi8, #linear2>
    %10 = tt.dot_scaled %7 scale %9, %8 scale %cst, %6 lhs = e2m1 rhs = e2m1 {fastMath = false} : tensor<128x128xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<128x8xi8, #linear2> * tensor<128x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>, tensor<128x8xi8, #linear> -> tensor<128x128xf32, #mma>
    %11 = ttg.convert_layout %10 : tensor<128x128xf32, #mma> -> tensor<128x128xf32, #blocked>
    tt.return %11 : tensor<128x128xf32, #blocked>
  }
}
