/* Divides one GEMM among MPI ranks, each of which computes some rows of the product. The ranks on one machine
 * spread over its GPUs. Run it as: mpiexec -n 2 ./mpi_gemm [cuda|vulkan] */
#include <mpi.h>

#include "example.h"

enum { ROWS_PER_RANK = 96, N = 128, K = 160, ROOT = 0 };

/* Numbers this process among the ranks on the same machine. */
static int local_rank(void) {
    MPI_Comm machine;
    int rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_free(&machine);
    return rank;
}

/* Hands the devices out to the ranks in rotation. Only those with the backend and the type of the best device
 * take part, so that no GPU counts twice and no rank gets a CPU while others have GPUs. */
static gpu open_device_of_rank(const char *selector, int rank) {
    const twq_device_desc *wanted = TWQ_DESC(twq_device_desc, .selector = selector);
    twq_device_info best = {.struct_size = sizeof best};
    twq_context *context;
    size_t count;
    TRY(twq_context_create(NULL, &context));
    TRY(twq_context_get_device_info(context, wanted, 0, &best));
    TRY(twq_context_count_devices(context, wanted, &count));

    const char *ids[count];
    size_t id_count = 0;
    for (size_t i = 0; i < count; i++) {
        twq_device_info other = {.struct_size = sizeof other};
        TRY(twq_context_get_device_info(context, wanted, i, &other));
        if (other.backend == best.backend && other.type == best.type) {
            ids[id_count++] = other.id;
        }
    }
    gpu opened = gpu_open(ids[(size_t)rank % id_count]);
    twq_context_destroy(context);
    return opened;
}

/* Computes this rank's rows of the product. */
static void multiply_on_device(const gpu *on, const float *a, const float *b, float *out) {
    twq_buffer *a_buffer = device_buffer(on, a, sizeof(float[ROWS_PER_RANK][K]));
    twq_buffer *b_buffer = device_buffer(on, b, sizeof(float[K][N]));
    twq_buffer *out_buffer = device_buffer(on, NULL, sizeof(float[ROWS_PER_RANK][N]));
    TRY(twq_gemm(on->queue, twq_mnk(ROWS_PER_RANK, N, K), 1, 0,
                 TWQ_DESC(twq_gemm_desc, .a = float_matrix(a_buffer), .b = float_matrix(b_buffer),
                          .out = float_matrix(out_buffer))));
    TRY(twq_read(on->queue, out, out_buffer, 0, sizeof(float[ROWS_PER_RANK][N])));
    twq_buffer_destroy(out_buffer);
    twq_buffer_destroy(b_buffer);
    twq_buffer_destroy(a_buffer);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    gpu on = open_device_of_rank(argc > 1 ? argv[1] : NULL, local_rank());
    printf("rank %d of %d uses %s\n", rank, ranks, on.info.id);

    static float b[K * N], a_rows[ROWS_PER_RANK * K], product_rows[ROWS_PER_RANK * N];
    size_t rows = (size_t)ranks * ROWS_PER_RANK;
    float *a = NULL, *product = NULL, *expected = NULL;
    if (rank == ROOT) {
        a = malloc(rows * K * sizeof(float));
        product = malloc(rows * N * sizeof(float));
        expected = malloc(rows * N * sizeof(float));
        if (!a || !product || !expected) {
            return MPI_Abort(MPI_COMM_WORLD, 1);
        }
        fill_with_samples(a, rows * K, 1);
        fill_with_samples(b, K * N, 2);
    }

    /* Every rank gets all of B and its own rows of A, and sends back its rows of the product. */
    MPI_Bcast(b, K * N, MPI_FLOAT, ROOT, MPI_COMM_WORLD);
    MPI_Scatter(a, ROWS_PER_RANK * K, MPI_FLOAT, a_rows, ROWS_PER_RANK * K, MPI_FLOAT, ROOT, MPI_COMM_WORLD);
    multiply_on_device(&on, a_rows, b, product_rows);
    MPI_Gather(product_rows, ROWS_PER_RANK * N, MPI_FLOAT, product, ROWS_PER_RANK * N, MPI_FLOAT, ROOT,
               MPI_COMM_WORLD);

    if (rank == ROOT) {
        multiply_on_host(twq_mnk(rows, N, K), a, b, expected);
        expect_equal(product, expected, rows * N);
        printf("the %zu rows match the host\n", rows);
    }
    free(expected);
    free(product);
    free(a);
    gpu_close(&on);
    MPI_Finalize();
}
