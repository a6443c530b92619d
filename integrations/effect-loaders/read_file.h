/* What the three loaders share. */
#include <stdio.h>
#include <stdlib.h>

static const char *text(const char *name) { return name ? name : "(none)"; }

static void *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        perror(path), exit(2);
    fseek(file, 0, SEEK_END);
    void *bytes = malloc(*size = ftell(file));
    rewind(file);
    if (fread(bytes, 1, *size, file) != *size)
        perror(path), exit(2);
    fclose(file);
    return bytes;
}
