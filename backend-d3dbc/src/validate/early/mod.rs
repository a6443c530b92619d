//! The rules of `ps_1_1` to `ps_1_4`.
//!
//! A phase is texture instructions followed by arithmetic. Only `ps_1_4` can have two. Arithmetic
//! runs in a colour pipe and an alpha pipe, and co-issue gives each pipe an instruction of its own.

mod texture;

use std::collections::{BTreeMap, BTreeSet};

use super::registers::{ALL_COMPONENTS, ALPHA, W, XY, XYZ, Z, places_read, swizzled};
use super::{Verdict, name, require};
use crate::Version;
use crate::instruction::{Destination, File, Instruction, Modifier, Register, Source, Swizzle};
use crate::opcode::{Form, Opcode};

const ARITHMETIC_SLOTS: u32 = 8;
const RESULT: Register = Register::new(File::Temp, 0);

#[derive(Default)]
struct Phase {
    /// The registers that texture instructions have named, in order.
    stages: Vec<Register>,
    /// Those of them that `ps_1_4` has loaded.
    loaded: Vec<Register>,
    arithmetic_slots: u32,
    reads_colours: bool,
    has_bump: bool,
}

pub(super) struct EarlyPixel {
    version: Version,
    /// The components of each register that hold a value.
    written: BTreeMap<Register, u8>,
    /// The same before the last instruction, which is what its co-issued partner sees.
    written_before: BTreeMap<Register, u8>,
    phase: Phase,
    is_second_phase: bool,
    /// The last instruction, if another may be co-issued with it.
    partner: Option<Instruction>,
    /// The rows of a `texm` sequence that has not ended.
    matrix_rows: Vec<Instruction>,
    /// In `ps_1_4`: whether each set of coordinates has been read with `w` in place of `z`.
    selects_w: BTreeMap<Register, bool>,
    divisions_by_z: u32,
}

impl EarlyPixel {
    pub fn new(version: Version) -> Self {
        Self {
            version,
            written: BTreeMap::new(),
            written_before: BTreeMap::new(),
            phase: Phase::default(),
            is_second_phase: false,
            partner: None,
            matrix_rows: Vec::new(),
            selects_w: BTreeMap::new(),
            divisions_by_z: 0,
        }
    }

    fn is_1_4(&self) -> bool {
        self.version.minor == 4
    }

    pub fn check(&mut self, instruction: &Instruction) -> Verdict {
        let opcode = instruction.opcode;
        let is_texture = opcode.row().form == Form::Texture
            || matches!(opcode, Opcode::TexKill | Opcode::TexDepth);
        let partner = self.partner.take();
        require!(
            !instruction.coissue || (!is_texture && partner.is_some()),
            "only two arithmetic instructions can be co-issued"
        );
        if !instruction.coissue {
            self.written_before.clone_from(&self.written);
        }
        match instruction.destination {
            Some(target) if is_texture => self.texture(instruction, target),
            Some(target) => {
                match partner.filter(|_| instruction.coissue) {
                    Some(partner) => check_pair(&partner, instruction)?,
                    None => self.partner = Some(instruction.clone()),
                }
                self.arithmetic(instruction, target)
            }
            None if opcode == Opcode::Phase => self.next_phase(),
            None => Ok(()),
        }
    }

    pub fn assume_written(&mut self, target: Destination) {
        *self.written.entry(target.register).or_default() |= target.mask;
    }

    pub fn finish(&self) -> Verdict {
        require!(self.matrix_rows.is_empty(), "a texm sequence does not end");
        require!(
            !self.phase.has_bump,
            "'bem' must come before a 'phase' marker"
        );
        require!(
            self.written.get(&RESULT) == Some(&ALL_COMPONENTS),
            "the shader must write all of r0"
        );
        Ok(())
    }

    fn next_phase(&mut self) -> Verdict {
        require!(!self.is_second_phase, "there can be only one 'phase'");
        require!(
            !self.phase.reads_colours,
            "v registers can be read only after 'phase'"
        );
        // The alpha of each register is lost between the phases.
        for components in self.written.values_mut() {
            *components &= XYZ;
        }
        self.phase = Phase::default();
        self.is_second_phase = true;
        Ok(())
    }

    fn read(&self, register: Register, components: u8) -> Verdict {
        let is_always_set = match register.file {
            File::Texture => self.is_1_4(),
            file => file != File::Temp,
        };
        let available = self.written_before.get(&register).copied().unwrap_or(0);
        require!(
            is_always_set || components & !available == 0,
            "{} is read, but not all of the components hold a value",
            name(register, self.version)
        );
        Ok(())
    }

    fn write(&mut self, target: Destination) {
        *self.written.entry(target.register).or_default() |= target.mask;
    }

    fn arithmetic(&mut self, instruction: &Instruction, target: Destination) -> Verdict {
        require!(self.matrix_rows.is_empty(), "a texm sequence does not end");
        self.check_destination(instruction, target)?;
        for (position, source) in instruction.sources.iter().enumerate() {
            self.check_source(source, target)?;
            let places = places_read(instruction, position);
            self.read(source.register, swizzled(source, places))?;
            self.phase.reads_colours |= source.register.file == File::Input;
        }
        self.check_special_sources(instruction, target)?;
        self.check_read_ports(instruction)?;

        if !instruction.coissue {
            self.phase.arithmetic_slots += match instruction.opcode {
                Opcode::Bem => 2,
                Opcode::Dp4 | Opcode::Cmp if !self.is_1_4() => 2,
                _ => 1,
            };
        }
        require!(
            self.phase.arithmetic_slots <= ARITHMETIC_SLOTS,
            "a phase has {ARITHMETIC_SLOTS} arithmetic slots"
        );
        if instruction.opcode == Opcode::Bem {
            require!(!self.phase.has_bump, "there can be only one 'bem'");
            self.phase.has_bump = true;
        }
        self.write(target);
        Ok(())
    }

    fn check_destination(&self, instruction: &Instruction, target: Destination) -> Verdict {
        let file = target.register.file;
        require!(
            file == File::Temp || (file == File::Texture && !self.is_1_4()),
            "{} cannot be written",
            name(target.register, self.version)
        );
        let is_mask_allowed = match instruction.opcode {
            Opcode::Bem => target.mask == XY,
            _ if self.is_1_4() => true,
            Opcode::Dp3 => matches!(target.mask, XYZ | ALL_COMPONENTS),
            _ => matches!(target.mask, XYZ | ALPHA | ALL_COMPONENTS),
        };
        require!(is_mask_allowed, "this instruction cannot have this mask");
        require!(
            self.is_1_4() || (-1..=2).contains(&target.shift),
            "{} scales results only by _d2, _x2 and _x4",
            self.version
        );
        Ok(())
    }

    fn check_source(&self, source: &Source, target: Destination) -> Verdict {
        let file = source.register.file;
        require!(
            file != File::Texture || !self.is_1_4(),
            "in ps_1_4 only texture instructions can read t registers"
        );
        let is_modifier_allowed = match source.modifier {
            Modifier::None => true,
            _ if file == File::Constant => false,
            Modifier::Double | Modifier::NegateDouble => self.is_1_4(),
            Modifier::DivideByZ | Modifier::DivideByW | Modifier::Not => false,
            _ => true,
        };
        require!(is_modifier_allowed, "a source cannot have this modifier");
        let is_swizzle_allowed = match source.swizzle {
            Swizzle::IDENTITY => true,
            swizzle if !swizzle.is_replicate() => false,
            _ if self.is_1_4() => true,
            // The alpha pipe can also read blue.
            swizzle => swizzle.get(0) == W || (1 << swizzle.get(0) == Z && target.mask == ALPHA),
        };
        require!(is_swizzle_allowed, "a source cannot have this swizzle");
        Ok(())
    }

    fn check_special_sources(&self, instruction: &Instruction, target: Destination) -> Verdict {
        let sources = &instruction.sources;
        match instruction.opcode {
            Opcode::Bem => {
                require!(
                    sources[0].register.file != File::Input
                        && sources[1].register.file == File::Temp,
                    "'bem' reads an r or c register, and an r register"
                );
            }
            _ if self.is_1_4() => {}
            Opcode::Cnd => {
                let alpha = Source {
                    swizzle: Swizzle::replicate(W),
                    ..RESULT.into()
                };
                require!(sources[0] == alpha, "'cnd' tests r0.a");
            }
            Opcode::Lrp => {
                require!(
                    matches!(sources[0].modifier, Modifier::None | Modifier::Complement),
                    "the first source of 'lrp' takes no modifier but '1-'"
                );
            }
            Opcode::Cmp | Opcode::Dp4 => {
                require!(
                    sources.iter().all(|it| it.register != target.register),
                    "the destination of 'cmp' or 'dp4' cannot be a source"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn check_read_ports(&self, instruction: &Instruction) -> Verdict {
        let registers: BTreeSet<_> = instruction.sources.iter().map(|it| it.register).collect();
        let count = |file| registers.iter().filter(|it| it.file == file).count();
        require!(
            count(File::Constant) <= 2,
            "an instruction can read only two c registers"
        );
        require!(
            count(File::Texture) <= 2 || self.version.minor > 1,
            "an instruction of ps_1_1 can read only two t registers"
        );
        Ok(())
    }
}

/// One instruction of a co-issued pair takes the colour pipe, and the other the alpha pipe.
fn check_pair(first: &Instruction, second: &Instruction) -> Verdict {
    let pipes = |instruction: &Instruction| {
        let mask = instruction.destination.map_or(0, |target| target.mask);
        match instruction.opcode {
            Opcode::Dp4 | Opcode::Bem => ALL_COMPONENTS,
            Opcode::Dp3 => mask | XYZ,
            _ if mask & XYZ != 0 => mask | XYZ,
            _ => mask,
        }
    };
    require!(
        pipes(first) & pipes(second) == 0,
        "of two co-issued instructions, one must write only colour and the other only alpha"
    );
    Ok(())
}
