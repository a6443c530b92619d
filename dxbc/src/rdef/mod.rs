//! The RDEF chunk: a shader's bindings, and the layout of its buffers.
//!
//! The chunk has two lists, bindings and buffer definitions, which are tied by name. The model has one [`Resource`]
//! for both. Interface variables are the constants of a resource called [`Resource::INTERFACES`], which has no binding.

mod read;
mod write;

use hlslc_common::reflection::{
    Constant, RegisterClass, Resource, ResourceFlags, Shape, TypeClass,
};
use hlslc_common::{Name, Profile, ShaderKind};
pub use read::read;
pub use write::write;

/// All that an RDEF chunk holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reflection {
    pub profile: Profile,
    /// The `D3DCOMPILE_*` flags of the compile.
    pub flags: u32,
    pub creator: Name,
    /// The first [`Self::bindings`] are the list of bindings, in order. The rest are buffers that have none.
    pub resources: Vec<Resource>,
    pub bindings: usize,
    /// The list of buffer definitions, as positions in [`Self::resources`].
    pub buffers: Vec<usize>,
    /// Where the record of each type in those is: a type's own, then its supertypes', then its members'.
    pub type_records: Vec<u32>,
}

const PROGRAM_TYPES: [(ShaderKind, u32); 7] = [
    (ShaderKind::Pixel, 0xffff),
    (ShaderKind::Vertex, 0xfffe),
    (ShaderKind::Geometry, 0x4753),
    (ShaderKind::Hull, 0x4853),
    (ShaderKind::Domain, 0x4453),
    (ShaderKind::Compute, 0x4353),
    (ShaderKind::Library, 0x4c46),
];

/// By `D3D_SHADER_INPUT_TYPE`. A shape of `None` stands for any that has typed texels.
const INPUT_TYPES: [(RegisterClass, Shape, ResourceFlags); 12] = [
    (
        RegisterClass::ConstantBuffer,
        Shape::Constants,
        ResourceFlags::empty(),
    ),
    (
        RegisterClass::View,
        Shape::Constants,
        ResourceFlags::empty(),
    ),
    (RegisterClass::View, Shape::None, ResourceFlags::empty()),
    (RegisterClass::Sampler, Shape::None, ResourceFlags::empty()),
    (
        RegisterClass::Unordered,
        Shape::None,
        ResourceFlags::empty(),
    ),
    (
        RegisterClass::View,
        Shape::Structured,
        ResourceFlags::empty(),
    ),
    (
        RegisterClass::Unordered,
        Shape::Structured,
        ResourceFlags::empty(),
    ),
    (RegisterClass::View, Shape::Raw, ResourceFlags::empty()),
    (RegisterClass::Unordered, Shape::Raw, ResourceFlags::empty()),
    (
        RegisterClass::Unordered,
        Shape::Structured,
        ResourceFlags::APPEND,
    ),
    (
        RegisterClass::Unordered,
        Shape::Structured,
        ResourceFlags::CONSUME,
    ),
    (
        RegisterClass::Unordered,
        Shape::Structured,
        ResourceFlags::COUNTER,
    ),
];

/// By `D3D_SRV_DIMENSION`.
const DIMENSIONS: [Shape; 11] = [
    Shape::None,
    Shape::Buffer,
    Shape::Texture1D,
    Shape::Texture1DArray,
    Shape::Texture2D,
    Shape::Texture2DArray,
    Shape::Texture2DMs,
    Shape::Texture2DMsArray,
    Shape::Texture3D,
    Shape::Cube,
    Shape::CubeArray,
];

/// `D3D_SHADER_INPUT_FLAGS`, but for the number of components in bits 2 and 3.
const INPUT_FLAGS: [(ResourceFlags, u32); 3] = [
    (ResourceFlags::USER_BOUND, 1),
    (ResourceFlags::COMPARISON, 2),
    (ResourceFlags::UNUSED, 16),
];

/// The sizes, in words, of the records that grew between versions.
#[derive(Clone, Copy)]
struct Layout {
    binding: usize,
    variable: usize,
    ty: usize,
}

impl Layout {
    fn of(profile: Profile) -> Self {
        match (profile.major >= 5, profile.at_least(5, 1)) {
            (false, _) => Self {
                binding: 8,
                variable: 6,
                ty: 4,
            },
            (true, false) => Self {
                binding: 8,
                variable: 10,
                ty: 9,
            },
            (true, true) => Self {
                binding: 10,
                variable: 10,
                ty: 9,
            },
        }
    }
}

/// A binding as `D3D11_SHADER_INPUT_BIND_DESC` gives it, less its name and registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindingCodes {
    pub input_type: u32,
    pub return_type: u32,
    pub dimension: u32,
    /// The stride of a structured buffer, and all ones for a texture that is not multisampled.
    pub samples: u32,
    pub flags: u32,
}

impl BindingCodes {
    /// Direct3D's numbers for `resource`.
    pub fn of(resource: &Resource) -> Self {
        const MIXED: u32 = 6;
        let untyped = matches!(
            resource.shape,
            Shape::Constants | Shape::Structured | Shape::Raw
        );
        let shape = if untyped { resource.shape } else { Shape::None };
        let kinds = [
            ResourceFlags::APPEND,
            ResourceFlags::CONSUME,
            ResourceFlags::COUNTER,
        ];
        let kind = kinds
            .into_iter()
            .find(|&kind| resource.flags.contains(kind))
            .unwrap_or_default();
        let input_type = INPUT_TYPES
            .iter()
            .position(|&row| row == (resource.class, shape, kind))
            .unwrap_or(0) as u32;
        let (return_type, dimension, samples) = match resource.shape {
            Shape::None | Shape::Constants => (0, 0, 0),
            Shape::Raw => (MIXED, 1, 0),
            Shape::Structured => (MIXED, 1, resource.stride),
            shape => (
                resource.texel as u32,
                DIMENSIONS
                    .iter()
                    .position(|&known| known == shape)
                    .unwrap_or(0) as u32,
                if shape.is_multisampled() {
                    resource.samples
                } else {
                    u32::MAX
                },
            ),
        };
        let components = if untyped {
            0
        } else {
            u32::from(resource.components.saturating_sub(1)) & 3
        };
        let flags = INPUT_FLAGS
            .iter()
            .filter(|(flag, _)| resource.flags.contains(*flag))
            .map(|(_, bit)| bit);
        Self {
            input_type,
            return_type,
            dimension,
            samples,
            flags: flags.sum::<u32>() | components << 2,
        }
    }
}

/// The `D3D_SHADER_VARIABLE_FLAGS` of `constant`.
pub fn variable_flags(constant: &Constant) -> u32 {
    let bits = [
        constant.user_packed,
        constant.used,
        constant.ty.class == TypeClass::InterfacePointer,
        constant.is_parameter,
    ];
    bits.into_iter()
        .rfold(0, |flags, bit| flags << 1 | u32::from(bit))
}

/// The `D3D_CBUFFER_TYPE` of `resource`, if it has a buffer definition.
pub fn buffer_type(resource: &Resource) -> Option<u32> {
    match (resource.class, resource.shape) {
        (_, Shape::Constants) if resource.name == Resource::INTERFACES => Some(2),
        (RegisterClass::ConstantBuffer, _) => Some(0),
        (RegisterClass::View, Shape::Constants) => Some(1),
        (RegisterClass::View | RegisterClass::Unordered, Shape::Structured) => Some(3),
        _ => None,
    }
}

/// What the buffer definition of a `TextureBuffer<T>` has before its name.
const TEMPLATE_PREFIX: &str = "$$";

/// What the buffer definition of a range of structured buffers has after its name, once for each dimension.
const FIRST_ELEMENT: &str = "[0]";

/// The name of the buffer definition of `resource`. A range of structured buffers is defined by its first.
pub fn buffer_name(resource: &Resource) -> Name {
    match (resource.class, resource.shape) {
        (_, Shape::Structured) if !resource.dimensions.is_empty() => format!(
            "{}{}",
            resource.name,
            FIRST_ELEMENT.repeat(resource.dimensions.len())
        )
        .into(),
        (RegisterClass::View, _) if resource.flags.contains(ResourceFlags::TEMPLATED) => {
            format!("{TEMPLATE_PREFIX}{}", resource.name).into()
        }
        _ => resource.name.clone(),
    }
}
