//! Variables, typedefs and annotations.

use hlslc_common::{Diag, Name};
use hlslc_hir::{
    Annotation, BufferId, Modifiers, Object, PresetConstant, Register, Scalar, Semantic, Storage,
    StringId, StructId, Type, TypeId, Variable, VariableId,
};

use super::{Binding, Checker, INVALID, Initialiser, Model, TypeSpec};
use crate::preprocess::Def;
use crate::token::Token;
use crate::words::MODIFIERS;

/// One name of a declaration, with all that the source says of it but its value.
pub struct Declarator {
    pub name: Token,
    /// If `implicit_length`, the type of the elements.
    pub ty: TypeId,
    pub type_alias: Option<StringId>,
    /// The first dimension is written `[]`.
    pub implicit_length: bool,
    pub modifiers: Modifiers,
    pub semantic: Option<Semantic>,
    pub registers: Vec<Register>,
    pub pack_offset: Option<u32>,
    pub annotations: Vec<Annotation>,
}

impl Declarator {
    #[inline]
    pub fn new(name: Token, ty: TypeId, modifiers: Modifiers) -> Self {
        let (registers, annotations) = (Vec::new(), Vec::new());
        Self {
            name,
            ty,
            type_alias: None,
            implicit_length: false,
            modifiers,
            semantic: None,
            registers,
            pack_offset: None,
            annotations,
        }
    }
}

/// Where a declaration stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    Global(Option<BufferId>),
    Member(StructId),
    Local,
    /// In the first clause of a `for`.
    Loop,
}

/// Modifiers that a kind of declaration refuses, with FXC's code for each.
pub(super) type Refused = &'static [(Modifiers, Diag)];

pub(super) const PARAMETER_ONLY: (Modifiers, Diag) = {
    use Modifiers as M;
    (
        M::IN
            .union(M::OUT)
            .union(M::POINT)
            .union(M::LINE)
            .union(M::TRIANGLE)
            .union(M::LINEADJ)
            .union(M::TRIANGLEADJ),
        Diag::Syntax,
    )
};
pub(super) const FUNCTION_ONLY: (Modifiers, Diag) = (
    Modifiers::INLINE.union(Modifiers::EXPORT),
    Diag::MisplacedInline,
);
pub(super) const EXTERN: (Modifiers, Diag) = (Modifiers::EXTERN, Diag::MisplacedExtern);
pub(super) const STATIC: (Modifiers, Diag) = (Modifiers::STATIC, Diag::MisplacedStatic);
pub(super) const GROUPSHARED: (Modifiers, Diag) =
    (Modifiers::GROUPSHARED, Diag::MisplacedGroupshared);
pub(super) const UNIFORM: (Modifiers, Diag) = (Modifiers::UNIFORM, Diag::MisplacedUniform);
pub(super) const SHARED: (Modifiers, Diag) = (Modifiers::SHARED, Diag::MisplacedShared);
const VOLATILE: (Modifiers, Diag) = (Modifiers::VOLATILE, Diag::MisplacedVolatile);

const NOT_FOR_GLOBALS: Refused = &[PARAMETER_ONLY, FUNCTION_ONLY, VOLATILE];
const NOT_FOR_LOCALS: Refused = &[
    PARAMETER_ONLY,
    FUNCTION_ONLY,
    EXTERN,
    GROUPSHARED,
    UNIFORM,
    SHARED,
];
pub(super) const NOT_FOR_FIELDS: Refused = &[
    PARAMETER_ONLY,
    FUNCTION_ONLY,
    EXTERN,
    GROUPSHARED,
    UNIFORM,
    SHARED,
    VOLATILE,
    (Modifiers::CONST, Diag::MisplacedConst),
];
const NOT_FOR_TYPEDEFS: Refused = &[
    PARAMETER_ONLY,
    (FUNCTION_ONLY.0, Diag::Syntax),
    (
        EXTERN
            .0
            .union(STATIC.0)
            .union(GROUPSHARED.0)
            .union(UNIFORM.0)
            .union(SHARED.0),
        Diag::Syntax,
    ),
];
const NOT_FOR_ANNOTATIONS: Refused = &[
    PARAMETER_ONLY,
    FUNCTION_ONLY,
    EXTERN,
    STATIC,
    GROUPSHARED,
    UNIFORM,
    SHARED,
];

impl Checker<'_> {
    #[inline]
    pub(super) fn refuse_modifiers(
        &mut self,
        declarator: &Declarator,
        what: &str,
        refused: Refused,
    ) {
        if !declarator.modifiers.is_empty() {
            self.refuse(declarator.name, declarator.modifiers, what, refused);
        }
    }

    pub(super) fn refuse(
        &mut self,
        name: Token,
        modifiers: Modifiers,
        what: &str,
        refused: Refused,
    ) {
        if let Some(&(group, code)) = refused
            .iter()
            .find(|(group, _)| modifiers.intersects(*group))
        {
            let word = MODIFIERS
                .iter()
                .find(|&&(_, modifier)| (modifiers & group).contains(modifier))
                .map_or("", |(word, _)| word);
            self.error(
                name.span,
                code,
                format!("the {what} '{}' cannot be '{word}'", self.text(name)),
            );
        }
    }

    pub fn typedef(&mut self, spec: TypeSpec, declarator: &Declarator) {
        self.refuse_modifiers(declarator, "type", NOT_FOR_TYPEDEFS);
        if declarator.implicit_length {
            self.error(
                declarator.name.span,
                Diag::MissingArrayLength,
                "an array type needs its length",
            );
        }
        let alias = match self.module.ty(declarator.ty) {
            Type::Numeric(_) | Type::Struct(_) => {
                let name = self.full_name(declarator.name);
                Some(self.module.strings.alloc(name.into()))
            }
            _ => spec.alias,
        };
        self.declare(
            declarator.name,
            Binding::Type(TypeSpec {
                ty: declarator.ty,
                alias,
                ..spec
            }),
        );
    }

    #[inline]
    pub(super) fn new_variable(
        &mut self,
        name: Name,
        storage: Storage,
        declarator: Declarator,
    ) -> VariableId {
        self.module.variables.alloc(Variable {
            name,
            ty: declarator.ty,
            type_alias: declarator.type_alias,
            storage,
            modifiers: declarator.modifiers,
            semantic: declarator.semantic,
            registers: declarator.registers,
            pack_offset: declarator.pack_offset,
            buffer: None,
            initialiser: None,
            annotations: declarator.annotations,
            written: false,
            dynamically_indexed: false,
            span: declarator.name.span,
        })
    }

    /// Declares a variable. Its own initialiser can already name it.
    pub fn begin_variable(&mut self, declarator: Declarator, site: Site) -> VariableId {
        let (name, modifiers) = (declarator.name, declarator.modifiers);
        let is_global = matches!(site, Site::Global(_));
        if is_global && let Some(member) = self.static_member(&declarator) {
            return member;
        }
        if is_global {
            self.refuse_modifiers(&declarator, "global variable", NOT_FOR_GLOBALS);
            if modifiers.intersects(Modifiers::UNIFORM | Modifiers::EXTERN) {
                self.refuse_modifiers(&declarator, "uniform", &[STATIC, GROUPSHARED]);
            }
        } else {
            self.refuse_modifiers(&declarator, "variable", NOT_FOR_LOCALS);
            if site == Site::Loop {
                self.refuse_modifiers(&declarator, "loop variable", &[STATIC]);
            }
            if !declarator.annotations.is_empty() {
                self.error(
                    name.span,
                    Diag::MisplacedAnnotation,
                    "only a global variable can have annotations",
                );
            } else if declarator.semantic.is_some() || !declarator.registers.is_empty() {
                self.error(
                    name.span,
                    Diag::MisplacedSemantic,
                    "a local variable cannot have a semantic or a register",
                );
            }
        }
        let storage = match is_global {
            true if modifiers.contains(Modifiers::GROUPSHARED) => Storage::GroupShared,
            _ if modifiers.contains(Modifiers::STATIC) => Storage::Static,
            true => Storage::Uniform,
            false => Storage::Local,
        };
        if is_global && modifiers.intersects(Modifiers::GROUPSHARED | Modifiers::GLOBALLY_COHERENT)
        {
            self.check_sharing(&declarator);
        }
        if self.is_interface(declarator.ty) {
            self.check_interface(&declarator, site);
        }
        let full_name = if let Site::Member(owner) = site {
            self.member_name(owner, name)
        } else {
            self.full_name(name)
        };
        let is_void = declarator.ty == TypeId::VOID;
        let id = self.new_variable(full_name, storage, declarator);
        if storage != Storage::Local && !is_void {
            self.module.globals.push(id);
        }
        if storage == Storage::Uniform && !is_void && !self.is_descriptor(self.module[id].ty) {
            self.namespaces.add_uniform(id);
        }
        if let (Site::Global(Some(buffer)), Storage::Uniform, false) = (site, storage, is_void) {
            self.module[id].buffer = Some(buffer);
            self.module[buffer].members.push(id);
        }
        if is_global && !self.options.effect {
            self.check_late(id);
        }
        self.bind_variable(name, id, site);
        id
    }

    fn check_interface(&mut self, declarator: &Declarator, site: Site) {
        let (inner, _) = self.module.innermost(declarator.ty);
        let (code, fault) = match self.module.ty(declarator.ty) {
            Type::Array { element, .. } if element != inner => {
                (Diag::ArrayOfArrays, "cannot be an array of arrays")
            }
            _ if matches!(site, Site::Global(Some(_))) => {
                (Diag::MisplacedInBuffer, "cannot be in a buffer")
            }
            _ if declarator.semantic.is_some() || !declarator.registers.is_empty() => (
                Diag::MisplacedSemantic,
                "cannot have a semantic or a register",
            ),
            _ => return,
        };
        self.error(
            declarator.name.span,
            code,
            format!("the interface '{}' {fault}", self.text(declarator.name)),
        );
    }

    fn check_sharing(
        &mut self,
        &Declarator {
            name,
            ty,
            modifiers,
            ..
        }: &Declarator,
    ) {
        if modifiers.contains(Modifiers::GLOBALLY_COHERENT) && !self.is_uav(ty) {
            self.error(
                name.span,
                Diag::MisplacedGloballyCoherent,
                "only a UAV can be 'globallycoherent'",
            );
        } else if modifiers.contains(Modifiers::GROUPSHARED) && self.has_objects(ty) {
            self.error(
                name.span,
                Diag::MisplacedGroupshared,
                "groupshared memory cannot hold objects",
            );
        }
    }

    /// The static member that `static float Owner::name` defines.
    fn static_member(&mut self, declarator: &Declarator) -> Option<VariableId> {
        let (owner, member) = self.split_member(declarator.name)?;
        let (code, fault) = match member.and_then(|member| self.member(owner, member)) {
            Some(Binding::Variable(id)) if !self.same_type(self.module[id].ty, declarator.ty) => {
                (Diag::MemberTypeMismatch, "is declared with another type")
            }
            Some(Binding::Variable(id)) if self.undefined_members.remove(&id) => return Some(id),
            Some(Binding::Variable(_)) => (Diag::Redefinition, "is already defined"),
            _ => (Diag::NotStaticMember, "is not a static member"),
        };
        self.error(
            declarator.name.span,
            code,
            format!("'{}' {fault}", self.text(declarator.name)),
        );
        None
    }

    fn bind_variable(&mut self, name: Token, id: VariableId, site: Site) {
        if let Site::Member(owner) = site {
            return self.add_member(owner, name, Binding::Variable(id));
        }
        match self.declared_here(name) {
            None => {}
            // The variable of a `for` belongs to the scope around the loop, and may take over a name there.
            Some(Binding::Variable(earlier))
                if site == Site::Loop && self.module[earlier].storage == Storage::Parameter => {}
            Some(Binding::Variable(_)) if site == Site::Loop => {
                let message = format!(
                    "the loop variable '{}' replaces an earlier one of its scope",
                    self.text(name)
                );
                self.diagnostics
                    .warning(name.span, Diag::LoopVariableRedeclared, message);
            }
            Some(Binding::Variable(earlier))
                if self.module[earlier].storage == Storage::Parameter =>
            {
                self.error(
                    name.span,
                    Diag::RepeatedParameter,
                    format!("'{}' is already a parameter", self.text(name)),
                );
            }
            Some(_) => self.redefinition(name),
        }
        self.bind(name, Binding::Variable(id));
    }

    /// Gives a variable its value, and an array of implicit length its type.
    pub fn finish_variable(
        &mut self,
        id: VariableId,
        implicit_length: bool,
        initialiser: Initialiser,
        site: Site,
    ) {
        let Variable {
            ty,
            storage,
            modifiers,
            span,
            ..
        } = self.module[id];
        if matches!(initialiser, Initialiser::None) && !implicit_length {
            return self.leave_without_value(id, site);
        }
        if matches!(initialiser, Initialiser::None) && self.may_be_unbounded(id) {
            self.module[id].ty = self.array_type(ty, 0, span);
            return;
        }
        let (ty, value) = self.initial_value(ty, implicit_length, initialiser, span);
        if let Some(value) = value.filter(|&value| value != INVALID) {
            let names_instances = self.options.effect && self.is_interface(ty);
            if storage == Storage::Uniform && !self.is_literal(value) && !names_instances {
                self.error(
                    span,
                    Diag::NotConstant,
                    format!(
                        "the default value of '{}' must be a constant",
                        self.module[id].name
                    ),
                );
            } else if storage == Storage::Uniform
                && modifiers.contains(Modifiers::CONST)
                && !self.options.effect
                && !self.has_objects(ty)
            {
                let message = format!(
                    "'{}' is a uniform that the application must set: 'static const' makes a constant",
                    self.module[id].name
                );
                self.diagnostics
                    .warning(span, Diag::ConstUniformInitialiser, message);
            } else if matches!(site, Site::Member(_)) && !modifiers.contains(Modifiers::CONST) {
                self.error(
                    span,
                    Diag::MisplacedInitialiser,
                    format!(
                        "the member '{}' cannot have a value here",
                        self.module[id].name
                    ),
                );
            }
        }
        let value = value.map(|value| {
            if storage == Storage::Uniform {
                self.exact(value)
            } else {
                value
            }
        });
        (self.module[id].ty, self.module[id].initialiser) = (ty, value);
    }

    #[inline]
    fn leave_without_value(&mut self, id: VariableId, site: Site) {
        let Variable {
            ty,
            storage,
            modifiers,
            span,
            ..
        } = self.module[id];
        let is_const = modifiers.contains(Modifiers::CONST);
        let is_patch = || {
            matches!(
                self.module.ty(ty),
                Type::Object(Object::InputPatch { .. } | Object::OutputPatch { .. })
            )
        };
        let (code, fault) = match storage {
            Storage::Static if matches!(site, Site::Member(_)) => {
                self.undefined_members.insert(id);
                return;
            }
            Storage::Static if is_const && self.has_objects(ty) => {
                (Diag::MissingInitialiser, "needs an initial value")
            }
            Storage::Static if is_const => {
                let zeros = vec![0.0; self.module.components(ty) as usize];
                return self.module[id].initialiser = Some(self.constant(ty, &zeros, span));
            }
            Storage::Static if self.has_objects(ty) && !self.scalars(ty).is_empty() => (
                Diag::MisplacedStatic,
                "is static and holds both numbers and objects, so it needs an initial value",
            ),
            Storage::Local if is_const || is_patch() => {
                (Diag::MissingInitialiser, "needs an initial value")
            }
            Storage::GroupShared if is_const => {
                (Diag::MissingInitialiser, "needs an initial value")
            }
            _ => return,
        };
        self.error(span, code, format!("'{}' {fault}", self.module[id].name));
    }

    fn may_be_unbounded(&self, id: VariableId) -> bool {
        let Variable {
            ty,
            storage,
            buffer,
            ..
        } = self.module[id];
        storage == Storage::Uniform
            && (self.is_descriptor(ty)
                || buffer.is_some_and(|buffer| self.module[buffer].templated))
    }

    pub fn annotation(&mut self, declarator: Declarator, initialiser: Initialiser) -> Annotation {
        let name = declarator.name;
        self.refuse_modifiers(&declarator, "annotation", NOT_FOR_ANNOTATIONS);
        if !declarator.annotations.is_empty() {
            self.error(
                name.span,
                Diag::MisplacedAnnotation,
                "an annotation cannot have annotations",
            );
        } else if declarator.semantic.is_some() {
            self.error(
                name.span,
                Diag::MisplacedSemantic,
                "an annotation cannot have a semantic",
            );
        }
        let (ty, value) = self.initial_value(
            declarator.ty,
            declarator.implicit_length,
            initialiser,
            name.span,
        );
        let value = value.unwrap_or_else(|| {
            self.error(
                name.span,
                Diag::MissingInitialiser,
                format!("the annotation '{}' needs a value", self.text(name)),
            )
        });
        if !self.is_literal(value) {
            self.error(
                name.span,
                Diag::NotConstant,
                format!("the value of '{}' must be a constant", self.text(name)),
            );
        }
        // Later annotations of the list can name it, if only to be told that it is no constant.
        let id = self.new_variable(
            self.text(name).into(),
            Storage::Parameter,
            Declarator { ty, ..declarator },
        );
        self.declare(name, Binding::Variable(id));
        Annotation {
            name: self.text(name).into(),
            ty,
            value,
            span: name.span,
        }
    }

    /// Takes a `#pragma def`.
    pub fn preset_constant(&mut self, def: &Def) {
        if self.options.model != Model::Direct3d9
            && !self.options.effect
            && !self.options.compatible()
        {
            self.error(
                def.span,
                Diag::PragmaDefIgnored,
                "'#pragma def' is for Direct3D 9: with /Gec it is ignored",
            );
        }
        self.module.preset_constants.push(PresetConstant {
            target: def.target.clone(),
            register: def
                .register
                .strip_prefix(['c', 'C'])
                .and_then(|number| number.parse().ok()),
            values: def.values.map(f32::from_bits),
            span: def.span,
        });
    }

    /// Whether `ty` is a struct, or an array of them, with an object inside.
    fn is_compound_with_objects(&self, ty: TypeId) -> bool {
        self.has_objects(ty)
            && matches!(self.module.ty(self.module.innermost(ty).0), Type::Struct(_))
    }

    /// The rules that FXC applies to a global only once the whole source has checked.
    fn check_late(&mut self, id: VariableId) {
        let Variable {
            ref name,
            ty,
            storage,
            span,
            ..
        } = self.module[id];
        let is_half = ty
            .numeric()
            .is_some_and(|numeric| numeric.scalar == Scalar::Half);
        if is_half && !self.options.compatible() {
            self.late_errors.push((
                span,
                Diag::HalfGlobal,
                format!("the global '{name}' cannot be 'half': with /Gec it is taken as 'float'"),
            ));
        } else if self.holds_stream(ty) {
            self.late_errors.push((
                span,
                Diag::InvalidGeometryShader,
                format!("the stream '{name}' must be a parameter, not a global"),
            ));
        } else if storage == Storage::Uniform
            && self.options.model < Model::Five
            && self.is_compound_with_objects(ty)
        {
            self.late_errors.push((
                span,
                Diag::ObjectInStruct,
                format!("'{name}' is a struct with objects, which needs shader model 5"),
            ));
        }
    }
}
