//! Built-in functions and methods, with the types that the checker gives their arguments.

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
    /// Of `bool`s, like `or`. Both arguments are evaluated.
    And "and",
    /// The argument is of `bool`s.
    Any "any",
    /// The low and high `uint`s.
    AsDouble "asdouble",
    /// The argument is of any 32-bit type but `bool`. The same holds for `asint` and `asuint`.
    AsFloat "asfloat",
    /// The argument is of any 16-bit type. The same holds for `asint16` and `asuint16`.
    AsFloat16 "asfloat16",
    Asin "asin",
    AsInt "asint",
    AsInt16 "asint16",
    /// With three arguments: a `double`, and places for its low and high `uint`s.
    AsUint "asuint",
    AsUint16 "asuint16",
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
    /// Only a name: the checker makes it an `InterlockedCompareExchange` of `float`s.
    InterlockedCompareExchangeFloatBitwise "InterlockedCompareExchangeFloatBitwise",
    InterlockedCompareStore "InterlockedCompareStore",
    /// The same for `InterlockedCompareStore`.
    InterlockedCompareStoreFloatBitwise "InterlockedCompareStoreFloatBitwise",
    InterlockedExchange "InterlockedExchange",
    InterlockedMax "InterlockedMax",
    InterlockedMin "InterlockedMin",
    InterlockedOr "InterlockedOr",
    InterlockedXor "InterlockedXor",
    IsFinite "isfinite",
    IsInf "isinf",
    IsNan "isnan",
    IsNormal "isnormal",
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
    Or "or",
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
    /// A `bool` for each component, then two values or two samplers. All are evaluated.
    Select "select",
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
