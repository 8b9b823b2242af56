#include "base/os/environment.h"

#include <stdlib.h>

const char *environment_get(const char *name) {
    return getenv(name);
}

const char *environment_get_nonempty(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

bool environment_set(const char *name, const char *value) {
    return (value ? setenv(name, value, true) : unsetenv(name)) == 0;
}
