//! What a module's metadata says of its shaders: entry points, signatures and resources.
//!
//! [`Interface::write`] makes the metadata and [`Interface::read`] reads it. The parts of the
//! container that the runtime checks are made from the same description.

mod codes;
mod read;
mod write;

use hlslc_common::Name;
use hlslc_common::signature::Interpolation;

pub(crate) use self::codes::FEATURES;
pub use self::codes::{Component, ResourceClass, ResourceKind, Semantic, ShaderFlags, Stage};
pub(crate) use self::write::{Node, Nodes};
use crate::llvm::{FunctionId, Value};

/// As a count of registers: all from the first on. As a register or a space: none is chosen yet.
pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    /// [`Stage::Library`] for a library.
    pub stage: Stage,
    /// The minor version of the shader model, and of DXIL.
    pub minor: u32,
    /// The version of the validator whose rules the container follows.
    pub validator: [u32; 2],
    /// Those of one class are in the order of the ids by which the code names them.
    pub bindings: Vec<Binding>,
    /// A shader has one. The first of a library has no function, and holds the flags of the whole.
    pub entries: Vec<EntryPoint>,
    /// Which outputs depend on which inputs, in the form of `dx.viewIdState`.
    pub dependences: Vec<u32>,
}

/// The type of a resource, as `annotateHandle` states it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResourceType {
    pub class: ResourceClass,
    pub kind: ResourceKind,
    pub component: Component,
    /// The channels of a texel.
    pub channels: u8,
    pub samples: u32,
    /// The bytes of a structured element or of constants. For a feedback texture, 1 if it records
    /// the regions that are used and 0 if it records the least level.
    pub size: u32,
    /// Of a structured element, as a power of two. Metadata does not have it.
    pub alignment: u8,
    pub is_coherent: bool,
    pub is_rasterizer_ordered: bool,
    pub has_counter: bool,
    /// Of a sampler.
    pub compares: bool,
}

// The first word of a resource's properties has its kind in the lowest byte, and then these.
const ALIGNMENT_SHIFT: u32 = 8;
const IS_UNORDERED: u32 = 1 << 12;
const IS_RASTERIZER_ORDERED: u32 = 1 << 13;
const IS_COHERENT: u32 = 1 << 14;
const COMPARES_OR_COUNTS: u32 = 1 << 15;

impl ResourceType {
    /// The two words of a `dx.types.ResourceProperties`.
    pub fn to_words(self) -> [u32; 2] {
        let flag = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
        let first = self.kind as u32
            | u32::from(self.alignment) << ALIGNMENT_SHIFT
            | flag(self.class == ResourceClass::Unordered, IS_UNORDERED)
            | flag(self.is_rasterizer_ordered, IS_RASTERIZER_ORDERED)
            | flag(self.is_coherent, IS_COHERENT)
            | flag(self.has_counter || self.compares, COMPARES_OR_COUNTS);
        let texel =
            u32::from_le_bytes([self.component as u8, self.channels, self.samples as u8, 0]);
        [
            first,
            if self.kind.is_typed() {
                texel
            } else {
                self.size
            },
        ]
    }

    pub fn from_words([first, second]: [u32; 2]) -> Option<Self> {
        let kind = ResourceKind::from_repr(first as u8)?;
        let class = match kind {
            ResourceKind::ConstantBuffer => ResourceClass::Constants,
            ResourceKind::Sampler => ResourceClass::Sampler,
            _ if first & IS_UNORDERED != 0 => ResourceClass::Unordered,
            _ => ResourceClass::View,
        };
        let (texel, size) = if kind.is_typed() {
            (second, 0)
        } else {
            (0, second)
        };
        let [component, channels, samples, _] = texel.to_le_bytes();
        Some(Self {
            class,
            kind,
            component: Component::from_repr(component)?,
            channels,
            samples: samples.into(),
            size,
            alignment: (first >> ALIGNMENT_SHIFT) as u8 & 0xf,
            is_coherent: first & IS_COHERENT != 0,
            is_rasterizer_ordered: first & IS_RASTERIZER_ORDERED != 0,
            has_counter: first & COMPARES_OR_COUNTS != 0 && class != ResourceClass::Sampler,
            compares: first & COMPARES_OR_COUNTS != 0 && class == ResourceClass::Sampler,
        })
    }
}

/// A range of registers, and the resources in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// Empty in the code of a shader. The module of reflection has it.
    pub name: Name,
    /// A pointer to the type that the source declares: a global in a library, and else undefined.
    pub symbol: Value,
    pub ty: ResourceType,
    pub space: u32,
    pub first: u32,
    pub count: u32,
    pub has_atomics_64: bool,
}

impl Binding {
    /// The last register.
    pub fn last(&self) -> u32 {
        match self.count {
            UNBOUNDED => UNBOUNDED,
            count => self.first.wrapping_add(count).wrapping_sub(1),
        }
    }
}

/// A rectangle of a signature's registers. The code names it by its position in the signature.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SignatureElement {
    /// The semantic, without its index.
    pub name: Name,
    pub semantic: Semantic,
    /// The semantic's index in each row.
    pub indices: Vec<u32>,
    pub columns: u8,
    pub component: Component,
    pub interpolation: Interpolation,
    /// The first register and the first component, unless it has a register of its own.
    pub start: Option<(u32, u8)>,
    pub stream: u8,
    /// The columns that the code reads or writes, the first in bit 0.
    pub used: u8,
    /// Those that it reaches with a computed row.
    pub indexed: u8,
}

/// The positions of the signatures of an entry point.
pub const INPUTS: usize = 0;
pub const OUTPUTS: usize = 1;
/// Patch constants, or what a mesh shader gives for each primitive.
pub const PATCH: usize = 2;

/// The fields that concern other stages are zero. Enums have the numbers of Direct3D.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EntryPoint {
    pub function: Option<FunctionId>,
    pub name: Name,
    pub stage: Stage,
    pub signatures: [Vec<SignatureElement>; 3],
    pub flags: ShaderFlags,
    pub threads: [u32; 3],
    /// The least, greatest and preferred number of lanes, each 0 if it is not stated.
    pub wave_sizes: [u32; 3],
    /// Of a geometry shader. A patch of `n` points is `7 + n`.
    pub input_primitive: u32,
    /// The control points of the input patch.
    pub input_vertices: u32,
    /// The control points of a hull shader's output, or the most vertices that others make.
    pub output_vertices: u32,
    pub output_primitives: u32,
    /// What a geometry shader, a mesh shader or the tessellator makes, each in its own numbering.
    pub topology: u32,
    /// A bit for each stream of a geometry shader.
    pub streams: u32,
    pub instances: u32,
    pub patch_function: Option<FunctionId>,
    pub domain: u32,
    pub partitioning: u32,
    pub max_tessellation_factor: f32,
    /// Of a mesh or amplification shader, of a ray, or of a callable shader's parameter.
    pub payload_bytes: u32,
    pub attribute_bytes: u32,
    /// Of a library: the space in which its resources were given registers, if they were.
    pub binding_space: Option<u32>,
}

impl EntryPoint {
    /// The registers that a stream of a signature reaches.
    pub fn rows(&self, signature: usize, stream: u8) -> u32 {
        self.components(signature, stream).div_ceil(4)
    }

    /// The same in components, up to the last one.
    pub fn components(&self, signature: usize, stream: u8) -> u32 {
        let elements = self.signatures[signature]
            .iter()
            .filter(|it| it.stream == stream);
        let ends = elements.filter_map(|element| {
            let (row, column) = element.start?;
            Some((row + element.indices.len() as u32 - 1) * 4 + u32::from(column + element.columns))
        });
        ends.max().unwrap_or(0)
    }

    /// Whether a signature has an element with one of these meanings.
    pub fn has(&self, signature: usize, semantics: &[Semantic]) -> bool {
        self.signatures[signature]
            .iter()
            .any(|it| semantics.contains(&it.semantic))
    }
}

impl Interface {
    /// The bindings of one class, each with its id.
    pub fn bindings_of(&self, class: ResourceClass) -> impl Iterator<Item = (u32, &Binding)> {
        (0..).zip(self.bindings.iter().filter(move |it| it.ty.class == class))
    }

    /// All bindings, each with its id, in the order of [`ResourceClass::LISTED`].
    pub fn listed_bindings(&self) -> impl Iterator<Item = (u32, &Binding)> {
        ResourceClass::LISTED
            .into_iter()
            .flat_map(|class| self.bindings_of(class))
    }
}

/// The name in a symbol, without its namespaces.
pub(crate) fn unmangled(symbol: &str) -> &str {
    let mangled = symbol
        .strip_prefix("\u{1}?")
        .and_then(|it| it.split_once('@'));
    mangled.map_or(symbol, |(name, _)| name)
}
