// Hand-written IR counts its loops in `index`, and keeps that type.
// RUN: wavepong opt %s
// SAME-OPS: %s

module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @sum(%out: !tt.ptr<i32>, %count: i32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %end = arith.index_cast %count : i32 to index
    %total = scf.for %i = %c0 to %end step %c1 iter_args(%sum = %zero) -> (i32) {
      %twice = arith.addi %i, %i : index
      %narrow = arith.index_castui %twice : index to i32
      %next = arith.addi %sum, %narrow : i32
      scf.yield %next : i32
    }
    tt.store %out, %total : !tt.ptr<i32>
    tt.return
  }
}
