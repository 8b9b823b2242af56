#include "command/bench_results.h"

#include "command/program.h"
#include "common/json.h"
#include "common/text.h"

void expect_sound_results(const json_t *document) {
    json_t *names = json_object();
    size_t index;
    json_t *result;
    json_array_foreach(at(document, "results"), index, result) {
        char *name = format_text("%s/%s/%s/%s", string_at(result, "scenario"), string_at(result, "case"),
                                 string_at(result, "device"), string_at(result, "variant"));
        cr_expect_null(json_object_get(names, name), "%s is there twice", name);
        json_object_set_new(names, name, json_null());
        if (json_object_get(result, "skipped")) {
            cr_expect(string_at(result, "skipped")[0] && !json_object_get(result, "value"), "%s", name);
        } else {
            cr_expect(json_is_true(at(result, "verified")), "%s: %s", name, text_at(result, "failed"));
            cr_expect(value_at(result, "value") > 0 && value_at(result, "spread") >= 0, "%s", name);
            cr_expect_gt(strlen(string_at(result, "unit")), 0);
        }
        free(name);
    }
    json_decref(names);
}
