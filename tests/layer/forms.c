#include "layer/forms.h"

#include "shader/record.h"

/* A package with no CUDA code differs between the two versions only in the number after its magic number. */
static text make_package(fixture *f, const twq_kernel_desc *desc, bool version_1) {
    char *made = NULL;
    size_t size = 0;
    OK(twq_compile(f->context, desc, TWQ_OUTPUT_PACKAGE, NULL, (void **)&made, &size));
    if (version_1) {
        memcpy(made + sizeof(uint64_t), &(uint64_t){1}, sizeof(uint64_t));
    }
    text package = {0};
    text_append(&package, made, size - sizeof(uint64_t));
    record_seal(&package);
    twq_free(made);
    return package;
}

twq_status create_in_form(fixture *f, const twq_kernel_desc *desc, shader_form form, twq_kernel **kernel) {
    twq_kernel_desc given = *desc;
    text package = {0};
    if (form >= FORM_PACKAGE) {
        package = make_package(f, desc, form == FORM_PACKAGE_VERSION_1);
        given = *TWQ_DESC(twq_kernel_desc, .package = package.data, .package_size = package.size,
                          .constants = desc->constants, .constant_count = desc->constant_count);
    }
    twq_kernel *made = NULL;
    twq_status status = twq_kernel_create(f->device, &given, &made);
    text_free(&package);
    if (status == TWQ_OK && form == FORM_CACHED) {
        twq_kernel_info info = {.struct_size = sizeof info};
        OK(twq_kernel_get_info(made, &info));
        cr_assert(info.cached);
    }
    if (kernel) {
        *kernel = made;
    } else {
        twq_kernel_destroy(made);
    }
    return status;
}
