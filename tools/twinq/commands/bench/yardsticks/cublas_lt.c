/* cuBLASLt is column-major, so it is asked for the transposed product: B first, then A. Its bias, which has a
 * value for each of its rows, is then twinq's, which has one for each column. */
#include "commands/bench/yardsticks/cublas_lt.h"

#include "commands/bench/variant.h"
#include "commands/bench/yardsticks/blas.h"
#include "commands/bench/yardsticks/library.h"
#include "common/elements.h"

enum { MAX_ALGORITHMS = 8 };

/* Values of cublasLt.h. */
enum {
    LAYOUT_BATCH_COUNT = 5,
    LAYOUT_BATCH_STRIDE = 6,
    OPERATION_TRANSPOSE_A = 3,
    OPERATION_TRANSPOSE_B = 4,
    OPERATION_EPILOGUE = 7,
    OPERATION_BIAS_POINTER = 8,
    OPERATION_BIAS_BATCH_STRIDE = 10,
    PREFERENCE_WORKSPACE_BYTES = 1,
    LT_EPILOGUE_NONE = 1,
    LT_EPILOGUE_RELU = 2,
    LT_EPILOGUE_BIAS = 4,
    LT_EPILOGUE_GELU = 32,
};

/* This is cublasLtMatmulHeuristicResult_t. */
typedef struct suggestion {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
} suggestion;

typedef int attribute_setter(void *object, int attribute, const void *value, size_t size);
typedef int destructor(void *object);

/* The library, for the length of one case. */
typedef struct library_lt {
    void *handle;
    void *preference;
    void *workspace;
    void *stream;
    int (*create)(void **handle);
    int (*create_preference)(void **preference);
    int (*create_operation)(void **operation, int compute_type, int scale_type);
    int (*create_layout)(void **layout, int type, uint64_t rows, uint64_t columns, int64_t leading);
    attribute_setter *set_preference, *set_operation, *set_layout;
    destructor *destroy, *destroy_preference, *destroy_operation, *destroy_layout;
    const char *(*status_name)(int status);
    int (*suggest)(void *handle, void *operation, void *a_layout, void *b_layout, void *c_layout,
                   void *d_layout, void *preference, int wanted, suggestion *suggestions, int *count);
    int (*multiply)(void *handle, void *operation, const void *alpha, const void *a, void *a_layout,
                    const void *b, void *b_layout, const void *beta, const void *c, void *c_layout, void *d,
                    void *d_layout, const void *algorithm, void *workspace, size_t workspace_bytes,
                    void *stream);
} library_lt;

/* Where one product's operands are. The names are cuBLASLt's, so A is twinq's B, and D is the output. */
typedef struct addresses {
    void *a, *b, *c, *d, *bias;
} addresses;

/* One call, for one product or for the whole batch. C has the layout of D. */
typedef struct call {
    void *operation;
    void *a_layout, *b_layout, *d_layout;
    suggestion suggestions[MAX_ALGORITHMS]; /* the heuristic's best first */
    int suggestion_count;
} call;

typedef struct schedule {
    library_lt lt;
    products *set;
    call *calls;
    size_t call_count;
    addresses *places;    /* as many as the set has problems */
    uint64_t alpha, beta; /* each holds one element of the sums' type */
} schedule;

/* The state of a job. Each call uses its suggestion of this rank, or its last if it has fewer. */
typedef struct attempt {
    const schedule *all;
    size_t rank;
} attempt;

typedef struct owned_object {
    void *object;
    destructor *destroy;
} owned_object;

static bool try_lt(bench *b, const library_lt *lt, int status) {
    return blas_try(b, "cuBLASLt", lt->status_name, status);
}

static void release_object(void *state) {
    const owned_object *owned = state;
    owned->destroy(owned->object);
}

/* Takes the status of a call that has created *object, and makes the case own that. Returns bench_is_ok. */
static bool try_creation(bench *b, const library_lt *lt, int status, void *const *object,
                         destructor *destroy) {
    if (status == 0) {
        owned_object *owned = bench_allocate(b, 1, sizeof *owned);
        *owned = (owned_object){*object, destroy};
        bench_own(b, owned, release_object);
    }
    return try_lt(b, lt, status);
}

static void find_functions(bench *b, void *library, library_lt *lt) {
    library_find(b, library, "cublasLtCreate", (void *)&lt->create);
    library_find(b, library, "cublasLtMatmulPreferenceCreate", (void *)&lt->create_preference);
    library_find(b, library, "cublasLtMatmulDescCreate", (void *)&lt->create_operation);
    library_find(b, library, "cublasLtMatrixLayoutCreate", (void *)&lt->create_layout);
    library_find(b, library, "cublasLtMatmulPreferenceSetAttribute", (void *)&lt->set_preference);
    library_find(b, library, "cublasLtMatmulDescSetAttribute", (void *)&lt->set_operation);
    library_find(b, library, "cublasLtMatrixLayoutSetAttribute", (void *)&lt->set_layout);
    library_find(b, library, "cublasLtDestroy", (void *)&lt->destroy);
    library_find(b, library, "cublasLtMatmulPreferenceDestroy", (void *)&lt->destroy_preference);
    library_find(b, library, "cublasLtMatmulDescDestroy", (void *)&lt->destroy_operation);
    library_find(b, library, "cublasLtMatrixLayoutDestroy", (void *)&lt->destroy_layout);
    library_find(b, library, "cublasLtGetStatusName", (void *)&lt->status_name);
    library_find(b, library, "cublasLtMatmulAlgoGetHeuristic", (void *)&lt->suggest);
    library_find(b, library, "cublasLtMatmul", (void *)&lt->multiply);
}

/* Returns bench_is_ok. */
static bool open_library(bench *b, library_lt *lt) {
    const cuda_driver *driver = cuda_driver_open(b);
    void *library = driver ? blas_load(driver, true) : NULL;
    if (!library) {
        bench_skip(b, "cuBLASLt is not installed, or not on the library path");
        return false;
    }
    find_functions(b, library, lt);
    const uint64_t bytes = BLAS_WORKSPACE_MIB * MIB;
    twq_buffer *workspace = bench_buffer_on(b, b->cuda_device, bytes, TWQ_MEMORY_DEVICE);
    if (!bench_is_ok(b)) {
        return false;
    }
    lt->stream = driver->stream;
    lt->workspace = cuda_address(b, twq_whole(workspace));
    return try_creation(b, lt, lt->create(&lt->handle), &lt->handle, lt->destroy) &&
           try_creation(b, lt, lt->create_preference(&lt->preference), &lt->preference,
                        lt->destroy_preference) &&
           try_lt(b, lt,
                  lt->set_preference(lt->preference, PREFERENCE_WORKSPACE_BYTES, &bytes, sizeof bytes));
}

static void require_epilogue(bench *b, const products_desc *desc) {
    if (desc->activation == TWQ_ACTIVATION_SILU) {
        bench_skip(b, "cuBLASLt has no SiLU");
    }
    if (!type_is_real(desc->type) && (desc->activation || (desc->addends & ADDS_BIAS))) {
        bench_skip(b, "cuBLASLt has no bias or activation for an i32 output");
    }
}

static uint32_t epilogue_of(const products_desc *desc) {
    uint32_t bits = (desc->addends & ADDS_BIAS ? LT_EPILOGUE_BIAS : 0) |
                    (desc->activation == TWQ_ACTIVATION_RELU ? LT_EPILOGUE_RELU : 0) |
                    (desc->activation == TWQ_ACTIVATION_GELU ? LT_EPILOGUE_GELU : 0);
    return bits ? bits : LT_EPILOGUE_NONE;
}

static addresses addresses_of(bench *b, const twq_gemm_desc *desc) {
    return (addresses){.a = cuda_address(b, desc->b.range),
                       .b = cuda_address(b, desc->a.range),
                       .c = cuda_address(b, desc->c.range.buffer ? desc->c.range : desc->out.range),
                       .d = cuda_address(b, desc->out.range),
                       .bias = desc->bias.buffer ? cuda_address(b, desc->bias) : NULL};
}

static int set_bias(const library_lt *lt, const call *target, const addresses *place) {
    return place->bias ? lt->set_operation(target->operation, OPERATION_BIAS_POINTER,
                                           (const void *)&place->bias, sizeof place->bias)
                       : 0;
}

/* Describes a matrix that has `rows` and `columns` in twinq's terms, before any transpose. */
static void *create_layout(bench *b, const library_lt *lt, const twq_matrix *matrix, uint64_t rows,
                           uint64_t columns, uint64_t batch_count, uint64_t stride) {
    uint64_t length = matrix->transposed ? rows : columns;
    uint64_t lines = matrix->transposed ? columns : rows;
    int type = blas_data_type(b, matrix->type);
    void *layout = NULL;
    if (bench_is_ok(b) &&
        try_creation(b, lt, lt->create_layout(&layout, type, length, lines, (int64_t)length), &layout,
                     lt->destroy_layout) &&
        batch_count > 1) {
        int32_t count = (int32_t)batch_count;
        try_lt(b, lt, lt->set_layout(layout, LAYOUT_BATCH_COUNT, &count, sizeof count));
        try_lt(b, lt, lt->set_layout(layout, LAYOUT_BATCH_STRIDE, &stride, sizeof stride));
    }
    return layout;
}

static void *create_operation(bench *b, const schedule *all, const twq_gemm_desc *desc,
                              const twq_batch *batch) {
    const library_lt *lt = &all->lt;
    int scale_type = blas_data_type(b, element_type_of(desc->a.type)->gemm_sum_type);
    void *operation = NULL;
    if (!bench_is_ok(b) ||
        !try_creation(b, lt, lt->create_operation(&operation, blas_compute_type(desc->a.type), scale_type),
                      &operation, lt->destroy_operation)) {
        return NULL;
    }
    uint32_t epilogue = epilogue_of(&all->set->desc);
    try_lt(b, lt, lt->set_operation(operation, OPERATION_TRANSPOSE_A, &desc->b.transposed, sizeof(int32_t)));
    try_lt(b, lt, lt->set_operation(operation, OPERATION_TRANSPOSE_B, &desc->a.transposed, sizeof(int32_t)));
    try_lt(b, lt, lt->set_operation(operation, OPERATION_EPILOGUE, &epilogue, sizeof epilogue));
    if (batch->bias_stride) {
        try_lt(
            b, lt,
            lt->set_operation(operation, OPERATION_BIAS_BATCH_STRIDE, &batch->bias_stride, sizeof(int64_t)));
    }
    return operation;
}

/* Describes call `index`, and asks the heuristic for its algorithms. */
static void prepare_call(bench *b, const schedule *all, size_t index, const twq_batch *batch) {
    const library_lt *lt = &all->lt;
    const twq_gemm_desc *desc = all->set->problems[index].desc;
    twq_shape shape = all->set->problems[index].shape;
    call *self = &all->calls[index];
    self->operation = create_operation(b, all, desc, batch);
    self->a_layout = create_layout(b, lt, &desc->b, shape.k, shape.n, batch->count, batch->b_stride);
    self->b_layout = create_layout(b, lt, &desc->a, shape.m, shape.k, batch->count, batch->a_stride);
    self->d_layout = create_layout(b, lt, &desc->out, shape.m, shape.n, batch->count, batch->out_stride);
    if (bench_is_ok(b) && try_lt(b, lt, set_bias(lt, self, &all->places[index]))) {
        try_lt(b, lt,
               lt->suggest(lt->handle, self->operation, self->a_layout, self->b_layout, self->d_layout,
                           self->d_layout, lt->preference, MAX_ALGORITHMS, self->suggestions,
                           &self->suggestion_count));
    }
    if (self->suggestion_count == 0) {
        bench_skip(b, "cuBLASLt has no algorithm for this problem");
    }
}

static void prepare_schedule(bench *b, schedule *all, products_method method) {
    const products *set = all->set;
    twq_type sum_type = element_type_of(set->desc.type)->gemm_sum_type;
    element_set(sum_type, &all->alpha, 0, set->problems->alpha);
    element_set(sum_type, &all->beta, 0, set->problems->beta);
    size_t total = set->copy_count * set->desc.count;
    all->places = bench_allocate(b, total, sizeof *all->places);
    for (size_t i = 0; i < total; i++) {
        all->places[i] = addresses_of(b, set->problems[i].desc);
    }
    const twq_batch single = {.count = 1};
    all->call_count = method == PRODUCTS_BATCHED ? 1 : set->desc.count;
    all->calls = bench_allocate(b, all->call_count, sizeof *all->calls);
    for (size_t i = 0; i < all->call_count; i++) {
        prepare_call(b, all, i, method == PRODUCTS_BATCHED ? &set->batch : &single);
    }
}

static int multiply(const schedule *all, const call *self, size_t rank, const addresses *place) {
    const library_lt *lt = &all->lt;
    const suggestion *chosen = &self->suggestions[min_u64(rank, (size_t)self->suggestion_count - 1)];
    int status = set_bias(lt, self, place);
    if (status) {
        return status;
    }
    return lt->multiply(lt->handle, self->operation, &all->alpha, place->a, self->a_layout, place->b,
                        self->b_layout, &all->beta, place->c, self->d_layout, place->d, self->d_layout,
                        chosen->algorithm, lt->workspace, BLAS_WORKSPACE_MIB * MIB, lt->stream);
}

static void enqueue_products(bench *b, const job *work, twq_queue *queue) {
    (void)queue; /* the calls go to the CUDA stream behind this queue */
    const attempt *self = work->state;
    const schedule *all = self->all;
    const addresses *places = &all->places[products_rotate(all->set) - all->set->problems];
    for (size_t i = 0; i < all->call_count && bench_is_ok(b); i++) {
        try_lt(b, &all->lt, multiply(all, &all->calls[i], self->rank, &places[i]));
    }
}

static void check_products(bench *b, const job *work, twq_queue *queue) {
    const attempt *self = work->state;
    products lenient = *self->all->set;
    lenient.inputs.allows_fast_tanh = true;
    products_check(b, work, queue, &lenient);
}

static job job_of_rank(bench *b, const schedule *all, size_t rank) {
    attempt *self = bench_allocate(b, 1, sizeof *self);
    *self = (attempt){all, rank};
    return (job){.label = "cuBLASLt",
                 .enqueue = enqueue_products,
                 .check = check_products,
                 .output = twq_whole(all->set->out),
                 .state = self};
}

/* An algorithm that fails or is wrong drops out. If all do, the first is returned, so that measuring it
 * reports why. */
static job fastest_job(bench *b, const schedule *all, size_t *compared) {
    size_t count = 0;
    for (size_t i = 0; i < all->call_count; i++) {
        count = max_u64(count, (size_t)all->calls[i].suggestion_count);
    }
    job jobs[MAX_ALGORITHMS] = {0};
    variant variants[MAX_ALGORITHMS] = {0};
    for (size_t rank = 0; rank < count; rank++) {
        jobs[rank] = job_of_rank(b, all, rank);
        variants[rank] = (variant){.jobs = &jobs[rank], .queues = &b->cuda_queue};
    }
    bench_measure(b, variants, count);
    size_t best = 0;
    for (size_t rank = 0; rank < count; rank++) {
        if (was_measured(&variants[rank])) {
            best = *compared == 0 || variants[rank].seconds < variants[best].seconds ? rank : best;
            ++*compared;
        }
    }
    return jobs[best];
}

job cublas_lt_job(bench *b, products *set, products_method method, size_t *compared) {
    schedule *all = bench_allocate(b, 1, sizeof *all);
    all->set = set;
    *compared = 0;
    require_epilogue(b, &set->desc);
    if (open_library(b, &all->lt)) {
        prepare_schedule(b, all, method);
    }
    return bench_is_ok(b) ? fastest_job(b, all, compared) : (job){0};
}
