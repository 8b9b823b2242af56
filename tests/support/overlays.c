#include "support/overlays.h"

#include <stdlib.h>
#include <twinq_cuda.h>
#include <twinq_vulkan.h>

#include "support/kernels.h"

enum { CELL_BYTES = 256, COMMANDS = 40, GRAPHS = 6 };

/* A range, and where it lies in the model. */
typedef struct placed_range {
    twq_range range;
    uint64_t start;
} placed_range;

typedef struct modelled_command {
    placed_range to;
    placed_range from;  /* empty for a fill */
    uint64_t ancestors; /* a bit for each command that it must follow */
} modelled_command;

static placed_range random_range(const overlay *overlays, size_t count, uint64_t size, uint64_t *seed) {
    const overlay *chosen = &overlays[random_below(seed, count)];
    uint64_t room = twq_whole(chosen->buffer).size - size;
    uint64_t offset = random_below(seed, room / CELL_BYTES + 1) * CELL_BYTES;
    return (placed_range){twq_part(chosen->buffer, offset, size), chosen->start + offset};
}

static bool overlap(placed_range a, placed_range b) {
    return a.range.size > 0 && b.range.size > 0 && a.start < b.start + b.range.size &&
           b.start < a.start + a.range.size;
}

/* Returns how many commands the last one depends on directly, and sets its ancestors. */
static size_t count_dependencies(modelled_command *commands, size_t last) {
    modelled_command *next = &commands[last];
    size_t count = 0;
    for (size_t i = last; i-- > 0;) {
        const modelled_command *earlier = &commands[i];
        if (!(next->ancestors >> i & 1) &&
            (overlap(next->to, earlier->to) || overlap(next->to, earlier->from) ||
             overlap(next->from, earlier->to))) {
            next->ancestors |= earlier->ancestors | UINT64_C(1) << i;
            count++;
        }
    }
    return count;
}

/* Records a fill, a copy or a launch, and carries it out on the model. */
static void record_command(twq_queue *recorder, twq_kernel *mix, modelled_command *next, uint32_t *model,
                           uint64_t *seed) {
    uint32_t *to = model + next->to.start / 4;
    const uint32_t *from = model + next->from.start / 4;
    mix_params params = {3, (uint32_t)random_next(seed)};
    size_t words = next->to.range.size / 4;
    enum { FILL, COPY, MIX, KINDS } kind = random_below(seed, KINDS);
    if (overlap(next->to, next->from)) {
        FAILS(twq_copy(recorder, next->to.range, next->from.range), TWQ_ERROR_INVALID, "overlap");
        kind = FILL;
    }
    if (kind == FILL) {
        next->from.range.size = 0;
        OK(twq_fill(recorder, next->to.range, &params.addend, sizeof params.addend));
        for (size_t i = 0; i < words; i++) {
            to[i] = params.addend;
        }
    } else if (kind == COPY) {
        OK(twq_copy(recorder, next->to.range, next->from.range));
        memcpy(to, from, next->to.range.size);
    } else {
        OK(launch_mix(recorder, mix, next->to.range, next->from.range, params));
        for (size_t i = 0; i < words; i++) {
            to[i] = to[i] * params.factor + from[i] + params.addend;
        }
    }
}

static void check_contents(fixture *f, const overlay *each, const uint32_t *model) {
    uint64_t size = twq_whole(each->buffer).size;
    void *got = malloc(size);
    OK(twq_read(f->queue, got, each->buffer, 0, size));
    cr_assert_eq(memcmp(got, model + each->start / 4, size), 0, "the buffer at %lu differs", each->start);
    free(got);
}

void check_overlays(fixture *f, const overlay *overlays, size_t count) {
    uint64_t seed = 11;
    uint64_t end = 0;
    uint64_t smallest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = twq_whole(overlays[i].buffer).size;
        end = overlays[i].start + size > end ? overlays[i].start + size : end;
        smallest = size < smallest ? size : smallest;
        OK(twq_fill(f->queue, twq_whole(overlays[i].buffer), "", 1));
    }
    uint32_t *model = calloc(1, end);
    twq_kernel *mix = make_mix(f);
    for (int round = 0; round < GRAPHS; round++) {
        modelled_command commands[COMMANDS] = {0};
        size_t dependencies = 0;
        twq_graph *graph = NULL;
        twq_queue *recorder = NULL;
        OK(twq_graph_create(f->device, NULL, &graph, &recorder));
        for (size_t i = 0; i < COMMANDS; i++) {
            uint64_t size = (1 + random_below(&seed, smallest / CELL_BYTES / 2)) * CELL_BYTES;
            commands[i].to = random_range(overlays, count, size, &seed);
            commands[i].from = random_range(overlays, count, size, &seed);
            record_command(recorder, mix, &commands[i], model, &seed);
            dependencies += count_dependencies(commands, i);
        }
        cr_assert_eq(seal_graph(graph).dependency_count, dependencies);
        OK(twq_replay(f->queue, graph));
        twq_graph_destroy(graph);
        check_contents(f, &overlays[round % count], model);
    }
    free(model);
}

void close_overlays(fixture *f, const overlay *overlays, size_t count) {
    for (size_t i = 0; i < count; i++) {
        twq_buffer_destroy(overlays[i].buffer);
    }
    OK(twq_queue_finish(f->queue));
}

char *vendor_handle(const fixture *f, twq_buffer *buffer) {
    if (f->info.backend == TWQ_BACKEND_CUDA) {
        void *pointer = NULL;
        OK(twq_cuda_get_pointer(buffer, &pointer));
        return pointer;
    }
    VkBuffer handle = VK_NULL_HANDLE;
    OK(twq_vulkan_get_buffer(buffer, &handle));
    return (char *)handle;
}

twq_status wrap_handle(const fixture *f, char *handle, uint64_t size, twq_buffer **buffer) {
    if (f->info.backend == TWQ_BACKEND_CUDA) {
        return twq_cuda_wrap_pointer(f->device, handle, size, buffer);
    }
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                               VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    return twq_vulkan_wrap_buffer(f->device, (VkBuffer)handle, size, usage, buffer);
}

/* While twinq knows the buffer, wrapping one byte more than it holds is refused with a message that gives its
 * label. This never touches the memory, so it is safe once that has been freed. */
bool is_allocated(const fixture *f, char *handle, const char *label, uint64_t size) {
    twq_buffer *probe = NULL;
    twq_status status = wrap_handle(f, handle, size + 1, &probe);
    twq_buffer_destroy(probe);
    return status == TWQ_ERROR_INVALID && strstr(twq_last_error(), label);
}

twq_buffer *wrap_host_memory(const fixture *f, void *memory, uint64_t size) {
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size, .host_memory = memory), &buffer));
    return buffer;
}

twq_kernel *make_indirect_store(fixture *f) {
    static const char source[] = "#version 450\n"
                                 "#extension GL_EXT_buffer_reference : require\n"
                                 "layout(local_size_x = 1) in;\n"
                                 "layout(buffer_reference) buffer Word { uint value; };\n"
                                 "layout(binding = 0) readonly buffer Table { Word words[]; };\n"
                                 "layout(push_constant) uniform Params { uint index; };\n"
                                 "void main() { Word word = words[index]; word.value = 7; }\n";
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = source, .label = "indirect store"));
}

void launch_indirect_store(twq_queue *queue, twq_kernel *store, twq_buffer *table, uint32_t index) {
    twq_range binding = twq_whole(table);
    OK(twq_launch(queue, store, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &binding, .binding_count = 1, .params = &index,
                           .params_size = sizeof index)));
}

twq_graph_info seal_graph(twq_graph *graph) {
    twq_graph_info info = {.struct_size = sizeof info};
    OK(twq_graph_seal(graph));
    OK(twq_graph_get_info(graph, &info));
    return info;
}
