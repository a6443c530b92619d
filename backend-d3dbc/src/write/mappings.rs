//! The mappings of a `level_9` shader, from the resources that its passes made. Each names, among
//! its other registers, the shader model 4 binding that it comes from.

use hlslc_common::abilities::{CLIP_PLANE, POSITION_OFFSET};
use hlslc_common::reflection::{BaseType, RegisterClass, Resource, ResourceFlags};
use hlslc_vsir::Program;

use crate::level9::{CLIP_PLANES, Conversion, Mappings, RowMapping, SamplerMapping, ScalarMapping};

const ROW_BYTES: u32 = 16;

pub(super) fn of(program: &Program) -> Mappings {
    let mut mappings = Mappings::default();
    let mut next_plane = CLIP_PLANES;
    for (_, resource) in program.resources.iter() {
        let is_used = !resource.flags.contains(ResourceFlags::UNUSED);
        if resource.name == CLIP_PLANE {
            let ScalarMapping {
                buffer,
                row,
                target,
                ..
            } = first_scalar(resource, next_plane);
            let conversions = Default::default();
            mappings.rows.push(RowMapping {
                buffer,
                first_row: row,
                rows: 1,
                target,
                conversions,
            });
            next_plane += 1;
        } else if let (Some(register), true) = (resource.register, is_used) {
            add(program, &mut mappings, resource, register as u16);
        }
    }
    mappings.rows.sort_by_key(|mapping| mapping.target);
    mappings.samplers.sort_by_key(|mapping| mapping.target);
    mappings
}

/// The shader model 4 register of `class` that `resource` comes from.
fn source(resource: &Resource, class: RegisterClass) -> Option<u32> {
    let &(_, register) = resource
        .other_registers
        .iter()
        .find(|&&(own, _)| own == class)?;
    Some(register)
}

/// Where in a constant buffer `resource` starts.
fn first_scalar(resource: &Resource, target: u16) -> ScalarMapping {
    let offset = resource
        .constants
        .first()
        .map_or(0, |constant| constant.offset);
    ScalarMapping {
        buffer: source(resource, RegisterClass::ConstantBuffer).unwrap_or(0) as u16,
        row: (offset / ROW_BYTES) as u16,
        component: (offset % ROW_BYTES / 4) as u16,
        target,
    }
}

/// Adds the mapping of a resource whose Direct3D 9 register is `target`.
fn add(program: &Program, mappings: &mut Mappings, resource: &Resource, target: u16) {
    let first = first_scalar(resource, target);
    match resource.class {
        RegisterClass::LegacyFloat if resource.name == POSITION_OFFSET => {
            mappings.position_offset = Some(target);
        }
        RegisterClass::LegacyFloat => {
            add_rows(program, &mut mappings.rows, first, resource.count as u16)
        }
        RegisterClass::LegacyInt => mappings.loops.push(first),
        RegisterClass::LegacyBool => mappings.booleans.push(first),
        RegisterClass::Sampler => {
            if let Some(sampler) = source(resource, RegisterClass::Sampler)
                && let Some(texture) = source(resource, RegisterClass::View)
            {
                mappings.samplers.push(SamplerMapping {
                    texture: texture as u8,
                    sampler: sampler as u8,
                    target: target as u8,
                });
            }
        }
        _ => {}
    }
}

/// Adds `count` rows from `first` on, in runs whose components have the same types.
fn add_rows(program: &Program, rows: &mut Vec<RowMapping>, first: ScalarMapping, count: u16) {
    let mut buffers = program.resources.iter().map(|(_, resource)| resource);
    let buffer = buffers.find(|it| {
        it.class == RegisterClass::ConstantBuffer && it.register == Some(first.buffer.into())
    });
    for step in 0..count {
        let row = first.row + step;
        let conversions = std::array::from_fn(|lane| {
            match buffer.and_then(|it| it.scalar_at(row.into(), lane)) {
                Some(scalar) if scalar.base == BaseType::BOOL => Conversion::Bool,
                Some(scalar) if scalar.is_unsigned() => Conversion::Uint,
                Some(scalar) if scalar.is_integer() => Conversion::Int,
                _ => Conversion::Float,
            }
        });
        match rows.last_mut() {
            Some(run) if step > 0 && run.conversions == conversions => run.rows += 1,
            _ => rows.push(RowMapping {
                buffer: first.buffer,
                first_row: row,
                rows: 1,
                target: first.target + step,
                conversions,
            }),
        }
    }
}
