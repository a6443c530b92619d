//! The types of an effect's variables.

use hlslc_common::reflection::Shape;
use hlslc_common::{Name, Reported, ShaderKind, Span};
use hlslc_hir::{self as hir, Access, EffectObject, Form, StructId, TypeId};

use crate::build::Builder;
use crate::build::values::element_type;
use crate::fx4::{Kind, Layout, Member, ObjectType, Scalar, ShaderRecord, Type, Version};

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
pub(super) fn widened(ty: ObjectType, record: ShaderRecord) -> ObjectType {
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
            Some((_, number)) => {
                number.0 < ObjectType::PIXEL_SHADER_5.0 || self.version() == Version::Fx50
            }
            None => matches!(ty, hir::Type::Interface(_)) && self.version() == Version::Fx50,
        }
    }

    pub(super) fn ty(&mut self, id: TypeId, span: Span) -> Result<Type, Reported> {
        let module = self.module;
        let (element, elements) = element_type(module, id);
        let sized = |name, kind, size: u32, each: u32, packed_size| Type {
            name,
            kind,
            elements,
            size,
            stride: each.saturating_add(15) & !15,
            packed_size,
        };
        let (size, each, packed_size) = (
            self.host.size(id),
            self.host.size(element),
            module.components(id).saturating_mul(4),
        );
        match module.ty(element) {
            hir::Type::Numeric(hir::Numeric {
                scalar,
                form,
                rows,
                columns,
            }) => {
                let scalar = self.scalar(scalar, span)?;
                let base = match scalar {
                    Scalar::Float => "float",
                    Scalar::Int => "int",
                    Scalar::Uint => "uint",
                    Scalar::Bool => "bool",
                };
                let (layout, name) = match form {
                    Form::Scalar => (Layout::Scalar, Name::new_static(base)),
                    Form::Vector => (Layout::Vector, smol_str::format_smolstr!("{base}{columns}")),
                    Form::Matrix => (
                        Layout::ColumnMajor,
                        smol_str::format_smolstr!("{base}{rows}x{columns}"),
                    ),
                    Form::RowMajorMatrix => (
                        Layout::RowMajor,
                        smol_str::format_smolstr!("{base}{rows}x{columns}"),
                    ),
                };
                Ok(sized(
                    name,
                    Kind::Numeric {
                        scalar,
                        layout,
                        rows,
                        columns,
                    },
                    size,
                    each,
                    packed_size,
                ))
            }
            hir::Type::Struct(id) => {
                if module[id].fields.is_empty() && self.version() != Version::Fx50 {
                    return Err(self.error(
                        span,
                        format!("{} has no structs without members", self.profile),
                    ));
                }
                let ty = self.structure(id, span)?;
                Ok(sized(ty.name, ty.kind, size, each, packed_size))
            }
            hir::Type::Interface(id) => {
                let size = elements.max(1).saturating_mul(16);
                Ok(sized(
                    module[id].name.clone(),
                    Kind::Interface,
                    size,
                    16,
                    size,
                ))
            }
            other => {
                let (name, number) = object(other)
                    .ok_or_else(|| self.error(span, "effects do not have this type"))?;
                Ok(sized(Name::new_static(name), Kind::Object(number), 0, 0, 0))
            }
        }
    }

    /// A struct or class; an interface that a class implements is stored as one with no members.
    fn structure(&mut self, id: StructId, span: Span) -> Result<Type, Reported> {
        let declared = &self.module[id];
        self.spend(declared.fields.len() + 1, span)?;
        let mut members = Vec::with_capacity(declared.fields.len());
        let inherited = declared
            .base
            .map_or(0, |base| self.module[base].fields.len());
        if let Some(base) = declared.base.filter(|_| inherited != 0) {
            let (name, ty) = (Name::new_static("$super"), self.structure(base, span)?);
            members.push(Member {
                name,
                semantic: Name::default(),
                offset: 0,
                ty,
            });
        }
        for (field, offset) in declared
            .fields
            .iter()
            .zip(self.host.field_offsets(id))
            .skip(inherited)
        {
            let ty = self.ty(field.ty, span)?;
            if matches!(ty.kind, Kind::Object(_) | Kind::Interface) {
                return Err(self.error(
                    span,
                    format!(
                        "the member '{}' is not numeric, as those in an effect must be",
                        field.name
                    ),
                ));
            }
            let semantic = field
                .semantic
                .as_ref()
                .map(|semantic| semantic.text.clone())
                .unwrap_or_default();
            members.push(Member {
                name: field.name.clone(),
                semantic,
                offset,
                ty,
            });
        }
        let (mut base, mut interfaces) = (None, Vec::new());
        if self.version() == Version::Fx50 {
            base = declared
                .base
                .map(|base| self.structure(base, span).map(Box::new))
                .transpose()?;
            interfaces = declared
                .interfaces
                .iter()
                .map(|&one| self.structure(one, span))
                .collect::<Result<_, _>>()?;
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
            stride: size.saturating_add(15) & !15,
            packed_size: declared.components.saturating_mul(4),
        })
    }
}
