//! Attributes, their aliases, and numbers.

use half::{bf16, f16};

use super::Parser;
use crate::ir::{Attr, Attrs, Literal, Result, Type};
use crate::target::Scalar;

/// Aliases could make an attribute that is far larger than its text.
const MAX_ALIAS_BYTES: usize = 1 << 14;

pub(super) struct Alias {
    attr: Attr,
    /// Its text with every alias spelled out, for use inside attributes that we keep as text.
    text: String,
}

impl<'a> Parser<'a> {
    /// Reads any `#name = ...` and `!name = ...`, and returns the last attribute so defined.
    pub(super) fn alias_definitions(&mut self) -> Result<Option<Attr>> {
        let mut last = None;
        while let Some(sigil) = ["#", "!"].into_iter().find(|sigil| self.peek(sigil)) {
            let start = self.mark();
            self.name(sigil)?;
            let name = &self.text[start..self.at];
            if !self.eat("=") {
                self.at = start;
                break;
            }
            if self.peek("loc") {
                self.trailing_location()?;
                continue;
            }
            let start = self.mark();
            let attr = self.attr()?;
            last = Some(attr.clone());
            self.aliases.insert(name, Alias { attr, text: self.spelled_out(start)? });
        }
        Ok(last)
    }

    /// The text from `start` to here, without aliases.
    pub(super) fn spelled_out(&self, start: usize) -> Result<String> {
        let mut text = String::new();
        let mut rest = self.text[start..self.at].trim_end();
        while let Some(sigil) = rest.find(['#', '!']) {
            let name = rest[sigil + 1..].find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.'));
            let end = name.map_or(rest.len(), |length| sigil + 1 + length);
            text += &rest[..sigil];
            text += self.aliases.get(&rest[sigil..end]).map_or(&rest[sigil..end], |alias| &alias.text);
            rest = &rest[end..];
            if text.len() > MAX_ALIAS_BYTES {
                return Err(
                    self.error(start, format!("spelled out, this exceeds the limit of {MAX_ALIAS_BYTES} bytes"))
                );
            }
        }
        Ok(text + rest)
    }

    /// What the alias from `start` to here stands for. A name with a dot is no alias, but a dialect's.
    pub(super) fn alias(&self, start: usize) -> Result<Option<Attr>> {
        let name = &self.text[start..self.at];
        match self.aliases.get(name) {
            Some(alias) => Ok(Some(alias.attr.clone())),
            None if name.contains('.') => Ok(None),
            None => Err(self.error(start, format!("`{name}` is not defined above"))),
        }
    }

    pub(super) fn optional_dictionary(&mut self) -> Result<Attrs> {
        if self.peek("{") { self.dictionary() } else { Ok(Attrs::default()) }
    }

    pub(super) fn dictionary(&mut self) -> Result<Attrs> {
        let mut attrs = Attrs::default();
        self.list("{", "}", |parser| {
            let name = parser.word_or_string("an attribute's name")?;
            attrs.set(&name, if parser.eat("=") { parser.attr()? } else { Attr::Unit });
            Ok(())
        })?;
        Ok(attrs)
    }

    pub(super) fn attr(&mut self) -> Result<Attr> {
        let start = self.mark();
        Ok(if self.peek("\"") {
            Attr::string(&self.string()?)
        } else if self.peek("[") {
            Attr::List(self.list("[", "]", Self::attr)?)
        } else if self.peek("{") {
            Attr::Dictionary(self.dictionary()?)
        } else if self.peek("#") {
            self.dialect_attr()?
        } else if self.peek_number() || self.peek("true") || self.peek("false") {
            self.number()?
        } else if self.eat("dense") {
            self.dense()?
        } else if self.eat("unit") {
            Attr::Unit
        } else if self.eat("array<i32") {
            let values = if self.eat(":") { self.separated(Self::integer)? } else { Vec::new() };
            self.expect(">")?;
            Attr::Ints(values)
        } else if self.eat("@") {
            self.word_or_string("a symbol")?;
            Attr::Opaque(self.text[start..self.at].into())
        } else {
            match self.ty()? {
                Type::Opaque(text) if !text.starts_with('!') => Attr::Opaque(text),
                ty => Attr::Type(ty),
            }
        })
    }

    fn dialect_attr(&mut self) -> Result<Attr> {
        let start = self.mark();
        let name = self.name("#")?;
        if let Some(attr) = self.alias(start)? {
            return Ok(attr);
        }
        if let Some(encoding) = self.encoding_body(name, start)? {
            return Ok(Attr::Encoding(encoding));
        }
        self.skip_angles()?;
        Ok(Attr::Opaque(self.spelled_out(start)?.into()))
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        Ok(sign * self.unsigned::<i64>()?)
    }

    /// A number's text and where it starts. Its meaning depends on a type that comes later.
    fn digits(&mut self) -> Result<(usize, &'a str)> {
        let start = self.mark();
        match self.take_while(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '.' | '+' | '-')) {
            "" => Err(self.expected("a number")),
            digits => Ok((start, digits)),
        }
    }

    fn number(&mut self) -> Result<Attr> {
        let (start, digits) = self.digits()?;
        let ty = match digits {
            _ if self.eat(":") => self.ty()?,
            "true" | "false" => Type::I1,
            _ if digits.contains('.') => Scalar::F64.into(),
            _ => Type::I64,
        };
        match ty {
            Type::Opaque(_) => Ok(Attr::Opaque(self.text[start..self.at].into())),
            _ => Ok(Attr::Number(self.literal((start, digits), &ty)?, ty)),
        }
    }

    fn dense(&mut self) -> Result<Attr> {
        let start = self.mark();
        self.expect("<")?;
        let mut elements = Vec::new();
        self.dense_elements(&mut elements)?;
        self.expect(">")?;
        self.expect(":")?;
        let ty = self.ty()?;
        let literals = elements.into_iter().map(|digits| self.literal(digits, &ty)).collect::<Result<Vec<_>>>()?;
        match literals[..] {
            _ if !ty.is_tensor() => Err(self.error(start, format!("`dense` needs a tensor type, not {ty}"))),
            [literal] => Ok(Attr::Number(literal, ty)),
            _ if literals.len() == ty.size() => Ok(Attr::Dense(literals, ty)),
            _ => Err(self.error(start, format!("{} elements do not fill {ty}", literals.len()))),
        }
    }

    fn dense_elements(&mut self, elements: &mut Vec<(usize, &'a str)>) -> Result<()> {
        if self.peek("[") {
            self.list("[", "]", |parser| parser.dense_elements(elements))?;
        } else {
            elements.push(self.digits()?);
        }
        Ok(())
    }

    fn literal(&self, (start, digits): (usize, &str), ty: &Type) -> Result<Literal> {
        let literal = ty.scalar().and_then(|scalar| match scalar.is_float() {
            true => float(digits, scalar).map(Literal::float),
            false => integer(digits, scalar).map(Literal::Int),
        });
        literal.ok_or_else(|| self.error(start, format!("`{digits}` is no value of {ty}")))
    }
}

fn integer(digits: &str, scalar: Scalar) -> Option<i64> {
    let value: i128 = match (digits, digits.strip_prefix("0x")) {
        ("true", _) => 1,
        ("false", _) => 0,
        (_, Some(hex)) => i128::from_str_radix(hex, 16).ok()?,
        (_, None) => digits.parse().ok()?,
    };
    let bits = scalar.bits();
    let wrapped = if bits == 1 { value as i64 & 1 } else { (value as i64) << (64 - bits) >> (64 - bits) };
    (-(1 << (bits - 1))..1 << bits).contains(&value).then_some(wrapped)
}

fn float(digits: &str, scalar: Scalar) -> Option<f64> {
    let Some(hex) = digits.strip_prefix("0x") else {
        let value: f64 = digits.parse().ok().filter(|value: &f64| value.is_finite())?;
        return Some(scalar.nearest(value));
    };
    let bits = u64::from_str_radix(hex, 16).ok()?;
    Some(match scalar {
        Scalar::F64 => f64::from_bits(bits),
        Scalar::F32 => f32::from_bits(bits.try_into().ok()?).into(),
        Scalar::F16 => f16::from_bits(bits.try_into().ok()?).into(),
        Scalar::Bf16 => bf16::from_bits(bits.try_into().ok()?).into(),
        Scalar::F8E5M2 => f16::from_bits(u16::from(u8::try_from(bits).ok()?) << 8).into(),
        // MLIR writes the other fp8 formats in hexadecimal only for NaN.
        Scalar::F8E4M3Fn => (bits | 0x80 == 0xFF).then_some(f64::NAN)?,
        _ => (bits == 0x80).then_some(f64::NAN)?,
    })
}
