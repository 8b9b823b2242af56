/* Formatting a device's UUID. Every backend uses this one form, because the runtime compares the strings to
 * tell that two devices are the same GPU. */
#ifndef TWINQ_BASE_UUID_H
#define TWINQ_BASE_UUID_H

#include <stdio.h>

#include "base/arena.h"

typedef struct uuid_text {
    char text[sizeof "00000000-0000-0000-0000-000000000000"];
} uuid_text;

static inline uuid_text uuid_spell(const uint8_t uuid[16]) {
    uuid_text spelled;
    snprintf(spelled.text, sizeof spelled.text,
             "%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x", uuid[0], uuid[1],
             uuid[2], uuid[3], uuid[4], uuid[5], uuid[6], uuid[7], uuid[8], uuid[9], uuid[10], uuid[11],
             uuid[12], uuid[13], uuid[14], uuid[15]);
    return spelled;
}

/* The same text, allocated in an arena. It is NULL if there is no memory. */
static inline const char *uuid_format(arena *pool, const uint8_t uuid[16]) {
    return arena_format(pool, "%s", uuid_spell(uuid).text);
}

#endif
