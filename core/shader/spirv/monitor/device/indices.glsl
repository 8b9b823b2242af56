// Checks of accesses of which only the indices are checked.

void monitor_indices(const uint site, const bool in_range, const uvec4 indices) {
    if (!in_range) {
        report(site, FAULT_RANGE, indices, uvec2(0));
    }
}

// A report inside a loop keeps a driver from unrolling it, and the loop's arrays then leave the registers. So in a
// loop that is to be unrolled, an invocation only notes its first site with a fault, and reports that at its end.
uint stray_site;
uint stray_count;
uvec4 stray_indices;

void begin_indices() {
    stray_site = 0;
    stray_count = 0;
    stray_indices = uvec4(0);
}

void monitor_unrolled_indices(const uint site, const bool in_range, const uvec4 indices) {
    bool is_first = all(bvec2(!in_range, stray_count == 0));
    stray_site = mix(stray_site, site, is_first);
    stray_indices = mix(stray_indices, indices, bvec4(is_first));
    stray_count += uint(all(bvec2(!in_range, stray_site == site)));
}

void end_indices() {
    [[dont_unroll]] for (uint left = min(stray_count, MOST_COUNTED + 1); left > 0; left--) {
        report(stray_site, FAULT_RANGE, stray_indices, uvec2(0));
    }
}
