#include "commands/bench/case_name.h"

#include "common/parse.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

/* Reads the next number and moves past it. Returns 0 if there is none, or if it is too large. */
static uint32_t next_number(const char **text) {
    char *end = NULL;
    uint64_t number = strtoull(*text + strcspn(*text, "0123456789"), &end, 10);
    *text = end;
    return number <= INT32_MAX ? (uint32_t)number : 0;
}

twq_type case_name_type(const char *name) {
    return type_named(format_short("%.*s", (int)strcspn(name, " "), name).text);
}

bool case_name_sizes(const char *name, uint64_t *sizes, size_t count) {
    const char *rest = name + strcspn(name, " ");
    for (size_t index = 0; index < count; index++) {
        sizes[index] = next_number(&rest);
        if (sizes[index] == 0) {
            return false;
        }
    }
    return true;
}

uint32_t case_name_option(const char *name, const char *word, uint32_t otherwise) {
    const char *rest = strstr(name, word);
    uint32_t number = rest ? next_number(&rest) : 0;
    return number > 0 ? number : otherwise;
}
