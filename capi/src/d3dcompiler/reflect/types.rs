//! `ID3D11ShaderReflectionType`.

use std::ffi::{CString, c_char};
use std::ptr;

use hlslc_common::reflection::{TypeClass, TypeInfo};

use super::give;
use crate::abi::{Convention, Methods, Table, methods};
use crate::com::{FAIL, FALSE, INVALID_ARGUMENT, OK, Status};
use crate::ffi::{Out, Text, c_string};

/// A number for each type to come, as in [`hlslc_dxbc::rdef::Reflection::type_records`].
pub(super) type Records<'a> = dyn Iterator<Item = u32> + 'a;

/// `D3D11_SHADER_TYPE_DESC` before its name.
#[derive(Clone, Copy)]
#[repr(C)]
struct Fields {
    class: u32,
    base: u32,
    rows: u32,
    columns: u32,
    elements: u32,
    members: u32,
    offset: u32,
}

/// `D3D11_SHADER_TYPE_DESC`
#[repr(C)]
struct Description {
    fields: Fields,
    name: *const c_char,
}

struct Member {
    name: CString,
    ty: Type,
}

#[repr(C)]
pub(super) struct Type {
    table: Table,
    convention: Convention,
    fields: Option<Fields>,
    /// Shader model 4 does not name its types.
    name: Option<CString>,
    members: Vec<Member>,
    /// As in Microsoft's library, types are equal if they share a record in the binary.
    record: Option<u32>,
    /// A class's base, or the interface of a pointer.
    parent: Option<Box<Type>>,
    interfaces: Vec<Type>,
}

static METHODS: Methods = methods![
    Type::describe,
    Type::member,
    Type::member_named,
    Type::member_name,
    Type::is_equal,
    Type::subtype,
    Type::base_class,
    Type::interface_count,
    Type::interface,
    Type::is_of_type,
    Type::implements,
];

impl Type {
    const fn empty(convention: Convention) -> Self {
        Self {
            table: METHODS.table(convention),
            convention,
            fields: None,
            name: None,
            members: Vec::new(),
            record: None,
            parent: None,
            interfaces: Vec::new(),
        }
    }

    /// What a search that fails gives.
    pub fn missing(convention: Convention) -> &'static Self {
        static MISSING: [Type; 2] = [
            Type::empty(Convention::Windows),
            Type::empty(Convention::System),
        ];
        &MISSING[convention as usize]
    }

    /// Takes a record for the type, then those of its supertypes, then those of its members.
    pub fn new(
        info: &TypeInfo,
        offset: u32,
        records: &mut Records<'_>,
        convention: Convention,
    ) -> Self {
        let fields = Fields {
            class: info.class as u32,
            base: info.base.0.into(),
            rows: info.rows.into(),
            columns: info.columns.into(),
            elements: info.elements,
            members: info.members.len() as u32,
            offset,
        };
        let mut ty = Self {
            fields: Some(fields),
            name: (!info.name.is_empty()).then(|| c_string(&info.name)),
            record: records.next(),
            ..Self::empty(convention)
        };
        for supertype in &info.supertypes {
            let related = Self::new(supertype, 0, records, convention);
            if ty.is_pointer() || supertype.class == TypeClass::Struct {
                ty.parent = Some(Box::new(related));
            } else {
                ty.interfaces.push(related);
            }
        }
        for member in &info.members {
            ty.members.push(Member {
                name: c_string(&member.name),
                ty: Self::new(&member.ty, member.offset, records, convention),
            });
        }
        ty
    }

    pub fn is_pointer(&self) -> bool {
        self.fields
            .is_some_and(|fields| fields.class == TypeClass::InterfacePointer as u32)
    }

    /// This type, then its base classes.
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |ty| ty.base_class())
    }

    /// Says whether `other` is one of `candidates`.
    fn relation<'a>(
        &self,
        other: Option<&Self>,
        mut candidates: impl Iterator<Item = &'a Self>,
    ) -> Status {
        if self.fields.is_none() {
            return FAIL;
        }
        match other {
            None => INVALID_ARGUMENT,
            Some(other) if candidates.any(|candidate| candidate.record == other.record) => OK,
            Some(_) => FALSE,
        }
    }

    fn describe(&self, out: Out<'_, Description>) -> Status {
        let name = self.name.as_ref().map_or(ptr::null(), |it| it.as_ptr());
        give(self.fields.map(|fields| Description { fields, name }), out)
    }

    fn member(&self, index: u32) -> &Self {
        let found = self.members.get(index as usize);
        found.map_or(Self::missing(self.convention), |member| &member.ty)
    }

    fn member_named(&self, name: Text) -> &Self {
        let name = name.as_c_str();
        let found = self.members.iter().find(|it| Some(&*it.name) == name);
        found.map_or(Self::missing(self.convention), |member| &member.ty)
    }

    fn member_name(&self, index: u32) -> *const c_char {
        match self.members.get(index as usize) {
            Some(member) => member.name.as_ptr(),
            None if self.fields.is_some() => ptr::null(),
            None => c"$Invalid".as_ptr(),
        }
    }

    fn is_equal(&self, other: Option<&Self>) -> Status {
        self.relation(other, [self].into_iter())
    }

    fn is_of_type(&self, other: Option<&Self>) -> Status {
        self.relation(other, self.lineage())
    }

    fn implements(&self, other: Option<&Self>) -> Status {
        self.relation(other, self.lineage().flat_map(|ty| &ty.interfaces))
    }

    fn subtype(&self) -> Option<&Self> {
        self.parent.as_deref().filter(|_| self.is_pointer())
    }

    fn base_class(&self) -> Option<&Self> {
        self.parent.as_deref().filter(|_| !self.is_pointer())
    }

    fn interface_count(&self) -> u32 {
        self.interfaces.len() as u32
    }

    fn interface(&self, index: u32) -> &Self {
        self.interfaces
            .get(index as usize)
            .unwrap_or(Self::missing(self.convention))
    }
}
