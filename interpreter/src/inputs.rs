//! Reads uniforms and the elements of signatures.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::TRUE;
use hlslc_common::reflection::{RegisterClass, Resource};
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{ElementId, ResourceId, Type};

use super::environment::{InputSite, View};
use super::machine::{GARBAGE_CYCLE, Machine, garbage};
use super::runtime;
use super::thread::Thread;

impl Machine<'_> {
    pub fn uniform(&mut self, id: ResourceId, index: u32, row: u32, ty: Type) -> [u32; 4] {
        if let Some(&lanes) = self.uniforms.get(&(id, index, row, ty)) {
            return lanes;
        }
        let view = View::new(&self.program.resources[id], index);
        if self.settings.traces_resources
            && let Some((original, row)) = runtime::original_row(self.program, view.resource, row)
        {
            return self.uniform(original, index, row, ty);
        }
        let is_bool = ty == Type::Bool || view.resource.class == RegisterClass::LegacyBool;
        let lanes = std::array::from_fn(|lane| {
            let preset = self.preset(view.resource, row, lane);
            let bits = preset.or_else(|| {
                let offset = row.checked_mul(16)? + 4 * lane as u32;
                let bits = self.environment.uniform(view, offset, ty)?;
                let converts = self.settings.traces_resources
                    && runtime::converts_to_float(self.program, view.resource, offset, ty);
                Some(if converts {
                    (bits.cast_signed() as f32).to_bits()
                } else {
                    bits
                })
            });
            // Each lane has its own garbage, or the difference of two would be defined.
            let position = (u64::from(row) << 2 | lane as u64) * GARBAGE_CYCLE;
            bits.map_or(garbage(self.settings.garbage_seed + position, ty), |bits| {
                if is_bool && bits != 0 { TRUE } else { bits }
            })
        });
        self.uniforms.insert((id, index, row, ty), lanes);
        lanes
    }

    fn preset(&mut self, resource: &Resource, row: u32, lane: usize) -> Option<u32> {
        let value = *self.settings.presets.get(&(
            resource.class,
            resource.register?.checked_add(row)?,
            lane,
        ))?;
        Some(match &mut self.jitter {
            _ if resource.class == RegisterClass::LegacyInt => {
                (value.round() as i32).cast_unsigned()
            }
            _ if !value.is_finite() && self.settings.non_finite_is_undefined => {
                self.garbage(Type::Float)
            }
            Some(jitter) if value.fract() != 0.0 => jitter.moved(value.to_bits()),
            _ => value.to_bits(),
        })
    }

    /// The element and lane that a lane of `id` is: itself, unless `id` is a whole register.
    pub fn holder(&self, id: ElementId, lane: u8) -> Option<(ElementId, u8)> {
        let register = &self.program.elements[id];
        if register.system_value != SystemValue::Register {
            return Some((id, lane));
        }
        self.program
            .elements
            .iter()
            .filter(|(_, element)| element.lies_in(register))
            .find_map(|(id, element)| {
                lane.checked_sub(element.first_component)
                    .filter(|&lane| lane < element.lanes)
                    .map(|lane| (id, lane))
            })
    }

    pub fn indexed_input(
        &self,
        thread: &Thread,
        first: ElementId,
        count: u8,
        index: u32,
        offset: [f32; 2],
    ) -> [u32; 4] {
        if index >= count.into() {
            return [self.garbage(Type::Float); 4];
        }
        self.input(
            thread,
            ElementId::new(first.index() + index as usize),
            0,
            offset,
        )
    }

    pub fn input(&self, thread: &Thread, id: ElementId, vertex: u32, offset: [f32; 2]) -> [u32; 4] {
        let (element, index) = (&self.program.elements[id], thread.identity.index);
        let [width, height, _] = self.program.attributes.thread_group.map(|side| side.max(1));
        let in_group = [
            index % width,
            index / width % height,
            index / width / height,
            0,
        ];
        let is_pixel = self.program.profile.kind == ShaderKind::Pixel;
        let pixel = if is_pixel {
            [index & 1, index >> 1]
        } else {
            [0; 2]
        };
        let site = InputSite {
            vertex,
            offset: [pixel[0] as f32 + offset[0], pixel[1] as f32 + offset[1]],
        };
        std::array::from_fn(|lane| match element.system_value {
            SystemValue::Register => self.holder(id, lane as u8).map_or(0, |(id, lane)| {
                self.input(thread, id, vertex, offset)[usize::from(lane)]
            }),
            _ if element.port != Port::Input && self.program.profile.kind == ShaderKind::Hull => {
                self.patch
                    .get(&(id, vertex, lane as u8))
                    .copied()
                    .unwrap_or(self.garbage(Type::Float))
            }
            SystemValue::GroupThreadId => in_group[lane],
            SystemValue::DispatchThreadId => {
                let group = Element {
                    system_value: SystemValue::GroupId,
                    ..element.clone()
                };
                let side = self
                    .program
                    .attributes
                    .thread_group
                    .get(lane)
                    .copied()
                    .unwrap_or(0);
                self.environment
                    .input(&group, lane, site)
                    .wrapping_mul(side)
                    .wrapping_add(in_group[lane])
            }
            SystemValue::GroupIndex
            | SystemValue::OutputControlPointId
            | SystemValue::GeometryInstanceId
            | SystemValue::PhaseInstanceId => index,
            _ => self.environment.input(element, lane, site),
        })
    }
}
