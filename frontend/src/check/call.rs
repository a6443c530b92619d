//! Calls of the source's own functions, and of those that only effects know.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Profile, Severity, ShaderKind, Span};
use hlslc_hir::{
    Compile, EffectObject, ExprId, ExprKind, FunctionId, Modifiers, Note, Object, Type, TypeId,
    Variable, VariableId,
};
use smallvec::SmallVec;

use super::overload::{Choice, Supplied};
use super::place::{Fault, Use};
use super::{Arguments, Binding, Checker, INVALID};
use crate::token::Token;
use crate::words::Meaning;

/// The functions that only an effect's passes can call, and how many arguments each takes.
const STATE_FUNCTIONS: &[(&str, usize, usize)] = &[
    ("SetBlendState", 3, 3),
    ("SetDepthStencilState", 2, 2),
    ("SetRasterizerState", 1, 1),
    ("SetVertexShader", 1, 1),
    ("SetHullShader", 1, 1),
    ("SetDomainShader", 1, 1),
    ("SetGeometryShader", 1, 1),
    ("SetPixelShader", 1, 1),
    ("SetComputeShader", 1, 1),
    ("OMSetRenderTargets", 2, 9),
];

fn has_methods(object: Object) -> bool {
    match object {
        Object::View(view) => view.shape != Shape::None,
        Object::Sampler { .. } | Object::Effect(_) => false,
        _ => true,
    }
}

impl Checker<'_> {
    /// `name(arguments)`
    pub fn call(&mut self, name: Token, arguments: Arguments) -> ExprId {
        if arguments.contains(&INVALID) {
            return INVALID;
        }
        let binding = self.lookup(name);
        let intrinsic = match self.symbols.meaning(name.symbol) {
            Meaning::Intrinsic(intrinsic) => Some(intrinsic),
            _ => None,
        };
        match (binding, intrinsic) {
            (Some(Binding::Function(last)), _) => {
                match (self.choose(last, &arguments, Supplied::All), intrinsic) {
                    (Choice::One(function), _) => {
                        let this = self.module[function]
                            .this
                            .and_then(|_| self.this(name.span));
                        self.call_function(function, this, arguments, name.span)
                    }
                    (Choice::None, Some(intrinsic)) => {
                        self.intrinsic(intrinsic, arguments, name.span)
                    }
                    (choice, _) => self.no_overload(choice, last, name, &arguments, Supplied::All),
                }
            }
            (None, Some(intrinsic)) => self.intrinsic(intrinsic, arguments, name.span),
            (None, None) => self.effect_call(name, &arguments),
            (Some(_), _) => self.error(
                name.span,
                Diag::WrongKindOfName,
                format!("'{}' is not a function", self.text(name)),
            ),
        }
    }

    /// `object.name(arguments)`
    pub fn method_call(&mut self, object: ExprId, name: Token, arguments: Arguments) -> ExprId {
        if object == INVALID || arguments.contains(&INVALID) {
            return INVALID;
        }
        let binding = match self.module.ty(self.ty(object)) {
            Type::Object(builtin) if has_methods(builtin) => {
                return self.builtin_method(object, builtin, name, arguments);
            }
            Type::Struct(id) | Type::Interface(id) => match self.split_member(name) {
                Some((base, member)) => member
                    .filter(|_| self.module.derives_from(id, base))
                    .and_then(|member| self.member(base, member)),
                None => self.member(id, name.symbol),
            },
            _ => {
                return self.error(
                    name.span,
                    Diag::NoMethods,
                    format!("'{}' has no methods", self.type_name(self.ty(object))),
                );
            }
        };
        let Some(Binding::Function(last)) = binding else {
            return self.no_method(object, name);
        };
        match self.choose(last, &arguments, Supplied::All) {
            Choice::One(function) if self.module[function].this.is_none() => self.error(
                name.span,
                Diag::StaticMethodOnInstance,
                format!("the static method '{}' takes no instance", self.text(name)),
            ),
            Choice::One(function) => {
                self.call_function(function, Some(object), arguments, name.span)
            }
            choice => self.no_overload(choice, last, name, &arguments, Supplied::All),
        }
    }

    #[cold]
    pub(super) fn no_method(&mut self, object: ExprId, name: Token) -> ExprId {
        self.error(
            name.span,
            Diag::UnknownMethod,
            format!(
                "'{}' has no method '{}'",
                self.type_name(self.ty(object)),
                self.text(name)
            ),
        )
    }

    #[cold]
    pub(super) fn no_match(&mut self, name: &str, arguments: &[ExprId], span: Span) -> ExprId {
        let types: Vec<String> = arguments
            .iter()
            .map(|&argument| self.type_name(self.ty(argument)))
            .collect();
        self.error(
            span,
            Diag::NoMatchingOverload,
            format!("no overload of '{name}' takes ({})", types.join(", ")),
        )
    }

    /// Converts the arguments, and adds the default ones.
    fn pass(&mut self, function: FunctionId, arguments: &mut Arguments, supplied: Supplied) {
        let parameters: SmallVec<[VariableId; 8]> = self.supplied(function, supplied).collect();
        for (index, &id) in parameters.iter().enumerate() {
            let parameter = &self.module[id];
            match arguments.get(index) {
                None => arguments.push(parameter.initialiser.unwrap_or(INVALID)),
                Some(&argument)
                    if parameter.modifiers.contains(Modifiers::OUT)
                        && !self.is_only_lent(function, id) =>
                {
                    let is_read = parameter.modifiers.contains(Modifiers::IN);
                    self.warn_precision(parameter.ty, self.ty(argument), self.span(argument));
                    arguments[index] =
                        self.output(argument, if is_read { Use::ReadWrite } else { Use::Write });
                }
                Some(&argument) => arguments[index] = self.coerce(argument, parameter.ty),
            }
        }
    }

    /// Whether `parameter` is an `inout` UAV that its function is known not to assign. People write `inout` to say that
    /// the elements change, so the argument need not count as stored to, and stays a plain resource.
    fn is_only_lent(&self, function: FunctionId, parameter: VariableId) -> bool {
        let Variable {
            ty,
            modifiers,
            written,
            ..
        } = self.module[parameter];
        // A body is empty until all of it has been read.
        let is_known = self.module[function]
            .body
            .is_some_and(|body| !body.is_empty());
        modifiers.contains(Modifiers::IN | Modifiers::OUT)
            && is_known
            && !written
            && self.is_uav(ty)
    }

    /// Turns the parameters that are only lent into plain inputs, once no overload has to be told apart by them.
    pub(super) fn settle_lent_parameters(&mut self) {
        let parameters = self.module.functions.iter().flat_map(|(id, function)| {
            function
                .parameters
                .iter()
                .map(move |&parameter| (id, parameter))
        });
        let lent: Vec<_> = parameters
            .filter(|&(function, parameter)| self.is_only_lent(function, parameter))
            .collect();
        for (_, parameter) in lent {
            self.module[parameter].modifiers.remove(Modifiers::OUT);
        }
    }

    fn call_function(
        &mut self,
        function: FunctionId,
        this: Option<ExprId>,
        mut arguments: Arguments,
        span: Span,
    ) -> ExprId {
        let callee = &self.module[function];
        let result = callee.result;
        if let (Some(hidden), Some(owner)) = (callee.this, callee.owner) {
            let is_instance = |&this: &ExprId| matches!(self.module.ty(self.ty(this)), Type::Struct(id) | Type::Interface(id) if self.module.derives_from(id, owner));
            let Some(this) = this.filter(is_instance) else {
                return self.error(
                    span,
                    Diag::InstanceNeeded,
                    format!("the method '{}' needs an instance", callee.name),
                );
            };
            self.instances.push((this, hidden, self.function));
        }
        if result == TypeId::ERROR {
            return INVALID;
        }
        self.pass(function, &mut arguments, Supplied::All);
        let kind = ExprKind::Call {
            function,
            this,
            arguments: self.operands(&arguments),
        };
        arguments.extend(this);
        self.storing(kind, result, span, &arguments)
    }

    /// Marks the instances that methods store to. One that is constant is passed as a copy.
    pub(super) fn mark_instances(&mut self) {
        let mut instances = std::mem::take(&mut self.instances);
        instances.sort_by_key(|&(_, hidden, _)| hidden);
        let mut changers: Vec<VariableId> =
            instances.iter().map(|&(_, hidden, _)| hidden).collect();
        changers.dedup();
        changers.retain(|&hidden| self.module[hidden].written);
        while let Some(changer) = changers.pop() {
            let calls = &instances[instances.partition_point(|&(_, hidden, _)| hidden < changer)..];
            for &(instance, _, caller) in calls
                .iter()
                .take_while(|&&(_, hidden, _)| hidden == changer)
            {
                let Some(caller) = caller else { continue };
                let unchanged = self.module[caller]
                    .this
                    .filter(|&this| !self.module[this].written);
                if let Err(Fault::Uniform) = self.mark_written(instance) {
                    let (message, span) = (
                        "this method changes its instance, a uniform".into(),
                        self.span(instance),
                    );
                    self.module[caller].notes.push(Note {
                        severity: Severity::Error,
                        code: Diag::UniformModified,
                        message,
                        span,
                    });
                }
                changers.extend(unchanged.filter(|&this| self.module[this].written));
            }
        }
    }

    /// `compile profile name(arguments)`
    pub fn compile(
        &mut self,
        profile: &str,
        name: Token,
        mut arguments: Arguments,
        span: Span,
    ) -> ExprId {
        let Some(Binding::Function(last)) = self.lookup(name) else {
            return self.undeclared(name);
        };
        if arguments.contains(&INVALID) {
            return INVALID;
        }
        let function = match self.choose(last, &arguments, Supplied::Uniforms) {
            Choice::One(function) => function,
            choice => return self.no_overload(choice, last, name, &arguments, Supplied::Uniforms),
        };
        self.pass(function, &mut arguments, Supplied::Uniforms);
        let object = match Profile::parse(profile).map(|profile| profile.kind) {
            Some(ShaderKind::Vertex) => EffectObject::VertexShader,
            Some(ShaderKind::Pixel) => EffectObject::PixelShader,
            Some(ShaderKind::Geometry) => EffectObject::GeometryShader,
            Some(ShaderKind::Hull) => EffectObject::HullShader,
            Some(ShaderKind::Domain) => EffectObject::DomainShader,
            Some(ShaderKind::Compute) => EffectObject::ComputeShader,
            _ => {
                return self.error(
                    span,
                    Diag::NotAShaderProfile,
                    format!("'{profile}' is not a shader profile"),
                );
            }
        };
        let id = self.module.compiles.alloc(Compile {
            profile: profile.into(),
            function,
            arguments: arguments.to_vec(),
            span,
        });
        self.object_literal(ExprKind::Compile(id), object, span, &arguments)
    }

    /// A compiled shader or a block of states, which only an effect's declarations can hold.
    pub fn object_literal(
        &mut self,
        kind: ExprKind,
        object: EffectObject,
        span: Span,
        operands: &[ExprId],
    ) -> ExprId {
        if self.function.is_some() {
            return self.error(
                span,
                Diag::StateInFunction,
                "a function cannot compile shaders or hold states",
            );
        }
        let ty = self.module.intern(Type::Object(Object::Effect(object)));
        self.node(kind, ty, span, operands)
    }

    fn effect_call(&mut self, name: Token, arguments: &[ExprId]) -> ExprId {
        let text = self.text(name);
        let (object, counts_match) = match text {
            "ConstructGSWithSO" => (
                EffectObject::GeometryShader,
                matches!(arguments.len(), 2 | 6),
            ),
            "BindInterfaces" => (EffectObject::PixelShader, !arguments.is_empty()),
            _ if STATE_FUNCTIONS.iter().any(|&(known, ..)| known == text) => {
                return self.error(
                    name.span,
                    Diag::Syntax,
                    format!("'{text}' can be called only as a state of a pass"),
                );
            }
            _ => return self.undeclared(name),
        };
        if !counts_match {
            return self.wrong_count(name, arguments.len());
        }
        let kind = ExprKind::EffectCall {
            name: self.module.strings.alloc(text.into()),
            arguments: self.operands(arguments),
        };
        self.object_literal(kind, object, name.span, arguments)
    }

    /// Checks the name and the number of arguments of `SetBlendState(...)` and the like.
    pub fn state_call(&mut self, name: Token, count: usize) {
        match STATE_FUNCTIONS
            .iter()
            .find(|&&(known, ..)| known == self.text(name))
        {
            Some(&(_, least, most)) if (least..=most).contains(&count) => {}
            Some(_) => _ = self.wrong_count(name, count),
            None => {
                _ = self.error(
                    name.span,
                    Diag::Syntax,
                    format!("'{}' is not a function that sets states", self.text(name)),
                )
            }
        }
    }

    fn wrong_count(&mut self, name: Token, count: usize) -> ExprId {
        self.error(
            name.span,
            Diag::Syntax,
            format!("'{}' does not take {count} arguments", self.text(name)),
        )
    }
}
