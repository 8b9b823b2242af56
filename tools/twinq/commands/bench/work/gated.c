#include "commands/bench/work/gated.h"

#include "commands/bench/requirements.h"
#include "common/elements.h"

#include <inttypes.h>

DECLARE_SHADER(bench_gated_text);

/* These are the epilogue's bindings. */
enum { ROW_SCALES, COLUMN_SCALES, GATES, BINDING_COUNT };

enum {
    PADDING = 256,   /* in elements; no device needs a binding to be aligned to more */
    FIRST_SEED = 16, /* the other operands have lower ones */
};

static const twq_type TYPES[BINDING_COUNT] = {TWQ_TYPE_F32, TWQ_TYPE_F32, TWQ_TYPE_F16};

typedef struct gated_params {
    uint32_t columns;
    uint32_t strides[BINDING_COUNT];
} gated_params;

/* What one product passes to the epilogue. */
typedef struct gated_arguments {
    twq_range bindings[BINDING_COUNT];
    gated_params params;
} gated_arguments;

static uint64_t stride_of(twq_shape shape, size_t binding) {
    const uint64_t elements[BINDING_COUNT] = {shape.m, shape.n, shape.m * shape.n};
    return round_up(elements[binding], PADDING);
}

/* Returns the factor that the epilogue applies. `state` is what each binding is filled with. */
static double factor_at(const void *state, const twq_gemm_problem *product, uint64_t row, uint64_t column) {
    const data *sources = state;
    const uint64_t indices[BINDING_COUNT] = {row, column, row * product->shape.n + column};
    double factor = 1;
    for (size_t i = 0; i < BINDING_COUNT; i++) {
        uint64_t first = elements_in_bytes(TYPES[i], product->desc->epilogue_bindings[i].offset);
        factor *= data_at(&sources[i], first + indices[i]);
    }
    return factor;
}

/* Creates one binding's buffer, and divides it among the products. Each product's range reaches to the end of
 * its copy, so that the first also serves for the whole batch. */
static void place_binding(bench *b, const products *set, size_t binding, const data *source,
                          gated_arguments *all) {
    const products_desc *desc = &set->desc;
    size_t size = twq_type_size(TYPES[binding]);
    uint64_t copy_elements = 0;
    for (size_t i = 0; i < desc->count; i++) {
        copy_elements += stride_of(desc->shapes[i], binding);
    }
    if (copy_elements * size > b->info.max_binding_bytes || copy_elements > UINT32_MAX) {
        bench_skip(b, "the gates are too many for one binding");
    }
    twq_buffer *buffer = data_buffer(b, source, set->copy_count * copy_elements);
    uint64_t next = 0;
    for (size_t i = 0; i < set->copy_count * desc->count; i++) {
        uint64_t stride = stride_of(desc->shapes[i % desc->count], binding);
        uint64_t end = (i / desc->count + 1) * copy_elements;
        all[i].bindings[binding] = twq_part(buffer, next * size, (end - next) * size);
        all[i].params.strides[binding] = (uint32_t)stride;
        next += stride;
    }
}

products *gated_create(bench *b, const products_desc *desc) {
    bench_require(b, (requirements){.features = TWQ_FEATURE_SHADERS | TWQ_FEATURE_STORAGE16});
    if (element_type_of(desc->type)->gemm_sum_type != TWQ_TYPE_F32) {
        bench_skip(b, "the gated epilogue is for products whose sums are f32");
    }
    products *set = products_create(b, desc);
    size_t total = set->copy_count * desc->count;
    gated_arguments *all = bench_allocate(b, total, sizeof *all);
    data *sources = bench_allocate(b, BINDING_COUNT, sizeof *sources);
    for (size_t binding = 0; binding < BINDING_COUNT; binding++) {
        sources[binding] = data_random(b, TYPES[binding], FIRST_SEED + binding);
        place_binding(b, set, binding, &sources[binding], all);
    }
    for (size_t i = 0; i < total; i++) {
        all[i].params.columns = (uint32_t)set->problems[i].shape.n;
        set->descs[i].epilogue_bindings = all[i].bindings;
        set->descs[i].epilogue_binding_count = BINDING_COUNT;
        set->descs[i].epilogue_params = &all[i].params;
        set->descs[i].epilogue_params_size = sizeof all[i].params;
    }
    set->inputs.factor = factor_at;
    set->inputs.factor_state = sources;
    return set;
}

twq_kernel *gated_use(bench *b, products *set, uint32_t salt) {
    /* A batch has fewer than 2^31 products. */
    short_text text = format_short("UNSEEN_BATCH=%" PRIu32 "u", salt | UINT32_C(1) << 31);
    const char *define = text.text;
    const twq_kernel_desc *desc =
        TWQ_DESC(twq_kernel_desc, .glsl = (const char *)bench_gated_text, .label = "gated",
                 .defines = salt ? &define : NULL, .define_count = salt ? 1 : 0);
    twq_kernel *epilogue = NULL;
    if (bench_is_ok(b)) {
        bench_try(b, twq_gemm_create_epilogue(b->device, desc, &epilogue));
    }
    for (size_t i = 0; i < set->copy_count * set->desc.count; i++) {
        set->descs[i].epilogue = epilogue;
    }
    return bench_own_kernel(b, epilogue);
}
