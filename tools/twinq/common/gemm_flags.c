#include "common/gemm_flags.h"

#include "base/os/command/libc.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <string.h>

const char *layout_name(unsigned layout) {
    static const char *const names[LAYOUT_COUNT] = {"nn", "nt", "tn", "tt"};
    return names[layout];
}

int parse_shape(const char *what, const char *text, twq_shape *shape) {
    char *copy = format_text("%s", text);
    char *rest = copy;
    uint64_t sizes[3] = {0};
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(sizes) && !status; i++) {
        const char *size = strsep(&rest, "xX");
        bool is_last = i + 1 == COUNT_OF(sizes);
        if (is_last == (rest != NULL)) {
            status = usage_error("%s needs MxNxK, such as 4096x4096x4096, but got \"%s\"", what, text);
        } else {
            status = parse_unsigned(what, size, 1, INT32_MAX, &sizes[i]);
        }
    }
    free(copy);
    *shape = twq_mnk(sizes[0], sizes[1], sizes[2]);
    return status;
}

int parse_gemm_type(const char *what, const char *text, unsigned *types) {
    twq_type type;
    RETURN_IF_FAILED(parse_type(what, text, &type));
    if (element_type_of(type)->gemm_sum_type == TWQ_TYPE_NONE) {
        return usage_error("%s: GEMM takes f16, bf16, f32 or i8, not %s", what, text);
    }
    *types |= 1U << type;
    return 0;
}

int parse_layout(const char *what, const char *text, unsigned *layouts) {
    for (unsigned layout = 0; layout < LAYOUT_COUNT; layout++) {
        if (strcasecmp(text, layout_name(layout)) == 0) {
            *layouts |= 1U << layout;
            return 0;
        }
    }
    return usage_error("%s needs nn, nt, tn or tt, but got \"%s\"", what, text);
}
