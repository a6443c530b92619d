//! Reads inputs and writes outputs.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{ComponentType, Element, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{ExprId, Function, Scalar, Semantic, Type, TypeId, VariableId};
use hlslc_vsir::{self as vsir, ElementId, Op, Value};

use super::geometry::Stream;
use super::packing::Row;
use super::signature::{Declared, Site, Source};
use super::tessellation::ControlPoints;
use crate::lanes::scalar_of;
use crate::place::{Place, Root, Step};
use crate::{Lanes, Lowerer, Result};

/// The lane of an element that carries one component of a value. An object has none.
#[derive(Clone, Copy)]
pub(super) struct Wire {
    pub element: ElementId,
    pub lane: u8,
    pub scalar: Scalar,
    /// The source reads `SV_IsFrontFace` as Direct3D 9's `VFACE`.
    pub is_signed_face: bool,
}

/// Where the result and the output parameters go when a function returns to the pipeline.
#[derive(Default)]
pub(crate) struct Exit {
    pub(super) wires: Vec<Option<Wire>>,
    pub(super) result: Option<TypeId>,
    pub(super) precise_result: bool,
    /// Each plane of the `clipplanes` attribute, with the output for its distance.
    planes: Vec<(ExprId, Option<Wire>)>,
}

#[derive(Default)]
pub(crate) struct Varyings {
    /// The vectors of all signatures.
    pub(super) declared: Vec<Declared>,
    /// A struct or an array's element has begun, so the next value starts a register.
    pub(super) starts_register: bool,
    /// The wires of one vertex, for each array of vertices or control points.
    patches: Vec<Vec<Option<Wire>>>,
    pub(super) streams: Vec<Stream>,
    pub(super) control_points: ControlPoints,
    /// The registers of all signatures.
    pub(super) rows: Vec<Row>,
}

/// The type of an element's lanes. Fields of other types that share the element pass their bits.
fn lane_type(element: &Element) -> vsir::Type {
    if element.component_type == ComponentType::Float {
        vsir::Type::Float
    } else {
        vsir::Type::Int
    }
}

impl Lowerer<'_> {
    /// Declares the inputs of a parameter that has a value of type `vertex` for each vertex or control point.
    pub(super) fn declare_vertices(
        &mut self,
        id: VariableId,
        vertex: TypeId,
    ) -> Result<Vec<Option<Wire>>> {
        let parameter = &self.module[id];
        let source = Source {
            ty: vertex,
            ..Source::of(parameter)
        };
        let site = Site {
            per_vertex: true,
            ..Site::of(Port::Input)
        };
        let mut wires = Vec::new();
        match self.module.ty(parameter.ty) {
            // A semantic on a patch says nothing of its control points.
            Type::Object(_) => self.declare_varying(
                Source {
                    semantic: None,
                    ..source
                },
                site,
                &mut wires,
            )?,
            _ => self.declare_primitive(source, site, &mut wires)?,
        }
        Ok(wires)
    }

    /// Binds a parameter that reads `wires` for each vertex or control point.
    pub(super) fn bind_vertices(&mut self, id: VariableId, wires: Vec<Option<Wire>>) -> Result {
        let patch = Root::Patch(self.varyings.patches.len() as u32);
        self.varyings.patches.push(wires);
        self.bind_place(id, Place::new(patch, self.module[id].ty))
    }

    pub(crate) fn load_patch(&mut self, patch: u32, place: &Place, out: &mut Lanes) {
        self.for_each_lane(place, |this, lane| {
            let wires = &this.varyings.patches[patch as usize];
            let (wire, position) = (wires[lane % wires.len()], lane / wires.len());
            let vertex = match place.path.first() {
                Some(&Step::Dynamic(vertex)) => vertex,
                _ => this.b.int(position as u32),
            };
            out.push(this.read_wire(wire, vertex));
        });
    }

    pub(super) fn read_wire(&mut self, wire: Option<Wire>, vertex: Value) -> Value {
        let Some(Wire {
            element: id,
            lane,
            scalar,
            is_signed_face,
        }) = wire
        else {
            return self.b.undef(vsir::Type::Handle);
        };
        let (element, legacy) = (&self.program.elements[id], self.profile.is_d3d9());
        let ty = if legacy {
            vsir::Type::Float
        } else {
            lane_type(element)
        };
        let vertex = if element.register.is_some() {
            vertex
        } else {
            Value::NONE
        };
        let value = self
            .b
            .emit(Op::Input(id), ty, element.lanes.into(), &[vertex])[usize::from(lane)];
        if legacy {
            return self.read_legacy(value, scalar);
        }
        if is_signed_face {
            let args = [
                self.b.bitcast(value, vsir::Type::Bool),
                self.b.float(1.0),
                self.b.float(-1.0),
            ];
            let sign = self.b.alu(Alu::Select, &args);
            return self.read_legacy(sign, scalar);
        }
        let lane = self.typed(value, scalar);
        if scalar == Scalar::Bool && ty == vsir::Type::Int {
            self.frame.boolean_words.insert(lane, value);
        }
        lane
    }

    /// The word that a `bool` was read from, if a shader wrote it. FXC's code in the next stage relies on true being
    /// all ones, so a word from the application is not handed on as it is.
    fn word_from_shader(&self, flag: Value) -> Option<Value> {
        let word = *self.frame.boolean_words.get(&flag)?;
        match self.b.function().op(word) {
            Op::Input(_) if self.profile.kind != ShaderKind::Vertex => Some(word),
            Op::LoadBuffer { writable: true } => Some(word),
            _ => None,
        }
    }

    /// Writes each lane to its output.
    pub(super) fn write_wires(&mut self, wires: &[Option<Wire>], lanes: &[Value]) {
        let mut writes = smallvec::SmallVec::<[(ElementId, [Value; 4]); 8]>::new();
        for (wire, &value) in wires.iter().zip(lanes) {
            let Some(Wire {
                element,
                lane,
                scalar,
                ..
            }) = *wire
            else {
                continue;
            };
            let value = match self.profile.is_d3d9() {
                true => self.convert_all(&[value], scalar, Scalar::Float)[0],
                false => {
                    let word = self.word_from_shader(value).unwrap_or(value);
                    self.b
                        .bitcast(word, lane_type(&self.program.elements[element]))
                }
            };
            let is_factor = self.program.elements[element].port == Port::PatchConstant
                && self.program.elements[element].system_value != SystemValue::None;
            let value = match self
                .program
                .attributes
                .max_tessellation_factor
                .filter(|_| is_factor)
            {
                Some(most) => {
                    let most = self.b.float(most);
                    self.b.alu(Alu::FMin, &[value, most])
                }
                None => value,
            };
            let position = writes
                .iter()
                .rposition(|write| write.0 == element)
                .unwrap_or_else(|| {
                    writes.push((element, [Value::NONE; 4]));
                    writes.len() - 1
                });
            writes[position].1[usize::from(lane)] = value;
        }
        writes
            .into_iter()
            .for_each(|(element, args)| self.b.effect(Op::Output(element), &args));
    }

    /// Writes the result and the output parameters, whose values are `lanes`.
    pub(crate) fn write_outputs(&mut self, exit: &Exit, lanes: &mut Lanes) -> Result {
        if let Some(result) = exit.result {
            let count = self.lane_count(result);
            self.mark_precise(result, exit.precise_result, &mut lanes[..count]);
        }
        self.write_wires(&exit.wires, lanes);
        if exit.planes.is_empty() {
            return Ok(());
        }
        let is_position =
            |wire: &Wire| self.program.elements[wire.element].system_value == SystemValue::Position;
        let position: Lanes = exit
            .wires
            .iter()
            .zip(&*lanes)
            .filter(|(wire, _)| wire.as_ref().is_some_and(is_position))
            .map(|(_, &lane)| lane)
            .collect();
        if position.len() != 4 {
            return self.fail(
                Diag::InvalidAttribute,
                "clip planes need an SV_Position output",
            );
        }
        let (mut wires, mut distances) = (Vec::new(), Lanes::new());
        for &(plane, wire) in &exit.planes {
            let plane = self.value(plane)?;
            distances.push(self.b.dot(&position, &plane));
            wires.push(wire);
        }
        self.write_wires(&wires, &distances);
        Ok(())
    }

    /// Adds the outputs for the `clipplanes` attribute.
    pub(super) fn declare_clip_planes(&mut self, function: &Function, exit: &mut Exit) -> Result {
        const MOST_PLANES: usize = 6;
        let applies = !self.profile.is_d3d9()
            && matches!(self.profile.kind, ShaderKind::Vertex | ShaderKind::Domain);
        let Some(attribute) = function.attribute("clipplanes").filter(|_| applies) else {
            return Ok(());
        };
        let is_plane = |&plane: &ExprId| {
            let ty = self.module[plane].ty;
            self.module.components(ty) == 4
                && ty.numeric().is_some()
                && scalar_of(ty) == Scalar::Float
                && self.module.constant(plane).is_none()
        };
        if attribute.arguments.len() > MOST_PLANES || !attribute.arguments.iter().all(is_plane) {
            return self.fail_at(
                attribute.span,
                Diag::InvalidAttribute,
                format!("'clipplanes' takes up to {MOST_PLANES} float4 uniforms"),
            );
        }
        let is_distance =
            |it: &Element| it.port == Port::Output && it.system_value == SystemValue::ClipDistance;
        if !attribute.arguments.is_empty()
            && self
                .program
                .elements
                .iter()
                .any(|(_, element)| is_distance(element))
        {
            return self.fail_at(
                attribute.span,
                Diag::ConflictingSemantics,
                "a shader has 'clipplanes' or SV_ClipDistance outputs, not both",
            );
        }
        for (index, planes) in attribute.arguments.chunks(4).enumerate() {
            let semantic = Semantic {
                text: format!("SV_ClipDistance{index}").into(),
                span: attribute.span,
            };
            let source = Source {
                name: &attribute.name,
                ty: TypeId::vector(Scalar::Float, planes.len() as u8),
                semantic: Some(&semantic),
                modifiers: Default::default(),
                span: attribute.span,
            };
            let mut wires = Vec::new();
            self.declare_varying(source, Site::of(Port::Output), &mut wires)?;
            exit.planes.extend(planes.iter().copied().zip(wires));
        }
        Ok(())
    }
}
