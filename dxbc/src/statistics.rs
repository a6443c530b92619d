//! The STAT chunk: the counts and stage attributes that reflection reports.

use crate::bytes::ChunkWriter;
use crate::{Chunk, Damage};

/// The fields that shader model 4 has.
const MODEL_4_FIELDS: usize = 29;

macro_rules! statistics {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// The STAT chunk's words, in order. Enums keep Direct3D's numbers.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Statistics { $($(#[$doc])* pub $field: u32,)* }

        impl Statistics {
            /// Reads a STAT chunk. Fields that it is too short to hold are 0.
            pub fn read(chunk: Chunk<'_>) -> Result<Self, Damage> {
                chunk.word(0)?;
                let (words, _) = chunk.data.as_chunks::<4>();
                let mut words = words.iter().copied().map(u32::from_le_bytes);
                Ok(Self { $($field: words.next().unwrap_or(0),)* })
            }

            /// Appends the data of a STAT chunk for shader model `major`.
            pub fn write(&self, major: u8, out: &mut Vec<u8>) {
                let words = [$(self.$field,)*];
                let count = if major < 5 { MODEL_4_FIELDS } else { words.len() };
                ChunkWriter::new(out).words(&words[..count]);
            }
        }
    };
}

statistics! {
    instructions,
    temps,
    /// Rows of the immediate constant buffer.
    definitions,
    /// Declarations of inputs and outputs.
    declarations,
    float_instructions,
    int_instructions,
    uint_instructions,
    static_flow,
    dynamic_flow,
    macro_instructions,
    /// Rows of indexable temporaries.
    temp_array_rows,
    array_instructions,
    cuts,
    emits,
    samples,
    loads,
    comparison_samples,
    bias_samples,
    gradient_samples,
    moves,
    conditional_moves,
    conversions,
    bitwise_instructions,
    input_primitive,
    output_topology,
    max_output_vertices,
    gathers,
    lod_queries,
    /// 1 if a pixel shader runs once a sample.
    sample_frequency,
    geometry_instances,
    control_points,
    tessellator_output,
    partitioning,
    domain,
    barriers,
    atomics,
    stores,
}
