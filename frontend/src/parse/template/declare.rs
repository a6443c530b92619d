//! The declarations that start with `template`.

use std::rc::Rc;

use hlslc_common::{Diag, HlslVersion, Reported};
use hlslc_hir::{StructId, StructKind, TypeId};

use super::pattern::Pattern;
use super::{Declaration, Parameter, ParameterKind, Template, TemplateKind};
use crate::check::{Binding, Overload, TemplateId, names};
use crate::limits;
use crate::parse::{Parsed, Parser};
use crate::token::{Kind, Token};
use crate::words::Meaning;

impl Parser<'_> {
    /// A template, a specialisation or an explicit instantiation.
    pub(in crate::parse) fn template(&mut self) -> Parsed {
        self.require_version(HlslVersion::V2021)?;
        let keyword = self.take();
        if self.builder().function().is_some() {
            return Err(self.refuse_template(keyword, "cannot be declared inside a function"));
        }
        if self.kind() != Kind::Less {
            return self.explicit_instantiation();
        }
        let parameters = self.template_parameters()?;
        let declaration = Declaration {
            parameters,
            surroundings: self.surroundings(),
            patterns: Vec::new(),
            arguments: None,
            start: self.at,
        };
        if let Some((template, patterns)) = self.owner_of_definition(&declaration.parameters)? {
            self.skip_rest(&declaration.parameters)?;
            let member = Declaration {
                patterns,
                ..declaration
            };
            self.templates[template].members.push(Rc::new(member));
            return Ok(());
        }
        self.seek(declaration.start);
        match self.kind() {
            Kind::Struct | Kind::Class => self.struct_template(declaration),
            Kind::Using => self.alias_template(declaration),
            Kind::Template if declaration.parameters.is_empty() => self.nested(Self::template),
            _ if declaration.parameters.is_empty() => self.explicit_specialisation(),
            _ => self.function_or_variable_template(declaration),
        }
    }

    #[cold]
    pub(super) fn refuse_template(&mut self, name: Token, fault: &str) -> Reported {
        let message = match name.kind {
            Kind::Template => format!("a template {fault}"),
            _ => format!("the template '{}' {fault}", self.symbols.spelling(name)),
        };
        self.error(name.span, Diag::InvalidTemplate, message)
    }

    /// `template struct Pair<int>;` asks for code that nothing calls, which a shader has no use for.
    fn explicit_instantiation(&mut self) -> Parsed {
        self.eat(Kind::Struct);
        self.type_spec()?;
        self.skip_to(&[], &[])?;
        self.expect(Kind::Semicolon)
    }

    fn template_parameters(&mut self) -> Parsed<Vec<Parameter>> {
        let mut own = Vec::new();
        self.angled_list(|parser| {
            if own.len() == limits::TEMPLATE_PARAMETERS.max {
                return Err(parser.stop(limits::TEMPLATE_PARAMETERS));
            }
            let parameter = parser.template_parameter(&own)?;
            own.push(parameter);
            Ok(())
        })?;
        Ok(own)
    }

    fn template_parameter(&mut self, own: &[Parameter]) -> Parsed<Parameter> {
        let first = self.peek();
        // `typename T::Size N` is a value.
        let names_member = self.ahead(1) == Kind::Identifier
            && (self.ahead(2) == Kind::Less
                || self.checker.scopes.is_qualified(self.tokens[self.at + 1]));
        let kind = match first.kind {
            Kind::Typename | Kind::Class if !names_member => {
                self.take();
                ParameterKind::Type
            }
            Kind::Template => {
                self.take();
                self.template_parameters()?;
                if !self.eat(Kind::Typename) {
                    self.expect(Kind::Class)?;
                }
                ParameterKind::Template
            }
            _ => {
                let start = self.at;
                let known = self.type_named(first).and_then(|spec| spec.ty.numeric());
                if known.is_some_and(|ty| ty.scalar.is_float()) {
                    let message = "a template's parameter cannot be a floating-point number";
                    self.error(first.span, Diag::InvalidTemplate, message);
                }
                self.type_pattern(own)?;
                ParameterKind::Value(start)
            }
        };
        let name = self.at_name().then(|| self.take());
        let is_repeated = |name: &Token| {
            (own.iter().filter_map(|other| other.name)).any(|other| other.symbol == name.symbol)
        };
        if let Some(name) = name.filter(is_repeated) {
            names::redefinition(&mut self.checker.builder, &self.checker.scopes, name);
        }
        let mut default = None;
        if self.eat(Kind::Assign) {
            default = Some(self.at);
            self.templates.has_defaults = true;
            self.skip_argument(own)?;
        }
        Ok(Parameter {
            name,
            kind,
            default,
        })
    }

    /// If this declares `Pair<T>::member`: the template, and the patterns of its arguments.
    fn owner_of_definition(
        &mut self,
        own: &[Parameter],
    ) -> Parsed<Option<(TemplateId, Vec<Pattern>)>> {
        if own.is_empty() || self.kind() == Kind::Using {
            return Ok(None);
        }
        while self.eat(Kind::Template) {
            self.template_parameters()?;
        }
        self.skip_attributes()?;
        if !self.eat(Kind::Struct) && !self.eat(Kind::Class) {
            self.type_pattern(own)?;
        }
        let mut name = self.identifier()?;
        let mut binding = self.checker.scopes.lookup(name);
        while let Some(template) = self.template_named(name, binding)
            && self.kind() == Kind::Less
        {
            let start = self.cursor();
            let patterns = self.argument_patterns(own)?;
            if !self.at_continuation() {
                break;
            }
            if patterns.iter().any(|pattern| *pattern != Pattern::Opaque) {
                return Ok(Some((template, patterns)));
            }
            // With no parameter among them, the arguments name one instance. Its member may be a template.
            self.go_to(start);
            let Some(owner) = self.with_arguments(name, binding)?.binding.ty() else {
                break;
            };
            name = self.identifier()?;
            self.complete_qualifiers(Some(owner), name);
            binding = self.checker.scopes.lookup_in(owner, name);
        }
        Ok(None)
    }

    fn add_template(
        &mut self,
        name: Token,
        kind: TemplateKind,
        declaration: Rc<Declaration>,
    ) -> TemplateId {
        let full_name = self
            .checker
            .structs()
            .full_name(self.symbols.text(name.symbol));
        self.templates.all.push(Template {
            name,
            full_name,
            kind,
            declaration,
            definition: None,
            specialisations: Vec::new(),
            members: Vec::new(),
        });
        TemplateId(self.templates.all.len() as u32 - 1)
    }

    /// Declares a template that is no function, or finds its earlier declaration.
    fn declare_template(
        &mut self,
        name: Token,
        kind: TemplateKind,
        declaration: &Rc<Declaration>,
    ) -> TemplateId {
        let scopes = &self.checker.scopes;
        let earlier = match scopes.member_name(name) {
            Some(named) => scopes.own_member(named.owner, named.member),
            None => scopes.declared_here(name),
        };
        if let (Some(Binding::Template(id)), TemplateKind::Struct(_)) = (earlier, kind)
            && self.templates[id].declaration.parameters.len() == declaration.parameters.len()
        {
            if (declaration.parameters.iter()).any(|parameter| parameter.default.is_some()) {
                self.templates[id].declaration = declaration.clone();
            }
            return id;
        }
        let id = self.add_template(name, kind, declaration.clone());
        let checker = &mut self.checker;
        names::declare(
            &mut checker.builder,
            &mut checker.scopes,
            name,
            Binding::Template(id),
        );
        id
    }

    fn define_template(&mut self, id: TemplateId, name: Token, definition: Rc<Declaration>) {
        if self.templates[id].definition.replace(definition).is_some() {
            names::redefinition(&mut self.checker.builder, &self.checker.scopes, name);
        }
    }

    /// The template `name`, whose specialisation is being declared.
    pub(super) fn specialised(&mut self, name: Token) -> Parsed<TemplateId> {
        match self.checker.scopes.lookup(name) {
            Some(Binding::Template(id)) if self.templates[id].kind != TemplateKind::Alias => Ok(id),
            _ => Err(self.refuse_template(name, "is not declared, so it cannot be specialised")),
        }
    }

    /// Reads the arguments of a partial specialisation into its `declaration`.
    fn specialisation_patterns(&mut self, declaration: &mut Declaration) -> Parsed {
        declaration.arguments = Some(self.at);
        declaration.patterns = self.argument_patterns(&declaration.parameters)?;
        Ok(())
    }

    fn struct_template(&mut self, mut declaration: Declaration) -> Parsed {
        let kind = match self.take().kind {
            Kind::Class => StructKind::Class,
            _ => StructKind::Struct,
        };
        self.skip_attributes()?;
        if declaration.parameters.is_empty() {
            return self.explicit_struct();
        }
        let name = self.identifier()?;
        let mut specialised = None;
        if self.kind() == Kind::Less {
            specialised = Some(self.specialised(name)?);
            self.specialisation_patterns(&mut declaration)?;
        }
        declaration.start = self.at;
        if !matches!(self.kind(), Kind::Colon | Kind::OpenBrace | Kind::Semicolon) {
            return Err(self.missing(Kind::OpenBrace));
        }
        let declaration = Rc::new(declaration);
        // Its own name is in scope in its bases.
        let id = specialised.unwrap_or_else(|| {
            self.declare_template(name, TemplateKind::Struct(kind), &declaration)
        });
        if !self.skip_rest(&declaration.parameters)? {
            return Ok(());
        }
        match specialised {
            Some(_) => self.templates[id].specialisations.push(declaration),
            None => self.define_template(id, name, declaration),
        }
        self.expect(Kind::Semicolon)
    }

    fn alias_template(&mut self, mut declaration: Declaration) -> Parsed {
        self.take();
        let name = self.identifier()?;
        self.expect(Kind::Assign)?;
        declaration.start = self.at;
        let element = self.type_pattern(&declaration.parameters)?;
        declaration.patterns = vec![self.array_pattern(element, &declaration.parameters)?];
        self.declare_template(name, TemplateKind::Alias, &Rc::new(declaration));
        self.expect(Kind::Semicolon)
    }

    fn function_or_variable_template(&mut self, mut declaration: Declaration) -> Parsed {
        self.skip_attributes()?;
        let result = self.type_pattern(&declaration.parameters)?;
        let start = self.cursor();
        let name = self.identifier()?;
        if self.kind() == Kind::Less
            && !matches!(self.checker.scopes.lookup(name), Some(Binding::Function(_)))
        {
            let id = self.specialised(name)?;
            if matches!(self.templates[id].kind, TemplateKind::Variable) {
                self.specialisation_patterns(&mut declaration)?;
                self.skip_rest(&declaration.parameters)?;
                self.templates[id]
                    .specialisations
                    .push(Rc::new(declaration));
                return Ok(());
            }
        }
        if !matches!(self.kind(), Kind::OpenParen | Kind::Less) {
            self.skip_rest(&declaration.parameters)?;
            let declaration = Rc::new(declaration);
            let id = self.declare_template(name, TemplateKind::Variable, &declaration);
            self.define_template(id, name, declaration);
            return Ok(());
        }
        self.go_to(start);
        let (name, qualifier) = self.declared_name()?;
        if self.kind() == Kind::Less {
            return Err(
                self.refuse_template(name, "is a function, so it cannot be partly specialised")
            );
        }
        let owner = qualifier.or(self.checker.structs().open());
        self.check_operator(name, owner, None);
        declaration.patterns = self.parameter_patterns(&declaration.parameters)?;
        declaration.patterns.push(result);
        let has_body = self.skip_rest(&declaration.parameters)?;
        let declaration = Rc::new(declaration);
        let id = match self.prototype_of(name, owner, &declaration) {
            Some(id) => id,
            None if qualifier.is_some() => {
                return Err(self.refuse_template(name, "is not declared with these parameters"));
            }
            None => {
                let id = self.add_template(name, TemplateKind::Function, declaration.clone());
                (self.checker.functions()).add_overload(name, owner, Overload::Template(id));
                id
            }
        };
        if has_body {
            self.define_template(id, name, declaration);
        }
        Ok(())
    }

    /// The earlier template without a body that `declaration` declares again.
    fn prototype_of(
        &self,
        name: Token,
        owner: Option<StructId>,
        declaration: &Declaration,
    ) -> Option<TemplateId> {
        let scopes = &self.checker.scopes;
        let earlier = match owner {
            Some(owner) => scopes.own_member(owner, name.symbol),
            None => scopes.declared_here(name),
        };
        let Some(Binding::Function(last)) = earlier else {
            return None;
        };
        let same_shape = |id: &TemplateId| {
            let known = &self.templates[*id].declaration;
            self.templates[*id].definition.is_none()
                && known.parameters.len() == declaration.parameters.len()
                && known.patterns == declaration.patterns
        };
        // Patterns do not tell `f(T, int)` from `f(T, float)`, so the named types are compared.
        let same_types = |id: &TemplateId| {
            let known = self.templates[*id].declaration.start;
            self.named_types(known)
                .eq(self.named_types(declaration.start))
        };
        let overloads = self.checker.overloads.all(last);
        let templates: Vec<TemplateId> = (overloads.into_iter().rev())
            .filter_map(Overload::template)
            .filter(same_shape)
            .collect();
        match templates[..] {
            [only] if owner != scopes.context().owner => Some(only),
            _ => templates.into_iter().find(same_types),
        }
    }

    /// The names of types in the header of the function that starts at `start`, but for those in
    /// default values.
    fn named_types(&self, start: usize) -> impl Iterator<Item = TypeId> {
        let mut in_default = false;
        (self.tokens[start..].iter())
            .take_while(|token| !matches!(token.kind, Kind::OpenBrace | Kind::Semicolon))
            .skip_while(|token| token.kind != Kind::OpenParen)
            .filter_map(move |&token| {
                self.budget.spend(1);
                in_default =
                    token.kind == Kind::Assign || (in_default && token.kind != Kind::Comma);
                if in_default || token.kind != Kind::Identifier {
                    return None;
                }
                match self.meaning(token) {
                    Meaning::Type(ty) | Meaning::SizedType(ty) => Some(ty),
                    _ => self.checker.scopes.lookup(token)?.ty(),
                }
            })
    }
}
