//! `ID3D11ShaderReflectionConstantBuffer` and `ID3D11ShaderReflectionVariable`.

use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use hlslc_common::reflection::{Constant, Resource};
use hlslc_dxbc::rdef;

use super::descriptions::{Description, Named};
use super::give;
use super::types::{Records, Type};
use crate::abi::{Convention, Methods, Table, methods};
use crate::com::Status;
use crate::ffi::{Out, Text, c_string};

/// `D3D11_SHADER_BUFFER_DESC` after its name.
#[derive(Clone, Copy)]
#[repr(C)]
struct BufferFields {
    kind: u32,
    variables: u32,
    size: u32,
    flags: u32,
}

/// `D3D11_SHADER_VARIABLE_DESC`
#[repr(C)]
struct VariableDescription {
    name: *const c_char,
    offset: u32,
    size: u32,
    flags: u32,
    default: *const u8,
    /// The first register and the count.
    textures: [u32; 2],
    samplers: [u32; 2],
}

#[repr(C)]
pub(super) struct Buffer {
    table: Table,
    convention: Convention,
    description: Option<Named<BufferFields>>,
    variables: Vec<Variable>,
}

#[repr(C)]
pub(super) struct Variable {
    table: Table,
    convention: Convention,
    content: Option<Content>,
    /// Set once the buffers have their final addresses. It is atomic only so that it can be in a
    /// `static`.
    buffer: AtomicPtr<Buffer>,
}

struct Content {
    name: CString,
    constant: Constant,
    ty: Type,
}

/// The buffers of a shader in DXBC.
pub(super) fn read(definitions: &rdef::Reflection, convention: Convention) -> Vec<Buffer> {
    let resources = definitions
        .buffers
        .iter()
        .map(|&it| &definitions.resources[it]);
    describe(
        resources,
        &mut definitions.type_records.iter().copied(),
        convention,
    )
}

/// The vector must not grow afterwards, as its variables point into it.
pub(super) fn describe<'a>(
    resources: impl Iterator<Item = &'a Resource>,
    records: &mut Records<'_>,
    convention: Convention,
) -> Vec<Buffer> {
    let buffers: Vec<_> = resources
        .map(|it| Buffer::new(it, records, convention))
        .collect();
    for buffer in &buffers {
        for variable in &buffer.variables {
            let address = ptr::from_ref(buffer).cast_mut();
            variable.buffer.store(address, Ordering::Relaxed);
        }
    }
    buffers
}

static BUFFER_METHODS: Methods =
    methods![Buffer::describe, Buffer::variable, Buffer::variable_named];

impl Buffer {
    const fn empty(convention: Convention) -> Self {
        Self {
            table: BUFFER_METHODS.table(convention),
            convention,
            description: None,
            variables: Vec::new(),
        }
    }

    /// What a search that fails gives.
    pub const fn missing(convention: Convention) -> &'static Self {
        static MISSING: [Buffer; 2] = [
            Buffer::empty(Convention::Windows),
            Buffer::empty(Convention::System),
        ];
        &MISSING[convention as usize]
    }

    fn new(resource: &Resource, records: &mut Records<'_>, convention: Convention) -> Self {
        let fields = BufferFields {
            kind: rdef::buffer_type(resource).unwrap_or(0),
            variables: resource.constants.len() as u32,
            // A structured buffer is described by one element.
            size: match resource.stride {
                0 => resource.size,
                stride => stride,
            },
            flags: 0,
        };
        let constants = resource.constants.iter();
        Self {
            table: BUFFER_METHODS.table(convention),
            convention,
            description: Some(Named::new(&resource.name, fields)),
            variables: constants
                .map(|it| Variable::new(it, records, convention))
                .collect(),
        }
    }

    pub fn is_named(&self, name: &Text) -> bool {
        (self.description.as_ref()).is_some_and(|description| description.is_named(name))
    }

    pub fn find(&self, name: &Text) -> Option<&Variable> {
        let name = name.as_c_str()?;
        let is_wanted = |content: &Content| *content.name == *name;
        (self.variables.iter()).find(|variable| variable.content.as_ref().is_some_and(is_wanted))
    }

    fn describe(&self, out: Out<'_, Description<BufferFields>>) -> Status {
        give(self.description.as_ref().map(Named::describe), out)
    }

    fn variable(&self, index: u32) -> &Variable {
        self.variables
            .get(index as usize)
            .unwrap_or(Variable::missing(self.convention))
    }

    fn variable_named(&self, name: Text) -> &Variable {
        self.find(&name)
            .unwrap_or(Variable::missing(self.convention))
    }
}

static VARIABLE_METHODS: Methods = methods![
    Variable::describe,
    Variable::ty,
    Variable::buffer,
    Variable::interface_slot
];

impl Content {
    fn describe(&self) -> VariableDescription {
        let constant = &self.constant;
        let default = constant.default.as_ref().filter(|it| !it.is_empty());
        let registers = |range: Option<(u32, u32)>| range.map_or([u32::MAX, 0], <[u32; 2]>::from);
        VariableDescription {
            name: self.name.as_ptr(),
            offset: constant.offset,
            size: constant.size,
            flags: rdef::variable_flags(constant),
            default: default.map_or(ptr::null(), |bytes| bytes.as_ptr()),
            textures: registers(constant.textures),
            samplers: registers(constant.samplers),
        }
    }
}

impl Variable {
    const fn empty(convention: Convention) -> Self {
        Self {
            table: VARIABLE_METHODS.table(convention),
            convention,
            content: None,
            buffer: AtomicPtr::new(ptr::from_ref(Buffer::missing(convention)).cast_mut()),
        }
    }

    /// What a search that fails gives.
    pub fn missing(convention: Convention) -> &'static Self {
        static MISSING: [Variable; 2] = [
            Variable::empty(Convention::Windows),
            Variable::empty(Convention::System),
        ];
        &MISSING[convention as usize]
    }

    fn new(constant: &Constant, records: &mut Records<'_>, convention: Convention) -> Self {
        Self {
            table: VARIABLE_METHODS.table(convention),
            convention,
            content: Some(Content {
                name: c_string(&constant.name),
                constant: constant.clone(),
                ty: Type::new(&constant.ty, 0, records, convention),
            }),
            buffer: AtomicPtr::default(),
        }
    }

    fn describe(&self, out: Out<'_, VariableDescription>) -> Status {
        give(self.content.as_ref().map(Content::describe), out)
    }

    fn ty(&self) -> &Type {
        self.content
            .as_ref()
            .map_or(Type::missing(self.convention), |it| &it.ty)
    }

    fn buffer(&self) -> *const Buffer {
        self.buffer.load(Ordering::Relaxed)
    }

    /// The offset of an interface variable is its first slot.
    fn interface_slot(&self, element: u32) -> u32 {
        match &self.content {
            Some(Content { constant, ty, .. })
                if ty.is_pointer() && element < constant.ty.elements.max(1) =>
            {
                constant.offset.wrapping_add(element)
            }
            _ => u32::MAX,
        }
    }
}
