//! Types: modifiers, built-in and template types, and array dimensions.

use hlslc_common::Diag;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Access, Form, Modifiers, Norm, Scalar, Type, TypeId};
use smallvec::SmallVec;

use super::{Parsed, Parser};
use crate::check::{Binding, INVALID, Majority, Model, TypeSpec};
use crate::token::{Kind, Token};
use crate::words::{Meaning, ObjectWord};

/// The keywords in front of a type.
#[derive(Default)]
struct Prefix {
    modifiers: Modifiers,
    majority: Option<Majority>,
    norm: Norm,
}

impl Parser<'_> {
    /// Whether the word here is a modifier. Some are so only in front of another word.
    #[inline]
    pub(super) fn at_modifier(&self) -> bool {
        let token = self.peek();
        match token.kind {
            Kind::Modifier => true,
            Kind::Identifier => {
                matches!(
                    self.checker.symbols.meaning(token.symbol),
                    Meaning::Modifier(_)
                ) && self.ahead(1).is_word()
                    && !matches!(self.checker.lookup(token), Some(Binding::Type(_)))
            }
            _ => false,
        }
    }

    #[inline]
    pub(super) fn is_buffer_keyword(&self, token: Token) -> bool {
        self.checker.options.model == Model::FiveOne
            && matches!(
                self.checker.symbols.meaning(token.symbol),
                Meaning::Buffer(_)
            )
    }

    /// Whether a type starts here, other than that of a constructor.
    #[inline]
    pub(super) fn at_type(&mut self) -> bool {
        use Kind::*;
        let token = self.peek();
        match token.kind {
            Identifier => {
                (self.ahead(1).is_word()
                    || matches!(self.ahead(1), OpenBracket | CloseParen | Less))
                    && (self.checker.type_named(token).is_some()
                        || self.at_modifier()
                        || self.is_buffer_keyword(token))
            }
            Vector | Matrix if self.ahead(1) == Less => {
                let rest = &self.tokens[self.at..];
                let close = rest.iter().take(64).position(|token| token.kind == Greater);
                close.is_none_or(|close| rest[close + 1].kind != OpenParen)
            }
            Vector | Matrix => self.ahead(1) != OpenParen,
            Modifier | Unsigned | ObjectType | Struct | Class | Interface | StringType | Void => {
                true
            }
            _ => false,
        }
    }

    fn prefix(&mut self) -> Prefix {
        let mut prefix = Prefix::default();
        while self.at_modifier() {
            let token = self.take();
            let meaning = self.checker.symbols.meaning(token.symbol);
            let repeated = match meaning {
                Meaning::Modifier(modifier) => {
                    let repeated = prefix.modifiers.intersects(modifier);
                    prefix.modifiers |= modifier;
                    repeated
                }
                Meaning::RowMajor => prefix.majority.replace(Majority::Row).is_some(),
                Meaning::ColumnMajor => prefix.majority.replace(Majority::Column).is_some(),
                _ => {
                    std::mem::replace(
                        &mut prefix.norm,
                        if meaning == Meaning::Unorm {
                            Norm::Unorm
                        } else {
                            Norm::Snorm
                        },
                    ) != Norm::None
                }
            };
            let interpolates = Modifiers::LINEAR | Modifiers::CENTROID | Modifiers::NOPERSPECTIVE;
            if repeated
                || (prefix.modifiers.contains(Modifiers::NOINTERPOLATION)
                    && prefix.modifiers.intersects(interpolates))
            {
                self.checker.error(
                    token.span,
                    Diag::ConflictingModifiers,
                    format!(
                        "'{}' repeats or contradicts an earlier modifier",
                        self.text(token)
                    ),
                );
            }
        }
        prefix
    }

    /// The modifiers and type of a declaration, where a matrix takes the majority that is in force.
    pub(super) fn type_spec(&mut self) -> Parsed<TypeSpec> {
        let spec = self.written_type()?;
        // A pragma that follows the type's last token is too late for it.
        self.obey_pragmas_up_to(self.at - 1);
        Ok(spec.or_majority(self.checker.majority))
    }

    /// Modifiers and a type, with only the majority that a keyword or a typedef gives it.
    fn written_type(&mut self) -> Parsed<TypeSpec> {
        let span = self.span();
        let prefix = if self.at_modifier() {
            self.prefix()
        } else {
            Prefix::default()
        };
        let mut spec = self.base_type()?;
        spec.modifiers |= prefix.modifiers;
        if let Some(majority) = prefix.majority {
            match majority.apply(spec.ty) {
                Some(ty) if ty == spec.ty || !spec.majority_fixed => {
                    (spec.ty, spec.majority_fixed) = (ty, true)
                }
                Some(_) => {
                    _ = self.checker.error(
                        span,
                        Diag::ConflictingModifiers,
                        "a matrix cannot be both row_major and column_major",
                    )
                }
                None if spec.ty == TypeId::ERROR => {}
                None => {
                    _ = self.checker.error(
                        span,
                        Diag::MajorityOnNonMatrix,
                        "only a matrix can be row_major or column_major",
                    )
                }
            }
        }
        if prefix.norm != Norm::None {
            if !spec
                .ty
                .numeric()
                .is_some_and(|numeric| numeric.scalar.is_float())
            {
                self.checker.error(
                    span,
                    Diag::InvalidTypeModifier,
                    "only a floating-point type can be unorm or snorm",
                );
            }
            spec.norm = prefix.norm;
        }
        Ok(spec)
    }

    /// The type between angle brackets, which has no modifier but `unorm` or `snorm`. It declares nothing, so the
    /// matrix of `StructuredBuffer<float4x4>` stays column-major under `/Zpr` and `#pragma pack_matrix`.
    fn element_type(&mut self) -> Parsed<TypeSpec> {
        if self.kind() == Kind::Modifier
            && !matches!(
                self.checker.symbols.meaning(self.peek().symbol),
                Meaning::Unorm | Meaning::Snorm
            )
        {
            return Err(self.unexpected("a type"));
        }
        self.written_type()
    }

    #[inline]
    pub(super) fn base_type(&mut self) -> Parsed<TypeSpec> {
        if self.kind() == Kind::Identifier
            && !self.is_buffer_keyword(self.peek())
            && let Some(spec) = self.checker.type_named(self.peek())
        {
            self.take();
            return Ok(spec);
        }
        self.unnamed_type()
    }

    #[inline(never)]
    fn unnamed_type(&mut self) -> Parsed<TypeSpec> {
        let token = self.peek();
        let ty = match (token.kind, self.checker.symbols.meaning(token.symbol)) {
            (Kind::Identifier, Meaning::Buffer(kind)) if self.is_buffer_keyword(token) => {
                self.take();
                let element = self.template_arguments(false)?.0;
                if !matches!(
                    self.checker.module.ty(element.ty),
                    Type::Struct(_) | Type::Error
                ) {
                    self.checker.error(
                        token.span,
                        Diag::ElementNotStruct,
                        format!("the element of a '{}' must be a struct", self.text(token)),
                    );
                } else if self.checker.module.components(element.ty) == 0 {
                    self.checker.error(
                        token.span,
                        Diag::NonNumericType,
                        "an element needs at least one component",
                    );
                }
                self.templated_buffer = Some(kind);
                return Ok(element);
            }
            (Kind::Identifier, _) => {
                let message = format!("'{}' is not a type", self.text(token));
                return Err(self
                    .checker
                    .diagnostics
                    .error(token.span, Diag::Syntax, message));
            }
            (Kind::Void | Kind::StringType, _) => {
                if self.take().kind == Kind::Void {
                    TypeId::VOID
                } else {
                    TypeId::STRING
                }
            }
            (Kind::Vector | Kind::Matrix, _) => self.nested(Self::numeric_template)?,
            (Kind::Unsigned, _) => self.nested(Self::unsigned)?,
            (Kind::ObjectType, Meaning::Object(word)) => return self.object(word),
            (Kind::Struct | Kind::Class | Kind::Interface, _) => self.nested(Self::structure)?,
            (Kind::OpenBracket, _) if self.ahead(1) == Kind::OpenBracket => {
                return Err(self.double_brackets());
            }
            _ => return Err(self.unexpected("a type")),
        };
        Ok(TypeSpec::plain(ty))
    }

    fn unsigned(&mut self) -> Parsed<TypeId> {
        let span = self.take().span;
        let ty = self.base_type()?.ty;
        Ok(match ty.numeric().map(|numeric| numeric.scalar) {
            Some(Scalar::Int) => ty.with_scalar(Scalar::Uint),
            Some(Scalar::Min16Int) => ty.with_scalar(Scalar::Min16Uint),
            _ => {
                self.checker.error(
                    span,
                    Diag::InvalidTypeModifier,
                    format!("'{}' cannot be unsigned", self.checker.type_name(ty)),
                );
                ty
            }
        })
    }

    /// `vector<float, 3>`, `matrix<float, 2, 3>`, or either word alone.
    fn numeric_template(&mut self) -> Parsed<TypeId> {
        let is_matrix = self.take().kind == Kind::Matrix;
        let (mut scalar, mut sizes) = (Scalar::Float, [4; 2]);
        if self.eat(Kind::Less) {
            let span = self.span();
            match self.element_type()?.ty.numeric() {
                Some(numeric) if numeric.form == Form::Scalar => scalar = numeric.scalar,
                _ => {
                    _ = self.checker.error(
                        span,
                        if is_matrix {
                            Diag::MatrixOfNonScalar
                        } else {
                            Diag::VectorOfNonScalar
                        },
                        "the components must be scalars",
                    )
                }
            }
            for size in &mut sizes[..1 + usize::from(is_matrix)] {
                self.expect(Kind::Comma)?;
                let expr = self.angled_expression()?;
                match self.checker.integer_value(expr) {
                    Some(value @ 1..=4) => *size = value as u8,
                    value => {
                        let code = match (value, is_matrix) {
                            (Some(_), false) => Diag::VectorSizeOutOfRange,
                            (Some(_), true) => Diag::MatrixSizeOutOfRange,
                            (None, false) => Diag::VectorSizeNotConstant,
                            (None, true) => Diag::MatrixSizeNotConstant,
                        };
                        self.refuse(expr, span, code, "a size must be a constant from 1 to 4");
                    }
                }
            }
            self.expect(Kind::Greater)?;
        }
        Ok(if is_matrix {
            TypeId::matrix(scalar, sizes[0], sizes[1])
        } else {
            TypeId::vector(scalar, sizes[0])
        })
    }

    fn object(&mut self, word: ObjectWord) -> Parsed<TypeSpec> {
        let name = self.take();
        let (templated, counted) = match word {
            ObjectWord::View(Shape::Raw, _) => (false, false),
            ObjectWord::View(shape, access) => {
                let has_default = access == Access::Read
                    && shape != Shape::Structured
                    && !shape.is_multisampled();
                (
                    !has_default || self.kind() == Kind::Less,
                    shape.is_multisampled(),
                )
            }
            ObjectWord::LegacyTexture(shape) => {
                (shape != Shape::None && self.kind() == Kind::Less, false)
            }
            ObjectWord::InputPatch | ObjectWord::OutputPatch => (true, true),
            ObjectWord::Stream(_) => (true, false),
            _ => (false, false),
        };
        if !templated {
            return Ok(TypeSpec::plain(self.checker.plain_object(word, name)));
        }
        let (element, count) = self.template_arguments(counted)?;
        let ty = self.checker.object_type(word, element, count, name.span);
        Ok(TypeSpec {
            alias: element.alias,
            ..TypeSpec::plain(ty)
        })
    }

    /// `<type>`, or if `counted` perhaps `<type, count>`.
    fn template_arguments(&mut self, counted: bool) -> Parsed<(TypeSpec, u32)> {
        self.expect(Kind::Less)?;
        let element = self.nested(Self::element_type)?;
        let mut count = 0;
        if counted && self.eat(Kind::Comma) {
            let expr = self.angled_expression()?;
            match self.checker.integer_value(expr).map(u32::try_from) {
                Some(Ok(value @ 1..)) => count = value,
                _ if expr == INVALID => count = 1,
                _ => {
                    _ = self.checker.error(
                        self.checker.span(expr),
                        Diag::TypeMismatch,
                        "this count must be a constant above 0",
                    )
                }
            }
        }
        self.expect(Kind::Greater)?;
        Ok((element, count))
    }

    /// Any number of `[length]`. It also says whether the first was `[]`, which the type then leaves out.
    #[inline]
    pub(super) fn dimensions(&mut self, element: TypeId) -> Parsed<(TypeId, bool)> {
        if self.kind() == Kind::OpenBracket {
            self.some_dimensions(element)
        } else {
            Ok((element, false))
        }
    }

    fn some_dimensions(&mut self, mut ty: TypeId) -> Parsed<(TypeId, bool)> {
        let span = self.span();
        let mut implicit = false;
        let mut lengths = SmallVec::<[u32; 4]>::new();
        while self.eat(Kind::OpenBracket) {
            let is_first = !implicit && lengths.is_empty();
            if self.kind() != Kind::CloseBracket {
                let expr = self.assignment()?;
                let place = self.checker.span(expr);
                match self.checker.integer_value(expr) {
                    Some(0) if is_first && self.checker.is_descriptor(ty) => implicit = true,
                    Some(length @ 1..) => lengths.push(length.try_into().unwrap_or(u32::MAX)),
                    Some(_) => self.refuse(
                        expr,
                        place,
                        Diag::ArrayLengthOutOfRange,
                        "an array needs at least one element",
                    ),
                    None => self.refuse(
                        expr,
                        place,
                        Diag::ArrayLengthNotConstant,
                        "the length of an array must be a constant scalar",
                    ),
                }
            } else if is_first {
                implicit = true;
            } else {
                self.checker.error(
                    self.span(),
                    Diag::MissingInnerArrayLength,
                    "only the first dimension of an array can be left out",
                );
            }
            self.expect(Kind::CloseBracket)?;
        }
        if lengths.is_empty() && !implicit {
            ty = TypeId::ERROR;
        }
        for &length in lengths.iter().rev() {
            ty = self.checker.array_type(ty, length, span);
        }
        Ok((ty, implicit))
    }
}
