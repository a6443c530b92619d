//! Turns allocations and groups of values into operands, and records the inputs and outputs that
//! they touch.

use std::ops::Range;

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{Allocation, ElementId, InstId, Op, Program, Value, VariableId};

use super::code::Emitter;
use super::phase::PhaseKind;
use crate::token::{File, Operand, Selection, codes};

/// By component of a destination: the result lane that lands there.
pub(super) type Placement = [Option<u8>; 4];

/// The file of an element that has no numbered register.
pub(super) fn special_file(element: &Element, phase: PhaseKind) -> Option<File> {
    if phase == PhaseKind::Join && element.system_value == SystemValue::PhaseInstanceId {
        return Some(File::JoinInstanceId);
    }
    let fits = |file: File| file.is_special_output() == (element.port == Port::Output);
    codes::SPECIAL_FILES
        .iter()
        .find(|row| row.1 == element.system_value && fits(row.0))
        .map(|row| row.0)
}

/// The file through which code reads an element that has a register, and the number of vertices if
/// it has them.
pub(super) fn input_file(
    program: &Program,
    element: &Element,
    phase: PhaseKind,
) -> (File, Option<u32>) {
    let attributes = &program.attributes;
    match (program.profile.kind, element.port) {
        (_, Port::PatchConstant) => (File::PatchConstant, None),
        (_, Port::Output) => (File::OutputControlPoint, Some(attributes.output_vertices)),
        (ShaderKind::Hull, _) if phase == PhaseKind::Entry => {
            (File::Input, Some(attributes.input_vertices))
        }
        (ShaderKind::Hull | ShaderKind::Domain, _) => {
            (File::InputControlPoint, Some(attributes.input_vertices))
        }
        (ShaderKind::Geometry, _) => (File::Input, Some(attributes.input_vertices)),
        _ => (File::Input, None),
    }
}

/// A swizzle in which each unused position repeats the first used one.
pub(super) fn swizzle(components: [Option<u8>; 4]) -> Selection {
    let filler = components.into_iter().flatten().next().unwrap_or(0);
    Selection::Swizzle(components.map(|component| component.unwrap_or(filler)))
}

impl Emitter<'_> {
    /// The destination for all result lanes of `id`.
    pub fn destination(&mut self, id: InstId) -> (Operand, Placement) {
        self.destination_of(id, 0..self.function[id].lanes())
    }

    /// The destination for some result lanes of `id`; `null` if none is needed.
    pub fn destination_of(&mut self, id: InstId, lanes: Range<usize>) -> (Operand, Placement) {
        let mut operand = Operand::null();
        let mut placement = [None; 4];
        let mut mask = 0;
        for lane in lanes {
            let component = match self.function.allocation(id.lane(lane)) {
                Allocation::None => continue,
                Allocation::Temp {
                    register,
                    component,
                } => {
                    if mask == 0 {
                        operand = self.temporary(id.lane(lane), register);
                    }
                    component
                }
                Allocation::Output { element, lane } => {
                    operand = self.output(element, lane);
                    self.program.elements[element].first_component + lane
                }
            };
            placement[usize::from(component)] = Some(lane as u8);
            mask |= 1 << component;
        }
        if matches!(operand.file, File::Temp | File::Output) {
            operand.selection = Selection::Mask(mask);
        }
        (operand, placement)
    }

    /// The register that holds `value`, without its components.
    fn temporary(&self, value: Value, register: u32) -> Operand {
        Operand {
            precision: self.function[value.inst()].precision.in_dxbc(),
            ..Operand::new(File::Temp, &[register], Selection::None)
        }
    }

    fn output(&mut self, id: ElementId, lane: u8) -> Operand {
        let element = &self.program.elements[id];
        self.phase.written[id.index()] |= 1 << lane;
        self.usage.elements[id.index()] |= 1 << lane;
        let mut operand = match (element.register, special_file(element, self.phase.kind())) {
            (Some(register), _) => Operand::new(File::Output, &[register], Selection::None),
            (None, Some(file)) => Operand::new(file, &[], Selection::Scalar),
            (None, None) => return self.illegal_operand("an output with no register"),
        };
        operand.precision = element.precision.in_dxbc();
        operand
    }

    /// A source of one component.
    pub fn scalar(&mut self, value: Value) -> Operand {
        let mut operand = self.vector([value, Value::NONE, Value::NONE, Value::NONE]);
        operand.selection = match operand.selection {
            Selection::Swizzle([component, ..]) => Selection::Select(component),
            _ => Selection::Scalar,
        };
        operand
    }

    /// A source that gives `values` in order: of one component if there is one value, and otherwise
    /// of four.
    pub fn source(&mut self, values: &[Value]) -> Operand {
        match values {
            [first, rest @ ..] if rest.iter().all(|value| value.is_none()) => self.scalar(*first),
            _ => self.vector(std::array::from_fn(|position| {
                values.get(position).copied().unwrap_or_default()
            })),
        }
    }

    /// A source that gives lane `n` of `values` where `placement` puts lane `n` of the result.
    pub fn placed(&mut self, values: &[Value], placement: Placement) -> Operand {
        let mut lanes = placement.into_iter().flatten();
        match (lanes.next(), lanes.next()) {
            (Some(lane), None) => self.scalar(values[usize::from(lane)]),
            _ => self.vector(
                placement.map(|lane| lane.map_or(Value::NONE, |lane| values[usize::from(lane)])),
            ),
        }
    }

    /// A source of four components. Where a value is absent or undefined it gives anything.
    pub fn vector(&mut self, values: [Value; 4]) -> Operand {
        let function = self.function;
        let is_defined = |value: Value| value.is_some() && function.op(value) != Op::Undef;
        let values = values.map(|value| is_defined(value).then_some(value));
        let Some(first) = values.into_iter().flatten().next() else {
            return Operand::vector([0; 4]);
        };
        let id = first.inst();
        let args = function.args(id);
        let lanes = values.map(|value| Some(value?.lane() as u8));

        let (mut operand, components) = match function[id].op {
            Op::Const(_) => {
                let words = values.map(|value| function.constant(value?));
                return Operand::vector(words.map(Option::unwrap_or_default));
            }
            Op::Input(element) => {
                let components = values.map(|value| self.read_input(value?));
                (self.input(element, args[0]), components)
            }
            Op::IndexedInput { first, count } => {
                let components = lanes.map(|lane| Some(self.read_lane(first, lane?)));
                (self.indexed_input(first, count, args[0]), components)
            }
            Op::Uniform { resource, row } => (self.constants(id, resource, row, lanes), lanes),
            Op::Table { variable, row } => {
                let mut operand = Operand::new(File::ImmediateBuffer, &[], Selection::IDENTITY);
                let origin = self.usage.tables.origin(variable);
                self.add_index(&mut operand, origin.row.wrapping_add(row), args[0]);
                (operand, lanes.map(|lane| Some(origin.component + lane?)))
            }
            _ => self.read_temporary(first, values),
        };
        if !operand.file.is_immediate() && operand.selection != Selection::Scalar {
            operand.selection = swizzle(components);
        }
        operand.negate = first.is_negated();
        operand.absolute = first.is_absolute();
        operand
    }

    /// The register of `first`, and the component of it that each of `values` is in.
    fn read_temporary(
        &mut self,
        first: Value,
        values: [Option<Value>; 4],
    ) -> (Operand, [Option<u8>; 4]) {
        let mut components = [None; 4];
        let Allocation::Temp {
            register: shared, ..
        } = self.function.allocation(first)
        else {
            return (self.illegal_operand("a value with no register"), components);
        };
        for (position, value) in values.into_iter().enumerate() {
            let Some(value) = value else { continue };
            match self.function.allocation(value) {
                Allocation::Temp {
                    register,
                    component,
                } if register == shared => {
                    components[position] = Some(component);
                }
                _ => {
                    return (
                        self.illegal_operand("an operand in several registers"),
                        components,
                    );
                }
            }
        }
        (self.temporary(first, shared), components)
    }

    /// Each lane of an operand names its own element, since several may share a register.
    fn read_input(&mut self, value: Value) -> Option<u8> {
        let Op::Input(element) = self.function.op(value) else {
            return None;
        };
        Some(self.read_lane(element, value.lane() as u8))
    }

    /// Records the read of an element's lane, and gives its component.
    pub fn read_lane(&mut self, id: ElementId, lane: u8) -> u8 {
        let element = &self.program.elements[id];
        self.phase.read[id.index()] |= 1 << lane;
        if !hlslc_dxbc::signature::is_written(element.port, self.program.profile.kind) {
            self.usage.elements[id.index()] |= 1 << lane;
        }
        (element.first_component + lane) & 3
    }

    /// An input's register, without its components.
    pub fn input(&mut self, id: ElementId, vertex: Value) -> Operand {
        let element = &self.program.elements[id];
        let phase = self.phase.kind();
        let mut operand = match (element.register, special_file(element, phase)) {
            (Some(register), _) => {
                let (file, vertices) = input_file(self.program, element, phase);
                let mut operand = Operand::new(file, &[], Selection::IDENTITY);
                if vertices.is_some() {
                    self.add_index(&mut operand, 0, vertex);
                }
                operand.push_index(register, None);
                operand
            }
            (None, Some(file @ (File::PrimitiveId | File::OutputControlPointId))) => {
                Operand::new(file, &[], Selection::Scalar)
            }
            (None, Some(file)) => Operand::new(file, &[], Selection::IDENTITY),
            (None, None) => return self.illegal_operand("an input with no register"),
        };
        operand.precision = element.precision.in_dxbc();
        operand
    }

    /// An input's register, `index` registers after that of `first`.
    pub fn indexed_input(&mut self, first: ElementId, count: u8, index: Value) -> Operand {
        let element = &self.program.elements[first];
        let Some(register) = element.register else {
            return self.illegal_operand("an input with no register");
        };
        self.phase
            .add_indexed_run(first.index()..first.index() + usize::from(count));
        let mut operand = Operand::new(File::Input, &[], Selection::IDENTITY);
        self.add_index(&mut operand, register, index);
        Operand {
            precision: element.precision.in_dxbc(),
            ..operand
        }
    }

    /// A row of an indexable temporary.
    pub fn array_row(
        &mut self,
        variable: VariableId,
        row: u32,
        index: Value,
        selection: Selection,
    ) -> Operand {
        let number = *self.phase.array_numbers[variable.index()].get_or_insert_with(|| {
            self.phase.arrays.push(variable);
            self.phase.arrays.len() as u32 - 1
        });
        let mut operand = Operand::new(File::IndexableTemp, &[number], selection);
        self.add_index(&mut operand, row, index);
        operand
    }

    /// Adds an index to `operand`: `offset`, plus `index` if that is present.
    pub fn add_index(&mut self, operand: &mut Operand, offset: u32, index: Value) {
        if index.is_none() || self.function.op(index) == Op::Undef {
            operand.push_index(offset, None);
        } else if let Some(constant) = self.function.constant(index) {
            operand.push_index(offset.wrapping_add(constant), None);
        } else {
            let register = self.scalar(index);
            operand.push_index(offset, Some(register));
        }
    }

    #[cold]
    pub fn illegal_operand(&mut self, what: &str) -> Operand {
        self.not_legal(what);
        Operand::scalar(0)
    }
}
