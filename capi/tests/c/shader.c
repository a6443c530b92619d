/* Calls every function of libvkd3d-shader, and checks the answers. */
#include "shader.h"

static const char SHADERS[] =
    "cbuffer Frame : register(b3) { float4 tint; } Texture2D image : register(t2); SamplerState clamped : register(s1);\n"
    "RWStructuredBuffer<uint> log : register(u1);\n"
    "float4 modern(float2 uv : TEXCOORD1) : SV_Target { return image.Sample(clamped, uv) * tint; }\n"
    "[numthreads(8, 4, 2)] void count() { log[log.IncrementCounter()] = 1; }\n";
static const char LEGACY[] =
    "float4 scale; sampler image : register(s1);\n"
    "void vertex(float4 p : POSITION, out float4 o : POSITION, out float3 n : NORMAL, out float2 uv : TEXCOORD2)\n"
    "{ o = p * scale; n = p.xyz; uv = p.xy; }\n"
    "float4 pixel(float2 uv : TEXCOORD2, float4 c : COLOR1) : COLOR { return tex2D(image, uv) * c; }\n";

static int open_include(const char *name, bool local, const char *parent, void *balance, Code *out)
{
    if (strcmp(name, "value.h") || !local || parent)
        return VKD3D_ERROR;
    ++*(int *)balance;
    *out = text_code("#define VALUE (BASE + 1)\n");
    return VKD3D_OK;
}

static void close_include(const Code *code, void *balance) { *(int *)balance -= holds(*code, "VALUE"); }

static void sources(void)
{
    unsigned major, minor, count;
    CHECK(vkd3d_shader_get_version(&major, &minor) && major == 2 && minor == 1);
    CHECK(vkd3d_shader_get_supported_source_types(&count)[1] == VKD3D_SHADER_SOURCE_HLSL && count >= 5);
    CHECK(*vkd3d_shader_get_supported_target_types(VKD3D_SHADER_SOURCE_FX, &count) == VKD3D_SHADER_TARGET_D3D_ASM);
    CHECK(!vkd3d_shader_get_supported_target_types(VKD3D_SHADER_SOURCE_NONE, &count) && count == 0);
    vkd3d_shader_set_log_callback(NULL);

    int balance = 0;
    char *messages;
    Code code;
    struct vkd3d_shader_macro macro = {"BASE", "41"};
    struct vkd3d_shader_hlsl_source_info hlsl = {TYPE(HLSL_SOURCE_INFO), .profile = "ps_4_0"};
    struct vkd3d_shader_preprocess_info preprocess = {TYPE(PREPROCESS_INFO), &hlsl, &macro, 1, open_include, close_include, &balance};
    struct vkd3d_shader_compile_info info = request(text_code("#include \"value.h\"\nint main() : SV_Target { return VALUE; }"),
        VKD3D_SHADER_SOURCE_HLSL, VKD3D_SHADER_TARGET_D3D_ASM, &preprocess);
    code = convert(info);
    CHECK(!strncmp(code.code, "ps_4_0", 6) && holds(code, "l(42") && balance == 0);
    vkd3d_shader_free_shader_code(&code);
    CHECK(vkd3d_shader_preprocess(&info, &code, &messages) == VKD3D_OK && !messages && holds(code, "41"));
    vkd3d_shader_free_shader_code(&code);

    info.source = text_code("float4 main() : SV_Target { return missing; }");
    CHECK(vkd3d_shader_compile(&info, &code, &messages) == VKD3D_ERROR_INVALID_SHADER);
    CHECK(!strncmp(messages, "a.hlsl", 6) && strstr(messages, "missing"));
    vkd3d_shader_free_messages(messages);
    info.log_level = VKD3D_SHADER_LOG_NONE;
    CHECK(vkd3d_shader_compile(&info, &code, &messages) < 0 && !messages);
    info.target_type = VKD3D_SHADER_TARGET_D3D_BYTECODE;
    CHECK(status_of(info) == VKD3D_ERROR_INVALID_ARGUMENT);
    info.target_type = VKD3D_SHADER_TARGET_NONE;
    CHECK(status_of(info) == VKD3D_ERROR_INVALID_ARGUMENT);
    hlsl.profile = "ps_9_9";
    info.target_type = VKD3D_SHADER_TARGET_DXBC_TPF;
    CHECK(status_of(info) == VKD3D_ERROR_NOT_IMPLEMENTED);
    info.next = NULL;
    CHECK(status_of(info) == VKD3D_ERROR_INVALID_ARGUMENT);

    Code effect = compile("float gloss; technique10 plain { pass only {} }", NULL, "fx_4_0", VKD3D_SHADER_TARGET_FX);
    code = convert(request(effect, VKD3D_SHADER_SOURCE_FX, VKD3D_SHADER_TARGET_D3D_ASM, NULL));
    CHECK(*(const uint32_t *)effect.code == 0xfeff1001 && holds(code, "gloss"));
    vkd3d_shader_free_shader_code(&code);
    vkd3d_shader_free_shader_code(&effect);
}

static void containers(Code dxbc)
{
    struct vkd3d_shader_dxbc_desc desc;
    struct vkd3d_shader_signature inputs;
    Code again, cut = {dxbc.code, 60};
    CHECK(vkd3d_shader_parse_dxbc(&dxbc, 0, &desc, NULL) == VKD3D_OK && desc.size == dxbc.size && desc.version == 1);
    CHECK(vkd3d_shader_serialize_dxbc(desc.section_count, desc.sections, &again, NULL) == VKD3D_OK);
    CHECK(again.size == dxbc.size && !memcmp(again.code, dxbc.code, dxbc.size));
    vkd3d_shader_free_dxbc(&desc);
    ((char *)again.code)[4] ^= 1;
    CHECK(vkd3d_shader_parse_dxbc(&again, 0, &desc, NULL) == VKD3D_ERROR_INVALID_ARGUMENT);
    CHECK(vkd3d_shader_parse_dxbc(&again, VKD3D_SHADER_PARSE_DXBC_IGNORE_CHECKSUM, &desc, NULL) == VKD3D_OK);
    vkd3d_shader_free_dxbc(&desc);
    vkd3d_shader_free_shader_code(&again);
    CHECK(status_of(request(cut, VKD3D_SHADER_SOURCE_DXBC_TPF, VKD3D_SHADER_TARGET_SPIRV_BINARY, NULL)) < 0);

    CHECK(vkd3d_shader_parse_input_signature(&dxbc, &inputs, NULL) == VKD3D_OK && inputs.element_count == 1);
    CHECK(vkd3d_shader_find_signature_element(&inputs, "texcoord", 1, 0)->used_mask == 3);
    CHECK(!vkd3d_shader_find_signature_element(&inputs, "TEXCOORD", 0, 0));
    vkd3d_shader_free_shader_signature(&inputs);
}

static void descriptors(Code dxbc)
{
    struct vkd3d_shader_scan_combined_resource_sampler_info pairs = {TYPE(SCAN_COMBINED_RESOURCE_SAMPLER_INFO)};
    struct vkd3d_shader_scan_descriptor_info found = {TYPE(SCAN_DESCRIPTOR_INFO), .next = &pairs};
    struct vkd3d_shader_compile_info info = request(dxbc, VKD3D_SHADER_SOURCE_DXBC_TPF, VKD3D_SHADER_TARGET_SPIRV_BINARY, &found);
    Code spirv = convert(info);
    CHECK(decorations(spirv, BINDING) == 7 && decorations(spirv, SET) == 1);
    CHECK(found.descriptor_count == 3 && found.descriptors[0].type == VKD3D_SHADER_DESCRIPTOR_TYPE_CBV);
    CHECK(found.descriptors[2].register_index == 2 && found.descriptors[2].resource_type == VKD3D_SHADER_RESOURCE_TEXTURE_2D);
    CHECK(pairs.combined_sampler_count == 1 && pairs.combined_samplers[0].sampler_index == 1);
    vkd3d_shader_free_scan_descriptor_info(&found);
    vkd3d_shader_free_scan_combined_resource_sampler_info(&pairs);
    vkd3d_shader_free_shader_code(&spirv);

    struct vkd3d_shader_resource_binding rows[] = {
        {VKD3D_SHADER_DESCRIPTOR_TYPE_CBV, 0, 3, VKD3D_SHADER_VISIBILITY_VERTEX, VKD3D_SHADER_BINDING_FLAG_BUFFER, {1, 20, 1}},
        {VKD3D_SHADER_DESCRIPTOR_TYPE_CBV, 0, 3, VKD3D_SHADER_VISIBILITY_PIXEL, VKD3D_SHADER_BINDING_FLAG_BUFFER, {2, 21, 1}},
    };
    struct vkd3d_shader_combined_resource_sampler pair = {0, 2, 0, 1, VKD3D_SHADER_VISIBILITY_ALL, VKD3D_SHADER_BINDING_FLAG_IMAGE, {3, 22, 1}};
    struct vkd3d_shader_spirv_target_info target = {TYPE(SPIRV_TARGET_INFO), .entry_point = "renamed"};
    struct vkd3d_shader_interface_info map = {TYPE(INTERFACE_INFO), &target, rows, 2, NULL, 0, &pair, 1, NULL, 0};
    info.next = &map;
    spirv = convert(info);
    CHECK(decorations(spirv, BINDING) == 3 << 21 && decorations(spirv, SET) == 3 << 2 && holds(spirv, "renamed"));
    vkd3d_shader_free_shader_code(&spirv);
    map.binding_count = 1;
    CHECK(status_of(info) < 0);
    struct vkd3d_shader_push_constant_buffer pushed = {0, 3, VKD3D_SHADER_VISIBILITY_ALL, 0, 16};
    map.push_constant_buffers = &pushed, map.push_constant_buffer_count = 1;
    CHECK(status_of(info) == VKD3D_OK);

    Code compute = compile(SHADERS, "count", "cs_5_0", VKD3D_SHADER_TARGET_DXBC_TPF);
    struct vkd3d_shader_scan_thread_group_size_info group = {TYPE(SCAN_THREAD_GROUP_SIZE_INFO)};
    found.next = &group;
    info = request(compute, VKD3D_SHADER_SOURCE_DXBC_TPF, VKD3D_SHADER_TARGET_SPIRV_BINARY, &found);
    CHECK(vkd3d_shader_scan(&info, NULL) == VKD3D_OK && group.x == 8 && group.y == 4 && group.z == 2);
    CHECK(found.descriptor_count == 1 && found.descriptors[0].flags & VKD3D_SHADER_DESCRIPTOR_INFO_FLAG_UAV_COUNTER);
    vkd3d_shader_free_scan_descriptor_info(&found);
    info.next = NULL;
    spirv = convert(info);
    CHECK(decorations(spirv, BINDING) == 3);
    vkd3d_shader_free_shader_code(&spirv);
    vkd3d_shader_free_shader_code(&compute);
}

static void varyings(void)
{
    Code vertex = compile(LEGACY, "vertex", "vs_3_0", VKD3D_SHADER_TARGET_D3D_BYTECODE);
    Code pixel = compile(LEGACY, "pixel", "ps_3_0", VKD3D_SHADER_TARGET_D3D_BYTECODE);
    struct vkd3d_shader_scan_signature_info first = {TYPE(SCAN_SIGNATURE_INFO)}, second = first;
    struct vkd3d_shader_compile_info info = request(vertex, VKD3D_SHADER_SOURCE_D3D_BYTECODE, VKD3D_SHADER_TARGET_SPIRV_BINARY, &first);
    CHECK(vkd3d_shader_scan(&info, NULL) == VKD3D_OK);
    info.source = pixel, info.next = &second;
    Code plain = convert(info);
    CHECK(decorations(plain, LOCATION) == 3);

    unsigned count;
    struct vkd3d_shader_varying_map rows[12];
    vkd3d_shader_build_varying_map(&first.output, &second.input, &count, rows);
    CHECK(count == 2 && rows[0].input_register_index == 0 && rows[1].output_signature_index >= first.output.element_count);
    CHECK(!strcmp(first.output.elements[rows[0].output_signature_index].semantic_name, "TEXCOORD"));
    rows[0].input_register_index = 7;
    struct vkd3d_shader_varying_map_info map = {TYPE(VARYING_MAP_INFO), NULL, rows, 1};
    Code linked = convert(request(vertex, VKD3D_SHADER_SOURCE_D3D_BYTECODE, VKD3D_SHADER_TARGET_SPIRV_BINARY, &map));
    CHECK(decorations(linked, LOCATION) == (1 | 1 << 7));

    struct vkd3d_shader_parameter1 test = {VKD3D_SHADER_PARAMETER_NAME_ALPHA_TEST_FUNC, VKD3D_SHADER_PARAMETER_TYPE_IMMEDIATE_CONSTANT,
        VKD3D_SHADER_PARAMETER_DATA_TYPE_UINT32, {{{VKD3D_SHADER_COMPARISON_FUNC_GREATER}}}};
    struct vkd3d_shader_parameter_info parameters = {TYPE(PARAMETER_INFO), NULL, &test, 1};
    info.next = &parameters;
    Code tested = convert(info);
    CHECK(tested.size > plain.size);

    vkd3d_shader_free_scan_signature_info(&first);
    vkd3d_shader_free_scan_signature_info(&second);
    Code all[] = {vertex, pixel, plain, linked, tested};
    for (int i = 0; i < 5; i++)
        vkd3d_shader_free_shader_code(&all[i]);
}

/* Compiles `vertex` for the inputs that a scan lists for `pixel`, as a host links stages. */
static Code link_stages(Code vertex, Code pixel, int source_type, const void *parameters)
{
    struct vkd3d_shader_scan_signature_info outputs = {TYPE(SCAN_SIGNATURE_INFO), parameters}, inputs = outputs;
    struct vkd3d_shader_compile_info info = request(pixel, source_type, VKD3D_SHADER_TARGET_SPIRV_BINARY, &inputs);
    CHECK(vkd3d_shader_scan(&info, NULL) == VKD3D_OK);
    info.source = vertex, info.next = &outputs;
    CHECK(vkd3d_shader_scan(&info, NULL) == VKD3D_OK);
    struct vkd3d_shader_varying_map rows[12];
    struct vkd3d_shader_varying_map_info map = {TYPE(VARYING_MAP_INFO), parameters, rows};
    vkd3d_shader_build_varying_map(&outputs.output, &inputs.input, &map.varying_count, rows);
    for (unsigned i = 0; i < map.varying_count; i++)
        CHECK(rows[i].output_signature_index < outputs.output.element_count);
    vkd3d_shader_free_scan_signature_info(&outputs);
    vkd3d_shader_free_scan_signature_info(&inputs);
    info.next = &map;
    return convert(info);
}

static void packed_varyings(void)
{
    enum { COMPONENT = 31 };
    const char *source = "struct V { float4 p : SV_Position; float2 a : A; float2 b : B; };\n"
                         "V vertex(float4 p : P) { V v = {p, p}; return v; }\n"
                         "float4 pixel(V v) : SV_Target { return float4(v.a, v.b); }";
    Code vertex = compile(source, "vertex", "vs_4_0", VKD3D_SHADER_TARGET_DXBC_TPF);
    Code pixel = compile(source, "pixel", "ps_4_0", VKD3D_SHADER_TARGET_DXBC_TPF);
    Code linked = link_stages(vertex, pixel, VKD3D_SHADER_SOURCE_DXBC_TPF, NULL);
    CHECK(decorations(linked, COMPONENT) == 1 << 2);
    Code all[] = {vertex, pixel, linked};
    for (int i = 0; i < 3; i++)
        vkd3d_shader_free_shader_code(&all[i]);
}

/* The shaders have no fog, and the vertex shader no colour. Their sizes are not given. */
static void implied_varyings(void)
{
    enum { COLOUR_LOCATION = 8, FOG_LOCATION = 11 };
    static const uint32_t vertex[] = {0xfffe0101, 1, 0xc00f0000, 0xa0e40000, 0xffff}; /* mov oPos, c0 */
    static const uint32_t pixel[] = {0xffff0101, 0x51, 0xa00f0000, 0xffff, 0, 0, 0,   /* def c0, a number like the end */
                                     1, 0x800f0000, 0x90e40000, 0xffff};              /* mov r0, v0 */
    struct vkd3d_shader_parameter1 fog[] = {
        {VKD3D_SHADER_PARAMETER_NAME_FOG_FRAGMENT_MODE, VKD3D_SHADER_PARAMETER_TYPE_IMMEDIATE_CONSTANT,
            VKD3D_SHADER_PARAMETER_DATA_TYPE_UINT32, {{{VKD3D_SHADER_FOG_FRAGMENT_LINEAR}}}},
        {VKD3D_SHADER_PARAMETER_NAME_FOG_SOURCE, VKD3D_SHADER_PARAMETER_TYPE_IMMEDIATE_CONSTANT,
            VKD3D_SHADER_PARAMETER_DATA_TYPE_UINT32, {{{VKD3D_SHADER_FOG_SOURCE_W}}}},
    };
    struct vkd3d_shader_parameter_info parameters = {TYPE(PARAMETER_INFO), NULL, fog, 2};
    Code linked = link_stages((Code){vertex, SIZE_MAX}, (Code){pixel, SIZE_MAX}, VKD3D_SHADER_SOURCE_D3D_BYTECODE, &parameters);
    CHECK(decorations(linked, LOCATION) == (1 << COLOUR_LOCATION | 1 << FOG_LOCATION));
    CHECK(holds(linked, "\x80\x3f")); /* the 1.0 of white */
    vkd3d_shader_free_shader_code(&linked);
}

static void loose_direct3d_9(void)
{
    const char *source = "float4 main(float4 p : POSITION) : POSITION { [unroll] for (int i = 0; i < 40; i++) p = sin(p); return p; }";
    Code code = compile(source, "main", "vs_2_0", VKD3D_SHADER_TARGET_D3D_BYTECODE);
    CHECK(code.size > 256 * 12); /* more instructions than the profile has slots */
    vkd3d_shader_free_shader_code(&code);

    code = compile("sampler1D s; float4 main(float u : TEXCOORD) : COLOR { return tex1D(s, u); }", "main", "ps_2_0",
        VKD3D_SHADER_TARGET_D3D_BYTECODE);
    struct vkd3d_shader_scan_descriptor_info found = {TYPE(SCAN_DESCRIPTOR_INFO)};
    struct vkd3d_shader_compile_info info = request(code, VKD3D_SHADER_SOURCE_D3D_BYTECODE, VKD3D_SHADER_TARGET_NONE, &found);
    CHECK(vkd3d_shader_scan(&info, NULL) == VKD3D_OK && found.descriptors[0].resource_type == VKD3D_SHADER_RESOURCE_TEXTURE_2D);
    vkd3d_shader_free_scan_descriptor_info(&found);
    vkd3d_shader_free_shader_code(&code);
}

static void root_signatures(void)
{
    struct vkd3d_shader_descriptor_range range = {VKD3D_SHADER_DESCRIPTOR_TYPE_SRV, 4, 2, 1, 8};
    struct vkd3d_shader_root_parameter parameters[] = {
        {VKD3D_SHADER_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE, {.descriptor_table = {1, &range}}, VKD3D_SHADER_VISIBILITY_PIXEL},
        {VKD3D_SHADER_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, {.constants = {0, 0, 6}}, VKD3D_SHADER_VISIBILITY_ALL},
        {VKD3D_SHADER_ROOT_PARAMETER_TYPE_UAV, {.descriptor = {5, 3}}, VKD3D_SHADER_VISIBILITY_ALL},
    };
    struct vkd3d_shader_static_sampler_desc sampler = {VKD3D_SHADER_FILTER_ANISOTROPIC, 1, 2, 3, 0.5f, 8, 4, 1, 0, 9, 7, 0, 5};
    struct vkd3d_shader_versioned_root_signature_desc old = {VKD3D_SHADER_ROOT_SIGNATURE_VERSION_1_0, {{3, parameters, 1, &sampler, 1}}};
    struct vkd3d_shader_versioned_root_signature_desc converted, parsed;
    Code code;
    CHECK(vkd3d_shader_convert_root_signature(&converted, old.version, &old) == VKD3D_ERROR_INVALID_ARGUMENT);
    CHECK(vkd3d_shader_convert_root_signature(&converted, VKD3D_SHADER_ROOT_SIGNATURE_VERSION_1_1, &old) == VKD3D_OK);
    CHECK(vkd3d_shader_serialize_root_signature(&converted, &code, NULL) == VKD3D_OK);
    CHECK(vkd3d_shader_parse_root_signature(&code, &parsed, NULL) == VKD3D_OK && parsed.version == converted.version);
    const struct vkd3d_shader_root_parameter1 *read = parsed.u.v_1_1.parameters;
    const struct vkd3d_shader_descriptor_range1 *first = read[0].u.descriptor_table.descriptor_ranges;
    CHECK(first->descriptor_count == 4 && first->flags == 3 && first->descriptor_table_offset == 8);
    CHECK(read[1].u.constants.value_count == 6 && read[2].parameter_type == VKD3D_SHADER_ROOT_PARAMETER_TYPE_UAV);
    CHECK(read[2].u.descriptor.flags == VKD3D_SHADER_ROOT_DESCRIPTOR_FLAG_DATA_VOLATILE && parsed.u.v_1_1.flags == 1);
    CHECK(!memcmp(parsed.u.v_1_1.static_samplers, &sampler, sizeof sampler));
    vkd3d_shader_free_root_signature(&converted);
    vkd3d_shader_free_root_signature(&parsed);
    vkd3d_shader_free_shader_code(&code);

    CHECK(vkd3d_shader_serialize_root_signature(&old, &code, NULL) == VKD3D_OK);
    CHECK(vkd3d_shader_parse_root_signature(&code, &parsed, NULL) == VKD3D_OK && parsed.version == old.version);
    CHECK(!memcmp(parsed.u.v_1_0.parameters[0].u.descriptor_table.descriptor_ranges, &range, sizeof range));
    CHECK(parsed.u.v_1_0.parameters[2].u.descriptor.shader_register == 5);
    vkd3d_shader_free_root_signature(&parsed);
    vkd3d_shader_free_shader_code(&code);
    range.range_type = 9;
    CHECK(vkd3d_shader_serialize_root_signature(&old, &code, NULL) == VKD3D_ERROR_INVALID_ARGUMENT);
}

int main(void)
{
    Code dxbc = compile(SHADERS, "modern", "ps_5_0", VKD3D_SHADER_TARGET_DXBC_TPF);
    sources();
    containers(dxbc);
    root_signatures();
    descriptors(dxbc);
    varyings();
    packed_varyings();
    implied_varyings();
    loose_direct3d_9();
    vkd3d_shader_free_shader_code(&dxbc);
    return 0;
}
