/* The functions and interfaces of d3dcompiler_47, for C and C++ programs that have no Windows headers.
 *
 * Calls use Microsoft's conventions on x86 and x86-64. Every function may be called from any thread.
 */
#ifndef HLSLC_D3DCOMPILER_H
#define HLSLC_D3DCOMPILER_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) && !defined(_WIN32)
#define WINAPI __attribute__((ms_abi))
#elif defined(_WIN32)
#define WINAPI __stdcall
#elif defined(__i386__)
#define WINAPI __attribute__((stdcall))
#else
#define WINAPI
#endif
#define STDMETHODCALLTYPE WINAPI

typedef int32_t HRESULT, BOOL;
typedef uint32_t UINT, ULONG;
typedef uint64_t UINT64;
typedef unsigned char BYTE;
typedef size_t SIZE_T;
typedef struct { uint32_t Data1; uint16_t Data2, Data3; uint8_t Data4[8]; } GUID, IID;

#define SUCCEEDED(status) ((HRESULT)(status) >= 0)
#define FAILED(status) ((HRESULT)(status) < 0)
#define S_OK ((HRESULT)0)
#define S_FALSE ((HRESULT)1)
#define E_NOTIMPL ((HRESULT)0x80004001)
#define E_NOINTERFACE ((HRESULT)0x80004002)
#define E_FAIL ((HRESULT)0x80004005)
#define E_OUTOFMEMORY ((HRESULT)0x8007000e)
#define E_INVALIDARG ((HRESULT)0x80070057)
#define D3DERR_INVALIDCALL ((HRESULT)0x8876086c)

/* An interface is a class in C++, and in C a struct whose lpVtbl takes the object as its first argument. */
#ifdef __cplusplus
typedef const IID &REFIID;
#define HLSLC_INTERFACE(name) struct name
#define HLSLC_METHOD(name, result, method, ...) virtual result WINAPI method(__VA_ARGS__) = 0
#define HLSLC_GETTER(name, result, method) virtual result WINAPI method() = 0
extern "C" {
#else
typedef const IID *REFIID;
#define HLSLC_INTERFACE(name) struct name { const struct name##Vtbl *lpVtbl; }; struct name##Vtbl
#define HLSLC_METHOD(name, result, method, ...) result (WINAPI *method)(name *self, __VA_ARGS__)
#define HLSLC_GETTER(name, result, method) result (WINAPI *method)(name *self)
#endif
#define HLSLC_UNKNOWN(name) \
    HLSLC_METHOD(name, HRESULT, QueryInterface, REFIID wanted, void **out); \
    HLSLC_GETTER(name, ULONG, AddRef); \
    HLSLC_GETTER(name, ULONG, Release)

/* ---- Compiling ---- */

typedef enum {
    D3DCOMPILE_DEBUG = 0x1, D3DCOMPILE_SKIP_VALIDATION = 0x2, D3DCOMPILE_SKIP_OPTIMIZATION = 0x4,
    D3DCOMPILE_PACK_MATRIX_ROW_MAJOR = 0x8, D3DCOMPILE_PACK_MATRIX_COLUMN_MAJOR = 0x10,
    D3DCOMPILE_PARTIAL_PRECISION = 0x20, D3DCOMPILE_NO_PRESHADER = 0x100, D3DCOMPILE_AVOID_FLOW_CONTROL = 0x200,
    D3DCOMPILE_PREFER_FLOW_CONTROL = 0x400, D3DCOMPILE_ENABLE_STRICTNESS = 0x800,
    D3DCOMPILE_ENABLE_BACKWARDS_COMPATIBILITY = 0x1000, D3DCOMPILE_IEEE_STRICTNESS = 0x2000,
    D3DCOMPILE_OPTIMIZATION_LEVEL0 = 0x4000, D3DCOMPILE_OPTIMIZATION_LEVEL1 = 0,
    D3DCOMPILE_OPTIMIZATION_LEVEL2 = 0xc000, D3DCOMPILE_OPTIMIZATION_LEVEL3 = 0x8000,
    D3DCOMPILE_WARNINGS_ARE_ERRORS = 0x40000, D3DCOMPILE_RESOURCES_MAY_ALIAS = 0x80000,
    D3DCOMPILE_ENABLE_UNBOUNDED_DESCRIPTOR_TABLES = 0x100000, D3DCOMPILE_ALL_RESOURCES_BOUND = 0x200000
} D3DCOMPILE_FLAGS;
typedef enum {
    D3DCOMPILE_EFFECT_CHILD_EFFECT = 0x1, D3DCOMPILE_FLAGS2_FORCE_ROOT_SIGNATURE_1_0 = 0x10,
    D3DCOMPILE_FLAGS2_FORCE_ROOT_SIGNATURE_1_1 = 0x20
} D3DCOMPILE_FLAGS2;
typedef enum {
    D3DCOMPILE_SECDATA_MERGE_UAV_SLOTS = 1, D3DCOMPILE_SECDATA_PRESERVE_TEMPLATE_SLOTS = 2,
    D3DCOMPILE_SECDATA_REQUIRE_TEMPLATE_MATCH = 4
} D3DCOMPILE_SECDATA_FLAGS;
#define D3D_COMPRESS_SHADER_KEEP_ALL_PARTS 1
#define D3D_GET_INST_OFFSETS_INCLUDE_NON_EXECUTABLE 1
typedef enum {
    D3D_DISASM_ENABLE_COLOR_CODE = 0x1,
    D3D_DISASM_ENABLE_INSTRUCTION_NUMBERING = 0x4, D3D_DISASM_ENABLE_INSTRUCTION_OFFSET = 0x20,
    D3D_DISASM_INSTRUCTION_ONLY = 0x40, D3D_DISASM_PRINT_HEX_LITERALS = 0x80
} D3D_DISASM_FLAGS;
typedef enum {
    D3DCOMPILER_STRIP_REFLECTION_DATA = 1, D3DCOMPILER_STRIP_DEBUG_INFO = 2, D3DCOMPILER_STRIP_TEST_BLOBS = 4,
    D3DCOMPILER_STRIP_PRIVATE_DATA = 8, D3DCOMPILER_STRIP_ROOT_SIGNATURE = 16
} D3DCOMPILER_STRIP_FLAGS;
typedef enum {
    D3D_BLOB_INPUT_SIGNATURE_BLOB, D3D_BLOB_OUTPUT_SIGNATURE_BLOB, D3D_BLOB_INPUT_AND_OUTPUT_SIGNATURE_BLOB,
    D3D_BLOB_PATCH_CONSTANT_SIGNATURE_BLOB, D3D_BLOB_ALL_SIGNATURE_BLOB, D3D_BLOB_DEBUG_INFO, D3D_BLOB_LEGACY_SHADER,
    D3D_BLOB_XNA_PREPASS_SHADER, D3D_BLOB_XNA_SHADER, D3D_BLOB_PDB, D3D_BLOB_PRIVATE_DATA, D3D_BLOB_ROOT_SIGNATURE,
    D3D_BLOB_DEBUG_NAME
} D3D_BLOB_PART;
typedef enum {
    D3D_INCLUDE_LOCAL, D3D_INCLUDE_SYSTEM
} D3D_INCLUDE_TYPE;

/* A list of these ends with a null name. */
typedef struct { const char *Name, *Definition; } D3D_SHADER_MACRO;

/* The size of a blob of text counts its final NUL. */
typedef struct ID3D10Blob ID3D10Blob, ID3DBlob;
HLSLC_INTERFACE(ID3D10Blob) {
    HLSLC_UNKNOWN(ID3D10Blob);
    HLSLC_GETTER(ID3D10Blob, void *, GetBufferPointer);
    HLSLC_GETTER(ID3D10Blob, SIZE_T, GetBufferSize);
};
#ifndef __cplusplus
#define ID3D10Blob_AddRef(blob) (blob)->lpVtbl->AddRef(blob)
#define ID3D10Blob_Release(blob) (blob)->lpVtbl->Release(blob)
#define ID3D10Blob_GetBufferPointer(blob) (blob)->lpVtbl->GetBufferPointer(blob)
#define ID3D10Blob_GetBufferSize(blob) (blob)->lpVtbl->GetBufferSize(blob)
#endif

/* `parent` is the data of the file with the directive, or null for the main file. */
typedef struct ID3DInclude ID3DInclude;
HLSLC_INTERFACE(ID3DInclude) {
    HLSLC_METHOD(ID3DInclude, HRESULT, Open, D3D_INCLUDE_TYPE type, const char *name, const void *parent,
                 const void **data, UINT *size);
    HLSLC_METHOD(ID3DInclude, HRESULT, Close, const void *data);
};
#define D3D_COMPILE_STANDARD_FILE_INCLUDE ((ID3DInclude *)(uintptr_t)1)

HRESULT WINAPI D3DCompile(const void *source, SIZE_T size, const char *name, const D3D_SHADER_MACRO *macros,
                          ID3DInclude *include, const char *entry, const char *profile, UINT flags, UINT flags2,
                          ID3DBlob **code, ID3DBlob **messages);
HRESULT WINAPI D3DCompile2(const void *source, SIZE_T size, const char *name, const D3D_SHADER_MACRO *macros,
                           ID3DInclude *include, const char *entry, const char *profile, UINT flags, UINT flags2,
                           UINT secondary_flags, const void *secondary, SIZE_T secondary_size, ID3DBlob **code,
                           ID3DBlob **messages);
/* `path` is UTF-16 on every system. */
HRESULT WINAPI D3DCompileFromFile(const void *path, const D3D_SHADER_MACRO *macros, ID3DInclude *include,
                                  const char *entry, const char *profile, UINT flags, UINT flags2, ID3DBlob **code,
                                  ID3DBlob **messages);
HRESULT WINAPI D3DPreprocess(const void *source, SIZE_T size, const char *name, const D3D_SHADER_MACRO *macros,
                             ID3DInclude *include, ID3DBlob **text, ID3DBlob **messages);
HRESULT WINAPI D3DDisassemble(const void *code, SIZE_T size, UINT flags, const char *comment, ID3DBlob **text);
/* Lists `count` instructions of DXBC, from the first at or after the byte offset `start`. */
HRESULT WINAPI D3DDisassembleRegion(const void *code, SIZE_T size, UINT flags, const char *comment, SIZE_T start,
                                    SIZE_T count, SIZE_T *finish, ID3DBlob **text);
HRESULT WINAPI D3DGetTraceInstructionOffsets(const void *code, SIZE_T size, UINT flags, SIZE_T first, SIZE_T count,
                                             SIZE_T *offsets, SIZE_T *total);
struct ID3D10Effect;
HRESULT WINAPI D3DDisassemble10Effect(struct ID3D10Effect *effect, UINT flags, ID3DBlob **text);
/* Direct3D 9 assembly. The flags are D3DCOMPILE_DEBUG and D3DCOMPILE_SKIP_VALIDATION. */
HRESULT WINAPI D3DAssemble(const void *source, SIZE_T size, const char *name, const D3D_SHADER_MACRO *macros,
                           ID3DInclude *include, UINT flags, ID3DBlob **code, ID3DBlob **messages);

/* `path` is UTF-16 on every system. */
HRESULT WINAPI D3DReadFileToBlob(const void *path, ID3DBlob **out);
HRESULT WINAPI D3DWriteBlobToFile(ID3DBlob *blob, const void *path, BOOL overwrite);

typedef struct { const void *pBytecode; SIZE_T BytecodeLength; } D3D_SHADER_DATA;
HRESULT WINAPI D3DCompressShaders(UINT count, D3D_SHADER_DATA *shaders, UINT flags, ID3DBlob **set);
/* Gives `count` shaders: those that `indices` name, or those from `first` on if it is null. */
HRESULT WINAPI D3DDecompressShaders(const void *set, SIZE_T size, UINT count, UINT first, UINT *indices, UINT flags,
                                    ID3DBlob **shaders, UINT *total);

HRESULT WINAPI D3DCreateBlob(SIZE_T size, ID3DBlob **out);
HRESULT WINAPI D3DStripShader(const void *code, SIZE_T size, UINT flags, ID3DBlob **out);
HRESULT WINAPI D3DGetBlobPart(const void *code, SIZE_T size, D3D_BLOB_PART part, UINT flags, ID3DBlob **out);
HRESULT WINAPI D3DSetBlobPart(const void *code, SIZE_T size, D3D_BLOB_PART part, UINT flags, const void *data,
                              SIZE_T data_size, ID3DBlob **out);
HRESULT WINAPI D3DGetInputSignatureBlob(const void *code, SIZE_T size, ID3DBlob **out);
HRESULT WINAPI D3DGetOutputSignatureBlob(const void *code, SIZE_T size, ID3DBlob **out);
HRESULT WINAPI D3DGetInputAndOutputSignatureBlob(const void *code, SIZE_T size, ID3DBlob **out);
HRESULT WINAPI D3DGetDebugInfo(const void *code, SIZE_T size, ID3DBlob **out);

/* ---- Reflection ---- */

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
    D3D_SVT_MIN16INT, D3D_SVT_MIN16UINT
} D3D_SHADER_VARIABLE_TYPE;
typedef enum {
    D3D_SIT_CBUFFER, D3D_SIT_TBUFFER, D3D_SIT_TEXTURE, D3D_SIT_SAMPLER, D3D_SIT_UAV_RWTYPED, D3D_SIT_STRUCTURED,
    D3D_SIT_UAV_RWSTRUCTURED, D3D_SIT_BYTEADDRESS, D3D_SIT_UAV_RWBYTEADDRESS, D3D_SIT_UAV_APPEND_STRUCTURED,
    D3D_SIT_UAV_CONSUME_STRUCTURED, D3D_SIT_UAV_RWSTRUCTURED_WITH_COUNTER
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
    D3D_REGISTER_COMPONENT_FLOAT32
} D3D_REGISTER_COMPONENT_TYPE;
typedef enum {
    D3D_NAME_UNDEFINED, D3D_NAME_POSITION, D3D_NAME_CLIP_DISTANCE, D3D_NAME_CULL_DISTANCE,
    D3D_NAME_RENDER_TARGET_ARRAY_INDEX, D3D_NAME_VIEWPORT_ARRAY_INDEX, D3D_NAME_VERTEX_ID, D3D_NAME_PRIMITIVE_ID,
    D3D_NAME_INSTANCE_ID, D3D_NAME_IS_FRONT_FACE, D3D_NAME_SAMPLE_INDEX, D3D_NAME_FINAL_QUAD_EDGE_TESSFACTOR,
    D3D_NAME_FINAL_QUAD_INSIDE_TESSFACTOR, D3D_NAME_FINAL_TRI_EDGE_TESSFACTOR, D3D_NAME_FINAL_TRI_INSIDE_TESSFACTOR,
    D3D_NAME_FINAL_LINE_DETAIL_TESSFACTOR, D3D_NAME_FINAL_LINE_DENSITY_TESSFACTOR, D3D_NAME_TARGET = 64,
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
        HLSLC_METHOD(S, HRESULT, GetMinFeatureLevel, UINT *level); \
        HLSLC_METHOD(S, UINT, GetThreadGroupSize, UINT *x, UINT *y, UINT *z); \
        HLSLC_GETTER(S, UINT64, GetRequiresFlags); \
    }
HLSLC_REFLECTION(D3D11, ID3D11ShaderReflection, ID3D11ShaderReflectionConstantBuffer, ID3D11ShaderReflectionVariable,
                 ID3D11ShaderReflectionType);
HLSLC_REFLECTION(D3D12, ID3D12ShaderReflection, ID3D12ShaderReflectionConstantBuffer, ID3D12ShaderReflectionVariable,
                 ID3D12ShaderReflectionType);

static const IID IID_ID3D11ShaderReflection = {0x8d536ca1, 0x0cca, 0x4956, {0xa8, 0x37, 0x78, 0x69, 0x63, 0x75, 0x55, 0x84}};
static const IID IID_ID3D12ShaderReflection = {0x5a58797d, 0xa72c, 0x478d, {0x8b, 0xa2, 0xef, 0xc6, 0xb0, 0xef, 0xe8, 0x8e}};

HRESULT WINAPI D3DReflect(const void *code, SIZE_T size, REFIID wanted, void **out);

#ifdef __cplusplus
}
#endif
#endif
