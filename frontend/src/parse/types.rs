//! Types: modifiers, and built-in and template types.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{Access, BufferKind, Form, Modifiers, Norm, Scalar, TypeId};

use super::{Parsed, Parser};
use crate::check::advice::{self, Wanted};

use crate::check::types::{Majority, TypeSpec, build};
use crate::check::{Binding, Model, names};
use crate::token::{Kind, Token};
use crate::words::{Meaning, ObjectWord};

/// How many tokens are searched for the `>` of `vector<...>`, to tell a type from a constructor.
const TEMPLATE_LOOKAHEAD: usize = 64;

/// The keywords in front of a type.
#[derive(Default)]
struct Prefix {
    modifiers: Modifiers,
    majority: Option<Majority>,
    norm: Norm,
}

impl Prefix {
    /// Adds the keyword that has this meaning, and says whether it agrees with the earlier ones.
    fn add(&mut self, meaning: Meaning) -> bool {
        const INTERPOLATED: Modifiers = Modifiers::LINEAR
            .union(Modifiers::CENTROID)
            .union(Modifiers::NOPERSPECTIVE);
        let is_new = match meaning {
            Meaning::Modifier(modifier) => {
                let earlier = self.modifiers;
                self.modifiers |= modifier;
                !earlier.intersects(modifier)
            }
            Meaning::Majority(majority) => self.majority.replace(majority).is_none(),
            Meaning::Norm(norm) => std::mem::replace(&mut self.norm, norm) == Norm::None,
            _ => unreachable!("{meaning:?} is no modifier"),
        };
        let contradicts = self.modifiers.contains(Modifiers::NOINTERPOLATION)
            && self.modifiers.intersects(INTERPOLATED);
        is_new && !contradicts
    }
}

/// The diagnostics of `vector<...>` or of `matrix<...>`.
struct TemplateFaults {
    not_scalar: Diag,
    size_not_constant: Diag,
    size_out_of_range: Diag,
}

const VECTOR_FAULTS: TemplateFaults = TemplateFaults {
    not_scalar: Diag::VectorOfNonScalar,
    size_not_constant: Diag::VectorSizeNotConstant,
    size_out_of_range: Diag::VectorSizeOutOfRange,
};

const MATRIX_FAULTS: TemplateFaults = TemplateFaults {
    not_scalar: Diag::MatrixOfNonScalar,
    size_not_constant: Diag::MatrixSizeNotConstant,
    size_out_of_range: Diag::MatrixSizeOutOfRange,
};

impl Parser<'_> {
    /// The type that the identifier `name` names, if it names one.
    #[inline]
    pub(super) fn type_named(&mut self, name: Token) -> Option<TypeSpec> {
        names::type_named(&mut self.checker.builder, &self.checker.scopes, name)
    }

    /// Whether the next word is a modifier. Some, such as `sample`, are ordinary names unless
    /// another word follows.
    #[inline]
    pub(super) fn at_modifier(&self) -> bool {
        let token = self.peek();
        match token.kind {
            Kind::Modifier => true,
            Kind::Identifier => {
                matches!(self.meaning(token), Meaning::Modifier(_))
                    && self.ahead(1).is_word()
                    && !matches!(self.checker.scopes.lookup(token), Some(Binding::Type(_)))
            }
            _ => false,
        }
    }

    /// Whether the next word is `ConstantBuffer` or `TextureBuffer`, in a model that has those.
    #[inline]
    pub(super) fn at_buffer_keyword(&self) -> bool {
        self.options().model >= Model::FiveOne
            && self.kind() == Kind::Identifier
            && matches!(self.meaning(self.peek()), Meaning::Buffer(_))
    }

    /// Whether a type starts here, other than that of a constructor.
    #[inline]
    pub(super) fn at_type(&mut self) -> bool {
        use Kind::*;
        if self.at_vulkan_type() {
            return !self.at_pointer_constructor();
        }
        if self.is_dxc()
            && let Some(is_type) = self.at_dxc_type()
        {
            return is_type;
        }
        match self.kind() {
            Identifier => {
                let next = self.ahead(1);
                (next.is_word() || matches!(next, OpenBracket | CloseParen | Less))
                    && (self.type_named(self.peek()).is_some()
                        || self.at_modifier()
                        || self.at_buffer_keyword()
                        || self.at_predefined_type())
            }
            Vector | Matrix if self.ahead(1) == Less => {
                let close = (0..TEMPLATE_LOOKAHEAD).find(|&index| self.ahead(index) == Greater);
                close.is_none_or(|close| self.ahead(close + 1) != OpenParen)
            }
            Vector | Matrix => self.ahead(1) != OpenParen,
            Modifier | Unsigned | ObjectType | Struct | Class | Interface | StringType | Void => {
                true
            }
            _ => false,
        }
    }

    /// [`Self::at_type`] where DXC's grammar decides otherwise than FXC's.
    fn at_dxc_type(&mut self) -> Option<bool> {
        self.prepare_name();
        let start = self.cursor();
        let is_type = match self.kind() {
            Kind::Enum | Kind::Typename => return Some(true),
            Kind::Identifier if self.at_type_of() => return Some(true),
            // After an error, reading the type again reports it.
            Kind::Identifier if self.at_template_name() => {
                self.attempt(Self::template_name)
                    .is_none_or(|named| named.binding.ty().is_some())
                    && self.kind() != Kind::OpenParen
            }
            Kind::Identifier
                if matches!(
                    self.ahead(1),
                    Kind::Comma | Kind::Greater | Kind::ShiftRight | Kind::Semicolon
                ) =>
            {
                self.type_named(self.peek()).is_some()
            }
            Kind::Vector | Kind::Matrix if self.ahead(1) == Kind::Less => {
                self.attempt(Self::skip_type).is_none() || self.kind() != Kind::OpenParen
            }
            _ => return None,
        };
        self.go_to(start);
        Some(is_type)
    }

    /// The modifiers and type of a declaration, where a matrix takes the majority that is in force.
    pub(super) fn type_spec(&mut self) -> Parsed<TypeSpec> {
        let vulkan = self.take_vulkan()?;
        let mut spec = self.written_type()?;
        spec.vulkan = vulkan;
        if self.is_dxc() {
            // A typedef may bring a buffer, and one among the arguments of a template is none.
            self.templated_buffer = spec.buffer;
        }
        // A pragma that follows the type's last token is too late for it.
        self.obey_pragmas_up_to(self.at - 1);
        Ok(spec.or_majority(self.default_majority))
    }

    /// Modifiers and a type, with only the majority that a keyword or a typedef gives it.
    #[inline]
    pub(super) fn written_type(&mut self) -> Parsed<TypeSpec> {
        let mut spec = if self.at_modifier() {
            self.prefixed_type()?
        } else {
            self.base_type()?
        };
        if self.kind() == Kind::Modifier && self.is_dxc() {
            spec.modifiers |= self.trailing_modifiers();
        }
        Ok(spec)
    }

    fn prefixed_type(&mut self) -> Parsed<TypeSpec> {
        let span = self.span();
        let mut prefix = Prefix::default();
        while self.at_modifier() {
            let word = self.take();
            let may_repeat = prefix.modifiers - Modifiers::IN - Modifiers::OUT;
            let is_repeated = match self.meaning(word) {
                Meaning::Modifier(modifier) => may_repeat.intersects(modifier),
                Meaning::Majority(majority) => prefix.majority == Some(majority),
                _ => false,
            };
            let is_allowed = prefix.add(self.meaning(word)) || (is_repeated && self.is_dxc());
            if !is_allowed {
                let text = self.text(word);
                let message = format!("'{text}' repeats or contradicts an earlier modifier");
                self.error(word.span, Diag::ConflictingModifiers, message);
            }
        }
        let mut spec = self.base_type()?;
        spec.modifiers |= prefix.modifiers;
        if let Some(majority) = prefix.majority {
            self.apply_majority(&mut spec, majority, span);
        }
        if prefix.norm != Norm::None {
            if !spec.ty.numeric().is_some_and(|ty| ty.scalar.is_float()) {
                let message = "only a floating-point type can be unorm or snorm";
                self.error(span, Diag::InvalidTypeModifier, message);
            }
            spec.norm = prefix.norm;
        }
        Ok(spec)
    }

    /// Obeys `row_major` or `column_major`.
    fn apply_majority(&mut self, spec: &mut TypeSpec, majority: Majority, span: Span) {
        match majority.apply(spec.ty) {
            Some(ty) if ty == spec.ty || !spec.has_majority => {
                spec.ty = ty;
                spec.has_majority = true;
            }
            Some(_) => {
                let message = "a matrix cannot be both row_major and column_major";
                self.error(span, Diag::ConflictingModifiers, message);
            }
            None if spec.ty == TypeId::ERROR => {}
            None => {
                let message = "only a matrix can be row_major or column_major";
                self.error(span, Diag::MajorityOnNonMatrix, message);
            }
        }
    }

    /// A type without modifiers.
    #[inline]
    pub(super) fn base_type(&mut self) -> Parsed<TypeSpec> {
        if self.is_dxc() {
            self.eat(Kind::Typename);
            self.prepare_name();
            if self.at_template_name() {
                return self.instance_type();
            }
        }
        if self.kind() == Kind::Identifier
            && !self.at_buffer_keyword()
            && let Some(spec) = self.type_named(self.peek())
        {
            self.take();
            return Ok(spec);
        }
        self.keyword_type()
    }

    /// A type whose name has template arguments.
    #[inline(never)]
    fn instance_type(&mut self) -> Parsed<TypeSpec> {
        let named = self.template_name()?;
        if let Binding::Type(spec) = named.binding {
            return Ok(spec);
        }
        let message = format!("'{}' is not a type", self.text(named.token));
        Err(self.error(named.token.span, Diag::Syntax, message))
    }

    /// A type that starts with a keyword.
    #[inline(never)]
    fn keyword_type(&mut self) -> Parsed<TypeSpec> {
        let token = self.peek();
        let ty = match (token.kind, self.meaning(token)) {
            (_, Meaning::Buffer(kind)) if self.at_buffer_keyword() => {
                return self.buffer_type(kind);
            }
            (Kind::ObjectType, Meaning::Object(word)) => return self.object_type(word),
            (Kind::Void, _) => {
                self.take();
                TypeId::VOID
            }
            (Kind::StringType, _) if !self.is_dxc() || self.text(token) == "string" => {
                self.take();
                TypeId::STRING
            }
            (Kind::Vector, _) => self.nested(Self::vector_type)?,
            (Kind::Matrix, _) => self.nested(Self::matrix_type)?,
            (Kind::Enum, _) => self.nested(Self::enumeration)?,
            (Kind::Unsigned, _) => self.nested(Self::unsigned_type)?,
            (Kind::Struct | Kind::Class | Kind::Interface, _) => self.nested(Self::structure)?,
            (Kind::Identifier, _) if let Some(word) = self.at_predefined() => {
                self.nested(|parser| parser.predefined_type(word))?
            }
            (Kind::Identifier, _) if self.at_type_of() => self.nested(Self::type_of)?,
            (Kind::Identifier, _) if self.at_vulkan_type() => return self.vulkan_type(),
            (Kind::Identifier, _) => {
                let message = self.not_a_type(token);
                let reported = self.error(token.span, Diag::Syntax, message);
                let checker = &mut self.checker;
                advice::near_name(&mut checker.builder, &checker.scopes, token, Wanted::Type);
                if self.ahead(1) != Kind::Identifier {
                    return Err(reported);
                }
                // The name that follows is declared all the same, so its uses are no errors.
                self.take();
                TypeId::ERROR
            }
            _ => return Err(self.unexpected("a type")),
        };
        Ok(TypeSpec::plain(ty))
    }

    fn unsigned_type(&mut self) -> Parsed<TypeId> {
        let span = self.take().span;
        let ty = self.base_type()?.ty;
        Ok(match ty.numeric().map(|numeric| numeric.scalar) {
            Some(scalar @ (Scalar::Int16 | Scalar::Int | Scalar::Int64)) => {
                ty.with_scalar(Scalar::unsigned(scalar.width()))
            }
            Some(scalar) if scalar.is_unsigned() && self.options().dialect.is_dxc() => ty,
            Some(Scalar::Min16Int) => ty.with_scalar(Scalar::Min16Uint),
            _ => {
                let message = format!("'{}' cannot be unsigned", self.builder().types().name(ty));
                self.error(span, Diag::InvalidTypeModifier, message);
                ty
            }
        })
    }

    fn vector_type(&mut self) -> Parsed<TypeId> {
        let (scalar, [columns]) = self.numeric_template(&VECTOR_FAULTS)?;
        Ok(TypeId::vector(scalar, columns))
    }

    fn matrix_type(&mut self) -> Parsed<TypeId> {
        let (scalar, [rows, columns]) = self.numeric_template(&MATRIX_FAULTS)?;
        Ok(TypeId::matrix(scalar, rows, columns))
    }

    /// The arguments of `vector<float, 3>` or `matrix<float, 2, 3>`. Either word alone has floats,
    /// and sizes of 4.
    fn numeric_template<const SIZES: usize>(
        &mut self,
        faults: &TemplateFaults,
    ) -> Parsed<(Scalar, [u8; SIZES])> {
        let mut scalar = Scalar::Float;
        let mut sizes = [4; SIZES];
        self.take();
        if !self.eat(Kind::Less) {
            return Ok((scalar, sizes));
        }
        if self.is_dxc() && matches!(self.kind(), Kind::Greater | Kind::ShiftRight) {
            return self.close_angle().map(|()| (scalar, sizes));
        }
        let span = self.span();
        match self.element_type()?.ty.numeric() {
            Some(numeric) if numeric.form == Form::Scalar => scalar = numeric.scalar,
            _ => {
                self.error(span, faults.not_scalar, "the components must be scalars");
            }
        }
        for size in &mut sizes {
            if self.is_dxc() && self.kind() != Kind::Comma {
                break;
            }
            self.expect(Kind::Comma)?;
            let expr = self.angled_expression()?;
            let message = "a size must be a constant from 1 to 4";
            match self.builder().integer_value(expr) {
                Some(value @ 1..=4) => *size = value as u8,
                Some(_) => self.refuse(expr, span, faults.size_out_of_range, message),
                None => self.refuse(expr, span, faults.size_not_constant, message),
            }
        }
        self.close_angle()?;
        Ok((scalar, sizes))
    }

    /// The type between angle brackets, which has no modifier but `unorm` or `snorm`.
    ///
    /// For FXC it declares nothing, so the matrix of `StructuredBuffer<float4x4>` stays column-major under
    /// `/Zpr` and `#pragma pack_matrix`.
    pub(super) fn element_type(&mut self) -> Parsed<TypeSpec> {
        if self.is_dxc() {
            let spec = self.type_name()?.or_majority(self.default_majority);
            self.complete(spec.ty);
            return Ok(TypeSpec {
                modifiers: Modifiers::empty(),
                ..spec
            });
        }
        if self.kind() == Kind::Modifier && !matches!(self.meaning(self.peek()), Meaning::Norm(_)) {
            return Err(self.unexpected("a type"));
        }
        self.written_type()
    }

    /// `ConstantBuffer<T>` or `TextureBuffer<T>`. It gives `T`, and the declaration makes a buffer.
    fn buffer_type(&mut self, kind: BufferKind) -> Parsed<TypeSpec> {
        let keyword = self.take();
        self.expect(Kind::Less)?;
        let element = self.nested(Self::element_type)?;
        self.close_angle()?;
        let text = self.text(keyword);
        build::check_buffer_element(self.builder(), text, element.ty, keyword.span);
        self.templated_buffer = Some(kind);
        Ok(TypeSpec {
            buffer: Some(kind),
            ..element
        })
    }

    pub(super) fn object_type(&mut self, word: ObjectWord) -> Parsed<TypeSpec> {
        let name = self.take();
        if self.kind() == Kind::Less && self.ahead(1) == Kind::Greater && self.is_dxc() {
            self.seek(self.at + 2);
        }
        let has_element = match word {
            ObjectWord::View(Shape::Raw, _) | ObjectWord::LegacyTexture(Shape::None) => false,
            ObjectWord::View(shape, access) => {
                let is_optional = access == Access::Read
                    && shape != Shape::Structured
                    && !shape.is_multisampled();
                !is_optional || self.kind() == Kind::Less
            }
            ObjectWord::LegacyTexture(_) => self.kind() == Kind::Less && !self.is_dxc(),
            ObjectWord::InputPatch | ObjectWord::OutputPatch | ObjectWord::Stream(_) => true,
            ObjectWord::Sampler(_) | ObjectWord::ComparisonSampler | ObjectWord::Effect(_) => false,
        };
        if !has_element {
            let text = self.text(name);
            let ty = build::plain_object(self.builder(), word, text, name.span);
            return Ok(TypeSpec::plain(ty));
        }
        let may_have_count = match word {
            ObjectWord::View(shape, _) => shape.is_multisampled(),
            _ => matches!(word, ObjectWord::InputPatch | ObjectWord::OutputPatch),
        };
        self.expect(Kind::Less)?;
        let mut element = self.nested(Self::element_type)?;
        // In DXIL only `-Zpr` decides the order of an element that is a matrix.
        let options = self.options();
        if self.is_dxc()
            && !options.is_for_spirv
            && matches!(word, ObjectWord::View(Shape::Structured, _))
            && let Some(ty) = options
                .majority()
                .unwrap_or(Majority::Column)
                .apply(element.ty)
        {
            element.ty = ty;
        }
        let mut count = 0;
        if may_have_count && self.eat(Kind::Comma) {
            count = self.template_count()?;
        }
        self.close_angle()?;
        let ty = build::object(self.builder(), word, element, count, name.span);
        Ok(TypeSpec {
            alias: element.alias,
            ..TypeSpec::plain(ty)
        })
    }

    /// A number of samples or control points.
    fn template_count(&mut self) -> Parsed<u32> {
        let expr = self.angled_expression()?;
        // In DXC's dialect 0 is the default number of samples.
        let least = u32::from(!self.is_dxc());
        if let Some(Ok(count)) = self.builder().integer_value(expr).map(u32::try_from)
            && count >= least
        {
            return Ok(count);
        }
        let span = self.builder().span(expr);
        let message = "this count must be a constant above 0";
        self.refuse(expr, span, Diag::InvalidCount, message);
        Ok(1)
    }
}
