// arch-generation-name=gfx942 matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<128x64xi8, #blocked>, %arg1: tensor<128x64xbf16, #blocked>, %arg2: tensor<128x64xf32, #blocked>, %arg3: tensor<128x4x!tt.ptr<i8>, #blocked>) -> tensor<128x64xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<128x4x!tt.ptr<i8>, #blocked>
    %1 = tt.dot_scaled %arg0 scale %0, %arg1, %arg2 lhs = e2m1 rhs = bf16 {fastMath = false} : tensor<128x64xi8, #blocked>, tensor<128x4xi8, #blocked> * tensor<128x64xbf16, #blocked> -> tensor<128x64xf32, #blocked>
    tt.return %1 : tensor<128x64xf32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 2], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [4, 1], instrShape = [32, 32], isTransposed = true}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<128x64xi8, #blocked>, %arg1: tensor<128x64xbf16, #blocked>, %arg2: tensor<128x64xf32, #blocked>, %arg3: tensor<128x4x!tt.ptr<i8>, #blocked>) -> tensor<128x64xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<128x4x!tt.ptr<i8>, #blocked>
    %1 = ttg.convert_layout %arg2 : tensor<128x64xf32, #blocked> -> tensor<128x64xf32, #mma>
    %2 = ttg.convert_layout %arg0 : tensor<128x64xi8, #blocked> -> tensor<128x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %3 = ttg.convert_layout %arg1 : tensor<128x64xbf16, #blocked> -> tensor<128x64xbf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %4 = ttg.convert_layout %0 : tensor<128x4xi8, #blocked> -> tensor<128x4xi8, #blocked1>
    %5 = amdgpu.upcast_mxfp %2, %4 fp_type = e2m1 {fastMath = false} : tensor<128x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>, tensor<128x4xi8, #blocked1> -> tensor<128x128xbf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %6 = tt.dot %5, %3, %1 : tensor<128x128xbf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<128x64xbf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<128x64xf32, #mma>
    %7 = ttg.convert_layout %6 : tensor<128x64xf32, #mma> -> tensor<128x64xf32, #blocked>
    tt.return %7 : tensor<128x64xf32, #blocked>
  }
}
