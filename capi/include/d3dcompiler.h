/* The functions and interfaces of d3dcompiler_47, for C and C++ programs that have no Windows headers.
 *
 * Calls use Microsoft's conventions on x86 and x86-64. Every function may be called from any thread.
 */
#ifndef HLSLC_D3DCOMPILER_H
#define HLSLC_D3DCOMPILER_H

#if defined(HLSLC_COM_H) && !defined(_WIN32)
#error "d3dcompiler.h and dxcapi.h give the same interfaces other calling conventions: include one in a file"
#endif

#if defined(__x86_64__) && !defined(_WIN32)
#define WINAPI __attribute__((ms_abi))
#elif defined(_WIN32)
#define WINAPI __stdcall
#elif defined(__i386__)
#define WINAPI __attribute__((stdcall))
#else
#define WINAPI
#endif

#include "hlslc_com.h"
#include "hlslc_reflection.h"

#define D3DERR_INVALIDCALL ((HRESULT)0x8876086c)

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Compiling ---- */

typedef enum {
    D3DCOMPILE_DEBUG = 0x1, D3DCOMPILE_SKIP_VALIDATION = 0x2, D3DCOMPILE_SKIP_OPTIMIZATION = 0x4,
    D3DCOMPILE_PACK_MATRIX_ROW_MAJOR = 0x8, D3DCOMPILE_PACK_MATRIX_COLUMN_MAJOR = 0x10,
    D3DCOMPILE_PARTIAL_PRECISION = 0x20, D3DCOMPILE_FORCE_VS_SOFTWARE_NO_OPT = 0x40,
    D3DCOMPILE_FORCE_PS_SOFTWARE_NO_OPT = 0x80, D3DCOMPILE_NO_PRESHADER = 0x100, D3DCOMPILE_AVOID_FLOW_CONTROL = 0x200,
    D3DCOMPILE_PREFER_FLOW_CONTROL = 0x400, D3DCOMPILE_ENABLE_STRICTNESS = 0x800,
    D3DCOMPILE_ENABLE_BACKWARDS_COMPATIBILITY = 0x1000, D3DCOMPILE_IEEE_STRICTNESS = 0x2000,
    D3DCOMPILE_OPTIMIZATION_LEVEL0 = 0x4000, D3DCOMPILE_OPTIMIZATION_LEVEL1 = 0,
    D3DCOMPILE_OPTIMIZATION_LEVEL2 = 0xc000, D3DCOMPILE_OPTIMIZATION_LEVEL3 = 0x8000,
    D3DCOMPILE_WARNINGS_ARE_ERRORS = 0x40000, D3DCOMPILE_RESOURCES_MAY_ALIAS = 0x80000,
    D3DCOMPILE_ENABLE_UNBOUNDED_DESCRIPTOR_TABLES = 0x100000, D3DCOMPILE_ALL_RESOURCES_BOUND = 0x200000,
    D3DCOMPILE_DEBUG_NAME_FOR_SOURCE = 0x400000, D3DCOMPILE_DEBUG_NAME_FOR_BINARY = 0x800000
} D3DCOMPILE_FLAGS;
typedef enum {
    D3DCOMPILE_EFFECT_CHILD_EFFECT = 0x1, D3DCOMPILE_EFFECT_ALLOW_SLOW_OPS = 0x2,
    D3DCOMPILE_FLAGS2_FORCE_ROOT_SIGNATURE_LATEST = 0, D3DCOMPILE_FLAGS2_FORCE_ROOT_SIGNATURE_1_0 = 0x10,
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

/* For programs that load the library as they run. */
typedef HRESULT (WINAPI *pD3DCompile)(const void *source, SIZE_T size, const char *name,
                                      const D3D_SHADER_MACRO *macros, ID3DInclude *include, const char *entry,
                                      const char *profile, UINT flags, UINT flags2, ID3DBlob **code,
                                      ID3DBlob **messages);
typedef HRESULT (WINAPI *pD3DPreprocess)(const void *source, SIZE_T size, const char *name,
                                         const D3D_SHADER_MACRO *macros, ID3DInclude *include, ID3DBlob **text,
                                         ID3DBlob **messages);
typedef HRESULT (WINAPI *pD3DDisassemble)(const void *code, SIZE_T size, UINT flags, const char *comment,
                                          ID3DBlob **text);

/* ---- Reflection ---- */

HRESULT WINAPI D3DReflect(const void *code, SIZE_T size, REFIID wanted, void **out);

#ifdef __cplusplus
}
#endif
#endif
