/* The values of --const and --variant, read by the types that the shader declares. */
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
    const char *shader; /* its name in messages */
    bool are_known;     /* a package does not tell them */
    struct constant_declaration *items;
    size_t count;
    void *text; /* the compiler's list, which the items point into */
} constant_declarations;

/* Asks the compiler. Release the declarations after a failure too. */
int declarations_load(constant_declarations *declared, twq_context *context, const twq_kernel_desc *shader,
                      const char *name);
void declarations_release(constant_declarations *declared);

/* Parses ID=VALUE[,ID=VALUE]... into the list, where each replaces an earlier value of its ID. A value must
 * fit its constant's type. An ID that the shader does not declare gets a warning. */
int constants_parse(constant_list *list, const constant_declarations *declared, const char *flag,
                    const char *text);

void constants_set(constant_list *list, twq_constant constant);

#endif
