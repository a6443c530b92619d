//! Safe calls to the objects of `d3d10effect.h`.
//!
//! Each interface is a struct with its table of methods. A table names only the methods that are
//! called, and skips the others. None of these calls adds a reference.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use hlslc_backend_fx::fx4::{Layout, ObjectType, Scalar};

use crate::abi::callback;
use crate::d3dcompiler::{FAIL, OK, Status};
use crate::ffi::{Text, items};

/// The words of `D3D10_BLEND_DESC`, which is the largest description of a block.
const BLOCK_WORDS: usize = 17;

/// A pointer to an object whose table is `M`, or null. Only the caller and its objects make one.
#[repr(transparent)]
pub struct Object<M: 'static>(*const &'static M);

type Skipped<const COUNT: usize> = [*const c_void; COUNT];
type Describe<M, D> = callback!(fn(*const &'static M, *mut D) -> Status);
type Child<M, C> = callback!(fn(*const &'static M, u32) -> Object<C>);

type ViewAs<M, V> = callback!(fn(*const &'static M) -> Object<V>);
type DescribeElement<M, D> = callback!(fn(*const &'static M, u32, *mut D) -> Status);

/// An `ID3D10Effect *`.
pub type Effect = Object<EffectMethods>;
/// A variable, a buffer, a member, an element or an annotation.
pub type Variable = Object<VariableMethods>;
pub type Technique = Object<TechniqueMethods>;
pub type Pass = Object<PassMethods>;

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
pub struct VariableMethods {
    is_valid: Skipped<1>,
    ty: ViewAs<Self, TypeMethods>,
    describe: Describe<Self, VariableDescription>,
    annotation: Child<Self, Self>,
    annotation_by_name: Skipped<1>,
    member: Child<Self, Self>,
    member_by_name: Skipped<2>,
    element: Child<Self, Self>,
    parent: Skipped<1>,
    as_scalar: ViewAs<Self, ScalarMethods>,
    as_vector: ViewAs<Self, VectorMethods>,
    as_matrix: ViewAs<Self, MatrixMethods>,
    as_string: ViewAs<Self, StringMethods>,
    as_views_and_buffer: Skipped<4>,
    as_shader: ViewAs<Self, ShaderMethods>,
    as_blend: ViewAs<Self, BlockMethods>,
    as_depth_stencil: ViewAs<Self, BlockMethods>,
    as_rasterizer: ViewAs<Self, BlockMethods>,
    as_sampler: ViewAs<Self, BlockMethods>,
}

/// The methods of `ID3D10EffectVariable`, with which each of the next tables starts.
type Inherited = Skipped<25>;

#[repr(C)]
struct ScalarMethods {
    inherited: Inherited,
    set_float: Skipped<1>,
    float: Describe<Self, Row>,
    float_arrays_and_set_int: Skipped<3>,
    int: Describe<Self, Row>,
}

#[repr(C)]
struct VectorMethods {
    inherited: Inherited,
    setters_and_bool: Skipped<4>,
    int: Describe<Self, Row>,
    float: Describe<Self, Row>,
}

#[repr(C)]
struct MatrixMethods {
    inherited: Inherited,
    set: Skipped<1>,
    get: Describe<Self, [Row; 4]>,
}

#[repr(C)]
struct StringMethods {
    inherited: Inherited,
    get: Describe<Self, Text>,
}

#[repr(C)]
struct ShaderMethods {
    inherited: Inherited,
    describe: DescribeElement<Self, ShaderDescription>,
}

/// Those of a blend, depth-stencil, rasterizer or sampler variable.
#[repr(C)]
struct BlockMethods {
    inherited: Inherited,
    state_object: Skipped<1>,
    backing_store: DescribeElement<Self, [u32; BLOCK_WORDS]>,
}

/// The bits of up to four numbers.
type Row = [u32; 4];

#[repr(C)]
struct TypeMethods {
    is_valid: Skipped<1>,
    describe: Describe<Self, TypeDescription>,
}

#[repr(C)]
pub struct TechniqueMethods {
    is_valid: Skipped<1>,
    describe: Describe<Self, TechniqueDescription>,
    annotation: Child<Self, VariableMethods>,
    annotation_by_name: Skipped<1>,
    pass: Child<Self, PassMethods>,
}

#[repr(C)]
pub struct PassMethods {
    is_valid: Skipped<1>,
    describe: Describe<Self, PassDescription>,
    /// In the order of [`STAGES`].
    shaders: [Describe<Self, PassShaderDescription>; 3],
    annotation: Child<Self, VariableMethods>,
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
pub struct VariableDescription {
    pub name: Text,
    pub semantic: Text,
    pub flags: u32,
    annotations: u32,
    pub offset: u32,
    pub register: u32,
}

#[repr(C)]
pub struct TypeDescription {
    pub name: Text,
    pub class: u32,
    pub base: u32,
    pub elements: u32,
    members: u32,
    pub rows: u32,
    pub columns: u32,
    pub packed_size: u32,
    pub size: u32,
    pub stride: u32,
}

#[repr(C)]
pub struct TechniqueDescription {
    pub name: Text,
    passes: u32,
    annotations: u32,
}

#[repr(C)]
pub struct PassDescription {
    pub name: Text,
    annotations: u32,
    signature: *const u8,
    signature_size: usize,
    pub stencil_reference: u32,
    pub sample_mask: u32,
    pub blend_factor: Row,
}

#[repr(C)]
struct PassShaderDescription {
    variable: Variable,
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

    fn describe_element<D>(
        &self,
        method: impl Fn(&M) -> DescribeElement<M, D>,
        index: u32,
    ) -> Result<D, Status> {
        let method = method(self.methods()?);
        // SAFETY: As above, and the method takes any index.
        unsafe { described(|out| method(self.0, index, out)) }
    }

    fn view_as<V>(&self, method: impl Fn(&M) -> ViewAs<M, V>) -> Result<Object<V>, Status> {
        let method = method(self.methods()?);
        // SAFETY: The method is from this object's table.
        Ok(unsafe { method(self.0) })
    }

    /// The first `count` objects that a method gives by their indices.
    fn children<C>(
        &self,
        method: impl Fn(&M) -> Child<M, C>,
        count: u32,
    ) -> Result<Vec<Object<C>>, Status> {
        let method = method(self.methods()?);
        // SAFETY: The method is from this object's table, and takes any index.
        let child = |index| unsafe { method(self.0, index) };
        Ok((0..count).map(child).collect())
    }
}

pub struct ShaderCode {
    /// Empty for a null shader.
    pub code: Vec<u8>,
    /// Whether it stands in a pass, and so has no name.
    pub is_inline: bool,
    pub stream_output: Option<String>,
}

/// The shader that a pass gives to one stage: an element of a variable.
pub struct Stage {
    pub name: &'static str,
    pub variable: Variable,
    pub index: u32,
    pub shader: ShaderCode,
}

pub fn owned(text: &Text) -> String {
    text.read().unwrap_or_default().into_owned()
}

impl Effect {
    fn description(&self) -> Result<EffectDescription, Status> {
        self.describe(|it| it.describe)
    }

    /// Its own, and then those of its pool.
    pub fn buffers(&self) -> Result<Vec<Variable>, Status> {
        let counts = self.description()?;
        self.children(|it| it.buffer, counts.buffers + counts.shared_buffers)
    }

    /// The members of all buffers, and the objects.
    pub fn variables(&self) -> Result<Vec<Variable>, Status> {
        let counts = self.description()?;
        self.children(|it| it.variable, counts.variables + counts.shared_variables)
    }

    pub fn techniques(&self) -> Result<Vec<Technique>, Status> {
        self.children(|it| it.technique, self.description()?.techniques)
    }
}

impl Variable {
    pub fn description(&self) -> Result<VariableDescription, Status> {
        self.describe(|it| it.describe)
    }

    pub fn ty(&self) -> Result<TypeDescription, Status> {
        self.view_as(|it| it.ty)?.describe(|it| it.describe)
    }

    pub fn annotations(&self) -> Result<Vec<Self>, Status> {
        self.children(|it| it.annotation, self.description()?.annotations)
    }

    pub fn members(&self) -> Result<Vec<Self>, Status> {
        self.children(|it| it.member, self.ty()?.members)
    }

    pub fn elements(&self, count: u32) -> Result<Vec<Self>, Status> {
        self.children(|it| it.element, count)
    }

    pub fn string(&self) -> Result<String, Status> {
        Ok(owned(
            &self.view_as(|it| it.as_string)?.describe(|it| it.get)?,
        ))
    }

    /// The value of a scalar, a vector or a matrix, padded to whole rows.
    pub fn rows(&self, scalar: Scalar, layout: Layout) -> Result<Vec<Row>, Status> {
        let is_float = scalar == Scalar::Float;
        Ok(match layout {
            Layout::Scalar => {
                let view = self.view_as(|it| it.as_scalar)?;
                vec![view.describe(|it| if is_float { it.float } else { it.int })?]
            }
            Layout::Vector => {
                let view = self.view_as(|it| it.as_vector)?;
                vec![view.describe(|it| if is_float { it.float } else { it.int })?]
            }
            Layout::RowMajor | Layout::ColumnMajor => {
                let view = self.view_as(|it| it.as_matrix)?;
                view.describe(|it| it.get)?.to_vec()
            }
        })
    }

    /// The description of one element of a state block, with zeros after it.
    pub fn block(&self, object: ObjectType, index: u32) -> Result<Vec<u8>, Status> {
        let view = self.view_as(|it| match object {
            ObjectType::BLEND => it.as_blend,
            ObjectType::DEPTH_STENCIL => it.as_depth_stencil,
            ObjectType::RASTERIZER => it.as_rasterizer,
            _ => it.as_sampler,
        })?;
        let words = view.describe_element(|it| it.backing_store, index)?;
        Ok(words.map(u32::to_ne_bytes).concat())
    }

    pub fn shader(&self, index: u32) -> Result<ShaderCode, Status> {
        let view = self.view_as(|it| it.as_shader)?;
        let found = view.describe_element(|it| it.describe, index)?;
        Ok(ShaderCode {
            // SAFETY: The description tells where the code is.
            code: unsafe { items(found.code, found.size as usize) }.to_vec(),
            is_inline: found.is_inline != 0,
            stream_output: Some(owned(&found.stream_output)).filter(|text| !text.is_empty()),
        })
    }
}

impl Technique {
    pub fn description(&self) -> Result<TechniqueDescription, Status> {
        self.describe(|it| it.describe)
    }

    pub fn annotations(&self) -> Result<Vec<Variable>, Status> {
        self.children(|it| it.annotation, self.description()?.annotations)
    }

    pub fn passes(&self) -> Result<Vec<Pass>, Status> {
        self.children(|it| it.pass, self.description()?.passes)
    }
}

impl Pass {
    pub fn description(&self) -> Result<PassDescription, Status> {
        self.describe(|it| it.describe)
    }

    pub fn annotations(&self) -> Result<Vec<Variable>, Status> {
        self.children(|it| it.annotation, self.description()?.annotations)
    }

    /// Those that the pass sets. Any other has a variable that cannot describe itself.
    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        STAGES
            .into_iter()
            .enumerate()
            .filter_map(|(position, name)| {
                let PassShaderDescription { variable, index } =
                    self.describe(|it| it.shaders[position]).ok()?;
                Some(Stage {
                    name,
                    shader: variable.shader(index).ok()?,
                    variable,
                    index,
                })
            })
    }
}
