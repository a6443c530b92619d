//! Instantiates functions: their signatures for a call, and their bodies at the end of the source.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, ExprKind, FunctionId, Norm, TypeId};
use rustc_hash::FxHashSet;

use super::{Argument, Arguments, Instance};
use crate::check::declare::{Header, Site};
use crate::check::{Binding, Overload, TemplateId};
use crate::parse::function::{PendingBody, Signature};
use crate::parse::{Parsed, Parser};
use crate::token::Kind;

/// A function whose body is needed.
#[derive(Clone, Copy)]
struct Request {
    function: FunctionId,
    /// That of the first call.
    span: Span,
    /// The position of the request for the instance that makes that call.
    caller: Option<usize>,
}

impl Parser<'_> {
    /// The instance of `template` for a call with these `explicit` arguments and these `values`, if
    /// its arguments can be deduced and its signature then has no error.
    pub(in crate::parse) fn candidate(
        &mut self,
        template: TemplateId,
        explicit: &Arguments,
        values: &[ExprId],
        span: Span,
    ) -> Option<FunctionId> {
        // The last pattern is that of the result.
        let parameters = self.templates[template].declaration.patterns.len() - 1;
        if values.len() > parameters {
            return None;
        }
        let types: Vec<TypeId> = values
            .iter()
            .map(|&value| self.checker.builder.ty(value))
            .collect();
        self.deduced_function(template, explicit, &types, span)
    }

    fn deduced_function(
        &mut self,
        template: TemplateId,
        explicit: &Arguments,
        types: &[TypeId],
        span: Span,
    ) -> Option<FunctionId> {
        let declaration = self.templates[template].declaration.clone();
        let mut given = explicit.clone();
        given.resize(given.len().max(declaration.parameters.len()), None);
        let actual: Arguments = types
            .iter()
            .map(|&ty| Some(Argument::of_type(ty, Norm::None)))
            .collect();
        if !self.deduce(&declaration.patterns, &actual, explicit.len(), &mut given) {
            return None;
        }
        let binding = match self.remembered(template, &given) {
            Some(known) => known,
            None => self.function_instance(template, &given, span),
        };
        match binding {
            Some(Binding::Function(function)) => Some(function),
            _ => None,
        }
    }

    fn function_instance(
        &mut self,
        template: TemplateId,
        given: &Arguments,
        span: Span,
    ) -> Option<Binding> {
        let declaration = self.templates[template].declaration.clone();
        let (surroundings, arguments) =
            self.attempt(|parser| parser.bind_parameters(&declaration, given, span))?;
        let instance = Instance {
            template,
            arguments,
        };
        if let Some(known) = self.remembered(template, &instance.arguments) {
            self.remember(&instance, given, known);
            return known;
        }
        // A signature that names its own instance finds no such function.
        self.remember(&instance, given, None);
        let name = self.instance_name(&instance);
        let function = self.attempt(|parser| {
            parser.replay(surroundings, declaration.start, |parser| {
                let attributes = parser.attributes()?;
                let result = parser.type_spec()?;
                let Signature {
                    declarator,
                    parameters,
                } = parser.signature(result)?;
                let header = Header {
                    declarator,
                    parameters: &parameters,
                    attributes,
                    inside: surroundings.context.owner,
                    has_body: false,
                };
                Ok(parser.checker.functions().add_instance(header, name))
            })
        })?;
        self.remember(&instance, given, Some(Binding::Function(function)));
        self.templates.functions.insert(function, instance);
        Some(Binding::Function(function))
    }

    /// What follows `template <>`, other than a struct.
    pub(super) fn explicit_specialisation(&mut self) -> Parsed {
        let attributes = self.attributes()?;
        let result = self.type_spec()?;
        let start = self.cursor();
        let is_function = self.at_function_name();
        let (name, owner) = self.declared_name()?;
        let scopes = &self.checker.scopes;
        let binding = match owner {
            Some(owner) => scopes.own_member(owner, name.symbol),
            None => scopes.lookup(name),
        };
        let templates: Vec<TemplateId> = match binding {
            Some(Binding::Function(last)) => {
                let overloads = self.checker.overloads.all(last);
                overloads
                    .into_iter()
                    .filter_map(Overload::template)
                    .collect()
            }
            _ => Vec::new(),
        };
        if templates.is_empty() {
            self.go_to(start);
            return match (owner, is_function) {
                (Some(_), true) => self.function(result, attributes),
                (Some(_), false) => self.variables(result, Site::Global(None)),
                (None, _) => self.explicit_variable(result),
            };
        }
        if self.checker.structs().open().is_some() {
            return Err(self.refuse_template(name, "cannot be specialised inside a struct"));
        }
        let mut explicit = Arguments::new();
        if self.kind() == Kind::Less {
            explicit = self.template_arguments()?;
        }
        let signature = self.signature_after_name(result, name, owner)?;
        let Some(function) = self.specialised_function(&templates, &explicit, &signature) else {
            return Err(self.refuse_template(name, "has no instance with this signature"));
        };
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        if self.builder().module[function].body.is_some() {
            let message = format!(
                "'{}' is already defined",
                self.builder().module[function].name
            );
            return Err(self.error(name.span, Diag::Redefinition, message));
        }
        self.builder().module[function].attributes = attributes;
        self.define(&PendingBody::new(function, signature, self.at))
    }

    /// The instance of one of `templates` that has `signature`.
    fn specialised_function(
        &mut self,
        templates: &[TemplateId],
        explicit: &Arguments,
        signature: &Signature,
    ) -> Option<FunctionId> {
        let module = &self.checker.builder.module;
        let parameters = signature.parameters.iter();
        let mut types: Vec<TypeId> = parameters.map(|new| module[new.variable].ty).collect();
        types.push(signature.declarator.ty.known_part());
        let span = signature.declarator.name.span;
        templates.iter().find_map(|&template| {
            let function = self.deduced_function(template, explicit, &types, span)?;
            let builder = &self.checker.builder;
            let declared = &builder.module[function];
            let own = declared.parameters.iter().map(|&id| builder.module[id].ty);
            let mut pairs = own.chain([declared.result]).zip(&types);
            let is_same = declared.parameters.len() == signature.parameters.len()
                && pairs.all(|(own, &written)| builder.types().same(own, written));
            is_same.then_some(function)
        })
    }

    /// Whether a body that comes now belongs to an instance, and so is read only if it is called.
    #[inline]
    pub(in crate::parse) fn defers_bodies(&self) -> bool {
        self.checker.scopes.context().arguments.is_some()
            && self.checker.builder.function().is_none()
    }

    /// Skips a body, and keeps it until it is called.
    pub(in crate::parse) fn defer_body(&mut self, body: PendingBody) -> Parsed {
        let surroundings = self.surroundings();
        (self.templates.bodies).insert(body.function, (body, surroundings));
        self.skip_braces()
    }

    /// Gives a function that was declared without a body this one.
    fn define(&mut self, body: &PendingBody) -> Parsed {
        self.checker
            .functions()
            .define(body.function, &body.parameters);
        self.body(body)
    }

    /// Reads the body of each instance that is called, and of those that these call. The calls are
    /// found among the expressions, where those of one body lie together.
    pub(in crate::parse) fn instantiate_bodies(&mut self) -> Parsed {
        let mut requests: Vec<Request> = Vec::new();
        let mut requested = FxHashSet::default();
        let mut scanned = 0;
        let mut caller = None;
        loop {
            self.define_members()?;
            let module = &self.checker.builder.module;
            for expr in (scanned..module.exprs.len()).map(|index| &module[ExprId::new(index)]) {
                if let ExprKind::Call { function, .. } = expr.kind
                    && module[function].body.is_none()
                    && requested.insert(function)
                {
                    let span = expr.span;
                    requests.push(Request {
                        function,
                        span,
                        caller,
                    });
                }
            }
            scanned = module.exprs.len();
            let next = caller.map_or(0, |last| last + 1);
            let Some(&request) = requests.get(next) else {
                return Ok(());
            };
            let note = |request: &Request| (module[request.function].name.clone(), request.span);
            let callers = std::iter::successors(request.caller, |&at| requests[at].caller);
            let mut chain: Vec<_> = callers.map(|at| note(&requests[at])).collect();
            chain.reverse();
            let (name, span) = note(&request);
            self.builder().report.instances = chain;
            let result = self.instantiating(name, span, |parser| parser.instantiate_body(request));
            self.builder().report.instances.clear();
            if self.stopped().is_some() {
                return result;
            }
            caller = Some(next);
        }
    }

    fn instantiate_body(&mut self, Request { function, span, .. }: Request) -> Parsed {
        if let Some((body, surroundings)) = self.templates.bodies.remove(&function) {
            return self.replay(surroundings, body.start, |parser| parser.define(&body));
        }
        let Some(instance) = self.templates.functions.get(&function).cloned() else {
            return Ok(());
        };
        let Some(definition) = self.templates[instance.template].definition.clone() else {
            return Ok(());
        };
        let (surroundings, _) = self.bind_parameters(&definition, &instance.arguments, span)?;
        self.replay(surroundings, definition.start, |parser| {
            parser.attributes()?;
            let result = parser.type_spec()?;
            let signature = parser.signature(result)?;
            parser.define(&PendingBody::new(function, signature, parser.at))
        })
    }
}
