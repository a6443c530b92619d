//! `IDxcVersionInfo` and its successors, which compilers and validators have.

use std::ffi::c_char;

use super::reference::Reference;
use super::text::task_string;
use super::{Class, NULL_POINTER, Object, answer};
use crate::abi::Methods;
use crate::com::{Guid, OUT_OF_MEMORY, Status, interface};
use crate::ffi::Out;

/// That of the DXC whose highest shader model is ours, since programs choose profiles by it.
const VERSION: (u32, u32) = (1, 8);
/// Programs put the commit into the keys of their caches, so ours changes with each release.
const NAME: &str = concat!("hlslc-", env!("CARGO_PKG_VERSION"));

pub fn offer(interface: Guid) -> Option<Reference> {
    Version
        .offer(interface)
        .or_else(|| CustomVersion.offer(interface))
}

struct Version;

impl Class for Version {
    const METHODS: Methods = interface![
        Object<Self>,
        version,
        |_: &Object<Self>, flags: Out<'_, u32>| answer(flags, || Ok(0)),
        commit,
    ];

    fn implements(&self, interface: Guid) -> bool {
        const VERSION_INFO: Guid = Guid::new(0xb04f5b50_2059_4f12_a8ff_a1e0cde1cc7e);
        const VERSION_INFO_2: Guid = Guid::new(0xfb6904c4_42f0_4b62_9c46_983af7da7c83);
        [VERSION_INFO, VERSION_INFO_2].contains(&interface)
    }

    fn tear_off(&self, interface: Guid) -> Option<Reference> {
        offer(interface)
    }
}

fn version(_: &Object<Version>, major: Out<'_, u32>, minor: Out<'_, u32>) -> Status {
    answer(major, || {
        minor.ok_or(NULL_POINTER)?.write(VERSION.1);
        Ok(VERSION.0)
    })
}

fn commit(_: &Object<Version>, count: Out<'_, u32>, hash: Out<'_, *mut c_char>) -> Status {
    answer(hash, || {
        count.ok_or(NULL_POINTER)?.write(0);
        name()
    })
}

fn name() -> Result<*mut c_char, Status> {
    Some(task_string(NAME.as_bytes()).cast::<c_char>())
        .filter(|copy| !copy.is_null())
        .ok_or(OUT_OF_MEMORY)
}

struct CustomVersion;

impl Class for CustomVersion {
    const METHODS: Methods = interface![
        Object<Self>,
        |_: &Object<Self>, out: Out<'_, *mut c_char>| answer(out, name),
    ];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x5e13e843_9d25_473c_9ad2_03b2d0b44b1e)
    }

    fn tear_off(&self, interface: Guid) -> Option<Reference> {
        offer(interface)
    }
}
