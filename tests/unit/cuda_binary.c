/* Tests of reading fatbins and cubins, on what nvcc really writes. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "shader/cuda_binary/cubin.h"
#include "shader/cuda_binary/fatbin.h"
#include "shader/cuda_binary/lz4.h"
#include "unit/cuda_arguments.h"

#define BYTES_OF(name) ((bytes){(void *)(name), name##_size})

static void expect_layout(bytes cubin, const char *symbol, const twq_param_info *expected, size_t count) {
    argument_layout layout = {0};
    OK(cubin_read_layout(cubin, symbol, &layout));
    cr_assert_eq(layout.count, count, "%s has %zu arguments", symbol, layout.count);
    for (size_t i = 0; i < count; i++) {
        cr_expect(layout.items[i].offset == expected[i].offset && layout.items[i].size == expected[i].size,
                  "argument %zu of %s has %u bytes at %u", i, symbol, layout.items[i].size,
                  layout.items[i].offset);
    }
    free(layout.items);
}

static void expect_layouts(bytes cubin) {
    typedef struct wide_arguments {
        int index;
        char table[20000];
        float *out;
    } wide_arguments;
    const twq_param_info wide[] = {MEMBER_LAYOUT(wide_arguments, index), MEMBER_LAYOUT(wide_arguments, table),
                                   MEMBER_LAYOUT(wide_arguments, out)};
    expect_layout(cubin, "mixed", mixed_layout, COUNT(mixed_layout));
    expect_layout(cubin, "wide", wide, COUNT(wide));
    expect_layout(cubin, "mix", NULL, 0);
}

Test(cuda_binary, a_cubin_gives_each_kernels_arguments) {
    expect_layouts(BYTES_OF(cuda_arguments_cubin));
    argument_layout layout = {0};
    FAILS(cubin_read_layout(BYTES_OF(cuda_arguments_cubin), "mi", &layout), TWQ_ERROR_COMPILE,
          "arguments of mi");
}

static bytes extract(bytes fatbin, uint32_t architecture) {
    bytes code = {0};
    OK(fatbin_extract(fatbin, architecture, &code));
    return code;
}

/* The two fatbins are compiled apart, and a cubin records the compiler's flags, so their sizes may differ. */
Test(cuda_binary, a_fatbin_gives_the_image_that_the_gpu_runs) {
    cr_assert_lt(cuda_arguments_packed_size, cuda_arguments_plain_size / 4);
    const bytes fatbins[] = {BYTES_OF(cuda_arguments_packed), BYTES_OF(cuda_arguments_plain)};
    for (size_t i = 0; i < COUNT(fatbins); i++) {
        bytes a100 = extract(fatbins[i], 80);
        bytes ada = extract(fatbins[i], 89);
        bytes hopper = extract(fatbins[i], 90);
        expect_layouts(a100);
        expect_layouts(hopper);
        cr_expect(ada.size == a100.size && memcmp(ada.data, a100.data, a100.size) == 0);
        cr_expect(hopper.size != a100.size || memcmp(hopper.data, a100.data, a100.size) != 0);
        free(a100.data);
        free(ada.data);
        free(hopper.data);

        static const uint32_t without_cubin[] = {87, 91, 120};
        for (size_t j = 0; j < COUNT(without_cubin); j++) {
            bytes ptx = extract(fatbins[i], without_cubin[j]);
            cr_expect(strstr(ptx.data, ".target sm_80") && strstr(ptx.data, ".entry wide("));
            free(ptx.data);
        }
        bytes none = {0};
        FAILS(fatbin_extract(fatbins[i], 75, &none), TWQ_ERROR_UNSUPPORTED, "no code for sm_75");
    }
}

Test(cuda_binary, lz4_repeats_a_match_that_overlaps_itself) {
    /* "ab", then 15 + 255 + 2 + 4 bytes from 2 back, then "c". */
    unsigned char block[] = {0x2f, 'a', 'b', 2, 0, 255, 2, 0x10, 'c'};
    char out[279];
    cr_assert(lz4_unpack((bytes){block, sizeof block}, (bytes){out, sizeof out}));
    for (size_t i = 0; i + 1 < sizeof out; i++) {
        cr_assert_eq(out[i], "ab"[i % 2]);
    }
    cr_expect_eq(out[sizeof out - 1], 'c');
    cr_expect_not(lz4_unpack((bytes){block, sizeof block}, (bytes){out, sizeof out - 1}));
    cr_expect_not(lz4_unpack((bytes){block, sizeof block - 1}, (bytes){out, sizeof out}));
    block[3] = 3; /* before the start */
    cr_expect_not(lz4_unpack((bytes){block, sizeof block}, (bytes){out, sizeof out}));
}

static twq_status read_mixed(bytes fatbin) {
    bytes cubin = {0};
    argument_layout layout = {0};
    twq_status status = fatbin_extract(fatbin, 80, &cubin);
    if (status == TWQ_OK) {
        status = cubin_read_layout(cubin, "mixed", &layout);
    }
    free(cubin.data);
    free(layout.items);
    return status;
}

/* Each copy has an allocation of exactly its size, so that AddressSanitizer sees a read past its end. */
Test(cuda_binary, damage_is_read_or_refused_by_name) {
    size_t size = cuda_arguments_packed_size;
    for (size_t at = 1; at < size; at++) {
        unsigned char *cut = memcpy(malloc(at), cuda_arguments_packed, at);
        cr_assert_eq(read_mixed((bytes){cut, at}), TWQ_ERROR_COMPILE, "cut to %zu bytes", at);
        free(cut);

        unsigned char *changed = memcpy(malloc(size), cuda_arguments_packed, size);
        changed[at] ^= 0xff;
        twq_status status = read_mixed((bytes){changed, size});
        cr_assert(status == TWQ_OK || strstr(twq_last_error(), "fatbin") || strstr(twq_last_error(), "cubin"),
                  "byte %zu: %s", at, twq_last_error());
        free(changed);
    }
}
#endif
