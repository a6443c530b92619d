/* Prints D3DDisassemble10Effect's listing of a stand-in for an effect that Direct3D 10 has loaded. */
#include <d3dcompiler.h>
#include <stdio.h>
#include <string.h>

/* Every object of the stand-in: its table of methods, its description, and the objects that it leads to. */
typedef struct Object {
    void **methods;
    const void *description;
    size_t size;
    struct Object *type, *children, *variables, *techniques;
} Object;

#define DESCRIBED(...) &(__VA_ARGS__), sizeof(__VA_ARGS__)

typedef struct { BOOL is_child; UINT buffers, shared_buffers, variables, shared_variables, techniques; } Effect;
typedef struct { const char *name, *semantic; UINT flags, annotations, offset, bind_point; } Variable;
typedef struct { const char *name; UINT class, type, elements, members, rows, columns, packed, size, stride; } Type;
typedef struct { const char *name; UINT passes, annotations; } Technique;
typedef struct { const void *signature; BOOL is_inline; const void *code; UINT size; } Shader;

static HRESULT WINAPI describe(Object *self, void *out) { return memcpy(out, self->description, self->size), S_OK; }
static HRESULT WINAPI describe_shader(Object *self, UINT index, void *out) { return describe(self, out); }
static HRESULT WINAPI fail(Object *self, void *out) { return E_FAIL; }
static HRESULT WINAPI null_shader(Object *self, Object **out) { return *out = &self->children[0], S_OK; }
static HRESULT WINAPI pixel_shader(Object *self, Object **out) { return *out = &self->children[1], S_OK; }
static Object *WINAPI type(Object *self) { return self->type; }
static Object *WINAPI child(Object *self, UINT index) { return &self->children[index]; }
static Object *WINAPI variable(Object *self, UINT index) { return &self->variables[index]; }
static Object *WINAPI technique(Object *self, UINT index) { return &self->techniques[index]; }

/* The positions are those of d3d10effect.h. */
static void *EFFECT[] = {[6] = describe, [7] = child, [9] = variable, [12] = technique};
static void *VARIABLE[] = {[1] = type, [2] = describe, [5] = child, [25] = describe_shader};
static void *DESCRIBER[] = {[1] = describe, [4] = child};
static void *PASS[] = {[1] = describe, [2] = null_shader, [3] = fail, [4] = pixel_shader};

int main(void)
{
    const char *source = "float4 main(float4 c : COLOR) : SV_Target { return c; }";
    ID3DBlob *code, *text;
    D3DCompile(source, strlen(source), NULL, NULL, NULL, "main", "ps_4_0", 0, 0, &code, NULL);

    Object vector = {DESCRIBER, DESCRIBED((Type){"float4", D3D_SVC_VECTOR, .elements = 2, .size = 32})};
    Object texture = {DESCRIBER, DESCRIBED((Type){"Texture2D", D3D_SVC_OBJECT})};
    Object cbuffer = {DESCRIBER, DESCRIBED((Type){"cbuffer", D3D_SVC_OBJECT, .members = 1})};
    Object variables[] = {
        {VARIABLE, DESCRIBED((Variable){"tint", "COLOR", .offset = 16}), &vector},
        {VARIABLE, DESCRIBED((Variable){"image"}), &texture},
    };
    Object buffer = {VARIABLE, DESCRIBED((Variable){"Frame"}), &cbuffer, variables};
    Object shaders[] = {
        {VARIABLE, DESCRIBED((Shader){NULL})},
        {VARIABLE, DESCRIBED((Shader){.code = ID3D10Blob_GetBufferPointer(code), ID3D10Blob_GetBufferSize(code)})},
    };
    Object pass = {PASS, DESCRIBED((const char *){"First"}), .children = shaders};
    Object plain = {DESCRIBER, DESCRIBED((Technique){"Plain", 1}), .children = &pass};
    Object effect = {EFFECT, DESCRIBED((Effect){0, 1, 0, 2, 0, 1}), NULL, &buffer, variables, &plain};

    if (D3DDisassemble10Effect((struct ID3D10Effect *)&effect, D3D_DISASM_INSTRUCTION_ONLY, &text) != S_OK)
        return 1;
    fputs(ID3D10Blob_GetBufferPointer(text), stdout);
    return 0;
}
