//! `IDxcUtils`, and `IDxcLibrary`, which has most of the same methods in another order.

use std::ffi::c_void;
use std::path::Path;

use hlslc_backend_dxil::{parts, pdb};
use hlslc_dxbc::{Container, Tag};

use super::arguments::{Arguments, Array, Count, Define, command_line};
use super::blob::{Blob, Owner};
use super::includes::FileHandler;
use super::reference::{AllocatorMethods, Lent, LentBlob, Reference};
use super::text::{Buffer, UNKNOWN, UTF_8, WIDE, WideText};
use super::{
    BAD_CONTAINER, Class, MISSING_PART, NULL_POINTER, Object, answer, answer_object, reflection,
};
use crate::abi::Methods;
use crate::com::{
    Guid, INVALID_ARGUMENT, NOT_IMPLEMENTED, ObjectOut, Status, interface, status_of,
};
use crate::ffi::{Out, items};

/// An argument that is never read. Neither class has any state, so the object is one.
type Ignored = *const c_void;

/// A pointer to as many bytes as its method is told, or null. Only C makes this type.
#[repr(transparent)]
struct Bytes(*mut u8);

pub struct Utils;

impl Class for Utils {
    const METHODS: Methods = interface![
        Object<Self>,
        part_of_blob,
        pin,
        take_over,
        copy,
        load_file,
        stream,
        include_handler,
        convert::<UTF_8>,
        convert::<WIDE>,
        container_part,
        reflect,
        build_arguments,
        pdb_contents,
    ];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x4605c4cb_2019_492a_ada4_65f20bb7d67f)
    }

    fn tear_off(&self, interface: Guid) -> Option<Reference> {
        Library.offer(interface)
    }
}

struct Library;

impl Class for Library {
    const METHODS: Methods = interface![
        Object<Self>,
        // `SetMalloc`, which DXC lacks too.
        |_: Ignored, _: Ignored| NOT_IMPLEMENTED,
        part_of_blob,
        load_file,
        pin,
        copy,
        take_over,
        include_handler,
        stream,
        convert::<UTF_8>,
        convert::<WIDE>,
    ];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0xe5204dc7_d18c_4c3c_bdfb_851673980fe7)
    }

    fn tear_off(&self, interface: Guid) -> Option<Reference> {
        Utils.offer(interface)
    }
}

fn part_of_blob(_: Ignored, whole: LentBlob, offset: u32, size: u32, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        Ok(Blob::part_of(whole.required()?, offset as usize, size as usize)?.into_object())
    })
}

fn pin(_: Ignored, data: Bytes, size: u32, code_page: u32, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        // SAFETY: The caller promises to keep the bytes for as long as the blob.
        let blob = unsafe { Blob::over(data.0, size as usize, Some(code_page), Owner::Caller) };
        Ok(blob.into_object())
    })
}

fn take_over(
    _: Ignored,
    data: Bytes,
    allocator: Lent<AllocatorMethods>,
    size: u32,
    code_page: u32,
    out: ObjectOut<'_>,
) -> Status {
    answer_object(out, || {
        let owner = Owner::Allocator(allocator.required()?.clone());
        // SAFETY: The caller gives up a block of that allocator.
        Ok(unsafe { Blob::over(data.0, size as usize, Some(code_page), owner) }.into_object())
    })
}

fn copy(_: Ignored, data: Bytes, size: u32, code_page: u32, out: ObjectOut<'_>) -> Status {
    // SAFETY: This is the invariant of `Bytes`.
    let bytes = unsafe { items(data.0, size as usize) };
    answer_object(out, || {
        Ok(Blob::copy_of(bytes, Some(code_page)).into_object())
    })
}

/// Finds the file as Windows would, on every system.
pub fn read_file(path: &WideText, code_page: Option<u32>) -> Result<Reference, Status> {
    let path = path.read().ok_or(NULL_POINTER)?;
    let blob = hlslc::internal::with_file(&path, |bytes| Blob::copy_of(bytes, code_page));
    Ok(blob
        .map_err(|error| status_of(&error, Path::new(&path)))?
        .into_object())
}

fn load_file(_: Ignored, path: WideText, code_page: Option<&u32>, out: ObjectOut<'_>) -> Status {
    let code_page = code_page.copied().filter(|&page| page != UNKNOWN);
    answer_object(out, || read_file(&path, code_page))
}

/// Only the readers of DXC's debug data take a stream.
fn stream(_: Ignored, _blob: Ignored, out: ObjectOut<'_>) -> Status {
    answer_object(out, || Err(NOT_IMPLEMENTED))
}

fn include_handler(_: Ignored, out: ObjectOut<'_>) -> Status {
    answer_object(out, || Ok(FileHandler.into_object()))
}

fn convert<const CODE_PAGE: u32>(_: Ignored, blob: LentBlob, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        Ok(Blob::text(&blob.required()?.to_utf8(), CODE_PAGE).into_object())
    })
}

fn container_part(
    _: Ignored,
    container: Option<&Buffer>,
    tag: u32,
    data: Out<'_, *const u8>,
    size: Out<'_, u32>,
) -> Status {
    answer(data, || {
        let bytes = container.ok_or(INVALID_ARGUMENT)?.bytes();
        let container = Container::parse_unchecked(bytes).map_err(|_| BAD_CONTAINER)?;
        let part = container.find(Tag(tag.to_le_bytes())).ok_or(MISSING_PART)?;
        size.ok_or(NULL_POINTER)?.write(part.data.len() as u32);
        Ok(part.data.as_ptr())
    })
}

fn reflect(
    _: Ignored,
    data: Option<&Buffer>,
    interface: Option<&Guid>,
    out: ObjectOut<'_>,
) -> Status {
    answer_object(out, || {
        reflection::create(data.ok_or(INVALID_ARGUMENT)?.bytes(), interface)
    })
}

fn build_arguments(
    _: Ignored,
    name: WideText,
    entry: WideText,
    profile: WideText,
    words: Array<WideText>,
    count: Count,
    defines: Array<Define>,
    define_count: Count,
    out: ObjectOut<'_>,
) -> Status {
    answer_object(out, || {
        let arguments = Arguments::default();
        let defines = defines.words(define_count);
        arguments.add(command_line(
            name,
            entry,
            profile,
            words.words(count),
            defines,
        ));
        Ok(arguments.into_object())
    })
}

/// The digest of the shader that a PDB is for, and the container in it.
fn pdb_contents(_: Ignored, pdb: LentBlob, hash: ObjectOut<'_>, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        let bytes = pdb::container(pdb.required()?.bytes()).ok_or(BAD_CONTAINER)?;
        let container = Container::parse_unchecked(&bytes).map_err(|_| BAD_CONTAINER)?;
        let digest = container
            .find(parts::HASH)
            .and_then(|it| it.data.last_chunk::<16>());
        let digest = Blob::binary(digest.ok_or(MISSING_PART)?);
        hash.ok_or(NULL_POINTER)?
            .write(digest.into_object().into_raw());
        Ok(Blob::binary(&bytes).into_object())
    })
}
