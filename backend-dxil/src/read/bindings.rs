//! The resources that a module's metadata lists, and how code finds them again.

use hlslc_common::reflection::{
    BaseType, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
};
use hlslc_vsir::{Program, ResourceId};
use rustc_hash::FxHashMap;

use crate::interface::{
    Binding, Component, Interface, ResourceClass, ResourceKind, ResourceType, UNBOUNDED,
};
use crate::llvm::{ConstantKind, GlobalId, Module, Value};

const ROW_BYTES: u32 = 16;
/// The most that a constant buffer can hold.
const MOST_CONSTANT_BYTES: u32 = 4096 * ROW_BYTES;

/// The three ways in which code names a range of registers.
#[derive(Default)]
pub struct Bindings {
    /// By class and id, for `createHandle`.
    pub by_id: FxHashMap<(ResourceClass, u32), ResourceId>,
    /// By class, space and first register, for `createHandleFromBinding`.
    pub by_place: FxHashMap<(ResourceClass, u32, u32), ResourceId>,
    /// For `createHandleForLib`.
    pub by_global: FxHashMap<GlobalId, ResourceId>,
}

impl Bindings {
    /// Adds a resource to `program` for each binding.
    pub fn new(module: &Module, interface: &Interface, program: &mut Program) -> Self {
        let mut bindings = Self::default();
        for (id, binding) in interface.listed_bindings() {
            let resource = program.resources.alloc(Resource {
                range_id: id,
                ..resource_of_binding(binding)
            });
            let class = binding.ty.class;
            bindings.by_id.insert((class, id), resource);
            bindings
                .by_place
                .insert((class, binding.space, binding.first), resource);
            bindings
                .by_global
                .extend(global_of(module, binding.symbol).map(|it| (it, resource)));
        }
        bindings
    }
}

/// From model 6.6 on, a library's symbol is a cast of the global.
fn global_of(module: &Module, symbol: Value) -> Option<GlobalId> {
    match symbol {
        Value::Global(global) => Some(global),
        Value::Constant(id) => match &module[id].kind {
            ConstantKind::Expression(_, operands) if let [Value::Global(global)] = operands[..] => {
                Some(global)
            }
            _ => None,
        },
        _ => None,
    }
}

pub fn resource_of_binding(binding: &Binding) -> Resource {
    let mut resource = Resource {
        name: binding.name.clone(),
        count: if binding.count == UNBOUNDED {
            0
        } else {
            binding.count
        },
        space: if binding.space == UNBOUNDED {
            0
        } else {
            binding.space
        },
        register: (binding.first != UNBOUNDED).then_some(binding.first),
        ..resource_of_type(binding.ty)
    };
    if binding.has_atomics_64 {
        widen_texels(&mut resource);
    }
    resource
}

/// DXIL declares a texel of 64 bits as words, which only its atomics show to be one number.
pub fn widen_texels(resource: &mut Resource) {
    resource.scalar = match resource.texel {
        TexelType::Sint => BaseType::INT64,
        TexelType::Uint => BaseType::UINT64,
        _ => return,
    };
    resource.components = 1;
}

/// All that its type says of a resource.
pub fn resource_of_type(ty: ResourceType) -> Resource {
    let (texel, scalar) = texel_of(ty.component);
    let mut resource = Resource {
        class: match ty.class {
            ResourceClass::View => RegisterClass::View,
            ResourceClass::Unordered => RegisterClass::Unordered,
            ResourceClass::Constants => RegisterClass::ConstantBuffer,
            ResourceClass::Sampler => RegisterClass::Sampler,
        },
        shape: shape_of(ty.kind),
        texel,
        scalar,
        components: ty.channels.min(4),
        samples: ty.samples,
        ..Resource::default()
    };
    match ty.kind {
        ResourceKind::ConstantBuffer => {
            resource.size = ty
                .size
                .clamp(1, MOST_CONSTANT_BYTES)
                .next_multiple_of(ROW_BYTES);
        }
        ResourceKind::StructuredBuffer => resource.stride = ty.size,
        // Code reads it as a typed buffer of rows.
        ResourceKind::TextureBuffer => {
            (resource.texel, resource.scalar) = texel_of(Component::U32);
            resource.components = 4;
        }
        _ => {}
    }
    resource.flags.set(ResourceFlags::COMPARISON, ty.compares);
    resource
        .flags
        .set(ResourceFlags::GLOBALLY_COHERENT, ty.is_coherent);
    resource
        .flags
        .set(ResourceFlags::RASTERIZER_ORDERED, ty.is_rasterizer_ordered);
    resource.flags.set(ResourceFlags::COUNTER, ty.has_counter);
    resource
}

fn shape_of(kind: ResourceKind) -> Shape {
    match kind {
        ResourceKind::None | ResourceKind::Sampler => Shape::None,
        ResourceKind::Texture1D => Shape::Texture1D,
        ResourceKind::Texture2D | ResourceKind::Feedback2D => Shape::Texture2D,
        ResourceKind::Texture2DMs => Shape::Texture2DMs,
        ResourceKind::Texture3D => Shape::Texture3D,
        ResourceKind::Cube => Shape::Cube,
        ResourceKind::Texture1DArray => Shape::Texture1DArray,
        ResourceKind::Texture2DArray | ResourceKind::Feedback2DArray => Shape::Texture2DArray,
        ResourceKind::Texture2DMsArray => Shape::Texture2DMsArray,
        ResourceKind::CubeArray => Shape::CubeArray,
        ResourceKind::TypedBuffer | ResourceKind::TextureBuffer => Shape::Buffer,
        ResourceKind::RawBuffer => Shape::Raw,
        ResourceKind::StructuredBuffer => Shape::Structured,
        ResourceKind::ConstantBuffer => Shape::Constants,
        ResourceKind::AccelerationStructure => Shape::AccelerationStructure,
    }
}

/// Channels are read as 32 bits, whatever the source declared.
fn texel_of(component: Component) -> (TexelType, BaseType) {
    use Component::*;
    match component {
        None => (TexelType::None, BaseType::VOID),
        I16 | I32 => (TexelType::Sint, BaseType::INT),
        F16 | F32 => (TexelType::Float, BaseType::FLOAT),
        SnormF16 | SnormF32 | SnormF64 => (TexelType::Snorm, BaseType::FLOAT),
        UnormF16 | UnormF32 | UnormF64 => (TexelType::Unorm, BaseType::FLOAT),
        I64 => (TexelType::Sint, BaseType::INT),
        I1 | U16 | U32 | U64 | F64 | PackedS8x32 | PackedU8x32 => (TexelType::Uint, BaseType::UINT),
    }
}
