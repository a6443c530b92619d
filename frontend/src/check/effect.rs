//! The expressions that only effects have: compiled shaders, blocks of states and their functions.

use std::ops::RangeInclusive;

use hlslc_common::{Diag, Profile, ShaderKind, Span};
use hlslc_hir::{Compile, EffectObject, ExprId, ExprKind, Object, Type};

use super::{Builder, names};

/// How many arguments `name` takes, if it is a function that a pass calls to set states.
fn state_function_arity(name: &str) -> Option<RangeInclusive<usize>> {
    Some(match name {
        "SetBlendState" => 3..=3,
        "SetDepthStencilState" => 2..=2,
        "SetRasterizerState" | "SetVertexShader" | "SetHullShader" | "SetDomainShader"
        | "SetGeometryShader" | "SetPixelShader" | "SetComputeShader" => 1..=1,
        "OMSetRenderTargets" => 2..=9,
        _ => return None,
    })
}

/// Adds a shader or a block of states, which only the declarations of an effect can hold.
pub fn object(
    builder: &mut Builder,
    kind: ExprKind,
    object: EffectObject,
    span: Span,
    operands: &[ExprId],
) -> ExprId {
    if builder.function().is_some() {
        let message = "a function cannot compile shaders or hold states";
        return builder.invalid(span, Diag::StateInFunction, message);
    }
    let ty = builder.module.intern(Type::Object(Object::Effect(object)));
    builder.node(kind, ty, span, operands)
}

/// The value of a `compile` whose function and arguments have been checked.
pub(super) fn compiled_shader(builder: &mut Builder, compile: Compile) -> ExprId {
    let span = compile.span;
    // FXC does not know the profiles of shader model 6.
    let profile =
        Profile::parse(&compile.profile).filter(|it| builder.is_dxc() || !it.at_least(6, 0));
    let shader = match profile.map(|profile| profile.kind) {
        Some(ShaderKind::Vertex) => EffectObject::VertexShader,
        Some(ShaderKind::Pixel) => EffectObject::PixelShader,
        Some(ShaderKind::Geometry) => EffectObject::GeometryShader,
        Some(ShaderKind::Hull) => EffectObject::HullShader,
        Some(ShaderKind::Domain) => EffectObject::DomainShader,
        Some(ShaderKind::Compute) => EffectObject::ComputeShader,
        _ => {
            let message = format!("'{}' is not a shader profile", compile.profile);
            return builder.invalid(span, Diag::NotAShaderProfile, message);
        }
    };
    let arguments = compile.arguments.clone();
    let id = builder.module.compiles.alloc(compile);
    object(builder, ExprKind::Compile(id), shader, span, &arguments)
}

/// A call of a name that is neither declared nor an intrinsic. Effects know two more functions.
pub(super) fn call(builder: &mut Builder, name: &str, arguments: &[ExprId], span: Span) -> ExprId {
    let shader = match (name, arguments.len()) {
        ("ConstructGSWithSO", 2 | 6) => EffectObject::GeometryShader,
        // Any type of shader converts to any other.
        ("BindInterfaces", 1..) => EffectObject::PixelShader,
        ("ConstructGSWithSO" | "BindInterfaces", count) => {
            return builder.invalid(span, Diag::Syntax, wrong_count(name, count));
        }
        _ if state_function_arity(name).is_some() => {
            let message = format!("'{name}' can be called only as a state of a pass");
            return builder.invalid(span, Diag::Syntax, message);
        }
        _ => return names::undeclared(builder, name, span),
    };
    let kind = ExprKind::EffectCall {
        name: builder.module.strings.alloc(name.into()),
        arguments: builder.operands(arguments),
    };
    object(builder, kind, shader, span, arguments)
}

/// Checks the name and the number of arguments of `SetBlendState(...)` and the like.
pub fn check_state_call(builder: &mut Builder, name: &str, count: usize, span: Span) {
    let message = match state_function_arity(name) {
        Some(arity) if arity.contains(&count) => return,
        Some(_) => wrong_count(name, count),
        None => format!("'{name}' is not a function that sets states"),
    };
    builder.error(span, Diag::Syntax, message);
}

fn wrong_count(name: &str, count: usize) -> String {
    format!("'{name}' does not take {count} arguments")
}
