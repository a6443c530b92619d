//! Direct3D 9 render state that Vulkan lacks, so that a shader has to do its work.

/// The `b` register from which `ps_1_x` reads its bump state, unless that is built in.
pub const BUMP_REGISTER: u32 = 3;

/// The state to build into a shader. The default changes nothing.
///
/// Give the same value to the vertex shader and to the pixel shader: each takes its own part.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FixedFunction {
    /// A pixel is kept only if the alpha of its first colour stands in this relation to the
    /// reference.
    pub alpha_test: Option<(AlphaFunction, f32)>,
    /// The `COLOR` inputs of the pixel shader are not interpolated.
    pub flat_shading: bool,
    /// Planes in clip space. What lies on a plane's negative side is not drawn.
    pub clip_planes: [Option<[f32; 4]>; 8],
    /// The size of points, if the vertex shader gives none.
    pub point_size: Option<f32>,
    /// The least and the greatest size of points.
    pub point_size_range: Option<(f32, f32)>,
    /// The `TEXCOORD` inputs of the pixel shader give the position within the point.
    pub point_sprites: bool,
    /// How fog thickens, if there is any.
    pub fog: Option<FogMode>,
    pub fog_source: FogSource,
    /// Its alpha is not used.
    pub fog_colour: [f32; 4],
    /// For `ps_1_x`: the bump state of each texture stage. Stages past the end have zeros.
    pub bump: Option<Vec<Bump>>,
    /// Numbers that the shader reads as it runs, in place of those above, so that a change needs no
    /// new shader.
    pub uniforms: Vec<Uniform>,
}

/// The state of one texture stage that `bem`, `texbem` and `texbeml` read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Bump {
    /// `D3DTSS_BUMPENVMAT00`, `01`, `10` and `11`.
    pub matrix: [f32; 4],
    pub luminance_scale: f32,
    pub luminance_offset: f32,
}

/// Where a number of the render state lies in a constant buffer, which the shader must not use for
/// anything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uniform {
    pub quantity: Quantity,
    /// The buffer's `b` register.
    pub register: u32,
    pub space: u32,
    /// In bytes; a multiple of four.
    pub offset: u32,
}

impl Uniform {
    /// The floats of `quantity` start `offset` bytes into the buffer in
    /// `register(b<register>, space<space>)`.
    pub fn new(quantity: Quantity, register: u32, space: u32, offset: u32) -> Self {
        Self {
            quantity,
            register,
            space,
            offset,
        }
    }
}

/// A number of the render state: one float, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantity {
    AlphaReference,
    /// Four floats.
    ClipPlane(u8),
    PointSize,
    LeastPointSize,
    GreatestPointSize,
    /// Three floats.
    FogColour,
    /// The end of linear fog.
    FogEnd,
    /// `1 / (end - start)` for linear fog. For the others it is the `k` of `2^-(k d)` or
    /// `2^-(k d)^2`.
    FogScale,
    /// Four floats, for this texture stage.
    BumpMatrix(u8),
    LuminanceScale(u8),
    LuminanceOffset(u8),
}

/// `D3DCMPFUNC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum AlphaFunction {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

/// How the share of the pixel's own colour follows from the fog source `d`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum FogMode {
    /// `d` itself.
    Vertex,
    /// `(end - d) / (end - start)`
    Linear { start: f32, end: f32 },
    /// `exp(-density * d)`
    Exponential { density: f32 },
    /// `exp(-(density * d)^2)`
    ExponentialSquared { density: f32 },
}

/// What the vertex shader hands to the fog calculation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FogSource {
    /// Its `FOG` output.
    #[default]
    Fog,
    /// Its `FOG` output if it has one, else the alpha of `COLOR1`.
    FogOrSpecular,
    /// The position's `z`.
    Z,
    /// The position's `w`.
    W,
}
