//! Names with template arguments, and the binding of parameters to those.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, Form, Modifiers, Norm, Scalar, StructId, TypeId};

use super::{
    Argument, Arguments, Declaration, Parameter, ParameterKind, Surroundings, TemplateKind,
};
use crate::check::types::{TypeSpec, concrete};
use crate::check::{Binding, Context, INVALID, Number, TemplateId, names};
use crate::parse::{Parsed, Parser};
use crate::token::{Kind, Token};

/// The steps of the budget for reading one list of arguments.
const STEPS_PER_LIST: usize = 64;

/// A name that has been read, such as `Outer<int>::Inner<2>::get`, and what it refers to.
#[derive(Clone, Copy)]
pub(in crate::parse) struct Named {
    /// Its last token that is no argument.
    pub token: Token,
    pub binding: Binding,
}

impl Parser<'_> {
    /// `<a, b>`, where `parse` reads each item.
    pub(in crate::parse) fn angled_list<T>(
        &mut self,
        mut parse: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(Kind::Less)?;
        let mut items = Vec::new();
        while !matches!(self.kind(), Kind::Greater | Kind::ShiftRight) {
            if !items.is_empty() && !self.eat(Kind::Comma) {
                return Err(self.missing(Kind::Greater));
            }
            items.push(self.nested(&mut parse)?);
        }
        self.close_angle()?;
        Ok(items)
    }

    /// Whether a name such as `::get` comes next, which goes on from template arguments.
    pub(in crate::parse) fn at_continuation(&self) -> bool {
        self.kind() == Kind::Identifier && self.text(self.peek()).starts_with("::")
    }

    /// The template that `name` is before a `<`, given its `binding`. Inside an instance, the
    /// template's name alone is that instance.
    pub(super) fn template_named(
        &self,
        name: Token,
        binding: Option<Binding>,
    ) -> Option<TemplateId> {
        if let Binding::Template(id) = binding? {
            return Some(id);
        }
        let id = self.checker.scopes.struct_named_by(binding?)?;
        let template = self.templates.structs.get(&id)?.template;
        (self.templates[template].name.symbol == name.symbol).then_some(template)
    }

    /// Whether a template that is no function comes next, with arguments.
    #[inline]
    pub(in crate::parse) fn at_template_name(&self) -> bool {
        let name = self.peek();
        !self.templates.is_empty()
            && name.kind == Kind::Identifier
            && (self.ahead(1) == Kind::Less || self.templates.has_defaults)
            && match self.checker.scopes.lookup(name) {
                binding if self.ahead(1) == Kind::Less => {
                    self.template_named(name, binding).is_some()
                }
                Some(Binding::Template(id)) => self.needs_no_arguments(id),
                _ => false,
            }
    }

    /// DXC lets the brackets be left out if they would be empty, as with `Texture2D`.
    fn needs_no_arguments(&self, id: TemplateId) -> bool {
        let parameters = &self.templates[id].declaration.parameters;
        parameters
            .iter()
            .all(|parameter| parameter.default.is_some())
    }

    /// Reads the name that [`Self::at_template_name`] has found. It leaves the arguments of a
    /// function.
    pub(in crate::parse) fn template_name(&mut self) -> Parsed<Named> {
        let key = (self.at, self.checker.scopes.context().arguments);
        if let Some(&(named, end)) = self.templates.names.get(&key) {
            self.go_to(end);
            return Ok(named);
        }
        let token = self.take();
        let mut named = self.with_arguments(token, self.checker.scopes.lookup(token))?;
        while let Some(ty) = named.binding.ty().filter(|_| self.at_continuation()) {
            let token = self.take();
            self.complete_qualifiers(Some(ty), token);
            let binding = self.checker.scopes.lookup_in(ty, token);
            if binding.is_none() {
                let owner = self.builder().types().name(ty);
                let message = format!("'{owner}{}' is not declared", self.text(token));
                return Err(self.error(token.span, Diag::Undeclared, message));
            }
            named = self.with_arguments(token, binding)?;
        }
        self.templates.names.insert(key, (named, self.cursor()));
        Ok(named)
    }

    /// Applies any arguments that follow `token`.
    pub(super) fn with_arguments(
        &mut self,
        token: Token,
        binding: Option<Binding>,
    ) -> Parsed<Named> {
        let binding = match self.template_named(token, binding) {
            Some(template) if self.kind() == Kind::Less => {
                let given = self.template_arguments()?;
                self.instance(template, &given, token.span)?
            }
            Some(template)
                if matches!(binding, Some(Binding::Template(_)))
                    && self.needs_no_arguments(template) =>
            {
                self.instance(template, &Arguments::new(), token.span)?
            }
            _ => binding.ok_or_else(|| self.unexpected("a name"))?,
        };
        Ok(Named { token, binding })
    }

    /// The name that a declaration declares. That of a member, as in `Pair<int>::get`, is given
    /// without its qualifiers and with its struct.
    pub(in crate::parse) fn declared_name(&mut self) -> Parsed<(Token, Option<StructId>)> {
        let mut start = None;
        while self.ahead(1) == Kind::Less && (start.is_some() || self.at_template_name()) {
            let cursor = self.cursor();
            let token = self.take();
            let binding = match start {
                Some(ty) => self.checker.scopes.lookup_in(ty, token),
                None => self.checker.scopes.lookup(token),
            };
            let is_struct = |id| {
                matches!(
                    self.templates[id].kind,
                    TemplateKind::Struct(_) | TemplateKind::Alias
                )
            };
            if !self.template_named(token, binding).is_some_and(is_struct) {
                self.go_to(cursor);
                break;
            }
            start = self.with_arguments(token, binding)?.binding.ty();
            if !self.at_continuation() {
                return Err(self.unexpected("'::' and the name of a member"));
            }
        }
        let name = self.identifier()?;
        if !self.checker.scopes.is_qualified(name) {
            return Ok((name, None));
        }
        self.complete_qualifiers(start, name);
        let scopes = &self.checker.scopes;
        let path = scopes.path(name);
        let qualifier = scopes.qualifier(start, name, path.len() - 1);
        Ok(match qualifier.and_then(|ty| scopes.struct_of(ty)) {
            Some(owner) => {
                let symbol = path[path.len() - 1];
                (Token { symbol, ..name }, Some(owner))
            }
            None => (name, None),
        })
    }

    /// `<int, 2>`
    pub(in crate::parse) fn template_arguments(&mut self) -> Parsed<Arguments> {
        self.budget.spend(STEPS_PER_LIST);
        let arguments = self.angled_list(Self::template_argument)?;
        Ok(arguments.into_iter().map(Some).collect())
    }

    fn template_argument(&mut self) -> Parsed<Argument> {
        let first = self.peek();
        if self.at_type() {
            let spec = self.type_name()?;
            return Ok(match Argument::of_type(spec.ty, spec.norm) {
                Argument::Type(ty, Norm::None) if spec.modifiers.contains(Modifiers::CONST) => {
                    Argument::Const(ty)
                }
                plain => plain,
            });
        }
        if first.kind == Kind::Identifier
            && self.ahead(1) != Kind::Less
            && let Some(Binding::Template(id)) = self.checker.scopes.lookup(first)
        {
            self.take();
            return Ok(Argument::Template(id));
        }
        let expr = self.angled_expression()?;
        match self.builder().values(expr) {
            Some(&[Number::Unsigned(value)]) => Ok(Argument::Value(value.cast_signed())),
            Some(&[value @ (Number::Signed(_) | Number::Bool(_))]) => {
                Ok(Argument::Value(value.to_i64()))
            }
            _ => {
                let message = "a template's argument must be a type or a constant integer";
                Err(self.error(first.span, Diag::InvalidTemplate, message))
            }
        }
    }

    /// Makes the scope in which the parameters of `declaration` stand for the arguments that are
    /// `given`, or else for their defaults. It gives that scope, and all the arguments.
    pub(super) fn bind_parameters(
        &mut self,
        declaration: &Declaration,
        given: &Arguments,
        span: Span,
    ) -> Parsed<(Surroundings, Arguments)> {
        let wanted = declaration.parameters.len();
        if given.len() > wanted {
            let message = format!(
                "this template takes {wanted} arguments, not {}",
                given.len()
            );
            return Err(self.error(span, Diag::InvalidTemplate, message));
        }
        let outer = declaration.surroundings;
        let scope = self.checker.scopes.open_arguments(outer.context);
        let context = Context {
            arguments: Some(scope),
            ..outer.context
        };
        let inner = Surroundings { context, ..outer };
        let mut arguments = Arguments::new();
        for (index, parameter) in declaration.parameters.iter().enumerate() {
            self.budget.spend(STEPS_PER_LIST);
            let argument = match (given.get(index), parameter.default) {
                (Some(&Some(argument)), _) => argument,
                (_, Some(start)) => self.replay(inner, start, Self::template_argument)?,
                _ => {
                    let message = format!("this template needs {wanted} arguments");
                    return Err(self.error(span, Diag::InvalidTemplate, message));
                }
            };
            let (argument, binding) = self.convert_argument(argument, parameter, inner, span)?;
            arguments.push(Some(argument));
            if let Some(name) = parameter.name {
                self.checker.scopes.bind_argument(scope, name, binding);
            }
        }
        Ok((inner, arguments))
    }

    /// `argument` as `parameter` takes it, and what the parameter's name then refers to.
    fn convert_argument(
        &mut self,
        argument: Argument,
        parameter: &Parameter,
        surroundings: Surroundings,
        span: Span,
    ) -> Parsed<(Argument, Binding)> {
        let wanted = match (parameter.kind, argument) {
            (ParameterKind::Type, Argument::Type(ty, norm)) => {
                let ty = concrete(ty);
                let spec = TypeSpec {
                    norm,
                    ..TypeSpec::plain(ty)
                };
                return Ok((Argument::Type(ty, norm), Binding::Type(spec)));
            }
            (ParameterKind::Type, Argument::Const(ty)) => {
                let spec = TypeSpec {
                    modifiers: Modifiers::CONST,
                    ..TypeSpec::plain(ty)
                };
                return Ok((argument, Binding::Type(spec)));
            }
            (ParameterKind::Template, Argument::Template(id)) => {
                return Ok((argument, Binding::Template(id)));
            }
            (ParameterKind::Value(start), Argument::Value(value)) => {
                let ty = self.replay(surroundings, start, Self::type_spec)?.ty;
                if let Some(converted) = self.value_argument(value, ty, span) {
                    return Ok(converted);
                }
                "an integer, a 'bool' or an enumeration"
            }
            (ParameterKind::Type, _) => "a type",
            (ParameterKind::Value(_), _) => "a value",
            (ParameterKind::Template, _) => "a template",
        };
        let name = parameter.name.map_or("", |name| self.text(name));
        let message = format!("the template's parameter '{name}' needs {wanted}");
        Err(self.error(span, Diag::InvalidTemplate, message))
    }

    fn value_argument(
        &mut self,
        value: i64,
        ty: TypeId,
        span: Span,
    ) -> Option<(Argument, Binding)> {
        let numeric = ty
            .numeric()
            .filter(|ty| ty.form == Form::Scalar && !ty.scalar.is_float())?;
        let number = match numeric.scalar {
            Scalar::Bool => Number::Bool(value != 0),
            scalar => Number::wrapped(value.cast_unsigned(), scalar),
        };
        let value = match number {
            Number::Unsigned(value) => value.cast_signed(),
            _ => number.to_i64(),
        };
        let constant = self.builder().constant(ty, &[number], span);
        (constant != INVALID).then_some((Argument::Value(value), Binding::Constant(constant)))
    }

    /// The value of a name that [`Self::template_name`] has read, if it is no type or function.
    pub(in crate::parse) fn named_value(&mut self, named: Named) -> ExprId {
        let checker = &mut self.checker;
        names::bound_value(
            &mut checker.builder,
            &checker.scopes,
            named.token,
            named.binding,
        )
    }
}
