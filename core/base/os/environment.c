#include "base/os/environment.h"

const char *environment_get(const char *name) {
    return getenv(name);
}

const char *environment_get_nonempty(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

twq_status environment_cache_directory(arena *memory, const char **path) {
    const char *caches = environment_get_nonempty("XDG_CACHE_HOME");
    const char *home = environment_get_nonempty("HOME");
    if (!caches && !home) {
        *path = NULL;
        return TWQ_OK;
    }
    *path = caches ? arena_format(memory, "%s/twinq", caches) : arena_format(memory, "%s/.cache/twinq", home);
    return *path ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}
