//! Calls of the source's own functions: choosing an overload, and passing the arguments.

use hlslc_common::{Profile, ShaderKind, Span};
use hlslc_hir::{
    Compile, EffectObject, ExprId, ExprKind, FunctionId, Modifiers, Object, Scalar, Type, TypeId, VariableId,
};
use smallvec::SmallVec;

use super::convert::width;
use super::{Arguments, Binding, Checker, INVALID};
use crate::token::Token;
use crate::words::Meaning;

/// How many arguments of a call suffer each kind of conversion. The worst kind comes first, so the least cost wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    loses_components: u32,
    changes_class: u32,
    loses_precision: u32,
    changes_type: u32,
    gains_components: u32,
}

/// Which parameters a call supplies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Supplied {
    All,
    /// As in `compile`.
    Uniforms,
}

enum Choice {
    One(FunctionId),
    Ambiguous,
    None,
}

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
            (Some(Binding::Function(last)), _) => match (self.choose(last, &arguments, Supplied::All), intrinsic) {
                (Choice::One(function), _) => {
                    let this = self.module[function].this.and_then(|_| self.this(name.span));
                    self.call_function(function, this, arguments, name.span)
                }
                (Choice::None, Some(intrinsic)) => self.intrinsic(intrinsic, arguments, name.span),
                (choice, _) => self.no_overload(choice, last, name, &arguments, Supplied::All),
            },
            (None, Some(intrinsic)) => self.intrinsic(intrinsic, arguments, name.span),
            (None, None) => self.effect_call(name, &arguments),
            (Some(_), _) => self.error(name.span, 3005, format!("'{}' is not a function", self.text(name))),
        }
    }

    /// `object.name(arguments)`
    pub fn method_call(&mut self, object: ExprId, name: Token, arguments: Arguments) -> ExprId {
        if object == INVALID || arguments.contains(&INVALID) {
            return INVALID;
        }
        let binding = match self.module.ty(self.ty(object)) {
            Type::Object(builtin) => return self.builtin_method(object, builtin, name, arguments),
            Type::Struct(id) | Type::Interface(id) => match self.split_member(name) {
                Some((base, member)) => {
                    member.filter(|_| self.module.derives_from(id, base)).and_then(|member| self.member(base, member))
                }
                None => self.member(id, name.symbol),
            },
            _ => return self.error(name.span, 3087, format!("'{}' has no methods", self.type_name(self.ty(object)))),
        };
        let Some(Binding::Function(last)) = binding else { return self.no_method(object, name) };
        match self.choose(last, &arguments, Supplied::All) {
            Choice::One(function) => {
                self.call_function(function, self.module[function].this.map(|_| object), arguments, name.span)
            }
            choice => self.no_overload(choice, last, name, &arguments, Supplied::All),
        }
    }

    #[cold]
    pub(super) fn no_method(&mut self, object: ExprId, name: Token) -> ExprId {
        self.error(
            name.span,
            3088,
            format!("'{}' has no method '{}'", self.type_name(self.ty(object)), self.text(name)),
        )
    }

    pub(super) fn overloads(&self, last: FunctionId) -> impl Iterator<Item = FunctionId> + '_ {
        std::iter::successors(Some(last), |function| self.previous_overload[function.index()])
    }

    fn supplied(&self, function: FunctionId, supplied: Supplied) -> impl Iterator<Item = VariableId> + Clone + '_ {
        let parameters = self.module[function].parameters.iter().copied();
        parameters
            .filter(move |&id| supplied == Supplied::All || self.module[id].modifiers.contains(Modifiers::UNIFORM))
    }

    fn takes_count(&self, function: FunctionId, count: usize, supplied: Supplied) -> bool {
        let parameters = self.supplied(function, supplied);
        parameters.clone().count() >= count && parameters.skip(count).all(|id| self.module[id].initialiser.is_some())
    }

    fn choose(&self, last: FunctionId, arguments: &[ExprId], supplied: Supplied) -> Choice {
        let (mut choice, mut least) = (Choice::None, None);
        for function in self.overloads(last).filter(|&function| self.takes_count(function, arguments.len(), supplied)) {
            let mut pairs = self.supplied(function, supplied).zip(arguments);
            let Some(cost) = pairs
                .try_fold(Cost::default(), |cost, (parameter, &argument)| self.add_cost(cost, parameter, argument))
            else {
                continue;
            };
            if least.is_none_or(|least| cost < least) {
                (choice, least) = (Choice::One(function), Some(cost));
            } else if least == Some(cost) {
                choice = Choice::Ambiguous;
            }
        }
        choice
    }

    /// `None` if the argument cannot be passed.
    fn add_cost(&self, mut cost: Cost, parameter: VariableId, argument: ExprId) -> Option<Cost> {
        let (from, to, modifiers) = (self.ty(argument), self.module[parameter].ty, self.module[parameter].modifiers);
        if from == to {
            return Some(cost);
        }
        let (given, wanted) = (self.module.components(from), self.module.components(to));
        let copies_out = || self.conversion(to, from).is_implicit() && given <= wanted;
        if !self.conversion(from, to).is_implicit() || (modifiers.contains(Modifiers::OUT) && !copies_out()) {
            return None;
        }
        cost.loses_components += u32::from(wanted < given);
        cost.gains_components += u32::from(wanted > given);
        match (from.numeric(), to.numeric()) {
            (Some(from), Some(to)) if from.scalar != to.scalar => {
                let class = |scalar: Scalar| (scalar.is_float(), scalar.is_integer());
                let natural = matches!(
                    (from.scalar, to.scalar),
                    (Scalar::LiteralInt, Scalar::Int | Scalar::Uint) | (Scalar::LiteralFloat, Scalar::Float)
                );
                cost.changes_class += u32::from(class(from.scalar) != class(to.scalar));
                cost.loses_precision += u32::from(width(to.scalar) < width(from.scalar));
                cost.changes_type += u32::from(!natural);
            }
            (Some(_), Some(_)) => {}
            _ => cost.changes_type += u32::from(!self.same_type(from, to)),
        }
        Some(cost)
    }

    #[cold]
    fn no_overload(
        &mut self,
        choice: Choice,
        last: FunctionId,
        name: Token,
        arguments: &[ExprId],
        supplied: Supplied,
    ) -> ExprId {
        if let Choice::Ambiguous = choice {
            return self.error(
                name.span,
                3067,
                format!("several overloads of '{}' suit these arguments equally", self.text(name)),
            );
        }
        if self.previous_overload[last.index()].is_none() && self.takes_count(last, arguments.len(), supplied) {
            let refused = self
                .supplied(last, supplied)
                .zip(arguments)
                .find(|&(parameter, &argument)| self.add_cost(Cost::default(), parameter, argument).is_none());
            if let Some((parameter, &argument)) = refused {
                let (from, to) = (self.ty(argument), self.module[parameter].ty);
                let (from, to) = if self.conversion(from, to).is_implicit() { (to, from) } else { (from, to) };
                return self.cannot_convert(from, to, self.span(argument));
            }
        }
        self.no_match(self.text(name), arguments, name.span)
    }

    #[cold]
    pub(super) fn no_match(&mut self, name: &str, arguments: &[ExprId], span: Span) -> ExprId {
        let types: Vec<String> = arguments.iter().map(|&argument| self.type_name(self.ty(argument))).collect();
        self.error(span, 3013, format!("no overload of '{name}' takes ({})", types.join(", ")))
    }

    /// Converts the arguments, and adds the default ones.
    fn pass(&mut self, function: FunctionId, arguments: &mut Arguments, supplied: Supplied) {
        let parameters: SmallVec<[VariableId; 8]> = self.supplied(function, supplied).collect();
        for (index, &id) in parameters.iter().enumerate() {
            let parameter = &self.module[id];
            match arguments.get(index) {
                None => arguments.push(parameter.initialiser.unwrap_or(INVALID)),
                Some(&argument) if parameter.modifiers.contains(Modifiers::OUT) => {
                    arguments[index] = self.writable(argument)
                }
                Some(&argument) => arguments[index] = self.coerce(argument, parameter.ty),
            }
        }
    }

    fn call_function(
        &mut self,
        function: FunctionId,
        this: Option<ExprId>,
        mut arguments: Arguments,
        span: Span,
    ) -> ExprId {
        self.pass(function, &mut arguments, Supplied::All);
        let callee = &self.module[function];
        let result = callee.result;
        if let Some(hidden) = callee.this {
            let Some(this) = this.filter(|&this| self.conversion(self.ty(this), self.module[hidden].ty).is_implicit())
            else {
                return self.error(span, 3004, format!("the method '{}' needs an instance", callee.name));
            };
            self.instances.push((this, hidden));
        }
        if arguments.contains(&INVALID) || result == TypeId::ERROR {
            return INVALID;
        }
        let kind = ExprKind::Call { function, this, arguments: self.operands(&arguments) };
        arguments.extend(this);
        self.node(kind, result, span, &arguments)
    }

    /// Marks the instances that methods store to. One that cannot be stored to is passed as a copy.
    pub(super) fn mark_instances(&mut self) {
        let mut instances = std::mem::take(&mut self.instances);
        loop {
            let before = instances.len();
            instances.retain(|&(instance, hidden)| {
                let written = self.module[hidden].written;
                if written {
                    self.mark_written(instance).ok();
                }
                !written
            });
            if instances.len() == before {
                return;
            }
        }
    }

    /// `compile profile name(arguments)`
    pub fn compile(&mut self, profile: &str, name: Token, mut arguments: Arguments, span: Span) -> ExprId {
        let Some(Binding::Function(last)) = self.lookup(name) else { return self.undeclared(name) };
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
            _ => return self.error(span, 3041, format!("'{profile}' is not a shader profile")),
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
    pub fn object_literal(&mut self, kind: ExprKind, object: EffectObject, span: Span, operands: &[ExprId]) -> ExprId {
        if self.function.is_some() {
            return self.error(span, 3064, "a function cannot compile shaders or hold states");
        }
        let ty = self.module.intern(Type::Object(Object::Effect(object)));
        self.node(kind, ty, span, operands)
    }

    fn effect_call(&mut self, name: Token, arguments: &[ExprId]) -> ExprId {
        let text = self.text(name);
        let (object, counts_match) = match text {
            "ConstructGSWithSO" => (EffectObject::GeometryShader, matches!(arguments.len(), 2 | 6)),
            "BindInterfaces" => (EffectObject::PixelShader, !arguments.is_empty()),
            _ if STATE_FUNCTIONS.iter().any(|&(known, ..)| known == text) => {
                return self.error(name.span, 3000, format!("'{text}' can be called only as a state of a pass"));
            }
            _ => return self.undeclared(name),
        };
        if !counts_match {
            return self.wrong_count(name, arguments.len());
        }
        let kind =
            ExprKind::EffectCall { name: self.module.strings.alloc(text.into()), arguments: self.operands(arguments) };
        self.object_literal(kind, object, name.span, arguments)
    }

    /// Checks the name and the number of arguments of `SetBlendState(...)` and the like.
    pub fn state_call(&mut self, name: Token, count: usize) {
        match STATE_FUNCTIONS.iter().find(|&&(known, ..)| known == self.text(name)) {
            Some(&(_, least, most)) if (least..=most).contains(&count) => {}
            Some(_) => _ = self.wrong_count(name, count),
            None => {
                _ = self.error(name.span, 3000, format!("'{}' is not a function that sets states", self.text(name)))
            }
        }
    }

    fn wrong_count(&mut self, name: Token, count: usize) -> ExprId {
        self.error(name.span, 3000, format!("'{}' does not take {count} arguments", self.text(name)))
    }
}
