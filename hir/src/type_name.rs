//! The names of types in HLSL, for diagnostics and the text form.

use hlslc_common::reflection::Shape;

use crate::{Access, Form, Module, Norm, Numeric, Object, Type, TypeId, View};

impl Module {
    /// The name of a type in HLSL, such as `float4`, `Light[2]` or `RWBuffer<uint>`. Majority is
    /// left out.
    pub fn type_name(&self, id: TypeId) -> String {
        match self.ty(id) {
            Type::Numeric(Numeric {
                scalar,
                form,
                rows,
                columns,
            }) => match form {
                Form::Scalar => scalar.name().into(),
                Form::Vector => format!("{}{columns}", scalar.name()),
                _ => format!("{}{rows}x{columns}", scalar.name()),
            },
            Type::Array { .. } => {
                let mut inner = id;
                let mut dimensions = String::new();
                while let Type::Array { element, length } = self.ty(inner) {
                    match length {
                        0 => dimensions.push_str("[]"),
                        _ => dimensions.push_str(&format!("[{length}]")),
                    }
                    inner = element;
                }
                self.type_name(inner) + &dimensions
            }
            Type::Struct(id) | Type::Interface(id) => self[id].name.to_string(),
            Type::Object(object) => self.object_name(object),
            Type::Void => "void".into(),
            Type::String => "string".into(),
            Type::Null => "NULL".into(),
            Type::Error => "<error>".into(),
        }
    }

    fn object_name(&self, object: Object) -> String {
        match object {
            Object::View(view) => self.view_name(view),
            Object::Sampler {
                comparison: true, ..
            } => "SamplerComparisonState".into(),
            Object::Sampler {
                shape: Shape::None, ..
            } => "SamplerState".into(),
            Object::Sampler {
                shape: Shape::Cube, ..
            } => "samplerCUBE".into(),
            Object::Sampler { shape, .. } => format!("sampler{}D", shape.dimensions()),
            Object::InputPatch { element, length } => {
                format!("InputPatch<{}, {length}>", self.type_name(element))
            }
            Object::OutputPatch { element, length } => {
                format!("OutputPatch<{}, {length}>", self.type_name(element))
            }
            Object::Stream { kind, element } => {
                format!("{kind:?}Stream<{}>", self.type_name(element))
            }
            Object::RayQuery { flags } => format!("RayQuery<{flags}>"),
            Object::Effect(object) => format!("{object:?}"),
            Object::Descriptor(heap) => format!("an element of {}", heap.name()),
        }
    }

    fn view_name(&self, view: View) -> String {
        if view.access.is_feedback() {
            let kind = u32::from(view.access == Access::MipRegionFeedback);
            return format!("Feedback{:?}<{kind}>", view.shape);
        }
        let access = match view.access {
            Access::Read => String::new(),
            Access::ReadWrite => "RW".into(),
            other => format!("{other:?}"),
        };
        let shape = match view.shape {
            Shape::None => return "texture".into(),
            Shape::AccelerationStructure => return "RaytracingAccelerationStructure".into(),
            Shape::Raw => return access + "ByteAddressBuffer",
            Shape::Structured => "StructuredBuffer".into(),
            Shape::Subpass => "SubpassInput".into(),
            Shape::SubpassMs => "SubpassInputMS".into(),
            Shape::Cube | Shape::CubeArray => format!("Texture{:?}", view.shape),
            shape => format!("{shape:?}").replace("Ms", "MS"),
        };
        let norm = match view.norm {
            Norm::None => "",
            Norm::Unorm => "unorm ",
            Norm::Snorm => "snorm ",
        };
        let samples = if view.samples == 0 {
            String::new()
        } else {
            format!(", {}", view.samples)
        };
        format!(
            "{access}{shape}<{norm}{}{samples}>",
            self.type_name(view.element)
        )
    }
}
