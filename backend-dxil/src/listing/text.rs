//! A module as the text of LLVM 3.7.

mod debug;
mod functions;

use std::fmt::{self, Display, Write, from_fn};

use crate::bitcode::sign_extended;
use crate::llvm::{
    Attribute, AttributeGroup, AttributesId, Body, ConstantId, ConstantKind, FAST_MATH, Global,
    Linkage, Metadata, MetadataId, Module, Operation, Type, TypeId, Value,
};

/// The attributes that LLVM knows, by their numbers in bitcode.
const ATTRIBUTE_NAMES: &str = "none align alwaysinline byval inlinehint inreg minsize naked nest \
    noalias nobuiltin nocapture noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn \
    nounwind optsize readnone readonly returned returns_twice signext alignstack ssp sspreq \
    sspstrong sret sanitize_address sanitize_thread sanitize_memory uwtable zeroext builtin cold \
    optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null convergent \
    safestack argmemonly";

pub(super) fn write(module: &Module, out: &mut dyn Write) -> fmt::Result {
    let mut nodes = 0..;
    let is_node = |it: &Metadata| !matches!(it, Metadata::String(_) | Metadata::Value(_));
    let numbers = module
        .metadata
        .iter()
        .map(|(_, it)| is_node(it).then(|| nodes.next())?);
    let node_numbers: Vec<_> = numbers.collect();
    let printer = Printer {
        module,
        node_numbers: &node_numbers,
        body: &Body::default(),
        inst_numbers: &[],
        block_numbers: &[],
    };
    printer.module(out)
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    module: &'a Module,
    /// By piece of metadata. Strings and values have no number, and stand where they are used.
    node_numbers: &'a [Option<usize>],
    /// The function that is being printed, and the numbers that name its results and blocks.
    body: &'a Body,
    inst_numbers: &'a [usize],
    block_numbers: &'a [usize],
}

/// `text` in quotes, with what is not printable as `\XX`.
pub(super) fn quoted(text: &str) -> impl Display {
    from_fn(move |out| {
        out.write_char('"')?;
        for byte in text.bytes() {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.write_char(byte.into())?,
                _ => write!(out, "\\{byte:02X}")?,
            }
        }
        out.write_char('"')
    })
}

fn identifier(name: &str) -> impl Display {
    let is_plain = name
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it))
        && name.starts_with(|first: char| !first.is_ascii_digit());
    from_fn(move |out| {
        if is_plain {
            out.write_str(name)
        } else {
            quoted(name).fmt(out)
        }
    })
}

/// The items with `separator` between them.
pub(super) fn joined<T: Display>(
    items: impl Iterator<Item = T> + Clone,
    separator: &'static str,
) -> impl Display {
    from_fn(move |out| {
        for (position, item) in items.clone().enumerate() {
            write!(out, "{}{item}", if position == 0 { "" } else { separator })?;
        }
        Ok(())
    })
}

fn alignment(bytes: u32) -> impl Display {
    from_fn(move |out| {
        if bytes == 0 {
            Ok(())
        } else {
            write!(out, ", align {bytes}")
        }
    })
}

fn attribute(attribute: &Attribute) -> impl Display {
    from_fn(move |out| match attribute {
        Attribute::Known(kind, value) => {
            let name = ATTRIBUTE_NAMES
                .split(' ')
                .nth(*kind as usize)
                .unwrap_or("unknown");
            match value {
                None => out.write_str(name),
                Some(value) if name == "align" => write!(out, "align {value}"),
                Some(value) => write!(out, "{name}({value})"),
            }
        }
        Attribute::Text(key, value) => write!(out, "{}={}", quoted(key), quoted(value)),
    })
}

fn fast_math(flags: u8) -> impl Display {
    from_fn(move |out| {
        if flags & FAST_MATH & 1 != 0 {
            return out.write_str(" fast");
        }
        let names = (1..).zip([" nnan", " ninf", " nsz", " arcp"]);
        names
            .filter(|(bit, _)| flags >> bit & 1 != 0)
            .try_for_each(|(_, name)| out.write_str(name))
    })
}

/// A float or a double: in decimal if six places say it exactly, and else as the bits of a double.
fn float(value: f64, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let text = format!("{value:.6e}");
    let parts = text.split_once('e').filter(|_| text.parse() == Ok(value));
    match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => write!(out, "{digits}e{exponent:+03}"),
        None => write!(out, "0x{:X}", value.to_bits()),
    }
}

/// The double that has a float's value. A NaN keeps its payload on every machine.
fn widened(bits: u32) -> f64 {
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return value.into();
    }
    let sign = u64::from(bits >> 31) << 63;
    let shift = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    f64::from_bits(sign | f64::INFINITY.to_bits() | u64::from(bits << 1 >> 1) << shift)
}

impl<'a> Printer<'a> {
    fn module(self, out: &mut dyn Write) -> fmt::Result {
        let module = self.module;
        writeln!(out, "target datalayout = {}", quoted(&module.data_layout))?;
        writeln!(out, "target triple = {}\n", quoted(&module.triple))?;
        for (id, ty) in module.types() {
            match ty {
                Type::Struct {
                    name: Some(_),
                    fields,
                    is_packed,
                } => writeln!(
                    out,
                    "{} = type {}",
                    self.ty(id),
                    self.fields(fields, *is_packed)
                )?,
                Type::Opaque(_) => writeln!(out, "{} = type opaque", self.ty(id))?,
                _ => {}
            }
        }
        for (id, global) in module.globals.iter() {
            let gap = if id.index() == 0 { "\n" } else { "" };
            writeln!(
                out,
                "{gap}{} = {}",
                self.value(Value::Global(id)),
                self.global(global)
            )?;
        }
        for (id, function) in module.functions.iter() {
            self.function(Value::Function(id), function, out)?;
        }
        writeln!(out)?;
        for (number, list) in module.attribute_lists().enumerate() {
            if let Some(group) = list.iter().find(|it| it.place == AttributeGroup::FUNCTION) {
                writeln!(
                    out,
                    "attributes #{number} = {{ {} }}",
                    joined(group.attributes.iter().map(attribute), " ")
                )?;
            }
        }
        writeln!(out)?;
        for (name, nodes) in &module.named_metadata {
            let nodes = nodes.iter().map(|&id| self.metadata(Some(id)));
            writeln!(out, "!{} = !{{{}}}", identifier(name), joined(nodes, ", "))?;
        }
        writeln!(out)?;
        for (id, metadata) in module.metadata.iter() {
            let (keyword, operands) = match metadata {
                Metadata::Node(operands) => ("", operands),
                Metadata::Distinct(operands) => ("distinct ", operands),
                Metadata::Debug(node) => {
                    writeln!(
                        out,
                        "{} = {}",
                        self.metadata(Some(id)),
                        self.debug_node(node)
                    )?;
                    continue;
                }
                _ => continue,
            };
            let operands = operands.iter().map(|&id| self.metadata(id));
            writeln!(
                out,
                "{} = {keyword}!{{{}}}",
                self.metadata(Some(id)),
                joined(operands, ", ")
            )?;
        }
        Ok(())
    }

    fn ty(self, id: TypeId) -> impl Display + 'a {
        from_fn(move |out| self.write_type(id, out))
    }

    fn write_type(self, id: TypeId, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.module[id] {
            Type::Void => out.write_str("void"),
            Type::Label => out.write_str("label"),
            Type::Metadata => out.write_str("metadata"),
            Type::Half => out.write_str("half"),
            Type::Float => out.write_str("float"),
            Type::Double => out.write_str("double"),
            Type::Int(bits) => write!(out, "i{bits}"),
            Type::Pointer { to, space: 0 } => write!(out, "{}*", self.ty(*to)),
            Type::Pointer { to, space } => write!(out, "{} addrspace({space})*", self.ty(*to)),
            Type::Array { length, element } => write!(out, "[{length} x {}]", self.ty(*element)),
            Type::Vector { length, element } => write!(out, "<{length} x {}>", self.ty(*element)),
            Type::Struct {
                name: Some(name), ..
            }
            | Type::Opaque(name) => write!(out, "%{}", identifier(name)),
            Type::Struct {
                fields, is_packed, ..
            } => self.fields(fields, *is_packed).fmt(out),
            Type::Function { result, parameters } => {
                write!(
                    out,
                    "{} ({})",
                    self.ty(*result),
                    joined(parameters.iter().map(|&it| self.ty(it)), ", ")
                )
            }
        }
    }

    fn fields(self, fields: &'a [TypeId], is_packed: bool) -> impl Display + 'a {
        let (open, close) = if is_packed { ("<{", "}>") } else { ("{", "}") };
        let fields = joined(fields.iter().map(move |&it| self.ty(it)), ", ");
        from_fn(move |out| write!(out, "{open} {fields} {close}"))
    }

    fn type_of(self, value: Value) -> TypeId {
        self.module.type_of(value, self.body)
    }

    fn pointee(self, pointer: TypeId) -> impl Display + 'a {
        match self.module[pointer] {
            Type::Pointer { to, .. } => self.ty(to),
            _ => self.ty(pointer),
        }
    }

    fn value(self, value: Value) -> impl Display + 'a {
        from_fn(move |out| {
            let (name, kind, index) = match value {
                Value::Global(id) => (&self.module.globals[id].name, "global", id.index()),
                Value::Function(id) => (&self.module.functions[id].name, "function", id.index()),
                Value::Argument(index) => return write!(out, "%arg{index}"),
                Value::Inst(id) => return write!(out, "%{}", self.inst_numbers[id.index()]),
                Value::Constant(id) => return self.constant(id, out),
                Value::Metadata(_) | Value::Described(_) => return self.wrapped(value, out),
            };
            if name.is_empty() {
                write!(out, "@{kind}.{index}")
            } else {
                write!(out, "@{}", identifier(name))
            }
        })
    }

    /// An operand that is metadata.
    fn wrapped(self, value: Value, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match value {
            Value::Metadata(id) => self.metadata(Some(id)).fmt(out),
            Value::Described(id) => self.typed(Value::Inst(id)).fmt(out),
            _ => Ok(()),
        }
    }

    fn typed(self, value: Value) -> impl Display + 'a {
        from_fn(move |out| {
            write!(
                out,
                "{} {}",
                self.ty(self.type_of(value)),
                self.value(value)
            )
        })
    }

    fn all_typed(self, values: &'a [Value]) -> impl Display + 'a {
        joined(values.iter().map(move |&it| self.typed(it)), ", ")
    }

    fn constant(self, id: ConstantId, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let constant = &self.module[id];
        match (&constant.kind, &self.module[constant.ty]) {
            (ConstantKind::Undef, _) => out.write_str("undef"),
            (ConstantKind::Null, Type::Pointer { .. }) => out.write_str("null"),
            (ConstantKind::Null, _) => out.write_str("zeroinitializer"),
            (&ConstantKind::Number(bits), ty) => match *ty {
                Type::Int(1) => write!(out, "{}", bits != 0),
                Type::Int(width) => write!(out, "{}", sign_extended(bits, width)),
                Type::Half => write!(out, "0xH{bits:04X}"),
                Type::Float => float(widened(bits as u32), out),
                _ => float(f64::from_bits(bits), out),
            },
            (ConstantKind::Aggregate(members), ty) => {
                let (open, close) = match ty {
                    Type::Array { .. } => ("[", "]"),
                    Type::Vector { .. } => ("<", ">"),
                    Type::Struct {
                        is_packed: true, ..
                    } => ("<{ ", " }>"),
                    _ => ("{ ", " }"),
                };
                write!(out, "{open}{}{close}", self.all_typed(members))
            }
            (ConstantKind::Expression(operation, operands), _) => {
                let name = self.mnemonic(operation, constant.ty);
                let typed = self.all_typed(operands);
                match operation {
                    Operation::Cast(_) => {
                        write!(out, "{name} ({typed} to {})", self.ty(constant.ty))
                    }
                    Operation::Binary { .. } => write!(out, "{name} ({typed})"),
                    _ => write!(
                        out,
                        "{name} ({}, {typed})",
                        self.pointee(self.type_of(operands[0]))
                    ),
                }
            }
        }
    }

    fn metadata(self, id: Option<MetadataId>) -> impl Display + 'a {
        from_fn(move |out| {
            match id.map(|id| (&self.module.metadata[id], self.node_numbers[id.index()])) {
                None => out.write_str("null"),
                Some((Metadata::String(text), _)) => write!(out, "!{}", quoted(text)),
                Some((Metadata::Value(value), _)) => self.typed(*value).fmt(out),
                Some((_, number)) => write!(out, "!{}", number.unwrap_or_default()),
            }
        })
    }

    fn global(self, global: &'a Global) -> impl Display + 'a {
        from_fn(move |out| {
            match global.linkage {
                Linkage::Internal => out.write_str("internal ")?,
                Linkage::External if global.initialiser.is_none() => out.write_str("external ")?,
                Linkage::External => {}
            }
            if let Type::Pointer {
                space: space @ 1.., ..
            } = self.module[global.pointer]
            {
                write!(out, "addrspace({space}) ")?;
            }
            let keyword = if global.is_constant {
                "constant"
            } else {
                "global"
            };
            write!(out, "{keyword} {}", self.ty(global.ty))?;
            if let Some(value) = global.initialiser {
                write!(out, " {}", self.value(value))?;
            }
            alignment(global.alignment).fmt(out)
        })
    }

    /// The attributes of one place, each after a space.
    fn attributes(self, list: Option<AttributesId>, place: u32) -> impl Display + 'a {
        from_fn(move |out| {
            let Some(id) = list else {
                return Ok(());
            };
            match self.module[id].iter().find(|group| group.place == place) {
                None => Ok(()),
                Some(_) if place == AttributeGroup::FUNCTION => write!(out, " #{}", id.index()),
                Some(group) => write!(
                    out,
                    " {}",
                    joined(group.attributes.iter().map(attribute), " ")
                ),
            }
        })
    }
}
