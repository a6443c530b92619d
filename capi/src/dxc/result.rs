//! `IDxcResult`, which starts with the older `IDxcOperationResult`.

use std::collections::BTreeMap;
use std::ptr;

use hlslc::SourceFile;

use super::blob::Blob;
use super::reference::{BlobReference, Reference};
use super::text::{UTF_8, WIDE};
use super::{Class, Object, answer, answer_object};
use crate::abi::Methods;
use crate::com::{Guid, INVALID_ARGUMENT, ObjectOut, Status, interface};
use crate::ffi::{Out, put};

const RESULT: Guid = Guid::new(0x58346cda_dde7_4497_9461_6f87af5e0659);
const OPERATION_RESULT: Guid = Guid::new(0xcedb484a_d4e9_445a_b991_ca21ca157dc2);

/// `DXC_OUT_KIND`
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Kind(u32);

impl Kind {
    pub const NONE: Self = Self(0);
    pub const OBJECT: Self = Self(1);
    pub const ERRORS: Self = Self(2);
    pub const PDB: Self = Self(3);
    pub const HASH: Self = Self(4);
    pub const LISTING: Self = Self(5);
    /// Preprocessed text.
    pub const HLSL: Self = Self(6);
    pub const REFLECTION: Self = Self(8);
    pub const ROOT_SIGNATURE: Self = Self(9);
}

struct Output {
    blob: BlobReference,
    /// The file that the command line names for it.
    name: Option<String>,
}

pub struct Outcome {
    pub status: Status,
    primary: Kind,
    outputs: BTreeMap<Kind, Output>,
}

impl Outcome {
    pub fn new(status: Status, primary: Kind) -> Self {
        Self {
            status,
            primary,
            outputs: BTreeMap::new(),
        }
    }

    /// A failure with no output but these lines.
    pub fn failure(status: Status, lines: &str) -> Self {
        let errors = Blob::text(&SourceFile::bytes_of(lines), UTF_8);
        Self::new(status, Kind::NONE).with(Kind::ERRORS, errors)
    }

    pub fn add(&mut self, kind: Kind, blob: BlobReference, name: Option<&str>) {
        let name = name.map(String::from);
        self.outputs.insert(kind, Output { blob, name });
    }

    pub fn with(mut self, kind: Kind, blob: Blob) -> Self {
        self.add(kind, blob.into_reference(), None);
        self
    }

    pub fn blob(&self, kind: Kind) -> Option<Reference> {
        Some(self.outputs.get(&kind)?.blob.clone().into_unknown())
    }

    pub fn name(&self, kind: Kind) -> Option<&str> {
        self.outputs.get(&kind)?.name.as_deref()
    }

    /// An output that is missing is null, and no failure.
    fn give(&self, kind: Kind, out: ObjectOut<'_>) -> Status {
        answer(out, || {
            Ok(self.blob(kind).map_or(ptr::null_mut(), Reference::into_raw))
        })
    }
}

type This = Object<Outcome>;

impl Class for Outcome {
    const METHODS: Methods = interface![
        This,
        |this: &This, out: Out<'_, Status>| answer(out, || Ok(this.state.status)),
        |this: &This, out: ObjectOut<'_>| this.state.give(this.state.primary, out),
        |this: &This, out: ObjectOut<'_>| this.state.give(Kind::ERRORS, out),
        |this: &This, kind: Kind| i32::from(this.state.outputs.contains_key(&kind)),
        output,
        |this: &This| this.state.outputs.len() as u32,
        kind_at,
        |this: &This| this.state.primary,
    ];

    fn implements(&self, interface: Guid) -> bool {
        [RESULT, OPERATION_RESULT].contains(&interface)
    }
}

fn output(
    this: &This,
    kind: Kind,
    interface: Option<&Guid>,
    out: ObjectOut<'_>,
    mut name_out: ObjectOut<'_>,
) -> Status {
    put(name_out.as_deref_mut(), ptr::null_mut());
    answer_object(out, || {
        let output = this.state.outputs.get(&kind).ok_or(INVALID_ARGUMENT)?;
        let blob = output.blob.query(interface)?;
        if let (Some(name), Some(name_out)) = (&output.name, name_out) {
            name_out.write(Blob::text(name.as_bytes(), WIDE).into_object().into_raw());
        }
        Ok(blob)
    })
}

fn kind_at(this: &This, index: u32) -> Kind {
    let found = this.state.outputs.keys().nth(index as usize);
    found.copied().unwrap_or(Kind::NONE)
}
