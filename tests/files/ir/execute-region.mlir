// A region with no, one and two results is printed as MLIR prints it, and its ops are analysed and compiled in place.
// RUN: wavepong opt %s
// SAME-OPS: %s
// RUN: wavepong compile %s -o %t/regions.hsaco
// STDERR-NOT: error

#blocked = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @regions(%out: !tt.ptr<i32>) {
    %range = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #blocked>
    %twice = scf.execute_region -> tensor<64xi32, #blocked> no_inline {
      %sum = arith.addi %range, %range : tensor<64xi32, #blocked>
      scf.yield %sum : tensor<64xi32, #blocked>
    } {label = "one"}
    %both:2 = scf.execute_region -> (tensor<64xi32, #blocked>, tensor<64x!tt.ptr<i32>, #blocked>) {
      %thrice = arith.addi %twice, %range : tensor<64xi32, #blocked>
      %base = tt.splat %out : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #blocked>
      %pointers = tt.addptr %base, %range : tensor<64x!tt.ptr<i32>, #blocked>, tensor<64xi32, #blocked>
      scf.yield %thrice, %pointers : tensor<64xi32, #blocked>, tensor<64x!tt.ptr<i32>, #blocked>
    }
    scf.execute_region no_inline {
      tt.store %both#1, %both#0 : tensor<64x!tt.ptr<i32>, #blocked>
      scf.yield
    }
    tt.return
  }
}
