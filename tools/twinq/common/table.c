#include "common/table.h"

#include "base/numbers.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

enum { COLUMN_GAP = 2, UTF8_TAG_MASK = 0xc0, UTF8_CONTINUATION = 0x80 };

typedef struct table_entry {
    char *text;
    size_t column;
    bool is_remark;
} table_entry;

static int text_width(const char *text) {
    int width = 0;
    for (; *text; text++) {
        width += (*text & UTF8_TAG_MASK) != UTF8_CONTINUATION;
    }
    return width;
}

static void add_entry(table *t, char *text, bool is_remark) {
    APPEND(t->entries, t->entry_count, (table_entry){blank_controls(text), t->next_column, is_remark});
    t->next_column = is_remark ? 0 : t->next_column + 1;
}

void table_cell(table *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_entry(t, format_text_list(format, arguments), false);
    va_end(arguments);
}

void table_remark(table *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_entry(t, format_text_list(format, arguments), true);
    va_end(arguments);
}

void table_end_row(table *t) {
    t->next_column = 0;
}

static bool aligns_right(const table *t, const table_entry *entry) {
    if (!t->alignment || entry->is_remark) {
        return false;
    }
    size_t last = strlen(t->alignment) - 1;
    return t->alignment[min_u64(entry->column, last)] == 'r';
}

static int *measure_columns(const table *t) {
    int *widths = allocate(t->entry_count, sizeof *widths);
    for (size_t i = 0; i < t->entry_count; i++) {
        const table_entry *entry = &t->entries[i];
        if (!entry->is_remark && text_width(entry->text) > widths[entry->column]) {
            widths[entry->column] = text_width(entry->text);
        }
    }
    return widths;
}

void table_print(table *t) {
    int *widths = measure_columns(t);
    /* Spaces are printed only once text follows them, so that no line ends in spaces. */
    int spaces = t->indent;
    for (size_t i = 0; i < t->entry_count; i++) {
        const table_entry *entry = &t->entries[i];
        int padding = widths[entry->column] - text_width(entry->text);
        int before = aligns_right(t, entry) ? padding : 0;
        spaces += before;
        if (entry->text[0]) {
            printf("%*s%s", spaces, "", entry->text);
            spaces = 0;
        }
        spaces += padding - before + COLUMN_GAP;
        if (i + 1 == t->entry_count || t->entries[i + 1].column == 0) {
            putchar('\n');
            spaces = t->indent;
        }
    }
    free(widths);
    table_clear(t);
}

void table_clear(table *t) {
    for (size_t i = 0; i < t->entry_count; i++) {
        free(t->entries[i].text);
    }
    free(t->entries);
    *t = (table){.indent = t->indent, .alignment = t->alignment};
}
