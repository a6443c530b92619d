//! The states of `fx_4_0` and later, in the order by which a binary numbers them, and the names of
//! their values.

use hlslc_hir::EffectObject;

use crate::fx2::states::Names;

/// What a state may stand in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    Pass,
    Rasterizer,
    DepthStencil,
    Blend,
    Sampler,
}

/// What a state takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Takes {
    Bool,
    Byte,
    Uint,
    Float,
    Float4,
    Texture,
    Object(EffectObject),
}

/// Which indices a state has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indices {
    None,
    /// One for each of the eight render targets.
    Targets,
    /// The same from `fx_4_1` on, where no index means all eight.
    TargetsOrAll,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StateInfo {
    pub name: &'static str,
    pub block: Block,
    pub takes: Takes,
    pub indices: Indices,
    pub names: Names,
}

// Positions in `STATES`.
const RASTERIZER_STATE: u32 = 0;
const DEPTH_STENCIL_STATE: u32 = 1;
const BLEND_STATE: u32 = 2;
pub(crate) const RENDER_TARGET_VIEW: u32 = 3;
pub(crate) const DEPTH_STENCIL_VIEW: u32 = 4;
/// The format has this state, but FXC does not let a source set it.
pub(crate) const GENERATE_MIPS: u32 = 5;
pub(crate) const VERTEX_SHADER: u32 = 6;
pub(crate) const PIXEL_SHADER: u32 = 7;
pub(crate) const GEOMETRY_SHADER: u32 = 8;
const STENCIL_REF: u32 = 9;
const BLEND_FACTOR: u32 = 10;
const SAMPLE_MASK: u32 = 11;
/// This and all later states are those of `fx_5_0` alone.
pub(crate) const HULL_SHADER: u32 = 56;
pub(crate) const DOMAIN_SHADER: u32 = 57;
const COMPUTE_SHADER: u32 = 58;

/// The functions that a pass may call, each with pairs of an argument's position and the state that
/// it sets. The states are set in this order.
pub(crate) const CALLS: &[(&str, &[(usize, u32)])] = &[
    ("SetRasterizerState", &[(0, RASTERIZER_STATE)]),
    (
        "SetDepthStencilState",
        &[(1, STENCIL_REF), (0, DEPTH_STENCIL_STATE)],
    ),
    (
        "SetBlendState",
        &[(1, BLEND_FACTOR), (2, SAMPLE_MASK), (0, BLEND_STATE)],
    ),
    ("SetVertexShader", &[(0, VERTEX_SHADER)]),
    ("SetPixelShader", &[(0, PIXEL_SHADER)]),
    ("SetGeometryShader", &[(0, GEOMETRY_SHADER)]),
    ("SetHullShader", &[(0, HULL_SHADER)]),
    ("SetDomainShader", &[(0, DOMAIN_SHADER)]),
    ("SetComputeShader", &[(0, COMPUTE_SHADER)]),
];

/// The number and row of the state called `name`.
pub(crate) fn find(name: &str) -> Option<(u32, &'static StateInfo)> {
    (0..)
        .zip(STATES)
        .find(|(_, state)| state.name.eq_ignore_ascii_case(name))
}

const BOOL: Names = &[("FALSE", 0), ("TRUE", 1)];
const FILL: Names = &[("WIREFRAME", 2), ("SOLID", 3)];
const CULL: Names = &[("NONE", 1), ("FRONT", 2), ("BACK", 3)];
const WRITE: Names = &[("ZERO", 0), ("ALL", 1)];
#[rustfmt::skip]
const COMPARE: Names = &[
    ("NEVER", 1), ("LESS", 2), ("EQUAL", 3), ("LESS_EQUAL", 4), ("GREATER", 5), ("NOT_EQUAL", 6), ("GREATER_EQUAL", 7),
    ("ALWAYS", 8),
];
#[rustfmt::skip]
const STENCIL: Names = &[
    ("KEEP", 1), ("ZERO", 2), ("REPLACE", 3), ("INCR_SAT", 4), ("DECR_SAT", 5), ("INVERT", 6), ("INCR", 7), ("DECR", 8),
];
#[rustfmt::skip]
const BLEND: Names = &[
    ("ZERO", 1), ("ONE", 2), ("SRC_COLOR", 3), ("INV_SRC_COLOR", 4), ("SRC_ALPHA", 5), ("INV_SRC_ALPHA", 6),
    ("DEST_ALPHA", 7), ("INV_DEST_ALPHA", 8), ("DEST_COLOR", 9), ("INV_DEST_COLOR", 10), ("SRC_ALPHA_SAT", 11),
    ("BLEND_FACTOR", 14), ("INV_BLEND_FACTOR", 15), ("SRC1_COLOR", 16), ("INV_SRC1_COLOR", 17), ("SRC1_ALPHA", 18),
    ("INV_SRC1_ALPHA", 19),
];
const BLEND_OP: Names = &[
    ("ADD", 1),
    ("SUBTRACT", 2),
    ("REV_SUBTRACT", 3),
    ("MIN", 4),
    ("MAX", 5),
];
#[rustfmt::skip]
pub(crate) const FILTER: Names = &[
    ("MIN_MAG_MIP_POINT", 0), ("MIN_MAG_POINT_MIP_LINEAR", 1), ("MIN_POINT_MAG_LINEAR_MIP_POINT", 4),
    ("MIN_POINT_MAG_MIP_LINEAR", 5), ("MIN_LINEAR_MAG_MIP_POINT", 0x10), ("MIN_LINEAR_MAG_POINT_MIP_LINEAR", 0x11),
    ("MIN_MAG_LINEAR_MIP_POINT", 0x14), ("MIN_MAG_MIP_LINEAR", 0x15), ("ANISOTROPIC", 0x55),
    ("COMPARISON_MIN_MAG_MIP_POINT", 0x80), ("COMPARISON_MIN_MAG_POINT_MIP_LINEAR", 0x81),
    ("COMPARISON_MIN_POINT_MAG_LINEAR_MIP_POINT", 0x84), ("COMPARISON_MIN_POINT_MAG_MIP_LINEAR", 0x85),
    ("COMPARISON_MIN_LINEAR_MAG_MIP_POINT", 0x90), ("COMPARISON_MIN_LINEAR_MAG_POINT_MIP_LINEAR", 0x91),
    ("COMPARISON_MIN_MAG_LINEAR_MIP_POINT", 0x94), ("COMPARISON_MIN_MAG_MIP_LINEAR", 0x95),
    ("COMPARISON_ANISOTROPIC", 0xd5), ("TEXT_1BIT", 0x8000_0000),
];
const ADDRESS: Names = &[
    ("WRAP", 1),
    ("MIRROR", 2),
    ("CLAMP", 3),
    ("BORDER", 4),
    ("MIRROR_ONCE", 5),
];

const fn state(block: Block, name: &'static str, takes: Takes) -> StateInfo {
    StateInfo {
        name,
        block,
        takes,
        indices: Indices::None,
        names: if matches!(takes, Takes::Bool) {
            BOOL
        } else {
            &[]
        },
    }
}

const fn named(block: Block, name: &'static str, names: Names) -> StateInfo {
    StateInfo {
        names,
        ..state(block, name, Takes::Uint)
    }
}

const fn object(name: &'static str, object: EffectObject) -> StateInfo {
    state(Block::Pass, name, Takes::Object(object))
}

const fn each_target(state: StateInfo) -> StateInfo {
    StateInfo {
        indices: Indices::Targets,
        ..state
    }
}

const fn blend(name: &'static str, names: Names) -> StateInfo {
    StateInfo {
        indices: Indices::TargetsOrAll,
        ..named(Block::Blend, name, names)
    }
}

#[rustfmt::skip]
pub(crate) const STATES: &[StateInfo; 59] = {
    use {Block::*, EffectObject::*, Takes::*};
    &[
        object("RasterizerState", RasterizerState), object("DepthStencilState", DepthStencilState),
        object("BlendState", BlendState), each_target(object("RenderTargetView", RenderTargetView)),
        each_target(object("DepthStencilView", DepthStencilView)), state(Pass, "GenerateMips", Texture),
        object("VertexShader", VertexShader), object("PixelShader", PixelShader),
        object("GeometryShader", GeometryShader), state(Pass, "DS_StencilRef", Uint),
        state(Pass, "AB_BlendFactor", Float4), state(Pass, "AB_SampleMask", Uint),

        named(Rasterizer, "FillMode", FILL), named(Rasterizer, "CullMode", CULL),
        state(Rasterizer, "FrontCounterClockwise", Bool), state(Rasterizer, "DepthBias", Uint),
        state(Rasterizer, "DepthBiasClamp", Float), state(Rasterizer, "SlopeScaledDepthBias", Float),
        state(Rasterizer, "DepthClipEnable", Bool), state(Rasterizer, "ScissorEnable", Bool),
        state(Rasterizer, "MultisampleEnable", Bool), state(Rasterizer, "AntialiasedLineEnable", Bool),

        state(DepthStencil, "DepthEnable", Bool), named(DepthStencil, "DepthWriteMask", WRITE),
        named(DepthStencil, "DepthFunc", COMPARE), state(DepthStencil, "StencilEnable", Bool),
        state(DepthStencil, "StencilReadMask", Byte), state(DepthStencil, "StencilWriteMask", Byte),
        named(DepthStencil, "FrontFaceStencilFail", STENCIL), named(DepthStencil, "FrontFaceStencilDepthFail", STENCIL),
        named(DepthStencil, "FrontFaceStencilPass", STENCIL), named(DepthStencil, "FrontFaceStencilFunc", COMPARE),
        named(DepthStencil, "BackFaceStencilFail", STENCIL), named(DepthStencil, "BackFaceStencilDepthFail", STENCIL),
        named(DepthStencil, "BackFaceStencilPass", STENCIL), named(DepthStencil, "BackFaceStencilFunc", COMPARE),

        state(Blend, "AlphaToCoverageEnable", Bool), each_target(state(Blend, "BlendEnable", Bool)),
        blend("SrcBlend", BLEND), blend("DestBlend", BLEND), blend("BlendOp", BLEND_OP), blend("SrcBlendAlpha", BLEND),
        blend("DestBlendAlpha", BLEND), blend("BlendOpAlpha", BLEND_OP),
        each_target(state(Blend, "RenderTargetWriteMask", Byte)),

        named(Sampler, "Filter", FILTER), named(Sampler, "AddressU", ADDRESS), named(Sampler, "AddressV", ADDRESS),
        named(Sampler, "AddressW", ADDRESS), state(Sampler, "MipLODBias", Float), state(Sampler, "MaxAnisotropy", Uint),
        named(Sampler, "ComparisonFunc", COMPARE), state(Sampler, "BorderColor", Float4),
        state(Sampler, "MinLOD", Float), state(Sampler, "MaxLOD", Float), state(Sampler, "Texture", Texture),

        object("HullShader", HullShader), object("DomainShader", DomainShader), object("ComputeShader", ComputeShader),
    ]
};
