//! `ID3D11ShaderReflection` and `ID3D12ShaderReflection`.

use std::ffi::CString;
use std::mem::offset_of;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use hlslc::ShaderKind;
use hlslc_backend_dxil::interface::ShaderFlags;
use hlslc_common::signature::Port;
use hlslc_dxbc::{Container, Damage, Features, Statistics, Tag, rdef, signature};

use super::buffers::{self, Buffer, Variable};
use super::descriptions::{
    self, BindingFields, Description, ElementFields, Named, ShaderDescription,
};
use super::{Interface, dxil, give};
use crate::abi::{Convention, Methods, Table};
use crate::com::{Counted, Guid, INVALID_ARGUMENT, NOT_FOUND, OK, Status, interface};
use crate::ffi::{Out, Text, c_string, guard, put};

/// The stages, by their number in the upper half of a version token.
const STAGES: [ShaderKind; 6] = [
    ShaderKind::Pixel,
    ShaderKind::Vertex,
    ShaderKind::Geometry,
    ShaderKind::Hull,
    ShaderKind::Domain,
    ShaderKind::Compute,
];

// `D3D_FEATURE_LEVEL`
const LEVEL_9_1: u32 = 0x9100;
const LEVEL_9_3: u32 = 0x9300;
const LEVEL_10_0: u32 = 0xa000;
const LEVEL_10_1: u32 = 0xa100;
const LEVEL_11_0: u32 = 0xb000;
const LEVEL_11_1: u32 = 0xb100;
const LEVEL_12_0: u32 = 0xc000;

/// Where the `Aon9` chunk has the offset of its code, and the `IFCE` chunk its number of slots.
const LEVEL_9_CODE_FIELD: usize = 12;
const INTERFACE_SLOTS_FIELD: usize = 12;

/// `D3D_SHADER_REQUIRES_EARLY_DEPTH_STENCIL`
const EARLY_DEPTH_STENCIL: u64 = 2;

#[repr(C)]
pub(super) struct Shader {
    table: Table,
    convention: Convention,
    references: AtomicU32,
    /// As in Microsoft's library, `QueryInterface` does not change this.
    interface: Interface,
    /// The version token.
    version: u32,
    kind: ShaderKind,
    creator: Option<CString>,
    flags: u32,
    buffers: Vec<Buffer>,
    bindings: Vec<Named<BindingFields>>,
    /// By [`Port`].
    signatures: [Vec<Named<ElementFields>>; 3],
    statistics: Statistics,
    features: Features,
    feature_level: u32,
    interface_slots: u32,
    bytecode: Vec<u8>,
    /// For what only the code says, which few callers ask.
    from_code: OnceLock<CodeFacts>,
}

#[derive(Default)]
struct CodeFacts {
    thread_group: [u32; 3],
    early_depth_stencil: bool,
}

impl Counted for Shader {
    fn references(&self) -> &AtomicU32 {
        &self.references
    }

    fn implements(&self, guid: Guid) -> bool {
        let is_old = |interface| interface == Interface::Direct3D11Old;
        Interface::of(guid).is_some_and(|wanted| is_old(wanted) == is_old(self.interface))
    }
}

/// The `D3D_FEATURE_LEVEL` that a shader needs.
fn feature_level(container: &Container<'_>, version: u32, features: Features) -> u32 {
    let level9_version = container.find(Tag::AON9).and_then(|chunk| {
        let start = chunk.word(LEVEL_9_CODE_FIELD).ok()?;
        chunk.word(start as usize).ok()
    });
    // The low byte of a token is the minor version in Direct3D 9, and both versions in DXBC.
    match (level9_version.map(|token| token as u8), version as u8) {
        (Some(0), _) => LEVEL_9_1,
        (Some(_), _) => LEVEL_9_3,
        _ if features.intersects(Features::UAVS_AT_EVERY_STAGE | Features::UAVS_64) => LEVEL_11_1,
        (_, 0x40) => LEVEL_10_0,
        (_, 0x41) => LEVEL_10_1,
        _ => LEVEL_11_0,
    }
}

fn bindings(definitions: &rdef::Reflection) -> Vec<Named<BindingFields>> {
    let bound = &definitions.resources[..definitions.bindings];
    let mut bindings: Vec<_> = bound.iter().map(descriptions::binding).collect();
    if !definitions.profile.at_least(5, 1) {
        for binding in &mut bindings {
            binding.fields.id = binding.fields.register;
        }
    }
    bindings
}

impl Shader {
    pub fn read(
        bytecode: &[u8],
        container: &Container<'_>,
        version: u32,
        interface: Interface,
        convention: Convention,
    ) -> Result<Self, Damage> {
        let stage = STAGES.get(version as usize >> 16);
        let kind = stage.copied().unwrap_or(ShaderKind::Library);
        let definitions = container.find(Tag::RDEF).map(rdef::read).transpose()?;
        let definitions = definitions.as_ref();
        let statistics = container.find(Tag::STAT).map(Statistics::read);
        let features = container.find(Tag::SFI0).map(Features::read);
        let features = features.transpose()?.unwrap_or_default();
        let interface_slots = match container.find(Tag::IFCE) {
            Some(chunk) => chunk.word(INTERFACE_SLOTS_FIELD)?,
            None => 0,
        };
        let mut signatures = <[Vec<_>; 3]>::default();
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            for element in signature::read(container, port, kind)?.unwrap_or_default() {
                signatures[port as usize].push(descriptions::element(&element, kind));
            }
        }
        Ok(Self {
            table: METHODS.table(convention),
            convention,
            references: AtomicU32::new(1),
            interface,
            version,
            kind,
            creator: definitions.map(|it| c_string(&it.creator)),
            flags: definitions.map_or(0, |it| it.flags),
            buffers: definitions
                .map(|it| buffers::read(it, convention))
                .unwrap_or_default(),
            bindings: definitions.map(bindings).unwrap_or_default(),
            signatures,
            statistics: statistics.transpose()?.unwrap_or_default(),
            features,
            feature_level: feature_level(container, version, features),
            interface_slots,
            bytecode: bytecode.to_vec(),
            from_code: OnceLock::new(),
        })
    }

    pub fn of_dxil(
        reflection: &hlslc_backend_dxil::Reflection,
        interface: Interface,
        convention: Convention,
    ) -> Self {
        let entry = &reflection.interface.entries[0];
        let stage = reflection.interface.stage;
        Self {
            table: METHODS.table(convention),
            convention,
            references: AtomicU32::new(1),
            interface,
            version: dxil::version(stage as u32, reflection.interface.minor),
            kind: stage.kind(),
            creator: Some(c_string(&reflection.creator)),
            flags: 0,
            buffers: dxil::buffers(reflection, convention).0,
            bindings: dxil::bindings(reflection),
            signatures: reflection
                .signatures()
                .map(|rows| rows.into_iter().map(dxil::element).collect()),
            statistics: dxil::statistics(reflection),
            features: Features::from_bits_retain(entry.flags.features()),
            feature_level: LEVEL_12_0,
            interface_slots: 0,
            bytecode: Vec::new(),
            from_code: OnceLock::from(CodeFacts {
                thread_group: entry.threads,
                early_depth_stencil: entry.flags.contains(ShaderFlags::EARLY_DEPTH_STENCIL),
            }),
        }
    }

    fn major(&self) -> u32 {
        self.version >> 4 & 0xf
    }

    fn decoded(&self) -> &CodeFacts {
        self.from_code.get_or_init(|| {
            let decoded = guard(None, || hlslc::reflect(&self.bytecode).ok());
            decoded.map_or_else(CodeFacts::default, |decoded| CodeFacts {
                thread_group: decoded.thread_group,
                early_depth_stencil: decoded.early_depth_stencil,
            })
        })
    }

    fn give_binding(
        &self,
        binding: Option<&Named<BindingFields>>,
        out: VersionedOut<BindingFields>,
    ) -> Status {
        let size = match self.interface {
            Interface::Direct3D12 => size_of::<Description<BindingFields>>(),
            // As in Microsoft's library, the padding at its end gets the space.
            _ => offset_of!(Description<BindingFields>, fields.space)
                .next_multiple_of(align_of::<Description<BindingFields>>()),
        };
        // SAFETY: This is the size of the structure in the interface that the caller asked for.
        unsafe { out.write(binding, size) }
    }
}

/// Null, or a description as the object's [`Interface`] has it, which may be shorter than the
/// latest.
#[repr(transparent)]
struct VersionedOut<T>(*mut Description<T>);

impl<T: Copy> VersionedOut<T> {
    /// # Safety
    /// The caller's structure has at least `size` bytes, and the latest one no fewer.
    unsafe fn write(self, value: Option<&Named<T>>, size: usize) -> Status {
        let Some(value) = value.filter(|_| !self.0.is_null()) else {
            return INVALID_ARGUMENT;
        };
        let description = value.describe();
        let bytes = ptr::from_ref(&description).cast::<u8>();
        // SAFETY: Both have `size` bytes, and one is local.
        unsafe { bytes.copy_to_nonoverlapping(self.0.cast(), size) };
        OK
    }
}

static METHODS: Methods = interface![
    Shader,
    describe,
    buffer,
    buffer_named,
    binding,
    element::<{ Port::Input as usize }>,
    element::<{ Port::Output as usize }>,
    element::<{ Port::PatchConstant as usize }>,
    variable_named,
    binding_named,
    |this: &Shader| this.statistics.moves,
    |this: &Shader| this.statistics.conditional_moves,
    |this: &Shader| this.statistics.conversions,
    |this: &Shader| this.statistics.bitwise_instructions,
    input_primitive,
    |this: &Shader| this.statistics.sample_frequency,
    |this: &Shader| this.interface_slots,
    give_feature_level,
    thread_group,
    requirements,
];

fn describe(this: &Shader, out: Out<'_, ShaderDescription>) -> Status {
    let elements = |port: Port| this.signatures[port as usize].len() as u32;
    let description = ShaderDescription {
        version: this.version,
        creator: this.creator.as_ref().map_or(ptr::null(), |it| it.as_ptr()),
        flags: this.flags,
        buffers: this.buffers.len() as u32,
        bindings: this.bindings.len() as u32,
        inputs: elements(Port::Input),
        outputs: elements(Port::Output),
        code: descriptions::code_counts(&this.statistics),
        patch_constants: elements(Port::PatchConstant),
        stages: descriptions::stage_counts(&this.statistics),
    };
    give(Some(description), out)
}

fn buffer(this: &Shader, index: u32) -> &Buffer {
    this.buffers
        .get(index as usize)
        .unwrap_or(Buffer::missing(this.convention))
}

fn buffer_named(this: &Shader, name: Text) -> &Buffer {
    let found = this.buffers.iter().find(|buffer| buffer.is_named(&name));
    found.unwrap_or(Buffer::missing(this.convention))
}

fn variable_named(this: &Shader, name: Text) -> &Variable {
    let found = this.buffers.iter().find_map(|buffer| buffer.find(&name));
    found.unwrap_or(Variable::missing(this.convention))
}

fn binding(this: &Shader, index: u32, out: VersionedOut<BindingFields>) -> Status {
    this.give_binding(this.bindings.get(index as usize), out)
}

fn binding_named(this: &Shader, name: Text, out: VersionedOut<BindingFields>) -> Status {
    let found = this.bindings.iter().find(|binding| binding.is_named(&name));
    if found.is_none() && this.major() >= 6 {
        return NOT_FOUND;
    }
    this.give_binding(found, out)
}

fn element<const PORT: usize>(
    this: &Shader,
    index: u32,
    out: VersionedOut<ElementFields>,
) -> Status {
    let size = match this.interface {
        Interface::Direct3D11Old => offset_of!(Description<ElementFields>, fields.precision),
        _ => size_of::<Description<ElementFields>>(),
    };
    // SAFETY: This is the size of the structure in the interface that the caller asked for.
    unsafe { out.write(this.signatures[PORT].get(index as usize), size) }
}

/// In DXIL, only a geometry shader answers this with what its description has.
fn input_primitive(this: &Shader) -> u32 {
    match this.kind {
        ShaderKind::Hull if this.major() >= 6 => 0,
        _ => this.statistics.input_primitive,
    }
}

fn give_feature_level(this: &Shader, out: Out<'_, u32>) -> Status {
    if out.is_none() {
        return INVALID_ARGUMENT;
    }
    put(out, this.feature_level);
    OK
}

/// Gives the number of threads in a group.
fn thread_group(this: &Shader, x: Out<'_, u32>, y: Out<'_, u32>, z: Out<'_, u32>) -> u32 {
    let size = match this.kind {
        ShaderKind::Compute | ShaderKind::Mesh | ShaderKind::Amplification => {
            this.decoded().thread_group
        }
        _ => [0; 3],
    };
    put(x, size[0]);
    put(y, size[1]);
    put(z, size[2]);
    size.into_iter().fold(1, u32::wrapping_mul)
}

fn requirements(this: &Shader) -> u64 {
    let mut flags = (this.features - Features::RAW_BUFFERS_IN_MODEL_4).bits();
    if this.kind == ShaderKind::Pixel && this.major() >= 5 && this.decoded().early_depth_stencil {
        flags |= EARLY_DEPTH_STENCIL;
    }
    flags
}
