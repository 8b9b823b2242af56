/* What a device can do with images. Only an open device tells that. */
#ifndef TWINQ_COMMAND_DEVICES_IMAGES_H
#define TWINQ_COMMAND_DEVICES_IMAGES_H

#include "common/setup.h"
#include "common/table.h"

/* Adds "images" to the document's entry for s->devices[index], and the same to the table. The earlier devices
 * must have been reported. If the device does not open, the report gives the reason instead. */
void device_report_images(const setup *s, size_t index, table *t);

#endif
