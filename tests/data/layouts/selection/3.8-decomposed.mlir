// arch-generation-name=gfx942 matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x128xf8E4M3FN, #blocked>, %arg1: tensor<128x128xbf16, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<64x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<64x4x!tt.ptr<i8>, #blocked>
    %1 = tt.dot_scaled %arg0 scale %0, %arg1, %arg2 lhs = e4m3 rhs = bf16 {fastMath = true} : tensor<64x128xf8E4M3FN, #blocked>, tensor<64x4xi8, #blocked> * tensor<128x128xbf16, #blocked> -> tensor<64x128xf32, #blocked>
    tt.return %1 : tensor<64x128xf32, #blocked>
  }
}

// ----- Triton 3.8.0 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1, 1], threadsPerWarp = [16, 4, 1], warpsPerCTA = [8, 1, 1], order = [2, 1, 0]}>
#linear = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], lane = [[0, 32], [0, 64], [1, 0], [2, 0], [4, 0], [8, 0]], warp = [[16, 0], [32, 0], [0, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 4], instrShape = [32, 32, 8], isTransposed = true}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x128xf8E4M3FN, #blocked>, %arg1: tensor<128x128xbf16, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<64x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %cst = arith.constant dense<7> : tensor<64x4xi16, #blocked>
    %0 = tt.load %arg3 : tensor<64x4x!tt.ptr<i8>, #blocked>
    %1 = arith.extui %0 : tensor<64x4xi8, #blocked> to tensor<64x4xi16, #blocked>
    %2 = arith.shli %1, %cst : tensor<64x4xi16, #blocked>
    %3 = tt.bitcast %2 : tensor<64x4xi16, #blocked> -> tensor<64x4xbf16, #blocked>
    %4 = ttg.convert_layout %3 : tensor<64x4xbf16, #blocked> -> tensor<64x4xbf16, #ttg.slice<{dim = 2, parent = #blocked1}>>
    %5 = tt.expand_dims %4 {axis = 2 : i32} : tensor<64x4xbf16, #ttg.slice<{dim = 2, parent = #blocked1}>> -> tensor<64x4x1xbf16, #blocked1>
    %6 = tt.broadcast %5 : tensor<64x4x1xbf16, #blocked1> -> tensor<64x4x32xbf16, #blocked1>
    %7 = tt.reshape %6 : tensor<64x4x32xbf16, #blocked1> -> tensor<64x128xbf16, #linear>
    %8 = ttg.convert_layout %7 : tensor<64x128xbf16, #linear> -> tensor<64x128xbf16, #blocked>
    %9 = amdg.scaled_upcast_fp8 %arg0 scale %8 : tensor<64x128xf8E4M3FN, #blocked>, tensor<64x128xbf16, #blocked> -> tensor<64x128xbf16, #blocked>
    %10 = ttg.convert_layout %9 : tensor<64x128xbf16, #blocked> -> tensor<64x128xbf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>
    %11 = ttg.convert_layout %arg1 : tensor<128x128xbf16, #blocked> -> tensor<128x128xbf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>
    %12 = ttg.convert_layout %arg2 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #mma>
    %13 = ttg.convert_layout %10 : tensor<64x128xbf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> -> tensor<64x128xbf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %14 = ttg.convert_layout %11 : tensor<128x128xbf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<128x128xbf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %15 = tt.dot %13, %14, %12 : tensor<64x128xbf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<128x128xbf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<64x128xf32, #mma>
    %16 = ttg.convert_layout %15 : tensor<64x128xf32, #mma> -> tensor<64x128xf32, #blocked>
    %17 = ttg.convert_layout %16 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #blocked>
    tt.return %17 : tensor<64x128xf32, #blocked>
  }
}
