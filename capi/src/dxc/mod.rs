//! `DxcCreateInstance`, and the COM interfaces of DXC's `dxcompiler`.
//!
//! As in DXC's own library, calls use the system's convention and `wchar_t` is the system's. Results
//! follow that library. Each file has one class, with its methods in the order of `dxcapi.h`.
//!
//! Every blob is handled through its table, as a [`Reference`](reference::Reference), so those of
//! this library and those of the caller are alike.

#![allow(clippy::too_many_arguments, reason = "the signatures are Microsoft's")]

mod arguments;
mod blob;
mod builder;
mod compiler;
mod includes;
mod parts;
mod reference;
mod reflection;
mod result;
mod text;
mod utils;
mod validator;
mod version;

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicU32;

use self::reference::Reference;
use crate::abi::{Convention, Methods, Table};
use crate::com::{Counted, FAIL, Guid, OK, ObjectOut, Status, failure, hand_over};
use crate::ffi::{Out, guard, put};

const NULL_POINTER: Status = failure(0x8000_4003);
const NO_SUCH_CLASS: Status = failure(0x8004_0154);
const BAD_CONTAINER: Status = failure(0x80aa_000d);
const MISSING_PART: Status = failure(0x80aa_0012);
/// `Load` has not been called.
const NOT_LOADED: Status = failure(0x8007_139f);

/// The state and the methods of one kind of object.
trait Class: Sized + 'static {
    const METHODS: Methods;

    /// Whether [`Self::METHODS`] start with those of `interface`.
    fn implements(&self, interface: Guid) -> bool;

    /// Another object, for an interface that needs another table.
    fn tear_off(&self, _interface: Guid) -> Option<Reference> {
        None
    }

    fn into_object(self) -> Reference {
        let object = hand_over(Object {
            table: Self::METHODS.table(Convention::System),
            references: AtomicU32::new(1),
            state: self,
        });
        // SAFETY: This is a new object in that convention, with its one reference.
        unsafe { Reference::adopt(object) }
    }

    /// An object if this class implements `interface`.
    fn offer(self, interface: Guid) -> Option<Reference> {
        self.implements(interface).then(|| self.into_object())
    }
}

/// What a method gets as `this`.
#[repr(C)]
struct Object<T> {
    table: Table,
    references: AtomicU32,
    state: T,
}

impl<T: Class> Counted for Object<T> {
    fn references(&self) -> &AtomicU32 {
        &self.references
    }

    fn implements(&self, interface: Guid) -> bool {
        self.state.implements(interface)
    }

    fn tear_off(&self, interface: Guid) -> Option<*mut c_void> {
        self.state.tear_off(interface).map(Reference::into_raw)
    }
}

/// Runs a method that has one result. A failure leaves `out` alone.
fn answer<T>(out: Out<'_, T>, work: impl FnOnce() -> Result<T, Status>) -> Status {
    let Some(out) = out else {
        return NULL_POINTER;
    };
    match guard(Err(FAIL), work) {
        Ok(value) => {
            out.write(value);
            OK
        }
        Err(status) => status,
    }
}

/// Runs a method that gives an object. A failure gives null.
fn answer_object(
    mut out: ObjectOut<'_>,
    work: impl FnOnce() -> Result<Reference, Status>,
) -> Status {
    put(out.as_deref_mut(), ptr::null_mut());
    answer(out, || work().map(Reference::into_raw))
}

/// The status of a method that has no result.
fn attempt(work: impl FnOnce() -> Result<(), Status>) -> Status {
    guard(Err(FAIL), work).err().unwrap_or(OK)
}

fn create(class: Guid) -> Option<Reference> {
    const COMPILER: Guid = Guid::new(0x73e22d93_e6ce_47f3_b5bf_f0664f39c1b0);
    const ARGUMENTS: Guid = Guid::new(0x3e56ae82_224d_470f_a1a1_fe3016ee9f9d);
    const UTILS: Guid = Guid::new(0x6245d6af_66e0_48fd_80b4_4d271796748c);
    const VALIDATOR: Guid = Guid::new(0x8ca3e215_f728_4cf3_8cdd_88af917587a1);
    const CONTAINER_REFLECTION: Guid = Guid::new(0xb9f54489_55b8_400c_ba3a_1675e4728b91);
    const CONTAINER_BUILDER: Guid = Guid::new(0x94134294_411f_4574_b4d0_8741e25240d2);
    Some(match class {
        COMPILER => compiler::Compiler.into_object(),
        ARGUMENTS => arguments::Arguments::default().into_object(),
        UTILS => utils::Utils.into_object(),
        VALIDATOR => validator::Validator.into_object(),
        CONTAINER_REFLECTION => parts::Parts::default().into_object(),
        CONTAINER_BUILDER => builder::Builder::default().into_object(),
        _ => return None,
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn DxcCreateInstance(
    class: Option<&Guid>,
    interface: Option<&Guid>,
    out: ObjectOut<'_>,
) -> Status {
    answer_object(out, || {
        let object = create(*class.ok_or(NULL_POINTER)?);
        object.ok_or(NO_SUCH_CLASS)?.query(interface)
    })
}

/// The library keeps to its own allocator.
#[unsafe(no_mangle)]
pub extern "system" fn DxcCreateInstance2(
    _allocator: *const c_void,
    class: Option<&Guid>,
    interface: Option<&Guid>,
    out: ObjectOut<'_>,
) -> Status {
    DxcCreateInstance(class, interface, out)
}
