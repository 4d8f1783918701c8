//! Holds the names in a launch file against those of the kernel's arguments.
//!
//! Arguments go by position, as they must for an HSACO, and a name is only a label. But a label that is the kernel's
//! name for another position shows that the launch is out of order.

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::ir::{Module, Type};
use crate::target::Scalar;
use crate::text::counted;

pub struct Signature {
    /// The file that holds the kernel.
    pub source: String,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    /// `None` where the IR has lost the Python name, and says `%arg0` or `%0`.
    name: Option<String>,
    /// What a pointer or a descriptor points to.
    pub element: Option<Scalar>,
    /// Whether an integer that the launch gives it stands for the float of that value.
    pub is_float: bool,
}

impl Signature {
    pub fn of(module: &Module) -> Result<Signature> {
        let mut parameters = Vec::new();
        for &argument in module.arguments(module.kernel()?) {
            let name = module.value_name(argument).filter(|name| !is_numbered(name)).map(str::to_owned);
            let element = match module.ty(argument) {
                descriptor @ Type::TensorDesc(_) => descriptor.scalar(),
                other => other.pointee(),
            };
            let is_float = match module.ty(argument) {
                // Launch files give an HSACO a bf16 as its bits, and the interpreter converts integers itself.
                Type::Scalar(Scalar::Bf16) => false,
                Type::Scalar(scalar) => scalar.is_float(),
                _ => false,
            };
            parameters.push(Parameter { name, element, is_float });
        }
        Ok(Signature { source: module.source.name.clone(), parameters })
    }

    /// The kernel's own names for its arguments, if it has kept them all and they can name files.
    pub fn names(&self) -> Option<Vec<String>> {
        let names: Vec<String> =
            self.parameters.iter().map(|parameter| parameter.name.clone()).collect::<Option<_>>()?;
        let are_usable = names.iter().all_unique() && names.iter().all(|name| super::check_name(name).is_ok());
        are_usable.then_some(names)
    }

    pub fn check_count(&self, names: &[&str]) -> Result<()> {
        if names.len() == self.parameters.len() {
            return Ok(());
        }
        let hint = if names.len() > self.parameters.len() {
            ". Leave out constexprs, and integers that Triton specialised to 1"
        } else {
            ""
        };
        bail!(
            "the kernel takes {} ({}), and the launch gives {} ({}){hint}",
            counted(self.parameters.len(), "argument"),
            self.listed(),
            names.len(),
            names.join(", ")
        )
    }

    pub fn check_order(&self, names: &[&str]) -> Result<()> {
        for (position, name) in names.iter().enumerate() {
            let meant = self.positions_of(name);
            if let Some(other) = meant.first()
                && !meant.contains(&position)
            {
                bail!(
                    "the arguments are out of order: `{name}` is argument {} of the launch, but {} of the kernel. \
                     List them in the kernel's order ({}), or rename `{name}` if it is where you mean it",
                    position + 1,
                    other + 1,
                    self.listed()
                );
            }
        }
        Ok(())
    }

    /// A warning about the names that the kernel does not have.
    pub fn other_names(&self, names: &[&str]) -> Option<String> {
        let mut pairs = Vec::new();
        for (name, parameter) in names.iter().zip(&self.parameters) {
            if let Some(own) = &parameter.name
                && self.positions_of(name).is_empty()
            {
                pairs.push(format!("`{name}` as `{own}`"));
            }
        }
        if pairs.is_empty() {
            return None;
        }
        Some(format!(
            "the launch names arguments that the kernel does not have. They go by position: {}. \
             If that is meant, give them the kernel's names",
            pairs.join(", ")
        ))
    }

    /// The arguments that a name can mean: those spelled exactly so, or else those spelled nearly so.
    fn positions_of(&self, name: &str) -> Vec<usize> {
        let own_names = self.parameters.iter().map(|parameter| parameter.name.as_deref());
        let exact = own_names.clone().positions(|own| own == Some(name)).collect_vec();
        if !exact.is_empty() {
            return exact;
        }
        own_names.positions(|own| own.is_some_and(|own| plain(own) == plain(name))).collect()
    }

    fn listed(&self) -> String {
        self.parameters.iter().map(|parameter| parameter.name.as_deref().unwrap_or("_")).join(", ")
    }
}

fn is_numbered(name: &str) -> bool {
    let digits = name.strip_prefix("arg").unwrap_or(name);
    !digits.is_empty() && digits.chars().all(|letter| letter.is_ascii_digit())
}

/// `A_ptr` and `a` name the same thing.
fn plain(name: &str) -> String {
    let name = name.to_lowercase();
    name.trim_end_matches("_ptr").trim_end_matches("_desc").to_owned()
}
