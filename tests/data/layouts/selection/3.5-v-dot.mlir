// arch-generation-name=gfx942 matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<8x32xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<32x8xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<8x8xi32, #blocked>) -> tensor<8x8xi32, #blocked> {
    %0 = tt.dot %arg0, %arg1, %arg2 : tensor<8x32xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> * tensor<32x8xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<8x8xi32, #blocked>
    tt.return %0 : tensor<8x8xi32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<8x32xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>, %arg1: tensor<32x8xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>, %arg2: tensor<8x8xi32, #blocked>) -> tensor<8x8xi32, #blocked> {
    %0 = tt.dot %arg0, %arg1, %arg2 : tensor<8x32xi8, #ttg.dot_op<{opIdx = 0, parent = #blocked}>> * tensor<32x8xi8, #ttg.dot_op<{opIdx = 1, parent = #blocked}>> -> tensor<8x8xi32, #blocked>
    tt.return %0 : tensor<8x8xi32, #blocked>
  }
}
