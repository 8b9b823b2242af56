/* Selectors are the strings by which a program or TWINQ_DEVICE chooses a device: an optional backend,
 * followed by an index, a UUID or a part of the device's name. twinq/device.h documents the forms. */
#ifndef TWINQ_RUNTIME_DEVICE_SELECTOR_H
#define TWINQ_RUNTIME_DEVICE_SELECTOR_H

#include "backend.h"

typedef struct selector {
    const char *whole;   /* the selector as it was written */
    twq_backend backend; /* the backend that it names, or 0 for any */
    const char *pattern; /* the rest of it, after the backend and the colon; "" matches every device */
} selector;

/* Splits a selector. Any string is valid, and the result points into it. */
selector selector_parse(const char *written);

/* Whether a device matches. A hidden device matches only its UUID or its exact id, which a program can learn
 * only by first searching for the UUID. */
bool selector_matches(const selector *wanted, const adapter *entry);

#endif
