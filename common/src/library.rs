//! What a library declares besides its code.

use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::{Name, Span};

/// A stage of ray tracing, by the name that the attribute `shader` gives it. Such shaders exist only
/// in libraries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum RayStage {
    #[default]
    None,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// The type of a [`Subobject`], by its name in HLSL.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray,
)]
pub enum SubobjectKind {
    /// Flags.
    #[default]
    StateObjectConfig,
    /// The text of a root signature, like the next.
    GlobalRootSignature,
    LocalRootSignature,
    /// The name of a subobject, and those of exports with semicolons between them.
    SubobjectToExportsAssociation,
    /// The most bytes of a payload, and of attributes.
    RaytracingShaderConfig,
    /// The deepest recursion.
    RaytracingPipelineConfig,
    /// The same, and flags.
    RaytracingPipelineConfig1,
    /// The names of the any-hit and the closest-hit shader.
    TriangleHitGroup,
    /// The same, and that of the intersection shader.
    ProceduralPrimitiveHitGroup,
}

impl SubobjectKind {
    /// How many strings it holds, and how many numbers.
    pub fn contents(self) -> (usize, usize) {
        match self {
            Self::StateObjectConfig | Self::RaytracingPipelineConfig => (0, 1),
            Self::RaytracingShaderConfig | Self::RaytracingPipelineConfig1 => (0, 2),
            Self::GlobalRootSignature | Self::LocalRootSignature => (1, 0),
            Self::SubobjectToExportsAssociation | Self::TriangleHitGroup => (2, 0),
            Self::ProceduralPrimitiveHitGroup => (3, 0),
        }
    }
}

/// A part of a Direct3D 12 state object that the source declares. Vulkan has no use for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subobject {
    pub kind: SubobjectKind,
    pub name: Name,
    pub strings: Vec<String>,
    pub numbers: Vec<u32>,
    pub span: Span,
}

/// Whether other libraries can call a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Linkage {
    Internal,
    External,
}

/// A function that a library offers, and the name that it has there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Export {
    pub name: Name,
    pub function: Name,
}

impl Export {
    /// Reads the value of DXC's `-exports`, as in `a;b=f;c,d=g`. `None` if a name is empty.
    pub fn parse_list(text: &str) -> Option<Vec<Self>> {
        let mut exports = Vec::new();
        for item in text.split(';').filter(|item| !item.is_empty()) {
            let (names, function) = item.split_once('=').unwrap_or((item, item));
            exports.extend(names.split(',').map(|name| Self {
                name: name.into(),
                function: function.into(),
            }));
        }
        let has_names = |it: &Self| !it.name.is_empty() && !it.function.is_empty();
        exports.iter().all(has_names).then_some(exports)
    }
}

/// Which functions a library offers. By default those are its shaders, and what says `export`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Linking {
    /// If there are any, it offers only these.
    pub exports: Vec<Export>,
    /// That of a function which is neither `static` nor `export`. It is internal from `lib_6_3` on.
    pub default_linkage: Option<Linkage>,
    /// It offers only its shaders.
    pub shaders_only: bool,
    /// In DXIL, the space of the resources that name none. Without it a library gives them no
    /// registers, and a shader puts them in space 0.
    pub binding_space: Option<u32>,
}
