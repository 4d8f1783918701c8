use super::*;
use crate::evaluate::{Request, Workload};
use crate::input::{Kernel, Settings};
use crate::ir::{BinaryOp, OpKind, Source, Version, parse};
use crate::passes::Pass;
use crate::target::Arch;

const DOUBLE: &str = "tt.func public @double(%p: !tt.ptr<f32>) {
  %i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %base = tt.splat %p : !tt.ptr<f32> -> tensor<64x!tt.ptr<f32>>
  %at = tt.addptr %base, %i : tensor<64x!tt.ptr<f32>>, tensor<64xi32>
  %x = tt.load %at : tensor<64x!tt.ptr<f32>>
  %y = arith.addf %x, %x : tensor<64xf32>
  tt.store %at, %y : tensor<64x!tt.ptr<f32>>
  tt.return
}";

#[test]
fn the_first_step_with_other_numbers_is_blamed() {
    let module = parse(Source::new("double.ttir", DOUBLE)).unwrap();
    // A target without machine code keeps LLVM out of this test.
    let settings = Settings { arch: Some(Arch::Sm90), rules: Some(Version::V3_5), ..Settings::default() };
    let kernel = Kernel::new(module, None, &settings, &Settings::default()).unwrap();
    let workload = Workload::of_kernel(&kernel, Request::default()).unwrap();
    let sound = kernel.trace();
    assert_eq!(Build::of_kernel(&kernel, &workload).report().verdict(), Verdict::None);
    for first in 1..sound.steps.len() {
        let mut trace = sound.clone();
        for step in &mut trace.steps[first..] {
            let module = Arc::make_mut(&mut step.module);
            let sum = module.walk().into_iter().find(|&op| module[op].kind == OpKind::Binary(BinaryOp::AddF)).unwrap();
            module[sum].kind = OpKind::Binary(BinaryOp::MulF);
        }
        let report = check(&Build::of_trace(Arc::new(trace), Pass::Input, &workload));
        let blamed: Vec<_> =
            report.findings.iter().map(|finding| (finding.kind, finding.step.as_ref().unwrap().index)).collect();
        assert_eq!(blamed, [(Kind::WrongNumbers, Some(first))]);
    }
}
