//! Calls by name: finds the function or method, and passes the arguments to those of the source.

use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Compile, ExprId, ExprKind, FunctionId, Intrinsic, Modifiers, Type, TypeId, VariableId,
};
use smallvec::SmallVec;

use super::advice::{self, Wanted};
use super::expr::convert;
use super::expr::store::{Stores, Usage};
use super::overloads::{Failure, Overloads, Supplied};
use super::receivers::Receivers;
use super::{Arguments, Binding, Builder, INVALID, Scopes, builtin, effect, expr, names, types};
use crate::token::Token;
use crate::words::Meaning;

/// The parts of the checker that a call needs.
pub struct Calls<'c, 'a> {
    pub(super) builder: &'c mut Builder<'a>,
    pub(super) scopes: &'c Scopes<'a>,
    pub(super) overloads: &'c Overloads<'a>,
    pub(super) receivers: &'c mut Receivers,
}

impl Calls<'_, '_> {
    /// `name(arguments)`
    pub fn function(mut self, name: Token, arguments: &mut Arguments) -> ExprId {
        if arguments.contains(&INVALID) {
            return INVALID;
        }
        let last = match (self.scopes.lookup(name), self.scopes.meaning(name)) {
            (Some(Binding::Function(last)), _) => last,
            (Some(_), _) => {
                let message = format!("'{}' is not a function", self.scopes.text(name));
                return self
                    .builder
                    .invalid(name.span, Diag::WrongKindOfName, message);
            }
            (None, Meaning::Intrinsic(intrinsic)) => {
                return builtin::intrinsic(self.builder, intrinsic, arguments, name.span);
            }
            (None, _) => {
                let value =
                    effect::call(self.builder, self.scopes.text(name), arguments, name.span);
                if value == INVALID {
                    advice::near_name(self.builder, self.scopes, name, Wanted::Function);
                }
                return value;
            }
        };
        let choice = self
            .overloads
            .resolve(self.builder, last, arguments, Supplied::All);
        match (choice, self.scopes.meaning(name)) {
            (Ok(function), _) => {
                // A method calls another on its own object.
                let receiver = match self.builder.module[function].this {
                    Some(_) => expr::access::this(self.builder, name.span),
                    None => None,
                };
                self.call(function, receiver, arguments, name.span)
            }
            // A function hides an intrinsic only for the arguments that it can take.
            (Err(Failure::Count | Failure::Type { .. }), Meaning::Intrinsic(intrinsic))
                if intrinsic.exists_in(self.builder.options.dialect) =>
            {
                builtin::intrinsic(self.builder, intrinsic, arguments, name.span)
            }
            (Err(failure), _) => self.report_among(failure, name, last, arguments, Supplied::All),
        }
    }

    pub fn intrinsic(self, intrinsic: Intrinsic, arguments: &mut Arguments, span: Span) -> ExprId {
        builtin::intrinsic(self.builder, intrinsic, arguments, span)
    }

    /// Calls the one of `candidates` that suits `arguments` best. `object` stands before the dot.
    pub fn best_of(
        mut self,
        name: Token,
        candidates: &[FunctionId],
        object: Option<ExprId>,
        arguments: &mut Arguments,
    ) -> ExprId {
        match Overloads::cheapest(
            self.builder,
            candidates.iter().copied(),
            arguments,
            Supplied::All,
        ) {
            Ok(function) if self.builder.module[function].this.is_some() => {
                let receiver = object.or_else(|| expr::access::this(self.builder, name.span));
                self.call(function, receiver, arguments, name.span)
            }
            Ok(function) => {
                let value = self.call(function, None, arguments, name.span);
                names::after_object(self.builder, object, value)
            }
            Err(failure) => self.report(failure, name, candidates, arguments, Supplied::All),
        }
    }

    /// `object.name(arguments)`
    pub fn method(mut self, object: ExprId, name: Token, arguments: &mut Arguments) -> ExprId {
        if object == INVALID || arguments.contains(&INVALID) {
            return INVALID;
        }
        let text = self.scopes.text(name);
        let module = &self.builder.module;
        let (Type::Struct(id) | Type::Interface(id)) = module.ty(module[object].ty) else {
            let meaning = self.scopes.meaning(name);
            return builtin::method(self.builder, object, text, meaning, arguments, name.span);
        };
        let binding = match self.scopes.member_name(name) {
            // `object.Base::method()`
            Some(named) if module.derives_from(id, named.owner) => {
                self.scopes.member(named.owner, named.member)
            }
            Some(_) => None,
            None => self.scopes.member(id, name.symbol),
        };
        let Some(Binding::Function(last)) = binding else {
            if let Some(pointer) = module.buffer_pointer(module[object].ty)
                && (text, arguments.len()) == ("Get", 0)
            {
                return super::addresses::pointee(self.builder, object, pointer, name.span);
            }
            return builtin::no_such_method(self.builder, object, text, name.span);
        };
        match self
            .overloads
            .resolve(self.builder, last, arguments, Supplied::All)
        {
            Ok(function) if module[function].this.is_none() => {
                let message = format!("the static method '{text}' takes no instance");
                self.builder
                    .invalid(name.span, Diag::StaticMethodOnInstance, message)
            }
            Ok(function) => self.call(function, Some(object), arguments, name.span),
            Err(failure) => self.report_among(failure, name, last, arguments, Supplied::All),
        }
    }

    /// An effect's `compile profile name(arguments)`.
    pub fn compile(
        mut self,
        profile: &str,
        name: Token,
        arguments: &mut Arguments,
        span: Span,
    ) -> ExprId {
        let Some(Binding::Function(last)) = self.scopes.lookup(name) else {
            return names::undeclared(self.builder, self.scopes.text(name), name.span);
        };
        if arguments.contains(&INVALID) {
            return INVALID;
        }
        let supplied = Supplied::Uniforms;
        let function = match self
            .overloads
            .resolve(self.builder, last, arguments, supplied)
        {
            Ok(function) => function,
            Err(failure) => return self.report_among(failure, name, last, arguments, supplied),
        };
        // A uniform parameter is never an output, so there is nothing to store.
        self.pass_arguments(function, arguments, supplied, &mut Stores::default());
        let compile = Compile {
            profile: profile.into(),
            function,
            arguments: arguments.to_vec(),
            span,
        };
        effect::compiled_shader(self.builder, compile)
    }

    fn call(
        &mut self,
        function: FunctionId,
        receiver: Option<ExprId>,
        arguments: &mut Arguments,
        span: Span,
    ) -> ExprId {
        let module = &self.builder.module;
        let callee = &module[function];
        let result = callee.result;
        if let (Some(this), Some(owner)) = (callee.this, callee.owner) {
            let is_instance = |&receiver: &ExprId| match module.ty(module[receiver].ty) {
                Type::Struct(id) | Type::Interface(id) => module.derives_from(id, owner),
                _ => false,
            };
            let Some(receiver) = receiver.filter(is_instance) else {
                let message = format!("the method '{}' needs an instance", callee.name);
                return self.builder.invalid(span, Diag::InstanceNeeded, message);
            };
            if let Some(caller) = self.builder.function() {
                self.receivers.record(caller, this, receiver);
            }
        }
        if result == TypeId::ERROR {
            return INVALID;
        }
        let mut left_out = callee.parameters[arguments.len()..]
            .iter()
            .map(|&id| &module[id]);
        if let Some(parameter) = left_out.find(|it| it.initialiser == Some(INVALID)) {
            let message = format!(
                "the default value of '{}' has an error in '{}'",
                parameter.name, callee.name
            );
            return self
                .builder
                .invalid(span, Diag::MissingDefaultArgument, message);
        }
        self.check_parameter_precision(function, span);
        let mut stores = Stores::default();
        self.pass_arguments(function, arguments, Supplied::All, &mut stores);
        let kind = ExprKind::Call {
            function,
            this: receiver,
            arguments: self.builder.operands(arguments),
        };
        if let Some(receiver) = receiver {
            arguments.push(receiver);
        }
        stores.finish(self.builder, kind, result, span, arguments)
    }

    /// FXC minds a parameter of minimum precision only at a call, so an entry point may have one.
    fn check_parameter_precision(&mut self, function: FunctionId, span: Span) {
        let module = &self.builder.module;
        let unsupported = |&id: &VariableId| {
            types::unsupported_precision(self.builder.options, module[id].ty, &module[id].name)
        };
        if let Some(message) = module[function].parameters.iter().find_map(unsupported) {
            self.builder
                .defer_error(span, Diag::MinimumPrecisionNotInProfile, message);
        }
    }

    /// Converts the inputs, checks the outputs, and adds the default arguments.
    fn pass_arguments(
        &mut self,
        function: FunctionId,
        arguments: &mut Arguments,
        supplied: Supplied,
        stores: &mut Stores,
    ) {
        let builder = &mut *self.builder;
        let parameters: SmallVec<[VariableId; 8]> =
            supplied.parameters(&builder.module, function).collect();
        for (index, &id) in parameters.iter().enumerate() {
            let parameter = &builder.module[id];
            if index >= arguments.len() {
                arguments.push(parameter.initialiser.unwrap_or(INVALID));
            }
            let argument = &mut arguments[index];
            let ty = parameter.ty;
            if !parameter.modifiers.contains(Modifiers::OUT)
                || is_unassigned_uav(builder, function, id)
            {
                *argument = convert::implicit(builder, *argument, ty);
                continue;
            }
            let usage = if parameter.modifiers.contains(Modifiers::IN) {
                Usage::ReadWrite
            } else {
                Usage::Write
            };
            convert::warn_of_precision(builder, ty, builder.ty(*argument), builder.span(*argument));
            *argument = stores.target(builder, *argument, usage);
        }
    }

    #[cold]
    fn report_among(
        &mut self,
        failure: Failure,
        name: Token,
        last: FunctionId,
        arguments: &[ExprId],
        supplied: Supplied,
    ) -> ExprId {
        let candidates: Vec<_> = self
            .overloads
            .candidates(&self.builder.module, last)
            .collect();
        self.report(failure, name, &candidates, arguments, supplied)
    }

    #[cold]
    fn report(
        &mut self,
        failure: Failure,
        name: Token,
        candidates: &[FunctionId],
        arguments: &[ExprId],
        supplied: Supplied,
    ) -> ExprId {
        self.report_failure(failure, name, arguments);
        advice::candidates(self.builder, candidates, arguments, supplied);
        INVALID
    }

    fn report_failure(&mut self, failure: Failure, name: Token, arguments: &[ExprId]) -> ExprId {
        let builder = &mut *self.builder;
        let called = self.scopes.text(name);
        match failure {
            Failure::Ambiguous => {
                let message =
                    format!("several overloads of '{called}' suit these arguments equally");
                builder.invalid(name.span, Diag::AmbiguousCall, message)
            }
            Failure::Count => builtin::no_matching_overload(builder, called, arguments, name.span),
            Failure::Type {
                parameter,
                argument,
            } => {
                let parameter = &builder.module[parameter];
                let message = format!(
                    "'{}' cannot be passed to '{called}' as '{} {}'",
                    builder.type_name_of(argument),
                    builder.types().name(parameter.ty),
                    parameter.name
                );
                builder.invalid(builder.span(argument), Diag::InvalidConversion, message)
            }
        }
    }
}

/// Whether `parameter` is an `inout` UAV that `function` is known not to assign.
///
/// People write `inout` to say that the elements change. The argument then need not count as stored
/// to, and stays a plain resource.
fn is_unassigned_uav(builder: &Builder, function: FunctionId, parameter: VariableId) -> bool {
    let parameter = &builder.module[parameter];
    // A body is empty until all of it has been read.
    let is_checked = || {
        builder.module[function]
            .body
            .is_some_and(|body| !body.is_empty())
    };
    parameter.modifiers.contains(Modifiers::IN | Modifiers::OUT)
        && !parameter.written
        && is_checked()
        && builder.types().is_uav(parameter.ty)
}

/// Turns the `inout` UAVs that are never assigned into plain inputs. That has to wait for the end
/// of the source, because `inout` tells overloads apart.
pub fn demote_unassigned_uav_parameters(builder: &mut Builder) {
    let mut demoted = Vec::new();
    for (id, function) in builder.module.functions.iter() {
        let parameters = function.parameters.iter().copied();
        demoted.extend(parameters.filter(|&parameter| is_unassigned_uav(builder, id, parameter)));
    }
    for parameter in demoted {
        builder.module[parameter].modifiers.remove(Modifiers::OUT);
    }
}
