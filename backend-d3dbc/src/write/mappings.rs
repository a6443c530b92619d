//! The mappings of a `level_9` shader, from the resources that its passes made. Each names, among its other registers,
//! the shader model 4 binding that it comes from.

use hlslc_common::abilities::{CLIP_PLANE, POSITION_OFFSET};
use hlslc_common::reflection::{BaseType, RegisterClass, ResourceFlags};
use hlslc_vsir::Program;

use crate::level9::{CLIP_PLANES, Conversion, Mappings, RowMapping, SamplerMapping, ScalarMapping};

pub(super) fn of(program: &Program) -> Mappings {
    let (mut mappings, mut planes) = (Mappings::default(), CLIP_PLANES);
    for (_, resource) in program.resources.iter() {
        let source = |bank| {
            resource
                .other_registers
                .iter()
                .find(|it| it.0 == bank)
                .map(|it| it.1 as u16)
        };
        let offset = resource
            .constants
            .first()
            .map_or(0, |constant| constant.offset);
        let (buffer, row) = (
            source(RegisterClass::ConstantBuffer).unwrap_or(0),
            (offset / 16) as u16,
        );
        if resource.name == CLIP_PLANE {
            mappings.rows.push(RowMapping {
                buffer,
                first_row: row,
                rows: 1,
                target: planes,
                conversions: Default::default(),
            });
            planes += 1;
        }
        let Some(target) = resource
            .register
            .filter(|_| !resource.flags.contains(ResourceFlags::UNUSED))
        else {
            continue;
        };
        let scalar = ScalarMapping {
            buffer,
            row,
            component: (offset % 16 / 4) as u16,
            target: target as u16,
        };
        match (
            resource.class,
            source(RegisterClass::Sampler).zip(source(RegisterClass::View)),
        ) {
            (RegisterClass::LegacyFloat, _) if resource.name == POSITION_OFFSET => {
                mappings.position_offset = Some(scalar.target)
            }
            (RegisterClass::LegacyFloat, _) => {
                add_rows(program, &mut mappings.rows, scalar, resource.count as u16)
            }
            (RegisterClass::LegacyInt, _) => mappings.loops.push(scalar),
            (RegisterClass::LegacyBool, _) => mappings.booleans.push(scalar),
            (RegisterClass::Sampler, Some((sampler, texture))) => {
                mappings.samplers.push(SamplerMapping {
                    texture: texture as u8,
                    sampler: sampler as u8,
                    target: target as u8,
                });
            }
            _ => {}
        }
    }
    mappings.rows.sort_by_key(|mapping| mapping.target);
    mappings.samplers.sort_by_key(|mapping| mapping.target);
    mappings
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
