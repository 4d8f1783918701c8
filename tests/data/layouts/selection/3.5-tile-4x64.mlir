// arch-generation-name=gfx90a matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx90a", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<8x64xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<8x128xi32, #blocked>) -> tensor<8x128xi32, #blocked> {
    %0 = tt.dot %arg0, %arg1, %arg2 : tensor<8x64xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> * tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<8x128xi32, #blocked>
    tt.return %0 : tensor<8x128xi32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 2, warpsPerCTA = [1, 2], instrShape = [4, 64], isTransposed = false, elementType = i32}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx90a", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<8x64xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<8x128xi32, #blocked>) -> tensor<8x128xi32, #blocked> {
    %0 = ttg.convert_layout %arg2 : tensor<8x128xi32, #blocked> -> tensor<8x128xi32, #mma>
    %1 = ttg.convert_layout %arg0 : tensor<8x64xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> -> tensor<8x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
    %2 = ttg.convert_layout %arg1 : tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
    %3 = tt.dot %1, %2, %0 : tensor<8x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> -> tensor<8x128xi32, #mma>
    %4 = ttg.convert_layout %3 : tensor<8x128xi32, #mma> -> tensor<8x128xi32, #blocked>
    tt.return %4 : tensor<8x128xi32, #blocked>
  }
}
