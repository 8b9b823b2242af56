/* twq_gemm, and updating one in a sealed graph. */
#include "base/options.h"
#include "ops/common/command.h"
#include "ops/gemm/check.h"
#include "ops/gemm/choose.h"
#include "ops/gemm/epilogue.h"
#include "ops/gemm/pass.h"
#include "ops/gemm/summary.h"

static const operation_kind gemm_operation = {"gemm", .runs_kernels = true,
                                              .describe = gemm_describe_summary};

typedef struct gemm_job {
    gemm_problem problem;
    gemm_plan plan;
} gemm_job;

static twq_status write_steps(operation *work, const void *job, twq_range scratch) {
    const gemm_job *gemm = job;
    return gemm_lower(work, &gemm->problem, &gemm->plan, scratch);
}

/* A GEMM's recipe is its desc, with its own copies of what that points to. The graph keeps the label. */
static twq_status keep_recipe(operation *work, twq_gemm_desc desc, const gemm_epilogue *kept) {
    const void *batches = desc.batches;
    TRY(command_own_data(work, &batches, desc.batch_levels * sizeof(twq_batch)));
    TRY(command_own_string(work, &desc.kernel));
    desc.batches = batches;
    desc.label = NULL;
    desc.epilogue_bindings = kept->bindings;
    desc.epilogue_params = kept->params;
    return operation_keep_recipe(work, &desc, sizeof desc);
}

static twq_status lower(operation *work, const void *recipe, const void *arguments) {
    const twq_gemm_desc *desc = recipe;
    twq_device *device = queue_device(work->queue);
    gemm_job job;
    TRY(gemm_check(device, arguments, desc, &job.problem));
    TRY(gemm_keep_epilogue(work, &job.problem));
    if (work->recorded) {
        TRY(keep_recipe(work, *desc, &job.problem.epilogue));
    }
    TRY(gemm_use_ranges(work, desc));
    if (gemm_is_empty(&job.problem)) {
        return TWQ_OK;
    }
    TRY(gemm_choose(device, &job.problem, desc->kernel, &job.plan, NULL));
    TRY(gemm_keep_summary(work, &job.problem, 1, &job.plan, 1));
    return operation_with_scratch(work, job.plan.common.scratch_bytes, write_steps, &job, sizeof job);
}

twq_status twq_gemm(twq_queue *queue, twq_shape shape, double alpha, double beta, const twq_gemm_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_gemm_desc own;
    TRY(READ_DESC(twq_gemm_desc, desc, &own));
    gemm_arguments arguments = {shape, alpha, beta};
    return command_enqueue(queue, &gemm_operation, own.label, lower, &own, &arguments);
}

twq_status twq_graph_update_gemm(twq_graph *graph, size_t command, twq_shape shape, double alpha,
                                 double beta) {
    REQUIRE(graph);
    gemm_arguments arguments = {shape, alpha, beta};
    return command_update(graph, command, &gemm_operation, lower, &arguments);
}
