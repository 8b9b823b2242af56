/* cuBLAS is column-major, so it is asked for the transposed product: B first, then A. */
#include "commands/bench/yardsticks/cublas.h"

#include "base/os/gpu_software.h"
#include "commands/bench/yardsticks/blas.h"
#include "commands/bench/yardsticks/library.h"
#include "common/elements.h"

enum { ALGORITHM_DEFAULT = -1 }; /* from cublas_api.h */

typedef struct cublas {
    void *library;
    void *handle;
    twq_buffer *workspace;
    int (*destroy)(void *handle);
    const char *(*status_name)(int status);
    int (*single)(void *handle, int a_transposed, int b_transposed, int m, int n, int k, const void *alpha,
                  const void *a, int a_type, int lda, const void *b, int b_type, int ldb, const void *beta,
                  void *c, int c_type, int ldc, int compute_type, int algorithm);
    int (*batched)(void *handle, int a_transposed, int b_transposed, int m, int n, int k, const void *alpha,
                   const void *a, int a_type, int lda, long long a_stride, const void *b, int b_type, int ldb,
                   long long b_stride, const void *beta, void *c, int c_type, int ldc, long long c_stride,
                   int count, int compute_type, int algorithm);
    int (*grouped)(void *handle, const int *a_transposed, const int *b_transposed, const int *m, const int *n,
                   const int *k, const void *alpha, const void *a, int a_type, const int *lda, const void *b,
                   int b_type, const int *ldb, const void *beta, const void *c, int c_type, const int *ldc,
                   int group_count, const int *group_sizes, int compute_type);
} cublas;

/* cuBLAS's arguments, each as an array with an entry per product, which is how the grouped call takes them.
 * The names are cuBLAS's, so its A is twinq's B. */
typedef struct arguments {
    products *set;
    products_method method;
    int input_type, output_type, compute_type;
    int *a_transposed, *b_transposed, *m, *n, *k, *lda, *ldb, *group_sizes;
    void *alpha, *beta;
    void **matrices;        /* for each copy: every A, then every B, then every C */
    void **device_matrices; /* the same in device memory */
} arguments;

static bool try_cublas(bench *b, const cublas *blas, int status) {
    return blas_try(b, "cuBLAS", blas->status_name, status);
}

static void create_handle(bench *b, cublas *blas, void *stream) {
    int (*create)(void **handle);
    int (*set_stream)(void *handle, void *stream);
    int (*set_workspace)(void *handle, void *memory, size_t size);
    library_find(b, blas->library, "cublasCreate_v2", (void *)&create);
    library_find(b, blas->library, "cublasSetStream_v2", (void *)&set_stream);
    library_find(b, blas->library, "cublasSetWorkspace_v2", (void *)&set_workspace);
    library_find(b, blas->library, "cublasDestroy_v2", (void *)&blas->destroy);
    library_find(b, blas->library, "cublasGetStatusName", (void *)&blas->status_name);
    library_find(b, blas->library, "cublasGemmEx", (void *)&blas->single);
    library_find(b, blas->library, "cublasGemmStridedBatchedEx", (void *)&blas->batched);
    const twq_buffer_desc *workspace = TWQ_DESC(twq_buffer_desc, .size = BLAS_WORKSPACE_MIB * MIB);
    if (bench_is_ok(b)) {
        bench_try_allocation(b, twq_buffer_create(b->cuda_device, workspace, &blas->workspace));
    }
    if (bench_is_ok(b)) {
        try_cublas(b, blas, create(&blas->handle));
    }
    if (bench_is_ok(b)) {
        try_cublas(b, blas, set_stream(blas->handle, stream));
    }
    if (bench_is_ok(b)) {
        void *memory = cuda_address(b, twq_whole(blas->workspace));
        try_cublas(b, blas, set_workspace(blas->handle, memory, workspace->size));
    }
}

bool cublas_open(bench *b) {
    const cuda_driver *driver = cuda_driver_open(b);
    if (!driver || b->cublas) {
        return driver != NULL;
    }
    void *library = blas_load(driver, false);
    if (!library) {
        bench_skip(b, "cuBLAS is not installed, or not on the library path");
        return false;
    }
    cublas *blas = allocate(1, sizeof *blas);
    blas->library = library;
    create_handle(b, blas, driver->stream);
    if (bench_is_ok(b)) {
        b->cublas = blas;
    } else {
        cublas_close(blas);
    }
    return bench_is_ok(b);
}

void cublas_close(cublas *blas) {
    if (!blas) {
        return;
    }
    if (blas->handle) {
        blas->destroy(blas->handle);
    }
    twq_buffer_destroy(blas->workspace);
    free(blas);
}

static void describe_sizes(bench *b, arguments *all) {
    size_t count = all->set->desc.count;
    int **arrays[] = {&all->a_transposed, &all->b_transposed, &all->m,          &all->n, &all->k,
                      &all->lda,          &all->ldb,          &all->group_sizes};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        *arrays[i] = bench_allocate(b, count, sizeof(int));
    }
    twq_type sum_type = element_type_of(all->set->desc.type)->gemm_sum_type;
    all->alpha = bench_allocate(b, count, twq_type_size(sum_type));
    all->beta = bench_allocate(b, count, twq_type_size(sum_type));
    for (size_t i = 0; i < count; i++) {
        const twq_gemm_problem *product = &all->set->problems[i];
        all->a_transposed[i] = (int)product->desc->b.transposed;
        all->b_transposed[i] = (int)product->desc->a.transposed;
        all->m[i] = (int)product->shape.n;
        all->n[i] = (int)product->shape.m;
        all->k[i] = (int)product->shape.k;
        all->lda[i] = all->a_transposed[i] ? all->k[i] : all->m[i];
        all->ldb[i] = all->b_transposed[i] ? all->n[i] : all->k[i];
        all->group_sizes[i] = 1;
        element_set(sum_type, all->alpha, i, product->alpha);
    }
}

static void describe_matrices(bench *b, arguments *all) {
    size_t count = all->set->desc.count;
    size_t total = 3 * count * all->set->copy_count;
    all->matrices = (void **)bench_allocate(b, total, sizeof(void *));
    for (size_t i = 0; i < count * all->set->copy_count; i++) {
        const twq_gemm_desc *desc = all->set->problems[i].desc;
        void **first = &all->matrices[i / count * 3 * count + i % count];
        first[0] = cuda_address(b, desc->b.range);
        first[count] = cuda_address(b, desc->a.range);
        first[2 * count] = cuda_address(b, desc->out.range);
    }
    twq_buffer *table = bench_buffer_on(b, b->cuda_device, total * sizeof(void *), TWQ_MEMORY_DEVICE);
    bench_try(b, twq_write(b->cuda_queue, table, 0, (const void *)all->matrices, total * sizeof(void *)));
    all->device_matrices = (void **)cuda_address(b, twq_whole(table));
}

/* Each of these takes a copy's table of matrices, and returns cuBLAS's status. */
static int multiply_one_by_one(const cublas *blas, const arguments *all, void *const *a) {
    size_t count = all->set->desc.count;
    void *const *b = a + count;
    void *const *c = b + count;
    int status = 0;
    for (size_t i = 0; i < count && !status; i++) {
        status = blas->single(blas->handle, all->a_transposed[i], all->b_transposed[i], all->m[i], all->n[i],
                              all->k[i], all->alpha, a[i], all->input_type, all->lda[i], b[i],
                              all->input_type, all->ldb[i], all->beta, c[i], all->output_type, all->m[i],
                              all->compute_type, ALGORITHM_DEFAULT);
    }
    return status;
}

static int multiply_batched(const cublas *blas, const arguments *all, void *const *a) {
    const twq_batch *batch = &all->set->batch;
    size_t count = all->set->desc.count;
    void *const *b = a + count;
    void *const *c = b + count;
    return blas->batched(blas->handle, *all->a_transposed, *all->b_transposed, *all->m, *all->n, *all->k,
                         all->alpha, *a, all->input_type, *all->lda, (long long)batch->b_stride, *b,
                         all->input_type, *all->ldb, (long long)batch->a_stride, all->beta, *c,
                         all->output_type, *all->m, (long long)batch->out_stride, (int)count,
                         all->compute_type, ALGORITHM_DEFAULT);
}

static int multiply_grouped(const cublas *blas, const arguments *all, void *const *a) {
    size_t count = all->set->desc.count;
    void *const *b = a + count;
    void *const *c = b + count;
    return blas->grouped(blas->handle, all->a_transposed, all->b_transposed, all->m, all->n, all->k,
                         all->alpha, (const void *)a, all->input_type, all->lda, (const void *)b,
                         all->input_type, all->ldb, all->beta, (const void *)c, all->output_type, all->m,
                         (int)count, all->group_sizes, all->compute_type);
}

static void enqueue_products(bench *b, const job *work, twq_queue *queue) {
    (void)queue; /* the handle is bound to the CUDA stream behind this queue */
    const arguments *all = work->state;
    products_rotate(all->set);
    size_t first = 3 * all->set->desc.count * all->set->last_copy;
    int status = 0;
    switch (all->method) {
    case PRODUCTS_ONE_BY_ONE:
        status = multiply_one_by_one(b->cublas, all, all->matrices + first);
        break;
    case PRODUCTS_BATCHED:
        status = multiply_batched(b->cublas, all, all->matrices + first);
        break;
    case PRODUCTS_GROUPED:
        status = multiply_grouped(b->cublas, all, all->device_matrices + first);
        break;
    }
    try_cublas(b, b->cublas, status);
}

static void check_products(bench *b, const job *work, twq_queue *queue) {
    products_check(b, work, queue, ((const arguments *)work->state)->set);
}

job cublas_job(bench *b, products *set, products_method method) {
    const twq_gemm_desc *first = set->problems->desc;
    arguments *all = bench_allocate(b, 1, sizeof *all);
    *all = (arguments){.set = set,
                       .method = method,
                       .input_type = blas_data_type(b, first->a.type),
                       .output_type = blas_data_type(b, first->out.type),
                       .compute_type = blas_compute_type(first->a.type)};
    if (bench_is_ok(b) && method == PRODUCTS_GROUPED) {
        library_find(b, b->cublas->library, "cublasGemmGroupedBatchedEx", (void *)&b->cublas->grouped);
    }
    if (bench_is_ok(b)) {
        describe_sizes(b, all);
        describe_matrices(b, all);
    }
    return (job){.label = "cuBLAS",
                 .enqueue = enqueue_products,
                 .check = check_products,
                 .output = twq_whole(set->out),
                 .state = all};
}
