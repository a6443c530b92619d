//! Direct3D 9 computes in floats only, with few operations. Here integers become whole floats,
//! booleans become 0 or 1, and everything else becomes the arithmetic that the profile has.
//!
//! The function is rebuilt. [`Lowering`] holds what is known of the source and chooses an expansion
//! for each instruction. [`Emitter`] holds the expansions that need only their operands.
//!
//! Each `if` is left comparing a float of 0 or 1 with zero, which `select-legacy-flow` turns into
//! one of the machine's tests.

mod arithmetic;
mod emitter;
mod index;
mod logic;
pub(super) mod reach;
mod rounding;
mod shortcuts;
mod trigonometry;

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_common::signature::{ComponentType, SystemValue};
use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{
    Builder, Derivative, ElementId, Function, Inst, InstId, Op, Program, Targets, Terminator,
    TextureOp, TextureOperands, Type, TypeSet, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::emitter::Emitter;
use self::reach::Reach;
use super::operands::{literal, operands};
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "lower-to-floats",
    "Expresses integers, booleans and missing operations in Direct3D 9's float arithmetic.",
    run,
)
.partly_required();

/// Four times the lanes of the 32,768 slots that the largest profile has.
const MOST_LANES: usize = 1 << 19;

/// The results of an instruction that has none.
const NO_RESULTS: [Value; 4] = [Value::NONE; 4];

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    program.require_support(
        Targets::all(),
        TypeSet::WORDS,
        &program.profile,
        context.diagnostics,
    )?;
    let abilities = Abilities::of(program.profile);
    let folding = Folding::of(context);
    let takes_shortcuts = !context.only_required();

    // Ranges are those of the source, so they are taken before its types change.
    let mut source = std::mem::take(&mut program.functions[entry]);
    let analyses = context.analyses.of(entry);
    let mut reaches = FxHashMap::default();
    if abilities.is_pixel {
        reaches.extend(reach::find_reaches(program, &source, analyses));
    }
    let safe_conversions = rounding::find_safe_conversions(program, &source, analyses);
    retype_function(&mut source);
    retype_tables(program);

    let mut lowering = Lowering {
        program,
        abilities,
        diagnostics: context.diagnostics,
        takes_shortcuts,
        prefers_polynomial: takes_shortcuts && trigonometry::has_vector_angles(&source),
        floors: FxHashMap::default(),
        reaches,
        safe_conversions,
        faces: Vec::new(),
        current: InstId::new(0),
    };
    let mut function = rebuild(&source, folding, &mut lowering);
    if function.insts.len() > MOST_LANES {
        let message =
            format!("the code passes Direct3D 9's limit of {MOST_LANES} operations on components");
        return Err(context
            .diagnostics
            .error(Span::default(), Diag::Internal, message));
    }
    compare_conditions(&mut function);
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    context.diagnostics.check()?;
    Ok(true)
}

/// Makes the changes that depend on types which the rebuilt operands no longer show.
fn retype_function(source: &mut Function) {
    // The bits of true make the integer -1, which is now the negative of true.
    for id in (0..source.insts.len()).map(InstId::new) {
        if source[id].ty == Type::Int
            && let Some([operand]) = operands(source, id.lane(0), Alu::Mov)
            && source.ty(operand) == Type::Bool
        {
            source[id].op = Op::Alu(Alu::INeg);
        }
    }
    for (_, inst) in source.insts.iter_mut() {
        if matches!(inst.op, Op::Param) && inst.ty != Type::Handle {
            inst.ty = Type::Float;
        }
    }
}

fn retype_tables(program: &mut Program) {
    for (_, table) in program.variables.iter_mut() {
        if let Type::Int | Type::Bool = table.ty {
            for bits in table.initial.as_flattened_mut() {
                *bits = as_float(table.ty, *bits).to_bits();
            }
            table.ty = Type::Float;
        }
    }
}

/// Gives each `if` a boolean again, since the generic stage checks types.
fn compare_conditions(function: &mut Function) {
    let zero = literal(function, 0.0);
    for block in function.block_ids() {
        if let Terminator::If { condition, .. } = function[block].terminator {
            let test = Inst::new(Op::Alu(Alu::FNe), Type::Bool, 1, function[block].span);
            let test = function.add(test, &[condition, zero]);
            function[block].insts.push(test);
            function[block].terminator.args_mut()[0] = test.lane(0);
        }
    }
}

/// The float that stands for a constant.
fn as_float(ty: Type, bits: u32) -> f32 {
    match ty {
        Type::Int => bits as i32 as f32,
        Type::Bool => f32::from(bits != 0),
        _ => f32::from_bits(bits),
    }
}

/// A `VFACE` input.
#[derive(Clone, Copy)]
struct Face {
    element: ElementId,
    /// 1 or -1.
    sign: Value,
}

struct Lowering<'a> {
    program: &'a Program,
    abilities: Abilities,
    diagnostics: &'a mut Diagnostics,
    /// Whether the forms of `shortcuts.rs` are used.
    takes_shortcuts: bool,
    /// Whether sines and cosines are computed by a polynomial even if the profile has `sincos`.
    prefers_polynomial: bool,
    /// For each value that was rounded down: what it was before.
    floors: FxHashMap<Value, Value>,
    /// By the source's instruction, in a pixel shader.
    reaches: FxHashMap<InstId, Reach>,
    /// The source's conversions to `uint` whose operand has no negative values.
    safe_conversions: FxHashSet<InstId>,
    faces: Vec<Face>,
    /// The instruction of the source that is being lowered.
    current: InstId,
}

impl Rewrite<'_> for Lowering<'_> {
    /// An input is copied where it is first read, which may be in a branch. The sign of a face must
    /// be visible to all its readers, so it is computed at the start.
    fn begin(&mut self, builder: &mut Builder) {
        for (element, input) in self.program.elements.iter() {
            if input.system_value == SystemValue::LegacyFace {
                let lanes = input.lanes.into();
                let [register, ..] =
                    builder.emit(Op::Input(element), Type::Float, lanes, &[Value::NONE]);
                // The register can only be tested for its sign.
                let args = [register, builder.float(1.0), builder.float(-1.0)];
                let sign = builder.alu(Alu::Cmp, &args);
                self.faces.push(Face { element, sign });
            }
        }
    }

    fn enter(&mut self, id: InstId) {
        self.current = id;
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        if builder.function().insts.len() > MOST_LANES {
            return Some([builder.undef(Type::Float); 4]);
        }
        let out = &mut Emitter {
            builder,
            is_pixel: self.abilities.is_pixel,
            has_abs: self.abilities.can(Can::ABS_MODIFIER),
        };
        let scalar = |value: Value| [value; 4];
        let lowered = match inst.op {
            Op::Const(bits) => Some(scalar(out.float(as_float(inst.ty, bits.word())))),
            Op::Undef => Some(scalar(out.builder.undef(Type::Float))),
            Op::Alu(op) => self.arithmetic(out, op, inst, args).map(scalar),
            // Only pixel shaders have `dp2add`.
            Op::Dot if args.len() == 4 && !out.is_pixel => {
                let first = out.multiply(args[0], args[2]);
                let second = out.multiply(args[1], args[3]);
                Some(scalar(out.add(first, second)))
            }
            // Lowering rounds this way what FXC takes to be whole already.
            Op::Legacy(LegacyOp::Address) => Some(scalar(args[0])),
            Op::Input(element) => Some(
                match self.faces.iter().find(|face| face.element == element) {
                    Some(face) => scalar(face.sign),
                    None => out.builder.emit(inst.op, Type::Float, inst.lanes(), args),
                },
            ),
            Op::Uniform { row, .. } | Op::Table { row, .. } => {
                Some(self.read_constants(out, inst.op, row, args[0]))
            }
            Op::Resource(_) => Some(self.handle(out, inst, args[0])),
            Op::Texture(op) => self.texture(out, op, TextureOperands::from_args(args)),
            Op::Discard if out.is_pixel => {
                out.kill(args[0]);
                Some(NO_RESULTS)
            }
            Op::Output(element) if self.is_level9_boolean(element) => {
                output_magnitudes(out, inst.op, args);
                Some(NO_RESULTS)
            }
            // These are copied as they are.
            Op::Output(_) | Op::Param | Op::Dot => return None,
            Op::Derivative(Derivative::X | Derivative::Y) if self.abilities.can(Can::DERIVE) => {
                return None;
            }
            _ => None,
        };
        Some(lowered.unwrap_or_else(|| {
            self.refuse(inst);
            scalar(out.float(0.0))
        }))
    }
}

/// Writes an output without the negations that stand for the bits of true.
fn output_magnitudes(out: &mut Emitter<'_>, output: Op, args: &[Value]) {
    let mut lanes = Values::from_slice(args);
    for lane in lanes.iter_mut().filter(|lane| lane.is_some()) {
        if out.number(*lane) == Some(-1.0) || out.function().op(*lane) == Op::Alu(Alu::FNeg) {
            *lane = out.negate(*lane);
        }
    }
    out.builder.effect(output, &lanes);
}

impl Lowering<'_> {
    /// Whether an output may be a `bool` as model 4 has it: a `uint` for which true is all ones.
    fn is_level9_boolean(&self, element: ElementId) -> bool {
        self.program.profile.is_level9()
            && self.program.elements[element].component_type == ComponentType::Uint
    }

    /// Reports an instruction that the profile cannot express.
    fn refuse(&mut self, inst: &Inst) {
        use Alu::{And, IShr, Not, Or, Shl, UShr, Xor};
        let (kind, reason) = match inst.op {
            Op::Texture(_) if self.abilities.samplers == 0 => {
                (Diag::TexturesNotInProfile, "cannot read textures".into())
            }
            Op::Texture(op) => {
                let name: &str = op.into();
                (
                    Diag::CannotExpress,
                    format!("cannot express this texture access ({name})"),
                )
            }
            Op::Alu(And | Or | Xor | Not | Shl | IShr | UShr) => (
                Diag::OperationNotInProfile,
                "has no bitwise operations".into(),
            ),
            Op::Store { .. } => (
                Diag::InvalidObjectUse,
                "cannot write to an array at a computed index".into(),
            ),
            op => (
                Diag::CannotExpress,
                format!("cannot express the operation '{}'", op.name()),
            ),
        };
        let profile = self.program.profile;
        self.diagnostics
            .error(inst.span, kind, format!("{profile} {reason}"));
    }

    /// The index of a handle stays an integer.
    fn handle(&mut self, out: &mut Emitter<'_>, inst: &Inst, index: Value) -> [Value; 4] {
        let position = out.number(index);
        if index.is_some() && position.is_none() {
            let message = "the index into an array of samplers must be a literal";
            self.diagnostics
                .error(inst.span, Diag::IndexNotLiteral, message);
        }
        let index = position.map_or(Value::NONE, |position| out.builder.int(position as u32));
        out.builder.emit(inst.op, Type::Handle, 1, &[index])
    }

    /// Gives `None` if the profile has no such read.
    fn texture(
        &self,
        out: &mut Emitter<'_>,
        op: TextureOp,
        mut operands: TextureOperands,
    ) -> Option<[Value; 4]> {
        let has_instruction = match op {
            TextureOp::Sample | TextureOp::SampleBias | TextureOp::SampleProjected => {
                self.abilities.is_pixel
            }
            TextureOp::SampleGrad => self.abilities.can(Can::SAMPLE_GRADIENT),
            TextureOp::SampleLevel => self.abilities.can(Can::SAMPLE_LEVEL),
            _ => false,
        };
        if !has_instruction || operands.sampler.is_none() || operands.clamp.is_some() {
            return None;
        }
        let Op::Resource(sampler) = out.function().op(operands.sampler) else {
            return None;
        };
        let has_shape = matches!(
            self.program.resources[sampler].shape,
            Shape::Texture1D | Shape::Texture2D | Shape::Texture3D | Shape::Cube
        );
        let is_zero = |&value: &Value| value.is_none() || out.number(value) == Some(0.0);
        if !has_shape || !operands.offset.iter().all(is_zero) {
            return None;
        }
        operands.offset = [Value::NONE; 3];
        Some(out.builder.texture(op, Type::Float, &operands))
    }
}
