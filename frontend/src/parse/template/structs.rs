//! Instantiates the templates that are named with all their arguments: structs, aliases and
//! variables.

use std::rc::Rc;

use hlslc_common::{Diag, Span};
use hlslc_hir::{Modifiers, StructId, Type, TypeId};
use smallvec::smallvec;

use super::pattern::Pattern;
use super::{Arguments, Declaration, Instance, Surroundings, TemplateKind};
use crate::check::declare::{Declarator, Site};
use crate::check::types::TypeSpec;
use crate::check::{Binding, TemplateId};
use crate::parse::{Parsed, Parser};
use crate::token::{Kind, Token};

/// A declaration that suits an instance, with the scope in which to read it.
type Chosen = (Rc<Declaration>, Surroundings);

impl Parser<'_> {
    /// What `template` is with the arguments that are `given`. A struct is only declared.
    pub(super) fn instance(
        &mut self,
        template: TemplateId,
        given: &Arguments,
        span: Span,
    ) -> Parsed<Binding> {
        if let Some(Some(known)) = self.remembered(template, given) {
            return Ok(known);
        }
        let declaration = self.templates[template].declaration.clone();
        let (surroundings, arguments) = self.bind_parameters(&declaration, given, span)?;
        let instance = Instance {
            template,
            arguments,
        };
        let name = self.instance_name(&instance);
        let binding = match self.templates[template].kind {
            _ if let Some(Some(known)) = self.remembered(template, &instance.arguments) => known,
            TemplateKind::Struct(kind) => {
                let token = self.templates[template].name;
                let outer = self.checker.scopes.enter(surroundings.context);
                let id = self.checker.structs().add(name, kind, token.span);
                self.checker.scopes.enter(outer);
                self.templates.structs.insert(id, instance.clone());
                Binding::Type(TypeSpec::plain(self.builder().module.struct_type(id)))
            }
            TemplateKind::Variable => self.instantiating(name, span, |parser| {
                let Some((chosen, surroundings)) = parser.choose(&instance, span)? else {
                    return Err(parser.unexpected("a variable"));
                };
                parser.replay(surroundings, chosen.start, |parser| {
                    let spec = parser.type_spec()?;
                    let name = parser.identifier()?;
                    if parser.kind() == Kind::Less {
                        parser.template_arguments()?;
                    }
                    parser.variable_instance(spec, name, &instance)
                })
            })?,
            _ => Binding::Type(self.replay(surroundings, declaration.start, Self::type_name)?),
        };
        self.remember(&instance, given, Some(binding));
        Ok(binding)
    }

    /// The rest of a variable's declaration, after its name and any arguments.
    fn variable_instance(
        &mut self,
        spec: TypeSpec,
        name: Token,
        instance: &Instance,
    ) -> Parsed<Binding> {
        if !spec
            .modifiers
            .intersects(Modifiers::STATIC | Modifiers::GROUPSHARED)
        {
            return Err(self.refuse_template(name, "is a variable, so it must be static"));
        }
        self.complete(spec.ty);
        let mut declarator = Declarator::new(name, spec);
        declarator.ty = self.dimensions(spec.ty)?;
        // The block keeps the instance from taking over the name.
        let variable = self.in_block(|parser| {
            parser
                .checker
                .variables()
                .begin(declarator, Site::Global(None))
        });
        self.builder().module[variable.id].name = self.instance_name(instance);
        self.initialise(variable)?;
        self.expect(Kind::Semicolon)?;
        Ok(Binding::Variable(variable.id))
    }

    /// The explicit specialisation of a variable, after its type.
    pub(super) fn explicit_variable(&mut self, spec: TypeSpec) -> Parsed {
        let name = self.identifier()?;
        let template = self.specialised(name)?;
        let given = self.template_arguments()?;
        let declaration = self.templates[template].declaration.clone();
        let (_, arguments) = self.bind_parameters(&declaration, &given, name.span)?;
        if self.remembered(template, &arguments).is_some() {
            return Err(self.refuse_template(name, "has an instance for these arguments already"));
        }
        let instance = Instance {
            template,
            arguments,
        };
        let modifiers = spec.modifiers | Modifiers::STATIC;
        let binding = self.variable_instance(TypeSpec { modifiers, ..spec }, name, &instance)?;
        self.remember(&instance, &given, Some(binding));
        Ok(())
    }

    /// The explicit specialisation of a struct, after its keyword.
    pub(super) fn explicit_struct(&mut self) -> Parsed {
        let name = self.peek();
        if !self.at_template_name() {
            return Err(self.refuse_template(name, "is not declared, so it cannot be specialised"));
        }
        let binding = self.template_name()?.binding;
        let Some(id) = self.checker.scopes.struct_named_by(binding) else {
            return Err(self.refuse_template(name, "is no struct"));
        };
        if self.kind() != Kind::Semicolon {
            if self.builder().types().is_begun(id) {
                return Err(
                    self.refuse_template(name, "has an instance for these arguments already")
                );
            }
            self.instance_body(id)?;
        }
        self.expect(Kind::Semicolon)
    }

    /// Reads the bases and the members of an instance.
    fn instance_body(&mut self, id: StructId) -> Parsed {
        if let Some(instance) = self.templates.structs.get(&id) {
            let name = self.templates[instance.template].name;
            let own = Binding::Type(TypeSpec::plain(self.builder().module.struct_type(id)));
            self.checker.scopes.bind_member(id, name.symbol, own);
        }
        self.struct_body(id)
    }

    /// Gives `ty` its members, if it is an instance that has none yet.
    #[inline]
    pub(in crate::parse) fn complete(&mut self, ty: TypeId) {
        if !self.templates.is_empty()
            && let Type::Struct(id) = self.builder().module.ty(ty)
            && !self.builder().types().is_begun(id)
            && let Some(instance) = self.templates.structs.get(&id).cloned()
        {
            // An error has been reported, and leaves the struct incomplete.
            self.complete_instance(id, &instance).ok();
        }
    }

    fn complete_instance(&mut self, id: StructId, instance: &Instance) -> Parsed {
        let span = self.tokens[self.at.saturating_sub(1)].span;
        let name = self.builder().module[id].name.clone();
        self.instantiating(name, span, |parser| {
            let Some((chosen, surroundings)) = parser.choose(instance, span)? else {
                return Ok(());
            };
            parser
                .templates
                .awaiting_members
                .push_back((id, chosen.clone()));
            parser.replay(surroundings, chosen.start, |parser| {
                parser.instance_body(id)
            })
        })
    }

    /// Completes each type that `name` goes through. `start` is the type before it, if any.
    pub(in crate::parse) fn complete_qualifiers(&mut self, start: Option<TypeId>, name: Token) {
        for count in 1..self.checker.scopes.path(name).len() {
            if self.budget.is_exhausted() {
                return;
            }
            if let Some(ty) = self.checker.scopes.qualifier(start, name, count) {
                self.complete(ty);
            }
        }
    }

    /// The most special of the partial specialisations that match, or else the template's own
    /// definition if it has one.
    fn choose(&mut self, instance: &Instance, span: Span) -> Parsed<Option<Chosen>> {
        let mut matching = Vec::new();
        for special in self.templates[instance.template].specialisations.clone() {
            if let Some(Some(surroundings)) =
                self.attempt(|parser| parser.match_specialisation(&special, instance, span))
            {
                matching.push((special, surroundings));
            }
        }
        if matching.is_empty() {
            let Some(definition) = self.templates[instance.template].definition.clone() else {
                return Ok(None);
            };
            let (surroundings, _) = self.bind_parameters(&definition, &instance.arguments, span)?;
            return Ok(Some((definition, surroundings)));
        }
        self.budget.spend(matching.len() * matching.len());
        let is_most_special = |(own, _): &&Chosen| {
            matching.iter().all(|(other, _)| {
                Rc::ptr_eq(own, other)
                    || (Pattern::all_cover(&other.patterns, &own.patterns)
                        && !Pattern::all_cover(&own.patterns, &other.patterns))
            })
        };
        match matching.iter().find(is_most_special) {
            Some(chosen) => Ok(Some(chosen.clone())),
            None => {
                let name = self.instance_name(instance);
                let message = format!("several partial specialisations suit '{name}' equally");
                Err(self.error(span, Diag::InvalidTemplate, message))
            }
        }
    }

    /// The scope in which the parameters of `special` are those that its patterns deduce from
    /// `instance`.
    fn deduced_scope(
        &mut self,
        special: &Declaration,
        instance: &Instance,
        span: Span,
    ) -> Parsed<Option<Surroundings>> {
        let mut deduced = smallvec![None; special.parameters.len()];
        if !self.deduce(&special.patterns, &instance.arguments, 0, &mut deduced) {
            return Ok(None);
        }
        Ok(Some(self.bind_parameters(special, &deduced, span)?.0))
    }

    /// Patterns say nothing of their opaque parts. So after deduction the specialisation's
    /// arguments are read in earnest, and have to be those of the instance.
    fn match_specialisation(
        &mut self,
        special: &Declaration,
        instance: &Instance,
        span: Span,
    ) -> Parsed<Option<Surroundings>> {
        let (Some(surroundings), Some(start)) = (
            self.deduced_scope(special, instance, span)?,
            special.arguments,
        ) else {
            return Ok(None);
        };
        let given = self.replay(surroundings, start, Self::template_arguments)?;
        let primary = self.templates[instance.template].declaration.clone();
        let (_, arguments) = self.bind_parameters(&primary, &given, span)?;
        Ok((arguments == instance.arguments).then_some(surroundings))
    }

    /// Reads the definitions outside the braces for each instance that has not had them.
    pub(super) fn define_members(&mut self) -> Parsed {
        while let Some((id, origin)) = self.templates.awaiting_members.pop_front() {
            let instance = self.templates.structs[&id].clone();
            let span = self.builder().module[id].span;
            let primary: Vec<Pattern> = (0..origin.parameters.len())
                .map(Pattern::Parameter)
                .collect();
            let patterns = if origin.arguments.is_some() {
                &origin.patterns
            } else {
                &primary
            };
            for member in self.templates[instance.template].members.clone() {
                if member.patterns != *patterns {
                    continue;
                }
                let name = self.builder().module[id].name.clone();
                self.instantiating(name, span, |parser| {
                    match parser.deduced_scope(&member, &instance, span)? {
                        Some(scope) => {
                            parser.replay(scope, member.start, |parser| parser.declaration(None))
                        }
                        None => Ok(()),
                    }
                })?;
            }
        }
        Ok(())
    }
}
