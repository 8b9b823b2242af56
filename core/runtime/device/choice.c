/* Finding the devices that match a desc, and choosing one. */
#include <inttypes.h>
#include <stdio.h>

#include "base/options.h"
#include "runtime/device/device.h"
#include "runtime/device/rank.h"
#include "runtime/device/selector.h"

typedef struct search {
    twq_device_desc desc;
    selector wanted;
    ARRAY(candidate) found; /* the matches in ranked order, then the devices that were passed over */
    size_t match_count;
} search;

static bool searches_backend(const search *query, twq_backend which) {
    return !query->wanted.backend || query->wanted.backend == which;
}

static twq_status gather(twq_context *context, search *query) {
    for (twq_backend which = 1; which <= BACKEND_COUNT; which++) {
        if (!searches_backend(query, which)) {
            continue;
        }
        const driver *opened = NULL;
        TRY(context_open_driver(context, which, &opened));
        for (size_t i = 0; i < opened->report.adapter_count; i++) {
            TRY(ARRAY_PUSH(&query->found, (candidate){.entry = &opened->ranked[i]}));
        }
    }
    return TWQ_OK;
}

/* The caller frees query->found.items, whatever the outcome. */
static twq_status find_matches(twq_context *context, const twq_device_desc *desc, search *query) {
    TRY(READ_DESC(twq_device_desc, desc, &query->desc));
    TRY(options_check_flags("twq_device_desc", query->desc.flags, TWQ_DEVICE_CHECKED));
    const char *spelled = query->desc.selector ? query->desc.selector : environment_get("TWINQ_DEVICE");
    query->wanted = selector_parse(spelled && spelled[0] ? spelled : "all");
    TRY(gather(context, query));
    rank_candidates(query->found.items, query->found.count);
    for (size_t i = 0; i < query->found.count; i++) {
        candidate next = query->found.items[i];
        const twq_device_info *info = &next.entry->info;
        if (selector_matches(&query->wanted, next.entry) && !(query->desc.features & ~info->features) &&
            info->device_local_bytes >= query->desc.device_local_bytes) {
            query->found.items[i] = query->found.items[query->match_count];
            query->found.items[query->match_count++] = next;
        }
    }
    return TWQ_OK;
}

static twq_status explain_no_match(twq_context *context, const search *query) {
    bool from_environment = !query->desc.selector && environment_get("TWINQ_DEVICE");
    error_set("no device matches \"%s\"%s", query->wanted.whole,
              from_environment ? " (from TWINQ_DEVICE)" : "");
    for (size_t i = 0; i < query->found.count; i++) {
        const adapter *entry = query->found.items[i].entry;
        const twq_device_info *info = &entry->info;
        twq_features missing = query->desc.features & ~info->features;
        if (!selector_matches(&query->wanted, entry)) {
            if (!entry->hidden) {
                error_append("; there is %s (%s)", info->id, info->name);
            }
        } else if (missing) {
            error_append("; %s lacks ", info->id);
            error_append_features(missing);
        } else {
            error_append("; %s has %" PRIu64 " device-local bytes, not %" PRIu64, info->id,
                         info->device_local_bytes, query->desc.device_local_bytes);
        }
    }
    for (twq_backend which = 1; which <= BACKEND_COUNT; which++) {
        const driver *opened = &context->drivers[which - 1];
        if (searches_backend(query, which) &&
            (opened->visible_count == 0 || opened->visible_count < opened->report.adapter_count)) {
            error_append("; %s: %s", backend_get(which)->name, opened->report.diagnosis);
        }
    }
    return TWQ_ERROR_NO_DEVICE;
}

static twq_status check_unambiguous(const search *query) {
    const twq_device_info *best = &query->found.items[0].entry->info;
    bool ambiguous = false;
    for (size_t i = 1; i < query->match_count && query->wanted.pattern[0]; i++) {
        const twq_device_info *other = &query->found.items[i].entry->info;
        ambiguous |= other->backend == best->backend || !same_gpu(best, other);
    }
    if (!ambiguous) {
        return TWQ_OK;
    }
    error_set("\"%s\" is ambiguous: it matches", query->wanted.whole);
    for (size_t i = 0; i < query->match_count; i++) {
        const twq_device_info *info = &query->found.items[i].entry->info;
        error_append("%s %s (%s)", i > 0 ? "," : "", info->id, info->name);
    }
    return TWQ_ERROR_INVALID;
}

static twq_status choose(twq_context *context, const twq_device_desc *desc, search *query) {
    TRY(find_matches(context, desc, query));
    return query->match_count == 0 ? explain_no_match(context, query) : check_unambiguous(query);
}

twq_status twq_context_count_devices(twq_context *context, const twq_device_desc *desc, size_t *count) {
    REQUIRE(context);
    REQUIRE(count);
    search query = {0};
    twq_status status = find_matches(context, desc, &query);
    *count = query.match_count;
    free(query.found.items);
    return status;
}

twq_status twq_context_get_device_info(twq_context *context, const twq_device_desc *desc, size_t index,
                                       twq_device_info *info) {
    REQUIRE(context);
    search query = {0};
    twq_status status = find_matches(context, desc, &query);
    if (status == TWQ_OK) {
        status = index < query.match_count
                     ? WRITE_INFO(twq_device_info, info, &query.found.items[index].entry->info)
                     : FAIL(TWQ_ERROR_INVALID, "there is no device %zu: \"%s\" matches %zu", index,
                            query.wanted.whole, query.match_count);
    }
    free(query.found.items);
    return status;
}

twq_status twq_context_choose_device(twq_context *context, const twq_device_desc *desc,
                                     twq_device_choice *choice) {
    REQUIRE(context);
    search query = {0};
    twq_status status = choose(context, desc, &query);
    if (status == TWQ_OK) {
        twq_device_choice own = {0};
        snprintf(own.id, sizeof own.id, "%s", query.found.items[0].entry->info.id);
        rank_explain(query.found.items, query.match_count, own.reason, sizeof own.reason);
        status = WRITE_INFO(twq_device_choice, choice, &own);
    }
    free(query.found.items);
    return status;
}

twq_status twq_device_create(twq_context *context, const twq_device_desc *desc, twq_device **device) {
    REQUIRE(device);
    *device = NULL;
    REQUIRE(context);
    search query = {0};
    twq_status status = choose(context, desc, &query);
    if (status == TWQ_OK) {
        const adapter *chosen = query.found.items[0].entry;
        device_request request = {.ordinal = chosen->ordinal,
                                  .checked = query.desc.flags & TWQ_DEVICE_CHECKED};
        status = device_open(context, chosen->info.backend, chosen, &request, device);
    }
    free(query.found.items);
    return status;
}
