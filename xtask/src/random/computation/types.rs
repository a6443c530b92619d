//! The types of generated code.

use std::fmt;

/// In the order of rank: an operation on two takes the later, or its unsigned form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Bool,
    Int16,
    Uint16,
    Int,
    Uint,
    Int64,
    Uint64,
    Half,
    Float,
    Double,
}

impl Base {
    pub fn is_float(self) -> bool {
        self >= Self::Half
    }

    pub fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Uint16 | Self::Uint | Self::Uint64)
    }

    /// The base of its kind that has 32 bits.
    pub fn word(self) -> Self {
        match self {
            Self::Bool => self,
            _ if self.is_float() => Self::Float,
            _ if self.is_unsigned() => Self::Uint,
            _ => Self::Int,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int16 => "int16_t",
            Self::Uint16 => "uint16_t",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Int64 => "int64_t",
            Self::Uint64 => "uint64_t",
            Self::Half => "half",
            Self::Float => "float",
            Self::Double => "double",
        }
    }

    pub fn of(self, width: u32) -> Vector {
        Vector { base: self, width }
    }
}

/// A vector, or with a width of one a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector {
    pub base: Base,
    pub width: u32,
}

impl fmt::Display for Vector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.base.name())?;
        if self.width > 1 {
            write!(out, "{}", self.width)
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Vector(Vector),
    Array(Box<Type>, u32),
    /// Of floats: the rows, and the columns.
    Matrix(u32, u32),
    /// The members are `m0`, `m1` and so on.
    Struct(&'static str, Vec<Type>),
}

impl Type {
    pub fn array(self, length: u32) -> Self {
        Self::Array(Box::new(self), length)
    }

    /// As in `float3 name[2]`.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Vector(vector) => format!("{vector} {name}"),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Matrix(rows, columns) => format!("float{rows}x{columns} {name}"),
            Self::Struct(tag, _) => format!("{tag} {name}"),
        }
    }

    /// The vectors that a variable consists of, each with its path.
    pub fn vectors(&self, path: &str) -> Vec<(String, Vector)> {
        match self {
            Self::Vector(vector) => vec![(path.to_owned(), *vector)],
            Self::Array(element, length) => (0..*length)
                .flat_map(|at| element.vectors(&format!("{path}[{at}]")))
                .collect(),
            Self::Matrix(rows, columns) => (0..*rows)
                .map(|at| (format!("{path}[{at}]"), Base::Float.of(*columns)))
                .collect(),
            Self::Struct(_, members) => members
                .iter()
                .enumerate()
                .flat_map(|(at, member)| member.vectors(&format!("{path}.m{at}")))
                .collect(),
        }
    }
}
