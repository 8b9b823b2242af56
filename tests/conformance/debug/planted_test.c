/* Plants one bug at a time in a real shader, forces.comp, and expects a report that names its line. */
#include <math.h>
#include <stdlib.h>

#include "conformance/debug/listener.h"

extern const char forces_text[];

enum { PARTICLES = 200, GROUPS = 4, SIDE = 12, CELLS = SIDE * SIDE * SIDE };

typedef struct bug {
    const char *right;
    const char *wrong;
    const char *at;     /* text on the line that the report names */
    const char *other;  /* for a race, text on the other line */
    const char *report; /* what follows the line's number */
} bug;

static const bug bugs[] = {
    {"at = clamp(at, 0, SIDE - 1);", "at = min(at, SIDE - 1);", "return cell[",
     .report = "read of cell[-*], which has 1728 elements, by invocation (*,0,0) of group (*,0,0) in launch "
               "\"forces\"; * times"},
    {"j < GROUP", "j <= GROUP", "body = tile[j]",
     .report = "read of tile[64], which has 64 elements, *; 1024 times"},
    {"weight[axis]", "weight[axis + 1]", "rise * weight",
     .report = "read of weight[3], which has 3 elements, *; 200 times"},
    {"slope[axis] =", "slope[axis - 1] =", "rise * weight",
     .report = "write of slope[-1], which has 3 elements, *; 200 times"},
    {"charge[i]", "charge[i + 1]", "pull += charges",
     .report = "read of Charges.charge[200] at address 0x* (offset 800 of the 800-byte buffer \"unnamed\"), "
               "which is outside every buffer, "
               "by invocation (7,0,0) of group (3,0,0) in launch \"forces\"; once"},
    {"force[i] =", "force[i] +=", "vec4(pull, 0)",
     .report = "read of force[*], which nothing has written, *; 200 times"},
    {"partial[own] = 0;", "",
     "partial[own] +=", .report = "read of partial[*], which nothing has written, *; 32 times\n*; 24 times"},
    {"barrier(); // the tile is full", "", "body = tile[j]",
     "tile[own] =", "* of tile[*], which races with *"},
    {"barrier(); // the tile is free", "", "body = tile[j]",
     "tile[own] =", "* of tile[*], which races with *"},
    {"barrier(); // the sums", "if (own < 2 * half_size) barrier(); //", "of the last round",
     .report = "barrier that not all invocations reach, which is passed 6 times by some but once by "
               "invocation (32,0,0) *; 4 times"},
};

typedef struct params {
    uint64_t charges;
    uint32_t count;
    float weight[3];
} params;

static void simulate(fixture *f, const char *source, float *energy) {
    float particles[PARTICLES][4], field[CELLS], charges[PARTICLES];
    uint64_t seed = 14;
    for (size_t i = 0; i < CELLS; i++) {
        field[i] = (float)random_below(&seed, 16);
        charges[i % PARTICLES] = (float)random_below(&seed, 3) - 1;
        particles[i % PARTICLES][i / PARTICLES % 4] = (float)random_below(&seed, SIDE * 4) / 4;
    }
    params given = {.count = PARTICLES, .weight = {1, 2, 3}};
    twq_buffer *charged = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = sizeof charges), &charged));
    OK(twq_write(f->queue, charged, 0, charges, sizeof charges));
    OK(twq_buffer_get_address(charged, &given.charges));
    const twq_range bindings[] = {twq_whole(make_buffer(f, particles, sizeof particles)),
                                  twq_whole(make_buffer(f, field, sizeof field)),
                                  twq_whole(make_buffer(f, NULL, sizeof particles)),
                                  twq_whole(make_buffer(f, NULL, GROUPS * sizeof(float)))};
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = source, .path = "forces.comp"));
    OK(twq_launch(f->queue, kernel, (twq_size3){GROUPS, 1, 1},
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = COUNT(bindings),
                           .params = &given, .params_size = sizeof given, .label = "forces")));
    OK(twq_read(f->queue, energy, bindings[3].buffer, 0, GROUPS * sizeof(float)));
    twq_buffer_destroy(charged);
}

static int line_of(const char *text) {
    const char *found = strstr(forces_text, text);
    cr_assert_not_null(found, "%s", text);
    int line = 1;
    for (const char *at = forces_text; at < found; at++) {
        line += *at == '\n';
    }
    return line;
}

static void plant(listener *l, const bug *planted) {
    const char *at = strstr(forces_text, planted->right);
    cr_assert_not_null(at, "%s", planted->right);
    char source[4096], pattern[512];
    snprintf(source, sizeof source, "%.*s%s%s", (int)(at - forces_text), forces_text, planted->wrong,
             at + strlen(planted->right));
    float energy[GROUPS];
    simulate(&l->f, source, energy);
    int line = line_of(planted->at);
    if (planted->other) {
        /* Whichever access comes second finds the race, and names the line of the first. */
        fflush(l->reports.stream);
        int other = line_of(planted->other);
        bool is_swapped = l->reports.count > 0 && strtol(strchr(l->reports.text, ':') + 1, NULL, 10) == other;
        snprintf(pattern, sizeof pattern, "forces.comp:%d: %s at forces.comp:%d *\n",
                 is_swapped ? other : line, planted->report, is_swapped ? line : other);
    } else {
        snprintf(pattern, sizeof pattern, "forces.comp:%d: %s\n", line, planted->report);
    }
    expect_reports(l, planted->right, pattern);
}

CHECKED_TEST(planted_bugs_are_reported_with_their_lines) {
    NEED(&l->f, TWQ_FEATURE_ADDRESSES);
    for (size_t i = 0; i < COUNT(bugs); i++) {
        plant(l, &bugs[i]);
    }
}

CHECKED_TEST(the_right_shader_gives_its_result_and_no_report) {
    NEED(&l->f, TWQ_FEATURE_ADDRESSES);
    fixture plain = fixture_open(l->f.context, l->f.info.id);
    float expected[GROUPS], energy[GROUPS];
    simulate(&plain, forces_text, expected);
    fixture_close(&plain);
    simulate(&l->f, forces_text, energy);
    for (size_t i = 0; i < GROUPS; i++) {
        cr_expect(expected[i] > 0 && fabsf(energy[i] / expected[i] - 1) < 1e-4F, "%g, not %g", energy[i],
                  expected[i]);
    }
    expect_reports(l, "the right shader", "");
}
