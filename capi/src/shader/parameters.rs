//! Pipeline state that is built into SPIR-V.
//!
//! A parameter is looked at only if the shader depends on it.

use std::f32::consts::LOG2_E;

use hlslc::fixed_function::{
    AlphaFunction, BUMP_REGISTER, Bump, FixedFunction, FogMode, FogSource, Quantity, Uniform,
};
use hlslc::internal::vkd3d::{Failure, Request, Scan};
use hlslc::reflection::{Bank, Port, SystemValue};
use hlslc::spirv::{Binding, Register, Slot, SpecialisedBuffer};
use hlslc::{ShaderKind, spirv};

use super::chain::{Chain, chained};
use super::environment::TargetInfo;
use super::heap::List;
use super::invalid;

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
const FIRST_BUMP_MATRIX: u32 = 23;
const FIRST_LUMINANCE_SCALE: u32 = 29;
const FIRST_LUMINANCE_OFFSET: u32 = 35;
const PROJECTED_TEXTURES: u32 = 41;

// `enum vkd3d_shader_parameter_type`
const IMMEDIATE: u32 = 1;
const SPECIALISATION: u32 = 2;
const BUFFER: u32 = 3;

// `enum vkd3d_shader_fog_fragment_mode`
const NO_FOG: u32 = 0;
const EXPONENTIAL_FOG: u32 = 1;
const EXPONENTIAL_SQUARED_FOG: u32 = 2;
const LINEAR_FOG: u32 = 3;

/// By `enum vkd3d_shader_fog_source`.
const FOG_SOURCES: [FogSource; 4] = [
    FogSource::Fog,
    FogSource::FogOrSpecular,
    FogSource::Z,
    FogSource::W,
];

/// By `enum vkd3d_shader_comparison_func`. It has no 0, which here stands for no parameter.
const ALPHA_FUNCTIONS: [AlphaFunction; 9] = [
    AlphaFunction::Always,
    AlphaFunction::Never,
    AlphaFunction::Less,
    AlphaFunction::Equal,
    AlphaFunction::LessEqual,
    AlphaFunction::Greater,
    AlphaFunction::NotEqual,
    AlphaFunction::GreaterEqual,
    AlphaFunction::Always,
];

/// The texture stages that have bump state.
const BUMP_STAGES: u32 = 6;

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
#[derive(Clone, Copy)]
#[repr(C)]
struct Parameter {
    name: u32,
    kind: u32,
    data_type: u32,
    /// The union that follows may hold a pointer.
    alignment: [usize; 0],
    /// A constant, a specialisation constant's number, or a set, a binding and an offset.
    value: [u32; 4],
}

chained! {
    /// `struct vkd3d_shader_parameter_info`
    Input ParameterInfo = 12 {
        parameters: List<Parameter>,
    }
}

/// The parameters that may be in a buffer, or be specialisation constants.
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
        FIRST_BUMP_MATRIX..FIRST_LUMINANCE_SCALE => {
            Quantity::BumpMatrix((name - FIRST_BUMP_MATRIX) as u8)
        }
        FIRST_LUMINANCE_SCALE..FIRST_LUMINANCE_OFFSET => {
            Quantity::LuminanceScale((name - FIRST_LUMINANCE_SCALE) as u8)
        }
        FIRST_LUMINANCE_OFFSET..PROJECTED_TEXTURES => {
            Quantity::LuminanceOffset((name - FIRST_LUMINANCE_OFFSET) as u8)
        }
        _ => return None,
    })
}

fn parameter_register(index: u32) -> Register {
    Register {
        bank: Bank::ConstantBuffer,
        space: PARAMETER_SPACE,
        index,
    }
}

impl From<&OldParameter> for Parameter {
    fn from(old: &OldParameter) -> Self {
        Self {
            name: old.name,
            kind: old.kind,
            data_type: old.data_type,
            alignment: [],
            value: [old.value, 0, 0, 0],
        }
    }
}

/// The parameters of a chain.
pub struct Parameters(Vec<Parameter>);

impl Parameters {
    pub fn of(chain: &Chain) -> Self {
        if let Some(info) = chain.find::<ParameterInfo>() {
            return Self(info.parameters.items().to_vec());
        }
        let old = chain.find::<TargetInfo>().map(TargetInfo::parameters);
        Self(
            old.unwrap_or_default()
                .iter()
                .map(Parameter::from)
                .collect(),
        )
    }

    fn find(&self, name: u32) -> Option<&Parameter> {
        self.0.iter().find(|parameter| parameter.name == name)
    }

    fn words(&self, name: u32) -> Result<Option<[u32; 4]>, Failure> {
        let Some(parameter) = self.find(name) else {
            return Ok(None);
        };
        match parameter.kind {
            IMMEDIATE => Ok(Some(parameter.value)),
            // The uniform takes the place of whatever number is given here.
            BUFFER | SPECIALISATION if quantity(name).is_some() => Ok(Some([1f32.to_bits(); 4])),
            kind => Err(invalid(format_args!(
                "parameter {name} cannot have type {kind}"
            ))),
        }
    }

    /// Gives 0 for a parameter that is missing.
    fn word(&self, name: u32) -> Result<u32, Failure> {
        Ok(self.words(name)?.map_or(0, |words| words[0]))
    }

    fn float(&self, name: u32) -> Result<Option<f32>, Failure> {
        Ok(self.words(name)?.map(|words| f32::from_bits(words[0])))
    }

    fn vector(&self, name: u32) -> Result<[f32; 4], Failure> {
        Ok(self.words(name)?.unwrap_or_default().map(f32::from_bits))
    }

    /// The one parameter that the reader of bytecode needs.
    pub fn projected_textures(&self) -> Result<u32, Failure> {
        self.word(PROJECTED_TEXTURES)
    }

    /// Whether a shader of this stage gets a fog varying that its code may lack.
    pub fn has_fog(&self, stage: ShaderKind) -> Result<bool, Failure> {
        Ok(match stage {
            ShaderKind::Pixel => self.word(FOG_MODE)? != NO_FOG,
            ShaderKind::Vertex => self.fog_source()? != FogSource::Fog,
            _ => false,
        })
    }

    fn fog_source(&self) -> Result<FogSource, Failure> {
        let source = FOG_SOURCES.get(self.word(FOG_SOURCE)? as usize).copied();
        source.ok_or_else(|| invalid("there is no such fog source"))
    }

    /// The interface gives powers of 2 where Direct3D has powers of e, and a scale for a start.
    fn fog_mode(&self) -> Result<Option<FogMode>, Failure> {
        let mode = self.word(FOG_MODE)?;
        if mode == NO_FOG {
            return Ok(None);
        }
        let scale = self.float(FOG_SCALE)?.unwrap_or(1.0);
        let end = self.float(FOG_END)?.unwrap_or(1.0);
        Ok(Some(match mode {
            EXPONENTIAL_FOG => FogMode::Exponential {
                density: scale / LOG2_E,
            },
            EXPONENTIAL_SQUARED_FOG => FogMode::ExponentialSquared {
                density: scale / LOG2_E.sqrt(),
            },
            LINEAR_FOG => FogMode::Linear {
                start: end - 1.0 / scale,
                end,
            },
            _ => return Err(invalid("there is no such fog mode")),
        }))
    }

    fn pixel_state(&self) -> Result<FixedFunction, Failure> {
        let mut state = FixedFunction::default();
        let &function = ALPHA_FUNCTIONS
            .get(self.word(ALPHA_FUNCTION)? as usize)
            .ok_or_else(|| invalid("the alpha test has no such function"))?;
        if function != AlphaFunction::Always {
            state.alpha_test = Some((function, self.float(ALPHA_REFERENCE)?.unwrap_or(0.0)));
        }
        state.flat_shading = self.word(FLAT_SHADING)? != 0;
        state.point_sprites = self.word(POINT_SPRITES)? != 0;
        state.fog = self.fog_mode()?;
        if state.fog.is_some() {
            state.fog_colour = self.vector(FOG_COLOUR)?;
        }
        Ok(state)
    }

    fn vertex_state(&self, scan: &Scan) -> Result<FixedFunction, Failure> {
        let mut state = FixedFunction::default();
        let mask = match scan.profile.kind {
            ShaderKind::Vertex => self.word(CLIP_MASK)?,
            _ => 0,
        };
        for (plane, number) in state.clip_planes.iter_mut().zip(0..) {
            if mask >> number & 1 != 0 {
                *plane = Some(self.vector(FIRST_CLIP_PLANE + number)?);
            }
        }
        state.point_size = self.float(POINT_SIZE)?;
        let least = self.float(LEAST_POINT_SIZE)?;
        let greatest = self.float(GREATEST_POINT_SIZE)?;
        let mut outputs = scan.elements_of(Port::Output);
        let has_size = state.point_size.is_some()
            || outputs.any(|it| it.system_value == SystemValue::PointSize);
        if has_size && (least.is_some() || greatest.is_some()) {
            let range = (least.unwrap_or(f32::MIN), greatest.unwrap_or(f32::MAX));
            state.point_size_range = Some(range);
        }
        state.fog_source = self.fog_source()?;
        // The pixel shader's own request names the mode. Here any mode only asks for the output.
        state.fog = (state.fog_source != FogSource::Fog).then_some(FogMode::Vertex);
        Ok(state)
    }

    fn sample_count(&self) -> Result<Option<spirv::Parameter>, Failure> {
        let Some(parameter) = self.find(SAMPLE_COUNT) else {
            return Ok(None);
        };
        Ok(Some(match (parameter.kind, parameter.value) {
            (SPECIALISATION, [id, ..]) => spirv::Parameter::Specialisation(id),
            (BUFFER, [set, binding, offset, _]) => spirv::Parameter::Buffer {
                slot: Slot { set, binding },
                offset,
            },
            _ => spirv::Parameter::Value(self.word(SAMPLE_COUNT)?),
        }))
    }

    /// The bump state, unless the caller gives none and binds the buffer that otherwise holds it.
    fn bump(&self, options: &spirv::Options) -> Result<Option<Vec<Bump>>, Failure> {
        let is_bump = |it: &Parameter| (FIRST_BUMP_MATRIX..PROJECTED_TEXTURES).contains(&it.name);
        let mut rows = options.bindings.iter().flatten().map(|row| row.first);
        let has_buffer =
            rows.any(|it| (it.bank, it.index) == (Bank::ConstantBuffer, BUMP_REGISTER));
        if has_buffer && !self.0.iter().any(is_bump) {
            return Ok(None);
        }
        let mut stages = vec![Bump::default(); BUMP_STAGES as usize];
        for (bump, stage) in stages.iter_mut().zip(0..) {
            bump.matrix = self.vector(FIRST_BUMP_MATRIX + stage)?;
            bump.luminance_scale = self.float(FIRST_LUMINANCE_SCALE + stage)?.unwrap_or(0.0);
            bump.luminance_offset = self.float(FIRST_LUMINANCE_OFFSET + stage)?.unwrap_or(0.0);
        }
        Ok(Some(stages))
    }

    /// Gives each parameter of specialisation constants a buffer of its own, by which the shader
    /// reads it.
    fn specialise(&self, state: &mut FixedFunction, buffers: &mut Vec<SpecialisedBuffer>) {
        for parameter in self.0.iter().filter(|it| it.kind == SPECIALISATION) {
            if let Some(quantity) = quantity(parameter.name) {
                let index = parameter.name;
                buffers.push(SpecialisedBuffer::new(
                    parameter_register(index),
                    parameter.value[0],
                ));
                state
                    .uniforms
                    .push(Uniform::new(quantity, index, PARAMETER_SPACE, 0));
            }
        }
    }

    /// Gives each buffer that holds parameters a register, by which the shader reads them.
    fn bind_buffers(&self, state: &mut FixedFunction, bindings: &mut Vec<Binding>) {
        for parameter in self.0.iter().filter(|it| it.kind == BUFFER) {
            let Some(quantity) = quantity(parameter.name) else {
                continue;
            };
            let [set, binding, offset, _] = parameter.value;
            let slot = Slot { set, binding };
            // A buffer is numbered after the first parameter in it.
            let index = bindings
                .iter()
                .find(|row| row.slot == slot && row.first.space == PARAMETER_SPACE)
                .map_or(parameter.name, |row| row.first.index);
            bindings.push(Binding::new(parameter_register(index), slot));
            let uniform = Uniform::new(quantity, index, PARAMETER_SPACE, offset);
            state.uniforms.push(uniform);
        }
    }

    pub fn apply(&self, scan: &Scan, request: &mut Request<'_>) -> Result<(), Failure> {
        request.spirv.sample_count = self.sample_count()?;
        let mut state = match scan.profile.kind {
            ShaderKind::Pixel => self.pixel_state()?,
            ShaderKind::Vertex | ShaderKind::Domain | ShaderKind::Geometry => {
                self.vertex_state(scan)?
            }
            _ => FixedFunction::default(),
        };
        state.flat_shading &= scan.profile.is_d3d9();
        if scan.profile.is_early_pixel() {
            state.bump = self.bump(&request.spirv)?;
        }
        self.specialise(&mut state, &mut request.spirv.specialised_buffers);
        self.bind_buffers(&mut state, request.spirv.bindings.get_or_insert_default());
        if state != FixedFunction::default() {
            request.options = request.options.clone().fixed_function(state);
        }
        Ok(())
    }
}
