//! Changes to a kernel's settings.

use anyhow::{Result, ensure};
use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::input::Kernel;
pub use crate::input::Setting;

/// A setting and its new value.
pub type Change = (Setting, String);

/// The kernel with other settings.
pub fn changed(kernel: &Kernel, changes: &[Change]) -> Result<Kernel> {
    let (mut options, mut gemm) = (kernel.options.clone(), kernel.gemm.clone());
    for (setting, value) in changes {
        ensure!(
            setting.is_open(kernel),
            "this input has already fixed {setting}; open its .ttir or a GEMM description"
        );
        setting.set(&mut options, gemm.as_mut(), value)?;
    }
    match gemm.filter(|gemm| Some(gemm) != kernel.gemm.as_ref()) {
        Some(gemm) => kernel.with_gemm(gemm)?.with_options(options),
        None => kernel.with_options(options),
    }
}

/// The changes that lead from one kernel's settings to another's.
pub fn differences(from: &Kernel, to: &Kernel) -> Vec<Change> {
    let differing = Setting::iter().filter(|setting| setting.value(from) != setting.value(to));
    differing.filter_map(|setting| Some((setting, setting.value(to)?))).collect()
}

/// Such as "num-warps 4, kpack 2".
pub fn in_words(changes: &[Change]) -> String {
    changes.iter().map(|(setting, value)| format!("{setting} {value}")).join(", ")
}
