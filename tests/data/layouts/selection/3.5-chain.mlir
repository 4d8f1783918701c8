// arch-generation-name=gfx942 matrix-instruction-size=0 kPack=2
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg3: tensor<64x64xf32, #blocked>, %arg4: tensor<64x128xf32, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.dot %arg0, %arg1, %arg3 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<64x64xf32, #blocked>
    %1 = tt.fp_to_fp %0, rounding = rtne : tensor<64x64xf32, #blocked> -> tensor<64x64xf16, #blocked>
    %2 = ttg.convert_layout %1 : tensor<64x64xf16, #blocked> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>
    %3 = tt.dot %2, %arg2, %arg4 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<64x128xf32, #blocked>
    tt.return %3 : tensor<64x128xf32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [8, 1], instrShape = [32, 32], isTransposed = true}>
#mma1 = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 4], instrShape = [32, 32], isTransposed = true}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg3: tensor<64x64xf32, #blocked>, %arg4: tensor<64x128xf32, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = ttg.convert_layout %arg3 : tensor<64x64xf32, #blocked> -> tensor<64x64xf32, #mma>
    %1 = ttg.convert_layout %arg0 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
    %2 = ttg.convert_layout %arg1 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
    %3 = tt.dot %1, %2, %0 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<64x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<64x64xf32, #mma>
    %4 = ttg.convert_layout %3 : tensor<64x64xf32, #mma> -> tensor<64x64xf32, #blocked>
    %5 = tt.fp_to_fp %4, rounding = rtne : tensor<64x64xf32, #blocked> -> tensor<64x64xf16, #blocked>
    %6 = ttg.convert_layout %5 : tensor<64x64xf16, #blocked> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>
    %7 = ttg.convert_layout %arg4 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #mma1>
    %8 = ttg.convert_layout %6 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> -> tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma1, kWidth = 4}>>
    %9 = ttg.convert_layout %arg2 : tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma1, kWidth = 4}>>
    %10 = tt.dot %8, %9, %7 : tensor<64x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma1, kWidth = 4}>> * tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma1, kWidth = 4}>> -> tensor<64x128xf32, #mma1>
    %11 = ttg.convert_layout %10 : tensor<64x128xf32, #mma1> -> tensor<64x128xf32, #blocked>
    tt.return %11 : tensor<64x128xf32, #blocked>
  }
}
