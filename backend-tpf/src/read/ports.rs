//! Input and output registers. Each becomes an element of its own, and a computed one a choice
//! among them.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Name, ShaderKind};
use hlslc_dxbc::{Container, signature};
use hlslc_vsir::{ElementId, Hint, Op, Program, Type, Value};

use super::operands::{Lanes, components};
use super::{Reader, Result};
use crate::token::{File, Operand};

pub(super) const REGISTERS: u32 = 32;

#[derive(Clone, Copy, Default)]
struct Register {
    /// Made when the code first names the register.
    element: Option<ElementId>,
    is_in_signature: bool,
    has_integers: bool,
    /// The components that the signature says are used.
    used: u8,
}

/// The registers of the inputs, the patch constants and each stream of outputs.
pub(super) struct Ports {
    /// By [`file_of`].
    files: [[Register; REGISTERS as usize]; 6],
    /// By port: the registers that `dcl_indexrange` lets an index reach.
    indexed: [u32; 3],
}

fn file_of(port: Port, stream: u8) -> usize {
    match port {
        Port::Input => 0,
        Port::PatchConstant => 1,
        Port::Output => 2 + usize::from(stream),
    }
}

impl Ports {
    /// Gives `program` the elements of the signatures.
    pub fn new(container: &Container<'_>, program: &mut Program) -> Result<Self> {
        let mut ports = Self {
            files: Default::default(),
            indexed: [0; 3],
        };
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            let Some(chunk) = container.find_any(signature::tags(port)) else {
                continue;
            };
            for element in
                signature::read(container, port, program.profile.kind)?.unwrap_or_default()
            {
                if let Some(number) = element.register {
                    let too_high = || {
                        chunk.damage(
                            0,
                            format_args!("the register of {} is too high", element.semantic),
                        )
                    };
                    let file = &mut ports.files[file_of(port, element.stream)];
                    let register = file.get_mut(number as usize).ok_or_else(too_high)?;
                    register.is_in_signature = true;
                    register.has_integers |= element.component_type != ComponentType::Float;
                    register.used |= element.used << element.first_component;
                }
                program.elements.alloc(element);
            }
        }
        Ok(ports)
    }

    pub fn declare_range(&mut self, first: &Operand, count: u32) {
        let start = first.indices().last().copied().unwrap_or(0);
        let registers = (start..start.saturating_add(count).min(REGISTERS))
            .fold(0, |all, register| all | 1 << register);
        match first.file {
            File::Input | File::InputControlPoint => {
                self.indexed[Port::Input as usize] |= registers
            }
            File::OutputControlPoint => self.indexed[Port::Output as usize] |= registers,
            File::PatchConstant => self.indexed[Port::PatchConstant as usize] |= registers,
            // `o` is either, by the phase.
            _ => {
                self.indexed[Port::Output as usize] |= registers;
                self.indexed[Port::PatchConstant as usize] |= registers;
            }
        }
    }

    /// The registers that a computed index may name.
    fn reachable(&self, port: Port) -> impl Iterator<Item = u32> + use<> {
        let indexed = self.indexed[port as usize];
        (0..REGISTERS).filter(move |register| indexed == 0 || indexed >> register & 1 != 0)
    }
}

impl Reader<'_> {
    pub(super) fn interpolate_as(&mut self, operand: &Operand, interpolation: Interpolation) {
        for (_, element) in self.interface.program.elements.iter_mut() {
            // Undeclared elements get it too, since a register has one mode.
            if (element.port, element.register) == (Port::Input, Some(operand.values[0]))
                && (element.interpolation == Interpolation::None
                    || operand.selection.mask() & signature::mask(element) != 0)
            {
                element.interpolation = interpolation;
            }
        }
    }

    /// The element that stands for a register, and the type of its lanes. A register that no
    /// signature has holds nothing.
    fn register_element(
        &mut self,
        port: Port,
        stream: u8,
        number: u32,
    ) -> Option<(ElementId, Type)> {
        let register = self.interface.ports.files[file_of(port, stream)].get_mut(number as usize);
        let register = register.filter(|register| register.is_in_signature)?;
        let (ty, component_type) = if register.has_integers {
            (Type::Int, ComponentType::Uint)
        } else {
            (Type::Float, ComponentType::Float)
        };
        let id = *register.element.get_or_insert_with(|| {
            self.interface.program.elements.alloc(Element {
                port,
                semantic: Name::new_static(["v", "o", "pc"][port as usize]),
                index: number,
                system_value: SystemValue::Register,
                component_type,
                register: Some(number),
                lanes: 4,
                stream,
                ..Element::default()
            })
        });
        Some((id, ty))
    }

    /// The components in `mask` of an input register.
    pub(super) fn input(&mut self, operand: &Operand, mask: u8) -> Result<Lanes> {
        let kind = self.interface.program.profile.kind;
        let (port, has_vertices) = match (operand.file, kind) {
            (File::Input, ShaderKind::Vertex | ShaderKind::Pixel) => (Port::Input, false),
            (
                File::Input | File::InputControlPoint,
                ShaderKind::Geometry | ShaderKind::Hull | ShaderKind::Domain,
            ) => (Port::Input, true),
            (File::OutputControlPoint, ShaderKind::Hull) if self.is_patch_phase => {
                (Port::Output, true)
            }
            (File::PatchConstant, _) if self.is_patch_phase || kind == ShaderKind::Domain => {
                (Port::PatchConstant, false)
            }
            (file, _) => return self.system_input(file, mask),
        };
        let vertex = if has_vertices {
            self.index(operand, 0)?
        } else {
            Value::NONE
        };
        let lanes = (mask | 1).ilog2() as usize + 1;
        self.read_register(port, operand, has_vertices.into(), mask, |this, id, ty| {
            this.out.emit(Op::Input(id), ty, lanes, &[vertex])
        })
    }

    /// The components in `mask` of what `read` gives for the register that index `dimension` of
    /// `operand` names.
    pub(super) fn read_register(
        &mut self,
        port: Port,
        operand: &Operand,
        dimension: usize,
        mask: u8,
        read: impl Fn(&mut Self, ElementId, Type) -> Lanes,
    ) -> Result<Lanes> {
        let read = |this: &mut Self, number| {
            this.register_element(port, 0, number)
                .map(|(id, ty)| read(this, id, ty))
        };
        let (number, computed) = self.split_index(operand, dimension)?;
        let mut chosen: Option<Lanes> = None;
        if computed.is_none() {
            chosen = read(self, number);
        } else {
            self.spend(REGISTERS as usize)?;
            for register in self.interface.ports.reachable(port) {
                let Some(lanes) = read(self, register) else {
                    continue;
                };
                // The first register serves for any index that names no other.
                let Some(others) = chosen else {
                    chosen = Some(lanes);
                    continue;
                };
                let is_named = self.equals(computed, register.wrapping_sub(number));
                let select =
                    |this: &mut Self, at: usize| this.select(is_named, lanes[at], others[at]);
                chosen = Some(self.per_component(mask, select));
            }
        }
        Ok(chosen.unwrap_or_else(|| [self.out.int(0); 4]))
    }

    pub(super) fn equals(&mut self, value: Value, constant: u32) -> Value {
        let constant = self.out.int(constant);
        self.out.alu(Alu::IEq, &[value, constant])
    }

    /// Writes the lanes that are present to an output register.
    pub(super) fn output(&mut self, operand: &Operand, lanes: Lanes) -> Result {
        if operand.file != File::Output {
            return self.system_output(operand.file, lanes[0]);
        }
        let port = if self.is_patch_phase {
            Port::PatchConstant
        } else {
            Port::Output
        };
        let is_geometry = self.interface.program.profile.kind == ShaderKind::Geometry;
        let (number, computed) = self.split_index(operand, 0)?;
        if computed.is_none() {
            let register = self.in_range(number, 0..=REGISTERS - 1, "output register")?;
            if is_geometry {
                self.hold(register, lanes, None)
            } else {
                self.store_register(port, 0, register, lanes)
            }
            return Ok(());
        }
        self.spend(REGISTERS as usize)?;
        for register in self.interface.ports.reachable(port) {
            let is_named = self.equals(computed, register.wrapping_sub(number));
            if is_geometry {
                self.hold(register, lanes, Some(is_named));
            } else if self.register_element(port, 0, register).is_some() {
                // No temporary is touched inside, so nothing has to be flushed.
                self.out.begin_if(is_named, Hint::None);
                self.store_register(port, 0, register, lanes);
                self.out.end_if();
            }
        }
        Ok(())
    }

    fn store_register(&mut self, port: Port, stream: u8, register: u32, mut lanes: Lanes) {
        let Some((id, ty)) = self.register_element(port, stream, register) else {
            return;
        };
        for lane in lanes.iter_mut().filter(|lane| lane.is_some()) {
            *lane = self.out.recast(*lane, ty);
        }
        self.out.place(Op::Output(id), Type::Int, 0, &lanes);
    }

    /// A geometry shader's streams share registers, so values are held until an `emit` says whose
    /// they are.
    fn hold(&mut self, register: u32, lanes: Lanes, condition: Option<Value>) {
        let held = self.registers.temps + register;
        for at in components(0xf).filter(|&at| lanes[at].is_some()) {
            let lane = condition.map_or(lanes[at], |condition| {
                let old = self.temporary(held, at, None);
                self.select(condition, lanes[at], old)
            });
            self.registers.set(held, at, lane);
        }
    }

    pub(super) fn emit_vertex(&mut self, stream: u8) -> Result {
        for register in 0..REGISTERS {
            let used =
                self.interface.ports.files[file_of(Port::Output, stream)][register as usize].used;
            if used != 0 {
                self.spend(1)?;
                let lanes = self.per_component(used, |this, at| {
                    this.temporary(this.registers.temps + register, at, None)
                });
                self.store_register(Port::Output, stream, register, lanes);
            }
        }
        self.out.effect(Op::Emit(stream), &[]);
        Ok(())
    }
}
