//! Attributes in double brackets, as in `[[vk::binding(0, 1), vk::counter_binding(2)]]`.
//!
//! They may stand before a declaration, among those in single brackets, or after its name. Those
//! that have been read wait in the parser until a declaration takes them. `check::vulkan` sees that
//! they suit it.

use hlslc_common::vulkan::{Attributes, BuiltIn, FragmentModes, InlineBuffer};
use hlslc_common::{Diag, Span};
use hlslc_hir::{BufferKind, ExprId, Modifiers, VulkanId};
use strum::VariantNames;

use super::{Parsed, Parser};
use crate::check::Arguments;
use crate::check::declare::{Declarator, Site};
use crate::check::statement::attribute_argument;
use crate::token::Kind;

/// The attributes that are known, by the arguments that they take.
#[derive(Clone, Copy)]
enum Form {
    Word(fn(&mut Attributes)),
    Mode(FragmentModes),
    InlineBuffer(InlineBuffer),
    Number(fn(&mut Attributes) -> &mut Option<u32>),
    /// One number or two.
    Binding,
    BuiltIn,
    ImageFormat,
}

impl Form {
    /// The form of `vk::name`.
    fn of(name: &str) -> Option<Self> {
        Some(match name {
            "location" => Self::Number(|it| &mut it.location),
            "index" => Self::Number(|it| &mut it.index),
            "offset" => Self::Number(|it| &mut it.offset),
            "counter_binding" => Self::Number(|it| &mut it.counter_binding),
            "constant_id" => Self::Number(|it| &mut it.constant_id),
            "input_attachment_index" => Self::Number(|it| &mut it.input_attachment_index),
            "binding" => Self::Binding,
            "builtin" => Self::BuiltIn,
            "image_format" => Self::ImageFormat,
            "combinedImageSampler" => Self::Word(|it| it.combined_image_sampler = true),
            "aliased_pointer" => Self::Word(|it| it.aliased_pointer = true),
            _ if name.contains(char::is_uppercase) => return None,
            _ => match name.parse() {
                Ok(buffer) => Self::InlineBuffer(buffer),
                Err(_) => Self::Mode(FragmentModes::from_name(&name.to_uppercase())?),
            },
        })
    }
}

impl Parser<'_> {
    #[inline]
    pub(super) fn at_double_brackets(&self) -> bool {
        self.kind() == Kind::OpenBracket && self.ahead(1) == Kind::OpenBracket
    }

    /// Reads any number of `[[...]]`, for the declaration that follows.
    #[inline]
    pub(super) fn double_brackets(&mut self) -> Parsed {
        while self.at_double_brackets() {
            self.attribute_list()?;
        }
        Ok(())
    }

    /// Reads any number of `[[...]]`, and gives all the attributes that wait for a declaration.
    #[inline]
    pub(super) fn take_vulkan(&mut self) -> Parsed<Option<VulkanId>> {
        self.double_brackets()?;
        Ok(self.waiting_vulkan.take())
    }

    /// Reads the attributes in front of a global declaration, and sees that it can have any.
    pub(super) fn leading_vulkan(&mut self) -> Parsed {
        self.double_brackets()?;
        if matches!(
            self.kind(),
            Kind::Typedef | Kind::Namespace | Kind::Semicolon
        ) {
            self.refuse_waiting_vulkan();
        }
        Ok(())
    }

    /// Reads any attributes after a name. The other names of its declaration do not get them.
    #[inline]
    pub(super) fn trailing_vulkan(&mut self, declarator: &mut Declarator) -> Parsed {
        if self.at_double_brackets() {
            self.waiting_vulkan = declarator.vulkan;
            declarator.vulkan = self.take_vulkan()?;
        }
        Ok(())
    }

    /// Push constants and specialisation constants are not in `$Globals`, so each gets a buffer
    /// as a `ConstantBuffer<T>` does.
    #[inline]
    pub(super) fn implied_buffer(&self, declarator: &Declarator, site: Site) -> Option<BufferKind> {
        let attributes = self.checker.builder.module.vulkan(Some(declarator.vulkan?));
        let is_apart = attributes.inline_buffer == Some(InlineBuffer::PushConstant)
            || attributes.constant_id.is_some();
        let is_uniform = !declarator
            .modifiers
            .intersects(Modifiers::STATIC | Modifiers::GROUPSHARED);
        (is_apart && is_uniform && site == Site::Global(None)).then_some(BufferKind::Constant)
    }

    /// Reports attributes that wait where no declaration follows.
    pub(super) fn refuse_waiting_vulkan(&mut self) {
        if self.waiting_vulkan.take().is_some() {
            let message = "a 'vk' attribute applies only to a variable, a function or a buffer";
            self.error(self.span(), Diag::Vulkan, message);
        }
    }

    #[inline(never)]
    fn attribute_list(&mut self) -> Parsed {
        let options = self.options();
        if !options.is_for_spirv && !options.dialect.is_dxc() {
            let message = "syntax error: attributes in double brackets, such as [[vk::binding]], \
                           need -spirv or shader model 6";
            return Err(self.error(self.span(), Diag::Syntax, message));
        }
        self.seek(self.at + 2);
        loop {
            if !matches!(self.kind(), Kind::Comma | Kind::CloseBracket) {
                self.qualified_attribute()?;
            }
            if !self.eat(Kind::Comma) {
                self.expect(Kind::CloseBracket)?;
                return self.expect(Kind::CloseBracket);
            }
        }
    }

    /// A name, with its namespaces. Spaces around `::` make several tokens of it.
    fn attribute_name(&mut self) -> Parsed<String> {
        let mut name = String::new();
        while !matches!(
            self.kind(),
            Kind::OpenParen | Kind::Comma | Kind::CloseBracket | Kind::End
        ) {
            let token = self.peek();
            let part = token.kind.punctuation().unwrap_or_else(|| self.text(token));
            let is_word = token.kind.is_word() && (name.is_empty() || name.ends_with(':'));
            if !is_word && !part.starts_with(':') {
                break;
            }
            name.push_str(part);
            self.take();
        }
        if name
            .split("::")
            .any(|part| part.is_empty() || part.contains(':'))
        {
            return Err(self.unexpected("the name of an attribute"));
        }
        Ok(name)
    }

    fn qualified_attribute(&mut self) -> Parsed {
        let span = self.span();
        let name = self.attribute_name()?;
        let own_name = name.strip_prefix("vk::").unwrap_or("");
        let is_inline_spirv = own_name.starts_with("ext_");
        let form = Form::of(own_name);
        if !self.options().is_for_spirv && (is_inline_spirv || form.is_some()) {
            let message = format!("the attribute '{name}' is ignored without -spirv");
            return self.ignore_attribute(span, message);
        }
        if is_inline_spirv {
            let message = format!("'{name}' is inline SPIR-V, which is not supported");
            return Err(self.error(span, Diag::Unsupported, message));
        }
        let Some(form) = form else {
            return self
                .ignore_attribute(span, format!("the unknown attribute '{name}' is ignored"));
        };

        let mut arguments = Arguments::new();
        if self.kind() == Kind::OpenParen {
            self.arguments(&mut arguments)?;
        }
        let mut attributes = *self.checker.builder.module.vulkan(self.waiting_vulkan);
        if let Err(wanted) = self.apply(form, &arguments, &mut attributes) {
            let message = format!("the attribute '{name}' takes {wanted}");
            self.error(span, Diag::Vulkan, message);
        }
        let id = self.builder().module.vulkan_attributes.alloc(attributes);
        self.waiting_vulkan = Some(id);
        Ok(())
    }

    /// Warns, and moves past the attribute's arguments, which may be any tokens.
    fn ignore_attribute(&mut self, span: Span, message: String) -> Parsed {
        let report = &mut self.builder().report;
        report.warning(span, Diag::IgnoredAttribute, message);
        let mut depth = u32::from(self.eat(Kind::OpenParen));
        while depth > 0 {
            match self.take().kind {
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                Kind::End => return Err(self.missing(Kind::CloseParen)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds one attribute to `to`. If the arguments are wrong, it says what they should be.
    fn apply(
        &mut self,
        form: Form,
        arguments: &[ExprId],
        to: &mut Attributes,
    ) -> Result<(), String> {
        let text = match *arguments {
            [only] => self.checker.builder.module.string(only).unwrap_or(""),
            _ => "",
        };
        match (form, arguments) {
            (Form::Word(set), []) => set(to),
            (Form::Mode(mode), []) => to.modes |= mode,
            (Form::InlineBuffer(buffer), []) => to.inline_buffer = Some(buffer),
            (Form::Word(_) | Form::Mode(_) | Form::InlineBuffer(_), _) => {
                return Err("no arguments".into());
            }
            (Form::Number(field), &[number]) => *field(to) = Some(self.attribute_number(number)?),
            (Form::Number(_), _) => return Err("one argument".into()),
            (Form::Binding, &[binding] | &[binding, _]) => {
                to.binding = Some(self.attribute_number(binding)?);
                let set = arguments.get(1).map(|&set| self.attribute_number(set));
                to.set = set.transpose()?;
            }
            (Form::Binding, _) => return Err("a binding, and perhaps a set".into()),
            (Form::BuiltIn, _) => {
                let wanted = |_| format!("one of the strings {}", BuiltIn::VARIANTS.join(", "));
                to.built_in = Some(text.parse().map_err(wanted)?);
            }
            (Form::ImageFormat, _) => {
                let wanted = |_| "the name of a format, such as \"rgba8\"";
                to.image_format = Some(text.to_lowercase().parse().map_err(wanted)?);
            }
        }
        Ok(())
    }

    fn attribute_number(&mut self, argument: ExprId) -> Result<u32, &'static str> {
        let argument = attribute_argument(self.builder(), argument);
        let value = self.builder().integer_value(argument);
        let number = value.and_then(|value| u32::try_from(value).ok());
        number.ok_or("constant integers that are not negative")
    }
}
