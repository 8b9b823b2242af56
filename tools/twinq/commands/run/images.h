/* The arguments that have a format: images and texel buffers. */
#ifndef TWINQ_COMMAND_RUN_IMAGES_H
#define TWINQ_COMMAND_RUN_IMAGES_H

#include "commands/run/arguments.h"

bool slot_takes_image(const twq_binding_info *slot);

/* Returns how the size of the slot's image is written, such as "WIDTHxHEIGHT". */
const char *slot_size_form(const twq_binding_info *slot);

/* Gives an image its format, its size and its contents. `stated` is the value of --format, if any. */
int image_resolve(const arguments *a, const buffer_request *wanted, twq_format stated,
                  buffer_argument *image);

/* Gives a texel buffer its format, and the type of that format's channels. */
int texel_buffer_resolve(const arguments *a, twq_format stated, buffer_argument *buffer);

/* Returns the options with which the image is created. */
twq_image_desc image_describe(const arguments *a, const buffer_argument *image);

/* Returns the grid that has an invocation for each texel. */
twq_size3 image_grid(const arguments *a, const buffer_argument *image);

/* Returns the first image that the kernel writes, or NULL. */
const buffer_argument *images_first_written(const arguments *a);

#endif
