//! Operands: a register file, up to three indices, and a choice of components.

use hlslc_common::signature::Precision;

macro_rules! files {
    ($($file:ident $name:literal,)*) => {
        /// An operand's type, in the order of its number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum File { $($file,)* }

        const FILES: &[(File, &str)] = &[$((File::$file, $name),)*];
    };
}

files! {
    Temp "r",
    Input "v",
    Output "o",
    IndexableTemp "x",
    Immediate32 "l",
    Immediate64 "d",
    Sampler "s",
    Resource "t",
    ConstantBuffer "cb",
    ImmediateBuffer "icb",
    Label "label",
    PrimitiveId "vPrim",
    Depth "oDepth",
    Null "null",
    Rasterizer "rasterizer",
    OutputCoverage "oMask",
    Stream "m",
    FunctionBody "fb",
    FunctionTable "ft",
    Interface "fp",
    FunctionInput "iv",
    FunctionOutput "ov",
    OutputControlPointId "vOutputControlPointID",
    ForkInstanceId "vForkInstanceID",
    JoinInstanceId "vJoinInstanceID",
    InputControlPoint "vicp",
    OutputControlPoint "vocp",
    PatchConstant "vpc",
    DomainPoint "vDomain",
    This "this",
    Unordered "u",
    Shared "g",
    ThreadId "vThreadID",
    GroupId "vThreadGroupID",
    GroupThreadId "vThreadIDInGroup",
    InputCoverage "vCoverage",
    GroupIndex "vThreadIDInGroupFlattened",
    GeometryInstanceId "vGSInstanceID",
    DepthGreaterEqual "oDepthGE",
    DepthLessEqual "oDepthLE",
    CycleCounter "vCycleCounter",
    StencilRef "oStencilRef",
    InnerCoverage "vInnerCoverage",
}

impl File {
    /// The file that has `number`.
    pub fn from_number(number: u32) -> Option<Self> {
        FILES.get(number as usize).map(|row| row.0)
    }

    /// Its prefix in a listing.
    pub fn name(self) -> &'static str {
        FILES[self as usize].1
    }

    /// Whether the operand's values are its data, and not indices.
    pub fn is_immediate(self) -> bool {
        matches!(self, Self::Immediate32 | Self::Immediate64)
    }

    /// Whether the pipeline fills it, so that it is declared with `dcl_input`.
    pub fn is_input(self) -> bool {
        self.name().starts_with('v')
    }

    /// Whether this is a pixel shader's output that has no number.
    pub fn is_special_output(self) -> bool {
        matches!(
            self,
            Self::Depth
                | Self::DepthGreaterEqual
                | Self::DepthLessEqual
                | Self::OutputCoverage
                | Self::StencilRef
        )
    }
}

/// The components that an operand has, and which of them it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// It has no components.
    None,
    /// It has one.
    Scalar,
    /// It has four, and these are written. A literal of four components has an empty mask.
    Mask(u8),
    Swizzle([u8; 4]),
    /// One of four.
    Select(u8),
}

impl Selection {
    /// `.xyzw`, as a source.
    pub const IDENTITY: Self = Self::Swizzle([0, 1, 2, 3]);

    /// The component that a source gives in each position.
    #[inline]
    pub fn swizzle(self) -> [u8; 4] {
        match self {
            Self::None | Self::Scalar => [0; 4],
            Self::Mask(_) => [0, 1, 2, 3],
            Self::Swizzle(components) => components,
            Self::Select(component) => [component; 4],
        }
    }

    /// The component that a source gives in `position`.
    pub fn component(self, position: usize) -> u8 {
        self.swizzle()[position]
    }

    /// The components that a destination or declaration names.
    pub fn mask(self) -> u8 {
        match self {
            Self::None | Self::Scalar => 1,
            Self::Mask(mask) => mask,
            Self::Swizzle(components) => components
                .iter()
                .fold(0, |mask, component| mask | 1 << component),
            Self::Select(component) => 1 << component,
        }
    }
}

/// One operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub file: File,
    pub selection: Selection,
    pub negate: bool,
    pub absolute: bool,
    pub non_uniform: bool,
    pub precision: Precision,
    /// The number of indices.
    pub dimensions: u8,
    /// The constant part of each index, or a literal's words.
    pub values: [u32; 4],
    /// The registers that are added to indices, each with the index that it is added to.
    pub relative: Vec<(u8, Operand)>,
}

impl Operand {
    /// A register with constant indices.
    pub fn new(file: File, indices: &[u32], selection: Selection) -> Self {
        Self {
            file,
            selection,
            negate: false,
            absolute: false,
            non_uniform: false,
            precision: Precision::Full,
            dimensions: indices.len() as u8,
            values: std::array::from_fn(|position| indices.get(position).copied().unwrap_or(0)),
            relative: Vec::new(),
        }
    }

    /// The destination that discards a result.
    #[inline]
    pub fn null() -> Self {
        Self::new(File::Null, &[], Selection::None)
    }

    /// A literal of one component.
    pub fn scalar(bits: u32) -> Self {
        Self {
            values: [bits, 0, 0, 0],
            ..Self::new(File::Immediate32, &[], Selection::Scalar)
        }
    }

    /// A literal of four components.
    pub fn vector(values: [u32; 4]) -> Self {
        Self {
            values,
            ..Self::new(File::Immediate32, &[], Selection::Mask(0))
        }
    }

    /// Makes a source give the negation of what it gave.
    pub fn flip_sign(&mut self) {
        self.negate = !self.negate;
    }

    /// Makes a source give the absolute value of what it gave.
    pub fn take_magnitude(&mut self) {
        self.negate = false;
        self.absolute = true;
    }

    /// Adds an index: `offset`, plus the register `relative` if there is one.
    #[inline]
    pub fn push_index(&mut self, offset: u32, relative: Option<Operand>) {
        self.values[usize::from(self.dimensions)] = offset;
        if let Some(register) = relative {
            self.relative.push((self.dimensions, register));
        }
        self.dimensions += 1;
    }

    /// The constant parts of the indices.
    pub fn indices(&self) -> &[u32] {
        &self.values[..usize::from(self.dimensions)]
    }

    /// The register that is added to index `dimension`.
    pub fn relative(&self, dimension: usize) -> Option<&Operand> {
        self.relative
            .iter()
            .find(|(at, _)| usize::from(*at) == dimension)
            .map(|(_, register)| register)
    }

    /// The number of words of a literal's data; 0 for a register.
    pub fn literal_words(&self) -> usize {
        match (self.file, self.selection) {
            (File::Immediate32, Selection::Scalar) => 1,
            (File::Immediate64, Selection::Scalar) => 2,
            (File::Immediate32 | File::Immediate64, _) => 4,
            _ => 0,
        }
    }
}
