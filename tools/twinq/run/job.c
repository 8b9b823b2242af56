#include "run/job.h"

#include "common/errors.h"
#include "common/memory.h"

#include <math.h>
#include <string.h>
#include <time.h>

/* An idle GPU's clock takes about this long to rise. */
#define WARM_UP_SECONDS 0.5

static twq_status fill_buffer(const job *j, size_t index) {
    buffer_argument *argument = &j->arguments->buffers[index];
    const void *data = buffer_initial_data(argument);
    const char zero = 0;
    return data ? twq_write(j->queue, j->buffers[index], 0, data, argument->size)
                : twq_fill(j->queue, twq_whole(j->buffers[index]), &zero, sizeof zero);
}

static int add_buffer(job *j, twq_device *device, size_t index) {
    const buffer_argument *argument = &j->arguments->buffers[index];
    RETURN_IF_FAILED(check(
        twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = argument->size, .label = argument->label),
                          &j->buffers[index])));
    if (argument->place.by_address) {
        uint64_t address = 0;
        RETURN_IF_FAILED(check(twq_buffer_get_address(j->buffers[index], &address)));
        memcpy(j->params + argument->address_offset, &address, sizeof address);
    } else {
        j->bindings[argument->place.index] = twq_whole(j->buffers[index]);
    }
    return check(fill_buffer(j, index));
}

int job_open(job *j, const target *t, size_t kernel, const arguments *a) {
    *j = (job){
        .arguments = a,
        .kernel = t->kernels[kernel],
        .queue = t->queues[kernel],
        .buffers = allocate(a->buffer_count, sizeof(twq_buffer *)),
        .bindings = allocate(a->info->binding_count, sizeof *j->bindings),
        .params = allocate(a->info->params_size, 1),
    };
    memcpy(j->params, a->params, a->info->params_size);
    for (size_t i = 0; i < a->buffer_count; i++) {
        RETURN_IF_FAILED(add_buffer(j, t->device, i));
    }
    return check(twq_queue_finish(j->queue));
}

static twq_status enqueue(const job *j, twq_queue *queue) {
    const twq_kernel_info *info = j->arguments->info;
    return twq_launch(queue, j->kernel, j->arguments->spec->groups,
                      TWQ_DESC(twq_launch_desc, .bindings = j->bindings, .binding_count = info->binding_count,
                               .params = j->params, .params_size = info->params_size));
}

static double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Which jobs one sample launches, and whether each gets its own queue. */
typedef struct arrangement {
    const job *jobs;
    size_t count;
    bool together;
} arrangement;

static twq_status enqueue_between_events(arrangement plan, uint64_t flags, twq_event **start,
                                         twq_event **ends) {
    const twq_event_desc *desc = TWQ_DESC(twq_event_desc, .flags = flags);
    twq_status status = twq_event_record(plan.jobs[0].queue, desc, start);
    for (size_t i = 0; !status && i < plan.count; i++) {
        twq_queue *queue = plan.jobs[plan.together ? i : 0].queue;
        status = enqueue(&plan.jobs[i], queue);
        if (!status && (plan.together || i + 1 == plan.count)) {
            status = twq_event_record(queue, desc, &ends[i]);
        }
    }
    return status;
}

/* By the device's clock, or else by the host's. */
static int sample(arrangement plan, const target *t, double *seconds) {
    bool timed = t->info->features & TWQ_FEATURE_TIMING;
    twq_event *start = NULL;
    twq_event *ends[MAX_KERNELS] = {0};
    double host_start = host_seconds();
    twq_status status = enqueue_between_events(plan, timed ? TWQ_EVENT_TIMED : 0, &start, ends);
    *seconds = 0;
    for (size_t i = 0; !status && i < plan.count; i++) {
        if (ends[i]) {
            status = twq_event_wait(ends[i], TWQ_FOREVER);
            double elapsed = host_seconds() - host_start;
            status = status || !timed ? status : twq_event_elapsed(start, ends[i], &elapsed);
            *seconds = fmax(*seconds, elapsed);
        }
    }
    int exit_status = check(status);
    twq_event_destroy(start);
    for (size_t i = 0; i < plan.count; i++) {
        twq_event_destroy(ends[i]);
    }
    return exit_status;
}

int job_launch(const job *j, const target *t, double *seconds) {
    return sample((arrangement){j, 1, false}, t, seconds);
}

int job_read(const job *j, size_t buffer, char **data) {
    size_t size = j->arguments->buffers[buffer].size;
    *data = allocate(size, 1);
    return check(twq_read(j->queue, *data, j->buffers[buffer], 0, size));
}

/* A kernel that counts or appends would otherwise do other work each time, or run off its buffer. */
static int restore_and_sample(arrangement plan, const target *t, double *seconds) {
    for (const job *j = plan.jobs; j < plan.jobs + plan.count; j++) {
        for (size_t i = 0; i < j->arguments->buffer_count; i++) {
            RETURN_IF_FAILED(j->arguments->buffers[i].is_written ? check(fill_buffer(j, i)) : 0);
        }
        RETURN_IF_FAILED(check(twq_queue_finish(j->queue)));
    }
    return sample(plan, t, seconds);
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_seconds);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

int jobs_measure(const job *jobs, size_t count, const target *t, size_t repeats, pair_times *times) {
    const arrangement plans[] = {{jobs, 1, false}, {jobs + 1, 1, false}, {jobs, 2, false}, {jobs, 2, true}};
    double *const medians[] = {&times->alone[0], &times->alone[1], &times->in_turn, &times->together};
    size_t plan_count = count == 1 ? 1 : COUNT_OF(plans);
    double *samples = allocate(plan_count * repeats, sizeof *samples);
    int status = 0;
    for (double start = host_seconds(); !status && host_seconds() - start < WARM_UP_SECONDS;) {
        status = restore_and_sample(plans[plan_count - 1], t, samples);
    }
    /* Interleaved, so that a drifting clock affects all alike. */
    for (size_t i = 0; !status && i < plan_count * repeats; i++) {
        status =
            restore_and_sample(plans[i % plan_count], t, &samples[i % plan_count * repeats + i / plan_count]);
    }
    for (size_t i = 0; i < plan_count; i++) {
        *medians[i] = median(samples + i * repeats, repeats);
    }
    free(samples);
    return status;
}

void job_close(job *j) {
    for (size_t i = 0; j->buffers && i < j->arguments->buffer_count; i++) {
        twq_buffer_destroy(j->buffers[i]);
    }
    free((void *)j->buffers);
    free(j->bindings);
    free(j->params);
}
