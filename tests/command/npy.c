/* twinq run reads and writes NumPy's format. The headers here are as NumPy writes them. */
#include "command/program.h"

#include "command/npy_files.h"
#include "commands/run/npy.h"
#include "common/output.h"

COMMAND_SUITE(npy);

#define DOUBLING \
    "twinq run saxpy.comp --device vulkan:0 --push n=6 --push a=1 --buffer 0=x.npy --buffer 1=x.npy "

static const float SIX[] = {1, 2, 3, 4, 5, 6};
static const float SIX_DOUBLED[] = {2, 4, 6, 8, 10, 12};

Test(npy, an_array_keeps_its_type_and_shape) {
    write_array("x.npy", 1, HEADER("<f4", "False", "(2, 3)"), SIX, sizeof SIX);
    EXPECT_IN(succeeds(DOUBLING "--save 1=y.NPY --save 0=x.bin"), "f32[6]");
    expect_array("y.NPY", HEADER("<f4", "False", "(2, 3)"), SIX_DOUBLED, sizeof SIX);
    size_t size = 0;
    cr_expect_arr_eq(get_file("x.bin", &size), SIX, sizeof SIX);
    cr_expect_eq(size, sizeof SIX);

    succeeds(DOUBLING "--type 0=i32 --type 1=u16 --save 0=same.npy --save 1=flat.npy");
    expect_array("same.npy", HEADER("<i4", "False", "(2, 3)"), SIX, sizeof SIX);
    expect_array("flat.npy", HEADER("<u2", "False", "(12,)"), SIX_DOUBLED, sizeof SIX);
}

Test(npy, other_buffers_get_the_shader_s_type_and_a_pipe_is_known_by_its_contents) {
    write_array("x.npy", 1, HEADER("<f4", "False", "(6,)"), SIX, sizeof SIX);
    write_array("params.npy", 1, HEADER("<u4", "False", "(2,)"), (uint32_t[]){6, 0}, 8);
    succeeds("cat x.npy | twinq run saxpy.comp --device vulkan:0 --buffer 0=/dev/stdin --buffer 1=zeros:24 "
             "--push @params.npy --push a=2 --save 1=y.npy");
    expect_array("y.npy", HEADER("<f4", "False", "(6,)"), SIX_DOUBLED, sizeof SIX);
}

Test(npy, every_form_is_read_in_c_order_and_little_endian) {
    static const struct {
        char version;
        const char *header, *data, *saved_header, *saved_data;
    } forms[] = {
        {1, HEADER("|i1", "True", "(2, 3)"), "adbecf", HEADER("|i1", "False", "(2, 3)"), "abcdef"},
        {2, HEADER("|u1", "True", "(2, 3, 2)"), "agciekbhdjfl", HEADER("|u1", "False", "(2, 3, 2)"),
         "abcdefghijkl"},
        {3, HEADER(">f2", "True", "(2, 2)"), "bafedchg", HEADER("<f2", "False", "(2, 2)"), "abcdefgh"},
        {1, HEADER(">f8", "False", "()"), "hgfedcba", HEADER("<f8", "False", "()"), "abcdefgh"},
        {1, HEADER("<u8", "True", "(3, 0)"), "", HEADER("<u8", "False", "(3, 0)"), ""},
        {1, HEADER("|b1", "False", "(2,)"), "\1\1", HEADER("|b1", "False", "(2,)"), "\1\1"},
        {1, HEADER("|b1", "False", "(2,)"), "\1\2", HEADER("|u1", "False", "(2,)"), "\1\2"},
        {1, "{\"shape\":(1L,1L),\"fortran_order\":False,\"descr\":\"=i2\"}", "ab",
         HEADER("<i2", "False", "(1, 1)"), "ab"},
    };
    cr_assert_eq(output_claim("--save", "saved.npy"), 0);
    for (size_t i = 0; i < COUNT(forms); i++) {
        write_array("x.npy", forms[i].version, forms[i].header, forms[i].data, strlen(forms[i].data));
        npy_array array;
        char *data = NULL;
        size_t size = 0;
        cr_assert_eq(npy_read_or_raw("x.npy", &array, &data, &size), 0, "%s", forms[i].header);
        cr_assert_eq(npy_write("saved.npy", array.type, &array, data, size), 0);
        expect_array("saved.npy", forms[i].saved_header, forms[i].saved_data, strlen(forms[i].saved_data));
        free(data);
    }
}

Test(npy, what_cannot_be_read_is_refused) {
    static const char *const headers[][2] = {
        {HEADER("<c8", "False", "(3,)"), "NumPy's type <c8"},
        {HEADER("|O", "False", "(3,)"), "NumPy's type |O"},
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (6,), }", "structured array"},
        {HEADER("<f4", "False", "(7,)"), "7 elements of f32, but it holds 6"},
        {HEADER("<f4", "False", "(4294967296, 4294967296)"), "cut short"},
        {HEADER("<f4", "False", "(5,)"), "4 bytes after its array"},
        {HEADER("<f4", "False", "(-6,)"), "damaged"},
        {"{'descr': '<f4', 'shape': (6,)}", "damaged"},
        {HEADER("<f8", "False", "(3,)"), "holds f64, but buffer 0 (xs) of saxpy.comp is declared as f32"},
    };
    for (size_t i = 0; i < COUNT(headers); i++) {
        write_array("x.npy", 1, headers[i][0], SIX, sizeof SIX);
        refuses(DOUBLING, 1, headers[i][1]);
    }
    succeeds(DOUBLING "--type 0=f64 --type 1=f64");
    refuses(DOUBLING "--type 0=bf16 --save 0=y.npy", 2, "--type 0=u16");
    refuses("truncate -s 40 x.npy; " DOUBLING, 1, "ends within its header");
    write_array("x.npy", 4, "", "", 0);
    refuses(DOUBLING, 1, "version 4");
    refuses("echo raw >x.npy; " DOUBLING, 1, "not in NumPy's format");
    refuses("echo PK >x.npz; twinq run saxpy.comp --device vulkan:0 --buffer 0=x.npz", 1, "archive");
}
