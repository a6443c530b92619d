//! The structures that describe a shader, its bindings and its signatures.

use std::ffi::{CString, c_char};

use hlslc::ShaderKind;
use hlslc_common::reflection::Resource;
use hlslc_common::signature::Element;
use hlslc_dxbc::rdef::BindingCodes;
use hlslc_dxbc::{Statistics, signature};

use crate::ffi::{Text, c_string};

/// `D3D11_SHADER_DESC`
#[repr(C)]
pub(super) struct ShaderDescription {
    pub version: u32,
    pub creator: *const c_char,
    pub flags: u32,
    pub buffers: u32,
    pub bindings: u32,
    pub inputs: u32,
    pub outputs: u32,
    pub code: [u32; 22],
    pub patch_constants: u32,
    pub stages: [u32; 8],
}

/// The fields from `InstructionCount` to `InputPrimitive`.
pub(super) fn code_counts(statistics: &Statistics) -> [u32; 22] {
    [
        statistics.instructions,
        statistics.temps,
        statistics.temp_array_rows,
        statistics.definitions,
        statistics.declarations,
        statistics.samples,
        statistics.loads,
        statistics.comparison_samples,
        statistics.bias_samples,
        statistics.gradient_samples,
        statistics.float_instructions,
        statistics.int_instructions,
        statistics.uint_instructions,
        statistics.static_flow,
        statistics.dynamic_flow,
        statistics.macro_instructions,
        statistics.array_instructions,
        statistics.cuts,
        statistics.emits,
        statistics.output_topology,
        statistics.max_output_vertices,
        statistics.input_primitive,
    ]
}

/// The fields from `cGSInstanceCount` to `cTextureStoreInstructions`.
pub(super) fn stage_counts(statistics: &Statistics) -> [u32; 8] {
    [
        statistics.geometry_instances,
        statistics.control_points,
        statistics.tessellator_output,
        statistics.partitioning,
        statistics.domain,
        statistics.barriers,
        statistics.atomics,
        statistics.stores,
    ]
}

/// A description that starts with a name, and owns it.
#[derive(Clone)]
pub(super) struct Named<T> {
    pub name: CString,
    pub fields: T,
}

/// What the caller gets of a [`Named`].
#[repr(C)]
pub(super) struct Description<T> {
    name: *const c_char,
    pub fields: T,
}

impl<T: Copy> Named<T> {
    pub fn new(name: &str, fields: T) -> Self {
        Self {
            name: c_string(name),
            fields,
        }
    }

    pub fn describe(&self) -> Description<T> {
        Description {
            name: self.name.as_ptr(),
            fields: self.fields,
        }
    }

    pub fn is_named(&self, wanted: &Text) -> bool {
        wanted.as_c_str() == Some(&self.name)
    }
}

/// `D3D12_SHADER_INPUT_BIND_DESC` after its name. That of Direct3D 11 ends before `space`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct BindingFields {
    pub input_type: u32,
    pub register: u32,
    count: u32,
    flags: u32,
    return_type: u32,
    dimension: u32,
    samples: u32,
    pub space: u32,
    pub id: u32,
}

pub(super) fn binding(resource: &Resource) -> Named<BindingFields> {
    let codes = BindingCodes::of(resource);
    let fields = BindingFields {
        input_type: codes.input_type,
        register: resource.register.unwrap_or(u32::MAX),
        count: resource.count,
        flags: codes.flags,
        return_type: codes.return_type,
        dimension: codes.dimension,
        samples: codes.samples,
        space: resource.space,
        id: resource.range_id,
    };
    Named::new(&resource.name, fields)
}

/// `D3D11_SIGNATURE_PARAMETER_DESC` after its semantic. The older one ends before `precision`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ElementFields {
    pub index: u32,
    pub register: u32,
    pub system_value: u32,
    pub component_type: u32,
    pub mask: u8,
    pub access_mask: u8,
    pub stream: u32,
    pub precision: u32,
}

pub(super) fn element(element: &Element, kind: ShaderKind) -> Named<ElementFields> {
    let fields = ElementFields {
        index: element.index,
        register: element.register.unwrap_or(u32::MAX),
        system_value: element.system_value as u32,
        component_type: element.component_type as u32,
        mask: signature::mask(element),
        access_mask: signature::access_mask(element, kind),
        stream: element.stream.into(),
        precision: element.precision as u32,
    };
    Named::new(&element.semantic, fields)
}
