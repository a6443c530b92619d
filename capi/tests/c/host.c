/* The library loads in place of Microsoft's, and the host's floating-point state changes nothing. */
#define _GNU_SOURCE
#include <d3dcompiler.h>
#include <dlfcn.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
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
                                 "{ return min(p * 0.1 + float4(1e-39, 0.7, 1.0 / 3, 0), 1.0 / 0.0); }";
    static const struct ID3DIncludeVtbl methods = {open_file, close_file};
    ID3DInclude handler = {&methods};
    ID3DBlob *code;
    CHECK(D3DCompile(source, strlen(source), NULL, NULL, &handler, "main", "ps_5_0", 0, 0, &code, NULL) == S_OK);
    unsigned word = ((unsigned *)ID3D10Blob_GetBufferPointer(code))[1];
    ID3D10Blob_Release(code);
    return word;
}

int main(void)
{
    for (size_t i = 0; i < sizeof EXPORTS / sizeof *EXPORTS; i++)
        CHECK(dlsym(RTLD_DEFAULT, EXPORTS[i]));
    HRESULT (WINAPI *create_linker)(void **) = dlsym(RTLD_DEFAULT, "D3DCreateLinker");
    void *linker = &linker;
    CHECK(create_linker(&linker) == E_NOTIMPL && !linker);

    unsigned plain = checksum();
    fesetround(FE_TOWARDZERO);
    CHECK(checksum() == plain);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    CHECK(checksum() == plain);
    fedisableexcept(FE_ALL_EXCEPT);
#ifdef __x86_64__
    unsigned flushing = _mm_getcsr() | 0x8040;
    _mm_setcsr(flushing);
    CHECK(checksum() == plain && _mm_getcsr() == flushing);
#endif
    return 0;
}
