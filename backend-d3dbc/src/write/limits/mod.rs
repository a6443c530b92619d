//! Whether code fits its profile. Each error has FXC's code, the limit and the amount needed.

mod flow;

use hlslc_common::abilities::{Abilities, Can, Flow};
use hlslc_common::{Diag, Diagnostics, Flags, Profile, Reported, Span, Variant};
use hlslc_vsir::{Function, Program};

use self::flow::FlowUse;
use crate::Shader;
use crate::instruction::File;
use crate::opcode::{Form, Opcode};

const DEEPEST_IF: u32 = 24;
/// In a vertex shader of model 2.
const MOST_STATIC_INSTRUCTIONS: u32 = 16;

/// FXC has an error code of its own for profiles with at most this many `c` registers.
const FEW_CONSTANTS: u32 = 32;
/// The `r` registers of the profile that has the most.
const MOST_TEMPORARIES: usize = 32;

struct Checker<'a> {
    profile: Profile,
    abilities: Abilities,
    diagnostics: &'a mut Diagnostics,
}

/// Without enough registers the code cannot be written at all, so this comes first.
pub(super) fn check_temporaries(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut checker = Checker::new(program.profile, diagnostics);
    checker.limit(
        Diag::TooManyTemporaries,
        "temporary registers",
        function.temps,
        checker.abilities.temps,
    );
    diagnostics.check()
}

pub(super) fn check_shader(
    program: &Program,
    shader: &Shader,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut checker = Checker::new(program.profile, diagnostics);
    let reported = checker.diagnostics.items().len();
    checker.check_constants(shader);
    if checker.diagnostics.items().len() > reported {
        note_largest_uniforms(program, checker.diagnostics);
    }
    // `allocate-ps1` has kept to the other limits of `ps_1_x`.
    if !program.profile.is_early_pixel() {
        let validates = !program.flags.contains(Flags::SKIP_VALIDATION);
        let flow = FlowUse::of(shader);
        checker.check_nesting(&flow);
        if validates {
            checker.check_flow(&flow, shader);
        }
        checker.check_definitions(shader);
        if validates {
            checker.check_read_depth(shader);
            let reported = checker.diagnostics.items().len();
            checker.check_slots(shader);
            if checker.diagnostics.items().len() > reported {
                note_busiest_lines(program, checker.diagnostics);
            }
        }
    }
    diagnostics.check()
}

fn note_busiest_lines(program: &Program, diagnostics: &mut Diagnostics) {
    let mut lines = std::collections::BTreeMap::new();
    for (_, function) in program.functions.iter() {
        for inst in function.placed().map(|id| &function[id]) {
            if !inst.op.is_machine_operand() && inst.span.line != 0 {
                lines
                    .entry((inst.span.file, inst.span.line))
                    .or_insert((inst.span, 0))
                    .1 += 1;
            }
        }
    }
    let lines = lines.into_values();
    let takers = lines.map(|(span, count)| (span, "this line".into(), count));
    diagnostics.note_largest("instructions", takers);
}

fn note_largest_uniforms(program: &Program, diagnostics: &mut Diagnostics) {
    let class = hlslc_common::reflection::RegisterClass::LegacyFloat;
    let uniforms = program.resources.iter().map(|(_, it)| it);
    let uniforms = uniforms.filter(|it| it.class == class && it.register.is_some());
    diagnostics.note_largest("registers", uniforms.map(|it| it.taking(it.count)));
}

impl<'a> Checker<'a> {
    fn new(profile: Profile, diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            profile,
            abilities: Abilities::of(profile),
            diagnostics,
        }
    }

    fn limit(&mut self, kind: Diag, what: &str, needed: u32, limit: u32) {
        if needed > limit {
            let message = format!(
                "the shader needs {needed} {what}, but {} has {limit}",
                self.profile
            );
            self.diagnostics.error(Span::default(), kind, message);
        }
    }

    fn check_constants(&mut self, shader: &Shader) {
        let limit = self.abilities.constants;
        let kind = if limit <= FEW_CONSTANTS {
            Diag::TooManyPixelConstants
        } else {
            Diag::TooManyConstants
        };
        self.limit(
            kind,
            "`c` registers",
            end_of_definitions(shader, Opcode::Def),
            limit,
        );
    }

    fn check_definitions(&mut self, shader: &Shader) {
        let needed = end_of_definitions(shader, Opcode::DefI);
        self.limit(
            Diag::TooManyIntConstants,
            "`i` registers",
            needed,
            Abilities::FLOW_REGISTERS,
        );
        let definitions = shader
            .instructions
            .iter()
            .filter(|it| it.opcode == Opcode::Def);
        let mut numbers = definitions.flat_map(|it| it.literal).map(f32::from_bits);
        if !numbers.all(f32::is_finite) {
            let message = "a constant is infinite or NaN, which Direct3D 9 does not allow";
            self.diagnostics
                .error(Span::default(), Diag::InvalidConstant, message);
        }
    }

    fn check_nesting(&mut self, flow: &FlowUse) {
        let deepest_loop = match self.abilities.flow {
            Flow::Dynamic => Abilities::LOOP_DEPTH,
            _ => 1,
        };
        self.limit(
            Diag::LoopsTooDeep,
            "levels of loops",
            flow.loop_depth,
            deepest_loop,
        );
        let what = "levels of branches on `b` registers";
        self.limit(
            Diag::StaticBranchesTooDeep,
            what,
            flow.static_if_depth,
            DEEPEST_IF,
        );
        self.limit(
            Diag::BranchesTooDeep,
            "levels of branches",
            flow.dynamic_if_depth,
            DEEPEST_IF,
        );
    }

    fn check_flow(&mut self, flow: &FlowUse, shader: &Shader) {
        let profile = self.profile;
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

    fn check_read_depth(&mut self, shader: &Shader) {
        if !self.abilities.can(Can::DEPENDENT_READS) {
            let what = "levels of dependent texture reads";
            self.limit(
                Diag::DependentReadsTooDeep,
                what,
                read_depth(shader),
                Abilities::READ_DEPTH.into(),
            );
        }
    }

    fn check_slots(&mut self, shader: &Shader) {
        let (texture, arithmetic) = charged_slots(shader);
        let slots = self.abilities.slots;
        let kind = match (self.abilities.is_pixel, shader.version.major) {
            (true, _) => Diag::TooManyArithmeticInstructions,
            (false, 1) => Diag::TooManyInstructionsIn11,
            (false, _) => Diag::TooManyVertexInstructions,
        };
        if let Some(texture_slots) = self.abilities.texture_slots {
            self.limit(kind, "arithmetic instruction slots", arithmetic, slots);
            self.limit(
                Diag::TooManyTextureInstructions,
                "texture instruction slots",
                texture,
                texture_slots,
            );
        } else {
            self.limit(kind, "instruction slots", texture + arithmetic, slots);
        }
    }
}

/// The register after the last that an instruction with `opcode` defines.
fn end_of_definitions(shader: &Shader, opcode: Opcode) -> u32 {
    let definitions = shader.instructions.iter().filter(|it| it.opcode == opcode);
    let registers = definitions.filter_map(|it| Some(it.destination?.register.number));
    registers.max().map_or(0, |last| u32::from(last) + 1)
}

/// The texture and arithmetic slots that the validator counts, which are not quite those of a
/// listing.
fn charged_slots(shader: &Shader) -> (u32, u32) {
    let (mut texture, mut arithmetic) = shader.slots();
    for instruction in &shader.instructions {
        match instruction.opcode {
            Opcode::Lrp => arithmetic += 1,
            Opcode::Lit if shader.version.major >= 2 => arithmetic += 2,
            Opcode::TexKill => {
                texture += 1;
                arithmetic -= 1;
            }
            _ => {}
        }
    }
    (texture, arithmetic)
}

/// The highest order of any texture read, counted by register as Microsoft's validator does.
fn read_depth(shader: &Shader) -> u32 {
    let mut orders = [None::<u32>; MOST_TEMPORARIES];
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
