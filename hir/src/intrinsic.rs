//! Built-in functions and methods, with the types that the checker gives their arguments.

use hlslc_common::Dialect;

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// A built-in function. Unless a variant says otherwise, all inputs have one type, which is
        /// that of the result if the function works component by component. A function of floats
        /// never gets integers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic { $($(#[$doc])* $variant,)* }

        impl Intrinsic {
            /// Every intrinsic, in declaration order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Whether only DXC's dialect has it.
            pub const fn needs_model_6(self) -> bool {
                self as usize >= Self::And as usize
            }

            /// Where it does not, its name is free.
            pub fn exists_in(self, dialect: Dialect) -> bool {
                match self {
                    Self::Noise | Self::Errorf => !dialect.is_dxc(),
                    _ => dialect.is_dxc() || !self.needs_model_6(),
                }
            }

            /// The name in HLSL.
            pub const fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($name,)*];
                NAMES[self as usize]
            }
        }
    };
}

intrinsics! {
    Abort "abort",
    Abs "abs",
    Acos "acos",
    /// Of `uint2`s or `uint4`s: one or two 64-bit numbers, each with its low word first.
    AddUint64 "AddUint64",
    /// The argument is of `bool`s.
    All "all",
    AllMemoryBarrier "AllMemoryBarrier",
    AllMemoryBarrierWithGroupSync "AllMemoryBarrierWithGroupSync",
    /// The argument is of `bool`s.
    Any "any",
    /// The low and high `uint`s.
    AsDouble "asdouble",
    /// The argument is of any 32-bit type but `bool`. The same holds for `asint` and `asuint`.
    AsFloat "asfloat",
    Asin "asin",
    AsInt "asint",
    /// With three arguments: a `double`, and places for its low and high `uint`s.
    AsUint "asuint",
    Atan "atan",
    Atan2 "atan2",
    Ceil "ceil",
    CheckAccessFullyMapped "CheckAccessFullyMapped",
    Clamp "clamp",
    Clip "clip",
    Cos "cos",
    Cosh "cosh",
    CountBits "countbits",
    Cross "cross",
    ColorToUbyte4 "D3DCOLORtoUBYTE4",
    Ddx "ddx",
    DdxCoarse "ddx_coarse",
    DdxFine "ddx_fine",
    Ddy "ddy",
    DdyCoarse "ddy_coarse",
    DdyFine "ddy_fine",
    Degrees "degrees",
    Determinant "determinant",
    DeviceMemoryBarrier "DeviceMemoryBarrier",
    DeviceMemoryBarrierWithGroupSync "DeviceMemoryBarrierWithGroupSync",
    Distance "distance",
    /// Of floats or integers.
    Dot "dot",
    Dst "dst",
    /// A string, then any values.
    Errorf "errorf",
    EvaluateAttributeCentroid "EvaluateAttributeCentroid",
    /// The second argument is a `uint`.
    EvaluateAttributeAtSample "EvaluateAttributeAtSample",
    /// The second argument is an `int2`.
    EvaluateAttributeSnapped "EvaluateAttributeSnapped",
    Exp "exp",
    Exp2 "exp2",
    F16ToF32 "f16tof32",
    F32ToF16 "f32tof16",
    FaceForward "faceforward",
    /// Of signed or unsigned integers. Like `countbits`, it gives `uint`s at every width.
    FirstBitHigh "firstbithigh",
    FirstBitLow "firstbitlow",
    Floor "floor",
    Fma "fma",
    Fmod "fmod",
    Frac "frac",
    /// The second argument is a place.
    Frexp "frexp",
    Fwidth "fwidth",
    GetRenderTargetSampleCount "GetRenderTargetSampleCount",
    /// The argument is an `int`.
    GetRenderTargetSamplePosition "GetRenderTargetSamplePosition",
    GroupMemoryBarrier "GroupMemoryBarrier",
    GroupMemoryBarrierWithGroupSync "GroupMemoryBarrierWithGroupSync",
    /// As for every `Interlocked` function: a place, the `int` or `uint` operands, and perhaps a
    /// place for the old value. The first place may be under a `Convert`, which changes no bits: it
    /// only says whether the word is signed. From shader model 6 on the operands may have 64 bits,
    /// and those of the exchanges may be `float`s.
    InterlockedAdd "InterlockedAdd",
    InterlockedAnd "InterlockedAnd",
    InterlockedCompareExchange "InterlockedCompareExchange",
    InterlockedCompareStore "InterlockedCompareStore",
    InterlockedExchange "InterlockedExchange",
    InterlockedMax "InterlockedMax",
    InterlockedMin "InterlockedMin",
    InterlockedOr "InterlockedOr",
    InterlockedXor "InterlockedXor",
    IsFinite "isfinite",
    IsInf "isinf",
    IsNan "isnan",
    Ldexp "ldexp",
    Length "length",
    Lerp "lerp",
    /// Three scalars.
    Lit "lit",
    Log "log",
    Log10 "log10",
    Log2 "log2",
    Mad "mad",
    Max "max",
    Min "min",
    /// The second argument is a place.
    Modf "modf",
    /// `uint`, `uint2`, `uint4`.
    Msad4 "msad4",
    /// Vectors or matrices of one scalar type, with equal inner sizes. With a scalar it is a
    /// `BinaryOp::Multiply`, and with two vectors a [`Self::Dot`].
    Mul "mul",
    Noise "noise",
    NonUniformResourceIndex "NonUniformResourceIndex",
    Normalize "normalize",
    Pow "pow",
    /// A string, then any values.
    Printf "printf",
    /// As for every `Process` function: the raw edge factors, the inside scale, and three places.
    Process2DQuadTessFactorsAvg "Process2DQuadTessFactorsAvg",
    Process2DQuadTessFactorsMax "Process2DQuadTessFactorsMax",
    Process2DQuadTessFactorsMin "Process2DQuadTessFactorsMin",
    /// Two `float`s and two places.
    ProcessIsolineTessFactors "ProcessIsolineTessFactors",
    ProcessQuadTessFactorsAvg "ProcessQuadTessFactorsAvg",
    ProcessQuadTessFactorsMax "ProcessQuadTessFactorsMax",
    ProcessQuadTessFactorsMin "ProcessQuadTessFactorsMin",
    ProcessTriTessFactorsAvg "ProcessTriTessFactorsAvg",
    ProcessTriTessFactorsMax "ProcessTriTessFactorsMax",
    ProcessTriTessFactorsMin "ProcessTriTessFactorsMin",
    Radians "radians",
    Rcp "rcp",
    Reflect "reflect",
    /// The third argument is a scalar.
    Refract "refract",
    ReverseBits "reversebits",
    Round "round",
    Rsqrt "rsqrt",
    Saturate "saturate",
    /// Of floats or integers; the result is of `int`s.
    Sign "sign",
    Sin "sin",
    /// The second and third arguments are places.
    SinCos "sincos",
    Sinh "sinh",
    SmoothStep "smoothstep",
    /// Does nothing: FXC emits a `nop` for a debugger to stop at.
    SourceMark "source_mark",
    Sqrt "sqrt",
    Step "step",
    Tan "tan",
    Tanh "tanh",
    /// As for every `tex` function: a sampler and float coordinates, four of them for `bias`, `lod`
    /// and `proj`. With two gradients it is the `grad` function.
    Tex1D "tex1D",
    Tex1DBias "tex1Dbias",
    Tex1DGrad "tex1Dgrad",
    Tex1DLod "tex1Dlod",
    Tex1DProj "tex1Dproj",
    Tex2D "tex2D",
    Tex2DBias "tex2Dbias",
    Tex2DGrad "tex2Dgrad",
    Tex2DLod "tex2Dlod",
    Tex2DProj "tex2Dproj",
    Tex3D "tex3D",
    Tex3DBias "tex3Dbias",
    Tex3DGrad "tex3Dgrad",
    Tex3DLod "tex3Dlod",
    Tex3DProj "tex3Dproj",
    TexCube "texCUBE",
    TexCubeBias "texCUBEbias",
    TexCubeGrad "texCUBEgrad",
    TexCubeLod "texCUBElod",
    TexCubeProj "texCUBEproj",
    Transpose "transpose",
    Trunc "trunc",

    // Only shader model 6 has the rest: see `needs_model_6`.
    /// Of `bool`s, like `or`. Both arguments are evaluated.
    And "and",
    Or "or",
    /// Only a name: the checker makes it an [`ExprKind::Select`](crate::ExprKind::Select).
    Select "select",
    IsNormal "isnormal",
    /// The argument is of any 16-bit type. The same holds for `asint16` and `asuint16`.
    AsFloat16 "asfloat16",
    AsInt16 "asint16",
    AsUint16 "asuint16",
    /// Only a name: the checker makes it an `InterlockedCompareExchange` of `float`s.
    InterlockedCompareExchangeFloatBitwise "InterlockedCompareExchangeFloatBitwise",
    /// The same for `InterlockedCompareStore`.
    InterlockedCompareStoreFloatBitwise "InterlockedCompareStoreFloatBitwise",
    /// As for every wave and quad function, the value has any shape, and the result has its shape
    /// unless it is a count or a mask. A lane is a `uint`, and a mask a `uint4`.
    WaveActiveAllEqual "WaveActiveAllEqual",
    WaveActiveAllTrue "WaveActiveAllTrue",
    WaveActiveAnyTrue "WaveActiveAnyTrue",
    WaveActiveBallot "WaveActiveBallot",
    WaveActiveBitAnd "WaveActiveBitAnd",
    WaveActiveBitOr "WaveActiveBitOr",
    WaveActiveBitXor "WaveActiveBitXor",
    WaveActiveCountBits "WaveActiveCountBits",
    WaveActiveMax "WaveActiveMax",
    WaveActiveMin "WaveActiveMin",
    WaveActiveProduct "WaveActiveProduct",
    WaveActiveSum "WaveActiveSum",
    WaveGetLaneCount "WaveGetLaneCount",
    WaveGetLaneIndex "WaveGetLaneIndex",
    WaveIsFirstLane "WaveIsFirstLane",
    WaveMatch "WaveMatch",
    WaveMultiPrefixBitAnd "WaveMultiPrefixBitAnd",
    WaveMultiPrefixBitOr "WaveMultiPrefixBitOr",
    WaveMultiPrefixBitXor "WaveMultiPrefixBitXor",
    WaveMultiPrefixCountBits "WaveMultiPrefixCountBits",
    WaveMultiPrefixProduct "WaveMultiPrefixProduct",
    WaveMultiPrefixSum "WaveMultiPrefixSum",
    WavePrefixCountBits "WavePrefixCountBits",
    WavePrefixProduct "WavePrefixProduct",
    WavePrefixSum "WavePrefixSum",
    WaveReadLaneAt "WaveReadLaneAt",
    WaveReadLaneFirst "WaveReadLaneFirst",
    QuadAll "QuadAll",
    QuadAny "QuadAny",
    QuadReadAcrossDiagonal "QuadReadAcrossDiagonal",
    QuadReadAcrossX "QuadReadAcrossX",
    QuadReadAcrossY "QuadReadAcrossY",
    QuadReadLaneAt "QuadReadLaneAt",
    IsHelperLane "IsHelperLane",
    /// Of a constant `uint` scope. Only a source for SPIR-V has it.
    ReadClock "vk::ReadClock",
    /// A UAV or a `uint` of [`MemoryKinds`](crate::MemoryKinds), then a `uint` of
    /// [`BarrierScopes`](crate::BarrierScopes).
    Barrier "Barrier",
    /// Two pairs of 16-bit floats, and a `float`.
    Dot2Add "dot2add",
    /// Two `uint`s, and a sum of the result's type.
    Dot4AddI8Packed "dot4add_i8packed",
    Dot4AddU8Packed "dot4add_u8packed",
    /// As for every `pack` function: four integers of 16 or 32 bits.
    PackClampS8 "pack_clamp_s8",
    PackClampU8 "pack_clamp_u8",
    PackS8 "pack_s8",
    PackU8 "pack_u8",
    /// As for every `unpack` function: a `uint`.
    UnpackS8S16 "unpack_s8s16",
    UnpackS8S32 "unpack_s8s32",
    UnpackU8U16 "unpack_u8u16",
    UnpackU8U32 "unpack_u8u32",
    /// The second argument is a `uint`.
    GetAttributeAtVertex "GetAttributeAtVertex",
    /// Two `uint`s.
    SetMeshOutputCounts "SetMeshOutputCounts",
    /// Three `uint`s and a struct.
    DispatchMesh "DispatchMesh",
    /// An acceleration structure, five `uint`s, a ray, and the place of a struct.
    TraceRay "TraceRay",
    /// A `uint`, and the place of a struct.
    CallShader "CallShader",
    /// A `float`, a `uint` and a struct.
    ReportHit "ReportHit",
    IgnoreHit "IgnoreHit",
    AcceptHitAndEndSearch "AcceptHitAndEndSearch",
    DispatchRaysIndex "DispatchRaysIndex",
    DispatchRaysDimensions "DispatchRaysDimensions",
    HitKind "HitKind",
    RayFlags "RayFlags",
    WorldRayOrigin "WorldRayOrigin",
    WorldRayDirection "WorldRayDirection",
    RayTMin "RayTMin",
    RayTCurrent "RayTCurrent",
    ObjectRayOrigin "ObjectRayOrigin",
    ObjectRayDirection "ObjectRayDirection",
    InstanceIndex "InstanceIndex",
    InstanceId "InstanceID",
    GeometryIndex "GeometryIndex",
    PrimitiveIndex "PrimitiveIndex",
    ObjectToWorld "ObjectToWorld",
    ObjectToWorld3x4 "ObjectToWorld3x4",
    ObjectToWorld4x3 "ObjectToWorld4x3",
    WorldToObject "WorldToObject",
    WorldToObject3x4 "WorldToObject3x4",
    WorldToObject4x3 "WorldToObject4x3",
}

/// Where the sample that a feedback texture records takes its level of detail from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FeedbackLevel {
    Derivatives,
    Bias,
    Gradients,
    Given,
}

/// How the matrices of a value lie in a raw buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixOrder {
    /// As the type of each says.
    Declared,
    Columns,
    Rows,
}

/// A method of a texture, buffer or stream, with its arguments; those in brackets may be left out
/// from the right.
///
/// Coordinates include the layer. They are `float`s for sampling and `int`s for loading. Offsets
/// are `int`s, and cubes have none. A method that samples or loads gives the view's element type,
/// and one that gathers gives four components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// Sampler, coordinates, \[offset, clamp].
    Sample,
    /// Sampler, coordinates, bias, \[offset, clamp].
    SampleBias,
    /// Sampler, coordinates, level, \[offset].
    SampleLevel,
    /// Sampler, coordinates, x gradient, y gradient, \[offset, clamp].
    SampleGrad,
    /// Sampler, coordinates, reference, \[offset, clamp]. Gives a `float`.
    SampleCmp,
    /// Sampler, coordinates, reference, \[offset]. Gives a `float`.
    SampleCmpLevelZero,
    /// Sampler, coordinates, reference, then as for the method without `Cmp`. Gives a `float`, as
    /// do the next two.
    SampleCmpLevel,
    SampleCmpBias,
    SampleCmpGrad,
    /// Sampler, coordinates, \[offset].
    GatherRaw,
    /// Texture, sampler, coordinates, what gives the level, and \[clamp] unless it is given.
    WriteFeedback(FeedbackLevel),
    /// Sampler, coordinates, then no offset, one or four. `channel` is `None` for plain `Gather`,
    /// and 0 for `GatherRed`.
    Gather {
        channel: Option<u8>,
    },
    /// Sampler, coordinates, reference, then no offset, one or four.
    GatherCmp {
        channel: Option<u8>,
    },
    /// Sampler, coordinates without the layer.
    CalculateLevelOfDetail,
    CalculateLevelOfDetailUnclamped,
    /// For a texture: coordinates with the level last, \[offset]. Multisampled: coordinates,
    /// sample, \[offset]. For a UAV, or a typed or structured buffer: coordinates.
    Load,
    /// `Load` to `Load4` of a raw buffer: a `uint` address.
    LoadRaw {
        words: u8,
    },
    /// `Store` to `Store4`: a `uint` address, `uint` values.
    StoreRaw {
        words: u8,
    },
    /// `Load<T>` of a raw buffer: a `uint` address. `T` is the type of the call.
    LoadValue(MatrixOrder),
    /// `Store<T>`: a `uint` address, and a `T`.
    StoreValue(MatrixOrder),
    /// An `Interlocked` method of a raw buffer: as for that function, with a `uint` address instead
    /// of the first place.
    Interlocked(Intrinsic),
    /// With `level`, a `uint` level comes first and the number of levels last. The other arguments
    /// are places: the sizes, then the layers, then the samples or the stride. `float` says that
    /// the source asked for floats.
    GetDimensions {
        level: bool,
        float: bool,
    },
    /// An `int`.
    GetSamplePosition,
    IncrementCounter,
    DecrementCounter,
    /// Of a buffer or a stream: a value of its element type.
    Append,
    Consume,
    RestartStrip,
    Query(crate::QueryMethod),
}

impl Method {
    /// Whether only DXC's dialect has it, on an object that both have.
    pub const fn needs_model_6(self) -> bool {
        matches!(
            self,
            Self::SampleCmpLevel | Self::SampleCmpBias | Self::SampleCmpGrad | Self::GatherRaw
        )
    }
}
