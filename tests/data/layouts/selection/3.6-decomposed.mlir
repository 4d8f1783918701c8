// arch-generation-name=gfx950 matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x128xf8E4M3FN, #blocked>, %arg1: tensor<128x128xf16, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<64x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<64x4x!tt.ptr<i8>, #blocked>
    %1 = tt.dot_scaled %arg0 scale %0, %arg1, %arg2 lhs = e4m3 rhs = fp16 {fastMath = false} : tensor<64x128xf8E4M3FN, #blocked>, tensor<64x4xi8, #blocked> * tensor<128x128xf16, #blocked> -> tensor<64x128xf32, #blocked>
    tt.return %1 : tensor<64x128xf32, #blocked>
  }
}

// ----- Triton 3.6.0 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1, 1], threadsPerWarp = [16, 4, 1], warpsPerCTA = [4, 1, 1], order = [2, 1, 0]}>
#linear = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], lane = [[0, 32], [0, 64], [1, 0], [2, 0], [4, 0], [8, 0]], warp = [[16, 0], [32, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [1, 4], instrShape = [32, 32, 16], isTransposed = true}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x128xf8E4M3FN, #blocked>, %arg1: tensor<128x128xf16, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<64x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %cst = arith.constant dense<0x7E00> : tensor<64x128xf16, #blocked>
    %cst_0 = arith.constant dense<-1> : tensor<64x4xi8, #blocked>
    %cst_1 = arith.constant dense<7> : tensor<64x4xi16, #blocked>
    %0 = tt.load %arg3 : tensor<64x4x!tt.ptr<i8>, #blocked>
    %1 = arith.extui %0 : tensor<64x4xi8, #blocked> to tensor<64x4xi16, #blocked>
    %2 = arith.shli %1, %cst_1 : tensor<64x4xi16, #blocked>
    %3 = tt.bitcast %2 : tensor<64x4xi16, #blocked> -> tensor<64x4xbf16, #blocked>
    %4 = ttg.convert_layout %3 : tensor<64x4xbf16, #blocked> -> tensor<64x4xbf16, #ttg.slice<{dim = 2, parent = #blocked1}>>
    %5 = tt.expand_dims %4 {axis = 2 : i32} : tensor<64x4xbf16, #ttg.slice<{dim = 2, parent = #blocked1}>> -> tensor<64x4x1xbf16, #blocked1>
    %6 = tt.broadcast %5 : tensor<64x4x1xbf16, #blocked1> -> tensor<64x4x32xbf16, #blocked1>
    %7 = tt.reshape %6 : tensor<64x4x32xbf16, #blocked1> -> tensor<64x128xbf16, #linear>
    %8 = ttg.convert_layout %7 : tensor<64x128xbf16, #linear> -> tensor<64x128xbf16, #blocked>
    %9 = amdg.scaled_upcast_fp8 %arg0 scale %8 : tensor<64x128xf8E4M3FN, #blocked>, tensor<64x128xbf16, #blocked> -> tensor<64x128xf16, #blocked>
    %10 = arith.cmpi eq, %0, %cst_0 : tensor<64x4xi8, #blocked>
    %11 = ttg.convert_layout %10 : tensor<64x4xi1, #blocked> -> tensor<64x4xi1, #ttg.slice<{dim = 2, parent = #blocked1}>>
    %12 = tt.expand_dims %11 {axis = 2 : i32} : tensor<64x4xi1, #ttg.slice<{dim = 2, parent = #blocked1}>> -> tensor<64x4x1xi1, #blocked1>
    %13 = tt.broadcast %12 : tensor<64x4x1xi1, #blocked1> -> tensor<64x4x32xi1, #blocked1>
    %14 = tt.reshape %13 : tensor<64x4x32xi1, #blocked1> -> tensor<64x128xi1, #linear>
    %15 = ttg.convert_layout %14 : tensor<64x128xi1, #linear> -> tensor<64x128xi1, #blocked>
    %16 = arith.select %15, %cst, %9 : tensor<64x128xi1, #blocked>, tensor<64x128xf16, #blocked>
    %17 = ttg.convert_layout %16 : tensor<64x128xf16, #blocked> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>
    %18 = ttg.convert_layout %arg1 : tensor<128x128xf16, #blocked> -> tensor<128x128xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>
    %19 = ttg.convert_layout %arg2 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #mma>
    %20 = ttg.convert_layout %17 : tensor<64x128xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %21 = ttg.convert_layout %18 : tensor<128x128xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<128x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %22 = tt.dot %20, %21, %19 : tensor<64x128xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<128x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<64x128xf32, #mma>
    %23 = ttg.convert_layout %22 : tensor<64x128xf32, #mma> -> tensor<64x128xf32, #blocked>
    %24 = ttg.convert_layout %23 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #blocked>
    tt.return %24 : tensor<64x128xf32, #blocked>
  }
}
