//! What each arithmetic instruction computes.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::GREATEST_EXPONENT;
use hlslc_vsir::{Derivative, Op, Type, Value};

use super::{Lanes, Reader};
use crate::Damage;
use crate::instruction::{Destination, File, Instruction, Register, Source, places};
use crate::opcode::Opcode;

impl Reader<'_> {
    pub(super) fn arithmetic(
        &mut self,
        instruction: &Instruction,
        to: Destination,
    ) -> Result<Lanes, Damage> {
        use Opcode::*;
        let opcode = instruction.opcode;
        // The other sources of these two are scratch space and coefficients.
        let count = if matches!(opcode, SinCos | Sgn) { 1 } else { 3 };
        let mut sources = [[Value::NONE; 4]; 3];
        for (lanes, &source) in sources.iter_mut().zip(&instruction.sources).take(count) {
            *lanes = self.source(source)?;
        }
        let [a, b, c] = sources;
        if let Some((columns, rows)) = opcode.matrix() {
            let first = instruction.sources[1];
            let mut lanes = [Value::NONE; 4];
            for (row, lane) in (0..).zip(&mut lanes[..rows]) {
                let register = Register {
                    number: first.register.number + row,
                    ..first.register
                };
                let row = self.source(Source { register, ..first })?;
                *lane = self.out.builder.dot(&a[..columns], &row[..columns]);
            }
            return Ok(lanes);
        }
        let one = self.float(1.0);
        // A scalar instruction reads the last place of its swizzle.
        Ok(match opcode {
            Dp3 => [self.out.builder.dot(&a[..3], &b[..3]); 4],
            Dp4 => [self.out.builder.dot(&a, &b); 4],
            Dp2Add => {
                let product = self.out.builder.dot(&a[..2], &b[..2]);
                [self.alu(Alu::FAdd, &[product, c[3]]); 4]
            }
            Rcp => [self.alu(Alu::FDiv, &[one, a[3]]); 4],
            Rsq => [self.of_magnitude(Alu::Rsq, a[3]); 4],
            Log | LogP => [self.of_magnitude(Alu::Log2, a[3]); 4],
            ExpP if self.version.major == 1 => {
                let whole = self.alu(Alu::Floor, &[a[3]]);
                [
                    self.alu(Alu::Exp2, &[whole]),
                    self.alu(Alu::Frac, &[a[3]]),
                    self.alu(Alu::Exp2, &[a[3]]),
                    one,
                ]
            }
            Exp | ExpP => [self.alu(Alu::Exp2, &[a[3]]); 4],
            Pow => [self.power(a[3], b[3]); 4],
            SinCos => [
                self.alu(Alu::Cos, &[a[3]]),
                self.alu(Alu::Sin, &[a[3]]),
                Value::NONE,
                Value::NONE,
            ],
            Nrm => {
                let square = self.out.builder.dot(&a[..3], &a[..3]);
                let scale = self.alu(Alu::Rsq, &[square]);
                a.map(|lane| self.alu(Alu::FMul, &[lane, scale]))
            }
            Dst => [one, self.alu(Alu::FMul, &[a[1], b[1]]), a[2], b[3]],
            Lit => self.lighting(a),
            Crs => {
                let [x, y, z] = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
                    let left = self.alu(Alu::FMul, &[a[i], b[j]]);
                    let right = self.alu(Alu::FMul, &[a[j], b[i]]);
                    self.out.builder.subtract(left, right)
                });
                [x, y, z, Value::NONE]
            }
            Bem => self.bumped(to.register.number, a, b),
            _ => {
                let loads_a0 =
                    to.register.file == File::ADDRESS && !self.version.is_pixel && opcode != SetP;
                let mut lanes = [Value::NONE; 4];
                for place in places(to.mask) {
                    let result = self.lanewise(instruction, [a[place], b[place], c[place]]);
                    lanes[place] = if loads_a0 {
                        self.address(result)
                    } else {
                        result
                    };
                }
                lanes
            }
        })
    }

    /// The integer that `a0` holds for a float.
    fn address(&mut self, value: Value) -> Value {
        let rounding = if self.version.major == 1 {
            Alu::Floor
        } else {
            Alu::RoundEven
        };
        let whole = self.alu(rounding, &[value]);
        self.alu(Alu::FToI, &[whole])
    }

    fn derivative(&mut self, direction: Derivative, value: Value) -> Value {
        self.out
            .builder
            .emit(Op::Derivative(direction), Type::Float, 1, &[value])[0]
    }

    fn lanewise(&mut self, instruction: &Instruction, [a, b, c]: [Value; 3]) -> Value {
        use Opcode::*;
        match instruction.opcode {
            Add => self.alu(Alu::FAdd, &[a, b]),
            Sub => self.out.builder.subtract(a, b),
            Mul => self.alu(Alu::FMul, &[a, b]),
            Mad => self.multiply_add(a, b, c),
            Min => self.alu(Alu::FMin, &[a, b]),
            Max => self.alu(Alu::FMax, &[a, b]),
            Abs => self.alu(Alu::FAbs, &[a]),
            Frc => self.alu(Alu::Frac, &[a]),
            Slt => self.indicator(Alu::FLt, a, b),
            Sge => self.indicator(Alu::FGe, a, b),
            SetP => self.compare(instruction.control, a, b),
            Lrp => {
                let distance = self.out.builder.subtract(b, c);
                self.multiply_add(a, distance, c)
            }
            Cmp => {
                let zero = self.float(0.0);
                let condition = self.alu(Alu::FGe, &[a, zero]);
                self.alu(Alu::Select, &[condition, b, c])
            }
            Cnd => {
                let half = self.float(0.5);
                let condition = self.alu(Alu::FLt, &[half, a]);
                self.alu(Alu::Select, &[condition, b, c])
            }
            Sgn => {
                let zero = self.float(0.0);
                let positive = self.indicator(Alu::FLt, zero, a);
                let negative = self.indicator(Alu::FLt, a, zero);
                self.out.builder.subtract(positive, negative)
            }
            Dsx => self.derivative(Derivative::X, a),
            Dsy => self.derivative(Derivative::Y, a),
            // These are `mov` and `mova`.
            _ => a,
        }
    }

    /// 1 where the comparison holds, else 0.
    fn indicator(&mut self, comparison: Alu, a: Value, b: Value) -> Value {
        let args = [
            self.alu(comparison, &[a, b]),
            self.float(1.0),
            self.float(0.0),
        ];
        self.alu(Alu::Select, &args)
    }

    fn of_magnitude(&mut self, op: Alu, value: Value) -> Value {
        let magnitude = self.alu(Alu::FAbs, &[value]);
        self.alu(op, &[magnitude])
    }

    fn power(&mut self, base: Value, exponent: Value) -> Value {
        let logarithm = self.of_magnitude(Alu::Log2, base);
        let scaled = self.alu(Alu::FMul, &[logarithm, exponent]);
        self.alu(Alu::Exp2, &[scaled])
    }

    fn lighting(&mut self, [diffuse, specular, _, exponent]: Lanes) -> Lanes {
        let [zero, one, low, high] =
            [0.0, 1.0, -GREATEST_EXPONENT, GREATEST_EXPONENT].map(|value| self.float(value));
        let exponent = self.alu(Alu::FMax, &[exponent, low]);
        let exponent = self.alu(Alu::FMin, &[exponent, high]);
        let shine = self.power(specular, exponent);
        let facing = [diffuse, specular].map(|value| self.alu(Alu::FLt, &[zero, value]));
        let lit = self.alu(Alu::And, &facing);
        [
            one,
            self.alu(Alu::FMax, &[diffuse, zero]),
            self.alu(Alu::Select, &[lit, shine, zero]),
            one,
        ]
    }
}
