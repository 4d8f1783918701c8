//! Changes to a kernel's settings.

use anyhow::{Result, ensure};
use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::evaluate::Request;
pub use crate::input::Setting;
use crate::input::{Choices, Kernel};
use crate::sim::launch::{ArgumentValue, Launch};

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

/// The request that was made of `original`, for a variant of it. The launch stays only where it still fits.
pub fn request_for(variant: &Kernel, original: &Kernel, request: &Request) -> Request {
    let fits = |launch: &Launch| {
        let has_same_tile = variant.gemm == original.gemm && variant.tile() == original.tile();
        has_same_tile && (variant.masked.is_none() || needs_k_masks(variant, launch) == Some(false))
    };
    Request { launch: request.launch.clone().filter(|launch| fits(launch)), ..request.clone() }
}

/// `None` if the launch does not tell K.
pub fn needs_k_masks(kernel: &Kernel, launch: &Launch) -> Option<bool> {
    let (masks, _) = kernel.k_masks()?;
    match launch.arguments.iter().find(|argument| Some(&*argument.name) == masks.size.as_deref())?.value {
        ArgumentValue::Integer(k) => Some(k % masks.multiple != 0),
        _ => None,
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
