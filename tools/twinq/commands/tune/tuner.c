#include "commands/tune/tuner.h"

#include "base/os/command/file_status.h"
#include "commands/tune/operands.h"
#include "commands/tune/race.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/progress.h"

#include <stdio.h>

/* If noise hides a lead of this size, the user is told, since tuning again on a quiet machine may pay. */
static const double NOTABLE_LEAD = 1.1;

typedef struct tuner {
    const twq_device_info *info;
    twq_device *device;
    twq_queue *queue;
    const char *path;
    json_t *results;
    tally *outcome;
} tuner;

/* One case while it is being tuned. */
typedef struct attempt {
    char *name;
    operands set;
    candidate *candidates;
    size_t count;
    const candidate *winner;
    char *fault; /* why there is no winner */
} attempt;

static char *verify_kernel(void *state, const char *kernel) {
    attempt *self = state;
    print_progress("%s: checking %s", self->name, kernel);
    return operands_verify(&self->set, kernel);
}

static char *time_kernel(void *state, const char *kernel, size_t repeats, double *seconds) {
    attempt *self = state;
    return operands_time(&self->set, kernel, repeats, seconds);
}

/* Asking for a choice compiles it. One that does not compile has no name, and is known by its index. */
static char *list_candidates(const tuner *t, attempt *self) {
    twq_gemm_desc desc;
    twq_gemm_problem problem = operands_problem(&self->set, NULL, &desc);
    for (size_t index = 0, count = 1; index < count; index++) {
        print_progress("%s: compiling choice %zu", self->name, index);
        twq_gemm_choice choice = {.struct_size = sizeof choice};
        candidate listed = {.kernel = format_short("choice %zu", index)};
        if (twq_gemm_get_choice(t->device, &problem, index, &choice, NULL) == TWQ_OK) {
            listed.kernel = format_short("%s", choice.name);
            count = choice.choice_count;
        } else if (index == 0) {
            return format_text("%s", twq_last_error());
        } else {
            listed.fault = format_text("%s", twq_last_error());
        }
        APPEND(self->candidates, self->count, listed);
    }
    return NULL;
}

static char *find_winner(const tuner *t, const tune_case *problem, attempt *self) {
    char *fault = operands_open(&self->set, problem, t->device, t->info, t->queue);
    if (!fault) {
        fault = list_candidates(t, self);
    }
    if (fault) {
        return fault;
    }
    self->winner =
        race_run(&(race){self->candidates, self->count, t->info, verify_kernel, time_kernel, self});
    return self->winner ? NULL : format_text("no kernel gave a right result");
}

/* Says how the winner did. The text is ASCII, since it also becomes the entry's comment. */
static char *describe_win(const attempt *self) {
    const candidate *usual = &self->candidates[0];
    char *text = format_text("%s us", number_text(self->winner->times.median * 1e6).text);
    if (self->winner == usual) {
        const candidate *fastest = race_fastest(self->candidates, self->count);
        double lead = usual->times.median / fastest->times.median;
        append_text(&text, ", the default");
        if (lead >= NOTABLE_LEAD) {
            append_text(&text, "; %s seemed %.2f times as fast, but the times were too unsteady to tell",
                        fastest->kernel.text, lead);
        }
    } else if (usual->fault) {
        append_text(&text, "; the default, %s, failed", usual->kernel.text);
    } else {
        append_text(&text, ", %.2f times as fast as the default, %s",
                    usual->times.median / self->winner->times.median, usual->kernel.text);
    }
    return text;
}

static int save_winner(const tuner *t, const attempt *self) {
    twq_gemm_desc desc;
    twq_gemm_problem problem = operands_problem(&self->set, self->winner->kernel.text, &desc);
    char *description = describe_win(self);
    int status = output_save_tuning(t->path, t->device, &problem, description);
    if (!status) {
        printf("  %s = %s: %s\n", self->name, self->winner->kernel.text, description);
        t->outcome->saved++;
        t->outcome->improved += self->winner != &self->candidates[0];
    }
    free(description);
    return status;
}

static json_t *describe_candidate(const candidate *runner) {
    if (runner->fault) {
        return json_pack("{s:s, s:o}", "kernel", runner->kernel.text, "failed", json_text(runner->fault));
    }
    return json_pack("{s:s, s:o, s:o, s:o}", "kernel", runner->kernel.text, "seconds",
                     json_finite(runner->times.median), "spread", json_finite(runner->times.spread),
                     "samples", json_unsigned(runner->samples));
}

static void add_result(const tuner *t, const attempt *self) {
    json_t *result =
        json_pack("{s:s, s:s, s:s}", "device", t->info->id, "operation", "gemm", "case", self->name);
    if (self->winner) {
        json_object_set_new(result, "winner", json_string(self->winner->kernel.text));
    } else {
        json_object_set_new(result, "failed", json_text(self->fault));
    }
    json_t *candidates = json_new_array(result, "candidates");
    for (size_t i = 0; i < self->count; i++) {
        json_array_append_new(candidates, describe_candidate(&self->candidates[i]));
    }
    json_array_append_new(t->results, result);
}

static void report_faults(const tuner *t, attempt *self) {
    bool has_failed = self->fault != NULL;
    for (candidate *runner = self->candidates; runner < self->candidates + self->count; runner++) {
        if (runner->fault) {
            printf("  %s: %s FAILED: %s\n", self->name, runner->kernel.text, blank_controls(runner->fault));
            has_failed = true;
        }
    }
    if (self->fault) {
        printf("  %s FAILED: %s\n", self->name, blank_controls(self->fault));
    }
    t->outcome->failed += has_failed;
}

static int tune_one(const tuner *t, const tune_case *problem) {
    attempt self = {.name = case_name(problem)};
    self.fault = find_winner(t, problem, &self);
    erase_progress();
    add_result(t, &self);
    report_faults(t, &self);
    int status = self.winner ? save_winner(t, &self) : 0;
    fflush(stdout);
    for (size_t i = 0; i < self.count; i++) {
        free(self.candidates[i].fault);
    }
    free(self.candidates);
    free(self.fault);
    free(self.name);
    operands_close(&self.set);
    return status;
}

/* Refuses a file that saving would refuse, before any time is spent. The device is left untuned, so that its
 * first choice is the default. */
static int check_existing_file(const tuner *t) {
    if (file_status_of_path(t->path).size == 0) {
        return 0;
    }
    twq_status status = twq_device_load_tuning(t->device, t->path, NULL);
    if (status != TWQ_OK && status != TWQ_ERROR_NO_DEVICE) {
        return check(status);
    }
    return check(twq_device_load_tuning(t->device, NULL, NULL));
}

static int tune_cases(tuner *t, const case_list *cases) {
    RETURN_IF_FAILED(check_existing_file(t));
    RETURN_IF_FAILED(check(twq_queue_create(t->device, NULL, &t->queue)));
    char *name = format_text("%s (%s)", t->info->name, t->info->driver);
    printf("%s  %s\n", t->info->id, blank_controls(name));
    fflush(stdout);
    free(name);
    for (size_t i = 0; i < cases->count; i++) {
        RETURN_IF_FAILED(tune_one(t, &cases->items[i]));
    }
    return 0;
}

int tune_device(const setup *s, size_t device_index, const case_list *cases, const char *path,
                tally *outcome) {
    tuner t = {.info = &s->devices[device_index],
               .path = path,
               .results = json_object_get(s->document, "results"),
               .outcome = outcome};
    RETURN_IF_FAILED(check(setup_create_device(s, device_index, 0, &t.device)));
    int status = tune_cases(&t, cases);
    twq_queue_destroy(t.queue);
    twq_device_destroy(t.device);
    return status;
}
