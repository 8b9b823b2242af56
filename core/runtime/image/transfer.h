/* What the commands that move an image's texels have in common. A backend only copies between an image and a
 * buffer, with aligned rows. All else is made of such copies, through scratch or staging memory. */
#ifndef TWINQ_RUNTIME_IMAGE_TRANSFER_H
#define TWINQ_RUNTIME_IMAGE_TRANSFER_H

#include "runtime/image/image.h"

/* The most scratch memory that such a command takes. */
#define IMAGE_SCRATCH_BYTES (16 * MIB)

extern const operation_kind image_copy_operation;
extern const operation_kind image_clear_operation;

/* Like region_check, and also fails if the image does not let copies read it or write it. */
twq_status transfer_check(const twq_device *device, twq_region region, twq_access access, const char *role);

/* Declares the use of a region, and keeps what a trace shows of it. */
twq_status transfer_use(operation *work, twq_region region, twq_access access);

/* Adds a step that copies between a region that is not empty and the rows that begin at the start of `range`.
 * That start and `row_bytes` are multiples of a texel's size. 0 stands for rows with no gaps. */
twq_status transfer_add(operation *work, image_action action, twq_region region, twq_range range,
                        uint64_t row_bytes);

#endif
