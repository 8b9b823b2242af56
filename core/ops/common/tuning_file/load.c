/* Gives a device the entries of a tuning file, and looks problems up in them. */
#include <stdio.h>
#include <string.h>

#include "base/options.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "ops/common/tuning_file/reader.h"

static twq_status refuse_device(const twq_device *device, const char *path, const tuning_contents *contents) {
    tuning_identity own = tuning_identity_of(device);
    const tuning_identity *found = &contents->nearest;
    if (contents->section_count == 0) {
        return FAIL(TWQ_ERROR_NO_DEVICE, "%s was tuned for no device", path);
    }
    if (strcmp(found->device, own.device) == 0) {
        return FAIL(TWQ_ERROR_NO_DEVICE, "%s was tuned with the driver \"%s\", but %s has \"%s\"; tune again",
                    path, found->driver, device->info.id, own.driver);
    }
    return FAIL(TWQ_ERROR_NO_DEVICE, "%s was tuned for the device \"%s\"%s, but %s is \"%s\"", path,
                found->device, contents->section_count > 1 ? " and others" : "", device->info.id, own.device);
}

/* Skips the entries whose kernel the device does not have for their problem. */
static twq_status drop_unusable(twq_device *device, tuning_contents *contents) {
    size_t kept = 0;
    for (size_t index = 0; index < contents->entries.count; index++) {
        tuning_entry entry = contents->entries.items[index];
        twq_status status = entry.key.operation->check(device, &entry.key, entry.kernel);
        if (status == TWQ_ERROR_OUT_OF_HOST_MEMORY) {
            return status;
        }
        if (status == TWQ_OK) {
            contents->entries.items[kept++] = entry;
        } else {
            tuning_skip(contents, entry.line);
        }
    }
    contents->entries.count = kept;
    return TWQ_OK;
}

static twq_status read_usable(twq_device *device, const char *path, tuning_contents *contents) {
    bytes file = {0};
    TRY(file_read(path, TUNING_MAX_FILE_BYTES, &file));
    twq_status status = tuning_read(device, path, file, contents);
    free(file.data);
    TRY(status);
    return contents->has_own_section ? drop_unusable(device, contents)
                                     : refuse_device(device, path, contents);
}

/* Gives the entries to the device, and leaves its old ones in their place for the caller to free. */
static void exchange_entries(twq_device *device, tuning_contents *contents) {
    mutex_lock(&device->tuning_lock);
    tuning_entry *old = device->tuning_entries;
    device->tuning_entries = contents->entries.items;
    device->tuning_entry_count = contents->entries.count;
    atomic_store(&device->is_tuned, contents->entries.count > 0);
    mutex_unlock(&device->tuning_lock);
    contents->entries.items = old;
}

static twq_status report(const tuning_contents *contents, twq_tuning_info *info) {
    twq_tuning_info own = {.entry_count = contents->entries.count, .skipped_count = contents->skipped_count};
    memcpy(own.skip_reason, contents->skip_reason, sizeof own.skip_reason);
    return WRITE_INFO(twq_tuning_info, info, &own);
}

twq_status twq_device_load_tuning(twq_device *device, const char *path, twq_tuning_info *info) {
    REQUIRE(device);
    TRY(device_check(device));
    tuning_contents contents = {0};
    twq_status status = path ? read_usable(device, path, &contents) : TWQ_OK;
    if (status == TWQ_OK && info) {
        status = report(&contents, info);
    }
    if (status == TWQ_OK) {
        exchange_entries(device, &contents);
    }
    free(contents.entries.items);
    return status;
}

twq_status device_load_environment_tuning(twq_device *device) {
    const char *path = environment_get_nonempty("TWINQ_TUNING");
    if (!path) {
        return TWQ_OK;
    }
    twq_tuning_info info = {.struct_size = sizeof info};
    twq_status status = twq_device_load_tuning(device, path, &info);
    if (status == TWQ_ERROR_OUT_OF_HOST_MEMORY) {
        return status;
    }
    if (status != TWQ_OK) {
        fprintf(stderr, "twinq: TWINQ_TUNING is ignored on %s: %s\n", device->info.id, twq_last_error());
    } else if (info.skipped_count > 0) {
        fprintf(stderr, "twinq: TWINQ_TUNING: %s skips %zu of its %zu entries in %s, first at %s\n",
                device->info.id, info.skipped_count, info.skipped_count + info.entry_count, path,
                info.skip_reason);
    }
    return TWQ_OK;
}

bool tuning_find(twq_device *device, const tuning_key *key, char kernel[TUNING_KERNEL_BYTES]) {
    mutex_lock(&device->tuning_lock);
    const tuning_entry *entry = tuning_search(device->tuning_entries, device->tuning_entry_count, key);
    bool found = entry != NULL;
    if (found) {
        memcpy(kernel, entry->kernel, TUNING_KERNEL_BYTES);
    }
    mutex_unlock(&device->tuning_lock);
    return found;
}
