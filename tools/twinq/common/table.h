/* Aligned tables on standard output. Start with `table t = {0}`, or set its first two fields. */
#ifndef TWINQ_COMMAND_TABLE_H
#define TWINQ_COMMAND_TABLE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct table {
    int indent;
    /* A letter per column, 'l' or 'r'. The last one holds for the other columns. Default: "l". */
    const char *alignment;
    struct table_entry *entries;
    size_t entry_count;
    size_t next_column;
} table;

/* Adds a cell to the current row. Rows may differ in length. */
void table_cell(table *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a last cell that widens no column, for a remark or a reason, and ends the row. */
void table_remark(table *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

void table_end_row(table *t);

/* Prints the table and empties it. */
void table_print(table *t);

/* Empties the table without printing it. */
void table_clear(table *t);

#endif
