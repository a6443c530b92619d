//! Arithmetic and texture instructions.

use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Derivative, InstId, Op, TextureOp, TextureOperands, Value};

use super::operands::Places;
use super::{Fault, Writer};
use crate::instruction::{Destination, File, Instruction, Modifier, Register, Source};
use crate::opcode::{BIAS, Opcode, PROJECT};

/// What model 2's `sincos` must be given: the coefficients of the half angle's series.
const SINCOS_COEFFICIENTS: [[f32; 4]; 2] = [
    [-1.5500992e-6, -2.170139e-5, 0.0026041667, 0.00026041668],
    [-0.020833334, -0.125, 1.0, 0.5],
];

/// How an instruction reads its sources.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    /// At the components that it writes.
    Lanes,
    /// One component each.
    Scalars,
    /// Each lane at the place of its number.
    Vectors,
}

fn select(op: Op) -> Option<(Opcode, Reads)> {
    use Reads::*;
    Some(match op {
        Op::Alu(op) => match op {
            Alu::Mov => (Opcode::Mov, Lanes),
            Alu::FAdd => (Opcode::Add, Lanes),
            Alu::FMul => (Opcode::Mul, Lanes),
            Alu::FMad => (Opcode::Mad, Lanes),
            Alu::FMin => (Opcode::Min, Lanes),
            Alu::FMax => (Opcode::Max, Lanes),
            Alu::FAbs => (Opcode::Abs, Lanes),
            Alu::Frac => (Opcode::Frc, Lanes),
            Alu::Slt => (Opcode::Slt, Lanes),
            Alu::Sge => (Opcode::Sge, Lanes),
            Alu::Cmp => (Opcode::Cmp, Lanes),
            Alu::Lrp => (Opcode::Lrp, Lanes),
            Alu::Rcp => (Opcode::Rcp, Scalars),
            Alu::Rsq => (Opcode::Rsq, Scalars),
            Alu::Exp2 => (Opcode::Exp, Scalars),
            Alu::Log2 => (Opcode::Log, Scalars),
            Alu::Pow => (Opcode::Pow, Scalars),
            Alu::Sin | Alu::Cos => (Opcode::SinCos, Scalars),
            _ => return None,
        },
        Op::SinCos => (Opcode::SinCos, Scalars),
        Op::Derivative(Derivative::X) => (Opcode::Dsx, Lanes),
        Op::Derivative(Derivative::Y) => (Opcode::Dsy, Lanes),
        Op::Dot => (Opcode::Dp3, Vectors),
        Op::Legacy(LegacyOp::Dot2Add) => (Opcode::Dp2Add, Vectors),
        Op::Legacy(LegacyOp::Normalise) => (Opcode::Nrm, Vectors),
        Op::Legacy(LegacyOp::Lit) => (Opcode::Lit, Vectors),
        Op::Legacy(LegacyOp::Fraction) => (Opcode::ExpP, Scalars),
        _ => return None,
    })
}

impl Writer<'_> {
    pub(super) fn instruction(&mut self, id: InstId) -> Result<(), Fault> {
        let (function, op) = (self.function, self.function[id].op);
        let args = function.args(id);
        if op == Op::Legacy(LegacyOp::Kill) {
            let [source] = self.sources([std::array::from_fn(|lane| args[lane])], true)?;
            self.code.push(Instruction::new(
                Opcode::TexKill,
                Some(Destination::new(source.register, 15)),
                &[],
            ));
            return Ok(());
        }
        let Some((mut to, components)) = self.destination(id).filter(|_| !op.is_machine_operand())
        else {
            return Ok(());
        };
        if let Op::Texture(op) = op {
            return self.texture(
                op,
                Destination { mask: 15, ..to },
                TextureOperands::from_args(args),
            );
        }
        let (mut opcode, reads) =
            select(op).ok_or("an operation is left that has no instruction")?;
        let groups = function.operand_groups(id);
        let is_scalar_register = to.mask == 15 && components.iter().flatten().count() == 1;
        let operands: [Places; 3] = std::array::from_fn(|operand| {
            let Some(values) = groups.get(operand).map(|group| group.values(args)) else {
                return [Value::NONE; 4];
            };
            let mut places = [Value::NONE; 4];
            match reads {
                Reads::Vectors if values[1].is_some() => places = values,
                Reads::Lanes if !is_scalar_register => {
                    components
                        .iter()
                        .zip(values)
                        .for_each(|(at, value)| at.iter().for_each(|&at| places[at] = value));
                }
                _ => places = [values[0]; 4],
            }
            places
        });
        let mut sources = self.sources(operands, false)?;
        match opcode {
            Opcode::Dp3 if args.len() == 8 => opcode = Opcode::Dp4,
            Opcode::Nrm => to.mask = 7,
            Opcode::Rsq | Opcode::Log | Opcode::Pow if sources[0].modifier == Modifier::Abs => {
                sources[0].modifier = Modifier::None;
            }
            Opcode::SinCos if !self.abilities.can(Can::CLEAN_SINCOS) => {
                for (position, words) in (1..).zip(SINCOS_COEFFICIENTS) {
                    sources[position] = Register::new(File::Constant, 0).into();
                    self.literals.request(
                        self.code.len(),
                        &[(position, words.map(|it| Some(it.to_bits())))],
                        true,
                    );
                }
            }
            _ => {}
        }
        self.code.push(Instruction::new(
            opcode,
            Some(to),
            &sources[..opcode.sources(self.version)],
        ));
        Ok(())
    }

    fn texture(
        &mut self,
        op: TextureOp,
        to: Destination,
        access: TextureOperands,
    ) -> Result<(), Fault> {
        let ([u, v, w, _], widen) = (access.coordinates, |[x, y, z]: [Value; 3]| {
            [x, y, z, Value::NONE]
        });
        let operands = [
            [u, v, w, access.level],
            [Value::NONE; 4],
            widen(access.ddx),
            widen(access.ddy),
        ];
        let mut sources =
            self.sources(operands, !self.abilities.can(Can::FREE_TEXTURE_OPERANDS))?;
        sources[1] = Source::from(self.sampler(access.sampler)?);
        let (opcode, control) = match op {
            TextureOp::Sample => (Opcode::Tex, 0),
            TextureOp::SampleProjected => (Opcode::Tex, PROJECT),
            TextureOp::SampleBias => (Opcode::Tex, BIAS),
            TextureOp::SampleLevel => (Opcode::TexLdl, 0),
            TextureOp::SampleGrad => (Opcode::TexLdd, 0),
            _ => return Err("a texture access is left that has no instruction"),
        };
        let instruction =
            Instruction::new(opcode, Some(to), &sources[..opcode.sources(self.version)]);
        self.code.push(Instruction {
            control,
            ..instruction
        });
        Ok(())
    }
}
