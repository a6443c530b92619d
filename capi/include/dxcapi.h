/* The interfaces of dxcompiler, for C and C++ programs that have neither DXC's headers nor those of Windows.
 *
 * Calls use the system's own convention, and wchar_t is the system's: UTF-16 on Windows, and UTF-32 elsewhere.
 * Every object may be used from any thread, but those with Load or Add methods from only one at a time.
 */
#ifndef HLSLC_DXCAPI_H
#define HLSLC_DXCAPI_H

#ifdef _WIN32
#define WINAPI __stdcall
#elif defined(HLSLC_COM_H)
#error "d3dcompiler.h and dxcapi.h give the same interfaces other calling conventions: include one in a file"
#else
#define WINAPI
#endif

#include "hlslc_com.h"
#include "hlslc_reflection.h"

typedef uint32_t UINT32;
typedef const wchar_t *LPCWSTR;
typedef struct IMalloc IMalloc;
typedef struct IStream IStream;

/* Text of an unknown encoding is told by its byte order mark, and else taken for UTF-8. */
#define DXC_CP_ACP 0
#define DXC_CP_UTF8 65001
#define DXC_CP_UTF16 1200
#define DXC_CP_UTF32 12000
#define DXC_CP_WIDE (sizeof(wchar_t) == 2 ? DXC_CP_UTF16 : DXC_CP_UTF32)

#define DXC_FOURCC(a, b, c, d) ((UINT32)(a) | (UINT32)(b) << 8 | (UINT32)(c) << 16 | (UINT32)(d) << 24)
#define DXC_PART_DXIL DXC_FOURCC('D', 'X', 'I', 'L')
#define DXC_PART_INPUT_SIGNATURE DXC_FOURCC('I', 'S', 'G', '1')
#define DXC_PART_OUTPUT_SIGNATURE DXC_FOURCC('O', 'S', 'G', '1')
#define DXC_PART_PATCH_CONSTANT_SIGNATURE DXC_FOURCC('P', 'S', 'G', '1')
#define DXC_PART_PDB DXC_FOURCC('I', 'L', 'D', 'B')
#define DXC_PART_PDB_NAME DXC_FOURCC('I', 'L', 'D', 'N')
#define DXC_PART_PRIVATE_DATA DXC_FOURCC('P', 'R', 'I', 'V')
#define DXC_PART_REFLECTION_DATA DXC_FOURCC('S', 'T', 'A', 'T')
#define DXC_PART_ROOT_SIGNATURE DXC_FOURCC('R', 'T', 'S', '0')
#define DXC_PART_SHADER_HASH DXC_FOURCC('H', 'A', 'S', 'H')

typedef enum {
    DXC_OUT_NONE, DXC_OUT_OBJECT, DXC_OUT_ERRORS, DXC_OUT_PDB, DXC_OUT_SHADER_HASH, DXC_OUT_DISASSEMBLY, DXC_OUT_HLSL,
    DXC_OUT_TEXT, DXC_OUT_REFLECTION, DXC_OUT_ROOT_SIGNATURE, DXC_OUT_EXTRA_OUTPUTS, DXC_OUT_REMARKS,
    DXC_OUT_TIME_REPORT, DXC_OUT_TIME_TRACE, DXC_OUT_FORCE_32BIT = 0x7fffffff
} DXC_OUT_KIND;
enum { DxcValidatorFlags_Default, DxcValidatorFlags_InPlaceEdit, DxcValidatorFlags_RootSignatureOnly };

typedef struct DxcBuffer { const void *Ptr; SIZE_T Size; UINT Encoding; } DxcBuffer, DxcText;
/* A null value is 1. */
typedef struct DxcDefine { LPCWSTR Name, Value; } DxcDefine;
typedef struct DxcShaderHash { UINT32 Flags; BYTE HashDigest[16]; } DxcShaderHash;

/* In C++ an interface derives from its base. In C its table repeats the base's methods. */
#ifdef __cplusplus
#define HLSLC_DERIVED(name, base) struct name : base
#define HLSLC_INHERITED(methods)
#else
#define HLSLC_DERIVED(name, base) typedef struct name name; HLSLC_INTERFACE(name)
#define HLSLC_INHERITED(methods) methods;
#endif
#define HLSLC_BASE(name) typedef struct name name; HLSLC_INTERFACE(name)

/* ---- Blobs ---- */

#define HLSLC_BLOB(I) \
    HLSLC_UNKNOWN(I); \
    HLSLC_GETTER(I, void *, GetBufferPointer); \
    HLSLC_GETTER(I, SIZE_T, GetBufferSize)
#define HLSLC_ENCODING(I) HLSLC_METHOD(I, HRESULT, GetEncoding, BOOL *is_known, UINT32 *code_page)

HLSLC_BASE(IDxcBlob) { HLSLC_BLOB(IDxcBlob); };
HLSLC_DERIVED(IDxcBlobEncoding, IDxcBlob) {
    HLSLC_INHERITED(HLSLC_BLOB(IDxcBlobEncoding))
    HLSLC_ENCODING(IDxcBlobEncoding);
};
/* The size of these two counts a final NUL, and the length does not. */
HLSLC_DERIVED(IDxcBlobUtf8, IDxcBlobEncoding) {
    HLSLC_INHERITED(HLSLC_BLOB(IDxcBlobUtf8); HLSLC_ENCODING(IDxcBlobUtf8))
    HLSLC_GETTER(IDxcBlobUtf8, const char *, GetStringPointer);
    HLSLC_GETTER(IDxcBlobUtf8, SIZE_T, GetStringLength);
};
HLSLC_DERIVED(IDxcBlobWide, IDxcBlobEncoding) {
    HLSLC_INHERITED(HLSLC_BLOB(IDxcBlobWide); HLSLC_ENCODING(IDxcBlobWide))
    HLSLC_GETTER(IDxcBlobWide, LPCWSTR, GetStringPointer);
    HLSLC_GETTER(IDxcBlobWide, SIZE_T, GetStringLength);
};

/* ---- Compiling ---- */

/* It is asked for each path where a file may be, until it succeeds and gives a blob. */
HLSLC_BASE(IDxcIncludeHandler) {
    HLSLC_UNKNOWN(IDxcIncludeHandler);
    HLSLC_METHOD(IDxcIncludeHandler, HRESULT, LoadSource, LPCWSTR path, IDxcBlob **source);
};

#define HLSLC_OPERATION_RESULT(I) \
    HLSLC_UNKNOWN(I); \
    HLSLC_METHOD(I, HRESULT, GetStatus, HRESULT *status); \
    HLSLC_METHOD(I, HRESULT, GetResult, IDxcBlob **primary_output); \
    HLSLC_METHOD(I, HRESULT, GetErrorBuffer, IDxcBlobEncoding **messages)

HLSLC_BASE(IDxcOperationResult) { HLSLC_OPERATION_RESULT(IDxcOperationResult); };
HLSLC_DERIVED(IDxcResult, IDxcOperationResult) {
    HLSLC_INHERITED(HLSLC_OPERATION_RESULT(IDxcResult))
    HLSLC_METHOD(IDxcResult, BOOL, HasOutput, DXC_OUT_KIND kind);
    HLSLC_METHOD(IDxcResult, HRESULT, GetOutput, DXC_OUT_KIND kind, REFIID wanted, void **blob, IDxcBlobWide **name);
    HLSLC_GETTER(IDxcResult, UINT32, GetNumOutputs);
    HLSLC_METHOD(IDxcResult, DXC_OUT_KIND, GetOutputByIndex, UINT32 index);
    HLSLC_GETTER(IDxcResult, DXC_OUT_KIND, PrimaryOutput);
};

/* These succeed whenever they give a result, whose status says how the work went. */
HLSLC_BASE(IDxcCompiler3) {
    HLSLC_UNKNOWN(IDxcCompiler3);
    HLSLC_METHOD(IDxcCompiler3, HRESULT, Compile, const DxcBuffer *source, LPCWSTR *arguments, UINT32 count,
                 IDxcIncludeHandler *includes, REFIID wanted, void **result);
    HLSLC_METHOD(IDxcCompiler3, HRESULT, Disassemble, const DxcBuffer *binary, REFIID wanted, void **result);
};

HLSLC_BASE(IDxcCompilerArgs) {
    HLSLC_UNKNOWN(IDxcCompilerArgs);
    HLSLC_GETTER(IDxcCompilerArgs, LPCWSTR *, GetArguments);
    HLSLC_GETTER(IDxcCompilerArgs, UINT32, GetCount);
    HLSLC_METHOD(IDxcCompilerArgs, HRESULT, AddArguments, LPCWSTR *arguments, UINT32 count);
    HLSLC_METHOD(IDxcCompilerArgs, HRESULT, AddArgumentsUTF8, const char **arguments, UINT32 count);
    HLSLC_METHOD(IDxcCompilerArgs, HRESULT, AddDefines, const DxcDefine *defines, UINT32 count);
};

HLSLC_BASE(IDxcUtils) {
    HLSLC_UNKNOWN(IDxcUtils);
    HLSLC_METHOD(IDxcUtils, HRESULT, CreateBlobFromBlob, IDxcBlob *whole, UINT32 offset, UINT32 size, IDxcBlob **part);
    /* The bytes must outlive the blob. */
    HLSLC_METHOD(IDxcUtils, HRESULT, CreateBlobFromPinned, const void *data, UINT32 size, UINT32 code_page,
                 IDxcBlobEncoding **blob);
    /* The blob frees the bytes. */
    HLSLC_METHOD(IDxcUtils, HRESULT, MoveToBlob, const void *data, IMalloc *allocator, UINT32 size, UINT32 code_page,
                 IDxcBlobEncoding **blob);
    HLSLC_METHOD(IDxcUtils, HRESULT, CreateBlob, const void *data, UINT32 size, UINT32 code_page, IDxcBlobEncoding **blob);
    HLSLC_METHOD(IDxcUtils, HRESULT, LoadFile, LPCWSTR path, UINT32 *code_page, IDxcBlobEncoding **blob);
    HLSLC_METHOD(IDxcUtils, HRESULT, CreateReadOnlyStreamFromBlob, IDxcBlob *blob, IStream **stream);
    HLSLC_METHOD(IDxcUtils, HRESULT, CreateDefaultIncludeHandler, IDxcIncludeHandler **includes);
    HLSLC_METHOD(IDxcUtils, HRESULT, GetBlobAsUtf8, IDxcBlob *blob, IDxcBlobUtf8 **text);
    HLSLC_METHOD(IDxcUtils, HRESULT, GetBlobAsWide, IDxcBlob *blob, IDxcBlobWide **text);
    /* Points into the container. */
    HLSLC_METHOD(IDxcUtils, HRESULT, GetDxilContainerPart, const DxcBuffer *container, UINT32 part, void **data,
                 UINT32 *size);
    /* Takes a container of DXIL, or the output DXC_OUT_REFLECTION. */
    HLSLC_METHOD(IDxcUtils, HRESULT, CreateReflection, const DxcBuffer *data, REFIID wanted, void **reflection);
    HLSLC_METHOD(IDxcUtils, HRESULT, BuildArguments, LPCWSTR name, LPCWSTR entry, LPCWSTR profile, LPCWSTR *arguments,
                 UINT32 count, const DxcDefine *defines, UINT32 define_count, IDxcCompilerArgs **all);
    HLSLC_METHOD(IDxcUtils, HRESULT, GetPDBContents, IDxcBlob *pdb, IDxcBlob **hash, IDxcBlob **container);
};

/* ---- The older interfaces ---- */

#define HLSLC_COMPILE_PARAMETERS \
    IDxcBlob *source, LPCWSTR name, LPCWSTR entry, LPCWSTR profile, LPCWSTR *arguments, UINT32 count, \
    const DxcDefine *defines, UINT32 define_count, IDxcIncludeHandler *includes, IDxcOperationResult **result
#define HLSLC_COMPILER(I) \
    HLSLC_UNKNOWN(I); \
    HLSLC_METHOD(I, HRESULT, Compile, HLSLC_COMPILE_PARAMETERS); \
    HLSLC_METHOD(I, HRESULT, Preprocess, IDxcBlob *source, LPCWSTR name, LPCWSTR *arguments, UINT32 count, \
                 const DxcDefine *defines, UINT32 define_count, IDxcIncludeHandler *includes, \
                 IDxcOperationResult **result); \
    HLSLC_METHOD(I, HRESULT, Disassemble, IDxcBlob *binary, IDxcBlobEncoding **listing)

HLSLC_BASE(IDxcCompiler) { HLSLC_COMPILER(IDxcCompiler); };
HLSLC_DERIVED(IDxcCompiler2, IDxcCompiler) {
    HLSLC_INHERITED(HLSLC_COMPILER(IDxcCompiler2))
    /* hlslc writes no debug data, so the last two become null. */
    HLSLC_METHOD(IDxcCompiler2, HRESULT, CompileWithDebug, HLSLC_COMPILE_PARAMETERS, wchar_t **debug_name,
                 IDxcBlob **debug);
};

HLSLC_BASE(IDxcLibrary) {
    HLSLC_UNKNOWN(IDxcLibrary);
    HLSLC_METHOD(IDxcLibrary, HRESULT, SetMalloc, IMalloc *allocator);
    HLSLC_METHOD(IDxcLibrary, HRESULT, CreateBlobFromBlob, IDxcBlob *whole, UINT32 offset, UINT32 size, IDxcBlob **part);
    HLSLC_METHOD(IDxcLibrary, HRESULT, CreateBlobFromFile, LPCWSTR path, UINT32 *code_page, IDxcBlobEncoding **blob);
    HLSLC_METHOD(IDxcLibrary, HRESULT, CreateBlobWithEncodingFromPinned, const void *data, UINT32 size, UINT32 code_page,
                 IDxcBlobEncoding **blob);
    HLSLC_METHOD(IDxcLibrary, HRESULT, CreateBlobWithEncodingOnHeapCopy, const void *data, UINT32 size, UINT32 code_page,
                 IDxcBlobEncoding **blob);
    HLSLC_METHOD(IDxcLibrary, HRESULT, CreateBlobWithEncodingOnMalloc, const void *data, IMalloc *allocator, UINT32 size,
                 UINT32 code_page, IDxcBlobEncoding **blob);
    HLSLC_METHOD(IDxcLibrary, HRESULT, CreateIncludeHandler, IDxcIncludeHandler **includes);
    HLSLC_METHOD(IDxcLibrary, HRESULT, CreateStreamFromBlobReadOnly, IDxcBlob *blob, IStream **stream);
    HLSLC_METHOD(IDxcLibrary, HRESULT, GetBlobAsUtf8, IDxcBlob *blob, IDxcBlobEncoding **text);
    HLSLC_METHOD(IDxcLibrary, HRESULT, GetBlobAsWide, IDxcBlob *blob, IDxcBlobEncoding **text);
};

/* ---- Containers ---- */

#define HLSLC_VALIDATOR(I) \
    HLSLC_UNKNOWN(I); \
    HLSLC_METHOD(I, HRESULT, Validate, IDxcBlob *container, UINT32 flags, IDxcOperationResult **result)

HLSLC_BASE(IDxcValidator) { HLSLC_VALIDATOR(IDxcValidator); };
HLSLC_DERIVED(IDxcValidator2, IDxcValidator) {
    HLSLC_INHERITED(HLSLC_VALIDATOR(IDxcValidator2))
    HLSLC_METHOD(IDxcValidator2, HRESULT, ValidateWithDebug, IDxcBlob *container, UINT32 flags, DxcBuffer *debug,
                 IDxcOperationResult **result);
};

HLSLC_BASE(IDxcContainerReflection) {
    HLSLC_UNKNOWN(IDxcContainerReflection);
    HLSLC_METHOD(IDxcContainerReflection, HRESULT, Load, IDxcBlob *container);
    HLSLC_METHOD(IDxcContainerReflection, HRESULT, GetPartCount, UINT32 *count);
    HLSLC_METHOD(IDxcContainerReflection, HRESULT, GetPartKind, UINT32 index, UINT32 *part);
    HLSLC_METHOD(IDxcContainerReflection, HRESULT, GetPartContent, UINT32 index, IDxcBlob **content);
    HLSLC_METHOD(IDxcContainerReflection, HRESULT, FindFirstPartKind, UINT32 part, UINT32 *index);
    HLSLC_METHOD(IDxcContainerReflection, HRESULT, GetPartReflection, UINT32 index, REFIID wanted, void **reflection);
};

/* It adds and removes only the parts that the code does not depend on. */
HLSLC_BASE(IDxcContainerBuilder) {
    HLSLC_UNKNOWN(IDxcContainerBuilder);
    HLSLC_METHOD(IDxcContainerBuilder, HRESULT, Load, IDxcBlob *container);
    HLSLC_METHOD(IDxcContainerBuilder, HRESULT, AddPart, UINT32 part, IDxcBlob *content);
    HLSLC_METHOD(IDxcContainerBuilder, HRESULT, RemovePart, UINT32 part);
    HLSLC_METHOD(IDxcContainerBuilder, HRESULT, SerializeContainer, IDxcOperationResult **result);
};

/* ---- Versions, of a compiler or a validator ---- */

/* The caller frees each string: with CoTaskMemFree on Windows, and elsewhere with free. */
#define HLSLC_VERSION_INFO(I) \
    HLSLC_UNKNOWN(I); \
    HLSLC_METHOD(I, HRESULT, GetVersion, UINT32 *major, UINT32 *minor); \
    HLSLC_METHOD(I, HRESULT, GetFlags, UINT32 *flags)

HLSLC_BASE(IDxcVersionInfo) { HLSLC_VERSION_INFO(IDxcVersionInfo); };
HLSLC_DERIVED(IDxcVersionInfo2, IDxcVersionInfo) {
    HLSLC_INHERITED(HLSLC_VERSION_INFO(IDxcVersionInfo2))
    HLSLC_METHOD(IDxcVersionInfo2, HRESULT, GetCommitInfo, UINT32 *count, char **hash);
};
HLSLC_BASE(IDxcVersionInfo3) {
    HLSLC_UNKNOWN(IDxcVersionInfo3);
    HLSLC_METHOD(IDxcVersionInfo3, HRESULT, GetCustomVersionString, char **version);
};

/* ---- Making objects ---- */

#define HLSLC_GUID(name, a, b, c, ...) static const GUID name = {a, b, c, {__VA_ARGS__}}
HLSLC_GUID(CLSID_DxcCompiler, 0x73e22d93, 0xe6ce, 0x47f3, 0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0);
HLSLC_GUID(CLSID_DxcCompilerArgs, 0x3e56ae82, 0x224d, 0x470f, 0xa1, 0xa1, 0xfe, 0x30, 0x16, 0xee, 0x9f, 0x9d);
HLSLC_GUID(CLSID_DxcContainerBuilder, 0x94134294, 0x411f, 0x4574, 0xb4, 0xd0, 0x87, 0x41, 0xe2, 0x52, 0x40, 0xd2);
HLSLC_GUID(CLSID_DxcContainerReflection, 0xb9f54489, 0x55b8, 0x400c, 0xba, 0x3a, 0x16, 0x75, 0xe4, 0x72, 0x8b, 0x91);
HLSLC_GUID(CLSID_DxcLibrary, 0x6245d6af, 0x66e0, 0x48fd, 0x80, 0xb4, 0x4d, 0x27, 0x17, 0x96, 0x74, 0x8c);
HLSLC_GUID(CLSID_DxcUtils, 0x6245d6af, 0x66e0, 0x48fd, 0x80, 0xb4, 0x4d, 0x27, 0x17, 0x96, 0x74, 0x8c);
HLSLC_GUID(CLSID_DxcValidator, 0x8ca3e215, 0xf728, 0x4cf3, 0x8c, 0xdd, 0x88, 0xaf, 0x91, 0x75, 0x87, 0xa1);
HLSLC_GUID(IID_IDxcBlob, 0x8ba5fb08, 0x5195, 0x40e2, 0xac, 0x58, 0x0d, 0x98, 0x9c, 0x3a, 0x01, 0x02);
HLSLC_GUID(IID_IDxcBlobEncoding, 0x7241d424, 0x2646, 0x4191, 0x97, 0xc0, 0x98, 0xe9, 0x6e, 0x42, 0xfc, 0x68);
HLSLC_GUID(IID_IDxcBlobUtf8, 0x3da636c9, 0xba71, 0x4024, 0xa3, 0x01, 0x30, 0xcb, 0xf1, 0x25, 0x30, 0x5b);
HLSLC_GUID(IID_IDxcBlobWide, 0xa3f84eab, 0x0faa, 0x497e, 0xa3, 0x9c, 0xee, 0x6e, 0xd6, 0x0b, 0x2d, 0x84);
HLSLC_GUID(IID_IDxcCompiler, 0x8c210bf3, 0x011f, 0x4422, 0x8d, 0x70, 0x6f, 0x9a, 0xcb, 0x8d, 0xb6, 0x17);
HLSLC_GUID(IID_IDxcCompiler2, 0xa005a9d9, 0xb8bb, 0x4594, 0xb5, 0xc9, 0x0e, 0x63, 0x3b, 0xec, 0x4d, 0x37);
HLSLC_GUID(IID_IDxcCompiler3, 0x228b4687, 0x5a6a, 0x4730, 0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54);
HLSLC_GUID(IID_IDxcCompilerArgs, 0x73effe2a, 0x70dc, 0x45f8, 0x96, 0x90, 0xef, 0xf6, 0x4c, 0x02, 0x42, 0x9d);
HLSLC_GUID(IID_IDxcContainerBuilder, 0x334b1f50, 0x2292, 0x4b35, 0x99, 0xa1, 0x25, 0x58, 0x8d, 0x8c, 0x17, 0xfe);
HLSLC_GUID(IID_IDxcContainerReflection, 0xd2c21b26, 0x8350, 0x4bdc, 0x97, 0x6a, 0x33, 0x1c, 0xe6, 0xf4, 0xc5, 0x4c);
HLSLC_GUID(IID_IDxcIncludeHandler, 0x7f61fc7d, 0x950d, 0x467f, 0xb3, 0xe3, 0x3c, 0x02, 0xfb, 0x49, 0x18, 0x7c);
HLSLC_GUID(IID_IDxcLibrary, 0xe5204dc7, 0xd18c, 0x4c3c, 0xbd, 0xfb, 0x85, 0x16, 0x73, 0x98, 0x0f, 0xe7);
HLSLC_GUID(IID_IDxcOperationResult, 0xcedb484a, 0xd4e9, 0x445a, 0xb9, 0x91, 0xca, 0x21, 0xca, 0x15, 0x7d, 0xc2);
HLSLC_GUID(IID_IDxcResult, 0x58346cda, 0xdde7, 0x4497, 0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59);
HLSLC_GUID(IID_IDxcUtils, 0x4605c4cb, 0x2019, 0x492a, 0xad, 0xa4, 0x65, 0xf2, 0x0b, 0xb7, 0xd6, 0x7f);
HLSLC_GUID(IID_IDxcValidator, 0xa6e82bd2, 0x1fd7, 0x4826, 0x98, 0x11, 0x28, 0x57, 0xe7, 0x97, 0xf4, 0x9a);
HLSLC_GUID(IID_IDxcValidator2, 0x458e1fd1, 0xb1b2, 0x4750, 0xa6, 0xe1, 0x9c, 0x10, 0xf0, 0x3b, 0xed, 0x92);
HLSLC_GUID(IID_IDxcVersionInfo, 0xb04f5b50, 0x2059, 0x4f12, 0xa8, 0xff, 0xa1, 0xe0, 0xcd, 0xe1, 0xcc, 0x7e);
HLSLC_GUID(IID_IDxcVersionInfo2, 0xfb6904c4, 0x42f0, 0x4b62, 0x9c, 0x46, 0x98, 0x3a, 0xf7, 0xda, 0x7c, 0x83);
HLSLC_GUID(IID_IDxcVersionInfo3, 0x5e13e843, 0x9d25, 0x473c, 0x9a, 0xd2, 0x03, 0xb2, 0xd0, 0xb4, 0x4b, 0x1e);

#ifdef __cplusplus
extern "C" {
#endif
HRESULT WINAPI DxcCreateInstance(REFIID class_id, REFIID wanted, void **object);
/* The allocator is not used. */
HRESULT WINAPI DxcCreateInstance2(IMalloc *allocator, REFIID class_id, REFIID wanted, void **object);
#ifdef __cplusplus
}
#endif
#endif
