/* The library loads in place of Microsoft's, and the host's floating-point state changes nothing. */
#define _GNU_SOURCE
#include <d3dcompiler.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#define find_export(name) (void *)GetProcAddress(GetModuleHandleA("d3dcompiler_47.dll"), name)
#else
#include <dlfcn.h>
#include <vkd3d_utils.h>
#define find_export(name) dlsym(RTLD_DEFAULT, name)
#endif

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static const char *const EXPORTS[] = {
    "D3DAssemble", "D3DCompile", "D3DCompile2", "D3DCompileFromFile", "D3DCompressShaders", "D3DCreateBlob",
    "D3DCreateFunctionLinkingGraph", "D3DCreateLinker", "D3DDecompressShaders", "D3DDisassemble",
    "D3DDisassemble10Effect", "D3DDisassemble11Trace", "D3DDisassembleRegion", "D3DGetBlobPart", "D3DGetDebugInfo",
    "D3DGetInputAndOutputSignatureBlob", "D3DGetInputSignatureBlob", "D3DGetOutputSignatureBlob",
    "D3DGetTraceInstructionOffsets", "D3DLoadModule", "D3DPreprocess", "D3DReadFileToBlob", "D3DReflect",
    "D3DReflectLibrary", "D3DReturnFailure1", "D3DSetBlobPart", "D3DStripShader", "D3DWriteBlobToFile", "DebugSetMute",
};

/* A handler that leaves another rounding mode behind. */
static HRESULT WINAPI open_file(ID3DInclude *self, D3D_INCLUDE_TYPE type, const char *name, const void *parent,
                                const void **data, UINT *size)
{
    *data = "";
    *size = 0;
    fesetround(FE_DOWNWARD);
    return S_OK;
}

static HRESULT WINAPI close_file(ID3DInclude *self, const void *data) { return S_OK; }

/* Part of the checksum of a shader whose constants round, underflow and divide by zero. */
static unsigned checksum(void)
{
    static const char source[] = "#include \"empty.h\"\nfloat4 main(float4 p : P) : SV_Target\n"
                                 "{ return min(p * 0.1 + (int)16777217.5l % 2 + float4(1e-39, 0.7, 1.0 / 3, 0), 1.0 / 0.0); }";
    static struct ID3DIncludeVtbl methods = {open_file, close_file};
    ID3DInclude handler = {&methods};
    ID3DBlob *code;
    CHECK(D3DCompile(source, strlen(source), NULL, NULL, &handler, "main", "ps_5_0", 0, 0, &code, NULL) == S_OK);
    unsigned word = ((unsigned *)ID3D10Blob_GetBufferPointer(code))[1];
    ID3D10Blob_Release(code);
    return word;
}

#if defined(__x86_64__) || defined(__i386__)
/* Compiles with these values in MXCSR and in the x87's control word, which must both come back. */
static unsigned checksum_in_state(unsigned sse, unsigned short x87)
{
    unsigned sse_after;
    unsigned short x87_after;
    __asm__ volatile("fnclex; ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87));
    unsigned word = checksum();
    __asm__ volatile("fwait; stmxcsr %0; fnstcw %1" : "=m"(sse_after), "=m"(x87_after));
    CHECK(sse_after == sse && x87_after == x87);
    return word;
}
#endif

/* The names by which other headers' users call the compiler. */
static void other_names(void)
{
    LPCSTR warns = "float4 main(float4 a : A) : SV_Target { float2 b = a; return b.x; }";
    pD3DCompile compile = find_export("D3DCompile");
    ID3DBlob *code;
    CHECK(compile(warns, strlen(warns), NULL, NULL, NULL, "main", "ps_5_0", D3DCOMPILE_WARNINGS_ARE_ERRORS, 0, &code,
                  NULL) == (HRESULT)0x88760b59);
#ifndef _WIN32
    CHECK(D3DCompile2VKD3D(warns, strlen(warns), NULL, NULL, NULL, "main", "ps_5_0",
                           D3DCOMPILE_DEBUG | D3DCOMPILE_DEBUG_NAME_FOR_SOURCE, 0, 0, NULL, 0, &code, NULL, 47) == S_OK);
    ID3D10Blob_Release(code);
#endif
}

int main(void)
{
    for (size_t i = 0; i < sizeof EXPORTS / sizeof *EXPORTS; i++)
        CHECK(find_export(EXPORTS[i]));
    HRESULT (WINAPI *create_linker)(void **) = find_export("D3DCreateLinker");
    void *linker = &linker;
    CHECK(create_linker(&linker) == E_NOTIMPL && !linker);
    other_names();

    unsigned plain = checksum();
    fesetround(FE_TOWARDZERO);
    CHECK(checksum() == plain);
#if defined(__x86_64__) || defined(__i386__)
    CHECK(checksum_in_state(0x0000, 0x0340) == plain); /* Every trap. */
    CHECK(checksum_in_state(0x9fc0, 0x037f) == plain); /* Denormals are zero. */
    CHECK(checksum_in_state(0x1f80, 0x007f) == plain); /* Single precision, as Direct3D 9 leaves it. */
#else
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    CHECK(checksum() == plain);
#endif
    return 0;
}
