/* The shader functions of libvkd3d-utils, under the name that its callers include. */
#ifndef HLSLC_VKD3D_UTILS_H
#define HLSLC_VKD3D_UTILS_H

#include "d3dcompiler.h"
#include "vkd3d_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `version` is that of the d3dcompiler which the caller expects, such as 47. */
HRESULT WINAPI D3DCompile2VKD3D(const void *source, SIZE_T size, const char *name, const D3D_SHADER_MACRO *macros,
                                ID3DInclude *include, const char *entry, const char *profile, UINT flags, UINT flags2,
                                UINT secondary_flags, const void *secondary, SIZE_T secondary_size, ID3DBlob **code,
                                ID3DBlob **messages, unsigned int version);
HRESULT WINAPI D3DPreprocessVKD3D(const void *source, SIZE_T size, const char *name, const D3D_SHADER_MACRO *macros,
                                  ID3DInclude *include, ID3DBlob **text, ID3DBlob **messages, unsigned int version);
HRESULT WINAPI D3DReflectVKD3D(const void *code, SIZE_T size, REFIID wanted, void **out, unsigned int version);

/* The library logs nothing, so the function is never called. */
void vkd3d_utils_set_log_callback(PFN_vkd3d_log callback);

#ifdef __cplusplus
}
#endif
#endif
