//! Declaring functions and their parameters, and returning from them.

use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{
    Attribute, Expr, ExprId, ExprKind, Function, FunctionId, Modifiers, Object, Storage, StructId,
    StructKind, Type, TypeId, VariableId,
};
use rustc_hash::FxHashSet;

use super::declare::{EXTERN, FUNCTION_ONLY, GROUPSHARED, PARAMETER_ONLY, SHARED, STATIC, UNIFORM};
use super::{Binding, Checker, Declarator, INVALID, Initialiser};
use crate::token::Token;

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: Token,
    pub variable: VariableId,
}

/// All of a function but its body. The declarator's type is that of the result.
pub struct Header<'a> {
    pub declarator: Declarator,
    pub parameters: &'a [Parameter],
    pub attributes: Vec<Attribute>,
    /// The struct in whose braces it stands.
    pub inside: Option<StructId>,
    pub has_body: bool,
}

const DIRECTION: Modifiers = Modifiers::IN.union(Modifiers::OUT);

const TELL_OVERLOADS_APART: Modifiers = DIRECTION.union(Modifiers::CONST).union(Modifiers::UNIFORM);

const ATTRIBUTES: [&str; 12] = [
    "clipplanes",
    "domain",
    "earlydepthstencil",
    "instance",
    "maxtessfactor",
    "maxvertexcount",
    "numthreads",
    "outputcontrolpoints",
    "outputtopology",
    "partitioning",
    "patchconstantfunc",
    "rootsignature",
];

impl Checker<'_> {
    pub fn parameter(
        &mut self,
        mut declarator: Declarator,
        default: Initialiser,
        earlier: &[Parameter],
    ) -> Parameter {
        if declarator.implicit_length && self.is_descriptor(declarator.ty) {
            declarator.ty = self.array_type(declarator.ty, 0, declarator.name.span);
            declarator.implicit_length = false;
        }
        let Declarator {
            name,
            ty,
            modifiers,
            ..
        } = declarator;
        self.refuse_modifiers(
            &declarator,
            "parameter",
            &[FUNCTION_ONLY, EXTERN, STATIC, GROUPSHARED, SHARED],
        );
        let has_default = !matches!(default, Initialiser::None);
        let is_output = modifiers.contains(Modifiers::OUT);
        let follows_default = earlier
            .last()
            .is_some_and(|last| self.module[last.variable].initialiser.is_some());
        let fault = match () {
            _ if ty == TypeId::VOID => Some((Diag::InvalidVariableType, "cannot be void")),
            _ if declarator.implicit_length => {
                Some((Diag::MissingArrayLength, "needs the length of its array"))
            }
            _ if is_output && modifiers.contains(Modifiers::UNIFORM) => {
                Some((Diag::UniformOutput, "cannot be both 'uniform' and 'out'"))
            }
            _ if modifiers & (DIRECTION | Modifiers::CONST)
                == Modifiers::OUT | Modifiers::CONST =>
            {
                Some((Diag::ConstOutput, "cannot be both 'const' and 'out'"))
            }
            _ if is_output && has_default => Some((
                Diag::DefaultOnOutput,
                "is an output, so it cannot have a default value",
            )),
            _ if has_default && self.has_objects(ty) => Some((
                Diag::MisplacedInitialiser,
                "is not numeric, so it cannot have a default value",
            )),
            _ if follows_default && !has_default => Some((
                Diag::MissingDefaultArgument,
                "needs a default value, as the one before it has one",
            )),
            _ if self.module.components(ty) > 1 && self.holds_stream(ty) => Some((
                Diag::InvalidStreamParameter,
                "must be one stream and nothing more",
            )),
            _ => None,
        };
        if let Some((code, fault)) = fault {
            self.error(
                name.span,
                code,
                format!("the parameter '{}' {fault}", self.text(name)),
            );
        }
        if !modifiers.intersects(DIRECTION) {
            declarator.modifiers |= Modifiers::IN;
        }
        let variable = self.new_variable(self.text(name).into(), Storage::Parameter, declarator);
        if has_default {
            let value = self.initial_value(ty, false, default, name.span).1;
            if value.is_some_and(|value| !self.is_literal(value)) {
                self.error(
                    name.span,
                    Diag::NotConstant,
                    format!(
                        "the default value of '{}' must be a constant",
                        self.text(name)
                    ),
                );
            }
            self.module[variable].initialiser = value;
        }
        Parameter { name, variable }
    }

    /// Declares a function, or finds its prototype.
    pub fn declare_function(&mut self, header: Header) -> FunctionId {
        let name = header.declarator.name;
        self.check_header(&header);
        let outside = self.split_member(name);
        let earlier = match (header.inside, outside) {
            (Some(owner), _) => self.members.get(&(owner, name.symbol)).copied(),
            (None, Some((owner, member))) => {
                member.and_then(|member| self.members.get(&(owner, member)).copied())
            }
            (None, None) => self.declared_here(name),
        };
        let last = match earlier {
            Some(Binding::Function(last)) => Some(last),
            Some(_) => {
                self.redefinition(name);
                None
            }
            None => None,
        };
        let prototype = last.and_then(|last| {
            self.overloads(last)
                .find(|&known| self.same_parameters(known, header.parameters))
        });
        if let Some(prototype) = prototype {
            self.redeclare(prototype, header);
            return prototype;
        }
        if outside.is_some() {
            let message = format!(
                "the method '{}' is not declared with these parameters",
                self.text(name)
            );
            self.error(
                name.span,
                if last.is_some() {
                    Diag::FunctionNotDeclared
                } else {
                    Diag::MethodNotDeclared
                },
                message,
            );
        }
        let inside = header.inside;
        let id = self.new_function(header);
        self.previous_overload.push(last);
        match inside {
            Some(owner) => {
                self.members
                    .insert((owner, name.symbol), Binding::Function(id));
                self.module[owner].methods.push(id);
            }
            None => self.bind(name, Binding::Function(id)),
        }
        id
    }

    fn check_header(
        &mut self,
        Header {
            declarator,
            inside,
            has_body,
            ..
        }: &Header,
    ) {
        self.refuse_modifiers(declarator, "function", &[PARAMETER_ONLY, EXTERN, UNIFORM]);
        let of_interface =
            inside.is_some_and(|owner| self.module[owner].kind == StructKind::Interface);
        let (code, fault) = match self.module.ty(declarator.ty) {
            Type::Void if declarator.semantic.is_some() => (
                Diag::SemanticOnVoid,
                "gives nothing, so it cannot have a semantic",
            ),
            Type::String | Type::Object(Object::Effect(_)) => (
                Diag::InvalidVariableType,
                "cannot give an object of effects",
            ),
            _ if of_interface && *has_body => (
                Diag::InterfaceMethodBody,
                "belongs to an interface, so it cannot have a body",
            ),
            _ if of_interface && declarator.modifiers.contains(Modifiers::STATIC) => (
                Diag::StaticInterfaceMethod,
                "belongs to an interface, so it cannot be static",
            ),
            _ => return,
        };
        self.error(
            declarator.name.span,
            code,
            format!("the function '{}' {fault}", self.text(declarator.name)),
        );
    }

    fn check_attributes(&mut self, function: FunctionId) {
        let attributes = self.module[function].attributes.clone();
        self.refuse_repeated_attributes(&attributes);
        for Attribute { name, span, .. } in attributes {
            if !ATTRIBUTES.contains(&&*name) {
                self.note(
                    Severity::Warning,
                    span,
                    Diag::IgnoredAttribute,
                    format!("the attribute '{name}' means nothing on a function"),
                );
            }
        }
    }

    /// Even an attribute that means nothing may be given only once.
    pub fn refuse_repeated_attributes(&mut self, attributes: &[Attribute]) {
        if attributes.len() < 2 {
            return;
        }
        let mut seen = FxHashSet::default();
        if let Some(Attribute { name, span, .. }) = attributes
            .iter()
            .find(|attribute| !seen.insert(&attribute.name))
        {
            self.note(
                Severity::Error,
                *span,
                Diag::ConflictingAttributes,
                format!("the attribute '{name}' is repeated"),
            );
        }
    }

    /// The argument of an attribute. There a static variable stands for its initial value, even if it is not `const`.
    pub fn attribute_argument(&mut self, argument: ExprId) -> ExprId {
        self.with_initial_values(argument).unwrap_or(argument)
    }

    fn with_initial_values(&mut self, expr: ExprId) -> Option<ExprId> {
        let Expr { kind, ty, span } = self.module[expr];
        let value = match kind {
            ExprKind::Variable(id) if self.module[id].storage == Storage::Static => {
                self.module[id].initialiser?
            }
            ExprKind::Convert(operand) => {
                let operand = self.with_initial_values(operand)?;
                self.convert(operand, ty)
            }
            ExprKind::Binary(op, left, right) => {
                let operands = [
                    self.with_initial_values(left)?,
                    self.with_initial_values(right)?,
                ];
                self.fold_binary(op, operands, ty, span)?
            }
            _ => expr,
        };
        matches!(
            self.module[value].kind,
            ExprKind::Constant(_) | ExprKind::String(_)
        )
        .then_some(value)
    }

    fn new_function(
        &mut self,
        Header {
            declarator,
            parameters,
            attributes,
            inside,
            ..
        }: Header,
    ) -> FunctionId {
        let Declarator {
            name,
            ty,
            modifiers,
            semantic,
            annotations,
            ..
        } = declarator;
        let this = inside
            .filter(|_| !modifiers.contains(Modifiers::STATIC))
            .map(|owner| {
                let ty = self.struct_type(owner);
                self.new_variable(
                    "this".into(),
                    Storage::Parameter,
                    Declarator::new(name, ty, DIRECTION),
                )
            });
        self.module.functions.alloc(Function {
            name: inside.map_or_else(
                || self.full_name(name),
                |owner| self.member_name(owner, name),
            ),
            result: ty,
            semantic,
            modifiers,
            parameters: parameters
                .iter()
                .map(|parameter| parameter.variable)
                .collect(),
            owner: inside,
            this,
            attributes,
            annotations,
            body: None,
            notes: Vec::new(),
            span: name.span,
        })
    }

    fn same_parameters(&self, function: FunctionId, parameters: &[Parameter]) -> bool {
        let known = &self.module[function].parameters;
        known.len() == parameters.len()
            && known.iter().zip(parameters).all(|(&known, new)| {
                let (known, new) = (&self.module[known], &self.module[new.variable]);
                known.ty == new.ty
                    && !(known.modifiers ^ new.modifiers).intersects(TELL_OVERLOADS_APART)
            })
    }

    /// A definition takes over from its prototype, but for the default values and the attributes.
    fn redeclare(&mut self, id: FunctionId, header: Header) {
        let Declarator {
            name,
            ty,
            modifiers,
            semantic,
            ..
        } = header.declarator;
        if header.has_body && self.module[id].body.is_some() {
            return self.redefinition(name);
        }
        if !self.same_type(self.module[id].result, ty) {
            self.error(
                name.span,
                Diag::PrototypeMismatch,
                format!(
                    "the result of '{}' differs from that of its prototype",
                    self.text(name)
                ),
            );
        }
        if self.module[id].owner.is_some()
            && self.module[id].this.is_none() != modifiers.contains(Modifiers::STATIC)
        {
            self.error(
                name.span,
                Diag::PrototypeMismatch,
                format!("only one declaration of '{}' is static", self.text(name)),
            );
        }
        for (index, parameter) in header.parameters.iter().enumerate() {
            if self.module[parameter.variable].initialiser.is_some() {
                self.error(
                    parameter.name.span,
                    Diag::RepeatedDefaultArgument,
                    "only the first declaration of a function can give default values",
                );
            }
            if header.has_body {
                let known =
                    std::mem::replace(&mut self.module[id].parameters[index], parameter.variable);
                self.module[parameter.variable].initialiser = self.module[known].initialiser;
            }
        }
        if header.has_body {
            let function = &mut self.module[id];
            function.semantic = semantic;
            function.span = name.span;
            function.modifiers |= modifiers;
        }
    }

    /// Opens the scope that a function's parameters and outermost block share.
    pub fn enter_function(&mut self, id: FunctionId, parameters: &[Parameter]) {
        self.function = Some(id);
        self.check_attributes(id);
        self.open_scope();
        for &Parameter { name, variable } in parameters {
            self.declare(name, Binding::Variable(variable));
        }
    }

    /// The value of a `return`, in the function's result type.
    pub fn returned(&mut self, value: Option<ExprId>, span: Span) -> Option<ExprId> {
        let result = self.module[self.function?].result;
        match value {
            Some(INVALID) => value,
            Some(_) if result == TypeId::VOID => Some(self.error(
                span,
                Diag::ValueReturnedFromVoid,
                "a void function cannot return a value",
            )),
            Some(value) => Some(self.coerce(value, result)),
            None if result == TypeId::VOID => None,
            None => Some(self.error(
                span,
                Diag::MissingReturnValue,
                "this function must return a value",
            )),
        }
    }
}
