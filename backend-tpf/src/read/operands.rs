//! Reads sources and writes destinations.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Op, Type, Value, VariableId};

use super::registers::{original, recast};
use super::{Reader, Result};
use crate::token::{File, Instruction, Operand, Selection, codes};

/// One value a component; those that are not wanted are absent.
pub(super) type Lanes = [Value; 4];

/// The components that `mask` names.
pub(super) fn components(mask: u8) -> impl Iterator<Item = usize> + Clone {
    (0..4).filter(move |component| mask >> component & 1 != 0)
}

/// The mask of the first `count` components.
pub(super) fn first(count: usize) -> u8 {
    (1 << count) - 1
}

/// The components that a destination receives.
pub(super) fn written(operand: &Operand) -> u8 {
    if operand.file == File::Null { 0 } else { operand.selection.mask() }
}

impl Reader<'_> {
    /// Computes a value for each component in `mask`.
    pub(super) fn each(&mut self, mask: u8, mut compute: impl FnMut(&mut Self, usize) -> Value) -> Lanes {
        std::array::from_fn(|component| if mask >> component & 1 != 0 { compute(self, component) } else { Value::NONE })
    }

    /// The positions in `mask` of a source, swizzled and modified, as `ty`.
    pub(super) fn source(&mut self, operand: &Operand, mask: u8, ty: Type) -> Result<Lanes> {
        let lanes = self.swizzled(operand, mask, ty)?;
        Ok(self.each(mask, |this, position| this.modify(operand, lanes[position], ty)))
    }

    /// `value` as a `ty`, with the modifiers of `operand`.
    pub(super) fn modify(&mut self, operand: &Operand, value: Value, ty: Type) -> Value {
        let mut value = recast(&mut self.builder, value, ty);
        if operand.absolute && ty == Type::Float {
            value = self.builder.alu(Alu::FAbs, &[value]);
        }
        match ty {
            Type::Float if operand.negate => self.builder.alu(Alu::FNeg, &[value]),
            Type::Int if operand.negate => self.builder.alu(Alu::INeg, &[value]),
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
        let lanes = self.swizzled(operand, mask, Type::Float)?;
        Ok(self.each(mask, |this, position| original(&this.builder, lanes[position])))
    }

    /// The positions in `mask` of a source, without modifiers. What has no type of its own is read as `hint`.
    pub(super) fn swizzled(&mut self, operand: &Operand, mask: u8, hint: Type) -> Result<Lanes> {
        let component = |position: usize| match (operand.file, operand.selection) {
            (File::Immediate64, Selection::Scalar) => position & 1,
            (_, selection) => usize::from(selection.component(position)),
        };
        let needed = components(mask).fold(0, |needed, position| needed | 1 << component(position));
        let row = self.register(operand, needed, if hint == Type::Float { hint } else { Type::Int })?;
        Ok(self.each(mask, |_, position| row[component(position)]))
    }

    fn register(&mut self, operand: &Operand, mask: u8, ty: Type) -> Result<Lanes> {
        Ok(match operand.file {
            File::Temp => {
                let register = self.temporary(operand)?;
                self.each(mask, |this, component| this.registers.get(&mut this.builder, register, component as u8))
            }
            File::Immediate32 | File::Immediate64 => self.each(mask, |this, component| {
                // A float that is really a small integer would be at the mercy of flushing.
                let bits = operand.values[component];
                let is_float = bits == 0 || f32::from_bits(bits).is_normal();
                this.builder.constant(if is_float { ty } else { Type::Int }, bits)
            }),
            File::ConstantBuffer => {
                let (resource, array_index) = self.resource(operand)?;
                let (row, index) = self.split_index(operand, 1 + usize::from(self.has_ranges(operand.file)))?;
                self.emit_indexed(operand, Op::Uniform { resource, row }, ty, 4, &[index, array_index])
            }
            File::ImmediateBuffer => {
                let variable = self.interface.immediate_buffer;
                let variable = variable.ok_or_else(|| self.damage("there is no immediate constant buffer"))?;
                let (row, index) = self.row_of(variable, operand, 0)?;
                self.builder.emit(Op::Table { variable, row }, Type::Int, 4, &[index])
            }
            File::IndexableTemp => {
                let variable = self.array(operand)?;
                let (row, index) = self.row_of(variable, operand, 1)?;
                self.builder.emit(Op::Load { variable, row }, Type::Int, 4, &[index])
            }
            File::This => self.this(operand)?,
            _ => self.input(operand, mask)?,
        })
    }

    fn temporary(&self, operand: &Operand) -> Result<u32> {
        match *operand.indices() {
            [register] if register < self.registers.temps && operand.relative.is_empty() => Ok(register),
            _ => Err(self.damage("an undeclared temporary register is used")),
        }
    }

    fn array(&self, operand: &Operand) -> Result<VariableId> {
        self.arrays.get(&operand.values[0]).copied().ok_or_else(|| self.damage("an undeclared array is used"))
    }

    /// An index into a variable. A constant one that is out of bounds is damage.
    fn row_of(&mut self, variable: VariableId, operand: &Operand, dimension: usize) -> Result<(u32, Value)> {
        let (row, index) = self.split_index(operand, dimension)?;
        if index.is_none() {
            self.in_range(row, 0..=self.interface.program.variables[variable].rows - 1, "row of this array")?;
        }
        Ok((row, index))
    }

    /// An index's constant part, and its computed part if it has one.
    fn split_index(&mut self, operand: &Operand, dimension: usize) -> Result<(u32, Value)> {
        let offset = *operand.indices().get(dimension).ok_or_else(|| self.damage("an operand lacks an index"))?;
        let computed = operand.relative(dimension).map(|register| self.scalar(register, Type::Int)).transpose()?;
        Ok((offset, computed.unwrap_or_default()))
    }

    pub(super) fn index(&mut self, operand: &Operand, dimension: usize) -> Result<Value> {
        self.index_from(operand, dimension, 0)
    }

    /// An index, counted from `base`.
    pub(super) fn index_from(&mut self, operand: &Operand, dimension: usize, base: u32) -> Result<Value> {
        let (offset, computed) = self.split_index(operand, dimension)?;
        if computed.is_some() && offset == base {
            return Ok(computed);
        }
        let offset = self.builder.int(offset.wrapping_sub(base));
        Ok(if computed.is_some() { self.builder.alu(Alu::IAdd, &[computed, offset]) } else { offset })
    }

    /// Chooses between two values of any types.
    pub(super) fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let function = self.builder.function();
        let is_loose = |value| matches!(function.op(value), Op::Const(_) | Op::Undef);
        let ty = match (function.ty(a), function.ty(b)) {
            (first, second) if first == second => first,
            (Type::Float, _) if is_loose(b) && !is_loose(a) => Type::Float,
            (_, Type::Float) if is_loose(a) && !is_loose(b) => Type::Float,
            _ => Type::Int,
        };
        let args = [condition, recast(&mut self.builder, a, ty), recast(&mut self.builder, b, ty)];
        self.builder.alu(Alu::Select, &args)
    }

    /// Writes destination `position` of an instruction, clamping if the instruction says so.
    pub(super) fn write(&mut self, instruction: &Instruction, position: usize, mut lanes: Lanes) -> Result {
        let operand = &instruction.operands[position];
        if instruction.has(codes::SATURATE) {
            lanes = self.each(written(operand), |this, component| {
                let value = recast(&mut this.builder, lanes[component], Type::Float);
                this.builder.alu(Alu::Saturate, &[value])
            });
        }
        self.store(operand, lanes)
    }

    /// Writes the components that `operand` names.
    pub(super) fn store(&mut self, operand: &Operand, lanes: Lanes) -> Result {
        let mask = written(operand);
        let lanes = self.each(mask, |_, component| lanes[component]);
        match operand.file {
            _ if mask == 0 => {}
            File::Temp => {
                let register = self.temporary(operand)?;
                components(mask).for_each(|component| self.registers.set(register, component as u8, lanes[component]));
            }
            File::IndexableTemp => {
                let variable = self.array(operand)?;
                let (row, index) = self.row_of(variable, operand, 1)?;
                let [x, y, z, w] =
                    self.each(mask, |this, component| recast(&mut this.builder, lanes[component], Type::Int));
                self.builder.effect(Op::Store { variable, row }, &[index, x, y, z, w]);
            }
            _ => self.output(operand, lanes)?,
        }
        Ok(())
    }
}
