/* The interfaces of reflection, which d3dcompiler.h and dxcapi.h each include with their own calling convention. */
#ifndef HLSLC_REFLECTION_H
#define HLSLC_REFLECTION_H

typedef enum {
    D3D_FEATURE_LEVEL_9_1 = 0x9100, D3D_FEATURE_LEVEL_9_2 = 0x9200, D3D_FEATURE_LEVEL_9_3 = 0x9300,
    D3D_FEATURE_LEVEL_10_0 = 0xa000, D3D_FEATURE_LEVEL_10_1 = 0xa100, D3D_FEATURE_LEVEL_11_0 = 0xb000,
    D3D_FEATURE_LEVEL_11_1 = 0xb100, D3D_FEATURE_LEVEL_12_0 = 0xc000, D3D_FEATURE_LEVEL_12_1 = 0xc100,
    D3D_FEATURE_LEVEL_12_2 = 0xc200
} D3D_FEATURE_LEVEL;
typedef enum {
    D3D_CT_CBUFFER, D3D_CT_TBUFFER, D3D_CT_INTERFACE_POINTERS, D3D_CT_RESOURCE_BIND_INFO
} D3D_CBUFFER_TYPE;
typedef enum {
    D3D_SVF_USERPACKED = 1, D3D_SVF_USED = 2, D3D_SVF_INTERFACE_POINTER = 4, D3D_SVF_INTERFACE_PARAMETER = 8
} D3D_SHADER_VARIABLE_FLAGS;
typedef enum {
    D3D_SVC_SCALAR, D3D_SVC_VECTOR, D3D_SVC_MATRIX_ROWS, D3D_SVC_MATRIX_COLUMNS, D3D_SVC_OBJECT, D3D_SVC_STRUCT,
    D3D_SVC_INTERFACE_CLASS, D3D_SVC_INTERFACE_POINTER
} D3D_SHADER_VARIABLE_CLASS;
typedef enum {
    D3D_SVT_VOID, D3D_SVT_BOOL, D3D_SVT_INT, D3D_SVT_FLOAT, D3D_SVT_STRING, D3D_SVT_TEXTURE, D3D_SVT_TEXTURE1D,
    D3D_SVT_TEXTURE2D, D3D_SVT_TEXTURE3D, D3D_SVT_TEXTURECUBE, D3D_SVT_SAMPLER, D3D_SVT_UINT = 19,
    D3D_SVT_INTERFACE_POINTER = 37, D3D_SVT_DOUBLE = 39, D3D_SVT_MIN10FLOAT = 53, D3D_SVT_MIN16FLOAT, D3D_SVT_MIN12INT,
    D3D_SVT_MIN16INT, D3D_SVT_MIN16UINT, D3D_SVT_INT16, D3D_SVT_UINT16, D3D_SVT_FLOAT16, D3D_SVT_INT64, D3D_SVT_UINT64
} D3D_SHADER_VARIABLE_TYPE;
typedef enum {
    D3D_SIT_CBUFFER, D3D_SIT_TBUFFER, D3D_SIT_TEXTURE, D3D_SIT_SAMPLER, D3D_SIT_UAV_RWTYPED, D3D_SIT_STRUCTURED,
    D3D_SIT_UAV_RWSTRUCTURED, D3D_SIT_BYTEADDRESS, D3D_SIT_UAV_RWBYTEADDRESS, D3D_SIT_UAV_APPEND_STRUCTURED,
    D3D_SIT_UAV_CONSUME_STRUCTURED, D3D_SIT_UAV_RWSTRUCTURED_WITH_COUNTER, D3D_SIT_RTACCELERATIONSTRUCTURE,
    D3D_SIT_UAV_FEEDBACKTEXTURE
} D3D_SHADER_INPUT_TYPE;
typedef enum {
    D3D_SIF_USERPACKED = 1, D3D_SIF_COMPARISON_SAMPLER = 2, D3D_SIF_TEXTURE_COMPONENTS = 12, D3D_SIF_UNUSED = 16
} D3D_SHADER_INPUT_FLAGS;
typedef enum {
    D3D_RETURN_TYPE_UNORM = 1, D3D_RETURN_TYPE_SNORM, D3D_RETURN_TYPE_SINT, D3D_RETURN_TYPE_UINT,
    D3D_RETURN_TYPE_FLOAT, D3D_RETURN_TYPE_MIXED, D3D_RETURN_TYPE_DOUBLE, D3D_RETURN_TYPE_CONTINUED
} D3D_RESOURCE_RETURN_TYPE;
typedef enum {
    D3D_SRV_DIMENSION_UNKNOWN, D3D_SRV_DIMENSION_BUFFER, D3D_SRV_DIMENSION_TEXTURE1D, D3D_SRV_DIMENSION_TEXTURE1DARRAY,
    D3D_SRV_DIMENSION_TEXTURE2D, D3D_SRV_DIMENSION_TEXTURE2DARRAY, D3D_SRV_DIMENSION_TEXTURE2DMS,
    D3D_SRV_DIMENSION_TEXTURE2DMSARRAY, D3D_SRV_DIMENSION_TEXTURE3D, D3D_SRV_DIMENSION_TEXTURECUBE,
    D3D_SRV_DIMENSION_TEXTURECUBEARRAY, D3D_SRV_DIMENSION_BUFFEREX
} D3D_SRV_DIMENSION;
typedef enum {
    D3D_REGISTER_COMPONENT_UNKNOWN, D3D_REGISTER_COMPONENT_UINT32, D3D_REGISTER_COMPONENT_SINT32,
    D3D_REGISTER_COMPONENT_FLOAT32, D3D_REGISTER_COMPONENT_UINT16, D3D_REGISTER_COMPONENT_SINT16,
    D3D_REGISTER_COMPONENT_FLOAT16
} D3D_REGISTER_COMPONENT_TYPE;
typedef enum {
    D3D_NAME_UNDEFINED, D3D_NAME_POSITION, D3D_NAME_CLIP_DISTANCE, D3D_NAME_CULL_DISTANCE,
    D3D_NAME_RENDER_TARGET_ARRAY_INDEX, D3D_NAME_VIEWPORT_ARRAY_INDEX, D3D_NAME_VERTEX_ID, D3D_NAME_PRIMITIVE_ID,
    D3D_NAME_INSTANCE_ID, D3D_NAME_IS_FRONT_FACE, D3D_NAME_SAMPLE_INDEX, D3D_NAME_FINAL_QUAD_EDGE_TESSFACTOR,
    D3D_NAME_FINAL_QUAD_INSIDE_TESSFACTOR, D3D_NAME_FINAL_TRI_EDGE_TESSFACTOR, D3D_NAME_FINAL_TRI_INSIDE_TESSFACTOR,
    D3D_NAME_FINAL_LINE_DETAIL_TESSFACTOR, D3D_NAME_FINAL_LINE_DENSITY_TESSFACTOR,
    D3D_NAME_BARYCENTRICS = 23, D3D_NAME_SHADINGRATE, D3D_NAME_CULLPRIMITIVE, D3D_NAME_TARGET = 64,
    D3D_NAME_DEPTH, D3D_NAME_COVERAGE, D3D_NAME_DEPTH_GREATER_EQUAL, D3D_NAME_DEPTH_LESS_EQUAL, D3D_NAME_STENCIL_REF,
    D3D_NAME_INNER_COVERAGE
} D3D_NAME;

typedef struct {
    UINT Version;
    const char *Creator;
    UINT Flags, ConstantBuffers, BoundResources, InputParameters, OutputParameters, InstructionCount;
    UINT TempRegisterCount, TempArrayCount, DefCount, DclCount, TextureNormalInstructions, TextureLoadInstructions;
    UINT TextureCompInstructions, TextureBiasInstructions, TextureGradientInstructions, FloatInstructionCount;
    UINT IntInstructionCount, UintInstructionCount, StaticFlowControlCount, DynamicFlowControlCount;
    UINT MacroInstructionCount, ArrayInstructionCount, CutInstructionCount, EmitInstructionCount;
    UINT GSOutputTopology, GSMaxOutputVertexCount, InputPrimitive, PatchConstantParameters, cGSInstanceCount;
    UINT cControlPoints, HSOutputPrimitive, HSPartitioning, TessellatorDomain;
    UINT cBarrierInstructions, cInterlockedInstructions, cTextureStoreInstructions;
} D3D11_SHADER_DESC, D3D12_SHADER_DESC;

typedef struct {
    const char *Name;
    D3D_CBUFFER_TYPE Type;
    UINT Variables, Size, uFlags;
} D3D11_SHADER_BUFFER_DESC, D3D12_SHADER_BUFFER_DESC;

typedef struct {
    const char *Name;
    UINT StartOffset, Size, uFlags;
    void *DefaultValue;
    UINT StartTexture, TextureSize, StartSampler, SamplerSize;
} D3D11_SHADER_VARIABLE_DESC, D3D12_SHADER_VARIABLE_DESC;

typedef struct {
    D3D_SHADER_VARIABLE_CLASS Class;
    D3D_SHADER_VARIABLE_TYPE Type;
    UINT Rows, Columns, Elements, Members, Offset;
    const char *Name;
} D3D11_SHADER_TYPE_DESC, D3D12_SHADER_TYPE_DESC;

typedef struct {
    const char *SemanticName;
    UINT SemanticIndex, Register;
    D3D_NAME SystemValueType;
    D3D_REGISTER_COMPONENT_TYPE ComponentType;
    BYTE Mask, ReadWriteMask;
    UINT Stream, MinPrecision;
} D3D11_SIGNATURE_PARAMETER_DESC, D3D12_SIGNATURE_PARAMETER_DESC;

#define HLSLC_BINDING_FIELDS \
    const char *Name; D3D_SHADER_INPUT_TYPE Type; UINT BindPoint, BindCount, uFlags; \
    D3D_RESOURCE_RETURN_TYPE ReturnType; D3D_SRV_DIMENSION Dimension; UINT NumSamples
typedef struct { HLSLC_BINDING_FIELDS; } D3D11_SHADER_INPUT_BIND_DESC;
typedef struct { HLSLC_BINDING_FIELDS; UINT Space, uID; } D3D12_SHADER_INPUT_BIND_DESC;

/* The interfaces of one version: S the shader, B a buffer, V a variable and T a type. Only the shader counts
 * references. A search that fails gives an object whose GetDesc fails, and not null. */
#define HLSLC_REFLECTION(D3D, S, B, V, T) \
    typedef struct S S; typedef struct B B; typedef struct V V; typedef struct T T; \
    HLSLC_INTERFACE(T) { \
        HLSLC_METHOD(T, HRESULT, GetDesc, D3D##_SHADER_TYPE_DESC *out); \
        HLSLC_METHOD(T, T *, GetMemberTypeByIndex, UINT index); \
        HLSLC_METHOD(T, T *, GetMemberTypeByName, const char *name); \
        HLSLC_METHOD(T, const char *, GetMemberTypeName, UINT index); \
        HLSLC_METHOD(T, HRESULT, IsEqual, T *other); \
        HLSLC_GETTER(T, T *, GetSubType); \
        HLSLC_GETTER(T, T *, GetBaseClass); \
        HLSLC_GETTER(T, UINT, GetNumInterfaces); \
        HLSLC_METHOD(T, T *, GetInterfaceByIndex, UINT index); \
        HLSLC_METHOD(T, HRESULT, IsOfType, T *other); \
        HLSLC_METHOD(T, HRESULT, ImplementsInterface, T *other); \
    }; \
    HLSLC_INTERFACE(V) { \
        HLSLC_METHOD(V, HRESULT, GetDesc, D3D##_SHADER_VARIABLE_DESC *out); \
        HLSLC_GETTER(V, T *, GetType); \
        HLSLC_GETTER(V, B *, GetBuffer); \
        HLSLC_METHOD(V, UINT, GetInterfaceSlot, UINT element); \
    }; \
    HLSLC_INTERFACE(B) { \
        HLSLC_METHOD(B, HRESULT, GetDesc, D3D##_SHADER_BUFFER_DESC *out); \
        HLSLC_METHOD(B, V *, GetVariableByIndex, UINT index); \
        HLSLC_METHOD(B, V *, GetVariableByName, const char *name); \
    }; \
    HLSLC_INTERFACE(S) { \
        HLSLC_UNKNOWN(S); \
        HLSLC_METHOD(S, HRESULT, GetDesc, D3D##_SHADER_DESC *out); \
        HLSLC_METHOD(S, B *, GetConstantBufferByIndex, UINT index); \
        HLSLC_METHOD(S, B *, GetConstantBufferByName, const char *name); \
        HLSLC_METHOD(S, HRESULT, GetResourceBindingDesc, UINT index, D3D##_SHADER_INPUT_BIND_DESC *out); \
        HLSLC_METHOD(S, HRESULT, GetInputParameterDesc, UINT index, D3D##_SIGNATURE_PARAMETER_DESC *out); \
        HLSLC_METHOD(S, HRESULT, GetOutputParameterDesc, UINT index, D3D##_SIGNATURE_PARAMETER_DESC *out); \
        HLSLC_METHOD(S, HRESULT, GetPatchConstantParameterDesc, UINT index, D3D##_SIGNATURE_PARAMETER_DESC *out); \
        HLSLC_METHOD(S, V *, GetVariableByName, const char *name); \
        HLSLC_METHOD(S, HRESULT, GetResourceBindingDescByName, const char *name, D3D##_SHADER_INPUT_BIND_DESC *out); \
        HLSLC_GETTER(S, UINT, GetMovInstructionCount); \
        HLSLC_GETTER(S, UINT, GetMovcInstructionCount); \
        HLSLC_GETTER(S, UINT, GetConversionInstructionCount); \
        HLSLC_GETTER(S, UINT, GetBitwiseInstructionCount); \
        HLSLC_GETTER(S, UINT, GetGSInputPrimitive); \
        HLSLC_GETTER(S, BOOL, IsSampleFrequencyShader); \
        HLSLC_GETTER(S, UINT, GetNumInterfaceSlots); \
        HLSLC_METHOD(S, HRESULT, GetMinFeatureLevel, D3D_FEATURE_LEVEL *level); \
        HLSLC_METHOD(S, UINT, GetThreadGroupSize, UINT *x, UINT *y, UINT *z); \
        HLSLC_GETTER(S, UINT64, GetRequiresFlags); \
    }
HLSLC_REFLECTION(D3D11, ID3D11ShaderReflection, ID3D11ShaderReflectionConstantBuffer, ID3D11ShaderReflectionVariable,
                 ID3D11ShaderReflectionType);
HLSLC_REFLECTION(D3D12, ID3D12ShaderReflection, ID3D12ShaderReflectionConstantBuffer, ID3D12ShaderReflectionVariable,
                 ID3D12ShaderReflectionType);

typedef struct { const char *Creator; UINT Flags, FunctionCount; } D3D12_LIBRARY_DESC;

typedef struct {
    UINT Version;
    const char *Creator;
    UINT Flags, ConstantBuffers, BoundResources, InstructionCount, TempRegisterCount, TempArrayCount, DefCount, DclCount;
    UINT TextureNormalInstructions, TextureLoadInstructions, TextureCompInstructions, TextureBiasInstructions;
    UINT TextureGradientInstructions, FloatInstructionCount, IntInstructionCount, UintInstructionCount;
    UINT StaticFlowControlCount, DynamicFlowControlCount, MacroInstructionCount, ArrayInstructionCount;
    UINT MovInstructionCount, MovcInstructionCount, ConversionInstructionCount, BitwiseInstructionCount;
    D3D_FEATURE_LEVEL MinFeatureLevel;
    UINT64 RequiredFeatureFlags;
    const char *Name;
    int32_t FunctionParameterCount;
    BOOL HasReturn, Has10Level9VertexShader, Has10Level9PixelShader;
} D3D12_FUNCTION_DESC;

/* Libraries of shader model 6. Their functions do not describe their parameters. */
typedef struct ID3D12FunctionParameterReflection ID3D12FunctionParameterReflection;
HLSLC_INTERFACE(ID3D12FunctionParameterReflection) {
    HLSLC_METHOD(ID3D12FunctionParameterReflection, HRESULT, GetDesc, void *out);
};
typedef struct ID3D12FunctionReflection ID3D12FunctionReflection;
HLSLC_INTERFACE(ID3D12FunctionReflection) {
    HLSLC_METHOD(ID3D12FunctionReflection, HRESULT, GetDesc, D3D12_FUNCTION_DESC *out);
    HLSLC_METHOD(ID3D12FunctionReflection, ID3D12ShaderReflectionConstantBuffer *, GetConstantBufferByIndex, UINT index);
    HLSLC_METHOD(ID3D12FunctionReflection, ID3D12ShaderReflectionConstantBuffer *, GetConstantBufferByName,
                 const char *name);
    HLSLC_METHOD(ID3D12FunctionReflection, HRESULT, GetResourceBindingDesc, UINT index, D3D12_SHADER_INPUT_BIND_DESC *out);
    HLSLC_METHOD(ID3D12FunctionReflection, ID3D12ShaderReflectionVariable *, GetVariableByName, const char *name);
    HLSLC_METHOD(ID3D12FunctionReflection, HRESULT, GetResourceBindingDescByName, const char *name,
                 D3D12_SHADER_INPUT_BIND_DESC *out);
    HLSLC_METHOD(ID3D12FunctionReflection, ID3D12FunctionParameterReflection *, GetFunctionParameter, int32_t index);
};
typedef struct ID3D12LibraryReflection ID3D12LibraryReflection;
HLSLC_INTERFACE(ID3D12LibraryReflection) {
    HLSLC_UNKNOWN(ID3D12LibraryReflection);
    HLSLC_METHOD(ID3D12LibraryReflection, HRESULT, GetDesc, D3D12_LIBRARY_DESC *out);
    HLSLC_METHOD(ID3D12LibraryReflection, ID3D12FunctionReflection *, GetFunctionByIndex, int32_t index);
};

static const IID IID_ID3D12LibraryReflection = {0x8e349d19, 0x54db, 0x4a56, {0x9d, 0xc9, 0x11, 0x9d, 0x87, 0xbd, 0xb8, 0x04}};
static const IID IID_ID3D11ShaderReflection = {0x8d536ca1, 0x0cca, 0x4956, {0xa8, 0x37, 0x78, 0x69, 0x63, 0x75, 0x55, 0x84}};
static const IID IID_ID3D12ShaderReflection = {0x5a58797d, 0xa72c, 0x478d, {0x8b, 0xa2, 0xef, 0xc6, 0xb0, 0xef, 0xe8, 0x8e}};

#endif
