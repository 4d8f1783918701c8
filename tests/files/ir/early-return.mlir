// A helper that returns early is inlined as a conditional, and the block that both paths reach is copied into each.
// RUN: wavepong opt %s --through input
// CHECK: scf.if
// CHECK: scf.yield %n
// CHECK: else
// CHECK: scf.if
// CHECK: arith.muli
// CHECK: else
// CHECK: arith.muli
// CHECK: tt.store
// CHECK-NOT: tt.func

module {
  tt.func public @kernel(%out: !tt.ptr<i32>, %n: i32, %a: i1, %b: i1) {
    %x = tt.call @helper(%n, %a, %b) : (i32, i1, i1) -> i32
    tt.store %out, %x : !tt.ptr<i32>
    tt.return
  }
  tt.func private @helper(%v: i32, %first: i1, %second: i1) -> i32 {
    cf.cond_br %first, ^bb1, ^bb2
  ^bb1:
    tt.return %v : i32
  ^bb2:
    %twice = arith.addi %v, %v : i32
    cf.cond_br %second, ^bb3(%v : i32), ^bb3(%twice : i32)
  ^bb3(%w: i32):
    %square = arith.muli %w, %w : i32
    tt.return %square : i32
  }
}
