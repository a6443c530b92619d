//! Whether code fits its profile. Each error has FXC's code, the limit and the amount needed.

mod flow;

use hlslc_common::abilities::{Abilities, Can, Flow};
use hlslc_common::{Diag, Diagnostics, Flags, Reported, Span, Variant};
use hlslc_vsir::{Function, Program};

use self::flow::FlowUse;
use crate::Shader;
use crate::instruction::File;
use crate::opcode::{Form, Opcode};

const DEEPEST_IF: u32 = 24;
/// In a vertex shader of model 2.
const MOST_STATIC_INSTRUCTIONS: u32 = 16;

struct Checker<'a> {
    program: &'a Program,
    diagnostics: &'a mut Diagnostics,
}

impl Checker<'_> {
    fn limit(&mut self, code: Diag, what: &str, needed: u32, limit: u32) {
        if needed > limit {
            let profile = self.program.profile;
            self.diagnostics.error(
                Span::default(),
                code,
                format!("the shader needs {needed} {what}, but {profile} has {limit}"),
            );
        }
    }

    fn check_flow(&mut self, abilities: &Abilities, shader: &Shader) {
        let (profile, flow) = (self.program.profile, FlowUse::of(shader));
        let deepest_loop = if abilities.flow == Flow::Dynamic {
            Abilities::LOOP_DEPTH
        } else {
            1
        };
        self.limit(
            Diag::LoopsTooDeep,
            "levels of loops",
            flow.loop_depth,
            deepest_loop,
        );
        self.limit(
            Diag::StaticBranchesTooDeep,
            "levels of branches on `b` registers",
            flow.static_if_depth,
            DEEPEST_IF,
        );
        self.limit(
            Diag::BranchesTooDeep,
            "levels of branches",
            flow.dynamic_if_depth,
            DEEPEST_IF,
        );
        if self.program.flags.contains(Flags::SKIP_VALIDATION) {
            return;
        }
        if shader.version.major == 2 && profile.variant != Variant::Software {
            let what = "loops and arms of branches on `b` registers";
            self.limit(
                Diag::TooMuchStaticFlow,
                what,
                flow.static_instructions,
                MOST_STATIC_INSTRUCTIONS,
            );
        }
        if flow.has_divergent_derivative {
            let message = format!(
                "{profile} cannot take derivatives of a computed value in dynamic control flow"
            );
            self.diagnostics
                .error(Span::default(), Diag::GradientInDynamicFlow, message);
        }
    }
}

/// The limits without which code cannot be written at all.
pub(super) fn check_program(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let (abilities, mut checker) = (
        Abilities::of(program.profile),
        Checker {
            program,
            diagnostics,
        },
    );
    checker.limit(
        Diag::TooManyTemporaries,
        "temporary registers",
        function.temps,
        abilities.temps,
    );
    diagnostics.check()
}

pub(super) fn check_shader(
    program: &Program,
    shader: &Shader,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let (abilities, mut checker) = (
        Abilities::of(program.profile),
        Checker {
            program,
            diagnostics,
        },
    );
    let defined = |opcode: Opcode| {
        let definitions = shader
            .instructions
            .iter()
            .filter(|it| it.opcode == opcode)
            .filter_map(|it| it.destination);
        definitions
            .map(|to| u32::from(to.register.number) + 1)
            .max()
            .unwrap_or(0)
    };
    let code = if abilities.constants <= 32 {
        Diag::TooManyPixelConstants
    } else {
        Diag::TooManyConstants
    };
    checker.limit(
        code,
        "`c` registers",
        defined(Opcode::Def),
        abilities.constants,
    );
    checker.check_flow(&abilities, shader);
    checker.limit(
        Diag::TooManyIntConstants,
        "`i` registers",
        defined(Opcode::DefI),
        Abilities::FLOW_REGISTERS,
    );
    let mut literals = shader
        .instructions
        .iter()
        .filter(|it| it.opcode == Opcode::Def)
        .flat_map(|it| it.literal);
    if literals.any(|bits| !f32::from_bits(bits).is_finite()) {
        checker.diagnostics.error(
            Span::default(),
            Diag::InvalidConstant,
            "a constant is infinite or NaN, which Direct3D 9 does not allow",
        );
    }
    if !program.flags.contains(Flags::SKIP_VALIDATION) {
        if !abilities.can(Can::DEPENDENT_READS) {
            checker.limit(
                Diag::DependentReadsTooDeep,
                "levels of dependent texture reads",
                read_depth(shader),
                Abilities::READ_DEPTH.into(),
            );
        }
        let (texture, arithmetic) = charged_slots(shader);
        match abilities.texture_slots {
            Some(limit) => {
                checker.limit(
                    Diag::TooManyArithmeticInstructions,
                    "arithmetic instruction slots",
                    arithmetic,
                    abilities.slots,
                );
                checker.limit(
                    Diag::TooManyTextureInstructions,
                    "texture instruction slots",
                    texture,
                    limit,
                );
            }
            None => checker.limit(
                match (abilities.is_pixel, shader.version.major) {
                    (true, _) => Diag::TooManyArithmeticInstructions,
                    (false, 1) => Diag::TooManyInstructionsIn11,
                    _ => Diag::TooManyVertexInstructions,
                },
                "instruction slots",
                texture + arithmetic,
                abilities.slots,
            ),
        }
    }
    diagnostics.check()
}

/// The texture and arithmetic slots that the validator counts, which are not quite those of a listing.
fn charged_slots(shader: &Shader) -> (u32, u32) {
    let (mut texture, mut arithmetic) = shader.slots();
    for instruction in &shader.instructions {
        match instruction.opcode {
            Opcode::Lrp => arithmetic += 1,
            Opcode::Lit if shader.version.major >= 2 => arithmetic += 2,
            Opcode::TexKill => (texture, arithmetic) = (texture + 1, arithmetic - 1),
            _ => {}
        }
    }
    (texture, arithmetic)
}

/// The highest order of any texture read, counted by register as Microsoft's validator does.
fn read_depth(shader: &Shader) -> u32 {
    let mut orders = [None::<u32>; 32];
    for instruction in &shader.instructions {
        let Some(to) = instruction
            .destination
            .filter(|to| to.register.file == File::Temp)
        else {
            continue;
        };
        let registers = instruction
            .sources
            .iter()
            .map(|source| source.register)
            .chain([to.register]);
        let highest = registers
            .filter(|it| it.file == File::Temp)
            .filter_map(|it| orders[usize::from(it.number)])
            .max();
        let is_read =
            instruction.opcode.row().form == Form::Texture || instruction.opcode == Opcode::TexKill;
        orders[usize::from(to.register.number)] =
            Some(highest.map_or(0, |order| order + u32::from(is_read)));
    }
    orders.into_iter().flatten().max().unwrap_or(0)
}
