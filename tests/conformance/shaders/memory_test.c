/* Tests layouts, bindings, addresses, shared memory and checked devices. */
#include <stdio.h>

#include "conformance/shaders/table.h"

EMBEDDED_TEXT(addresses_text);
EMBEDDED_TEXT(bindings_text);
EMBEDDED_TEXT(pointers_text);
EMBEDDED_TEXT(shared_stride_text);
EMBEDDED_TEXT(stores_text);

#define SMALL_TYPES                                                                        \
    (TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16 | TWQ_FEATURE_INT8 | TWQ_FEATURE_INT16 | \
     TWQ_FEATURE_FLOAT16)

/* In these buffers each float holds its own index, so a load tells where it came from. */
static float numbered[256];

static void number_floats(void) {
    for (size_t i = 0; i < COUNT(numbered); i++) {
        numbered[i] = (float)i;
    }
}

static const char *const layouts =
    "struct Item { float single; vec3 triple; float list[2]; };"
    "struct Four { float x, y, z, w; };\n"
    "#define MEMBERS { float lead; vec2 pair; Item items[2]; mat3x2 columns;"
    " layout(row_major) mat3x2 by_rows[2]; bool flags[2]; }\n"
    "layout(binding = 2, std430) readonly buffer A MEMBERS tight;"
    "layout(binding = 3, std140) uniform B MEMBERS wide;"
    "layout(binding = 4) readonly buffer C { Four fours[]; };"
    "layout(binding = 4) readonly buffer D { layout(offset = 40) float placed; float grid[][3]; };"
    "layout(binding = 4) readonly buffer E { bool truths[]; };"
    "layout(push_constant) uniform P { float first; vec4 table[3]; layout(row_major) mat2 spin; };"
    "float sum(Four four) { return four.x + four.y + four.z + four.w; }"
    "float last(Item item) { return item.list[1]; }";

static void layout_rows(rows *r) {
    double i = (double)(r->invocation % 2);
    double j = (double)(r->invocation % 3);
    double k = (double)(r->invocation / 6 % 2);
    real_row(r, "tight.pair[i]", 2 + i, 0);
    real_row(r, "tight.items[i].triple[j]", 4 + 12 * i + 4 + j, 0);
    real_row(r, "tight.items[i].list[k]", 4 + 12 * i + 7 + k, 0);
    real_row(r, "last(tight.items[i])", 4 + 12 * i + 8, 0);
    real_row(r, "tight.columns[j][i]", 28 + 2 * j + i, 0);
    real_row(r, "tight.by_rows[k][j][i]", 36 + 8 * k + j + 4 * i, 0);
    real_row(r, "(tight.by_rows[k] * vec3(0, 0, 1)).y", 36 + 8 * k + 2 + 4, 0);
    real_row(r, "dot(tight.by_rows[1][j], vec2(1, 100))", 44 + j + 100 * (48 + j), 0);
    real_row(r, "wide.items[i].list[k]", 4 + 16 * i + 8 + 4 * k, 0);
    real_row(r, "last(wide.items[i])", 4 + 16 * i + 12, 0);
    real_row(r, "wide.columns[j][i]", 36 + 4 * j + i, 0);
    real_row(r, "transpose(wide.by_rows[k])[i][j]", 48 + 8 * k + j + 4 * i, 0);
    real_row(r, "sum(fours[id % 50])", 16 * (double)(r->invocation % 50) + 6, 0);
    real_row(r, "placed + grid[id % 50][j]", 10 + 11 + 3 * (double)(r->invocation % 50) + j, 0);
    row(r, "grid.length()", (COUNT(numbered) - 11) / 3);
    row(r, "truths[j] && tight.flags[i] && wide.flags[k]", j != 0);
    real_row(r, "table[j][id % 4]", 4 + 4 * j + (double)(r->invocation % 4), 0);
    real_row(r, "spin[i][k]", 16 + i + 2 * k, 0);
}

static void run_layouts(probe *t) {
    table_run(t, &(table){.shader = {"layouts", .glsl = layouts},
                          .setup = "uint i = id % 2, j = id % 3, k = id / 6 % 2;",
                          .list = layout_rows,
                          .buffers = {HOST(numbered), HOST(numbered), HOST(numbered)},
                          .params = {numbered, 20 * sizeof(float)}});
}

static void wide_rows(rows *r) {
    double i = (double)(r->invocation % 8);
    real_row(r, "four.x + four.y + four.z + four.w + table[id % 8]", 16 * i + 6 + i, 0);
}

/* Four floats load as one, and params that are indexed at run time stay where they are. */
static void run_wide_loads(probe *t) {
    table_run(t, &(table){.shader = {"wide loads",
                                     "struct Four { float x, y, z, w; };"
                                     "layout(binding = 2) readonly buffer C { Four fours[]; };"
                                     "layout(push_constant) uniform P { float table[8]; };",
                                     .ptx_has = ".v4.", .ptx_lacks = ".local"},
                          .setup = "Four four = fours[id % 8];",
                          .list = wide_rows,
                          .buffers = {HOST(numbered)},
                          .params = {numbered, 8 * sizeof(float)}});
}

static const char *const small_layouts =
    "#extension GL_EXT_scalar_block_layout : require\n"
    "#extension GL_EXT_shader_8bit_storage : require\n"
    "#extension GL_EXT_shader_16bit_storage : require\n"
    "struct Mixed { ivec2 pair; uvec4 quad; };"
    "struct Block { uint16_t scale; int8_t values[3]; };"
    "layout(binding = 2, scalar) readonly buffer A { uint lead; Mixed mixed[]; };"
    "layout(binding = 2, scalar) readonly buffer B { uvec3 triples[]; };"
    "layout(binding = 2, scalar) readonly buffer C { Block blocks[]; };"
    "layout(binding = 2, scalar) readonly buffer D { uint8_t odd; u8vec4 bytes[]; };"
    "layout(binding = 2, scalar) readonly buffer E { int16_t even; i16vec2 shorts[]; };";

/* Byte i of the buffer holds i, so this is what lies at an offset. */
static uint64_t bytes_at(size_t offset, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value |= (uint64_t)(offset + i) << 8 * i;
    }
    return value;
}

static void small_layout_rows(rows *r) {
    size_t i = r->invocation % 10, j = r->invocation % 3;
    row(r, "mixed[i].pair.y", bytes_at(4 + 24 * i + 4, 4));
    row(r, "(mixed[i].quad + 1).w", bytes_at(4 + 24 * i + 20, 4) + 1);
    row(r, "(triples[i] + 1)[j]", bytes_at(12 * i + 4 * j, 4) + 1);
    row(r, "blocks[4 * i].scale", bytes_at(24 * i, 2));
    row(r, "int(blocks[4 * i + 1].values[j])", sign_extend(bytes_at(24 * i + 8 + j, 1), 8));
    row(r, "uvec4(bytes[6 * i])[j]", bytes_at(1 + 24 * i + j, 1));
    row(r, "ivec2(shorts[6 * i]).y", sign_extend(bytes_at(2 + 24 * i + 2, 2), 16));
    row(r, "blocks.length()", 256 / 6);
}

static void run_small_layouts(probe *t) {
    uint8_t counted[256];
    for (size_t i = 0; i < sizeof counted; i++) {
        counted[i] = (uint8_t)i;
    }
    table_run(t, &(table){.shader = {"scalar layout", small_layouts,
                                     .needs = TWQ_FEATURE_SCALAR_LAYOUT | TWQ_FEATURE_STORAGE8 |
                                              TWQ_FEATURE_STORAGE16},
                          .setup = "uint i = id % 10, j = id % 3;",
                          .list = small_layout_rows,
                          .buffers = {HOST(counted)}});
}

/* A word that the shader must not change. */
#define KEPT UINT32_MAX
#define F(value) float_bits(value)

static void run_stores(probe *t) {
    const uint32_t std430[] = {
        5, KEPT, 4, KEPT, 1, 2, 3, KEPT, F(1), F(6), F(2), F(5), F(3), F(4), 6, 7, 1, KEPT,
    };
    const uint32_t std140[] = {KEPT, KEPT, KEPT, KEPT, F(7), F(8), KEPT, KEPT, 6,    KEPT,
                               KEPT, KEPT, 7,    KEPT, KEPT, KEPT, 1,    KEPT, KEPT, KEPT};
    const uint32_t scalar[] = {KEPT, KEPT, KEPT, KEPT, KEPT,       KEPT,       KEPT,       8,          9,
                               10,   11,   12,   13,   0x01ffffff, 0xffff0302, 0xc0003c00, 0x1234ffff, KEPT};
    uint32_t got[3][20];
    memset(got, UINT8_MAX, sizeof got);
    if (probe_run(t, &(probe_shader){"stores", stores_text, .needs = TWQ_FEATURE_SCALAR_LAYOUT | SMALL_TYPES},
                  &(probe_launch){{1, 1, 1}, .buffers = {HOST(got[0]), HOST(got[1]), HOST(got[2])}})) {
        probe_expect_words(t, "std430", got[0], std430, sizeof std430);
        probe_expect_words(t, "std140", got[1], std140, sizeof std140);
        probe_expect_words(t, "scalar", got[2], scalar, sizeof scalar);
    }
}

static void launch_one_group(const probe *t, twq_kernel *kernel, const twq_range *bindings, size_t count,
                             probe_buffer params) {
    OK(twq_launch(t->f->queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = count,
                           .params = params.data, .params_size = params.size)));
}

static void expect_buffer(const probe *t, const char *what, twq_buffer *buffer, const uint32_t *expected,
                          size_t size) {
    uint32_t got[16];
    OK(twq_read(t->f->queue, got, buffer, 0, size));
    probe_expect_words(t, what, got, expected, size);
}

/* A multiple of every device's binding alignment. */
enum { STEP_BYTES = 256, STEP_WORDS = STEP_BYTES / sizeof(uint32_t) };

static void run_bindings(probe *t) {
    twq_kernel *kernel = probe_compile(t, &(probe_shader){"bindings", .glsl = bindings_text});
    if (!kernel) {
        return;
    }
    uint32_t words[4 * STEP_WORDS];
    for (uint32_t i = 0; i < COUNT(words); i++) {
        words[i] = i;
    }
    const uint32_t expected[] = {64195, 64197, 64195, 64197, 500, 500, 500, 500, 90104};
    twq_buffer *parts = make_buffer(t->f, words, sizeof words);
    twq_range results = twq_whole(make_buffer(t->f, NULL, sizeof expected));
    twq_range twice = twq_whole(make_buffer(t->f, words, sizeof words));
    const twq_range bindings[] = {
        results, {0},  {parts, STEP_BYTES, 8}, {parts, 2 * STEP_BYTES, 20}, {parts, 3 * STEP_BYTES, 40},
        twice,   twice};
    uint32_t chosen = 2;
    launch_one_group(t, kernel, bindings, COUNT(bindings), (probe_buffer)HOST(chosen));
    expect_buffer(t, "bindings", results.buffer, expected, sizeof expected);
}

static void run_addresses(probe *t) {
    twq_kernel *kernel = probe_compile(
        t, &(probe_shader){"addresses", addresses_text, .needs = TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64});
    if (!kernel) {
        return;
    }
    const uint32_t expected[] = {1, 16, 163, 163, 343, 1, 2, 3, 32};
    struct {
        uint64_t next;
        uint32_t values[2];
    } nodes[] = {{0, {1, 2}}, {0, {3, 4}}, {0, {5, 6}}};
    twq_buffer *list = make_buffer(t->f, NULL, sizeof nodes);
    twq_buffer *results = make_buffer(t->f, (uint32_t[COUNT(expected)]){0}, sizeof expected);
    uint64_t addresses[2];
    OK(twq_buffer_get_address(list, &addresses[0]));
    OK(twq_buffer_get_address(results, &addresses[1]));
    nodes[0].next = addresses[0] + 2 * sizeof nodes[0];
    nodes[2].next = addresses[0] + sizeof nodes[0];
    OK(twq_write(t->f->queue, list, 0, nodes, sizeof nodes));
    launch_one_group(t, kernel, NULL, 0, (probe_buffer)HOST(addresses));
    expect_buffer(t, "addresses", results, expected, sizeof expected);
}

static void run_pointers(probe *t) {
    uint32_t words[2][8] = {{1, 2, 3, 4, 5, 6, 7, 8}, {10, 20, 30, 40, 50, 60, 70, 80}};
    const uint32_t expected[2][8] = {{1, 2, 3, 4, 1, 6, 6, 8}, {10, 20, 30, 40, 50, 30, 70, 100}};
    /* The validation layer cannot follow these pointers, and reports false hazards. */
    if (probe_on_cuda(t) &&
        probe_run(t, &(probe_shader){"variable pointers", .assembly = pointers_text},
                  &(probe_launch){{1, 1, 1}, .buffers = {HOST(words[0]), HOST(words[1])}})) {
        probe_expect_words(t, "variable pointers", words, expected, sizeof words);
    }
}

static void run_shared_stride(probe *t) {
    uint32_t words[] = {0, 0};
    const uint32_t expected[] = {21, 1};
    const probe_shader shader = {"pointers in plain shared memory", .assembly = shared_stride_text,
                                 .needs = TWQ_FEATURE_ALIASED_SHARED_MEMORY, .is_optional = true};
    if (probe_run(t, &shader, &(probe_launch){{1, 1, 1}, .buffers = {HOST(words)}})) {
        /* NVIDIA's Vulkan driver does divide the distance by the pointer's stride. */
        probe_expect_words(t, shader.name, words, expected, probe_on_cuda(t) ? sizeof words : sizeof *words);
    }
}

static const char *const views =
    "#define VIEW(type, name) layout(binding = 2) buffer View##name { type name[]; };\n"
    "VIEW(uint, words) VIEW(float, floats) VIEW(uvec4, quads)"
    "uint replace(uint at, uint value) { uint old = words[at]; words[at] = value; return old; }";

/* gl_WorkGroupID.z is 0, but no compiler knows that. */
static void view_rows(rows *r) {
    uint64_t a = r->in.a, b = r->in.b;
    row(r, "(words[own] = 1, floats[same] = 2.0, words[own])", float_bits(2));
    row(r, "(floats[own] = 1.0, words[same] = 0x40400000, floats[own])", 3);
    row(r, "(words[own + 2] = 1, quads[same / 4] = uvec4(5, 6, in_a.x, 8), words[own + 2])", a);
    row(r, "words[own] + 3 * replace(same, in_b.x) + 7 * words[own]", 5 + 3 * 5 + 7 * b);
    row(r, "(quads[own / 4] = quads[same / 4].wzyx, words[own + 1] - words[own + 3])", a - b);
}

/* Variables on one binding see each other's stores, whatever their types. */
static void run_views(probe *t) {
    static uint32_t words[4 * TABLE_INVOCATIONS];
    table_run(t, &(table){.shader = {"views", .glsl = views},
                          .setup = "uint own = 4 * id, same = own + gl_WorkGroupID.z;",
                          .list = view_rows,
                          .buffers = {HOST(words)}});
}

static void nonuniform_rows(rows *r) {
    real_row(r, "parts[nonuniformEXT(id % 2)].items[id % 5]",
             (double)(r->invocation % 2 * 100 + r->invocation % 5), 0);
    row(r, "parts[nonuniformEXT(id % 2)].items.length()", r->invocation % 2 ? 8 : 16);
}

static void run_nonuniform(probe *t) {
    table_run(t, &(table){.shader = {"non-uniform indexing",
                                     "#extension GL_EXT_nonuniform_qualifier : require\n"
                                     "layout(binding = 2) buffer Part { float items[]; } parts[2];",
                                     .is_optional = true},
                          .list = nonuniform_rows,
                          .buffers = {{numbered, 16 * sizeof(float)}, {numbered + 100, 8 * sizeof(float)}}});
}

/* The operand of the invocation at the opposite end of the workgroup, which wrote what this one reads. */
static uint64_t mirrored(const rows *r) {
    size_t local = r->invocation % TABLE_WORKGROUP;
    return r->all[r->invocation - local + TABLE_WORKGROUP - 1 - local].a;
}

#define LOCALS "uint own = gl_LocalInvocationIndex, other = gl_WorkGroupSize.x - 1 - own;"

static void large_rows(rows *r) {
    row(r, "large[WORDS - 1 - other * (WORDS / 75)]", mirrored(r));
    row(r, "small[other].word + uint(small[other].flag)", ~mirrored(r) + (mirrored(r) & 1));
}

static void zeroed_rows(rows *r) {
    row(r, "dirt", 0);
    row(r, "zeroed[other * 13]", mirrored(r));
}

static void aliased_rows(rows *r) {
    row(r, "quads.items[other / 4][other % 4]", mirrored(r));
    real_row(r, "floats.late[0]", 1, 0);
}

/* Uses more than CUDA's static limit of 48 KiB, where the device has that much. */
static void run_large_shared(probe *t) {
    const char *glsl = "struct Item { bool flag; uint word; };"
                       "shared Item small[75]; shared uint large[WORDS];";
    char words[32];
    uint32_t bytes = t->f->info.max_shared_bytes < 80 << 10 ? t->f->info.max_shared_bytes : 80 << 10;
    snprintf(words, sizeof words, "WORDS=%zu", bytes / sizeof(uint32_t) - 256);
    const table large = {
        .shader = {"large shared memory", glsl, .defines = {words}},
        .setup = LOCALS "large[WORDS - 1 - own * (WORDS / 75)] = in_a.x;"
                        "small[own] = Item(in_a.x % 2 == 1, ~in_a.x); barrier();",
        .list = large_rows,
    };
    table_run(t, &large);
}

static void run_zeroed_shared(probe *t) {
    const char *glsl = "#extension GL_EXT_null_initializer : require\n shared uint zeroed[1000] = {};";
    const table zeroed = {
        .shader = {"zeroed shared memory", glsl, .needs = TWQ_FEATURE_ZEROED_SHARED_MEMORY},
        .setup = LOCALS "uint dirt = 0; for (uint i = 0; i < 1000; i++) { dirt |= zeroed[i]; } barrier();"
                        "for (uint i = 0; i < 13; i++) { zeroed[own * 13 + i] = in_a.x; } barrier();",
        .list = zeroed_rows,
    };
    table_run(t, &zeroed);
}

static void run_aliased_shared(probe *t) {
    const char *glsl = "#extension GL_EXT_shared_memory_block : require\n"
                       "shared Words { uint items[81]; } words; shared Quads { uvec4 items[19]; } quads;"
                       "shared Floats { layout(offset = 320) float late[4]; } floats;";
    const table aliased = {
        .shader = {"aliased shared memory", glsl, .needs = TWQ_FEATURE_ALIASED_SHARED_MEMORY},
        .setup = LOCALS "words.items[own] = in_a.x; if (own == 0) { words.items[80] = 0x3f800000; }"
                        "barrier();",
        .list = aliased_rows,
    };
    table_run(t, &aliased);
}

/* Runs the layouts again on the same device, opened as a checked one. */
static void run_checked(const probe *unchecked) {
    fixture f = {.context = unchecked->f->context, .info = unchecked->f->info};
    probe t = {.f = &f, .optimized = unchecked->optimized, .device_flags = TWQ_DEVICE_CHECKED};
    if (unchecked->f->device) {
        OK(twq_device_create(
            f.context, TWQ_DESC(twq_device_desc, .selector = f.info.id, .flags = t.device_flags), &f.device));
        OK(twq_queue_create(f.device, NULL, &f.queue));
    }
    run_layouts(&t);
    if (f.device) {
        fixture_close(&f);
    }
}

SHADER_TEST(memory) {
    number_floats();
    run_layouts(t);
    run_wide_loads(t);
    run_small_layouts(t);
    run_stores(t);
    run_bindings(t);
    run_addresses(t);
    run_views(t);
    run_pointers(t);
    run_shared_stride(t);
    run_nonuniform(t);
    run_large_shared(t);
    run_zeroed_shared(t);
    run_aliased_shared(t);
    run_checked(t);
}
