//! The Triton releases whose spellings and rules are known.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, EnumIter, Serialize, Deserialize,
)]
pub enum Version {
    #[strum(serialize = "3.5")]
    #[serde(rename = "3.5")]
    V3_5,
    #[strum(serialize = "3.6")]
    #[serde(rename = "3.6")]
    V3_6,
    #[strum(serialize = "3.7")]
    #[serde(rename = "3.7")]
    V3_7,
    #[strum(serialize = "3.8")]
    #[serde(rename = "3.8")]
    V3_8,
    #[strum(serialize = "3.9")]
    #[serde(rename = "3.9")]
    V3_9,
}

impl Version {
    pub const OLDEST: Version = Version::V3_5;
    pub const NEWEST: Version = Version::V3_9;

    /// Reads a release's name, such as `3.5`, `3.5.1` or `3.6.0+rocm7.0`.
    pub fn from_release(release: &str) -> Option<Version> {
        let mut parts = release.split(['.', '+']);
        format!("{}.{}", parts.next()?, parts.next()?).parse().ok()
    }
}
