/* Prints tables with aligned columns on standard output. A table starts zeroed, and its user may then set
 * `indent` and `alignment`. */
#ifndef TWINQ_COMMAND_TABLE_H
#define TWINQ_COMMAND_TABLE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct table {
    int indent;
    /* One letter per column: 'l' for left or 'r' for right. The last letter also applies to any further
     * columns. NULL aligns everything left. */
    const char *alignment;
    struct table_entry *entries;
    size_t entry_count;
    size_t next_column;
} table;

/* Adds a cell to the current row. Rows may differ in length. */
void table_cell(table *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ends the row with a cell that does not count towards its column's width, such as a remark or a reason. */
void table_remark(table *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

void table_end_row(table *t);

/* Prints the table and empties it. */
void table_print(table *t);

/* Empties the table without printing it. */
void table_clear(table *t);

#endif
