//! The states of `fx_2_0`, in the order by which a binary numbers them, and the names of their
//! values.

/// Names that a state's value may use. Letter case does not matter.
pub(crate) type Names = &'static [(&'static str, u32)];

/// The value that `names` gives `name`.
pub(crate) fn look_up(names: Names, name: &str) -> Option<u32> {
    let (_, value) = names
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    Some(*value)
}

/// What a state takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Takes {
    /// One number, or four as a colour.
    Word,
    Float,
    /// Three or four floats, or a colour in one integer.
    Vector,
    Matrix,
    FloatConstants,
    BoolConstants,
    IntConstants,
    VertexShader,
    PixelShader,
    Texture,
    Sampler,
}

impl Takes {
    pub fn is_object(self) -> bool {
        matches!(
            self,
            Self::VertexShader | Self::PixelShader | Self::Texture | Self::Sampler
        )
    }
}

/// Which indices a state has in a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indices {
    None,
    Below(u32),
    Any,
    /// Those of samplers. Such a state may also stand in a sampler, with no index.
    Samplers,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StateInfo {
    pub name: &'static str,
    pub takes: Takes,
    pub indices: Indices,
    pub names: Names,
}

/// `MinFilter` and `MipFilter` follow it.
pub(crate) const MAG_FILTER: u32 = 169;
pub(crate) const SAMPLER: u32 = 178;

/// The number and row of the state called `name`.
pub(crate) fn find(name: &str) -> Option<(u32, &'static StateInfo)> {
    let name = if name.eq_ignore_ascii_case("MipLodBias") {
        "MipMapLodBias"
    } else {
        name
    };
    (0..)
        .zip(STATES)
        .find(|(_, state)| state.name.eq_ignore_ascii_case(name))
}

const BOOL: Names = &[("FALSE", 0), ("TRUE", 1)];
const DEPTH: Names = &[("FALSE", 0), ("TRUE", 1), ("USEW", 2)];
const FILL: Names = &[("POINT", 1), ("WIREFRAME", 2), ("SOLID", 3)];
const SHADE: Names = &[("FLAT", 1), ("GOURAUD", 2), ("PHONG", 3)];
#[rustfmt::skip]
const BLEND: Names = &[
    ("ZERO", 1), ("ONE", 2), ("SRCCOLOR", 3), ("INVSRCCOLOR", 4), ("SRCALPHA", 5), ("INVSRCALPHA", 6), ("DESTALPHA", 7),
    ("INVDESTALPHA", 8), ("DESTCOLOR", 9), ("INVDESTCOLOR", 10), ("SRCALPHASAT", 11), ("BOTHSRCALPHA", 12),
    ("BOTHINVSRCALPHA", 13), ("BLENDFACTOR", 14), ("INVBLENDFACTOR", 15),
];
const CULL: Names = &[("NONE", 1), ("CW", 2), ("CCW", 3)];
#[rustfmt::skip]
const COMPARE: Names = &[
    ("NEVER", 1), ("LESS", 2), ("EQUAL", 3), ("LESSEQUAL", 4), ("GREATER", 5), ("NOTEQUAL", 6), ("GREATEREQUAL", 7),
    ("ALWAYS", 8),
];
const FOG: Names = &[("NONE", 0), ("EXP", 1), ("EXP2", 2), ("LINEAR", 3)];
const STENCIL: Names = &[
    ("KEEP", 1),
    ("ZERO", 2),
    ("REPLACE", 3),
    ("INCRSAT", 4),
    ("DECRSAT", 5),
    ("INVERT", 6),
    ("INCR", 7),
    ("DECR", 8),
];
const WRAP: Names = &[
    ("COORD0", 1),
    ("COORD1", 2),
    ("COORD2", 4),
    ("COORD3", 8),
    ("U", 1),
    ("V", 2),
    ("W", 4),
];
const MATERIAL: Names = &[("MATERIAL", 0), ("COLOR1", 1), ("COLOR2", 2)];
const WEIGHTS: Names = &[
    ("DISABLE", 0),
    ("1WEIGHTS", 1),
    ("2WEIGHTS", 2),
    ("3WEIGHTS", 3),
    ("TWEENING", 255),
    ("0WEIGHTS", 256),
];
#[rustfmt::skip]
const PLANES: Names = &[
    ("CLIPPLANE0", 1), ("CLIPPLANE1", 2), ("CLIPPLANE2", 4), ("CLIPPLANE3", 8), ("CLIPPLANE4", 16), ("CLIPPLANE5", 32),
];
const EDGE: Names = &[("DISCRETE", 0), ("CONTINUOUS", 1)];
const CHANNELS: Names = &[("RED", 1), ("GREEN", 2), ("BLUE", 4), ("ALPHA", 8)];
const BLEND_OP: Names = &[
    ("ADD", 1),
    ("SUBTRACT", 2),
    ("REVSUBTRACT", 3),
    ("MIN", 4),
    ("MAX", 5),
];
const DEGREE: Names = &[
    ("LINEAR", 1),
    ("QUADRATIC", 2),
    ("CUBIC", 3),
    ("QUINTIC", 5),
];
#[rustfmt::skip]
const STAGE_OP: Names = &[
    ("DISABLE", 1), ("SELECTARG1", 2), ("SELECTARG2", 3), ("MODULATE", 4), ("MODULATE2X", 5), ("MODULATE4X", 6),
    ("ADD", 7), ("ADDSIGNED", 8), ("ADDSIGNED2X", 9), ("SUBTRACT", 10), ("ADDSMOOTH", 11), ("BLENDDIFFUSEALPHA", 12),
    ("BLENDTEXTUREALPHA", 13), ("BLENDFACTORALPHA", 14), ("BLENDTEXTUREALPHAPM", 15), ("BLENDCURRENTALPHA", 16),
    ("PREMODULATE", 17), ("MODULATEALPHA_ADDCOLOR", 18), ("MODULATECOLOR_ADDALPHA", 19),
    ("MODULATEINVALPHA_ADDCOLOR", 20), ("MODULATEINVCOLOR_ADDALPHA", 21), ("BUMPENVMAP", 22),
    ("BUMPENVMAPLUMINANCE", 23), ("DOTPRODUCT3", 24), ("MULTIPLYADD", 25), ("LERP", 26),
];
#[rustfmt::skip]
const ARGUMENT: Names = &[
    ("DIFFUSE", 0), ("CURRENT", 1), ("TEXTURE", 2), ("TFACTOR", 3), ("SPECULAR", 4), ("TEMP", 5), ("CONSTANT", 6),
    ("SELECTMASK", 15), ("COMPLEMENT", 16), ("ALPHAREPLICATE", 32),
];
#[rustfmt::skip]
const COORDINATES: Names = &[
    ("PASSTHRU", 0), ("CAMERASPACENORMAL", 0x10000), ("CAMERASPACEPOSITION", 0x20000),
    ("CAMERASPACEREFLECTIONVECTOR", 0x30000), ("SPHEREMAP", 0x40000),
];
const TRANSFORM: Names = &[
    ("DISABLE", 0),
    ("COUNT1", 1),
    ("COUNT2", 2),
    ("COUNT3", 3),
    ("COUNT4", 4),
    ("PROJECTED", 256),
];
#[rustfmt::skip]
const FORMAT: Names = &[
    ("XYZ", 2), ("XYZRHW", 4), ("XYZB1", 6), ("XYZB2", 8), ("XYZB3", 10), ("XYZB4", 12), ("XYZB5", 14), ("XYZW", 0x4002),
    ("NORMAL", 0x10), ("PSIZE", 0x20), ("DIFFUSE", 0x40), ("SPECULAR", 0x80), ("TEX0", 0), ("TEX1", 0x100),
    ("TEX2", 0x200), ("TEX3", 0x300), ("TEX4", 0x400), ("TEX5", 0x500), ("TEX6", 0x600), ("TEX7", 0x700),
    ("TEX8", 0x800), ("LASTBETA_UBYTE4", 0x1000), ("LASTBETA_D3DCOLOR", 0x8000),
];
const LIGHT: Names = &[("POINT", 1), ("SPOT", 2), ("DIRECTIONAL", 3)];
const ADDRESS: Names = &[
    ("WRAP", 1),
    ("MIRROR", 2),
    ("CLAMP", 3),
    ("BORDER", 4),
    ("MIRRORONCE", 5),
];
const FILTER: Names = &[
    ("NONE", 0),
    ("POINT", 1),
    ("LINEAR", 2),
    ("ANISOTROPIC", 3),
    ("PYRAMIDALQUAD", 6),
    ("GAUSSIANQUAD", 7),
];

impl StateInfo {
    /// The value that this state calls `name`.
    pub fn value_of(&self, name: &str) -> Option<u32> {
        match look_up(self.names, name) {
            None if self.name == "FVF" => coordinate_size(name),
            listed => listed,
        }
    }
}

/// The bits of a vertex format for a name such as `TEXCOORDSIZE3_1`: set 1 has three coordinates.
fn coordinate_size(name: &str) -> Option<u32> {
    const FIRST_BIT: u8 = 16;
    let name = name.to_ascii_uppercase();
    let digits = name.strip_prefix("TEXCOORDSIZE")?.as_bytes();
    let &[size @ b'1'..=b'4', b'_', set @ b'0'..=b'7'] = digits else {
        return None;
    };
    // Each set has two bits. The usual size, 2, is written as 0.
    let field = u32::from((size - b'0' + 2) % 4);
    Some(field << (FIRST_BIT + 2 * (set - b'0')))
}

const fn word(name: &'static str, names: Names) -> StateInfo {
    StateInfo {
        name,
        takes: Takes::Word,
        indices: Indices::None,
        names,
    }
}

const fn other(name: &'static str, takes: Takes) -> StateInfo {
    StateInfo {
        name,
        takes,
        indices: Indices::None,
        names: &[],
    }
}

const fn float(name: &'static str) -> StateInfo {
    other(name, Takes::Float)
}

/// A state of each of the eight texture stages.
const fn stage(state: StateInfo) -> StateInfo {
    StateInfo {
        indices: Indices::Below(8),
        ..state
    }
}

/// A state that takes any index, such as that of a light or a register.
const fn many(state: StateInfo) -> StateInfo {
    StateInfo {
        indices: Indices::Any,
        ..state
    }
}

const fn sampler(state: StateInfo) -> StateInfo {
    StateInfo {
        indices: Indices::Samplers,
        ..state
    }
}

const fn floats(name: &'static str) -> StateInfo {
    many(other(name, Takes::FloatConstants))
}

#[rustfmt::skip]
pub(crate) const STATES: &[StateInfo; 179] = &[
    word("ZEnable", DEPTH), word("FillMode", FILL), word("ShadeMode", SHADE), word("ZWriteEnable", BOOL),
    word("AlphaTestEnable", BOOL), word("LastPixel", BOOL), word("SrcBlend", BLEND), word("DestBlend", BLEND),
    word("CullMode", CULL), word("ZFunc", COMPARE), word("AlphaRef", &[]), word("AlphaFunc", COMPARE),
    word("DitherEnable", BOOL), word("AlphaBlendEnable", BOOL), word("FogEnable", BOOL), word("SpecularEnable", BOOL),
    word("FogColor", &[]), word("FogTableMode", FOG), float("FogStart"), float("FogEnd"), float("FogDensity"),
    word("RangeFogEnable", BOOL), word("StencilEnable", BOOL), word("StencilFail", STENCIL),
    word("StencilZFail", STENCIL), word("StencilPass", STENCIL), word("StencilFunc", COMPARE), word("StencilRef", &[]),
    word("StencilMask", &[]), word("StencilWriteMask", &[]), word("TextureFactor", &[]),
    word("Wrap0", WRAP), word("Wrap1", WRAP), word("Wrap2", WRAP), word("Wrap3", WRAP), word("Wrap4", WRAP),
    word("Wrap5", WRAP), word("Wrap6", WRAP), word("Wrap7", WRAP), word("Wrap8", WRAP), word("Wrap9", WRAP),
    word("Wrap10", WRAP), word("Wrap11", WRAP), word("Wrap12", WRAP), word("Wrap13", WRAP), word("Wrap14", WRAP),
    word("Wrap15", WRAP), word("Clipping", BOOL), word("Lighting", BOOL), word("Ambient", &[]),
    word("FogVertexMode", FOG), word("ColorVertex", BOOL), word("LocalViewer", BOOL), word("NormalizeNormals", BOOL),
    word("DiffuseMaterialSource", MATERIAL), word("SpecularMaterialSource", MATERIAL),
    word("AmbientMaterialSource", MATERIAL), word("EmissiveMaterialSource", MATERIAL), word("VertexBlend", WEIGHTS),
    word("ClipPlaneEnable", PLANES), float("PointSize"), float("PointSize_Min"), float("PointSize_Max"),
    word("PointSpriteEnable", BOOL), word("PointScaleEnable", BOOL), float("PointScale_A"), float("PointScale_B"),
    float("PointScale_C"), word("MultiSampleAntialias", BOOL), word("MultiSampleMask", &[]),
    word("PatchEdgeStyle", EDGE), word("DebugMonitorToken", &[]), word("IndexedVertexBlendEnable", BOOL),
    word("ColorWriteEnable", CHANNELS), float("TweenFactor"), word("BlendOp", BLEND_OP), word("PositionDegree", DEGREE),
    word("NormalDegree", DEGREE), word("ScissorTestEnable", BOOL), float("SlopeScaleDepthBias"),
    word("AntialiasedLineEnable", BOOL), float("MinTessellationLevel"), float("MaxTessellationLevel"),
    float("AdaptiveTess_X"), float("AdaptiveTess_Y"), float("AdaptiveTess_Z"), float("AdaptiveTess_W"),
    word("EnableAdaptiveTessellation", BOOL), word("TwoSidedStencilMode", BOOL), word("CCW_StencilFail", STENCIL),
    word("CCW_StencilZFail", STENCIL), word("CCW_StencilPass", STENCIL), word("CCW_StencilFunc", COMPARE),
    word("ColorWriteEnable1", CHANNELS), word("ColorWriteEnable2", CHANNELS), word("ColorWriteEnable3", CHANNELS),
    word("BlendFactor", &[]), word("SRGBWriteEnable", BOOL), float("DepthBias"), word("SeparateAlphaBlendEnable", BOOL),
    word("SrcBlendAlpha", BLEND), word("DestBlendAlpha", BLEND), word("BlendOpAlpha", BLEND_OP),

    stage(word("ColorOp", STAGE_OP)), stage(word("ColorArg0", ARGUMENT)), stage(word("ColorArg1", ARGUMENT)),
    stage(word("ColorArg2", ARGUMENT)), stage(word("AlphaOp", STAGE_OP)), stage(word("AlphaArg0", ARGUMENT)),
    stage(word("AlphaArg1", ARGUMENT)), stage(word("AlphaArg2", ARGUMENT)), stage(word("ResultArg", ARGUMENT)),
    stage(float("BumpEnvMat00")), stage(float("BumpEnvMat01")), stage(float("BumpEnvMat10")),
    stage(float("BumpEnvMat11")), stage(word("TexCoordIndex", COORDINATES)), stage(float("BumpEnvLScale")),
    stage(float("BumpEnvLOffset")), stage(word("TextureTransformFlags", TRANSFORM)), stage(word("Constant", &[])),

    float("PatchSegments"), word("FVF", FORMAT), other("ProjectionTransform", Takes::Matrix),
    other("ViewTransform", Takes::Matrix),
    StateInfo { indices: Indices::Below(256), ..other("WorldTransform", Takes::Matrix) },
    stage(other("TextureTransform", Takes::Matrix)), other("MaterialDiffuse", Takes::Vector),
    other("MaterialAmbient", Takes::Vector), other("MaterialSpecular", Takes::Vector),
    other("MaterialEmissive", Takes::Vector), float("MaterialPower"),

    many(word("LightType", LIGHT)), many(other("LightDiffuse", Takes::Vector)),
    many(other("LightSpecular", Takes::Vector)), many(other("LightAmbient", Takes::Vector)),
    many(other("LightPosition", Takes::Vector)), many(other("LightDirection", Takes::Vector)),
    many(float("LightRange")), many(float("LightFalloff")), many(float("LightAttenuation0")),
    many(float("LightAttenuation1")), many(float("LightAttenuation2")), many(float("LightTheta")),
    many(float("LightPhi")), many(word("LightEnable", BOOL)),

    other("VertexShader", Takes::VertexShader), other("PixelShader", Takes::PixelShader),
    floats("VertexShaderConstantF"), many(other("VertexShaderConstantB", Takes::BoolConstants)),
    many(other("VertexShaderConstantI", Takes::IntConstants)), floats("VertexShaderConstant"),
    floats("VertexShaderConstant1"), floats("VertexShaderConstant2"), floats("VertexShaderConstant3"),
    floats("VertexShaderConstant4"),
    floats("PixelShaderConstantF"), many(other("PixelShaderConstantB", Takes::BoolConstants)),
    many(other("PixelShaderConstantI", Takes::IntConstants)), floats("PixelShaderConstant"),
    floats("PixelShaderConstant1"), floats("PixelShaderConstant2"), floats("PixelShaderConstant3"),
    floats("PixelShaderConstant4"),

    sampler(other("Texture", Takes::Texture)), sampler(word("AddressU", ADDRESS)), sampler(word("AddressV", ADDRESS)),
    sampler(word("AddressW", ADDRESS)), sampler(word("BorderColor", &[])), sampler(word("MagFilter", FILTER)),
    sampler(word("MinFilter", FILTER)), sampler(word("MipFilter", FILTER)), sampler(float("MipMapLodBias")),
    sampler(word("MaxMipLevel", &[])), sampler(word("MaxAnisotropy", &[])), sampler(word("SRGBTexture", BOOL)),
    sampler(word("ElementIndex", &[])), sampler(word("DMapOffset", &[])), sampler(other("Sampler", Takes::Sampler)),
];
