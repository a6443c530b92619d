//! Declares functions, methods and their parameters, and enters their bodies.

use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{
    Attribute, Block, ExprId, Function, FunctionId, Modifiers, Object, Storage, StructId,
    StructKind, Type, TypeId, Variable, VariableId,
};

use super::initialiser::{self, Initialiser};
use super::{Declarator, DeclaredType, modifiers, structs};
use crate::check::builder::Body;
use crate::check::expr::cast_rules;
use crate::check::overloads::Overloads;
use crate::check::scopes::Context;
use crate::check::{Binding, Builder, INVALID, Scopes, flow, names, statement, types};
use crate::token::Token;

const IN_OUT: Modifiers = Modifiers::IN.union(Modifiers::OUT);

/// Two functions whose parameters differ only in these are still two overloads.
const PART_OF_SIGNATURE: Modifiers = IN_OUT.union(Modifiers::CONST).union(Modifiers::UNIFORM);

/// The attributes that mean something on a function.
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

/// Those that shader model 6 adds.
const MODEL_6_ATTRIBUTES: [&str; 3] = ["shader", "waveopsincludehelperlanes", "wavesize"];

/// A parameter, with the name that it will have in the scope of the body.
#[derive(Clone, Copy)]
pub struct Parameter {
    name: Token,
    pub variable: VariableId,
}

/// All of a function but its body.
pub struct Header<'a> {
    /// Its type is that of the result.
    pub declarator: Declarator,
    pub parameters: &'a [Parameter],
    pub attributes: Vec<Attribute>,
    /// The struct in whose braces it stands.
    pub inside: Option<StructId>,
    pub has_body: bool,
}

/// What was being checked when the body of a function began.
pub struct Interrupted {
    body: Option<Body>,
    context: Context,
}

/// The parts of the checker that the declaration of a function needs.
pub struct Functions<'c, 'a> {
    pub(in crate::check) builder: &'c mut Builder<'a>,
    pub(in crate::check) scopes: &'c mut Scopes<'a>,
    pub(in crate::check) overloads: &'c mut Overloads<'a>,
}

impl Functions<'_, '_> {
    /// Checks the parameter that follows `previous` in its list.
    pub fn parameter(
        &mut self,
        mut declarator: Declarator,
        default: Initialiser,
        previous: Option<Parameter>,
    ) -> Parameter {
        let builder = &mut *self.builder;
        let name = declarator.name;
        let text = self.scopes.text(name);
        if let DeclaredType::ArrayOf(element) = declarator.ty
            && builder.types().is_descriptor(element)
        {
            let unbounded = types::build::array(builder, element, 0, name.span);
            declarator.ty = DeclaredType::Complete(unbounded);
        }
        modifiers::PARAMETER.check(builder, self.scopes, &declarator);
        if let Some((kind, fault)) = parameter_fault(builder, &declarator, &default, previous) {
            builder.error(name.span, kind, format!("the parameter '{text}' {fault}"));
        }
        if !declarator.modifiers.intersects(IN_OUT) {
            declarator.modifiers |= Modifiers::IN;
        }
        let ty = DeclaredType::Complete(declarator.ty.known_part());
        let variable = declarator.into_variable(builder, text.into(), Storage::Parameter);
        if !default.is_none() {
            let value = initialiser::check(builder, ty, default, name.span).value;
            if !builder.is_dxc()
                && value.is_some_and(|value| !initialiser::is_literal(builder, value))
            {
                let message = format!("the default value of '{text}' must be a constant");
                builder.error(name.span, Diag::NotConstant, message);
            }
            builder.module[variable].initialiser = value;
        }
        Parameter { name, variable }
    }

    /// Declares a function, or finds its prototype.
    pub fn declare(&mut self, header: Header) -> FunctionId {
        let name = header.declarator.name;
        let has_body = header.has_body;
        self.check_header(&header);
        let out_of_line = header.declarator.member_name(self.scopes);
        let earlier = match (header.inside, out_of_line) {
            (Some(owner), _) => self.scopes.own_member(owner, name.symbol),
            (None, Some(named)) => self.scopes.own_member(named.owner, named.member),
            (None, None) => self.scopes.declared_here(name),
        };
        let last_overload = match earlier {
            Some(Binding::Function(last)) => Some(last),
            Some(earlier) if names::may_hide(self.builder, earlier) => None,
            Some(_) => {
                names::redefinition(self.builder, self.scopes, name);
                None
            }
            None => None,
        };
        let prototype = last_overload.and_then(|last| self.prototype(last, header.parameters));
        let id = match prototype.or_else(|| self.local_prototype(&header)) {
            Some(prototype) => {
                self.redeclare(prototype, header);
                prototype
            }
            None => {
                if out_of_line.is_some() {
                    self.report_undeclared_method(name, last_overload);
                }
                self.add(header, last_overload)
            }
        };
        if has_body {
            self.builder.module[id].body = Some(Block::EMPTY);
        }
        id
    }

    pub(super) fn check_header(&mut self, header: &Header) {
        let declarator = &header.declarator;
        modifiers::FUNCTION.check(self.builder, self.scopes, declarator);
        let name = declarator.name;
        let text = self.scopes.text(name);
        let result = declarator.ty.known_part();
        if let Some(message) = types::unsupported_precision(self.builder.options, result, text) {
            self.builder
                .error(name.span, Diag::MinimumPrecisionNotInProfile, message);
        }
        let module = &self.builder.module;
        let is_interface = |owner: StructId| module[owner].kind == StructKind::Interface;
        let of_interface = header.inside.is_some_and(is_interface);
        let (kind, fault) = match module.ty(result) {
            Type::Void if declarator.semantic.is_some() && !self.builder.is_dxc() => (
                Diag::SemanticOnVoid,
                "gives nothing, so it cannot have a semantic",
            ),
            Type::String | Type::Object(Object::Effect(_)) => (
                Diag::InvalidVariableType,
                "cannot give an object of effects",
            ),
            _ if of_interface && header.has_body => (
                Diag::InterfaceMethodBody,
                "belongs to an interface, so it cannot have a body",
            ),
            _ if of_interface && declarator.modifiers.contains(Modifiers::STATIC) => (
                Diag::StaticInterfaceMethod,
                "belongs to an interface, so it cannot be static",
            ),
            _ => return,
        };
        let message = format!("the function '{text}' {fault}");
        self.builder.error(name.span, kind, message);
    }

    #[cold]
    fn report_undeclared_method(&mut self, name: Token, last_overload: Option<FunctionId>) {
        let kind = match last_overload {
            Some(_) => Diag::FunctionNotDeclared,
            None => Diag::MethodNotDeclared,
        };
        let text = self.scopes.text(name);
        let message = format!("the method '{text}' is not declared with these parameters");
        self.builder.error(name.span, kind, message);
    }

    /// The overload that has these parameters, in the list that starts at `last`.
    pub(super) fn prototype(
        &self,
        last: FunctionId,
        parameters: &[Parameter],
    ) -> Option<FunctionId> {
        let module = &self.builder.module;
        let compared = if self.builder.is_dxc() {
            Modifiers::OUT
        } else {
            PART_OF_SIGNATURE
        };
        let signature = |id: VariableId| (module[id].ty, module[id].modifiers & compared);
        self.overloads.candidates(module, last).find(|&function| {
            let known = module[function].parameters.iter().map(|&id| signature(id));
            known.eq(parameters.iter().map(|new| signature(new.variable)))
        })
    }

    /// Adds a new function to the module, its scope and its overloads.
    fn add(&mut self, header: Header, last_overload: Option<FunctionId>) -> FunctionId {
        let name = header.declarator.name;
        let inside = header.inside;
        let text = self.scopes.text(name);
        let full_name = match inside {
            Some(owner) => structs::member_name(self.builder, owner, text),
            None => self.scopes.full_name(text),
        };
        let id = self.allocate(header, full_name, last_overload);
        self.bind(name, inside, id);
        if let Some(owner) = inside {
            self.builder.module[owner].methods.push(id);
        }
        id
    }

    /// Makes `name` refer to the list of overloads that starts at `last`.
    pub(super) fn bind(&mut self, name: Token, inside: Option<StructId>, last: FunctionId) {
        match inside {
            Some(owner) => {
                self.scopes
                    .bind_member(owner, name.symbol, Binding::Function(last));
            }
            None => self.scopes.bind(name, Binding::Function(last)),
        }
    }

    /// Adds a new function to the module and to its overloads.
    pub(super) fn allocate(
        &mut self,
        header: Header,
        full_name: Name,
        last_overload: Option<FunctionId>,
    ) -> FunctionId {
        let declarator = header.declarator;
        let name = declarator.name;
        let module = &mut self.builder.module;
        let mut this = None;
        if let Some(owner) = header.inside
            && !declarator.modifiers.contains(Modifiers::STATIC)
        {
            let ty = module.struct_type(owner);
            this = Some(module.variables.alloc(Variable {
                modifiers: IN_OUT,
                ..Variable::new("this".into(), ty, Storage::Parameter, name.span)
            }));
        }
        let id = module.functions.alloc(Function {
            name: full_name,
            result: declarator.ty.known_part(),
            semantic: declarator.semantic,
            modifiers: declarator.modifiers,
            parameters: header.parameters.iter().map(|new| new.variable).collect(),
            owner: header.inside,
            this,
            attributes: header.attributes,
            vulkan: declarator.vulkan,
            annotations: declarator.annotations,
            body: None,
            deferred: Vec::new(),
            span: name.span,
        });
        self.overloads.add(id, last_overload);
        id
    }

    /// Checks another declaration of `id`. A definition takes over from its prototype, but for the
    /// default values and the attributes.
    fn redeclare(&mut self, id: FunctionId, header: Header) {
        let builder = &mut *self.builder;
        let declarator = header.declarator;
        let name = declarator.name;
        let text = self.scopes.text(name);
        if header.has_body && builder.module[id].body.is_some() {
            let earlier = builder.module[id].span;
            return names::redefinition_of(builder, self.scopes, name, Some(earlier));
        }
        if !builder
            .types()
            .same(builder.module[id].result, declarator.ty.known_part())
        {
            let message = format!("the result of '{text}' differs from that of its prototype");
            builder.error(name.span, Diag::PrototypeMismatch, message);
        }
        let is_static = declarator.modifiers.contains(Modifiers::STATIC);
        if builder.module[id].owner.is_some()
            && builder.module[id].this.is_none() != is_static
            && !builder.is_dxc()
        {
            let message = format!("only one declaration of '{text}' is static");
            builder.error(name.span, Diag::PrototypeMismatch, message);
        }
        for (index, parameter) in header.parameters.iter().enumerate() {
            let Some(value) = builder.module[parameter.variable].initialiser else {
                continue;
            };
            let declared = builder.module[id].parameters[index];
            if !builder.is_dxc()
                || builder.module[declared]
                    .initialiser
                    .replace(value)
                    .is_some()
            {
                let message = "only the first declaration of a function can give default values";
                builder.error(parameter.name.span, Diag::RepeatedDefaultArgument, message);
            }
        }
        if !header.has_body {
            return;
        }
        if builder.is_dxc() {
            // The first of a name counts, and the definition's outranks a prototype's.
            let attributes = &mut builder.module[id].attributes;
            attributes.splice(..0, header.attributes);
        }
        self.define(id, header.parameters);
        let function = &mut self.builder.module[id];
        function.semantic = declarator.semantic;
        function.vulkan = declarator.vulkan.or(function.vulkan);
        function.span = name.span;
        function.modifiers |= declarator.modifiers;
    }

    /// Gives `id` the `parameters` of its definition, and an empty body.
    pub fn define(&mut self, id: FunctionId, parameters: &[Parameter]) {
        let module = &mut self.builder.module;
        module[id].body = Some(Block::EMPTY);
        for (index, parameter) in parameters.iter().enumerate() {
            if let Some(&declared) = module[id].parameters.get(index) {
                module[id].parameters[index] = parameter.variable;
                module[parameter.variable].initialiser = module[declared].initialiser;
            }
        }
    }

    /// Starts the body of the function `id`, whose definition calls it `name`. The parameters share
    /// a scope with the outermost block. [`Self::leave_body`] must follow.
    pub fn enter_body(
        &mut self,
        id: FunctionId,
        name: Token,
        parameters: &[Parameter],
    ) -> Interrupted {
        // The body of `Outer::name` sees what `Outer` declares.
        let context = match self.builder.module[id].owner {
            Some(owner) => self.scopes.inside_struct(owner),
            None => Context {
                namespace: if self.builder.is_dxc() {
                    self.scopes.namespace_of_definition(name)
                } else {
                    self.scopes.namespace_of(name)
                },
                owner: None,
                ..self.scopes.context()
            },
        };
        let interrupted = Interrupted {
            body: self.builder.enter_body(id),
            context: self.scopes.enter(context),
        };
        self.check_attributes(id);
        self.scopes.open_block();
        for &Parameter { name, variable } in parameters.iter().filter(|it| it.name.kind.is_word()) {
            names::declare(self.builder, self.scopes, name, Binding::Variable(variable));
        }
        interrupted
    }

    pub fn leave_body(&mut self, interrupted: Interrupted) {
        cast_rules::finish_function(self.builder);
        self.scopes.close_block();
        self.scopes.enter(interrupted.context);
        self.builder.leave_body(interrupted.body);
    }

    /// Gives `id` its `body`. DXC refuses a function whose end can be reached without a value, even
    /// one that nothing calls.
    pub fn set_body(&mut self, id: FunctionId, body: Block, end: Span) {
        let builder = &mut *self.builder;
        builder.module[id].body = Some(body);
        if builder.is_dxc()
            && builder.module[id].result != TypeId::VOID
            && builder.report.error_count() == 0
            && flow::can_end(builder, &builder.module[body])
        {
            let message = format!(
                "'{}' can end without returning a value",
                builder.module[id].name
            );
            builder.report.warning(end, Diag::MissingReturn, message);
        }
    }

    fn check_attributes(&mut self, id: FunctionId) {
        let attributes = std::mem::take(&mut self.builder.module[id].attributes);
        statement::refuse_repeated_attributes(self.builder, &attributes);
        let is_dxc = self.builder.options.dialect.is_dxc();
        for attribute in &attributes {
            let Attribute {
                name,
                span,
                arguments,
            } = attribute;
            let is_constant =
                |&argument: &ExprId| argument == INVALID || self.builder.is_constant(argument);
            if is_dxc
                && name.as_str() == "numthreads"
                && (arguments.len() != 3 || !arguments.iter().all(is_constant))
            {
                let message = "'numthreads' takes three constants";
                self.builder.error(*span, Diag::InvalidAttribute, message);
            }
            let is_of_model_6 = MODEL_6_ATTRIBUTES.contains(&name.as_str());
            let is_known = ATTRIBUTES.contains(&name.as_str()) || (is_of_model_6 && is_dxc);
            if !is_known {
                let message = format!("the attribute '{name}' means nothing on a function");
                self.builder
                    .defer_warning(*span, Diag::IgnoredAttribute, message);
            }
        }
        self.builder.module[id].attributes = attributes;
    }
}

/// Why `declarator` cannot be the parameter that follows `previous`.
fn parameter_fault(
    builder: &Builder,
    declarator: &Declarator,
    default: &Initialiser,
    previous: Option<Parameter>,
) -> Option<(Diag, &'static str)> {
    let ty = declarator.ty.known_part();
    let has = |modifiers| declarator.modifiers.contains(modifiers);
    let has_default = !default.is_none();
    let follows_default =
        previous.is_some_and(|previous| builder.module[previous.variable].initialiser.is_some());
    Some(if ty == TypeId::VOID {
        (Diag::InvalidVariableType, "cannot be void")
    } else if builder.is_dxc() && builder.types().is_interface(ty) {
        (Diag::MisplacedInterface, "cannot be an interface")
    } else if builder.is_dxc() && ty == TypeId::STRING {
        (Diag::InvalidVariableType, "cannot be a string")
    } else if declarator.ty.lacks_length() {
        (Diag::MissingArrayLength, "needs the length of its array")
    } else if has(Modifiers::OUT | Modifiers::UNIFORM) {
        (Diag::UniformOutput, "cannot be both 'uniform' and 'out'")
    } else if has(Modifiers::OUT | Modifiers::CONST) && !has(Modifiers::IN) && !builder.is_dxc() {
        (Diag::ConstOutput, "cannot be both 'const' and 'out'")
    } else if has_default && has(Modifiers::OUT) && !builder.is_dxc() {
        let fault = "is an output, so it cannot have a default value";
        (Diag::DefaultOnOutput, fault)
    } else if has_default && builder.types().has_objects(ty) && !builder.is_dxc() {
        let fault = "is not numeric, so it cannot have a default value";
        (Diag::MisplacedInitialiser, fault)
    } else if follows_default && !has_default {
        let fault = "needs a default value, as the one before it has one";
        (Diag::MissingDefaultArgument, fault)
    } else if builder.types().has_stream(ty) && builder.module.components(ty) > 1 {
        let fault = "must be one stream and nothing more";
        (Diag::InvalidStreamParameter, fault)
    } else {
        return None;
    })
}
