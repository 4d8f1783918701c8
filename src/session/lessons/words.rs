//! The little language of lessons: figures in braces, and goals such as `cycles < start.cycles`.

use std::cmp::Ordering;
use std::str::FromStr;

use itertools::Itertools;
use serde::Deserialize;
use strum::IntoEnumIterator;

use crate::session::{Figure, Reading, Setting, Variant};

/// The variants that a page can speak of.
#[derive(Clone, Copy)]
pub struct Variants<'a> {
    pub current: &'a Variant,
    /// The left half of a comparison.
    pub left: Option<&'a Variant>,
    /// As the page opened.
    pub start: &'a Variant,
    /// Whether the current one's plan has been written.
    pub is_saved: bool,
}

/// A figure or a setting of one variant: `cycles`, `left.cycles`, `start.num-warps`.
struct Name(Whose, What);

enum Whose {
    Current,
    Left,
    Start,
}

enum What {
    Figure(Figure),
    Setting(Setting),
    Saved,
}

enum Term {
    Literal(String),
    Name(Name),
}

/// Text in which each `{name}` is computed.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Template(Vec<Term>);

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Goal {
    subject: Name,
    /// How the subject may compare with the target.
    accepted: &'static [Ordering],
    target: Term,
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Name, String> {
        let (whose, name) = match text.split_once('.') {
            Some(("left", name)) => (Whose::Left, name),
            Some(("start", name)) => (Whose::Start, name),
            _ => (Whose::Current, text),
        };
        if text == "saved" {
            return Ok(Name(whose, What::Saved));
        }
        let what = name.parse().map(What::Figure).or_else(|_| name.parse().map(What::Setting));
        let unknown = |_| format!("`{name}` is neither a setting nor one of the figures {}", Figure::iter().join(", "));
        what.map(|what| Name(whose, what)).map_err(unknown)
    }
}

fn literal(text: &str) -> Reading {
    // Only whole numbers count as numbers, which leaves a version such as 3.5 as text.
    text.parse::<u32>().map_or_else(|_| Reading::Text(text.into()), |number| Reading::Number(number.into(), ""))
}

impl Name {
    fn read(&self, variants: Variants) -> Reading {
        let variant = match self.0 {
            Whose::Current => Some(variants.current),
            Whose::Left => variants.left,
            Whose::Start => Some(variants.start),
        };
        let read = |variant: &Variant| match self.1 {
            What::Figure(figure) => Some(figure.read(variant, variant.build())),
            What::Saved => Some(literal(if variants.is_saved { "yes" } else { "no" })),
            What::Setting(setting) => setting.value(&variant.recipe.kernel).as_deref().map(literal),
        };
        variant.and_then(read).unwrap_or(Reading::Missing)
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Template, String> {
        let text = text.split_whitespace().join(" ");
        let mut pieces = text.split('{');
        let mut terms = Vec::from_iter(pieces.next().map(|text| Term::Literal(text.into())));
        for piece in pieces {
            let (name, rest) = piece.split_once('}').ok_or("a `{` is never closed")?;
            terms.extend([Term::Name(name.parse()?), Term::Literal(rest.into())]);
        }
        Ok(Template(terms))
    }
}

impl Template {
    pub fn names_key(&self, key: &str) -> bool {
        self.0.iter().any(|term| matches!(term, Term::Literal(text) if text.contains(&format!("`{key}`"))))
    }

    /// The text in pieces, each with whether it is a computed one.
    pub fn fill(&self, variants: Variants) -> Vec<(String, bool)> {
        let piece = |term: &Term| match term {
            Term::Literal(text) => (text.clone(), false),
            Term::Name(name) => (name.read(variants).to_string(), true),
        };
        self.0.iter().map(piece).collect()
    }
}

impl TryFrom<String> for Goal {
    type Error = String;

    fn try_from(text: String) -> Result<Goal, String> {
        use Ordering::*;
        let (subject, sign, target) = text.splitn(3, ' ').collect_tuple().ok_or("a goal reads like `spills = 0`")?;
        let accepted: &[Ordering] = match sign {
            "=" => &[Equal],
            "!=" => &[Less, Greater],
            "<" => &[Less],
            "<=" => &[Less, Equal],
            ">" => &[Greater],
            ">=" => &[Greater, Equal],
            _ => return Err(format!("`{sign}` is not one of = != < <= > >=")),
        };
        let is_name = target.starts_with("start.") || target.starts_with("left.");
        let target = if is_name { Term::Name(target.parse()?) } else { Term::Literal(target.into()) };
        Ok(Goal { subject: subject.parse()?, accepted, target })
    }
}

impl Goal {
    /// `None` while a figure is still being worked out.
    pub fn is_met(&self, variants: Variants) -> Option<bool> {
        let target = match &self.target {
            Term::Literal(text) => literal(text),
            Term::Name(name) => name.read(variants),
        };
        let order = match (self.subject.read(variants), target) {
            (Reading::Pending, _) | (_, Reading::Pending) => return None,
            (Reading::Number(subject, _), Reading::Number(target, _)) => subject.round().total_cmp(&target.round()),
            (Reading::Text(subject), Reading::Text(target)) => subject.cmp(&target),
            _ => return Some(false),
        };
        Some(self.accepted.contains(&order))
    }
}
