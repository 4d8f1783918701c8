//! A description in one argument, such as `256x128x64,bf16,tb,masked`.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::{Description, Dtype};

type Switch = fn(&mut Description) -> &mut bool;

const SWITCHES: [(&str, Switch); 7] = [
    ("ta", |gemm| &mut gemm.transpose_a),
    ("tb", |gemm| &mut gemm.transpose_b),
    ("mask-mn", |gemm| &mut gemm.mask_mn),
    ("mask-k", |gemm| &mut gemm.mask_k),
    ("unaligned", |gemm| &mut gemm.unaligned),
    ("persistent", |gemm| &mut gemm.persistent),
    ("tf32", |gemm| &mut gemm.tf32),
];

/// Reads `MxNxK`.
pub fn parse_tile(text: &str) -> Result<[usize; 3], String> {
    let sizes: Option<Vec<usize>> = text.split(['x', 'X', '×']).map(|size| size.trim().parse().ok()).collect();
    sizes
        .and_then(|sizes| sizes.try_into().ok())
        .ok_or_else(|| format!("expected a tile such as 256x256x64, not {text:?}"))
}

fn parse_type(text: &str) -> Result<Dtype, String> {
    text.parse().map_err(|_| format!("{text:?} is not one of the types {}", Dtype::iter().join(", ")))
}

impl FromStr for Description {
    type Err = String;

    fn from_str(text: &str) -> Result<Description, String> {
        let mut words = text.split(',').map(str::trim);
        let mut gemm = Description::plain(parse_tile(words.next().unwrap_or_default())?);
        for word in words {
            match (word.split_once('='), SWITCHES.iter().find(|(name, _)| *name == word)) {
                (_, Some((_, switch))) => *switch(&mut gemm) = true,
                (Some(("a", name)), _) => gemm.a = parse_type(name)?,
                (Some(("b", name)), _) => gemm.b = Some(parse_type(name)?),
                (Some(("c", name)), _) => gemm.c = Some(parse_type(name)?),
                _ if word == "masked" => (gemm.mask_mn, gemm.mask_k) = (true, true),
                _ => {
                    let switches = SWITCHES.iter().map(|(name, _)| name).join(", ");
                    gemm.a =
                        parse_type(word).map_err(|error| format!("{error}, nor b=TYPE, c=TYPE, masked, {switches}"))?;
                }
            }
        }
        gemm.validate().map_err(|error| error.to_string())?;
        Ok(gemm)
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{}", self.tile.iter().join("x"), self.a)?;
        for (name, given) in [("b", self.b), ("c", self.c)] {
            given.map_or(Ok(()), |dtype| write!(f, ",{name}={dtype}"))?;
        }
        let mut gemm = self.clone();
        SWITCHES.iter().filter(|(_, switch)| *switch(&mut gemm)).try_for_each(|(name, _)| write!(f, ",{name}"))
    }
}
