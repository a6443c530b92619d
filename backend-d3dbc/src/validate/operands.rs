//! The rules that one instruction must obey by itself, in every version but `ps_1_x`.

use smallvec::SmallVec;

use super::registers::{self, ALL_COMPONENTS, FACE, Model, X, XY, XYZ, Y};
use super::{Verdict, name, require};
use crate::Version;
use crate::instruction::{
    Destination, File, Index, Instruction, Modifier, Register, Source, Swizzle,
};
use crate::opcode::{Form, Opcode};

/// The swizzles of `ps_2_0`, beside those that replicate a component.
const PIXEL_2_0_SWIZZLES: [Swizzle; 4] = [
    Swizzle::IDENTITY,
    Swizzle::new([1, 2, 0, 3]),
    Swizzle::new([2, 0, 1, 3]),
    Swizzle::new([3, 2, 1, 0]),
];

pub(super) fn check(instruction: &Instruction, version: Version) -> Verdict {
    let checker = Checker {
        instruction,
        version,
        model: Model::of(version),
        mnemonic: instruction.opcode.name(version),
    };
    checker.predicate()?;
    for (position, source) in instruction.sources.iter().enumerate() {
        checker.source_register(position, source)?;
        checker.source_modifier(position, source)?;
        checker.source_swizzle(position, source)?;
    }
    if let Some(target) = instruction.destination {
        checker.destination_register(target)?;
        checker.destination_mask(target)?;
        checker.scalar_output(target)?;
        checker.colour_output(target)?;
        checker.overlap(target)?;
    }
    checker.read_ports()
}

struct Checker<'a> {
    instruction: &'a Instruction,
    version: Version,
    model: Model,
    mnemonic: &'static str,
}

impl Checker<'_> {
    fn is_texture(&self) -> bool {
        self.instruction.opcode.row().form == Form::Texture
    }

    fn is_pixel_2_0(&self) -> bool {
        self.model == Model::Pixel2 && self.version.minor == 0
    }

    /// Whether a source is the rows of a matrix, the scratch of `sgn` or a constant of `sincos`.
    /// The expansion of these macros picks their components and signs itself.
    fn is_used_whole(&self, position: usize) -> bool {
        let opcode = self.instruction.opcode;
        position > 0
            && (opcode.matrix().is_some() || matches!(opcode, Opcode::Sgn | Opcode::SinCos))
    }

    fn predicate(&self) -> Verdict {
        let Some(predicate) = self.instruction.predicate else {
            return Ok(());
        };
        require!(
            self.instruction.opcode.has_destination() && self.instruction.opcode != Opcode::SetP,
            "'{}' cannot be predicated",
            self.mnemonic
        );
        let swizzle = predicate.swizzle;
        require!(
            predicate.register.file == File::Predicate
                && (swizzle == Swizzle::IDENTITY || swizzle.is_replicate()),
            "a predicate is p0, whole or with one component"
        );
        Ok(())
    }

    fn source_register(&self, position: usize, source: &Source) -> Verdict {
        use Opcode::*;
        let register = source.register;
        let file = register.file;
        let opcode = self.instruction.opcode;
        let is_allowed = match (opcode, position) {
            (Call | CallNz | Label, 0) => file == File::Label,
            (If, 0) | (CallNz, 1) => matches!(file, File::Boolean | File::Predicate),
            (BreakP, 0) => file == File::Predicate,
            (Loop, 0) => file == File::LoopCounter,
            (Rep, 0) | (Loop, 1) => file == File::Integer,
            (Tex | TexLdl | TexLdd, 1) => file == File::Sampler,
            (Tex | TexLdd, 0) if self.model == Model::Pixel2 => {
                matches!(file, File::Temp | File::Texture)
            }
            (Sgn, 1 | 2) => file == File::Temp,
            (SinCos, 1 | 2) => file == File::Constant,
            _ if register == FACE => opcode.compares() || (opcode == Cmp && position == 0),
            _ => match file {
                File::Temp | File::Input | File::Constant => true,
                File::Texture => self.version.is_pixel,
                File::Miscellaneous => !self.is_texture(),
                _ => false,
            },
        };
        require!(
            is_allowed,
            "{} cannot be source {} of '{}'",
            name(register, self.version),
            position + 1,
            self.mnemonic
        );
        require!(
            file != File::Input || !matches!(register.index, Some(Index::Address(_))),
            "only aL can index an input"
        );
        require!(
            !matches!(register.index, Some(Index::Address(swizzle)) if !swizzle.is_replicate()),
            "an index takes one component of a0"
        );
        if let (Some((_, rows)), 1) = (opcode.matrix(), position) {
            require!(
                register.number + rows as u16 <= registers::count(file, self.version),
                "the rows of the matrix run past the last register"
            );
        }
        Ok(())
    }

    fn source_modifier(&self, position: usize, source: &Source) -> Verdict {
        let is_allowed = match (source.modifier, source.register.file) {
            (Modifier::None, _) => true,
            (modifier, File::Boolean | File::Predicate) => modifier == Modifier::Not,
            (Modifier::Not, _) | (_, File::Integer | File::Label | File::LoopCounter) => false,
            _ if matches!(self.instruction.opcode, Opcode::Dsx | Opcode::Dsy) => false,
            _ => !self.is_texture() && !self.is_used_whole(position),
        };
        require!(
            is_allowed,
            "source {} of '{}' cannot have this modifier",
            position + 1,
            self.mnemonic
        );
        Ok(())
    }

    fn source_swizzle(&self, position: usize, source: &Source) -> Verdict {
        use Opcode::*;
        let opcode = self.instruction.opcode;
        let swizzle = source.swizzle;
        let number = position + 1;
        let is_scalar = match (opcode, position) {
            (Rcp | Rsq | Exp | Log | ExpP | LogP | Pow | IfCompare | BreakCompare, _) => true,
            (SinCos, 0) | (Dp2Add, 2) => true,
            _ => source.register.file == File::Predicate,
        };
        require!(
            !is_scalar || swizzle.is_replicate() || registers::is_scalar(source.register),
            "source {number} of '{}' must name one component",
            self.mnemonic
        );
        let is_whole = self.is_used_whole(position)
            || opcode == Crs
            || source.register.file == File::Integer
            || (self.is_texture() && self.model == Model::Pixel2);
        require!(
            !is_whole || swizzle == Swizzle::IDENTITY,
            "source {number} of '{}' cannot have a swizzle",
            self.mnemonic
        );
        require!(
            !self.is_pixel_2_0() || swizzle.is_replicate() || PIXEL_2_0_SWIZZLES.contains(&swizzle),
            "beside single components, ps_2_0 has only the swizzles yzxw, zxyw and wzyx"
        );
        Ok(())
    }

    fn destination_register(&self, target: Destination) -> Verdict {
        use Opcode::*;
        let opcode = self.instruction.opcode;
        let file = target.register.file;
        let is_allowed = match (opcode, file) {
            (SetP, _) => file == File::Predicate,
            (MovA, _) => file == File::ADDRESS,
            (Mov, File::ADDRESS) if self.model == Model::Vertex1 => target.mask == X,
            (_, File::Temp) => true,
            (TexKill, File::Texture) => true,
            (TexKill, File::Input) => self.model == Model::Pixel3,
            (TexKill | SinCos, _) => false,
            (Nrm, _) if !self.version.is_pixel => false,
            (Pow, _) if self.model == Model::Vertex2 => false,
            (_, File::Colour | File::Depth) => opcode == Mov || self.model == Model::Pixel3,
            (_, File::Rasteriser | File::Attribute | File::Output) => {
                !matches!(target.register.index, Some(Index::Address(_)))
            }
            _ => false,
        };
        require!(
            is_allowed,
            "'{}' cannot write this to {}",
            self.mnemonic,
            name(target.register, self.version)
        );
        let can_saturate = !self.is_texture() && !matches!(opcode, Frc | SinCos | TexKill | SetP);
        require!(
            can_saturate || !target.saturate,
            "'{}' cannot saturate",
            self.mnemonic
        );
        Ok(())
    }

    fn destination_mask(&self, target: Destination) -> Verdict {
        use Opcode::*;
        let opcode = self.instruction.opcode;
        let mask = target.mask;
        let is_allowed = match opcode {
            _ if let Some((_, rows)) = opcode.matrix() => mask == (1 << rows) - 1,
            Frc if self.model == Model::Vertex1 => matches!(mask, Y | XY),
            Crs => mask & !XYZ == 0,
            Nrm => mask & XYZ == XYZ,
            SinCos => mask & !XY == 0,
            Tex | TexLdd | TexKill if self.model == Model::Pixel2 => mask == ALL_COMPONENTS,
            _ => true,
        };
        require!(is_allowed, "'{}' cannot have this mask", self.mnemonic);
        Ok(())
    }

    /// `oFog`, `oPts` and `oDepth` take one number, so the instruction must compute only one.
    fn scalar_output(&self, target: Destination) -> Verdict {
        use Opcode::*;
        if !registers::is_scalar(target.register) {
            return Ok(());
        }
        let instruction = self.instruction;
        let is_single = |source: &Source| source.swizzle.is_replicate() || source.register == FACE;
        let gives_one_number = match instruction.opcode {
            Dp3 | Dp4 | Dp2Add => true,
            Lit | Dst | Crs | Nrm | Tex | TexLdl | TexLdd => false,
            Rsq if self.version.is_pixel => false,
            Sgn => is_single(&instruction.sources[0]),
            _ => instruction.sources.iter().all(is_single),
        };
        require!(
            gives_one_number && instruction.predicate.iter().all(is_single),
            "{} takes one number, so each source must name one component",
            name(target.register, self.version)
        );
        Ok(())
    }

    fn colour_output(&self, target: Destination) -> Verdict {
        if self.model != Model::Pixel2
            || !matches!(target.register.file, File::Colour | File::Depth)
        {
            return Ok(());
        }
        let source = self.instruction.sources[0];
        let is_whole = target.mask == ALL_COMPONENTS && source.swizzle == Swizzle::IDENTITY;
        require!(
            source.modifier == Modifier::None
                && !target.saturate
                && (is_whole || target.register.file == File::Depth),
            "{} takes a plain copy of a register",
            name(target.register, self.version)
        );
        Ok(())
    }

    /// A macro expands to several instructions, which write the destination before they have read
    /// all of some sources.
    fn overlap(&self, target: Destination) -> Verdict {
        use Opcode::*;
        let opcode = self.instruction.opcode;
        let sources = &self.instruction.sources;
        let read_late: &[usize] = match opcode {
            _ if opcode.matrix().is_some() => &[0],
            Nrm | SinCos => &[0],
            Crs => &[0, 1],
            Pow => &[1],
            Lrp => &[0, 2],
            _ => &[],
        };
        for &position in read_late {
            require!(
                sources[position].register != target.register,
                "the destination of '{}' cannot be its source {}",
                self.mnemonic,
                position + 1
            );
        }
        if let (Sgn | SinCos, [first, second, third]) = (opcode, &sources[..]) {
            let is_scratch = [second.register, third.register].contains(&first.register);
            require!(
                second.register != third.register && !(opcode == Sgn && is_scratch),
                "the sources of '{}' must be different registers",
                self.mnemonic
            );
        }
        Ok(())
    }

    /// Hardware reads few registers of a file at once.
    fn read_ports(&self) -> Verdict {
        if self.version.minor == Version::SOFTWARE || self.instruction.opcode == Opcode::SinCos {
            return Ok(());
        }
        let read_from = |files: &[File]| -> SmallVec<[Register; 4]> {
            let registers = self
                .instruction
                .sources
                .iter()
                .map(|source| source.register);
            registers.filter(|it| files.contains(&it.file)).collect()
        };
        let are_one = |registers: &[Register]| registers.iter().all(|it| *it == registers[0]);
        let constants = read_from(&[File::Constant]);
        require!(
            are_one(&constants),
            "an instruction can read only one c register"
        );
        require!(
            constants.len() < 3 || self.model != Model::Pixel2,
            "at most two sources can be c registers"
        );
        require!(
            are_one(&read_from(&[File::Input, File::Texture])),
            "an instruction can read only one input register"
        );
        Ok(())
    }
}
