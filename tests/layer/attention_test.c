/* Tests attention on a device that has no more than Vulkan 1.2 demands, under narrower limits still, and on a
 * pretended Intel GPU, whose few registers call for the lean forms of the kernels. */
#include "layer/pretend.h"
#include "support/attention_trial.h"

LAYER_SUITE(attention);

static const uint32_t lengths[] = {0, 70, 33, 999, 1};

static void run_on_bare(fixture *f) {
    const attention_case cases[] = {
        {.shape = {2, 4, 2, 37, 150, 254}, .type = TWQ_TYPE_BF16, .causal = true, .layout = ATTENTION_PACKED},
        {.shape = {3, 4, 1, 1, 150, 202},
         .type = TWQ_TYPE_BF16,
         .layout = ATTENTION_CACHE,
         .lengths = lengths},
        {.shape = {3, 2, 2, 21, 150, 23},
         .type = TWQ_TYPE_F16,
         .window = 30,
         .layout = ATTENTION_PACKED,
         .lengths = lengths},
        {.shape = {1, 1, 1, 70, 150, 23}, .type = TWQ_TYPE_F16, .padding = 1, .scores = ATTENTION_RISING},
    };
    size_t splitting = 0;
    for (size_t index = 0; index < COUNT(cases); index++) {
        splitting += attention_try_every_choice(f, cases[index]);
    }
    cr_assert_gt(splitting, 0);
}

Test(attention, runs_on_the_bare_device) {
    script.bare = true;
    pretend_run(run_on_bare);
}

enum { NARROW_GRID = 3, NARROW_BINDING = 16384 };

static void edit_narrow_limits(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.limits.maxComputeWorkGroupCount[0] = NARROW_GRID;
        all->properties.limits.maxStorageBufferRange = NARROW_BINDING;
    }
}

/* A head of K has 3,200 bytes, so a binding holds five at most. */
static void run_in_parts(fixture *f) {
    attention_try_every_choice(
        f, (attention_case){.shape = {5, 4, 2, 40, 100, 16}, .type = TWQ_TYPE_F16, .lengths = lengths});
    attention_try_every_choice(
        f, (attention_case){.shape = {2, 14, 7, 3, 100, 16}, .type = TWQ_TYPE_F16, .causal = true});
    attention_try_every_choice(
        f, (attention_case){.shape = {2, 14, 7, 3, 100, 16}, .type = TWQ_TYPE_F16, .lengths = lengths + 1});

    attention_trial trial =
        attention_trial_open(f, (attention_case){.shape = {1, 1, 1, 1, 600, 16}, .type = TWQ_TYPE_F16});
    FAILS(twq_attention(f->queue, trial.given.shape, &trial.desc), TWQ_ERROR_LIMIT, "spans for one key head");
    attention_trial_close(&trial);
}

Test(attention, is_right_in_several_passes_and_launches) {
    script.bare = true;
    script.edit = edit_narrow_limits;
    pretend_run(run_in_parts);
}

static void edit_intel(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.vendorID = 0x8086;
    }
}

static void run_lean_forms(fixture *f) {
    attention_case given = {
        .shape = {3, 4, 2, 9, 300, 88}, .type = TWQ_TYPE_F16, .causal = true, .lengths = lengths + 1};
    attention_try(f, given, "tiled");
    attention_try(f, given, "decode");
}

Test(attention, runs_with_few_registers) {
    script.edit = edit_intel;
    pretend_run(run_lean_forms);
}

/* The shaders are skipped, so the memory is never touched. */
static void submit_teraflops(fixture *f) {
    const twq_attention_shape shape = {1, 4, 4, 32768, 32768, 128};
    const double flops = 4.0 * 4 * 32768 * 32768 * 128;
    twq_attention_operand input = {.range = twq_whole(make_buffer(f, NULL, 32 * MIB))};
    twq_attention_operand out = {.range = twq_whole(make_buffer(f, NULL, 32 * MIB))};
    OK(twq_attention(f->queue, shape,
                     TWQ_DESC(twq_attention_desc, .q = input, .k = input, .v = input, .out = out,
                              .type = TWQ_TYPE_F16, .kernel = "bound")));
    OK(twq_queue_finish(f->queue));
    double most = flops * (double)seen.most_submitted_workgroups / (double)seen.submitted_workgroups;
    cr_assert(most <= 0.5e12 && most > 0.125e12, "%g flops in a submission", most);
}

Test(attention, a_submission_holds_at_most_half_a_teraflop) {
    script.bare = true;
    script.skips_shaders = true;
    pretend_run_unvalidated(submit_teraflops);
}
