/* Loads one fx_2_0 effect with d3dx9, begins each pass, and prints what the loader and the device report. */
#define COBJMACROS
#include <d3dx9.h>

#include "read_file.h"

#define EFFECT(method, ...) effect->lpVtbl->method(effect, ##__VA_ARGS__)

static ID3DXEffect *effect;

static void print_parameter(const char *what, D3DXHANDLE handle)
{
    D3DXPARAMETER_DESC it;
    const char *string;
    EFFECT(GetParameterDesc, handle, &it);
    printf("%s %s : %s, class %d type %d %ux%u[%u] flags %lx bytes %u =", what, text(it.Name), text(it.Semantic), it.Class,
           it.Type, it.Rows, it.Columns, it.Elements, it.Flags, it.Bytes);
    unsigned *words = calloc(1, it.Bytes + 1);
    if (it.Class != D3DXPC_OBJECT && SUCCEEDED(EFFECT(GetValue, handle, words, it.Bytes)))
        for (unsigned i = 0; i < it.Bytes / 4; ++i)
            printf(" %x", words[i]);
    if (it.Type == D3DXPT_STRING && SUCCEEDED(EFFECT(GetString, handle, &string)))
        printf(" \"%s\"", text(string));
    putchar('\n');
    for (unsigned i = 0; i < it.Annotations; ++i)
        print_parameter("annotation", EFFECT(GetAnnotation, handle, i));
    for (unsigned i = 0; !it.Elements && i < it.StructMembers; ++i)
        print_parameter("member", EFFECT(GetParameter, handle, i));
}

static void print_pass(IDirect3DDevice9 *device, D3DXHANDLE handle, unsigned number)
{
    D3DXPASS_DESC it;
    DWORD value;
    EFFECT(GetPassDesc, handle, &it);
    printf("pass %s, shaders %lx %lx\n", text(it.Name), it.pVertexShaderFunction ? *it.pVertexShaderFunction : 0,
           it.pPixelShaderFunction ? *it.pPixelShaderFunction : 0);
    for (unsigned i = 0; i < it.Annotations; ++i)
        print_parameter("annotation", EFFECT(GetAnnotation, handle, i));
    printf("begins with %lx; render states", EFFECT(BeginPass, number));
    for (unsigned state = D3DRS_ZENABLE; state <= D3DRS_BLENDOPALPHA; ++state)
        if (SUCCEEDED(IDirect3DDevice9_GetRenderState(device, state, &value)))
            printf(" %lx", value);
    putchar('\n');
    EFFECT(EndPass);
}

int main(int count, char **arguments)
{
    HWND window = CreateWindowA("static", "", 0, 0, 0, 16, 16, 0, 0, 0, 0);
    D3DPRESENT_PARAMETERS present = {.SwapEffect = D3DSWAPEFFECT_DISCARD, .Windowed = TRUE, .BackBufferWidth = 16, .BackBufferHeight = 16};
    IDirect3D9 *direct3d = Direct3DCreate9(D3D_SDK_VERSION);
    IDirect3DDevice9 *device;
    if (!direct3d || FAILED(IDirect3D9_CreateDevice(direct3d, 0, D3DDEVTYPE_HAL, window, D3DCREATE_MIXED_VERTEXPROCESSING, &present, &device)))
        return fputs("there is no Direct3D 9 device\n", stderr), 2;

    size_t size;
    void *bytes = read_file(arguments[count - 1], &size);
    HRESULT result = D3DXCreateEffect(device, bytes, size, 0, 0, 0, 0, &effect, 0);
    if (FAILED(result))
        return printf("refused: %lx\n", result), 1;
    D3DXEFFECT_DESC whole;
    EFFECT(GetDesc, &whole);
    for (unsigned i = 0; i < whole.Parameters; ++i)
        print_parameter("parameter", EFFECT(GetParameter, 0, i));
    for (unsigned i = 0; i < whole.Techniques; ++i) {
        D3DXHANDLE technique = EFFECT(GetTechnique, i);
        D3DXTECHNIQUE_DESC it;
        EFFECT(GetTechniqueDesc, technique, &it);
        printf("technique %s, validates with %lx\n", text(it.Name), EFFECT(ValidateTechnique, technique));
        for (unsigned j = 0; j < it.Annotations; ++j)
            print_parameter("annotation", EFFECT(GetAnnotation, technique, j));
        EFFECT(SetTechnique, technique);
        EFFECT(Begin, &it.Passes, D3DXFX_DONOTSAVESTATE);
        for (unsigned j = 0; j < it.Passes; ++j)
            print_pass(device, EFFECT(GetPass, technique, j), j);
        EFFECT(End);
    }
    return 0;
}
