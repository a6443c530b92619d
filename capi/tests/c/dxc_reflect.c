/* Prints every answer of dxcompiler's reflection for each container: dxc_reflect FILE...
 *
 * It builds for Windows too, so that the text can be compared with what Microsoft's library gives. */
#include <dxcapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "print_reflection.h"

static void print_function(ID3D12FunctionReflection *function)
{
    D3D12_FUNCTION_DESC desc;
    if (FAILED(CALL(function, GetDesc, &desc)))
        exit(1);
    printf("function %s version %x requires %x level %x parameters %d returns %d\n", desc.Name + (*desc.Name == 1),
           desc.Version, (unsigned)desc.RequiredFeatureFlags, desc.MinFeatureLevel, desc.FunctionParameterCount,
           desc.HasReturn);
    for (UINT i = 0; i <= desc.BoundResources; i++) {
        D3D12_SHADER_INPUT_BIND_DESC d = {0}, named = {0};
        HRESULT status = CALL(function, GetResourceBindingDesc, i, &d);
        HRESULT named_status = CALL(function, GetResourceBindingDescByName, text(d.Name), &named);
        printf(" binding %x %s type %u at %d+%u space %d id %u by name %x\n", status, text(d.Name), d.Type, d.BindPoint,
               d.BindCount, d.Space, d.uID, named_status);
    }
    for (UINT i = 0; i <= desc.ConstantBuffers; i++) {
        ID3D12ShaderReflectionConstantBuffer *buffer = CALL(function, GetConstantBufferByIndex, i);
        D3D12_SHADER_BUFFER_DESC d = {0};
        HRESULT status = CALL(buffer, GetDesc, &d);
        printf(" buffer %x %s size %u variables %u found %d\n", status, text(d.Name), d.Size, d.Variables,
               CALL(function, GetConstantBufferByName, text(d.Name)) == buffer);
    }
}

int main(int count, char **arguments)
{
    static char code[1 << 24];
    IDxcUtils *utils;
    if (FAILED(DxcCreateInstance(&CLSID_DxcUtils, &IID_IDxcUtils, (void **)&utils)))
        return 1;
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(arguments[i], "rb");
        if (!file)
            return perror(arguments[i]), 1;
        DxcBuffer container = {code, fread(code, 1, sizeof code, file)};
        fclose(file);
        ID3D12ShaderReflection *shader;
        ID3D12LibraryReflection *library;
        D3D12_LIBRARY_DESC desc;
        printf("== %s\n", arguments[i]);
        if (SUCCEEDED(CALL(utils, CreateReflection, &container, &IID_ID3D12LibraryReflection, (void **)&library))) {
            if (FAILED(CALL(library, GetDesc, &desc)))
                return 1;
            for (UINT k = 0; k < desc.FunctionCount; k++)
                print_function(CALL(library, GetFunctionByIndex, k));
            CALL(library, Release);
        } else if (SUCCEEDED(CALL(utils, CreateReflection, &container, &IID_ID3D12ShaderReflection, (void **)&shader))) {
            print_shader(shader, 12);
            CALL(shader, Release);
        }
    }
    return 0;
}
