//! Whether code fits its profile. Each error has FXC's code, the limit and the amount needed.

use hlslc_common::abilities::{Abilities, Can, Flow};
use hlslc_common::{Diagnostics, Flags, Reported, Span};
use hlslc_vsir::{Function, Program, Step};

use crate::Shader;
use crate::instruction::File;
use crate::opcode::{Form, Opcode};

const DEEPEST_IF: u32 = 24;
const DEEPEST_LOOP: u32 = 4;

struct Checker<'a> {
    program: &'a Program,
    diagnostics: &'a mut Diagnostics,
}

impl Checker<'_> {
    fn limit(&mut self, code: u16, what: &str, needed: u32, limit: u32) {
        if needed > limit {
            let profile = self.program.profile;
            self.diagnostics.error(
                Span::default(),
                code,
                format!("the shader needs {needed} {what}, but {profile} has {limit}"),
            );
        }
    }
}

/// The limits without which code cannot be written at all.
pub(super) fn check_program(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let (abilities, mut checker) = (Abilities::of(program.profile), Checker { program, diagnostics });
    checker.limit(4505, "temporary registers", function.temps, abilities.temps);
    if function.blocks.len() > 1 {
        let steps = function.steps();
        let deepest = |change: fn(&Step) -> i32| {
            steps
                .iter()
                .scan(0, |depth, step| Some(*depth + change(step)).inspect(|&it| *depth = it))
                .max()
                .unwrap_or(0) as u32
        };
        let loops = deepest(|step| i32::from(matches!(step, Step::Loop(_))) - i32::from(*step == Step::EndLoop));
        let branches = deepest(|step| i32::from(matches!(step, Step::If(_))) - i32::from(*step == Step::EndIf));
        checker.limit(4575, "levels of loops", loops, if abilities.flow == Flow::Dynamic { DEEPEST_LOOP } else { 1 });
        checker.limit(4576, "levels of branches", branches, DEEPEST_IF);
    }
    diagnostics.check()
}

pub(super) fn check_shader(program: &Program, shader: &Shader, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let (abilities, mut checker) = (Abilities::of(program.profile), Checker { program, diagnostics });
    let defined = |opcode: Opcode| {
        let definitions = shader.instructions.iter().filter(|it| it.opcode == opcode).filter_map(|it| it.destination);
        definitions.map(|to| u32::from(to.register.number) + 1).max().unwrap_or(0)
    };
    let code = if abilities.constants <= 32 { 5589 } else { 4507 };
    checker.limit(code, "`c` registers", defined(Opcode::Def), abilities.constants);
    checker.limit(4550, "`i` registers", defined(Opcode::DefI), Abilities::FLOW_REGISTERS);
    let mut literals = shader.instructions.iter().filter(|it| it.opcode == Opcode::Def).flat_map(|it| it.literal);
    if literals.any(|bits| !f32::from_bits(bits).is_finite()) {
        checker.diagnostics.error(
            Span::default(),
            4579,
            "a constant is infinite or NaN, which Direct3D 9 does not allow",
        );
    }
    if !program.flags.contains(Flags::SKIP_VALIDATION) {
        if !abilities.can(Can::DEPENDENT_READS) {
            checker.limit(5426, "levels of dependent texture reads", read_depth(shader), Abilities::READ_DEPTH.into());
        }
        let (texture, arithmetic) = shader.slots();
        match abilities.texture_slots {
            Some(limit) => {
                checker.limit(5608, "arithmetic instruction slots", arithmetic, abilities.slots);
                checker.limit(5233, "texture instruction slots", texture, limit);
            }
            None => checker.limit(
                match (abilities.is_pixel, shader.version.major) {
                    (true, _) => 5608,
                    (false, 1) => 5612,
                    _ => 5615,
                },
                "instruction slots",
                texture + arithmetic,
                abilities.slots,
            ),
        }
    }
    diagnostics.check()
}

/// The highest order of any texture read, counted by register as Microsoft's validator does.
fn read_depth(shader: &Shader) -> u32 {
    let mut orders = [None::<u32>; 32];
    for instruction in &shader.instructions {
        let Some(to) = instruction.destination.filter(|to| to.register.file == File::Temp) else { continue };
        let registers = instruction.sources.iter().map(|source| source.register).chain([to.register]);
        let highest =
            registers.filter(|it| it.file == File::Temp).filter_map(|it| orders[usize::from(it.number)]).max();
        let is_read = instruction.opcode.row().form == Form::Texture || instruction.opcode == Opcode::TexKill;
        orders[usize::from(to.register.number)] = Some(highest.map_or(0, |order| order + u32::from(is_read)));
    }
    orders.into_iter().flatten().max().unwrap_or(0)
}
