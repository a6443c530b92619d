//! The methods of the shader's object, in the order of its table.

use std::ffi::c_char;
use std::ptr;

use hlslc::{Reflection, ShaderKind};
use hlslc_dxbc::Features;

use super::buffers::{Buffer, NO_BUFFER, NO_VARIABLE, Variable};
use super::{
    BindingDescription, DIRECT3D_11_OLD, DIRECT3D_12, ElementDescription, STAGES, Shader,
    ShaderDescription, is_named,
};
use crate::d3dcompiler::{FAIL, INVALID_ARGUMENT, OK, Status, Unknown};
use crate::ffi::{Out, put};

impl Shader {
    fn decoded(&self) -> Option<&Reflection> {
        self.from_code
            .get_or_init(|| hlslc::reflect(&self.bytecode).ok())
            .as_ref()
    }

    unsafe fn give_binding(
        &self,
        binding: Option<&BindingDescription>,
        out: *mut BindingDescription,
    ) -> Status {
        let whole = self.interface == DIRECT3D_12;
        let size = if whole {
            size_of::<BindingDescription>()
        } else {
            std::mem::offset_of!(BindingDescription, space)
        };
        unsafe { give_start(binding, size, out) }
    }
}

/// Copies the first `size` bytes of a description: the caller's struct may be an older, shorter one.
unsafe fn give_start<T>(description: Option<&T>, size: usize, out: *mut T) -> Status {
    let Some(description) = description.filter(|_| !out.is_null()) else {
        return INVALID_ARGUMENT;
    };
    unsafe {
        out.cast::<u8>()
            .copy_from_nonoverlapping(ptr::from_ref(description).cast(), size)
    };
    OK
}

type Count = extern "efiapi" fn(&Shader) -> u32;

#[repr(C)]
pub(in crate::d3dcompiler) struct Methods {
    unknown: Unknown<Shader>,
    pub describe: extern "efiapi" fn(&Shader, Out<'_, ShaderDescription>) -> Status,
    buffer: extern "efiapi" fn(&Shader, u32) -> &Buffer,
    buffer_named: unsafe extern "efiapi" fn(&Shader, *const c_char) -> &Buffer,
    binding: unsafe extern "efiapi" fn(&Shader, u32, *mut BindingDescription) -> Status,
    pub elements: [unsafe extern "efiapi" fn(&Shader, u32, *mut ElementDescription) -> Status; 3],
    pub variable_named: unsafe extern "efiapi" fn(&Shader, *const c_char) -> &Variable,
    pub binding_named:
        unsafe extern "efiapi" fn(&Shader, *const c_char, *mut BindingDescription) -> Status,
    counts: [Count; 7],
    feature_level: extern "efiapi" fn(&Shader, Out<'_, u32>) -> Status,
    thread_group: extern "efiapi" fn(&Shader, Out<'_, u32>, Out<'_, u32>, Out<'_, u32>) -> u32,
    requirements: extern "efiapi" fn(&Shader) -> u64,
}

macro_rules! count {
    ($($field:ident).+) => {{
        extern "efiapi" fn count(this: &Shader) -> u32 {
            this.$($field).+
        }
        count
    }};
}

pub(super) static METHODS: Methods = Methods {
    unknown: Unknown::METHODS,
    describe,
    buffer,
    buffer_named,
    binding,
    elements: [element::<0>, element::<1>, element::<2>],
    variable_named,
    binding_named,
    counts: [
        count!(statistics.moves),
        count!(statistics.conditional_moves),
        count!(statistics.conversions),
        count!(statistics.bitwise_instructions),
        count!(statistics.input_primitive),
        count!(statistics.sample_frequency),
        count!(interface_slots),
    ],
    feature_level: give_feature_level,
    thread_group,
    requirements,
};

extern "efiapi" fn describe(this: &Shader, out: Out<'_, ShaderDescription>) -> Status {
    out.map(|out| out.write(this.description))
        .map_or(FAIL, |_| OK)
}

extern "efiapi" fn buffer(this: &Shader, index: u32) -> &Buffer {
    this.buffers.get(index as usize).unwrap_or(&NO_BUFFER)
}

unsafe extern "efiapi" fn buffer_named(this: &Shader, name: *const c_char) -> &Buffer {
    this.buffers
        .iter()
        .find(|buffer| unsafe { buffer.is_named(name) })
        .unwrap_or(&NO_BUFFER)
}

unsafe extern "efiapi" fn binding(
    this: &Shader,
    index: u32,
    out: *mut BindingDescription,
) -> Status {
    unsafe { this.give_binding(this.bindings.get(index as usize), out) }
}

unsafe extern "efiapi" fn binding_named(
    this: &Shader,
    name: *const c_char,
    out: *mut BindingDescription,
) -> Status {
    unsafe {
        this.give_binding(
            this.bindings
                .iter()
                .find(|binding| is_named(binding.name, name)),
            out,
        )
    }
}

unsafe extern "efiapi" fn element<const PORT: usize>(
    this: &Shader,
    index: u32,
    out: *mut ElementDescription,
) -> Status {
    let is_old = this.interface == DIRECT3D_11_OLD;
    let size = if is_old {
        std::mem::offset_of!(ElementDescription, precision)
    } else {
        size_of::<ElementDescription>()
    };
    unsafe { give_start(this.signatures[PORT].get(index as usize), size, out) }
}

unsafe extern "efiapi" fn variable_named(this: &Shader, name: *const c_char) -> &Variable {
    this.buffers
        .iter()
        .find_map(|buffer| unsafe { buffer.find(name) })
        .unwrap_or(&NO_VARIABLE)
}

extern "efiapi" fn give_feature_level(this: &Shader, out: Out<'_, u32>) -> Status {
    out.map(|out| out.write(this.feature_level))
        .map_or(INVALID_ARGUMENT, |_| OK)
}

extern "efiapi" fn thread_group(
    this: &Shader,
    x: Out<'_, u32>,
    y: Out<'_, u32>,
    z: Out<'_, u32>,
) -> u32 {
    let is_compute =
        STAGES.get(this.description.version as usize >> 16) == Some(&ShaderKind::Compute);
    let size = is_compute
        .then(|| this.decoded())
        .flatten()
        .map_or([0; 3], |found| found.thread_group);
    [x, y, z]
        .into_iter()
        .zip(size)
        .for_each(|(out, extent)| put(out, extent));
    size.into_iter().fold(1, u32::wrapping_mul)
}

extern "efiapi" fn requirements(this: &Shader) -> u64 {
    const EARLY_DEPTH_STENCIL: u64 = 2;
    let is_early = this.description.version >> 4 == 5
        && this
            .decoded()
            .is_some_and(|found| found.early_depth_stencil);
    (this.features - Features::RAW_BUFFERS_IN_MODEL_4).bits()
        | if is_early { EARLY_DEPTH_STENCIL } else { 0 }
}
