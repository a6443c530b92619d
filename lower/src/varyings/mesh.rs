//! The arrays that a mesh shader fills: its vertices, its primitives and their indices.
//!
//! Such a parameter is no copy. Each store to it writes an output at once, since other threads
//! write the rest. Nothing can be read back.

use hlslc_common::signature::Port;
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{Form, Function, Modifiers, Scalar, Type, Variable};
use hlslc_vsir::{MeshOp, Op, RecordRole, Value};

use super::signature::Site;
use super::split::{self, Varying};
use super::{Varyings, Wires};
use crate::Result;
use crate::emit::Emitter;
use crate::place::{Place, Root, Step};

/// The modifiers of the arrays that a mesh shader fills.
pub(super) const MESH_OUTPUTS: Modifiers = Modifiers::VERTICES
    .union(Modifiers::PRIMITIVES)
    .union(Modifiers::INDICES);

/// The most vertices of a mesh, and the most primitives.
const MOST_ELEMENTS: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MeshArray {
    Vertices,
    Primitives,
    Indices,
}

#[derive(Default)]
pub(super) struct Mesh {
    /// The modifiers that parameters have had so far.
    taken: Modifiers,
    /// Those of one vertex, and of one primitive.
    vertex: Wires,
    primitive: Wires,
}

impl Varyings<'_> {
    /// Declares a parameter that has one of the modifiers of mesh shaders.
    pub(super) fn receive_mesh_parameter(&mut self, parameter: &Variable) -> Result<Root> {
        let cx = self.cx;
        let Variable { name, span, .. } = parameter;
        let refuse =
            |fault: &str| cx.fail(*span, Diag::InvalidSignature, format!("'{name}' {fault}"));
        let modifier = parameter.modifiers & (MESH_OUTPUTS | Modifiers::PAYLOAD);
        let direction = parameter.modifiers & (Modifiers::IN | Modifiers::OUT);
        if cx.rules.stage() != ShaderKind::Mesh {
            return refuse("can be a parameter only of a mesh shader");
        }
        if self.mesh.taken.intersects(modifier) || modifier.bits().count_ones() > 1 {
            return refuse("repeats a modifier, or has two that exclude each other");
        }
        self.mesh.taken |= modifier;
        if modifier == Modifiers::PAYLOAD {
            if direction != Modifiers::IN {
                return refuse("has to be an input");
            }
            return self
                .records
                .of_variable(parameter, RecordRole::IncomingMeshPayload);
        }
        let Type::Array {
            element,
            length: length @ 1..=MOST_ELEMENTS,
        } = cx.module.ty(parameter.ty)
        else {
            return refuse(&format!(
                "has to be an array of at most {MOST_ELEMENTS} elements"
            ));
        };
        if direction != Modifiers::OUT {
            return refuse("has to be an output, and no input");
        }
        let one = Varying {
            ty: element,
            ..Varying::of(cx.module, parameter)
        };
        if modifier == Modifiers::VERTICES {
            self.attributes.output_vertices = length;
            split::declare(
                &mut self.signature,
                one,
                Site::of(Port::Output),
                &mut self.mesh.vertex,
            )?;
            return Ok(Root::Mesh(MeshArray::Vertices));
        }
        if ![0, length].contains(&self.attributes.output_primitives) {
            return refuse("has to be as long as the other array of primitives or indices");
        }
        self.attributes.output_primitives = length;
        if modifier == Modifiers::PRIMITIVES {
            let site = Site::of(Port::PatchConstant);
            split::declare(&mut self.signature, one, site, &mut self.mesh.primitive)?;
            return Ok(Root::Mesh(MeshArray::Primitives));
        }
        let corners = self.attributes.mesh_primitive.vertices();
        let suits = element.numeric().is_some_and(|it| {
            matches!(it.scalar, Scalar::Uint | Scalar::Int)
                && matches!(it.form, Form::Scalar | Form::Vector)
                && it.columns == corners
        });
        if !suits {
            return refuse(&format!(
                "needs a uint for each of the {corners} vertices of a primitive"
            ));
        }
        Ok(Root::Mesh(MeshArray::Indices))
    }

    /// Fails if `function`, which has been lowered, has primitives but does not say where they are.
    pub fn check_mesh(&self, function: &Function) -> Result {
        let has = |modifier| self.mesh.taken.contains(modifier);
        if !has(Modifiers::PRIMITIVES) || has(Modifiers::INDICES) {
            return Ok(());
        }
        let message = format!(
            "'{}' has primitives, so it needs their indices",
            function.name
        );
        self.cx.fail(function.span, Diag::InvalidSignature, message)
    }

    /// Stores to a place within one element of `array`. Only its first index may be computed.
    pub fn write_mesh(
        &self,
        code: &mut Emitter<'_>,
        array: MeshArray,
        place: &Place,
        lanes: &[Value],
    ) {
        let index = match place.path[0] {
            Step::Computed(index) => index,
            Step::At(index) | Step::Field(index) => code.int(index),
        };
        let positions = self.cx.types.lanes_of(place);
        let wires = match array {
            MeshArray::Vertices => &self.mesh.vertex,
            MeshArray::Primitives => &self.mesh.primitive,
            MeshArray::Indices => {
                let corners = usize::from(self.attributes.mesh_primitive.vertices());
                let mut args = [index, Value::NONE, Value::NONE, Value::NONE];
                for (position, &vertex) in positions.zip(lanes) {
                    args[1 + position % corners] = vertex;
                }
                return code.effect(Op::Mesh(MeshOp::Indices), &args);
            }
        };
        let wires: Wires = positions
            .map(|position| wires[position % wires.len()])
            .collect();
        for (element, [x, y, z, w]) in self.words_by_element(code, &wires, lanes) {
            code.effect(Op::MeshOutput(element), &[index, x, y, z, w]);
        }
    }
}
