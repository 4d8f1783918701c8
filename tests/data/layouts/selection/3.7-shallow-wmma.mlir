// arch-generation-name=gfx1100 matrix-instruction-size=32 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx1100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @f(%arg0: tensor<16x4xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<4x16xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<16x16xf32, #blocked>) -> tensor<16x16xf32, #blocked> {
    %0 = tt.dot %arg0, %arg1, %arg2 : tensor<16x4xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> * tensor<4x16xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<16x16xf32, #blocked>
    tt.return %0 : tensor<16x16xf32, #blocked>
  }
}

// ----- Triton 3.7.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
#mma = #ttg.amd_wmma<{version = 1, isTranspose = true, ctaLayout = {warp = [[1, 0]]}}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx1100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @f(%arg0: tensor<16x4xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<4x16xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<16x16xf32, #blocked>) -> tensor<16x16xf32, #blocked> {
    %0 = ttg.convert_layout %arg2 : tensor<16x16xf32, #blocked> -> tensor<16x16xf32, #mma>
    %1 = ttg.convert_layout %arg0 : tensor<16x4xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> -> tensor<16x4xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>
    %2 = ttg.convert_layout %arg1 : tensor<4x16xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<4x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
    %3 = tt.dot %1, %2, %0 : tensor<16x4xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>> * tensor<4x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>> -> tensor<16x16xf32, #mma>
    %4 = ttg.convert_layout %3 : tensor<16x16xf32, #mma> -> tensor<16x16xf32, #blocked>
    tt.return %4 : tensor<16x16xf32, #blocked>
  }
}
