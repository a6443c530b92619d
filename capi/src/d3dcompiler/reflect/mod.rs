//! `D3DReflect`, with the interfaces of Direct3D 11 and 12, which differ only in the size of a binding's description.
//!
//! Every description is made when the binary is read. An object is never changed afterwards, and owns its strings.

mod buffers;
mod methods;

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use hlslc::{Reflection, ShaderKind};
use hlslc_common::reflection::Resource;
use hlslc_common::signature::{Element, Port};
use hlslc_dxbc::rdef::{self, BindingCodes};
use hlslc_dxbc::{Container, Damage, Features, Statistics, Tag, signature};

use self::buffers::Buffer;
use self::methods::{METHODS, Methods};
use super::{Counted, FAIL, Guid, INVALID_ARGUMENT, INVALID_CALL, NO_INTERFACE, OK, Status};
use crate::ffi::{Out, c_string, guard, items, put};

/// `ID3D11ShaderReflection` as `d3dcompiler_43` has it, without the precision of signature elements.
const DIRECT3D_11_OLD: Guid = Guid::new(0x0a233719_3960_4578_9d7c_203b8b1d9cc1);
pub(super) const DIRECT3D_11: Guid = Guid::new(0x8d536ca1_0cca_4956_a837_786963755584);
pub(super) const DIRECT3D_12: Guid = Guid::new(0x5a58797d_a72c_478d_8ba2_efc6b0efe88e);

/// The stages, by their number in a version token.
const STAGES: [ShaderKind; 6] = [
    ShaderKind::Pixel,
    ShaderKind::Vertex,
    ShaderKind::Geometry,
    ShaderKind::Hull,
    ShaderKind::Domain,
    ShaderKind::Compute,
];

/// `D3D11_SHADER_DESC`
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ShaderDescription {
    pub version: u32,
    pub creator: *const c_char,
    /// From `Flags` to `cTextureStoreInstructions`.
    pub counts: [u32; 36],
}

/// `D3D12_SHADER_INPUT_BIND_DESC`; that of Direct3D 11 ends before `space`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct BindingDescription {
    pub name: *const c_char,
    pub input_type: u32,
    pub register: u32,
    pub count: u32,
    pub flags: u32,
    pub return_type: u32,
    pub dimension: u32,
    pub samples: u32,
    pub space: u32,
    pub id: u32,
}

/// `D3D11_SIGNATURE_PARAMETER_DESC`
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ElementDescription {
    pub semantic: *const c_char,
    pub index: u32,
    pub register: u32,
    pub system_value: u32,
    pub component_type: u32,
    pub mask: u8,
    pub access_mask: u8,
    pub stream: u32,
    pub precision: u32,
}

/// The strings that descriptions point to.
#[derive(Default)]
struct Strings(Vec<CString>);

impl Strings {
    fn add(&mut self, text: &str) -> *const c_char {
        self.0.push_mut(c_string(text)).as_ptr()
    }
}

/// Whether a description's name is the one that the caller asks for.
unsafe fn is_named(name: *const c_char, wanted: *const c_char) -> bool {
    !wanted.is_null() && unsafe { CStr::from_ptr(name) == CStr::from_ptr(wanted) }
}

/// `ID3D11ShaderReflection` or `ID3D12ShaderReflection`.
#[repr(C)]
pub(super) struct Shader {
    pub methods: &'static Methods,
    references: AtomicU32,
    interface: Guid,
    description: ShaderDescription,
    buffers: Vec<Buffer>,
    bindings: Vec<BindingDescription>,
    /// By [`Port`].
    signatures: [Vec<ElementDescription>; 3],
    statistics: Statistics,
    features: Features,
    feature_level: u32,
    interface_slots: u32,
    bytecode: Vec<u8>,
    /// For what only the code says, which few callers ask.
    from_code: OnceLock<Option<Reflection>>,
    strings: Strings,
}

impl Counted for Shader {
    fn references(&self) -> &AtomicU32 {
        &self.references
    }

    fn implements(&self, interface: Guid) -> bool {
        interface == self.interface
    }
}

fn describe_binding(resource: &Resource, strings: &mut Strings) -> BindingDescription {
    let BindingCodes {
        input_type,
        return_type,
        dimension,
        samples,
        flags,
    } = BindingCodes::of(resource);
    let (name, register) = (
        strings.add(&resource.name),
        resource.register.unwrap_or(u32::MAX),
    );
    let (count, space, id) = (resource.count, resource.space, resource.range_id);
    BindingDescription {
        name,
        input_type,
        register,
        count,
        flags,
        return_type,
        dimension,
        samples,
        space,
        id,
    }
}

fn describe_element(
    element: &Element,
    kind: ShaderKind,
    strings: &mut Strings,
) -> ElementDescription {
    ElementDescription {
        semantic: strings.add(&element.semantic),
        index: element.index,
        register: element.register.unwrap_or(u32::MAX),
        system_value: element.system_value as u32,
        component_type: element.component_type as u32,
        mask: signature::mask(element),
        access_mask: signature::access_mask(element, kind),
        stream: element.stream.into(),
        precision: element.precision as u32,
    }
}

/// The `D3D_FEATURE_LEVEL` that a shader needs.
fn feature_level(container: &Container<'_>, version: u32, features: Features) -> u32 {
    let level9_minor = container
        .find(Tag::AON9)
        .and_then(|chunk| chunk.word(chunk.word(12).ok()? as usize).ok());
    match (level9_minor.map(|token| token & 0xff), version & 0xff) {
        (Some(0), _) => 0x9100,
        (Some(_), _) => 0x9300,
        _ if features.intersects(Features::UAVS_AT_EVERY_STAGE | Features::UAVS_64) => 0xb100,
        (_, 0x40) => 0xa000,
        (_, 0x41) => 0xa100,
        _ => 0xb000,
    }
}

impl Shader {
    fn read(
        bytecode: &[u8],
        container: &Container<'_>,
        version: u32,
        interface: Guid,
    ) -> Result<Box<Self>, Damage> {
        let kind = STAGES
            .get(version as usize >> 16)
            .copied()
            .unwrap_or(ShaderKind::Library);
        let definitions = container.find(Tag::RDEF).map(rdef::read).transpose()?;
        let statistics = container
            .find(Tag::STAT)
            .map(Statistics::read)
            .transpose()?
            .unwrap_or_default();
        let features = container
            .find(Tag::SFI0)
            .map(Features::read)
            .transpose()?
            .unwrap_or_default();

        let (mut strings, mut signatures) = (Strings::default(), <[Vec<_>; 3]>::default());
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            let elements = signature::read(container, port, kind)?.unwrap_or_default();
            signatures[port as usize] = elements
                .iter()
                .map(|one| describe_element(one, kind, &mut strings))
                .collect();
        }
        let (mut buffers, mut bindings, mut creator, mut flags) =
            (Vec::new(), Vec::new(), ptr::null(), 0);
        if let Some(definitions) = &definitions {
            (creator, flags) = (strings.add(&definitions.creator), definitions.flags);
            bindings.extend(
                definitions.resources[..definitions.bindings]
                    .iter()
                    .map(|one| describe_binding(one, &mut strings)),
            );
            if !definitions.profile.at_least(5, 1) {
                bindings
                    .iter_mut()
                    .for_each(|binding| binding.id = binding.register);
            }
            buffers = buffers::describe(definitions, &mut strings);
        }

        let (s, [inputs, outputs, patch_constants]) = (
            &statistics,
            signatures.each_ref().map(|list| list.len() as u32),
        );
        #[rustfmt::skip]
        let counts = [
            flags, buffers.len() as u32, bindings.len() as u32, inputs, outputs, s.instructions, s.temps,
            s.temp_array_rows, s.definitions, s.declarations, s.samples, s.loads, s.comparison_samples, s.bias_samples,
            s.gradient_samples, s.float_instructions, s.int_instructions, s.uint_instructions, s.static_flow,
            s.dynamic_flow, s.macro_instructions, s.array_instructions, s.cuts, s.emits, s.output_topology,
            s.max_output_vertices, s.input_primitive, patch_constants, s.geometry_instances, s.control_points,
            s.tessellator_output, s.partitioning, s.domain, s.barriers, s.atomics, s.stores,
        ];
        Ok(Box::new(Self {
            methods: &METHODS,
            references: AtomicU32::new(1),
            interface,
            description: ShaderDescription {
                version,
                creator,
                counts,
            },
            buffers,
            bindings,
            signatures,
            statistics,
            features,
            feature_level: feature_level(container, version, features),
            interface_slots: container
                .find(Tag::IFCE)
                .map(|chunk| chunk.word(12))
                .transpose()?
                .unwrap_or(0),
            bytecode: bytecode.to_vec(),
            from_code: OnceLock::new(),
            strings,
        }))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DReflect(
    code: *const u8,
    size: usize,
    interface: Option<&Guid>,
    out: Out<'_, *mut c_void>,
) -> Status {
    let shader = guard(Err(FAIL), || {
        let bytecode = unsafe { items(code, size) };
        let container = Container::parse(bytecode)
            .ok()
            .filter(|_| out.is_some())
            .ok_or(INVALID_CALL)?;
        let interface =
            interface.filter(|wanted| [DIRECT3D_11_OLD, DIRECT3D_11, DIRECT3D_12].contains(wanted));
        let interface = *interface.ok_or(NO_INTERFACE)?;
        let version = container.code().ok_or(INVALID_ARGUMENT)?.word(0);
        version
            .and_then(|version| Shader::read(bytecode, &container, version, interface))
            .map_err(|_| FAIL)
    });
    let status = *shader.as_ref().err().unwrap_or(&OK);
    put(
        out,
        shader.map_or(ptr::null_mut(), |shader| Box::into_raw(shader).cast()),
    );
    status
}

/// vkd3d's headers call this for `D3DReflect`. The interface already says the version.
#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DReflectVKD3D(
    code: *const u8,
    size: usize,
    interface: Option<&Guid>,
    out: Out<'_, *mut c_void>,
    _version: u32,
) -> Status {
    unsafe { D3DReflect(code, size, interface, out) }
}
