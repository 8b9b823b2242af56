#include "common/gemm_flags.h"

#include "base/os/command/libc.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

enum { USUAL_GROUP_SIZE = 128, LEAST_GROUP_SIZE = 32 };

const char *layout_name(unsigned layout) {
    static const char *const names[LAYOUT_COUNT] = {"nn", "nt", "tn", "tt"};
    return names[layout];
}

short_text epilogue_name(unsigned epilogue) {
    static const char *const addends[ADDEND_SETS] = {"", "bias", "accumulate", "residual"};
    static const char *const activations[] = {"", "relu", "gelu", "silu"};
    if (epilogue == EPILOGUE_GATED) {
        return format_short("gated");
    }
    const char *first = addends[epilogue % ADDEND_SETS];
    const char *second = activations[epilogue / ADDEND_SETS];
    return format_short("%s%s%s", epilogue ? first : "none", first[0] && second[0] ? "+" : "", second);
}

twq_type usual_out_type(twq_type type) {
    return type_is_real(type) ? type : element_type_of(type)->gemm_sum_type;
}

bool takes_weights(twq_type type, unsigned layout) {
    return (type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16) && layout == TRANSPOSED_B;
}

uint64_t weights_group_size(uint64_t k) {
    if (k % USUAL_GROUP_SIZE == 0) {
        return USUAL_GROUP_SIZE;
    }
    return k % LEAST_GROUP_SIZE == 0 ? LEAST_GROUP_SIZE : 0;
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
        return usage_error("%s: GEMM takes f16, bf16, f32, f64 or i8, not %s", what, text);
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

int parse_epilogue(const char *what, const char *text, bool takes_gated, unsigned *epilogues) {
    unsigned last = takes_gated ? EPILOGUE_GATED : EPILOGUE_COUNT - 1;
    for (unsigned epilogue = 0; epilogue <= last; epilogue++) {
        if (strcasecmp(text, epilogue_name(epilogue).text) == 0) {
            *epilogues |= 1U << epilogue;
            return 0;
        }
    }
    return usage_error(
        "%s: \"%s\" is not an epilogue: use none, bias, residual, accumulate, relu, gelu, silu, "
        "%sor a pair such as bias+gelu",
        what, text, takes_gated ? "gated, " : "");
}

int parse_weights(const char *what, const char *text, unsigned *types) {
    twq_type type = type_named(text);
    if (type != TWQ_TYPE_I4 && type != TWQ_TYPE_I8 && strcasecmp(text, "none") != 0) {
        return usage_error("%s: quantized weights are i4, i8 or none, not \"%s\"", what, text);
    }
    *types |= 1U << type;
    return 0;
}

int check_weights(const char *what, unsigned weights, unsigned types, unsigned layouts,
                  const twq_shape *shapes, size_t shape_count) {
    if ((weights & ~(1U << TWQ_TYPE_NONE)) == 0) {
        return 0;
    }
    for (twq_type type = 0; types >> type; type++) {
        if ((types >> type & 1) && !takes_weights(type, TRANSPOSED_B)) {
            return usage_error("%s: quantized weights need the type f16 or bf16, not %s", what,
                               twq_type_name(type));
        }
    }
    for (unsigned layout = 0; layout < LAYOUT_COUNT; layout++) {
        if ((layouts >> layout & 1) && !takes_weights(TWQ_TYPE_F16, layout)) {
            return usage_error("%s: quantized weights need the layout nt, not %s", what, layout_name(layout));
        }
    }
    for (size_t i = 0; i < shape_count; i++) {
        if (weights_group_size(shapes[i].k) == 0) {
            return usage_error("%s: quantized weights need a k that is a multiple of %d, not %" PRIu64, what,
                               LEAST_GROUP_SIZE, shapes[i].k);
        }
    }
    return 0;
}
