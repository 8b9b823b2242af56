#include "shaders/convolution/direct.h"

#include <stdio.h>

#include "base/embedded.h"
#include "shaders/common/registers.h"
#include "shaders/convolution/params.h"
#include "shaders/convolution/tuning.h"
#include "shaders/gemm/kernels.h"
#include "shaders/gemm/launch.h"
#include "shaders/gemm/planner.h"

EMBEDDED(convolution_direct);
EMBEDDED(convolution_direct_bound);

enum {
    QUAD = 4,
    QUAD_BYTES = QUAD * sizeof(float),
    LABEL_BYTES = 128,
    /* A tile may be wider than the outputs that are left for it by this fraction of them all. */
    WASTE_DIVISOR = 8,
    /* Older versions of lavapipe end an invocation's loops after 65,535 iterations in all. */
    MAX_DEPTH = 16384,
};

static const direct_tuning *const tuned = &direct_tuned;

/* A variant, sized for one problem. direct.comp explains the words. */
typedef struct direct_geometry {
    bool loads_quads;
    uint32_t depth, taps, stride, strip;
    uint32_t runs;
    twq_shape tile; /* strips, outputs and runs */
    uint64_t workgroups;
} direct_geometry;

/* The problem as one product, with the outputs of all the groups as its columns. */
static convolution_problem merge_groups(const convolution_problem *problem) {
    convolution_problem merged = *problem;
    merged.n *= convolution_groups(problem);
    merged.batches[0] = 1;
    return merged;
}

static bool can_load_quads(const convolution_problem *problem) {
    uint64_t channels = convolution_channels(problem);
    uint64_t groups = convolution_groups(problem);
    bool copies_quads = channels == 1 && problem->n == 1 && groups % QUAD == 0;
    bool mixes_quads = channels % QUAD == 0 && (problem->n % QUAD == 0 || groups == 1);
    gemm_matrix pixels = problem->a;
    pixels.strides[0] = 0;
    return (copies_quads || mixes_quads) && gemm_row_alignment(&pixels) >= QUAD * pixels.element_bytes;
}

static uint32_t count_columns(const direct_geometry *geometry) {
    return (geometry->strip - 1) * geometry->stride + geometry->taps;
}

/* Sets the most taps that divide a row of the filter, and whose inputs fit the registers. */
static void size_run(const convolution_problem *problem, direct_geometry *geometry) {
    const gemm_window *window = &problem->window;
    bool is_depthwise = geometry->loads_quads && geometry->depth == 1;
    uint32_t column_registers = geometry->loads_quads ? problem->a.element_bytes : QUAD;
    for (geometry->taps = is_depthwise ? tuned->max_taps : tuned->max_mixing_taps;; geometry->taps--) {
        geometry->stride = (uint32_t)min_u64(window->stride_x, geometry->taps);
        if (window->filter_width % geometry->taps == 0 &&
            count_columns(geometry) * column_registers <=
                geometry->strip * tuned->input_registers_per_pixel) {
            return;
        }
    }
}

/* The most quads across a workgroup that leave few invocations idle in the last tile. */
static uint32_t quads_across(uint64_t outputs) {
    uint64_t quads = divide_up(outputs, QUAD);
    uint32_t across = tuned->max_quads;
    while (round_up(quads, across) - quads > quads / WASTE_DIVISOR) {
        across /= 2;
    }
    return across;
}

static uint64_t count_strips(const gemm_window *window, uint32_t strip) {
    uint64_t spans = divide_up(window->out_width, (uint64_t)strip * window->dilation_x);
    return (uint64_t)window->images * window->out_height * spans *
           min_u64(window->dilation_x, window->out_width);
}

static direct_geometry size_variant(const convolution_problem *problem, const direct_variant *variant) {
    const gemm_window *window = &problem->window;
    uint64_t channels = convolution_channels(problem);
    uint64_t outputs = problem->n * convolution_groups(problem);
    direct_geometry geometry = {.loads_quads = can_load_quads(problem), .strip = variant->strip};
    geometry.depth = geometry.loads_quads && channels > 1 ? QUAD : 1;
    size_run(problem, &geometry);
    geometry.runs = (uint32_t)(convolution_taps(problem) * channels / geometry.taps / geometry.depth);

    uint32_t quads = quads_across(outputs);
    uint64_t run_bytes = (uint64_t)geometry.taps * geometry.depth * (quads + 1) * QUAD_BYTES;
    uint64_t stages = divide_up(geometry.runs, tuned->max_weight_bytes / run_bytes);
    geometry.tile =
        twq_mnk(tuned->invocations / quads, (uint64_t)quads * QUAD, divide_up(geometry.runs, stages));
    geometry.workgroups = divide_up(count_strips(window, geometry.strip), geometry.tile.m) *
                          divide_up(outputs, geometry.tile.n);
    return geometry;
}

static uint64_t strip_products(const direct_geometry *geometry) {
    return (uint64_t)geometry->runs * geometry->taps * geometry->depth * geometry->strip * QUAD;
}

/* The longest of the instructions, the memory traffic, and one invocation's waits. */
static double estimate(const twq_device *device, const convolution_problem *problem,
                       const direct_geometry *geometry) {
    const gemm_shader_tuning *machine = &gemm_shader_tuned;
    double loads = (double)geometry->runs * count_columns(geometry) * (geometry->loads_quads ? 1 : QUAD);
    double instructions = (double)strip_products(geometry) + loads * tuned->load_instructions +
                          geometry->strip * tuned->pixel_instructions + tuned->strip_instructions;
    double sms = (double)shader_sm_count(device);
    double invocations =
        (double)divide_up(geometry->workgroups, shader_sm_count(device)) * tuned->invocations;
    double issuing =
        invocations * instructions / (tuned->instructions_per_cycle * machine->cycles_per_microsecond);
    double elements = (double)(problem->a.rows * problem->a.columns) + (double)(problem->m * problem->n);
    double traffic = elements * (double)convolution_groups(problem) * problem->a.element_bytes;
    double moving = traffic / (sms * machine->bytes_per_microsecond);
    return machine->launch_microseconds + geometry->runs * tuned->run_microseconds +
           plan_longer(issuing, moving) + issuing * machine->exposed_share;
}

static bool can_run(const twq_device *device, const convolution_problem *problem,
                    const direct_variant *variant) {
    if (variant->is_long && (device->info.type == TWQ_DEVICE_CPU || shader_has_register_budget(device))) {
        return false;
    }
    bool uses_addresses = gemm_has_addresses(problem) && gemm_shader_has_addresses(device);
    /* The bound form loads and stores whole words, whatever the type. */
    return variant->bound ? !uses_addresses && !device->backend->capabilities.allocates_exact_sizes
                          : uses_addresses;
}

void direct_list(plan_list *plans, const convolution_problem *problem) {
    const twq_device *device = plans->device;
    if (convolution_channels(problem) > tuned->max_group_channels || problem->k == 0 ||
        problem->k > MAX_DEPTH || !gemm_allows(problem, TWQ_UNITS_ORDINARY, true) ||
        (problem->a.leading | problem->c.leading | problem->out.leading) > UINT32_MAX) {
        return;
    }
    for (const direct_variant *variant = direct_variants; variant < direct_variants + direct_variant_count;
         variant++) {
        if (!can_run(device, problem, variant)) {
            continue;
        }
        direct_geometry geometry = size_variant(problem, variant);
        gemm_plan plan = {
            .common = {.name = variant->name, .microseconds = estimate(device, problem, &geometry)},
            .variant = variant,
            .units = TWQ_UNITS_ORDINARY,
            .tile = geometry.tile,
            .split_k = 1,
            .max_span = variant->bound ? gemm_shader_bound_span(&device->info) : GEMM_SHADER_MAX_OFFSET,
        };
        convolution_offer(plans, problem, &(convolution_plan){.product = plan});
    }
}

bool direct_owns(const gemm_plan *plan) {
    for (size_t index = 0; index < direct_variant_count; index++) {
        if (plan->variant == &direct_variants[index]) {
            return true;
        }
    }
    return false;
}

static twq_status find_kernel(twq_device *device, const convolution_problem *problem, const gemm_plan *plan,
                              twq_kernel **kernel) {
    const direct_variant *variant = plan->variant;
    direct_geometry geometry = size_variant(problem, variant);
    uint32_t constants[GEMM_ID_COUNT] = {
        [GEMM_ID_INVOCATIONS] = tuned->invocations,
        [GEMM_ID_TILE_M] = (uint32_t)geometry.tile.m,
        [GEMM_ID_TILE_N] = (uint32_t)geometry.tile.n,
        [GEMM_ID_TILE_K] = (uint32_t)geometry.tile.k,
        [GEMM_ID_ALIGNMENT] = geometry.loads_quads ? QUAD * problem->a.element_bytes : 1,
        [DIRECT_ID_GROUP_CHANNELS] = (uint32_t)convolution_channels(problem),
        [DIRECT_ID_GROUP_OUTPUTS] = (uint32_t)problem->n,
        [DIRECT_ID_TAPS] = geometry.taps,
        [DIRECT_ID_STRIDE] = geometry.stride,
        [DIRECT_ID_STRIP] = geometry.strip,
    };
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label,
                   "convolution %s %s groups %u>%u tile %ux%u taps %u stride %u align %u", variant->name,
                   twq_type_name(problem->a.type), constants[DIRECT_ID_GROUP_CHANNELS],
                   constants[DIRECT_ID_GROUP_OUTPUTS], constants[GEMM_ID_TILE_N], constants[GEMM_ID_TILE_K],
                   geometry.taps, geometry.stride, constants[GEMM_ID_ALIGNMENT]);
    *kernel = builtin_find_fused(device, problem->epilogue.function, label);
    if (*kernel) {
        return TWQ_OK;
    }
    builtin_code with_bindings = BUILTIN_CODE(convolution_direct_bound);
    builtin_code with_addresses = BUILTIN_CODE(convolution_direct);
    return gemm_shader_build(device, variant->bound ? with_bindings : with_addresses, label, problem->a.type,
                             problem->epilogue.function, constants, kernel);
}

static uint64_t workgroup_flops(const direct_geometry *geometry) {
    return 2 * strip_products(geometry) * tuned->invocations;
}

twq_status direct_describe(twq_device *device, const convolution_problem *problem, const gemm_plan *plan,
                           gemm_launches *launches) {
    direct_geometry geometry = size_variant(problem, plan->variant);
    const gemm_launch empty = {.resident = 1, .products = 1};
    launches->groups = gemm_launch_grid(
        device, gemm_launch_room(device, &empty, geometry.workgroups, workgroup_flops(&geometry)), 1);
    return find_kernel(device, problem, plan, &launches->kernel);
}

static twq_status launch(operation *work, const convolution_problem *problem, const gemm_plan *plan) {
    const direct_variant *variant = plan->variant;
    direct_geometry geometry = size_variant(problem, variant);
    convolution_problem merged = merge_groups(problem);
    twq_kernel *kernel;
    TRY(find_kernel(queue_device(work->queue), problem, plan, &kernel));
    gemm_launch pending;
    TRY(gemm_launch_begin(work, kernel, &merged, 0, variant->bound, &pending));
    TRY(gemm_launch_collect(work, kernel, &pending, geometry.workgroups, workgroup_flops(&geometry)));
    return gemm_launch_flush(work, kernel, &pending);
}

twq_status direct_lower(operation *work, const convolution_problem *problem, const gemm_plan *plan) {
    const direct_variant *variant = plan->variant;
    if (!gemm_must_copy_c(problem, variant->bound)) {
        return launch(work, problem, plan);
    }
    convolution_problem copy = gemm_copying_c(problem);
    convolution_problem rest = *problem;
    rest.c = rest.out;
    TRY(launch(work, &copy, plan));
    return launch(work, &rest, plan);
}
