//! What passes between the shader and the rest of the pipeline: its signatures and attributes.
//!
//! A *varying* is a parameter or a result of the entry point that the application does not set.
//! Declaring one adds elements to a signature, and gives a [`Wire`] for each of its lanes. Code
//! then reads and writes through the wires.

mod attributes;
mod declared;
mod geometry;
mod mesh;
mod outputs;
mod packing;
mod records;
mod semantics;
mod signature;
mod split;
mod streams;
mod system_values;
mod tessellation;
mod wave_size;
mod wires;

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Port, StageAttributes};
use hlslc_hir::{FunctionId, Modifiers, Module, Object, Type, Variable};
use hlslc_vsir::Program;

pub(crate) use self::attributes::Attributes;
pub(crate) use self::mesh::MeshArray;
pub(crate) use self::outputs::Outputs;
use self::signature::{Signature, Site};
use self::split::Varying;
pub(crate) use self::tessellation::ControlPointPhase;
pub(crate) use self::wires::{InputLane, Wire, Wires};
use crate::Result;
use crate::context::Context;
use crate::place::Root;
use crate::types::Holds;

/// The function that the pipeline calls by `name`. Of several overloads it is the last that has a
/// body and is not static.
pub(crate) fn find_entry_point(module: &Module, name: &str) -> Option<FunctionId> {
    let is_callable = |&id: &FunctionId| {
        module[id].body.is_some() && !module[id].modifiers.contains(Modifiers::STATIC)
    };
    module.functions_named(name).filter(is_callable).last()
}

/// Which of the functions that the pipeline calls. Only a hull shader has the second.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Main,
    PatchConstants,
}

/// What a varying parameter holds when its function starts.
pub(crate) enum Received {
    /// It is only an output.
    Nothing,
    /// Plain inputs.
    Wires(Wires),
    /// An array of vertices, a stream, a part of a mesh or a payload.
    Root(Root),
}

pub(crate) struct Varyings<'a> {
    cx: &'a Context<'a>,
    attributes: StageAttributes,
    signature: Signature<'a>,
    /// For each [`Root::Vertices`], the wires of one vertex.
    vertex_arrays: Vec<Wires>,
    /// For each [`Root::Stream`].
    streams: Vec<geometry::Stream<'a>>,
    control_points: tessellation::ControlPoints,
    mesh: mesh::Mesh,
    pub records: records::Records<'a>,
}

impl<'a> Varyings<'a> {
    pub fn new(cx: &'a Context<'a>, attributes: StageAttributes) -> Self {
        Self {
            cx,
            signature: Signature::new(cx, attributes.domain),
            attributes,
            vertex_arrays: Vec::new(),
            streams: Vec::new(),
            control_points: Default::default(),
            mesh: Default::default(),
            records: records::Records::new(cx),
        }
    }

    pub fn attributes(&self) -> &StageAttributes {
        &self.attributes
    }

    pub fn finish(mut self, program: &mut Program) {
        self.attributes.needs_minimum_precision =
            self.signature.hides_minimum_precision || self.cx.needs_minimum_precision.take();
        self.attributes.needs_doubles = self.cx.needs_doubles.take();
        program.attributes = self.attributes;
        program.elements = self.signature.elements;
        program.declarations = self.signature.declarations;
        program.records = self.records.into_arena();
    }

    /// Declares what a varying parameter brings into the shader.
    pub fn receive(&mut self, parameter: &'a Variable, phase: Phase) -> Result<Received> {
        let cx = self.cx;
        if cx.types.holds(parameter.ty).contains(Holds::STREAMS) {
            return self.receive_stream(parameter).map(Received::Root);
        }
        if parameter
            .modifiers
            .intersects(mesh::MESH_OUTPUTS | Modifiers::PAYLOAD)
        {
            return self.receive_mesh_parameter(parameter).map(Received::Root);
        }
        let vertex = match (
            geometry::primitive_of(parameter),
            cx.module.ty(parameter.ty),
        ) {
            (Some(primitive), _) => self.receive_primitive(parameter, primitive)?,
            (_, Type::Object(Object::InputPatch { element, length })) => {
                let patch = tessellation::Patch { element, length };
                self.receive_input_patch(parameter, patch, phase)?
            }
            (_, Type::Object(Object::OutputPatch { element, length })) => {
                let patch = tessellation::Patch { element, length };
                self.receive_output_patch(parameter, patch, phase)?
            }
            _ if !parameter.modifiers.contains(Modifiers::IN) => return Ok(Received::Nothing),
            _ => return self.receive_plain(parameter, phase).map(Received::Wires),
        };
        let root = Root::Vertices(self.vertex_arrays.len() as u32);
        self.vertex_arrays.push(vertex);
        Ok(Received::Root(root))
    }

    fn receive_plain(&mut self, parameter: &Variable, phase: Phase) -> Result<Wires> {
        let mut site = match self.cx.rules.stage() {
            ShaderKind::Domain => Site::of(Port::PatchConstant),
            _ => Site::of(Port::Input),
        };
        site.phase = phase;
        let mut wires = Wires::new();
        split::declare(
            &mut self.signature,
            Varying::of(self.cx.module, parameter),
            site,
            &mut wires,
        )?;
        Ok(wires)
    }
}
