/* Saving entries to tuning files. fixed_set.h has the kernels. */
#include <pthread.h>

#include "base/os/file.h"
#include "base/text.h"
#include "choice/tuning_files.h"

TUNING_SUITE(tuning_save);

static const stand_in_desc usual = {0};

static twq_status save(const stand_in *on, const char *path, const char *kernel, const char *comment) {
    twq_gemm_desc desc = on->desc;
    desc.kernel = kernel;
    twq_gemm_problem problem = on->problem;
    problem.desc = &desc;
    return twq_gemm_save_tuning(on->device, &problem, path, comment);
}

static void expect_file(const char *expected) {
    bytes contents = {0};
    OK(file_read("t", SIZE_MAX, &contents));
    cr_expect(strcmp(contents.data, expected) == 0, "the file begins:\n%.2000s", (const char *)contents.data);
    free(contents.data);
}

Test(tuning_save, a_missing_or_empty_file_is_begun) {
    stand_in *on = stand_in_open(&usual);
    for (int attempt = 0; attempt < 2; attempt++) {
        OK(save(on, "t", "small", "5 us"));
        expect_file("twinq tuning 1\n\n" OWN_SECTION ENTRY "small  # 5 us\n\nend\n");
        folder_write("t", "");
    }
    cr_expect_str_eq(stand_in_run(on), "huge", "saving loads nothing");
}

#define KEPT_START "\xef\xbb\xbf# mine\r\ntwinq tuning 1\r\ndevice vulkan Stand-in\r\ndriver Driver 1.0\r\n"
#define KEPT_MIDDLE "\r\nsort u32 8 = radix\r\n"
#define KEPT_OTHER "# theirs\r\ndevice cuda Other\r\ndriver 1\r\n" ENTRY "gone\r\n"

Test(tuning_save, every_other_line_stays_as_it_is) {
    stand_in *on = stand_in_open(&usual);
    folder_write("t", KEPT_START "gemm F16 512x512x512 nn out f16=gone # old" KEPT_MIDDLE KEPT_OTHER "end");
    OK(save(on, "t", "small", NULL));
    on->desc.b.transposed = 1;
    OK(save(on, "t", "plain", ""));
    OK(save(stand_in_open(&(stand_in_desc){.driver = "Driver 2.0"}), "t", "large", NULL));
    expect_file(KEPT_START ENTRY "small" KEPT_MIDDLE "gemm f16 512x512x512 nt = plain\r\n" KEPT_OTHER
                                 "device vulkan Stand-in\r\ndriver Driver 2.0\r\n" ENTRY "large\r\n\r\nend");
}

Test(tuning_save, any_name_of_a_device_is_found_again) {
    stand_in *on = stand_in_open(&(stand_in_desc){.name = " R\xae #1 = \"x\"\nend\t", .driver = ""});
    OK(save(on, "t", "small", NULL));
    load_file(on, "t");
    cr_expect_str_eq(stand_in_run(on), "small");
}

Test(tuning_save, every_problem_is_read_back_as_it_was_saved) {
    static const twq_type types[][2] = {{TWQ_TYPE_F16, TWQ_TYPE_F32},
                                        {TWQ_TYPE_BF16, TWQ_TYPE_F32},
                                        {TWQ_TYPE_F32, TWQ_TYPE_F32},
                                        {TWQ_TYPE_I8, TWQ_TYPE_I32}};
    static const uint64_t sides[] = {1, 2, 7, 12, 64};
    stand_in *on = stand_in_open(&usual);
    const twq_gemm_desc plain = on->desc;
    uint64_t random = 1;
    for (int round = 0; round < 150; round++) {
        twq_gemm_desc *desc = &on->desc;
        const twq_type *pair = types[random_below(&random, COUNT(types))];
        twq_matrix *inputs[] = {&desc->a, &desc->b};
        *desc = plain;
        for (size_t i = 0; i < COUNT(inputs); i++) {
            inputs[i]->type = pair[0];
            inputs[i]->transposed = random_below(&random, 2);
            inputs[i]->leading_dimension = random_below(&random, 2) ? 0 : 64 + 4 * random_below(&random, 5);
        }
        desc->out.type = pair[random_below(&random, 2)];
        desc->batches = &(twq_batch){1 + random_below(&random, 2), 4096, 4096, .out_stride = 4096};
        desc->batch_levels = 1;
        desc->bias = random_below(&random, 2) ? plain.a.range : (twq_range){0};
        desc->activation = random_below(&random, 4);
        desc->units = random_below(&random, 3);
        desc->flags = random_below(&random, 8);
        on->problem.beta = (double)random_below(&random, 2);
        on->problem.shape.m = sides[random_below(&random, COUNT(sides))];
        on->problem.shape.n = sides[random_below(&random, COUNT(sides))];
        on->problem.shape.k = sides[random_below(&random, COUNT(sides))];
        OK(save(on, "t", desc->units == TWQ_UNITS_MATRIX ? "small" : "other", NULL));
        twq_tuning_info info = load_file(on, "t");
        cr_assert_eq(info.skipped_count, 0, "%s", info.skip_reason);
        cr_assert_eq(stand_in_choice(on, 0).tuning, TWQ_TUNING_APPLIED, "round %d", round);
    }
}

Test(tuning_save, a_refusal_leaves_the_file) {
    stand_in *on = stand_in_open(&usual);
    folder_write("t", HEAD "end\n");
    char long_comment[1024];
    snprintf(long_comment, sizeof long_comment, "%1000s", "");
    FAILS(save(on, "t", NULL, NULL), TWQ_ERROR_INVALID, "kernel is NULL");
    FAILS(save(on, "t", "small\nend", NULL), TWQ_ERROR_UNSUPPORTED, "no kernel named");
    FAILS(save(on, "t", "small", "two\nlines"), TWQ_ERROR_INVALID, "one line");
    FAILS(save(on, "t", "small", long_comment), TWQ_ERROR_LIMIT, "at most 1024");
    FAILS(save(on, NULL, "small", NULL), TWQ_ERROR_INVALID, "path is NULL");
    FAILS(save(on, "no/t", "small", NULL), TWQ_ERROR_FILE, "no/t: No such file");
    FAILS(save(on, "/dev/null", "small", NULL), TWQ_ERROR_FILE, "regular file");
    on->problem.alpha = 0;
    FAILS(save(on, "t", "small", NULL), TWQ_ERROR_INVALID, "nothing to tune");
    on->problem.alpha = 1;
    expect_file(HEAD "end\n");

    folder_write("t", "my notes\n");
    FAILS(save(on, "t", "small", NULL), TWQ_ERROR_INVALID, "t:1: this is no tuning file");
    expect_file("my notes\n");
    folder_write("t", "twinq tuning 2\n");
    FAILS(save(on, "t", "small", NULL), TWQ_ERROR_UNSUPPORTED, "version 2");
    expect_file("twinq tuning 2\n");
}

Test(tuning_save, a_file_never_grows_past_what_can_be_loaded) {
    enum { LIMIT = 4 << 20 };
    text contents = {0};
    text_format(&contents, HEAD "end\n");
    while (contents.size < LIMIT) {
        size_t left = LIMIT - contents.size;
        text_format(&contents, "%*s\n", left > 1000 ? 999 : (int)left - 1, "");
    }
    stand_in *on = stand_in_open(&usual);
    load_text(on, contents.data);
    FAILS(save(on, "t", "small", NULL), TWQ_ERROR_LIMIT, "would grow past");
    expect_file(contents.data);
    text_free(&contents);
}

enum { SAVERS = 4, SAVES_EACH = 15 };

static void *save_many(void *argument) {
    stand_in *own = argument;
    for (own->problem.shape.m = 1; own->problem.shape.m <= SAVES_EACH; own->problem.shape.m++) {
        if (save(own, "t", "small", NULL) != TWQ_OK) {
            return argument;
        }
    }
    return NULL;
}

Test(tuning_save, savers_at_the_same_time_lose_nothing) {
    stand_in *on = stand_in_open(&usual);
    stand_in copies[SAVERS];
    pthread_t threads[SAVERS];
    for (size_t i = 0; i < SAVERS; i++) {
        copies[i] = *on;
        copies[i].problem.shape.n += i;
        cr_assert_eq(pthread_create(&threads[i], NULL, save_many, &copies[i]), 0);
    }
    for (size_t i = 0; i < SAVERS; i++) {
        void *failure = NULL;
        pthread_join(threads[i], &failure);
        cr_expect_null(failure);
    }
    cr_expect_eq(load_file(on, "t").entry_count, SAVERS * SAVES_EACH);
}
