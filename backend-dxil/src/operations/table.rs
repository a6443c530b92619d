//! The rows: one for each class of operations.
//!
//! A row reads: the name of the class's functions, their effect, their parameters after the opcode
//! and their result; then each operation of the class, with its opcode. A name that ends in a dot
//! goes on with the type that the function is overloaded for. Work graphs and model 6.9 are left out.

use super::{Class, Effect, Slot};

macro_rules! operations {
    ($($name:literal $effect:ident ($($parameter:ident)*) -> $result:ident { $($op:ident = $code:literal),* })*) => {
        /// An operation of DXIL. Its number is the first argument of the call.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::FromRepr, strum::IntoStaticStr)]
        #[repr(u32)]
        pub enum Opcode {
            $($($op = $code,)*)*
        }

        impl Opcode {
            /// The operation's row.
            pub const fn class(self) -> &'static Class {
                match self {
                    $($(Self::$op)|* => &Class {
                        name: $name,
                        effect: Effect::$effect,
                        parameters: &[$(Slot::$parameter),*],
                        result: Slot::$result,
                    },)*
                }
            }
        }
    };
}

operations! {
    "loadInput." Pure (I32 I32 I8 I32) -> Overload { LoadInput = 4 }
    "storeOutput." Writes (I32 I32 I8 Overload) -> Void { StoreOutput = 5 }
    "unary." Pure (Overload) -> Overload { FAbs = 6, Saturate = 7, Cos = 12, Sin = 13, Tan = 14,
        Acos = 15, Asin = 16, Atan = 17, Hcos = 18, Hsin = 19, Htan = 20, Exp = 21, Frc = 22,
        Log = 23, Sqrt = 24, Rsqrt = 25, RoundEven = 26, RoundDown = 27, RoundUp = 28,
        RoundToZero = 29, Bfrev = 30, DerivCoarseX = 83, DerivCoarseY = 84, DerivFineX = 85,
        DerivFineY = 86 }
    "isSpecialFloat." Pure (Overload) -> I1 { IsNaN = 8, IsInf = 9, IsFinite = 10, IsNormal = 11 }
    "unaryBits." Pure (Overload) -> I32 { Countbits = 31, FirstbitLo = 32, FirstbitHi = 33,
        FirstbitSHi = 34 }
    "binary." Pure (Overload Overload) -> Overload { FMax = 35, FMin = 36, IMax = 37, IMin = 38,
        UMax = 39, UMin = 40 }
    "binaryWithTwoOuts." Pure (Overload Overload) -> TwoWords { IMul = 41, UMul = 42, UDiv = 43 }
    "binaryWithCarryOrBorrow." Pure (Overload Overload) -> WordAndCarry { UAddc = 44, USubb = 45 }
    "tertiary." Pure (Overload Overload Overload) -> Overload { FMad = 46, Fma = 47, IMad = 48,
        UMad = 49, Msad = 50, Ibfe = 51, Ubfe = 52 }
    "quaternary." Pure (Overload Overload Overload Overload) -> Overload { Bfi = 53 }
    "dot2." Pure (Overload Overload Overload Overload) -> Overload { Dot2 = 54 }
    "dot3." Pure (Overload Overload Overload Overload Overload Overload) -> Overload { Dot3 = 55 }
    "dot4." Pure (Overload Overload Overload Overload Overload Overload Overload Overload) ->
        Overload { Dot4 = 56 }
    "createHandle" Reads (I8 I32 I32 I1) -> Handle { CreateHandle = 57 }
    "cbufferLoad." Reads (Handle I32 I32) -> Overload { CBufferLoad = 58 }
    "cbufferLoadLegacy." Reads (Handle I32) -> Row { CBufferLoadLegacy = 59 }
    "sample." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float) -> Texel
        { Sample = 60 }
    "sampleBias." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float Float) -> Texel
        { SampleBias = 61 }
    "sampleLevel." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float) -> Texel
        { SampleLevel = 62 }
    "sampleGrad." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float Float Float Float
        Float Float Float) -> Texel { SampleGrad = 63 }
    "sampleCmp." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float Float) -> Texel
        { SampleCmp = 64 }
    "sampleCmpLevelZero." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float) -> Texel
        { SampleCmpLevelZero = 65 }
    "textureLoad." Reads (Handle I32 I32 I32 I32 I32 I32 I32) -> Texel { TextureLoad = 66 }
    "textureStore." Writes (Handle I32 I32 I32 Overload Overload Overload Overload I8) -> Void
        { TextureStore = 67 }
    "bufferLoad." Reads (Handle I32 I32) -> Texel { BufferLoad = 68 }
    "bufferStore." Writes (Handle I32 I32 Overload Overload Overload Overload I8) -> Void
        { BufferStore = 69 }
    "bufferUpdateCounter" Writes (Handle I8) -> I32 { BufferUpdateCounter = 70 }
    "checkAccessFullyMapped." Reads (Overload) -> I1 { CheckAccessFullyMapped = 71 }
    "getDimensions" Reads (Handle I32) -> Dimensions { GetDimensions = 72 }
    "textureGather." Reads (Handle Handle Float Float Float Float I32 I32 I32) -> Texel
        { TextureGather = 73 }
    "textureGatherCmp." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float) -> Texel
        { TextureGatherCmp = 74 }
    "texture2DMSGetSamplePosition" Reads (Handle I32) -> SamplePosition
        { Texture2DMSGetSamplePosition = 75 }
    "renderTargetGetSamplePosition" Reads (I32) -> SamplePosition
        { RenderTargetGetSamplePosition = 76 }
    "renderTargetGetSampleCount" Reads () -> I32 { RenderTargetGetSampleCount = 77 }
    "atomicBinOp." Writes (Handle I32 I32 I32 I32 Overload) -> Overload { AtomicBinOp = 78 }
    "atomicCompareExchange." Writes (Handle I32 I32 I32 Overload Overload) -> Overload
        { AtomicCompareExchange = 79 }
    "barrier" Barrier (I32) -> Void { Barrier = 80 }
    "calculateLOD." Reads (Handle Handle Overload Overload Overload I1) -> Float
        { CalculateLOD = 81 }
    "discard" Writes (I1) -> Void { Discard = 82 }
    "evalSnapped." Pure (I32 I32 I8 I32 I32) -> Overload { EvalSnapped = 87 }
    "evalSampleIndex." Pure (I32 I32 I8 I32) -> Overload { EvalSampleIndex = 88 }
    "evalCentroid." Pure (I32 I32 I8) -> Overload { EvalCentroid = 89 }
    "sampleIndex." Pure () -> Overload { SampleIndex = 90 }
    "coverage." Pure () -> Overload { Coverage = 91 }
    "innerCoverage." Pure () -> Overload { InnerCoverage = 92 }
    "threadId." Pure (I32) -> Overload { ThreadId = 93 }
    "groupId." Pure (I32) -> Overload { GroupId = 94 }
    "threadIdInGroup." Pure (I32) -> Overload { ThreadIdInGroup = 95 }
    "flattenedThreadIdInGroup." Pure () -> Overload { FlattenedThreadIdInGroup = 96 }
    "emitStream" Writes (I8) -> Void { EmitStream = 97 }
    "cutStream" Writes (I8) -> Void { CutStream = 98 }
    "emitThenCutStream" Writes (I8) -> Void { EmitThenCutStream = 99 }
    "gsInstanceID." Pure () -> Overload { GSInstanceID = 100 }
    "makeDouble." Pure (I32 I32) -> Overload { MakeDouble = 101 }
    "splitDouble." Pure (Overload) -> SplitDouble { SplitDouble = 102 }
    "loadOutputControlPoint." Pure (I32 I32 I8 I32) -> Overload { LoadOutputControlPoint = 103 }
    "loadPatchConstant." Pure (I32 I32 I8) -> Overload { LoadPatchConstant = 104 }
    "domainLocation." Pure (I8) -> Overload { DomainLocation = 105 }
    "storePatchConstant." Writes (I32 I32 I8 Overload) -> Void { StorePatchConstant = 106 }
    "outputControlPointID." Pure () -> Overload { OutputControlPointID = 107 }
    "primitiveID." Pure () -> Overload { PrimitiveID = 108 }
    "cycleCounterLegacy" Writes () -> TwoWords { CycleCounterLegacy = 109 }
    "waveIsFirstLane" Writes () -> I1 { WaveIsFirstLane = 110 }
    "waveGetLaneIndex" Reads () -> I32 { WaveGetLaneIndex = 111 }
    "waveGetLaneCount" Pure () -> I32 { WaveGetLaneCount = 112 }
    "waveAnyTrue" Writes (I1) -> I1 { WaveAnyTrue = 113 }
    "waveAllTrue" Writes (I1) -> I1 { WaveAllTrue = 114 }
    "waveActiveAllEqual." Writes (Overload) -> I1 { WaveActiveAllEqual = 115 }
    "waveActiveBallot" Writes (I1) -> FourWords { WaveActiveBallot = 116 }
    "waveReadLaneAt." Writes (Overload I32) -> Overload { WaveReadLaneAt = 117 }
    "waveReadLaneFirst." Writes (Overload) -> Overload { WaveReadLaneFirst = 118 }
    "waveActiveOp." Writes (Overload I8 I8) -> Overload { WaveActiveOp = 119 }
    "waveActiveBit." Writes (Overload I8) -> Overload { WaveActiveBit = 120 }
    "wavePrefixOp." Writes (Overload I8 I8) -> Overload { WavePrefixOp = 121 }
    "wavePrefixOp" Writes (I1) -> I32 { WavePrefixBitCount = 136 }
    "quadReadLaneAt." Writes (Overload I32) -> Overload { QuadReadLaneAt = 122 }
    "quadOp." Writes (Overload I8) -> Overload { QuadOp = 123 }
    "bitcastI16toF16" Pure (I16) -> Half { BitcastI16toF16 = 124 }
    "bitcastF16toI16" Pure (Half) -> I16 { BitcastF16toI16 = 125 }
    "bitcastI32toF32" Pure (I32) -> Float { BitcastI32toF32 = 126 }
    "bitcastF32toI32" Pure (Float) -> I32 { BitcastF32toI32 = 127 }
    "bitcastI64toF64" Pure (I64) -> Double { BitcastI64toF64 = 128 }
    "bitcastF64toI64" Pure (Double) -> I64 { BitcastF64toI64 = 129 }
    "legacyF32ToF16" Pure (Float) -> I32 { LegacyF32ToF16 = 130 }
    "legacyF16ToF32" Pure (I32) -> Float { LegacyF16ToF32 = 131 }
    "legacyDoubleToFloat" Pure (Double) -> Float { LegacyDoubleToFloat = 132 }
    "legacyDoubleToSInt32" Pure (Double) -> I32 { LegacyDoubleToSInt32 = 133 }
    "legacyDoubleToUInt32" Pure (Double) -> I32 { LegacyDoubleToUInt32 = 134 }
    "waveAllOp" Writes (I1) -> I32 { WaveAllBitCount = 135 }
    "attributeAtVertex." Pure (I32 I32 I8 I8) -> Overload { AttributeAtVertex = 137 }
    "viewID." Pure () -> Overload { ViewID = 138 }
    "rawBufferLoad." Reads (Handle I32 I32 I8 I32) -> Texel { RawBufferLoad = 139 }
    "rawBufferStore." Writes (Handle I32 I32 Overload Overload Overload Overload I8 I32) -> Void
        { RawBufferStore = 140 }
    "instanceID." Pure () -> Overload { InstanceID = 141 }
    "instanceIndex." Pure () -> Overload { InstanceIndex = 142 }
    "hitKind." Pure () -> Overload { HitKind = 143 }
    "rayFlags." Pure () -> Overload { RayFlags = 144 }
    "dispatchRaysIndex." Pure (I8) -> Overload { DispatchRaysIndex = 145 }
    "dispatchRaysDimensions." Pure (I8) -> Overload { DispatchRaysDimensions = 146 }
    "worldRayOrigin." Pure (I8) -> Overload { WorldRayOrigin = 147 }
    "worldRayDirection." Pure (I8) -> Overload { WorldRayDirection = 148 }
    "objectRayOrigin." Pure (I8) -> Overload { ObjectRayOrigin = 149 }
    "objectRayDirection." Pure (I8) -> Overload { ObjectRayDirection = 150 }
    "objectToWorld." Pure (I32 I8) -> Overload { ObjectToWorld = 151 }
    "worldToObject." Pure (I32 I8) -> Overload { WorldToObject = 152 }
    "rayTMin." Pure () -> Overload { RayTMin = 153 }
    "rayTCurrent." Reads () -> Overload { RayTCurrent = 154 }
    "ignoreHit" Exits () -> Void { IgnoreHit = 155 }
    "acceptHitAndEndSearch" Exits () -> Void { AcceptHitAndEndSearch = 156 }
    "traceRay." Writes (Handle I32 I32 I32 I32 I32 Float Float Float Float Float Float Float Float
        Overload) -> Void { TraceRay = 157 }
    "reportHit." Writes (Float I32 Overload) -> I1 { ReportHit = 158 }
    "callShader." Writes (I32 Overload) -> Void { CallShader = 159 }
    "createHandleForLib." Reads (Overload) -> Handle { CreateHandleForLib = 160 }
    "primitiveIndex." Pure () -> Overload { PrimitiveIndex = 161 }
    "dot2AddHalf." Pure (Overload Half Half Half Half) -> Overload { Dot2AddHalf = 162 }
    "dot4AddPacked." Pure (Overload I32 I32) -> Overload { Dot4AddI8Packed = 163,
        Dot4AddU8Packed = 164 }
    "waveMatch." Writes (Overload) -> FourWords { WaveMatch = 165 }
    "waveMultiPrefixOp." Writes (Overload I32 I32 I32 I32 I8 I8) -> Overload
        { WaveMultiPrefixOp = 166 }
    "waveMultiPrefixBitCount" Writes (I1 I32 I32 I32 I32) -> I32 { WaveMultiPrefixBitCount = 167 }
    "setMeshOutputCounts" Writes (I32 I32) -> Void { SetMeshOutputCounts = 168 }
    "emitIndices" Writes (I32 I32 I32 I32) -> Void { EmitIndices = 169 }
    "getMeshPayload." Reads () -> Overload { GetMeshPayload = 170 }
    "storeVertexOutput." Writes (I32 I32 I8 Overload I32) -> Void { StoreVertexOutput = 171 }
    "storePrimitiveOutput." Writes (I32 I32 I8 Overload I32) -> Void { StorePrimitiveOutput = 172 }
    "dispatchMesh." Writes (I32 I32 I32 Overload) -> Void { DispatchMesh = 173 }
    "writeSamplerFeedback" Writes (Handle Handle Handle Float Float Float Float Float) -> Void
        { WriteSamplerFeedback = 174 }
    "writeSamplerFeedbackBias" Writes (Handle Handle Handle Float Float Float Float Float Float) ->
        Void { WriteSamplerFeedbackBias = 175 }
    "writeSamplerFeedbackLevel" Writes (Handle Handle Handle Float Float Float Float Float) -> Void
        { WriteSamplerFeedbackLevel = 176 }
    "writeSamplerFeedbackGrad" Writes (Handle Handle Handle Float Float Float Float Float Float
        Float Float Float Float Float) -> Void { WriteSamplerFeedbackGrad = 177 }
    "allocateRayQuery" Writes (I32) -> I32 { AllocateRayQuery = 178 }
    "rayQuery_TraceRayInline" Writes (I32 Handle I32 I32 Float Float Float Float Float Float Float
        Float) -> Void { RayQueryTraceRayInline = 179 }
    "rayQuery_Proceed." Writes (I32) -> Overload { RayQueryProceed = 180 }
    "rayQuery_Abort" Writes (I32) -> Void { RayQueryAbort = 181 }
    "rayQuery_CommitNonOpaqueTriangleHit" Writes (I32) -> Void
        { RayQueryCommitNonOpaqueTriangleHit = 182 }
    "rayQuery_CommitProceduralPrimitiveHit" Writes (I32 Float) -> Void
        { RayQueryCommitProceduralPrimitiveHit = 183 }
    "rayQuery_StateScalar." Reads (I32) -> Overload { RayQueryCommittedStatus = 184,
        RayQueryCandidateType = 185, RayQueryCandidateProceduralPrimitiveNonOpaque = 190,
        RayQueryCandidateTriangleFrontFace = 191, RayQueryCommittedTriangleFrontFace = 192,
        RayQueryRayFlags = 195, RayQueryRayTMin = 198, RayQueryCandidateTriangleRayT = 199,
        RayQueryCommittedRayT = 200, RayQueryCandidateInstanceIndex = 201,
        RayQueryCandidateInstanceID = 202, RayQueryCandidateGeometryIndex = 203,
        RayQueryCandidatePrimitiveIndex = 204, RayQueryCommittedInstanceIndex = 207,
        RayQueryCommittedInstanceID = 208, RayQueryCommittedGeometryIndex = 209,
        RayQueryCommittedPrimitiveIndex = 210,
        RayQueryCandidateInstanceContributionToHitGroupIndex = 214,
        RayQueryCommittedInstanceContributionToHitGroupIndex = 215 }
    "rayQuery_StateMatrix." Reads (I32 I32 I8) -> Overload
        { RayQueryCandidateObjectToWorld3x4 = 186, RayQueryCandidateWorldToObject3x4 = 187,
        RayQueryCommittedObjectToWorld3x4 = 188, RayQueryCommittedWorldToObject3x4 = 189 }
    "rayQuery_StateVector." Reads (I32 I8) -> Overload
        { RayQueryCandidateTriangleBarycentrics = 193, RayQueryCommittedTriangleBarycentrics = 194,
        RayQueryWorldRayOrigin = 196, RayQueryWorldRayDirection = 197,
        RayQueryCandidateObjectRayOrigin = 205, RayQueryCandidateObjectRayDirection = 206,
        RayQueryCommittedObjectRayOrigin = 211, RayQueryCommittedObjectRayDirection = 212 }
    "geometryIndex." Pure () -> Overload { GeometryIndex = 213 }
    "annotateHandle" Pure (Handle Properties) -> Handle { AnnotateHandle = 216 }
    "createHandleFromBinding" Pure (Binding I32 I1) -> Handle { CreateHandleFromBinding = 217 }
    "createHandleFromHeap" Pure (I32 I1 I1) -> Handle { CreateHandleFromHeap = 218 }
    "unpack4x8." Pure (I8 I32) -> FourOverloads { Unpack4x8 = 219 }
    "pack4x8." Pure (I8 Overload Overload Overload Overload) -> I32 { Pack4x8 = 220 }
    "isHelperLane." Reads () -> Overload { IsHelperLane = 221 }
    "quadVote." Writes (I1 I8) -> I1 { QuadVote = 222 }
    "textureGatherRaw." Reads (Handle Handle Float Float Float Float I32 I32) -> Texel
        { TextureGatherRaw = 223 }
    "sampleCmpLevel." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float Float) -> Texel
        { SampleCmpLevel = 224 }
    "textureStoreSample." Writes (Handle I32 I32 I32 Overload Overload Overload Overload I8 I32) ->
        Void { TextureStoreSample = 225 }
    "barrierByMemoryType" Barrier (I32 I32) -> Void { BarrierByMemoryType = 244 }
    "barrierByMemoryHandle" Barrier (Handle I32) -> Void { BarrierByMemoryHandle = 245 }
    "sampleCmpGrad." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float Float Float
        Float Float Float Float Float) -> Texel { SampleCmpGrad = 254 }
    "sampleCmpBias." Reads (Handle Handle Float Float Float Float I32 I32 I32 Float Float Float) ->
        Texel { SampleCmpBias = 255 }
    "startVertexLocation." Pure () -> Overload { StartVertexLocation = 256 }
    "startInstanceLocation." Pure () -> Overload { StartInstanceLocation = 257 }
}
