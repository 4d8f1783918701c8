// arch-generation-name=gfx950 matrix-instruction-size=0 kPack=1
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<32x128xi8, #blocked>, %arg1: tensor<128x64xi8, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<64x4x!tt.ptr<i8>, #blocked>, %arg4: tensor<128x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<64x4x!tt.ptr<i8>, #blocked>
    %1 = tt.load %arg4 : tensor<128x4x!tt.ptr<i8>, #blocked>
    %2 = tt.dot_scaled %arg0 scale %0, %arg1 scale %1, %arg2 lhs = e2m1 rhs = e2m1 {fastMath = false, lhs_k_pack = false, rhs_k_pack = false} : tensor<32x128xi8, #blocked>, tensor<64x4xi8, #blocked> * tensor<128x64xi8, #blocked>, tensor<128x4xi8, #blocked> -> tensor<64x128xf32, #blocked>
    tt.return %2 : tensor<64x128xf32, #blocked>
  }
}

// ----- Triton 3.5.1 made this of it.
#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#linear = #ttg.linear<{register = [[0, 2], [32, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 1]], warp = [[0, 0], [0, 0]], block = []}>
#linear1 = #ttg.linear<{register = [[0, 2]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 1]], warp = [[32, 0], [64, 0]], block = []}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [1, 4], instrShape = [32, 32], isTransposed = true}>
#shared = #ttg.swizzled_shared<{vec = 16, perPhase = 8, maxPhase = 2, order = [0, 1]}>
#shared1 = #ttg.swizzled_shared<{vec = 16, perPhase = 4, maxPhase = 4, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @f(%arg0: tensor<32x128xi8, #blocked>, %arg1: tensor<128x64xi8, #blocked>, %arg2: tensor<64x128xf32, #blocked>, %arg3: tensor<64x4x!tt.ptr<i8>, #blocked>, %arg4: tensor<128x4x!tt.ptr<i8>, #blocked>) -> tensor<64x128xf32, #blocked> {
    %0 = tt.load %arg3 : tensor<64x4x!tt.ptr<i8>, #blocked>
    %1 = tt.load %arg4 : tensor<128x4x!tt.ptr<i8>, #blocked>
    %2 = ttg.convert_layout %arg2 : tensor<64x128xf32, #blocked> -> tensor<64x128xf32, #mma>
    %3 = ttg.local_alloc %arg0 : (tensor<32x128xi8, #blocked>) -> !ttg.memdesc<32x128xi8, #shared, #smem>
    %4 = amdgpu.local_load_packed_tranposed %3 : !ttg.memdesc<32x128xi8, #shared, #smem> -> tensor<64x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>
    %5 = ttg.local_alloc %arg1 : (tensor<128x64xi8, #blocked>) -> !ttg.memdesc<128x64xi8, #shared1, #smem>
    %6 = amdgpu.local_load_packed_tranposed %5 : !ttg.memdesc<128x64xi8, #shared1, #smem> -> tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>
    %7 = ttg.convert_layout %0 : tensor<64x4xi8, #blocked> -> tensor<64x4xi8, #linear>
    %8 = ttg.convert_layout %1 : tensor<128x4xi8, #blocked> -> tensor<128x4xi8, #linear1>
    %9 = tt.dot_scaled %4 scale %7, %6 scale %8, %2 lhs = e2m1 rhs = e2m1 {fastMath = false} : tensor<64x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 16}>>, tensor<64x4xi8, #linear> * tensor<64x128xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 16}>>, tensor<128x4xi8, #linear1> -> tensor<64x128xf32, #mma>
    %10 = ttg.convert_layout %9 : tensor<64x128xf32, #mma> -> tensor<64x128xf32, #blocked>
    tt.return %10 : tensor<64x128xf32, #blocked>
  }
}
