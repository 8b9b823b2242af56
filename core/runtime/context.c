#include "runtime/context.h"

#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/rank.h"
#include "runtime/trace.h"

#define DEFAULT_CACHE_BYTES (256 * MIB)

twq_status check_not_forked(void) {
    if (system_forked()) {
        return FAIL(TWQ_ERROR_FORKED,
                    "this process was forked after twinq opened a GPU driver, and drivers do "
                    "not survive a fork: fork first, or exec");
    }
    return TWQ_OK;
}

static void context_free(object *self) {
    twq_context *context = (twq_context *)self;
    trace_detach(context);
    for (twq_backend which = 1; which <= BACKEND_COUNT; which++) {
        if (context->drivers[which - 1].native) {
            backend_get(which)->driver_close(context->drivers[which - 1].native);
        }
    }
    mutex_destroy(&context->lock);
    arena_free(&context->memory);
    free(context);
}

static twq_status settle_cache_directory(twq_context *context) {
    const struct {
        const char *base;
        const char *below;
    } places[] = {
        {context->desc.cache_directory, ""},
        {getenv("TWINQ_CACHE_DIR"), ""},
        {getenv("XDG_CACHE_HOME"), "/twinq"},
        {getenv("HOME"), "/.cache/twinq"},
    };
    context->desc.cache_directory = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !(context->desc.flags & TWQ_CONTEXT_NO_CACHE); i++) {
        if (places[i].base && places[i].base[0]) {
            context->desc.cache_directory =
                arena_format(&context->memory, "%s%s", places[i].base, places[i].below);
            return context->desc.cache_directory ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    return TWQ_OK;
}

twq_status twq_context_create(const twq_context_desc *desc, twq_context **context) {
    REQUIRE(context);
    *context = NULL;
    twq_context_desc options;
    TRY(READ_DESC(twq_context_desc, desc, &options));
    TRY(options_check_flags("twq_context_desc", options.flags, TWQ_CONTEXT_NO_CACHE | TWQ_CONTEXT_VALIDATE));
    twq_context *made = NEW(twq_context);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, context_free);
    mutex_create(&made->lock);
    made->desc = options;
    made->desc.cache_bytes = options.cache_bytes ? options.cache_bytes : DEFAULT_CACHE_BYTES;
    twq_status status = settle_cache_directory(made);
    if (status == TWQ_OK) {
        status = trace_attach(made);
    }
    if (status != TWQ_OK) {
        context_free(&made->counted);
        return status;
    }
    *context = made;
    return TWQ_OK;
}

void twq_context_destroy(twq_context *context) {
    release(context);
}

static twq_status name_adapters(twq_context *context, twq_backend which, driver *opened) {
    size_t count = opened->report.adapter_count;
    opened->ranked = arena_copy(&context->memory, opened->report.adapters, count * sizeof(adapter));
    if (!opened->ranked) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    rank_within_backend(opened->ranked, count);
    for (size_t i = 0; i < count; i++) {
        twq_device_info *info = &opened->ranked[i].info;
        info->backend = which;
        info->id = arena_format(&context->memory, "%s:%zu", backend_get(which)->name, i);
        if (!info->id) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    return TWQ_OK;
}

static twq_status open_driver(twq_context *context, twq_backend which) {
    system_watch_forks();
    driver opened = {0};
    TRY(backend_get(which)->driver_open(&context->desc, &opened.native, &opened.report));
    twq_status status = name_adapters(context, which, &opened);
    if (status == TWQ_OK) {
        context->drivers[which - 1] = opened;
    } else if (opened.native) {
        backend_get(which)->driver_close(opened.native);
    }
    return status;
}

twq_status context_open_driver(twq_context *context, twq_backend which, const driver **opened) {
    TRY(check_not_forked());
    *opened = &context->drivers[which - 1];
    mutex_lock(&context->lock);
    twq_status status = (*opened)->ranked ? TWQ_OK : open_driver(context, which);
    mutex_unlock(&context->lock);
    return status;
}

twq_status twq_context_get_backend_info(twq_context *context, twq_backend which, twq_backend_info *info) {
    REQUIRE(context);
    if (which < 1 || which > BACKEND_COUNT) {
        return FAIL(TWQ_ERROR_INVALID, "backend %u is neither TWQ_BACKEND_CUDA nor TWQ_BACKEND_VULKAN",
                    which);
    }
    const driver *opened = NULL;
    TRY(context_open_driver(context, which, &opened));
    twq_backend_info own = {.name = backend_get(which)->name,
                            .version = opened->report.version,
                            .diagnosis = opened->report.diagnosis,
                            .device_count = opened->report.adapter_count};
    return WRITE_INFO(twq_backend_info, info, &own);
}
