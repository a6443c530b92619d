//! The first word of an instruction: its name, and the suffixes that underscores join to it.

use hlslc_common::abilities::USAGES;

use crate::Version;
use crate::instruction::{Destination, Register, TEXTURE_KINDS};
use crate::opcode::{BIAS, Comparison, Form, Opcode, PROJECT};
use crate::validate::registers::Model;

/// The suffixes that scale a result, with their powers of two.
const SHIFTS: [(&str, i8); 6] = [
    ("d8", -3),
    ("d4", -2),
    ("d2", -1),
    ("x2", 1),
    ("x4", 2),
    ("x8", 3),
];

const USAGE_INDICES: u32 = 16;

/// What a `dcl` says of its register.
#[derive(Clone, Copy, PartialEq)]
enum Declared {
    /// An index into [`USAGES`], and the number that follows the name.
    Usage(u32, u32),
    /// An index into [`TEXTURE_KINDS`].
    Texture(u32),
}

#[derive(Default)]
struct Suffixes {
    saturate: bool,
    partial_precision: bool,
    centroid: bool,
    shift: i8,
    comparison: Option<Comparison>,
    declared: Option<Declared>,
}

pub(super) struct Mnemonic {
    pub opcode: Opcode,
    pub control: u8,
    suffixes: Suffixes,
}

impl Suffixes {
    /// Gives `None` for an unknown suffix, one that is repeated, or one that must come first.
    fn parse<'a>(parts: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut suffixes = Self::default();
        for (position, part) in parts.enumerate() {
            match part {
                "sat" if !suffixes.saturate => suffixes.saturate = true,
                "pp" if !suffixes.partial_precision => suffixes.partial_precision = true,
                "centroid" if !suffixes.centroid => suffixes.centroid = true,
                _ if position > 0 => return None,
                _ if let Some(row) = SHIFTS.iter().find(|row| row.0 == part) => {
                    suffixes.shift = row.1;
                }
                _ if let Ok(comparison) = part.parse() => suffixes.comparison = Some(comparison),
                _ => suffixes.declared = Some(declared(part)?),
            }
        }
        Some(suffixes)
    }
}

fn declared(suffix: &str) -> Option<Declared> {
    if matches!(suffix, "2d" | "cube" | "volume") {
        let kind = TEXTURE_KINDS.iter().position(|&kind| kind == suffix)?;
        return Some(Declared::Texture(kind as u32));
    }
    let name = suffix.trim_end_matches(|c: char| c.is_ascii_digit());
    let usage = USAGES.iter().position(|&usage| usage == name)?;
    let index = match &suffix[name.len()..] {
        "" => 0,
        digits => digits.parse().ok()?,
    };
    (index < USAGE_INDICES).then_some(Declared::Usage(usage as u32, index))
}

impl Mnemonic {
    pub fn parse(word: &str, version: Version) -> Option<Self> {
        let mut parts = word.split('_');
        let (name, control) = match parts.next()? {
            "texldp" if version.major >= 2 => ("texld", PROJECT),
            "texldb" if version.major >= 2 => ("texld", BIAS),
            name => (name, 0),
        };
        let suffixes = Suffixes::parse(parts)?;
        let opcode = Opcode::ALL.iter().copied().find(|opcode| {
            opcode.name(version) == name && opcode.compares() == suffixes.comparison.is_some()
        })?;
        Some(Self {
            opcode,
            control: suffixes
                .comparison
                .map_or(control, |comparison| comparison as u8),
            suffixes,
        })
    }

    /// Whether `version` has each of the suffixes, on this instruction.
    pub fn has_suffixes_of(&self, version: Version) -> bool {
        let model = Model::of(version);
        let form = self.opcode.row().form;
        let computes = matches!(form, Form::Arithmetic | Form::Texture);
        let declares = form == Form::Declaration;
        let is_later_pixel = matches!(model, Model::Pixel2 | Model::Pixel3);

        let suffixes = &self.suffixes;
        let suits_declaration = match suffixes.declared {
            None => !declares || version.is_pixel,
            Some(_) if !declares => false,
            Some(Declared::Texture(_)) => version.is_pixel || version.major >= 3,
            // The token cannot tell `position0` from no usage.
            Some(Declared::Usage(0, 0)) => !version.is_pixel,
            Some(Declared::Usage(..)) => model != Model::Pixel2,
        };
        let may_saturate = computes && (version.is_pixel || version.major >= 3);
        let may_lose_precision = (computes || declares) && is_later_pixel;
        let may_use_centroid = declares && is_later_pixel;
        let may_shift = computes && model.is_pixel_1();
        suits_declaration
            && (may_saturate || !suffixes.saturate)
            && (may_lose_precision || !suffixes.partial_precision)
            && (may_use_centroid || !suffixes.centroid)
            && (may_shift || suffixes.shift == 0)
    }

    /// The token that follows the opcode of a `dcl`.
    pub fn usage_token(&self) -> u32 {
        let fields = match self.suffixes.declared {
            None => 0,
            Some(Declared::Usage(usage, index)) => index << 16 | usage,
            Some(Declared::Texture(kind)) => kind << 27,
        };
        1 << 31 | fields
    }

    /// A destination with the modifiers that the suffixes spell.
    pub fn destination(&self, register: Register, mask: u8) -> Destination {
        Destination {
            saturate: self.suffixes.saturate,
            partial_precision: self.suffixes.partial_precision,
            centroid: self.suffixes.centroid,
            shift: self.suffixes.shift,
            ..Destination::new(register, mask)
        }
    }
}
