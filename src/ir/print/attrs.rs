//! Attributes, numbers, strings and locations as text.

use half::{bf16, f16};
use itertools::Itertools;

use super::Speller;
use crate::ir::{Attr, Attrs, Float, Literal, Location, Type};
use crate::target::Scalar;

impl Speller {
    /// ` {a = 1}`, or nothing for no attributes.
    pub fn optional_dictionary(&mut self, attrs: &Attrs) -> String {
        if attrs.is_empty() { String::new() } else { format!(" {}", self.dictionary(attrs)) }
    }

    pub fn keyword_dictionary(&mut self, attrs: &Attrs) -> String {
        if attrs.is_empty() { String::new() } else { format!(" attributes {}", self.dictionary(attrs)) }
    }

    pub fn dictionary(&mut self, attrs: &Attrs) -> String {
        let mut entries = attrs.iter().map(|(name, attr)| match attr {
            Attr::Unit => word_or_string(name),
            _ => format!("{} = {}", word_or_string(name), self.attr(attr)),
        });
        format!("{{{}}}", entries.join(", "))
    }

    pub fn attr(&mut self, attr: &Attr) -> String {
        match attr {
            Attr::Unit => "unit".into(),
            Attr::Number(number, ty @ Type::Scalar(Scalar::I1)) => literal(*number, ty),
            Attr::Number(number, ty @ Type::Tensor(_)) => {
                format!("dense<{}> : {}", literal(*number, ty), self.ty(ty))
            }
            Attr::Number(number, ty) => format!("{} : {}", literal(*number, ty), self.ty(ty)),
            Attr::Dense(numbers, ty) => {
                format!("dense<{}> : {}", rows(numbers, ty.shape(), ty), self.ty(ty))
            }
            Attr::Ints(values) if values.is_empty() => "array<i32>".into(),
            Attr::Ints(values) => format!("array<i32: {}>", values.iter().join(", ")),
            Attr::String(text) => string(text),
            Attr::Keyword(_, code) => format!("{code} : i32"),
            Attr::Type(ty) => self.ty(ty),
            Attr::Encoding(encoding) => self.encoding(encoding),
            Attr::List(items) => {
                format!("[{}]", items.iter().map(|item| self.attr(item)).join(", "))
            }
            Attr::Dictionary(attrs) => self.dictionary(attrs),
            Attr::Opaque(text) => text.to_string(),
        }
    }

    /// An attribute as an op's own syntax writes it.
    pub fn bare_attr(&mut self, attr: &Attr) -> String {
        match attr {
            Attr::Number(number, ty) => literal(*number, ty),
            Attr::Keyword(word, _) => word.to_string(),
            Attr::Ints(values) => values.iter().join(", "),
            Attr::List(items) => items.iter().map(|item| self.bare_attr(item)).join(", "),
            _ => self.attr(attr),
        }
    }

    /// ` loc(#alias)`, or nothing if locations are left out or this one is unknown.
    pub fn trailing_location(&mut self, location: &Location) -> String {
        if self.locations.is_none() || *location == Location::Unknown {
            return String::new();
        }
        format!(" loc({})", self.location_alias(location))
    }

    /// The same for a block's argument, where MLIR allows no alias that is defined later.
    pub fn argument_location(&mut self, location: &Location) -> String {
        if self.locations.is_none() || *location == Location::Unknown {
            return String::new();
        }
        format!(" loc({})", in_place(location))
    }

    fn location_alias(&mut self, location: &Location) -> String {
        let known = self.locations.as_ref().and_then(|locations| locations.get_index_of(location));
        let index = known.unwrap_or_else(|| {
            let text = location_text(location, &mut |inner| self.location_alias(inner));
            self.locations.get_or_insert_default().insert_full(location.clone(), text).0
        });
        format!("#loc{index}")
    }
}

fn in_place(location: &Location) -> String {
    location_text(location, &mut in_place)
}

fn location_text(location: &Location, inner: &mut dyn FnMut(&Location) -> String) -> String {
    match location {
        Location::Unknown => "unknown".into(),
        Location::File(at) => format!("{}:{}:{}", string(&at.file), at.line, at.column),
        Location::Named(name, place) => format!("{}({})", string(name), inner(place)),
        Location::CallSite { callee, caller } => {
            format!("callsite({} at {})", inner(callee), inner(caller))
        }
        Location::Fused(parts) => format!("fused[{}]", parts.iter().map(inner).join(", ")),
    }
}

pub fn word_or_string(text: &str) -> String {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"_$.".contains(&letter));
    if is_word { text.to_owned() } else { string(text) }
}

pub fn string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\\' => "\\\\".into(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).join(""))
}

fn rows(numbers: &[Literal], shape: &[usize], ty: &Type) -> String {
    match shape.split_first() {
        Some((count, inner)) => {
            format!("[{}]", numbers.chunks(numbers.len() / count).map(|row| rows(row, inner, ty)).join(", "))
        }
        None => literal(numbers[0], ty),
    }
}

fn literal(literal: Literal, ty: &Type) -> String {
    match (literal, ty.scalar()) {
        (Literal::Int(value), Some(Scalar::I1)) => (value != 0).to_string(),
        (Literal::Int(value), _) => value.to_string(),
        (Literal::Float(Float(value)), scalar) => float(value, scalar.unwrap_or(Scalar::F64)),
    }
}

/// MLIR's own `1.000000e+00`, with more digits where six would change the value.
fn float(value: f64, scalar: Scalar) -> String {
    if !value.is_finite() {
        return match scalar {
            Scalar::F64 => format!("0x{:016X}", value.to_bits()),
            Scalar::F32 => format!("0x{:08X}", (value as f32).to_bits()),
            Scalar::F16 => format!("0x{:04X}", f16::from_f64(value).to_bits()),
            Scalar::Bf16 => format!("0x{:04X}", bf16::from_f64(value).to_bits()),
            Scalar::F8E5M2 => format!("0x{:02X}", f16::from_f64(value).to_bits() >> 8),
            Scalar::F8E4M3Fn => "0x7F".into(),
            _ => "0x80".into(),
        };
    }
    let is_exact = |text: &String| text.parse().is_ok_and(|read| scalar.nearest(read) == scalar.nearest(value));
    let text =
        (6..16).map(|digits| format!("{value:.digits$e}")).find(is_exact).unwrap_or_else(|| format!("{value:.16e}"));
    let (mantissa, exponent) = text.split_once('e').expect("the format has an exponent");
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().expect("an exponent is a number"))
}
