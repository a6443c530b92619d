/* Compiles deep and broken sources on many threads with small stacks, and checks that all agree. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vkd3d_utils.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

#ifdef _WIN32
#define stpcpy(to, text) (strcpy(to, text) + strlen(text))
#endif

enum { THREADS = 6, STACK_BYTES = 64 << 10, STRUCTS = 60 };

/* `depth` times `open`, then `middle`, then as often `close`, as the body of a shader. */
static HRESULT compile_nested(const char *open, const char *middle, const char *close, int depth, ID3DBlob **code)
{
    char *source = malloc(depth * (strlen(open) + strlen(close)) + 200), *end = source;
    end = stpcpy(end, "float4 main(float4 v : COLOR) : SV_Target {");
    for (int i = 0; i < depth; i++)
        end = stpcpy(end, open);
    end = stpcpy(end, middle);
    for (int i = 0; i < depth; i++)
        end = stpcpy(end, close);
    end = stpcpy(end, "; return v; }");
    ID3DBlob *messages;
    HRESULT status = D3DCompile(source, end - source, NULL, NULL, NULL, "main", "ps_5_0", 0, 0, code, &messages);
    CHECK(SUCCEEDED(status) || strstr(ID3D10Blob_GetBufferPointer(messages), "limit"));
    if (messages)
        ID3D10Blob_Release(messages);
    free(source);
    return status;
}

static void reflect_nested_structs(void)
{
    char *source = malloc(STRUCTS * 40 + 200), *end = stpcpy(source, "struct S0 { float x; };");
    for (int i = 1; i <= STRUCTS; i++)
        end += sprintf(end, "struct S%d { S%d x; };", i, i - 1);
    end += sprintf(end, "S%d deep; float4 main() : SV_Target { return (float)deep; }", STRUCTS);
    ID3DBlob *code;
    ID3D11ShaderReflection *shader;
    CHECK(D3DCompile(source, end - source, NULL, NULL, NULL, "main", "ps_5_0", 0, 0, &code, NULL) == S_OK);
    CHECK(D3DReflect(ID3D10Blob_GetBufferPointer(code), ID3D10Blob_GetBufferSize(code), &IID_ID3D11ShaderReflection,
                     (void **)&shader) == S_OK);
    CHECK(shader->lpVtbl->Release(shader) == 0 && ID3D10Blob_Release(code) == 0);
    free(source);
}

static void *work(void *unused)
{
    ID3DBlob *code, *listing;
    CHECK(compile_nested("(", "v", ")", 200000, &code) == E_FAIL && !code);
    CHECK(compile_nested("{", "", "}", 200000, &code) == E_FAIL && !code);
    CHECK(compile_nested("v = sin(", "v", ")", 60, &code) == S_OK);
    CHECK(D3DDisassemble(ID3D10Blob_GetBufferPointer(code), ID3D10Blob_GetBufferSize(code), 0, NULL, &listing) == S_OK);
    ID3D10Blob_Release(code);
    reflect_nested_structs();
    (void)unused;
    return listing;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_attr_t small;
    ID3DBlob *listings[THREADS];
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, STACK_BYTES));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], &small, work, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], (void **)&listings[i]));
    for (int i = THREADS - 1; i >= 0; i--) {
        CHECK(!strcmp(ID3D10Blob_GetBufferPointer(listings[i]), ID3D10Blob_GetBufferPointer(listings[0])));
        CHECK(strstr(ID3D10Blob_GetBufferPointer(listings[i]), "sincos") && ID3D10Blob_Release(listings[i]) == 0);
    }
    return 0;
}
