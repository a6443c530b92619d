//! `IDxcValidator`, which programs call to have a container signed.
//!
//! It checks that the container, its bitcode and its metadata can be read, and that a root signature
//! in it fits the shader. It does not have Microsoft's rules for the code.

use std::ffi::c_void;
use std::ptr;

use hlslc_backend_dxil::parts::{DXIL, read_program};
use hlslc_dxbc::{Container, Damage, Tag};

use super::blob::Blob;
use super::reference::{BlobReference, LentBlob, Reference};
use super::result::{Kind, Outcome};
use super::text::UTF_8;
use super::{BAD_CONTAINER, Class, Object, answer_object, version};
use crate::abi::Methods;
use crate::com::{
    Guid, INVALID_ARGUMENT, NOT_IMPLEMENTED, OK, ObjectOut, Status, failure, interface,
};
use crate::ffi::lines;

const INCORRECT_ROOT_SIGNATURE: Status = failure(0x80aa_0013);

// `DxcValidatorFlags`
const IN_PLACE: u32 = 1;
const ROOT_SIGNATURE_ONLY: u32 = 2;
const MODULE_ONLY: u32 = 4;

pub struct Validator;

type This = Object<Validator>;

impl Class for Validator {
    const METHODS: Methods = interface![
        This,
        validate,
        // Debug data would only improve the messages.
        |this: &This, container: LentBlob, flags: u32, _: *const c_void, out: ObjectOut<'_>| {
            validate(this, container, flags, out)
        },
    ];

    fn implements(&self, interface: Guid) -> bool {
        const VALIDATOR: Guid = Guid::new(0xa6e82bd2_1fd7_4826_9811_2857e797f49a);
        const VALIDATOR_2: Guid = Guid::new(0x458e1fd1_b1b2_4750_a6e1_9c10f03bed92);
        [VALIDATOR, VALIDATOR_2].contains(&interface)
    }

    fn tear_off(&self, interface: Guid) -> Option<Reference> {
        version::offer(interface)
    }
}

/// If a signed container has both code and a root signature, checks one against the other.
pub fn check_root_signature(bytes: &[u8]) -> Result<(), Outcome> {
    let has = |tag| Container::parse_unchecked(bytes).is_ok_and(|it| it.find(tag).is_some());
    if has(DXIL) && has(Tag::RTS0) {
        hlslc::internal::parts::verify_root_signature("container", bytes, bytes).map_err(
            |error| Outcome::failure(INCORRECT_ROOT_SIGNATURE, &lines(&error.diagnostics)),
        )?;
    }
    Ok(())
}

fn signed_copy(bytes: &[u8], flags: u32) -> Result<Vec<u8>, Damage> {
    let container = Container::parse_unchecked(bytes)?;
    let part = |tag: Tag| {
        container
            .find(tag)
            .ok_or(Damage::new(0, format!("there is no {tag} part")))
    };
    if flags & ROOT_SIGNATURE_ONLY == 0 {
        read_program(part(DXIL)?)?;
    } else {
        part(Tag::RTS0)?;
    }
    let signed = container.to_bytes();
    if signed.len() != bytes.len() {
        return Err(Damage::new(0, "there are bytes that belong to no part"));
    }
    Ok(signed)
}

fn sign(blob: &BlobReference, flags: u32) -> Result<Outcome, Outcome> {
    let signed = signed_copy(blob.bytes(), flags)
        .map_err(|damage| Outcome::failure(BAD_CONTAINER, &format!("error: {damage}\n")))?;
    check_root_signature(&signed)?;
    let mut outcome = Outcome::new(OK, Kind::OBJECT).with(Kind::ERRORS, Blob::text(b"", UTF_8));
    if flags & IN_PLACE == 0 {
        return Ok(outcome.with(Kind::OBJECT, Blob::binary(&signed)));
    }
    // SAFETY: With this flag the caller lets us write to the blob, which is as long as the copy.
    unsafe { ptr::copy_nonoverlapping(signed.as_ptr(), blob.data(), signed.len()) };
    outcome.add(Kind::OBJECT, blob.clone(), None);
    Ok(outcome)
}

fn validate(_: &This, container: LentBlob, flags: u32, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        if flags & !(IN_PLACE | ROOT_SIGNATURE_ONLY | MODULE_ONLY) != 0 {
            return Err(INVALID_ARGUMENT);
        }
        if flags & MODULE_ONLY != 0 {
            return Err(NOT_IMPLEMENTED);
        }
        let (Ok(outcome) | Err(outcome)) = sign(container.required()?, flags);
        Ok(outcome.into_object())
    })
}
