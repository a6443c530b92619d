//! A hull shader's instanced phases index their outputs by the instance number. With a copy for
//! each instance, those indices are constants and each copy writes plain outputs.

use hlslc_common::signature::SystemValue;
use hlslc_vsir::{Builder, ElementId, Inst, Op, PatchPhase, Program, Value};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::{MOST_INSTRUCTIONS, remove_dead_code};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "expand-phases",
    "Gives each instance of a hull shader's fork or join phase a function of its own.",
    run,
);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let numbers = program
        .elements
        .iter()
        .find(|(_, element)| element.system_value == SystemValue::PhaseInstanceId);
    let Some((element, _)) = numbers else {
        return Ok(false);
    };
    let mut total_size = 0usize;
    for phase in &program.patch_phases {
        let size = program.functions[phase.function].insts.len();
        total_size = total_size.saturating_add(size.saturating_mul(phase.instances as usize));
    }
    // The phases are right as they are, only slower.
    if total_size > MOST_INSTRUCTIONS {
        return Ok(false);
    }
    for phase in std::mem::take(&mut program.patch_phases) {
        let source = std::mem::take(&mut program.functions[phase.function]);
        for number in 0..phase.instances {
            let mut copy = rebuild(&source, Folding::Exact, &mut Instance { element, number });
            remove_dead_code(&mut copy);
            let function = if number == 0 {
                program.functions[phase.function] = copy;
                phase.function
            } else {
                copy.name = format!("{}_{number}", source.name).into();
                program.functions.alloc(copy)
            };
            program.patch_phases.push(PatchPhase {
                function,
                instances: 1,
                ..phase
            });
        }
    }
    Ok(true)
}

struct Instance {
    element: ElementId,
    number: u32,
}

impl Rewrite<'_> for Instance {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, _: &[Value]) -> Option<[Value; 4]> {
        (inst.op == Op::Input(self.element)).then(|| [builder.int(self.number); 4])
    }
}
