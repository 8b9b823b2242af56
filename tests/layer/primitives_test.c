/* Tests reduce, scan and select on a device that has no more than Vulkan 1.2 demands. */
#include "conformance/primitive_trial.h"
#include "layer/pretend.h"

LAYER_SUITE(primitives);

static void refuse_what_cannot_be_bound(fixture *f) {
    uint64_t size = f->info.max_binding_bytes + 4;
    twq_range in = twq_whole(make_buffer(f, NULL, size));
    twq_range out = twq_whole(make_buffer(f, NULL, 4));
    FAILS(twq_reduce(f->queue, TWQ_REDUCE_SUM, size / 4,
                     TWQ_DESC(twq_reduce_desc, .in = in, .out = out, .type = TWQ_TYPE_U32)),
          TWQ_ERROR_LIMIT, "bytes in an array");
}

/* Between them, these forms emulate f64, store halves of words, and need more arrays than there are slots. */
static void run_forms(fixture *f) {
    enum { TRIALS = 24, ELEMENTS = 6000 };
    const primitive_form forms[] = {
        {CALL_REDUCE, TWQ_REDUCE_SUM, TWQ_TYPE_F64, TWQ_TYPE_F64, 0, false},
        {CALL_REDUCE, TWQ_REDUCE_DOT, TWQ_TYPE_U32, TWQ_TYPE_U32, 0, true},
        {CALL_SCAN, TWQ_REDUCE_MIN, TWQ_TYPE_F16, TWQ_TYPE_F16, 0, false},
        {CALL_SELECT, TWQ_REDUCE_SUM, TWQ_TYPE_U64, TWQ_TYPE_U64, TWQ_TYPE_U8, false},
    };
    for (size_t index = 0; index < COUNT(forms); index++) {
        primitive_trials_run(f, forms[index], "bound_", TRIALS, ELEMENTS);
    }
    refuse_what_cannot_be_bound(f);
}

Test(primitives, run_on_a_bare_device) {
    script.bare = true;
    pretend_run(run_forms);
}
