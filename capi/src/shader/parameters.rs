//! Pipeline state that is built into SPIR-V. A parameter is looked at only if the shader depends on it.

use std::f32::consts::LOG2_E;

use hlslc::fixed_function::{AlphaFunction, FixedFunction, FogMode, FogSource, Quantity, Uniform};
use hlslc::internal::vkd3d::{Failure, Fault, Request, Scan};
use hlslc::reflection::Bank;
use hlslc::spirv::{Binding, Register, Slot};
use hlslc::{ShaderKind, spirv};

use super::chain::{CompileInfo, List, chained};
use super::interface::TargetInfo;
use super::refuse;
use crate::ffi::items;

// `enum vkd3d_shader_parameter_name`
const SAMPLE_COUNT: u32 = 1;
const ALPHA_FUNCTION: u32 = 2;
const ALPHA_REFERENCE: u32 = 3;
const FLAT_SHADING: u32 = 4;
const CLIP_MASK: u32 = 5;
const FIRST_CLIP_PLANE: u32 = 6;
const POINT_SIZE: u32 = 14;
const LEAST_POINT_SIZE: u32 = 15;
const GREATEST_POINT_SIZE: u32 = 16;
const POINT_SPRITES: u32 = 17;
const FOG_MODE: u32 = 18;
const FOG_COLOUR: u32 = 19;
const FOG_END: u32 = 20;
const FOG_SCALE: u32 = 21;
const FOG_SOURCE: u32 = 22;
const BUMP_MAPPING: std::ops::RangeInclusive<u32> = 23..=40;
const PROJECTED_TEXTURES: u32 = 41;

// `enum vkd3d_shader_parameter_type`
const IMMEDIATE: u32 = 1;
const SPECIALISATION: u32 = 2;
const BUFFER: u32 = 3;

/// Direct3D 12 reserves this register space, so no shader uses it.
const PARAMETER_SPACE: u32 = 0xffff_fff0;

/// `struct vkd3d_shader_parameter`
#[repr(C)]
pub struct OldParameter {
    name: u32,
    kind: u32,
    data_type: u32,
    value: u32,
}

/// `struct vkd3d_shader_parameter1`
#[repr(C)]
pub struct Parameter {
    name: u32,
    kind: u32,
    data_type: u32,
    alignment: [usize; 0],
    value: [u32; 4],
}

chained! {
    /// `struct vkd3d_shader_parameter_info`
    ParameterInfo = 12 { parameters: List<Parameter> }
}

/// The parameters that may be read from a buffer.
fn quantity(name: u32) -> Option<Quantity> {
    Some(match name {
        ALPHA_REFERENCE => Quantity::AlphaReference,
        FIRST_CLIP_PLANE..POINT_SIZE => Quantity::ClipPlane((name - FIRST_CLIP_PLANE) as u8),
        POINT_SIZE => Quantity::PointSize,
        LEAST_POINT_SIZE => Quantity::LeastPointSize,
        GREATEST_POINT_SIZE => Quantity::GreatestPointSize,
        FOG_COLOUR => Quantity::FogColour,
        FOG_END => Quantity::FogEnd,
        FOG_SCALE => Quantity::FogScale,
        _ => return None,
    })
}

/// Each parameter's name, kind and value.
struct Parameters(Vec<(u32, u32, [u32; 4])>);

impl Parameters {
    unsafe fn of(info: &CompileInfo) -> Self {
        Self(
            match unsafe { (info.find::<ParameterInfo>(), info.find::<TargetInfo>()) } {
                (Some(new), _) => unsafe { new.parameters.items() }
                    .iter()
                    .map(|it| (it.name, it.kind, it.value))
                    .collect(),
                (_, Some(old)) => {
                    let parameters = unsafe { items(old.parameters, old.parameter_count as usize) };
                    parameters
                        .iter()
                        .map(|it| (it.name, it.kind, [it.value, 0, 0, 0]))
                        .collect()
                }
                _ => Vec::new(),
            },
        )
    }

    fn find(&self, name: u32) -> Option<(u32, [u32; 4])> {
        self.0.iter().find(|it| it.0 == name).map(|it| (it.1, it.2))
    }

    fn words(&self, name: u32) -> Result<Option<[u32; 4]>, Failure> {
        match self.find(name) {
            None => Ok(None),
            Some((IMMEDIATE, value)) => Ok(Some(value)),
            // The uniform takes the place of whatever number is given.
            Some((BUFFER, _)) if quantity(name).is_some() => Ok(Some([1f32.to_bits(); 4])),
            Some((kind, _)) => refuse(
                Fault::NotImplemented,
                format_args!("parameter {name} cannot have type {kind}"),
            ),
        }
    }

    fn word(&self, name: u32) -> Result<u32, Failure> {
        Ok(self.words(name)?.map_or(0, |words| words[0]))
    }

    fn float(&self, name: u32) -> Result<Option<f32>, Failure> {
        Ok(self.words(name)?.map(|words| f32::from_bits(words[0])))
    }

    fn vector(&self, name: u32) -> Result<[f32; 4], Failure> {
        Ok(self.words(name)?.unwrap_or_default().map(f32::from_bits))
    }

    /// Gives each parameter that is in a buffer a register, which is shared with the others in that buffer.
    fn bind_buffers(&self, state: &mut FixedFunction, bindings: &mut Vec<Binding>) {
        for &(name, _, [set, binding, offset, _]) in self.0.iter().filter(|it| it.1 == BUFFER) {
            let (Some(quantity), slot) = (quantity(name), Slot { set, binding }) else {
                continue;
            };
            let known = bindings
                .iter()
                .find(|row| row.slot == slot && row.first.space == PARAMETER_SPACE);
            let index = known.map_or(name, |row| row.first.index);
            bindings.push(Binding::new(
                Register {
                    bank: Bank::ConstantBuffer,
                    space: PARAMETER_SPACE,
                    index,
                },
                slot,
            ));
            state
                .uniforms
                .push(Uniform::new(quantity, index, PARAMETER_SPACE, offset));
        }
    }

    fn for_pixels(&self, state: &mut FixedFunction) -> Result<(), Failure> {
        use AlphaFunction::*;
        let functions = [
            Always,
            Never,
            Less,
            Equal,
            LessEqual,
            Greater,
            NotEqual,
            GreaterEqual,
            Always,
        ];
        state.alpha_test = match functions.get(self.word(ALPHA_FUNCTION)? as usize) {
            None => {
                return refuse(
                    Fault::InvalidArgument,
                    "the alpha test has no such function",
                );
            }
            Some(Always) => None,
            Some(&function) => Some((function, self.float(ALPHA_REFERENCE)?.unwrap_or(0.0))),
        };
        (state.flat_shading, state.point_sprites) = (
            self.word(FLAT_SHADING)? != 0,
            self.word(POINT_SPRITES)? != 0,
        );
        let mode = self.word(FOG_MODE)?;
        if mode != 0 {
            let scale = self.float(FOG_SCALE)?.unwrap_or(1.0);
            state.fog_colour = self.vector(FOG_COLOUR)?;
            state.fog = Some(match (mode, self.float(FOG_END)?.unwrap_or(1.0)) {
                (1, _) => FogMode::Exponential {
                    density: scale / LOG2_E,
                },
                (2, _) => FogMode::ExponentialSquared {
                    density: scale / LOG2_E.sqrt(),
                },
                (3, end) => FogMode::Linear {
                    start: end - 1.0 / scale,
                    end,
                },
                _ => return refuse(Fault::InvalidArgument, "there is no such fog mode"),
            });
        }
        Ok(())
    }

    fn for_vertices(&self, state: &mut FixedFunction) -> Result<(), Failure> {
        let mask = self.word(CLIP_MASK)?;
        for (plane, number) in state
            .clip_planes
            .iter_mut()
            .zip(0..)
            .filter(|(_, number)| mask >> number & 1 != 0)
        {
            *plane = Some(self.vector(FIRST_CLIP_PLANE + number)?);
        }
        state.point_size = self.float(POINT_SIZE)?;
        state.point_size_range = match (
            self.float(LEAST_POINT_SIZE)?,
            self.float(GREATEST_POINT_SIZE)?,
        ) {
            (None, None) => None,
            (least, greatest) => Some((least.unwrap_or(f32::MIN), greatest.unwrap_or(f32::MAX))),
        };
        let sources = [
            FogSource::Fog,
            FogSource::FogOrSpecular,
            FogSource::Z,
            FogSource::W,
        ];
        let Some(&source) = sources.get(self.word(FOG_SOURCE)? as usize) else {
            return refuse(Fault::InvalidArgument, "there is no such fog source");
        };
        state.fog_source = source;
        // The pixel shader's own request names the mode. Here any mode only asks for the output.
        state.fog = (source != FogSource::Fog).then_some(FogMode::Vertex);
        Ok(())
    }
}

/// The one parameter that the reader needs.
pub unsafe fn projected_textures(info: &CompileInfo) -> Result<u32, Failure> {
    unsafe { Parameters::of(info) }.word(PROJECTED_TEXTURES)
}

pub unsafe fn apply(
    info: &CompileInfo,
    scan: &Scan,
    request: &mut Request<'_>,
) -> Result<(), Failure> {
    let parameters = unsafe { Parameters::of(info) };
    request.spirv.sample_count = match parameters.find(SAMPLE_COUNT) {
        Some((SPECIALISATION, [id, ..])) => Some(spirv::Parameter::Specialisation(id)),
        _ => parameters
            .words(SAMPLE_COUNT)?
            .map(|words| spirv::Parameter::Value(words[0])),
    };
    let mut state = FixedFunction::default();
    match scan.profile.kind {
        ShaderKind::Pixel => parameters.for_pixels(&mut state)?,
        ShaderKind::Vertex | ShaderKind::Domain | ShaderKind::Geometry => {
            parameters.for_vertices(&mut state)?
        }
        _ => {}
    }
    state.flat_shading &= scan.profile.is_d3d9();
    if (scan.profile.kind, scan.profile.major) == (ShaderKind::Pixel, 1) {
        let reads_bump_buffer = scan
            .descriptors
            .iter()
            .any(|it| (it.register.bank, it.register.index) == (Bank::ConstantBuffer, 3));
        if reads_bump_buffer && parameters.0.iter().any(|it| BUMP_MAPPING.contains(&it.0)) {
            return refuse(
                Fault::NotImplemented,
                "bump mapping takes its state from constant buffer 3, not from parameters",
            );
        }
    }
    parameters.bind_buffers(&mut state, request.spirv.bindings.get_or_insert_default());
    if state != FixedFunction::default() {
        request.options = request.options.clone().fixed_function(state);
    }
    Ok(())
}
