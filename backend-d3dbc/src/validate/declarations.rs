//! The rules of `dcl`, `def`, `defi` and `defb`, and a record of what they have declared.

use std::collections::{BTreeMap, BTreeSet};

use hlslc_common::abilities::USAGES;

use super::registers::{ALL_COMPONENTS, FACE, Model, X, XY, XYZ};
use super::{Broken, Verdict, name, require};
use crate::Version;
use crate::instruction::{Destination, File, Instruction, Register, TEXTURE_KINDS};
use crate::opcode::Opcode;

pub(super) struct Declarations {
    version: Version,
    /// The declared components of inputs, outputs and samplers.
    components: BTreeMap<Register, u8>,
    /// The components of each sampler's coordinates.
    coordinates: BTreeMap<u16, u8>,
    /// The file, usage and usage index of each varying.
    semantics: BTreeSet<(File, usize, u32)>,
    defined: BTreeSet<Register>,
}

impl Declarations {
    pub fn new(version: Version) -> Self {
        Self {
            version,
            components: BTreeMap::new(),
            coordinates: BTreeMap::new(),
            semantics: BTreeSet::new(),
            defined: BTreeSet::new(),
        }
    }

    /// The components of a register that have been declared.
    pub fn components(&self, register: Register) -> u8 {
        self.components.get(&register).copied().unwrap_or(0)
    }

    /// The components that address a sampler's texture, if it has been declared.
    pub fn coordinates(&self, sampler: u16) -> Option<u8> {
        self.coordinates.get(&sampler).copied()
    }

    pub fn add(&mut self, instruction: &Instruction) -> Verdict {
        let Some(target) = instruction.destination else {
            return Ok(());
        };
        require!(
            instruction.predicate.is_none()
                && !instruction.coissue
                && target.register.index.is_none(),
            "a declaration takes no predicate, co-issue or index"
        );
        match (instruction.opcode, target.register.file) {
            (Opcode::Dcl, File::Sampler) => self.declare_sampler(instruction, target)?,
            (Opcode::Dcl, _) => self.declare_varying(instruction, target)?,
            _ => return self.define(instruction, target),
        }
        let declared = self.components.entry(target.register).or_default();
        // From shader model 3 on, several varyings may share a register.
        let may_share = self.version.major >= 3 && target.register.file != File::Miscellaneous;
        require!(
            *declared == 0 || (may_share && *declared & target.mask == 0),
            "{} is already declared",
            name(target.register, self.version)
        );
        *declared |= target.mask;
        Ok(())
    }

    fn define(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        let (file, prefix) = match instruction.opcode {
            Opcode::DefI => (File::Integer, 'i'),
            Opcode::DefB => (File::Boolean, 'b'),
            _ => (File::Constant, 'c'),
        };
        require!(
            target.register.file == file && target.mask == ALL_COMPONENTS,
            "'{}' defines a whole {prefix} register",
            instruction.opcode.row().name
        );
        let is_new = self.defined.insert(target.register);
        require!(
            is_new || !self.version.is_pixel,
            "{} is already defined",
            name(target.register, self.version)
        );
        if file == File::Integer {
            self.check_loop_constants(instruction.literal.map(u32::cast_signed))?;
        }
        Ok(())
    }

    fn check_loop_constants(&self, [count, start, step, unused]: [i32; 4]) -> Verdict {
        require!(
            count >= 0 && unused == 0,
            "a loop's count cannot be negative, and the fourth value must be 0"
        );
        require!(
            Model::of(self.version) != Model::Pixel2 || (start == 0 && step == 0),
            "{} has no loop counter, so its start and step must be 0",
            self.version
        );
        let fits = u8::try_from(count).is_ok()
            && u8::try_from(start).is_ok()
            && i8::try_from(step).is_ok();
        require!(
            fits || self.version.minor == Version::SOFTWARE,
            "a loop's count and start must be from 0 to 255, and its step from -128 to 127"
        );
        Ok(())
    }

    fn declare_sampler(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        let coordinates = match TEXTURE_KINDS.get(instruction.texture_kind()) {
            Some(&"2d") => XY,
            Some(&"cube" | &"volume") => XYZ,
            _ => 0,
        };
        require!(
            coordinates != 0,
            "a sampler is declared by dcl_2d, dcl_cube or dcl_volume"
        );
        require!(
            target.mask == ALL_COMPONENTS && !target.partial_precision && !target.centroid,
            "a sampler's declaration takes no mask or modifier"
        );
        self.coordinates.insert(target.register.number, coordinates);
        Ok(())
    }

    fn declare_varying(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        let file = target.register.file;
        let register = name(target.register, self.version);
        let (usage, index) = instruction.usage();
        let has_modifier = target.partial_precision || target.centroid;
        require!(
            instruction.texture_kind() == 0,
            "{register} is not a sampler"
        );
        match (Model::of(self.version), file) {
            (Model::Pixel2, File::Texture) => {
                require!(
                    matches!(target.mask, X | XY | XYZ | ALL_COMPONENTS),
                    "the declared components of {register} must start at x, without gaps"
                );
                Ok(())
            }
            (Model::Pixel2, File::Input) => {
                require!(!has_modifier, "a colour input takes no modifier");
                Ok(())
            }
            (Model::Pixel3, File::Miscellaneous) => {
                require!(!has_modifier, "{register} takes no modifier");
                require!(
                    target.register == FACE || target.mask & !XY == 0,
                    "vPos has only x and y"
                );
                Ok(())
            }
            (Model::Vertex1 | Model::Vertex2 | Model::Vertex3 | Model::Pixel3, File::Input)
            | (Model::Vertex3, File::Output) => {
                let semantic = USAGES.get(usage).copied().unwrap_or_default();
                require!(
                    self.allows_semantic(target, semantic, index),
                    "{register} cannot be declared as {semantic}{index} with this mask"
                );
                require!(
                    self.semantics.insert((file, usage, index)),
                    "{semantic}{index} is already declared"
                );
                Ok(())
            }
            _ => Err(Broken(format!("{register} cannot be declared"))),
        }
    }

    fn allows_semantic(&self, target: Destination, semantic: &str, index: u32) -> bool {
        let is_whole = target.mask == ALL_COMPONENTS;
        let is_output = target.register.file == File::Output;
        match (semantic, index) {
            ("positiont", 0) => false,
            ("tessfactor", _) => is_output && index == 0 && target.mask == X,
            ("sample", _) if is_output || self.version.is_pixel => false,
            ("position" | "psize", 0) if is_output => is_whole,
            ("position" | "psize", 0) if self.version.is_pixel => false,
            _ => is_whole || self.version.major >= 3,
        }
    }
}
