//! Turns homes and groups of values into operands, recording what they touch.

use hlslc_common::reflection::{RegisterClass, ResourceFlags};
use hlslc_common::signature::{Element, Port, Precision, SystemValue};
use hlslc_common::{Diag, ShaderKind};
use hlslc_dxbc::Features;
use hlslc_vsir::{
    Allocation, ElementId, InstFlags, InstId, Op, Program, ResourceId, Value, VariableId,
};

use super::code::Emitter;
use super::contents::Word;
use crate::token::{File, Operand, Selection, codes};

/// By component of a destination: the result lane that lands there.
pub(super) type Placement = [Option<u8>; 4];

/// The file of an element that has no numbered register.
pub(super) fn special_file(element: &Element, joins: bool) -> Option<File> {
    if joins && element.system_value == SystemValue::PhaseInstanceId {
        return Some(File::JoinInstanceId);
    }
    let fits = |file: File| file.is_special_output() == (element.port == Port::Output);
    codes::SPECIAL_FILES
        .iter()
        .find(|row| row.1 == element.system_value && fits(row.0))
        .map(|row| row.0)
}

/// The file through which code reads an element that has a register, and the number of vertices if it has them.
pub(super) fn input_file(
    program: &Program,
    element: &Element,
    in_patch_phase: bool,
) -> (File, Option<u32>) {
    let attributes = &program.attributes;
    match (program.profile.kind, element.port) {
        (_, Port::PatchConstant) => (File::PatchConstant, None),
        (_, Port::Output) => (File::OutputControlPoint, Some(attributes.output_vertices)),
        (ShaderKind::Hull, _) if !in_patch_phase => (File::Input, Some(attributes.input_vertices)),
        (ShaderKind::Hull | ShaderKind::Domain, _) => {
            (File::InputControlPoint, Some(attributes.input_vertices))
        }
        (ShaderKind::Geometry, _) => (File::Input, Some(attributes.input_vertices)),
        _ => (File::Input, None),
    }
}

/// The file of a resource's bank.
pub(super) fn resource_file(bank: RegisterClass) -> File {
    match bank {
        RegisterClass::Sampler => File::Sampler,
        RegisterClass::View => File::Resource,
        RegisterClass::Unordered => File::Unordered,
        RegisterClass::Shared => File::Shared,
        _ => File::ConstantBuffer,
    }
}

/// The first register of a resource. Shared memory that has none is numbered in order.
pub(super) fn first_register(program: &Program, id: ResourceId) -> u32 {
    program.resources[id].register.unwrap_or_else(|| {
        program
            .resources
            .iter()
            .take(id.index())
            .filter(|(_, resource)| resource.class == RegisterClass::Shared)
            .count() as u32
    })
}

/// An element's precision, as an operand can have it.
pub(super) fn element_precision(element: &Element) -> Precision {
    if element.precision == Precision::Partial {
        Precision::Full
    } else {
        element.precision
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
    pub fn destination_of(
        &mut self,
        id: InstId,
        lanes: impl Iterator<Item = usize>,
    ) -> (Operand, Placement) {
        let (mut operand, mut placement, mut mask) = (Operand::null(), [None; 4], 0);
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

    fn temporary(&mut self, value: Value, register: u32) -> Operand {
        let precision = self.phase.temporaries.precision(value);
        let number = self.phase.temporaries.number(register, precision);
        if precision != Precision::Full {
            self.usage.features |= Features::MINIMUM_PRECISION;
        }
        Operand {
            precision,
            ..Operand::new(File::Temp, &[number], Selection::None)
        }
    }

    fn output(&mut self, id: ElementId, lane: u8) -> Operand {
        let element = &self.program.elements[id];
        self.phase.written[id.index()] |= 1 << lane;
        self.usage.elements[id.index()] |= 1 << lane;
        let mut operand = match (element.register, special_file(element, false)) {
            (Some(register), _) => Operand::new(File::Output, &[register], Selection::None),
            (None, Some(file)) => Operand::new(file, &[], Selection::Scalar),
            (None, None) => return self.illegal_operand("an output with no register"),
        };
        operand.precision = element_precision(element);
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

    /// A source that gives `values` in order: of one component if there is one value, and otherwise of four.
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

    /// A source of four components. Where a value is absent it gives anything.
    pub fn vector(&mut self, values: [Value; 4]) -> Operand {
        let function = self.function;
        let values = values
            .map(|value| (value.is_some() && function.op(value) != Op::Undef).then_some(value));
        let Some(first) = values.into_iter().flatten().next() else {
            return Operand::vector([0; 4]);
        };
        let (id, args) = (first.inst(), function.args(first.inst()));
        let mut components = values.map(|value| value.map(|value| value.lane() as u8));

        let mut operand = match function[id].op {
            Op::Const(_) => Operand::vector(values.map(|value| {
                value
                    .and_then(|value| function.constant(value))
                    .unwrap_or(0)
            })),
            Op::Input(element) => {
                // Elements that share a register may share an operand.
                for (value, component) in values.into_iter().zip(&mut components) {
                    if let (Some(Op::Input(element)), Some(lane)) =
                        (value.map(|value| function.op(value)), component)
                    {
                        *lane = self.read_lane(element, *lane);
                    }
                }
                self.input(element, args[0])
            }
            Op::IndexedInput { first, count } => {
                components = components.map(|lane| lane.map(|lane| self.read_lane(first, lane)));
                self.indexed_input(first, count, args[0])
            }
            Op::Uniform { resource, row } => {
                let operand = self.uniform(id, resource, row);
                let precision = self.read_constants(resource, row, components);
                Operand {
                    precision: if operand.relative.is_empty() {
                        precision
                    } else {
                        Precision::Full
                    },
                    ..operand
                }
            }
            Op::Table { variable, row } => {
                let mut operand = Operand::new(File::ImmediateBuffer, &[], Selection::IDENTITY);
                let origin = self.usage.tables.origin(variable);
                components = components.map(|lane| lane.map(|lane| origin.component + lane));
                self.add_index(&mut operand, origin.row.wrapping_add(row), args[0]);
                operand
            }
            _ => {
                let Allocation::Temp { register, .. } = function.allocation(first) else {
                    return self.illegal_operand("a value with no register");
                };
                for (value, component) in values.into_iter().zip(&mut components) {
                    match value.map(|value| function.allocation(value)) {
                        Some(Allocation::Temp {
                            register: its,
                            component: found,
                        }) if its == register => *component = Some(found),
                        Some(_) => return self.illegal_operand("an operand in several registers"),
                        None => {}
                    }
                }
                self.temporary(first, register)
            }
        };
        if !operand.file.is_immediate() && operand.selection != Selection::Scalar {
            operand.selection = swizzle(components);
        }
        (operand.negate, operand.absolute) = (first.is_negated(), first.is_absolute());
        operand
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
        let joins = self.phase.patch.is_some_and(|patch| patch.joins);
        let mut operand = match (element.register, special_file(element, joins)) {
            (Some(register), _) => {
                let (file, vertices) =
                    input_file(self.program, element, self.phase.patch.is_some());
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
        operand.precision = element_precision(element);
        operand
    }

    /// An input's register, `index` registers after that of `first`.
    pub fn indexed_input(&mut self, first: ElementId, count: u8, index: Value) -> Operand {
        let element = &self.program.elements[first];
        let Some(register) = element.register else {
            return self.illegal_operand("an input with no register");
        };
        self.phase
            .index(first.index()..first.index() + usize::from(count));
        let mut operand = Operand::new(File::Input, &[], Selection::IDENTITY);
        self.add_index(&mut operand, register, index);
        Operand {
            precision: element_precision(element),
            ..operand
        }
    }

    /// Records the features that the types of some constants need, and gives their precision if they have just one.
    fn read_constants(
        &mut self,
        resource: ResourceId,
        row: u32,
        components: [Option<u8>; 4],
    ) -> Precision {
        if self.usage.resources[resource.index()]
            .possible_features
            .is_empty()
        {
            return Precision::Full;
        }
        let mut shared = None;
        for component in components.into_iter().flatten() {
            let offset = row.wrapping_mul(16).wrapping_add(4 * u32::from(component));
            let Some(word) = Word::at(&self.program.resources[resource], offset) else {
                return Precision::Full;
            };
            self.usage.features |= word.features();
            shared = Some(if shared.is_none_or(|known| known == word.precision()) {
                word.precision()
            } else {
                Precision::Full
            });
        }
        shared.unwrap_or_default()
    }

    fn uniform(&mut self, id: InstId, resource: ResourceId, row: u32) -> Operand {
        if self.program.resources[resource].class != RegisterClass::ConstantBuffer {
            return self.illegal_operand("a uniform outside a constant buffer");
        }
        let args = self.function.args(id);
        if let Some(linkage) = self
            .program
            .linkage
            .as_ref()
            .filter(|linkage| linkage.pointers == resource)
        {
            return self
                .this(linkage, row, args[0])
                .unwrap_or_else(|| self.illegal_operand("an interface with no slot"));
        }
        let mut operand = self.resource(id, resource, args[1]);
        self.add_index(&mut operand, row, args[0]);
        let (last, used) = (
            usize::from(operand.dimensions) - 1,
            &mut self.usage.resources[resource.index()],
        );
        // FXC counts a computed choice among an array of buffers too.
        if !operand.relative.is_empty() {
            used.has_dynamic_rows = true;
        } else {
            used.rows = used.rows.max(operand.values[last].saturating_add(1));
        }
        operand
    }

    /// The register of a handle, without components, and its resource.
    pub fn handle(&mut self, value: Value) -> (Operand, Option<ResourceId>) {
        let (operand, resource) = self.counter_handle(value);
        let is_ordered = |id: ResourceId| {
            self.program.resources[id]
                .flags
                .contains(ResourceFlags::RASTERIZER_ORDERED)
        };
        if resource.is_some_and(is_ordered) {
            self.usage.features |= Features::RASTERIZER_ORDERED_VIEWS;
        }
        (operand, resource)
    }

    /// The same for an instruction that touches only a hidden counter, which is not rasterizer ordered.
    pub fn counter_handle(&mut self, value: Value) -> (Operand, Option<ResourceId>) {
        if let Some(Op::Resource(resource)) = value.is_some().then(|| self.function.op(value)) {
            return (
                self.resource(value.inst(), resource, self.function.args(value.inst())[0]),
                Some(resource),
            );
        }
        self.error(
            Diag::IndexNotLiteral,
            "the resource that this uses must be known when the shader is compiled",
        );
        (Operand::null(), None)
    }

    fn resource(&mut self, id: InstId, resource_id: ResourceId, array_index: Value) -> Operand {
        let resource = &self.program.resources[resource_id];
        let mut operand = Operand::new(resource_file(resource.class), &[], Selection::None);
        if self
            .program
            .linkage
            .as_ref()
            .is_some_and(|linkage| linkage.is_member(resource_id))
        {
            self.add_index(&mut operand, 0, array_index);
            return operand;
        } else if resource.register.is_none() && resource.class != RegisterClass::Shared {
            return self.illegal_operand("a resource with no register");
        }
        let register = first_register(self.program, resource_id);
        let has_ranges =
            self.program.profile.at_least(5, 1) && resource.class != RegisterClass::Shared;
        if has_ranges {
            operand.push_index(resource.range_id, None);
        }
        self.add_index(&mut operand, register, array_index);
        let is_dynamic = !operand.relative.is_empty();
        operand.non_uniform =
            is_dynamic && self.function[id].flags.contains(InstFlags::NON_UNIFORM);
        if is_dynamic && !has_ranges {
            self.error(
                Diag::IndexNotLiteral,
                format!(
                    "before shader model 5.1, an index into '{}' must be a literal",
                    resource.name
                ),
            );
        }

        let element = if has_ranges {
            0
        } else {
            operand.values[0].wrapping_sub(register)
        };
        let elements = &mut self.usage.resources[resource_id.index()].elements;
        if let Err(position) = elements.binary_search(&element) {
            elements.insert(position, element);
        }
        operand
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
    fn illegal_operand(&mut self, what: &str) -> Operand {
        self.not_legal(what);
        Operand::scalar(0)
    }
}
