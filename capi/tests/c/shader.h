/* What the clients of libvkd3d-shader share. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vkd3d_shader.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define TYPE(name) .type = VKD3D_SHADER_STRUCTURE_TYPE_##name

typedef struct vkd3d_shader_code Code;

static inline Code text_code(const char *text) { return (Code){text, strlen(text)}; }

static inline struct vkd3d_shader_compile_info request(Code source, int source_type, int target_type, const void *next)
{
    return (struct vkd3d_shader_compile_info){TYPE(COMPILE_INFO), .next = next, .source = source,
        .source_type = source_type, .target_type = target_type, .log_level = VKD3D_SHADER_LOG_INFO, .source_name = "a.hlsl"};
}

static inline int status_of(struct vkd3d_shader_compile_info info)
{
    Code code;
    int status = vkd3d_shader_compile(&info, &code, NULL);
    if (status == VKD3D_OK)
        vkd3d_shader_free_shader_code(&code);
    return status;
}

static inline Code convert(struct vkd3d_shader_compile_info info)
{
    Code code;
    char *messages;
    if (vkd3d_shader_compile(&info, &code, &messages) != VKD3D_OK)
        fprintf(stderr, "%s", messages), exit(1);
    vkd3d_shader_free_messages(messages);
    return code;
}

static inline Code compile(const char *source, const char *entry, const char *profile, int target_type)
{
    struct vkd3d_shader_hlsl_source_info hlsl = {TYPE(HLSL_SOURCE_INFO), .entry_point = entry, .profile = profile};
    return convert(request(text_code(source), VKD3D_SHADER_SOURCE_HLSL, target_type, &hlsl));
}

static inline int holds(Code code, const char *text)
{
    for (size_t at = 0; at + strlen(text) <= code.size; at++)
        if (!memcmp((const char *)code.code + at, text, strlen(text)))
            return 1;
    return 0;
}

/* The values below 64 that a module's decorations of one kind have, as a set. */
enum { LOCATION = 30, BINDING = 33, SET = 34 };
static inline uint64_t decorations(Code spirv, uint32_t kind)
{
    const uint32_t *word = spirv.code, *end = word + spirv.size / 4;
    uint64_t found = 0;
    CHECK(word[0] == 0x07230203);
    for (word += 5; word < end; word += *word >> 16)
        if (*word == (4 << 16 | 71) && word[2] == kind && word[3] < 64)
            found |= 1ull << word[3];
    return found;
}
