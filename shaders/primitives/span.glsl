// Reducing a span of neighbouring elements, or of partial results, with a team of invocations.
//
// A span has edges of less than a run before and after its aligned runs. The team takes the runs in rounds, in which
// each member loads RUNS of them, a team's width apart. Where several teams share a span, they take rounds in turn.
//
//     | edge | 0 1 2 3 0 1 2 3 | 0 1 2 3 0 1 2 3 | 0 1 2 | edge |     the member that loads each run
//              round 0           round 1           round 2

const bool IS_DOT = SECOND_BYTES != 0;
const uint RUN_BYTES = 16;

struct Team {
    uint member, width; // this invocation's place in the team, and the team's size
    uint piece, pieces; // the team's place among those that share the span, and their number
};

Value term(uvec2 element, uvec2 factor, Index index) {
    Value value = to_value(element);
    if (IS_DOT) {
        value = multiply(value, to_value(factor));
    }
    return trim(Value(value.xy, to_words(index)));
}

// The runs are aligned in the first array, but need not be in the second.
uvec4 load_factors(Address address) {
    if ((params.second_start.x - params.in_start.x) % RUN_BYTES == 0) {
        return load(SECOND, address, RUN_BYTES);
    }
    uvec4 run = uvec4(0);
    [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
        set_element(run, position, IN_BYTES, load(SECOND, address + position * IN_BYTES, IN_BYTES).xy);
    }
    return run;
}

// Reduces this invocation's runs of one round, which start at element `first`. Unless the round is whole, they are
// only those among its first `count`.
Value reduce_round(Index first, bool is_whole, uint count, uint width, Index origin) {
    uvec4 runs[RUNS], factors[RUNS];
    [[unroll]] for (uint run = 0; run < RUNS; run++) {
        runs[run] = factors[run] = uvec4(0);
        uint distance = run * width * RUN_BYTES;
        if (is_whole || run == 0 || run * width < count) {
            runs[run] = load(IN, locate(params.in_start, first, IN_BYTES) + distance, RUN_BYTES);
            if (IS_DOT) {
                factors[run] = load_factors(locate(params.second_start, first, IN_BYTES) + distance);
            }
        }
    }
    // Indices count from `first` until the end, so that they need only 32 bits. A sum of zeros does no harm.
    Value value = neutral_value();
    [[unroll]] for (uint run = 0; run < RUNS; run++) {
        Value of_run;
        [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
            Value next = term(element_of(runs[run], position, IN_BYTES), element_of(factors[run], position, IN_BYTES),
                              run * width * RUN_ELEMENTS + position);
            of_run = position == 0 ? next : append(of_run, next);
        }
        if (run == 0) {
            value = of_run;
        } else if (!HAS_KEY || is_whole || run * width < count) {
            value = append(value, of_run);
        }
    }
    return trim(Value(value.xy, to_words(first - origin + value.z)));
}

// Reduces this invocation's share of the elements from `begin` to just before `end`. Indices count from `origin`.
Value reduce_span(Index begin, Index end, Index origin, Team team) {
    uint misalignment = uint(locate(params.in_start, begin, IN_BYTES)) % RUN_BYTES / IN_BYTES;
    uint before = uint(min(end - begin, Index((RUN_ELEMENTS - misalignment) % RUN_ELEMENTS)));
    Index runs = (end - begin - before) / RUN_ELEMENTS;
    uint edges = team.piece == 0 ? before + uint(end - begin - before) % RUN_ELEMENTS : 0;

    Value value = neutral_value();
    uint round_runs = team.width * RUNS;
    Index run = Index(team.piece) * round_runs + team.member;
    [[dont_unroll]] for (; run + (RUNS - 1) * team.width < runs; run += Index(team.pieces) * round_runs) {
        value = append(value, reduce_round(begin + before + run * RUN_ELEMENTS, true, 0, team.width, origin));
    }
    if (run < runs) {
        Index first = begin + before + run * RUN_ELEMENTS;
        value = append(value, reduce_round(first, false, uint(runs - run), team.width, origin));
    }
    [[dont_unroll]] for (uint edge = team.member; edge < edges; edge += team.width) {
        Index index = (edge < before ? begin : end - edges) + edge;
        uvec2 element = load(IN, locate(params.in_start, index, IN_BYTES), IN_BYTES).xy;
        uvec2 factor = IS_DOT ? load(SECOND, locate(params.second_start, index, IN_BYTES), IN_BYTES).xy : uvec2(0);
        value = combine(value, term(element, factor, index - origin));
    }
    return value;
}

Address locate_partial(Index partial) {
    return locate(params.scratch_start, partial, PRIMITIVE_PARTIAL_BYTES);
}

// Reduces this invocation's share of `count` partial results.
Value reduce_partials(Index first, uint count, Team team) {
    const uint IN_FLIGHT = 4;
    Value value = neutral_value();
    [[dont_unroll]] for (uint next = team.member; next < count; next += IN_FLIGHT * team.width) {
        Value partials[IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++) {
            partials[i] = neutral_value();
            if (next + i * team.width < count) {
                Address address = locate_partial(first + next + i * team.width);
                partials[i] = trim(load(SCRATCH, address, HAS_INDEX ? 16 : IS_WIDE ? 8 : 4));
            }
        }
        [[unroll]] for (uint i = 0; i < IN_FLIGHT; i++) {
            value = combine(value, partials[i]);
        }
    }
    return value;
}

void store_partial(Index partial, Value value) {
    store(SCRATCH, locate_partial(partial), PRIMITIVE_PARTIAL_BYTES, value);
}

void store_result(Index segment, Value value, bool is_empty) {
    uvec2 bits = is_empty ? params.identity : to_result(value);
    store(OUT, locate(params.out_start, segment, RESULT_BYTES), RESULT_BYTES, uvec4(bits, 0, 0));
}
