//! The SFI0 chunk: the optional features that a shader needs of the device.

use crate::{Chunk, Damage};

bitflags::bitflags! {
    /// The bits of the SFI0 chunk. They are those of `D3D_SHADER_REQUIRES_*`, but for
    /// [`Self::RAW_BUFFERS_IN_MODEL_4`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        const DOUBLES = 1 << 0;
        const RAW_BUFFERS_IN_MODEL_4 = 1 << 1;
        const UAVS_AT_EVERY_STAGE = 1 << 2;
        const UAVS_64 = 1 << 3;
        const MINIMUM_PRECISION = 1 << 4;
        const DOUBLE_EXTENSIONS = 1 << 5;
        const SHADER_EXTENSIONS = 1 << 6;
        const LEVEL_9_COMPARISON_FILTERING = 1 << 7;
        const TILED_RESOURCES = 1 << 8;
        const STENCIL_REF = 1 << 9;
        const INNER_COVERAGE = 1 << 10;
        const TYPED_UAV_LOAD_FORMATS = 1 << 11;
        const RASTERIZER_ORDERED_VIEWS = 1 << 12;
        const ARRAY_INDEX_FROM_ANY_STAGE = 1 << 13;
    }
}

impl Features {
    /// Reads an SFI0 chunk.
    pub fn read(chunk: Chunk<'_>) -> Result<Self, Damage> {
        let [low, high] = chunk.words(0)?;
        Ok(Self::from_bits_retain(
            u64::from(high) << 32 | u64::from(low),
        ))
    }

    /// The data of an SFI0 chunk.
    pub fn to_bytes(self) -> [u8; 8] {
        self.bits().to_le_bytes()
    }
}
