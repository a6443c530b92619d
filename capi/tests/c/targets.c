/* What a host says about its pipeline reaches the SPIR-V: offsets, environments, parameters and limits. */
#include "shader.h"

#define OPTION(name, value) {VKD3D_SHADER_COMPILE_OPTION_##name, value}
#define PARAMETER(name, type, data, ...) {VKD3D_SHADER_PARAMETER_NAME_##name, VKD3D_SHADER_PARAMETER_TYPE_##type, \
    VKD3D_SHADER_PARAMETER_DATA_TYPE_##data, {__VA_ARGS__}}

enum { OP_EXECUTION_MODE = 16, OP_TYPE_SAMPLER = 26, OP_TYPE_RUNTIME_ARRAY = 29, OP_CONSTANT = 43, OP_MEMBER_DECORATE = 72 };
enum { SPEC_ID = 1, BUILT_IN = 11, COMPONENT = 31, OFFSET = 35 };
enum { ANY = -1 };

/* Whether an instruction with this opcode has `value` as its word number `position`. */
static int has(Code spirv, uint32_t opcode, uint32_t position, int64_t value)
{
    const uint32_t *word = spirv.code, *end = word + spirv.size / 4;
    for (word += 5; word < end; word += *word >> 16)
        if ((*word & 0xffff) == opcode && position < *word >> 16 && (value == ANY || word[position] == value))
            return 1;
    return 0;
}

static Code last;

/* Compiles HLSL, and keeps the result in `last`. */
static int try_hlsl(const char *source, const char *profile, int target_type, const void *next,
    const struct vkd3d_shader_compile_option *options, unsigned option_count)
{
    struct vkd3d_shader_hlsl_source_info hlsl = {TYPE(HLSL_SOURCE_INFO), next, .profile = profile};
    struct vkd3d_shader_compile_info info = request(text_code(source), VKD3D_SHADER_SOURCE_HLSL, target_type, &hlsl);
    info.options = options, info.option_count = option_count;
    vkd3d_shader_free_shader_code(&last);
    last = (Code){0};
    return vkd3d_shader_compile(&info, &last, NULL);
}

static int try_spirv(const char *source, const char *profile, const void *next)
{
    return try_hlsl(source, profile, VKD3D_SHADER_TARGET_SPIRV_BINARY, next, NULL, 0);
}

static void descriptor_offsets(void)
{
    const char *source = "Texture2D t : register(t3); float4 main() : SV_Target { return t.Load(0); }";
    struct vkd3d_shader_resource_binding rows[] = {
        {VKD3D_SHADER_DESCRIPTOR_TYPE_SRV, 0, 0, VKD3D_SHADER_VISIBILITY_VERTEX, VKD3D_SHADER_BINDING_FLAG_IMAGE, {0, 4, 10}},
        {VKD3D_SHADER_DESCRIPTOR_TYPE_SRV, 0, 1, VKD3D_SHADER_VISIBILITY_PIXEL, VKD3D_SHADER_BINDING_FLAG_IMAGE, {0, 5, 10}},
    };
    struct vkd3d_shader_descriptor_offset offsets[] = {{900, ~0u}, {700, ~0u}};
    struct vkd3d_shader_descriptor_offset_info table = {TYPE(DESCRIPTOR_OFFSET_INFO), NULL, 32, 4, offsets};
    struct vkd3d_shader_interface_info map = {TYPE(INTERFACE_INFO), &table, rows, 2};
    /* t3 is two past the start of its row, and the array ends with the row. */
    CHECK(try_spirv(source, "ps_5_0", &map) == VKD3D_OK && has(last, OP_CONSTANT, 3, 702) && has(last, OP_CONSTANT, 3, 710));
    offsets[1].dynamic_offset_index = 3;
    CHECK(try_spirv(source, "ps_5_0", &map) == VKD3D_OK && has(last, OP_CONSTANT, 3, 702));
    CHECK(has(last, OP_TYPE_RUNTIME_ARRAY, 1, ANY) && has(last, OP_MEMBER_DECORATE, 4, 32 + 3 * 4));
    offsets[1].dynamic_offset_index = 4;
    CHECK(try_spirv(source, "ps_5_0", &map) == VKD3D_ERROR_INVALID_ARGUMENT);
}

static void counters(void)
{
    enum { OP_ATOMIC_INCREMENT = 232 };
    const char *source = "AppendStructuredBuffer<uint> u; [numthreads(1, 1, 1)] void main() { u.Append(1); }";
    struct vkd3d_shader_resource_binding row = {VKD3D_SHADER_DESCRIPTOR_TYPE_UAV, 0, 0, 0, VKD3D_SHADER_BINDING_FLAG_BUFFER, {0, 0, 1}};
    struct vkd3d_shader_uav_counter_binding counter = {0, 0, 0, {0, 1, 1}, 4 * 13};
    struct vkd3d_shader_spirv_target_info target = {TYPE(SPIRV_TARGET_INFO)};
    struct vkd3d_shader_interface_info map = {TYPE(INTERFACE_INFO), &target, &row, 1, .uav_counters = &counter, .uav_counter_count = 1};
    CHECK(try_spirv(source, "cs_5_0", &map) == VKD3D_OK && has(last, OP_CONSTANT, 3, 13));
    target.environment = VKD3D_SHADER_SPIRV_ENVIRONMENT_OPENGL_4_5;
    CHECK(try_spirv(source, "cs_5_0", &map) == VKD3D_OK && has(last, OP_ATOMIC_INCREMENT, 1, ANY));
    CHECK(decorations(last, OFFSET) == 1ull << 4 * 13);
    counter.offset = 2;
    CHECK(try_spirv(source, "cs_5_0", &map) < 0);
}

static void opengl(void)
{
    enum { VERTEX_ID = 5, INSTANCE_ID = 6, ORIGIN_LOWER_LEFT = 8 };
    const char *source = "Texture2D t; SamplerState a, b;\n"
                         "float4 main(float4 p : SV_Position) : SV_Target { return t.Sample(a, p.xy) + t.Sample(b, p.zw); }";
    struct vkd3d_shader_spirv_target_info target = {TYPE(SPIRV_TARGET_INFO), .environment = VKD3D_SHADER_SPIRV_ENVIRONMENT_OPENGL_4_5};
    struct vkd3d_shader_combined_resource_sampler pairs[] = {
        {0, 0, 0, 0, 0, VKD3D_SHADER_BINDING_FLAG_IMAGE, {0, 7, 1}}, {0, 0, 0, 1, 0, VKD3D_SHADER_BINDING_FLAG_IMAGE, {0, 9, 1}}};
    struct vkd3d_shader_interface_info map = {TYPE(INTERFACE_INFO), &target, .combined_samplers = pairs, .combined_sampler_count = 2};
    struct vkd3d_shader_compile_option origin =
        OPTION(FRAGMENT_COORDINATE_ORIGIN, VKD3D_SHADER_COMPILE_OPTION_FRAGMENT_COORDINATE_ORIGIN_LOWER_LEFT);
    CHECK(try_hlsl(source, "ps_5_0", VKD3D_SHADER_TARGET_SPIRV_BINARY, &map, &origin, 1) == VKD3D_OK);
    CHECK(decorations(last, BINDING) == (1 << 7 | 1 << 9) && !decorations(last, SET) && !has(last, OP_TYPE_SAMPLER, 1, ANY));
    CHECK(has(last, OP_EXECUTION_MODE, 2, ORIGIN_LOWER_LEFT));
    /* Without a map the texture follows its two samplers, and its second pair follows everything. */
    CHECK(try_spirv(source, "ps_5_0", &target) == VKD3D_OK && decorations(last, BINDING) == (1 << 2 | 1 << 3));
    source = "float4 main(uint v : SV_VertexID, uint i : SV_InstanceID) : SV_Position { return v + i; }";
    CHECK(try_spirv(source, "vs_5_0", &target) == VKD3D_OK && decorations(last, BUILT_IN) >> 2 << 2 == (1 << VERTEX_ID | 1 << INSTANCE_ID));
}

static void denormals(void)
{
    enum { PRESERVE = 4459, FLUSH_TO_ZERO = 4460 };
    const char *source = "float4 c; float4 main() : SV_Target { return c * c; }";
    enum vkd3d_shader_spirv_extension controls = VKD3D_SHADER_SPIRV_EXTENSION_KHR_FLOAT_CONTROLS;
    struct vkd3d_shader_scan_denormal_mode_info found = {TYPE(SCAN_DENORMAL_MODE_INFO)};
    struct vkd3d_shader_spirv_target_info target = {TYPE(SPIRV_TARGET_INFO), &found, .extensions = &controls, .extension_count = 1};
    struct vkd3d_shader_compile_option options[] = {
        OPTION(API_VERSION, VKD3D_SHADER_API_VERSION_2_0), OPTION(DENORMAL_MODE_F32, VKD3D_SHADER_DENORMAL_MODE_PRESERVE)};
    static const int modes[] = {VKD3D_SHADER_DENORMAL_MODE_ANY, VKD3D_SHADER_DENORMAL_MODE_FLUSH_TO_ZERO, VKD3D_SHADER_DENORMAL_MODE_PRESERVE};
    for (unsigned count = 0; count < 3; count++) {
        CHECK(try_hlsl(source, "ps_5_0", VKD3D_SHADER_TARGET_SPIRV_BINARY, &target, options, count) == VKD3D_OK);
        CHECK(found.f32_denormal_mode == modes[count] && found.f64_denormal_mode == VKD3D_SHADER_DENORMAL_MODE_ANY);
        CHECK(has(last, OP_EXECUTION_MODE, 2, FLUSH_TO_ZERO) == (count == 1) && has(last, OP_EXECUTION_MODE, 2, PRESERVE) == (count == 2));
    }
}

static void bump_mapping(void)
{
    enum { SEVEN = 0x40e00000 };
    static const uint32_t pixel[] = {0xffff0101, 0x42, 0xb00f0000,         /* tex t0 */
                                     0x44, 0xb00f0001, 0xb0e40000,         /* texbeml t1, t0 */
                                     1, 0x800f0000, 0xb0e40001, 0xffff};   /* mov r0, t1 */
    struct vkd3d_shader_parameter1 state[] = {
        PARAMETER(BUMP_MATRIX_1, SPECIALIZATION_CONSTANT, FLOAT32_VEC4, .specialization_constant = {10}),
        PARAMETER(BUMP_LUMINANCE_SCALE_1, IMMEDIATE_CONSTANT, FLOAT32, .immediate_constant = {{.f32 = 7}}),
        PARAMETER(BUMP_LUMINANCE_OFFSET_1, BUFFER, FLOAT32, .buffer = {0, 20, 8}),
    };
    struct vkd3d_shader_scan_descriptor_info found = {TYPE(SCAN_DESCRIPTOR_INFO)};
    struct vkd3d_shader_parameter_info parameters = {TYPE(PARAMETER_INFO), &found, state, 3};
    Code spirv = convert(request((Code){pixel, sizeof pixel}, VKD3D_SHADER_SOURCE_D3D_BYTECODE, VKD3D_SHADER_TARGET_SPIRV_BINARY, &parameters));
    CHECK(decorations(spirv, SPEC_ID) == 0xf << 10 && has(spirv, OP_CONSTANT, 3, SEVEN));
    CHECK(found.descriptor_count == 4 && decorations(spirv, BINDING) == (0xf | 1 << 20)); /* two textures and their samplers */
    vkd3d_shader_free_scan_descriptor_info(&found);
    vkd3d_shader_free_shader_code(&spirv);
}

static void sample_count(void)
{
    struct vkd3d_shader_parameter1 count = PARAMETER(RASTERIZER_SAMPLE_COUNT, BUFFER, UINT32, .buffer = {1, 2, 20});
    struct vkd3d_shader_parameter_info parameters = {TYPE(PARAMETER_INFO), NULL, &count, 1};
    CHECK(try_spirv("float4 main() : SV_Target { return GetRenderTargetSampleCount(); }", "ps_4_1", &parameters) == VKD3D_OK);
    CHECK(decorations(last, BINDING) == 1 << 2 && decorations(last, SET) == 1 << 1 && has(last, OP_MEMBER_DECORATE, 4, 20));
}

static void one_sample_is_a_plain_texture(void)
{
    enum { OP_TYPE_IMAGE = 25, MULTISAMPLED = 6 };
    CHECK(try_spirv("Texture2DMS<float4, 1> t; float4 main() : SV_Target { return t.Load(0, 0); }", "ps_4_0", NULL) == VKD3D_OK);
    CHECK(has(last, OP_TYPE_IMAGE, MULTISAMPLED, 0));
    CHECK(try_spirv("Texture2DMS<float4, 2> t; float4 main() : SV_Target { return t.Load(0, 0); }", "ps_4_0", NULL) == VKD3D_OK);
    CHECK(has(last, OP_TYPE_IMAGE, MULTISAMPLED, 1));
}

static void shared_registers(void)
{
    const char *source = "void main(inout float4 p : POSITION, out float2 a : TEXCOORD0, out float2 b : TEXCOORD1) { a = p.xy; b = p.zw; }";
    struct vkd3d_shader_varying_map rows[] = {{1, 4, 0x3}, {2, 4, 0xc}};
    struct vkd3d_shader_varying_map_info map = {TYPE(VARYING_MAP_INFO), NULL, rows, 2};
    CHECK(try_spirv(source, "vs_3_0", &map) == VKD3D_OK);
    CHECK(decorations(last, LOCATION) == (1 | 1 << 4) && decorations(last, COMPONENT) == 1 << 2);
}

static void language(void)
{
    const char *source = "float4 c; float4 main() : SV_Target { c.x = 1; return c; }";
    struct vkd3d_shader_compile_option option = OPTION(BACKWARD_COMPATIBILITY, VKD3D_SHADER_COMPILE_OPTION_CONST_GLOBAL_UNIFORMS);
    CHECK(try_hlsl(source, "ps_5_1", VKD3D_SHADER_TARGET_DXBC_TPF, NULL, NULL, 0) == VKD3D_OK);
    CHECK(try_hlsl(source, "ps_5_1", VKD3D_SHADER_TARGET_DXBC_TPF, NULL, &option, 1) == VKD3D_ERROR_INVALID_SHADER);

    source = "cbuffer Nothing {}; technique10 plain { pass only {} }";
    option = (struct vkd3d_shader_compile_option)OPTION(INCLUDE_EMPTY_BUFFERS_IN_EFFECTS, 1);
    CHECK(try_hlsl(source, "fx_4_0", VKD3D_SHADER_TARGET_FX, NULL, NULL, 0) == VKD3D_OK && !holds(last, "Nothing"));
    CHECK(try_hlsl(source, "fx_4_0", VKD3D_SHADER_TARGET_FX, NULL, &option, 1) == VKD3D_OK && holds(last, "Nothing"));

    source = "float f() { return f(); } float4 main() : SV_Target { return f(); }";
    CHECK(try_hlsl(source, "ps_5_0", VKD3D_SHADER_TARGET_DXBC_TPF, NULL, NULL, 0) == VKD3D_ERROR_NOT_IMPLEMENTED);

    source = "float4 main() : SV_Target { return 0; } PixelShader p = CompileShader(ps_6_0, main());";
    CHECK(try_hlsl(source, "ps_5_0", VKD3D_SHADER_TARGET_DXBC_TPF, NULL, NULL, 0) == VKD3D_ERROR_INVALID_SHADER);

    struct vkd3d_shader_macro macro = {"F(x)", "1"};
    struct vkd3d_shader_preprocess_info preprocess = {TYPE(PREPROCESS_INFO), NULL, &macro, 1};
    CHECK(try_spirv("float F(float x) { return x; } float4 main() : SV_Target { return F(2); }", "ps_4_0", &preprocess) == VKD3D_OK);
}

/* ps_2_0 has 32 constants and 12 temporary registers. */
static void registers_beyond_the_profile(void)
{
    const char *source = "float4 c[60]; sampler s; float4 main(float4 p : TEXCOORD) : COLOR { float4 v[16], sum = 0; int i;\n"
                         "for (i = 0; i < 16; i++) p = v[i] = tex2D(s, p.xy + c[i + 40].xy);\n"
                         "for (i = 15; i >= 0; i--) sum = tex2D(s, sum.xy + v[i].zw) * v[i]; return sum; }";
    CHECK(try_hlsl(source, "ps_2_0", VKD3D_SHADER_TARGET_D3D_BYTECODE, NULL, NULL, 0) == VKD3D_OK);
    CHECK(*(const uint32_t *)last.code == 0xffff0201);
    CHECK(try_spirv(source, "ps_2_0", NULL) == VKD3D_OK);
}

/* `path` names a pixel shader of model 6 that reads t3 in space 1, at TEXCOORD2. */
static void dxil(const char *path)
{
    static char bytes[1 << 16];
    FILE *file = fopen(path, "rb");
    CHECK(file);
    Code code = {bytes, fread(bytes, 1, sizeof bytes, file)};
    fclose(file);
    struct vkd3d_shader_resource_binding row = {VKD3D_SHADER_DESCRIPTOR_TYPE_SRV, 1, 3, 0, VKD3D_SHADER_BINDING_FLAG_IMAGE, {2, 9, 1}};
    struct vkd3d_shader_interface_info map = {TYPE(INTERFACE_INFO), NULL, &row, 1};
    struct vkd3d_shader_scan_signature_info signatures = {TYPE(SCAN_SIGNATURE_INFO), &map};
    struct vkd3d_shader_scan_descriptor_info found = {TYPE(SCAN_DESCRIPTOR_INFO), &signatures};
    Code spirv = convert(request(code, VKD3D_SHADER_SOURCE_DXBC_DXIL, VKD3D_SHADER_TARGET_SPIRV_BINARY, &found));
    CHECK(decorations(spirv, BINDING) == 1 << 9 && decorations(spirv, SET) == 1 << 2);
    CHECK(found.descriptor_count == 1 && found.descriptors[0].register_space == 1 && found.descriptors[0].register_index == 3);
    CHECK(vkd3d_shader_find_signature_element(&signatures.input, "TEXCOORD", 2, 0)->mask == 3);
    CHECK(status_of(request(code, VKD3D_SHADER_SOURCE_DXBC_TPF, VKD3D_SHADER_TARGET_SPIRV_BINARY, NULL)) < 0);
    vkd3d_shader_free_scan_descriptor_info(&found);
    vkd3d_shader_free_scan_signature_info(&signatures);
    vkd3d_shader_free_shader_code(&spirv);
}

/* A target is either listed and works, or is refused. */
static void text(int target_type, const char *sign)
{
    unsigned count, is_listed = 0;
    const enum vkd3d_shader_target_type *types = vkd3d_shader_get_supported_target_types(VKD3D_SHADER_SOURCE_DXBC_TPF, &count);
    while (count--)
        is_listed |= types[count] == target_type;
    int status = try_hlsl("float4 c; float4 main() : SV_Target { return c; }", "ps_4_0", target_type, NULL, NULL, 0);
    CHECK(is_listed ? status == VKD3D_OK && strstr(last.code, sign) : status == VKD3D_ERROR_INVALID_ARGUMENT);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    dxil(argv[1]);
    descriptor_offsets();
    counters();
    opengl();
    denormals();
    bump_mapping();
    sample_count();
    one_sample_is_a_plain_texture();
    shared_registers();
    language();
    registers_beyond_the_profile();
    text(VKD3D_SHADER_TARGET_SPIRV_TEXT, "OpEntryPoint Fragment");
    text(VKD3D_SHADER_TARGET_GLSL, "uniform ps_Globals");
    text(VKD3D_SHADER_TARGET_MSL, "shader_entry(");
    vkd3d_shader_free_shader_code(&last);
    return 0;
}
