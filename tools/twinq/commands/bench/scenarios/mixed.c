/* The mixed scenario runs a GEMM or a convolution on the matrix units beside one on the ordinary cores, as
 * two neural networks might. */
#include "commands/bench/overlap.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/convolution.h"
#include "commands/bench/work/products.h"

enum { FULL_SIZE = 4096 };

static const convolution_case LAYER = {TWQ_TYPE_F16, {1, 512, 512, 64, 64, 7, 7}, .stride = 1, .groups = 1};

static const double WORTHWHILE_SPEEDUP = 1.2;

typedef struct side {
    twq_type type;
    twq_shape shape;
} side;

static job gemm_job(bench *b, const char *label, const side *problem_side, twq_units units,
                    predict_job *model) {
    /* With no scratch memory a product is one launch, which is what the prediction models. */
    products_desc desc = {.type = problem_side->type,
                          .layout = TRANSPOSED_B,
                          .shapes = &problem_side->shape,
                          .count = 1,
                          .units = units,
                          .flags = TWQ_GEMM_NO_SCRATCH};
    products *set = products_create(b, &desc);
    *model = products_model(b, set);
    job work = products_job(b, set, PRODUCTS_ONE_BY_ONE, NULL);
    work.label = label;
    return work;
}

static overlap run_pair(bench *b, side tensor, side ordinary) {
    predict_job models[2];
    job jobs[] = {gemm_job(b, "tensor", &tensor, TWQ_UNITS_MATRIX, &models[0]),
                  gemm_job(b, "ordinary", &ordinary, TWQ_UNITS_ORDINARY, &models[1])};
    return bench_overlap(b,
                         &(overlap_desc){.jobs = jobs, .count = 2, .models = models, .has_timeline = true});
}

static job layer_job(bench *b, const char *label, twq_units units, predict_job *model) {
    convolution *layer = convolution_create(b, &LAYER);
    layer->desc.units = units;
    layer->desc.flags = TWQ_GEMM_NO_SCRATCH;
    job work = convolution_job(b, layer, TWQ_KERNEL_SET_NONE);
    work.label = label;
    *model = convolution_model(b, &work);
    return work;
}

static void run_layers(bench *b) {
    predict_job models[2];
    job jobs[] = {layer_job(b, "tensor", TWQ_UNITS_MATRIX, &models[0]),
                  layer_job(b, "ordinary", TWQ_UNITS_ORDINARY, &models[1])};
    bench_overlap(b, &(overlap_desc){.jobs = jobs, .count = 2, .models = models, .has_timeline = true});
}

static void give_verdict(bench *b, const overlap *large, const overlap *small) {
    const char *ending = small->measured ? bench_text(b, "; small GEMMs that leave SMs idle gain %.2f times",
                                                      small->gained.speedup)
                                         : "";
    bool gains = large->gained.speedup >= WORTHWHILE_SPEEDUP;
    bench_verdict(b, "%s: two large GEMMs together are %.2f times as fast as in turn%s%s%s.",
                  gains ? "Yes" : "Hardly", large->gained.speedup, gains ? "" : ", as ",
                  gains ? "" : large->predicted.reason, ending);
}

void scenario_mixed(bench *b) {
    uint64_t size = products_fitted_size(b);
    uint64_t tensor_size = bench_on_cpu(b) ? size / 2 : 2 * size; /* a CPU only emulates matrix units */
    overlap large = {0};
    overlap small = {0};
    if (bench_case(b, "two large GEMMs")) {
        large = run_pair(b, (side){TWQ_TYPE_F16, twq_mnk(tensor_size, tensor_size, size)},
                         (side){TWQ_TYPE_F32, twq_mnk(size, size, size / 4)});
    }
    if (!b->options->quick && bench_case(b, "7x7 convolutions at 512x512")) {
        if (size < FULL_SIZE) {
            bench_skip(b, "the convolution is too much work for this device");
        }
        run_layers(b);
    }
    if (!b->options->quick && bench_case(b, "two small GEMMs")) {
        small = run_pair(b, (side){TWQ_TYPE_F16, twq_mnk(size / 16, size / 16, 32 * size)},
                         (side){TWQ_TYPE_F32, twq_mnk(size / 16, size / 16, 4 * size)});
    }
    if (large.measured) {
        give_verdict(b, &large, &small);
    }
}
