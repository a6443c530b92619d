//! The symbols of functions in DXIL, by which libraries are linked. They are those of Microsoft's
//! C++, where a vector is `vector<T, N>` and an output of a numeric type is a reference.

use hlslc_common::Name;
use hlslc_hir::{
    Form, Function, Modifiers, Module, Numeric, Object, Scalar, StructKind, Type, TypeId,
};

/// A digit stands for one of the first ten names, or of the first ten types of parameters.
const MOST_REMEMBERED: usize = 10;

/// The symbol of `function` if it is called `name`.
pub(crate) fn symbol(module: &Module, function: &Function, name: &str) -> Name {
    // The first byte tells LLVM to add no prefix of its own.
    let mut mangler = Mangler::new(module, "\u{1}?");
    mangler.qualified_name(name);
    mangler.out += "YA";
    if is_class(module.ty(function.result)) {
        mangler.out += "?A";
    }
    mangler.ty(function.result);

    let mut remembered = Vec::new();
    for parameter in function.parameters.iter().map(|&id| &module[id]) {
        let is_output = parameter.modifiers.contains(Modifiers::OUT);
        let spelling = Mangler::new(module, "").with(|it| it.ty(parameter.ty));
        let key = (
            spelling,
            is_output,
            parameter.modifiers.contains(Modifiers::CONST),
        );
        if let Some(position) = remembered.iter().position(|known| *known == key) {
            mangler.out += &position.to_string();
            continue;
        }
        let start = mangler.out.len();
        match module.ty(parameter.ty) {
            Type::Array { .. } if is_output => mangler.array(parameter.ty, "$$CA"),
            Type::Numeric(_) if is_output => {
                mangler.out += "AIA";
                mangler.ty(parameter.ty);
            }
            _ => mangler.ty(parameter.ty),
        }
        if mangler.out.len() > start + 1 && remembered.len() < MOST_REMEMBERED {
            remembered.push(key);
        }
    }
    mangler.out += if function.parameters.is_empty() {
        "XZ"
    } else {
        "@Z"
    };
    mangler.out.into()
}

fn is_class(ty: Type) -> bool {
    matches!(
        ty,
        Type::Struct(_)
            | Type::Numeric(Numeric {
                form: Form::Vector | Form::Matrix | Form::RowMajorMatrix,
                ..
            })
    )
}

fn scalar_code(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "_N",
        Scalar::Int | Scalar::LiteralInt => "H",
        Scalar::Uint => "I",
        Scalar::Float | Scalar::LiteralFloat => "M",
        Scalar::Double => "N",
        Scalar::Int16 => "F",
        Scalar::Uint16 => "G",
        Scalar::Int64 => "_J",
        Scalar::Uint64 => "_K",
        Scalar::Half => "$halff@",
        Scalar::Float16 => "$f16@",
        Scalar::Min16Float => "$min16f@",
        Scalar::Min10Float => "$min10f@",
        Scalar::Min16Int => "$min16i@",
        Scalar::Min12Int => "$min12i@",
        Scalar::Min16Uint => "$min16ui@",
        Scalar::Int8x4Packed => "$i8_4pk@",
        Scalar::Uint8x4Packed => "$ui8_4pk@",
    }
}

struct Mangler<'a> {
    module: &'a Module,
    out: String,
    names: Vec<String>,
}

impl<'a> Mangler<'a> {
    fn new(module: &'a Module, start: &str) -> Self {
        Self {
            module,
            out: start.into(),
            names: Vec::new(),
        }
    }

    fn with(mut self, write: impl FnOnce(&mut Self)) -> String {
        write(&mut self);
        self.out
    }

    fn name(&mut self, name: &str) {
        if let Some(position) = self.names.iter().position(|known| known == name) {
            self.out += &position.to_string();
            return;
        }
        if self.names.len() < MOST_REMEMBERED {
            self.names.push(name.into());
        }
        self.out += name;
        self.out.push('@');
    }

    /// The innermost scope comes first.
    fn qualified_name(&mut self, name: &str) {
        name.rsplit("::").for_each(|part| self.name(part));
        self.out.push('@');
    }

    /// From 1 to 10 it is one digit, and else hexadecimal in the letters from `A` to `P`.
    fn number(&mut self, number: u32) {
        if let 1..=10 = number {
            self.out += &(number - 1).to_string();
            return;
        }
        let digits = format!("{number:x}");
        self.out.extend(
            digits
                .chars()
                .filter_map(|it| Some(char::from(b'A' + it.to_digit(16)? as u8))),
        );
        self.out.push('@');
    }

    /// A class that a template makes of one type and some numbers. Its arguments count their names
    /// afresh, and the whole is one name.
    fn instance(&mut self, template: &str, element: impl FnOnce(&mut Self), numbers: &[u32]) {
        let name = Self::new(self.module, "?$").with(|inner| {
            inner.name(template);
            element(inner);
            for &number in numbers {
                inner.out += "$0";
                inner.number(number);
            }
        });
        self.out.push('V');
        self.name(&name);
        self.out.push('@');
    }

    fn array(&mut self, ty: TypeId, qualifiers: &str) {
        let dimensions = crate::layout::dimensions(self.module, ty);
        self.out.push('Y');
        self.number(dimensions.len() as u32);
        dimensions
            .into_iter()
            .for_each(|length| self.number(length));
        self.out += qualifiers;
        self.ty(self.module.innermost(ty).0);
    }

    fn ty(&mut self, ty: TypeId) {
        match self.module.ty(ty) {
            Type::Numeric(Numeric {
                scalar,
                form,
                rows,
                columns,
            }) => {
                let element = |inner: &mut Self| inner.out += scalar_code(scalar);
                match form {
                    Form::Scalar => element(self),
                    Form::Vector => self.instance("vector", element, &[columns.into()]),
                    _ => self.instance("matrix", element, &[rows.into(), columns.into()]),
                }
            }
            Type::Array { .. } => self.array(ty, ""),
            Type::Struct(id) => {
                let declared = &self.module[id];
                self.out.push(if declared.kind == StructKind::Class {
                    'V'
                } else {
                    'U'
                });
                self.qualified_name(&declared.name);
            }
            Type::Object(Object::InputPatch { element, length }) => {
                self.instance("InputPatch", |it| it.ty(element), &[length])
            }
            Type::Object(Object::OutputPatch { element, length }) => {
                self.instance("OutputPatch", |it| it.ty(element), &[length])
            }
            // No other object passes between libraries.
            _ => self.out.push('X'),
        }
    }
}
