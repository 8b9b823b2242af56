/* Tests how much arithmetic goes into one vkQueueSubmit, which a driver's watchdog times as a whole. */
#include <stdlib.h>

#include "conformance/gemm_trial.h"
#include "layer/pretend.h"

LAYER_SUITE(watchdog);

#define TERAFLOP 1e12

/* Some products of one shape, and the form in which they are enqueued. They all read one matrix of f16. */
typedef struct workload {
    const char *name;
    uint64_t side, depth;
    size_t count;
    enum { ONE_BY_ONE, BATCHED, GROUPED } form;
} workload;

static const workload workloads[] = {
    {"many products", 4096, 4096, 40, ONE_BY_ONE},
    {"a batch", 2048, 16384, 40, BATCHED},
    {"a group", 2048, 16384, 40, GROUPED},
    {"one product", 16384, 16384, 1, ONE_BY_ONE},
    {"a batch of large products", 8192, 32768, 2, BATCHED},
};

/* The shaders are skipped, so this memory is never touched. */
#define MATRIX_BYTES (512 * MIB)

static size_t call_count(const workload *work) {
    return work->form == ONE_BY_ONE ? work->count : 1;
}

/* Enqueues the workload, and returns the kernel choice of its first product. */
static twq_gemm_choice enqueue(fixture *f, twq_queue *queue, const workload *work,
                               twq_buffer *const *buffers) {
    uint64_t outputs = work->side * work->side;
    twq_matrix input = {.range = twq_whole(buffers[0]), .type = TWQ_TYPE_F16};
    twq_batch batch = {.count = work->count, .out_stride = outputs};
    twq_gemm_desc *descs = calloc(work->count, sizeof *descs);
    twq_gemm_problem *problems = calloc(work->count, sizeof *problems);
    for (size_t i = 0; i < work->count; i++) {
        twq_range out = work->form == GROUPED ? twq_part(buffers[1], 2 * i * outputs, 2 * outputs)
                                              : twq_whole(buffers[1]);
        descs[i] =
            *TWQ_DESC(twq_gemm_desc, .a = input, .b = input, .out = {.range = out, .type = TWQ_TYPE_F16},
                      .batches = &batch, .batch_levels = work->form == BATCHED, .kernel = "tiled_medium");
        problems[i] = (twq_gemm_problem){twq_mnk(work->side, work->side, work->depth), 1, 0, &descs[i]};
    }
    if (work->form == GROUPED) {
        OK(twq_gemm_grouped(queue, problems, work->count));
    } else {
        for (size_t i = 0; i < call_count(work); i++) {
            OK(twq_gemm(queue, problems[i].shape, 1, 0, &descs[i]));
        }
    }
    twq_gemm_choice choice = choice_of(f, problems, 0);
    free(problems);
    free(descs);
    return choice;
}

static size_t count_dispatches(void) {
    size_t count = 0;
    for (const char *command = seen.commands; *command; command++) {
        count += *command == COMMAND_DISPATCH;
    }
    return count;
}

static void check_workload(fixture *f, const workload *work, bool in_graph, twq_buffer *const *buffers) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    seen.command_count = 0;
    seen.submitted_workgroups = 0;
    seen.most_submitted_workgroups = 0;
    twq_gemm_choice choice = enqueue(f, in_graph ? recorder : f->queue, work, buffers);
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    OK(twq_queue_finish(f->queue));
    twq_graph_destroy(graph);

    uint64_t tile = choice.tile.m * choice.tile.n;
    double flops = 2.0 * (double)(seen.most_submitted_workgroups * tile * work->depth);
    double bound = f->info.type == TWQ_DEVICE_DISCRETE ? 2 * TERAFLOP : TERAFLOP / 2;
    cr_assert_leq(flops, bound, "%s: %g flops in a submission", work->name, flops);
    cr_assert_gt(flops, bound / 4, "%s: only %g flops in a submission", work->name, flops);
    cr_assert_eq(seen.submitted_workgroups * tile, work->count * work->side * work->side, "%s", work->name);
    if (work->form != GROUPED) {
        cr_assert_eq(count_dispatches(), call_count(work) * choice.launch_count, "%s", work->name);
    }
}

static void submit_each_workload(fixture *f) {
    twq_buffer *buffers[] = {make_buffer(f, NULL, MATRIX_BYTES), make_buffer(f, NULL, MATRIX_BYTES)};
    for (size_t i = 0; i < COUNT(workloads); i++) {
        check_workload(f, &workloads[i], false, buffers);
        check_workload(f, &workloads[i], true, buffers);
    }
}

Test(watchdog, a_submission_holds_at_most_two_teraflop) {
    script.edit = edit_discrete;
    script.skips_shaders = true;
    pretend_run_unvalidated(submit_each_workload);
}

Test(watchdog, a_submission_holds_less_without_a_discrete_gpu) {
    script.skips_shaders = true;
    pretend_run_unvalidated(submit_each_workload);
}

enum { NARROW_GRID = 3 };

static void edit_narrow_grid(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.limits.maxComputeWorkGroupCount[0] = NARROW_GRID;
    }
}

/* A CPU cannot do teraflops, but a narrow grid cuts a product into launches in the same way. With beta, a
 * tile that two launches both compute would show. */
static void multiply_in_parts(fixture *f) {
    const trial_desc setups[] = {
        {{200, 150, 24}, TWQ_TYPE_F16, .alpha = 1, .beta = 1},
        {{200, 150, 24}, TWQ_TYPE_F16, .alpha = 1, .beta = 1, .batches = {2, 2}},
        {{20, 70, 4096}, TWQ_TYPE_F32, .alpha = 1, .beta = 1},
        {{70, 300, 40}, TWQ_TYPE_F16, .alpha = 1, .beta = 1},
    };
    trial tests[COUNT(setups)];
    for (size_t i = 0; i < COUNT(setups); i++) {
        trial_open(f, &setups[i], &tests[i]);
        cr_assert_gt(choice_of(f, &tests[i].problem, 0).launch_count, 1);
        trial_enqueue(&tests[i], f->queue);
        trial_check(&tests[i]);
    }
    OK(twq_gemm_grouped(f->queue, (twq_gemm_problem[]){tests[0].problem, tests[3].problem}, 2));
    trial_check(&tests[0]);
    trial_check(&tests[3]);
    for (size_t i = 0; i < COUNT(setups); i++) {
        trial_close(&tests[i]);
    }
}

Test(watchdog, a_product_cut_into_launches_is_right) {
    script.edit = edit_narrow_grid;
    pretend_run(multiply_in_parts);
}

/* Many short kernels earn large batches, but an idle GPU must not wait for one to fill. */
static void launch_after_a_wait(fixture *f) {
    enum { EARLIER_LAUNCHES = 1000, LAUNCHES = 20 };
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    twq_range word = twq_whole(make_buffer(f, &(uint32_t){0}, 4));
    for (size_t i = 0; i < EARLIER_LAUNCHES; i++) {
        OK(launch_add(f->queue, kernel, word, 1));
    }
    OK(twq_queue_finish(f->queue));
    seen.submitted_workgroups = 0;
    for (size_t i = 0; i < LAUNCHES; i++) {
        OK(launch_add(f->queue, kernel, word, 1));
    }
    cr_assert_gt(seen.submitted_workgroups, 0);
}

Test(watchdog, an_idle_queue_submits_its_first_steps_early) {
    script.skips_shaders = true;
    pretend_run_unvalidated(launch_after_a_wait);
}
