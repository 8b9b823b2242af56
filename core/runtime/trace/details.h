/* A command's details are what a viewer shows when its slice is selected, such as a GEMM's shape. They are
 * built as the members of a JSON object, without the braces. */
#ifndef TWINQ_RUNTIME_TRACE_DETAILS_H
#define TWINQ_RUNTIME_TRACE_DETAILS_H

#include "runtime/queue/operation.h"

/* These add a member. The key must need no escaping. */
void details_add_string(text *details, const char *key, const char *value);
void details_add_number(text *details, const char *key, uint64_t value);

/* Adds the value that has been built in `value`, and frees that. */
void details_add_text(text *details, const char *key, text *value);

/* Adds all that is known about an operation. */
void details_add_operation(text *details, const operation *work);

/* Appends the text of a JSON string, without the quotes. Bytes that are not valid UTF-8 become U+FFFD. */
void json_append_escaped(text *out, const char *string);

#endif
