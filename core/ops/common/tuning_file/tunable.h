/* What an operation needs in order to take its plans from a tuning file. docs/tuning.md gives the format.
 *
 * The operation reduces a problem to a key: the few numbers by which an entry names it. It spells keys as
 * words, and reads them back. The code in this folder does the rest: reader.c reads a file, load.c gives its
 * entries to a device, and save.c changes one entry. */
#ifndef TWINQ_OPS_COMMON_TUNING_FILE_TUNABLE_H
#define TWINQ_OPS_COMMON_TUNING_FILE_TUNABLE_H

#include "base/text.h"
#include "runtime/device/device.h"

enum { TUNING_KEY_NUMBERS = 13, TUNING_KERNEL_BYTES = 64 };

typedef struct tunable tunable;

/* Two problems share an entry if their keys are equal. The numbers that an operation does not use are 0. */
typedef struct tuning_key {
    const tunable *operation;
    uint64_t numbers[TUNING_KEY_NUMBERS];
} tuning_key;

struct tunable {
    const char *name; /* the first word of its entries */

    /* Sets the key's numbers from the words between the name and the "=". Fails with TWQ_ERROR_UNSUPPORTED
     * for a word that a later version could have written, and with TWQ_ERROR_INVALID for a damaged one. */
    twq_status (*read)(const char *const *words, size_t count, tuning_key *key);

    /* Appends those words, each after a space. */
    void (*write)(const tuning_key *key, text *out);

    /* Fails unless the device has a plan of this name for such a problem. It builds no kernel. */
    twq_status (*check)(twq_device *device, const tuning_key *key, const char *kernel);
};

/* Each operation defines its own, and reader.c lists them. */
extern const tunable gemm_tunable;

/* Whether the device has any entries. If not, an operation need not make a key. */
static inline bool tuning_is_loaded(const twq_device *device) {
    return atomic_load_explicit(&device->is_tuned, memory_order_relaxed);
}

/* Copies the kernel's name from the device's entry with this key. Returns false if there is none. */
bool tuning_find(twq_device *device, const tuning_key *key, char kernel[TUNING_KERNEL_BYTES]);

/* Adds an entry to a file, or replaces the one with this key, as twq_gemm_save_tuning describes. */
twq_status tuning_save(const twq_device *device, const char *path, const tuning_key *key, const char *kernel,
                       const char *comment);

#endif
