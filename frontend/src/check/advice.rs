//! Notes under an error that has just been reported, which say how it may be mended.

use hlslc_common::{Span, spelling};
use hlslc_hir::{ExprId, FunctionId, Intrinsic, Modifiers, Module, Type, TypeId};

use super::overloads::{self, Failure, Supplied};
use super::{Binding, Builder, Scopes};
use crate::token::Token;

/// After this many errors nobody reads on, and the search for names is given up.
const MOST_ERRORS_WITH_ADVICE: usize = 20;

/// What GLSL calls things that HLSL has too.
const GLSL_NAMES: &[(&str, &str)] = &[
    ("vec2", "float2"),
    ("vec3", "float3"),
    ("vec4", "float4"),
    ("ivec2", "int2"),
    ("ivec3", "int3"),
    ("ivec4", "int4"),
    ("uvec2", "uint2"),
    ("uvec3", "uint3"),
    ("uvec4", "uint4"),
    ("mat2", "float2x2"),
    ("mat3", "float3x3"),
    ("mat4", "float4x4"),
    ("mix", "lerp"),
    ("fract", "frac"),
    ("mod", "fmod"),
    ("inversesqrt", "rsqrt"),
    ("dFdx", "ddx"),
    ("dFdy", "ddy"),
];

const BUILT_IN_TYPES: &str = "float float2 float3 float4 float3x3 float4x4 half int uint bool \
    Texture2D Texture3D TextureCube Texture2DArray RWTexture2D SamplerState SamplerComparisonState \
    StructuredBuffer RWStructuredBuffer ByteAddressBuffer RWByteAddressBuffer ConstantBuffer";

/// What a name was used as.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Value,
    Function,
    Type,
}

/// Offers the nearest name in scope for `name`, which is not declared.
#[cold]
pub fn near_name(builder: &mut Builder, scopes: &Scopes, name: Token, wanted: Wanted) {
    if !builder.report.wants_advice(MOST_ERRORS_WITH_ADVICE) {
        return;
    }
    let text = scopes.text(name);
    if let Some((_, own)) = GLSL_NAMES.iter().find(|(glsl, _)| *glsl == text) {
        let message = format!("that is GLSL's name; HLSL has '{own}'");
        return builder.report.note(Span::default(), message);
    }
    let kind_of = |binding| match binding {
        Binding::Function(_) => Wanted::Function,
        Binding::Type(_) | Binding::Template(_) => Wanted::Type,
        _ => Wanted::Value,
    };
    let declared = scopes.visible().filter(|&(_, it)| kind_of(it) == wanted);
    let mut names: Vec<&str> = declared.map(|(name, _)| name).collect();
    match wanted {
        Wanted::Function => {
            let exists = |it: &&Intrinsic| it.exists_in(builder.options.dialect);
            names.extend(Intrinsic::ALL.iter().filter(exists).map(|it| it.name()));
        }
        Wanted::Type => names.extend(BUILT_IN_TYPES.split_whitespace()),
        Wanted::Value => {}
    }
    if let Some(near) = spelling::nearest(text, names) {
        let binding = scopes.visible().find(|&(name, _)| name == near);
        let span = binding.and_then(|(_, it)| span_of(&builder.module, it));
        suggest(builder, near, span);
    }
}

/// `span` is where the source declares `near`, if it does.
fn suggest(builder: &mut Builder, near: &str, span: Option<Span>) {
    let message = format!("did you mean '{near}'?");
    builder.report.note(span.unwrap_or_default(), message);
}

/// Offers the nearest of `names` for `name`, and says whether there is one.
pub fn offer<'a>(
    builder: &mut Builder,
    name: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> bool {
    let near = spelling::nearest(name, names);
    if let Some(near) = near {
        suggest(builder, near, None);
    }
    near.is_some()
}

/// Says what a value of type `ty` has in place of the member `name`.
#[cold]
pub fn members(builder: &mut Builder, ty: TypeId, name: &str) {
    const MOST_LISTED: usize = 12;
    let module = &builder.module;
    if let Type::Struct(id) = module.ty(ty)
        && let fields = &module[id].fields
        && let Some(near) = spelling::nearest(name, fields.iter().map(|it| it.name.as_str()))
        && let Some(field) = fields.iter().find(|it| it.name == near)
    {
        return suggest(builder, &field.name.clone(), Some(field.span));
    }
    let names: Vec<String> = match module.ty(ty) {
        Type::Struct(id) | Type::Interface(id) => {
            let fields = module[id].fields.iter().map(|field| field.name.to_string());
            let own_name = |it: &FunctionId| module[*it].name.rsplit("::").next().map(String::from);
            fields
                .chain(module[id].methods.iter().filter_map(own_name))
                .collect()
        }
        Type::Numeric(vector) if !vector.is_matrix() => ["x", "y", "z", "w"]
            [..vector.columns.into()]
            .iter()
            .map(|&it| it.into())
            .collect(),
        _ => return,
    };
    if !offer(builder, name, names.iter().map(String::as_str))
        && (1..=MOST_LISTED).contains(&names.len())
    {
        let message = format!("it has only {}", names.join(", "));
        builder.report.note(Span::default(), message);
    }
}

/// Where the source declares what `binding` refers to, if that is known.
pub fn span_of(module: &Module, binding: Binding) -> Option<Span> {
    match binding {
        Binding::Variable(id) => Some(module[id].span),
        Binding::Function(id) => Some(module[id].span),
        Binding::Type(spec) if let Type::Struct(id) = module.ty(spec.ty) => Some(module[id].span),
        _ => None,
    }
}

/// Lists the overloads that a call could not choose among, and what keeps each from being called.
#[cold]
pub fn candidates(
    builder: &mut Builder,
    functions: &[FunctionId],
    arguments: &[ExprId],
    supplied: Supplied,
) {
    const MOST_LISTED: usize = 12;
    // The list has the last one first.
    for &function in functions.iter().rev().take(MOST_LISTED) {
        let only = std::iter::once(function);
        let verdict = match overloads::Overloads::cheapest(builder, only, arguments, supplied) {
            Ok(_) | Err(Failure::Ambiguous) => "can take these arguments".into(),
            Err(Failure::Count) => {
                let count = supplied.parameters(&builder.module, function).count();
                format!("takes {}, not {}", counted(count), arguments.len())
            }
            Err(Failure::Type {
                parameter,
                argument,
            }) => format!(
                "cannot take a '{}' as '{}'",
                builder.type_name_of(argument),
                builder.module[parameter].name
            ),
        };
        let message = format!("'{}' {verdict}", signature(builder, function));
        builder.report.note(builder.module[function].span, message);
    }
}

/// As in `1 argument`.
pub fn counted(arguments: usize) -> String {
    format!(
        "{arguments} argument{}",
        if arguments == 1 { "" } else { "s" }
    )
}

fn signature(builder: &Builder, function: FunctionId) -> String {
    let function = &builder.module[function];
    let parameters = function.parameters.iter().map(|&id| {
        let parameter = &builder.module[id];
        let direction = match parameter.modifiers & (Modifiers::IN | Modifiers::OUT) {
            Modifiers::IN => "",
            Modifiers::OUT => "out ",
            _ => "inout ",
        };
        format!(
            "{direction}{} {}",
            builder.types().name(parameter.ty),
            parameter.name
        )
    });
    format!(
        "{}({})",
        function.name,
        parameters.collect::<Vec<_>>().join(", ")
    )
}
