/* The shaders' planner for convolutions. GEMM's planner sizes, prices and launches the implicit GEMM, so this
 * file adds only the padding of channels, and the kernel for narrow groups. */
#include "base/embedded.h"
#include "shaders/convolution/direct.h"
#include "shaders/convolution/params.h"
#include "shaders/convolution/tuning.h"
#include "shaders/gemm/kernels.h"
#include "shaders/gemm/launch.h"
#include "shaders/gemm/planner.h"

EMBEDDED(convolution_pad);

enum { PAD_INVOCATIONS = 128, PAD_LAUNCHES = 2, LABEL_BYTES = 32 };

/* The plans of one convolution, either as it is or padded. */
typedef struct convolution_listing {
    gemm_shader_listing product;
    const convolution_problem *given;
    uint32_t padded_channels;
    double extra_microseconds; /* what GEMM's cost model does not count */
} convolution_listing;

static void offer(plan_list *plans, const gemm_shader_listing *product, const gemm_plan *priced) {
    const convolution_listing *listing = (const convolution_listing *)product;
    convolution_plan plan = {.product = *priced, .padded_channels = listing->padded_channels};
    plan.product.common.microseconds += listing->extra_microseconds;
    if (plan.product.max_span == 0) {
        plan.product.max_span = GEMM_SHADER_MAX_OFFSET; /* gather.glsl's offsets have 32 bits */
    }
    /* pad.comp needs addresses, which a device that runs the bound kernels may lack. */
    if (!gemm_shader_is_bound(priced->variant) || listing->padded_channels == 0) {
        convolution_offer(plans, listing->given, &plan);
    }
}

static double scattering_time(const twq_device *device, const convolution_problem *problem) {
    uint64_t groups = convolution_groups(problem);
    double taps = groups > 1 ? (double)(problem->m * groups) * (double)convolution_taps(problem) : 0;
    return taps / ((double)shader_sm_count(device) * convolution_scattered_taps_per_microsecond);
}

static convolution_listing begin_listing(const twq_device *device, const convolution_problem *given,
                                         const convolution_problem *seen) {
    gemm_shader_listing product = {
        .problem = seen,
        .alignment = convolution_alignment(seen),
        .has_addresses = gemm_has_addresses(given),
        .variants = convolution_shader_variants,
        .variant_count = convolution_shader_variant_count,
        .offer = offer,
    };
    return (convolution_listing){
        .product = product, .given = given, .extra_microseconds = scattering_time(device, given)};
}

/* Lists the plans that pad each group's channels to a multiple of 16 bytes. Channels that fit in 8 bytes, as
 * the three colours of a first layer do, are padded only that far, which halves the arithmetic. */
static void list_padded(plan_list *plans, const convolution_problem *problem) {
    const gemm_shader_tuning *tuned = &gemm_shader_tuned;
    uint64_t group_bytes = convolution_channels(problem) * problem->a.element_bytes;
    uint32_t alignment = group_bytes <= CONVOLUTION_PAD_BYTES ? CONVOLUTION_PAD_BYTES : GEMM_VECTOR_BYTES;
    if (convolution_alignment(problem) >= alignment || problem->k == 0 ||
        convolution_groups(problem) > min_u64(plans->device->info.max_groups.y, UINT16_MAX)) {
        return;
    }
    uint32_t channels = (uint32_t)(round_up(group_bytes, alignment) / problem->a.element_bytes);
    convolution_problem padded = convolution_padded(problem, channels);
    convolution_listing listing = begin_listing(plans->device, problem, &padded);
    double bandwidth = (double)shader_sm_count(plans->device) * tuned->bytes_per_microsecond;
    listing.padded_channels = channels;
    listing.extra_microseconds += PAD_LAUNCHES * tuned->launch_microseconds +
                                  2 * (double)(padded.a.range.size + padded.b.range.size) / bandwidth;
    gemm_shader_list(plans, &listing.product);
}

static void list(plan_list *plans, const convolution_problem *problem) {
    convolution_listing listing = begin_listing(plans->device, problem, problem);
    direct_list(plans, problem);
    gemm_shader_list(plans, &listing.product);
    list_padded(plans, problem);
}

static twq_status describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                           gemm_launches *launches) {
    return direct_owns(plan) ? direct_describe(device, &pass->problem, plan, launches)
                             : gemm_shader_describe(device, pass, plan, launches);
}

static twq_status find_pad_kernel(twq_device *device, twq_type type, twq_kernel **kernel) {
    char label[LABEL_BYTES];
    BUILTIN_LABEL(label, "convolution pad ", twq_type_name(type));
    *kernel = builtin_find_fused(device, NULL, label);
    if (*kernel) {
        return TWQ_OK;
    }
    builtin_code module = BUILTIN_CODE(convolution_pad);
    uint32_t constants[GEMM_ID_COUNT] = {[GEMM_ID_INVOCATIONS] = PAD_INVOCATIONS};
    return gemm_shader_build(device, module, label, type, NULL, constants, kernel);
}

/* pad.comp finds the columns of its source in the task's k. */
static twq_status pad(operation *work, const gemm_problem *copy, const gemm_plan *plan) {
    (void)plan;
    twq_kernel *kernel;
    TRY(find_pad_kernel(queue_device(work->queue), copy->a.type, &kernel));
    gemm_launch launch;
    TRY(gemm_launch_begin(work, kernel, copy, 0, false, &launch));
    launch.task.k = (uint32_t)copy->a.columns;
    uint64_t pieces = copy->m * copy->n * copy->out.element_bytes / CONVOLUTION_PAD_BYTES;
    return gemm_launch_add(work, kernel, divide_up(pieces, PAD_INVOCATIONS), &launch);
}

static twq_status multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    return direct_owns(plan) ? direct_lower(work, &pass->problem, plan)
                             : gemm_shader_lower_multiply(work, pass, plan);
}

const convolution_planner convolution_shader_planner = {
    .list = list,
    .describe = describe,
    .pad = pad,
    .multiply = multiply,
    .sum = gemm_shader_lower_sum,
};
