//! Where code finds its parameters, literals and inputs.

use std::cmp::Reverse;

use hlslc_backend_d3dbc::{RegisterSet, TableEntry};
use hlslc_common::reflection::{BaseType, Constant, TypeClass, TypeInfo};
use hlslc_vsir::{self as vsir, Function, Program, ResourceId, Type, Value, VariableId};
use rustc_hash::FxHashMap;

use super::{Selector, Unsupported};
use crate::expression::{File, Lane, Op, Operand};

/// One more register than a constant table can number. Counts stop here, so they cannot overflow.
const TOO_MANY_REGISTERS: u32 = 1 << 16;
/// How many literals back an equal one is looked for.
const RECENT_LITERALS: usize = 64;

/// Names a parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    resource: usize,
    offset: u32,
}

/// The registers of the parameters that code reads.
#[derive(Default)]
pub(super) struct Parameters {
    first_registers: FxHashMap<Key, u32>,
    register_count: u32,
}

impl Parameters {
    /// Gives registers to the parameters, and makes the entries of their table.
    pub fn of(program: &Program, function: &Function) -> (Self, Vec<TableEntry>) {
        let reads = function
            .uses()
            .filter_map(|value| parameter_read(program, function, value));
        let mut used: Vec<_> = reads.collect();
        // As in FXC, the longest come first.
        used.sort_by_key(|&(key, constant)| (Reverse(registers(&constant.ty)), key));
        used.dedup_by_key(|&mut (key, _)| key);

        let mut parameters = Self::default();
        let mut entries = Vec::with_capacity(used.len());
        for (key, constant) in used {
            let first = parameters.register_count;
            let count = registers(&constant.ty).min(TOO_MANY_REGISTERS);
            parameters.first_registers.insert(key, first);
            parameters.register_count = (first + count).min(TOO_MANY_REGISTERS);
            let mut default = constant.default.clone().unwrap_or_default();
            default.resize(count as usize * 16, 0);
            entries.push(TableEntry {
                name: constant.name.clone(),
                set: RegisterSet::Float,
                register: first as u16,
                count: count as u16,
                ty: constant.ty.clone(),
                default: Some(default),
            });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        (parameters, entries)
    }

    /// Whether the table can number the registers.
    pub fn fit(&self) -> bool {
        self.register_count < TOO_MANY_REGISTERS
    }
}

fn registers(ty: &TypeInfo) -> u32 {
    RegisterSet::Float.registers(ty)
}

/// The parameter that `value` reads, if it reads one.
fn parameter_read<'a>(
    program: &'a Program,
    function: &Function,
    value: Value,
) -> Option<(Key, &'a Constant)> {
    let vsir::Op::Uniform { resource, row } = function.op(value) else {
        return None;
    };
    let address = row.checked_mul(16)? + value.lane() as u32 * 4;
    let constant = program.resources[resource].constant_at(address)?;
    let key = Key {
        resource: resource.index(),
        offset: constant.offset,
    };
    Some((key, constant))
}

/// The lane, counted from a parameter's first register, of the scalar that has `position` others
/// before it.
fn lane_of(ty: &TypeInfo, position: u32) -> u32 {
    let scalars_each = |ty: &TypeInfo| (u32::from(ty.rows) * u32::from(ty.columns)).max(1);
    let element = position / scalars_each(ty);
    let mut position = position % scalars_each(ty);
    let mut lane = element * (registers(ty) / ty.elements.max(1)) * 4;
    for member in &ty.members {
        let scalars = scalars_each(&member.ty) * member.ty.elements.max(1);
        if position < scalars {
            return lane + lane_of(&member.ty, position);
        }
        position -= scalars;
        lane += registers(&member.ty) * 4;
    }
    let in_a_register = match ty.class {
        TypeClass::ColumnMajor => u32::from(ty.rows).max(1),
        _ => u32::from(ty.columns).max(1),
    };
    lane + position / in_a_register * 4 + position % in_a_register
}

impl Selector<'_> {
    /// Where `value` is. Parameters, inputs and tables are looked up when they are first read.
    pub(super) fn operand(&mut self, value: Value) -> Result<Operand, Unsupported> {
        if let Some(known) = self.operands[value.index()] {
            return Ok(known);
        }
        let inst = self.function[value.inst()];
        let lane = value.lane() as u32;
        let index = self.index_of(value)?;
        let mut operand = match inst.op {
            vsir::Op::Const(bits) => return Ok(self.literal(self.encode(inst.ty, bits.word()))),
            vsir::Op::Undef => return Ok(self.literal(0)),
            vsir::Op::Uniform { resource, row } => {
                match self.parameter_lane(value, resource, row)? {
                    Some(offset) => Operand::new(File::Parameter, offset),
                    // It is padding between parameters.
                    None => return Ok(self.literal(0)),
                }
            }
            vsir::Op::Input(element) => {
                let semantic = &self.program.elements[element].semantic;
                let register = u32::from(semantic.eq_ignore_ascii_case("PSIZE"));
                Operand::new(File::Varying, register * 4 + lane)
            }
            vsir::Op::Table { variable, row } => {
                let first = self.table(variable, inst.ty);
                Operand::new(File::Literal, first + row * 4 + lane)
            }
            other => return Err(Unsupported::new(other.name())),
        };
        operand.index = index;
        self.operands[value.index()] = Some(operand);
        Ok(operand)
    }

    /// The lane that holds the computed index with which `value` is read, if it has one.
    fn index_of(&mut self, value: Value) -> Result<Option<Lane>, Unsupported> {
        let args = self.function.args(value.inst());
        let Some(&index) = args.first().filter(|index| index.is_some()) else {
            return Ok(None);
        };
        let mut index = self.operand(index)?;
        // An index cannot have an index of its own.
        if index.index.is_some() {
            index = self.emit(Op::Mov, &[index]);
        }
        Ok(Some(index.lane))
    }

    /// The lane of the parameter file for `value`, which reads `row` of `resource`.
    fn parameter_lane(
        &self,
        value: Value,
        resource: ResourceId,
        row: u32,
    ) -> Result<Option<u32>, Unsupported> {
        let Some((key, constant)) = parameter_read(self.program, self.function, value) else {
            return Ok(None);
        };
        let first = self.parameters.first_registers[&key] * 4;
        if !self.is_typed() || constant.ty.class != TypeClass::Struct {
            let offset = row * 4 + value.lane() as u32 - constant.offset / 4;
            return Ok(Some(first + offset));
        }
        // The table starts each member in a new register, which a constant buffer does not.
        let is_fixed = self.function.args(value.inst())[0].is_none();
        match self.program.resources[resource].scalar_at(row, value.lane()) {
            Some(scalar) if is_fixed => Ok(Some(first + lane_of(&constant.ty, scalar.position))),
            _ => Err(Unsupported::new("a computed index into a struct")),
        }
    }

    /// The first lane of a constant array among the literals. It is added unless it is there.
    fn table(&mut self, variable: VariableId, ty: Type) -> u32 {
        let words = self.program.variables[variable].initial.as_flattened();
        let rows: Vec<u64> = words.iter().map(|&bits| self.encode(ty, bits)).collect();
        let literals = &mut self.code.literals;
        let end = literals.len().next_multiple_of(4);
        let mut starts = (0..end).step_by(4);
        if let Some(known) = starts.find(|&at| literals[at..].starts_with(&rows)) {
            return known as u32;
        }
        literals.resize(end, 0);
        literals.extend(rows);
        end as u32
    }

    /// The type of the parameter that `value` reads, if it reads one.
    pub(super) fn declared_type(&self, value: Value) -> Option<BaseType> {
        let (_, constant) = parameter_read(self.program, self.function, value)?;
        Some(constant.ty.base)
    }

    /// A constant of VSIR's as a literal of the dialect.
    pub(super) fn encode(&self, ty: Type, bits: u32) -> u64 {
        match ty {
            _ if self.is_typed() => bits.into(),
            Type::Float => f64::from(f32::from_bits(bits)).to_bits(),
            Type::Bool => f64::from(bits != 0).to_bits(),
            _ => f64::from(bits as i32).to_bits(),
        }
    }

    pub(super) fn literal(&mut self, bits: u64) -> Operand {
        let literals = &mut self.code.literals;
        let known = (literals.len().saturating_sub(RECENT_LITERALS)..literals.len())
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
