//! The texture instructions of `ps_1_x`.

use super::EarlyPixel;
use crate::instruction::{Destination, File, Instruction, Modifier, Register, Source, Swizzle};
use crate::opcode::Opcode;
use crate::validate::registers::{ALL_COMPONENTS, ALPHA, X, XY, XYZ, Y, Z};
use crate::validate::{Verdict, name, require};

/// The register that `texdepth` reads and spoils.
const DEPTH: Register = Register::new(File::Temp, 5);
const SELECT_XYZ: Swizzle = Swizzle::new([0, 1, 2, 2]);
const SELECT_XYW: Swizzle = Swizzle::new([0, 1, 3, 3]);

impl EarlyPixel {
    pub(super) fn texture(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        require!(
            self.phase.arithmetic_slots == 0,
            "texture instructions must come before the arithmetic of their phase"
        );
        require!(
            !target.saturate && target.shift == 0,
            "a texture instruction takes no modifier"
        );
        if self.is_1_4() {
            self.texture_1_4(instruction, target)?;
        } else {
            self.texture_1_1(instruction, target)?;
        }
        self.phase.stages.push(target.register);
        Ok(())
    }

    fn texture_1_1(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        use Opcode::*;
        let opcode = instruction.opcode;
        require!(
            target.register.file == File::Texture && target.mask == ALL_COMPONENTS,
            "a texture instruction writes a whole t register"
        );
        require!(
            self.phase.stages.last() < Some(&target.register),
            "texture instructions must name their t registers once each, in order"
        );
        if let Some(source) = instruction.sources.first() {
            let (components, may_expand) = match opcode {
                TexBem => (XY, false),
                TexBemL => (XYZ, false),
                TexReg2Ar => (X | ALPHA, false),
                TexReg2Gb => (Y | Z, false),
                _ => (XYZ, true),
            };
            let is_plain = source.modifier == Modifier::None
                || (may_expand && source.modifier == Modifier::Sign);
            require!(
                source.register.file == File::Texture
                    && source.swizzle == Swizzle::IDENTITY
                    && is_plain,
                "the source of '{}' must be a plain t register",
                opcode.row().name
            );
            self.read(source.register, components)?;
        }
        if let Some(&eye) = instruction.sources.get(1) {
            require!(
                eye.register.file == File::Constant && eye == eye.register.into(),
                "the eye vector must be a plain c register"
            );
        }
        self.matrix_row(instruction, target)?;
        if !matches!(opcode, TexKill | TexM3x2Pad | TexM3x3Pad | TexM3x2Depth) {
            self.write(target);
        }
        Ok(())
    }

    /// A `texm` sequence has an instruction for each row of its matrix, on consecutive stages.
    fn matrix_row(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        use Opcode::*;
        let earlier: Vec<_> = self.matrix_rows.iter().map(|row| row.opcode).collect();
        let fits = match instruction.opcode {
            TexM3x3Pad => matches!(earlier[..], [] | [TexM3x3Pad]),
            TexM3x2Tex | TexM3x2Depth => earlier == [TexM3x2Pad],
            TexM3x3 | TexM3x3Tex | TexM3x3Spec | TexM3x3VSpec => earlier == [TexM3x3Pad; 2],
            _ => earlier.is_empty(),
        };
        require!(fits, "this does not continue the texm sequence");
        if let Some(previous) = self.matrix_rows.last() {
            let next_stage = previous.destination.map(|row| row.register.number + 1);
            require!(
                next_stage == Some(target.register.number),
                "a texm sequence writes consecutive t registers"
            );
        }
        if matches!(instruction.opcode, TexM3x2Pad | TexM3x3Pad) {
            self.matrix_rows.push(instruction.clone());
        } else {
            self.matrix_rows.clear();
        }
        Ok(())
    }

    fn texture_1_4(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        let opcode = instruction.opcode;
        let mnemonic = opcode.name(self.version);
        let register = target.register;
        require!(
            register.file == File::Temp
                || (opcode == Opcode::TexKill && register.file == File::Texture),
            "'{mnemonic}' cannot name {}",
            name(register, self.version)
        );
        let wanted_mask = match (opcode, instruction.sources.first()) {
            (Opcode::TexCoord, Some(source)) if source.modifier == Modifier::DivideByW => XY,
            (Opcode::TexCoord, _) => XYZ,
            _ => ALL_COMPONENTS,
        };
        require!(
            target.mask == wanted_mask,
            "'{mnemonic}' cannot have this mask"
        );
        require!(
            register.file == File::Texture || !self.phase.stages.contains(&register),
            "{} is already the destination of a texture instruction in this phase",
            name(register, self.version)
        );
        let Some(source) = instruction.sources.first() else {
            if opcode == Opcode::TexKill {
                return self.read_from_first_phase(register, XYZ);
            }
            require!(register == DEPTH, "'texdepth' takes r5");
            self.read_from_first_phase(register, XY)?;
            self.written.remove(&register);
            return Ok(());
        };
        require!(
            is_coordinate(source, opcode),
            "'{mnemonic}' cannot take this source"
        );
        self.read_from_first_phase(source.register, XYZ)?;
        self.note_coordinates(source)?;
        self.phase.loaded.push(register);
        // What `texcrd` leaves out is undefined afterwards.
        self.written.insert(register, target.mask);
        Ok(())
    }

    fn note_coordinates(&mut self, source: &Source) -> Verdict {
        if source.modifier == Modifier::DivideByZ {
            self.divisions_by_z += 1;
        }
        require!(self.divisions_by_z <= 2, "_dz can be used only twice");
        let selects_w = source.swizzle == SELECT_XYW;
        let earlier = self.selects_w.insert(source.register, selects_w);
        require!(
            earlier.is_none_or(|earlier| earlier == selects_w),
            "every read of {} must have the same swizzle",
            name(source.register, self.version)
        );
        Ok(())
    }

    /// The texture instructions of a phase run together, so none sees the result of another.
    fn read_from_first_phase(&self, register: Register, components: u8) -> Verdict {
        require!(
            register.file != File::Temp
                || (self.is_second_phase && !self.phase.loaded.contains(&register)),
            "a texture instruction can read only those r registers that the first phase set"
        );
        self.read(register, components)
    }
}

/// Whether `texld` or `texcrd` of `ps_1_4` can take its coordinates from `source`.
fn is_coordinate(source: &Source, opcode: Opcode) -> bool {
    let is_xyz = matches!(source.swizzle, Swizzle::IDENTITY | SELECT_XYZ);
    match (source.register.file, source.modifier) {
        (File::Texture, Modifier::None) => is_xyz || source.swizzle == SELECT_XYW,
        (File::Texture, Modifier::DivideByW) => source.swizzle == SELECT_XYW,
        (File::Temp, Modifier::None | Modifier::DivideByZ) => is_xyz && opcode == Opcode::Tex,
        _ => false,
    }
}
