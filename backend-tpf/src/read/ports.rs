//! Input and output registers against the elements of the signatures.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{ComponentType, Domain, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Name, ShaderKind};
use hlslc_dxbc::{Container, signature};
use hlslc_vsir::{ElementId, Hint, Op, Program, Type, Value};

use super::operands::{Lanes, components};
use super::registers::recast;
use super::{Reader, Result};
use crate::token::{File, Operand, codes};

pub(super) const REGISTERS: u32 = 32;

/// Which element holds each component of each register.
pub(super) struct Ports {
    /// By port, register and component. Of a geometry shader's outputs, only one stream's are here.
    elements: Vec<[Option<ElementId>; 4]>,
    /// By port: the registers that `dcl_indexrange` lets an index reach.
    indexed: [u32; 3],
}

impl Ports {
    pub fn new(container: &Container<'_>, program: &mut Program) -> Result<Self> {
        let mut ports = Self { elements: vec![[None; 4]; 3 * REGISTERS as usize], indexed: [0; 3] };
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            let Some(chunk) = container.find_any(signature::tags(port)) else { continue };
            for element in signature::read(container, port, program.profile.kind)?.unwrap_or_default() {
                if element.register.is_some_and(|register| register >= REGISTERS) {
                    return Err(chunk.damage(0, format_args!("the register of {} is too high", element.semantic)));
                }
                let (register, mask) = (element.register, signature::mask(&element));
                let id = program.elements.alloc(element);
                let Some(register) = register else { continue };
                for component in components(mask) {
                    ports.elements[port as usize * REGISTERS as usize + register as usize][component] = Some(id);
                }
            }
        }
        Ok(ports)
    }

    pub fn declare_range(&mut self, first: &Operand, count: u32) {
        let start = first.indices().last().copied().unwrap_or(0);
        let registers =
            (start..start.saturating_add(count).min(REGISTERS)).fold(0, |all, register| all | 1 << register);
        match first.file {
            File::Input | File::InputControlPoint => self.indexed[Port::Input as usize] |= registers,
            File::OutputControlPoint => self.indexed[Port::Output as usize] |= registers,
            File::PatchConstant => self.indexed[Port::PatchConstant as usize] |= registers,
            _ => [Port::Output, Port::PatchConstant].iter().for_each(|&port| self.indexed[port as usize] |= registers),
        }
    }

    pub fn element(&self, port: Port, register: u32, component: usize) -> Option<ElementId> {
        (register < REGISTERS)
            .then(|| self.elements[port as usize * REGISTERS as usize + register as usize][component])?
    }

    /// The registers that a computed index may name.
    pub fn reachable(&self, port: Port) -> impl Iterator<Item = u32> + use<> {
        let indexed = self.indexed[port as usize];
        (0..REGISTERS).filter(move |register| indexed == 0 || indexed >> register & 1 != 0)
    }
}

pub(super) fn type_of(element: &Element) -> Type {
    if element.component_type == ComponentType::Float { Type::Float } else { Type::Int }
}

fn semantic_of(value: SystemValue) -> &'static str {
    match value {
        SystemValue::DispatchThreadId => "SV_DispatchThreadID",
        SystemValue::GroupId => "SV_GroupID",
        SystemValue::GroupThreadId => "SV_GroupThreadID",
        SystemValue::GroupIndex => "SV_GroupIndex",
        SystemValue::DomainLocation => "SV_DomainLocation",
        SystemValue::OutputControlPointId => "SV_OutputControlPointID",
        SystemValue::GeometryInstanceId => "SV_GSInstanceID",
        SystemValue::PrimitiveId => "SV_PrimitiveID",
        SystemValue::Coverage => "SV_Coverage",
        SystemValue::InnerCoverage => "SV_InnerCoverage",
        _ => "PhaseInstanceID",
    }
}

/// Whether shaders of `kind` have a file that holds one system value.
fn has_file(kind: ShaderKind, file: File) -> bool {
    match file {
        File::ThreadId | File::GroupId | File::GroupThreadId | File::GroupIndex => kind == ShaderKind::Compute,
        File::OutputControlPointId | File::ForkInstanceId | File::JoinInstanceId => kind == ShaderKind::Hull,
        File::DomainPoint => kind == ShaderKind::Domain,
        File::GeometryInstanceId => kind == ShaderKind::Geometry,
        File::PrimitiveId => matches!(kind, ShaderKind::Geometry | ShaderKind::Hull | ShaderKind::Domain),
        _ => kind == ShaderKind::Pixel,
    }
}

impl Reader<'_> {
    pub(super) fn interpolate_as(&mut self, operand: &Operand, interpolation: Interpolation) {
        // Undeclared elements get it too, since a register has one mode.
        for component in 0..4 {
            let Some(id) = self.interface.ports.element(Port::Input, operand.values[0], component) else { continue };
            let element = &mut self.interface.program.elements[id];
            if element.interpolation == Interpolation::None || operand.selection.mask() >> component & 1 != 0 {
                element.interpolation = interpolation;
            }
        }
    }

    /// The element of a file that holds one system value. Inputs that no signature lists are made on first use.
    fn special(&mut self, file: File, port: Port) -> Result<ElementId> {
        let program = &mut self.interface.program;
        let is_valid = has_file(program.profile.kind, file) && file.is_special_output() == (port == Port::Output);
        let row = codes::SPECIAL_FILES.iter().find(|row| row.0 == file && is_valid);
        let Some(&(_, system_value, mut lanes)) = row else {
            return Err(self.damage(format!("the {} register cannot be used here", file.name())));
        };
        let is_it =
            |element: &Element| (element.port, element.system_value, element.register) == (port, system_value, None);
        if let Some((id, _)) = program.elements.iter().find(|(_, element)| is_it(element)) {
            return Ok(id);
        } else if port == Port::Output {
            return Err(self.damage(format!("{} is not in the output signature", file.name())));
        }
        let is_location = system_value == SystemValue::DomainLocation;
        lanes -= u8::from(is_location && program.attributes.domain != Domain::Triangle);
        Ok(program.elements.alloc(Element {
            semantic: Name::new_static(semantic_of(system_value)),
            system_value,
            component_type: if is_location { ComponentType::Float } else { ComponentType::Uint },
            lanes,
            used: (1 << lanes) - 1,
            ..Element::default()
        }))
    }

    /// A component of an element's register; zero if the element does not have it.
    fn input_lane(&mut self, id: Option<ElementId>, vertex: Value, component: usize) -> Value {
        let Some(id) = id else { return self.builder.int(0) };
        let element = &self.interface.program.elements[id];
        match component.checked_sub(element.first_component.into()).filter(|&lane| lane < element.lanes.into()) {
            Some(lane) => self.builder.emit(Op::Input(id), type_of(element), element.lanes.into(), &[vertex])[lane],
            None => self.builder.int(0),
        }
    }

    /// The components in `mask` of an input register.
    pub(super) fn input(&mut self, operand: &Operand, mask: u8) -> Result<Lanes> {
        let kind = self.interface.program.profile.kind;
        let (port, has_vertices) = match (operand.file, kind) {
            (File::Input, ShaderKind::Vertex | ShaderKind::Pixel) => (Port::Input, false),
            (File::Input | File::InputControlPoint, ShaderKind::Geometry | ShaderKind::Hull | ShaderKind::Domain) => {
                (Port::Input, true)
            }
            (File::OutputControlPoint, ShaderKind::Hull) if self.is_patch_phase => (Port::Output, true),
            (File::PatchConstant, _) if self.is_patch_phase || kind == ShaderKind::Domain => {
                (Port::PatchConstant, false)
            }
            (file, _) => {
                let id = self.special(file, Port::Input)?;
                let is_scalar = self.interface.program.elements[id].lanes == 1;
                return Ok(
                    self.each(mask, |this, at| this.input_lane(Some(id), Value::NONE, if is_scalar { 0 } else { at }))
                );
            }
        };
        let vertex = if has_vertices { self.index(operand, 0)? } else { Value::NONE };
        let index = self.index(operand, has_vertices.into())?;
        let lane_of = |this: &mut Self, register, at| {
            this.input_lane(this.interface.ports.element(port, register, at), vertex, at)
        };
        if let Some(register) = self.builder.function().constant(index) {
            return Ok(self.each(mask, |this, at| lane_of(this, register, at)));
        }
        self.spend(REGISTERS as usize)?;
        Ok(self.each(mask, |this, at| {
            let mut chosen = None;
            for register in this.interface.ports.reachable(port) {
                if this.interface.ports.element(port, register, at).is_some() {
                    let lane = lane_of(this, register, at);
                    chosen = Some(chosen.map_or(lane, |other| {
                        let is_named = this.equals(index, register);
                        this.select(is_named, lane, other)
                    }));
                }
            }
            chosen.unwrap_or_else(|| this.builder.int(0))
        }))
    }

    pub(super) fn equals(&mut self, value: Value, constant: u32) -> Value {
        let constant = self.builder.int(constant);
        self.builder.alu(Alu::IEq, &[value, constant])
    }

    /// Writes the lanes that are present to an output register.
    pub(super) fn output(&mut self, operand: &Operand, lanes: Lanes) -> Result {
        if operand.file != File::Output {
            let id = self.special(operand.file, Port::Output)?;
            self.store_element(id, [lanes[0], Value::NONE, Value::NONE, Value::NONE]);
            return Ok(());
        }
        let port = if self.is_patch_phase { Port::PatchConstant } else { Port::Output };
        let is_geometry = self.interface.program.profile.kind == ShaderKind::Geometry;
        let index = self.index(operand, 0)?;
        if let Some(register) = self.builder.function().constant(index) {
            let register = self.in_range(register, 0..=REGISTERS - 1, "output register")?;
            let always = self.builder.boolean(true);
            if is_geometry {
                self.hold(register, lanes, always)
            } else {
                self.store_register(port, register, lanes)
            }
            return Ok(());
        }
        self.spend(REGISTERS as usize)?;
        for register in self.interface.ports.reachable(port) {
            let is_named = self.equals(index, register);
            if is_geometry {
                self.hold(register, lanes, is_named);
            } else if (0..4).any(|at| lanes[at].is_some() && self.interface.ports.element(port, register, at).is_some())
            {
                // No temporary changes inside, so nothing has to be flushed.
                self.builder.begin_if(is_named, Hint::None);
                self.store_register(port, register, lanes);
                self.builder.end_if();
            }
        }
        Ok(())
    }

    fn store_register(&mut self, port: Port, register: u32, lanes: Lanes) {
        let mut stored = None;
        for component in (0..4).filter(|&component| lanes[component].is_some()) {
            let id = self.interface.ports.element(port, register, component);
            if let Some(id) = id.filter(|_| id != stored) {
                self.store_element(id, lanes);
            }
            stored = id;
        }
    }

    /// Stores the components of `lanes` that belong to an element.
    fn store_element(&mut self, id: ElementId, lanes: Lanes) {
        let element = &self.interface.program.elements[id];
        let mut args = [Value::NONE; 4];
        let own = lanes.into_iter().skip(element.first_component.into()).take(element.lanes.into());
        for (arg, lane) in args.iter_mut().zip(own).filter(|(_, lane)| lane.is_some()) {
            *arg = recast(&mut self.builder, lane, type_of(element));
        }
        if args.iter().any(|arg| arg.is_some()) {
            self.builder.effect(Op::Output(id), &args);
        }
    }

    /// A geometry shader's streams share registers, so values are held until an `emit` says whose they are.
    fn hold(&mut self, register: u32, lanes: Lanes, condition: Value) {
        let held = self.registers.temps + register;
        for (component, mut lane) in (0..).zip(lanes).filter(|(_, lane)| lane.is_some()) {
            if self.builder.function().constant(condition).is_none() {
                let old = self.registers.get(&mut self.builder, held, component);
                lane = self.select(condition, lane, old);
            }
            self.registers.set(held, component, lane);
        }
    }

    pub(super) fn emit_vertex(&mut self, stream: u8) -> Result {
        self.spend(self.interface.program.elements.len())?;
        for id in (0..self.interface.program.elements.len()).map(ElementId::new) {
            let element = &self.interface.program.elements[id];
            let (Port::Output, true, Some(register)) = (element.port, element.stream == stream, element.register)
            else {
                continue;
            };
            let (held, mask) = (self.registers.temps + register, element.used << element.first_component);
            let lanes = self.each(mask, |this, at| this.registers.get(&mut this.builder, held, at as u8));
            self.store_element(id, lanes);
        }
        self.builder.effect(Op::Emit(stream), &[]);
        Ok(())
    }
}
