#include "commands/run/samplers.h"

#include "base/numbers.h"
#include "base/os/command/libc.h"
#include "common/errors.h"

#include <string.h>

/* Each list is in the order of the library's constants. */
static const char *const FILTERS[] = {"nearest", "linear", NULL};
static const char *const MODES[] = {"clamp", "repeat", "mirror", "border", NULL};
static const char *const COLOURS[] = {"transparent", "black", "white", NULL};

bool slot_takes_sampler(const twq_binding_info *slot) {
    return slot->kind == TWQ_SLOT_COMBINED_IMAGE || slot->kind == TWQ_SLOT_SAMPLER;
}

static bool find_word(const char *const *words, const char *word, size_t length, uint32_t *value) {
    for (uint32_t i = 0; words[i]; i++) {
        if (strlen(words[i]) == length && strncasecmp(words[i], word, length) == 0) {
            *value = i;
            return true;
        }
    }
    return false;
}

int sampler_parse(const char *text, twq_sampler *sampler) {
    *sampler = (twq_sampler){0};
    bool has_filter = false;
    bool has_colour = false;
    size_t modes = 0;
    for (const char *word = text; word; word = strchr(word, ',') ? strchr(word, ',') + 1 : NULL) {
        size_t length = strcspn(word, ",");
        if (!has_filter && find_word(FILTERS, word, length, &sampler->filter)) {
            has_filter = true;
        } else if (!has_colour && find_word(COLOURS, word, length, &sampler->border)) {
            has_colour = true;
        } else if (modes < COUNT_OF(sampler->address) &&
                   find_word(MODES, word, length, &sampler->address[modes])) {
            modes++;
        } else {
            return usage_error(
                "--sampler: \"%s\" cannot have \"%.*s\"; it takes nearest or linear, up to three "
                "of clamp, repeat, mirror and border, and transparent, black or white",
                text, (int)length, word);
        }
    }
    for (size_t i = modes; i < COUNT_OF(sampler->address); i++) {
        twq_address_mode unstated = has_colour ? TWQ_ADDRESS_BORDER : TWQ_ADDRESS_CLAMP;
        sampler->address[i] = modes ? sampler->address[modes - 1] : unstated;
    }
    return 0;
}

short_text sampler_text(twq_sampler sampler) {
    const twq_address_mode *modes = sampler.address;
    size_t count = modes[2] != modes[1] ? 3 : 1 + (modes[1] != modes[0]);
    bool has_border = false;
    short_text text = format_short("%s", FILTERS[sampler.filter]);
    for (size_t i = 0; i < count; i++) {
        text = format_short("%s,%s", text.text, MODES[modes[i]]);
        has_border |= modes[i] == TWQ_ADDRESS_BORDER;
    }
    return has_border ? format_short("%s,%s", text.text, COLOURS[sampler.border]) : text;
}
