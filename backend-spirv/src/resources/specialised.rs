//! Constant buffers whose words are specialisation constants.

use hlslc_common::reflection::Resource;
use hlslc_vsir::{InstId, Value};
use spirv::{Decoration, Op};

use crate::encoder::Id;
use crate::encoder::Scalar::Float;
use crate::writer::Writer;

impl Writer<'_> {
    /// The id of the first word of `buffer`, if the caller has made constants of it.
    pub(super) fn first_specialisation_id(&self, buffer: &Resource) -> Option<u32> {
        let found = self.options.specialised_buffers.iter().find(|it| {
            (it.register.bank, it.register.space) == (buffer.class, buffer.space)
                && buffer.register == Some(it.register.index)
        });
        found.map(|it| it.first_id)
    }

    /// Reads a row of such a buffer. Only the words that code reads are declared.
    pub(super) fn specialised_row(&mut self, id: InstId, first_id: u32, row: u32, index: Value) {
        if index.is_some() {
            return self.refuse("a buffer of specialisation constants cannot be indexed");
        }
        let row_id = first_id.wrapping_add(row.wrapping_mul(4));
        self.set_lanes(id, Float, |this, lane| {
            Some(this.specialised_word(row_id.wrapping_add(lane as u32)))
        });
    }

    fn specialised_word(&mut self, number: u32) -> Id {
        let out = &mut self.out;
        let known = self.descriptors.specialised_words.entry(number);
        *known.or_insert_with(|| {
            let ty = out.scalar(Float);
            let constant = out.global(Op::SpecConstant, ty, &[0]);
            out.decorate(constant, Decoration::SpecId, &[number]);
            constant
        })
    }
}
