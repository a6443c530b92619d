//! `hlslc` with one more pass, `set-uniform<NAME=VALUE, ...>`, which gives uniforms constant values.
//!
//!     cargo run --example specialise -- -T ps_5_0 a.hlsl --insert-after inline='set-uniform<useFog=0>'
//!
//! The built-in pass `specialise` does the same, and also covers doubles and computed indices.

use std::process::ExitCode;

use hlslc::pass::{Argument, Constant, Function, Parameter, ParameterKind, Pass, Type};

const PARAMETERS: &[Parameter] =
    &[Parameter::new("UNIFORM", ParameterKind::Numbers, "Its value.").any_name()];

pub fn pass() -> Pass {
    Pass::new("set-uniform", "Gives uniforms constant values.", run)
        .parameters(PARAMETERS)
        .changes_results()
}

fn run(function: &mut Function<'_>) {
    for (name, argument) in function.arguments().iter() {
        // Most shaders of a batch have only some of the uniforms.
        let (Argument::Numbers(numbers), Some(components)) = (argument, function.uniform(name))
        else {
            continue;
        };
        for (component, &number) in components.iter().zip(numbers.iter().cycle()) {
            for &read in &component.reads {
                let constant = function.literal(match function.type_of(read) {
                    Type::Float => Constant::Float(number as f32),
                    Type::Bool => Constant::Bool(number != 0.0),
                    _ => Constant::Int(number as i64 as u32),
                });
                function.replace_uses(read, constant);
            }
        }
        function.count("uniforms-set", 1);
    }
}

fn main() -> ExitCode {
    hlslc::cli::main(&[pass()])
}
