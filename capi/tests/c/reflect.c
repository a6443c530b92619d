/* Prints every answer of D3DReflect for each binary: reflect FILE...
 *
 * It builds for Windows too, so that the text can be compared with what Microsoft's library gives. */
#include <d3dcompiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "print_reflection.h"

int main(int count, char **arguments)
{
    static char code[1 << 24];
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(arguments[i], "rb");
        if (!file)
            return perror(arguments[i]), 1;
        size_t size = fread(code, 1, sizeof code, file);
        fclose(file);
        for (int version = 11; version <= 12; version++) {
            ID3D12ShaderReflection *shader;
            REFIID wanted = version == 11 ? &IID_ID3D11ShaderReflection : &IID_ID3D12ShaderReflection;
            HRESULT status = D3DReflect(code, size, wanted, (void **)&shader);
            printf("== %s as Direct3D %d: %x\n", arguments[i], version, status);
            if (SUCCEEDED(status)) {
                print_shader(shader, version);
                if (CALL(shader, Release) != 0)
                    return 1;
            }
        }
    }
    return 0;
}
