//! What only a pixel shader does: `discard`, and running in the order of its primitives.
//!
//! In Direct3D a discarded pixel runs on as a helper for its neighbours' derivatives, and writes
//! nothing more. There are three ways to say that:
//!
//! - `OpDemoteToHelperInvocation` means just that, where the device has it.
//! - `OpKill` ends the invocation, which will do if no derivative follows.
//! - Otherwise a variable records the discard, each write to memory tests it, and `OpKill` comes
//!   after the shader's function has returned.

use hlslc_common::ShaderKind;
use hlslc_common::reflection::ResourceFlags;
use hlslc_vsir::{FunctionId, Value};
use spirv::{Capability, Op};

use crate::Vulkan;
use crate::encoder::{Id, Scalar};
use crate::writer::Writer;

impl Writer<'_> {
    /// Whether the shader uses a rasteriser-ordered view.
    pub(super) fn is_rasteriser_ordered(&self) -> bool {
        self.program.resources.iter().any(|(_, resource)| {
            resource.flags.contains(ResourceFlags::RASTERIZER_ORDERED)
                && !resource.flags.contains(ResourceFlags::UNUSED)
                && resource.register.is_some()
        })
    }

    pub(super) fn write_pixel_shader(&mut self, entry: FunctionId) {
        if self.survey.needs_helpers && !self.demotes() {
            self.stage_variables.discarded = Some(self.declare_private(Scalar::Bool, "discarded"));
        }
        let is_ordered = self.is_rasteriser_ordered();
        if !is_ordered && self.stage_variables.discarded.is_none() {
            self.out.begin_main();
            return self.body(&self.program.functions[entry]);
        }
        // Something has to follow every return, so the shader becomes a function of its own.
        let body = self.subroutine(entry);
        self.out.begin_main();
        if is_ordered {
            self.out.effect(Op::BeginInvocationInterlockEXT, &[]);
        }
        self.out.call(body);
        if is_ordered {
            self.out.effect(Op::EndInvocationInterlockEXT, &[]);
        }
        if let Some(flag) = self.stage_variables.discarded {
            let is_discarded = self.out.op(Op::Load, Scalar::Bool, &[flag]);
            self.kill_if(is_discarded);
        }
        self.end_main();
    }

    /// Nothing else can take a pixel out of its wave's operations and leave it in its quad's.
    fn demotes(&self) -> bool {
        let reads_neighbours = self.survey.has_quad_operations
            || self.program.attributes.waves_include_helpers
            || (self.survey.has_wave_operations && self.survey.needs_helpers);
        self.options.demote
            || self.options.vulkan >= Vulkan::V1_3
            || self.survey.asks_for_helpers
            || reads_neighbours
    }

    pub fn allow_demotion(&mut self) {
        self.out.extension(
            Capability::DemoteToHelperInvocation,
            "SPV_EXT_demote_to_helper_invocation",
            Some(Vulkan::V1_3),
        );
    }

    fn kill_if(&mut self, condition: Id) {
        let after = self.out.begin_if(condition);
        self.out.effect(Op::Kill, &[]);
        self.out.begin_block(after);
    }

    pub fn discard(&mut self, condition: Value) {
        if self.kind() != ShaderKind::Pixel {
            return self.refuse("only a pixel shader can discard");
        }
        let condition = self.value_as(condition, Scalar::Bool);
        if let Some(flag) = self.stage_variables.discarded {
            let before = self.out.op(Op::Load, Scalar::Bool, &[flag]);
            let now = self
                .out
                .op(Op::LogicalOr, Scalar::Bool, &[before, condition]);
            self.out.effect(Op::Store, &[flag, now]);
        } else if self.demotes() {
            self.allow_demotion();
            let after = self.out.begin_if(condition);
            self.out.effect(Op::DemoteToHelperInvocation, &[]);
            self.out.end_if(after);
        } else {
            self.kill_if(condition);
        }
    }

    /// Starts code that a discarded pixel skips, where such pixels run on. Returns the block that
    /// follows it.
    fn begin_unless_discarded(&mut self) -> Option<Id> {
        let is_discarded = self
            .out
            .op(Op::Load, Scalar::Bool, &[self.stage_variables.discarded?]);
        let is_alive = self.out.op(Op::LogicalNot, Scalar::Bool, &[is_discarded]);
        Some(self.out.begin_if(is_alive))
    }

    /// A write to memory, which a discarded pixel skips.
    pub fn write_unless_discarded(&mut self, op: Op, operands: &[u32]) {
        let after = self.begin_unless_discarded();
        self.out.effect(op, operands);
        if let Some(after) = after {
            self.out.end_if(after);
        }
    }

    /// An atomic operation, which gives zero in a discarded pixel.
    pub fn update_unless_discarded(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let before = self.out.label;
        let after = self.begin_unless_discarded();
        let result = self.out.op(op, scalar, operands);
        let inside = self.out.label;
        let Some(after) = after else { return result };
        self.out.end_if(after);
        let zero = self.out.constant(scalar, 0);
        self.out
            .op(Op::Phi, scalar, &[result, inside, zero, before])
    }
}
