//! Gives a launch's arguments to the kernel's parameters.

use std::sync::Arc;

use itertools::Itertools;

use super::value::{Data, Descriptor, Elements, Number};
use crate::ir::{Literal, Module, Result, Type, Value};
use crate::sim::launch::{ArgumentValue, Launch};
use crate::target::Scalar;

pub fn bind(module: &Module, launch: &Launch) -> Result<Vec<Data>> {
    let kernel = module.kernel()?;
    let parameters = module.arguments(kernel);
    if parameters.len() != launch.arguments.len() {
        let names = parameters.iter().map(|&parameter| module.value_name(parameter).unwrap_or("_")).join(", ");
        let (wanted, given) = (parameters.len(), launch.arguments.len());
        return Err(module
            .error(kernel, format!("the kernel takes {wanted} arguments ({names}), and the launch gives {given}")));
    }
    let bound = parameters.iter().zip(&launch.arguments).enumerate().map(|(index, (&parameter, argument))| {
        bind_one(module, parameter, &argument.value, launch.address_of(index)).map_err(|cause| {
            module.error(kernel, format!("argument {} of the launch, `{}`, {cause}", index + 1, argument.name))
        })
    });
    bound.collect()
}

fn bind_one(module: &Module, parameter: Value, value: &ArgumentValue, address: u64) -> Result<Data, String> {
    let ty = module.ty(parameter);
    let number = Number::of(ty);
    let bits = match (ty, value) {
        (Type::Pointer(_), ArgumentValue::Buffer(_)) => address,
        (Type::Pointer(_) | Type::Scalar(Scalar::I64), ArgumentValue::Address { .. }) => address,
        (Type::Pointer(_), ArgumentValue::Integer(0)) => 0,
        (Type::Pointer(_), _) => return Err("is a pointer: give it a `file`".into()),
        (Type::Scalar(scalar), &ArgumentValue::Float(value)) if scalar.is_float() => number.encode(value),
        (Type::Scalar(scalar), &ArgumentValue::Integer(value)) => {
            let bits = number.literal(Literal::Int(value));
            if scalar.is_integer() && number.signed(bits) != value && bits != value as u64 {
                return Err(format!("is {value}, which does not fit {scalar}"));
            }
            // The code generator relies on this promise, so a launch that breaks it means nothing.
            let promised = module.argument_attrs(parameter).and_then(|attrs| attrs.int("tt.divisibility"));
            if let Some(divisor) = promised.filter(|&divisor| divisor > 0 && value % divisor != 0) {
                return Err(format!("is {value}, but the kernel was compiled for multiples of {divisor}"));
            }
            bits
        }
        (Type::Scalar(scalar), _) => return Err(format!("needs a `value` of type {scalar}")),
        (Type::TensorDesc(block), ArgumentValue::Descriptor { shape, strides, .. })
            if shape.len() == block.shape.len() =>
        {
            return Ok(Data::Descriptor(Arc::new(Descriptor {
                address,
                shape: shape.clone(),
                strides: strides.clone(),
            })));
        }
        (Type::TensorDesc(block), _) => {
            return Err(format!("needs a `file` and a `descriptor` of rank {}", block.shape.len()));
        }
        _ => return Err("has a type that a launch cannot give".into()),
    };
    Ok(Elements::uniform(bits).into())
}
