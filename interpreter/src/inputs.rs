//! Reads uniforms and the elements of signatures.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::TRUE;
use hlslc_common::reflection::{RegisterClass, Resource};
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{ElementId, InterpolateAt, ResourceId, Type};

use super::environment::{InputSite, View};
use super::layout::ROW_BYTES;
use super::machine::{GARBAGE_CYCLE, Machine, garbage};
use super::runtime;
use super::sampling::sample_position;
use super::thread::Thread;

/// Where an input is evaluated unless the code says otherwise, in pixels from the pixel's centre.
pub(super) const CENTRE: [f32; 2] = [0.0; 2];
/// Any other point within the pixel would do.
const CENTROID: [f32; 2] = [0.125, -0.0625];
/// The vertices of the triangle. Any that lie around the quad would do.
const CORNERS: [[f32; 2]; 3] = [[-3.0, -2.0], [6.0, -1.0], [0.0, 5.0]];

/// A row of a buffer of constants, and the type that the code reads it as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct UniformRow {
    pub resource: ResourceId,
    /// The position in an array of buffers.
    pub index: u32,
    pub row: u32,
    pub ty: Type,
}

/// Where an input is evaluated. `position` holds the sample index, or the two offsets.
pub(super) fn offset_in_pixel(at: InterpolateAt, position: &[u32]) -> [f32; 2] {
    // The low four bits are a signed number of sixteenths.
    let snapped = |steps: u32| (steps.cast_signed() << 28 >> 28) as f32 / 16.0;
    match at {
        InterpolateAt::Centroid => CENTROID,
        InterpolateAt::Sample => sample_position(position[0]),
        InterpolateAt::Snapped => [snapped(position[0]), snapped(position[1])],
        InterpolateAt::Vertex => CORNERS[position[0] as usize % CORNERS.len()],
    }
}

impl Machine<'_> {
    /// The lanes of a row of constants.
    pub fn uniform(&mut self, at: UniformRow) -> [u32; 4] {
        if let Some(&lanes) = self.uniforms.get(&at) {
            return lanes;
        }
        let named = &self.program.resources[at.resource];
        if self.settings.traces_resources
            && let Some((resource, row)) = runtime::original_row(self.program, named, at.row)
        {
            return self.uniform(UniformRow {
                resource,
                row,
                ..at
            });
        }
        let lanes = std::array::from_fn(|lane| self.uniform_lane(at, lane));
        self.uniforms.insert(at, lanes);
        lanes
    }

    fn uniform_lane(&mut self, at: UniformRow, lane: usize) -> u32 {
        let resource = &self.program.resources[at.resource];
        let preset = self.preset(resource, at.row, lane);
        let given = preset.or_else(|| self.uploaded(at, lane));
        let is_bool = at.ty == Type::Bool || resource.class == RegisterClass::LegacyBool;
        match given {
            Some(1..) if is_bool => TRUE,
            Some(bits) => bits,
            None => {
                // Each lane has its own garbage, or the difference of two would be defined.
                let position = 4 * u64::from(at.row) + lane as u64;
                garbage(self.settings.garbage_seed + position * GARBAGE_CYCLE, at.ty)
            }
        }
    }

    /// What the application, through the runtime, has put into a lane, if anything.
    fn uploaded(&self, at: UniformRow, lane: usize) -> Option<u32> {
        let view = View::new(&self.program.resources[at.resource], at.index);
        let offset = at.row.checked_mul(ROW_BYTES)? + 4 * lane as u32;
        let bits = self.environment.uniform(view, offset, at.ty)?;
        if self.settings.traces_resources
            && runtime::converts_to_float(self.program, view.resource, offset, at.ty)
        {
            return Some((bits.cast_signed() as f32).to_bits());
        }
        Some(bits)
    }

    /// What a preshader has put into a lane of a Direct3D 9 register, if anything.
    fn preset(&mut self, resource: &Resource, row: u32, lane: usize) -> Option<u32> {
        let register = resource.register?.checked_add(row)?;
        let value = *self
            .settings
            .presets
            .get(&(resource.class, register, lane))?;
        if resource.class == RegisterClass::LegacyInt {
            return Some((value.round() as i32).cast_unsigned());
        }
        if !value.is_finite() && self.settings.non_finite_is_undefined {
            return Some(self.garbage(Type::Float));
        }
        Some(match &mut self.jitter {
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
        self.program.elements.iter().find_map(|(id, element)| {
            let own_lane = lane.checked_sub(element.first_component)?;
            let holds = element.lies_in(register) && own_lane < element.lanes;
            holds.then_some((id, own_lane))
        })
    }

    /// The lanes of the element at `index` among the `count` from `first` on.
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
        let element = ElementId::new(first.index() + index as usize);
        self.input(thread, element, 0, offset)
    }

    /// The lanes of an input at a vertex or control point, `offset` pixels from the pixel's centre.
    pub fn input(&self, thread: &Thread, id: ElementId, vertex: u32, offset: [f32; 2]) -> [u32; 4] {
        let invocation = thread.identity.index;
        let mut site = InputSite { vertex, offset };
        if self.program.profile.kind == ShaderKind::Pixel {
            site.offset[0] += (invocation % 2) as f32;
            site.offset[1] += (invocation / 2) as f32;
        }
        std::array::from_fn(|lane| match self.holder(id, lane as u8) {
            Some((id, lane)) => self.input_lane(invocation, id, lane, site),
            None => 0,
        })
    }

    fn input_lane(&self, invocation: u32, id: ElementId, lane: u8, site: InputSite) -> u32 {
        let element = &self.program.elements[id];
        if element.port != Port::Input && self.program.profile.kind == ShaderKind::Hull {
            let written = self.patch.get(&(id, site.vertex, lane));
            return written.copied().unwrap_or(self.garbage(Type::Float));
        }
        let lane = usize::from(lane);
        match element.system_value {
            SystemValue::GroupThreadId => self.position_in_group(invocation)[lane],
            SystemValue::DispatchThreadId => {
                let group_id = Element {
                    system_value: SystemValue::GroupId,
                    ..element.clone()
                };
                let group = self.environment.input(&group_id, lane, site);
                let side = self.program.attributes.thread_group.get(lane);
                let first = group.wrapping_mul(side.copied().unwrap_or(0));
                first.wrapping_add(self.position_in_group(invocation)[lane])
            }
            SystemValue::GroupIndex
            | SystemValue::OutputControlPointId
            | SystemValue::GeometryInstanceId
            | SystemValue::PhaseInstanceId => invocation,
            _ => self.environment.input(element, lane, site),
        }
    }

    /// `SV_GroupThreadID`, given `SV_GroupIndex`.
    fn position_in_group(&self, index: u32) -> [u32; 4] {
        let [width, height, _] = self.program.attributes.thread_group.map(|side| side.max(1));
        let row = index / width;
        [index % width, row % height, row / height, 0]
    }
}
