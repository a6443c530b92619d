//! The RDEF chunk: a shader's bindings, and the layout of its buffers.
//!
//! The chunk has two lists, bindings and buffer definitions, which are tied by name. The model has
//! one [`Resource`] for both. Interface variables are the constants of a resource called
//! [`Resource::INTERFACES`], which has no binding.

mod read;
mod write;

use hlslc_common::reflection::{
    Constant, RegisterClass, Resource, ResourceFlags, Shape, TexelType, TypeClass,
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
    /// The first [`Self::bindings`] are the list of bindings, in order. The rest are buffers that
    /// have none.
    pub resources: Vec<Resource>,
    pub bindings: usize,
    /// The list of buffer definitions, as positions in [`Self::resources`].
    pub buffers: Vec<usize>,
    /// Where the record of each type in those is: a type's own, then its supertypes', then its
    /// members'.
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

/// In those flags: one less than the components of a texel.
const COMPONENTS_SHIFT: u32 = 2;
const COMPONENTS_MASK: u32 = 3;

/// `D3D_SHADER_VARIABLE_FLAGS`
mod variable_flag {
    pub const USER_PACKED: u32 = 1;
    pub const USED: u32 = 2;
    pub const INTERFACE_POINTER: u32 = 4;
    pub const INTERFACE_PARAMETER: u32 = 8;
}

/// `D3D_CBUFFER_TYPE`
mod buffer_kind {
    pub const CONSTANTS: u32 = 0;
    pub const TEXTURE: u32 = 1;
    pub const INTERFACES: u32 = 2;
    pub const STRUCTURED: u32 = 3;
}

/// The first register of the textures or samplers of a variable that has none.
const NO_OBJECTS: u32 = u32::MAX;

// The sizes, in words, of the records that are the same in every version.
const HEADER_WORDS: usize = 7;
const BUFFER_WORDS: usize = 6;
const MEMBER_WORDS: usize = 3;

/// The sizes, in words, of the records that grew between versions.
#[derive(Clone, Copy)]
struct Layout {
    binding: usize,
    variable: usize,
    ty: usize,
}

impl Layout {
    const MODEL_4: Self = Self {
        binding: 8,
        variable: 6,
        ty: 4,
    };
    /// Variables gain their textures and samplers, and types their names and supertypes.
    const MODEL_5_0: Self = Self {
        variable: 10,
        ty: 9,
        ..Self::MODEL_4
    };
    /// Bindings gain their space and range.
    const MODEL_5_1: Self = Self {
        binding: 10,
        ..Self::MODEL_5_0
    };

    fn of(profile: Profile) -> Self {
        if profile.at_least(5, 1) {
            Self::MODEL_5_1
        } else if profile.major >= 5 {
            Self::MODEL_5_0
        } else {
            Self::MODEL_4
        }
    }

    fn has_ranges(self) -> bool {
        self.binding > Self::MODEL_5_0.binding
    }

    fn has_classes(self) -> bool {
        self.ty > Self::MODEL_4.ty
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
        const MIXED: u32 = TexelType::Mixed as u32;
        const BUFFER: u32 = 1;
        let mut codes = Self {
            input_type: input_type(resource),
            return_type: 0,
            dimension: 0,
            samples: 0,
            flags: 0,
        };
        match resource.shape {
            Shape::None | Shape::Constants => {}
            Shape::Raw | Shape::Structured => {
                codes.return_type = MIXED;
                codes.dimension = BUFFER;
            }
            shape => {
                let dimension = DIMENSIONS.iter().position(|&known| known == shape);
                codes.return_type = resource.texel as u32;
                codes.dimension = dimension.unwrap_or(0) as u32;
                codes.samples = u32::MAX;
            }
        }
        if resource.shape == Shape::Structured {
            codes.samples = resource.stride;
        } else if resource.shape.is_multisampled() {
            codes.samples = resource.samples;
        }
        if !is_untyped(resource.shape) {
            let further_components = u32::from(resource.components.saturating_sub(1));
            codes.flags = (further_components & COMPONENTS_MASK) << COMPONENTS_SHIFT;
        }
        for (flag, bit) in INPUT_FLAGS {
            if resource.flags.contains(flag) {
                codes.flags |= bit;
            }
        }
        codes
    }
}

fn is_untyped(shape: Shape) -> bool {
    matches!(shape, Shape::Constants | Shape::Structured | Shape::Raw)
}

/// The position of `resource` in [`INPUT_TYPES`].
fn input_type(resource: &Resource) -> u32 {
    let shape = if is_untyped(resource.shape) {
        resource.shape
    } else {
        Shape::None
    };
    let counters = [
        ResourceFlags::APPEND,
        ResourceFlags::CONSUME,
        ResourceFlags::COUNTER,
    ];
    let counter = counters.into_iter().find(|&it| resource.flags.contains(it));
    let wanted = (resource.class, shape, counter.unwrap_or_default());
    INPUT_TYPES
        .iter()
        .position(|&row| row == wanted)
        .unwrap_or(0) as u32
}

/// The `D3D_SHADER_VARIABLE_FLAGS` of `constant`.
pub fn variable_flags(constant: &Constant) -> u32 {
    let is_pointer = constant.ty.class == TypeClass::InterfacePointer;
    let bits = [
        (constant.user_packed, variable_flag::USER_PACKED),
        (constant.used, variable_flag::USED),
        (is_pointer, variable_flag::INTERFACE_POINTER),
        (constant.is_parameter, variable_flag::INTERFACE_PARAMETER),
    ];
    let set = bits.into_iter().filter(|&(is_set, _)| is_set);
    set.map(|(_, bit)| bit).sum()
}

/// The `D3D_CBUFFER_TYPE` of `resource`, if it has a buffer definition.
pub fn buffer_type(resource: &Resource) -> Option<u32> {
    match (resource.class, resource.shape) {
        (_, Shape::Constants) if resource.name == Resource::INTERFACES => {
            Some(buffer_kind::INTERFACES)
        }
        (RegisterClass::ConstantBuffer, _) => Some(buffer_kind::CONSTANTS),
        (RegisterClass::View, Shape::Constants) => Some(buffer_kind::TEXTURE),
        (RegisterClass::View | RegisterClass::Unordered, Shape::Structured) => {
            Some(buffer_kind::STRUCTURED)
        }
        _ => None,
    }
}

/// What the buffer definition of a `TextureBuffer<T>` has before its name.
const TEMPLATE_PREFIX: &str = "$$";

/// What the buffer definition of a range of structured buffers has after its name, once for each
/// dimension.
const FIRST_ELEMENT: &str = "[0]";

/// The name of the buffer definition of `resource`. A range of structured buffers is defined by its
/// first.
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
