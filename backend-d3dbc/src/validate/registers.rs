//! The registers that each version has, and the components of them that an instruction reads.

use crate::Version;
use crate::instruction::{File, Instruction, REGISTERS_IN_FILE, Register, Source, places};
use crate::opcode::Opcode;

/// The number of the last component.
pub(crate) const W: u8 = 3;

// Sets of components, as in a write mask.
pub(crate) const X: u8 = 0b0001;
pub(crate) const Y: u8 = 0b0010;
pub(crate) const Z: u8 = 0b0100;
pub(crate) const ALPHA: u8 = 0b1000;
pub(crate) const XY: u8 = X | Y;
pub(crate) const XYZ: u8 = XY | Z;
pub(crate) const ALL_COMPONENTS: u8 = XYZ | ALPHA;

/// The versions that share their rules, but for limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Model {
    Vertex1,
    Vertex2,
    Vertex3,
    /// `ps_1_1` to `ps_1_3`.
    Pixel1,
    Pixel1_4,
    Pixel2,
    Pixel3,
}

impl Model {
    pub fn of(version: Version) -> Self {
        match (version.is_pixel, version.major, version.minor) {
            (false, 1, _) => Self::Vertex1,
            (false, 2, _) => Self::Vertex2,
            (false, ..) => Self::Vertex3,
            (true, 1, 4) => Self::Pixel1_4,
            (true, 1, _) => Self::Pixel1,
            (true, 2, _) => Self::Pixel2,
            (true, ..) => Self::Pixel3,
        }
    }

    /// Whether it is any of `ps_1_1` to `ps_1_4`.
    pub fn is_pixel_1(self) -> bool {
        matches!(self, Self::Pixel1 | Self::Pixel1_4)
    }
}

/// How many registers of `file` a version can name. A device may have fewer constants.
pub(crate) fn count(file: File, version: Version) -> u16 {
    use Model::*;
    let model = Model::of(version);
    let is_software = version.minor == Version::SOFTWARE;
    let is_extended = version.at_least(2, 1);
    let has_static_flow = is_extended || model == Vertex2;
    match (file, model) {
        (File::Temp, Pixel1) => 2,
        (File::Temp, Pixel1_4) => 6,
        (File::Temp, _) if is_extended => 32,
        (File::Temp, _) => 12,

        (File::Input, Pixel1 | Pixel1_4 | Pixel2) => 2,
        (File::Input, Pixel3) if is_software => 14,
        (File::Input, Pixel3) => 10,
        (File::Input, _) => 16,

        (File::Constant, Pixel1 | Pixel1_4) => 8,
        (File::Constant, Pixel2) if !is_software => 32,
        (File::Constant, Pixel3) if !is_software => 224,
        (File::Constant, _) => 4 * REGISTERS_IN_FILE,

        (File::Texture, Pixel1) => 4,
        (File::Texture, Pixel1_4) => 6,
        (File::Texture, Pixel2) => 8,
        (File::ADDRESS, Vertex1 | Vertex2 | Vertex3) => 1,

        (File::Rasteriser, Vertex1 | Vertex2) => 3,
        (File::Attribute, Vertex1 | Vertex2) => 2,
        (File::Output, Vertex1 | Vertex2) => 8,
        (File::Output, Vertex3) if is_software => 16,
        (File::Output, Vertex3) => 12,
        (File::Colour, Pixel2 | Pixel3) => 4,
        (File::Depth, Pixel2 | Pixel3) => 1,

        (File::Sampler, Vertex3) => 4,
        (File::Sampler, Pixel2 | Pixel3) => 16,
        (File::Miscellaneous, Pixel3) => 2,

        (File::Integer | File::Boolean, _) if is_software => REGISTERS_IN_FILE,
        (File::Integer | File::Boolean, _) if has_static_flow => 16,
        (File::Label, _) if has_static_flow => REGISTERS_IN_FILE,
        (File::LoopCounter, Vertex2 | Vertex3 | Pixel3) => 1,
        (File::Predicate, _) if is_extended => 1,
        _ => 0,
    }
}

pub(crate) const POSITION_OUTPUT: Register = Register::new(File::Rasteriser, 0);
pub(crate) const FACE: Register = Register::FACE;

/// Whether a register holds one number, so that it takes no swizzle or mask.
pub(crate) fn is_scalar(register: Register) -> bool {
    match register.file {
        File::Rasteriser => register != POSITION_OUTPUT,
        File::Miscellaneous => register == FACE,
        File::Depth | File::Boolean | File::LoopCounter | File::Label => true,
        _ => false,
    }
}

/// The components of its register that `source` gives at the places in `mask`.
pub(super) fn swizzled(source: &Source, mask: u8) -> u8 {
    places(mask).fold(0, |components, place| {
        components | 1 << source.swizzle.get(place)
    })
}

/// The places of one source that an arithmetic or flow instruction reads, before the swizzle.
pub(super) fn places_read(instruction: &Instruction, position: usize) -> u8 {
    use Opcode::*;
    let written = match instruction.destination {
        Some(destination) if !is_scalar(destination.register) => destination.mask,
        _ => X,
    };
    let when = |result: u8, needed: u8| if written & result == 0 { 0 } else { needed };
    match (instruction.opcode, position) {
        (Dp3 | M3x2 | M3x3 | M3x4, _) => XYZ,
        (Dp4 | M4x3 | M4x4, _) => ALL_COMPONENTS,
        (Dp2Add, 0 | 1) | (Bem, _) => XY,
        (Nrm, _) => XYZ | written,
        (Crs, _) => when(X, Y | Z) | when(Y, X | Z) | when(Z, XY),
        (Lit, _) => when(Y, X) | when(Z, XY | ALPHA),
        (Dst, 0) => written & (Y | Z),
        (Dst, _) => written & (Y | ALPHA),
        // Scratch registers, and the constants of a series.
        (Sgn | SinCos, 1 | 2) => 0,
        _ => written,
    }
}
