#include "commands/bench/report/page.h"

#include "common/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static void put_escaped(FILE *out, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text)) {
            fprintf(out, "&#%d;", *text);
        } else {
            fputc(iscntrl((unsigned char)*text) ? ' ' : *text, out);
        }
    }
}

void page_put(const page *p, const char *markup, ...) {
    va_list arguments;
    va_start(arguments, markup);
    for (const char *next = markup; *next; next++) {
        if (*next != '%') {
            fputc(*next, p->out);
            continue;
        }
        next++;
        if (*next == '%') {
            fputc('%', p->out);
        } else if (*next == 's') {
            put_escaped(p->out, va_arg(arguments, const char *));
        } else if (*next == 'z') {
            fprintf(p->out, "%zu", va_arg(arguments, size_t));
            next++;
        } else {
            fprintf(p->out, "%.*f", next[1] - '0', va_arg(arguments, double));
            next += 2;
        }
    }
    va_end(arguments);
}

void page_put_device(const page *p, size_t index) {
    page_put(p, "<span class='key c%zu'>%s</span>", index % PAGE_COLORS,
             text_at(json_array_get(p->devices, index), "id"));
}

void page_open_table(const page *p, const char *class_name, const char *const *titles) {
    page_put(p, "<div class=scroll><table class='%s'><thead><tr>", class_name);
    for (; *titles; titles++) {
        page_put(p, "<th>%s", *titles);
    }
    for (size_t i = 0; i < json_array_size(p->devices); i++) {
        page_put(p, "<th class=device>");
        page_put_device(p, i);
    }
    page_put(p, "</thead>\n");
}

double round_step(double range, double parts) {
    double power = pow(10, floor(log10(range / parts)));
    double digit = range / parts / power;
    if (digit > 5) {
        return 10 * power;
    }
    return (digit > 2 ? 5 : ceil(digit)) * power;
}
