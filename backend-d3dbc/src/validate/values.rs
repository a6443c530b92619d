//! The rules that follow values through registers: what is read must have been declared or
//! written, and the outputs must be complete.
//!
//! Direct3D tracks temporaries and outputs only in `vs_1_1` and `ps_2_0`, which have no flow
//! control. So a sweep in the order of the text is exact.

use std::collections::BTreeMap;

use super::declarations::Declarations;
use super::registers::{
    ALL_COMPONENTS, ALPHA, Model, POSITION_OUTPUT, X, XYZ, places_read, swizzled,
};
use super::{Broken, Verdict, name, require};
use crate::Version;
use crate::instruction::{Destination, File, Instruction, Register, places};
use crate::opcode::{Form, Opcode};

/// In `ps_2_0`, the longest chain of texture reads that each depend on the one before.
const DEPENDENT_READS: u8 = 3;

pub(super) struct Values {
    version: Version,
    /// The components of each register that have been written.
    written: BTreeMap<Register, u8>,
    /// For each component of a temporary, the first phase of texture reads that can use it.
    phases: BTreeMap<Register, [u8; 4]>,
}

impl Values {
    pub fn new(version: Version) -> Self {
        Self {
            version,
            written: BTreeMap::new(),
            phases: BTreeMap::new(),
        }
    }

    fn written(&self, register: Register) -> u8 {
        self.written.get(&register).copied().unwrap_or(0)
    }

    fn is_pixel_2_0(&self) -> bool {
        Model::of(self.version) == Model::Pixel2 && self.version.minor == 0
    }

    pub fn check(&mut self, instruction: &Instruction, declarations: &Declarations) -> Verdict {
        let reads = self.reads(instruction, declarations)?;
        for &(register, components) in &reads {
            self.check_read(register, components, declarations)?;
        }
        if self.is_pixel_2_0() {
            self.check_dependent_reads(instruction, &reads)?;
        }
        match instruction.destination {
            Some(target) if instruction.opcode != Opcode::TexKill => {
                self.write(target, declarations)
            }
            _ => Ok(()),
        }
    }

    /// The registers that an instruction reads, each with its components.
    fn reads(
        &self,
        instruction: &Instruction,
        declarations: &Declarations,
    ) -> Result<Vec<(Register, u8)>, Broken> {
        let opcode = instruction.opcode;
        if let (Opcode::TexKill, Some(tested)) = (opcode, instruction.destination) {
            let components = match self.version.major {
                2 => XYZ,
                _ => tested.mask,
            };
            return Ok(vec![(tested.register, components)]);
        }
        let mut reads = Vec::new();
        for (position, source) in instruction.sources.iter().enumerate() {
            let places = match opcode.row().form {
                Form::Texture => texture_places(instruction, position, declarations)?,
                _ => places_read(instruction, position),
            };
            let rows = match opcode.matrix() {
                Some((_, rows)) if position == 1 => rows as u16,
                _ => 1,
            };
            for row in 0..rows {
                let mut register = source.register;
                register.number += row;
                reads.push((register, swizzled(source, places)));
            }
        }
        Ok(reads)
    }

    fn check_read(&self, register: Register, wanted: u8, declarations: &Declarations) -> Verdict {
        let is_vertex_1 = Model::of(self.version) == Model::Vertex1;
        if register.index.is_some() {
            require!(
                !is_vertex_1 || self.written(Register::new(File::ADDRESS, 0)) & X != 0,
                "a0.x is read before it is written"
            );
            return Ok(());
        }
        let (available, verb) = match register.file {
            File::Temp if is_vertex_1 || self.is_pixel_2_0() => (self.written(register), "written"),
            File::Input | File::Texture | File::Miscellaneous => {
                (declarations.components(register), "declared")
            }
            _ => return Ok(()),
        };
        require!(
            wanted & !available == 0,
            "{} is read, but not all of the components have been {verb}",
            name(register, self.version)
        );
        Ok(())
    }

    /// Hardware for `ps_2_0` runs four phases, each of texture reads and then of arithmetic. A read
    /// waits for the phase after the one that computes its coordinates, or that last used its
    /// destination.
    fn check_dependent_reads(
        &mut self,
        instruction: &Instruction,
        reads: &[(Register, u8)],
    ) -> Verdict {
        let mut phase = 0;
        for (register, components) in reads {
            let phases = self.phases.get(register).copied().unwrap_or_default();
            for component in places(*components) {
                phase = phase.max(phases[component]);
            }
        }
        let is_read = matches!(instruction.opcode, Opcode::Tex | Opcode::TexKill);
        let Some(target) = instruction.destination else {
            return Ok(());
        };
        if instruction.opcode == Opcode::Tex {
            let overwritten = self.phases.get(&target.register).into_iter().flatten();
            phase = overwritten.copied().fold(phase, u8::max);
        }
        require!(
            !is_read || phase <= DEPENDENT_READS,
            "ps_2_0 allows a chain of {DEPENDENT_READS} dependent texture reads"
        );
        // A component never returns to an earlier phase, even when it is overwritten.
        let ready = if is_read { phase + 1 } else { phase.max(1) };
        let phases = self.phases.entry(target.register).or_default();
        for component in places(target.mask) {
            phases[component] = phases[component].max(ready);
        }
        Ok(())
    }

    fn write(&mut self, target: Destination, declarations: &Declarations) -> Verdict {
        let register = target.register;
        match (Model::of(self.version), register.file) {
            (Model::Vertex3, File::Output) if register.index.is_none() => {
                require!(
                    target.mask & !declarations.components(register) == 0,
                    "{} is written, but not all of the components have been declared",
                    name(register, self.version)
                );
            }
            (Model::Pixel2, File::Colour | File::Depth) if self.is_pixel_2_0() => {
                require!(
                    self.written(register) == 0,
                    "{} can be written only once",
                    name(register, self.version)
                );
            }
            _ => {}
        }
        self.assume_written(target);
        Ok(())
    }

    pub fn assume_written(&mut self, target: Destination) {
        *self.written.entry(target.register).or_default() |= target.mask;
    }

    pub fn finish(&self) -> Verdict {
        match Model::of(self.version) {
            Model::Vertex1 => {
                require!(
                    self.written(POSITION_OUTPUT) == ALL_COMPONENTS,
                    "the shader must write all of oPos"
                );
            }
            Model::Pixel2 if self.is_pixel_2_0() => {
                let is_written = [0, 1, 2, 3]
                    .map(|number| self.written(Register::new(File::Colour, number)) != 0);
                require!(
                    is_written[0] && is_written.iter().rev().is_sorted(),
                    "the shader must write oC0, and its other colours without gaps"
                );
            }
            _ => {}
        }
        Ok(())
    }
}

/// The places of one source that a texture instruction reads, before the swizzle.
fn texture_places(
    instruction: &Instruction,
    position: usize,
    declarations: &Declarations,
) -> Result<u8, Broken> {
    let sampler = instruction.sources[1].register.number;
    let Some(coordinates) = declarations.coordinates(sampler) else {
        return Err(Broken(format!("s{sampler} has not been declared")));
    };
    // The divisor, the bias or the level is in the last component.
    let has_extra = instruction.control != 0 || instruction.opcode == Opcode::TexLdl;
    Ok(match position {
        0 if has_extra => coordinates | ALPHA,
        1 => 0,
        _ => coordinates,
    })
}
