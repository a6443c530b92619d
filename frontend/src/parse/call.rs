//! Calls and overloaded operators in DXC's dialect. The parser gathers the candidates, because one
//! that comes from a template has to be read before the checker can choose.

use hlslc_common::{Diag, HlslVersion, Span};
use hlslc_hir::{ExprId, Form, FunctionId, StructId, Type};
use smallvec::SmallVec;

use super::{Parsed, Parser, template};
use crate::check::{Arguments, Binding, INVALID, Overload, names};
use crate::token::{Kind, Token};
use crate::words::Meaning;

/// The last of each list of overloads that a name refers to.
type Lists = SmallVec<[FunctionId; 2]>;

/// What is called.
struct Callee {
    name: Token,
    lists: Lists,
    /// What stands before the dot.
    object: Option<ExprId>,
    /// The template arguments, if the call writes any.
    explicit: Option<template::Arguments>,
}

impl Parser<'_> {
    /// The operand that starts with the next identifier, if it takes what FXC's grammar lacks:
    /// template arguments, or a variable that is called.
    pub(super) fn extended_operand(&mut self) -> Parsed<Option<ExprId>> {
        self.prepare_name();
        let name = self.peek();
        if !matches!(self.ahead(1), Kind::Less | Kind::OpenParen) {
            return Ok(None);
        }
        if self.at_template_name() {
            let named = self.template_name()?;
            return Ok(Some(match named.binding {
                Binding::Type(spec) => self.constructor(spec.ty, name.span)?,
                Binding::Function(last) => self.call_of_list(named.token, last, None)?,
                _ => self.named_value(named),
            }));
        }
        match self.checker.scopes.lookup(name) {
            Some(Binding::Function(_)) => {
                self.take();
                let explicit = self.explicit_arguments()?;
                let mut arguments = Arguments::new();
                self.arguments(&mut arguments)?;
                Ok(Some(self.call_by_name(name, explicit, &mut arguments)))
            }
            Some(Binding::Variable(_) | Binding::Field(_)) => self.name().map(Some),
            _ => Ok(None),
        }
    }

    fn explicit_arguments(&mut self) -> Parsed<Option<template::Arguments>> {
        (self.kind() == Kind::Less)
            .then(|| self.template_arguments())
            .transpose()
    }

    /// `name(arguments)`. A plain name is looked for beside the types of its arguments too.
    pub(super) fn call_by_name(
        &mut self,
        name: Token,
        explicit: Option<template::Arguments>,
        arguments: &mut Arguments,
    ) -> ExprId {
        let scopes = &self.checker.scopes;
        let module = &self.checker.builder.module;
        let mut lists: Lists = (scopes.lookup_all(name).into_iter())
            .filter_map(Binding::function)
            .collect();
        let is_method = lists.iter().any(|&last| module[last].owner.is_some());
        // Vectors, matrices and objects count as types of the global namespace.
        let is_scalar = |&argument: &ExprId| {
            module[argument]
                .ty
                .numeric()
                .is_some_and(|ty| ty.form == Form::Scalar)
                && module[argument].ty.enumeration().is_none()
        };
        if let Some(count) = self.templates.known_functions
            && !is_method
            && (scopes.is_qualified(name) || arguments.iter().all(is_scalar))
        {
            let overloads = &self.checker.overloads;
            lists = lists
                .iter()
                .map(|&last| overloads.among_first(last, count).unwrap_or(last))
                .collect();
        }
        if !is_method && !scopes.is_qualified(name) {
            for &argument in arguments.iter() {
                if let Some(id) = self.struct_of(argument) {
                    lists.extend(scopes.lookup_beside(id, name).filter_map(Binding::function));
                }
            }
        }
        if lists.is_empty() {
            return self.checker.calls().function(name, arguments);
        }
        // Only a method hides an intrinsic that can take the arguments.
        let last = scopes.path(name).pop().unwrap_or(name.symbol);
        let is_global = self.text(name).trim_start_matches("::") == self.symbols.text(last);
        if let Meaning::Intrinsic(intrinsic) = self.symbols.meaning(last)
            && is_global
            && !is_method
            && let Some(value) = self.attempt(|parser| {
                Ok(parser
                    .checker
                    .calls()
                    .intrinsic(intrinsic, &mut arguments.clone(), name.span))
            })
        {
            return value;
        }
        let callee = Callee {
            name,
            lists,
            object: None,
            explicit,
        };
        self.call(callee, arguments)
    }

    /// The template arguments and the arguments of a call, and the call.
    fn call_of_list(
        &mut self,
        name: Token,
        last: FunctionId,
        object: Option<ExprId>,
    ) -> Parsed<ExprId> {
        let callee = Callee {
            name,
            lists: Lists::from_slice(&[last]),
            object,
            explicit: self.explicit_arguments()?,
        };
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        Ok(self.call(callee, &mut arguments))
    }

    fn call(&mut self, callee: Callee, arguments: &mut Arguments) -> ExprId {
        if arguments.contains(&INVALID) {
            return INVALID;
        }
        let Callee { name, object, .. } = callee;
        let may_be_plain = callee.explicit.is_none();
        let explicit = callee.explicit.unwrap_or_default();
        let mut candidates = SmallVec::<[FunctionId; 8]>::new();
        for last in callee.lists {
            for overload in self.checker.overloads.all(last) {
                candidates.extend(match overload {
                    Overload::Function(function) if may_be_plain => Some(function),
                    Overload::Template(id) => self.candidate(id, &explicit, arguments, name.span),
                    _ => None,
                });
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        let value = self
            .checker
            .calls()
            .best_of(name, &candidates, object, arguments);
        self.complete(self.checker.builder.ty(value));
        value
    }

    fn struct_of(&self, expr: ExprId) -> Option<StructId> {
        let builder = &self.checker.builder;
        match builder.module.ty(builder.ty(expr)) {
            Type::Struct(id) => Some(id),
            _ => None,
        }
    }

    /// The member after the dot, if `base` is a struct and that is anything but a plain field.
    pub(super) fn struct_member(&mut self, base: ExprId) -> Parsed<Option<ExprId>> {
        let Some(id) = self.struct_of(base).filter(|_| self.at_name()) else {
            return Ok(None);
        };
        let mut name = self.peek();
        let scopes = &self.checker.scopes;
        let own = scopes.member(id, name.symbol);
        let binding = if matches!(own, None | Some(Binding::Type(_))) && self.at_template_name() {
            // `object.Base<int>::member`
            let named = self.template_name()?;
            name = named.token;
            named.binding
        } else {
            let module = &self.checker.builder.module;
            let of_base =
                (scopes.member_name(name)).filter(|named| module.derives_from(id, named.owner));
            let Some(binding) = own.or_else(|| scopes.member(of_base?.owner, of_base?.member))
            else {
                return Ok(None);
            };
            self.take();
            binding
        };
        if let Binding::Function(last) = binding {
            return self.call_of_list(name, last, Some(base)).map(Some);
        }
        let checker = &mut self.checker;
        Ok(Some(names::bound_member(
            &mut checker.builder,
            &checker.scopes,
            base,
            name,
            binding,
        )))
    }

    /// Applies the method `operator` and `symbol` of `object`, if that is a struct and has one.
    pub(super) fn overloaded(
        &mut self,
        object: ExprId,
        symbol: &str,
        operands: &[ExprId],
        span: Span,
    ) -> Option<ExprId> {
        let id = self.struct_of(object)?;
        let symbol = self.symbols.get(&format!("operator{symbol}"))?;
        let last = self.checker.scopes.member(id, symbol)?.function()?;
        let callee = Callee {
            name: Token {
                kind: Kind::Identifier,
                symbol,
                span,
                ..self.peek()
            },
            lists: Lists::from_slice(&[last]),
            object: Some(object),
            explicit: None,
        };
        Some(self.call(callee, &mut Arguments::from_slice(operands)))
    }

    /// `object(arguments)`
    pub(super) fn call_of_object(&mut self, object: ExprId) -> Parsed<ExprId> {
        let span = self.span();
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        Ok(self
            .overloaded(object, "()", &arguments, span)
            .unwrap_or_else(|| {
                let message = format!("'{}' cannot be called", self.builder().type_name_of(object));
                self.refuse(object, span, Diag::WrongKindOfName, &message);
                INVALID
            }))
    }

    /// Reports the function `name` if it is an operator that cannot be overloaded so. `parameters`
    /// is their number, if that is known.
    pub(super) fn check_operator(
        &mut self,
        name: Token,
        owner: Option<StructId>,
        parameters: Option<usize>,
    ) {
        let text = self.text(name);
        let Some(symbol) = text.strip_prefix("operator") else {
            return;
        };
        if !symbol.starts_with(|next: char| next.is_ascii_punctuation() && next != '_') {
            return;
        }
        let is_comparison = matches!(symbol, "==" | "!=" | "<=" | ">=");
        let counts = match symbol {
            "()" => 0..=usize::MAX,
            "+" | "-" | "*" | "&" => 0..=1,
            "!" | "~" => 0..=0,
            _ => 1..=1,
        };
        let fault = if !self.options().dialect.at_least(HlslVersion::V2021) {
            "needs HLSL 2021"
        } else if matches!(symbol, "++" | "--") || (symbol.ends_with('=') && !is_comparison) {
            "cannot be overloaded"
        } else if owner.is_none() {
            "must be a method"
        } else if parameters.is_some_and(|count| !counts.contains(&count)) {
            "has the wrong number of parameters"
        } else {
            return;
        };
        self.error(
            name.span,
            Diag::InvalidOperator,
            format!("'{text}' {fault}"),
        );
    }
}
