/* The benchmark's two reports: --baseline and --html. */
#include "command/program.h"

#include "commands/bench/report/baseline.h"
#include "commands/bench/report/entries.h"
#include "commands/bench/report/html.h"
#include "common/output.h"

#include <criterion/redirect.h>

COMMAND_SUITE(report);

/* benchmark-0.1.json: three scenarios of a run of version 0.1, on both backends of a GPU. */
extern const char stored_benchmark[];

#define COPY "twinq bench copy --quick --device vulkan:0 "

static json_t *load_stored(void) {
    folder_write("stored.json", stored_benchmark);
    return get_json("stored.json");
}

static void save_scaled(const char *from, double factor, const char *to) {
    json_t *document = get_json(from);
    json_object_set_new(at(document, "results.0"), "value",
                        json_real(factor * value_at(document, "results.0.value")));
    cr_assert_eq(json_dump_file(document, to, 0), 0);
}

Test(report, baseline_fails_on_a_loss) {
    succeeds(COPY "--json first.json");
    save_scaled("first.json", 1e-4, "slow.json");
    succeeds("(printf '\\357\\273\\277'; cat slow.json; printf '\\r\\n') >windows.json");
    EXPECT_IN(succeeds(COPY "--baseline windows.json"), "1 compared, 0 worse and 1 better");

    save_scaled("first.json", 1e4, "fast.json");
    refuses(COPY "--baseline fast.json --json second.json --html page.html", 1, "a loss beyond the noise");
    cr_expect_str_eq(string_at(get_json("second.json"), "results.0.baseline.change"), "loss");
    EXPECT_IN(get_file("page.html", NULL), "1 worse");

    refuses("sed 's/\"copy\"/\"other\"/' first.json >other.json; " COPY "--baseline other.json", 1,
            "has no result");
}

Test(report, foreign_and_damaged_baselines) {
    static const char *const files[][2] = {
        {"", "not JSON"},
        {"{\"schema\": 1,\n\"results\": [{\"scen", "line 2"},
        {"[1, 2]", "not from twinq bench"},
        {"{\"benchmarks\": []}", "not from twinq bench"},
        {"{\"schema\": 1, \"command\": \"run\", \"results\": []}", "from twinq run"},
        {"{\"schema\": 2, \"results\": []}", "newer twinq"},
        {"{\"schema\": 1, \"results\": []}", "no results"},
        {"{\"schema\": 1, \"results\": [7]}", "result 1 has no valid \"scenario\""},
        {"{\"schema\": 1, \"results\": [{\"scenario\": \"a\", \"case\": \"b\", \"variant\": \"c\", "
         "\"device\": \"d\", "
         "\"value\": \"1,5\"}]}",
         "no valid \"value\""},
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        folder_write("old.json", files[i][0]);
        refuses("twinq bench --baseline old.json", 1, files[i][1]);
    }
}

static const char *change_of(const char *better, double value, double spread) {
    const char *form = "{s:[{s:s, s:s, s:f, s:f}]}";
    json_t *before = json_pack(form, "results", "unit", "", "better", better, "value", 100.0, "spread", 0.0);
    json_t *now = json_pack(form, "results", "unit", "", "better", better, "value", value, "spread", spread);
    baseline_compare(before, "before", now, &(run_scope){0});
    const char *change = "none";
    if (value_at(now, "baseline.losses") > 0) {
        change = "loss";
    } else if (value_at(now, "baseline.gains") > 0) {
        change = "gain";
    }
    json_decref(before);
    json_decref(now);
    return change;
}

Test(report, noise_and_direction) {
    cr_redirect_stdout();
    cr_expect_str_eq(change_of("higher", 97, 0), "none");
    cr_expect_str_eq(change_of("higher", 80, 0), "loss");
    cr_expect_str_eq(change_of("higher", 80, 0.2), "none");
    cr_expect_str_eq(change_of("lower", 80, 0), "gain");
    cr_expect_str_eq(change_of("lower", 125, 0), "loss");
}

Test(report, the_first_release_s_file_still_opens) {
    cr_redirect_stdout();
    json_t *document = load_stored();
    json_t *baseline = NULL;
    cr_assert_eq(baseline_load("stored.json", &baseline), 0);
    baseline_compare(baseline, "stored.json", document, &(run_scope){0});
    cr_expect_gt(value_at(document, "baseline.compared"), 0);
    cr_expect_eq(baseline_judge(document), 0);

    /* A file always matches itself, so also show that its values are really compared. */
    json_t *slower = load_stored();
    cr_assert_str_eq(string_at(slower, "results.0.better"), "higher");
    json_object_set_new(at(slower, "results.0"), "value", json_real(value_at(slower, "results.0.value") / 2));
    baseline_compare(baseline, "stored.json", slower, &(run_scope){0});
    cr_expect_eq(value_at(slower, "baseline.losses"), 1);
    json_decref(baseline);
}

/* Puts markup after every text but those that the page's own logic compares with constants. */
static void add_markup(json_t *value) {
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member) {
        if (strcmp(key, "unit") != 0) {
            add_markup(member);
        }
    }
    FOR_EACH_ENTRY(item, value) {
        add_markup(item);
    }
    if (json_is_string(value)) {
        json_t *marked = json_sprintf("%s'\"><script>&lt;%%s", json_string_value(value));
        json_string_set(value, json_string_value(marked));
        json_decref(marked);
    }
}

Test(report, page_is_complete_and_text_stays_text) {
    json_t *document = load_stored();
    add_markup(document);
    cr_assert_eq(output_claim("--html", "page.html"), 0);
    cr_assert_eq(html_write(document, "page.html"), 0);
    const char *page = get_file("page.html", NULL);
    static const char *const absent[] = {"<script", "&lt;", "\">", "nan", "inf", "src=", "url(", "http"};
    for (size_t i = 0; i < COUNT(absent); i++) {
        cr_expect_null(strstr(page, absent[i]), "the page has %s", absent[i]);
    }
    EXPECT_IN(page, "cuda:0&#39;&#34;&#62;&#60;script&#62;&#38;lt;%s");
    cr_expect(strstr(page, "Verdicts") && strstr(page, "<polyline") && strstr(page, "<rect"));
    cr_expect_lt(strstr(page, "Verdicts"), strstr(page, "<svg"));
}
