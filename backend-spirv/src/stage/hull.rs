//! The entry point of a hull shader.
//!
//! Direct3D runs its phases one after another, and Vulkan one function for each control point. So
//! every invocation computes its control point, all wait, and the first runs the patch phases.

use hlslc_vsir::PatchPhase;
use spirv::{BuiltIn, MemorySemantics, Op, Scope};

use crate::encoder::{Id, Scalar};
use crate::writer::Writer;

/// The most runs of one patch phase: there are 32 registers of four components to write.
const MOST_PHASE_INSTANCES: u32 = 128;

impl Writer<'_> {
    pub(super) fn write_hull_shader(&mut self) {
        let program = self.program;
        let control_point = program.entry.map(|entry| self.subroutine(entry));
        let phases = program.patch_phases.iter();
        let functions: Vec<Id> = phases
            .clone()
            .map(|it| self.subroutine(it.function))
            .collect();

        self.out.begin_main();
        match control_point {
            Some(function) => self.out.call(function),
            None => self.pass_control_point(),
        }
        // In this stage, such a barrier also makes the outputs visible.
        let operands = [
            Scope::Workgroup as u32,
            Scope::Invocation as u32,
            MemorySemantics::empty().bits(),
        ];
        let operands = operands.map(|operand| self.out.uint(operand));
        self.out.effect(Op::ControlBarrier, &operands);

        let invocation = self.built_in_number(BuiltIn::InvocationId);
        let invocation = self.unsigned_invocation(invocation);
        let zero = self.out.uint(0);
        let is_first = self.out.op(Op::IEqual, Scalar::Bool, &[invocation, zero]);
        let after = self.out.begin_if(is_first);
        for (phase, function) in phases.zip(functions) {
            self.run_phase(phase, function);
        }
        self.out.end_if(after);
        self.end_main();
    }

    fn run_phase(&mut self, phase: &PatchPhase, function: Id) {
        if phase.instances > MOST_PHASE_INSTANCES {
            return self.refuse(format!(
                "a hull shader's phase runs at most {MOST_PHASE_INSTANCES} times"
            ));
        }
        for instance in 0..phase.instances.max(1) {
            if let Some(variable) = self.io.phase_instance {
                let instance = self.out.uint(instance);
                self.out.effect(Op::Store, &[variable, instance]);
            }
            // In Direct3D each run is an invocation of its own.
            self.reset_arrays();
            self.out.call(function);
        }
    }
}
