// %moved would pass values between warp groups that are a cluster apart.
// RUN: wavepong explain --json %s --stage reorder
// JSON: steps/pass=pingpong/decisions/id=schedule/outcome == "declined"
// JSON: steps/pass=pingpong/decisions/id=schedule/conditions/held=false/id == "no-group-exchange"
// JSON: steps/pass=pingpong/decisions/id=schedule/conditions/held=false/kind == "correctness"

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [4, 2], instrShape = [16, 16], isTransposed = true}>
#left = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>
#right = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>
#a = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [1, 0]}>
#b = #ttg.swizzled_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [0, 1]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @nested(%a: !tt.ptr<f16>, %b: !tt.ptr<f16>, %c: !tt.ptr<f32>, %tiles: i32, %steps: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %pa = tt.splat %a : !tt.ptr<f16> -> tensor<256x64x!tt.ptr<f16>, #rows>
    %pb = tt.splat %b : !tt.ptr<f16> -> tensor<64x128x!tt.ptr<f16>, #columns>
    %pc = tt.splat %c : !tt.ptr<f32> -> tensor<256x128x!tt.ptr<f32>, #mma>
    %ring_a = ttg.local_alloc : () -> !ttg.memdesc<1x256x64xf16, #a, #smem, mutable>
    %ring_b = ttg.local_alloc : () -> !ttg.memdesc<1x64x128xf16, #b, #smem, mutable>
    scf.for %tile = %zero to %tiles step %one : i32 {
      %bias = tt.load %pc : tensor<256x128x!tt.ptr<f32>, #mma>
      %first_a = tt.load %pa : tensor<256x64x!tt.ptr<f16>, #rows>
      %first_b = tt.load %pb : tensor<64x128x!tt.ptr<f16>, #columns>
      %start_a = ttg.memdesc_index %ring_a[%zero] : !ttg.memdesc<1x256x64xf16, #a, #smem, mutable> -> !ttg.memdesc<256x64xf16, #a, #smem, mutable>
      %start_b = ttg.memdesc_index %ring_b[%zero] : !ttg.memdesc<1x64x128xf16, #b, #smem, mutable> -> !ttg.memdesc<64x128xf16, #b, #smem, mutable>
      ttg.local_store %first_a, %start_a : tensor<256x64xf16, #rows> -> !ttg.memdesc<256x64xf16, #a, #smem, mutable>
      ttg.local_store %first_b, %start_b : tensor<64x128xf16, #columns> -> !ttg.memdesc<64x128xf16, #b, #smem, mutable>
      %out:3 = scf.for %k = %zero to %steps step %one iter_args(%sum = %bias, %ready_a = %start_a, %ready_b = %start_b) -> (tensor<256x128xf32, #mma>, !ttg.memdesc<256x64xf16, #a, #smem, mutable>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>) : i32 {
        %next_a = tt.load %pa : tensor<256x64x!tt.ptr<f16>, #rows>
        %x = ttg.local_load %ready_a : !ttg.memdesc<256x64xf16, #a, #smem, mutable> -> tensor<256x64xf16, #left>
        %next_b = tt.load %pb : tensor<64x128x!tt.ptr<f16>, #columns>
        %y = ttg.local_load %ready_b : !ttg.memdesc<64x128xf16, #b, #smem, mutable> -> tensor<64x128xf16, #right>
        %product = tt.dot %x, %y, %sum : tensor<256x64xf16, #left> * tensor<64x128xf16, #right> -> tensor<256x128xf32, #mma>
        %moved = ttg.convert_layout %next_b : tensor<64x128xf16, #columns> -> tensor<64x128xf16, #rows>
        %slot_a = ttg.memdesc_index %ring_a[%zero] : !ttg.memdesc<1x256x64xf16, #a, #smem, mutable> -> !ttg.memdesc<256x64xf16, #a, #smem, mutable>
        ttg.local_store %next_a, %slot_a : tensor<256x64xf16, #rows> -> !ttg.memdesc<256x64xf16, #a, #smem, mutable>
        %slot_b = ttg.memdesc_index %ring_b[%zero] : !ttg.memdesc<1x64x128xf16, #b, #smem, mutable> -> !ttg.memdesc<64x128xf16, #b, #smem, mutable>
        ttg.local_store %next_b, %slot_b : tensor<64x128xf16, #columns> -> !ttg.memdesc<64x128xf16, #b, #smem, mutable>
        scf.yield %product, %slot_a, %slot_b : tensor<256x128xf32, #mma>, !ttg.memdesc<256x64xf16, #a, #smem, mutable>, !ttg.memdesc<64x128xf16, #b, #smem, mutable>
      }
      tt.store %pc, %out#0 : tensor<256x128x!tt.ptr<f32>, #mma>
    }
    tt.return
  }
}
