// Checks of accesses to the texels of images and texel buffers: that they lie inside, and that what they read has
// been written. protocol.h says how the words are packed.

void monitor_texel(const uint site, const bool is_inside, const uvec4 texel, const uint width,
                   const uint height_and_depth, const bool has_level, const uint level_count, const uint mode,
                   const uint first_slot) {
    if (!is_inside) {
        report(site, FAULT_RANGE, texel, mix(uvec2(level_count, 0), uvec2(width, height_and_depth), bvec2(has_level)));
        return;
    }
    uint slot = first_slot + (texel.w >> TEXEL_INDEX_SHIFT);
    uint entry = TABLE_AT + TABLE_WORDS + min(slot, SLOT_COUNT - 1) * ENTRY_WORDS;
    uint size = table[entry + ENTRY_BYTES];
    uint height = height_and_depth & ((1U << TEXEL_DEPTH_SHIFT) - 1);
    if (reads_unwritten(entry, mode, ((texel.z * height + texel.y) * width + texel.x) * size, size, size)) {
        report(site, FAULT_UNWRITTEN, texel, uvec2(0));
    }
}
