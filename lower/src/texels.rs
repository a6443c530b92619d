//! Reads and writes places within the texel of a texture or a typed buffer.
//!
//! A texel has no layout: its channels are the words of the element in order, so a matrix goes row by row whatever its
//! majority.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Access, Scalar, TypeId};
use hlslc_vsir::{self as vsir, Op, TextureOp, Value};

use super::buffers::stored_type;
use super::place::Place;
use super::{Lanes, Lowerer, Result};

/// How many channels lanes of these types fill.
fn channels(types: &[vsir::Type]) -> usize {
    let words = |ty: &vsir::Type| ty.width().bits().div_ceil(32) as usize;
    types.iter().map(words).sum()
}

impl Lowerer<'_> {
    /// The scalar type in which a view gives its texels.
    pub(super) fn texel_scalar(&self, element: TypeId) -> Scalar {
        let mut first = None;
        self.module
            .for_each_leaf(element, &mut |leaf| first = first.or(leaf.numeric()));
        first.map_or(Scalar::Float, |numeric| numeric.scalar)
    }

    /// Appends the lanes of a place within a texel, given the four that the machine read.
    pub(super) fn unpack_texel(
        &mut self,
        place: &Place,
        texel: [Value; 4],
        out: &mut Lanes,
    ) -> Result {
        let mut types = Vec::new();
        self.lane_types(place.root_ty, &mut types)?;
        if channels(&types) > texel.len() || types.contains(&vsir::Type::Handle) {
            return self.fail(
                Diag::NonNumericType,
                "a texel holds at most four 32-bit components",
            );
        }
        self.for_each_lane(place, |this, lane| {
            let words = &texel[channels(&types[..lane])..];
            out.push(match types[lane] {
                ty if ty.is_word() => this.b.bitcast(words[0], ty),
                ty => this.b.alu_as(Alu::Pack, ty, &words[..2]),
            });
        });
        Ok(())
    }

    pub(super) fn load_texel(
        &mut self,
        start: u32,
        view: TypeId,
        place: &Place,
        out: &mut Lanes,
    ) -> Result {
        let texel = self.fetch(start, view, [Value::NONE; 3])?;
        self.unpack_texel(place, texel, out)
    }

    /// Reads the texel that the pool describes from `start`.
    pub(super) fn fetch(
        &mut self,
        start: u32,
        view: TypeId,
        offset: [Value; 3],
    ) -> Result<[Value; 4]> {
        let view = self.view(view)?;
        let [resource, level, x, y, z] = std::array::from_fn(|index| self.frame.kept(start)[index]);
        let scalar = self.texel_scalar(view.element);
        Ok(self.computing_in(scalar, |this| {
            if view.access != Access::Read {
                return this
                    .b
                    .emit(Op::LoadTexel, stored_type(scalar), 4, &[resource, x, y, z]);
            }
            let op = if view.shape.is_multisampled() {
                TextureOp::FetchSample
            } else {
                TextureOp::Fetch
            };
            let coordinates = [x, y, z, Value::NONE];
            let access = vsir::TextureOperands {
                resource,
                coordinates,
                level,
                offset,
                ..Default::default()
            };
            this.b.texture(op, stored_type(scalar), &access)
        }))
    }

    pub(super) fn store_texel(&mut self, start: u32, place: &Place, lanes: &[Value]) -> Result {
        let mut texel = [Value::NONE; 4];
        let mut types = Vec::new();
        self.lane_types(place.root_ty, &mut types)?;
        let mut values = lanes.iter();
        self.for_each_lane(place, |this, lane| {
            let mut words = Lanes::new();
            if let Some(&value) = values.next() {
                this.push_words(value, &mut words);
            }
            for (channel, word) in texel.iter_mut().skip(channels(&types[..lane])).zip(words) {
                *channel = word;
            }
        });
        if texel.iter().filter(|word| word.is_some()).count() < channels(&types).max(1) {
            return self.fail(
                Diag::PartialTexelStore,
                "a store to a typed UAV has to write every component of the texel",
            );
        }
        let [resource, _, x, y, z] = std::array::from_fn(|index| self.frame.kept(start)[index]);
        let [red, green, blue, alpha] =
            texel.map(|word| if word.is_some() { word } else { texel[0] });
        self.b.effect(
            Op::StoreTexel,
            &[resource, x, y, z, red, green, blue, alpha],
        );
        Ok(())
    }
}
