#include "runtime/trace_log.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

/* A device is a process of the file, and a queue one of its threads. */
typedef struct track {
    unsigned device;
    unsigned queue;
} track;

struct trace {
    object counted;
    uint64_t origin_ns;
    mutex lock;  /* guards what follows */
    text events; /* each followed by a comma */
    ARRAY(track) tracks;
    size_t dropped;
};

static void trace_free(object *self) {
    trace *log = (trace *)self;
    text_free(&log->events);
    free(log->tracks.items);
    mutex_destroy(&log->lock);
    free(log);
}

twq_status trace_create(trace **created) {
    *created = NEW(trace);
    if (!*created) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&(*created)->counted, trace_free);
    mutex_create(&(*created)->lock);
    (*created)->origin_ns = system_nanoseconds();
    return TWQ_OK;
}

/* The length of the well-formed UTF-8 sequence of two bytes or more that starts here, or 0. */
static size_t sequence_length(const unsigned char *at) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = at[0] < 0xc0 || at[0] >= 0xf8 ? 0 : 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    uint32_t point = at[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
        point = point << 6 | (at[i] & 0x3f);
    }
    return point >= least[length] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) ? length : 0;
}

/* The inside of a JSON string. Bytes that are not UTF-8 become U+FFFD. */
static void append_escaped(text *out, const char *string) {
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = *at < 0x80 ? 1 : sequence_length(at);
        if (length == 0 || *at < ' ' || *at == '"' || *at == '\\') {
            text_format(out, "\\u%04x", length == 0 ? 0xfffd : *at);
            at++;
        } else {
            text_append(out, at, length);
            at += length;
        }
    }
}

/* Printed from integers, since the locale may give "%f" a decimal comma. */
static void append_microseconds(text *out, const char *key, double nanoseconds) {
    uint64_t whole = (uint64_t)(nanoseconds < 0 ? -nanoseconds : nanoseconds);
    text_format(out, ",\"%s\":%s%" PRIu64 ".%03" PRIu64, key, nanoseconds < 0 ? "-" : "", whole / 1000,
                whole % 1000);
}

static void begin_name(text *out, track place, const char *of) {
    text_format(out, "{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\",\"args\":{\"name\":\"",
                place.device, place.queue, of);
}

static twq_status name_track(trace *log, const twq_queue *queue, track place) {
    for (size_t i = log->tracks.count; i-- > 0;) {
        if (log->tracks.items[i].device == place.device && log->tracks.items[i].queue == place.queue) {
            return TWQ_OK;
        }
    }
    begin_name(&log->events, place, "process");
    text_format(&log->events, "%s ", queue->device->info.id);
    append_escaped(&log->events, queue->device->info.name);
    text_format(&log->events, "\"}},\n");
    begin_name(&log->events, place, "thread");
    append_escaped(&log->events, queue->label);
    text_format(&log->events, "\"}},\n");
    return log->events.failed ? TWQ_ERROR_OUT_OF_HOST_MEMORY : ARRAY_PUSH(&log->tracks, place);
}

void trace_add(trace *log, const twq_queue *queue, const char *category, const char *label, double start,
               double duration) {
    track place = {queue->device->number, queue->number};
    text *out = &log->events;
    mutex_lock(&log->lock);
    size_t whole = out->size;
    if (name_track(log, queue, place) == TWQ_OK) {
        whole = out->size;
        text_format(out, "{\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"cat\":\"%s\"", place.device, place.queue,
                    category);
        append_microseconds(out, "ts", start * 1e9 - (double)log->origin_ns);
        append_microseconds(out, "dur", duration * 1e9);
        text_format(out, ",\"name\":\"");
        append_escaped(out, label);
        text_format(out, "\"},\n");
    } else {
        out->failed = true;
    }
    if (out->failed) { /* lose this slice, not the trace */
        out->size = whole;
        out->failed = false;
        log->dropped++;
    }
    mutex_unlock(&log->lock);
}

void trace_drop(trace *log) {
    mutex_lock(&log->lock);
    log->dropped++;
    mutex_unlock(&log->lock);
}

twq_status trace_write(trace *log, const char *path) {
    text file = {0};
    mutex_lock(&log->lock);
    text_format(
        &file,
        "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"twinq\":\"%s\",\"dropped\":%zu},\"traceEvents\":[\n",
        twq_version(), log->dropped);
    text_append(&file, log->events.data, log->events.size > 0 ? log->events.size - strlen(",\n") : 0);
    mutex_unlock(&log->lock);
    text_format(&file, "\n]}\n");
    bytes contents = {0};
    TRY(text_finish(&file, &contents));
    twq_status status = file_replace(path, contents.data, contents.size);
    free(contents.data);
    return status;
}
