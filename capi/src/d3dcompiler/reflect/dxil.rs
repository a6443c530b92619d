//! The descriptions of a shader in DXIL, as DXC's library gives them.

use hlslc_backend_dxil::interface::{Binding, ResourceKind, Stage};
use hlslc_backend_dxil::{Reflection, SignatureRow};
use hlslc_common::reflection::{
    BaseType, RegisterClass, Resource, ResourceFlags, Shape, TexelType, TypeClass, TypeInfo,
};
use hlslc_dxbc::Statistics;

use super::buffers::{self, Buffer};
use super::descriptions::{self, BindingFields, ElementFields, Named};
use crate::abi::Convention;

// `D3D_SHADER_INPUT_TYPE`
const ACCELERATION_STRUCTURE: u32 = 12;
const FEEDBACK_TEXTURE: u32 = 13;

/// The version token of a shader or a function.
pub(super) fn version(stage: u32, minor: u32) -> u32 {
    stage << 16 | 6 << 4 | minor & 0xf
}

/// Each resource as DXBC's reflection would have it, with its binding.
fn resources(reflection: &Reflection) -> impl Iterator<Item = (Resource, &Binding)> {
    let bindings = reflection.interface.listed_bindings();
    (reflection.resources.iter().cloned().zip(bindings)).map(|(mut resource, (_, binding))| {
        if matches!(
            binding.ty.kind,
            ResourceKind::ConstantBuffer | ResourceKind::TextureBuffer
        ) {
            resource.shape = Shape::Constants;
            resource.flags |= ResourceFlags::USER_BOUND;
            resource.size = match resource
                .constants
                .iter()
                .map(|it| it.offset.saturating_add(it.size))
                .max()
            {
                Some(end) if binding.ty.kind == ResourceKind::TextureBuffer => end,
                _ => binding.ty.size,
            };
            resource.size = resource.size.checked_next_multiple_of(16).unwrap_or(0);
        } else if resource.count != 1 {
            resource.dimensions = vec![resource.count];
        }
        match binding.ty.kind {
            // An unbounded array of these has all ones as its count, and any other 0.
            ResourceKind::ConstantBuffer => resource.count = binding.count,
            kind if kind.is_feedback() => resource.texel = TexelType::Mixed,
            _ => {}
        }
        // A buffer that is not used has no binding, so its only variable is used.
        if let [only] = &mut resource.constants[..] {
            only.used = true;
        }
        resource.space = binding.space;
        (resource, binding)
    })
}

pub(super) fn bindings(reflection: &Reflection) -> Vec<Named<BindingFields>> {
    let describe = |(resource, binding): (Resource, &Binding)| {
        let mut described = descriptions::binding(&resource);
        match binding.ty.kind {
            ResourceKind::AccelerationStructure => {
                described.fields.input_type = ACCELERATION_STRUCTURE
            }
            kind if kind.is_feedback() => described.fields.input_type = FEEDBACK_TEXTURE,
            _ => {}
        }
        described
    };
    resources(reflection).map(describe).collect()
}

/// As FXC does, DXC calls a `uint` a `dword`.
fn rename(ty: &mut TypeInfo) {
    if (ty.class, ty.base) == (TypeClass::Scalar, BaseType::UINT) {
        ty.name = "dword".into();
    }
    ty.members
        .iter_mut()
        .for_each(|member| rename(&mut member.ty));
}

/// The buffers, and for each its position among the bindings.
pub(super) fn buffers(
    reflection: &Reflection,
    convention: Convention,
) -> (Vec<Buffer>, Vec<usize>) {
    let mut described: Vec<_> = resources(reflection).map(|it| it.0).enumerate().collect();
    described.retain(|(_, it)| matches!(it.shape, Shape::Constants | Shape::Structured));
    // Constant buffers come first, then UAVs, and then the other views.
    described.sort_by_key(|(_, it)| {
        (
            it.class != RegisterClass::ConstantBuffer,
            it.class == RegisterClass::View,
        )
    });
    for (_, resource) in &mut described {
        resource.name = hlslc_dxbc::rdef::buffer_name(resource);
        let no_registers = (resource.class == RegisterClass::ConstantBuffer).then_some((0, 0));
        for constant in &mut resource.constants {
            constant.textures = no_registers;
            constant.samplers = no_registers;
            rename(&mut constant.ty);
        }
    }
    // No two types share a record, so each equals only itself.
    let buffers = buffers::describe(described.iter().map(|it| &it.1), &mut (0..), convention);
    (buffers, described.iter().map(|it| it.0).collect())
}

pub(super) fn element(row: SignatureRow) -> Named<ElementFields> {
    let fields = ElementFields {
        index: row.index,
        register: row.register.unwrap_or(u32::MAX),
        system_value: row.system_value,
        component_type: row.component_type as u32,
        mask: row.mask,
        access_mask: row.access_mask,
        stream: row.stream.into(),
        precision: row.precision as u32,
    };
    Named::new(&row.semantic, fields)
}

pub(super) fn statistics(reflection: &Reflection) -> Statistics {
    let count = |name: &str| reflection.counters.get(name).copied().unwrap_or(0);
    let of_arrays = |what| {
        let counts =
            ["local", "static", "tgsm"].map(|place| count(&format!("array_{place}_{what}")));
        counts.into_iter().fold(0, u32::saturating_add)
    };
    let mut statistics = Statistics {
        instructions: count("insts"),
        temp_array_rows: of_arrays("bytes"),
        array_instructions: of_arrays("ldst"),
        samples: count("tex_norm"),
        loads: count("tex_load"),
        comparison_samples: count("tex_cmp"),
        bias_samples: count("tex_bias"),
        gradient_samples: count("tex_grad"),
        float_instructions: count("floats"),
        int_instructions: count("ints"),
        uint_instructions: count("uints"),
        dynamic_flow: count("branches"),
        cuts: count("gs_cut"),
        emits: count("gs_emit"),
        barriers: count("barrier"),
        atomics: count("atomic"),
        stores: count("tex_store"),
        ..Statistics::default()
    };
    let entry = &reflection.interface.entries[0];
    /// The `D3D_PRIMITIVE` of a patch is this plus its control points.
    const PATCH_OF_NONE: u32 = 7;
    match entry.stage {
        Stage::Geometry => {
            statistics.input_primitive = entry.input_primitive;
            statistics.output_topology = entry.topology;
            statistics.max_output_vertices = entry.output_vertices;
            statistics.geometry_instances = entry.instances;
        }
        Stage::Hull => {
            statistics.input_primitive = PATCH_OF_NONE.saturating_add(entry.input_vertices);
            statistics.control_points = entry.output_vertices;
            statistics.tessellator_output = entry.topology;
            statistics.partitioning = entry.partitioning;
            statistics.domain = entry.domain;
        }
        Stage::Domain => {
            statistics.control_points = entry.input_vertices;
            statistics.domain = entry.domain;
        }
        _ => {}
    }
    statistics
}
