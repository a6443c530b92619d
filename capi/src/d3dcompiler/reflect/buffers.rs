//! The reflection of buffers, their variables and their types.
//!
//! As in Microsoft's library, a search that fails gives an object whose `GetDesc` fails, and not null.

use std::ffi::c_char;
use std::ptr;

use hlslc_common::reflection::{Constant, TypeClass, TypeInfo};
use hlslc_dxbc::rdef;

use super::{Strings, is_named};
use crate::d3dcompiler::{FAIL, FALSE, INVALID_ARGUMENT, OK, Status};
use crate::ffi::Out;

/// `D3D11_SHADER_BUFFER_DESC`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BufferDescription {
    name: *const c_char,
    kind: u32,
    variables: u32,
    size: u32,
    flags: u32,
}

/// `D3D11_SHADER_VARIABLE_DESC`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VariableDescription {
    pub name: *const c_char,
    pub offset: u32,
    pub size: u32,
    pub flags: u32,
    pub default: *const u8,
    /// The first register and the count.
    pub textures: [u32; 2],
    pub samplers: [u32; 2],
}

/// `D3D11_SHADER_TYPE_DESC`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TypeDescription {
    class: u32,
    base: u32,
    rows: u32,
    columns: u32,
    elements: u32,
    members: u32,
    offset: u32,
    name: *const c_char,
}

#[repr(C)]
pub struct Buffer {
    methods: &'static BufferMethods,
    description: Option<BufferDescription>,
    variables: Vec<Variable>,
}

#[repr(C)]
pub struct Variable {
    pub methods: &'static VariableMethods,
    description: Option<VariableDescription>,
    ty: Type,
    buffer: *const Buffer,
    default: Vec<u8>,
}

#[repr(C)]
pub struct Type {
    methods: &'static TypeMethods,
    description: Option<TypeDescription>,
    members: Vec<(*const c_char, Type)>,
    /// As in Microsoft's library, types are equal if they share a record in the binary.
    record: Option<u32>,
    /// A class's base, or the interface of a pointer.
    parent: Option<Box<Type>>,
    interfaces: Vec<Type>,
}

// The pointers lead to data that the shader's object owns and never changes.
unsafe impl Sync for Buffer {}
unsafe impl Sync for Variable {}
unsafe impl Sync for Type {}

pub(super) static NO_BUFFER: Buffer = Buffer {
    methods: &BUFFER_METHODS,
    description: None,
    variables: Vec::new(),
};
pub(super) static NO_VARIABLE: Variable = Variable {
    methods: &VARIABLE_METHODS,
    description: None,
    ty: Type::none(),
    buffer: &NO_BUFFER,
    default: Vec::new(),
};
static NO_TYPE: Type = Type::none();

/// What is left of [`rdef::Reflection::type_records`].
type Records<'a> = std::slice::Iter<'a, u32>;

pub(super) fn describe(definitions: &rdef::Reflection, strings: &mut Strings) -> Vec<Buffer> {
    let resources = definitions
        .buffers
        .iter()
        .map(|&position| &definitions.resources[position]);
    let mut records = definitions.type_records.iter();
    let mut buffers: Vec<_> = resources
        .map(|resource| {
            let (kind, variables) = (
                rdef::buffer_type(resource).unwrap_or(0),
                resource.constants.len() as u32,
            );
            let size = if resource.stride == 0 {
                resource.size
            } else {
                resource.stride
            };
            Buffer {
                methods: &BUFFER_METHODS,
                description: Some(BufferDescription {
                    name: strings.add(&resource.name),
                    kind,
                    variables,
                    size,
                    flags: 0,
                }),
                variables: resource
                    .constants
                    .iter()
                    .map(|constant| Variable::new(constant, &mut records, strings))
                    .collect(),
            }
        })
        .collect();
    let first = buffers.as_ptr();
    for (position, buffer) in buffers.iter_mut().enumerate() {
        buffer
            .variables
            .iter_mut()
            .for_each(|variable| variable.buffer = first.wrapping_add(position));
    }
    buffers
}

fn give<T: Copy>(description: Option<T>, out: Out<'_, T>) -> Status {
    description
        .zip(out)
        .map(|(description, out)| out.write(description))
        .map_or(FAIL, |_| OK)
}

#[repr(C)]
struct BufferMethods {
    describe: extern "efiapi" fn(&Buffer, Out<'_, BufferDescription>) -> Status,
    variable: extern "efiapi" fn(&Buffer, u32) -> &Variable,
    variable_named: unsafe extern "efiapi" fn(&Buffer, *const c_char) -> &Variable,
}

static BUFFER_METHODS: BufferMethods = BufferMethods {
    describe: Buffer::describe,
    variable: Buffer::variable,
    variable_named: Buffer::variable_named,
};

impl Buffer {
    pub(super) unsafe fn is_named(&self, name: *const c_char) -> bool {
        self.description
            .is_some_and(|description| unsafe { is_named(description.name, name) })
    }

    pub(super) unsafe fn find(&self, name: *const c_char) -> Option<&Variable> {
        self.variables.iter().find(|variable| {
            variable
                .description
                .is_some_and(|one| unsafe { is_named(one.name, name) })
        })
    }

    extern "efiapi" fn describe(&self, out: Out<'_, BufferDescription>) -> Status {
        give(self.description, out)
    }

    extern "efiapi" fn variable(&self, index: u32) -> &Variable {
        self.variables.get(index as usize).unwrap_or(&NO_VARIABLE)
    }

    unsafe extern "efiapi" fn variable_named(&self, name: *const c_char) -> &Variable {
        unsafe { self.find(name) }.unwrap_or(&NO_VARIABLE)
    }
}

#[repr(C)]
pub struct VariableMethods {
    pub describe: extern "efiapi" fn(&Variable, Out<'_, VariableDescription>) -> Status,
    ty: extern "efiapi" fn(&Variable) -> &Type,
    buffer: extern "efiapi" fn(&Variable) -> *const Buffer,
    interface_slot: extern "efiapi" fn(&Variable, u32) -> u32,
}

static VARIABLE_METHODS: VariableMethods = VariableMethods {
    describe: Variable::describe,
    ty: Variable::ty,
    buffer: Variable::buffer,
    interface_slot: Variable::interface_slot,
};

impl Variable {
    fn new(constant: &Constant, records: &mut Records<'_>, strings: &mut Strings) -> Self {
        let default = constant.default.clone().unwrap_or_default();
        let registers = |range: Option<(u32, u32)>| range.map_or([u32::MAX, 0], <[u32; 2]>::from);
        let description = VariableDescription {
            name: strings.add(&constant.name),
            offset: constant.offset,
            size: constant.size,
            flags: rdef::variable_flags(constant),
            default: if default.is_empty() {
                ptr::null()
            } else {
                default.as_ptr()
            },
            textures: registers(constant.textures),
            samplers: registers(constant.samplers),
        };
        let ty = Type::new(&constant.ty, 0, records, strings);
        Self {
            methods: &VARIABLE_METHODS,
            description: Some(description),
            ty,
            buffer: ptr::null(),
            default,
        }
    }

    extern "efiapi" fn describe(&self, out: Out<'_, VariableDescription>) -> Status {
        give(self.description, out)
    }

    extern "efiapi" fn ty(&self) -> &Type {
        &self.ty
    }

    extern "efiapi" fn buffer(&self) -> *const Buffer {
        self.buffer
    }

    extern "efiapi" fn interface_slot(&self, element: u32) -> u32 {
        let has_slot = self.ty.is_pointer()
            && self
                .ty
                .description
                .is_some_and(|ty| element < ty.elements.max(1));
        let first = self.description.filter(|_| has_slot).map(|one| one.offset);
        first.map_or(u32::MAX, |first| first.wrapping_add(element))
    }
}

type Relation = extern "efiapi" fn(&Type, Option<&Type>) -> Status;

#[repr(C)]
struct TypeMethods {
    describe: extern "efiapi" fn(&Type, Out<'_, TypeDescription>) -> Status,
    member: extern "efiapi" fn(&Type, u32) -> &Type,
    member_named: unsafe extern "efiapi" fn(&Type, *const c_char) -> &Type,
    member_name: extern "efiapi" fn(&Type, u32) -> *const c_char,
    is_equal: Relation,
    subtype: extern "efiapi" fn(&Type) -> Option<&Type>,
    base_class: extern "efiapi" fn(&Type) -> Option<&Type>,
    interface_count: extern "efiapi" fn(&Type) -> u32,
    interface: extern "efiapi" fn(&Type, u32) -> &Type,
    is_of_type: Relation,
    implements: Relation,
}

static TYPE_METHODS: TypeMethods = TypeMethods {
    describe: Type::describe,
    member: Type::member,
    member_named: Type::member_named,
    member_name: Type::member_name,
    is_equal: Type::is_equal,
    subtype: Type::subtype,
    base_class: Type::base_class,
    interface_count: Type::interface_count,
    interface: Type::interface,
    is_of_type: Type::is_of_type,
    implements: Type::implements,
};

impl Type {
    const fn none() -> Self {
        Self {
            methods: &TYPE_METHODS,
            description: None,
            members: Vec::new(),
            record: None,
            parent: None,
            interfaces: Vec::new(),
        }
    }

    fn new(info: &TypeInfo, offset: u32, records: &mut Records<'_>, strings: &mut Strings) -> Self {
        let description = TypeDescription {
            class: info.class as u32,
            base: info.base.0.into(),
            rows: info.rows.into(),
            columns: info.columns.into(),
            elements: info.elements,
            members: info.members.len() as u32,
            offset,
            name: if info.name.is_empty() {
                ptr::null()
            } else {
                strings.add(&info.name)
            },
        };
        let mut ty = Self {
            description: Some(description),
            record: records.next().copied(),
            ..Self::none()
        };
        for supertype in &info.supertypes {
            let related = Self::new(supertype, 0, records, strings);
            if ty.is_pointer() || supertype.class == TypeClass::Struct {
                ty.parent = Some(Box::new(related));
            } else {
                ty.interfaces.push(related);
            }
        }
        for member in &info.members {
            ty.members.push((
                strings.add(&member.name),
                Self::new(&member.ty, member.offset, records, strings),
            ));
        }
        ty
    }

    fn is_pointer(&self) -> bool {
        self.description
            .is_some_and(|description| description.class == TypeClass::InterfacePointer as u32)
    }

    /// This type, then its base classes.
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |ty| ty.base_class())
    }

    extern "efiapi" fn describe(&self, out: Out<'_, TypeDescription>) -> Status {
        give(self.description, out)
    }

    extern "efiapi" fn member(&self, index: u32) -> &Self {
        self.members
            .get(index as usize)
            .map_or(&NO_TYPE, |member| &member.1)
    }

    unsafe extern "efiapi" fn member_named(&self, name: *const c_char) -> &Self {
        self.members
            .iter()
            .find(|member| unsafe { is_named(member.0, name) })
            .map_or(&NO_TYPE, |member| &member.1)
    }

    extern "efiapi" fn member_name(&self, index: u32) -> *const c_char {
        let missing = if self.description.is_some() {
            ptr::null()
        } else {
            c"$Invalid".as_ptr()
        };
        self.members
            .get(index as usize)
            .map_or(missing, |member| member.0)
    }

    fn relation<'a>(
        &self,
        other: Option<&Self>,
        mut candidates: impl Iterator<Item = &'a Self>,
    ) -> Status {
        match other.filter(|other| other.description.is_some()) {
            _ if self.description.is_none() => FAIL,
            None => INVALID_ARGUMENT,
            Some(other) if candidates.any(|candidate| candidate.record == other.record) => OK,
            Some(_) => FALSE,
        }
    }

    extern "efiapi" fn is_equal(&self, other: Option<&Self>) -> Status {
        self.relation(other, [self].into_iter())
    }

    extern "efiapi" fn is_of_type(&self, other: Option<&Self>) -> Status {
        self.relation(other, self.lineage())
    }

    extern "efiapi" fn implements(&self, other: Option<&Self>) -> Status {
        self.relation(other, self.lineage().flat_map(|ty| &ty.interfaces))
    }

    extern "efiapi" fn subtype(&self) -> Option<&Self> {
        self.parent.as_deref().filter(|_| self.is_pointer())
    }

    extern "efiapi" fn base_class(&self) -> Option<&Self> {
        self.parent.as_deref().filter(|_| !self.is_pointer())
    }

    extern "efiapi" fn interface_count(&self) -> u32 {
        self.interfaces.len() as u32
    }

    extern "efiapi" fn interface(&self, index: u32) -> &Self {
        self.interfaces.get(index as usize).unwrap_or(&NO_TYPE)
    }
}
