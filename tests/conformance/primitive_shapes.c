/* Reduce, scan and select on seeded random problems. Compiling kernels takes most of the time, so a CPU runs
 * only the first few forms of each list, and a GPU runs them all. */
#include "conformance/primitive_trial.h"

#define U8 TWQ_TYPE_U8
#define U32 TWQ_TYPE_U32
#define U64 TWQ_TYPE_U64
#define F16 TWQ_TYPE_F16
#define F32 TWQ_TYPE_F32
#define F64 TWQ_TYPE_F64

typedef struct form_row {
    twq_reduction reduction;
    twq_type type, out_type, flag_type;
} form_row;

/* Each stands for all the types and reductions that share its kernel. */
static const form_row reductions[] = {
    {TWQ_REDUCE_SUM, F32, F32, 0},    {TWQ_REDUCE_ARGMIN, U32, U32, 0}, {TWQ_REDUCE_DOT, F16, F32, 0},
    {TWQ_REDUCE_MIN, F16, F16, 0},    {TWQ_REDUCE_DOT, U32, U64, 0},    {TWQ_REDUCE_ARGMIN, U64, U64, 0},
    {TWQ_REDUCE_DOT, F64, F64, 0},    {TWQ_REDUCE_SUM, U32, U32, 0},    {TWQ_REDUCE_MIN, U32, U32, 0},
    {TWQ_REDUCE_SUM, F16, F32, 0},    {TWQ_REDUCE_SUM, F64, F64, 0},    {TWQ_REDUCE_SUM, U32, U64, 0},
    {TWQ_REDUCE_SUM, U64, U64, 0},    {TWQ_REDUCE_DOT, F32, F32, 0},    {TWQ_REDUCE_DOT, U32, U32, 0},
    {TWQ_REDUCE_DOT, U64, U64, 0},    {TWQ_REDUCE_MIN, U64, U64, 0},    {TWQ_REDUCE_ARGMIN, F16, U32, 0},
    {TWQ_REDUCE_ARGMIN, F16, U64, 0}, {TWQ_REDUCE_ARGMIN, U32, U64, 0}, {TWQ_REDUCE_ARGMIN, U64, U32, 0},
};

static const form_row scans[] = {
    {TWQ_REDUCE_SUM, F32, F32, 0}, {TWQ_REDUCE_SUM, U32, U32, 0}, {TWQ_REDUCE_MIN, F16, F16, 0},
    {TWQ_REDUCE_SUM, U32, U64, 0}, {TWQ_REDUCE_SUM, F16, F32, 0}, {TWQ_REDUCE_SUM, F64, F64, 0},
    {TWQ_REDUCE_MIN, U64, U64, 0}, {TWQ_REDUCE_MIN, U32, U32, 0}, {TWQ_REDUCE_SUM, U64, U64, 0},
};

static const form_row selections[] = {
    {TWQ_REDUCE_SUM, U32, U32, U8},  {TWQ_REDUCE_SUM, U64, U64, U32}, {TWQ_REDUCE_SUM, F16, F16, U8},
    {TWQ_REDUCE_SUM, U32, U32, U32}, {TWQ_REDUCE_SUM, U64, U64, U8},  {TWQ_REDUCE_SUM, F16, F16, U32},
};

typedef struct form_list {
    primitive_call call;
    bool has_offsets;
    const form_row *rows;
    size_t count, count_on_cpu;
} form_list;

static void run_forms(fixture *f, form_list list) {
    enum { TRIALS = 16, CPU_ELEMENTS = 30000, GPU_ELEMENTS = 400000 };
    NEED(f, TWQ_FEATURE_SHADERS | TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_MEMORY_MODEL);
    bool is_cpu = f->info.type == TWQ_DEVICE_CPU;
    for (size_t index = 0; index < (is_cpu ? list.count_on_cpu : list.count); index++) {
        const form_row *row = &list.rows[index];
        primitive_form form = {list.call,     row->reduction, row->type,
                               row->out_type, row->flag_type, list.has_offsets};
        primitive_trials_run(f, form, "", TRIALS, is_cpu ? CPU_ELEMENTS : GPU_ELEMENTS);
        /* On a CPU, the bare device's tests run the plans with bindings. */
        if (!is_cpu && index < 2) {
            primitive_trials_run(f, form, "bound_", TRIALS, CPU_ELEMENTS);
        }
    }
}

DEVICE_TEST(reduce, equal_shapes) {
    run_forms(f, (form_list){CALL_REDUCE, false, reductions, COUNT(reductions), 2});
}

DEVICE_TEST(reduce, offset_shapes) {
    run_forms(f, (form_list){CALL_REDUCE, true, reductions, 7, 2});
}

DEVICE_TEST(scan, random_shapes) {
    run_forms(f, (form_list){CALL_SCAN, false, scans, COUNT(scans), 2});
}

DEVICE_TEST(select, random_shapes) {
    run_forms(f, (form_list){CALL_SELECT, false, selections, COUNT(selections), 1});
}
