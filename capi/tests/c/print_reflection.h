/* Prints every answer of a shader's reflection, from either of the headers that declare it. */

#define CALL(object, method, ...) (object)->lpVtbl->method(object, ##__VA_ARGS__)

typedef ID3D12ShaderReflectionType Type;

static const char *text(const char *maybe) { return maybe ? maybe : "(null)"; }

static const char *name_of(Type *type)
{
    D3D12_SHADER_TYPE_DESC desc;
    return !type ? "(none)" : FAILED(CALL(type, GetDesc, &desc)) ? "(invalid)" : text(desc.Name);
}

/* The types of the shader's variables, to relate each type to. */
static Type *known[64];
static unsigned known_count;

static void print_type(Type *type, int depth)
{
    D3D12_SHADER_TYPE_DESC d;
    if (FAILED(CALL(type, GetDesc, &d)))
        exit(1);
    printf("%*stype %s class %u base %u %ux%u [%u] at %u sub %s parent %s", depth, "", text(d.Name), d.Class, d.Type,
           d.Rows, d.Columns, d.Elements, d.Offset, name_of(CALL(type, GetSubType)), name_of(CALL(type, GetBaseClass)));
    UINT interfaces = CALL(type, GetNumInterfaces);
    for (UINT i = 0; i <= interfaces; i++)
        printf(" : %s", name_of(CALL(type, GetInterfaceByIndex, i)));
    Type *parent = CALL(type, GetBaseClass), *first = CALL(type, GetInterfaceByIndex, 0);
    if (parent)
        printf(" derives %x %x", CALL(type, IsOfType, parent), CALL(parent, IsOfType, type));
    if (interfaces)
        printf(" implements %x %x", CALL(type, ImplementsInterface, first), CALL(type, IsOfType, first));
    Type *missing = CALL(type, GetMemberTypeByIndex, d.Members);
    printf(" missing %x %x %x %x", CALL(type, IsEqual, missing), CALL(type, IsOfType, missing),
           CALL(type, ImplementsInterface, missing), CALL(missing, IsEqual, type));
    printf(" past the end %s %s ", text(CALL(type, GetMemberTypeName, d.Members)),
           name_of(CALL(type, GetMemberTypeByIndex, d.Members)));
    for (unsigned i = 0; i < known_count; i++)
        printf("%x", (CALL(type, IsEqual, known[i]) == S_OK) | (CALL(type, IsOfType, known[i]) == S_OK) << 1 |
                         (CALL(type, ImplementsInterface, known[i]) == S_OK) << 2);
    printf("\n");
    for (UINT i = 0; i < d.Members; i++) {
        const char *name = CALL(type, GetMemberTypeName, i);
        printf("%*smember %s, by name %s\n", depth + 1, "", name, name_of(CALL(type, GetMemberTypeByName, name)));
        print_type(CALL(type, GetMemberTypeByIndex, i), depth + 2);
    }
}

static void print_variable(ID3D12ShaderReflection *shader, ID3D12ShaderReflectionConstantBuffer *buffer, UINT index)
{
    ID3D12ShaderReflectionVariable *variable = CALL(buffer, GetVariableByIndex, index);
    D3D12_SHADER_VARIABLE_DESC d;
    if (FAILED(CALL(variable, GetDesc, &d))) {
        printf(" no variable %u: %s\n", index, name_of(CALL(variable, GetType)));
        return;
    }
    printf(" variable %s at %u size %u flags %u t %d+%u s %d+%u slots %d %d found %d%d%d", d.Name, d.StartOffset,
           d.Size, d.uFlags, d.StartTexture, d.TextureSize, d.StartSampler, d.SamplerSize,
           CALL(variable, GetInterfaceSlot, 0), CALL(variable, GetInterfaceSlot, 1), CALL(variable, GetBuffer) == buffer,
           CALL(buffer, GetVariableByName, d.Name) == variable, CALL(shader, GetVariableByName, d.Name) == variable);
    for (UINT i = 0; d.DefaultValue && i < d.Size / 4; i++)
        printf(" %x", ((UINT *)d.DefaultValue)[i]);
    printf("\n");
    print_type(CALL(variable, GetType), 2);
}

static void print_buffers(ID3D12ShaderReflection *shader, UINT count)
{
    known_count = 0;
    for (int prints = 0; prints < 2; prints++)
        for (UINT i = 0; i <= count; i++) {
            ID3D12ShaderReflectionConstantBuffer *buffer = CALL(shader, GetConstantBufferByIndex, i);
            D3D12_SHADER_BUFFER_DESC d = {0};
            HRESULT status = CALL(buffer, GetDesc, &d);
            if (prints)
                printf("buffer %x %s type %u size %u flags %u found %d\n", status, text(d.Name), d.Type, d.Size, d.uFlags,
                       CALL(shader, GetConstantBufferByName, text(d.Name)) == buffer);
            for (UINT k = 0; k <= d.Variables; k++) {
                ID3D12ShaderReflectionVariable *variable = CALL(buffer, GetVariableByIndex, k);
                if (prints)
                    print_variable(shader, buffer, k);
                else if (k < d.Variables && known_count < 64)
                    known[known_count++] = CALL(variable, GetType);
            }
        }
}

static void print_shader(ID3D12ShaderReflection *shader, int version)
{
    D3D12_SHADER_DESC desc;
    D3D_FEATURE_LEVEL level = 0;
    UINT x = 7, y = 7, z = 7;
    if (FAILED(CALL(shader, GetDesc, &desc)))
        exit(1);
    printf("version %x by %s\ncounts", desc.Version, text(desc.Creator));
    for (size_t at = offsetof(D3D12_SHADER_DESC, Flags); at < sizeof desc; at += sizeof(UINT))
        printf(" %u", *(UINT *)((char *)&desc + at));
    printf(", mov %u movc %u conversions %u bitwise %u\n", CALL(shader, GetMovInstructionCount),
           CALL(shader, GetMovcInstructionCount), CALL(shader, GetConversionInstructionCount),
           CALL(shader, GetBitwiseInstructionCount));
    HRESULT status = CALL(shader, GetMinFeatureLevel, &level);
    UINT threads = CALL(shader, GetThreadGroupSize, &x, &y, &z);
    printf("primitive %u samples %d slots %u level %x %x threads %u %u %u %u requires %x\n",
           CALL(shader, GetGSInputPrimitive), CALL(shader, IsSampleFrequencyShader), CALL(shader, GetNumInterfaceSlots),
           status, level, threads, x, y, z, (unsigned)CALL(shader, GetRequiresFlags));

    for (UINT i = 0; i <= desc.BoundResources; i++) {
        /* The description of Direct3D 11 is shorter: with 64-bit pointers, Space is its padding. */
        D3D12_SHADER_INPUT_BIND_DESC d = {.Space = 77, .uID = 77}, named = d;
        status = CALL(shader, GetResourceBindingDesc, i, &d);
        HRESULT named_status = CALL(shader, GetResourceBindingDescByName, text(d.Name), &named);
        printf("binding %x %s type %u at %u+%u flags %u returns %u shape %u samples %d space %u id %u by name %x %u\n",
               status, text(d.Name), d.Type, d.BindPoint, d.BindCount, d.uFlags, d.ReturnType, d.Dimension, d.NumSamples,
               version == 11 && sizeof(void *) == 4 && status == S_OK ? 0 : d.Space, d.uID, named_status, named.BindPoint);
    }
    if (version == 11)
        return;
    UINT counts[] = {desc.InputParameters, desc.OutputParameters, desc.PatchConstantParameters};
    for (int port = 0; port < 3; port++)
        for (UINT i = 0; i <= counts[port]; i++) {
            D3D12_SIGNATURE_PARAMETER_DESC d = {0};
            status = port == 0   ? CALL(shader, GetInputParameterDesc, i, &d)
                     : port == 1 ? CALL(shader, GetOutputParameterDesc, i, &d)
                                 : CALL(shader, GetPatchConstantParameterDesc, i, &d);
            printf("element %d %x %s %u in %d value %u type %u masks %x %x stream %u precision %u\n", port, status,
                   text(d.SemanticName), d.SemanticIndex, d.Register, d.SystemValueType, d.ComponentType, d.Mask,
                   d.ReadWriteMask, d.Stream, d.MinPrecision);
        }
    print_buffers(shader, desc.ConstantBuffers);
}
