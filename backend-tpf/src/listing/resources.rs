//! The part of a listing that shows buffers and bindings.

use hlslc_common::Profile;
use hlslc_common::reflection::{
    BaseType, Constant, RegisterClass, Resource, ResourceFlags, Shape, TexelType, TypeClass,
    TypeInfo,
};
use hlslc_dxbc::rdef::{self, BindingCodes, Reflection};

use super::{Escaped, name_of, put};

/// Where the comment that follows a declaration starts.
const COMMENT_COLUMN: usize = 40;

pub(super) fn list(out: &mut String, reflection: &Reflection) {
    out.push_str("//\n");
    if !reflection.buffers.is_empty() {
        out.push_str("// Buffer Definitions: \n//\n");
        for &position in &reflection.buffers {
            buffer(out, &reflection.resources[position]);
        }
        out.push_str("//\n");
    }
    if reflection.bindings != 0 {
        bindings(
            out,
            &reflection.resources[..reflection.bindings],
            reflection.profile,
        );
    }
}

fn buffer(out: &mut String, resource: &Resource) {
    let kinds = ["cbuffer", "tbuffer", "interfaces", "Resource bind info for"];
    let kind = name_of(&kinds, rdef::buffer_type(resource).unwrap_or(0));
    put!(
        out,
        "// {kind} {}\n// {{\n//\n",
        Escaped(&rdef::buffer_name(resource))
    );
    for (position, constant) in resource.constants.iter().enumerate() {
        if position != 0 && constant.ty.class == TypeClass::Struct {
            out.push_str("//   \n");
        }
        variable(out, constant);
    }
    out.push_str("//\n// }\n//\n");
}

fn variable(out: &mut String, constant: &Constant) {
    declaration(out, 3, &constant.name, &constant.ty, constant.offset);
    if constant.offset == u32::MAX {
        out.push_str(" N/A Size:   N/A");
    } else {
        put!(out, "{:4} Size: {:5}", constant.offset, constant.size);
    }
    out.push_str(if constant.used { "\n" } else { " [unused]\n" });

    let objects = [
        ("Texture:  ", "Textures: ", 't', constant.textures),
        ("Sampler:", "Samplers:", 's', constant.samplers),
    ];
    let objects = objects
        .iter()
        .filter_map(|&(one, many, prefix, range)| match range? {
            (u32::MAX, _) => None,
            (first, 0 | 1) => Some(format!("{one} {prefix}{first}")),
            (first, count) => Some(format!(
                "{many} {prefix}{first}-{prefix}{}",
                first.wrapping_add(count - 1)
            )),
        });
    let objects: Vec<_> = objects.collect();
    if !objects.is_empty() {
        put!(out, "{:COMMENT_COLUMN$}// {}\n", "", objects.join(", "));
    }

    let words = constant
        .default
        .as_deref()
        .unwrap_or_default()
        .as_chunks::<4>()
        .0;
    for (position, row) in words.chunks(4).enumerate() {
        out.push_str(if position == 0 {
            "//      = "
        } else {
            "//        "
        });
        for &word in row {
            put!(out, "{:#010x} ", u32::from_le_bytes(word));
        }
        out.push('\n');
    }
}

/// Writes a declaration as far as the word "Offset".
fn declaration(out: &mut String, indent: usize, name: &str, ty: &TypeInfo, offset: u32) {
    if ty.class == TypeClass::Struct {
        let gap = if ty.name.is_empty() { "" } else { " " };
        put!(
            out,
            "//{0:indent$}struct{gap}{1}\n//{0:indent$}{{\n",
            "",
            Escaped(&ty.name)
        );
        // An opening brace puts a blank line before the next member, even if that is not of its own
        // struct.
        let mut follows_brace = true;
        for member in &ty.members {
            let is_struct = member.ty.class == TypeClass::Struct;
            if follows_brace || is_struct {
                put!(out, "//{:indent$}    \n", "");
            }
            follows_brace = is_struct && member.ty.members.is_empty();
            let offset = offset.wrapping_add(member.offset);
            declaration(out, indent + 4, &member.name, &member.ty, offset);
            put!(out, "{offset:4}\n");
        }
        out.push_str("//\n");
    }
    let start = out.len();
    put!(out, "//{:indent$}", "");
    type_name(out, ty);
    put!(out, " {}", Escaped(name));
    if ty.elements > 1 {
        put!(out, "[{}]", ty.elements);
    }
    let padding = COMMENT_COLUMN.saturating_sub(out.len() + 1 - start);
    put!(out, ";{:padding$}// Offset: ", "");
}

fn type_name(out: &mut String, ty: &TypeInfo) {
    let base = match ty.base {
        BaseType::VOID => "void",
        BaseType::BOOL => "bool",
        BaseType::INT => "int",
        BaseType::UINT => "uint",
        BaseType::FLOAT => "float",
        BaseType::DOUBLE => "double",
        BaseType::MIN10_FLOAT => "min10float",
        BaseType::MIN16_FLOAT => "min16float",
        BaseType::MIN12_INT => "min12int",
        BaseType::MIN16_INT => "min16int",
        BaseType::MIN16_UINT => "min16uint",
        _ => "unknown",
    };
    match ty.class {
        TypeClass::Scalar => out.push_str(base),
        TypeClass::Vector => put!(out, "{base}{}", ty.columns),
        TypeClass::RowMajor => put!(out, "row_major {base}{}x{}", ty.rows, ty.columns),
        TypeClass::ColumnMajor => put!(out, "{base}{}x{}", ty.rows, ty.columns),
        TypeClass::Struct => out.push('}'),
        TypeClass::InterfacePointer | TypeClass::InterfaceClass => {
            put!(out, "interface {}", Escaped(&ty.name))
        }
        TypeClass::Object => put!(out, "{}", Escaped(&ty.name)),
    }
}

fn bindings(out: &mut String, resources: &[Resource], profile: Profile) {
    let has_ranges = profile.at_least(5, 1);
    let (title, rule) = if has_ranges {
        ("      ID", " -------")
    } else {
        ("", "")
    };
    put!(
        out,
        "// Resource Bindings:\n//\n\
         // Name{:33}Type  Format         Dim{title}      HLSL Bind  Count\n",
        ""
    );
    put!(
        out,
        "// {:-<30} ---------- ------- -----------{rule} -------------- ------\n",
        ""
    );
    for resource in resources {
        let codes = BindingCodes::of(resource);
        let kind = match resource.class {
            RegisterClass::Sampler if resource.flags.contains(ResourceFlags::COMPARISON) => {
                "sampler_c"
            }
            RegisterClass::Sampler => "sampler",
            RegisterClass::ConstantBuffer => "cbuffer",
            RegisterClass::View if resource.shape == Shape::Constants => "tbuffer",
            RegisterClass::View => "texture",
            _ => "UAV",
        };
        put!(
            out,
            "// {:30} {kind:>10} {:>7} {:>11}",
            Escaped(&resource.name),
            format(resource),
            dimension(resource, codes)
        );
        let prefix: &str = resource.class.into();
        if has_ranges {
            put!(
                out,
                " {:>7}",
                format!("{}{}", prefix.to_uppercase(), resource.range_id)
            );
        }
        let space = if resource.space == 0 {
            String::new()
        } else {
            format!(",space{}", resource.space)
        };
        put!(
            out,
            " {:>14}",
            format!("{prefix}{}{space}", resource.register.unwrap_or(0))
        );
        if resource.count == 0 {
            out.push_str(" unbounded \n");
        } else {
            put!(out, " {:6} \n", resource.count);
        }
    }
    out.push_str("//\n//\n");
}

fn format(resource: &Resource) -> String {
    let texel: &str = resource.texel.into();
    match resource.shape {
        Shape::Raw => "byte".into(),
        Shape::Structured => "struct".into(),
        _ if resource.texel == TexelType::None => "NA".into(),
        _ if resource.components > 1 => format!("{texel}{}", resource.components),
        _ => texel.into(),
    }
}

fn dimension(resource: &Resource, codes: BindingCodes) -> String {
    const TYPED: [&str; 11] = [
        "NA",
        "buf",
        "1d",
        "1darray",
        "2d",
        "2darray",
        "2dMS",
        "2darrayMS",
        "3d",
        "cube",
        "cubearray",
    ];
    const UNTYPED: [&str; 7] = ["r/o", "r/w", "r/o", "r/w", "append", "consume", "r/w+cnt"];
    /// The input type of a structured buffer, which the other untyped ones follow.
    const FIRST_UNTYPED: u32 = 5;
    match codes.input_type.checked_sub(FIRST_UNTYPED) {
        Some(untyped) => name_of(&UNTYPED, untyped).into(),
        None if resource.samples != 0 => {
            format!("{}{}", name_of(&TYPED, codes.dimension), resource.samples)
        }
        None => name_of(&TYPED, codes.dimension).into(),
    }
}
