//! Reads sources and writes destinations.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Op, Type, Value, VariableId};

use super::{Reader, Result};
use crate::token::{File, Instruction, Operand, Selection, codes};

/// One value a component; those that are not wanted are absent.
pub(super) type Lanes = [Value; 4];

/// The components that `mask` names.
pub(super) fn components(mut mask: u8) -> impl Iterator<Item = usize> + Clone {
    mask &= 0xf;
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize & 3);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The mask of the first `count` components.
pub(super) fn low_mask(count: usize) -> u8 {
    (1 << count) - 1
}

/// The components that a destination receives.
pub(super) fn written(operand: &Operand) -> u8 {
    if operand.file == File::Null {
        0
    } else {
        operand.selection.mask()
    }
}

impl Reader<'_> {
    /// Computes a value for each component in `mask`.
    #[inline]
    pub(super) fn per_component(
        &mut self,
        mask: u8,
        mut compute: impl FnMut(&mut Self, usize) -> Value,
    ) -> Lanes {
        let mut lanes = [Value::NONE; 4];
        for component in components(mask) {
            lanes[component] = compute(self, component);
        }
        lanes
    }

    /// The positions in `mask` of a source, swizzled and modified, as `ty`.
    pub(super) fn source(&mut self, operand: &Operand, mask: u8, ty: Type) -> Result<Lanes> {
        self.swizzled(operand, mask, Some(ty), |this, value| {
            this.modify(operand, value, ty)
        })
    }

    /// `value` as a `ty`, with the modifiers of `operand`.
    #[inline(always)]
    pub(super) fn modify(&mut self, operand: &Operand, value: Value, ty: Type) -> Value {
        let value = self.out.recast(value, ty);
        if operand.negate || operand.absolute {
            self.change_sign(operand, value, ty)
        } else {
            value
        }
    }

    #[inline(never)]
    fn change_sign(&mut self, operand: &Operand, mut value: Value, ty: Type) -> Value {
        if operand.absolute && ty == Type::Float {
            value = self.out.alu(Alu::FAbs, &[value]);
        }
        match ty {
            Type::Float if operand.negate => self.out.alu(Alu::FNeg, &[value]),
            Type::Int if operand.negate => self.out.alu(Alu::INeg, &[value]),
            _ => value,
        }
    }

    /// The first position of a source.
    pub(super) fn scalar(&mut self, operand: &Operand, ty: Type) -> Result<Value> {
        Ok(self.source(operand, 1, ty)?[0])
    }

    /// A source that is only moved, in whichever types it has. Modifiers make it a float.
    pub(super) fn untyped(&mut self, operand: &Operand, mask: u8) -> Result<Lanes> {
        if operand.negate || operand.absolute {
            return self.source(operand, mask, Type::Float);
        }
        self.swizzled(operand, mask, None, |this, value| this.out.original(value))
    }

    /// The positions in `mask` of a source, each component having gone through `convert` once.
    #[inline]
    pub(super) fn swizzled(
        &mut self,
        operand: &Operand,
        mask: u8,
        wanted: Option<Type>,
        convert: impl Fn(&mut Self, Value) -> Value,
    ) -> Result<Lanes> {
        let swizzle = match (operand.file, operand.selection) {
            (File::Immediate64, Selection::Scalar) => [0, 1, 0, 1],
            (_, selection) => selection.swizzle(),
        };
        let component = |position: usize| usize::from(swizzle[position] & 3);
        let needed = components(mask).fold(0, |needed, position| needed | 1 << component(position));
        let row = if operand.file == File::Temp {
            let register = self.temporary_number(operand)?;
            let number = wanted.filter(|&ty| ty != Type::Bool);
            self.per_component(needed, |this, at| {
                let value = this.temporary(register, at, number);
                convert(this, value)
            })
        } else {
            let ty = if matches!(wanted, None | Some(Type::Float)) {
                Type::Float
            } else {
                Type::Int
            };
            let row = self.register(operand, needed, ty)?;
            self.per_component(needed, |this, at| convert(this, row[at]))
        };
        Ok(self.per_component(mask, |_, position| row[component(position)]))
    }

    /// The components in `mask` of any source but a temporary. What has no type of its own is read
    /// as `ty`.
    fn register(&mut self, operand: &Operand, mask: u8, ty: Type) -> Result<Lanes> {
        Ok(match operand.file {
            File::Immediate32 | File::Immediate64 => self.per_component(mask, |this, component| {
                // A float that is really a small integer would be at the mercy of flushing.
                let bits = operand.values[component];
                let is_float = bits == 0 || f32::from_bits(bits).is_normal();
                this.out
                    .constant(if is_float { ty } else { Type::Int }, bits)
            }),
            File::ConstantBuffer => {
                let (resource, array_index) = self.resource(operand)?;
                let (row, index) =
                    self.split_index(operand, 1 + usize::from(self.has_ranges(operand.file)))?;
                self.emit_indexed(
                    operand,
                    Op::Uniform { resource, row },
                    ty,
                    4,
                    &[index, array_index],
                )
            }
            File::ImmediateBuffer => {
                let variable = self.interface.immediate_buffer;
                let variable =
                    variable.ok_or_else(|| self.damage("there is no immediate constant buffer"))?;
                let (row, index) = self.row_of(variable, operand, 0)?;
                self.out
                    .emit(Op::Table { variable, row }, Type::Int, 4, &[index])
            }
            File::IndexableTemp => {
                let variable = self.array(operand)?;
                let (row, index) = self.row_of(variable, operand, 1)?;
                self.out
                    .emit(Op::Load { variable, row }, Type::Int, 4, &[index])
            }
            File::This => self.this(operand)?,
            _ => self.input(operand, mask)?,
        })
    }

    #[inline]
    fn temporary_number(&self, operand: &Operand) -> Result<u32> {
        match *operand.indices() {
            [register] if register < self.registers.temps && operand.relative.is_empty() => {
                Ok(register)
            }
            _ => Err(self.damage("an undeclared temporary register is used")),
        }
    }

    fn array(&self, operand: &Operand) -> Result<VariableId> {
        self.arrays
            .get(&operand.values[0])
            .copied()
            .ok_or_else(|| self.damage("an undeclared array is used"))
    }

    /// An index into a variable. A constant one that is out of bounds is damage.
    fn row_of(
        &mut self,
        variable: VariableId,
        operand: &Operand,
        dimension: usize,
    ) -> Result<(u32, Value)> {
        let (row, index) = self.split_index(operand, dimension)?;
        if index.is_none() {
            self.in_range(
                row,
                0..=self.interface.program.variables[variable].rows - 1,
                "row of this array",
            )?;
        }
        Ok((row, index))
    }

    /// An index's constant part, and its computed part if it has one.
    #[inline]
    pub(super) fn split_index(
        &mut self,
        operand: &Operand,
        dimension: usize,
    ) -> Result<(u32, Value)> {
        let offset = *operand
            .indices()
            .get(dimension)
            .ok_or_else(|| self.damage("an operand lacks an index"))?;
        let Some(register) = operand.relative(dimension) else {
            return Ok((offset, Value::NONE));
        };
        Ok((offset, self.scalar(register, Type::Int)?))
    }

    pub(super) fn index(&mut self, operand: &Operand, dimension: usize) -> Result<Value> {
        self.index_from(operand, dimension, 0)
    }

    /// An index, counted from `base`.
    pub(super) fn index_from(
        &mut self,
        operand: &Operand,
        dimension: usize,
        base: u32,
    ) -> Result<Value> {
        let (offset, computed) = self.split_index(operand, dimension)?;
        if let Some(known) = self.out.function.constant(computed) {
            return Ok(self.out.int(known.wrapping_add(offset).wrapping_sub(base)));
        } else if computed.is_some() && offset == base {
            return Ok(computed);
        }
        let offset = self.out.int(offset.wrapping_sub(base));
        Ok(if computed.is_some() {
            self.out.alu(Alu::IAdd, &[computed, offset])
        } else {
            offset
        })
    }

    /// Chooses between two values of any types. A literal takes the type of a computed float, and
    /// any other mixture is chosen as integers.
    pub(super) fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let function = &self.out.function;
        let is_literal = |value| function.constant(value).is_some();
        let ty = match (function.ty(a), function.ty(b)) {
            (first, second) if first == second => first,
            (Type::Float, _) if is_literal(b) && !is_literal(a) => Type::Float,
            (_, Type::Float) if is_literal(a) && !is_literal(b) => Type::Float,
            _ => Type::Int,
        };
        let args = [condition, self.out.recast(a, ty), self.out.recast(b, ty)];
        self.out.alu(Alu::Select, &args)
    }

    /// Writes destination `position` of an instruction, clamping if the instruction says so.
    pub(super) fn write(
        &mut self,
        instruction: &Instruction,
        position: usize,
        mut lanes: Lanes,
    ) -> Result {
        let operand = &instruction.operands[position];
        if instruction.has(codes::SATURATE) {
            lanes = self.per_component(written(operand), |this, component| {
                let value = this.out.recast(lanes[component], Type::Float);
                this.out.alu(Alu::Saturate, &[value])
            });
        }
        self.store(operand, lanes)
    }

    /// Writes the components that `operand` names.
    pub(super) fn store(&mut self, operand: &Operand, lanes: Lanes) -> Result {
        let mask = written(operand);

        match operand.file {
            _ if mask == 0 => {}
            File::Temp => {
                let register = self.temporary_number(operand)?;
                for component in components(mask) {
                    self.registers.set(register, component, lanes[component]);
                }
            }
            File::IndexableTemp => {
                let variable = self.array(operand)?;
                let (row, index) = self.row_of(variable, operand, 1)?;
                let [x, y, z, w] = self.per_component(mask, |this, component| {
                    this.out.recast(lanes[component], Type::Int)
                });
                self.out
                    .effect(Op::Store { variable, row }, &[index, x, y, z, w]);
            }
            _ => {
                let lanes = self.per_component(mask, |_, component| lanes[component]);
                self.output(operand, lanes)?;
            }
        }
        Ok(())
    }
}
