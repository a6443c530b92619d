//! Turns a file's commands for Direct3D 9's render state into the compiler's [`FixedFunction`].

use hlslc::fixed_function::{AlphaFunction, FixedFunction, FogMode, FogSource};

use crate::conformance::script::{Comparison, FixedState, Fog, Projection};

pub(super) fn apply(fixed: &mut FixedFunction, state: FixedState) {
    match state {
        FixedState::AlphaTest(comparison, reference) => {
            fixed.alpha_test = Some((alpha_function(comparison), reference));
        }
        FixedState::FlatShading(is_flat) => fixed.flat_shading = is_flat,
        FixedState::ClipPlane(index, plane) => fixed.clip_planes[index] = plane,
        FixedState::PointSize([size, least, greatest]) => {
            fixed.point_size = Some(size);
            fixed.point_size_range = Some((least, greatest));
        }
        FixedState::PointSprite(is_on) => fixed.point_sprites = is_on,
        FixedState::FogColour(colour) => fixed.fog_colour = colour,
        FixedState::NoFog => fixed.fog = None,
        FixedState::Fog(fog, projection) => {
            fixed.fog = Some(fog_mode(fog));
            fixed.fog_source = match (fog, projection) {
                (Fog::Vertex, _) => FogSource::FogOrSpecular,
                (_, Projection::Orthographic) => FogSource::Z,
                (_, Projection::Perspective) => FogSource::W,
            };
        }
    }
}

fn alpha_function(comparison: Comparison) -> AlphaFunction {
    match comparison {
        Comparison::Never => AlphaFunction::Never,
        Comparison::Less => AlphaFunction::Less,
        Comparison::Equal => AlphaFunction::Equal,
        Comparison::LessEqual => AlphaFunction::LessEqual,
        Comparison::Greater => AlphaFunction::Greater,
        Comparison::NotEqual => AlphaFunction::NotEqual,
        Comparison::GreaterEqual => AlphaFunction::GreaterEqual,
        Comparison::Always => AlphaFunction::Always,
    }
}

fn fog_mode(fog: Fog) -> FogMode {
    match fog {
        Fog::Vertex => FogMode::Vertex,
        Fog::Linear([start, end]) => FogMode::Linear { start, end },
        Fog::Exponential(density) => FogMode::Exponential { density },
        Fog::SquaredExponential(density) => FogMode::ExponentialSquared { density },
    }
}
