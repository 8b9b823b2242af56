// Checks of accesses to the texels of images and texel buffers. protocol.h says how the words are packed.

void monitor_texel(const uint site, const bool is_inside, const uvec4 texel, const uint width,
                   const uint height_and_depth, const bool has_level, const uint level_count) {
    if (!is_inside) {
        report(site, FAULT_RANGE, texel, mix(uvec2(level_count, 0), uvec2(width, height_and_depth), bvec2(has_level)));
    }
}
