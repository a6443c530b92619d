/* Loads one fx_2_0 effect as FNA does, begins each pass, and prints what MojoShader reports. */
#define MOJOSHADER_EFFECT_SUPPORT
#include <mojoshader.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "read_file.h"

static void *bound[2];
static float floats[2][8192 * 4];
static int ints[2][2048 * 4];
static unsigned char bools[2][2048];

static void *compile(const char *name, const unsigned char *code, const unsigned size, const MOJOSHADER_swizzle *swizzles,
                     const unsigned swizzle_count, const MOJOSHADER_samplerMap *samplers, const unsigned sampler_count)
{
    const MOJOSHADER_parseData *shader =
        MOJOSHADER_parse("glsl120", name, code, size, swizzles, swizzle_count, samplers, sampler_count, 0, 0, 0);
    if (shader->error_count) {
        printf("refused: %s\n", shader->errors[0].error);
        exit(1);
    }
    return (void *)shader;
}

static void keep(void *shader) { (void)shader; }
static MOJOSHADER_parseData *parsed(void *shader) { return shader; }
static void bind(void *vertex, void *pixel) { bound[0] = vertex, bound[1] = pixel; }
static void get_bound(void **vertex, void **pixel) { *vertex = bound[0], *pixel = bound[1]; }
static void unmap(void) {}
static const char *last_error(void) { return ""; }

static void map(float **vf, int **vi, unsigned char **vb, float **pf, int **pi, unsigned char **pb)
{
    *vf = floats[0], *vi = ints[0], *vb = bools[0], *pf = floats[1], *pi = ints[1], *pb = bools[1];
}

static void print_value(const MOJOSHADER_effect *effect, const char *what, const MOJOSHADER_effectValue *value)
{
    const MOJOSHADER_symbolTypeInfo *type = &value->type;
    int base = type->parameter_type;
    printf("%s %s : %s, class %d type %d %ux%u[%u] members %u =", what, text(value->name), text(value->semantic),
           type->parameter_class, base, type->rows, type->columns, type->elements, type->member_count);
    for (unsigned i = 0; i < value->value_count; ++i) {
        if (base >= MOJOSHADER_SYMTYPE_SAMPLER && base <= MOJOSHADER_SYMTYPE_SAMPLERCUBE) {
            const MOJOSHADER_effectSamplerState *state = &value->valuesSS[i];
            printf(" %d:%x", state->type, state->value.valuesI[0]);
            if (state->type == MOJOSHADER_SAMP_TEXTURE && state->value.valuesI[0])
                printf(":%s", text(effect->objects[state->value.valuesI[0]].mapping.name));
        } else if (base == MOJOSHADER_SYMTYPE_STRING) {
            printf(" \"%s\"", text(effect->objects[value->valuesI[i]].string.string));
        } else {
            printf(" %x", value->valuesI[i]);
        }
    }
    putchar('\n');
}

static void print_annotations(const MOJOSHADER_effect *effect, const MOJOSHADER_effectValue *list, unsigned count)
{
    for (unsigned i = 0; i < count; ++i)
        print_value(effect, "annotation", &list[i]);
}

/* Begins a pass, and prints which shaders its selectors choose for the values of `ShaderIndex`, if there is one. */
static void print_choices(MOJOSHADER_effect *effect, unsigned pass)
{
    int choices = 1, *index = 0;
    for (int i = 0; i < effect->param_count; ++i) {
        const MOJOSHADER_effectValue *value = &effect->params[i].value;
        if (!strcmp(value->name, "ShaderIndex"))
            index = value->valuesI;
        if (!strcmp(value->name, "PSIndices"))
            choices = value->type.elements;
    }
    for (int choice = 0; choice < choices; ++choice) {
        if (index)
            *index = choice;
        MOJOSHADER_effectBeginPass(effect, pass);
        for (int i = 0; i < effect->object_count; ++i) {
            const MOJOSHADER_effectShader *object = &effect->objects[i].shader;
            int is_shader = object->type == MOJOSHADER_SYMTYPE_VERTEXSHADER || object->type == MOJOSHADER_SYMTYPE_PIXELSHADER;
            if (is_shader && object->shader && (object->shader == bound[0] || object->shader == bound[1]))
                printf("%d ", i);
        }
        MOJOSHADER_effectEndPass(effect);
    }
}

int main(int count, char **arguments)
{
    MOJOSHADER_effectShaderContext context = {compile, keep, keep, parsed, bind, get_bound, map, unmap, last_error, 0, 0, 0};
    size_t size;
    unsigned char *bytes = read_file(arguments[count - 1], &size);
    MOJOSHADER_effect *effect = MOJOSHADER_compileEffect(bytes, size, 0, 0, 0, 0, &context);
    if (effect->error_count)
        return printf("refused: %s\n", effect->errors[0].error), 1;
    for (int i = 0; i < effect->param_count; ++i) {
        print_value(effect, "parameter", &effect->params[i].value);
        print_annotations(effect, effect->params[i].annotations, effect->params[i].annotation_count);
    }
    for (int i = 0; i < effect->technique_count; ++i) {
        const MOJOSHADER_effectTechnique *technique = &effect->techniques[i];
        MOJOSHADER_effectStateChanges changes;
        unsigned passes;
        printf("technique %s\n", text(technique->name));
        print_annotations(effect, technique->annotations, technique->annotation_count);
        MOJOSHADER_effectSetTechnique(effect, technique);
        MOJOSHADER_effectBegin(effect, &passes, 0, &changes);
        for (unsigned j = 0; j < passes; ++j) {
            const MOJOSHADER_effectPass *pass = &technique->passes[j];
            printf("pass %s\n", text(pass->name));
            print_annotations(effect, pass->annotations, pass->annotation_count);
            for (unsigned k = 0; k < pass->state_count; ++k) {
                printf("%d ", pass->states[k].type);
                print_value(effect, "state", &pass->states[k].value);
            }
            /* MojoShader crashes on some of FXC's own passes, and that should not hide the rest. */
            int status;
            fflush(stdout);
            if (fork() == 0)
                print_choices(effect, j), exit(0);
            wait(&status);
            puts(status ? "does not begin" : "begins");
        }
        MOJOSHADER_effectEnd(effect);
    }
    return 0;
}
