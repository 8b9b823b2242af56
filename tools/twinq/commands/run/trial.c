#include "commands/run/trial.h"

#include "commands/run/images.h"
#include "common/errors.h"
#include "common/memory.h"
#include "measure/clock.h"
#include "measure/statistics.h"

#include <string.h>

/* An idle GPU's clock takes about this long to rise. */
#define WARM_UP_SECONDS 0.5

static twq_status fill_buffer(const trial *self, size_t index) {
    buffer_argument *argument = &self->arguments->buffers[index];
    const void *data = buffer_initial_data(argument);
    if (argument->is_image) {
        twq_region all = twq_level(self->images[index], 0);
        return data ? twq_image_write(self->queue, all, data, argument->size)
                    : twq_image_clear(self->queue, all, NULL, 0);
    }
    const char zero = 0;
    return data ? twq_write(self->queue, self->buffers[index], 0, data, argument->size)
                : twq_fill(self->queue, twq_whole(self->buffers[index]), &zero, sizeof zero);
}

static int add_buffer(trial *self, twq_device *device, size_t index) {
    const buffer_argument *argument = &self->arguments->buffers[index];
    RETURN_IF_FAILED(check(
        twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = argument->size, .label = argument->label),
                          &self->buffers[index])));
    if (argument->place.by_address) {
        uint64_t address = 0;
        RETURN_IF_FAILED(check(twq_buffer_get_address(self->buffers[index], &address)));
        memcpy(self->params + argument->address_offset, &address, sizeof address);
    } else {
        self->bindings[argument->place.index] = twq_whole(self->buffers[index]);
    }
    return check(fill_buffer(self, index));
}

static int add_image(trial *self, twq_device *device, size_t index) {
    twq_image_desc desc = image_describe(self->arguments, &self->arguments->buffers[index]);
    RETURN_IF_FAILED(check(twq_image_create(device, &desc, &self->images[index])));
    return check(fill_buffer(self, index));
}

/* Adds an entry for each image, sampler and texel buffer that the kernel uses. */
static void bind_images(trial *self) {
    const arguments *a = self->arguments;
    for (uint32_t slot = 0; slot < a->info->binding_count; slot++) {
        if (!a->binding_infos[slot].access || a->binding_infos[slot].kind == TWQ_SLOT_BUFFER) {
            continue;
        }
        const buffer_argument *argument = arguments_buffer_at(a, (buffer_place){.index = slot});
        twq_image_binding binding = {.slot = slot, .sampler = a->samplers[slot]};
        if (argument && argument->is_image) {
            binding.image = self->images[argument - a->buffers];
        } else if (argument) {
            binding.format = argument->format.id;
        }
        APPEND(self->image_bindings, self->image_binding_count, binding);
    }
}

int trial_open(trial *self, const target *t, size_t kernel, const arguments *a) {
    *self = (trial){
        .arguments = a,
        .kernel = t->kernels[kernel],
        .queue = t->queues[kernel],
        .buffers = allocate(a->buffer_count, sizeof(twq_buffer *)),
        .images = allocate(a->buffer_count, sizeof(twq_image *)),
        .bindings = allocate(a->info->binding_count, sizeof *self->bindings),
        .params = allocate(a->info->params_size, 1),
    };
    memcpy(self->params, a->params, a->info->params_size);
    for (size_t i = 0; i < a->buffer_count; i++) {
        RETURN_IF_FAILED(a->buffers[i].is_image ? add_image(self, t->device, i)
                                                : add_buffer(self, t->device, i));
    }
    bind_images(self);
    return check(twq_queue_finish(self->queue));
}

static twq_status enqueue(const trial *self, twq_queue *queue) {
    const twq_kernel_info *info = self->arguments->info;
    return twq_launch(queue, self->kernel, self->arguments->spec->groups,
                      TWQ_DESC(twq_launch_desc, .bindings = self->bindings,
                               .binding_count = info->binding_count, .params = self->params,
                               .params_size = info->params_size, .images = self->image_bindings,
                               .image_count = self->image_binding_count));
}

/* Which trials one sample launches, and whether each gets its own queue. */
typedef struct arrangement {
    const trial *trials;
    size_t count;
    bool together;
} arrangement;

static int launch_between_events(const trial *self, twq_event **start, twq_event **end) {
    const twq_event_desc *timed = TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED);
    RETURN_IF_FAILED(check(twq_event_record(self->queue, timed, start)));
    RETURN_IF_FAILED(check(enqueue(self, self->queue)));
    RETURN_IF_FAILED(check(twq_event_record(self->queue, timed, end)));
    return check(twq_event_wait(*end, TWQ_FOREVER));
}

static int sample_by_device_clock(const trial *self, double *seconds) {
    twq_event *start = NULL;
    twq_event *end = NULL;
    int exit_status = launch_between_events(self, &start, &end);
    if (!exit_status) {
        exit_status = check(twq_event_elapsed(start, end, seconds));
    }
    twq_event_destroy(start);
    twq_event_destroy(end);
    return exit_status;
}

static int sample_by_host_clock(arrangement plan, double *seconds) {
    double start = host_seconds();
    for (size_t i = 0; i < plan.count; i++) {
        twq_queue *queue = plan.trials[plan.together ? i : 0].queue;
        RETURN_IF_FAILED(check(enqueue(&plan.trials[i], queue)));
        RETURN_IF_FAILED(check(twq_queue_flush(queue)));
    }
    for (size_t i = 0; i < (plan.together ? plan.count : 1); i++) {
        RETURN_IF_FAILED(check(twq_queue_finish(plan.trials[i].queue)));
    }
    *seconds = host_seconds() - start;
    return 0;
}

/* A pair is timed by the host, because a timestamp can keep a Vulkan driver's queues from overlapping. */
static int sample(arrangement plan, const target *t, double *seconds) {
    if (plan.count == 1 && (t->info->features & TWQ_FEATURE_TIMING)) {
        return sample_by_device_clock(plan.trials, seconds);
    }
    return sample_by_host_clock(plan, seconds);
}

int trial_launch(const trial *self, const target *t, double *seconds) {
    return sample((arrangement){.trials = self, .count = 1}, t, seconds);
}

int trial_read(const trial *self, size_t buffer, char **data) {
    size_t size = self->arguments->buffers[buffer].size;
    *data = allocate(size, 1);
    if (self->images[buffer]) {
        return check(twq_image_read(self->queue, *data, twq_level(self->images[buffer], 0), size));
    }
    return check(twq_read(self->queue, *data, self->buffers[buffer], 0, size));
}

/* Restores the written buffers first. Otherwise a kernel that counts or appends would do different work each
 * time, or run past the end of its buffer. */
static int restore_and_sample(arrangement plan, const target *t, double *seconds) {
    for (const trial *self = plan.trials; self < plan.trials + plan.count; self++) {
        for (size_t i = 0; i < self->arguments->buffer_count; i++) {
            if (self->arguments->buffers[i].is_written) {
                RETURN_IF_FAILED(check(fill_buffer(self, i)));
            }
        }
        RETURN_IF_FAILED(check(twq_queue_finish(self->queue)));
    }
    return sample(plan, t, seconds);
}

int trials_measure(const trial *trials, size_t count, const target *t, size_t repeats, pair_times *times) {
    const arrangement plans[] = {
        {.trials = trials, .count = 1},
        {.trials = trials + 1, .count = 1},
        {.trials = trials, .count = 2},
        {.trials = trials, .count = 2, .together = true},
    };
    double *const medians[] = {&times->alone[0], &times->alone[1], &times->in_turn, &times->together};
    size_t plan_count = count == 1 ? 1 : COUNT_OF(plans);
    double *samples = allocate(plan_count * repeats, sizeof *samples);
    int status = 0;
    for (double start = host_seconds(); !status && host_seconds() - start < WARM_UP_SECONDS;) {
        status = restore_and_sample(plans[plan_count - 1], t, samples);
    }
    /* The arrangements are interleaved, so that a drifting GPU clock affects them all alike. */
    for (size_t repeat = 0; !status && repeat < repeats; repeat++) {
        for (size_t i = 0; !status && i < plan_count; i++) {
            status = restore_and_sample(plans[i], t, &samples[i * repeats + repeat]);
        }
    }
    for (size_t i = 0; i < plan_count; i++) {
        *medians[i] = summarize(samples + i * repeats, repeats).median;
    }
    free(samples);
    return status;
}

void trial_close(trial *self) {
    for (size_t i = 0; self->buffers && i < self->arguments->buffer_count; i++) {
        twq_buffer_destroy(self->buffers[i]);
        twq_image_destroy(self->images[i]);
    }
    free((void *)self->buffers);
    free((void *)self->images);
    free(self->image_bindings);
    free(self->bindings);
    free(self->params);
}
