#include "runtime/kernel/monitor.h"

#include "runtime/kernel/shader.h"

typedef struct library_loader {
    twq_context *context;
    bool compiled;
} library_loader;

static twq_status load_library(void *user, const shader_source *source, shader *library) {
    library_loader *loader = user;
    loaded_shader loaded;
    twq_status status = shader_load(loader->context, source, &loaded);
    *library = loaded.module;
    loader->compiled = loaded.compiled;
    return status;
}

twq_status monitored_create(twq_context *context, const shader *module, monitor_options options,
                            monitored_shader **result, bool *compiled) {
    library_loader loader = {.context = context};
    options.build_library = load_library;
    options.user = &loader;
    monitored_shader made;
    twq_status status = monitor_add(module, &options, &made);
    *compiled |= loader.compiled;
    *result = NULL;
    if (status == TWQ_OK && made.module.words) {
        *result = memory_copy(&made, sizeof made);
        status = *result ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (!*result) {
        shader_free(&made.module);
    }
    return status;
}

void monitored_free(monitored_shader *monitored) {
    if (monitored) {
        shader_free(&monitored->module);
        free(monitored);
    }
}
