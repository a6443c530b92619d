//! The optional features that do not show in an opcode. The rules are FXC's.

use hlslc_common::ShaderKind;
use hlslc_common::buffer_word::BufferWord;
use hlslc_common::reflection::{
    BaseType, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
};
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_dxbc::Features;
use hlslc_vsir::Program;

use super::usage::Usage;

/// What a shader asks for by touching a word of this type in a buffer.
pub(super) fn of_type(base: BaseType) -> Features {
    if base == BaseType::DOUBLE {
        Features::DOUBLES
    } else if BufferWord::precision_of(base).is_minimum() {
        Features::MINIMUM_PRECISION
    } else {
        Features::empty()
    }
}

/// What touching some word of `resource` may ask for.
pub(super) fn of_any_word(resource: &Resource) -> Features {
    let mut features = Features::empty();
    features.set(Features::DOUBLES, resource.texel == TexelType::Double);
    BufferWord::for_each_type(resource, &mut |base| features |= of_type(base));
    features
}

/// What the signatures and the resources in use ask for.
pub(super) fn of_interface(program: &Program, usage: &Usage) -> Features {
    let mut features = of_resources(program, usage);
    for (_, element) in program.elements.iter() {
        features |= of_element(element, program.profile.kind);
    }
    if program.attributes.needs_minimum_precision {
        features |= Features::MINIMUM_PRECISION;
    }
    if program.attributes.needs_doubles && program.profile.major >= 5 {
        features |= Features::DOUBLES;
    }
    features
}

fn of_resources(program: &Program, usage: &Usage) -> Features {
    const UAV_SLOTS_OF_LEVEL_11_0: u32 = 8;
    let profile = program.profile;
    let mut features = Features::empty();
    let mut uav_ranges = 0;
    for ((_, resource), used) in program.resources.iter().zip(&usage.resources) {
        let Some(&last_element) = used.elements.last() else {
            continue;
        };
        let is_untyped = matches!(resource.shape, Shape::Raw | Shape::Structured);
        if is_untyped && profile.major < 5 && profile.kind != ShaderKind::Compute {
            features |= Features::RAW_BUFFERS_IN_MODEL_4;
        }
        if resource.flags.contains(ResourceFlags::COMPARISON) && profile.is_level9() {
            features |= Features::LEVEL_9_COMPARISON_FILTERING;
        }
        if resource.class != RegisterClass::Unordered {
            continue;
        }
        if !matches!(profile.kind, ShaderKind::Pixel | ShaderKind::Compute) {
            features |= Features::UAVS_AT_EVERY_STAGE;
        }
        // Shader model 5.1 has no slots, and its ranges count instead.
        let slot = if profile.at_least(5, 1) {
            uav_ranges
        } else {
            resource.register.unwrap_or(0).saturating_add(last_element)
        };
        if slot >= UAV_SLOTS_OF_LEVEL_11_0 {
            features |= Features::UAVS_64;
        }
        uav_ranges += 1;
    }
    features
}

fn of_element(element: &Element, kind: ShaderKind) -> Features {
    // Without a feature, an array index only goes from a geometry shader to a pixel shader.
    let is_usual_stage =
        kind == ShaderKind::Pixel || (kind == ShaderKind::Geometry && element.port == Port::Output);
    let mut features = match element.system_value {
        SystemValue::StencilRef => Features::STENCIL_REF,
        SystemValue::InnerCoverage => Features::INNER_COVERAGE,
        SystemValue::RenderTargetArrayIndex | SystemValue::ViewportArrayIndex
            if !is_usual_stage =>
        {
            Features::ARRAY_INDEX_FROM_ANY_STAGE
        }
        _ => Features::empty(),
    };
    features.set(Features::MINIMUM_PRECISION, element.precision.is_minimum());
    features
}
