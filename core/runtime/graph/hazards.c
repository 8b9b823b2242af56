/* One sweep over the sorted starts and ends of all ranges finds the commands whose ranges overlap. So the
 * time hardly depends on how the ranges are spread over the commands, or on how they interleave. */
#include "runtime/graph/hazards.h"

/* Which of the buffers that may alias others unseen (twq_buffer.may_alias) a command uses. */
typedef struct alias_uses {
    const memory_extent *one; /* the place of one of them, or NULL if there is none */
    bool several;
} alias_uses;

typedef struct member {
    /* The members that had a conflicting range open where one of this member's began. Of two members that
     * conflict, at least one has the other here. */
    member_set met;
    alias_uses written;
    alias_uses used;
    bool uses_addresses;
    bool reachable;
} member;

struct hazards {
    member *members;
};

/* Where a range begins or ends: at `at.start`. */
typedef struct range_edge {
    memory_extent at;
    uint16_t member;
    bool writes;
    bool begins;
} range_edge;

/* The members that read, or that write, at the sweep's position. */
typedef struct open_ranges {
    member_set members;
    size_t *counts; /* for each member, since its own ranges may overlap */
} open_ranges;

bool operation_is_reachable(const operation *work) {
    bool reachable = work->epoch != NULL;
    for (size_t i = 0; i < work->uses.count && !reachable; i++) {
        reachable = address_may_reach(work->uses.items[i].range.buffer);
    }
    return reachable;
}

static void alias_uses_add(alias_uses *uses, const twq_buffer *root) {
    if (root->may_alias) {
        uses->several |= uses->one && extents_compare_starts(uses->one, &root->place) != 0;
        uses->one = &root->place;
    }
}

/* Within one such buffer the offsets decide. Between two, any bytes may be the same. */
static bool may_meet(const alias_uses *a, const alias_uses *b) {
    return a->one && b->one && (a->several || b->several || extents_compare_starts(a->one, b->one) != 0);
}

/* Fills in a member, and returns the end of the edges that it adds. */
static range_edge *describe(const operation *work, size_t index, member *described, range_edge *edges) {
    described->uses_addresses = work->epoch != NULL;
    described->reachable = operation_is_reachable(work);
    for (const range_use *use = work->uses.items; use < work->uses.items + work->uses.count; use++) {
        if (use->range.size == 0) {
            continue;
        }
        range_edge edge = {range_extent(use->range), (uint16_t)index, use->access & TWQ_ACCESS_WRITE, true};
        alias_uses_add(&described->used, buffer_root(use->range.buffer));
        if (edge.writes) {
            alias_uses_add(&described->written, buffer_root(use->range.buffer));
        }
        *edges++ = edge;
        edge.at.start = edge.at.end;
        edge.begins = false;
        *edges++ = edge;
    }
    return edges;
}

/* At one place ends come first, since ranges that only adjoin do not conflict. */
static int compare_edges(const void *first, const void *second) {
    const range_edge *a = first;
    const range_edge *b = second;
    int order = extents_compare_starts(&a->at, &b->at);
    return order ? order : a->begins - b->begins;
}

static void pass_edge(const range_edge *edge, member *members, open_ranges *readers, open_ranges *writers) {
    open_ranges *own = edge->writes ? writers : readers;
    if (edge->begins) {
        set_join(&members[edge->member].met, &writers->members);
        if (edge->writes) {
            set_join(&members[edge->member].met, &readers->members);
        }
        own->counts[edge->member]++;
        set_add(&own->members, edge->member);
    } else if (--own->counts[edge->member] == 0) {
        own->members.words[edge->member / 64] &= ~(UINT64_C(1) << edge->member % 64);
    }
}

const hazards *hazards_find(const operation *const *members, size_t count, arena *memory) {
    size_t use_count = 0;
    for (size_t i = 0; i < count; i++) {
        use_count += members[i]->uses.count;
    }
    hazards *found = ARENA_NEW(memory, hazards, 1);
    member *described = ARENA_NEW(memory, member, count);
    open_ranges readers = {.counts = ARENA_NEW(memory, size_t, count)};
    open_ranges writers = {.counts = ARENA_NEW(memory, size_t, count)};
    range_edge *edges = ARENA_NEW(memory, range_edge, 2 * use_count);
    if (!found || !described || !readers.counts || !writers.counts || !edges) {
        return NULL;
    }
    range_edge *end = edges;
    for (size_t i = 0; i < count; i++) {
        end = describe(members[i], i, &described[i], end);
    }
    qsort(edges, end - edges, sizeof *edges, compare_edges);
    for (const range_edge *edge = edges; edge < end; edge++) {
        pass_edge(edge, described, &readers, &writers);
    }
    found->members = described;
    return found;
}

bool hazards_between(const hazards *found, size_t first, size_t second) {
    const member *a = &found->members[first];
    const member *b = &found->members[second];
    return set_has(&a->met, second) || set_has(&b->met, first) ||
           (a->reachable && b->reachable && (a->uses_addresses || b->uses_addresses)) ||
           may_meet(&a->written, &b->used) || may_meet(&a->used, &b->written);
}
