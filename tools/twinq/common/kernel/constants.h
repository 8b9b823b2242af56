/* Parses the values of --const and --variant, according to the types that the shader declares for them. */
#ifndef TWINQ_COMMAND_KERNEL_CONSTANTS_H
#define TWINQ_COMMAND_KERNEL_CONSTANTS_H

#include <stdbool.h>
#include <twinq.h>

typedef struct constant_list {
    twq_constant *items;
    size_t count;
} constant_list;

/* The specialization constants that a shader declares. */
typedef struct constant_declarations {
    const char *shader; /* the shader's name, for messages */
    bool are_known;     /* false for a package, which does not record its declarations */
    struct constant_declaration *items;
    size_t count;
    void *text; /* the compiler's list, which the items point into */
} constant_declarations;

/* Gets the declarations from the compiler. Release them even after a failure. */
int declarations_load(constant_declarations *declared, twq_context *context, const twq_kernel_desc *shader,
                      const char *name);
void declarations_release(constant_declarations *declared);

/* Parses ID=VALUE[,ID=VALUE]... and sets each of them in the list. A value must
 * fit its constant's type. An ID that the shader does not declare gets a warning. */
int constants_parse(constant_list *list, const constant_declarations *declared, const char *flag,
                    const char *text);

/* Adds a constant to the list, or replaces the earlier value with the same ID. */
void constants_set(constant_list *list, twq_constant constant);

#endif
