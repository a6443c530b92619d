//! The switches of a compile, with the bit values of `D3DCOMPILE_*`.

bitflags::bitflags! {
    /// FXC's switches. The low word is `D3DCompile`'s `Flags1`, the high word its `Flags2`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u64 {
        /// `/Zi`
        const DEBUG = 1 << 0;
        /// `/Vd`
        const SKIP_VALIDATION = 1 << 1;
        /// `/Od`
        const SKIP_OPTIMISATION = 1 << 2;
        /// `/Zpr`
        const ROW_MAJOR = 1 << 3;
        /// `/Zpc`
        const COLUMN_MAJOR = 1 << 4;
        /// `/Gpp`
        const PARTIAL_PRECISION = 1 << 5;
        /// `/Op`
        const NO_PRESHADER = 1 << 8;
        /// `/Gfa`
        const AVOID_FLOW_CONTROL = 1 << 9;
        /// `/Gfp`
        const PREFER_FLOW_CONTROL = 1 << 10;
        /// `/Ges`
        const STRICT = 1 << 11;
        /// `/Gec`
        const BACKWARDS_COMPATIBLE = 1 << 12;
        /// `/Gis`
        const IEEE_STRICT = 1 << 13;
        /// `/O0`. With [`Self::LEVEL_3`] it means `/O2`, and neither means `/O1`.
        const LEVEL_0 = 1 << 14;
        /// `/O3`
        const LEVEL_3 = 1 << 15;
        /// `/WX`
        const WARNINGS_ARE_ERRORS = 1 << 18;
        /// `/res_may_alias`
        const RESOURCES_MAY_ALIAS = 1 << 19;
        /// `/enable_unbounded_descriptor_tables`
        const UNBOUNDED_DESCRIPTOR_TABLES = 1 << 20;
        /// `/all_resources_bound`
        const ALL_RESOURCES_BOUND = 1 << 21;
        /// `/Zss`: with `/Zi`, the binary names its PDB by a hash of the code and the sources.
        const DEBUG_NAME_FOR_SOURCE = 1 << 22;
        /// `/Zsb`: by a hash of the code alone.
        const DEBUG_NAME_FOR_BINARY = 1 << 23;
        /// `/Gch`
        const CHILD_EFFECT = 1 << 32;
        /// A shader may assign to a global uniform, as with `/Gec` and as in vkd3d.
        const WRITABLE_UNIFORMS = 1 << 44;
        /// An effect lists its empty buffers too, as early releases of FXC did.
        const EMPTY_EFFECT_BUFFERS = 1 << 45;
        /// `-fspv-use-legacy-buffer-matrix-order`: `Load<T>` and `Store<T>` take a matrix row by row.
        const ROW_MAJOR_RAW_BUFFERS = 1 << 50;
        /// `-pack-optimized`: in DXIL, signatures take as few registers as they can. Linked stages
        /// must then declare the same elements.
        const PACK_TIGHTLY = 1 << 54;
        /// `-flegacy-resource-reservation`: in DXIL, an unused resource keeps the registers that it
        /// names from others.
        const RESERVE_UNUSED_REGISTERS = 1 << 55;
        /// `-denorm ftz`: in DXIL, arithmetic on 32-bit floats flushes denormals to zero.
        const FLUSH_DENORMALS = 1 << 56;
        /// `-flegacy-macro-expansion`: as in FXC, the arguments beside `##` are expanded first.
        const LEGACY_MACRO_EXPANSION = 1 << 59;
        /// `-denorm preserve`: it keeps them.
        const KEEP_DENORMALS = 1 << 57;
        /// `-enable-16bit-types`: at shader model 6.2 and later, `half` and the `min16` types have
        /// 16 bits, and `float16_t`, `int16_t` and `uint16_t` exist.
        const NATIVE_16_BIT_TYPES = 1 << 62;
        /// `-fspv-fast-products`: in SPIR-V from models 1 to 3, zero times infinity is zero only
        /// where the infinity comes from a division, a root, a logarithm or a power in the shader.
        const FAST_PRODUCTS = 1 << 63;
    }
}

/// How hard to optimise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OptimisationLevel {
    /// `/Od`: only what a legal program needs.
    Disabled,
    O0,
    O1,
    O2,
    O3,
}

impl Flags {
    /// The level that these switches select.
    #[doc(hidden)]
    pub fn level(self) -> OptimisationLevel {
        if self.contains(Self::SKIP_OPTIMISATION) {
            return OptimisationLevel::Disabled;
        }
        match (self.contains(Self::LEVEL_0), self.contains(Self::LEVEL_3)) {
            (true, false) => OptimisationLevel::O0,
            (false, false) => OptimisationLevel::O1,
            (true, true) => OptimisationLevel::O2,
            (false, true) => OptimisationLevel::O3,
        }
    }
}
