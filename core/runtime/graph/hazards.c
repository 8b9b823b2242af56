/* The starts and ends of all ranges are sorted, and one sweep over them finds the commands whose ranges
 * overlap. So the time depends on the total number of ranges, and hardly on how they are spread over the
 * commands or how they interleave. */
#include "runtime/graph/hazards.h"

/* The buffers of a command that may share memory with other buffers in a way that extents do not show
 * (twq_buffer.may_alias). It is enough to know whether there are none, one or several. */
typedef struct alias_uses {
    const memory_extent *one; /* the extent of one such buffer, or NULL if there is none */
    bool several;
} alias_uses;

typedef struct member {
    /* The members whose conflicting ranges the sweep was inside when it reached the start of one of this
     * member's. If two members conflict, at least one of them has the other in this set. */
    member_set conflicts;
    alias_uses written;
    alias_uses used;     /* read or written */
    bool uses_addresses; /* it may access any addressable buffer */
    bool reachable;      /* see operation_is_reachable */
} member;

struct hazards {
    member *members;
};

/* The start or the end of a range. Its position is `at.start` in either case. */
typedef struct range_edge {
    memory_extent at;
    uint16_t member;
    bool writes;
    bool begins;
} range_edge;

/* The members whose ranges contain the sweep's current position. There is one of these for
 * reads and one for writes. */
typedef struct open_ranges {
    member_set members;
    size_t *counts; /* how many such ranges each member has, since a member's own ranges may overlap */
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

/* If both commands use just one and the same such buffer, the sweep has compared their offsets. Between two
 * different such buffers, any bytes may be the same. */
static bool may_alias_each_other(const alias_uses *a, const alias_uses *b) {
    return a->one && b->one && (a->several || b->several || extents_compare_starts(a->one, b->one) != 0);
}

/* Fills in a member, writes the two edges of each of its ranges to `edges`, and returns
 * the end of what it wrote. */
static range_edge *describe_member(const operation *work, size_t index, member *described,
                                   range_edge *edges) {
    described->uses_addresses = work->epoch != NULL;
    described->reachable = operation_is_reachable(work);
    for (const range_use *use = work->uses.items; use < work->uses.items + work->uses.count; use++) {
        if (use->range.size == 0) {
            continue;
        }
        range_edge edge = {
            .at = range_extent(use->range),
            .member = (uint16_t)index,
            .writes = use->access & TWQ_ACCESS_WRITE,
            .begins = true,
        };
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

/* At the same position, ends sort before starts, because ranges that only touch do not conflict. */
static int compare_edges(const void *first, const void *second) {
    const range_edge *a = first;
    const range_edge *b = second;
    int order = extents_compare_starts(&a->at, &b->at);
    return order ? order : a->begins - b->begins;
}

/* Moves the sweep past one edge. A range that begins conflicts with every open write and, if it
 * writes, with every open read. */
static void pass_edge(const range_edge *edge, member *members, open_ranges *readers, open_ranges *writers) {
    open_ranges *own = edge->writes ? writers : readers;
    if (edge->begins) {
        set_add_all(&members[edge->member].conflicts, &writers->members);
        if (edge->writes) {
            set_add_all(&members[edge->member].conflicts, &readers->members);
        }
        own->counts[edge->member]++;
        set_add(&own->members, edge->member);
    } else if (--own->counts[edge->member] == 0) {
        set_remove(&own->members, edge->member);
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
        end = describe_member(members[i], i, &described[i], end);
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
    bool by_range = set_has(&a->conflicts, second) || set_has(&b->conflicts, first);
    bool by_address = a->reachable && b->reachable && (a->uses_addresses || b->uses_addresses);
    return by_range || by_address || may_alias_each_other(&a->written, &b->used) ||
           may_alias_each_other(&a->used, &b->written);
}
