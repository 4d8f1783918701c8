// Triton 3.9.0 refuses this too, in these words.
// RUN: wavepong opt %s --tritonamdgpu-warp-pipeline --convert-warp-pipeline
// STATUS: 2
// STDERR: barrier or wait op cannot appear inside a warp_pipeline_stage region

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @kernel(%p: !tt.ptr<i32>, %n: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    scf.for %i = %zero to %n step %one : i32 {
      tt.store %p, %n : !tt.ptr<i32>
      %wait1 = ttg.async_wait {num = 0 : i32}
      rocdl.sched.barrier none {triton.warp_pipeline.border = "one"}
      tt.store %p, %n : !tt.ptr<i32>
      rocdl.sched.barrier none {triton.warp_pipeline.border = "two"}
    }
    tt.return
  }
}
