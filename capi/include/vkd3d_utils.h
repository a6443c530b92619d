/* The shader functions of libvkd3d-utils, under the name that its callers include. */
#ifndef HLSLC_VKD3D_UTILS_H
#define HLSLC_VKD3D_UTILS_H

#include "d3dcompiler.h"
#include "vkd3d_types.h"

/* The library logs nothing, so the function is never called. */
#ifdef __cplusplus
extern "C"
#endif
void vkd3d_utils_set_log_callback(PFN_vkd3d_log callback);

#endif
