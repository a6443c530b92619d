//! How a SPIR-V module meets its pipeline: descriptors, varyings and the environment.

use hlslc::internal::vkd3d::{Failure, Scan};
use hlslc::reflection::{Bank, Partitioning, Port, SystemValue, TessellatorOutput};
use hlslc::spirv::{Binding, Capture, PushConstants, Register, Slot, Usage, Varying, Vulkan};
use hlslc::{ShaderKind, spirv};

use super::chain::{Chain, chained};
use super::heap::List;
use super::parameters::OldParameter;
use super::{invalid, not_implemented};
use crate::ffi::{Text, items};

/// By `enum vkd3d_shader_descriptor_type`.
pub const BANKS: [Bank; 4] = [
    Bank::View,
    Bank::Unordered,
    Bank::ConstantBuffer,
    Bank::Sampler,
];

/// The sampler of a texture that is only loaded from.
pub const NO_SAMPLER: u32 = u32::MAX;

// `enum vkd3d_shader_binding_flag`
const BUFFER: u32 = 1;
const IMAGE: u32 = 2;

// `enum vkd3d_shader_spirv_environment`
const NO_ENVIRONMENT: u32 = 0;
const OPENGL: u32 = 1;
const VULKAN_1_0: u32 = 2;
const VULKAN_1_1: u32 = 3;

/// `VKD3D_SHADER_SPIRV_EXTENSION_EXT_DEMOTE_TO_HELPER_INVOCATION`
const DEMOTE: u32 = 1;

/// A register, as two fields of a row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RegisterFields {
    pub space: u32,
    pub index: u32,
}

impl RegisterFields {
    fn of(self, bank: Bank) -> Register {
        let Self { space, index } = self;
        Register { bank, space, index }
    }
}

/// `enum vkd3d_shader_visibility`
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Visibility(u32);

impl Visibility {
    fn includes(self, stage: ShaderKind) -> bool {
        match self.0 {
            0 => true,
            1 => stage == ShaderKind::Vertex,
            2 => stage == ShaderKind::Hull,
            3 => stage == ShaderKind::Domain,
            4 => stage == ShaderKind::Geometry,
            5 => stage == ShaderKind::Pixel,
            1_000_000_000 => stage == ShaderKind::Compute,
            _ => false,
        }
    }
}

/// `struct vkd3d_shader_descriptor_binding`
#[repr(C)]
struct Descriptors {
    set: u32,
    binding: u32,
    count: u32,
}

impl Descriptors {
    fn bind(&self, first: Register, usage: Usage) -> Binding {
        let slot = Slot {
            set: self.set,
            binding: self.binding,
        };
        let mut binding = Binding::new(first, slot);
        binding.usage = usage;
        binding.count = self.count.max(1);
        binding
    }
}

/// `struct vkd3d_shader_resource_binding`
#[repr(C)]
struct ResourceRow {
    kind: u32,
    register: RegisterFields,
    visibility: Visibility,
    flags: u32,
    descriptors: Descriptors,
}

/// `struct vkd3d_shader_push_constant_buffer`
#[repr(C)]
struct PushRow {
    register: RegisterFields,
    visibility: Visibility,
    offset: u32,
    size: u32,
}

/// `struct vkd3d_shader_combined_resource_sampler`
#[repr(C)]
struct CombinedRow {
    view: RegisterFields,
    sampler: RegisterFields,
    visibility: Visibility,
    flags: u32,
    descriptors: Descriptors,
}

/// `struct vkd3d_shader_uav_counter_binding`
#[repr(C)]
struct CounterRow {
    register: RegisterFields,
    visibility: Visibility,
    descriptors: Descriptors,
    offset: u32,
}

/// `struct vkd3d_shader_descriptor_offset`
#[derive(PartialEq)]
#[repr(C)]
struct Offset {
    fixed: u32,
    /// The push constant that is added, or `u32::MAX` for none.
    dynamic_index: u32,
}

const NO_OFFSET: Offset = Offset {
    fixed: 0,
    dynamic_index: u32::MAX,
};

/// `struct vkd3d_shader_varying_map`
#[repr(C)]
pub struct VaryingRow {
    /// A position in the output signature. One past its end says that nothing is written.
    pub output: u32,
    pub register: u32,
    pub mask: u32,
}

/// `struct vkd3d_shader_transform_feedback_element`
#[repr(C)]
struct FeedbackRow {
    stream: u32,
    semantic: Text,
    index: u32,
    component: u8,
    components: u8,
    buffer: u8,
}

chained! {
    /// `struct vkd3d_shader_interface_info`
    Input InterfaceInfo = 1 {
        resources: List<ResourceRow>,
        push_constants: List<PushRow>,
        combined: List<CombinedRow>,
        counters: List<CounterRow>,
    }
}

chained! {
    /// `struct vkd3d_shader_spirv_domain_shader_target_info`
    Input DomainInfo = 3 {
        output: u32,
        partitioning: u32,
    }
}

chained! {
    /// `struct vkd3d_shader_spirv_target_info`
    Input TargetInfo = 4 {
        entry: Text,
        environment: u32,
        extensions: List<u32>,
        parameters: *const OldParameter,
        parameter_count: u32,
        dual_source_blending: bool,
        swizzles: List<u32>,
    }
}

chained! {
    /// `struct vkd3d_shader_transform_feedback_info`
    Input FeedbackInfo = 5 {
        elements: List<FeedbackRow>,
        strides: List<u32>,
    }
}

chained! {
    /// `struct vkd3d_shader_descriptor_offset_info`
    Input OffsetInfo = 8 {
        table_offset: u32,
        table_count: u32,
        resources: *const Offset,
        counters: *const Offset,
    }
}

chained! {
    /// `struct vkd3d_shader_varying_map_info`
    Input VaryingInfo = 10 {
        rows: List<VaryingRow>,
    }
}

/// Puts all that the chain says about the pipeline into `options`.
pub fn apply(chain: &Chain, scan: &Scan, options: &mut spirv::Options) -> Result<(), Failure> {
    let stage = scan.profile.kind;
    if let Some(target) = chain.find::<TargetInfo>() {
        target.apply(options)?;
    }
    if let Some(interface) = chain.find::<InterfaceInfo>() {
        check_offsets(chain, interface)?;
        options.bindings = Some(interface.bindings(stage)?);
        options.push_constants = interface.push_constants(stage);
    }
    if let Some(feedback) = chain.find::<FeedbackInfo>() {
        options.captures = feedback.elements.items().iter().map(capture).collect();
        options.capture_strides = feedback.strides.items().into();
    }
    if let Some(domain) = chain.find::<DomainInfo>() {
        options.tessellator = domain.tessellator();
    }
    if let Some(map) = chain.find::<VaryingInfo>()
        && stage != ShaderKind::Pixel
    {
        options.next_stage = Some(varyings(map.rows.items(), scan)?);
    }
    Ok(())
}

/// `interface` is the one in `chain`.
fn check_offsets(chain: &Chain, interface: &InterfaceInfo) -> Result<(), Failure> {
    let Some(offsets) = chain.find::<OffsetInfo>() else {
        return Ok(());
    };
    // SAFETY: Each list is null, or has an offset for each row of the same chain's interface.
    let lists = unsafe {
        [
            items(offsets.resources, interface.resources.items().len()),
            items(offsets.counters, interface.counters.items().len()),
        ]
    };
    if lists.into_iter().flatten().any(|it| *it != NO_OFFSET) {
        let message = "offsets into descriptor arrays are not supported";
        return Err(not_implemented(message));
    }
    Ok(())
}

fn capture(row: &FeedbackRow) -> Capture {
    let semantic = row.semantic.read().unwrap_or_default();
    let mut capture = Capture::new(&semantic, row.index, row.components, row.buffer);
    capture.stream = u8::try_from(row.stream).unwrap_or(u8::MAX);
    capture.component = row.component;
    capture
}

/// The inputs of the next stage, under the semantics of the outputs that feed them.
fn varyings(rows: &[VaryingRow], scan: &Scan) -> Result<Vec<Varying>, Failure> {
    let outputs: Vec<_> = scan.elements_of(Port::Output).collect();
    let mut varyings: Vec<Varying> = Vec::new();
    for row in rows {
        let mut varying = match outputs.get(row.output as usize) {
            Some(output) if output.system_value != SystemValue::None => continue,
            Some(output) => Varying::new(&output.semantic, output.index, row.register),
            // No output has this name, so the input gets the value of one that is never written.
            None => Varying::new("$unwritten", row.register, row.register),
        };
        let mask = row.mask & 0xf;
        if scan.profile.is_d3d9() {
            // A Direct3D 9 pixel shader reads whole locations, as its scan says.
            if varyings.iter().any(|it| it.location == row.register) {
                let message = "Direct3D 9 varyings cannot share a register";
                return Err(not_implemented(message));
            }
        } else if mask != 0 {
            varying.component = mask.trailing_zeros() as u8;
            varying.components = mask.ilog2() as u8 + 1 - varying.component;
        }
        varyings.push(varying);
    }
    Ok(varyings)
}

impl DomainInfo {
    fn tessellator(&self) -> Option<(Partitioning, TessellatorOutput)> {
        let partitioning = Partitioning::from_repr(self.partitioning.try_into().ok()?)?;
        let output = TessellatorOutput::from_repr(self.output.try_into().ok()?)?;
        Some((partitioning, output))
    }
}

impl TargetInfo {
    pub fn parameters(&self) -> &[OldParameter] {
        // SAFETY: The header ties these two fields together.
        unsafe { items(self.parameters, self.parameter_count as usize) }
    }

    fn apply(&self, options: &mut spirv::Options) -> Result<(), Failure> {
        options.vulkan = match self.environment {
            NO_ENVIRONMENT | VULKAN_1_0 => Vulkan::V1_0,
            VULKAN_1_1 => Vulkan::V1_1,
            OPENGL => return Err(not_implemented("SPIR-V for OpenGL is not supported")),
            other => return Err(invalid(format_args!("{other} is not a SPIR-V environment"))),
        };
        options.entry_point = self.entry.read().map(Into::into);
        options.demote = self.extensions.items().contains(&DEMOTE);
        options.dual_source_blending = self.dual_source_blending;
        // A swizzle has a byte for each component.
        let unpack = |swizzle: &u32| swizzle.to_le_bytes().map(|component| component & 3);
        options.target_swizzles = self.swizzles.items().iter().map(unpack).collect();
        Ok(())
    }
}

/// The kind of resource that a row is for. One register may have a row for each.
fn usage(bank: Bank, flags: u32) -> Usage {
    match (bank, flags & (BUFFER | IMAGE)) {
        (Bank::View | Bank::Unordered, BUFFER) => Usage::Buffer,
        (Bank::View | Bank::Unordered, IMAGE) => Usage::Texture,
        _ => Usage::Resource,
    }
}

impl InterfaceInfo {
    fn bindings(&self, stage: ShaderKind) -> Result<Vec<Binding>, Failure> {
        let mut bindings = Vec::new();
        // Vulkan lets a shader read the two halves of a combined descriptor through two variables.
        let combined = self.combined.items().iter();
        for row in combined.filter(|row| row.visibility.includes(stage)) {
            let view = row.view.of(Bank::View);
            bindings.push(row.descriptors.bind(view, usage(Bank::View, row.flags)));
            if row.sampler.index != NO_SAMPLER {
                let sampler = row.sampler.of(Bank::Sampler);
                bindings.push(row.descriptors.bind(sampler, Usage::Resource));
            }
        }
        let resources = self.resources.items().iter();
        for row in resources.filter(|row| row.visibility.includes(stage)) {
            let &bank = BANKS
                .get(row.kind as usize)
                .ok_or_else(|| invalid(format_args!("{} is not a descriptor type", row.kind)))?;
            let register = row.register.of(bank);
            bindings.push(row.descriptors.bind(register, usage(bank, row.flags)));
        }
        let counters = self.counters.items().iter();
        for row in counters.filter(|row| row.visibility.includes(stage)) {
            if row.offset != 0 {
                let message = "an offset for a UAV's counter is not supported";
                return Err(not_implemented(message));
            }
            let register = row.register.of(Bank::Unordered);
            bindings.push(row.descriptors.bind(register, Usage::Counter));
        }
        Ok(bindings)
    }

    fn push_constants(&self, stage: ShaderKind) -> Vec<PushConstants> {
        let push = |row: &PushRow| {
            PushConstants::new(row.register.of(Bank::ConstantBuffer), row.offset, row.size)
        };
        let rows = self.push_constants.items().iter();
        rows.filter(|row| row.visibility.includes(stage))
            .map(push)
            .collect()
    }
}
