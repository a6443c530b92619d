//! The streams of a geometry shader.

use hlslc_common::ShaderKind;
use hlslc_common::signature::Topology;
use spirv::{Capability, Op};

use crate::encoder::Scalar;
use crate::writer::Writer;

impl Writer<'_> {
    /// Writes the `plain` instruction in a shader with one stream, and otherwise the `numbered`
    /// one.
    fn on_stream(&mut self, stream: u8, [plain, numbered]: [Op; 2]) {
        if self.kind() != ShaderKind::Geometry {
            self.refuse("only a geometry shader has streams");
        } else if stream == 0 && self.program.attributes.topologies[1..] == [Topology::None; 3] {
            self.out.effect(plain, &[]);
        } else {
            self.out.capability(Capability::GeometryStreams);
            let stream = self.out.uint(stream.into());
            self.out.effect(numbered, &[stream]);
        }
    }

    /// Direct3D ends an invocation that has emitted all the vertices that it declares. In Vulkan
    /// more are undefined.
    fn return_if_full(&mut self) {
        let counter = match self.stage_variables.emitted {
            Some(known) => known,
            None => self.declare_private(Scalar::Uint, "emitted"),
        };
        self.stage_variables.emitted = Some(counter);
        let out = &mut self.out;
        let count = out.op(Op::Load, Scalar::Uint, &[counter]);
        let limit = out.uint(self.program.attributes.output_vertices);
        let is_full = out.op(Op::UGreaterThanEqual, Scalar::Bool, &[count, limit]);
        let after = out.begin_if(is_full);
        out.effect(Op::Return, &[]);
        out.begin_block(after);
        let next = out.offset(Some(count), 1);
        out.effect(Op::Store, &[counter, next]);
    }

    pub fn emit_vertex(&mut self, stream: u8) {
        if self.survey.may_emit_too_many {
            self.return_if_full();
        }
        if self.options.tessellation_and_geometry_point_size && stream == 0 {
            self.write_default_point_size();
        }
        self.on_stream(stream, [Op::EmitVertex, Op::EmitStreamVertex]);
    }

    pub fn end_primitive(&mut self, stream: u8) {
        self.on_stream(stream, [Op::EndPrimitive, Op::EndStreamPrimitive]);
    }
}
