//! How a SPIR-V module meets its pipeline: descriptors, varyings and stream output.

use hlslc::internal::vkd3d::{Failure, Scan};
use hlslc::reflection::{Bank, Partitioning, Port, SystemValue, TessellatorOutput};
use hlslc::spirv::{
    Binding, Capture, Offsets, PushConstants, Register, Slot, TextureUnit, Usage, Varying,
};
use hlslc::{ShaderKind, spirv};

use super::chain::{Chain, chained};
use super::heap::List;
use super::invalid;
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
    fn slot(&self) -> Slot {
        Slot {
            set: self.set,
            binding: self.binding,
        }
    }

    fn bind(&self, first: Register, usage: Usage) -> Binding {
        let mut binding = Binding::new(first, self.slot());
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
#[repr(C)]
struct Offset {
    fixed: u32,
    /// The push constant that is added, or `u32::MAX` for none.
    dynamic_index: u32,
}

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
    if let Some(interface) = chain.find::<InterfaceInfo>() {
        let mut bindings = Vec::new();
        match &mut options.opengl {
            Some(opengl) => opengl.units = interface.texture_units(stage),
            None => bindings = interface.combined_bindings(stage),
        }
        bindings.extend(interface.bindings(chain.find(), stage)?);
        options.bindings = Some(bindings);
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
        options.next_stage = Some(varyings(map.rows.items(), scan));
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
fn varyings(rows: &[VaryingRow], scan: &Scan) -> Vec<Varying> {
    let outputs: Vec<_> = scan.elements_of(Port::Output).collect();
    let is_varying = |row: &&VaryingRow| {
        let output = outputs.get(row.output as usize);
        output.is_none_or(|it| it.system_value == SystemValue::None)
    };
    let rows = rows.iter().filter(is_varying);
    let mut varyings = Vec::new();
    for row in rows.clone() {
        let output = outputs.get(row.output as usize);
        let mut varying = match output {
            Some(output) => Varying::new(&output.semantic, output.index, row.register),
            // No output has this name, so the input gets the value of one that is never written.
            None => Varying::new("$unwritten", row.register, row.register),
        };
        let mask = row.mask & 0xf;
        // A Direct3D 9 pixel shader reads whole locations, as its scan says.
        let is_whole = scan.profile.is_d3d9()
            && rows
                .clone()
                .filter(|it| it.register == row.register)
                .count()
                == 1;
        if mask != 0 && !is_whole {
            varying.component = mask.trailing_zeros() as u8;
            varying.components = mask.ilog2() as u8 + 1 - varying.component;
            // Direct3D 9 keeps a varying in the components that the code writes it to.
            if scan.profile.is_d3d9() && output.is_some_and(|it| u32::from(it.used) & mask != 0) {
                varying.first_lane = varying.component;
            }
        }
        varyings.push(varying);
    }
    varyings
}

impl OffsetInfo {
    /// The offsets of the row at `position`, from a list that is empty or has one for each row.
    fn of_row(&self, list: &[Offset], position: usize) -> Result<Offsets, Failure> {
        const WORD_BYTES: u32 = 4;
        let mut offsets = Offsets::default();
        let Some(&Offset {
            fixed,
            dynamic_index,
        }) = list.get(position)
        else {
            return Ok(offsets);
        };
        offsets.element = fixed;
        if dynamic_index == u32::MAX {
            return Ok(offsets);
        }
        if dynamic_index >= self.table_count {
            let count = self.table_count;
            return Err(invalid(format_args!(
                "the dynamic offset {dynamic_index} is not among the table's {count}"
            )));
        }
        let within_table = dynamic_index.saturating_mul(WORD_BYTES);
        offsets.pushed_element = Some(self.table_offset.saturating_add(within_table));
        Ok(offsets)
    }
}

impl DomainInfo {
    fn tessellator(&self) -> Option<(Partitioning, TessellatorOutput)> {
        let partitioning = Partitioning::from_repr(self.partitioning.try_into().ok()?)?;
        let output = TessellatorOutput::from_repr(self.output.try_into().ok()?)?;
        Some((partitioning, output))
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
    fn pairs(&self, stage: ShaderKind) -> impl Iterator<Item = (&CombinedRow, Option<Register>)> {
        let rows = self.combined.items().iter();
        rows.filter(move |row| row.visibility.includes(stage))
            .map(|row| {
                let has_sampler = row.sampler.index != NO_SAMPLER;
                (row, has_sampler.then(|| row.sampler.of(Bank::Sampler)))
            })
    }

    fn texture_units(&self, stage: ShaderKind) -> Vec<TextureUnit> {
        let unit = |(row, sampler): (&CombinedRow, _)| {
            TextureUnit::new(row.view.of(Bank::View), sampler, row.descriptors.slot())
        };
        self.pairs(stage).map(unit).collect()
    }

    /// Vulkan lets a shader read the two halves of a combined descriptor through two variables.
    fn combined_bindings(&self, stage: ShaderKind) -> Vec<Binding> {
        let mut bindings = Vec::new();
        for (row, sampler) in self.pairs(stage) {
            let view = row.view.of(Bank::View);
            bindings.push(row.descriptors.bind(view, usage(Bank::View, row.flags)));
            bindings.extend(sampler.map(|it| row.descriptors.bind(it, Usage::Resource)));
        }
        bindings
    }

    /// The resources and the counters. `offsets` is from the same chain.
    fn bindings(
        &self,
        offsets: Option<&OffsetInfo>,
        stage: ShaderKind,
    ) -> Result<Vec<Binding>, Failure> {
        let resources = self.resources.items();
        let counters = self.counters.items();
        // SAFETY: Each list is null, or has an offset for each row of the same chain's interface.
        let lists = offsets.map(|it| unsafe {
            [
                items(it.resources, resources.len()),
                items(it.counters, counters.len()),
            ]
        });
        let [resource_offsets, counter_offsets] = lists.unwrap_or_default();
        let offsets_of = |list, position| match offsets {
            Some(offsets) => offsets.of_row(list, position),
            None => Ok(Offsets::default()),
        };
        let mut bindings = Vec::new();
        for (position, row) in resources.iter().enumerate() {
            if !row.visibility.includes(stage) {
                continue;
            }
            let &bank = BANKS
                .get(row.kind as usize)
                .ok_or_else(|| invalid(format_args!("{} is not a descriptor type", row.kind)))?;
            let register = row.register.of(bank);
            let binding = bindings.push_mut(row.descriptors.bind(register, usage(bank, row.flags)));
            binding.offsets = offsets_of(resource_offsets, position)?;
        }
        for (position, row) in counters.iter().enumerate() {
            if row.visibility.includes(stage) {
                let register = row.register.of(Bank::Unordered);
                let binding = bindings.push_mut(row.descriptors.bind(register, Usage::Counter));
                binding.offsets = offsets_of(counter_offsets, position)?;
                binding.offsets.counter = row.offset;
            }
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
