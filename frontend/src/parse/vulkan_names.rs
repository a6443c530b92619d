//! The types, functions and constants that exist only for SPIR-V: subpass inputs, and the
//! namespace `vk`.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{Access, ExprId, ExprKind, Intrinsic, Scalar, Type, TypeId};

use super::{Parsed, Parser};
use crate::check::expr::{assign, convert};
use crate::check::types::{TypeSpec, build};
use crate::check::{Arguments, INVALID, Model, Number, addresses};
use crate::token::{Kind, Token};
use crate::words::ObjectWord;

/// The constants for SPIR-V's scopes, in the order of their values.
const SCOPES: [&str; 6] = [
    "vk::CrossDeviceScope",
    "vk::DeviceScope",
    "vk::WorkgroupScope",
    "vk::SubgroupScope",
    "vk::InvocationScope",
    "vk::QueueFamilyScope",
];

/// The names of inline SPIR-V that are no attributes.
const INLINE_SPIRV: [&str; 9] = [
    "vk::SpirvType",
    "vk::SpirvOpaqueType",
    "vk::integral_constant",
    "vk::Literal",
    "vk::ext_type",
    "vk::ext_result_id",
    "vk::ext_execution_mode",
    "vk::ext_execution_mode_id",
    "vk::ext_literal",
];

const POINTER: &str = "vk::BufferPointer";

/// The alignment of `vk::RawBufferLoad` and `vk::RawBufferStore` where the call gives none.
const RAW_ALIGNMENT: u32 = 4;

impl Parser<'_> {
    /// The next word, if it may be one of this module's: the source has not declared it.
    #[inline]
    fn vulkan_name(&self) -> Option<&str> {
        if !self.options().is_for_spirv || self.kind() != Kind::Identifier {
            return None;
        }
        let text = self.text(self.peek());
        let may_be = text.starts_with("vk::") || text.starts_with("SubpassInput");
        (may_be && self.checker.scopes.lookup(self.peek()).is_none()).then_some(text)
    }

    #[inline]
    pub(super) fn at_vulkan_type(&self) -> bool {
        self.vulkan_name().is_some_and(|name| {
            matches!(name, "SubpassInput" | "SubpassInputMS" | POINTER)
                || INLINE_SPIRV.contains(&name)
        })
    }

    /// Whether the type that starts here is followed by `(`, as in `vk::BufferPointer<T>(address)`.
    pub(super) fn at_pointer_constructor(&self) -> bool {
        /// How many tokens are searched for the end of the type.
        const LOOKAHEAD: usize = 64;
        let mut depth = 0;
        let end = (1..LOOKAHEAD).find(|&distance| {
            depth += match self.ahead(distance) {
                Kind::Less => 1,
                Kind::Greater => -1,
                Kind::ShiftRight => -2,
                _ => 0,
            };
            depth <= 0
        });
        self.ahead(1) == Kind::Less && end.is_some_and(|end| self.ahead(end + 1) == Kind::OpenParen)
    }

    #[inline]
    pub(super) fn at_vulkan_expression(&self) -> bool {
        self.vulkan_name()
            .is_some_and(|name| name.starts_with("vk::"))
    }

    /// The type that [`Self::at_vulkan_type`] has found.
    pub(super) fn vulkan_type(&mut self) -> Parsed<TypeSpec> {
        let name = self.take();
        let shape = match self.text(name) {
            "SubpassInput" => Shape::Subpass,
            "SubpassInputMS" => Shape::SubpassMs,
            POINTER => return self.pointer_arguments(name).map(TypeSpec::plain),
            _ => return Err(self.refuse_inline_spirv(name)),
        };
        let element = self.type_argument(TypeId::vector(Scalar::Float, 4))?;
        let word = ObjectWord::View(shape, Access::Read);
        let ty = build::object(self.builder(), word, element, 0, name.span);
        Ok(TypeSpec::plain(ty))
    }

    fn refuse_inline_spirv(&mut self, name: Token) -> hlslc_common::Reported {
        let message = format!(
            "'{}' is inline SPIR-V, which is not supported",
            self.text(name)
        );
        self.error(name.span, Diag::Unsupported, message)
    }

    /// `<T>`, if that follows.
    fn type_argument(&mut self, default: TypeId) -> Parsed<TypeSpec> {
        if !self.eat(Kind::Less) {
            return Ok(TypeSpec::plain(default));
        }
        let ty = self.nested(Self::element_type)?;
        self.close_angle()?;
        Ok(ty)
    }

    fn require_model_6(&mut self, name: Token) {
        if self.options().model < Model::Six(0) {
            let message = format!("'{}' needs shader model 6", self.text(name));
            self.error(name.span, Diag::Unsupported, message);
        }
    }

    /// The pointer that `<T>` or `<T, alignment>` after `name` describes.
    fn pointer_arguments(&mut self, name: Token) -> Parsed<TypeId> {
        self.require_model_6(name);
        self.expect(Kind::Less)?;
        let pointee = self.nested(Self::element_type)?.ty;
        let mut alignment = None;
        if self.eat(Kind::Comma) {
            let given = self.angled_expression()?;
            alignment = Some(self.alignment(given));
        }
        self.close_angle()?;
        Ok(addresses::pointer_type(
            &mut self.checker.builder,
            &mut self.checker.scopes,
            pointee,
            alignment,
            name.span,
        ))
    }

    fn alignment(&mut self, expr: ExprId) -> u32 {
        let value = self.builder().integer_value(expr).map(u32::try_from);
        if let Some(Ok(value)) = value
            && value.is_power_of_two()
        {
            return value;
        }
        let span = self.builder().span(expr);
        let message = "an alignment must be a constant power of two";
        self.refuse(expr, span, Diag::NotConstant, message);
        RAW_ALIGNMENT
    }

    /// The constant or the call that [`Self::at_vulkan_expression`] has found.
    #[inline(never)]
    pub(super) fn vulkan_expression(&mut self) -> Parsed<ExprId> {
        let name = self.peek();
        let text = self.text(name);
        let span = name.span;
        self.take();
        if let Some(scope) = SCOPES.iter().position(|&it| it == text) {
            let value = Number::whole(scope as i32, Scalar::Uint);
            return Ok(self.builder().number(value, Scalar::Uint, span));
        }
        match text {
            "vk::ReadClock" => self.read_clock(name),
            "vk::RawBufferLoad" => self.raw_access(name, 1),
            "vk::RawBufferStore" => self.raw_access(name, 2),
            POINTER | "vk::static_pointer_cast" | "vk::reinterpret_pointer_cast" => {
                let ty = self.pointer_arguments(name)?;
                let mut arguments = Arguments::new();
                self.arguments(&mut arguments)?;
                if text == "vk::static_pointer_cast" {
                    self.check_static_cast(&arguments, ty, span);
                }
                Ok(addresses::pointer_from(
                    self.builder(),
                    ty,
                    &arguments,
                    span,
                ))
            }
            _ if INLINE_SPIRV.contains(&text) => Err(self.refuse_inline_spirv(name)),
            _ => Err(self.error(span, Diag::Undeclared, format!("'{text}' is not declared"))),
        }
    }

    fn read_clock(&mut self, name: Token) -> Parsed<ExprId> {
        /// The positions in [`SCOPES`] of those that have a clock.
        const CLOCKS: [i64; 2] = [1, 3];
        self.require_model_6(name);
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        let builder = self.builder();
        let &[scope] = &arguments[..] else {
            return Ok(builder.invalid(
                name.span,
                Diag::NoMatchingOverload,
                "'vk::ReadClock' takes a scope",
            ));
        };
        // A variable may hold the scope, and then the writer checks it.
        if builder
            .integer_value(scope)
            .is_some_and(|it| !CLOCKS.contains(&it))
        {
            let message = "only vk::DeviceScope and vk::SubgroupScope have a clock";
            return Ok(builder.invalid(name.span, Diag::Vulkan, message));
        }
        let scope = convert::implicit(builder, scope, TypeId::UINT);
        let kind = ExprKind::Intrinsic(Intrinsic::ReadClock, builder.operands(&[scope]));
        Ok(builder.node(kind, TypeId::scalar(Scalar::Uint64), name.span, &[scope]))
    }

    fn check_static_cast(&mut self, arguments: &[ExprId], to: TypeId, span: Span) {
        let module = &self.checker.builder.module;
        let pointee = |ty| module.buffer_pointer(ty).map(|it| module.ty(it.pointee));
        let from = arguments.first().and_then(|&it| pointee(module[it].ty));
        let is_allowed = match (from, pointee(to)) {
            (Some(Type::Struct(from)), Some(Type::Struct(to))) => module.derives_from(from, to),
            (from, to) => from == to,
        };
        if !is_allowed && !arguments.contains(&INVALID) {
            let message =
                "'vk::static_pointer_cast' casts only to a base of what the pointer points to";
            self.error(span, Diag::InvalidConversion, message);
        }
    }

    /// The rest of a load or a store, which takes `operands` and perhaps an alignment.
    fn raw_access(&mut self, name: Token, operands: usize) -> Parsed<ExprId> {
        self.require_model_6(name);
        let has_type = self.kind() == Kind::Less;
        let mut ty = self.type_argument(TypeId::UINT)?.ty;
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        if !(operands..=operands + 1).contains(&arguments.len()) {
            let message = format!(
                "'{}' is given the wrong number of arguments",
                self.text(name)
            );
            return Ok(self
                .builder()
                .invalid(name.span, Diag::NoMatchingOverload, message));
        }
        let alignment = arguments
            .get(operands)
            .map_or(RAW_ALIGNMENT, |&it| self.alignment(it));
        let builder = self.builder();
        let value = arguments[..operands].get(1).copied();
        if let Some(value) = value.filter(|_| !has_type) {
            ty = crate::check::types::concrete(builder.ty(value));
        }
        let place = addresses::place(builder, arguments[0], ty, Some(alignment), name.span);
        Ok(match value {
            Some(value) => {
                let value = convert::implicit(builder, value, ty);
                assign::simple(builder, place, value, name.span)
            }
            None => place,
        })
    }
}
