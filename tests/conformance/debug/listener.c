#include "conformance/debug/listener.h"

#include <fnmatch.h>
#include <stdlib.h>

static void add(message_list *list, const char *message) {
    fprintf(list->stream, "%s\n", message);
    list->count++;
}

static void on_message(void *user, const char *message) {
    add(&((listener *)user)->prints, message);
}

static void on_report(void *user, const char *message) {
    add(&((listener *)user)->reports, message);
}

const char *take_messages(message_list *list) {
    fputc('\0', list->stream);
    fflush(list->stream);
    rewind(list->stream);
    list->count = 0;
    return list->text;
}

static void close_list(message_list *list) {
    cr_expect_str_empty(take_messages(list), "unexpected messages:\n%s", list->text);
    fclose(list->stream);
    free(list->text);
}

void run_listening(fixture *model, uint64_t device_flags, void (*body)(listener *l)) {
    NEED(model, TWQ_FEATURE_SHADERS);
    listener l = {.f.info = model->info};
    l.prints.stream = open_memstream(&l.prints.text, &l.prints.size);
    l.reports.stream = open_memstream(&l.reports.text, &l.reports.size);
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_VALIDATE, .on_message = on_message,
                                   .on_report = on_report, .user = &l),
                          &l.f.context));
    OK(twq_device_create(l.f.context,
                         TWQ_DESC(twq_device_desc, .selector = model->info.id, .flags = device_flags),
                         &l.f.device));
    OK(twq_queue_create(l.f.device, TWQ_DESC(twq_queue_desc, .label = "first"), &l.f.queue));
    body(&l);
    model->skipped = l.f.skipped;
    fixture_close(&l.f);
    twq_context_destroy(l.f.context);
    close_list(&l.prints);
    close_list(&l.reports);
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; *text; text++) {
        count += *text == '\n';
    }
    return count;
}

void expect_reports(listener *l, const char *what, const char *pattern) {
    OK(twq_queue_finish(l->f.queue));
    const char *reports = take_messages(&l->reports);
    /* Brackets stand for themselves, since reports are full of them. */
    char escaped[2048] = "";
    for (size_t from = 0, to = 0; pattern[from]; from++) {
        to += (size_t)snprintf(escaped + to, sizeof escaped - to, pattern[from] == '[' ? "\\%c" : "%c",
                               pattern[from]);
    }
    cr_expect(fnmatch(escaped, reports, 0) == 0 && count_lines(reports) == count_lines(pattern),
              "%s on %s: expected\n%sbut got\n%s", what, l->f.info.id, pattern, reports);
}

twq_kernel *make_shader(listener *l, const char *body) {
    char *source = NULL;
    cr_assert_geq(asprintf(&source, "#version 450\n%s", body), 0);
    twq_kernel *kernel = make_kernel(&l->f, TWQ_DESC(twq_kernel_desc, .glsl = source, .path = "s.comp"));
    free(source);
    return kernel;
}

void launch_on(twq_queue *queue, twq_kernel *kernel, uint32_t groups, const twq_range *bindings,
               size_t count) {
    OK(twq_launch(queue, kernel, (twq_size3){groups, 1, 1},
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = count, .label = "run")));
}

twq_buffer *make_zeros(listener *l, uint64_t size) {
    twq_buffer *buffer = make_buffer(&l->f, NULL, size);
    OK(twq_fill(l->f.queue, twq_whole(buffer), &(uint8_t){0}, 1));
    return buffer;
}
