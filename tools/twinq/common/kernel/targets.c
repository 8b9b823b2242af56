#include "common/kernel/targets.h"

#include "common/errors.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdio.h>

#define NEEDS_CUDA "%s is a native CUDA kernel, which needs a CUDA device"

static void close_target(target *t) {
    for (size_t i = 0; i < MAX_KERNELS; i++) {
        twq_queue_destroy(t->queues[i]);
        twq_kernel_destroy(t->kernels[i]);
    }
    twq_device_destroy(t->device);
}

static twq_status create_kernel(target *t, size_t index, const kernel_spec *spec) {
    twq_cuda_desc cuda;
    twq_kernel_desc desc = spec_describe(spec, &cuda);
    twq_status status = twq_kernel_create(t->device, &desc, &t->kernels[index]);
    if (status != TWQ_OK) {
        return status;
    }
    t->kernel_infos[index].struct_size = sizeof t->kernel_infos[index];
    status = twq_kernel_get_info(t->kernels[index], &t->kernel_infos[index]);
    if (status != TWQ_OK) {
        return status;
    }
    return twq_queue_create(t->device, NULL, &t->queues[index]);
}

static bool can_have(const twq_device_info *device, const kernel_spec *spec) {
    return !spec->is_native || device->backend == TWQ_BACKEND_CUDA;
}

static twq_status open_target(target *t, const setup *s, size_t index, const kernel_specs *specs) {
    twq_status status = setup_create_device(s, index, specs->device_flags, &t->device);
    for (size_t i = 0; status == TWQ_OK && i < specs->count; i++) {
        status = can_have(t->info, &specs->items[i]) ? create_kernel(t, i, &specs->items[i]) : TWQ_OK;
    }
    return status;
}

/* Returns the native kernel that rules the device out, or NULL. */
static const kernel_spec *find_obstacle(const twq_device_info *device, const kernel_specs *specs) {
    const kernel_spec *obstacle = NULL;
    for (size_t i = specs->count; i-- > 0;) {
        if (!can_have(device, &specs->items[i])) {
            obstacle = &specs->items[i];
        } else if (specs->run_apart) {
            return NULL;
        }
    }
    return obstacle;
}

static void skip(const setup *s, const twq_device_info *device, const char *reason) {
    json_array_append_new(json_object_get(s->document, "results"),
                          json_pack("{s:s, s:o}", "device", device->id, "skipped", json_text(reason)));
}

static int add_target(target_list *targets, const setup *s, size_t index, const kernel_specs *specs) {
    target t = {.info = &s->devices[index]};
    twq_status status = open_target(&t, s, index, specs);
    if (status == TWQ_OK) {
        APPEND(targets->items, targets->count, t);
        return 0;
    }
    int exit_status = 0;
    if ((status == TWQ_ERROR_UNSUPPORTED || status == TWQ_ERROR_LIMIT) && !setup_names_devices(s)) {
        skip(s, t.info, twq_last_error());
    } else {
        exit_status = check(status);
    }
    close_target(&t);
    return exit_status;
}

static int report_skipped(const target_list *targets, const setup *s) {
    const json_t *skipped = json_object_get(s->document, "results");
    if (targets->count == 0) {
        return fail("%s", text_at(json_array_get(skipped, 0), "skipped"));
    }
    for (size_t i = 0; i < json_array_size(skipped); i++) {
        const json_t *entry = json_array_get(skipped, i);
        printf("%s is skipped: %s\n\n", text_at(entry, "device"), text_at(entry, "skipped"));
    }
    return 0;
}

const target *targets_first_with(const target_list *targets, size_t kernel) {
    for (size_t i = 0; i < targets->count; i++) {
        if (targets->items[i].kernels[kernel]) {
            return &targets->items[i];
        }
    }
    return NULL;
}

static int describe_kernels(const target_list *targets, const setup *s, const kernel_specs *specs) {
    json_t *kernels = json_new_array(s->document, "kernels");
    for (size_t i = 0; i < specs->count; i++) {
        const kernel_spec *spec = &specs->items[i];
        const target *t = targets_first_with(targets, i);
        if (!t) {
            return fail(NEEDS_CUDA, spec->path);
        }
        json_array_append_new(kernels,
                              json_pack("{s:o, s:o, s:o}", "path", json_text(spec->path), "workgroup_size",
                                        json_size3(t->kernel_infos[i].workgroup_size), "groups",
                                        spec->has_groups ? json_size3(spec->groups) : json_null()));
    }
    return 0;
}

int targets_open(target_list *targets, const setup *s, const kernel_specs *specs) {
    json_new_array(s->document, "results");
    for (size_t i = 0; i < s->device_count; i++) {
        const kernel_spec *native = find_obstacle(&s->devices[i], specs);
        if (native) {
            char *reason = format_text(NEEDS_CUDA, native->path);
            skip(s, &s->devices[i], reason);
            free(reason);
        } else {
            RETURN_IF_FAILED(add_target(targets, s, i, specs));
        }
    }
    RETURN_IF_FAILED(report_skipped(targets, s));
    return describe_kernels(targets, s, specs);
}

int targets_recreate(target_list *targets, size_t kernel, const kernel_spec *spec) {
    for (target *t = targets->items; t < targets->items + targets->count; t++) {
        if (t->kernels[kernel]) {
            twq_queue_destroy(t->queues[kernel]);
            twq_kernel_destroy(t->kernels[kernel]);
            t->queues[kernel] = NULL;
            RETURN_IF_FAILED(check(create_kernel(t, kernel, spec)));
        }
    }
    return 0;
}

json_t *target_add_result(const target *t, const setup *s, size_t kernel) {
    json_t *result = json_pack("{s:I, s:s}", "kernel", (json_int_t)kernel, "device", t->info->id);
    json_array_append_new(json_object_get(s->document, "results"), result);
    return result;
}

void targets_close(target_list *targets) {
    for (size_t i = 0; i < targets->count; i++) {
        close_target(&targets->items[i]);
    }
    free(targets->items);
}
