/* Forcing the kernels that a device lists for a convolution. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "conformance/convolution_trial.h"

enum { BUILD_THREADS = 12 };

typedef struct forced_choice {
    convolution_trial *test;
    twq_kernel_set kernel_set;
    char name[64];
} forced_choice;

typedef struct choice_list {
    forced_choice *choices;
    size_t count;
    atomic_size_t next; /* the first that no thread has taken to build */
    size_t end;         /* of those that the threads are building */
} choice_list;

/* The names are read from the message about an unknown one, since that builds no kernel. A set that has no
 * plans gives another message. */
static void list_set(convolution_trial *test, twq_kernel_set kernel_set, const char *prefix,
                     choice_list *list) {
    const char *lead = "the choices are";
    test->desc.kernel = "unknown";
    test->desc.kernel_set = kernel_set;
    FAILS(convolution_enqueue(test, test->f->queue), TWQ_ERROR_UNSUPPORTED, NULL);
    const char *rest = strstr(twq_last_error(), lead);
    cr_assert(rest || kernel_set == TWQ_KERNEL_SET_CUDA, "%s", twq_last_error());
    rest = rest ? rest + strlen(lead) : "";
    for (size_t listed = 0; *(rest += strspn(rest, ", ")) != '\0'; listed++) {
        forced_choice *choice = &list->choices[list->count];
        size_t length = strcspn(rest, ",");
        cr_assert(listed < MAX_CHOICES && length < sizeof choice->name, "%s", twq_last_error());
        *choice = (forced_choice){.test = test, .kernel_set = kernel_set};
        memcpy(choice->name, rest, length);
        list->count += strncmp(choice->name, prefix, strlen(prefix)) == 0;
        rest += length;
    }
}

/* Ignores failures, which show again when the test itself asks for the kernel. */
static void *build_some(void *argument) {
    choice_list *list = argument;
    for (size_t index = list->next++; index < list->end; index = list->next++) {
        const forced_choice *forced = &list->choices[index];
        const convolution_setup *setup = &forced->test->setup;
        twq_convolution_desc desc = forced->test->desc;
        desc.kernel = forced->name;
        desc.kernel_set = forced->kernel_set;
        twq_choice choice = {.struct_size = sizeof choice};
        twq_convolve_get_choice(forced->test->f->device, setup->shape, setup->alpha, setup->beta, &desc, 0,
                                &choice, NULL);
    }
    return NULL;
}

static void build_range(choice_list *list, size_t first, size_t end) {
    pthread_t threads[BUILD_THREADS];
    list->next = first;
    list->end = end;
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        cr_assert_eq(pthread_create(&threads[index], NULL, build_some, list), 0);
    }
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
}

/* Whether two choices are likely to have the same kernel. */
static bool are_alike(const forced_choice *one, const forced_choice *other) {
    size_t length = strcspn(one->name, "+");
    return one->test->setup.type == other->test->setup.type && length == strcspn(other->name, "+") &&
           strncmp(one->name, other->name, length) == 0;
}

/* Two threads that want one kernel would both compile it. So the choices that are like an earlier one wait
 * for a second round. This reorders them. */
static void build_in_rounds(choice_list *list) {
    size_t distinct = 0;
    for (size_t index = 0; index < list->count; index++) {
        forced_choice choice = list->choices[index];
        size_t earlier = 0;
        while (earlier < distinct && !are_alike(&list->choices[earlier], &choice)) {
            earlier++;
        }
        if (earlier == distinct) {
            list->choices[index] = list->choices[distinct];
            list->choices[distinct++] = choice;
        }
    }
    build_range(list, 0, distinct);
    build_range(list, distinct, list->count);
}

static void force_choice(const forced_choice *forced) {
    convolution_trial *test = forced->test;
    test->desc.kernel = forced->name;
    test->desc.kernel_set = forced->kernel_set;
    twq_choice choice = convolution_choice(test, 0);
    cr_assert_str_eq(choice.name, forced->name);
    cr_assert_eq(choice.choice_count, 1, "several kernels are named %s", choice.name);
    cr_assert_eq(choice.kernel_set, forced->kernel_set, "%s", choice.name);
    cr_assert(choice.scratch_bytes > 0 || !strchr(choice.name, '+'), "%s", choice.name);
    cr_assert(choice.scratch_bytes == 0 || !(test->desc.flags & TWQ_GEMM_NO_SCRATCH), "%s", choice.name);

    unsigned char *first_result = malloc(test->out.size);
    cr_assert_not_null(first_result);
    OK(convolution_enqueue(test, test->f->queue));
    OK(twq_read(test->f->queue, first_result, test->out.device.range.buffer, 0, test->out.size));
    OK(twq_write(test->f->queue, test->out.device.range.buffer, 0, test->out.bytes, test->out.size));
    OK(convolution_enqueue(test, test->f->queue));
    convolution_check_result(test);
    cr_assert(memcmp(first_result, test->result, test->out.size) == 0, "%s does not repeat", choice.name);
    free(first_result);
}

size_t convolutions_force(fixture *f, const forced_convolution *forced, size_t count) {
    convolution_trial *tests = calloc(count, sizeof *tests);
    choice_list list = {.choices = calloc(count * 2 * MAX_CHOICES, sizeof(forced_choice))};
    cr_assert(tests && list.choices);
    for (size_t index = 0; index < count; index++) {
        convolution_open(f, &forced[index].setup, &tests[index]);
        list_set(&tests[index], TWQ_KERNEL_SET_CUDA, "", &list);
        if (forced[index].shaders && (f->info.features & TWQ_FEATURE_SHADERS)) {
            const char *prefix = runs_only_bound_shaders(f) ? ALL_SHADERS : forced[index].shaders;
            size_t before = list.count;
            list_set(&tests[index], TWQ_KERNEL_SET_SHADERS, prefix, &list);
            cr_assert_gt(list.count, before, "no name begins with %s: %s", prefix, twq_last_error());
        }
    }
    if (is_gpu(f)) {
        build_in_rounds(&list);
    }
    for (size_t index = 0; index < list.count; index++) {
        force_choice(&list.choices[index]);
    }
    for (size_t index = 0; index < count; index++) {
        convolution_close(&tests[index]);
    }
    free(list.choices);
    free(tests);
    return list.count;
}
