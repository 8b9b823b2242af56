#include "shaders/gemm/cost.h"

#include "ops/gemm/pass.h"
#include "shaders/gemm/kernels.h"

static const gemm_shader_tuning *const tuned = &gemm_shader_tuned;

/* The time that this many multiply-adds keep an SM busy, if the inputs' rows are aligned. */
static double arithmetic_time(const gemm_problem *problem, const gemm_shader_variant *variant,
                              double products) {
    double time = products / (variant->rate * tuned->cycles_per_microsecond);
    if (gemm_shader_uses_matrix_units(variant) || variant->family == GEMM_SHADER_DOT) {
        /* The rate is for 16-bit inputs, and doubles for 8-bit ones. */
        time *= problem->a.element_bytes / 2.0;
    }
    return time;
}

/* The time that one step of one workgroup keeps an SM busy. */
static double step_time(const gemm_problem *problem, const gemm_plan *plan) {
    double products = (double)(plan->tile.m * plan->tile.n) * (double)plan->tile.k;
    double time = arithmetic_time(problem, plan->variant, products);
    if (plan->alignment == 1 && gemm_is_gathered(problem)) {
        time *= plan->units == TWQ_UNITS_MATRIX ? tuned->gathering_matrix_slowdown
                                                : tuned->gathering_ordinary_slowdown;
    } else if (plan->units == TWQ_UNITS_MATRIX && plan->alignment < GEMM_VECTOR_BYTES) {
        time *= plan->alignment == 1 ? tuned->unaligned_slowdown : tuned->half_aligned_slowdown;
    }
    if (gemm_is_quantized(problem) && !plan->repack_b) {
        double weights = (double)(plan->tile.n * plan->tile.k);
        time += weights / (tuned->widened_weights_per_cycle * tuned->cycles_per_microsecond);
    }
    return time;
}

/* The time for this many workgroups, of `steps` each. The busiest SM runs them in rounds of `resident`, of
 * which the last may be partly empty. */
static double multiply_time(const twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                            uint64_t workgroups, double steps) {
    const gemm_shader_variant *variant = plan->variant;
    uint64_t per_sm = divide_up(workgroups, shader_sm_count(device));
    uint64_t full_rounds = (per_sm - 1) / variant->resident;
    uint64_t last_round = per_sm - full_rounds * variant->resident;
    double busy = step_time(problem, plan);
    double alone = busy + tuned->step_latency_microseconds;
    double one_step = (double)full_rounds * plan_longer(variant->resident * busy, alone) +
                      plan_longer((double)last_round * busy, alone);
    double outputs = (double)per_sm * (double)(plan->tile.m * plan->tile.n);
    return steps * one_step + outputs / tuned->outputs_per_microsecond;
}

/* The same for gemv.comp, with `reading`, the time to read the inputs. The time of a launch already includes
 * the first wait for memory. */
static double gemv_time(const twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                        uint64_t workgroups, double steps, double reading) {
    const gemm_shader_variant *variant = plan->variant;
    uint64_t per_sm = divide_up(workgroups, shader_sm_count(device));
    double outputs = (double)per_sm * (double)(plan->tile.m * plan->tile.n);
    double products = outputs * (double)problem->k / plan->split_k; /* invocations past k do nothing */
    double waits = (double)divide_up(per_sm, variant->resident) * steps - 1;
    double busy =
        plan_longer(arithmetic_time(problem, variant, products), waits * tuned->gemv_latency_microseconds);
    return plan_longer(busy, reading) + outputs / tuned->outputs_per_microsecond;
}

static double bandwidth(const twq_device *device) {
    return (double)shader_sm_count(device) * tuned->bytes_per_microsecond;
}

static double input_bytes(const gemm_matrix *input) {
    return (double)(input->rows * input->columns) * input->element_bytes;
}

static double reading_time(const twq_device *device, const gemm_problem *problem) {
    return (input_bytes(&problem->a) + input_bytes(&problem->b)) / bandwidth(device);
}

double gemm_shader_cost(const twq_device *device, const gemm_problem *problem, const gemm_plan *plan) {
    uint64_t workgroups =
        gemm_product_tiles(problem, plan->tile) * gemm_product_count(problem) * plan->split_k;
    uint64_t steps = divide_up(divide_up(problem->k, plan->split_k), plan->tile.k);
    double reading = reading_time(device, problem);
    double launching = (1 + plan->repack_a + plan->repack_b + gemm_splits(plan)) * tuned->launch_microseconds;
    const gemm_shader_variant *variant = plan->variant;
    if (variant->family == GEMM_SHADER_GEMV) {
        return launching + gemv_time(device, problem, plan, workgroups, (double)steps, reading);
    }
    double multiplying = multiply_time(device, problem, plan, workgroups, (double)steps);
    double cost = multiplying > reading ? multiplying + reading * tuned->exposed_share
                                        : reading + multiplying * tuned->exposed_share;
    return launching + cost;
}

double gemm_shader_scratch_cost(const twq_device *device, const gemm_problem *problem,
                                const gemm_plan *plan) {
    /* All of the scratch memory is written once and read once. */
    return 2 * (double)gemm_scratch_bytes(problem, plan, problem->batches) / bandwidth(device);
}

double gemm_shader_least_cost(const twq_device *device, const gemm_problem *problem,
                              const gemm_shader_variant *variant) {
    double products =
        (double)(problem->m * problem->n) * (double)problem->k * (double)gemm_product_count(problem);
    double multiplying = arithmetic_time(problem, variant, products / (double)shader_sm_count(device));
    return tuned->launch_microseconds + plan_longer(multiplying, reading_time(device, problem));
}

double gemm_shader_least_split_cost(const gemm_shader_variant *variant) {
    double waiting =
        variant->family == GEMM_SHADER_GEMV ? 0 : tuned->min_split_steps * tuned->step_latency_microseconds;
    return 2 * tuned->launch_microseconds + waiting;
}

double gemm_shader_group_cost(const twq_device *device, const gemm_problem *first, const gemm_plan *plan,
                              const gemm_shader_group_work *work) {
    /* A workgroup's last step is on average half empty. */
    double mean_steps = work->total_depth / (double)(work->workgroups * plan->tile.k) + 0.5;
    double all = multiply_time(device, first, plan, work->workgroups, mean_steps);
    double deepest = multiply_time(device, first, plan, 1, (double)divide_up(work->max_depth, plan->tile.k));
    return plan_longer(all, deepest);
}
