//! `IDxcContainerBuilder`: adds and removes the parts of a container that its code does not need.

use std::cell::RefCell;

use hlslc_dxbc::{Container, ContainerWriter, Tag};

use super::blob::Blob;
use super::reference::LentBlob;
use super::result::{Kind, Outcome};
use super::{BAD_CONTAINER, Class, MISSING_PART, Object, answer_object, attempt, validator};
use crate::abi::Methods;
use crate::com::{Guid, INVALID_ARGUMENT, OK, ObjectOut, Status, failure, interface};

const DUPLICATE_PART: Status = failure(0x80aa_0011);

const OPTIONAL_PARTS: [Tag; 5] = [Tag::ILDB, Tag::ILDN, Tag::RTS0, Tag::STAT, Tag::PRIV];

/// As in DXC, one thread at a time may use an object of this class.
#[derive(Default)]
pub struct Builder(RefCell<Vec<(Tag, Vec<u8>)>>);

type This = Object<Builder>;

impl Class for Builder {
    const METHODS: Methods = interface![This, load, add, remove, serialise];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x334b1f50_2292_4b35_99a1_25588d8c17fe)
    }
}

fn optional(tag: u32) -> Result<Tag, Status> {
    Some(Tag(tag.to_le_bytes()))
        .filter(|tag| OPTIONAL_PARTS.contains(tag))
        .ok_or(INVALID_ARGUMENT)
}

fn load(this: &This, container: LentBlob) -> Status {
    attempt(|| {
        let container = Container::parse_unchecked(container.required()?.bytes());
        let parts = container.map_err(|_| BAD_CONTAINER)?.chunks.into_iter();
        this.state
            .0
            .replace(parts.map(|part| (part.tag, part.data.into())).collect());
        Ok(())
    })
}

fn add(this: &This, tag: u32, content: LentBlob) -> Status {
    attempt(|| {
        let (tag, bytes) = (optional(tag)?, content.required()?.bytes());
        let mut parts = this.state.0.borrow_mut();
        if parts.iter().any(|part| part.0 == tag) {
            return Err(DUPLICATE_PART);
        }
        // Private data may have any size, so it stays last, where it misaligns no other part.
        let end = parts
            .iter()
            .position(|part| part.0 == Tag::PRIV)
            .unwrap_or(parts.len());
        parts.insert(end, (tag, bytes.into()));
        Ok(())
    })
}

fn remove(this: &This, tag: u32) -> Status {
    attempt(|| {
        let tag = optional(tag)?;
        let mut parts = this.state.0.borrow_mut();
        let found = parts.iter().position(|part| part.0 == tag);
        parts.remove(found.ok_or(MISSING_PART)?);
        Ok(())
    })
}

fn serialise(this: &This, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        let parts = this.state.0.borrow();
        let mut writer = ContainerWriter::new(parts.len());
        for (tag, bytes) in parts.iter() {
            writer.add(*tag, bytes);
        }
        let bytes = writer.finish();
        let outcome = match validator::check_root_signature(&bytes) {
            Ok(()) => Outcome::new(OK, Kind::OBJECT).with(Kind::OBJECT, Blob::binary(&bytes)),
            Err(refusal) => refusal,
        };
        Ok(outcome.into_object())
    })
}
