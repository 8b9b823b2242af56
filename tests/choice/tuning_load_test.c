/* Loading tuning files, and which calls their entries apply to. fixed_set.h has the kernels. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/embedded.h"
#include "base/text.h"
#include "choice/tuning_files.h"

EMBEDDED(stored_tuning);

TUNING_SUITE(tuning_load);

static const stand_in_desc usual = {0};

static void expect_tuned(const stand_in *on, const char *kernel) {
    cr_expect_str_eq(stand_in_run(on), kernel);
    cr_expect_eq(stand_in_choice(on, 0).tuning, TWQ_TUNING_APPLIED, "%s", kernel);
}

static void set_types(stand_in *on, twq_type input, twq_type out) {
    on->desc.a.type = input;
    on->desc.b.type = input;
    on->desc.out.type = out;
}

Test(tuning_load, the_stored_file_of_version_1_means_what_it_did) {
    stand_in *on = stand_in_open(&usual);
    twq_tuning_info info = load_text(on, (const char *)stored_tuning);
    cr_expect(info.entry_count == 6 && info.skipped_count == 0, "%s", info.skip_reason);
    cr_expect_str_eq(stand_in_compiled(), "");
    const twq_gemm_desc plain = on->desc;
    expect_tuned(on, "plain");

    on->desc.b.transposed = 1;
    expect_tuned(on, "small");

    const uint64_t stride = 1 << 20;
    set_types(on, TWQ_TYPE_BF16, TWQ_TYPE_F32);
    on->desc.a.transposed = 1;
    on->desc.a.leading_dimension = 513;
    on->desc.batches = (twq_batch[]){{2, .out_stride = stride}, {3, .out_stride = 2 * stride}};
    on->desc.batch_levels = 2;
    on->desc.bias = plain.a.range;
    on->problem.beta = -2;
    on->desc.activation = TWQ_ACTIVATION_GELU;
    on->desc.units = TWQ_UNITS_MATRIX;
    on->desc.flags = TWQ_GEMM_PORTABLE | TWQ_GEMM_NO_SCRATCH;
    expect_tuned(on, "small");

    on->desc = plain;
    set_types(on, TWQ_TYPE_I8, TWQ_TYPE_I8);
    on->desc.activation = TWQ_ACTIVATION_SILU;
    expect_tuned(on, "large");

    on->desc = plain;
    on->problem = (twq_gemm_problem){twq_mnk(511, 513, 515), 1, 0, &on->desc};
    on->desc.a.leading_dimension = 520;
    on->desc.b.leading_dimension = 520;
    expect_tuned(on, "large");

    on->desc = plain;
    on->problem.shape = twq_mnk(500, 300, 100);
    set_types(on, TWQ_TYPE_F32, TWQ_TYPE_F32);
    on->desc.a.transposed = 1;
    on->desc.bias = plain.a.range;
    on->desc.activation = TWQ_ACTIVATION_RELU;
    on->desc.units = TWQ_UNITS_ORDINARY;
    on->desc.flags = TWQ_GEMM_ALLOW_TF32;
    expect_tuned(on, "other");
}

Test(tuning_load, an_entry_applies_only_to_its_own_problem) {
    stand_in *on = stand_in_open(&usual);
    load_text(on, HEAD ENTRY "small\nend\n");
    const stand_in plain = *on;
    enum { CHANGES = 14 };
    for (int change = 0; change < CHANGES; change++) {
        *on = plain;
        on->problem.shape.m += change == 0;
        on->problem.shape.n += change == 1 ? 8 : 0;
        on->problem.shape.k += change == 2 ? 8 : 0;
        on->problem.beta = change == 3;
        on->desc.a.transposed = change == 4;
        on->desc.b.transposed = change == 5;
        on->desc.b.leading_dimension = change == 6 ? 516 : 0;
        on->desc.batches = &(twq_batch){2, .out_stride = 1 << 20};
        on->desc.batch_levels = change == 7;
        on->desc.bias = change == 8 ? plain.desc.a.range : (twq_range){0};
        on->desc.activation = change == 9 ? TWQ_ACTIVATION_RELU : TWQ_ACTIVATION_NONE;
        on->desc.units = change == 10 ? TWQ_UNITS_MATRIX : TWQ_UNITS_ANY;
        on->desc.flags = change == 11 ? TWQ_GEMM_NO_SCRATCH : 0;
        twq_type input = change == 12 ? TWQ_TYPE_BF16 : TWQ_TYPE_F16;
        set_types(on, input, change == 13 ? TWQ_TYPE_F32 : input);
        cr_expect_str_eq(stand_in_run(on), "huge", "change %d", change);
        cr_expect_eq(stand_in_choice(on, 0).tuning, TWQ_TUNING_NONE, "change %d", change);
    }
    /* None of these makes another problem. */
    *on = plain;
    on->problem.alpha = 0.5;
    on->desc.a.leading_dimension = 1024;
    on->desc.flags = TWQ_GEMM_ALLOW_TF32;
    expect_tuned(on, "small");
}

Test(tuning_load, an_entry_comes_first_and_only_a_forced_kernel_beats_it) {
    stand_in *on = stand_in_open(&(stand_in_desc){.reports_spills = true, .rules = {{"small", 2000}}});
    load_text(on, HEAD ENTRY "small\nend\n");
    expect_tuned(on, "small");
    cr_expect_str_eq(stand_in_compiled(), "small ");
    cr_expect_str_eq(stand_in_choices(on), "small huge large plain other ");
    on->desc.kernel = "large";
    cr_expect_str_eq(stand_in_run(on), "large");
    cr_expect_eq(stand_in_choice(on, 0).tuning, TWQ_TUNING_NONE);
    on->desc.kernel = NULL;

    load_text(on, HEAD ENTRY "other\nend\n");
    cr_expect_str_eq(stand_in_choices(on), "other huge large small plain ");
    load_text(on, HEAD "gemm f16 8x8x8 nn = plain\nend\n");
    cr_expect_str_eq(stand_in_run(on), "huge", "a file replaces the one before");
    load_text(on, HEAD ENTRY "small\nend\n");
    cr_expect_eq(load_file(on, NULL).entry_count, 0);
    cr_expect_str_eq(stand_in_run(on), "huge");
}

Test(tuning_load, a_kernel_that_cannot_take_the_matrices_gives_way) {
    stand_in *on = stand_in_open(&usual);
    load_text(on, HEAD ENTRY "plain\nend\n");
    on->desc.out.leading_dimension = 1024;
    cr_expect_str_eq(stand_in_run(on), "huge");
    cr_expect_eq(stand_in_choice(on, 0).tuning, TWQ_TUNING_UNFIT);
}

Test(tuning_load, a_graph_keeps_its_kernel_until_an_update) {
    stand_in *on = stand_in_open(&usual);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(on->device, NULL, &graph, &recorder));
    OK(twq_gemm(recorder, on->problem.shape, 1, 0, &on->desc));
    load_text(on, HEAD ENTRY "small\nend\n");
    OK(twq_graph_seal(graph));
    OK(twq_replay(on->queue, graph));
    cr_expect_str_eq(stand_in_launched(), "huge");
    OK(twq_graph_update_gemm(graph, 0, on->problem.shape, 1, 0));
    OK(twq_replay(on->queue, graph));
    cr_expect_str_eq(stand_in_launched(), "small");
    twq_graph_destroy(graph);
}

Test(tuning_load, files_load_as_editors_save_them) {
    static const char *const files[] = {
        "\xef\xbb\xbf" HEAD ENTRY "small\nend\n",
        HEAD ENTRY "small\nend",
        "twinq tuning 1\r\ndevice vulkan Stand-in\r\ndriver Driver 1.0\r\n" ENTRY "small\r\nend\r\n",
        "twinq tuning 1\rdevice vulkan Stand-in\rdriver Driver 1.0\r" ENTRY "small\rend\r",
        "\n# caf\xe9\n twinq\ttuning  1 # x\n\tdevice  vulkan Stand-in \ndriver\tDriver 1.0\t\n\n"
        "\tgemm\tf16  512x512x512 nn=small#=\n end \n\n# done",
        "TWINQ Tuning 1\n" OWN_SECTION "GEMM F16 512X512X512 NN = small\nEnd\n",
        HEAD "gemm f16 512x512x512 nn out f16 align 16 batched 1 tf32 = small\nend\n",
        HEAD "device cuda Other\ndriver 2\n" ENTRY "large\n" OWN_SECTION ENTRY "small\nend\n",
    };
    stand_in *on = stand_in_open(&usual);
    for (size_t i = 0; i < COUNT(files); i++) {
        load_file(on, NULL);
        cr_expect_eq(load_text(on, files[i]).entry_count, 1, "file %zu", i);
        cr_expect_str_eq(stand_in_run(on), "small", "file %zu", i);
    }
}

Test(tuning_load, a_bad_file_is_named_and_changes_nothing) {
    static const struct {
        const char *contents;
        twq_status status;
        const char *words;
    } files[] = {
        {"", TWQ_ERROR_INVALID, "bad is empty"},
        {"{\"schema\": 1}\n", TWQ_ERROR_INVALID, "bad:1: this is no tuning file"},
        {"twinq tuning\n", TWQ_ERROR_INVALID, "bad:1: this is no tuning file"},
        {"twinq tuning 2\nanything", TWQ_ERROR_UNSUPPORTED, "version 2 of the format"},
        {"twinq tuning 1\n" ENTRY "large\nend\n", TWQ_ERROR_INVALID, "bad:2: expected \"device\""},
        {"twinq tuning 1\ndevice vulkan Stand-in\nend\n", TWQ_ERROR_INVALID, "bad:3: expected \"driver\""},
        {HEAD ENTRY "large\n", TWQ_ERROR_INVALID, "cut short"},
        {HEAD "end\n" ENTRY "large\n", TWQ_ERROR_INVALID, "bad:5: only comments may follow"},
        {HEAD ENTRY "\nend\n", TWQ_ERROR_INVALID, "bad:4: expected an entry"},
        {HEAD ENTRY "large huge\nend\n", TWQ_ERROR_INVALID, "bad:4: expected an entry"},
        {HEAD "<<<<<<< HEAD\nend\n", TWQ_ERROR_INVALID, "bad:4: expected an entry"},
        {HEAD ENTRY "l\xffrge\nend\n", TWQ_ERROR_INVALID, "only letters"},
        {HEAD ENTRY "large\x1b[0m\nend\n", TWQ_ERROR_INVALID, "bad:4: the line holds the byte 0x1b"},
        {HEAD ENTRY "large\n\ngemm f16 512x512x512 nn out f16 = huge\nend\n", TWQ_ERROR_INVALID,
         "bad:6: line 4 has an entry for the same problem"},
        {HEAD "gemm f16 512x512 nn = large\nend\n", TWQ_ERROR_INVALID, "\"512x512\" is not a shape"},
        {HEAD "gemm f16 1x1x2147483648 nn = large\nend\n", TWQ_ERROR_INVALID, "is not a shape"},
        {HEAD "gemm f16 0x1x1 nn = large\nend\n", TWQ_ERROR_INVALID, "is not a shape"},
        {HEAD "gemm f16 8x8x8 = large\nend\n", TWQ_ERROR_INVALID, "needs a type, a shape and a layout"},
        {HEAD "gemm f16 8x8x8 nx = large\nend\n", TWQ_ERROR_INVALID, "\"nx\" is not a layout"},
        {HEAD "gemm f16 8x8x8 nn batched = large\nend\n", TWQ_ERROR_INVALID, "needs a value"},
        {HEAD "gemm f16 8x8x8 nn batched -1 = large\nend\n", TWQ_ERROR_INVALID, "number of products"},
        {HEAD "gemm f16 8x8x8 nn align 12 = large\nend\n", TWQ_ERROR_INVALID, "not an alignment"},
        {HEAD "gemm f16 8x8x8 nn matrix ordinary = large\nend\n", TWQ_ERROR_INVALID, "contradicts"},
        {HEAD ENTRY "large\ndevice cuda X\ndriver 1\ngemm f16 8x8 nn = a\nend\n", TWQ_ERROR_INVALID,
         "bad:7: "},
        {"twinq tuning 1\nend\n", TWQ_ERROR_NO_DEVICE, "for no device"},
        {"twinq tuning 1\ndevice cuda Stand-in\ndriver Driver 1.0\n" ENTRY "large\nend\n",
         TWQ_ERROR_NO_DEVICE, "the device \"cuda Stand-in\", but vulkan:0 is \"vulkan Stand-in\""},
        {"twinq tuning 1\ndevice cuda X\ndriver 1\ndevice vulkan Stand-in\ndriver Driver 1.01\nend\n",
         TWQ_ERROR_NO_DEVICE, "the driver \"Driver 1.01\", but vulkan:0 has \"Driver 1.0\""},
    };
    stand_in *on = stand_in_open(&usual);
    load_text(on, HEAD ENTRY "small\nend\n");
    for (size_t i = 0; i < COUNT(files); i++) {
        folder_write("bad", files[i].contents);
        FAILS(twq_device_load_tuning(on->device, "bad", NULL), files[i].status, files[i].words);
    }
    folder_write_bytes("bad", "\xff\xfet\0w\0", 6);
    FAILS(twq_device_load_tuning(on->device, "bad", NULL), TWQ_ERROR_INVALID, "text in UTF-8");
    FAILS(twq_device_load_tuning(on->device, "missing", NULL), TWQ_ERROR_FILE, "missing: No such file");
    FAILS(twq_device_load_tuning(on->device, ".", NULL), TWQ_ERROR_FILE, "directory");
    FAILS(twq_device_load_tuning(on->device, "/dev/zero", NULL), TWQ_ERROR_LIMIT, "4194304 bytes");
    FAILS(twq_device_load_tuning(on->device, NULL, &(twq_tuning_info){0}), TWQ_ERROR_INVALID, "struct_size");
    FAILS(twq_device_load_tuning(NULL, "t", NULL), TWQ_ERROR_INVALID, "device is NULL");
    expect_tuned(on, "small");
}

Test(tuning_load, a_file_that_is_cut_anywhere_is_refused) {
    stand_in *on = stand_in_open(&usual);
    for (size_t size = 0; size < stored_tuning_size - 1; size++) {
        folder_write_bytes("cut", stored_tuning, size);
        FAILS(twq_device_load_tuning(on->device, "cut", NULL), TWQ_ERROR_INVALID, "cut");
    }
}

Test(tuning_load, a_line_has_at_most_1024_bytes) {
    stand_in *on = stand_in_open(&usual);
    char contents[2048];
    snprintf(contents, sizeof contents, HEAD "%-1024s\nend\n", ENTRY "small");
    cr_expect_eq(load_text(on, contents).entry_count, 1);
    snprintf(contents, sizeof contents, HEAD "%-1025s\nend\n", ENTRY "small");
    folder_write("t", contents);
    FAILS(twq_device_load_tuning(on->device, "t", NULL), TWQ_ERROR_LIMIT, "t:4: the line is longer");
}

Test(tuning_load, entries_that_this_version_cannot_use_are_skipped_and_reported) {
    static const char *const entries[][2] = {
        {"sort u32+u32 16777216 = radix", "no operation \"sort\""},
        {"gemm f8 8x8x8 nn = huge", "no type \"f8\""},
        {"gemm u64 8x8x8 nn = huge", "the type of A is u64"},
        {"gemm f16 8x8x8 nn bias+swish = huge", "no option \"bias+swish\""},
        {"gemm f16 8x8x8 nn sparse 2 = huge", "no option \"sparse\""},
        {"gemm f16 8x8x8 nn = enormous", "no kernel named \"enormous\""},
        {"gemm f16 8x8x9 nn = large", "no kernel named \"large\""},
        {"gemm f16 8x8x8 nn ordinary = huge", "the choices are plain, other"},
        {"gemm f16 2147483647x2147483647x2147483647 nn batched 9223372036854775807 = huge", "overflow"},
    };
    stand_in *on = stand_in_open(&usual);
    for (size_t i = 0; i < COUNT(entries); i++) {
        char contents[512];
        snprintf(contents, sizeof contents, HEAD ENTRY "small\n%s\nscan u32 5 = x\nend\n", entries[i][0]);
        twq_tuning_info info = load_text(on, contents);
        cr_expect(info.entry_count == 1 && info.skipped_count == 2, "%s", entries[i][0]);
        cr_expect(strstr(info.skip_reason, "line 5: ") && strstr(info.skip_reason, entries[i][1]), "%s",
                  info.skip_reason);
        expect_tuned(on, "small");
    }
}

Test(tuning_load, each_of_many_entries_is_found) {
    enum { ENTRIES = 50000 };
    static const char *const kernels[] = {"plain", "large", "other"};
    text contents = {0};
    text_format(&contents, HEAD);
    for (size_t m = ENTRIES; m > 0; m--) {
        text_format(&contents, "gemm f16 %zux512x512 nn = %s\n", m, kernels[m % COUNT(kernels)]);
    }
    text_format(&contents, "end\n");
    stand_in *on = stand_in_open(&usual);
    cr_expect_eq(load_text(on, contents.data).entry_count, ENTRIES);
    text_free(&contents);
    size_t right = 0;
    for (size_t m = 1; m <= ENTRIES; m++) {
        twq_status status = twq_gemm(on->queue, twq_mnk(m, 512, 512), 1, 0, &on->desc);
        right += status == TWQ_OK && strcmp(stand_in_launched(), kernels[m % COUNT(kernels)]) == 0;
    }
    cr_expect_eq(right, ENTRIES);
}

static atomic_bool loading_is_over;

/* Returns NULL if every GEMM ran the kernel of one of the two files. */
static void *multiply_meanwhile(void *argument) {
    const stand_in *on = argument;
    do {
        if (twq_gemm(on->queue, on->problem.shape, 1, 0, &on->desc) != TWQ_OK ||
            (strcmp(stand_in_launched(), "small") != 0 && strcmp(stand_in_launched(), "plain") != 0)) {
            return argument;
        }
    } while (!atomic_load(&loading_is_over));
    return NULL;
}

Test(tuning_load, loading_is_safe_beside_another_threads_gemms) {
    stand_in *on = stand_in_open(&usual);
    folder_write("u", HEAD "gemm f16 8x8x8 nn = huge\n" ENTRY "plain\nend\n");
    load_text(on, HEAD ENTRY "small\nend\n");
    expect_tuned(on, "small");
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, multiply_meanwhile, on), 0);
    for (int round = 0; round < 2000; round++) {
        load_file(on, round % 2 ? "t" : "u");
    }
    atomic_store(&loading_is_over, true);
    void *failure = NULL;
    pthread_join(thread, &failure);
    cr_expect_null(failure);
}

Test(tuning_load, the_environment_loads_a_file_and_reports_what_it_cannot_use) {
    cr_redirect_stderr();
    setenv("TWINQ_TUNING", "t", true);
    folder_write("t", HEAD ENTRY "small\nend\n");
    expect_tuned(stand_in_open(&usual), "small");
    cr_expect_str_eq(stand_in_run(stand_in_open(&(stand_in_desc){.driver = "Driver 2.0"})), "huge");
    folder_write("t", HEAD ENTRY "small\nsort u32 8 = radix\nend\n");
    expect_tuned(stand_in_open(&usual), "small");
    folder_write("t", HEAD ENTRY "small\n");
    cr_expect_str_eq(stand_in_run(stand_in_open(&usual)), "huge");
    fflush(stderr);
    cr_expect_stderr_eq_str(
        "twinq: TWINQ_TUNING is ignored on vulkan:0: t was tuned with the driver \"Driver 1.0\", but "
        "vulkan:0 has \"Driver 2.0\"; tune again\n"
        "twinq: TWINQ_TUNING: vulkan:0 skips 1 of its 2 entries in t, first at line 5: this version of twinq "
        "has no operation \"sort\"\n"
        "twinq: TWINQ_TUNING is ignored on vulkan:0: t:4: the file is cut short, for it lacks its last line, "
        "\"end\"\n");
}
