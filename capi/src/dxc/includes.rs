//! The `IDxcIncludeHandler` that reads files, and the way a compile asks any handler.

use std::path::{MAIN_SEPARATOR_STR, Path};

use super::reference::{BlobReference, IncludeMethods, Reference};
use super::text::WideText;
use super::{Class, Object, answer_object, utils};
use crate::abi::Methods;
use crate::com::{Guid, ObjectOut, Status, interface};
use crate::float_state::DefaultFloatState;

/// The file at `path`, if the handler has one.
pub fn ask(handler: &Reference<IncludeMethods>, path: &str) -> Option<BlobReference> {
    // As in DXC, a relative path starts with the current folder.
    let is_relative = !path.starts_with('/') && !Path::new(path).is_absolute();
    let path = format!("{}{path}", if is_relative { "./" } else { "" });
    // This undoes whatever the handler does to the state.
    let _state = DefaultFloatState::enter();
    handler.load(&path.replace('/', MAIN_SEPARATOR_STR))
}

pub struct FileHandler;

impl Class for FileHandler {
    const METHODS: Methods = interface![Object<Self>, load];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x7f61fc7d_950d_467f_b3e3_3c02fb49187c)
    }
}

fn load(_: &Object<FileHandler>, path: WideText, out: ObjectOut<'_>) -> Status {
    answer_object(out, || utils::read_file(&path, None))
}
