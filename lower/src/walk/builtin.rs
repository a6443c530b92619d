//! Calls of built-in functions and methods. This evaluates their inputs and stores their outputs,
//! and leaves what lies between to `intrinsics` and `methods`.

use hlslc_common::{Diag, ShaderKind, Span, text};
use hlslc_hir::{Expr, ExprId, ExprKind, Intrinsic, MatrixOrder, Method, Scalar, TypeId};
use hlslc_vsir::{self as vsir, AtomicOp, Message, Op, RecordId, Value};
use smallvec::SmallVec;

use super::Lowerer;
use crate::context::evaluates_input;
use crate::intrinsics::{self, Application, atomic_op, with_sign_of};
use crate::methods::{Receiver, TexFunction, status_of_all};
use crate::place::Root;
use crate::storage::records;
use crate::storage::{RawValue, texels};
use crate::types::{padded, scalar_of};
use crate::{Lanes, Result};

/// The values of a call's inputs.
type Inputs = SmallVec<[Lanes; 3]>;

/// The word that an atomic works on.
#[derive(Clone, Copy)]
struct AtomicWord {
    /// The handle and the address, as the instruction takes them.
    address: [Value; 4],
    /// If it is a component of a record, the address holds its indices instead.
    component: Option<(RecordId, u32)>,
    scalar: Scalar,
}

impl Lowerer<'_> {
    /// Evaluates the inputs of the call at `span`.
    pub(super) fn inputs(&mut self, arguments: &[ExprId], span: Span) -> Result<Inputs> {
        let mut inputs = Inputs::new();
        if self.cx.rules.evaluates_arguments_backwards() {
            for &argument in arguments.iter().rev() {
                inputs.push(self.value(argument)?);
            }
            inputs.reverse();
        } else {
            for &argument in arguments {
                inputs.push(self.value(argument)?);
            }
        }
        self.code.span = span;
        Ok(inputs)
    }

    #[inline(never)]
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[ExprId],
        call: &Expr,
    ) -> Result<Lanes> {
        if let Some(op) = atomic_op(intrinsic) {
            let word = self.atomic_word(op, arguments[0], call.span)?;
            self.atomic(op, word, &arguments[1..], call.span)?;
            return Ok(Lanes::new());
        }
        if intrinsic.is_of_stage() {
            return self.stage_intrinsic(intrinsic, arguments, call.span);
        }
        if matches!(intrinsic, Intrinsic::Printf | Intrinsic::Errorf) {
            if self.cx.rules.has_debug_vectors() && intrinsic == Intrinsic::Printf {
                self.print(arguments, call.span)?;
            } else {
                self.message(intrinsic, arguments, call.span)?;
            }
            return Ok(Lanes::new());
        }
        let input_count = intrinsics::input_count(intrinsic, arguments.len());
        let (sources, outputs) = arguments.split_at(input_count);
        let inputs = self.inputs(sources, call.span)?;
        let type_of = |at: usize| {
            sources
                .get(at)
                .map_or(TypeId::VOID, |&id| self.module[id].ty)
        };
        let application = Application {
            intrinsic,
            inputs: &inputs,
            types: [type_of(0), type_of(1)],
            result: call.ty,
        };
        if outputs.is_empty() {
            self.apply(application)
        } else if intrinsics::processes_factors(intrinsic) {
            self.process_factors(application, outputs)?;
            Ok(Lanes::new())
        } else {
            self.split(application, outputs)
        }
    }

    /// A function with no output arguments.
    #[inline(never)]
    fn apply(&mut self, call: Application<'_>) -> Result<Lanes> {
        let outer = self.code.precision;
        self.code.precision = self.cx.precision_of(call.scalar());
        let result = if let Some(function) = TexFunction::of(call.intrinsic) {
            if !self.cx.rules.has_legacy_sampling() {
                let name = call.intrinsic.name();
                let message = format!("shader model 6 has no '{name}'; use a texture's method");
                return self.code.fail(Diag::CannotExpress, message);
            }
            function.call(&mut self.code, &mut self.uniforms, call.inputs)
        } else if evaluates_input(call.intrinsic) {
            self.storage().evaluate(call.intrinsic, call.inputs)
        } else {
            intrinsics::apply(&mut self.code, call)
        };
        self.code.precision = outer;
        result
    }

    /// A function that takes each component apart in two. With a single output argument, the first
    /// parts are its result.
    #[inline(never)]
    fn split(&mut self, call: Application<'_>, outputs: &[ExprId]) -> Result<Lanes> {
        let mut firsts = Lanes::new();
        let mut seconds = Lanes::new();
        self.code.with_precision(call.scalar(), |code| {
            for &component in &call.inputs[0] {
                let [first, second] = intrinsics::split(code, call.intrinsic, component);
                firsts.push(first);
                seconds.push(second);
            }
        });
        let ty = match call.intrinsic {
            Intrinsic::AsUint => {
                // FXC takes a double apart with an instruction, even one that `asdouble` has made.
                let is_computed = |&it: &Value| self.code.function().constant_bits(it).is_none();
                if !self.cx.rules.is_at_least((6, 0))
                    && (self.cx.is_unoptimised() || call.inputs[0].iter().any(is_computed))
                {
                    self.cx.needs_doubles.set(true);
                }
                call.types[0].with_scalar(Scalar::Uint)
            }
            _ => call.types[0],
        };
        if let [only] = *outputs {
            self.store_output(only, &seconds, ty)?;
            return Ok(firsts);
        }
        self.store_output(outputs[0], &firsts, ty)?;
        self.store_output(outputs[1], &seconds, ty)?;
        Ok(Lanes::new())
    }

    #[inline(never)]
    fn process_factors(&mut self, call: Application<'_>, outputs: &[ExprId]) -> Result {
        let Application {
            intrinsic, inputs, ..
        } = call;
        let is_hull = self.cx.rules.stage() == ShaderKind::Hull;
        self.code
            .require(is_hull, Diag::CannotExpress, intrinsic.name())?;
        let partitioning = self.varyings.attributes().partitioning;
        let values = intrinsics::process_factors(&mut self.code, intrinsic, inputs, partitioning);
        for (&output, lanes) in outputs.iter().zip(values) {
            let ty = TypeId::vector(Scalar::Float, lanes.len() as u8);
            self.store_output(output, &lanes, ty)?;
        }
        Ok(())
    }

    /// `printf` at shader model 6, whose arguments are a format and vectors.
    #[inline(never)]
    fn print(&mut self, arguments: &[ExprId], span: Span) -> Result {
        const MOST_VECTORS: usize = Message::MOST_VECTORS;
        let inputs = self.inputs(&arguments[1..], span)?;
        let fits = inputs.len() <= MOST_VECTORS && inputs.iter().all(|lanes| lanes.len() <= 4);
        let Some(format) = self.module.string(arguments[0]).filter(|_| fits) else {
            let message = format!("'printf' takes a literal and up to {MOST_VECTORS} vectors");
            return self.cx.fail(span, Diag::NoMatchingOverload, message);
        };
        let mut args = [[Value::NONE; 4]; MOST_VECTORS];
        for (arg, input) in args.iter_mut().zip(&inputs) {
            *arg = padded(input);
        }
        let message = self.messages.alloc(Message {
            is_error: false,
            format: text::to_bytes(format).into_owned(),
        });
        self.code.effect(Op::Print(message), args.as_flattened());
        Ok(())
    }

    /// `printf` or `errorf`, whose arguments are a format and scalars.
    #[inline(never)]
    fn message(&mut self, intrinsic: Intrinsic, arguments: &[ExprId], span: Span) -> Result {
        const MOST_VALUES: usize = Message::MOST_VALUES;
        let module = self.module;
        let name = intrinsic.name();
        let values = &arguments[1..];
        let is_scalar = |&value: &ExprId| module.components(module[value].ty) == 1;
        if values.len() > MOST_VALUES || !values.iter().all(is_scalar) {
            let message = format!("'{name}' takes a format and up to {MOST_VALUES} scalars");
            return self.cx.fail(span, Diag::NoMatchingOverload, message);
        }
        let Some(format) = module.string(arguments[0]) else {
            let message = format!("the format of '{name}' must be a literal");
            return self.cx.fail(span, Diag::NoMatchingOverload, message);
        };
        let inputs = self.inputs(values, span)?;
        let has_messages = self.cx.rules.has_debug_messages();
        self.code
            .require(has_messages, Diag::FormatNotLiteral, name)?;
        // Each value has room for the two words of a double.
        let mut args = [[Value::NONE; 2]; MOST_VALUES];
        for ((arg, input), &value) in args.iter_mut().zip(&inputs).zip(values) {
            let mut words = Lanes::new();
            let value = self.code.widened(input[0], scalar_of(module[value].ty));
            self.code.encode_words(value, &mut words);
            *arg = padded(&words);
        }
        let message = self.messages.alloc(Message {
            is_error: intrinsic == Intrinsic::Errorf,
            format: text::to_bytes(format).into_owned(),
        });
        self.code.effect(Op::Message(message), args.as_flattened());
        Ok(())
    }

    /// The word that the first argument of an `Interlocked` function names.
    #[inline(never)]
    fn atomic_word(&mut self, op: AtomicOp, argument: ExprId, span: Span) -> Result<AtomicWord> {
        let module = self.module;
        let is_int_or_uint = |scalar| {
            matches!(
                scalar,
                Scalar::Int | Scalar::Uint | Scalar::Int64 | Scalar::Uint64
            )
        };
        let takes_floats = op == AtomicOp::Exchange
            || (op == AtomicOp::CompareExchange && self.cx.rules.computes_as_dxc());
        // A cast of the word only says whether it is signed.
        let seen_as = scalar_of(module[argument].ty);
        let place = match module[argument].kind {
            ExprKind::Convert(word) if scalar_of(module[word].ty) != seen_as => self.place(word)?,
            _ => self.place(argument)?,
        };
        let stored = scalar_of(place.ty);
        let scalar = if stored.width() != seen_as.width() && self.cx.rules.has_typed_memory() {
            let message = "a cast cannot change the width of an interlocked operation";
            return self.cx.fail(span, Diag::InvalidInterlockedType, message);
        } else if is_int_or_uint(stored) && is_int_or_uint(seen_as) {
            seen_as
        } else if is_int_or_uint(stored) || (takes_floats && stored.is_float()) {
            stored
        } else {
            let message = "an interlocked operation needs an int or a uint";
            return self.cx.fail(span, Diag::InvalidInterlockedType, message);
        };
        if let Root::Record(part) = place.root
            && self.cx.rules.stage() == ShaderKind::Amplification
            && !stored.is_float()
            && let Some((component, address)) = records::address(&self.code, part, &place)
        {
            let component = Some((part.record, component));
            return Ok(AtomicWord {
                address,
                component,
                scalar,
            });
        }
        let Some(address) = self.storage().atomic_address(&place)? else {
            let message = "an interlocked operation needs a word of a UAV or of shared memory";
            return self.cx.fail(span, Diag::InvalidInterlockedTarget, message);
        };
        let component = None;
        Ok(AtomicWord {
            address,
            component,
            scalar,
        })
    }

    /// `arguments` are the operands, and then perhaps the place for the old value.
    #[inline(never)]
    fn atomic(
        &mut self,
        op: AtomicOp,
        word: AtomicWord,
        arguments: &[ExprId],
        span: Span,
    ) -> Result {
        let operand_count = match op {
            AtomicOp::CompareExchange => 2,
            _ => 1,
        };
        let (operands, output) = arguments.split_at(operand_count);
        let inputs = self.inputs(operands, span)?;
        let code = &mut self.code;
        code.require(
            self.cx.rules.has_model_5_intrinsics(),
            Diag::InterlockedNotInProfile,
            "interlocked operations",
        )?;
        // A minimum or a maximum is unsigned if either the word or the operand is.
        let op = with_sign_of(op, word.scalar);
        let op = with_sign_of(op, scalar_of(self.module[operands[0]].ty));
        let value = inputs[operand_count - 1][0];
        let ty = vsir::Type::new(vsir::Kind::Int, code.function().ty(value).width());
        let value = code.bitcast(value, ty);
        let compare = match op {
            AtomicOp::CompareExchange => code.bitcast(inputs[0][0], ty),
            _ => Value::NONE,
        };
        let [handle, x, y, z] = word.address;
        let args = [handle, x, y, z, value, compare];
        let operation = match word.component {
            Some((record, component)) => Op::AtomicRecord {
                op,
                record,
                component,
            },
            None => Op::Atomic(op),
        };
        let old_bits = code.emit_scalar(operation, ty, &args);
        let Some(&output) = output.first() else {
            return Ok(());
        };
        // In FXC an exchange moves bits, which take the type of the place that receives them.
        let scalar = match scalar_of(self.module[output].ty) {
            _ if self.cx.rules.computes_as_dxc() => word.scalar,
            wanted if op == AtomicOp::Exchange && wanted != Scalar::Double => wanted,
            _ => word.scalar,
        };
        let old = code.decode_words(&[old_bits], scalar);
        self.store_output(output, &[old], TypeId::scalar(scalar))
    }

    /// Calls a method of a texture, a buffer or a stream.
    #[inline(never)]
    pub(super) fn method(
        &mut self,
        method: Method,
        object: ExprId,
        arguments: &[ExprId],
        status: Option<ExprId>,
        span: Span,
    ) -> Result<Lanes> {
        let place = self.place(object)?;
        if let Root::Stream(stream) = place.root {
            self.stream_method(stream, arguments, span)?;
            return Ok(Lanes::new());
        }
        let handle = self.storage().load(&place)?[0];
        if let Method::Query(method) = method {
            return self.query_method(method, handle, arguments, span);
        }
        if let Method::Interlocked(intrinsic) = method
            && let Some(op) = atomic_op(intrinsic)
        {
            self.raw_atomic(op, handle, arguments, span)?;
            return Ok(Lanes::new());
        }
        let input_count = match method {
            Method::GetDimensions { level, .. } => level.into(),
            _ => arguments.len(),
        };
        let (sources, outputs) = arguments.split_at(input_count);
        let inputs = self.inputs(sources, span)?;
        let receiver = Receiver::new(&self.code, self.module[object].ty, handle)?;
        if let Method::GetDimensions { float, .. } = method {
            let scalar = if float { Scalar::Float } else { Scalar::Uint };
            let level = inputs.first().map(|level| level[0]);
            let answers = receiver.dimensions(&mut self.code, level, scalar);
            for (&output, answer) in outputs.iter().zip(answers) {
                self.store_output(output, &[answer], TypeId::scalar(scalar))?;
            }
            return Ok(Lanes::new());
        }
        let outcome = receiver.call(&mut self.storage(), method, &inputs)?;
        if let Some(status) = status {
            let word = receiver.status(&mut self.code, &inputs, &outcome);
            self.store_output(status, &[word], TypeId::UINT)?;
        }
        Ok(outcome.lanes)
    }

    /// `Load<T>`, whose argument is an address, or `Store<T>`, which has a value too.
    #[inline(never)]
    pub(super) fn raw_access(
        &mut self,
        call: &Expr,
        order: MatrixOrder,
        object: ExprId,
        arguments: &[ExprId],
        status: Option<ExprId>,
    ) -> Result<Lanes> {
        let handle = self.scalar(object)?;
        let inputs = self.inputs(arguments, call.span)?;
        let value = RawValue {
            handle,
            offset: inputs[0][0],
            ty: arguments.get(1).map_or(call.ty, |&it| self.module[it].ty),
            order,
        };
        if let Some(lanes) = inputs.get(1) {
            self.storage().store_raw(value, lanes)?;
            return Ok(Lanes::new());
        }
        let access = texels::view(&self.code, self.module[object].ty)?.access;
        let [lanes, reads] = self.storage().load_raw(value, access)?;
        if let Some(status) = status {
            let word = status_of_all(&mut self.code, &reads);
            self.store_output(status, &[word], TypeId::UINT)?;
        }
        Ok(lanes)
    }

    /// `Append`, which has a vertex, or `RestartStrip`.
    #[inline(never)]
    fn stream_method(&mut self, stream: u8, arguments: &[ExprId], span: Span) -> Result {
        match self.inputs(arguments, span)?.first() {
            Some(vertex) => self.varyings.emit_vertex(&mut self.code, stream, vertex),
            None => self.varyings.cut_strip(&mut self.code, stream),
        }
    }

    /// An `Interlocked` method of a raw buffer, whose first argument is an address.
    fn raw_atomic(
        &mut self,
        op: AtomicOp,
        handle: Value,
        arguments: &[ExprId],
        span: Span,
    ) -> Result {
        let address = padded(&[handle, self.scalar(arguments[0])?]);
        // The words have no type, so the operand decides whether a minimum or maximum is signed.
        let given = scalar_of(self.module[arguments[1]].ty);
        let scalar = match op {
            _ if self.cx.rules.computes_as_dxc() => given,
            AtomicOp::IMin | AtomicOp::IMax if !given.is_unsigned() => Scalar::Int,
            _ => Scalar::Uint,
        };
        self.atomic(
            op,
            AtomicWord {
                address,
                component: None,
                scalar,
            },
            &arguments[1..],
            span,
        )
    }
}
