//! The `key=value` lists of declarations. One list of a struct's fields gives both its printer and
//! its parser.

use std::fmt::{self, Formatter};

use hlslc_common::arithmetic::Width;
use hlslc_common::data_type::*;
use hlslc_common::declaration::{Declaration as ResourceDeclaration, Field as DeclaredField};
use hlslc_common::library::*;
use hlslc_common::reflection::*;
use hlslc_common::signature::*;
use hlslc_common::vulkan::FragmentModes;
use hlslc_common::vulkan::{Attributes, BuiltIn as VulkanBuiltIn, ImageFormat, InlineBuffer};
use hlslc_common::{Flags, Name, Span};

use super::error::{Parsed, Problem, unexpected};
use super::literal;
use super::tokens::Tokens;
use crate::{Hint, InstFlags, Message, Record as Shared, RecordRole, Type, Variable};

/// A value with a text form.
pub(super) trait Field: Sized + Default + PartialEq {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result;
    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self>;
}

/// A struct whose fields are listed as `key=value`, leaving out those at their defaults.
pub(super) trait Record: Default {
    fn print_fields(&self, out: &mut Formatter<'_>) -> fmt::Result;
    fn parse_field(&mut self, tokens: &mut Tokens<'_>) -> Parsed<()>;

    /// Reads fields up to the end of the line.
    fn parse_fields(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        let mut record = Self::default();
        while !tokens.is_empty() {
            record.parse_field(tokens)?;
        }
        Ok(record)
    }
}

/// Prints ` key=value`, unless the value is the default. A `span` is printed only under `{:#}`.
pub(super) fn print_field<T: Field>(out: &mut Formatter<'_>, key: &str, value: &T) -> fmt::Result {
    if *value == T::default() || (key == "span" && !out.alternate()) {
        return Ok(());
    }
    write!(out, " {key}=")?;
    value.print(out)
}

/// A field's key in text: its name, unless the list gives another.
macro_rules! key {
    ($field:ident) => {
        stringify!($field)
    };
    ($field:ident $key:literal) => {
        $key
    };
}

macro_rules! records {
    ($($name:ident { $($field:ident $(= $key:literal)?)* })*) => {$(
        impl Record for $name {
            fn print_fields(&self, out: &mut Formatter<'_>) -> fmt::Result {
                // With no `..`, a field that the list lacks does not compile.
                let Self { $($field,)* } = self;
                $(print_field(out, key!($field $($key)?), $field)?;)*
                Ok(())
            }

            fn parse_field(&mut self, tokens: &mut Tokens<'_>) -> Parsed<()> {
                match tokens.key() {
                    $(Some(key!($field $($key)?)) => self.$field = Field::parse(tokens)?,)*
                    key => return Err(unexpected(key.unwrap_or(tokens.peek()), concat!("one of", $(" ", key!($field $($key)?), "=",)*))),
                }
                Ok(())
            }
        }

        impl Field for $name {
            fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
                out.write_str("{")?;
                self.print_fields(out)?;
                out.write_str(" }")
            }

            fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
                let mut record = Self::default();
                tokens.between(["{", "}"], |tokens| record.parse_field(tokens))?;
                Ok(record)
            }
        }
    )*};
}

records! {
    TypeInfo { name class base rows columns elements members supertypes bit_fields }
    BitField { name base offset width }
    Member { name offset ty }
    Constant { name offset size ty default used user_packed is_parameter textures samplers }
    Resource {
        name class="bank" shape flags texel scalar components samples stride size count dimensions space register range_id
        constants
        other_registers declaration span
    }
    ResourceDeclaration { position is_member is_flattened register space attributes alignment type_name contents }
    DeclaredField {
        name offset size requested_offset dimensions class base rows columns matrix_stride type_name fields is_pointer
    }
    Attributes {
        location index built_in modes offset binding set counter_binding inline_buffer constant_id
        input_attachment_index image_format combined_image_sampler aliased_pointer
    }
    Element {
        port semantic index system_value component_type precision interpolation register first_component lanes used
        stream declaration row name span
    }
    Declaration { semantic ty location blend_index }
    DataType { name class scalar rows columns dimensions fields }
    DataField { name ty access }
    Shared { name role ty span }
    Subobject { kind name strings numbers span }
    StageAttributes {
        thread_group early_depth_stencil input_primitive input_vertices output_vertices output_primitives
        mesh_primitive ray_stage fragment_modes topologies instances domain
        partitioning tessellator_output max_tessellation_factor needs_minimum_precision needs_doubles
        wave_size waves_include_helpers symbol is_unit binding_space
        root_signature
    }
    Variable { name ty precision rows lanes initial span }
    Message { is_error format }
}

macro_rules! words {
    (|$value:ident| $shown:expr; $($name:ident)*) => {$(
        impl Field for $name {
            fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
                let $value = *self;
                write!(out, "{}", $shown)
            }

            fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
                tokens.word(concat!("a value of ", stringify!($name)))
            }
        }
    )*};
}

words!(|value| value; bool u8 u16 f32);
words! {
    |value| <&str>::from(value);
    VulkanBuiltIn InlineBuffer ImageFormat
    TypeClass RegisterClass Shape TexelType Port ComponentType Precision Interpolation SystemValue InputPrimitive Topology Domain
    Partitioning TessellatorOutput MeshPrimitive RayStage SubobjectKind DataScalar RecordRole Type
}

macro_rules! flag_sets {
    ($($name:ident)*) => {$(
        impl Field for $name {
            fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
                print_flags(out, self)
            }

            fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
                parse_flags(tokens)
            }
        }
    )*};
}

flag_sets!(FieldAccess FragmentModes Flags ResourceFlags InstFlags);

/// Prints flags as one word, such as `precise+saturate`.
pub(super) fn print_flags<T: bitflags::Flags<Bits: bitflags::parser::WriteHex>>(
    out: &mut Formatter<'_>,
    flags: &T,
) -> fmt::Result {
    let mut text = String::new();
    bitflags::parser::to_writer(flags, &mut text)?;
    if text.is_empty() {
        return out.write_str("0x0");
    }
    out.write_str(&text.replace(" | ", "+").to_lowercase())
}

pub(super) fn parse_flags<T: bitflags::Flags<Bits: bitflags::parser::ParseHex>>(
    tokens: &mut Tokens<'_>,
) -> Parsed<T> {
    let word = tokens.take();
    bitflags::parser::from_str(&word.to_uppercase().replace("0X", "0x").replace('+', "|"))
        .map_err(|_| unexpected(word, "flags"))
}

impl Field for u32 {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        literal::print_unsigned(out, (*self).into())
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        let word = tokens.take();
        let bits = literal::integer(word, Width::W32);
        Ok(bits.ok_or_else(|| unexpected(word, "an integer"))? as u32)
    }
}

impl Field for BaseType {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.0.print(out)
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        Field::parse(tokens).map(Self)
    }
}

impl Field for String {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{self:?}")
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        tokens.string()
    }
}

impl Field for Name {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.as_str())
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        tokens.string().map(Self::from)
    }
}

impl Field for Span {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        let file = Field::parse(tokens)?;
        tokens.expect(":")?;
        let line = Field::parse(tokens)?;
        tokens.expect(":")?;
        let column = Field::parse(tokens)?;
        Ok(Self::at(file, line, column))
    }
}

impl<T: Field> Field for Option<T> {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|value| value.print(out))
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        T::parse(tokens).map(Some)
    }
}

impl<T: Field> Field for Box<T> {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        T::print(self, out)
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        T::parse(tokens).map(Self::new)
    }
}

fn print_list<T: Field>(out: &mut Formatter<'_>, items: &[T]) -> fmt::Result {
    out.write_str("[")?;
    for (position, item) in items.iter().enumerate() {
        out.write_str(if position == 0 { "" } else { " " })?;
        item.print(out)?;
    }
    out.write_str("]")
}

impl<T: Field> Field for Vec<T> {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        print_list(out, self)
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        let mut items = Vec::new();
        tokens.between(["[", "]"], |tokens| {
            items.push(T::parse(tokens)?);
            Ok(())
        })?;
        Ok(items)
    }
}

impl<T: Field, const N: usize> Field for [T; N]
where
    Self: Default,
{
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        print_list(out, self)
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        Vec::parse(tokens)?
            .try_into()
            .map_err(|_| Problem::ListLength(N))
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("(")?;
        self.0.print(out)?;
        out.write_str(" ")?;
        self.1.print(out)?;
        out.write_str(")")
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        tokens.expect("(")?;
        let pair = (A::parse(tokens)?, B::parse(tokens)?);
        tokens.expect(")")?;
        Ok(pair)
    }
}

impl Field for Hint {
    fn print(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Hint::Unroll(Some(most)) => write!(out, "unroll({most})"),
            Hint::Unroll(None) => out.write_str("unroll"),
            Hint::SingleTrip => out.write_str("once"),
            Hint::IfChain => out.write_str("chain"),
            Hint::Keep => out.write_str("keep"),
            Hint::Flatten => out.write_str("flatten"),
            Hint::None => out.write_str("none"),
        }
    }

    fn parse(tokens: &mut Tokens<'_>) -> Parsed<Self> {
        Ok(match tokens.take() {
            "keep" => Hint::Keep,
            "flatten" => Hint::Flatten,
            "chain" => Hint::IfChain,
            "once" => Hint::SingleTrip,
            "unroll" => {
                let mut most = None;
                if tokens.peek() == "(" {
                    tokens.between(["(", ")"], |tokens| {
                        most = Field::parse(tokens)?;
                        Ok(())
                    })?;
                }
                Hint::Unroll(most)
            }
            other => return Err(unexpected(other, "keep, flatten, chain, once or unroll")),
        })
    }
}
