/* Loads one fx_4_0 or fx_4_1 effect with d3d10, applies each pass, and prints what the loader reports. */
#define COBJMACROS
#include <d3d10.h>

#include "read_file.h"

#define CALL(object, method, ...) (object)->lpVtbl->method(object, ##__VA_ARGS__)

static void print_type(ID3D10EffectType *type)
{
    D3D10_EFFECT_TYPE_DESC it;
    CALL(type, GetDesc, &it);
    printf(" %s class %d type %d %ux%u[%u] sizes %u %u %u {", text(it.TypeName), it.Class, it.Type, it.Rows, it.Columns,
           it.Elements, it.PackedSize, it.UnpackedSize, it.Stride);
    for (unsigned i = 0; i < it.Members; ++i) {
        printf(" %s", text(CALL(type, GetMemberName, i)));
        print_type(CALL(type, GetMemberTypeByIndex, i));
    }
    printf(" }");
}

static void print_variable(const char *what, ID3D10EffectVariable *variable)
{
    D3D10_EFFECT_VARIABLE_DESC it;
    const char *string;
    CALL(variable, GetDesc, &it);
    printf("%s %s : %s, flags %x offset %u register %d", what, text(it.Name), text(it.Semantic), it.Flags, it.BufferOffset,
           it.ExplicitBindPoint);
    print_type(CALL(variable, GetType));
    ID3D10EffectStringVariable *as_string = CALL(variable, AsString);
    if (CALL(as_string, IsValid) && SUCCEEDED(CALL(as_string, GetString, &string)))
        printf(" = \"%s\"", text(string));
    putchar('\n');
    for (unsigned i = 0; i < it.Annotations; ++i)
        print_variable("annotation", CALL(variable, GetAnnotationByIndex, i));
}

int main(int count, char **arguments)
{
    ID3D10Device *device;
    ID3D10Effect *effect;
    if (FAILED(D3D10CreateDevice(0, D3D10_DRIVER_TYPE_HARDWARE, 0, 0, D3D10_SDK_VERSION, &device)))
        return fputs("there is no Direct3D 10 device\n", stderr), 2;

    size_t size;
    void *bytes = read_file(arguments[count - 1], &size);
    HRESULT result = D3D10CreateEffectFromMemory(bytes, size, 0, device, 0, &effect);
    if (FAILED(result))
        return printf("refused: %lx\n", result), 1;
    D3D10_EFFECT_DESC whole;
    CALL(effect, GetDesc, &whole);
    for (unsigned i = 0; i < whole.ConstantBuffers; ++i)
        print_variable("buffer", (ID3D10EffectVariable *)CALL(effect, GetConstantBufferByIndex, i));
    for (unsigned i = 0; i < whole.GlobalVariables; ++i)
        print_variable("variable", CALL(effect, GetVariableByIndex, i));
    for (unsigned i = 0; i < whole.Techniques; ++i) {
        ID3D10EffectTechnique *technique = CALL(effect, GetTechniqueByIndex, i);
        D3D10_TECHNIQUE_DESC it;
        CALL(technique, GetDesc, &it);
        printf("technique %s\n", text(it.Name));
        for (unsigned j = 0; j < it.Annotations; ++j)
            print_variable("annotation", CALL(technique, GetAnnotationByIndex, j));
        for (unsigned j = 0; j < it.Passes; ++j) {
            ID3D10EffectPass *pass = CALL(technique, GetPassByIndex, j);
            D3D10_PASS_DESC own;
            CALL(pass, GetDesc, &own);
            printf("pass %s, stencil %x mask %x blend %g, input signature of %u bytes, applies with %lx\n", text(own.Name),
                   own.StencilRef, own.SampleMask, own.BlendFactor[0], (unsigned)own.IAInputSignatureSize, CALL(pass, Apply, 0));
            for (unsigned k = 0; k < own.Annotations; ++k)
                print_variable("annotation", CALL(pass, GetAnnotationByIndex, k));
        }
    }
    return 0;
}
