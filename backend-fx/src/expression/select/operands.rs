//! Where code finds its parameters, literals and inputs.

use std::cmp::Reverse;

use hlslc_backend_d3dbc::{RegisterSet, TableEntry};
use hlslc_common::Diag;
use hlslc_common::reflection::{BaseType, Constant, Member, TypeClass, TypeInfo};
use hlslc_vsir::{self as vsir, Function, Program, Type, Value};
use rustc_hash::FxHashMap;

use super::{Refusal, Selector};
use crate::expression::{File, Lane, Op, Operand};

/// A parameter: the number of its resource, and its offset there.
type Key = (usize, u32);

/// The registers of the parameters that code reads.
pub(super) struct Parameters {
    first: FxHashMap<Key, u32>,
    registers: u32,
}

impl Parameters {
    /// As in FXC, the longest come first. Also gives the entries of the table.
    pub fn of(program: &Program, function: &Function) -> (Self, Vec<TableEntry>) {
        let mut used: Vec<_> = function
            .uses()
            .filter_map(|value| source(program, function, value))
            .collect();
        used.sort_by_key(|&(key, constant)| {
            (Reverse(RegisterSet::Float.registers(&constant.ty)), key)
        });
        used.dedup_by_key(|&mut (key, _)| key);
        let (mut parameters, mut entries) = (
            Self {
                first: FxHashMap::default(),
                registers: 0,
            },
            Vec::new(),
        );
        for (key, constant) in used {
            let (register, count) = (
                parameters.registers,
                RegisterSet::Float.registers(&constant.ty).min(1 << 16),
            );
            parameters.first.insert(key, register);
            parameters.registers = (register + count).min(1 << 16);
            let mut default = constant.default.clone().unwrap_or_default();
            default.resize(count as usize * 16, 0);
            let (name, ty, set) = (
                constant.name.clone(),
                constant.ty.clone(),
                RegisterSet::Float,
            );
            entries.push(TableEntry {
                name,
                set,
                register: register as u16,
                count: count as u16,
                ty,
                default: Some(default),
            });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        (parameters, entries)
    }

    /// Whether the table can number the registers.
    pub fn fit(&self) -> bool {
        self.registers <= u16::MAX.into()
    }
}

/// The parameter that `value` reads, if it reads one.
fn source<'a>(
    program: &'a Program,
    function: &Function,
    value: Value,
) -> Option<(Key, &'a Constant)> {
    let vsir::Op::Uniform { resource, row } = function.op(value) else {
        return None;
    };
    let address = row.checked_mul(16)? + value.lane() as u32 * 4;
    let constant = program.resources[resource].constant_at(address)?;
    Some(((resource.index(), constant.offset), constant))
}

/// The lane, counted from a parameter's first register, of the scalar that has `position` others before it.
fn lane_of(ty: &TypeInfo, position: u32) -> u32 {
    let scalars = |ty: &TypeInfo| (u32::from(ty.rows) * u32::from(ty.columns)).max(1);
    let (element, mut position) = (position / scalars(ty), position % scalars(ty));
    let mut lane = element * (RegisterSet::Float.registers(ty) / ty.elements.max(1)) * 4;
    for Member { ty, .. } in &ty.members {
        let Some(rest) = position.checked_sub(scalars(ty) * ty.elements.max(1)) else {
            return lane + lane_of(ty, position);
        };
        (position, lane) = (rest, lane + RegisterSet::Float.registers(ty) * 4);
    }
    let length = u32::from(if ty.class == TypeClass::ColumnMajor {
        ty.rows
    } else {
        ty.columns
    })
    .max(1);
    lane + position / length * 4 + position % length
}

impl Selector<'_> {
    /// Where `value` is. Operands of the machine get their place when they are first read.
    pub(super) fn place(&mut self, value: Value) -> Result<Operand, Refusal> {
        if let Some(place) = self.places[value.index()] {
            return Ok(place);
        }
        let (inst, lane) = (self.function[value.inst()], value.lane() as u32);
        let index = self
            .function
            .args(value.inst())
            .first()
            .filter(|index| index.is_some());
        let index = index
            .map(|&index| self.place(index).map(|place| self.direct(place)))
            .transpose()?;
        let place = match inst.op {
            vsir::Op::Const(bits) => return Ok(self.literal(self.encode(inst.ty, bits.word()))),
            vsir::Op::Undef => return Ok(self.literal(0)),
            vsir::Op::Uniform { resource, row } => {
                let Some((key, constant)) = source(self.program, self.function, value) else {
                    return Ok(self.literal(0));
                };
                let mut offset = row * 4 + lane - constant.offset / 4;
                // The table gives each member a register, which a constant buffer does not.
                if self.is_typed() && constant.ty.class == TypeClass::Struct {
                    let scalar = self.program.resources[resource]
                        .scalar_at(row, value.lane())
                        .filter(|_| index.is_none());
                    offset = lane_of(
                        &constant.ty,
                        scalar
                            .ok_or((Diag::CannotExpress, "a computed index into a struct"))?
                            .position,
                    );
                }
                Operand::new(File::Parameter, self.parameters.first[&key] * 4 + offset)
            }
            vsir::Op::Input(element) => {
                let is_size = self.program.elements[element]
                    .semantic
                    .eq_ignore_ascii_case("PSIZE");
                Operand::new(File::Varying, u32::from(is_size) * 4 + lane)
            }
            vsir::Op::Table { variable, row } => {
                let first = self.code.literals.len().next_multiple_of(4);
                let rows = self.program.variables[variable].initial.as_flattened();
                let rows: Vec<_> = rows
                    .iter()
                    .map(|&bits| self.encode(inst.ty, bits))
                    .collect();
                let known = (0..first)
                    .step_by(4)
                    .find(|&at| self.code.literals[at..].starts_with(&rows));
                if known.is_none() {
                    self.code.literals.resize(first, 0);
                    self.code.literals.extend(rows);
                }
                Operand::new(
                    File::Literal,
                    known.unwrap_or(first) as u32 + row * 4 + lane,
                )
            }
            other => return Err((Diag::CannotExpress, other.name())),
        };
        Ok(*self.places[value.index()].insert(Operand { index, ..place }))
    }

    fn direct(&mut self, operand: Operand) -> Lane {
        if operand.index.is_some() {
            self.emit(Op::Mov, &[operand])
        } else {
            operand
        }
        .lane
    }

    /// The type of the parameter that `value` reads, if it reads one.
    pub(super) fn declared(&self, value: Value) -> Option<BaseType> {
        Some(source(self.program, self.function, value)?.1.ty.base)
    }

    pub(super) fn encode(&self, ty: Type, bits: u32) -> u64 {
        match ty {
            _ if self.is_typed() => bits.into(),
            Type::Float => f64::from(f32::from_bits(bits)).to_bits(),
            Type::Bool => f64::from(bits != 0).to_bits(),
            _ => f64::from(bits as i32).to_bits(),
        }
    }

    pub(super) fn literal(&mut self, bits: u64) -> Operand {
        const RECENT: usize = 64;
        let literals = &mut self.code.literals;
        let known = (literals.len().saturating_sub(RECENT)..literals.len())
            .find(|&at| literals[at] == bits);
        let at = known.unwrap_or_else(|| {
            literals.push(bits);
            literals.len() - 1
        });
        Operand::new(File::Literal, at as u32)
    }

    pub(super) fn float(&mut self, value: f32) -> Operand {
        self.literal(self.encode(Type::Float, value.to_bits()))
    }
}
