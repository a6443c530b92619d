//! The text of debug metadata.

use std::fmt::{Display, from_fn};

use super::{Printer, joined, quoted};
use crate::llvm::Metadata;
use crate::llvm::debug::{DebugKind, DebugNode, Field, Format, dwarf};

/// The fields that LLVM's parser wants even if they are zero or null, or whose default is another.
fn is_required(kind: DebugKind, name: &str) -> bool {
    match name {
        "filename" | "directory" | "count" | "value" | "isDefinition" | "discriminator"
        | "types" => true,
        "baseType" => kind == DebugKind::DerivedType,
        "scope" => kind == DebugKind::Namespace,
        "name" => kind == DebugKind::GlobalVariable,
        _ => false,
    }
}

impl<'a> Printer<'a> {
    pub(super) fn debug_node(self, node: &'a DebugNode) -> impl Display + 'a {
        let kind = node.kind;
        let shown = node.described().filter(move |&(name, _, field)| {
            let is_default = matches!(field, Field::Number(0) | Field::Node(None));
            !is_default || kind == DebugKind::Expression || is_required(kind, name)
        });
        let fields = shown
            .enumerate()
            .map(move |(position, (name, format, field))| {
                from_fn(move |out| {
                    if kind != DebugKind::Expression {
                        write!(out, "{name}: ")?;
                    }
                    match (field, format) {
                        (Field::Number(number), Format::Boolean) => (number != 0).fmt(out),
                        (Field::Number(number), Format::Signed) => number.cast_signed().fmt(out),
                        (Field::Number(number), _) => match dwarf::name(name, number) {
                            Some(constant) if !name.is_empty() || position == 0 => {
                                constant.fmt(out)
                            }
                            _ => number.fmt(out),
                        },
                        (Field::Node(None), _)
                            if matches!(name, "filename" | "directory" | "name") =>
                        {
                            quoted("").fmt(out)
                        }
                        (Field::Node(id), _) => match id.map(|id| &self.module.metadata[id]) {
                            // A type may be named by its identifier, which is marked as metadata.
                            Some(Metadata::String(text))
                                if !matches!(name, "type" | "baseType" | "scope") =>
                            {
                                quoted(text).fmt(out)
                            }
                            _ => self.metadata(id).fmt(out),
                        },
                    }
                })
            });
        let keyword = if node.is_distinct { "distinct " } else { "" };
        let name = <&str>::from(kind);
        from_fn(move |out| write!(out, "{keyword}!DI{name}({})", joined(fields.clone(), ", ")))
    }
}
