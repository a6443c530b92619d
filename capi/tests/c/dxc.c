/* Prints what the interfaces of dxcompiler answer, in an empty current folder.
 *
 * It builds for Windows too, so that the text can be compared with what Microsoft's library gives. So it prints
 * nothing that depends on the wording of a message, on the optimiser, or on the width of wchar_t. */
#include <dxcapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define CALL(object, method, ...) (object)->lpVtbl->method(object, ##__VA_ARGS__)
#define CHECK(call) (SUCCEEDED(call) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #call), exit(1)))
#define SHOW(call) printf("%s: %08x\n", #call, (unsigned)(call))
#define WORDS(...) (LPCWSTR[]){__VA_ARGS__}, sizeof((LPCWSTR[]){__VA_ARGS__}) / sizeof(LPCWSTR)
#define CREATE(class, interface, out) CHECK(DxcCreateInstance(&CLSID_##class, &IID_##interface, (void **)&out))

static const char PLAIN[] = "float4 tint; float4 main() : SV_Target { return tint; }";
static const char ROOTED[] = "float4 tint; [RootSignature(\"CBV(b0)\")] float4 main() : SV_Target { return tint; }";

static IDxcUtils *utils;
static IDxcCompiler3 *compiler;

static DxcBuffer buffer_of(IDxcBlob *blob) { return (DxcBuffer){CALL(blob, GetBufferPointer), CALL(blob, GetBufferSize)}; }

static IDxcBlob *blob_of(const void *data, size_t size, UINT32 code_page)
{
    IDxcBlobEncoding *blob;
    CHECK(CALL(utils, CreateBlob, data, size, code_page, &blob));
    return (IDxcBlob *)blob;
}

static int has(IDxcBlob *blob, REFIID wanted)
{
    IDxcBlob *other;
    return SUCCEEDED(CALL(blob, QueryInterface, wanted, (void **)&other)) && (CALL(other, Release), 1);
}

/* Prints a blob's encoding and its interfaces, and gives the bytes of one of its characters. */
static size_t show_kind(IDxcBlob *blob)
{
    IDxcBlobEncoding *encoded;
    BOOL is_known = 0;
    UINT32 page = 0;
    if (SUCCEEDED(CALL(blob, QueryInterface, &IID_IDxcBlobEncoding, (void **)&encoded))) {
        CHECK(CALL(encoded, GetEncoding, &is_known, &page));
        CALL(encoded, Release);
    }
    printf(" %s%s%s", !is_known ? "binary" : page == DXC_CP_WIDE ? "wide" : page == DXC_CP_UTF8 ? "UTF-8" : "other",
           has(blob, &IID_IDxcBlobUtf8) ? " IDxcBlobUtf8" : "", has(blob, &IID_IDxcBlobWide) ? " IDxcBlobWide" : "");
    return is_known && page == DXC_CP_WIDE ? sizeof(wchar_t) : 1;
}

static void show_blob(const char *what, IDxcBlob *blob)
{
    printf("%s:", what);
    size_t unit = show_kind(blob);
    DxcBuffer bytes = buffer_of(blob);
    for (size_t i = 0; i < bytes.Size / unit; i++)
        printf(" %x", unit == 1 ? ((BYTE *)bytes.Ptr)[i] : (unsigned)((wchar_t *)bytes.Ptr)[i]);
    printf("\n");
}

static void show_conversions(const char *what, IDxcBlob *blob)
{
    IDxcBlobUtf8 *narrow;
    IDxcBlobWide *wide;
    show_blob(what, blob);
    CHECK(CALL(utils, GetBlobAsUtf8, blob, &narrow));
    CHECK(CALL(utils, GetBlobAsWide, blob, &wide));
    show_blob("  as UTF-8", (IDxcBlob *)narrow);
    show_blob("  as wide", (IDxcBlob *)wide);
    printf("  lengths %d %d\n", (int)CALL(narrow, GetStringLength), (int)CALL(wide, GetStringLength));
    CALL(narrow, Release), CALL(wide, Release), CALL(blob, Release);
}

static void blobs(void)
{
    show_conversions("UTF-8", blob_of("a\xc3\xa9", 3, DXC_CP_UTF8));
    show_conversions("with a NUL", blob_of("ab", 3, DXC_CP_UTF8));
    show_conversions("unknown", blob_of("ab", 2, DXC_CP_ACP));
    show_conversions("with a mark", blob_of("\xef\xbb\xbf" "a", 4, DXC_CP_ACP));
    show_conversions("UTF-16 with a mark", blob_of("\xff\xfe" "a\0\xe9\0", 6, DXC_CP_ACP));
    show_conversions("wide", blob_of(L"a\xe9", 3 * sizeof(wchar_t), DXC_CP_WIDE));
    show_conversions("empty", blob_of("", 0, DXC_CP_UTF8));

    static char pinned[] = "abcd";
    IDxcBlobEncoding *whole, *loaded;
    IDxcBlob *part;
    CHECK(CALL(utils, CreateBlobFromPinned, pinned, 4, DXC_CP_UTF8, &whole));
    SHOW(CALL(utils, CreateBlobFromBlob, (IDxcBlob *)whole, 3, 2, &part));
    CHECK(CALL(utils, CreateBlobFromBlob, (IDxcBlob *)whole, 1, 2, &part));
    CALL(whole, Release);
    printf("a part is no copy: %d\n", CALL(part, GetBufferPointer) == pinned + 1);
    show_blob("part", part);

    FILE *file = fopen("disk.h", "wb");
    fputs("#define D 1\n", file), fclose(file);
    CHECK(CALL(utils, LoadFile, L"disk.h", NULL, &loaded));
    show_blob("file", (IDxcBlob *)loaded);
    SHOW(CALL(utils, LoadFile, L"none.h", NULL, &loaded));
}

static int contains(IDxcBlob *text, const char *part)
{
    IDxcBlobUtf8 *narrow;
    CHECK(CALL(utils, GetBlobAsUtf8, text, &narrow));
    int found = strstr(CALL(narrow, GetStringPointer), part) != NULL;
    return CALL(narrow, Release), found;
}

/* Prints a result's outputs but for the debug data and the reports, and whether its text has `wanted`. */
static IDxcBlob *show_result(const char *what, void *object, const char *wanted)
{
    IDxcResult *result;
    IDxcBlob *primary;
    HRESULT status;
    CHECK(CALL((IDxcOperationResult *)object, QueryInterface, &IID_IDxcResult, (void **)&result));
    CHECK(CALL(result, GetStatus, &status));
    printf("%s: status %08x, primary %d\n", what, (unsigned)status, CALL(result, PrimaryOutput));
    if (CALL(result, PrimaryOutput) == DXC_OUT_OBJECT)
        printf("  the first of %s is %d\n", CALL(result, GetNumOutputs) ? "some" : "none", CALL(result, GetOutputByIndex, 0));
    for (DXC_OUT_KIND kind = DXC_OUT_OBJECT; kind <= DXC_OUT_ROOT_SIGNATURE; kind++) {
        IDxcBlob *blob;
        IDxcBlobWide *name = NULL;
        if (kind == DXC_OUT_PDB || !CALL(result, HasOutput, kind))
            continue;
        CHECK(CALL(result, GetOutput, kind, &IID_IDxcBlob, (void **)&blob, &name));
        DxcBuffer bytes = buffer_of(blob);
        printf("  output %d \"%ls\"", kind, name ? CALL(name, GetStringPointer) : L"");
        size_t unit = show_kind(blob);
        int is_text = kind == DXC_OUT_ERRORS || kind == DXC_OUT_DISASSEMBLY || kind == DXC_OUT_HLSL || kind == DXC_OUT_TEXT;
        if (bytes.Size <= unit)
            printf(", size %d", (int)(bytes.Size / unit));
        else if (is_text)
            printf(", has '%s': %d", wanted, contains(blob, wanted));
        else if (kind != DXC_OUT_REFLECTION)
            printf(", starts with %08x", *(unsigned *)bytes.Ptr);
        printf("\n");
        CALL(blob, Release);
    }
    CHECK(CALL(result, GetResult, &primary));
    CALL(result, Release), CALL(result, Release);
    return primary;
}

static IDxcBlob *compile(const char *what, const char *source, LPCWSTR *words, UINT32 count, IDxcIncludeHandler *includes,
                         const char *wanted)
{
    DxcBuffer text = {source, strlen(source), DXC_CP_UTF8};
    void *result;
    CHECK(CALL(compiler, Compile, &text, words, count, includes, &IID_IDxcResult, &result));
    return show_result(what, result, wanted);
}

static HRESULT WINAPI no_interface(IDxcIncludeHandler *self, REFIID wanted, void **out) { return E_NOINTERFACE; }
static ULONG WINAPI uncounted(IDxcIncludeHandler *self) { return 1; }

static HRESULT WINAPI load_source(IDxcIncludeHandler *self, LPCWSTR path, IDxcBlob **source)
{
    char name[64];
    snprintf(name, sizeof name, "%ls", path);
    for (char *separator; (separator = strchr(name, '\\'));)
        *separator = '/';
    printf("load %s\n", name);
    *source = !strcmp(name, "./lib/a.h")       ? blob_of("#include \"sub/b.h\"\n", 20, DXC_CP_ACP)
              : !strcmp(name, "./lib/sub/b.h") ? blob_of(L"#define B 1", 11 * sizeof(wchar_t), DXC_CP_WIDE)
                                               : NULL;
    return *source ? S_OK : E_FAIL;
}

static const struct IDxcIncludeHandlerVtbl HANDLER_METHODS = {no_interface, uncounted, uncounted, load_source};
static IDxcIncludeHandler handler = {&HANDLER_METHODS};

static void compiling(void)
{
    static const char INCLUDING[] = "#include \"a.h\"\n#include \"a.h\"\nfloat4 main() : SV_Target { return B; }";
    IDxcIncludeHandler *from_disk;
    CHECK(CALL(utils, CreateDefaultIncludeHandler, &from_disk));
    compile("SPIR-V", PLAIN, WORDS(L"-T", L"ps_6_0", L"-spirv", L"-Fo", L"a.spv"), NULL, "");
    compile("raised", PLAIN, WORDS(L"-Tps_5_0", L"-spirv"), NULL, "warning");
    compile("an error", "\nfloat4 main() : SV_Target { return x; }", WORDS(L"-Tps_6_0", L"-spirv"), NULL, "hlsl.hlsl:2:36: error");
    compile("named, wide", "x", WORDS(L"-Tps_6_0", L"b.hlsl", L"-encoding", L"wide", L"-Fe", L"log"), NULL, "b.hlsl:1:1");
    compile("an unknown option", PLAIN, WORDS(L"-Tps_6_0", L"-Zq"), NULL, "-Zq");
    compile("no profile", PLAIN, WORDS(L"-spirv"), NULL, "error");
    compile("preprocessed", "A __HLSL_VERSION", WORDS(L"-P", L"-DA=7", L"-Fi", L"a.i"), NULL, "7 2021");
    compile("includes", INCLUDING, WORDS(L"-Tps_6_0", L"-spirv", L"-I", L"none", L"-I", L"lib", L"src/m.hlsl"), &handler, "");
    compile("no handler", INCLUDING, WORDS(L"-Tps_6_0", L"-spirv"), NULL, "a.h");
    compile("from disk", "#include \"disk.h\"\nD + D", WORDS(L"-P", L"b.hlsl"), from_disk, "1 + 1");
    compile("a root signature", "#define R \"CBV(b0)\"", WORDS(L"-T", L"rootsig_1_1", L"-E", L"R"), NULL, "");
}

static void older_interfaces(void)
{
    IDxcCompiler2 *old;
    IDxcLibrary *library;
    IDxcCompilerArgs *arguments;
    IDxcOperationResult *result;
    IDxcBlobEncoding *source, *text;
    DxcDefine defines[] = {{L"A", L"2"}, {L"B", NULL}};
    CHECK(CALL(compiler, QueryInterface, &IID_IDxcCompiler2, (void **)&old));
    CHECK(CALL(utils, QueryInterface, &IID_IDxcLibrary, (void **)&library));
    CHECK(CALL(library, CreateBlobWithEncodingOnHeapCopy, "float go() : SV_Target { return A + B; }", 40, DXC_CP_UTF8, &source));
    CHECK(CALL(old, Compile, (IDxcBlob *)source, L"a.hlsl", L"go", L"ps_6_0", WORDS(L"-spirv"), defines, 2, NULL, &result));
    show_result("Compile", result, "");
    CHECK(CALL(old, Preprocess, (IDxcBlob *)source, L"a.hlsl", NULL, 0, defines, 2, NULL, &result));
    show_result("Preprocess", result, "2 + 1");
    CHECK(CALL(old, Compile, (IDxcBlob *)source, L"a.hlsl", L"go", L"ps_6_0", NULL, 0, NULL, 0, NULL, &result));
    CHECK(CALL(result, GetErrorBuffer, &text));
    printf("GetErrorBuffer: %d\n", contains((IDxcBlob *)text, "a.hlsl:1:33: error"));
    SHOW(CALL(old, Compile, NULL, L"a.hlsl", L"go", L"ps_6_0", NULL, 0, NULL, 0, NULL, &result));
    CHECK(CALL(library, GetBlobAsWide, blob_of("ab", 2, DXC_CP_UTF8), &text));
    show_blob("IDxcLibrary", (IDxcBlob *)text);

    CHECK(CALL(utils, BuildArguments, L"a.hlsl", L"go", L"ps_6_0", WORDS(L"-Od", L"-E", L"other"), defines, 2, &arguments));
    CHECK(CALL(arguments, AddArgumentsUTF8, (const char *[]){"-Zi"}, 1));
    CHECK(CALL(arguments, AddDefines, defines, 1));
    for (UINT32 i = 0; i < CALL(arguments, GetCount); i++)
        printf("%ls|", CALL(arguments, GetArguments)[i]);
    printf("\nreleased: %u\n", CALL(arguments, Release));
}

static void show_parts(IDxcBlob *container)
{
    IDxcContainerReflection *parts;
    IDxcBlob *content;
    UINT32 count, part, index;
    CREATE(DxcContainerReflection, IDxcContainerReflection, parts);
    CHECK(CALL(parts, Load, container));
    CHECK(CALL(parts, GetPartCount, &count));
    printf("parts:");
    for (UINT32 i = 0; i < count; i++) {
        CHECK(CALL(parts, GetPartKind, i, &part));
        CHECK(CALL(parts, FindFirstPartKind, part, &index));
        CHECK(CALL(parts, GetPartContent, index, &content));
        printf(" %.4s", (char *)&part);
        if (part == DXC_PART_PRIVATE_DATA)
            printf("=%.*s", (int)CALL(content, GetBufferSize), (char *)CALL(content, GetBufferPointer));
        CALL(content, Release);
    }
    printf("\n");
    CALL(parts, Release);
}

static void containers(void)
{
    IDxcBlob *rooted = compile("DXIL", ROOTED, WORDS(L"-Tps_6_0", L"-Fre", L"a.re", L"-Frs", L"a.rs", L"-Fsh", L"a.sh"), NULL, "");
    IDxcBlob *plain = compile("stripped", ROOTED, WORDS(L"-Tps_6_0", L"-Qstrip_reflect", L"-Qstrip_rootsignature"), NULL, "");
    show_parts(rooted), show_parts(plain);

    DxcBuffer code = buffer_of(rooted), junk = {PLAIN, sizeof PLAIN};
    void *result, *data;
    UINT32 size;
    CHECK(CALL(compiler, Disassemble, &code, &IID_IDxcResult, &result));
    show_result("Disassemble", result, "define void @main");
    CHECK(CALL(utils, GetDxilContainerPart, &code, DXC_PART_SHADER_HASH, &data, &size));
    printf("the hash has %u bytes\n", size);
    SHOW(CALL(utils, GetDxilContainerPart, &code, DXC_PART_PRIVATE_DATA, &data, &size));
    SHOW(CALL(utils, GetDxilContainerPart, &junk, DXC_PART_DXIL, &data, &size));
    SHOW(CALL(utils, CreateReflection, &junk, &IID_ID3D12ShaderReflection, &data));
    SHOW(CALL(utils, CreateReflection, &code, &IID_ID3D12LibraryReflection, &data));

    IDxcContainerReflection *parts;
    CREATE(DxcContainerReflection, IDxcContainerReflection, parts);
    SHOW(CALL(parts, GetPartCount, &size));
    SHOW(CALL(parts, Load, blob_of(PLAIN, sizeof PLAIN, 0)));
    CHECK(CALL(parts, Load, rooted));
    SHOW(CALL(parts, GetPartKind, 99, &size));
    SHOW(CALL(parts, FindFirstPartKind, DXC_PART_PRIVATE_DATA, &size));
    SHOW(CALL(parts, GetPartReflection, 0, &IID_ID3D12ShaderReflection, &data));
    CHECK(CALL(parts, FindFirstPartKind, DXC_PART_DXIL, &size));
    SHOW(CALL(parts, GetPartReflection, size, &IID_ID3D12ShaderReflection, &data));

    IDxcContainerBuilder *builder;
    IDxcBlob *mine = blob_of("mine", 4, 0);
    CREATE(DxcContainerBuilder, IDxcContainerBuilder, builder);
    CHECK(CALL(builder, Load, rooted));
    SHOW(CALL(builder, AddPart, DXC_PART_PRIVATE_DATA, mine));
    SHOW(CALL(builder, AddPart, DXC_PART_PRIVATE_DATA, mine));
    SHOW(CALL(builder, AddPart, DXC_PART_DXIL, mine));
    SHOW(CALL(builder, RemovePart, DXC_PART_ROOT_SIGNATURE));
    SHOW(CALL(builder, RemovePart, DXC_PART_ROOT_SIGNATURE));
    SHOW(CALL(builder, RemovePart, DXC_PART_DXIL));
    CHECK(CALL(builder, SerializeContainer, (IDxcOperationResult **)&result));
    show_parts(show_result("built", result, ""));

    IDxcValidator *validator;
    IDxcBlob *bare = blob_of(code.Ptr, code.Size, 0);
    char *bytes = CALL(bare, GetBufferPointer);
    memset(bytes + 4, 0, 16);
    CREATE(DxcValidator, IDxcValidator, validator);
    for (UINT32 flags = DxcValidatorFlags_Default; flags <= DxcValidatorFlags_InPlaceEdit; flags++) {
        CHECK(CALL(validator, Validate, bare, flags, (IDxcOperationResult **)&result));
        IDxcBlob *copy = show_result("validated", result, "");
        printf("signed: the copy %d, the input %d\n", !memcmp(CALL(copy, GetBufferPointer), code.Ptr, code.Size),
               !memcmp(bytes, code.Ptr, code.Size));
    }
    memset(bytes + code.Size - 400, 0xff, 400);
    HRESULT status = CALL(validator, Validate, bare, 0, (IDxcOperationResult **)&result);
    if (SUCCEEDED(status))
        CHECK(CALL((IDxcOperationResult *)result, GetStatus, &status));
    printf("damaged code fails: %d\n", FAILED(status));
    SHOW(CALL(validator, Validate, bare, 64, (IDxcOperationResult **)&result));
}

int main(void)
{
    IDxcVersionInfo *version;
    UINT32 major, minor;
    void *none;
    CREATE(DxcUtils, IDxcUtils, utils);
    CREATE(DxcCompiler, IDxcCompiler3, compiler);
    SHOW(DxcCreateInstance(&CLSID_DxcCompiler, &IID_IDxcUtils, &none));
    SHOW(DxcCreateInstance(&IID_IDxcUtils, &IID_IDxcUtils, &none));
    SHOW(DxcCreateInstance(&CLSID_DxcCompiler, &IID_IDxcCompiler3, NULL));
    CHECK(CALL(compiler, QueryInterface, &IID_IDxcVersionInfo, (void **)&version));
    CHECK(CALL(version, GetVersion, &major, &minor));
    printf("major version %u\n", major);
    blobs();
    compiling();
    older_interfaces();
    containers();
    return 0;
}
