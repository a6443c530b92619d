//! Reading the objects of `d3d10effect.h` into plain values.
//!
//! Each interface is a struct with its table of methods. A table names only the methods that are
//! called, and skips the others. None of these calls adds a reference.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::abi::callback;
use crate::d3dcompiler::{FAIL, OK, Status};
use crate::ffi::{Text, items};

/// `D3D10_SVC_OBJECT`
const OBJECT_CLASS: u32 = 4;

/// A pointer to an object whose table is `M`, or null. Only the caller and its objects make one.
#[repr(transparent)]
pub struct Object<M: 'static>(*const &'static M);

type Skipped<const COUNT: usize> = [*const c_void; COUNT];
type Describe<M, D> = callback!(fn(*const &'static M, *mut D) -> Status);
type Child<M, C> = callback!(fn(*const &'static M, u32) -> Object<C>);

/// An `ID3D10Effect *`.
pub type Effect = Object<EffectMethods>;

#[repr(C)]
pub struct EffectMethods {
    unknown_and_flags: Skipped<6>,
    describe: Describe<Self, EffectDescription>,
    buffer: Child<Self, VariableMethods>,
    buffer_by_name: Skipped<1>,
    variable: Child<Self, VariableMethods>,
    variable_by_name: Skipped<2>,
    technique: Child<Self, TechniqueMethods>,
}

#[repr(C)]
struct VariableMethods {
    is_valid: Skipped<1>,
    ty: callback!(fn(*const &'static Self) -> Object<TypeMethods>),
    describe: Describe<Self, VariableDescription>,
    annotations: Skipped<2>,
    member: Child<Self, Self>,
}

/// `ID3D10EffectShaderVariable`
#[repr(C)]
struct ShaderMethods {
    variable: Skipped<25>,
    describe: callback!(fn(*const &'static Self, u32, *mut ShaderDescription) -> Status),
}

#[repr(C)]
struct TypeMethods {
    is_valid: Skipped<1>,
    describe: Describe<Self, TypeDescription>,
}

#[repr(C)]
struct TechniqueMethods {
    is_valid: Skipped<1>,
    describe: Describe<Self, TechniqueDescription>,
    annotations: Skipped<2>,
    pass: Child<Self, PassMethods>,
}

#[repr(C)]
struct PassMethods {
    is_valid: Skipped<1>,
    describe: Describe<Self, PassDescription>,
    /// In the order of [`STAGES`].
    shaders: [Describe<Self, PassShaderDescription>; 3],
}

const STAGES: [&str; 3] = ["VertexShader", "GeometryShader", "PixelShader"];

#[repr(C)]
struct EffectDescription {
    is_child: u32,
    buffers: u32,
    shared_buffers: u32,
    variables: u32,
    shared_variables: u32,
    techniques: u32,
}

#[repr(C)]
struct VariableDescription {
    name: Text,
    semantic: Text,
    flags: u32,
    annotations: u32,
    offset: u32,
    register: u32,
}

#[repr(C)]
struct TypeDescription {
    name: Text,
    class: u32,
    base: u32,
    elements: u32,
    members: u32,
    rows: u32,
    columns: u32,
    packed_size: u32,
    size: u32,
    stride: u32,
}

#[repr(C)]
struct TechniqueDescription {
    name: Text,
    passes: u32,
    annotations: u32,
}

#[repr(C)]
struct PassDescription {
    name: Text,
    annotations: u32,
    signature: *const u8,
    signature_size: usize,
    stencil_reference: u32,
    sample_mask: u32,
    blend_factor: [f32; 4],
}

#[repr(C)]
struct PassShaderDescription {
    variable: Object<ShaderMethods>,
    index: u32,
}

#[repr(C)]
struct ShaderDescription {
    signature: *const u8,
    is_inline: u32,
    code: *const u8,
    size: u32,
    stream_output: Text,
    signature_entries: [u32; 2],
}

/// What a method of the runtime writes.
///
/// # Safety
/// `D` is one of the descriptions above, which are valid when they are all zeros. `call` writes
/// nothing but valid fields.
unsafe fn described<D>(call: impl FnOnce(*mut D) -> Status) -> Result<D, Status> {
    let mut description = MaybeUninit::zeroed();
    let status = call(description.as_mut_ptr());
    if status < OK {
        return Err(status);
    }
    // SAFETY: This is the function's contract.
    Ok(unsafe { description.assume_init() })
}

impl<M> Object<M> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    fn methods(&self) -> Result<&M, Status> {
        // SAFETY: This is the type's invariant. An effect's objects last as long as it does.
        unsafe { self.0.as_ref() }.copied().ok_or(FAIL)
    }

    fn describe<D>(&self, method: impl Fn(&M) -> Describe<M, D>) -> Result<D, Status> {
        let method = method(self.methods()?);
        // SAFETY: The method is from this object's table, which gives its description's type.
        unsafe { described(|out| method(self.0, out)) }
    }

    /// Reads the first `count` objects that a method gives by their indices.
    fn children<C: 'static, T>(
        &self,
        method: impl Fn(&M) -> Child<M, C>,
        count: u32,
        read: impl Fn(&Object<C>) -> Result<T, Status>,
    ) -> Result<Vec<T>, Status> {
        let method = method(self.methods()?);
        // SAFETY: The method is from this object's table, and takes any index.
        let child = |index| unsafe { method(self.0, index) };
        (0..count).map(|index| read(&child(index))).collect()
    }
}

pub struct Variable {
    pub name: String,
    pub semantic: String,
    pub type_name: String,
    pub is_object: bool,
    pub elements: u32,
    pub offset: u32,
    pub size: u32,
    members: u32,
}

pub struct Technique {
    pub name: String,
    pub passes: Vec<Pass>,
}

pub struct Pass {
    pub name: String,
    /// Those that the pass sets.
    pub stages: Vec<Stage>,
}

pub struct Stage {
    pub name: &'static str,
    /// Empty for a null shader.
    pub code: Vec<u8>,
}

fn owned(text: &Text) -> String {
    text.read().unwrap_or_default().into_owned()
}

impl Effect {
    fn description(&self) -> Result<EffectDescription, Status> {
        self.describe(|methods| methods.describe)
    }

    pub fn is_child(&self) -> Result<bool, Status> {
        Ok(self.description()?.is_child != 0)
    }

    /// Each buffer, with its members.
    pub fn buffers(&self) -> Result<Vec<(Variable, Vec<Variable>)>, Status> {
        let read = |object: &Object<VariableMethods>| {
            let buffer = read_variable(object)?;
            let members = object.children(|it| it.member, buffer.members, read_variable)?;
            Ok((buffer, members))
        };
        self.children(|it| it.buffer, self.description()?.buffers, read)
    }

    /// The members of all buffers, and the objects.
    pub fn variables(&self) -> Result<Vec<Variable>, Status> {
        let count = self.description()?.variables;
        self.children(|it| it.variable, count, read_variable)
    }

    pub fn techniques(&self) -> Result<Vec<Technique>, Status> {
        let count = self.description()?.techniques;
        self.children(|it| it.technique, count, read_technique)
    }
}

fn read_variable(object: &Object<VariableMethods>) -> Result<Variable, Status> {
    let variable = object.describe(|methods| methods.describe)?;
    // SAFETY: The method is from this object's table.
    let ty = unsafe { (object.methods()?.ty)(object.0) };
    let ty = ty.describe(|methods| methods.describe)?;
    Ok(Variable {
        name: owned(&variable.name),
        semantic: owned(&variable.semantic),
        type_name: owned(&ty.name),
        is_object: ty.class == OBJECT_CLASS,
        elements: ty.elements,
        offset: variable.offset,
        size: ty.size,
        members: ty.members,
    })
}

fn read_technique(object: &Object<TechniqueMethods>) -> Result<Technique, Status> {
    let technique = object.describe(|methods| methods.describe)?;
    Ok(Technique {
        name: owned(&technique.name),
        passes: object.children(|it| it.pass, technique.passes, read_pass)?,
    })
}

fn read_pass(object: &Object<PassMethods>) -> Result<Pass, Status> {
    let mut stages = Vec::new();
    for (position, name) in STAGES.into_iter().enumerate() {
        // A stage that the pass does not set has a variable that cannot describe itself.
        let shader = object.describe(|methods| methods.shaders[position]);
        if let Ok(code) = shader.and_then(|shader| read_code(&shader)) {
            stages.push(Stage { name, code });
        }
    }
    Ok(Pass {
        name: owned(&object.describe(|methods| methods.describe)?.name),
        stages,
    })
}

fn read_code(shader: &PassShaderDescription) -> Result<Vec<u8>, Status> {
    let describe = shader.variable.methods()?.describe;
    // SAFETY: The method is from this object's table, and its description tells where the code is.
    unsafe {
        let found = described(|out| describe(shader.variable.0, shader.index, out))?;
        Ok(items(found.code, found.size as usize).to_vec())
    }
}
