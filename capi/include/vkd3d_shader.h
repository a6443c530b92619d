/* The vkd3d-shader 2.1 interface, as hlslc implements it. docs/c-interfaces.md says what is supported.
 *
 * Every function may be called from any thread. Those that give `int` give an enum vkd3d_result. Where there is a
 * `messages` argument it may be null; otherwise it gets null or text for vkd3d_shader_free_messages().
 */
#ifndef HLSLC_VKD3D_SHADER_H
#define HLSLC_VKD3D_SHADER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vkd3d_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Requests ---- */

enum vkd3d_shader_api_version {
    VKD3D_SHADER_API_VERSION_1_0, VKD3D_SHADER_API_VERSION_1_1, VKD3D_SHADER_API_VERSION_1_2,
    VKD3D_SHADER_API_VERSION_1_3, VKD3D_SHADER_API_VERSION_1_4, VKD3D_SHADER_API_VERSION_1_5,
    VKD3D_SHADER_API_VERSION_1_6, VKD3D_SHADER_API_VERSION_1_7, VKD3D_SHADER_API_VERSION_1_8,
    VKD3D_SHADER_API_VERSION_1_9, VKD3D_SHADER_API_VERSION_1_10, VKD3D_SHADER_API_VERSION_1_11,
    VKD3D_SHADER_API_VERSION_1_12, VKD3D_SHADER_API_VERSION_1_13, VKD3D_SHADER_API_VERSION_1_14,
    VKD3D_SHADER_API_VERSION_1_15, VKD3D_SHADER_API_VERSION_1_16, VKD3D_SHADER_API_VERSION_1_17,
    VKD3D_SHADER_API_VERSION_1_18, VKD3D_SHADER_API_VERSION_1_19, VKD3D_SHADER_API_VERSION_2_0,
    VKD3D_SHADER_API_VERSION_2_1, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_API_VERSION)
};
enum vkd3d_shader_source_type {
    VKD3D_SHADER_SOURCE_NONE, VKD3D_SHADER_SOURCE_DXBC_TPF, VKD3D_SHADER_SOURCE_HLSL, VKD3D_SHADER_SOURCE_D3D_BYTECODE,
    VKD3D_SHADER_SOURCE_DXBC_DXIL, VKD3D_SHADER_SOURCE_FX, VKD3D_SHADER_SOURCE_TX,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_SOURCE_TYPE)
};
enum vkd3d_shader_target_type {
    VKD3D_SHADER_TARGET_NONE, VKD3D_SHADER_TARGET_SPIRV_BINARY, VKD3D_SHADER_TARGET_SPIRV_TEXT,
    VKD3D_SHADER_TARGET_D3D_ASM, VKD3D_SHADER_TARGET_D3D_BYTECODE, VKD3D_SHADER_TARGET_DXBC_TPF,
    VKD3D_SHADER_TARGET_GLSL, VKD3D_SHADER_TARGET_FX, VKD3D_SHADER_TARGET_MSL,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_TARGET_TYPE)
};
enum vkd3d_shader_log_level {
    VKD3D_SHADER_LOG_NONE, VKD3D_SHADER_LOG_ERROR, VKD3D_SHADER_LOG_WARNING, VKD3D_SHADER_LOG_INFO,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_LOG_LEVEL)
};

/* A request is a chain of structures. Each starts with its type and a pointer to the next. */
enum vkd3d_shader_structure_type {
    VKD3D_SHADER_STRUCTURE_TYPE_COMPILE_INFO, VKD3D_SHADER_STRUCTURE_TYPE_INTERFACE_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_SCAN_DESCRIPTOR_INFO, VKD3D_SHADER_STRUCTURE_TYPE_SPIRV_DOMAIN_SHADER_TARGET_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_SPIRV_TARGET_INFO, VKD3D_SHADER_STRUCTURE_TYPE_TRANSFORM_FEEDBACK_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_HLSL_SOURCE_INFO, VKD3D_SHADER_STRUCTURE_TYPE_PREPROCESS_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_DESCRIPTOR_OFFSET_INFO, VKD3D_SHADER_STRUCTURE_TYPE_SCAN_SIGNATURE_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_VARYING_MAP_INFO, VKD3D_SHADER_STRUCTURE_TYPE_SCAN_COMBINED_RESOURCE_SAMPLER_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_PARAMETER_INFO, VKD3D_SHADER_STRUCTURE_TYPE_SCAN_HULL_SHADER_TESSELLATION_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_SCAN_THREAD_GROUP_SIZE_INFO, VKD3D_SHADER_STRUCTURE_TYPE_D3DBC_SOURCE_INFO,
    VKD3D_SHADER_STRUCTURE_TYPE_SCAN_DENORMAL_MODE_INFO, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_STRUCTURE_TYPE)
};
#define HLSLC_CHAINED enum vkd3d_shader_structure_type type; const void *next

enum vkd3d_shader_compile_option_name {
    VKD3D_SHADER_COMPILE_OPTION_STRIP_DEBUG = 1, VKD3D_SHADER_COMPILE_OPTION_BUFFER_UAV,
    VKD3D_SHADER_COMPILE_OPTION_FORMATTING, VKD3D_SHADER_COMPILE_OPTION_API_VERSION,
    VKD3D_SHADER_COMPILE_OPTION_TYPED_UAV, VKD3D_SHADER_COMPILE_OPTION_WRITE_TESS_GEOM_POINT_SIZE,
    VKD3D_SHADER_COMPILE_OPTION_PACK_MATRIX_ORDER, VKD3D_SHADER_COMPILE_OPTION_BACKWARD_COMPATIBILITY,
    VKD3D_SHADER_COMPILE_OPTION_FRAGMENT_COORDINATE_ORIGIN, VKD3D_SHADER_COMPILE_OPTION_FEATURE,
    VKD3D_SHADER_COMPILE_OPTION_CHILD_EFFECT, VKD3D_SHADER_COMPILE_OPTION_WARN_IMPLICIT_TRUNCATION,
    VKD3D_SHADER_COMPILE_OPTION_INCLUDE_EMPTY_BUFFERS_IN_EFFECTS, VKD3D_SHADER_COMPILE_OPTION_DENORMAL_MODE_F16,
    VKD3D_SHADER_COMPILE_OPTION_DENORMAL_MODE_F32, VKD3D_SHADER_COMPILE_OPTION_DENORMAL_MODE_F64,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_NAME)
};
enum vkd3d_shader_compile_option_buffer_uav {
    VKD3D_SHADER_COMPILE_OPTION_BUFFER_UAV_STORAGE_TEXEL_BUFFER, VKD3D_SHADER_COMPILE_OPTION_BUFFER_UAV_STORAGE_BUFFER,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_BUFFER_UAV)
};
enum vkd3d_shader_compile_option_typed_uav {
    VKD3D_SHADER_COMPILE_OPTION_TYPED_UAV_READ_FORMAT_R32, VKD3D_SHADER_COMPILE_OPTION_TYPED_UAV_READ_FORMAT_UNKNOWN,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_TYPED_UAV)
};
enum vkd3d_shader_compile_option_formatting_flags {
    VKD3D_SHADER_COMPILE_OPTION_FORMATTING_NONE, VKD3D_SHADER_COMPILE_OPTION_FORMATTING_COLOUR = 1,
    VKD3D_SHADER_COMPILE_OPTION_FORMATTING_INDENT = 2, VKD3D_SHADER_COMPILE_OPTION_FORMATTING_OFFSETS = 4,
    VKD3D_SHADER_COMPILE_OPTION_FORMATTING_HEADER = 8, VKD3D_SHADER_COMPILE_OPTION_FORMATTING_RAW_IDS = 16,
    VKD3D_SHADER_COMPILE_OPTION_FORMATTING_IO_SIGNATURES = 32,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_FORMATTING_FLAGS)
};
enum vkd3d_shader_compile_option_pack_matrix_order {
    VKD3D_SHADER_COMPILE_OPTION_PACK_MATRIX_ROW_MAJOR = 1, VKD3D_SHADER_COMPILE_OPTION_PACK_MATRIX_COLUMN_MAJOR = 2,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_PACK_MATRIX_ORDER)
};
enum vkd3d_shader_compile_option_backward_compatibility {
    VKD3D_SHADER_COMPILE_OPTION_BACKCOMPAT_MAP_SEMANTIC_NAMES = 1,
    VKD3D_SHADER_COMPILE_OPTION_DOUBLE_AS_FLOAT_ALIAS = 2, VKD3D_SHADER_COMPILE_OPTION_CONST_GLOBAL_UNIFORMS = 4,
    VKD3D_SHADER_COMPILE_OPTION_BACKCOMPAT_ALLOW_HALF_GLOBALS = 8,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_BACKWARD_COMPATIBILITY)
};
enum vkd3d_shader_compile_option_fragment_coordinate_origin {
    VKD3D_SHADER_COMPILE_OPTION_FRAGMENT_COORDINATE_ORIGIN_UPPER_LEFT,
    VKD3D_SHADER_COMPILE_OPTION_FRAGMENT_COORDINATE_ORIGIN_LOWER_LEFT,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_FRAGMENT_COORDINATE_ORIGIN)
};
enum vkd3d_shader_compile_option_feature_flags {
    VKD3D_SHADER_COMPILE_OPTION_FEATURE_INT64 = 1, VKD3D_SHADER_COMPILE_OPTION_FEATURE_FLOAT64 = 2,
    VKD3D_SHADER_COMPILE_OPTION_FEATURE_WAVE_OPS = 4,
    VKD3D_SHADER_COMPILE_OPTION_FEATURE_ZERO_INITIALIZE_WORKGROUP_MEMORY = 8,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPILE_OPTION_FEATURE_FLAGS)
};
enum vkd3d_shader_denormal_mode {
    VKD3D_SHADER_DENORMAL_MODE_ANY, VKD3D_SHADER_DENORMAL_MODE_PRESERVE, VKD3D_SHADER_DENORMAL_MODE_FLUSH_TO_ZERO,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_DENORMAL_MODE)
};

struct vkd3d_shader_code { const void *code; size_t size; };
struct vkd3d_shader_compile_option { enum vkd3d_shader_compile_option_name name; unsigned value; };

/* The head of every chain. */
struct vkd3d_shader_compile_info {
    HLSLC_CHAINED;
    struct vkd3d_shader_code source;
    enum vkd3d_shader_source_type source_type;
    enum vkd3d_shader_target_type target_type;
    const struct vkd3d_shader_compile_option *options;
    unsigned option_count;
    enum vkd3d_shader_log_level log_level;
    const char *source_name;
};

/* ---- Sources ---- */

struct vkd3d_shader_macro { const char *name, *value; };

/* `parent_data` is the code of the file with the directive, or null for the main file. */
typedef int (*PFN_vkd3d_shader_open_include)(const char *filename, bool local, const char *parent_data, void *context,
                                             struct vkd3d_shader_code *out);
typedef void (*PFN_vkd3d_shader_close_include)(const struct vkd3d_shader_code *code, void *context);

/* Without the two functions, includes come from the file system. */
struct vkd3d_shader_preprocess_info {
    HLSLC_CHAINED;
    const struct vkd3d_shader_macro *macros;
    unsigned macro_count;
    PFN_vkd3d_shader_open_include pfn_open_include;
    PFN_vkd3d_shader_close_include pfn_close_include;
    void *include_context;
};

/* Needed for HLSL. The entry point defaults to "main". */
struct vkd3d_shader_hlsl_source_info {
    HLSLC_CHAINED;
    const char *entry_point;
    struct vkd3d_shader_code secondary_code;
    const char *profile;
};

enum vkd3d_shader_resource_type {
    VKD3D_SHADER_RESOURCE_NONE, VKD3D_SHADER_RESOURCE_BUFFER, VKD3D_SHADER_RESOURCE_TEXTURE_1D,
    VKD3D_SHADER_RESOURCE_TEXTURE_2D, VKD3D_SHADER_RESOURCE_TEXTURE_2DMS, VKD3D_SHADER_RESOURCE_TEXTURE_3D,
    VKD3D_SHADER_RESOURCE_TEXTURE_CUBE, VKD3D_SHADER_RESOURCE_TEXTURE_1DARRAY, VKD3D_SHADER_RESOURCE_TEXTURE_2DARRAY,
    VKD3D_SHADER_RESOURCE_TEXTURE_2DMSARRAY, VKD3D_SHADER_RESOURCE_TEXTURE_CUBEARRAY,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_RESOURCE_TYPE)
};

/* What Direct3D 9 bytecode leaves to the bound textures. */
struct vkd3d_shader_d3dbc_source_info {
    HLSLC_CHAINED;
    enum vkd3d_shader_resource_type texture_dimensions[6];
    uint32_t shadow_samplers;
};

/* ---- From registers to Vulkan's descriptors ---- */

enum vkd3d_shader_descriptor_type {
    VKD3D_SHADER_DESCRIPTOR_TYPE_SRV, VKD3D_SHADER_DESCRIPTOR_TYPE_UAV, VKD3D_SHADER_DESCRIPTOR_TYPE_CBV,
    VKD3D_SHADER_DESCRIPTOR_TYPE_SAMPLER, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_DESCRIPTOR_TYPE)
};
enum vkd3d_shader_visibility {
    VKD3D_SHADER_VISIBILITY_ALL, VKD3D_SHADER_VISIBILITY_VERTEX, VKD3D_SHADER_VISIBILITY_HULL,
    VKD3D_SHADER_VISIBILITY_DOMAIN, VKD3D_SHADER_VISIBILITY_GEOMETRY, VKD3D_SHADER_VISIBILITY_PIXEL,
    VKD3D_SHADER_VISIBILITY_COMPUTE = 1000000000, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_VISIBILITY)
};
enum vkd3d_shader_binding_flag {
    VKD3D_SHADER_BINDING_FLAG_BUFFER = 1, VKD3D_SHADER_BINDING_FLAG_IMAGE = 2,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_BINDING_FLAG)
};
/* The constant buffers that stand for Direct3D 9's c, i and b registers. */
enum vkd3d_shader_d3dbc_constant_register {
    VKD3D_SHADER_D3DBC_FLOAT_CONSTANT_REGISTER, VKD3D_SHADER_D3DBC_INT_CONSTANT_REGISTER,
    VKD3D_SHADER_D3DBC_BOOL_CONSTANT_REGISTER, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_D3DBC_CONSTANT_REGISTER)
};

/* The sampler of a texture that is only loaded from. */
#define VKD3D_SHADER_DUMMY_SAMPLER_INDEX ~0u

struct vkd3d_shader_descriptor_binding { unsigned set, binding, count; };

struct vkd3d_shader_resource_binding {
    enum vkd3d_shader_descriptor_type type;
    unsigned register_space, register_index;
    enum vkd3d_shader_visibility shader_visibility;
    unsigned flags;
    struct vkd3d_shader_descriptor_binding binding;
};

struct vkd3d_shader_combined_resource_sampler {
    unsigned resource_space, resource_index, sampler_space, sampler_index;
    enum vkd3d_shader_visibility shader_visibility;
    unsigned flags;
    struct vkd3d_shader_descriptor_binding binding;
};

struct vkd3d_shader_uav_counter_binding {
    unsigned register_space, register_index;
    enum vkd3d_shader_visibility shader_visibility;
    struct vkd3d_shader_descriptor_binding binding;
    unsigned offset;
};

struct vkd3d_shader_push_constant_buffer {
    unsigned register_space, register_index;
    enum vkd3d_shader_visibility shader_visibility;
    unsigned offset, size;
};

/* Without it, descriptors take the bindings of set 0 in the order in which a scan lists them. */
struct vkd3d_shader_interface_info {
    HLSLC_CHAINED;
    const struct vkd3d_shader_resource_binding *bindings;
    unsigned binding_count;
    const struct vkd3d_shader_push_constant_buffer *push_constant_buffers;
    unsigned push_constant_buffer_count;
    const struct vkd3d_shader_combined_resource_sampler *combined_samplers;
    unsigned combined_sampler_count;
    const struct vkd3d_shader_uav_counter_binding *uav_counters;
    unsigned uav_counter_count;
};

struct vkd3d_shader_descriptor_offset { unsigned static_offset, dynamic_offset_index; };

struct vkd3d_shader_descriptor_offset_info {
    HLSLC_CHAINED;
    unsigned descriptor_table_offset, descriptor_table_count;
    const struct vkd3d_shader_descriptor_offset *binding_offsets, *uav_counter_offsets;
};

/* ---- Pipeline state that is built into the shader ---- */

enum vkd3d_shader_parameter_name {
    VKD3D_SHADER_PARAMETER_NAME_UNKNOWN, VKD3D_SHADER_PARAMETER_NAME_RASTERIZER_SAMPLE_COUNT,
    VKD3D_SHADER_PARAMETER_NAME_ALPHA_TEST_FUNC, VKD3D_SHADER_PARAMETER_NAME_ALPHA_TEST_REF,
    VKD3D_SHADER_PARAMETER_NAME_FLAT_INTERPOLATION, VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_MASK,
    VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_0, VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_1,
    VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_2, VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_3,
    VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_4, VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_5,
    VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_6, VKD3D_SHADER_PARAMETER_NAME_CLIP_PLANE_7,
    VKD3D_SHADER_PARAMETER_NAME_POINT_SIZE, VKD3D_SHADER_PARAMETER_NAME_POINT_SIZE_MIN,
    VKD3D_SHADER_PARAMETER_NAME_POINT_SIZE_MAX, VKD3D_SHADER_PARAMETER_NAME_POINT_SPRITE,
    VKD3D_SHADER_PARAMETER_NAME_FOG_FRAGMENT_MODE, VKD3D_SHADER_PARAMETER_NAME_FOG_COLOUR,
    VKD3D_SHADER_PARAMETER_NAME_FOG_END, VKD3D_SHADER_PARAMETER_NAME_FOG_SCALE, VKD3D_SHADER_PARAMETER_NAME_FOG_SOURCE,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_MATRIX_0, VKD3D_SHADER_PARAMETER_NAME_BUMP_MATRIX_1,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_MATRIX_2, VKD3D_SHADER_PARAMETER_NAME_BUMP_MATRIX_3,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_MATRIX_4, VKD3D_SHADER_PARAMETER_NAME_BUMP_MATRIX_5,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_SCALE_0, VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_SCALE_1,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_SCALE_2, VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_SCALE_3,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_SCALE_4, VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_SCALE_5,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_OFFSET_0, VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_OFFSET_1,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_OFFSET_2, VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_OFFSET_3,
    VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_OFFSET_4, VKD3D_SHADER_PARAMETER_NAME_BUMP_LUMINANCE_OFFSET_5,
    VKD3D_SHADER_PARAMETER_NAME_PROJECTED_TEXTURE_MASK, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_PARAMETER_NAME)
};
enum vkd3d_shader_parameter_type {
    VKD3D_SHADER_PARAMETER_TYPE_UNKNOWN, VKD3D_SHADER_PARAMETER_TYPE_IMMEDIATE_CONSTANT,
    VKD3D_SHADER_PARAMETER_TYPE_SPECIALIZATION_CONSTANT, VKD3D_SHADER_PARAMETER_TYPE_BUFFER,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_PARAMETER_TYPE)
};
enum vkd3d_shader_parameter_data_type {
    VKD3D_SHADER_PARAMETER_DATA_TYPE_UNKNOWN, VKD3D_SHADER_PARAMETER_DATA_TYPE_UINT32,
    VKD3D_SHADER_PARAMETER_DATA_TYPE_FLOAT32, VKD3D_SHADER_PARAMETER_DATA_TYPE_FLOAT32_VEC4,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_PARAMETER_DATA_TYPE)
};
enum vkd3d_shader_comparison_func {
    VKD3D_SHADER_COMPARISON_FUNC_NEVER = 1, VKD3D_SHADER_COMPARISON_FUNC_LESS, VKD3D_SHADER_COMPARISON_FUNC_EQUAL,
    VKD3D_SHADER_COMPARISON_FUNC_LESS_EQUAL, VKD3D_SHADER_COMPARISON_FUNC_GREATER,
    VKD3D_SHADER_COMPARISON_FUNC_NOT_EQUAL, VKD3D_SHADER_COMPARISON_FUNC_GREATER_EQUAL,
    VKD3D_SHADER_COMPARISON_FUNC_ALWAYS, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPARISON_FUNC)
};
/* For a fog coordinate c, the pixel keeps a share of 1, 2^-(scale c), 2^-((scale c)^2) or (end - c) scale. */
enum vkd3d_shader_fog_fragment_mode {
    VKD3D_SHADER_FOG_FRAGMENT_NONE, VKD3D_SHADER_FOG_FRAGMENT_EXP, VKD3D_SHADER_FOG_FRAGMENT_EXP2,
    VKD3D_SHADER_FOG_FRAGMENT_LINEAR, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_FOG_FRAGMENT_MODE)
};
enum vkd3d_shader_fog_source {
    VKD3D_SHADER_FOG_SOURCE_FOG, VKD3D_SHADER_FOG_SOURCE_FOG_OR_SPECULAR_W, VKD3D_SHADER_FOG_SOURCE_Z,
    VKD3D_SHADER_FOG_SOURCE_W, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_FOG_SOURCE)
};

struct vkd3d_shader_parameter_immediate_constant { union { uint32_t u32; float f32; } u; };
struct vkd3d_shader_parameter_immediate_constant1 {
    union { uint32_t u32; float f32, f32_vec4[4]; void *alignment; } u;
};
struct vkd3d_shader_parameter_specialization_constant { uint32_t id; };
struct vkd3d_shader_parameter_buffer { unsigned set, binding; uint32_t offset; };

struct vkd3d_shader_parameter {
    enum vkd3d_shader_parameter_name name;
    enum vkd3d_shader_parameter_type type;
    enum vkd3d_shader_parameter_data_type data_type;
    union {
        struct vkd3d_shader_parameter_immediate_constant immediate_constant;
        struct vkd3d_shader_parameter_specialization_constant specialization_constant;
    } u;
};

struct vkd3d_shader_parameter1 {
    enum vkd3d_shader_parameter_name name;
    enum vkd3d_shader_parameter_type type;
    enum vkd3d_shader_parameter_data_type data_type;
    union {
        struct vkd3d_shader_parameter_immediate_constant1 immediate_constant;
        struct vkd3d_shader_parameter_specialization_constant specialization_constant;
        struct vkd3d_shader_parameter_buffer buffer;
    } u;
};

/* Takes the place of the parameters in struct vkd3d_shader_spirv_target_info. */
struct vkd3d_shader_parameter_info {
    HLSLC_CHAINED;
    const struct vkd3d_shader_parameter1 *parameters;
    unsigned parameter_count;
};

/* ---- SPIR-V ---- */

enum vkd3d_shader_spirv_environment {
    VKD3D_SHADER_SPIRV_ENVIRONMENT_NONE, VKD3D_SHADER_SPIRV_ENVIRONMENT_OPENGL_4_5,
    VKD3D_SHADER_SPIRV_ENVIRONMENT_VULKAN_1_0, VKD3D_SHADER_SPIRV_ENVIRONMENT_VULKAN_1_1,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_SPIRV_ENVIRONMENT)
};
enum vkd3d_shader_spirv_extension {
    VKD3D_SHADER_SPIRV_EXTENSION_NONE, VKD3D_SHADER_SPIRV_EXTENSION_EXT_DEMOTE_TO_HELPER_INVOCATION,
    VKD3D_SHADER_SPIRV_EXTENSION_EXT_DESCRIPTOR_INDEXING, VKD3D_SHADER_SPIRV_EXTENSION_EXT_STENCIL_EXPORT,
    VKD3D_SHADER_SPIRV_EXTENSION_EXT_VIEWPORT_INDEX_LAYER, VKD3D_SHADER_SPIRV_EXTENSION_EXT_FRAGMENT_SHADER_INTERLOCK,
    VKD3D_SHADER_SPIRV_EXTENSION_KHR_FLOAT_CONTROLS, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_SPIRV_EXTENSION)
};
enum vkd3d_shader_tessellator_output_primitive {
    VKD3D_SHADER_TESSELLATOR_OUTPUT_POINT = 1, VKD3D_SHADER_TESSELLATOR_OUTPUT_LINE,
    VKD3D_SHADER_TESSELLATOR_OUTPUT_TRIANGLE_CW, VKD3D_SHADER_TESSELLATOR_OUTPUT_TRIANGLE_CCW,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_TESSELLATOR_OUTPUT_PRIMITIVE)
};
enum vkd3d_shader_tessellator_partitioning {
    VKD3D_SHADER_TESSELLATOR_PARTITIONING_INTEGER = 1, VKD3D_SHADER_TESSELLATOR_PARTITIONING_POW2,
    VKD3D_SHADER_TESSELLATOR_PARTITIONING_FRACTIONAL_ODD, VKD3D_SHADER_TESSELLATOR_PARTITIONING_FRACTIONAL_EVEN,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_TESSELLATOR_PARTITIONING)
};
enum vkd3d_shader_swizzle_component {
    VKD3D_SHADER_SWIZZLE_X, VKD3D_SHADER_SWIZZLE_Y, VKD3D_SHADER_SWIZZLE_Z, VKD3D_SHADER_SWIZZLE_W,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_SWIZZLE_COMPONENT)
};

/* A swizzle has one byte for each component. */
#define VKD3D_SHADER_SWIZZLE_MASK 0xffu
#define VKD3D_SHADER_SWIZZLE_SHIFT(component) (8u * (component))
#define HLSLC_FOUR_BYTES(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)
#define VKD3D_SHADER_SWIZZLE(a, b, c, d) \
    HLSLC_FOUR_BYTES(VKD3D_SHADER_SWIZZLE_##a, VKD3D_SHADER_SWIZZLE_##b, VKD3D_SHADER_SWIZZLE_##c, VKD3D_SHADER_SWIZZLE_##d)
#define VKD3D_SHADER_NO_SWIZZLE 0x03020100u
#define vkd3d_shader_create_swizzle HLSLC_FOUR_BYTES

struct vkd3d_shader_spirv_target_info {
    HLSLC_CHAINED;
    const char *entry_point;
    enum vkd3d_shader_spirv_environment environment;
    const enum vkd3d_shader_spirv_extension *extensions;
    unsigned extension_count;
    const struct vkd3d_shader_parameter *parameters;
    unsigned parameter_count;
    bool dual_source_blending;
    const unsigned *output_swizzles;
    unsigned output_swizzle_count;
};

struct vkd3d_shader_spirv_domain_shader_target_info {
    HLSLC_CHAINED;
    enum vkd3d_shader_tessellator_output_primitive output_primitive;
    enum vkd3d_shader_tessellator_partitioning partitioning;
};

struct vkd3d_shader_transform_feedback_element {
    unsigned stream_index;
    const char *semantic_name;
    unsigned semantic_index;
    uint8_t component_index, component_count, output_slot;
};

struct vkd3d_shader_transform_feedback_info {
    HLSLC_CHAINED;
    const struct vkd3d_shader_transform_feedback_element *elements;
    unsigned element_count;
    const unsigned *buffer_strides;
    unsigned buffer_stride_count;
};

/* One input of the next stage. An index past the output signature means that this stage does not write it. */
struct vkd3d_shader_varying_map { unsigned output_signature_index, input_register_index, input_mask; };

struct vkd3d_shader_varying_map_info {
    HLSLC_CHAINED;
    const struct vkd3d_shader_varying_map *varying_map;
    unsigned varying_count;
};

/* ---- Scans: a scan or a compile fills in each of these that is in its chain ---- */

enum vkd3d_shader_resource_data_type {
    VKD3D_SHADER_RESOURCE_DATA_NONE, VKD3D_SHADER_RESOURCE_DATA_UNORM, VKD3D_SHADER_RESOURCE_DATA_SNORM,
    VKD3D_SHADER_RESOURCE_DATA_INT, VKD3D_SHADER_RESOURCE_DATA_UINT, VKD3D_SHADER_RESOURCE_DATA_FLOAT,
    VKD3D_SHADER_RESOURCE_DATA_MIXED, VKD3D_SHADER_RESOURCE_DATA_DOUBLE, VKD3D_SHADER_RESOURCE_DATA_CONTINUED,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_RESOURCE_DATA_TYPE)
};
enum vkd3d_shader_descriptor_info_flag {
    VKD3D_SHADER_DESCRIPTOR_INFO_FLAG_UAV_COUNTER = 1, VKD3D_SHADER_DESCRIPTOR_INFO_FLAG_UAV_READ = 2,
    VKD3D_SHADER_DESCRIPTOR_INFO_FLAG_SAMPLER_COMPARISON_MODE = 4, VKD3D_SHADER_DESCRIPTOR_INFO_FLAG_UAV_ATOMICS = 8,
    VKD3D_SHADER_DESCRIPTOR_INFO_FLAG_RAW_BUFFER = 16, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_DESCRIPTOR_INFO_FLAG)
};
enum vkd3d_shader_component_type {
    VKD3D_SHADER_COMPONENT_VOID, VKD3D_SHADER_COMPONENT_UINT, VKD3D_SHADER_COMPONENT_INT, VKD3D_SHADER_COMPONENT_FLOAT,
    VKD3D_SHADER_COMPONENT_BOOL, VKD3D_SHADER_COMPONENT_DOUBLE, VKD3D_SHADER_COMPONENT_UINT64,
    VKD3D_SHADER_COMPONENT_INT64, VKD3D_SHADER_COMPONENT_FLOAT16, VKD3D_SHADER_COMPONENT_UINT16,
    VKD3D_SHADER_COMPONENT_INT16, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_COMPONENT_TYPE)
};
enum vkd3d_shader_minimum_precision {
    VKD3D_SHADER_MINIMUM_PRECISION_NONE, VKD3D_SHADER_MINIMUM_PRECISION_FLOAT_16,
    VKD3D_SHADER_MINIMUM_PRECISION_FIXED_8_2, VKD3D_SHADER_MINIMUM_PRECISION_INT_16 = 4,
    VKD3D_SHADER_MINIMUM_PRECISION_UINT_16, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_MINIMUM_PRECISION)
};
enum vkd3d_shader_sysval_semantic {
    VKD3D_SHADER_SV_NONE, VKD3D_SHADER_SV_POSITION, VKD3D_SHADER_SV_CLIP_DISTANCE, VKD3D_SHADER_SV_CULL_DISTANCE,
    VKD3D_SHADER_SV_RENDER_TARGET_ARRAY_INDEX, VKD3D_SHADER_SV_VIEWPORT_ARRAY_INDEX, VKD3D_SHADER_SV_VERTEX_ID,
    VKD3D_SHADER_SV_PRIMITIVE_ID, VKD3D_SHADER_SV_INSTANCE_ID, VKD3D_SHADER_SV_IS_FRONT_FACE,
    VKD3D_SHADER_SV_SAMPLE_INDEX, VKD3D_SHADER_SV_TESS_FACTOR_QUADEDGE, VKD3D_SHADER_SV_TESS_FACTOR_QUADINT,
    VKD3D_SHADER_SV_TESS_FACTOR_TRIEDGE, VKD3D_SHADER_SV_TESS_FACTOR_TRIINT, VKD3D_SHADER_SV_TESS_FACTOR_LINEDET,
    VKD3D_SHADER_SV_TESS_FACTOR_LINEDEN, VKD3D_SHADER_SV_TARGET = 64, VKD3D_SHADER_SV_DEPTH, VKD3D_SHADER_SV_COVERAGE,
    VKD3D_SHADER_SV_DEPTH_GREATER_EQUAL, VKD3D_SHADER_SV_DEPTH_LESS_EQUAL, VKD3D_SHADER_SV_STENCIL_REF,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_SYSVAL_SEMANTIC)
};

struct vkd3d_shader_descriptor_info {
    enum vkd3d_shader_descriptor_type type;
    unsigned register_space, register_index;
    enum vkd3d_shader_resource_type resource_type;
    enum vkd3d_shader_resource_data_type resource_data_type;
    unsigned flags;
    unsigned count; /* ~0u if unbounded */
};

struct vkd3d_shader_scan_descriptor_info {
    HLSLC_CHAINED;
    struct vkd3d_shader_descriptor_info *descriptors;
    unsigned descriptor_count;
};

struct vkd3d_shader_combined_resource_sampler_info { unsigned resource_space, resource_index, sampler_space, sampler_index; };

struct vkd3d_shader_scan_combined_resource_sampler_info {
    HLSLC_CHAINED;
    struct vkd3d_shader_combined_resource_sampler_info *combined_samplers;
    unsigned combined_sampler_count;
};

struct vkd3d_shader_signature_element {
    const char *semantic_name;
    unsigned semantic_index, stream_index;
    enum vkd3d_shader_sysval_semantic sysval_semantic;
    enum vkd3d_shader_component_type component_type;
    unsigned register_index, mask;
    unsigned used_mask; /* what is read of an input, or written of an output */
    enum vkd3d_shader_minimum_precision min_precision;
};

struct vkd3d_shader_signature { struct vkd3d_shader_signature_element *elements; unsigned element_count; };

struct vkd3d_shader_scan_signature_info { HLSLC_CHAINED; struct vkd3d_shader_signature input, output, patch_constant; };
struct vkd3d_shader_scan_thread_group_size_info { HLSLC_CHAINED; unsigned x, y, z; };

struct vkd3d_shader_scan_hull_shader_tessellation_info {
    HLSLC_CHAINED;
    enum vkd3d_shader_tessellator_output_primitive output_primitive;
    enum vkd3d_shader_tessellator_partitioning partitioning;
};

struct vkd3d_shader_scan_denormal_mode_info {
    HLSLC_CHAINED;
    enum vkd3d_shader_denormal_mode f16_denormal_mode, f32_denormal_mode, f64_denormal_mode;
};

/* ---- Containers ---- */

enum vkd3d_shader_parse_dxbc_flags {
    VKD3D_SHADER_PARSE_DXBC_IGNORE_CHECKSUM = 1, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_PARSE_DXBC_FLAGS)
};

struct vkd3d_shader_dxbc_section_desc { uint32_t tag; struct vkd3d_shader_code data; };

/* The sections point into the bytes that were parsed. */
struct vkd3d_shader_dxbc_desc {
    uint32_t tag, checksum[4];
    unsigned version;
    size_t size, section_count;
    struct vkd3d_shader_dxbc_section_desc *sections;
};

/* ---- Root signatures, with the numbers and layouts of Direct3D 12. Names that end in 1 are of version 1.1 ---- */

enum vkd3d_shader_root_signature_version {
    VKD3D_SHADER_ROOT_SIGNATURE_VERSION_1_0 = 1, VKD3D_SHADER_ROOT_SIGNATURE_VERSION_1_1,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_ROOT_SIGNATURE_VERSION)
};
enum vkd3d_shader_root_parameter_type {
    VKD3D_SHADER_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE, VKD3D_SHADER_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS,
    VKD3D_SHADER_ROOT_PARAMETER_TYPE_CBV, VKD3D_SHADER_ROOT_PARAMETER_TYPE_SRV, VKD3D_SHADER_ROOT_PARAMETER_TYPE_UAV,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_ROOT_PARAMETER_TYPE)
};
enum vkd3d_shader_root_signature_flags {
    VKD3D_SHADER_ROOT_SIGNATURE_FLAG_NONE, VKD3D_SHADER_ROOT_SIGNATURE_FLAG_ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT = 1,
    VKD3D_SHADER_ROOT_SIGNATURE_FLAG_DENY_VERTEX_SHADER_ROOT_ACCESS = 2,
    VKD3D_SHADER_ROOT_SIGNATURE_FLAG_DENY_HULL_SHADER_ROOT_ACCESS = 4,
    VKD3D_SHADER_ROOT_SIGNATURE_FLAG_DENY_DOMAIN_SHADER_ROOT_ACCESS = 8,
    VKD3D_SHADER_ROOT_SIGNATURE_FLAG_DENY_GEOMETRY_SHADER_ROOT_ACCESS = 16,
    VKD3D_SHADER_ROOT_SIGNATURE_FLAG_DENY_PIXEL_SHADER_ROOT_ACCESS = 32,
    VKD3D_SHADER_ROOT_SIGNATURE_FLAG_ALLOW_STREAM_OUTPUT = 64,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_ROOT_SIGNATURE_FLAGS)
};
enum vkd3d_shader_root_descriptor_flags {
    VKD3D_SHADER_ROOT_DESCRIPTOR_FLAG_NONE, VKD3D_SHADER_ROOT_DESCRIPTOR_FLAG_DATA_VOLATILE = 2,
    VKD3D_SHADER_ROOT_DESCRIPTOR_FLAG_DATA_STATIC_WHILE_SET_AT_EXECUTE = 4,
    VKD3D_SHADER_ROOT_DESCRIPTOR_FLAG_DATA_STATIC = 8, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_ROOT_DESCRIPTOR_FLAGS)
};
enum vkd3d_shader_descriptor_range_flags {
    VKD3D_SHADER_DESCRIPTOR_RANGE_FLAG_NONE, VKD3D_SHADER_DESCRIPTOR_RANGE_FLAG_DESCRIPTORS_VOLATILE = 1,
    VKD3D_SHADER_DESCRIPTOR_RANGE_FLAG_DATA_VOLATILE = 2,
    VKD3D_SHADER_DESCRIPTOR_RANGE_FLAG_DATA_STATIC_WHILE_SET_AT_EXECUTE = 4,
    VKD3D_SHADER_DESCRIPTOR_RANGE_FLAG_DATA_STATIC = 8,
    VKD3D_SHADER_DESCRIPTOR_RANGE_FLAG_DESCRIPTORS_STATIC_KEEPING_BUFFER_BOUNDS_CHECKS = 0x10000,
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_DESCRIPTOR_RANGE_FLAGS)
};
enum vkd3d_shader_texture_address_mode {
    VKD3D_SHADER_TEXTURE_ADDRESS_MODE_WRAP = 1, VKD3D_SHADER_TEXTURE_ADDRESS_MODE_MIRROR,
    VKD3D_SHADER_TEXTURE_ADDRESS_MODE_CLAMP, VKD3D_SHADER_TEXTURE_ADDRESS_MODE_BORDER,
    VKD3D_SHADER_TEXTURE_ADDRESS_MODE_MIRROR_ONCE, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_TEXTURE_ADDRESS_MODE)
};
enum vkd3d_shader_static_border_colour {
    VKD3D_SHADER_STATIC_BORDER_COLOUR_TRANSPARENT_BLACK, VKD3D_SHADER_STATIC_BORDER_COLOUR_OPAQUE_BLACK,
    VKD3D_SHADER_STATIC_BORDER_COLOUR_OPAQUE_WHITE, VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_STATIC_BORDER_COLOUR)
};

/* The nine filters of one kind of reduction. */
#define HLSLC_FILTERS(name, base) \
    name##MIN_MAG_MIP_POINT = base, name##MIN_MAG_POINT_MIP_LINEAR = base + 1, \
    name##MIN_POINT_MAG_LINEAR_MIP_POINT = base + 4, name##MIN_POINT_MAG_MIP_LINEAR = base + 5, \
    name##MIN_LINEAR_MAG_MIP_POINT = base + 16, name##MIN_LINEAR_MAG_POINT_MIP_LINEAR = base + 17, \
    name##MIN_MAG_LINEAR_MIP_POINT = base + 20, name##MIN_MAG_MIP_LINEAR = base + 21, name##ANISOTROPIC = base + 85
enum vkd3d_shader_filter {
    HLSLC_FILTERS(VKD3D_SHADER_FILTER_, 0), HLSLC_FILTERS(VKD3D_SHADER_FILTER_COMPARISON_, 128),
    HLSLC_FILTERS(VKD3D_SHADER_FILTER_MINIMUM_, 256), HLSLC_FILTERS(VKD3D_SHADER_FILTER_MAXIMUM_, 384),
    VKD3D_FORCE_32_BIT_ENUM(VKD3D_SHADER_FILTER)
};

struct vkd3d_shader_static_sampler_desc {
    enum vkd3d_shader_filter filter;
    enum vkd3d_shader_texture_address_mode address_u, address_v, address_w;
    float mip_lod_bias;
    unsigned max_anisotropy;
    enum vkd3d_shader_comparison_func comparison_func;
    enum vkd3d_shader_static_border_colour border_colour;
    float min_lod, max_lod;
    unsigned shader_register, register_space;
    enum vkd3d_shader_visibility shader_visibility;
};

struct vkd3d_shader_root_constants { unsigned shader_register, register_space, value_count; };
struct vkd3d_shader_root_descriptor { unsigned shader_register, register_space; };
struct vkd3d_shader_root_descriptor1 {
    unsigned shader_register, register_space;
    enum vkd3d_shader_root_descriptor_flags flags;
};

struct vkd3d_shader_descriptor_range {
    enum vkd3d_shader_descriptor_type range_type;
    unsigned descriptor_count, base_shader_register, register_space, descriptor_table_offset;
};

struct vkd3d_shader_descriptor_range1 {
    enum vkd3d_shader_descriptor_type range_type;
    unsigned descriptor_count, base_shader_register, register_space;
    enum vkd3d_shader_descriptor_range_flags flags;
    unsigned descriptor_table_offset;
};

/* The structures that differ between the versions only in the types that they hold. */
#define HLSLC_ROOT_STRUCTURES(table, parameter, signature, range, descriptor_struct) \
    struct table { unsigned descriptor_range_count; const struct range *descriptor_ranges; }; \
    struct parameter { \
        enum vkd3d_shader_root_parameter_type parameter_type; \
        union { \
            struct table descriptor_table; \
            struct vkd3d_shader_root_constants constants; \
            struct descriptor_struct descriptor; \
        } u; \
        enum vkd3d_shader_visibility shader_visibility; \
    }; \
    struct signature { \
        unsigned parameter_count; \
        const struct parameter *parameters; \
        unsigned static_sampler_count; \
        const struct vkd3d_shader_static_sampler_desc *static_samplers; \
        enum vkd3d_shader_root_signature_flags flags; \
    }
HLSLC_ROOT_STRUCTURES(vkd3d_shader_root_descriptor_table, vkd3d_shader_root_parameter, vkd3d_shader_root_signature_desc,
                      vkd3d_shader_descriptor_range, vkd3d_shader_root_descriptor);
HLSLC_ROOT_STRUCTURES(vkd3d_shader_root_descriptor_table1, vkd3d_shader_root_parameter1, vkd3d_shader_root_signature_desc1,
                      vkd3d_shader_descriptor_range1, vkd3d_shader_root_descriptor1);

struct vkd3d_shader_versioned_root_signature_desc {
    enum vkd3d_shader_root_signature_version version;
    union { struct vkd3d_shader_root_signature_desc v_1_0; struct vkd3d_shader_root_signature_desc1 v_1_1; } u;
};

/* ---- Functions. Each also has a pointer type, PFN_ and its name ---- */

#ifdef VKD3D_SHADER_NO_PROTOTYPES
#define HLSLC_FUNCTION(result, name, arguments) typedef result (*PFN_##name) arguments
#else
#define HLSLC_FUNCTION(result, name, arguments) result name arguments; typedef result (*PFN_##name) arguments
#endif

HLSLC_FUNCTION(const char *, vkd3d_shader_get_version, (unsigned *major, unsigned *minor));
HLSLC_FUNCTION(const enum vkd3d_shader_source_type *, vkd3d_shader_get_supported_source_types, (unsigned *count));
HLSLC_FUNCTION(const enum vkd3d_shader_target_type *, vkd3d_shader_get_supported_target_types,
    (enum vkd3d_shader_source_type source_type, unsigned *count));
/* The library logs nothing, so the function is never called. */
HLSLC_FUNCTION(void, vkd3d_shader_set_log_callback, (PFN_vkd3d_log callback));

HLSLC_FUNCTION(int, vkd3d_shader_compile,
    (const struct vkd3d_shader_compile_info *info, struct vkd3d_shader_code *out, char **messages));
HLSLC_FUNCTION(int, vkd3d_shader_preprocess,
    (const struct vkd3d_shader_compile_info *info, struct vkd3d_shader_code *out, char **messages));
HLSLC_FUNCTION(int, vkd3d_shader_scan, (const struct vkd3d_shader_compile_info *info, char **messages));

HLSLC_FUNCTION(int, vkd3d_shader_parse_input_signature,
    (const struct vkd3d_shader_code *dxbc, struct vkd3d_shader_signature *out, char **messages));
/* Letter case does not matter. Gives null if there is no such element. */
HLSLC_FUNCTION(struct vkd3d_shader_signature_element *, vkd3d_shader_find_signature_element,
    (const struct vkd3d_shader_signature *signature, const char *name, unsigned index, unsigned stream));
/* `out` has room for one entry for each input. */
HLSLC_FUNCTION(void, vkd3d_shader_build_varying_map,
    (const struct vkd3d_shader_signature *outputs, const struct vkd3d_shader_signature *inputs, unsigned *count,
    struct vkd3d_shader_varying_map *out));

HLSLC_FUNCTION(int, vkd3d_shader_parse_dxbc,
    (const struct vkd3d_shader_code *dxbc, uint32_t flags, struct vkd3d_shader_dxbc_desc *out, char **messages));
HLSLC_FUNCTION(int, vkd3d_shader_serialize_dxbc,
    (size_t count, const struct vkd3d_shader_dxbc_section_desc *sections, struct vkd3d_shader_code *out,
    char **messages));

HLSLC_FUNCTION(int, vkd3d_shader_parse_root_signature,
    (const struct vkd3d_shader_code *dxbc, struct vkd3d_shader_versioned_root_signature_desc *out, char **messages));
HLSLC_FUNCTION(int, vkd3d_shader_serialize_root_signature,
    (const struct vkd3d_shader_versioned_root_signature_desc *signature, struct vkd3d_shader_code *out,
    char **messages));
/* `version` is the one that `signature` does not have. */
HLSLC_FUNCTION(int, vkd3d_shader_convert_root_signature,
    (struct vkd3d_shader_versioned_root_signature_desc *out, enum vkd3d_shader_root_signature_version version,
    const struct vkd3d_shader_versioned_root_signature_desc *signature));

/* These free what the library allocated, and not the structure that is passed. */
HLSLC_FUNCTION(void, vkd3d_shader_free_messages, (char *messages));
HLSLC_FUNCTION(void, vkd3d_shader_free_shader_code, (struct vkd3d_shader_code *code));
HLSLC_FUNCTION(void, vkd3d_shader_free_dxbc, (struct vkd3d_shader_dxbc_desc *dxbc));
HLSLC_FUNCTION(void, vkd3d_shader_free_root_signature, (struct vkd3d_shader_versioned_root_signature_desc *signature));
HLSLC_FUNCTION(void, vkd3d_shader_free_shader_signature, (struct vkd3d_shader_signature *signature));
HLSLC_FUNCTION(void, vkd3d_shader_free_scan_signature_info, (struct vkd3d_shader_scan_signature_info *info));
HLSLC_FUNCTION(void, vkd3d_shader_free_scan_descriptor_info, (struct vkd3d_shader_scan_descriptor_info *info));
HLSLC_FUNCTION(void, vkd3d_shader_free_scan_combined_resource_sampler_info,
    (struct vkd3d_shader_scan_combined_resource_sampler_info *info));

#ifdef __cplusplus
}
#endif
#endif
