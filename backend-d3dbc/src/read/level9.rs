//! The interface of `level_9` code: its mappings lead back to the bindings and signatures of shader
//! model 4.

use hlslc_common::abilities::{component_of, level9_varying};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{RegisterClass, ResourceFlags, Shape};
use hlslc_common::signature::{ComponentType, Element, Port, SystemValue};
use hlslc_vsir::{ElementId, Op, Program, ResourceId, Type, Value};

use super::{Interface, Lanes, Output, Texture};
use crate::instruction::{File, Register};
use crate::level9::{CLIP_PLANES, Conversion, Mappings, ScalarMapping};

pub(super) struct Mapped {
    pub mappings: Mappings,
    pub is_pixel: bool,
}

/// The resource that is bound at a register, and the register's position in it.
fn bound(program: &Program, class: RegisterClass, register: u32) -> Option<(ResourceId, u32)> {
    let mut candidates = program.resources.iter().filter(|(_, it)| it.class == class);
    candidates.find_map(|(id, resource)| {
        let position = register.checked_sub(resource.register?)?;
        (position < resource.count.max(1)).then_some((id, position))
    })
}

/// Reads a row of the constant buffer in the register `buffer`.
fn row(out: &mut Output, buffer: u16, row: u16, ty: Type, index: Value) -> Option<Lanes> {
    let (resource, _) = bound(&out.program, RegisterClass::ConstantBuffer, buffer.into())?;
    Some(out.builder.emit(
        Op::Uniform {
            resource,
            row: row.into(),
        },
        ty,
        4,
        &[index, Value::NONE],
    ))
}

/// Reads the word that `list` maps to the `b` or `i` register `number`.
fn scalar(out: &mut Output, list: &[ScalarMapping], number: u16) -> Option<Value> {
    let mapping = list.iter().find(|mapping| mapping.target == number)?;
    let words = row(out, mapping.buffer, mapping.row, Type::Int, Value::NONE)?;
    Some(words[usize::from(mapping.component)])
}

fn handle(out: &mut Output, class: RegisterClass, register: u8) -> Option<(ResourceId, Value)> {
    let (id, position) = bound(&out.program, class, register.into())?;
    let index = if out.program.resources[id].count > 1 {
        out.builder.int(position)
    } else {
        Value::NONE
    };
    Some((
        id,
        out.builder
            .emit(Op::Resource(id), Type::Handle, 1, &[index])[0],
    ))
}

impl Mapped {
    /// The elements that a Direct3D 9 register holds.
    fn elements(
        &self,
        program: &Program,
        port: Port,
        register: Register,
    ) -> Vec<(ElementId, Element)> {
        let of_port = || {
            program
                .elements
                .iter()
                .filter(move |(_, element)| element.port == port)
        };
        let position = of_port()
            .find(|(_, it)| it.system_value == SystemValue::Position)
            .and_then(|(_, it)| it.register);
        let number = Some(u32::from(register.number));
        let holds = |it: &Element| match (register.file, it.system_value) {
            (File::Rasteriser, SystemValue::Position) => register.number == 0,
            (File::Depth, SystemValue::Depth) => true,
            (File::Colour, SystemValue::Target) => it.register == number,
            (File::Input, _) => !self.is_pixel && it.register == number,
            (File::Texture | File::Output, SystemValue::None) => {
                it.register.map(|at| level9_varying(at, position)) == number
            }
            _ => false,
        };
        let fits = |it: &Element| it.first_component.saturating_add(it.lanes) <= 4;
        of_port()
            .filter(|(_, it)| holds(it) && fits(it))
            .map(|(id, it)| (id, it.clone()))
            .collect()
    }

    /// The runtime clips against the mapped planes, which model 4 does through distances.
    fn clip_distances(&self, out: &mut Output, position: Lanes) -> Option<()> {
        let is_distance =
            |it: &Element| it.port == Port::Output && it.system_value == SystemValue::ClipDistance;
        let elements = out
            .program
            .elements
            .iter()
            .filter(|(_, it)| is_distance(it));
        let lanes: Vec<_> = elements
            .flat_map(|(id, it)| (0..it.lanes.min(4)).map(move |lane| (id, lane)))
            .collect();
        for mapping in &self.mappings.rows {
            let Some(plane) = mapping.target.checked_sub(CLIP_PLANES) else {
                continue;
            };
            let (element, lane) = *lanes.get(usize::from(plane))?;
            let plane = row(
                out,
                mapping.buffer,
                mapping.first_row,
                Type::Float,
                Value::NONE,
            )?;
            let mut stored = [Value::NONE; 4];
            stored[usize::from(lane)] = out.builder.dot(&position, &plane);
            out.builder.effect(Op::Output(element), &stored);
        }
        Some(())
    }
}

impl Interface for Mapped {
    fn input(&mut self, out: &mut Output, register: Register) -> Option<Lanes> {
        let mut lanes = [out.builder.float(0.0); 4];
        for (id, element) in self.elements(&out.program, Port::Input, register) {
            let (ty, conversion) = match element.component_type {
                ComponentType::Sint => (Type::Int, Some(Alu::IToF)),
                ComponentType::Uint => (Type::Int, Some(Alu::UToF)),
                _ => (Type::Float, None),
            };
            let values = out.input(id, ty);
            for (lane, value) in (0..element.lanes).zip(values) {
                lanes[usize::from(component_of(&element, lane))] =
                    conversion.map_or(value, |op| out.builder.alu(op, &[value]));
            }
        }
        Some(lanes)
    }

    fn constant(&mut self, out: &mut Output, number: u16, index: Value) -> Option<Lanes> {
        let zero = out.builder.float(0.0);
        let one = out.builder.float(1.0);
        if self.mappings.position_offset == Some(number) {
            return Some([zero; 4]);
        }
        let within = |target: u16, rows: u16| number.checked_sub(target).filter(|&at| at < rows);
        let (mapping, at) = self
            .mappings
            .rows
            .iter()
            .find_map(|it| Some((it, within(it.target, it.rows)?)))?;
        let first = mapping.first_row.checked_add(at)?;
        let floats = row(out, mapping.buffer, first, Type::Float, index)?;
        let words = row(out, mapping.buffer, first, Type::Int, index)?;
        Some(std::array::from_fn(|place| {
            match mapping.conversions[place] {
                Conversion::Float => floats[place],
                Conversion::Int => out.builder.alu(Alu::IToF, &[words[place]]),
                Conversion::Uint => out.builder.alu(Alu::UToF, &[words[place]]),
                Conversion::Bool => {
                    let condition = out.builder.bitcast(words[place], Type::Bool);
                    out.builder.alu(Alu::Select, &[condition, one, zero])
                }
            }
        }))
    }

    fn integer(&mut self, out: &mut Output, number: u16) -> Option<Lanes> {
        Some([
            scalar(out, &self.mappings.loops, number)?,
            out.builder.int(0),
            out.builder.int(1),
            out.builder.int(0),
        ])
    }

    fn boolean(&mut self, out: &mut Output, number: u16) -> Option<Value> {
        let word = scalar(out, &self.mappings.booleans, number)?;
        Some(out.builder.bitcast(word, Type::Bool))
    }

    fn texture(&mut self, out: &mut Output, number: u16, _: Shape) -> Option<Texture> {
        let mapping = self
            .mappings
            .samplers
            .iter()
            .find(|mapping| u16::from(mapping.target) == number)?;
        let (view, resource) = handle(out, RegisterClass::View, mapping.texture)?;
        let (state, sampler) = handle(out, RegisterClass::Sampler, mapping.sampler)?;
        let compares = out.program.resources[state]
            .flags
            .contains(ResourceFlags::COMPARISON);
        let shape = out.program.resources[view].shape;
        let is_plain = matches!(
            shape,
            Shape::Texture1D | Shape::Texture2D | Shape::Texture3D | Shape::Cube
        );
        is_plain.then_some(Texture {
            resource,
            sampler,
            shape,
            compares,
        })
    }

    fn output(&mut self, out: &mut Output, register: Register, lanes: Lanes) -> Option<()> {
        for (id, element) in self.elements(&out.program, Port::Output, register) {
            let mut stored = [Value::NONE; 4];
            let held =
                (0..element.lanes).map(|lane| lanes[usize::from(component_of(&element, lane))]);
            for (lane, value) in stored
                .iter_mut()
                .zip(held)
                .filter(|(_, value)| value.is_some())
            {
                *lane = match element.component_type {
                    ComponentType::Sint => out.builder.alu(Alu::FToI, &[value]),
                    ComponentType::Uint => out.builder.alu(Alu::FToU, &[value]),
                    _ => value,
                };
            }
            if stored != [Value::NONE; 4] {
                out.builder.effect(Op::Output(id), &stored);
            }
        }
        if register.file == File::Rasteriser && lanes.iter().all(|lane| lane.is_some()) {
            self.clip_distances(out, lanes)?;
        }
        Some(())
    }
}
