// Its kernels are refused by the GPU's name, whatever they hold.
// RUN: wavepong explain %s
// STATUS: 2
// STDERR: gfx1250` is not supported yet
// RUN: wavepong explain sample:fp8 --arch gfx1250
// STATUS: 2
// STDERR: gfx1250` is not supported yet

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx1250", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @kernel(%p: !tt.ptr<i32>, %n: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    tt.store %p, %n : !tt.ptr<i32>
    tt.return
  }
}
