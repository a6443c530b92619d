//! What the variables of the source hold.
//!
//! Values are scalars, so each binding becomes one `DebugValue`, whose indices lead to a component.
//! An array that code indexes is in memory, and is described once, as it is stored.

use hlslc_common::data_type::{DataScalar, DataStep, DataType};
use hlslc_common::signature::SystemValue;
use hlslc_vsir::debug::{Binding, Held, Piece, SourceVariableId, VariableKind};
use hlslc_vsir::{BlockId, Function, Op, Type, Value, VariableId};
use rustc_hash::FxHashMap;

use super::set::{DEFINITION, Instruction, LOCAL};
use super::{Debug, Describer};
use crate::data::{Vectors, scalar_of};
use crate::encoder::{Encoder, Id, Scalar};
use crate::writer::Writer;

#[derive(Default)]
pub(super) struct Variables {
    described: FxHashMap<SourceVariableId, Id>,
    /// The empty expression: a value is given as it is.
    identity: Option<Id>,
    /// What a component holds when the code does not compute it.
    undefined: FxHashMap<Scalar, Id>,
    /// The inputs and uniforms that the present function reads.
    leaves: FxHashMap<Held, Value>,
}

impl Variables {
    pub fn begin_function(&mut self, function: &Function) {
        let is_leaf = |value: &Value| value.is_some() && function.is_leaf(value.inst());
        let leaves = function.uses().filter(is_leaf);
        self.leaves = leaves.map(|it| (Held::of(function, it), it)).collect();
    }
}

/// The indices that lead from a value of type `ty` to a component, and the type of that.
fn path_to(ty: &DataType, component: u32) -> Option<(Vec<u32>, DataScalar)> {
    let path = ty.locate(component)?;
    let index = |step: &DataStep| match *step {
        DataStep::Field(index) | DataStep::Element { index, .. } => index,
    };
    let mut indices: Vec<u32> = path.steps.iter().map(index).collect();
    let [row, column] = [path.row, path.column].map(u32::from);
    match Vectors::of(path.leaf) {
        Vectors { count: 2.., .. } => indices.extend([row, column]),
        // A matrix of one row or one column is a vector.
        Vectors {
            components: 2.., ..
        } => indices.push(row + column),
        _ => {}
    }
    Some((indices, path.leaf.scalar))
}

impl Describer<'_> {
    /// A `static` is a local variable of the compilation unit, since only those can take values.
    fn variable(&mut self, out: &mut Encoder, id: SourceVariableId) -> Id {
        if let Some(&known) = self.variables.described.get(&id) {
            return known;
        }
        let tables = self.tables;
        let variable = &tables.variables[id];
        let name = out.string(&variable.name);
        let ty = self.set.type_of(out, &variable.ty);
        let [source, line, column] = self.set.place(out, variable.span);
        let (parent, flags) = match variable.function {
            Some(function) => (self.function(out, function), LOCAL),
            None => (self.set.unit, DEFINITION),
        };
        let mut operands = vec![name, ty, source, line, column, parent, out.uint(flags)];
        let parameters = variable.function.iter();
        let mut parameters = parameters.flat_map(|&it| &tables.functions[it].parameters);
        let position = parameters.position(|&parameter| parameter == id);
        operands.extend(position.map(|position| out.uint(position as u32 + 1)));
        let described = self.set.declare(out, Instruction::LocalVariable, &operands);
        self.variables.described.insert(id, described);
        described
    }

    /// `value` is the id of what the binding holds, if the code has one.
    fn bind(&mut self, out: &mut Encoder, binding: &Binding, value: Option<Id>) {
        let variable = &self.tables.variables[binding.part.variable];
        let Some((indices, scalar)) = path_to(&variable.ty, binding.part.component) else {
            return;
        };
        // A type that only debug data had would make the module need a feature of the device.
        let scalar = Some(scalar_of(scalar)).filter(|&it| out.has_scalar(it));
        let value = match (value, binding.held, scalar) {
            (Some(value), ..) => value,
            (None, Held::Constant(bits), Some(scalar)) => out.constant_bits(scalar, bits),
            _ => {
                let scalar = scalar.unwrap_or(Scalar::Uint);
                *self.variables.undefined.entry(scalar).or_insert_with(|| {
                    let ty = out.scalar(scalar);
                    out.global(spirv::Op::Undef, ty, &[])
                })
            }
        };
        // A debugger shows a value in the scope where it was given, and a callee can give one to
        // its caller's variable.
        let scope = match variable.kind {
            VariableKind::Global => binding.span.inlined_at,
            _ => self.tables.owner_of(binding),
        };
        self.enter(out, scope);
        let set = &self.set;
        let identity = (self.variables.identity)
            .get_or_insert_with(|| set.declare(out, Instruction::Expression, &[]));
        let identity = *identity;
        let mut operands = vec![self.variable(out, binding.part.variable), value, identity];
        operands.extend(indices.into_iter().map(|index| out.uint(index)));
        self.set.emit(out, Instruction::Value, &operands);
    }
}

impl Writer<'_> {
    /// The bindings of a block that are to be written, as [`Function::bindings_in`] gives them.
    #[inline]
    pub fn described_bindings(&self, block: BlockId) -> Vec<(usize, Binding)> {
        match &self.debug {
            Debug::Described(it) if it.scopes.outermost.is_some() => {
                self.function.bindings_in(block)
            }
            _ => Vec::new(),
        }
    }

    #[cold]
    pub fn describe_binding(&mut self, binding: &Binding) {
        if binding.part.piece != Piece::Whole || matches!(binding.held, Held::Output { .. }) {
            return;
        }
        let value = self.held_value(binding.held);
        if let Debug::Described(describer) = &mut self.debug {
            describer.bind(&mut self.out, binding, value);
        }
    }

    /// An input or a uniform is loaded here if the code reads it anywhere, so that a parameter has
    /// its value from the start. The module's interface stays the same.
    fn held_value(&mut self, held: Held) -> Option<Id> {
        let Debug::Described(describer) = &self.debug else {
            return None;
        };
        let leaf = match held {
            Held::Value(value) => return Some(self.values.get(value)).filter(|&id| id != 0),
            Held::Input { .. } | Held::Uniform { .. } => *describer.variables.leaves.get(&held)?,
            _ => return None,
        };
        // This input changes when the pixel is discarded, so it must not be read early.
        if let Op::Input(element) = self.function.op(leaf)
            && self.program.elements[element].system_value == SystemValue::HelperInvocation
        {
            return None;
        }
        Some(self.value(leaf))
    }

    /// Describes the array `id`, which is the variable `declared` of the module.
    pub fn describe_array(&mut self, id: VariableId, declared: Id) {
        let Debug::Described(describer) = &mut self.debug else {
            return;
        };
        let (out, array) = (&mut self.out, &self.program.variables[id]);
        let parts = describer.tables.memory.get(&id).into_iter().flatten();
        let of_source = parts.flatten().flatten().next().and_then(|part| {
            let ty = &describer.tables.variables[part.variable].ty;
            Some(path_to(ty, part.component)?.1).filter(|_| part.piece == Piece::Whole)
        });
        let stored = match array.ty {
            Type::Float => DataScalar::Float,
            _ => DataScalar::Uint,
        };
        let ty = DataType {
            scalar: of_source.unwrap_or(stored),
            rows: 1,
            columns: array.lanes.clamp(1, 4),
            dimensions: vec![array.rows.max(1)],
            ..DataType::default()
        };
        let set = &mut describer.set;
        let name = out.string(&array.name);
        let ty = set.type_of(out, &ty);
        let [source, line, column] = set.place(out, array.span);
        let flags = out.uint(DEFINITION);
        let operands = [
            name, ty, source, line, column, set.unit, name, declared, flags,
        ];
        set.declare(out, Instruction::GlobalVariable, &operands);
    }
}
