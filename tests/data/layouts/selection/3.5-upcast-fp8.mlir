// arch-generation-name=gfx90a matrix-instruction-size=0 kPack=2
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx90a", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x64xf16, #blocked>, %arg1: tensor<64x128xf8E5M2, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<128x2x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<128x2x!tt.ptr<i8>, #blocked>
    %1 = tt.dot_scaled %arg0, %arg1 scale %0, %arg2 lhs = fp16 rhs = e5m2 {fastMath = false} : tensor<64x64xf16, #blocked> * tensor<64x128xf8E5M2, #blocked>, tensor<128x2xi8, #blocked> -> tensor<64x128xf32, #blocked>
    tt.return %1 : tensor<64x128xf32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 2], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 2, warpsPerCTA = [1, 4], instrShape = [32, 32], isTransposed = true}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx90a", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x64xf16, #blocked>, %arg1: tensor<64x128xf8E5M2, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<128x2x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<128x2x!tt.ptr<i8>, #blocked>
    %1 = ttg.convert_layout %arg2 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #mma>
    %2 = ttg.convert_layout %arg0 : tensor<64x64xf16, #blocked> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %3 = ttg.convert_layout %arg1 : tensor<64x128xf8E5M2, #blocked> -> tensor<64x128xf8E5M2, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %4 = tt.fp_to_fp %3 : tensor<64x128xf8E5M2, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %5 = ttg.convert_layout %0 : tensor<128x2xi8, #blocked> -> tensor<128x2xi8, #blocked1>
    %6 = amdgpu.upcast_mxfp %4, %5 fp_type = e5m2 {fastMath = false} : tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>, tensor<128x2xi8, #blocked1> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %7 = tt.dot %2, %6, %1 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<64x128xf32, #mma>
    %8 = ttg.convert_layout %7 : tensor<64x128xf32, #mma> -> tensor<64x128xf32, #blocked>
    tt.return %8 : tensor<64x128xf32, #blocked>
  }
}
