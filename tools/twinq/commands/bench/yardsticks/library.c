#include "commands/bench/yardsticks/library.h"

#include <dlfcn.h>
#include <string.h>

void library_find(bench *b, void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    if (!address) {
        bench_skip(b, "%s", dlerror());
    }
    memcpy(function, (const void *)&address, sizeof address);
}
