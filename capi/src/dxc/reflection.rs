//! Reflection of DXIL, through the objects that `D3DReflect` has too.

use super::NULL_POINTER;
use super::reference::Reference;
use crate::com::{Guid, Status};
use crate::d3dcompiler::reflect::reflect_dxil;

pub fn create(bytes: &[u8], interface: Option<&Guid>) -> Result<Reference, Status> {
    let object = reflect_dxil(bytes, *interface.ok_or(NULL_POINTER)?)?;
    // SAFETY: This is a new object in the system's convention, with its one reference.
    Ok(unsafe { Reference::adopt(object) })
}
