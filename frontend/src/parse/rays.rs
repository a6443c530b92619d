//! The syntax of ray tracing: `RayQuery<flags>`, the qualifiers of payloads, and subobjects.

use hlslc_common::data_type::FieldAccess;
use hlslc_common::library::{Subobject, SubobjectKind};
use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Reported, Span};
use hlslc_hir::{Access, ExprId, ExprKind, Object, Type, TypeId};

use super::{Parsed, Parser};
use crate::check::predefined::Predefined;
use crate::check::types::{TypeSpec, build};
use crate::check::{INVALID, Model};
use crate::token::Kind;
use crate::words::{Meaning, ObjectWord};

/// What a stage's name means in `read(...)`, and in `write(...)`.
const PAYLOAD_STAGES: [(&str, [FieldAccess; 2]); 4] = {
    use FieldAccess as A;
    [
        ("caller", [A::CALLER_READS, A::CALLER_WRITES]),
        ("closesthit", [A::CLOSEST_HIT_READS, A::CLOSEST_HIT_WRITES]),
        ("miss", [A::MISS_READS, A::MISS_WRITES]),
        ("anyhit", [A::ANY_HIT_READS, A::ANY_HIT_WRITES]),
    ]
};

impl Parser<'_> {
    /// What the next word stands for, if DXC declares it and the source does not.
    #[inline]
    pub(super) fn at_predefined(&self) -> Option<Predefined> {
        let token = self.peek();
        if token.kind == Kind::Identifier
            && let Meaning::Predefined(word) = self.meaning(token)
            && self.checker.scopes.lookup(token).is_none()
        {
            return Some(word);
        }
        None
    }

    /// Whether a type starts here that [`Self::predefined_type`] reads or refuses.
    #[inline]
    pub(super) fn at_predefined_type(&self) -> bool {
        self.at_predefined()
            .is_some_and(|word| !matches!(word, Predefined::Constant(_)))
    }

    /// A predefined type that its name alone does not give.
    pub(super) fn predefined_type(&mut self, word: Predefined) -> Parsed<TypeId> {
        let name = self.peek();
        let text = self.text(name);
        let message = match word {
            _ if !self.options().dialect.is_dxc() => {
                format!("'{text}' is not a type before shader model 6")
            }
            Predefined::RayQuery => return self.ray_query_type(),
            Predefined::MultisampledUav(shape) => {
                return Ok(self
                    .object_type(ObjectWord::View(shape, Access::ReadWrite))?
                    .ty);
            }
            Predefined::FeedbackTexture(shape) => return self.feedback_texture_type(shape),
            Predefined::Node => return Err(self.refuse_work_graph(name.span)),
            Predefined::Subobject(_) => format!("only a global variable can be a '{text}'"),
            _ => format!("'{text}' is not a type"),
        };
        Err(self.error(name.span, Diag::Syntax, message))
    }

    #[cold]
    pub(super) fn refuse_work_graph(&mut self, span: Span) -> Reported {
        self.error(span, Diag::Unsupported, "work graphs are not supported")
    }

    fn ray_query_type(&mut self) -> Parsed<TypeId> {
        let span = self.take().span;
        self.expect(Kind::Less)?;
        let flags = self.query_flags()?;
        if self.eat(Kind::Comma) && self.query_flags()? != 0 {
            let message = "opacity micromaps are of shader model 6.9, and are not supported";
            self.error(span, Diag::Unsupported, message);
        }
        self.close_angle()?;
        let query = Type::Object(Object::RayQuery { flags });
        Ok(self.builder().module.intern(query))
    }

    fn feedback_texture_type(&mut self, shape: Shape) -> Parsed<TypeId> {
        const WRONG_KIND: &str =
            "the kind of feedback is SAMPLER_FEEDBACK_MIN_MIP or SAMPLER_FEEDBACK_MIP_REGION_USED";
        let span = self.take().span;
        self.expect(Kind::Less)?;
        let kind = self.angled_expression()?;
        let access = match self.constant_word(kind, WRONG_KIND) {
            0 => Access::MinMipFeedback,
            1 => Access::MipRegionFeedback,
            _ => return Err(self.error(span, Diag::InvalidElement, WRONG_KIND)),
        };
        self.close_angle()?;
        let word = ObjectWord::View(shape, access);
        let element = TypeSpec::plain(TypeId::UINT);
        Ok(build::object(self.builder(), word, element, 0, span))
    }

    fn query_flags(&mut self) -> Parsed<u32> {
        let expr = self.angled_expression()?;
        Ok(self.constant_word(expr, "the flags of a ray query must be a constant"))
    }

    /// The value of `expr`, which is reported with `message` if it is no constant integer.
    fn constant_word(&mut self, expr: ExprId, message: &str) -> u32 {
        let value = self.builder().integer_value(expr);
        if value.is_none() {
            let span = self.builder().span(expr);
            self.refuse(expr, span, Diag::NotConstant, message);
        }
        value.unwrap_or(0) as u32
    }

    /// Passes over the `[raypayload]` after the keyword `struct`. The qualifiers say all that it does.
    pub(super) fn struct_attributes(&mut self) -> Parsed {
        while self.options().model >= Model::Six(0)
            && self.kind() == Kind::OpenBracket
            && self.ahead(1) == Kind::Identifier
        {
            self.take();
            let name = self.take();
            self.expect(Kind::CloseBracket)?;
            if !self.text(name).eq_ignore_ascii_case("raypayload") {
                let message = format!("a struct has no attribute '{}'", self.text(name));
                self.error(name.span, Diag::InvalidAttribute, message);
            }
        }
        Ok(())
    }

    /// Whether `read(...)` or `write(...)` follows.
    pub(super) fn at_payload_qualifier(&self) -> bool {
        self.ahead(1) == Kind::OpenParen
            && self.options().dialect.is_dxc()
            && matches!(self.text(self.peek()), "read" | "write")
    }

    pub(super) fn payload_qualifier(&mut self) -> Parsed<FieldAccess> {
        let keyword = self.take();
        let column = usize::from(self.text(keyword) == "write");
        self.expect(Kind::OpenParen)?;
        let mut access = FieldAccess::empty();
        while !self.eat(Kind::CloseParen) {
            if !access.is_empty() {
                self.expect(Kind::Comma)?;
            }
            let token = self.peek();
            let mut stages = PAYLOAD_STAGES.iter();
            let found = stages
                .find(|(name, _)| token.kind == Kind::Identifier && *name == self.text(token));
            let Some((_, meanings)) = found else {
                return Err(self.unexpected("'caller', 'closesthit', 'miss' or 'anyhit'"));
            };
            self.take();
            access |= meanings[column];
        }
        Ok(access)
    }

    /// `TriangleHitGroup name = { "a", "b" };` and its kin.
    pub(super) fn subobject(&mut self, kind: SubobjectKind) -> Parsed {
        let keyword = self.take();
        let name = self.identifier()?;
        self.expect(Kind::Assign)?;
        let items = self.list()?;
        self.expect(Kind::Semicolon)?;
        let mut subobject = Subobject {
            kind,
            name: self.text(name).into(),
            span: name.span,
            ..Subobject::default()
        };
        let (strings, numbers) = kind.contents();
        if items.len() != strings + numbers {
            let message = format!(
                "a '{}' has {} values",
                self.text(keyword),
                strings + numbers
            );
            self.error(name.span, Diag::InvalidCount, message);
        }
        for item in items {
            if strings == 0 {
                let number = self.constant_word(item, "this must be a constant integer");
                subobject.numbers.push(number);
            } else {
                subobject.strings.push(self.constant_text(item));
            }
        }
        let subobjects = &self.checker.builder.module.subobjects;
        self.budget.spend(subobjects.len());
        if subobjects.iter().any(|other| other.name == subobject.name) {
            let message = format!("'{}' is already defined", subobject.name);
            self.error(name.span, Diag::Redefinition, message);
        }
        self.builder().module.subobjects.push(subobject);
        Ok(())
    }

    /// The text of a string, or of the one that a variable starts as.
    fn constant_text(&mut self, expr: ExprId) -> String {
        let module = &self.checker.builder.module;
        let value = match module[expr].kind {
            ExprKind::Variable(id) => module[id].initialiser.unwrap_or(INVALID),
            _ => expr,
        };
        if let Some(text) = module.string(value) {
            return text.into();
        }
        let span = module[expr].span;
        self.refuse(expr, span, Diag::NotConstant, "this must be a string");
        String::new()
    }
}
