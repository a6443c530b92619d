//! The types of an effect's variables, from `fx_4_0` on.

use hlslc_common::reflection::Shape;
use hlslc_common::{Name, Reported, ShaderKind, Span};
use hlslc_hir::{self as hir, Access, EffectObject, Form, StructId, TypeId};
use smol_str::format_smolstr;

use crate::build::Builder;
use crate::build::values::{element_type, semantic_text};
use crate::fx4::{Kind, Layout, Member, ObjectType, ShaderRecord, Type};

/// The bytes of a row of a constant buffer.
const ROW_BYTES: u32 = 16;

/// Rounds a size up to whole rows.
pub(super) fn in_whole_rows(bytes: u32) -> u32 {
    bytes.saturating_add(ROW_BYTES - 1) / ROW_BYTES * ROW_BYTES
}

/// The name and number of an object's type, if the format has it.
pub(super) fn object(ty: hir::Type) -> Option<(&'static str, ObjectType)> {
    use {Access::*, EffectObject::*, Shape::*};
    let (name, number) = match ty {
        hir::Type::String => ("String", 1),
        hir::Type::Object(hir::Object::Sampler {
            comparison: false, ..
        }) => ("SamplerState", 21),
        hir::Type::Object(hir::Object::Sampler { .. }) => ("SamplerComparisonState", 21),
        hir::Type::Object(hir::Object::Effect(object)) => match object {
            BlendState => ("BlendState", 2),
            DepthStencilState => ("DepthStencilState", 3),
            RasterizerState => ("RasterizerState", 4),
            PixelShader => ("PixelShader", 5),
            VertexShader => ("VertexShader", 6),
            GeometryShader => ("GeometryShader", 7),
            RenderTargetView => ("RenderTargetView", 19),
            DepthStencilView => ("DepthStencilView", 20),
            ComputeShader => ("ComputeShader", 28),
            HullShader => ("HullShader", 29),
            DomainShader => ("DomainShader", 30),
            VertexFragment | PixelFragment | StateBlock => return Option::None,
        },
        hir::Type::Object(hir::Object::View(view)) => match (view.access, view.shape) {
            (Read, None) => ("texture", 9),
            (Read, Texture1D) => ("Texture1D", 10),
            (Read, Texture1DArray) => ("Texture1DArray", 11),
            (Read, Texture2D) => ("Texture2D", 12),
            (Read, Texture2DArray) => ("Texture2DArray", 13),
            (Read, Texture2DMs) => ("Texture2DMS", 14),
            (Read, Texture2DMsArray) => ("Texture2DMSArray", 15),
            (Read, Texture3D) => ("Texture3D", 16),
            (Read, Cube) => ("TextureCube", 17),
            (Read, Buffer) => ("Buffer", 22),
            (Read, CubeArray) => ("TextureCubeArray", 23),
            (ReadWrite, Texture1D) => ("RWTexture1D", 31),
            (ReadWrite, Texture1DArray) => ("RWTexture1DArray", 32),
            (ReadWrite, Texture2D) => ("RWTexture2D", 33),
            (ReadWrite, Texture2DArray) => ("RWTexture2DArray", 34),
            (ReadWrite, Texture3D) => ("RWTexture3D", 35),
            (ReadWrite, Buffer) => ("RWBuffer", 36),
            (Read, Raw) => ("ByteAddressBuffer", 37),
            (ReadWrite, Raw) => ("RWByteAddressBuffer", 38),
            (Read, Structured) => ("StructuredBuffer", 39),
            (ReadWrite, Structured) => ("RWStructuredBuffer", 40),
            (Append, _) => ("AppendStructuredBuffer", 43),
            (Consume, _) => ("ConsumeStructuredBuffer", 44),
            _ => return Option::None,
        },
        _ => return Option::None,
    };
    Some((name, ObjectType(number)))
}

/// The stage of a shader's type, as [`object`] gives it.
pub(super) fn stage(ty: ObjectType) -> Option<ShaderKind> {
    match ty {
        ObjectType::PIXEL_SHADER => Some(ShaderKind::Pixel),
        ObjectType::VERTEX_SHADER => Some(ShaderKind::Vertex),
        ObjectType::GEOMETRY_SHADER => Some(ShaderKind::Geometry),
        ObjectType::COMPUTE_SHADER => Some(ShaderKind::Compute),
        ObjectType::HULL_SHADER => Some(ShaderKind::Hull),
        ObjectType::DOMAIN_SHADER => Some(ShaderKind::Domain),
        _ => None,
    }
}

/// The type of a shader variable whose elements need `record`.
pub(super) fn with_record(ty: ObjectType, record: ShaderRecord) -> ObjectType {
    match (ty, record) {
        (ObjectType::GEOMETRY_SHADER, ShaderRecord::Streaming) => ObjectType::STREAMING_SHADER,
        (ObjectType::GEOMETRY_SHADER, ShaderRecord::Full) => ObjectType::GEOMETRY_SHADER_5,
        (ObjectType::PIXEL_SHADER, ShaderRecord::Full) => ObjectType::PIXEL_SHADER_5,
        (ObjectType::VERTEX_SHADER, ShaderRecord::Full) => ObjectType::VERTEX_SHADER_5,
        _ => ty,
    }
}

impl Builder<'_> {
    /// Whether this version of the format has a type that is not numeric.
    pub(super) fn has_type(&self, ty: hir::Type) -> bool {
        match object(ty) {
            Some((_, number)) => self.is_fx5() || !number.needs_fx5(),
            None => self.is_fx5() && matches!(ty, hir::Type::Interface(_)),
        }
    }

    pub(super) fn ty(&mut self, id: TypeId, span: Span) -> Result<Type, Reported> {
        let module = self.module;
        let (element, elements) = element_type(module, id);
        let (name, kind) = match module.ty(element) {
            hir::Type::Numeric(numeric) => self.numeric_type(numeric, span)?,
            hir::Type::Struct(id) => {
                if module[id].fields.is_empty() && !self.is_fx5() {
                    let message = format!("{} has no structs without members", self.profile);
                    return Err(self.error(span, message));
                }
                let ty = self.structure(id, span)?;
                (ty.name, ty.kind)
            }
            hir::Type::Interface(id) => (module[id].name.clone(), Kind::Interface),
            other => {
                let Some((name, number)) = object(other) else {
                    return Err(self.error(span, "effects do not have this type"));
                };
                (Name::new_static(name), Kind::Object(number))
            }
        };
        let mut ty = Type {
            name,
            kind,
            elements,
            size: 0,
            stride: 0,
            packed_size: 0,
        };
        if ty.holds_numbers() {
            ty.size = self.host.size(id);
            ty.stride = in_whole_rows(self.host.size(element));
            ty.packed_size = module.components(id).saturating_mul(4);
        } else if ty.kind == Kind::Interface {
            ty.size = ty.count().saturating_mul(ROW_BYTES);
            ty.stride = ROW_BYTES;
            ty.packed_size = ty.size;
        }
        Ok(ty)
    }

    fn numeric_type(
        &mut self,
        numeric: hir::Numeric,
        span: Span,
    ) -> Result<(Name, Kind), Reported> {
        let hir::Numeric { rows, columns, .. } = numeric;
        let scalar = self.scalar(numeric.scalar, span)?;
        let base: &str = scalar.into();
        let name = match numeric.form {
            Form::Scalar => Name::new_static(base),
            Form::Vector => format_smolstr!("{base}{columns}"),
            Form::Matrix | Form::RowMajorMatrix => format_smolstr!("{base}{rows}x{columns}"),
        };
        let layout = match numeric.form {
            Form::Scalar => Layout::Scalar,
            Form::Vector => Layout::Vector,
            Form::Matrix => Layout::ColumnMajor,
            Form::RowMajorMatrix => Layout::RowMajor,
        };
        let kind = Kind::Numeric {
            scalar,
            layout,
            rows,
            columns,
        };
        Ok((name, kind))
    }

    /// A struct or class. An interface that a class implements is stored as one with no members.
    fn structure(&mut self, id: StructId, span: Span) -> Result<Type, Reported> {
        let declared = &self.module[id];
        self.count_parts(declared.fields.len() + 1, span)?;
        let members = self.members(id, span)?;
        let mut base = None;
        let mut interfaces = Vec::new();
        if self.is_fx5() {
            if let Some(id) = declared.base {
                base = Some(Box::new(self.structure(id, span)?));
            }
            for &id in &declared.interfaces {
                interfaces.push(self.structure(id, span)?);
            }
        }
        let size = members
            .last()
            .map_or(0, |last| last.offset.saturating_add(last.ty.size));
        Ok(Type {
            name: declared.name.clone(),
            kind: Kind::Struct {
                members,
                base,
                interfaces,
            },
            elements: 0,
            size,
            stride: in_whole_rows(size),
            packed_size: declared.components.saturating_mul(4),
        })
    }

    /// The members of a struct. Those that it inherits make one member, called `$super`.
    fn members(&mut self, id: StructId, span: Span) -> Result<Vec<Member>, Reported> {
        let declared = &self.module[id];
        let mut members = Vec::with_capacity(declared.fields.len());
        let inherited = declared
            .base
            .map_or(0, |base| self.module[base].fields.len());
        if let Some(base) = declared.base
            && inherited != 0
        {
            members.push(Member {
                name: Name::new_static("$super"),
                semantic: Name::default(),
                offset: 0,
                ty: self.structure(base, span)?,
            });
        }
        let fields = declared.fields.iter().zip(self.host.field_offsets(id));
        for (field, offset) in fields.skip(inherited) {
            let name = field.name.clone();
            let ty = self.ty(field.ty, span)?;
            if !ty.holds_numbers() {
                let message =
                    format!("the member '{name}' is not numeric, as those in an effect must be");
                return Err(self.error(span, message));
            }
            members.push(Member {
                name,
                semantic: semantic_text(field.semantic.as_ref()),
                offset,
                ty,
            });
        }
        Ok(members)
    }
}
