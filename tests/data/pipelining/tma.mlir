// C = A · Bᵀ on one 64×32 tile through tensor descriptors. The last iteration stores the result.
#load = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#sum = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 32, 16]}>
#rows = #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 16}>
#columns = #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = true, elementBitWidth = 16}>
#out = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @tma(%a: !tt.tensordesc<tensor<64x32xf16, #rows>>, %b: !tt.tensordesc<tensor<32x32xf16, #rows>>, %c: !tt.tensordesc<tensor<64x32xf32, #out>>, %steps: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c32 = arith.constant 32 : i32
    %zero = arith.constant dense<0.0> : tensor<64x32xf32, #sum>
    %final = arith.subi %steps, %c1 : i32
    %total = scf.for %step = %c0 to %steps step %c1 iter_args(%acc = %zero) -> (tensor<64x32xf32, #sum>) : i32 {
      %k = arith.muli %step, %c32 : i32
      %x = tt.descriptor_load %a[%c0, %k] : !tt.tensordesc<tensor<64x32xf16, #rows>> -> tensor<64x32xf16, #load>
      %y = tt.descriptor_load %b[%c0, %k] : !tt.tensordesc<tensor<32x32xf16, #rows>> -> tensor<32x32xf16, #load>
      %left = ttg.local_alloc %x : (tensor<64x32xf16, #load>) -> !ttg.memdesc<64x32xf16, #rows, #smem>
      %stored = ttg.local_alloc %y : (tensor<32x32xf16, #load>) -> !ttg.memdesc<32x32xf16, #rows, #smem>
      %right = ttg.memdesc_trans %stored {order = array<i32: 1, 0>} : !ttg.memdesc<32x32xf16, #rows, #smem> -> !ttg.memdesc<32x32xf16, #columns, #smem>
      %next = ttng.warp_group_dot %left, %right, %acc : !ttg.memdesc<64x32xf16, #rows, #smem> * !ttg.memdesc<32x32xf16, #columns, #smem> -> tensor<64x32xf32, #sum>
      %is_final = arith.cmpi eq, %step, %final : i32
      scf.if %is_final {
        tt.descriptor_store %c[%c0, %c0], %next : !tt.tensordesc<tensor<64x32xf32, #out>>, tensor<64x32xf32, #sum>
      }
      scf.yield %next : tensor<64x32xf32, #sum>
    }
    tt.return
  }
}
