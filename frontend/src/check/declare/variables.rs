//! Declares variables, and the buffers and namespaces that hold uniforms.

use hlslc_common::{Diag, HlslVersion};
use hlslc_hir::{
    Buffer, BufferId, BufferKind, ExprId, Modifiers, Register, Storage, StructId, Type, TypeId,
    Variable, VariableId,
};

use super::initialiser::{self, Initialised, Initialiser};
use super::{Declarator, DeclaredType, Globals, modifiers, structs};
use crate::check::constants::Numbers;
use crate::check::scopes::{Context, MemberName};
use crate::check::types::TypeSpec;
use crate::check::{Binding, Builder, INVALID, Number, Scopes, heaps, names, types};

use crate::token::Token;

/// The classes of register that DXC takes on a number.
const NUMERIC_REGISTERS: [u8; 4] = [b'b', b'c', b'i', Register::NO_CLASS];

/// Where the declaration of a variable stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// Outside functions and structs, perhaps in a buffer.
    Global(Option<BufferId>),
    /// A static member of this struct.
    Member(StructId),
    Local,
    /// In the first clause of a `for`.
    Loop,
}

/// A variable that is in scope, and whose initialiser has not been checked yet.
#[derive(Clone, Copy)]
pub struct Unfinished {
    pub id: VariableId,
    ty: DeclaredType,
    site: Site,
}

/// The parts of the checker that the declaration of a variable needs.
pub struct Variables<'c, 'a> {
    pub(in crate::check) builder: &'c mut Builder<'a>,
    pub(in crate::check) scopes: &'c mut Scopes<'a>,
    pub(in crate::check) globals: &'c mut Globals,
}

impl Variables<'_, '_> {
    /// Enters the namespace `name`, and gives the context to come back to.
    pub fn open_namespace(&mut self, name: Token) -> Context {
        let outer = self.scopes.context();
        let namespace = self.scopes.namespace(name);
        self.globals.open_namespace(outer.namespace, namespace);
        self.scopes.enter(Context { namespace, ..outer })
    }

    /// Declares a `cbuffer` or a `tbuffer`. It takes the declarator's registers and annotations.
    pub fn buffer(&mut self, kind: BufferKind, declarator: &mut Declarator) -> BufferId {
        let id = self.builder.module.buffers.alloc(Buffer {
            name: self.scopes.full_name(self.scopes.text(declarator.name)),
            kind,
            templated: false,
            modifiers: declarator.modifiers,
            registers: std::mem::take(&mut declarator.registers),
            vulkan: declarator.vulkan,
            members: Vec::new(),
            annotations: std::mem::take(&mut declarator.annotations),
            span: declarator.name.span,
        });
        self.globals.add_buffer(self.scopes.context().namespace, id);
        id
    }

    /// Declares the buffer around a global `ConstantBuffer<T>` or `TextureBuffer<T>`.
    pub fn templated_buffer(&mut self, kind: BufferKind, declarator: &mut Declarator) -> BufferId {
        let id = self.buffer(kind, declarator);
        self.builder.module[id].templated = true;
        id
    }

    /// Records that a field of `owner` is a `ConstantBuffer<T>` or a `TextureBuffer<T>`.
    pub fn note_buffer_field(&mut self, owner: StructId) {
        self.globals.buffer_owners.insert(owner);
    }

    /// Declares a name for a type. `spec` is the type before the declarator's dimensions.
    pub fn typedef(&mut self, spec: TypeSpec, declarator: &Declarator) {
        let name = declarator.name;
        modifiers::TYPEDEF.check(self.builder, self.scopes, declarator);
        let mut ty = declarator.ty.known_part();
        if declarator.ty.lacks_length() && self.builder.is_dxc() {
            // Each variable's initialiser gives the length.
            ty = types::build::array(self.builder, ty, 0, name.span);
        } else if declarator.ty.lacks_length() {
            let message = "an array type needs its length";
            self.builder
                .error(name.span, Diag::MissingArrayLength, message);
        }
        // Reflection looks through the typedef of an array or an object.
        let alias = match self.builder.module.ty(ty) {
            Type::Numeric(_) | Type::Struct(_) => {
                let alias = self.scopes.full_name(self.scopes.text(name));
                Some(self.builder.module.strings.alloc(alias.into()))
            }
            _ => spec.alias,
        };
        let binding = Binding::Type(TypeSpec { ty, alias, ..spec });
        names::declare(self.builder, self.scopes, name, binding);
    }

    /// Declares a variable, so that its own initialiser can name it. [`Self::finish`] must follow.
    pub fn begin(&mut self, declarator: Declarator, site: Site) -> Unfinished {
        let ty = declarator.ty;
        let id = match site {
            Site::Global(_) => match self.defined_member(&declarator) {
                Some(member) => member,
                None => {
                    self.check_global(&declarator);
                    self.declare(declarator, site)
                }
            },
            _ => {
                self.check_local(&declarator, site);
                self.declare(declarator, site)
            }
        };
        Unfinished { id, ty, site }
    }

    /// The static member that `static float Owner::name` defines.
    fn defined_member(&mut self, declarator: &Declarator) -> Option<VariableId> {
        let MemberName { owner, member } = declarator.member_name(self.scopes)?;
        let has_type = |id: VariableId| {
            let declared = self.builder.module[id].ty;
            self.builder
                .types()
                .same(declared, declarator.ty.known_part())
        };
        let (kind, fault) = match self.scopes.member(owner, member) {
            Some(Binding::Variable(id)) if !has_type(id) => {
                (Diag::MemberTypeMismatch, "is declared with another type")
            }
            Some(Binding::Variable(id)) if self.globals.define(id) => return Some(id),
            // DXC lets a constant that has its value in the struct be defined too.
            Some(Binding::Variable(id))
                if self.builder.is_dxc() && self.builder.constant_variable(id).is_some() =>
            {
                return Some(id);
            }
            Some(Binding::Variable(_)) => (Diag::Redefinition, "is already defined"),
            _ => (Diag::NotStaticMember, "is not a static member"),
        };
        let message = format!("'{}' {fault}", self.scopes.text(declarator.name));
        self.builder.error(declarator.name.span, kind, message);
        None
    }

    fn check_global(&mut self, declarator: &Declarator) {
        let has = |modifiers| declarator.modifiers.intersects(modifiers);
        let ty = declarator.ty.known_part();
        let span = declarator.name.span;
        modifiers::GLOBAL.check(self.builder, self.scopes, declarator);
        if has(Modifiers::UNIFORM | Modifiers::EXTERN) {
            modifiers::EXPLICIT_UNIFORM.check(self.builder, self.scopes, declarator);
        }
        if has(Modifiers::GLOBALLY_COHERENT) && !self.builder.types().is_uav(ty) {
            let message = "only a UAV can be 'globallycoherent'";
            self.builder
                .error(span, Diag::MisplacedGloballyCoherent, message);
        } else if has(Modifiers::GROUPSHARED)
            && !self.builder.is_dxc()
            && self.builder.types().has_objects(ty)
        {
            let message = "groupshared memory cannot hold objects";
            self.builder
                .error(span, Diag::MisplacedGroupshared, message);
        }
    }

    /// Checks a local variable or a static member.
    #[inline]
    fn check_local(&mut self, declarator: &Declarator, site: Site) {
        let span = declarator.name.span;
        modifiers::LOCAL.check(self.builder, self.scopes, declarator);
        if self.builder.is_dxc() {
            modifiers::LOCAL_IN_DXC.check(self.builder, self.scopes, declarator);
        }
        if site == Site::Loop && !self.builder.is_dxc() {
            modifiers::LOOP_VARIABLE.check(self.builder, self.scopes, declarator);
        }
        if !declarator.annotations.is_empty() {
            let message = "only a global variable can have annotations";
            self.builder.error(span, Diag::MisplacedAnnotation, message);
        } else if declarator.has_semantic_or_register() {
            let message = "a local variable cannot have a semantic or a register";
            self.builder.error(span, Diag::MisplacedSemantic, message);
        }
    }

    /// Checks a variable that is an interface, or an array of them.
    fn check_interface(&mut self, declarator: &Declarator, site: Site) {
        let ty = declarator.ty.known_part();
        let interface = self.builder.module.innermost(ty).0;
        let (kind, fault) = match self.builder.module.ty(ty) {
            Type::Array { element, .. } if element != interface => {
                (Diag::ArrayOfArrays, "cannot be an array of arrays")
            }
            _ if matches!(site, Site::Global(Some(_))) => {
                (Diag::MisplacedInBuffer, "cannot be in a buffer")
            }
            _ if declarator.has_semantic_or_register() => (
                Diag::MisplacedSemantic,
                "cannot have a semantic or a register",
            ),
            _ => return,
        };
        let name = declarator.name;
        let message = format!("the interface '{}' {fault}", self.scopes.text(name));
        self.builder.error(name.span, kind, message);
    }

    /// Checks DXC's rules on the type of a variable.
    fn check_type(&mut self, declarator: &Declarator, site: Site) {
        let types = self.builder.types();
        let fault = match types.innermost(declarator.ty.known_part()) {
            Type::Void => "cannot be void",
            Type::Interface(_) => "cannot be an interface",
            Type::String if !matches!(site, Site::Global(_)) => "cannot be a string",
            Type::String
                if declarator.ty.lacks_length() || declarator.ty.known_part() != TypeId::STRING =>
            {
                "cannot be an array of strings"
            }
            Type::Numeric(_)
                if declarator
                    .registers
                    .iter()
                    .any(|it| !NUMERIC_REGISTERS.contains(&it.class)) =>
            {
                "holds numbers, and so needs a 'c' register"
            }
            Type::Struct(id) if !types.is_complete(id) && !matches!(site, Site::Member(_)) => {
                "has a type that is not complete"
            }
            _ => return,
        };
        let message = format!(
            "the variable '{}' {fault}",
            self.scopes.text(declarator.name)
        );
        self.builder
            .error(declarator.name.span, Diag::InvalidVariableType, message);
    }

    /// Adds a new variable to the module and to its scope.
    fn declare(&mut self, declarator: Declarator, site: Site) -> VariableId {
        let name = declarator.name;
        if self
            .builder
            .types()
            .is_interface(declarator.ty.known_part())
        {
            self.check_interface(&declarator, site);
        }
        if self.builder.is_dxc() {
            self.check_type(&declarator, site);
        }
        let storage = match site {
            Site::Global(_) if declarator.modifiers.contains(Modifiers::GROUPSHARED) => {
                Storage::GroupShared
            }
            _ if declarator.modifiers.contains(Modifiers::STATIC) => Storage::Static,
            Site::Global(_) => Storage::Uniform,
            _ => Storage::Local,
        };
        let text = self.scopes.text(name);
        let full_name = match site {
            Site::Member(owner) => structs::member_name(self.builder, owner, text),
            _ => self.scopes.full_name(text),
        };
        let id = declarator.into_variable(self.builder, full_name, storage);
        let ty = self.builder.module[id].ty;
        if let Some(message) = types::unsupported_precision(self.builder.options, ty, text) {
            let kind = Diag::MinimumPrecisionNotInProfile;
            match storage {
                Storage::Local => self.builder.defer_error(name.span, kind, message),
                _ => self.builder.error(name.span, kind, message),
            }
        }
        if storage != Storage::Local {
            self.add_global(id, site);
        }
        match site {
            Site::Member(owner) => {
                let binding = Binding::Variable(id);
                structs::declare_member(self.builder, self.scopes, owner, name, binding);
            }
            _ => self.bind(name, id, site),
        }
        id
    }

    /// Lists a variable that lives as long as the shader.
    fn add_global(&mut self, id: VariableId, site: Site) {
        let Variable { ty, storage, .. } = self.builder.module[id];
        // FXC takes a global of the type `void`, and gives it no storage.
        if ty == TypeId::VOID {
            return;
        }
        self.builder.module.globals.push(id);
        let Site::Global(buffer) = site else {
            return;
        };
        if storage == Storage::Uniform {
            if !self.builder.types().is_descriptor(ty) {
                self.globals
                    .add_uniform(self.scopes.context().namespace, id);
            }
            if let Some(buffer) = buffer {
                self.builder.module[id].buffer = Some(buffer);
                self.builder.module[buffer].members.push(id);
            }
        }
        if !self.builder.options.is_effect {
            self.globals.check_late(self.builder, id);
        }
    }

    fn bind(&mut self, name: Token, id: VariableId, site: Site) {
        match self.scopes.declared_here(name) {
            None => {}
            Some(Binding::Variable(earlier)) => self.check_redeclaration(name, earlier, site),
            Some(earlier) if names::may_hide(self.builder, earlier) => {}
            Some(_) => names::redefinition(self.builder, self.scopes, name),
        }
        self.scopes.bind(name, Binding::Variable(id));
    }

    /// The variable of a `for` belongs to the scope around the loop, and may take over a name
    /// there.
    fn check_redeclaration(&mut self, name: Token, earlier: VariableId, site: Site) {
        let text = self.scopes.text(name);
        match (site, self.builder.module[earlier].storage) {
            _ if self.builder.options.dialect.at_least(HlslVersion::V2021) => {
                names::redefinition(self.builder, self.scopes, name)
            }
            (Site::Loop, Storage::Parameter) => {}
            (Site::Loop, _) => {
                let message =
                    format!("the loop variable '{text}' replaces an earlier one of its scope");
                self.builder
                    .report
                    .warning(name.span, Diag::LoopVariableRedeclared, message);
            }
            (_, Storage::Parameter) => {
                let message = format!("'{text}' is already a parameter");
                self.builder
                    .error(name.span, Diag::ParameterRedeclared, message);
                let parameter = self.builder.module[earlier].span;
                self.builder.report.note(parameter, "the parameter is here");
            }
            _ => names::redefinition(self.builder, self.scopes, name),
        }
    }

    /// Gives a variable its value, and an array without a length its type.
    pub fn finish(&mut self, variable: Unfinished, initialiser: Initialiser) {
        let Unfinished { id, ty, site } = variable;
        let Variable { storage, span, .. } = self.builder.module[id];
        match ty {
            DeclaredType::Complete(_) if initialiser.is_none() => {
                return self.leave_uninitialised(id, site);
            }
            DeclaredType::ArrayOf(element)
                if initialiser.is_none() && self.may_be_unbounded(id) =>
            {
                self.builder.module[id].ty = types::build::array(self.builder, element, 0, span);
                return;
            }
            _ => {}
        }
        // The definition of a static member may differ from its declaration in majority.
        let declared = match ty {
            DeclaredType::Complete(_) => DeclaredType::Complete(self.builder.module[id].ty),
            DeclaredType::ArrayOf(_) => ty,
        };
        let Initialised { ty, mut value } =
            initialiser::check(self.builder, declared, initialiser, span);
        self.builder.module[id].ty = ty;
        if let Some(given) = value.filter(|&value| value != INVALID) {
            if storage == Storage::Uniform {
                self.check_default_value(id, given);
                // DXC takes any value, and has a use only for a constant.
                value = initialiser::is_literal(self.builder, given)
                    .then(|| initialiser::as_default_value(self.builder, given))
                    .or(value.filter(|_| !self.builder.is_dxc()));
            } else if matches!(site, Site::Member(_)) {
                self.check_member_value(id);
            } else if self.builder.module[id]
                .modifiers
                .contains(Modifiers::GLOBALLY_COHERENT)
            {
                value = Some(heaps::as_coherent(self.builder, given));
            }
        }
        self.builder.module[id].initialiser = value;
    }

    fn may_be_unbounded(&self, id: VariableId) -> bool {
        let module = &self.builder.module;
        let variable = &module[id];
        let is_buffer = variable.buffer.is_some_and(|id| module[id].templated);
        variable.storage == Storage::Uniform
            && (is_buffer || self.builder.types().is_descriptor(variable.ty))
    }

    fn check_default_value(&mut self, uniform: VariableId, value: ExprId) {
        let builder = &mut *self.builder;
        let Variable {
            ref name,
            ty,
            modifiers,
            vulkan,
            span,
            ..
        } = builder.module[uniform];
        let is_effect = builder.options.is_effect;
        let names_instances = is_effect && builder.types().is_interface(ty);
        if !initialiser::is_literal(builder, value) && !names_instances && !builder.is_dxc() {
            let message = format!("the default value of '{name}' must be a constant");
            builder.error(span, Diag::NotConstant, message);
        } else if modifiers.contains(Modifiers::CONST)
            && !is_effect
            && builder.module.vulkan(vulkan).constant_id.is_none()
            && !builder.types().has_objects(ty)
        {
            let message = format!(
                "'{name}' is a uniform that the application must set: 'static const' makes a \
                 constant"
            );
            builder
                .report
                .warning(span, Diag::ConstUniformInitialiser, message);
        }
    }

    /// Only a `const` static member can have its value inside the struct.
    fn check_member_value(&mut self, id: VariableId) {
        let member = &self.builder.module[id];
        if !member.modifiers.contains(Modifiers::CONST) {
            let message = format!("the member '{}' cannot have a value here", member.name);
            self.builder
                .report
                .error(member.span, Diag::MisplacedInitialiser, message);
        }
    }

    #[inline]
    fn leave_uninitialised(&mut self, id: VariableId, site: Site) {
        const NEEDS_VALUE: (Diag, &str) = (Diag::MissingInitialiser, "needs an initial value");
        let builder = &mut *self.builder;
        let Variable {
            ty,
            storage,
            modifiers,
            span,
            ..
        } = builder.module[id];
        let is_const = modifiers.contains(Modifiers::CONST);
        let types = builder.types();
        let (kind, fault) = match storage {
            Storage::Static if matches!(site, Site::Member(_)) => {
                return self.globals.await_definition(id);
            }
            Storage::Static
                if builder.is_dxc()
                    && (builder.module[id].initialiser.is_some() || types.has_objects(ty)) =>
            {
                return;
            }
            Storage::Local | Storage::GroupShared if builder.is_dxc() => return,
            Storage::Static if is_const && types.has_objects(ty) => NEEDS_VALUE,
            Storage::Static if is_const => {
                let scalars = types.scalars(ty).into_iter();
                let zeros: Numbers = scalars.map(|scalar| Number::whole(0, scalar)).collect();
                builder.module[id].initialiser = Some(builder.constant(ty, &zeros, span));
                return;
            }
            Storage::Static if types.has_objects(ty) && !types.scalars(ty).is_empty() => (
                Diag::MisplacedStatic,
                "is static and holds both numbers and objects, so it needs an initial value",
            ),
            Storage::Local | Storage::GroupShared if is_const => NEEDS_VALUE,
            Storage::Local if builder.module.patch_points(ty).is_some() => NEEDS_VALUE,
            _ => return,
        };
        builder.error(span, kind, format!("'{}' {fault}", builder.module[id].name));
    }
}
