//! The part of a listing that shows signatures and the stage's attributes.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{ComponentType, Element, Port, SystemValue};
use hlslc_dxbc::{Container, Damage, Statistics, signature};

use super::{Escaped, name_of, operand, put};

pub(super) fn list(
    out: &mut String,
    container: &Container<'_>,
    kind: ShaderKind,
    statistics: &Statistics,
) -> Result<(), Damage> {
    for (port, title) in [
        (Port::PatchConstant, "Patch Constant"),
        (Port::Input, "Input"),
        (Port::Output, "Output"),
    ] {
        let Some(elements) = signature::read(container, port, kind)? else {
            continue;
        };
        put!(
            out,
            "//\n// {title} signature:\n//\n\
             // Name                 Index   Mask Register SysValue  Format   Used\n"
        );
        out.push_str("// -------------------- ----- ------ -------- -------- ------- ------\n");
        let has_streams = elements.iter().any(|element| element.stream != 0);
        for element in &elements {
            let stream = if has_streams {
                format!("m{}:", element.stream)
            } else {
                String::new()
            };
            row(out, element, &stream);
        }
        if elements.is_empty() {
            put!(out, "// no {title}\n");
        } else {
            out.push_str("//\n");
        }
    }
    if statistics.sample_frequency != 0 {
        out.push_str("// Pixel Shader runs at sample frequency\n//\n");
    }
    if statistics.domain != 0 {
        tessellation(out, kind, statistics);
    }
    Ok(())
}

/// `stream` goes before the name.
fn row(out: &mut String, element: &Element, stream: &str) {
    let (meaning, own_register) = system_value(element.system_value);
    let (mask, register, used) = match element.register {
        Some(register) => (
            columns(signature::mask(element)),
            register.to_string(),
            columns(element.used << element.first_component),
        ),
        None => (
            "N/A".into(),
            own_register.into(),
            if element.used == 0 { "NO" } else { "YES" }.into(),
        ),
    };
    let format = match element.component_type {
        _ if element.precision.is_minimum() => operand::precision(element.precision),
        ComponentType::Float => "float",
        ComponentType::Sint => "int",
        ComponentType::Uint => "uint",
        _ => "unknown",
    };
    let name = format!("{stream}{}", Escaped(&element.semantic));
    put!(
        out,
        "// {name:20} {:5} {mask:>6} {register:>8} {meaning:>8} {format:>7} {used:>6}\n",
        element.index
    );
}

fn columns(mask: u8) -> String {
    "xyzw"
        .char_indices()
        .map(|(component, letter)| {
            if mask >> component & 1 != 0 {
                letter
            } else {
                ' '
            }
        })
        .collect()
}

/// The SysValue column, and the Register column of an element that has no number.
fn system_value(value: SystemValue) -> (&'static str, &'static str) {
    use SystemValue::*;
    let meaning = match value {
        PrimitiveId => return ("PRIMID", "primID"),
        Depth => return ("DEPTH", "oDepth"),
        Coverage => return ("COVERAGE", "oMask"),
        DepthGreaterEqual => return ("DEPTHGE", "oDepthGE"),
        DepthLessEqual => return ("DEPTHLE", "oDepthLE"),
        StencilRef => return ("STENCILREF", "   oStencilRef"),
        InnerCoverage => "INNERCOV",
        Position => "POS",
        ClipDistance => "CLIPDST",
        CullDistance => "CULLDST",
        RenderTargetArrayIndex => "RTINDEX",
        ViewportArrayIndex => "VPINDEX",
        VertexId => "VERTID",
        InstanceId => "INSTID",
        IsFrontFace => "FFACE",
        SampleIndex => "SAMPLE",
        QuadEdgeFactor => "QUADEDGE",
        QuadInsideFactor => "QUADINT",
        TriangleEdgeFactor => "TRIEDGE",
        TriangleInsideFactor => "TRIINT",
        LineDetailFactor => "LINEDET",
        LineDensityFactor => "LINEDEN",
        Target => "TARGET",
        _ => "NONE",
    };
    (meaning, "special")
}

fn tessellation(out: &mut String, kind: ShaderKind, statistics: &Statistics) {
    let domain = name_of(
        &["Unknown", "Isoline", "Triangle", "Quadrilateral"],
        statistics.domain,
    );
    out.push_str("// Tessellation Domain   # of control points\n");
    out.push_str("// -------------------- --------------------\n");
    put!(out, "// {domain:20} {:20}\n//\n", statistics.control_points);
    if kind == ShaderKind::Hull {
        let outputs = [
            "Unknown",
            "Point",
            "Line",
            "Clockwise Triangles",
            "Counter-Clockwise Triangles",
        ];
        let partitionings = [
            "Unknown",
            "Integer",
            "Integer Power of 2",
            "Odd Fractional",
            "Even Fractional",
        ];
        out.push_str("// Tessellation Output Primitive  Partitioning Type \n");
        out.push_str("// ------------------------------ ------------------\n");
        let output = name_of(&outputs, statistics.tessellator_output);
        put!(
            out,
            "// {output:30} {:18}\n//\n",
            name_of(&partitionings, statistics.partitioning)
        );
    }
}
