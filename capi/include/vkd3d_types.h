/* Result codes and macros that the vkd3d-shader interface of hlslc shares with its callers. */
#ifndef HLSLC_VKD3D_TYPES_H
#define HLSLC_VKD3D_TYPES_H

#include <stdarg.h>

/* Ends an enum, so that it is 32 bits wide under every compiler option. */
#define VKD3D_FORCE_32_BIT_ENUM(name) name##_FORCE_32BIT = 0x7fffffff

/* Failures are negative. */
enum vkd3d_result {
    VKD3D_ERROR_MORE_DATA = -8, VKD3D_ERROR_NOT_FOUND, VKD3D_ERROR_KEY_ALREADY_EXISTS, VKD3D_ERROR_NOT_IMPLEMENTED,
    VKD3D_ERROR_INVALID_SHADER, VKD3D_ERROR_INVALID_ARGUMENT, VKD3D_ERROR_OUT_OF_MEMORY, VKD3D_ERROR,
    VKD3D_OK, VKD3D_FALSE,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_RESULT)
};

typedef void (*PFN_vkd3d_log)(const char *format, va_list arguments);

#endif
