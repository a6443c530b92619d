//! Declaring structs, classes and interfaces.

use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{Access, Field, Object, Struct, StructId, StructKind, Type, TypeId};

use super::{Binding, Checker, Declarator, TypeSpec};
use crate::limits;
use crate::token::Token;

/// What would otherwise take a walk over all the fields.
#[derive(Clone, Copy, Default)]
pub(super) struct StructFacts {
    pub depth: u32,
    /// See [`Checker::weight`].
    pub weight: u64,
    pub has_objects: bool,
    pub has_stream: bool,
    pub has_descriptor_array: bool,
    complete: bool,
}

impl Checker<'_> {
    pub fn begin_struct(
        &mut self,
        name: Option<Token>,
        kind: StructKind,
        span: Span,
    ) -> (StructId, TypeId) {
        let id = self.module.structs.alloc(Struct {
            name: name.map_or_else(|| self.unnamed_struct(), |name| self.full_name(name)),
            kind,
            fields: Vec::with_capacity(8),
            base: None,
            interfaces: Vec::new(),
            methods: Vec::new(),
            components: 0,
            span,
        });
        self.struct_facts.push(StructFacts::default());
        let ty = self.struct_type(id);
        if let Some(name) = name {
            self.declare(name, Binding::Type(TypeSpec::plain(ty)));
        }
        (id, ty)
    }

    pub(super) fn struct_type(&mut self, id: StructId) -> TypeId {
        self.module
            .intern(if self.module[id].kind == StructKind::Interface {
                Type::Interface(id)
            } else {
                Type::Struct(id)
            })
    }

    pub fn add_base(&mut self, id: StructId, base: TypeId, span: Span) {
        match self.module.ty(base) {
            _ if self.module[id].kind == StructKind::Interface => {
                _ = self.error(span, Diag::InterfaceBase, "an interface cannot have a base")
            }
            Type::Interface(interface) if interface != id => {
                self.module[id].interfaces.push(interface)
            }
            Type::Struct(_) if self.module[id].base.is_some() => {
                _ = self.error(span, Diag::SeveralBases, "a struct can have only one base")
            }
            Type::Struct(base) if self.struct_facts[base.index()].complete => {
                let facts = self.struct_facts[base.index()];
                if facts.depth >= limits::TYPE_DEPTH {
                    self.past_limit(span, limits::TYPE_DEPTH.into(), "nested types");
                    return;
                }
                self.struct_facts[id.index()] = StructFacts {
                    complete: false,
                    depth: facts.depth + 1,
                    ..facts
                };
                self.spend(16 * self.module[base].fields.len());
                let (fields, components) = (
                    self.module[base].fields.clone(),
                    self.module[base].components,
                );
                let derived = &mut self.module[id];
                (derived.base, derived.fields, derived.components) =
                    (Some(base), fields, components);
            }
            _ => {
                _ = self.error(
                    span,
                    Diag::InvalidBase,
                    "a base must be a struct, class or interface",
                )
            }
        }
    }

    pub fn add_field(&mut self, id: StructId, declarator: Declarator) {
        let Declarator {
            name,
            ty,
            type_alias,
            ..
        } = declarator;
        if ty == TypeId::ERROR {
            return;
        }
        let fault = match self.module.ty(self.module.innermost(ty).0) {
            _ if declarator.implicit_length => {
                Some((Diag::MissingArrayLength, "needs the length of its array"))
            }
            _ if self.module[id].kind == StructKind::Interface => {
                Some((Diag::InterfaceMember, "cannot be a member of an interface"))
            }
            Type::Void => Some((Diag::InvalidVariableType, "cannot be void")),
            Type::Interface(_) => Some((Diag::MisplacedInterface, "cannot be an interface")),
            Type::Object(Object::View(view))
                if view.access != Access::Read && !self.module[id].interfaces.is_empty() =>
            {
                Some((
                    Diag::ObjectInStruct,
                    "cannot be a UAV, since its class implements an interface",
                ))
            }
            Type::Struct(inner) if !self.struct_facts[inner.index()].complete => {
                Some((Diag::IncompleteType, "has a type that is not complete"))
            }
            _ if !declarator.registers.is_empty() => {
                Some((Diag::IgnoredRegister, "cannot have a register"))
            }
            _ if !declarator.annotations.is_empty() => {
                Some((Diag::MisplacedAnnotation, "cannot have annotations"))
            }
            _ => None,
        };
        if let Some((code, fault)) = fault {
            self.error(
                name.span,
                code,
                format!("the field '{}' {fault}", self.text(name)),
            );
            return;
        }
        self.refuse_modifiers(&declarator, "field", super::declare::NOT_FOR_FIELDS);
        let (depth, mut facts) = (self.type_depth(ty), self.struct_facts[id.index()]);
        facts.weight += self.weight(ty);
        let first_component = self.module[id].components;

        if depth >= limits::TYPE_DEPTH {
            self.past_limit(name.span, limits::TYPE_DEPTH.into(), "nested types");
            return;
        }
        if facts.weight > limits::TYPE_COMPONENTS {
            self.past_limit(name.span, limits::TYPE_COMPONENTS, "components in one type");
            return;
        }
        facts.depth = facts.depth.max(depth);
        if self.has_objects(ty) {
            facts.has_objects = true;
            facts.has_stream |= self.holds_stream(ty);
            facts.has_descriptor_array |= self.has_descriptor_array(ty);
        }
        self.struct_facts[id.index()] = facts;
        self.add_member(
            id,
            name,
            Binding::Field(self.module[id].fields.len() as u32),
        );
        let (modifiers, semantic) = (declarator.modifiers, declarator.semantic);
        let field = Field {
            name: self.text(name).into(),
            ty,
            type_alias,
            first_component,
            modifiers,
            semantic,
            span: name.span,
        };
        self.module[id].fields.push(field);
        self.module[id].components += self.module.components(ty);
    }

    pub(super) fn add_member(&mut self, id: StructId, name: Token, binding: Binding) {
        if self.members.insert((id, name.symbol), binding).is_some() {
            self.redefinition(name);
        }
    }

    pub(super) fn member_name(&self, id: StructId, name: Token) -> Name {
        self.spend(self.module[id].name.len());
        [&self.module[id].name, "::", self.text(name)]
            .concat()
            .into()
    }

    pub fn end_struct(&mut self, id: StructId) {
        self.struct_facts[id.index()].complete = true;
        if self.module[id].kind == StructKind::Interface {
            return;
        }
        let lineage = std::iter::successors(Some(id), |&id| self.module[id].base);
        let search = 8 * lineage
            .map(|id| self.module[id].methods.len())
            .sum::<usize>();
        let promised = self.module[id]
            .interfaces
            .iter()
            .flat_map(|&interface| &self.module[interface].methods);
        let mut promised = promised
            .inspect(|_| self.spend(search))
            .take_while(|_| !self.is_overworked());
        let broken = promised.find_map(|&method| match self.module.implementation(id, method) {
            None => Some((method, Diag::UnimplementedMethod, "does not implement")),
            Some(found) if self.module[found].result != self.module[method].result => Some((
                method,
                Diag::OverrideResultMismatch,
                "changes the result of",
            )),
            Some(_) => None,
        });
        if let Some((method, code, fault)) = broken {
            let message = format!(
                "'{}' {fault} '{}'",
                self.module[id].name, self.module[method].name
            );
            self.error(self.module[id].span, code, message);
        }
    }

    /// Whether the braces of a struct are open.
    pub fn in_members(&self) -> bool {
        self.scopes
            .owner
            .is_some_and(|owner| !self.struct_facts[owner.index()].complete)
    }
}
