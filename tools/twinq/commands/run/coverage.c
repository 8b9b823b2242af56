#include "commands/run/coverage.h"

#include "commands/run/compare.h"
#include "commands/run/images.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    LEAST_MISSED = 32,   /* fewer untouched elements may be padding */
    MOST_COMPONENTS = 4, /* of a pixel */
    SLACK_DIVISOR = 8,   /* one written element in so many may happen to keep its value */
};

/* The grid, in invocations. */
typedef struct grid {
    twq_size3 groups;
    twq_size3 workgroup;
    uint64_t columns;
    uint64_t rows; /* of all its layers */
    uint64_t invocations;
} grid;

/* What the launch did to a buffer, in elements. */
typedef struct change {
    uint64_t elements;
    uint64_t count; /* how many of them changed */
    uint64_t end;   /* one more than the index of the last that did */
} change;

static uint64_t element_count(const buffer_argument *buffer) {
    return buffer->size / twq_type_size(comparable_type(buffer->type, buffer->size));
}

static change find_change(buffer_argument *buffer, const char *contents) {
    static const char zeros[sizeof(uint64_t)];
    const char *initial = buffer_initial_data(buffer);
    size_t size = twq_type_size(comparable_type(buffer->type, buffer->size));
    change found = {.elements = element_count(buffer)};
    for (size_t i = 0; buffer->is_written && i < found.elements; i++) {
        if (memcmp(contents + i * size, initial ? initial + i * size : zeros, size) != 0) {
            found.count++;
            found.end = i + 1;
        }
    }
    return found;
}

static bool is_little(uint64_t part, uint64_t elements) {
    return part < divide_up(elements, 2) && elements - part >= LEAST_MISSED;
}

static bool is_nearly(uint64_t count, uint64_t whole) {
    return count <= whole && count >= whole - whole / SLACK_DIVISOR;
}

/* Whether a param holds this number, and so may be what stopped the kernel there. */
static bool is_a_param(const arguments *a, uint64_t number) {
    for (size_t i = 0; i < a->info->param_count; i++) {
        twq_type type = a->param_types[i];
        if (type && !type_is_real(type) &&
            element_bits(type, a->params + a->param_infos[i].offset, 0) == number) {
            return true;
        }
    }
    return false;
}

/* Whether the user has fitted the grid to one of the buffers, as to the indices of a scatter. */
static bool fits_a_buffer(const arguments *a, const grid *launched) {
    for (const buffer_argument *buffer = a->buffers; buffer < a->buffers + a->buffer_count; buffer++) {
        uint64_t elements = buffer->is_image ? texel_count(buffer->extent) : element_count(buffer);
        if (elements <= launched->invocations && elements > launched->invocations / 2) {
            return true;
        }
    }
    return false;
}

/* A grid of one row changes the start of the buffer. Returns the flag for all of it, or "" if the change does
 * not look like that. */
static short_text cover_line(const grid *launched, change changed) {
    uint64_t invocations = launched->invocations;
    bool has_whole_rows = changed.elements % changed.end == 0 && changed.end > invocations / 2;
    bool has_several_each = changed.end % invocations == 0;
    uint64_t covered = invocations > 1 && (has_whole_rows || has_several_each) ? changed.end : invocations;
    if (!is_nearly(changed.end, covered) || !is_little(covered, changed.elements)) {
        return (short_text){""};
    }
    double groups = ceil((double)changed.elements * launched->groups.x / (double)covered);
    return format_short("--groups %.0f", groups);
}

static short_text cover_image(const grid *launched, uint64_t width, uint64_t height) {
    return format_short("--groups %" PRIu64 ",%" PRIu64, divide_up(width, launched->workgroup.x),
                        divide_up(height, launched->workgroup.y));
}

/* A grid of several rows changes a corner of an image, and the end of its last row tells how wide that is. */
static short_text cover_plane(const grid *launched, change changed) {
    bool is_flat = launched->groups.z == 1 && launched->workgroup.z == 1;
    for (uint64_t components = 1; is_flat && components <= MOST_COMPONENTS; components++) {
        uint64_t row = launched->columns * components;
        uint64_t pitch = changed.end > row ? (changed.end - row) / (launched->rows - 1) : 0;
        if (pitch >= row && changed.end == pitch * (launched->rows - 1) + row &&
            changed.elements % pitch == 0 && pitch % components == 0 &&
            changed.count <= row * launched->rows && is_little(row * launched->rows, changed.elements)) {
            return cover_image(launched, pitch / components, changed.elements / pitch);
        }
    }
    /* The grid may be wider than the image. */
    uint64_t width = changed.end / launched->rows;
    if (is_flat && changed.end % launched->rows == 0 && changed.elements % width == 0 &&
        divide_up(width, launched->workgroup.x) == launched->groups.x &&
        is_little(changed.end, changed.elements)) {
        return cover_image(launched, width, changed.elements / width);
    }
    if (!is_nearly(changed.count, launched->invocations) ||
        !is_little(launched->invocations, changed.elements)) {
        return (short_text){""};
    }
    uint64_t per_group = (uint64_t)launched->workgroup.x * launched->workgroup.y * launched->workgroup.z;
    return format_short("--groups with %" PRIu64 " workgroups in all",
                        divide_up(changed.elements, per_group));
}

/* A launch on zeros may change nothing, which leaves only the sizes to go by. */
static void warn_of_no_change(const arguments *a, const grid *launched, const buffer_argument *buffer) {
    uint64_t elements = element_count(buffer);
    complain("warning: %s changed nothing, and without --groups it has %s for the %" PRIu64
             " elements of %s; --groups %" PRIu64 " would have one for each",
             spec_name(a->spec), count_text(launched->invocations, "invocation").text, elements,
             buffer->label, divide_up(elements, launched->invocations));
}

static void check_changes(const arguments *a, const grid *launched, const change *changes) {
    for (size_t i = 0; i < a->buffer_count; i++) {
        if (changes[i].count / MOST_COMPONENTS > launched->invocations &&
            !is_little(changes[i].count, changes[i].elements)) {
            return; /* the kernel loops over this buffer, and the others may be larger than it needs */
        }
    }
    for (size_t i = 0; i < a->buffer_count; i++) {
        change changed = changes[i];
        if (changed.count == 0 || (launched->rows == 1 && is_a_param(a, changed.end))) {
            continue;
        }
        short_text flag =
            launched->rows == 1 ? cover_line(launched, changed) : cover_plane(launched, changed);
        if (flag.text[0]) {
            complain("warning: %s: a grid of %s changed only %" PRIu64 " of the %" PRIu64
                     " elements of %s; %s would cover them all",
                     spec_name(a->spec), size3_text(launched->groups).text, changed.count, changed.elements,
                     a->buffers[i].label, flag.text);
            return;
        }
    }
}

/* The first written buffer that has far more elements than the grid has invocations, or NULL. */
static const buffer_argument *find_large_result(const arguments *a, const grid *launched) {
    for (const buffer_argument *buffer = a->buffers; buffer < a->buffers + a->buffer_count; buffer++) {
        if (buffer->is_written && is_little(launched->invocations, element_count(buffer))) {
            return buffer;
        }
    }
    return NULL;
}

/* Whether the launch changed some texels, and all of them lie in the corner that has the grid's size. */
static bool changed_only_corner(buffer_argument *image, const char *contents, twq_size3 corner) {
    static const char zeros[MOST_COMPONENTS * sizeof(uint32_t)];
    const char *initial = buffer_initial_data(image);
    size_t size = twq_format_size(image->format.id);
    bool has_changed = false;
    for (size_t i = 0; i < texel_count(image->extent); i++) {
        if (memcmp(contents + i * size, initial ? initial + i * size : zeros, size) != 0) {
            twq_size3 at = texel_position(image->extent, i);
            if (at.x >= corner.x || at.y >= corner.y || at.z >= corner.z) {
                return false;
            }
            has_changed = true;
        }
    }
    return has_changed;
}

static void check_image(const arguments *a, const grid *launched, size_t index, const char *contents) {
    buffer_argument *image = &a->buffers[index];
    twq_size3 groups = launched->groups;
    twq_size3 size = launched->workgroup;
    twq_size3 corner = twq_groups((uint32_t)min_u64((uint64_t)groups.x * size.x, image->extent.x),
                                  (uint32_t)min_u64((uint64_t)groups.y * size.y, image->extent.y),
                                  (uint32_t)min_u64((uint64_t)groups.z * size.z, image->extent.z));
    if (texel_count(corner) < texel_count(image->extent) && changed_only_corner(image, contents, corner)) {
        twq_size3 needed = image_grid(a, image);
        complain("warning: %s: a grid of %s changed only a corner of %s in %s, which is %s; --groups %" PRIu32
                 ",%" PRIu32 "%s would cover it all",
                 spec_name(a->spec), size3_text(groups).text, size3_text(corner).text, image->label,
                 size3_text(image->extent).text, needed.x, needed.y,
                 needed.z > 1 ? format_short(",%" PRIu32, needed.z).text : "");
    }
}

void coverage_check(const arguments *a, char *const *contents, bool is_grid_stated) {
    twq_size3 groups = a->spec->groups;
    twq_size3 size = a->info->workgroup_size;
    grid launched = {.groups = groups,
                     .workgroup = size,
                     .columns = (uint64_t)groups.x * size.x,
                     .rows = (uint64_t)groups.y * size.y * groups.z * size.z};
    launched.invocations = launched.columns * launched.rows;
    const buffer_argument *image = images_first_written(a);
    if (image) {
        size_t index = (size_t)(image - a->buffers);
        check_image(a, &launched, index, contents[index]);
        return;
    }
    const buffer_argument *large = find_large_result(a, &launched);
    if (!large || launched.invocations == 0 || (is_grid_stated && fits_a_buffer(a, &launched))) {
        return;
    }
    change *changes = allocate(a->buffer_count, sizeof *changes);
    bool has_changed = false;
    for (size_t i = 0; i < a->buffer_count; i++) {
        changes[i] = find_change(&a->buffers[i], contents[i]);
        has_changed |= changes[i].count > 0;
    }
    if (has_changed) {
        check_changes(a, &launched, changes);
    } else if (!is_grid_stated) {
        warn_of_no_change(a, &launched, large);
    }
    free(changes);
}
