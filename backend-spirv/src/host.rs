//! The options by which a module fits a host that implements Direct3D itself, or that runs on
//! OpenGL.

use crate::{Register, Slot};

/// Where the registers of a [`Binding`](crate::Binding) lie within its descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Offsets {
    /// The element of an array of descriptors that holds the first register.
    pub element: u32,
    /// The byte offset of a word in the push constants, which is added to `element` as the shader
    /// runs. That is how a Direct3D 12 descriptor table points into its heap.
    pub pushed_element: Option<u32>,
    /// For a counter: its byte offset in its buffer, a multiple of four.
    pub counter: u32,
}

impl Offsets {
    /// Whether the descriptor is an array even if it holds one register.
    pub(crate) fn need_array(&self) -> bool {
        self.element != 0 || self.pushed_element.is_some()
    }
}

/// Asks for a module for OpenGL 4.5 with `ARB_gl_spirv`, in place of Vulkan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct OpenGl {
    /// The texture unit of each pair of a texture and a sampler. A pair that is not here takes the
    /// binding of its texture.
    pub units: Vec<TextureUnit>,
    /// The counters of UAVs are atomic counters, not storage buffers.
    pub atomic_counters: bool,
}

/// A texture, and the sampler that it is read with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TextureUnit {
    pub texture: Register,
    /// `None` for loads and queries.
    pub sampler: Option<Register>,
    /// Its set is 0.
    pub slot: Slot,
}

impl TextureUnit {
    pub fn new(texture: Register, sampler: Option<Register>, slot: Slot) -> Self {
        Self {
            texture,
            sampler,
            slot,
        }
    }
}

/// What arithmetic does with denormal floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Denormals {
    /// The driver chooses.
    #[default]
    Any,
    Preserve,
    FlushToZero,
}

/// A constant buffer that has no descriptor: its words are float specialisation constants, which
/// are 0 unless the pipeline sets them. Code cannot index it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SpecialisedBuffer {
    pub register: Register,
    /// The id of the first word. The others follow it.
    pub first_id: u32,
}

impl SpecialisedBuffer {
    pub fn new(register: Register, first_id: u32) -> Self {
        Self { register, first_id }
    }
}
