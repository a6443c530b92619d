//! The input primitive and the output streams of a geometry shader.

use hlslc_common::signature::{InputPrimitive, Port, Topology};
use hlslc_common::{Diag, ShaderKind, Span};
use hlslc_hir::{Function, Modifiers, Object, StreamKind, Type, TypeId, Variable};
use hlslc_vsir::{Op, Value};

use super::signature::Site;
use super::split;
use super::{Phase, Varyings, Wires};
use crate::emit::Emitter;
use crate::layout::contents;
use crate::place::Root;
use crate::{Lanes, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Primitive {
    pub kind: InputPrimitive,
    pub vertices: u32,
}

/// The primitive that the modifiers of a parameter name.
pub(super) fn primitive_of(parameter: &Variable) -> Option<Primitive> {
    const PRIMITIVES: [(Modifiers, InputPrimitive, u32); 5] = [
        (Modifiers::POINT, InputPrimitive::Point, 1),
        (Modifiers::LINE, InputPrimitive::Line, 2),
        (Modifiers::TRIANGLE, InputPrimitive::Triangle, 3),
        (Modifiers::LINEADJ, InputPrimitive::LineAdjacent, 4),
        (Modifiers::TRIANGLEADJ, InputPrimitive::TriangleAdjacent, 6),
    ];
    let (_, kind, vertices) = PRIMITIVES
        .into_iter()
        .find(|&(modifier, ..)| parameter.modifiers.contains(modifier))?;
    Some(Primitive { kind, vertices })
}

pub(super) struct Stream<'a> {
    parameter: &'a Variable,
    topology: Topology,
    vertex: TypeId,
    /// In FXC a stream has outputs only once code calls a method of it.
    wires: Option<Wires>,
}

impl<'a> Varyings<'a> {
    /// Declares the inputs of a parameter that names a primitive, and returns those of one vertex.
    pub(super) fn receive_primitive(
        &mut self,
        parameter: &Variable,
        primitive: Primitive,
    ) -> Result<Wires> {
        let cx = self.cx;
        let Variable { name, span, .. } = parameter;
        if cx.rules.stage() != ShaderKind::Geometry {
            let message = format!("'{name}' names a primitive, which only a geometry shader takes");
            return cx.fail(*span, Diag::InvalidGeometryShader, message);
        }
        let vertex = match contents(cx.module, parameter.ty) {
            Type::Array { element, length } if length == primitive.vertices => element,
            _ => {
                let count = primitive.vertices;
                let message = format!("'{name}' has to be an array of {count} vertices");
                return cx.fail(*span, Diag::PrimitiveSizeMismatch, message);
            }
        };
        let is_patch = matches!(cx.module.ty(parameter.ty), Type::Object(_));
        if is_patch && !cx.rules.has_patches() {
            return cx.lacks(*span, Diag::MisplacedPatch, "patches");
        }
        self.set_primitive(primitive, *span)?;
        if is_patch {
            split::declare_control_point(&mut self.signature, parameter, vertex, Phase::Main)
        } else {
            split::declare_vertex(&mut self.signature, parameter, vertex)
        }
    }

    pub(super) fn set_primitive(&mut self, primitive: Primitive, span: Span) -> Result {
        let earlier = Primitive {
            kind: self.attributes.input_primitive,
            vertices: self.attributes.input_vertices,
        };
        if earlier.kind != InputPrimitive::None && earlier != primitive {
            let message = "the parameters name different primitives";
            return self.cx.fail(span, Diag::InvalidGeometryShader, message);
        }
        self.attributes.input_primitive = primitive.kind;
        self.attributes.input_vertices = primitive.vertices;
        Ok(())
    }

    /// Fails if `function`, which has been lowered, lacks a parameter that it needs.
    pub fn check_primitive(&self, function: &Function) -> Result {
        if self.streams.is_empty() && self.cx.rules.has_declared_signatures() {
            let message = format!("'{}' needs a stream as a parameter", function.name);
            return self
                .cx
                .fail(function.span, Diag::InvalidGeometryShader, message);
        }
        // DXIL can say that there is none.
        if self.attributes.input_primitive != InputPrimitive::None
            || self.cx.rules.has_declared_signatures()
        {
            return Ok(());
        }
        let message = format!("no parameter of '{}' names its primitive", function.name);
        self.cx
            .fail(function.span, Diag::InvalidGeometryShader, message)
    }

    /// Notes a stream, or an array or struct that holds one and nothing else.
    pub(super) fn receive_stream(&mut self, parameter: &'a Variable) -> Result<Root> {
        let cx = self.cx;
        let Variable { name, span, .. } = parameter;
        let mut last_leaf = Type::Void;
        cx.module
            .for_each_leaf(parameter.ty, &mut |leaf| last_leaf = cx.module.ty(leaf));
        let is_allowed = cx.rules.stage() == ShaderKind::Geometry
            && parameter.modifiers.contains(Modifiers::IN | Modifiers::OUT);
        let (kind, vertex) = match last_leaf {
            Type::Object(Object::Stream { kind, element }) if is_allowed => (kind, element),
            _ => {
                let message = format!(
                    "the stream '{name}' has to be an inout parameter of a geometry shader"
                );
                return cx.fail(*span, Diag::InvalidGeometryShader, message);
            }
        };
        if matches!(cx.types.innermost(parameter.ty), Type::Struct(_))
            && !cx.rules.has_objects_in_struct_parameters()
        {
            let message = format!("'{name}' is a struct with a stream, which needs shader model 5");
            return cx.fail(*span, Diag::ObjectInStruct, message);
        }
        // A number that is too high is an error only if the stream is used.
        let number = u8::try_from(self.streams.len()).unwrap_or(u8::MAX);
        self.streams.push(Stream {
            parameter,
            topology: match kind {
                StreamKind::Point => Topology::PointList,
                StreamKind::Line => Topology::LineStrip,
                StreamKind::Triangle => Topology::TriangleStrip,
            },
            vertex,
            wires: None,
        });
        if cx.rules.has_declared_signatures() {
            self.open_stream(number, *span)?;
        }
        Ok(Root::Stream(number))
    }

    /// Declares the topology and the outputs of a stream that the code at `span` uses, unless that
    /// has been done.
    fn open_stream(&mut self, number: u8, span: Span) -> Result {
        let cx = self.cx;
        let stream = &mut self.streams[usize::from(number)];
        if stream.wires.is_some() {
            return Ok(());
        }
        let most = cx.rules.most_streams();
        if number >= most {
            let message = format!("{} has at most {most} streams", cx.rules);
            return cx.fail(span, Diag::TooManyStreams, message);
        }
        let topologies = &mut self.attributes.topologies;
        topologies[usize::from(number)] = stream.topology;
        let in_use = || topologies.iter().filter(|&&it| it != Topology::None);
        if in_use().count() > 1 && in_use().any(|&it| it != Topology::PointList) {
            let message = "with several streams, all have to be point streams";
            return cx.fail(span, Diag::StreamsNotPoints, message);
        }
        let vertex = split::element_of(cx, stream.parameter, stream.vertex);
        let site = Site {
            stream: number,
            ..Site::of(Port::Output)
        };
        let wires = stream.wires.insert(Wires::new());
        split::declare(&mut self.signature, vertex, site, wires)
    }

    /// `Append`
    pub fn emit_vertex(&mut self, code: &mut Emitter<'_>, number: u8, lanes: &[Value]) -> Result {
        self.open_stream(number, code.span)?;
        let stream = &self.streams[usize::from(number)];
        let mut lanes = Lanes::from_slice(lanes);
        code.mark_precise_fields(stream.vertex, &mut lanes);
        self.write(code, stream.wires.as_deref().unwrap_or_default(), &lanes);
        code.effect(Op::Emit(number), &[]);
        Ok(())
    }

    /// `RestartStrip`
    pub fn cut_strip(&mut self, code: &mut Emitter<'_>, number: u8) -> Result {
        self.open_stream(number, code.span)?;
        code.effect(Op::Cut(number), &[]);
        Ok(())
    }
}
