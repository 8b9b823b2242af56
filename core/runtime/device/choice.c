/* The public calls that find the devices that match a twq_device_desc, choose the best one, and open it. */
#include <inttypes.h>
#include <stdio.h>

#include "base/options.h"
#include "runtime/device/device.h"
#include "runtime/device/rank.h"
#include "runtime/device/selector.h"

/* The state of one search. Whoever starts one frees found.items, whatever the outcome. */
typedef struct search {
    twq_device_desc desc;
    selector wanted;
    ARRAY(candidate) found; /* first the matches, best first, and then the devices that did not match */
    size_t match_count;
} search;

static bool searches_backend(const search *query, twq_backend which) {
    return !query->wanted.backend || query->wanted.backend == which;
}

/* Lists the devices of each backend that the selector allows. The drivers of the other
 * backends are not started. */
static twq_status list_candidates(twq_context *context, search *query) {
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

static bool meets_desc(const search *query, const adapter *entry) {
    twq_features missing = query->desc.features & ~entry->info.features;
    return selector_matches(&query->wanted, entry) && !missing &&
           entry->info.device_local_bytes >= query->desc.device_local_bytes;
}

static twq_status find_matches(twq_context *context, const twq_device_desc *desc, search *query) {
    TRY(READ_DESC(twq_device_desc, desc, &query->desc));
    TRY(options_check_flags("twq_device_desc", query->desc.flags, TWQ_DEVICE_CHECKED));
    const char *written = query->desc.selector ? query->desc.selector : environment_get("TWINQ_DEVICE");
    query->wanted = selector_parse(written && written[0] ? written : "all");
    TRY(list_candidates(context, query));
    rank_candidates(query->found.items, query->found.count);
    for (size_t i = 0; i < query->found.count; i++) {
        candidate next = query->found.items[i];
        if (meets_desc(query, next.entry)) {
            query->found.items[i] = query->found.items[query->match_count];
            query->found.items[query->match_count++] = next;
        }
    }
    return TWQ_OK;
}

/* Fails with a message that says why each device was passed over, and why a backend
 * may have too few devices. */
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

/* A selector with a pattern is meant to pick one GPU, so it must not match two. It may match one GPU through
 * both backends. Without a pattern, the ranking decides. */
static bool is_ambiguous(const search *query) {
    if (!query->wanted.pattern[0]) {
        return false;
    }
    const twq_device_info *best = &query->found.items[0].entry->info;
    for (size_t i = 1; i < query->match_count; i++) {
        const twq_device_info *other = &query->found.items[i].entry->info;
        if (other->backend == best->backend || !same_gpu(best, other)) {
            return true;
        }
    }
    return false;
}

static twq_status explain_ambiguity(const search *query) {
    error_set("\"%s\" is ambiguous: it matches", query->wanted.whole);
    for (size_t i = 0; i < query->match_count; i++) {
        const twq_device_info *info = &query->found.items[i].entry->info;
        error_append("%s %s (%s)", i > 0 ? "," : "", info->id, info->name);
    }
    return TWQ_ERROR_INVALID;
}

/* If this succeeds, the best device is query->found.items[0]. */
static twq_status choose(twq_context *context, const twq_device_desc *desc, search *query) {
    TRY(find_matches(context, desc, query));
    if (query->match_count == 0) {
        return explain_no_match(context, query);
    }
    return is_ambiguous(query) ? explain_ambiguity(query) : TWQ_OK;
}

/* How many of the matches twq_device_create tries, from the best on. A selector that names a backend asks for
 * just the best, so no other device may take its place. */
static size_t count_attempts(const search *query) {
    return query->wanted.backend ? 1 : query->match_count;
}

/* Passes over the devices that failed to open when they were last tried, unless all of them did. */
static void describe_choice(twq_context *context, const search *query, twq_device_choice *choice) {
    const candidate *matches = query->found.items;
    const char *first_error = context_get_open_error(context, matches[0].entry);
    for (size_t i = 1; first_error && i < count_attempts(query); i++) {
        if (!context_get_open_error(context, matches[i].entry)) {
            snprintf(choice->id, sizeof choice->id, "%s", matches[i].entry->info.id);
            snprintf(choice->reason, sizeof choice->reason, "It comes next, after an error %s.", first_error);
            return;
        }
    }
    snprintf(choice->id, sizeof choice->id, "%s", matches[0].entry->info.id);
    rank_explain(matches, query->match_count, choice->reason, sizeof choice->reason);
}

/* Whether a failure lies with the process, so that no other device would do better. */
static bool fails_everywhere(twq_status status) {
    return status == TWQ_ERROR_OUT_OF_HOST_MEMORY || status == TWQ_ERROR_FORKED ||
           process_drivers_have_shut_down();
}

/* Opens one device, and has the context remember how that ended. */
static twq_status attempt(twq_context *context, const search *query, const adapter *entry,
                          twq_device **device) {
    device_request request = {.ordinal = entry->ordinal,
                              .checked = query->desc.flags & TWQ_DEVICE_CHECKED,
                              .needs_priority = query->desc.features & TWQ_FEATURE_QUEUE_PRIORITY};
    twq_device *opened = NULL;
    twq_status status = device_open(context, entry->info.backend, entry, &request, &opened);
    if (status != TWQ_OK && fails_everywhere(status)) {
        return status;
    }
    twq_status recorded = context_set_open_error(context, entry, status == TWQ_OK ? NULL : twq_last_error());
    if (recorded != TWQ_OK) {
        release(opened);
        return recorded;
    }
    *device = opened;
    return status;
}

/* Opens the best match that opens. If none does, this fails as the best one did, and gives every error. */
static twq_status open_first(twq_context *context, const search *query, twq_device **device) {
    size_t count = count_attempts(query);
    twq_status first = TWQ_OK;
    for (size_t i = 0; i < count; i++) {
        twq_status status = attempt(context, query, query->found.items[i].entry, device);
        if (status == TWQ_OK || count == 1 || fails_everywhere(status)) {
            return status;
        }
        first = i == 0 ? status : first;
    }
    error_set("no device opens");
    for (size_t i = 0; i < count; i++) {
        const char *error = context_get_open_error(context, query->found.items[i].entry);
        if (error) {
            error_append("; %s", error);
        }
    }
    return first;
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
    if (status == TWQ_OK && index >= query.match_count) {
        status = FAIL(TWQ_ERROR_INVALID, "there is no device %zu: \"%s\" matches %zu", index,
                      query.wanted.whole, query.match_count);
    }
    if (status == TWQ_OK) {
        status = WRITE_INFO(twq_device_info, info, &query.found.items[index].entry->info);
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
        describe_choice(context, &query, &own);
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
        status = open_first(context, &query, device);
    }
    free(query.found.items);
    return status;
}
