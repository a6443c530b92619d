/* Prints what the functions of d3dcompiler answer, in an empty current folder.
 *
 * It builds for Windows too, so that the text can be compared with what Microsoft's library gives.
 * So it prints nothing that depends on the wording of a message or on the optimiser. */
#include <d3dcompiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <direct.h>
#define mkdir(path, mode) _mkdir(path)
#else
#include <sys/stat.h>
#endif

#define CALL(object, method, ...) (object)->lpVtbl->method(object, ##__VA_ARGS__)
#define BYTES(blob) CALL(blob, GetBufferPointer), CALL(blob, GetBufferSize)
#define TEXT(text) text, strlen(text)
#define UNTOUCHED ((ID3DBlob *)1)

/* Makes a call, and prints its status and what became of its two outputs. */
#define SHOW(what, call) (out = messages = UNTOUCHED, report(what, call))

static ID3DBlob *out, *messages;

static const char MATRIX[] = "float2x2 m; float4 main() : SV_Target { return m[0].xyxy; }";
static const char LEGACY[] = "float4 tint; float4 main() : COLOR { return tint; }";

static const char *state(ID3DBlob *blob) { return blob == UNTOUCHED ? "untouched" : blob ? "set" : "null"; }

static void report(const char *what, HRESULT status)
{
    printf("%s: %08x, output %s, messages %s\n", what, (unsigned)status, state(out), state(messages));
}

static HRESULT compile(const char *source, const char *entry, const char *profile, UINT flags)
{
    return D3DCompile(TEXT(source), "a.hlsl", NULL, NULL, entry, profile, flags, 0, &out, &messages);
}

static ID3DBlob *compiled(const char *source, const char *profile, UINT flags)
{
    if (FAILED(compile(source, "main", profile, flags)))
        exit(1);
    return out;
}

/* Prints the first line of a text blob that holds `start`, from there on. */
static void show_line(ID3DBlob *text, const char *start)
{
    const char *line = strstr(CALL(text, GetBufferPointer), start);
    int length = line ? strcspn(line, "\n") : 0;
    while (length && line[length - 1] == ' ')
        length--;
    printf("    %.*s\n", length, line ? line : "");
}

static void show_listed(ID3DBlob *code, const char *start)
{
    ID3DBlob *text;
    D3DDisassemble(BYTES(code), 0, NULL, &text);
    show_line(text, start);
}

static int are_equal(ID3DBlob *a, ID3DBlob *b)
{
    return CALL(a, GetBufferSize) == CALL(b, GetBufferSize) && !memcmp(CALL(a, GetBufferPointer), BYTES(b));
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "wb");
    fputs(text, file);
    fclose(file);
}

static void arguments(void)
{
    SHOW("an error", compile("float4 main() : SV_Target { return missing; }", "main", "ps_5_0", 0));
    printf("    has its code: %d, counts its NUL: %d\n", !!strstr(CALL(messages, GetBufferPointer), "error X3004"),
           strlen(CALL(messages, GetBufferPointer)) + 1 == CALL(messages, GetBufferSize));
    SHOW("no entry point", compile(MATRIX, NULL, "ps_5_0", 0));
    SHOW("an unknown profile", compile(MATRIX, "main", "ps_9_0", 0));
    SHOW("a profile in capitals", compile(MATRIX, "main", "PS_5_0", 0));
    SHOW("no source", D3DCompile(NULL, 5, "a", NULL, NULL, "main", "ps_5_0", 0, 0, &out, &messages));
    SHOW("no output", D3DCompile(TEXT(MATRIX), "a", NULL, NULL, "main", "ps_5_0", 0, 0, NULL, &messages));
    printf("refused flags:");
    for (int bit = 0; bit < 32; bit++)
        if (compile(LEGACY, "main", "ps_2_0", 1u << bit) == D3DERR_INVALIDCALL)
            printf(" %d", bit);
    puts("");
    SHOW("strict and compatible", compile(MATRIX, "main", "ps_5_0", 0x1800));
    puts("both matrix orders:");
    show_listed(compiled(MATRIX, "ps_4_0", 0x18), "row_major");

    static const char junk[] = "float4 main() : SV_Target { return 1; }\0 @ junk";
    SHOW("junk after a NUL", D3DCompile(junk, sizeof junk, "a", NULL, NULL, "main", "ps_5_0", 0, 0, &out, &messages));
    const D3D_SHADER_MACRO macros[] = {{"F(x)", "2"}, {"G", NULL}, {"H", "\"caf\xe9\""}, {NULL, NULL}};
    SHOW("macros", D3DPreprocess(TEXT("start F(1) G H"), "a", macros, NULL, &out, &messages));
    printf("    F(x) is ignored: %d, bytes are kept: %d\n", !!strstr(CALL(out, GetBufferPointer), "F ( 1 )"),
           !!strstr(CALL(out, GetBufferPointer), "\"caf\xe9\""));
    SHOW("preprocess nothing", D3DPreprocess(NULL, 0, "a", NULL, NULL, &out, &messages));
    SHOW("preprocess #error", D3DPreprocess(TEXT("#error no"), "a", NULL, NULL, &out, &messages));
}

static const char *const FILES[][2] = {
    {"outer.h", "#include <inner.h>\n"},
    {"inner.h", "#define INNER 1\n"},
    {"self.h", "#ifndef SELF\n#define SELF\n#include \"self.h\"\n#include \"inner.h\"\n#endif\n"},
    {"broken.h", "#include \"missing.h\"\n"},
    {"code.h", "mov r0, c0 ; isn't \"HLSL\n"},
};

static const char *name_of(const void *data)
{
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++)
        if (data == FILES[i][1])
            return FILES[i][0];
    return "the source";
}

static HRESULT WINAPI open_file(ID3DInclude *self, D3D_INCLUDE_TYPE type, const char *name, const void *parent,
                                const void **data, UINT *size)
{
    printf("    open %s, type %d, from %s\n", name, type, name_of(parent));
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++)
        if (!strcmp(name, FILES[i][0])) {
            *data = FILES[i][1];
            *size = strlen(FILES[i][1]);
            return S_OK;
        }
    return E_FAIL;
}

static HRESULT WINAPI close_file(ID3DInclude *self, const void *data)
{
    printf("    close %s\n", name_of(data));
    return S_OK;
}

static const struct ID3DIncludeVtbl HANDLER_METHODS = {open_file, close_file};
static ID3DInclude handler = {&HANDLER_METHODS};

static HRESULT preprocess(const char *source, ID3DInclude *include)
{
    return D3DPreprocess(TEXT(source), "main/a.hlsl", NULL, include, &out, &messages);
}

static void includes(void)
{
    SHOW("nested includes", preprocess("#include \"outer.h\"\n#include \"self.h\"\n#include \"inner.h\"\n", &handler));
    SHOW("a failed include", preprocess("#include \"broken.h\"\n", &handler));

    mkdir("main", 0777);
    mkdir("main/sub", 0777);
    write_file("main/sub/outer.h", "#include \"which.h\"\n");
    write_file("main/sub/which.h", "found_beside_the_directive\n");
    const char *source = "#include \"sub/outer.h\"\n";
    SHOW("standard handler, beside the directive", preprocess(source, D3D_COMPILE_STANDARD_FILE_INCLUDE));
    write_file("which.h", "found_in_the_current_folder\n");
    SHOW("standard handler", preprocess(source, D3D_COMPILE_STANDARD_FILE_INCLUDE));
    show_line(out, "found");
    write_file("main/which.h", "found_beside_the_main_file\n");
    SHOW("standard handler", preprocess(source, D3D_COMPILE_STANDARD_FILE_INCLUDE));
    show_line(out, "found");
}

static void files(ID3DBlob *code)
{
    SHOW("write", D3DWriteBlobToFile(code, u"main\\a.bin", 0));
    SHOW("write again", D3DWriteBlobToFile(code, u"main/a.bin", 0));
    SHOW("overwrite", D3DWriteBlobToFile(code, u"main/a.bin", 1));
    SHOW("write to no folder", D3DWriteBlobToFile(code, u"none/a.bin", 1));
    SHOW("read", D3DReadFileToBlob(u"main/a.bin", &out));
    printf("    the same bytes: %d\n", are_equal(out, code));
    SHOW("read no file", D3DReadFileToBlob(u"none.bin", &out));
    SHOW("read no file to nowhere", D3DReadFileToBlob(u"none.bin", NULL));
    SHOW("read a folder", D3DReadFileToBlob(u"main", &out));
    write_file("main/b.hlsl", MATRIX);
    SHOW("compile a file", D3DCompileFromFile(u"main\\b.hlsl", NULL, NULL, "main", "ps_5_0", 0, 0, &out, &messages));
    SHOW("compile no file", D3DCompileFromFile(u"none.hlsl", NULL, NULL, "main", "ps_5_0", 0, 0, &out, &messages));
}

static void parts(ID3DBlob *code, ID3DBlob *legacy)
{
    SHOW("get a missing part", D3DGetBlobPart(BYTES(code), D3D_BLOB_PRIVATE_DATA, 0, &out));
    SHOW("get a part of Direct3D 9", D3DGetInputSignatureBlob(BYTES(legacy), &out));
    SHOW("set private data", D3DSetBlobPart(BYTES(code), D3D_BLOB_PRIVATE_DATA, 0, "mine", 5, &out));
    ID3DBlob *marked = out;
    SHOW("get private data", D3DGetBlobPart(BYTES(marked), D3D_BLOB_PRIVATE_DATA, 0, &out));
    show_line(out, "mine");
    SHOW("strip", D3DStripShader(BYTES(marked), D3DCOMPILER_STRIP_PRIVATE_DATA, &out));
    printf("    the same bytes: %d\n", are_equal(out, code));
    SHOW("strip to nowhere", D3DStripShader(BYTES(code), 0, NULL));

    size_t size = CALL(code, GetBufferSize);
    char *copy = memcpy(calloc(size + 4, 1), BYTES(code));
    SHOW("a buffer that is too long", D3DGetOutputSignatureBlob(copy, size + 4, &out));
    copy[5] ^= 1;
    SHOW("a wrong checksum", D3DGetOutputSignatureBlob(copy, size, &out));
}

static void listings(ID3DBlob *code, ID3DBlob *legacy)
{
    SHOW("list nothing", D3DDisassemble(NULL, 0, 0, NULL, &out));
    SHOW("list junk", D3DDisassemble(TEXT(MATRIX), 0, NULL, &out));
    SHOW("list with an unknown flag", D3DDisassemble(BYTES(code), 0x100, NULL, &out));
    SHOW("list in colour", D3DDisassemble(BYTES(code), D3D_DISASM_ENABLE_COLOR_CODE, NULL, &out));
    printf("    %.29s\n", (char *)CALL(out, GetBufferPointer));

    const UINT flags = D3D_DISASM_INSTRUCTION_ONLY | D3D_DISASM_ENABLE_INSTRUCTION_OFFSET;
    const SIZE_T regions[][2] = {{0, 2}, {9, 2}, {0x20, 100}};
    SIZE_T finish, total, offsets[2] = {0, 0};
    for (int i = 0; i < 3; i++) {
        SHOW("region", D3DDisassembleRegion(BYTES(code), flags, NULL, regions[i][0], regions[i][1], &finish, &out));
        printf("%s    up to %#x\n", (char *)CALL(out, GetBufferPointer), (unsigned)finish);
    }
    SHOW("region past the end", D3DDisassembleRegion(BYTES(code), 0, NULL, 9999, 1, &finish, &out));
    SHOW("region of Direct3D 9", D3DDisassembleRegion(BYTES(legacy), 0, NULL, 0, 1, &finish, &out));
    for (UINT all = 0; all < 2; all++) {
        SHOW("offsets", D3DGetTraceInstructionOffsets(BYTES(code), all, 0, 2, offsets, &total));
        printf("    %#x and %#x of %u\n", (unsigned)offsets[0], (unsigned)offsets[1], (unsigned)total);
    }
}

static void reflection(ID3DBlob *code)
{
    static const IID OLD = {0x0a233719, 0x3960, 0x4578, {0x9d, 0x7c, 0x20, 0x3b, 0x8b, 0x1d, 0x9c, 0xc1}};
    SHOW("reflect as d3dcompiler_43", D3DReflect(BYTES(code), &OLD, (void **)&out));
    const IID *interfaces[] = {&IID_ID3D11ShaderReflection, &IID_ID3D12ShaderReflection};
    for (int first = 0; first < 2; first++) {
        ID3D12ShaderReflection *shader, *other;
        D3D12_SHADER_INPUT_BIND_DESC binding = {.uID = 77};
        D3DReflect(BYTES(code), interfaces[first], (void **)&shader);
        SHOW("query the other version", CALL(shader, QueryInterface, interfaces[!first], (void **)&other));
        CALL(other, GetResourceBindingDesc, 0, &binding);
        printf("    one object: %d, %s has the identifier %u\n", shader == other, binding.Name, binding.uID);
        ID3D12ShaderReflectionType *type = CALL(CALL(shader, GetVariableByName, "m"), GetType);
        ID3D12ShaderReflectionType *none = CALL(CALL(shader, GetVariableByName, "absent"), GetType);
        printf("    one invalid type: %d\n", CALL(type, GetMemberTypeByIndex, 9) == none);
        CALL(other, Release);
        printf("    references left: %u\n", CALL(shader, Release));
    }
}

static HRESULT assemble(const char *source, UINT flags)
{
    const D3D_SHADER_MACRO macros[] = {{"TINT", "c3"}, {NULL, NULL}};
    return D3DAssemble(TEXT(source), "a.asm", macros, &handler, flags, &out, &messages);
}

static void assembly(void)
{
    SHOW("assemble", assemble("ps.1.1 ; it's old\n#include \"code.h\"\nmul_x2 r0.rgb, -r0, TINT\n", 0));
    printf("   ");
    for (size_t i = 0; i < CALL(out, GetBufferSize) / 4; i++)
        printf(" %x", ((unsigned *)CALL(out, GetBufferPointer))[i]);
    puts("");
    const char *unwritten = "vs_1_1\n\nmov oPos, r0\n";
    SHOW("invalid assembly", assemble(unwritten, 0));
    printf("    on line 3: %d\n", !!strstr(CALL(messages, GetBufferPointer), "a.asm(3,"));
    SHOW("without validation", assemble(unwritten, D3DCOMPILE_SKIP_VALIDATION));
    SHOW("two faults", assemble("vs_1_1\nmov r0, r1\nadd oPos, c0, c1\n", 0));
    printf("    on line 3: %d\n", !!strstr(CALL(messages, GetBufferPointer), "a.asm(3,"));
    SHOW("no position", assemble("vs_1_1\nmov oT0, c0\n", 0));
    SHOW("version 1.0", assemble("vs_1_0\nmov oPos, c0\n", 0));
    printf("    warned: %d\n", !!strstr(CALL(messages, GetBufferPointer), "warning X2015"));
    SHOW("a missing register", assemble("ps_2_0\nmov r0, c32\n", D3DCOMPILE_SKIP_VALIDATION));
}

static void compression(ID3DBlob *code, ID3DBlob *legacy)
{
    enum { COUNT = 200 };
    D3D_SHADER_DATA shaders[COUNT];
    for (int i = 0; i < COUNT; i++)
        shaders[i] = i % 2 ? (D3D_SHADER_DATA){BYTES(legacy)} : (D3D_SHADER_DATA){BYTES(code)};
    ID3DBlob *stripped, *expanded[3];
    D3DStripShader(BYTES(code), D3DCOMPILER_STRIP_REFLECTION_DATA, &stripped);
    for (UINT keep = 0; keep < 2; keep++) {
        UINT total, indices[] = {198, 65, COUNT};
        SHOW("compress", D3DCompressShaders(COUNT, shaders, keep, &out));
        ID3DBlob *set = out;
        SHOW("decompress", D3DDecompressShaders(BYTES(set), 3, 0, indices, 0, expanded, &total));
        /* Microsoft's library reverses the chunks of a container, so only the listings are equal. */
        ID3DBlob *wanted, *found;
        D3DDisassemble(BYTES(keep ? code : stripped), 0, NULL, &wanted);
        D3DDisassemble(BYTES(expanded[0]), 0, NULL, &found);
        printf("    of %u: %d, %d, %s\n", total, are_equal(found, wanted), are_equal(expanded[1], legacy),
               state(expanded[2]));
    }
    SHOW("decompress junk", D3DDecompressShaders(TEXT(MATRIX), 1, 0, NULL, 0, &out, NULL));
}

static void secondary_data(void)
{
#define WRITER(uavs, body) "RWBuffer<float> " uavs "; [numthreads(1, 1, 1)] void main() { a[0] = 1; b[0] = 2;" body "}"
    ID3DBlob *model = compiled(WRITER("a, b", ""), "cs_5_0", 0);
    const char *sources[] = {WRITER("b, a", ""), WRITER("x, b, a", "x[0] = 3;")};
    for (int i = 0; i < 2; i++)
        for (UINT flags = 0; flags < 8; flags++) {
            printf("shader %d, flags %u, ", i, flags);
            SHOW("secondary data", D3DCompile2(TEXT(sources[i]), "a", NULL, NULL, "main", "cs_5_0", 0, 0, flags,
                                               BYTES(model), &out, &messages));
            if (out)
                show_listed(out, "// a  ");
        }
}

int main(void)
{
    ID3DBlob *code = compiled(MATRIX, "ps_5_0", 0), *legacy = compiled(LEGACY, "ps_2_0", 0);
    arguments();
    includes();
    files(code);
    parts(code, legacy);
    listings(compiled("float4 main(float4 c : COLOR) : SV_Target { return c; }", "ps_5_0", 0), legacy);
    reflection(code);
    assembly();
    compression(code, legacy);
    secondary_data();
    return 0;
}
