//! The states of a block, from the description that Direct3D 10's runtime keeps of it.
//!
//! `D3D10_BLEND_DESC` and its kin have one field for each row of [`STATES`], in the table's order
//! and at its natural alignment. Only the sampler's texture has none.

use super::states::{Indices, STATES, Takes};
use super::{Number, ObjectType, Scalar, Source, State};

const RENDER_TARGETS: u32 = 8;

impl ObjectType {
    /// The states in the `description` of a block of this type, as far as its bytes reach.
    pub fn described_states(self, description: &[u8]) -> Vec<State> {
        let mut states = Vec::new();
        let mut offset = 0_usize;
        let rows = (0..).zip(STATES);
        for (operation, info) in rows.filter(|(_, info)| Some(info.block) == self.block()) {
            let (scalar, size, count) = match info.takes {
                Takes::Bool => (Scalar::Bool, 4, 1),
                Takes::Byte => (Scalar::Uint, 1, 1),
                Takes::Uint => (Scalar::Int, 4, 1),
                Takes::Float => (Scalar::Float, 4, 1),
                Takes::Float4 => (Scalar::Float, 4, 4),
                Takes::Texture | Takes::Object(_) => continue,
            };
            let elements = match info.indices {
                Indices::Targets => RENDER_TARGETS,
                Indices::None | Indices::TargetsOrAll => 1,
            };
            for index in 0..elements {
                let start = offset.next_multiple_of(size);
                offset = start + size * count;
                let Some(field) = description.get(start..offset) else {
                    return states;
                };
                let number = |bytes: &[u8]| {
                    let mut word = [0; 4];
                    word[..size].copy_from_slice(bytes);
                    Number::new(scalar, u32::from_le_bytes(word))
                };
                states.push(State {
                    operation,
                    index,
                    source: Source::Constant(field.chunks(size).map(number).collect()),
                });
            }
        }
        states
    }
}

impl State {
    /// Sets the state called `name`, if there is one.
    pub fn named(name: &str, source: Source) -> Option<Self> {
        let (operation, _) = super::states::find(name)?;
        Some(Self {
            operation,
            index: 0,
            source,
        })
    }
}
