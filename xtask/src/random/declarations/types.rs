//! The types of generated declarations.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Bool,
    Int,
    Uint,
    Float,
    Half,
    Double,
    Min16Float,
    Min10Float,
    Min16Int,
    Min12Int,
    Min16Uint,
}

impl Base {
    pub fn is_float(self) -> bool {
        matches!(
            self,
            Self::Float | Self::Half | Self::Double | Self::Min16Float | Self::Min10Float
        )
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Uint | Self::Min16Uint)
    }

    /// A vector, or with a width of one a scalar.
    pub fn of(self, width: u32) -> Type {
        if width == 1 {
            Type::Scalar(self)
        } else {
            Type::Vector(self, width)
        }
    }
}

impl fmt::Display for Base {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Base),
    Vector(Base, u32),
    /// The rows, and the columns.
    Matrix(Base, u32, u32),
    Array(Box<Type>, u32),
    Struct(Rc<Struct>),
    /// A `typedef`, or another spelling such as `vector<float, 3>`.
    Alias(String, Box<Type>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Struct {
    /// With its namespaces.
    pub path: String,
    pub parent: Option<Type>,
    /// Those of the parent come first.
    pub members: Vec<(String, Type)>,
    /// The name of a method `float4 ()` that reads members.
    pub reader: Option<String>,
    /// The name of a method `void (float4)` that writes members.
    pub writer: Option<String>,
}

impl Struct {
    /// A struct that so far has only what it inherits from `parent`.
    pub fn deriving(parent: &Type) -> Self {
        let Type::Struct(inherited) = parent else {
            unreachable!("only a struct is a parent");
        };
        Self {
            parent: Some(parent.clone()),
            ..Self::clone(inherited)
        }
    }
}

impl Type {
    pub fn array(self, length: u32) -> Self {
        Self::Array(Box::new(self), length)
    }

    /// The type behind any aliases.
    pub fn resolved(&self) -> &Self {
        match self {
            Self::Alias(_, ty) => ty.resolved(),
            ty => ty,
        }
    }

    /// The type of the elements behind any arrays.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Array(element, _) => element.innermost(),
            ty => ty,
        }
    }

    /// As in `float3 name[2]`.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Scalar(base) => format!("{base} {name}"),
            Self::Vector(base, width) => format!("{base}{width} {name}"),
            Self::Matrix(base, rows, columns) => format!("{base}{rows}x{columns} {name}"),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Struct(record) => format!("{} {name}", record.path),
            Self::Alias(alias, _) => format!("{alias} {name}"),
        }
    }

    /// The scalars, vectors and matrices that a value consists of, each with its path from the
    /// value, such as `[1].m2`.
    pub fn leaves(&self) -> Vec<(String, Type)> {
        let within = |step: String, ty: &Type| {
            ty.leaves()
                .into_iter()
                .map(move |(rest, leaf)| (step.clone() + &rest, leaf))
        };
        match self.resolved() {
            Self::Array(element, length) => (0..*length)
                .flat_map(|at| within(format!("[{at}]"), element))
                .collect(),
            Self::Struct(record) => record
                .members
                .iter()
                .flat_map(|(name, ty)| within(format!(".{name}"), ty))
                .collect(),
            leaf => vec![(String::new(), leaf.clone())],
        }
    }

    /// The base, rows and columns of a scalar, vector or matrix.
    pub fn dimensions(&self) -> Option<(Base, u32, u32)> {
        match *self.resolved() {
            Self::Scalar(base) => Some((base, 1, 1)),
            Self::Vector(base, width) => Some((base, 1, width)),
            Self::Matrix(base, rows, columns) => Some((base, rows, columns)),
            _ => None,
        }
    }

    /// The base of each scalar, in the order of an initialiser list.
    pub fn scalars(&self) -> Vec<Base> {
        let leaves = self
            .leaves()
            .into_iter()
            .filter_map(|(_, leaf)| leaf.dimensions());
        leaves
            .flat_map(|(base, rows, columns)| vec![base; (rows * columns) as usize])
            .collect()
    }

    /// Whether any scalar has minimum precision. FXC refuses `precise` on such a type.
    pub fn has_minimum_precision(&self) -> bool {
        use Base::*;
        self.scalars().iter().any(|base| {
            matches!(
                base,
                Min16Float | Min10Float | Min16Int | Min12Int | Min16Uint
            )
        })
    }

    /// This type if it takes no more than `registers`, and otherwise `fallback`.
    pub fn within_registers(self, registers: u32, fallback: Self) -> Self {
        if self.registers() <= registers {
            self
        } else {
            fallback
        }
    }

    pub fn has_booleans(&self) -> bool {
        self.scalars().contains(&Base::Bool)
    }

    /// The most registers that a value can take, whichever way its matrices lie.
    pub fn registers(&self) -> u32 {
        let registers = |leaf: Type| match leaf {
            Self::Matrix(Base::Double, rows, columns) => 2 * rows.max(columns),
            Self::Matrix(_, rows, columns) => rows.max(columns),
            Self::Vector(Base::Double, _) => 2,
            _ => 1,
        };
        self.leaves()
            .into_iter()
            .map(|(_, leaf)| registers(leaf))
            .sum()
    }
}

/// As in a cast.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.declare("").trim_end())
    }
}
