#include "ops/common/plans.h"

#include <stdio.h>
#include <string.h>

#include "runtime/device/device.h"

void plan_list_begin_all(plan_list *list, const twq_device *device, const char *forced, size_t plan_size) {
    *list = (plan_list){.device = device, .forced = forced, .plan_size = plan_size};
}

void plan_list_begin_best(plan_list *list, const twq_device *device, const char *forced, plan_header *best,
                          size_t plan_size) {
    plan_list_begin_all(list, device, forced, plan_size);
    list->best = best;
}

void plan_list_free(plan_list *list) {
    free(list->all.items);
}

const kernel_set *plan_list_next_set(plan_list *list) {
    if (list->best && list->count > 0) {
        return NULL;
    }
    while (kernel_sets[list->next_set]) {
        const kernel_set *set = kernel_sets[list->next_set++];
        if ((!list->only_set || set->id == list->only_set) && set->runs_on(list->device)) {
            return set;
        }
    }
    return NULL;
}

static bool has_name(const plan_header *plan, const char *name) {
    size_t length = strlen(plan->name);
    return strncmp(name, plan->name, length) == 0 && strcmp(name + length, plan->suffix) == 0;
}

static plan_header *item_at(const plan_list *list, size_t rank) {
    return (plan_header *)(list->all.items + rank * list->plan_size);
}

/* Opens a gap in a list of all, at the rank of a new plan. Returns NULL when out of memory. */
static plan_header *make_room(plan_list *list, const kernel_set *set, double microseconds) {
    twq_status status = ARRAY_RESERVE(&list->all, list->plan_size);
    if (status != TWQ_OK) {
        list->status = status;
        return NULL;
    }
    size_t rank = list->count;
    while (rank > 0 && item_at(list, rank - 1)->set == set &&
           item_at(list, rank - 1)->microseconds > microseconds) {
        rank--;
    }
    memmove(item_at(list, rank + 1), item_at(list, rank), (list->count - rank) * list->plan_size);
    list->all.count += list->plan_size;
    return item_at(list, rank);
}

void plan_list_add(plan_list *list, const plan_header *plan) {
    if (!plan_list_wants(list, plan->microseconds) || (list->forced && !has_name(plan, list->forced))) {
        return;
    }
    const kernel_set *set = kernel_sets[list->next_set - 1];
    plan_header *kept = list->best ? list->best : make_room(list, set, plan->microseconds);
    if (kept) {
        memcpy(kept, plan, list->plan_size);
        kept->set = set;
        list->count = list->best ? 1 : list->count + 1;
    }
}

const void *plan_list_at(const plan_list *list, size_t rank) {
    return item_at(list, rank);
}

static bool is_same_plan(const plan_header *one, const plan_header *other) {
    return strcmp(one->name, other->name) == 0 && strcmp(one->suffix, other->suffix) == 0;
}

const void *plan_list_at_after(const plan_list *list, const plan_header *first, size_t rank) {
    if (rank == 0) {
        return first;
    }
    for (size_t earlier = 0; earlier < rank; earlier++) {
        if (is_same_plan(item_at(list, earlier), first)) {
            return item_at(list, rank);
        }
    }
    return item_at(list, rank - 1);
}

twq_status plan_list_refuse_name(const plan_list *list, const char *forced) {
    error_set("no kernel named \"%s\" fits this problem on %s; the choices are", forced,
              list->device->info.id);
    for (size_t rank = 0; rank < list->count; rank++) {
        const plan_header *plan = item_at(list, rank);
        error_append("%s %s%s", rank > 0 ? "," : "", plan->name, plan->suffix);
    }
    return TWQ_ERROR_UNSUPPORTED;
}

void plan_format_name(const plan_header *plan, char *name, size_t size) {
    (void)snprintf(name, size, "%s%s", plan->name, plan->suffix);
}
