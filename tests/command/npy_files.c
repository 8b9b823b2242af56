#include "command/npy_files.h"

#include "command/program.h"
#include "common/text.h"

void write_array(const char *path, char version, const char *header, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    uint32_t length = (uint32_t)strlen(header) + 1;
    fprintf(file, "\x93NUMPY%c%c", version, 0);
    fwrite(&length, version == 1 ? 2 : 4, 1, file);
    fprintf(file, "%s\n", header);
    fwrite(data, 1, size, file);
    cr_assert_eq(fclose(file), 0);
}

void expect_array(const char *path, const char *header, const void *data, size_t size) {
    size_t file_size = 0;
    const char *file = get_file(path, &file_size);
    char *padded = format_text("%-117s\n", header);
    cr_assert_eq(file_size, 128 + size, "%s", header);
    cr_expect_arr_eq(file, "\x93NUMPY\x01\x00\x76\x00", 10);
    cr_expect_arr_eq(file + 10, padded, strlen(padded), "%.118s is not %s", file + 10, header);
    cr_expect_arr_eq(file + 128, data, size, "%s", header);
    free(padded);
}
