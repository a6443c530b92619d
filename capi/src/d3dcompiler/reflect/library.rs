//! `ID3D12LibraryReflection` and `ID3D12FunctionReflection`, for libraries of DXIL. Only DXC's
//! interface has them, so they are in the system's convention.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use hlslc_backend_dxil::Reflection;

use super::buffers::{Buffer, Variable};
use super::descriptions::{BindingFields, Description, Named};
use super::{dxil, give};
use crate::abi::{Convention, Methods, Table, methods};
use crate::com::{Counted, FAIL, Guid, INVALID_ARGUMENT, NOT_FOUND, Status, interface};
use crate::ffi::{Out, Text, c_string};

const CONVENTION: Convention = Convention::System;

pub const LIBRARY_REFLECTION: Guid = Guid::new(0x8e349d19_54db_4a56_9dc9_119d87bdb804);

/// `D3D12_LIBRARY_DESC`
#[repr(C)]
struct LibraryDescription {
    creator: *const c_char,
    flags: u32,
    functions: u32,
}

/// `D3D12_FUNCTION_DESC`
#[repr(C)]
struct FunctionDescription {
    version: u32,
    creator: *const c_char,
    flags: u32,
    buffers: u32,
    bindings: u32,
    /// The counts of instructions and the feature level, which DXIL does not give for a function.
    counts: [u32; 22],
    features: u64,
    name: *const c_char,
    /// What concerns parameters and feature level 9, which it does not give either.
    signature: [u32; 4],
}

/// What the functions have in common.
#[derive(Default)]
struct Declarations {
    creator: CString,
    bindings: Vec<Named<BindingFields>>,
    buffers: Vec<Buffer>,
}

#[repr(C)]
pub(super) struct Library {
    table: Table,
    references: AtomicU32,
    declarations: Arc<Declarations>,
    functions: Vec<Function>,
    /// What a search that fails gives.
    missing: Function,
}

#[repr(C)]
struct Function {
    table: Table,
    declarations: Arc<Declarations>,
    name: Option<CString>,
    version: u32,
    features: u64,
    /// Positions in the declarations.
    bindings: Vec<usize>,
    buffers: Vec<usize>,
}

impl Library {
    pub fn new(reflection: &Reflection) -> Self {
        let (buffers, bindings_of_buffers) = dxil::buffers(reflection, CONVENTION);
        let mut buffer_of = vec![None; reflection.resources.len()];
        for (buffer, binding) in bindings_of_buffers.into_iter().enumerate() {
            buffer_of[binding] = Some(buffer);
        }
        let declarations = Arc::new(Declarations {
            creator: c_string(&reflection.creator),
            bindings: dxil::bindings(reflection),
            buffers,
        });
        let missing = || Function {
            table: FUNCTION_METHODS.table(CONVENTION),
            declarations: declarations.clone(),
            name: None,
            version: 0,
            features: 0,
            bindings: Vec::new(),
            buffers: Vec::new(),
        };
        let functions = reflection.functions.iter().map(|function| Function {
            name: Some(c_string(&function.symbol)),
            version: dxil::version(function.stage, reflection.interface.minor),
            features: function.features,
            bindings: function.resources.clone(),
            buffers: function
                .resources
                .iter()
                .filter_map(|&it| buffer_of[it])
                .collect(),
            ..missing()
        });
        Self {
            table: METHODS.table(CONVENTION),
            references: AtomicU32::new(1),
            functions: functions.collect(),
            missing: missing(),
            declarations,
        }
    }

    fn describe(&self, out: Out<'_, LibraryDescription>) -> Status {
        let description = LibraryDescription {
            creator: self.declarations.creator.as_ptr(),
            flags: 0,
            functions: self.functions.len() as u32,
        };
        give(Some(description), out)
    }

    fn function(&self, index: u32) -> &Function {
        self.functions.get(index as usize).unwrap_or(&self.missing)
    }
}

impl Counted for Library {
    fn references(&self) -> &AtomicU32 {
        &self.references
    }

    fn implements(&self, interface: Guid) -> bool {
        interface == LIBRARY_REFLECTION
    }
}

static METHODS: Methods = interface![Library, Library::describe, Library::function];

static FUNCTION_METHODS: Methods = methods![
    Function::describe,
    Function::buffer,
    Function::buffer_named,
    Function::binding,
    Function::variable_named,
    Function::binding_named,
    Function::parameter,
];

type BindingOut<'a> = Out<'a, Description<BindingFields>>;

fn give_binding(binding: Option<&Named<BindingFields>>, out: BindingOut<'_>) -> Status {
    binding.map_or(INVALID_ARGUMENT, |binding| {
        give(Some(binding.describe()), out)
    })
}

impl Function {
    fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers
            .iter()
            .map(|&it| &self.declarations.buffers[it])
    }

    fn bindings(&self) -> impl Iterator<Item = &Named<BindingFields>> {
        self.bindings
            .iter()
            .map(|&it| &self.declarations.bindings[it])
    }

    fn describe(&self, out: Out<'_, FunctionDescription>) -> Status {
        let description = self.name.as_ref().map(|name| FunctionDescription {
            version: self.version,
            creator: self.declarations.creator.as_ptr(),
            flags: 0,
            buffers: self.buffers.len() as u32,
            bindings: self.bindings.len() as u32,
            counts: Default::default(),
            features: self.features,
            name: name.as_ptr(),
            signature: Default::default(),
        });
        give(description, out)
    }

    fn buffer(&self, index: u32) -> &Buffer {
        self.buffers()
            .nth(index as usize)
            .unwrap_or(Buffer::missing(CONVENTION))
    }

    fn buffer_named(&self, name: Text) -> &Buffer {
        let found = self.buffers().find(|buffer| buffer.is_named(&name));
        found.unwrap_or(Buffer::missing(CONVENTION))
    }

    fn variable_named(&self, name: Text) -> &Variable {
        let found = self.buffers().find_map(|buffer| buffer.find(&name));
        found.unwrap_or(Variable::missing(CONVENTION))
    }

    fn binding(&self, index: u32, out: BindingOut<'_>) -> Status {
        give_binding(self.bindings().nth(index as usize), out)
    }

    fn binding_named(&self, name: Text, out: BindingOut<'_>) -> Status {
        let found = self.bindings().find(|binding| binding.is_named(&name));
        found.map_or(NOT_FOUND, |_| give_binding(found, out))
    }

    /// An `ID3D12FunctionParameterReflection` that cannot be described.
    fn parameter(&self, _index: i32) -> &'static Table {
        static METHODS: Methods = methods![|_: &Table, _: *mut c_void| FAIL];
        static MISSING: Table = METHODS.table(CONVENTION);
        &MISSING
    }
}
