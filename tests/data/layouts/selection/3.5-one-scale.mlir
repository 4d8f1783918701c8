// arch-generation-name=gfx950 matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x128xf8E4M3FN, #blocked>, %arg1: tensor<64x128xi8, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<128x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<128x4x!tt.ptr<i8>, #blocked>
    %1 = tt.dot_scaled %arg0, %arg1 scale %0, %arg2 lhs = e4m3 rhs = e2m1 {fastMath = false} : tensor<64x128xf8E4M3FN, #blocked> * tensor<64x128xi8, #blocked>, tensor<128x4xi8, #blocked> -> tensor<64x128xf32, #blocked>
    tt.return %1 : tensor<64x128xf32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#linear = #ttg.linear<{register = [[0, 2], [32, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 1]], warp = [[0, 0], [0, 0]], block = []}>
#linear1 = #ttg.linear<{register = [[0, 2]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 1]], warp = [[32, 0], [64, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [1, 4], instrShape = [32, 32], isTransposed = true}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x128xf8E4M3FN, #blocked>, %arg1: tensor<64x128xi8, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<128x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %cst = arith.constant dense<127> : tensor<64x4xi8, #linear>
    %0 = tt.load %arg3 : tensor<128x4x!tt.ptr<i8>, #blocked>
    %1 = ttg.convert_layout %arg2 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #mma>
    %2 = ttg.convert_layout %arg0 : tensor<64x128xf8E4M3FN, #blocked> -> tensor<64x128xf8E4M3FN, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>
    %3 = ttg.convert_layout %arg1 : tensor<64x128xi8, #blocked> -> tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
    %4 = ttg.convert_layout %0 : tensor<128x4xi8, #blocked> -> tensor<128x4xi8, #linear1>
    %5 = tt.dot_scaled %2 scale %cst, %3 scale %4, %1 lhs = e4m3 rhs = e2m1 {fastMath = false} : tensor<64x128xf8E4M3FN, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<64x4xi8, #linear> * tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>, tensor<128x4xi8, #linear1> -> tensor<64x128xf32, #mma>
    %6 = ttg.convert_layout %5 : tensor<64x128xf32, #mma> -> tensor<64x128xf32, #blocked>
    tt.return %6 : tensor<64x128xf32, #blocked>
  }
}
