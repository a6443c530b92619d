//! The elements of textures and buffers as places, and loads and stores within a texel.
//!
//! A texel has no layout. Its four channels are the words of the element in order, so a matrix goes
//! row by row whatever its majority.

use hlslc_common::Diag;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Access, Object, Scalar, Type, TypeId, View};
use hlslc_vsir::{Op, TextureOp, TextureOperands, Value};

use crate::emit::Emitter;
use crate::place::{BufferElement, Place, Root, Texel};
use crate::types::{Scalars, padded, word_count, word_type};
use crate::{Lanes, Result};

/// The description of the texture or buffer type `ty`.
pub(crate) fn view(code: &Emitter<'_>, ty: TypeId) -> Result<View> {
    match code.cx.module.ty(ty) {
        Type::Object(Object::View(view)) => Ok(view),
        _ => code.fail(Diag::UnknownMethod, "this needs a texture or a buffer"),
    }
}

/// The place of an element or texel, in the view of type `ty` that `handle` names.
pub(crate) fn element_place(
    code: &mut Emitter<'_>,
    ty: TypeId,
    handle: Value,
    coordinates: &[Value],
    level: Option<Value>,
) -> Result<Place> {
    let view = view(code, ty)?;
    let is_writable = view.access != Access::Read;
    if view.shape == Shape::Structured {
        let element = BufferElement {
            handle,
            index: coordinates[0],
            index_type: code.function().ty(coordinates[0]),
            is_writable,
        };
        return Ok(Place::new(Root::Element(element), view.element));
    }
    let level = match level {
        Some(level) => level,
        None if view.shape.is_multisampled() => code.int(0),
        None if is_writable || view.shape == Shape::Buffer => Value::NONE,
        None => code.int(0),
    };
    let texel = Texel {
        view: ty,
        handle,
        level,
        coordinates: padded(coordinates),
    };
    Ok(Place::new(Root::Texel(texel), view.element))
}

/// Reads the channels of a texel, or of its neighbour at `offset`.
pub(crate) fn fetch(
    code: &mut Emitter<'_>,
    texel: Texel,
    offset: [Value; 3],
) -> Result<[Value; 4]> {
    let view = view(code, texel.view)?;
    let scalar = code.cx.types.texel_scalar(view.element);
    let ty = word_type(scalar);
    let [x, y, z] = texel.coordinates;
    Ok(code.with_precision(scalar, |code| {
        if view.access != Access::Read && view.shape.is_multisampled() {
            let args = [texel.handle, x, y, z, texel.level];
            return code.emit(Op::LoadTexelSample, ty, 4, &args);
        }
        if view.access != Access::Read {
            return code.emit(Op::LoadTexel, ty, 4, &[texel.handle, x, y, z]);
        }
        let op = if view.shape.is_multisampled() {
            TextureOp::FetchSample
        } else {
            TextureOp::Fetch
        };
        let operands = TextureOperands {
            resource: texel.handle,
            coordinates: [x, y, z, Value::NONE],
            level: texel.level,
            offset,
            ..TextureOperands::default()
        };
        code.texture(op, ty, &operands)
    }))
}

/// The scalar type of each lane of a texel that holds an `element`.
fn scalars_of(code: &Emitter<'_>, element: TypeId) -> Result<Scalars> {
    code.spend_on(element)?;
    let mut scalars = Scalars::new();
    code.cx.types.push_scalars(element, &mut scalars);
    Ok(scalars)
}

/// How many channels lanes of these types fill.
fn channels_for(scalars: &[Option<Scalar>]) -> usize {
    scalars.iter().map(|it| it.map_or(1, word_count)).sum()
}

/// Appends the lanes of a place within a texel, given the `channels` that were read.
pub(crate) fn unpack(
    code: &mut Emitter<'_>,
    place: &Place,
    channels: [Value; 4],
    out: &mut Lanes,
) -> Result {
    let scalars = scalars_of(code, place.root_ty)?;
    if channels_for(&scalars) > channels.len() || scalars.contains(&None) {
        let message = "a texel holds at most four 32-bit components";
        return code.fail(Diag::NonNumericType, message);
    }
    for lane in code.cx.types.lanes_of(place) {
        let words = &channels[channels_for(&scalars[..lane])..];
        out.extend(scalars[lane].map(|scalar| code.decode_words(words, scalar)));
    }
    Ok(())
}

/// Stores to a place within `texel`, which has to cover all of it.
pub(super) fn store(
    code: &mut Emitter<'_>,
    texel: Texel,
    place: &Place,
    lanes: &[Value],
) -> Result {
    let scalars = scalars_of(code, place.root_ty)?;
    let mut channels = [Value::NONE; 4];
    if lanes.len() < scalars.len() && code.cx.rules.completes_texel_stores() {
        let old = fetch(code, texel, [Value::NONE; 3])?;
        let count = channels_for(&scalars);
        channels[..count].copy_from_slice(&old[..count]);
    }
    for (lane, &value) in code.cx.types.lanes_of(place).zip(lanes) {
        // FXC's optimiser drops a cast to a narrow type, but not a narrow literal.
        if scalars[lane].is_some_and(|it| it.is_minimum_precision())
            && code.cx.rules.asks_for_narrow_variables()
            && (code.cx.is_unoptimised() || code.function().constant(value).is_some())
        {
            code.cx.needs_minimum_precision.set(true);
        }
        let mut words = Lanes::new();
        let value = scalars[lane].map_or(value, |scalar| code.widened(value, scalar));
        code.encode_words(value, &mut words);
        let first = channels_for(&scalars[..lane]);
        for (channel, word) in channels.iter_mut().skip(first).zip(words) {
            *channel = word;
        }
    }
    let written = channels.iter().filter(|channel| channel.is_some()).count();
    if written < channels_for(&scalars).max(1) {
        let message = "a store to a typed UAV has to write every component of the texel";
        return code.fail(Diag::PartialTexelStore, message);
    }
    // The instruction always takes four channels.
    let [red, green, blue, alpha] = channels.map(|it| if it.is_some() { it } else { channels[0] });
    let [x, y, z] = texel.coordinates;
    if view(code, texel.view)?.shape.is_multisampled() {
        let args = [texel.handle, x, y, z, texel.level, red, green, blue, alpha];
        code.effect(Op::StoreTexelSample, &args);
    } else {
        let args = [texel.handle, x, y, z, red, green, blue, alpha];
        code.effect(Op::StoreTexel, &args);
    }
    Ok(())
}
