//! The primitive and the streams of a geometry shader.

use hlslc_common::signature::{Element, InputPrimitive, Port, SystemValue, Topology};
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{Function, Modifiers, Object, StreamKind, Type, TypeId, VariableId};
use hlslc_vsir::{Op, Value};

use super::signature::{Site, Source};
use super::varyings::Wire;
use crate::layout::contents;
use crate::place::{Place, Root};
use crate::{Lanes, Lowerer, Result};

/// A stream parameter. It has a signature only once code calls a method of it.
pub(super) struct Stream {
    parameter: VariableId,
    topology: Topology,
    vertex: TypeId,
    wires: Option<Vec<Option<Wire>>>,
}

impl Lowerer<'_> {
    pub(super) fn receive_primitive(&mut self, id: VariableId) -> Result {
        const PRIMITIVES: [(Modifiers, InputPrimitive, u32); 5] = [
            (Modifiers::POINT, InputPrimitive::Point, 1),
            (Modifiers::LINE, InputPrimitive::Line, 2),
            (Modifiers::TRIANGLE, InputPrimitive::Triangle, 3),
            (Modifiers::LINEADJ, InputPrimitive::LineAdjacent, 4),
            (Modifiers::TRIANGLEADJ, InputPrimitive::TriangleAdjacent, 6),
        ];
        let parameter = &self.module[id];
        let named = PRIMITIVES
            .into_iter()
            .find(|row| parameter.modifiers.contains(row.0));
        let Some((_, primitive, vertices)) =
            named.filter(|_| self.profile.kind == ShaderKind::Geometry)
        else {
            return self.fail(
                Diag::InvalidGeometryShader,
                format!(
                    "'{}' names a primitive, which only a geometry shader takes",
                    parameter.name
                ),
            );
        };
        match contents(self.module, parameter.ty) {
            Type::Array { element, length } if length == vertices => {
                let is_patch = matches!(self.module.ty(parameter.ty), Type::Object(_));
                self.require(
                    !is_patch || self.profile.major >= 5,
                    Diag::MisplacedPatch,
                    "patches",
                )?;
                self.set_primitive(primitive, vertices)?;
                let wires = self.declare_vertices(id, element)?;
                self.bind_vertices(id, wires)
            }
            _ => self.fail(
                Diag::PrimitiveSizeMismatch,
                format!(
                    "'{}' has to be an array of {vertices} vertices",
                    parameter.name
                ),
            ),
        }
    }

    pub(super) fn set_primitive(&mut self, primitive: InputPrimitive, vertices: u32) -> Result {
        let attributes = &mut self.program.attributes;
        let earlier = (attributes.input_primitive, attributes.input_vertices);
        if earlier.0 != InputPrimitive::None && earlier != (primitive, vertices) {
            return self.fail(
                Diag::InvalidGeometryShader,
                "the parameters name different primitives",
            );
        }
        (attributes.input_primitive, attributes.input_vertices) = (primitive, vertices);
        Ok(())
    }

    pub(super) fn check_primitive(&mut self, function: &Function) -> Result {
        if self.program.attributes.input_primitive == InputPrimitive::None {
            return self.fail_at(
                function.span,
                Diag::InvalidGeometryShader,
                format!("no parameter of '{}' names its primitive", function.name),
            );
        }
        Ok(())
    }

    /// Binds a stream, or an array or struct that holds one and nothing else.
    pub(super) fn receive_stream(&mut self, id: VariableId) -> Result {
        let (parameter, mut stream) = (&self.module[id], Type::Void);
        self.module
            .for_each_leaf(parameter.ty, &mut |leaf| stream = self.module.ty(leaf));
        let is_allowed = self.profile.kind == ShaderKind::Geometry
            && parameter.modifiers.contains(Modifiers::IN | Modifiers::OUT);
        let (
            Type::Object(Object::Stream {
                kind,
                element: vertex,
            }),
            true,
        ) = (stream, is_allowed)
        else {
            return self.fail(
                Diag::InvalidGeometryShader,
                format!(
                    "the stream '{}' has to be an inout parameter of a geometry shader",
                    parameter.name
                ),
            );
        };
        if self.profile.major < 5
            && matches!(
                self.module.ty(self.module.innermost(parameter.ty).0),
                Type::Struct(_)
            )
        {
            return self.fail(
                Diag::ObjectInStruct,
                format!(
                    "'{}' is a struct with a stream, which needs shader model 5",
                    parameter.name
                ),
            );
        }
        let topology = match kind {
            StreamKind::Point => Topology::PointList,
            StreamKind::Line => Topology::LineStrip,
            StreamKind::Triangle => Topology::TriangleStrip,
        };
        let number = u8::try_from(self.varyings.streams.len()).unwrap_or(u8::MAX);
        self.varyings.streams.push(Stream {
            parameter: id,
            topology,
            vertex,
            wires: None,
        });
        self.bind_alias(id, Place::new(Root::Stream(number), parameter.ty));
        Ok(())
    }

    /// Declares the topology and the outputs of a stream, unless that has been done.
    pub(crate) fn open_stream(&mut self, number: u8) -> Result {
        let Stream {
            parameter,
            topology,
            vertex,
            ref wires,
        } = self.varyings.streams[usize::from(number)];
        if wires.is_some() {
            return Ok(());
        }
        let most = if self.profile.major >= 5 { 4 } else { 1 };
        if number >= most {
            return self.fail(
                Diag::TooManyStreams,
                format!("{} has at most {most} streams", self.profile),
            );
        }
        let topologies = &mut self.program.attributes.topologies;
        topologies[usize::from(number)] = topology;
        let in_use = || {
            topologies
                .iter()
                .filter(|&&topology| topology != Topology::None)
        };
        if in_use().count() > 1 && in_use().any(|&topology| topology != Topology::PointList) {
            return self.fail(
                Diag::StreamsNotPoints,
                "with several streams, all have to be point streams",
            );
        }
        let (source, mut wires) = (
            Source {
                ty: vertex,
                semantic: None,
                ..Source::of(&self.module[parameter])
            },
            Vec::new(),
        );
        self.declare_varying(
            source,
            Site {
                stream: number,
                ..Site::of(Port::Output)
            },
            &mut wires,
        )?;
        self.varyings.streams[usize::from(number)].wires = Some(wires);
        Ok(())
    }

    /// The streams share the output registers, where a system value has one place.
    pub(super) fn check_other_streams(&mut self, new: &Element) -> Result {
        if self.varyings.streams.len() < 2 || new.system_value == SystemValue::None {
            return Ok(());
        }
        let meaning = |it: &Element| (it.port, it.system_value, it.index);
        let place = |it: &Element| (it.register, it.first_component);
        if self
            .program
            .elements
            .iter()
            .any(|(_, old)| meaning(old) == meaning(new) && place(old) != place(new))
        {
            return self.fail_at(
                new.span,
                Diag::ConflictingOutputs,
                format!(
                    "'{}' has to have the same place in all streams",
                    new.semantic
                ),
            );
        }
        Ok(())
    }

    /// Adds a vertex to a stream.
    pub(crate) fn emit_vertex(&mut self, number: u8, lanes: &[Value]) -> Result {
        self.open_stream(number)?;
        let stream = &self.varyings.streams[usize::from(number)];
        let (wires, mut lanes) = (
            stream.wires.clone().unwrap_or_default(),
            Lanes::from_slice(lanes),
        );
        self.mark_precise(stream.vertex, false, &mut lanes);
        self.write_wires(&wires, &lanes);
        self.b.effect(Op::Emit(number), &[]);
        Ok(())
    }
}
