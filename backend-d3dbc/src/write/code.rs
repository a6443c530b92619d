//! Arithmetic and texture instructions.

use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Derivative, InstId, Op, TextureOp, TextureOperands, Value};
use smallvec::smallvec;

use super::literals::LiteralSource;
use super::operands::{Results, Swizzled, Swizzling};
use super::{Fault, Writer};
use crate::instruction::{Destination, Instruction, MASK_XYZ, MASK_XYZW, Modifier, Source};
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
    /// Each lane as the component of its number.
    Vectors,
}

impl Reads {
    /// Where an operand with these lanes has to give each.
    fn arrange(self, lanes: [Value; 4], results: &Results) -> Swizzled {
        // An output such as the depth has one lane, but is written with a whole mask.
        let is_scalar_register = results.destination.mask == MASK_XYZW
            && results.components.iter().flatten().count() == 1;
        match self {
            Self::Vectors if lanes[1].is_some() => lanes,
            Self::Lanes if !is_scalar_register => {
                let mut swizzled = [Value::NONE; 4];
                for (component, value) in results.components.into_iter().zip(lanes) {
                    if let Some(component) = component {
                        swizzled[component] = value;
                    }
                }
                swizzled
            }
            _ => [lanes[0]; 4],
        }
    }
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
        let op = self.function[id].op;
        let args = self.function.args(id);
        if op == Op::Legacy(LegacyOp::Kill) {
            return self.kill(std::array::from_fn(|lane| args[lane]));
        }
        if op.is_machine_operand() {
            return Ok(());
        }
        match (op, self.results(id)) {
            (_, None) => Ok(()),
            (Op::Texture(op), Some(results)) => {
                let to = Destination {
                    mask: MASK_XYZW,
                    ..results.destination
                };
                self.texture(op, to, TextureOperands::from_args(args))
            }
            (_, Some(results)) => self.arithmetic(id, &results),
        }
    }

    /// `texkill` names what it tests as a destination.
    fn kill(&mut self, tested: Swizzled) -> Result<(), Fault> {
        let [source] = self.sources([tested], Swizzling::Forbidden)?;
        let tested = Destination::new(source.register, MASK_XYZW);
        self.code
            .push(Instruction::new(Opcode::TexKill, Some(tested), &[]));
        Ok(())
    }

    fn arithmetic(&mut self, id: InstId, results: &Results) -> Result<(), Fault> {
        let op = self.function[id].op;
        let args = self.function.args(id);
        let (mut opcode, reads) = select(op).ok_or_else(|| Fault::NoInstruction(op.name()))?;
        let mut operands = [[Value::NONE; 4]; 3];
        for (operand, group) in operands.iter_mut().zip(self.function.operand_groups(id)) {
            *operand = reads.arrange(group.values(args), results);
        }
        let mut sources = self.sources(operands, Swizzling::Allowed)?;
        let mut to = results.destination;
        match opcode {
            Opcode::Dp3 if args.len() == 8 => opcode = Opcode::Dp4,
            Opcode::Nrm => to.mask = MASK_XYZ,
            // These take the magnitude themselves.
            Opcode::Rsq | Opcode::Log | Opcode::Pow if sources[0].modifier == Modifier::Abs => {
                sources[0].modifier = Modifier::None;
            }
            Opcode::SinCos if !self.abilities.can(Can::CLEAN_SINCOS) => self.request_coefficients(),
            _ => {}
        }
        let sources = &sources[..opcode.sources(self.version)];
        self.code.push(Instruction::new(opcode, Some(to), sources));
        Ok(())
    }

    /// Asks for the second and third sources of a `sincos`. Each is a register of its own.
    fn request_coefficients(&mut self) {
        for (position, numbers) in (1..).zip(SINCOS_COEFFICIENTS) {
            let words = numbers.map(|number| Some(number.to_bits()));
            let source = smallvec![LiteralSource { position, words }];
            self.literals
                .request(self.code.len(), source, Swizzling::Forbidden);
        }
    }

    fn texture(
        &mut self,
        op: TextureOp,
        to: Destination,
        access: TextureOperands,
    ) -> Result<(), Fault> {
        let [u, v, w, _] = access.coordinates;
        let widen = |[x, y, z]: [Value; 3]| [x, y, z, Value::NONE];
        let sampler = [Value::NONE; 4];
        let operands = [
            [u, v, w, access.level],
            sampler,
            widen(access.ddx),
            widen(access.ddy),
        ];
        let swizzling = if self.abilities.can(Can::FREE_TEXTURE_OPERANDS) {
            Swizzling::Allowed
        } else {
            Swizzling::Forbidden
        };
        let mut sources = self.sources(operands, swizzling)?;
        sources[1] = Source::from(self.sampler(access.sampler)?);
        let (opcode, control) = match op {
            TextureOp::Sample => (Opcode::Tex, 0),
            TextureOp::SampleProjected => (Opcode::Tex, PROJECT),
            TextureOp::SampleBias => (Opcode::Tex, BIAS),
            TextureOp::SampleLevel => (Opcode::TexLdl, 0),
            TextureOp::SampleGrad => (Opcode::TexLdd, 0),
            _ => return Err(Fault::NoInstruction(op.into())),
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
