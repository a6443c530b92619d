//! The smaller pieces of grammar that only DXC has: `using`, `enum`, `sizeof`, `__decltype`,
//! `_Static_assert`, and words that FXC reserves but DXC does not.

use hlslc_common::{Diag, HlslVersion};
use hlslc_hir::{ExprId, Modifiers, Object, Scalar, Type, TypeId, VariableId};

use super::{Parsed, Parser};
use crate::check::declare::{Declarator, DeclaredType, Enumeration};
use crate::check::expr::convert;
use crate::check::types::{Scoping, TypeSpec, build, concrete};
use crate::check::{Binding, INVALID, Number, Overload, names};
use crate::token::Kind;
use crate::words::Meaning;

/// Whether this is a keyword of FXC's that DXC takes as a name.
#[inline]
fn is_soft(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        ObjectType
            | Vector
            | Matrix
            | StringType
            | Pass
            | Decl
            | Compile
            | CompileShader
            | FxGroup
            | Null
    )
}

impl Parser<'_> {
    #[inline]
    pub(super) fn is_dxc(&self) -> bool {
        self.options().dialect.is_dxc()
    }

    /// Fails unless the keyword that comes next is in the language, as it is from `version` on.
    pub(super) fn require_version(&mut self, version: HlslVersion) -> Parsed {
        if self.options().dialect.at_least(version) {
            return Ok(());
        }
        let word = self.symbols.describe(self.peek());
        let message = match self.is_dxc() {
            true => format!("{word} needs HLSL {} or later", version.year()),
            false => format!("syntax error: {word} needs shader model 6"),
        };
        Err(self.error(self.span(), Diag::Syntax, message))
    }

    /// Whether a word comes next that a declaration can give to something.
    #[inline]
    pub(super) fn at_name(&self) -> bool {
        self.kind() == Kind::Identifier || (is_soft(self.kind()) && self.is_dxc())
    }

    /// Whether the next word is a name to FXC and a keyword to DXC.
    #[inline]
    pub(super) fn at_reserved_name(&self) -> bool {
        self.is_dxc()
            && matches!(
                self.text(self.peek()),
                "bool" | "char" | "double" | "float" | "int" | "long" | "short" | "this"
            )
    }

    /// Gets the next word ready to be looked up. It becomes an identifier if a declaration has
    /// taken it over, and the instances among its qualifiers get their members.
    #[inline]
    pub(super) fn prepare_name(&mut self) {
        let word = self.peek();
        if word.kind == Kind::Identifier {
            if !self.templates.is_empty() && self.checker.scopes.is_qualified(word) {
                self.complete_qualifiers(None, word);
            }
        } else if self.at_name() && self.checker.scopes.lookup(word).is_some() {
            self.current.kind = Kind::Identifier;
        }
    }

    /// Takes the `>` after template arguments, which in DXC may be half of a `>>`.
    pub(super) fn close_angle(&mut self) -> Parsed {
        match self.kind() {
            Kind::ShiftRight if self.is_dxc() => self.current.kind = Kind::Greater,
            _ => self.expect(Kind::Greater)?,
        }
        Ok(())
    }

    /// Reads a declaration that can stand in any scope and is DXC's alone, if one comes next.
    #[inline]
    pub(super) fn dxc_declaration(&mut self) -> Option<Parsed> {
        match self.kind() {
            Kind::Template => Some(self.template()),
            Kind::Using => Some(self.using()),
            Kind::Identifier
                if matches!(self.meaning(self.peek()), Meaning::StaticAssert)
                    && self.checker.scopes.lookup(self.peek()).is_none()
                    && self.ahead(1) == Kind::OpenParen =>
            {
                Some(self.static_assertion())
            }
            _ => None,
        }
    }

    /// A type with its dimensions and no name, as in `float[2]`.
    pub(super) fn type_name(&mut self) -> Parsed<TypeSpec> {
        let span = self.span();
        let spec = self.written_type()?;
        match self.dimensions(spec.ty)? {
            DeclaredType::Complete(ty) => Ok(TypeSpec { ty, ..spec }),
            DeclaredType::ArrayOf(element) if self.builder().types().is_descriptor(element) => {
                let ty = build::array(self.builder(), element, 0, span);
                Ok(TypeSpec { ty, ..spec })
            }
            DeclaredType::ArrayOf(_) => Err(self.error(
                span,
                Diag::MissingArrayLength,
                "an array type needs its length",
            )),
        }
    }

    /// The `const` of `float const`, and the like.
    pub(super) fn trailing_modifiers(&mut self) -> Modifiers {
        const MAY_TRAIL: Modifiers = Modifiers::CONST
            .union(Modifiers::VOLATILE)
            .union(Modifiers::STATIC)
            .union(Modifiers::EXTERN)
            .union(Modifiers::INLINE);
        let mut modifiers = Modifiers::empty();
        while self.kind() == Kind::Modifier
            && let Meaning::Modifier(modifier) = self.meaning(self.peek())
            && MAY_TRAIL.contains(modifier)
        {
            self.take();
            modifiers |= modifier;
        }
        modifiers
    }

    fn using(&mut self) -> Parsed {
        self.require_version(HlslVersion::V2016)?;
        self.take();
        if self.eat(Kind::Namespace) {
            self.using_directive()?;
        } else if self.ahead(1) == Kind::Assign {
            let name = self.identifier()?;
            self.take();
            let spec = self.type_name()?.or_majority(self.default_majority);
            (self.checker.variables()).typedef(spec, &Declarator::new(name, spec));
        } else {
            self.using_declaration()?;
        }
        self.expect(Kind::Semicolon)
    }

    fn using_directive(&mut self) -> Parsed {
        let name = self.identifier()?;
        let is_in_struct = self.checker.scopes.struct_of_declarations().is_some();
        match self.checker.scopes.namespace_named(name) {
            _ if is_in_struct => {
                self.error(name.span, Diag::Syntax, "a struct cannot use a namespace");
            }
            Some(namespace) => self.checker.scopes.use_namespace(namespace),
            // The compiler's own namespaces are not declared.
            None if matches!(self.text(name), "hlsl" | "dx" | "vk") => {}
            None => {
                let message = format!("'{}' is not a namespace", self.text(name));
                self.error(name.span, Diag::Undeclared, message);
            }
        }
        Ok(())
    }

    /// `using Lights::shade`
    fn using_declaration(&mut self) -> Parsed {
        self.eat(Kind::Typename);
        self.prepare_name();
        let (mut name, found) = if self.at_template_name() {
            let named = self.template_name()?;
            (named.token, Some(named.binding))
        } else {
            let name = self.identifier()?;
            (name, self.checker.scopes.lookup(name))
        };
        let scopes = &self.checker.scopes;
        let Some(binding) = found.filter(|_| scopes.is_qualified(name)) else {
            let message = format!(
                "'{}' is not a member of a namespace or a struct",
                self.text(name)
            );
            return Err(self.error(name.span, Diag::Undeclared, message));
        };
        name.symbol = scopes.path(name).pop().unwrap_or(name.symbol);
        let owner = scopes.struct_of_declarations();
        let checker = &mut self.checker;
        match (binding, checker.scopes.declared_here(name)) {
            (Binding::Function(last), _) => {
                checker
                    .functions()
                    .add_overload(name, owner, Overload::Used(last))
            }
            (Binding::Variable(id), Some(Binding::Variable(earlier))) if id == earlier => {}
            _ => names::declare(&mut checker.builder, &mut checker.scopes, name, binding),
        }
        Ok(())
    }

    fn static_assertion(&mut self) -> Parsed {
        self.require_version(HlslVersion::V2016)?;
        let span = self.take().span;
        self.expect(Kind::OpenParen)?;
        let condition = self.assignment()?;
        let mut message = String::from("the static assertion fails");
        if self.eat(Kind::Comma) {
            if self.kind() != Kind::String {
                return Err(self.unexpected("a string"));
            }
            let text = self.string();
            message = format!(
                "{message}: {}",
                self.builder().module.string(text).unwrap_or("")
            );
        }
        self.expect(Kind::CloseParen)?;
        match self.builder().values(condition) {
            Some(&[value]) if !value.is_zero() => {}
            Some(&[_]) => self.refuse(condition, span, Diag::StaticAssertion, &message),
            _ => self.refuse(
                condition,
                span,
                Diag::NotConstant,
                "a static assertion needs a constant scalar",
            ),
        }
        self.expect(Kind::Semicolon)
    }

    /// `sizeof(type)` or `sizeof value`. The value is not evaluated.
    #[inline(never)]
    pub(super) fn size_of(&mut self) -> Parsed<ExprId> {
        self.require_version(HlslVersion::V2016)?;
        let span = self.take().span;
        let start = self.cursor();
        let ty = if self.eat(Kind::OpenParen) && self.at_type() {
            let ty = self.type_name()?.ty;
            self.expect(Kind::CloseParen)?;
            ty
        } else {
            self.go_to(start);
            let operand = self.nested(Self::unary)?;
            self.builder().ty(operand)
        };
        self.complete(ty);
        let builder = self.builder();
        Ok(match builder.types().size(ty) {
            _ if ty == TypeId::ERROR => INVALID,
            Some(size) => builder.number(Number::Unsigned(size), Scalar::Uint, span),
            None => {
                let message = format!("'{}' has no size", builder.module.type_name(ty));
                builder.invalid(span, Diag::NonNumericType, message)
            }
        })
    }

    #[inline]
    pub(super) fn at_type_of(&self) -> bool {
        matches!(self.meaning(self.peek()), Meaning::TypeOf) && self.is_dxc()
    }

    /// `__decltype(value)`. The value is not evaluated.
    pub(super) fn type_of(&mut self) -> Parsed<TypeId> {
        self.take();
        self.expect(Kind::OpenParen)?;
        let value = self.expression()?;
        self.expect(Kind::CloseParen)?;
        Ok(concrete(self.builder().ty(value)))
    }

    /// An enumeration: its definition, or its name after the keyword.
    pub(super) fn enumeration(&mut self) -> Parsed<TypeId> {
        self.require_version(HlslVersion::V2017)?;
        self.take();
        let scoping = match self.eat(Kind::Class) || self.eat(Kind::Struct) {
            true => Scoping::Scoped,
            false => Scoping::Unscoped,
        };
        let mut name = None;
        if self.at_name() || scoping == Scoping::Scoped {
            let token = self.identifier()?;
            if !matches!(self.kind(), Kind::OpenBrace | Kind::Colon) {
                let known = self
                    .type_named(token)
                    .filter(|spec| spec.ty.enumeration().is_some());
                return known
                    .map(|spec| spec.ty)
                    .ok_or_else(|| self.missing(Kind::OpenBrace));
            }
            name = Some(token);
        }
        let span = self.span();
        let underlying = match self.eat(Kind::Colon) {
            true => Some(self.base_type()?.ty),
            false => None,
        };
        self.expect(Kind::OpenBrace)?;
        let mut enumeration = self
            .checker
            .structs()
            .begin_enumeration(name, scoping, underlying, span);
        self.in_block(|parser| parser.enumerators(&mut enumeration))?;
        Ok(self.checker.structs().end_enumeration(enumeration))
    }

    fn enumerators(&mut self, enumeration: &mut Enumeration) -> Parsed {
        self.checker.structs().name_enumeration(enumeration);
        // An enumerator may have the name of its enumeration.
        self.in_block(|parser| parser.enumerator_list(enumeration))
    }

    fn enumerator_list(&mut self, enumeration: &mut Enumeration) -> Parsed {
        while !self.eat(Kind::CloseBrace) {
            let name = self.identifier()?;
            let value = self
                .eat(Kind::Assign)
                .then(|| self.assignment())
                .transpose()?;
            self.checker
                .structs()
                .add_enumerator(enumeration, name, value);
            if self.kind() != Kind::CloseBrace {
                self.expect(Kind::Comma)?;
            }
        }
        Ok(())
    }

    /// Whether the variable `id` is a ray query, and the `=` that comes next has a type after it.
    pub(super) fn at_new_query(&mut self, id: VariableId) -> bool {
        let module = &self.checker.builder.module;
        if !matches!(
            module.ty(module[id].ty),
            Type::Object(Object::RayQuery { .. })
        ) {
            return false;
        }
        let start = self.cursor();
        self.take();
        let is_type =
            self.at_predefined_type() || (self.at_name() && self.type_named(self.peek()).is_some());
        self.go_to(start);
        is_type
    }

    /// `= RayQuery<flags>()`, which says no more than the declaration of `id` does.
    pub(super) fn new_query(&mut self, id: VariableId) -> Parsed {
        let span = self.take().span;
        let given = self.base_type()?.ty;
        let wanted = self.builder().module[id].ty;
        if given != wanted {
            convert::refuse(self.builder(), given, wanted, span);
        }
        self.expect(Kind::OpenParen)?;
        self.expect(Kind::CloseParen)
    }

    /// Moves past the syntax of an effect, which DXC ignores, up to `end` and over it.
    pub(super) fn skip_effect_syntax(&mut self, end: Kind) -> Parsed {
        let message = "the syntax of effects is ignored";
        let span = self.span();
        self.builder()
            .report
            .warning(span, Diag::EffectSyntaxIgnored, message);
        loop {
            match self.kind() {
                Kind::OpenBrace if end == Kind::CloseBrace => return self.skip_braces(),
                kind if kind == end => return self.expect(end),
                kind if kind == Kind::End || kind.nesting() < 0 => return Err(self.missing(end)),
                kind if kind.nesting() > 0 => self.skip_brackets()?,
                _ => {
                    self.take();
                }
            }
        }
    }
}
