//! The little language in which the table of ops gives each op's syntax.
//!
//! | Piece | Stands for |
//! |---|---|
//! | `$0`, `$1..`, `$mask` | one operand, the required operands from there on, an optional one |
//! | `%0`, `%1..`, `%mask` | their types; `~0` is a type without its dialect prefix |
//! | `%r`, `%r..`, `%fn` | the result's type, the results' types, `(operands) -> results` |
//! | `%select`, `%buffer` | the types of `arith.select`; a buffer op's base type, where the version writes it |
//! | `@name`, `@name..`, `@!name`, `@@name` | an attribute's bare value, a list, a flag, a symbol |
//! | `@access` | the cache hints, where the version writes them in the op's syntax |
//! | `@policy` | the cache policy that has replaced them, which most ops leave among their attributes |
//! | `&` | the remaining attributes |
//! | `?(...)` | a part that is there only if its first piece other than text is; `\)` is a literal `)` in it |

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{BinaryOp, CastOp, OpKind, Role, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    At(usize),
    From(usize),
    Optional(Role),
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Operands(Slot),
    Types(Slot),
    BareType(Slot),
    ResultType,
    ResultTypes,
    FunctionType,
    SelectTypes,
    BufferBase,
    Value(&'static str),
    List(&'static str),
    Flag(&'static str),
    Symbol(&'static str),
    Access,
    Policy,
    Attributes,
    Optional(Vec<Piece>),
}

#[derive(Debug)]
pub struct Template {
    pub pieces: Vec<Piece>,
    /// How many operands the op has at least.
    pub fixed: usize,
    pub is_variadic: bool,
    /// The optional operands, in the order written.
    pub roles: Vec<Role>,
}

thread_local! {
    /// The templates met so far, by their syntax. The verifier asks for every op's after every pass.
    static TEMPLATES: RefCell<FxHashMap<&'static str, Rc<Template>>> = RefCell::default();
}

fn syntax(name: &str) -> Option<&'static str> {
    if let Some(syntax) = OpKind::syntax_in_table(name) {
        Some(syntax).filter(|syntax| !syntax.is_empty())
    } else if name.parse::<BinaryOp>().is_ok() {
        Some(" $0, $1?( @!exact)?( overflow<@overflowFlags..>)?( fastmath<@fastmath..>)& : %r")
    } else if name.parse::<UnaryOp>().is_ok() {
        Some(" $0?( fastmath<@fastmath..>)& : %r")
    } else if name.parse::<CastOp>().is_ok() {
        if name.starts_with("tt.") {
            Some(" $0& : %0 -> %r")
        } else {
            Some(" $0?( @!nneg)?( overflow<@overflowFlags..>)?( fastmath<@fastmath..>)& : %0 to %r")
        }
    } else {
        matches!(name, "gpu.barrier" | "ttg.local_barrier").then_some("&")
    }
}

impl Template {
    /// `None` for an op that is written in generic form or has a parser of its own.
    pub fn of(name: &str) -> Option<Rc<Template>> {
        let syntax = syntax(name)?;
        Some(
            TEMPLATES
                .with_borrow_mut(|met| met.entry(syntax).or_insert_with(|| Rc::new(Template::new(syntax))).clone()),
        )
    }

    fn new(mut syntax: &'static str) -> Template {
        let mut template = Template { pieces: Vec::new(), fixed: 0, is_variadic: false, roles: Vec::new() };
        template.pieces = template.read(&mut syntax, false);
        template
    }

    pub fn has_access(&self) -> bool {
        self.pieces.contains(&Piece::Access)
    }

    fn read(&mut self, rest: &mut &'static str, in_group: bool) -> Vec<Piece> {
        let mut pieces = Vec::new();
        while !(rest.is_empty() || in_group && eat(rest, ")")) {
            if let Some(piece) = self.directive(rest) {
                pieces.push(piece);
                continue;
            }
            eat(rest, "\\");
            let (letter, tail) = rest.split_at(1);
            *rest = tail;
            match pieces.last_mut() {
                Some(Piece::Text(text)) => text.push_str(letter),
                _ => pieces.push(Piece::Text(letter.to_owned())),
            }
        }
        pieces
    }

    fn directive(&mut self, rest: &mut &'static str) -> Option<Piece> {
        let sigil = ["?(", "&", "$", "%", "~", "@@", "@!", "@"].into_iter().find(|sigil| eat(rest, sigil))?;
        match sigil {
            "?(" => return Some(Piece::Optional(self.read(rest, true))),
            "&" => return Some(Piece::Attributes),
            _ => {}
        }
        let (name, tail) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        *rest = tail;
        let is_list = eat(rest, "..");
        let slot = || match name.parse() {
            Ok(index) if is_list => Slot::From(index),
            Ok(index) => Slot::At(index),
            Err(_) => Slot::Optional(name.parse().expect("a template names a role")),
        };
        Some(match (sigil, name) {
            ("$", _) => Piece::Operands(self.count(slot())),
            ("%", "r") if is_list => Piece::ResultTypes,
            ("%", "r") => Piece::ResultType,
            ("%", "fn") => Piece::FunctionType,
            ("%", "select") => Piece::SelectTypes,
            ("%", "buffer") => Piece::BufferBase,
            ("%", _) => Piece::Types(slot()),
            ("~", _) => Piece::BareType(slot()),
            ("@@", _) => Piece::Symbol(name),
            ("@!", _) => Piece::Flag(name),
            (_, "access") => Piece::Access,
            (_, "policy") => Piece::Policy,
            _ if is_list => Piece::List(name),
            _ => Piece::Value(name),
        })
    }

    fn count(&mut self, slot: Slot) -> Slot {
        match slot {
            Slot::At(index) => self.fixed = self.fixed.max(index + 1),
            Slot::From(_) => self.is_variadic = true,
            Slot::Optional(role) => self.roles.push(role),
        }
        slot
    }
}

/// The piece that decides whether an optional part is there.
pub fn anchor(group: &[Piece]) -> &Piece {
    group.iter().find(|piece| !matches!(piece, Piece::Text(_))).expect("an optional part holds more than text")
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|tail| *rest = tail).is_some()
}
