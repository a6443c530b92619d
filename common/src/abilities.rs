//! What each Direct3D 9 profile can do, and how much of it. Legalisation and the writer's limits
//! both follow this table.

use crate::signature::Element;
use crate::{Profile, ShaderKind, Variant};

/// The control flow of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flow {
    None,
    /// `if` on a `b` register, and `rep` on an `i` register.
    Static,
    /// Also `if` and `break` on computed values.
    Dynamic,
}

bitflags::bitflags! {
    /// The yes-or-no abilities.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Can: u16 {
        /// Any source swizzle. Without it there are only [`SWIZZLES`].
        const SWIZZLE = 1 << 0;
        /// The `_sat` modifier.
        const SATURATE = 1 << 1;
        /// The `_abs` modifier.
        const ABS_MODIFIER = 1 << 2;
        /// `abs`, `lrp`, `nrm`, `pow`, `sincos` and `mova`.
        const MODEL_2_ARITHMETIC = 1 << 3;
        /// `dsx` and `dsy`.
        const DERIVE = 1 << 4;
        /// `texldd`
        const SAMPLE_GRADIENT = 1 << 5;
        /// `texldl`
        const SAMPLE_LEVEL = 1 << 6;
        /// Texture instructions take swizzles, write masks and operands from any register file.
        const FREE_TEXTURE_OPERANDS = 1 << 7;
        /// Any instruction may write an output. Without it, one `mov` writes each.
        const WRITE_OUTPUTS = 1 << 8;
        /// Chains of dependent texture reads have no limit.
        const DEPENDENT_READS = 1 << 9;
        /// An instruction may name its one `c` register three times.
        const READ_CONSTANT_THRICE = 1 << 10;
        /// `sincos` needs no coefficients, and leaves the other components of its destination
        /// alone.
        const CLEAN_SINCOS = 1 << 11;
    }
}

/// The swizzles that need no [`Can::SWIZZLE`], beside those of a single component. The first
/// changes nothing.
pub const SWIZZLES: [[u8; 4]; 4] = [[0, 1, 2, 3], [1, 2, 0, 3], [2, 0, 1, 3], [3, 2, 1, 0]];

/// One row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    pub is_pixel: bool,
    pub can: Can,
    pub flow: Flow,
    /// `r` registers.
    pub temps: u32,
    /// `c` registers. The device decides how many a vertex shader has, so this is the limit of the
    /// format, except at level 9.
    pub constants: u32,
    /// `s` registers.
    pub samplers: u32,
    /// Slots for texture instructions, where those have a limit of their own.
    pub texture_slots: Option<u32>,
    /// Slots for all other instructions.
    pub slots: u32,
}

impl Abilities {
    /// The longest chain of dependent texture reads without [`Can::DEPENDENT_READS`].
    pub const READ_DEPTH: u8 = 3;
    /// The most iterations of one `rep` or `loop`.
    pub const ITERATIONS: u32 = 255;
    /// How deep loops may nest with [`Flow::Dynamic`]. Without it they cannot nest.
    pub const LOOP_DEPTH: u32 = 4;
    /// The number of `i` registers, and of `b` registers, in a profile that has control flow.
    pub const FLOW_REGISTERS: u32 = 16;

    /// The row of a vertex or pixel profile before shader model 4, or of the Direct3D 9 half of a
    /// `level_9` one.
    #[rustfmt::skip]
    pub fn of(profile: Profile) -> Self {
        use Flow::{Dynamic, Static};
        use ShaderKind::Pixel;
        use Variant::{A, B, Level9, Software};
        const NO_LIMIT: u32 = u32::MAX;

        let vs = Can::SWIZZLE | Can::WRITE_OUTPUTS | Can::DEPENDENT_READS;
        let vs_1 = vs | Can::READ_CONSTANT_THRICE;
        let vs_2 = vs | Can::MODEL_2_ARITHMETIC;
        let vs_3 = Can::all() - Can::DERIVE - Can::SAMPLE_GRADIENT;
        let ps_1 = Can::SATURATE;
        let ps_2 = ps_1 | Can::MODEL_2_ARITHMETIC;
        let ps_2_b = ps_2 | Can::SAMPLE_GRADIENT;
        let ps_2_a = ps_2_b | Can::SWIZZLE | Can::DERIVE | Can::DEPENDENT_READS;
        let ps_3 = Can::all();

        let is_pixel = profile.kind == Pixel;
        let row = |can, flow, temps, constants, samplers, texture_slots, slots| Self {
            is_pixel, can, flow, temps, constants, samplers, texture_slots, slots,
        };
        match (profile.kind, profile.major, profile.minor, profile.variant) {
            //                              can     flow        r   c     s   texture   slots
            (Pixel, 1, 4, _)         => row(ps_1,   Flow::None, 6,  8,    6,  Some(12), 16),
            (Pixel, 1, _, _)         => row(ps_1,   Flow::None, 2,  8,    4,  Some(4),  8),
            (Pixel, 3, _, Software)  => row(ps_3,   Dynamic,    32, 8192, 16, None,     NO_LIMIT),
            (Pixel, 3, _, _)         => row(ps_3,   Dynamic,    32, 224,  16, None,     32768),
            (Pixel, _, _, A)         => row(ps_2_a, Flow::None, 22, 32,   16, None,     512),
            (Pixel, _, _, B)         => row(ps_2_b, Flow::None, 32, 32,   16, None,     512),
            (Pixel, _, _, Level9(3)) => row(ps_2_a, Flow::None, 32, 32,   16, None,     512),
            (Pixel, _, _, Software)  => row(ps_2_a, Flow::None, 32, 8192, 16, None,     NO_LIMIT),
            (Pixel, _, _, _)         => row(ps_2,   Flow::None, 12, 32,   16, Some(32), 64),
            (_, 1, _, _)             => row(vs_1,   Flow::None, 12, 8192, 0,  None,     128),
            (_, 3, _, Software)      => row(vs_3,   Dynamic,    32, 8192, 4,  None,     NO_LIMIT),
            (_, 3, _, _)             => row(vs_3,   Dynamic,    32, 8192, 4,  None,     32768),
            (_, _, _, A)             => row(vs_2,   Dynamic,    13, 8192, 0,  None,     256),
            (_, _, _, Level9(3))     => row(vs_2,   Dynamic,    32, 256,  0,  None,     256),
            (_, _, _, Level9(_))     => row(vs_2,   Static,     12, 256,  0,  None,     256),
            (_, _, _, Software)      => row(vs_2,   Dynamic,    32, 8192, 0,  None,     NO_LIMIT),
            (_, _, _, _)             => row(vs_2,   Static,     12, 8192, 0,  None,     256),
        }
    }

    /// A swizzle of the profile that gives the `wanted` component in each lane, if there is one.
    pub fn swizzle(&self, wanted: [Option<u8>; 4]) -> Option<[u8; 4]> {
        let suits = |swizzle: &[u8; 4]| {
            (0..4).all(|lane| wanted[lane].is_none_or(|component| component == swizzle[lane]))
        };
        let first = wanted.iter().find_map(|&component| component).unwrap_or(0);
        if let Some(simple) = [SWIZZLES[0], [first; 4]].into_iter().find(suits) {
            Some(simple)
        } else if self.can(Can::SWIZZLE) {
            Some([0, 1, 2, 3].map(|lane| wanted[usize::from(lane)].unwrap_or(lane)))
        } else {
            SWIZZLES.into_iter().find(suits)
        }
    }

    /// Whether the profile has every one of `abilities`.
    pub fn can(&self, abilities: Can) -> bool {
        self.can.contains(abilities)
    }
}

/// `D3DDECLUSAGE`: the semantics that Direct3D 9 knows, by number.
pub const USAGES: [&str; 14] = [
    "position",
    "blendweight",
    "blendindices",
    "normal",
    "psize",
    "texcoord",
    "tangent",
    "binormal",
    "tessfactor",
    "positiont",
    "color",
    "fog",
    "depth",
    "sample",
];

/// The usage that a semantic stands for, in any letter case and by its shader model 4 name too.
pub fn usage_of(semantic: &str) -> Option<usize> {
    const ALIASES: [(&str, &str); 3] = [
        ("sv_position", "position"),
        ("sv_target", "color"),
        ("sv_depth", "depth"),
    ];
    let alias = ALIASES
        .iter()
        .find(|(modern, _)| semantic.eq_ignore_ascii_case(modern));
    let name = alias.map_or(semantic, |&(_, usage)| usage);
    USAGES
        .iter()
        .position(|usage| usage.eq_ignore_ascii_case(name))
}

/// The `t` or `oT` register of a `level_9` shader for a register of its signature. The signature's
/// register for the position, if it has one, is skipped.
pub fn level9_varying(register: u32, position: Option<u32>) -> u32 {
    register - u32::from(position.is_some_and(|position| position < register))
}

/// The component of a Direct3D 9 register that holds a lane of an element. Between `level_9`
/// stages, a vector that starts past `x` and ends at `w` is reversed, so that `ps_2_0` can reach it
/// with `.wzyx`.
pub fn component_of(element: &Element, lane: u8) -> u8 {
    if element.first_component > 0 && element.first_component + element.lanes == 4 {
        3 - lane
    } else {
        element.first_component + lane
    }
}

/// The name of the uniform in which the runtime gives a `level_9` vertex shader its half-pixel
/// offset.
pub const POSITION_OFFSET: &str = "$PositionOffset";
/// The name of each row of a constant buffer that the runtime takes as a clip plane of a `level_9`
/// vertex shader.
pub const CLIP_PLANE: &str = "$ClipPlane";
/// The prefix of the uniforms that a preshader computes, which the constant table leaves out.
pub const PRESHADER_RESULT: &str = "$Pres";
/// The name of each register that `#pragma def` fills. Its number is among the resource's other
/// registers, and its numbers are the default of its constant.
pub const PRESET_CONSTANT: &str = "$Preset";
