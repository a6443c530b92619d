/* Prints D3DDisassemble10Effect's listing of a stand-in for an effect that Direct3D 10 has loaded. */
#include <d3dcompiler.h>
#include <stdio.h>
#include <string.h>

/* Every object of the stand-in: its table of methods, its description, its value, and the objects that it leads to. */
typedef struct Object {
    void **methods;
    const void *description;
    size_t size;
    struct Object *type, *children, *annotations, *variables, *techniques;
    const void *value;
    size_t value_size;
} Object;

#define DESCRIBED(...) &(__VA_ARGS__), sizeof(__VA_ARGS__)
#define VALUE(...) .value = &(__VA_ARGS__), .value_size = sizeof(__VA_ARGS__)

enum { POOLED = 1, BOUND = 4 };
enum { INT_TYPE = 2, FLOAT_TYPE, STRING_TYPE, PIXEL_SHADER_TYPE = 15, DEPTH_STENCIL_TYPE = 23, BLEND_TYPE };

typedef struct { BOOL is_child; UINT buffers, shared_buffers, variables, shared_variables, techniques; } Effect;
typedef struct { const char *name, *semantic; UINT flags, annotations, offset, bind_point; } Variable;
typedef struct { const char *name; UINT class, type, elements, members, rows, columns, packed, size, stride; } Type;
typedef struct { const char *name; UINT passes, annotations; } Technique;
typedef struct { const char *name; UINT annotations; void *input; size_t size; UINT stencil, mask; float factor[4]; } Pass;
typedef struct { const void *signature; BOOL is_inline; const void *code; UINT size; } Shader;
typedef struct { UINT depth[4]; unsigned char read_mask, write_mask; UINT faces[8]; } DepthStencil;
typedef struct { BOOL coverage, enable[8]; UINT factors[6]; unsigned char masks[8]; } Blend;

static HRESULT WINAPI describe(Object *self, void *out) { return memcpy(out, self->description, self->size), S_OK; }
static HRESULT WINAPI get(Object *self, void *out) { return memcpy(out, self->value, self->value_size), S_OK; }
static HRESULT WINAPI get_element(Object *self, UINT index, void *out) { return get(self, out); }
static HRESULT WINAPI fail(Object *self, void *out) { return E_FAIL; }
static HRESULT WINAPI null_shader(Object *self, Object **out) { return *out = self->variables, S_OK; }
static HRESULT WINAPI pixel_shader(Object *self, Object **out) { return *out = self->children, S_OK; }
static Object *WINAPI itself(Object *self) { return self; }
static Object *WINAPI type(Object *self) { return self->type; }
static Object *WINAPI child(Object *self, UINT index) { return &self->children[index]; }
static Object *WINAPI annotation(Object *self, UINT index) { return &self->annotations[index]; }
static Object *WINAPI variable(Object *self, UINT index) { return &self->variables[index]; }
static Object *WINAPI technique(Object *self, UINT index) { return &self->techniques[index]; }

/* The positions are those of d3d10effect.h. */
#define COMMON [1] = type, [2] = describe, [3] = annotation, [5] = child, [8] = child
static void *EFFECT[] = {[6] = describe, [7] = child, [9] = variable, [12] = technique};
static void *PLAIN[] = {COMMON};
static void *INTEGER[] = {COMMON, [10] = itself, [30] = get};
static void *VECTOR[] = {COMMON, [11] = itself, [30] = get};
static void *MATRIX[] = {COMMON, [12] = itself, [26] = get};
static void *STRING[] = {COMMON, [13] = itself, [25] = get};
static void *SHADER[] = {COMMON, [18] = itself, [25] = get_element};
static void *BLEND[] = {COMMON, [19] = itself, [26] = get_element};
static void *DEPTH_STENCIL[] = {COMMON, [20] = itself, [26] = get_element};
static void *DESCRIBER[] = {[1] = describe, [2] = annotation, [4] = child};
static void *PASS[] = {[1] = describe, [2] = null_shader, [3] = fail, [4] = pixel_shader, [5] = annotation};

#define TYPE(...) &(Object){DESCRIBER, DESCRIBED((Type){__VA_ARGS__})}

int main(void)
{
    const char *source = "float4 main(float4 c : COLOR) : SV_Target { return c; }";
    ID3DBlob *blob, *text;
    D3DCompile(source, strlen(source), NULL, NULL, NULL, "main", "ps_4_0", 0, 0, &blob, NULL);
    const void *code = ID3D10Blob_GetBufferPointer(blob);
    UINT size = ID3D10Blob_GetBufferSize(blob);

    Object *float2 = TYPE("float2", D3D_SVC_VECTOR, FLOAT_TYPE, .rows = 1, .columns = 2);
    Object elements[] = {
        {VECTOR, .type = float2, VALUE((float[]){1, 0.5})},
        {VECTOR, .type = float2, VALUE((float[]){0, 2})},
    };
    Object notes[] = {
        {STRING, DESCRIBED((Variable){"label"}), TYPE("String", D3D_SVC_OBJECT, STRING_TYPE), VALUE((char *){"Tint"})},
        {INTEGER, DESCRIBED((Variable){"order"}), TYPE("int", D3D_SVC_SCALAR, INT_TYPE, 0, 0, 1, 1), VALUE((int){-3})},
    };
    Object variables[] = {
        {PLAIN, DESCRIBED((Variable){"tint", "COLOR", BOUND, 2, 16}),
         TYPE("float2", D3D_SVC_VECTOR, FLOAT_TYPE, .elements = 2, .size = 24), elements, notes},
        {MATRIX, DESCRIBED((Variable){"turn", .offset = 48}),
         TYPE("float2x3", D3D_SVC_MATRIX_COLUMNS, FLOAT_TYPE, .rows = 2, .columns = 3, .size = 40),
         VALUE((float[16]){1, 2, 3, 0, 4, 5, 6})},
        {BLEND, DESCRIBED((Variable){"add"}), TYPE("BlendState", D3D_SVC_OBJECT, BLEND_TYPE),
         VALUE((Blend){0, {1}, {2, 2, 1, 2, 1, 1}, {7, [7] = 15}})},
        {DEPTH_STENCIL, DESCRIBED((Variable){"masked"}), TYPE("DepthStencilState", D3D_SVC_OBJECT, DEPTH_STENCIL_TYPE),
         VALUE((DepthStencil){{1, 0, 2, 1}, 3, 0xff, {1, 1, 3, 8, 1, 1, 1, 6}})},
        {SHADER, DESCRIBED((Variable){"copy"}), TYPE("PixelShader", D3D_SVC_OBJECT, PIXEL_SHADER_TYPE),
         VALUE((Shader){NULL, 0, code, size})},
        {PLAIN, DESCRIBED((Variable){"image", .flags = POOLED}), TYPE("Texture2D", D3D_SVC_OBJECT)},
    };
    Object buffer = {PLAIN, DESCRIBED((Variable){"Frame", .flags = BOUND, .bind_point = 2}),
                     TYPE("cbuffer", D3D_SVC_OBJECT, .members = 2), variables};
    Object null = {SHADER, VALUE((Shader){NULL})}, unnamed = {SHADER, VALUE((Shader){NULL, 1, code, size})};
    Object passes[] = {
        {PASS, DESCRIBED((Pass){"First", 1}), NULL, &unnamed, notes, &null},
        {PASS, DESCRIBED((Pass){"Second", .stencil = 4, 0xff, {1, 0, 0, 1}}), NULL, &variables[4], NULL, &null},
    };
    Object plain = {DESCRIBER, DESCRIBED((Technique){"Plain", 2, 1}), NULL, passes, &notes[1]};
    Object effect = {EFFECT, DESCRIBED((Effect){1, 1, 0, 5, 1, 1}), NULL, &buffer, NULL, variables, &plain};

    if (D3DDisassemble10Effect((struct ID3D10Effect *)&effect, D3D_DISASM_INSTRUCTION_ONLY, &text) != S_OK)
        return 1;
    fputs(ID3D10Blob_GetBufferPointer(text), stdout);
    return 0;
}
