//! `IDxcContainerReflection`: the parts of a container, by their positions.

use std::cell::RefCell;

use hlslc_backend_dxil::parts::DXIL;
use hlslc_dxbc::{Chunk, Container, Tag};

use super::blob::Blob;
use super::reference::{BlobReference, LentBlob};
use super::{Class, NOT_LOADED, Object, answer, answer_object, attempt, reflection};
use crate::abi::Methods;
use crate::com::{
    Guid, INVALID_ARGUMENT, NOT_FOUND, NOT_IMPLEMENTED, ObjectOut, Status, failure, interface,
};
use crate::ffi::Out;

const OUT_OF_BOUNDS: Status = failure(0x8000_000b);

/// As in DXC, one thread at a time may use an object of this class.
#[derive(Default)]
pub struct Parts(RefCell<Option<BlobReference>>);

type This = Object<Parts>;

impl Class for Parts {
    const METHODS: Methods = interface![This, load, count, tag, content, find, reflect];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0xd2c21b26_8350_4bdc_976a_331ce6f4c54c)
    }
}

impl Parts {
    fn read<T>(
        &self,
        work: impl FnOnce(&BlobReference, &[Chunk<'_>]) -> Result<T, Status>,
    ) -> Result<T, Status> {
        let blob = self.0.borrow().clone().ok_or(NOT_LOADED)?;
        let container = Container::parse_unchecked(blob.bytes()).map_err(|_| INVALID_ARGUMENT)?;
        work(&blob, &container.chunks)
    }

    fn read_part<T>(
        &self,
        index: u32,
        work: impl FnOnce(&BlobReference, Chunk<'_>) -> Result<T, Status>,
    ) -> Result<T, Status> {
        self.read(|blob, parts| work(blob, *parts.get(index as usize).ok_or(OUT_OF_BOUNDS)?))
    }
}

/// Null forgets the container.
fn load(this: &This, container: LentBlob) -> Status {
    attempt(|| {
        if let Some(blob) = container.get() {
            Container::parse_unchecked(blob.bytes()).map_err(|_| INVALID_ARGUMENT)?;
        }
        this.state.0.replace(container.get().cloned());
        Ok(())
    })
}

fn count(this: &This, out: Out<'_, u32>) -> Status {
    answer(out, || this.state.read(|_, parts| Ok(parts.len() as u32)))
}

fn tag(this: &This, index: u32, out: Out<'_, u32>) -> Status {
    answer(out, || {
        this.state
            .read_part(index, |_, part| Ok(u32::from_le_bytes(part.tag.0)))
    })
}

fn content(this: &This, index: u32, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        this.state.read_part(index, |whole, part| {
            Ok(Blob::part_of(whole, part.offset, part.data.len())?.into_object())
        })
    })
}

fn find(this: &This, tag: u32, out: Out<'_, u32>) -> Status {
    answer(out, || {
        this.state.read(|_, parts| {
            let found = parts
                .iter()
                .position(|part| part.tag.0 == tag.to_le_bytes());
            Ok(found.ok_or(NOT_FOUND)? as u32)
        })
    })
}

fn reflect(this: &This, index: u32, interface: Option<&Guid>, out: ObjectOut<'_>) -> Status {
    answer_object(out, || {
        this.state.read_part(index, |whole, part| match part.tag {
            DXIL | Tag::STAT => reflection::create(whole.bytes(), interface),
            _ => Err(NOT_IMPLEMENTED),
        })
    })
}
