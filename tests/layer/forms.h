/* Creates a kernel from each form in which a shader can reach twinq. */
#ifndef TWINQ_TESTS_FORMS_H
#define TWINQ_TESTS_FORMS_H

#include "layer/pretend.h"

/* Take them in this order: the first leaves the module in the cache, even if the device refuses it. */
typedef enum shader_form {
    FORM_SOURCE,
    FORM_CACHED,
    FORM_PACKAGE,
    FORM_PACKAGE_VERSION_1,
    FORM_COUNT
} shader_form;

/* The caller destroys the kernel. If `kernel` is NULL, it is destroyed at once. */
twq_status create_in_form(fixture *f, const twq_kernel_desc *desc, shader_form form, twq_kernel **kernel);

#endif
