//! Declares structs, classes and interfaces.

use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{Field, Struct, StructId, StructKind, Type, TypeId};

use super::{Declarator, modifiers};
use crate::check::types::TypeSpec;
use crate::check::{Binding, Builder, Scopes, names};
use crate::token::Token;

/// What reflection calls a struct that has no name.
pub const UNNAMED: &str = "<unnamed>";

/// The steps of the budget for copying one field into a derived struct.
const STEPS_PER_INHERITED_FIELD: usize = 16;
/// The steps for comparing a method with one of an interface.
const STEPS_PER_COMPARED_METHOD: usize = 8;

/// The parts of the checker that the declaration of a struct needs.
pub struct Structs<'c, 'a> {
    pub(in crate::check) builder: &'c mut Builder<'a>,
    pub(in crate::check) scopes: &'c mut Scopes<'a>,
}

impl Structs<'_, '_> {
    /// The struct whose braces are open, if there is one.
    pub fn open(&self) -> Option<StructId> {
        let owner = self.scopes.context().owner;
        owner.filter(|&owner| !self.builder.types().is_complete(owner))
    }

    /// The name by which reflection knows a type or a template that is declared here as `name`.
    pub fn full_name(&self, name: &str) -> Name {
        match self.open() {
            Some(outer) => member_name(self.builder, outer, name),
            None => self.scopes.full_name(name),
        }
    }

    /// Declares a struct that has no base and no members yet, or finds its earlier declaration.
    pub fn begin(&mut self, name: Option<Token>, kind: StructKind, span: Span) -> StructId {
        if let Some(name) = name
            && self.builder.is_dxc()
            && let Some(earlier) = match self.scopes.member_name(name) {
                Some(named) => self.scopes.own_member(named.owner, named.member),
                None => self.scopes.declared_here(name),
            }
            && let Some(id) = self.scopes.struct_named_by(earlier)
            && !self.builder.types().is_begun(id)
        {
            return id;
        }
        let full_name = self.full_name(name.map_or(UNNAMED, |name| self.scopes.text(name)));
        let id = self.add(full_name, kind, span);
        if let Some(name) = name {
            let binding = Binding::Type(TypeSpec::plain(self.builder.module.struct_type(id)));
            names::declare(self.builder, self.scopes, name, binding);
        }
        id
    }

    /// Adds a struct to the module, but to no scope.
    pub fn add(&mut self, full_name: Name, kind: StructKind, span: Span) -> StructId {
        let id = self.builder.module.structs.alloc(Struct {
            name: full_name,
            kind,
            fields: Vec::with_capacity(8),
            base: None,
            interfaces: Vec::new(),
            methods: Vec::new(),
            components: 0,
            span,
        });
        self.builder.type_table.begin_struct();
        let ty = self.builder.module.struct_type(id);
        self.scopes.add_struct(ty);
        id
    }

    /// Records that the bases and members of `id` come next.
    pub fn begin_definition(&mut self, id: StructId) {
        self.builder.type_table.begin_definition(id);
    }

    /// The type that `struct name` refers to where no definition follows, if `name` is a type.
    pub fn referred_to(&mut self, name: Token) -> Option<TypeId> {
        let spec = names::type_named(self.builder, self.scopes, name)?;
        let text = self.scopes.text(name);
        // A typedef does not count.
        let is_own_name = |id: StructId| {
            self.builder.module[id].name.rsplit("::").next() == text.rsplit("::").next()
        };
        let named = self.scopes.struct_named_by(Binding::Type(spec));
        if !named
            .is_some_and(|id| is_own_name(id) || (self.builder.is_dxc() && spec.alias.is_none()))
        {
            let message = format!("'{text}' is already a type of another kind");
            self.builder.error(name.span, Diag::Redefinition, message);
        }
        Some(spec.ty)
    }

    /// Adds one of the types after the colon: the base, or an interface.
    pub fn add_base(&mut self, id: StructId, base: TypeSpec, span: Span) {
        if base.alias.is_some() && !self.builder.is_dxc() {
            let message = "a base cannot be named through a typedef";
            self.builder.error(span, Diag::InvalidBase, message);
        }
        let derived = &self.builder.module[id];
        let (kind, message) = match self.builder.module.ty(base.ty) {
            _ if derived.kind == StructKind::Interface => {
                (Diag::InterfaceBase, "an interface cannot have a base")
            }
            Type::Interface(interface) => {
                return self.builder.module[id].interfaces.push(interface);
            }
            Type::Struct(_) if derived.base.is_some() => {
                (Diag::SeveralBases, "a struct can have only one base")
            }
            Type::Struct(base) if self.builder.types().is_complete(base) => {
                return self.inherit(id, base, span);
            }
            _ => (
                Diag::InvalidBase,
                "a base must be a struct, class or interface",
            ),
        };
        self.builder.error(span, kind, message);
    }

    /// Gives `id` a copy of each field of `base`.
    fn inherit(&mut self, id: StructId, base: StructId, span: Span) {
        let builder = &mut *self.builder;
        if let Err(limit) = builder.type_table.add_base(id, base) {
            builder.report.stop(span, limit);
            return;
        }
        let fields = builder.module[base].fields.clone();
        let components = builder.module[base].components;
        builder
            .types()
            .budget()
            .spend(STEPS_PER_INHERITED_FIELD * fields.len());
        let derived = &mut builder.module[id];
        derived.base = Some(base);
        derived.fields = fields;
        derived.components = components;
        self.scopes.set_base(id, base);
    }

    pub fn add_field(&mut self, id: StructId, declarator: Declarator) {
        let name = declarator.name;
        let binding = Binding::Field(self.builder.module[id].fields.len() as u32);
        if self.add_storage(id, declarator) {
            declare_member(self.builder, self.scopes, id, name, binding);
        }
    }

    /// Adds a field to the module, but to no scope. It says whether that could be done.
    pub(super) fn add_storage(&mut self, id: StructId, declarator: Declarator) -> bool {
        let name = declarator.name;
        let ty = declarator.ty.known_part();
        if ty == TypeId::ERROR {
            return false;
        }
        if let Some((kind, fault)) = self.field_fault(id, &declarator) {
            let message = format!("the field '{}' {fault}", self.scopes.text(name));
            self.builder.error(name.span, kind, message);
            return false;
        }
        let builder = &mut *self.builder;
        modifiers::FIELD.check(builder, self.scopes, &declarator);
        self.append_field(id, self.scopes.text(name), declarator)
    }

    /// Adds a field called `text` that no scope knows yet, and says whether the limits allow it.
    pub(in crate::check) fn append_field(
        &mut self,
        id: StructId,
        text: &str,
        declarator: Declarator,
    ) -> bool {
        let name = declarator.name;
        let ty = declarator.ty.known_part();
        let builder = &mut *self.builder;
        if let Err(limit) = builder.type_table.add_field(&builder.module, id, ty) {
            builder.report.stop(name.span, limit);
            return false;
        }
        let components = builder.module.components(ty);
        let owner = &mut builder.module[id];
        owner.fields.push(Field {
            name: text.into(),
            ty,
            type_alias: declarator.type_alias,
            first_component: owner.components,
            modifiers: declarator.modifiers,
            semantic: declarator.semantic,
            access: declarator.access,
            vulkan: declarator.vulkan,
            span: name.span,
        });
        owner.components += components;
        true
    }

    /// Makes the fields of `inner` fields of `id`, if that struct has no name.
    pub fn add_anonymous(&mut self, id: StructId, inner: StructId, span: Span) {
        if !self.builder.module[inner].name.ends_with(UNNAMED) {
            return;
        }
        let ty = self.builder.module.struct_type(inner);
        if self.builder.types().has_bit_fields(ty) {
            return self.builder.error(
                span,
                Diag::Unsupported,
                "an anonymous struct cannot have bit fields",
            );
        }
        for field in self.builder.module[inner].fields.clone() {
            let name = self.scopes.token(&field.name, field.span);
            let spec = TypeSpec {
                modifiers: field.modifiers,
                alias: field.type_alias,
                vulkan: field.vulkan,
                ..TypeSpec::plain(field.ty)
            };
            self.add_field(
                id,
                Declarator {
                    semantic: field.semantic,
                    access: field.access,
                    ..Declarator::new(name, spec)
                },
            );
        }
    }

    /// Why `declarator` cannot be a field of `id`.
    fn field_fault(&self, id: StructId, declarator: &Declarator) -> Option<(Diag, &'static str)> {
        let owner = &self.builder.module[id];
        let types = self.builder.types();
        let ty = declarator.ty.known_part();
        Some(match types.innermost(ty) {
            _ if declarator.ty.lacks_length() => {
                (Diag::MissingArrayLength, "needs the length of its array")
            }
            _ if owner.kind == StructKind::Interface => {
                (Diag::InterfaceMember, "cannot be a member of an interface")
            }
            Type::Void => (Diag::InvalidVariableType, "cannot be void"),
            Type::Interface(_) => (Diag::MisplacedInterface, "cannot be an interface"),
            Type::Object(_) if types.is_uav(ty) && !owner.interfaces.is_empty() => (
                Diag::ObjectInStruct,
                "cannot be a UAV, since its class implements an interface",
            ),
            Type::Struct(inner) if !types.is_complete(inner) => {
                (Diag::IncompleteType, "has a type that is not complete")
            }
            Type::String if self.builder.is_dxc() => {
                (Diag::InvalidVariableType, "cannot be a string")
            }
            _ if !declarator.registers.is_empty() && !self.builder.is_dxc() => {
                (Diag::IgnoredRegister, "cannot have a register")
            }
            _ if !declarator.annotations.is_empty() => {
                (Diag::MisplacedAnnotation, "cannot have annotations")
            }
            _ => return None,
        })
    }

    /// Completes a struct at its closing brace.
    pub fn end(&mut self, id: StructId) {
        self.builder.type_table.end_struct(id);
        if !self.builder.module[id].interfaces.is_empty() {
            self.check_implementations(id);
        }
    }

    /// Reports the first method of an interface that the class `id` does not implement.
    fn check_implementations(&mut self, id: StructId) {
        let module = &self.builder.module;
        let budget = self.builder.types().budget();
        let class = &module[id];
        let candidates: usize = module.lineage(id).map(|id| module[id].methods.len()).sum();
        for &method in class.interfaces.iter().flat_map(|&id| &module[id].methods) {
            budget.spend(STEPS_PER_COMPARED_METHOD * candidates);
            if budget.is_exhausted() {
                return;
            }
            let (kind, fault) = match module.implementation(id, method) {
                Some(found) if module[found].result == module[method].result => continue,
                Some(_) => (Diag::OverrideResultMismatch, "changes the result of"),
                None => (Diag::UnimplementedMethod, "does not implement"),
            };
            let message = format!("'{}' {fault} '{}'", class.name, module[method].name);
            self.builder.report.error(class.span, kind, message);
            return;
        }
    }
}

/// Makes `name` a member of `owner`, and reports it if that has one already.
pub(super) fn declare_member(
    builder: &mut Builder,
    scopes: &mut Scopes,
    owner: StructId,
    name: Token,
    binding: Binding,
) {
    let earlier = scopes.bind_member(owner, name.symbol, binding);
    if earlier.is_some_and(|earlier| !names::may_hide(builder, earlier)) {
        let fields = &builder.module[owner].fields;
        let earlier = fields.iter().find(|it| it.name == scopes.text(name));
        names::redefinition_of(builder, scopes, name, earlier.map(|it| it.span));
    }
}

/// The full name of a member, as in `Light::shade`.
pub(super) fn member_name(builder: &Builder, owner: StructId, name: &str) -> Name {
    let owner = &builder.module[owner].name;
    builder.types().budget().spend(owner.len());
    [owner, "::", name].concat().into()
}
