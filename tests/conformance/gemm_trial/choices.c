/* Forcing the kernels that a device lists for a trial. */
#include <stdlib.h>

#include "conformance/gemm_trial/parts.h"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Both kernel sets have names that begin with "gemv_". The shaders' end with their rows, which are one digit.
 * The other cubins' names all contain "ma_", as in fma_64x64 and wgmma_64x64. */
static bool is_cubin(const char *name) {
    if (starts_with(name, "gemv_")) {
        return strcspn(name, "+") > strlen("gemv_8");
    }
    return strstr(name, "ma_") != NULL;
}

bool runs_only_bound_shaders(const fixture *f) {
    const twq_features needed =
        TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16;
    return !(f->info.features & TWQ_FEATURE_CUDA_KERNELS) && (f->info.features & needed) != needed;
}

/* The names are read from the message about an unknown one, since that builds no kernel. */
void list_choices(fixture *f, const twq_gemm_problem *problem, const char *shaders, choice_names *list) {
    const char *lead = "the choices are";
    twq_gemm_desc desc = *problem->desc;
    desc.kernel = "unknown";
    FAILS(twq_gemm(f->queue, problem->shape, problem->alpha, problem->beta, &desc), TWQ_ERROR_UNSUPPORTED,
          lead);
    const char *prefix = shaders && runs_only_bound_shaders(f) ? ALL_SHADERS : shaders;
    list->count = 0;
    const char *rest = strstr(twq_last_error(), lead) + strlen(lead);
    while (*(rest += strspn(rest, ", ")) != '\0') {
        size_t length = strcspn(rest, ",");
        cr_assert(list->count < COUNT(list->names) && length < sizeof list->names[0], "%s", twq_last_error());
        char *name = list->names[list->count];
        memcpy(name, rest, length);
        name[length] = '\0';
        list->count += is_cubin(name) || (prefix && starts_with(name, prefix));
        rest += length;
    }
}

static void check_description(fixture *f, const twq_gemm_choice *choice) {
    cr_assert(choice->units == TWQ_UNITS_MATRIX || choice->units == TWQ_UNITS_ORDINARY, "%s", choice->name);
    cr_assert_eq(choice->kernel_set, is_cubin(choice->name) ? TWQ_KERNEL_SET_CUDA : TWQ_KERNEL_SET_SHADERS,
                 "%s", choice->name);
    cr_assert(choice->tile.m > 0 && choice->tile.n > 0 && choice->tile.k > 0, "%s", choice->name);
    cr_assert(choice->groups.x > 0 && choice->groups.y > 0 && choice->groups.z > 0, "%s", choice->name);
    cr_assert(choice->workgroup_size.x > 0 && choice->workgroup_size.x <= f->info.max_invocations, "%s",
              choice->name);
    cr_assert(choice->launch_count > 0 && choice->split_k > 0, "%s", choice->name);
    cr_assert_eq(choice->split_k > 1, strstr(choice->name, "+split") != NULL, "%s", choice->name);
    cr_assert(choice->scratch_bytes > 0 || !strstr(choice->name, "+pack"), "%s", choice->name);
    cr_assert_neq(choice->shared_bytes.origin, TWQ_ORIGIN_UNAVAILABLE, "%s", choice->name);
}

static void check_demands(const fixture *f, const twq_gemm_desc *desc, const twq_gemm_choice *choice) {
    cr_assert(desc->units == TWQ_UNITS_ANY || desc->units == choice->units, "%s", choice->name);
    cr_assert(!(desc->flags & TWQ_GEMM_NO_SCRATCH) || choice->scratch_bytes == 0, "%s", choice->name);
    bool is_portable = f->info.backend == TWQ_BACKEND_CUDA ? !starts_with(choice->name, "wgmma")
                                                           : choice->kernel_set == TWQ_KERNEL_SET_SHADERS &&
                                                                 !starts_with(choice->name, "nv2");
    cr_assert(!(desc->flags & TWQ_GEMM_PORTABLE) || is_portable, "%s is not portable", choice->name);
}

static void force_choice(trial *test, const char *name) {
    test->desc.kernel = name;
    twq_gemm_choice choice = choice_of(test->f, &test->problem, 0);
    cr_assert_str_eq(choice.name, name);
    cr_assert_eq(choice.choice_count, 1, "several kernels are named %s", name);
    check_description(test->f, &choice);
    check_demands(test->f, &test->desc, &choice);

    unsigned char *first_result = malloc(test->out.size);
    cr_assert_not_null(first_result);
    trial_enqueue(test, test->f->queue);
    trial_check(test);
    memcpy(first_result, test->result, test->out.size);
    trial_enqueue(test, test->f->queue);
    trial_check(test);
    cr_assert(memcmp(first_result, test->result, test->out.size) == 0, "%s does not repeat", name);
    free(first_result);
    test->desc.kernel = NULL;
}

/* Whether two jobs are likely to build the same kernel. */
static bool are_alike(const build_job *one, const build_job *other) {
    const twq_gemm_desc *first = one->problem->desc;
    const twq_gemm_desc *second = other->problem->desc;
    size_t length = strcspn(one->kernel, "+");
    return first->a.type == second->a.type && first->b.type == second->b.type &&
           first->a.transposed == second->a.transposed && first->b.transposed == second->b.transposed &&
           first->a.range.offset == second->a.range.offset && length == strcspn(other->kernel, "+") &&
           strncmp(one->kernel, other->kernel, length) == 0;
}

/* Two threads that want one kernel would both compile it. So the jobs that are like an earlier one wait for a
 * second round. This reorders the jobs. */
static void build_in_rounds(fixture *f, build_job *jobs, size_t count) {
    size_t distinct = 0;
    for (size_t index = 0; index < count; index++) {
        build_job job = jobs[index];
        size_t earlier = 0;
        while (earlier < distinct && !are_alike(&jobs[earlier], &job)) {
            earlier++;
        }
        if (earlier == distinct) {
            jobs[index] = jobs[distinct];
            jobs[distinct++] = job;
        }
    }
    build_on_threads(f, jobs, distinct);
    build_on_threads(f, jobs + distinct, count - distinct);
}

void trials_force(fixture *f, const forced_trial *forced, size_t count) {
    cr_assert_gt(count, 0);
    trial *tests = calloc(count, sizeof *tests);
    choice_names *lists = calloc(count, sizeof *lists);
    build_job *jobs = calloc(count * MAX_CHOICES, sizeof *jobs);
    cr_assert(tests && lists && jobs);
    size_t job_count = 0;
    for (size_t index = 0; index < count; index++) {
        trial_open(f, &forced[index].setup, &tests[index]);
        list_choices(f, &tests[index].problem, forced[index].shaders, &lists[index]);
        cr_assert(lists[index].count > 0 || !forced[index].shaders, "%s", twq_last_error());
        for (size_t choice = 0; choice < lists[index].count; choice++) {
            jobs[job_count++] = (build_job){&tests[index].problem, lists[index].names[choice]};
        }
    }
    build_in_rounds(f, jobs, job_count);
    for (size_t index = 0; index < count; index++) {
        for (size_t choice = 0; choice < lists[index].count; choice++) {
            force_choice(&tests[index], lists[index].names[choice]);
        }
        trial_close(&tests[index]);
    }
    free(jobs);
    free(lists);
    free(tests);
}

void build_choices(fixture *f, const twq_gemm_problem *problem, const choice_names *list) {
    build_job jobs[MAX_CHOICES];
    for (size_t index = 0; index < list->count; index++) {
        jobs[index] = (build_job){problem, list->names[index]};
    }
    build_in_rounds(f, jobs, list->count);
}

bool lists_cubins(fixture *f) {
    trial test;
    choice_names list;
    trial_open(f, &(trial_desc){.shape = {16, 16, 16}, .type = TWQ_TYPE_F16, .alpha = 1}, &test);
    list_choices(f, &test.problem, NO_SHADERS, &list);
    trial_close(&test);
    cr_assert(list.count > 0 || !(f->info.features & TWQ_FEATURE_CUDA_KERNELS), "%s", f->info.id);
    return list.count > 0;
}

bool compiles_quickly(const fixture *f) {
    return is_gpu(f) && f->info.backend != TWQ_BACKEND_CUDA;
}

void trials_run_grouped(trial *tests, size_t count, const char *kernel) {
    twq_gemm_problem *problems = calloc(count, sizeof *problems);
    cr_assert_not_null(problems);
    for (size_t index = 0; index < count; index++) {
        tests[index].desc.kernel = kernel;
        problems[index] = tests[index].problem;
    }
    OK(twq_gemm_grouped(tests->f->queue, problems, count));
    for (size_t index = 0; index < count; index++) {
        trial_check(&tests[index]);
        tests[index].desc.kernel = NULL;
    }
    free(problems);
}
