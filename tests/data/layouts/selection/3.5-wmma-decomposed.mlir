// arch-generation-name=gfx1200 matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx1200", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @f(%arg0: tensor<64x64xf16, #blocked>, %arg1: tensor<32x64xi8, #blocked>, %arg2: tensor<64x64xf32, #blocked>, %arg3: tensor<64x2x!tt.ptr<i8>, #blocked>) -> tensor<64x64xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<64x2x!tt.ptr<i8>, #blocked>
    %1 = tt.dot_scaled %arg0, %arg1 scale %0, %arg2 lhs = fp16 rhs = e2m1 {fastMath = false} : tensor<64x64xf16, #blocked> * tensor<32x64xi8, #blocked>, tensor<64x2xi8, #blocked> -> tensor<64x64xf32, #blocked>
    tt.return %1 : tensor<64x64xf32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#blocked2 = #ttg.blocked<{sizePerThread = [1, 1, 1], threadsPerWarp = [1, 32, 1], warpsPerCTA = [2, 2, 1], order = [2, 1, 0]}>
#blocked3 = #ttg.blocked<{sizePerThread = [1, 1, 1], threadsPerWarp = [1, 1, 32], warpsPerCTA = [2, 1, 2], order = [1, 2, 0]}>
#linear = #ttg.linear<{register = [[1, 0], [0, 8], [0, 16], [0, 32], [32, 0], [64, 0]], lane = [[0, 1], [0, 2], [0, 4], [2, 0], [4, 0]], warp = [[8, 0], [16, 0]], block = []}>
#linear1 = #ttg.linear<{register = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], lane = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], warp = [[0, 32], [32, 0]], block = []}>
#mma = #ttg.amd_wmma<{version = 2, isTranspose = false, warpsPerCTA = [2, 2]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx1200", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @f(%arg0: tensor<64x64xf16, #blocked>, %arg1: tensor<32x64xi8, #blocked>, %arg2: tensor<64x64xf32, #blocked>, %arg3: tensor<64x2x!tt.ptr<i8>, #blocked>) -> tensor<64x64xf32, #blocked> {
    %cst = arith.constant dense<0x7E00> : tensor<64x64xf16, #linear>
    %cst_0 = arith.constant dense<-1> : tensor<2x64xi8, #blocked1>
    %cst_1 = arith.constant dense<23> : tensor<2x64xi32, #blocked1>
    %0 = tt.load %arg3 : tensor<64x2x!tt.ptr<i8>, #blocked>
    %1 = ttg.convert_layout %arg0 : tensor<64x64xf16, #blocked> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>
    %2 = ttg.fp4_to_fp %arg1 {axis = 0 : i32} : tensor<32x64xi8, #blocked> -> tensor<64x64xf16, #linear>
    %3 = tt.trans %0 {order = array<i32: 1, 0>} : tensor<64x2xi8, #blocked> -> tensor<2x64xi8, #blocked1>
    %4 = arith.extui %3 : tensor<2x64xi8, #blocked1> to tensor<2x64xi32, #blocked1>
    %5 = arith.shli %4, %cst_1 : tensor<2x64xi32, #blocked1>
    %6 = tt.bitcast %5 : tensor<2x64xi32, #blocked1> -> tensor<2x64xf32, #blocked1>
    %7 = arith.truncf %6 : tensor<2x64xf32, #blocked1> to tensor<2x64xf16, #blocked1>
    %8 = ttg.convert_layout %7 : tensor<2x64xf16, #blocked1> -> tensor<2x64xf16, #ttg.slice<{dim = 2, parent = #blocked2}>>
    %9 = tt.expand_dims %8 {axis = 2 : i32} : tensor<2x64xf16, #ttg.slice<{dim = 2, parent = #blocked2}>> -> tensor<2x64x1xf16, #blocked2>
    %10 = tt.broadcast %9 : tensor<2x64x1xf16, #blocked2> -> tensor<2x64x32xf16, #blocked2>
    %11 = tt.trans %10 {order = array<i32: 0, 2, 1>} : tensor<2x64x32xf16, #blocked2> -> tensor<2x32x64xf16, #blocked3>
    %12 = tt.reshape %11 : tensor<2x32x64xf16, #blocked3> -> tensor<64x64xf16, #linear1>
    %13 = ttg.convert_layout %12 : tensor<64x64xf16, #linear1> -> tensor<64x64xf16, #linear>
    %14 = arith.mulf %2, %13 : tensor<64x64xf16, #linear>
    %15 = arith.cmpi eq, %3, %cst_0 : tensor<2x64xi8, #blocked1>
    %16 = ttg.convert_layout %15 : tensor<2x64xi1, #blocked1> -> tensor<2x64xi1, #ttg.slice<{dim = 2, parent = #blocked2}>>
    %17 = tt.expand_dims %16 {axis = 2 : i32} : tensor<2x64xi1, #ttg.slice<{dim = 2, parent = #blocked2}>> -> tensor<2x64x1xi1, #blocked2>
    %18 = tt.broadcast %17 : tensor<2x64x1xi1, #blocked2> -> tensor<2x64x32xi1, #blocked2>
    %19 = tt.trans %18 {order = array<i32: 0, 2, 1>} : tensor<2x64x32xi1, #blocked2> -> tensor<2x32x64xi1, #blocked3>
    %20 = tt.reshape %19 : tensor<2x32x64xi1, #blocked3> -> tensor<64x64xi1, #linear1>
    %21 = ttg.convert_layout %20 : tensor<64x64xi1, #linear1> -> tensor<64x64xi1, #linear>
    %22 = arith.select %21, %cst, %14 : tensor<64x64xi1, #linear>, tensor<64x64xf16, #linear>
    %23 = ttg.convert_layout %22 : tensor<64x64xf16, #linear> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>
    %24 = ttg.convert_layout %arg2 : tensor<64x64xf32, #blocked> -> tensor<64x64xf32, #mma>
    %25 = ttg.convert_layout %1 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %26 = ttg.convert_layout %23 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %27 = tt.dot %25, %26, %24 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<64x64xf32, #mma>
    %28 = ttg.convert_layout %27 : tensor<64x64xf32, #mma> -> tensor<64x64xf32, #blocked>
    %29 = ttg.convert_layout %28 : tensor<64x64xf32, #blocked> -> tensor<64x64xf32, #blocked>
    tt.return %29 : tensor<64x64xf32, #blocked>
  }
}
