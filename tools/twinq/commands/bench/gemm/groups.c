#include "commands/bench/gemm/groups.h"

enum {
    F16 = 1 << TWQ_TYPE_F16,
    BF16 = 1 << TWQ_TYPE_BF16,
    F32 = 1 << TWQ_TYPE_F32,
    F64 = 1 << TWQ_TYPE_F64,
    I8 = 1 << TWQ_TYPE_I8,
    I4 = 1 << TWQ_TYPE_I4,
    NN = 1 << 0,
    NT = 1 << TRANSPOSED_B,
    BIAS = 1 << ADDS_BIAS,
    BIAS_GELU = 1 << (ADDS_BIAS + ADDEND_SETS * TWQ_ACTIVATION_GELU),
    RESIDUAL = 1 << (ADDS_BIAS | ADDS_C),
    GATED = 1 << EPILOGUE_GATED,
    MEMORY_BOUND = 32,  /* with few rows, reading an element of B takes longer than multiplying it */
    FEW_F64_UNITS = 64, /* most GPUs multiply f64 at a small fraction of their rate for f32 */
};

static const twq_shape LARGE[] = {
    {2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192}, {512, 14336, 4096}};
static const twq_shape CUBE[] = {{4096, 4096, 4096}};
/* One product of a batch, or about the mean of a group. */
static const twq_shape TYPICAL[] = {{500, 500, 500}};
static const twq_shape UNALIGNED[] = {{4097, 4095, 4093}, {4100, 4100, 4100}};
static const twq_shape SMALL[] = {
    {500, 500, 500}, {1024, 1024, 1024}, {800, 400, 800}, {16, 14336, 4096}, {256, 256, 65536}};

/* These are layers of transformers, on many tokens or on few. */
static const twq_shape WIDENING[] = {{4096, 3072, 768}, {4096, 2304, 768}, {4096, 8192, 2048}};
static const twq_shape NARROWING[] = {{4096, 768, 3072}, {4096, 2048, 8192}};
static const twq_shape FEW_ROWS[] = {{1, 4096, 4096}, {1, 14336, 4096}, {4, 4096, 14336}, {1, 3072, 768}};
static const twq_shape ONE_TOKEN[] = {{1, 14336, 4096}};
static const twq_shape PROMPT[] = {{512, 14336, 4096}};

#define SHAPES(array) .shapes = (array), .shape_count = COUNT_OF(array)

const gemm_group GEMM_STANDARD_GROUPS[] = {
    {.name = "large", SHAPES(LARGE), .types = F16 | BF16, .layouts = NN | NT},
    {.name = "portable path", SHAPES(LARGE), .types = F16, .layouts = NT, .portable = true},
    {.name = "unaligned", SHAPES(UNALIGNED), .types = F16, .layouts = NT},
    {.name = "small and skinny", SHAPES(SMALL), .types = F16, .layouts = NT},
    {.name = "batched", SHAPES(TYPICAL), .types = F16, .layouts = NT, .method = PRODUCTS_BATCHED},
    {.name = "grouped", SHAPES(TYPICAL), .types = F16, .layouts = NT, .method = PRODUCTS_GROUPED},
    {.name = "fp32", SHAPES(CUBE), .types = F32, .layouts = NT},
    {.name = "epilogues", SHAPES(WIDENING), .types = F16, .layouts = NT, .epilogues = BIAS | BIAS_GELU},
    {.name = "residual", SHAPES(NARROWING), .types = F16, .layouts = NT, .epilogues = RESIDUAL},
    {.name = "own epilogue, to a bias", SHAPES(CUBE), .types = F16, .layouts = NT, .epilogues = GATED},
    {.name = "few rows", SHAPES(FEW_ROWS), .types = F16, .layouts = NT, .slowness = MEMORY_BOUND},
    {.name = "i8", SHAPES(CUBE), .types = I8, .layouts = NT},
    {.name = "f64", SHAPES(CUBE), .types = F64, .layouts = NT, .slowness = FEW_F64_UNITS},
    {.name = "4-bit weights, one row",
     SHAPES(ONE_TOKEN),
     .types = F16,
     .layouts = NT,
     .weights = I4,
     .slowness = MEMORY_BOUND},
    {.name = "4-bit weights, 512 rows", SHAPES(PROMPT), .types = F16, .layouts = NT, .weights = I4},
};

const size_t GEMM_STANDARD_GROUP_COUNT = COUNT_OF(GEMM_STANDARD_GROUPS);

gemm_group gemm_group_of_shapes(const twq_shape *shapes, size_t count) {
    return (gemm_group){.shapes = shapes, .shape_count = count, .types = F16, .layouts = NN | NT};
}

gemm_group gemm_group_of_fitted_cube(const twq_shape *cube) {
    return (gemm_group){
        .shapes = cube, .shape_count = 1, .types = F16 | F32, .layouts = NT, .prefers_matrix_units = true};
}
