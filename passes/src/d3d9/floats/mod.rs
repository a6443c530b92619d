//! Direct3D 9 computes in floats only, with few operations. Here integers become whole floats, booleans become 0 or 1,
//! and everything else becomes the arithmetic that the profile has.
//!
//! Each `if` is left comparing such a float with zero, which `select-legacy-flow` turns into a test.

mod index;
mod logic;
mod reach;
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

use self::logic::Test;
use self::reach::Reach;
use super::operands::{literal, operands};
use crate::machine::block_ids;
use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "lower-to-floats",
    "Expresses integers, booleans and missing operations in Direct3D 9's float arithmetic.",
    run,
)
.required();

/// Four times the lanes of the 32,768 slots that the largest profile has.
const MOST_LANES: usize = 1 << 19;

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
    let mut source = std::mem::take(&mut program.functions[entry]);
    let reaches = reach::reaches(program, &source);
    reach::trim_indexed_uniforms(program, &source, &reaches);
    let safe_conversions = rounding::safe_conversions(program, &source);
    // The bits of true make the integer -1.
    for id in (0..source.insts.len()).map(InstId::new) {
        if source[id].ty == Type::Int
            && let Some([operand]) = operands(&source, id.lane(0), Alu::Mov)
            && source.ty(operand) == Type::Bool
        {
            source[id].op = Op::Alu(Alu::INeg);
        }
    }
    for (_, inst) in source
        .insts
        .iter_mut()
        .filter(|(_, inst)| inst.op == Op::Param && inst.ty != Type::Handle)
    {
        inst.ty = Type::Float;
    }
    for (_, table) in program
        .variables
        .iter_mut()
        .filter(|(_, it)| matches!(it.ty, Type::Int | Type::Bool))
    {
        let ty = std::mem::replace(&mut table.ty, Type::Float);
        table
            .initial
            .as_flattened_mut()
            .iter_mut()
            .for_each(|bits| *bits = as_float(ty, *bits).to_bits());
    }
    let mut lowering = Lowering {
        program,
        abilities: Abilities::of(program.profile),
        diagnostics: context.diagnostics,
        by_polynomial: trigonometry::has_many_angles(&source),
        floors: FxHashMap::default(),
        reaches,
        safe_conversions,
        faces: Vec::new(),
        current: InstId::new(0),
    };
    let mut function = rebuild(&source, true, &mut lowering);
    if function.insts.len() > MOST_LANES {
        let message =
            format!("the code passes Direct3D 9's limit of {MOST_LANES} operations on components");
        return Err(context
            .diagnostics
            .error(Span::default(), Diag::Internal, message));
    }
    let zero = literal(&mut function, 0.0);
    for block in block_ids(&function) {
        if let Terminator::If { condition, .. } = function[block].terminator {
            let test = function.add(
                Inst::new(Op::Alu(Alu::FNe), Type::Bool, 1, function[block].span),
                &[condition, zero],
            );
            function[block].insts.push(test);
            function[block].terminator.args_mut()[0] = test.lane(0);
        }
    }
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    context.diagnostics.check().map(|()| true)
}

/// The float that stands for a constant.
fn as_float(ty: Type, bits: u32) -> f32 {
    match ty {
        Type::Int => bits as i32 as f32,
        Type::Bool => f32::from(bits != 0),
        _ => f32::from_bits(bits),
    }
}

struct Lowering<'a> {
    program: &'a Program,
    abilities: Abilities,
    diagnostics: &'a mut Diagnostics,
    /// Whether sines and cosines are computed by a polynomial, four at a time.
    by_polynomial: bool,
    /// What each value that was rounded down was before.
    floors: FxHashMap<Value, Value>,
    reaches: FxHashMap<InstId, Reach>,
    /// The conversions to `uint` in the source whose operand has no negative values.
    safe_conversions: FxHashSet<InstId>,
    /// Each `VFACE` input, with its value.
    faces: Vec<(ElementId, Value)>,
    /// The instruction of the source that is being lowered.
    current: InstId,
}

/// The builder, with the shorthands that expansions need.
struct Emitter<'a> {
    b: &'a mut Builder,
    is_pixel: bool,
    has_abs: bool,
}

impl Emitter<'_> {
    fn function(&self) -> &Function {
        self.b.function()
    }

    fn number(&self, value: Value) -> Option<f32> {
        self.function().constant(value).map(f32::from_bits)
    }

    /// The operands of `value` if `op` makes it.
    fn operands<const N: usize>(&self, value: Value, op: Alu) -> Option<[Value; N]> {
        operands(self.function(), value, op)
    }

    fn unary(&mut self, op: Alu, a: Value) -> Value {
        self.b.alu(op, &[a])
    }

    fn negate(&mut self, a: Value) -> Value {
        self.unary(Alu::FNeg, a)
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        self.b.alu(Alu::FAdd, &[a, b])
    }

    fn subtract(&mut self, a: Value, b: Value) -> Value {
        self.b.subtract(a, b)
    }

    fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.b.alu(Alu::FMul, &[a, b])
    }

    fn offset(&mut self, a: Value, constant: f32) -> Value {
        let constant = self.b.float(constant);
        self.add(a, constant)
    }

    fn scale(&mut self, a: Value, constant: f32) -> Value {
        let constant = self.b.float(constant);
        self.multiply(a, constant)
    }

    fn divide(&mut self, a: Value, b: Value) -> Value {
        let reciprocal = self.unary(Alu::Rcp, b);
        self.multiply(a, reciprocal)
    }
}

impl Rewrite<'_> for Lowering<'_> {
    /// An input is copied only once, where it is first read, but its sign must be visible to all its readers.
    fn begin(&mut self, builder: &mut Builder) {
        let inputs = self
            .program
            .elements
            .iter()
            .filter(|(_, it)| it.system_value == SystemValue::LegacyFace);
        self.faces.extend(inputs.map(|(id, element)| {
            let register = builder.emit(
                Op::Input(id),
                Type::Float,
                element.lanes.into(),
                &[Value::NONE],
            )[0];
            // The register can only be tested for its sign.
            let args = [register, builder.float(1.0), builder.float(-1.0)];
            (id, builder.alu(Alu::Cmp, &args))
        }));
    }

    fn enter(&mut self, id: InstId) {
        self.current = id;
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        if builder.function().insts.len() > MOST_LANES {
            return Some([builder.undef(Type::Float); 4]);
        }
        let mut e = Emitter {
            b: builder,
            is_pixel: self.abilities.is_pixel,
            has_abs: self.abilities.can(Can::ABS_MODIFIER),
        };
        let lowered = match inst.op {
            Op::Resource(_) => return Some(self.handle(&mut e, inst, args)),
            Op::Output(element)
                if self.program.elements[element].component_type == ComponentType::Uint =>
            {
                // At level 9 a `bool` arrives as model 4 has it, where true is -1.
                let magnitude = |&arg: &Value| {
                    let is_negative = arg.is_some()
                        && (e.number(arg) == Some(-1.0)
                            || e.operands::<1>(arg, Alu::FNeg).is_some());
                    if is_negative && self.program.profile.is_level9() {
                        e.negate(arg)
                    } else {
                        arg
                    }
                };
                let args: Values = args.iter().map(magnitude).collect();
                e.b.effect(inst.op, &args);
                return Some([Value::NONE; 4]);
            }
            Op::Output(_) | Op::Param => return None,
            Op::Const(bits) => Some(e.b.float(as_float(inst.ty, bits.word()))),
            Op::Undef => Some(e.b.undef(Type::Float)),
            Op::Alu(op) => self.arithmetic(&mut e, op, inst, args),
            Op::Dot if args.len() == 4 && !e.is_pixel => {
                let products = [e.multiply(args[0], args[2]), e.multiply(args[1], args[3])];
                Some(e.add(products[0], products[1]))
            }
            Op::Dot => return None,
            // Lowering rounds this way what FXC takes to be whole already.
            Op::Legacy(LegacyOp::Address) => Some(args[0]),
            Op::Derivative(Derivative::X | Derivative::Y) if self.abilities.can(Can::DERIVE) => {
                return None;
            }
            Op::Input(element) => match self.faces.iter().find(|face| face.0 == element) {
                Some(&(_, sign)) => Some(sign),
                None => return Some(e.b.emit(inst.op, Type::Float, inst.lanes(), args)),
            },
            Op::Uniform { .. } | Op::Table { .. } => {
                return Some(self.constants(&mut e, inst.op, args));
            }
            Op::Discard if e.is_pixel => {
                e.kill(args[0]);
                return Some([Value::NONE; 4]);
            }
            Op::Texture(op) => {
                match self.texture(&mut e, op, inst, TextureOperands::from_args(args)) {
                    Some(lanes) => return Some(lanes),
                    None => None,
                }
            }
            _ => None,
        };
        Some([lowered.unwrap_or_else(|| self.refuse(&mut e, inst)); 4])
    }
}

impl Lowering<'_> {
    /// Reports an instruction that the profile cannot express, and gives a value to go on with.
    fn refuse(&mut self, e: &mut Emitter<'_>, inst: &Inst) -> Value {
        use Alu::*;
        let profile = self.program.profile;
        let (code, message) = match inst.op {
            Op::Texture(_) if self.abilities.samplers == 0 => (
                Diag::TexturesNotInProfile,
                format!("{profile} cannot read textures"),
            ),
            Op::Alu(And | Or | Xor | Not | Shl | IShr | UShr) => (
                Diag::OperationNotInProfile,
                format!("{profile} has no bitwise operations"),
            ),
            Op::Store { .. } => (
                Diag::InvalidObjectUse,
                format!("{profile} cannot write to an array at a computed index"),
            ),
            Op::Texture(op) => (
                Diag::CannotExpress,
                format!(
                    "{profile} cannot express this texture access ({})",
                    <&str>::from(op)
                ),
            ),
            op => (
                Diag::CannotExpress,
                format!("{profile} cannot express the operation '{}'", op.name()),
            ),
        };
        self.diagnostics.error(inst.span, code, message);
        e.b.float(0.0)
    }

    fn handle(&mut self, e: &mut Emitter<'_>, inst: &Inst, args: &[Value]) -> [Value; 4] {
        let index = match (args[0].is_some(), e.number(args[0])) {
            (false, _) => Value::NONE,
            (true, Some(position)) => e.b.int(position as u32),
            (true, None) => {
                self.diagnostics.error(
                    inst.span,
                    Diag::IndexNotLiteral,
                    "the index into an array of samplers must be a literal",
                );
                Value::NONE
            }
        };
        e.b.emit(inst.op, Type::Handle, 1, &[index])
    }

    fn arithmetic(
        &mut self,
        e: &mut Emitter<'_>,
        op: Alu,
        inst: &Inst,
        args: &[Value],
    ) -> Option<Value> {
        use Alu::*;
        let is_unsigned = matches!(op, ULt | UGe | UMin | UMax | UDiv | URem);
        // A constant has become the float of its bits read as signed.
        let [a, b] = [args[0], args[args.len().min(2) - 1]].map(|arg| match e.number(arg) {
            Some(number) if is_unsigned && number < 0.0 => e.b.float(number as i32 as u32 as f32),
            _ => arg,
        });
        let is_boolean = inst.ty == Type::Bool;
        Some(match op {
            // `pow(0, x)`, whose logarithm no register could hold.
            Exp2 if e
                .operands::<2>(a, FMul)
                .is_some_and(|[_, it]| e.number(it) == Some(f32::NEG_INFINITY)) =>
            {
                e.b.float(0.0)
            }
            // No register can hold an infinite constant either, so like FXC these take the other operand to be finite.
            FMin if e.number(b) == Some(f32::INFINITY) => a,
            FMax if e.number(b) == Some(f32::NEG_INFINITY) => a,
            FLt | FGe
                if [a, b]
                    .iter()
                    .any(|&side| e.number(side).is_some_and(f32::is_infinite)) =>
            {
                let is_less = e.number(a).unwrap_or(0.0) < e.number(b).unwrap_or(0.0);
                e.b.float(f32::from(is_less == (op == FLt)))
            }
            // `isinf` at level 9.
            FEq if e.number(b) == Some(f32::INFINITY) && e.is_non_negative(a) => {
                let (reciprocal, zero) = (e.unary(Rcp, a), e.b.float(0.0));
                e.indicator(Test::Equal, reciprocal, zero)
            }
            FAdd => e.blend(a, b).unwrap_or_else(|| e.add(a, b)),
            FNeg | FAbs | Saturate | FMul | FMad | FMin | FMax | Rcp | Rsq | Exp2 | Log2 | Frac => {
                e.b.alu(op, args)
            }
            Mov | IToF | UToF => a,
            INeg => e.negate(a),
            IAdd => e.add(a, b),
            IMul => e.multiply(a, b),
            IMin | UMin => e.b.alu(FMin, &[a, b]),
            IMax | UMax => e.b.alu(FMax, &[a, b]),
            FDiv => e.divide(a, b),
            Sqrt => {
                let inverse = e.unary(Rsq, a);
                e.unary(Rcp, inverse)
            }
            Sin | Cos if self.by_polynomial || !self.abilities.can(Can::MODEL_2_ARITHMETIC) => {
                e.polynomial(op, a)
            }
            Sin | Cos => e.in_range(op, a),
            Floor => self.floor(e, a),
            Ceil => e.ceiling(a),
            RoundEven => {
                let shifted = e.offset(a, 0.5);
                e.floor(shifted)
            }
            FToI | FToU | Trunc if super::uniforms::is_whole(self.program, e.function(), a) => a,
            FToI | FToU | Trunc if self.face_type(a).is_some() => a,
            FToI | Trunc if self.floors.contains_key(&a) => a,
            FToU => {
                self.require_positive(e, a, inst.span);
                self.truncate(e, a, true)
            }
            Trunc | FToI => self.truncate(e, a, false),
            IDiv | UDiv => self.quotient(e, a, b, op == UDiv),
            IRem | URem => {
                let quotient = self.quotient(e, a, b, op == URem);
                let whole = e.multiply(quotient, b);
                e.subtract(a, whole)
            }
            FLt | ILt | ULt => e.indicator(Test::Less, a, b),
            FGe | IGe | UGe => e.indicator(Test::AtLeast, a, b),
            FNe | INe
                if e.number(b) == Some(0.0)
                    && super::uniforms::is_boolean(self.program, e.function(), a) =>
            {
                a
            }
            FEq | IEq
                if e.number(b) == Some(0.0)
                    && super::uniforms::is_boolean(self.program, e.function(), a) =>
            {
                e.not(a)
            }
            // A `bool` or `uint` has no negative values, so to those the back face is false.
            FNe | INe | FEq | IEq
                if e.number(b) == Some(0.0) && self.face_type(a) == Some(ComponentType::Uint) =>
            {
                e.indicator(
                    if matches!(op, FNe | INe) {
                        Test::Less
                    } else {
                        Test::AtLeast
                    },
                    b,
                    a,
                )
            }
            FNe | INe => e.indicator(Test::Unequal, a, b),
            FEq | IEq => e.indicator(Test::Equal, a, b),
            Select
                if !e.is_pixel
                    && !self.program.profile.is_level9()
                    && e.number(args[2]) == Some(0.0) =>
            {
                e.highlight(a, b).unwrap_or_else(|| e.select(a, b, args[2]))
            }
            Select => e.select(a, b, args[2]),
            And if is_boolean => e.and(a, b),
            Or if is_boolean => e.or(a, b),
            Xor if is_boolean => e.indicator(Test::Unequal, a, b),
            Not if is_boolean => e.not(a),
            _ => return None,
        })
    }

    /// If `value` is `VFACE`, which is 1 or -1: the type that the source gives it.
    fn face_type(&self, value: Value) -> Option<ComponentType> {
        self.faces
            .iter()
            .find(|face| face.1 == value)
            .map(|face| self.program.elements[face.0].component_type)
    }

    /// An unsigned value has no bits to wrap around in, so it must be known not to be negative.
    fn require_positive(&mut self, e: &Emitter<'_>, value: Value, span: Span) {
        if !e.is_non_negative(value)
            && !self.safe_conversions.contains(&self.current)
            && !self.program.profile.is_level9()
        {
            let message = format!(
                "{} can convert to uint only what is known not to be negative",
                self.program.profile
            );
            self.diagnostics
                .error(span, Diag::UnsignedNotInProfile, message);
        }
    }

    fn texture(
        &mut self,
        e: &mut Emitter<'_>,
        op: TextureOp,
        inst: &Inst,
        mut access: TextureOperands,
    ) -> Option<[Value; 4]> {
        let is_possible = match op {
            TextureOp::Sample | TextureOp::SampleBias | TextureOp::SampleProjected => {
                self.abilities.is_pixel
            }
            TextureOp::SampleGrad => self.abilities.can(Can::SAMPLE_GRADIENT),
            TextureOp::SampleLevel => self.abilities.can(Can::SAMPLE_LEVEL),
            _ => false,
        };
        let is_zero = |&value: &Value| value.is_none() || e.number(value) == Some(0.0);
        let Op::Resource(sampler) = access
            .sampler
            .is_some()
            .then(|| e.function().op(access.sampler))?
        else {
            return None;
        };
        let shape = self.program.resources[sampler].shape;
        let is_plain = matches!(
            shape,
            Shape::Texture1D | Shape::Texture2D | Shape::Texture3D | Shape::Cube
        );
        if !(is_possible && is_plain && access.offset.iter().all(is_zero) && access.clamp.is_none())
        {
            return None;
        }
        access.offset = [Value::NONE; 3];
        Some(e.b.emit(inst.op, Type::Float, 4, &access.to_args()))
    }
}
