//! How a SPIR-V module meets its pipeline: descriptors, varyings and the environment.

use std::ffi::c_char;

use hlslc::internal::vkd3d::{Failure, Fault, Scan};
use hlslc::reflection::{Bank, Partitioning, Port, SystemValue, TessellatorOutput};
use hlslc::spirv::{Binding, Capture, PushConstants, Register, Slot, Usage, Varying, Vulkan};
use hlslc::{ShaderKind, spirv};

use super::chain::{CompileInfo, List, chained};
use super::parameters::OldParameter;
use super::refuse;
use crate::ffi::{items, text};

/// By `enum vkd3d_shader_descriptor_type`.
pub const BANKS: [Bank; 4] = [
    Bank::View,
    Bank::Unordered,
    Bank::ConstantBuffer,
    Bank::Sampler,
];

/// The sampler of a texture that is only loaded from.
pub const NO_SAMPLER: u32 = u32::MAX;

/// A register's space and number.
type Place = [u32; 2];

/// `struct vkd3d_shader_descriptor_binding`
#[derive(Clone, Copy)]
#[repr(C)]
struct Target {
    set: u32,
    binding: u32,
    count: u32,
}

#[repr(C)]
pub struct ResourceRow {
    kind: u32,
    place: Place,
    visibility: u32,
    flags: u32,
    target: Target,
}

#[repr(C)]
pub struct PushRow {
    place: Place,
    visibility: u32,
    offset: u32,
    size: u32,
}

#[repr(C)]
pub struct CombinedRow {
    view: Place,
    sampler: Place,
    visibility: u32,
    flags: u32,
    target: Target,
}

#[repr(C)]
pub struct CounterRow {
    place: Place,
    visibility: u32,
    target: Target,
    offset: u32,
}

/// `struct vkd3d_shader_varying_map`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaryingRow {
    pub output: u32,
    pub register: u32,
    pub mask: u32,
}

chained! {
    /// `struct vkd3d_shader_interface_info`
    InterfaceInfo = 1 {
        resources: List<ResourceRow>,
        push_constants: List<PushRow>,
        combined: List<CombinedRow>,
        counters: List<CounterRow>,
    }
}

chained! {
    /// `struct vkd3d_shader_spirv_domain_shader_target_info`
    DomainInfo = 3 { output: u32, partitioning: u32 }
}

chained! {
    /// `struct vkd3d_shader_spirv_target_info`
    TargetInfo = 4 {
        entry: *const c_char,
        environment: u32,
        extensions: List<u32>,
        parameters: *const OldParameter,
        parameter_count: u32,
        dual_source_blending: bool,
        swizzles: List<u32>,
    }
}

/// `struct vkd3d_shader_transform_feedback_element`
#[repr(C)]
pub struct FeedbackRow {
    stream: u32,
    semantic: *const c_char,
    index: u32,
    component: u8,
    components: u8,
    buffer: u8,
}

chained! {
    /// `struct vkd3d_shader_transform_feedback_info`
    FeedbackInfo = 5 { elements: List<FeedbackRow>, strides: List<u32> }
}

chained! {
    /// `struct vkd3d_shader_descriptor_offset_info`
    OffsetInfo = 8 { table: [u32; 2], resources: *const [u32; 2], counters: *const [u32; 2] }
}

chained! {
    /// `struct vkd3d_shader_varying_map_info`
    VaryingInfo = 10 { rows: List<VaryingRow> }
}

pub unsafe fn apply(
    info: &CompileInfo,
    scan: &Scan,
    options: &mut spirv::Options,
) -> Result<(), Failure> {
    if let Some(target) = unsafe { info.find::<TargetInfo>() } {
        unsafe { apply_target(target, options) }?;
    }
    if let Some(interface) = unsafe { info.find::<InterfaceInfo>() } {
        if let Some(offsets) = unsafe { info.find::<OffsetInfo>() } {
            let all = [
                (offsets.resources, interface.resources.count),
                (offsets.counters, interface.counters.count),
            ];
            let mut all = all
                .into_iter()
                .flat_map(|(first, count)| unsafe { items(first, count as usize) });
            if all.any(|&offset| offset != [0, u32::MAX]) {
                return refuse(
                    Fault::NotImplemented,
                    "offsets into descriptor arrays are not supported",
                );
            }
        }
        unsafe { apply_bindings(interface, scan, options) }?;
    }
    if let Some(feedback) = unsafe { info.find::<FeedbackInfo>() } {
        let capture = |row: &FeedbackRow| {
            let semantic = unsafe { text(row.semantic) }.unwrap_or_default();
            let mut capture = Capture::new(&semantic, row.index, row.components, row.buffer);
            (capture.stream, capture.component) =
                (u8::try_from(row.stream).unwrap_or(u8::MAX), row.component);
            capture
        };
        options.captures = unsafe { feedback.elements.items() }
            .iter()
            .map(capture)
            .collect();
        options.capture_strides = unsafe { feedback.strides.items() }.into();
    }
    if let Some(domain) = unsafe { info.find::<DomainInfo>() } {
        let partitioning = u8::try_from(domain.partitioning)
            .ok()
            .and_then(Partitioning::from_repr);
        options.tessellator = partitioning.zip(
            u8::try_from(domain.output)
                .ok()
                .and_then(TessellatorOutput::from_repr),
        );
    }
    if let Some(map) =
        unsafe { info.find::<VaryingInfo>() }.filter(|_| scan.profile.kind != ShaderKind::Pixel)
    {
        let outputs: Vec<_> = scan
            .elements
            .iter()
            .filter(|element| element.port == Port::Output)
            .collect();
        let varying = |row: &VaryingRow| match outputs.get(row.output as usize) {
            Some(output) if output.system_value != SystemValue::None => None,
            Some(output) => Some(Varying::new(&output.semantic, output.index, row.register)),
            // No semantic has this name, so the location gets the value of an output that is never written.
            None => Some(Varying::new("$unwritten", row.register, row.register)),
        };
        options.next_stage = Some(
            unsafe { map.rows.items() }
                .iter()
                .filter_map(varying)
                .collect(),
        );
    }
    Ok(())
}

unsafe fn apply_target(target: &TargetInfo, options: &mut spirv::Options) -> Result<(), Failure> {
    const OPENGL: u32 = 1;
    const DEMOTE: u32 = 1;
    options.vulkan = match target.environment {
        0 | 2 => Vulkan::V1_0,
        3 => Vulkan::V1_1,
        OPENGL => return refuse(Fault::NotImplemented, "SPIR-V for OpenGL is not supported"),
        other => {
            return refuse(
                Fault::InvalidArgument,
                format_args!("{other} is not a SPIR-V environment"),
            );
        }
    };
    options.entry_point = unsafe { text(target.entry) }.map(Into::into);
    options.demote = unsafe { target.extensions.items() }.contains(&DEMOTE);
    options.dual_source_blending = target.dual_source_blending;
    let swizzles = unsafe { target.swizzles.items() }.iter();
    options.target_swizzles = swizzles
        .map(|swizzle| swizzle.to_le_bytes().map(|component| component & 3))
        .collect();
    Ok(())
}

unsafe fn apply_bindings(
    interface: &InterfaceInfo,
    scan: &Scan,
    options: &mut spirv::Options,
) -> Result<(), Failure> {
    let own = match scan.profile.kind {
        ShaderKind::Vertex => 1,
        ShaderKind::Hull => 2,
        ShaderKind::Domain => 3,
        ShaderKind::Geometry => 4,
        ShaderKind::Pixel => 5,
        _ => 1_000_000_000,
    };
    let is_visible = |visibility: u32| visibility == 0 || visibility == own;
    let register = |bank, [space, index]: Place| Register { bank, space, index };
    let mut rows = Vec::new();
    let mut add = |first: Register,
                   usage,
                   Target {
                       set,
                       binding,
                       count,
                   }: Target| {
        let mut row = Binding::new(first, Slot { set, binding });
        (row.usage, row.count) = (usage, count.max(1));
        rows.push(row);
    };
    let usage = |bank, flags: u32| match (bank, flags & 3) {
        (Bank::View | Bank::Unordered, 1) => Usage::Buffer,
        (Bank::View | Bank::Unordered, 2) => Usage::Texture,
        _ => Usage::Resource,
    };
    // Vulkan lets a shader read the two halves of a combined descriptor through two variables.
    for row in unsafe { interface.combined.items() }
        .iter()
        .filter(|row| is_visible(row.visibility))
    {
        add(
            register(Bank::View, row.view),
            usage(Bank::View, row.flags),
            row.target,
        );
        if row.sampler[1] != NO_SAMPLER {
            add(
                register(Bank::Sampler, row.sampler),
                Usage::Resource,
                row.target,
            );
        }
    }
    for row in unsafe { interface.resources.items() }
        .iter()
        .filter(|row| is_visible(row.visibility))
    {
        let Some(&bank) = BANKS.get(row.kind as usize) else {
            return refuse(
                Fault::InvalidArgument,
                format_args!("{} is not a descriptor type", row.kind),
            );
        };
        add(
            register(bank, row.place),
            usage(bank, row.flags),
            row.target,
        );
    }
    for row in unsafe { interface.counters.items() }
        .iter()
        .filter(|row| is_visible(row.visibility))
    {
        if row.offset != 0 {
            return refuse(
                Fault::NotImplemented,
                "an offset for a UAV's counter is not supported",
            );
        }
        add(
            register(Bank::Unordered, row.place),
            Usage::Counter,
            row.target,
        );
    }
    options.bindings = Some(rows);
    let pushed = unsafe { interface.push_constants.items() }
        .iter()
        .filter(|row| is_visible(row.visibility));
    let push = |row: &PushRow| {
        PushConstants::new(
            register(Bank::ConstantBuffer, row.place),
            row.offset,
            row.size,
        )
    };
    options.push_constants = pushed.map(push).collect();
    Ok(())
}
