//! Direct3D 12's functions that serialise a root signature, which `libvkd3d-utils` also has.

use hlslc_dxbc::root_signature::Version;

use super::blob::{BlobOut, answer_with_messages};
use super::{Failure, INVALID_ARGUMENT, Status};
use crate::abi::{apply, export};
use crate::shader::root_signature::{Description1_0, Versioned};

fn serialise(signature: Option<&Versioned>, code: BlobOut<'_>, messages: BlobOut<'_>) -> Status {
    let signature = signature.filter(|_| code.is_some());
    answer_with_messages(code, messages, || {
        match signature.ok_or(INVALID_ARGUMENT)?.serialise() {
            Ok(bytes) => Ok(bytes.into()),
            Err(refusal) => Err(Failure {
                status: INVALID_ARGUMENT,
                ..refusal.error.into()
            }),
        }
    })
}

#[apply(export)]
pub fn D3D12SerializeRootSignature(
    description: Option<&Description1_0>,
    version: u32,
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
) -> Status {
    let description = description.filter(|_| version == Version::V1_0 as u32);
    serialise(description.map(Versioned::from).as_ref(), code, messages)
}

#[apply(export)]
pub fn D3D12SerializeVersionedRootSignature(
    signature: Option<&Versioned>,
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
) -> Status {
    serialise(signature, code, messages)
}
