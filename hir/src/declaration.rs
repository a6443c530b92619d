//! Variables, buffers and functions.

use hlslc_common::{Diag, Diagnostics, Name, Profile, Reported, Severity, Span};

use crate::{Block, BufferId, ExprId, Heap, StringId, StructId, TypeId, VariableId, VulkanId};

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A global that the application sets: a constant or a resource.
    Uniform,
    /// A static global, local or member. Its initialiser runs before the entry point.
    Static,
    GroupShared,
    Local,
    Parameter,
}

bitflags::bitflags! {
    /// The keywords before a declaration. Majority, `unorm` and `snorm` are part of the type.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Modifiers: u32 {
        /// Every parameter has `IN`, `OUT` or both.
        const IN = 1 << 0;
        const OUT = 1 << 1;
        const UNIFORM = 1 << 2;
        const CONST = 1 << 3;
        const STATIC = 1 << 4;
        const EXTERN = 1 << 5;
        const SHARED = 1 << 6;
        const GROUPSHARED = 1 << 7;
        const VOLATILE = 1 << 8;
        const PRECISE = 1 << 9;
        const GLOBALLY_COHERENT = 1 << 10;
        const INLINE = 1 << 11;
        const EXPORT = 1 << 12;
        const LINEAR = 1 << 13;
        const CENTROID = 1 << 14;
        const NOINTERPOLATION = 1 << 15;
        const NOPERSPECTIVE = 1 << 16;
        const SAMPLE = 1 << 17;
        const POINT = 1 << 18;
        const LINE = 1 << 19;
        const TRIANGLE = 1 << 20;
        const LINEADJ = 1 << 21;
        const TRIANGLEADJ = 1 << 22;
        /// Effects: `single cbuffer`.
        const SINGLE = 1 << 23;
        /// It changes nothing, since inputs are interpolated at the pixel's centre by default.
        const CENTER = 1 << 24;
        /// This and the next three mark the parameters of a mesh shader.
        const VERTICES = 1 << 25;
        const INDICES = 1 << 26;
        const PRIMITIVES = 1 << 27;
        const PAYLOAD = 1 << 28;
    }
}

/// A semantic such as `SV_Position`, as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Semantic {
    pub text: Name,
    pub span: Span,
}

/// One `register(...)`. Whether it suits its variable has not been checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    /// The `ps` or `ps_5_0` of `register(ps_5_0, t0)`.
    pub profile: Option<Name>,
    /// The letter, in lower case.
    pub class: u8,
    /// The number, plus the `N` of `t0[N]` where that counts. It is `u32::MAX` where FXC reads no
    /// number, as in `register(foo)`.
    pub index: u32,
    pub space: Option<u32>,
    pub span: Span,
}

impl Register {
    /// The [`Self::class`] of DXC's `register(space1)`, which names only a space.
    pub const NO_CLASS: u8 = 0;

    /// `register(spaceN)`
    pub fn in_space(space: u32, span: Span) -> Self {
        Self {
            profile: None,
            class: Self::NO_CLASS,
            index: u32::MAX,
            space: Some(space),
            span,
        }
    }
}

/// A value attached to a declaration in an effect: `<string name = "a";>`.
#[derive(Clone, Debug)]
pub struct Annotation {
    pub name: Name,
    pub ty: TypeId,
    /// A constant, a string, or a `Construct` of strings.
    pub value: ExprId,
    pub span: Span,
}

/// A variable or parameter.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The name of a global includes its namespaces, as in `Fog::colour`.
    pub name: Name,
    pub ty: TypeId,
    /// The name of the typedef that the source uses for the type, or for the element of an array or
    /// a resource. A shader's reflection gives this name in place of the type's own.
    pub type_alias: Option<StringId>,
    pub storage: Storage,
    pub modifiers: Modifiers,
    pub semantic: Option<Semantic>,
    pub registers: Vec<Register>,
    /// `packoffset`, in components: `c2.y` is 9.
    pub pack_offset: Option<u32>,
    /// See [`Module::vulkan`](crate::Module::vulkan).
    pub vulkan: Option<VulkanId>,
    /// `None` for a uniform in `$Globals`.
    pub buffer: Option<BufferId>,
    /// Of the variable's type. For a uniform or a parameter, the default value. State blocks are
    /// here too: an `ExprKind::States`, or for an array a `Construct` of them.
    pub initialiser: Option<ExprId>,
    pub annotations: Vec<Annotation>,
    /// Whether any function stores to it, its initialiser aside. A uniform can be written only if
    /// it is a UAV, or with `/Gec`.
    pub written: bool,
    /// Whether any function indexes it, or a part of it, by what is not a constant.
    pub dynamically_indexed: bool,
    pub span: Span,
}

impl Variable {
    /// A variable about which the source says nothing more.
    pub fn new(name: Name, ty: TypeId, storage: Storage, span: Span) -> Self {
        Self {
            name,
            ty,
            type_alias: None,
            storage,
            modifiers: Modifiers::empty(),
            semantic: None,
            registers: Vec::new(),
            pack_offset: None,
            vulkan: None,
            buffer: None,
            initialiser: None,
            annotations: Vec::new(),
            written: false,
            dynamically_indexed: false,
            span,
        }
    }
}

/// What a uniform stands for that the source does not declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// An unbounded array: the heap, seen as resources of one type.
    Heap(Heap),
    /// A writable structured buffer: all of the device's memory. The index of an element is its
    /// address, a `uint64_t` with this alignment, or with that of the element's type.
    Memory { alignment: Option<u32> },
}

/// The syntax that declared a [`Buffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferKind {
    /// `cbuffer`
    Constant,
    /// `tbuffer`
    Texture,
}

/// A `cbuffer` or `tbuffer`.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// With its namespaces, as in `Fog::Settings`.
    pub name: Name,
    pub kind: BufferKind,
    /// `ConstantBuffer<T> name` or `TextureBuffer<T> name`: the one member has the buffer's name,
    /// and is a struct or an array of them. For an array, each element is a buffer.
    pub templated: bool,
    pub modifiers: Modifiers,
    pub registers: Vec<Register>,
    /// See [`Module::vulkan`](crate::Module::vulkan).
    pub vulkan: Option<VulkanId>,
    /// Its uniforms, resources among them, in order.
    pub members: Vec<VariableId>,
    pub annotations: Vec<Annotation>,
    pub span: Span,
}

/// `#pragma def (vs, c0, 0, 1, 2, 0.5)`: the application promises to keep these numbers in a
/// Direct3D 9 register.
#[derive(Clone, Debug)]
pub struct PresetConstant {
    /// A stage or a profile, as written.
    pub target: Name,
    /// The `N` of `cN`, or `None` if the pragma names anything else.
    pub register: Option<u32>,
    pub values: [f32; 4],
    pub span: Span,
}

impl PresetConstant {
    /// Whether the pragma names `profile` or its stage.
    pub fn applies_to(&self, profile: Profile) -> bool {
        let name = profile.to_string();
        self.target == name || name.split('_').next() == Some(&self.target)
    }
}

/// An attribute of a function, such as `[numthreads(8, 8, 1)]`. Its arguments have not been checked
/// against its name.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// In lower case in DXC's dialect. In FXC's only `maxvertexcount` and `rootsignature` are made so.
    pub name: Name,
    /// Constants, strings, or for `clipplanes` any expression.
    pub arguments: Vec<ExprId>,
    pub span: Span,
}

/// A function or method. A prototype and its definition are one function.
#[derive(Clone, Debug)]
pub struct Function {
    /// With its namespaces or struct, as in `Light::shade`.
    pub name: Name,
    pub result: TypeId,
    pub semantic: Option<Semantic>,
    /// Those of the result: `precise` and the interpolation modes.
    pub modifiers: Modifiers,
    pub parameters: Vec<VariableId>,
    /// The struct of a method.
    pub owner: Option<StructId>,
    /// The hidden parameter of a method that is not static. The body reaches fields through it.
    pub this: Option<VariableId>,
    pub attributes: Vec<Attribute>,
    /// See [`Module::vulkan`](crate::Module::vulkan).
    pub vulkan: Option<VulkanId>,
    pub annotations: Vec<Annotation>,
    pub body: Option<Block>,
    /// See [`Self::report_deferred`].
    pub deferred: Vec<DeferredDiagnostic>,
    pub span: Span,
}

/// A diagnostic that FXC gives only if an entry point reaches the function.
#[derive(Clone, Debug)]
pub struct DeferredDiagnostic {
    pub severity: Severity,
    pub kind: Diag,
    pub message: String,
    pub span: Span,
}

impl Function {
    /// Reports the diagnostics that count only if an entry point reaches this function. Call it
    /// before reading the body, which may be malformed if one of them is an error.
    pub fn report_deferred(&self, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
        let mut result = Ok(());
        for item in &self.deferred {
            match item.severity {
                Severity::Error => {
                    result = Err(diagnostics.error(item.span, item.kind, &item.message))
                }
                _ => diagnostics.warning(item.span, item.kind, &item.message),
            }
        }
        result
    }

    /// The attribute called `name`, given in lower case.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes
            .iter()
            .find(|attribute| attribute.name == name)
    }
}
