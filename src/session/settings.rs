//! Changes to a kernel's settings.

use anyhow::{Result, ensure};
use itertools::Itertools;
use strum::IntoEnumIterator;

pub use crate::input::Setting;
use crate::input::{Choices, Kernel};

/// A setting and its new value.
pub type Change = (Setting, String);

/// The kernel with other settings.
pub fn changed(kernel: &Kernel, changes: &[Change]) -> Result<Kernel> {
    let mut choices = Choices::of(kernel);
    for (setting, value) in changes {
        ensure!(
            setting.is_open(kernel),
            "this input has already fixed {setting}; open its script, its .ttir or a GEMM description"
        );
        setting.set(&mut choices, value)?;
    }
    choices.apply_to(kernel)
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
