/* Finding transfers (copies and fills) that must not share a submission.
 *
 * NVIDIA's driver lets a transfer overtake an earlier one, in spite of a barrier, if the two reach the same
 * memory through different buffers. Only the program's own memory can be reached in that way. Queues and
 * graphs therefore end a batch before such a transfer. */
#ifndef TWINQ_VULKAN_ALIASING_H
#define TWINQ_VULKAN_ALIASING_H

#include "backend.h"

/* Whether a step is a transfer that accesses the program's own memory. No other step needs the test below. */
bool vulkan_transfer_may_alias(const step *work);

/* Whether both steps are transfers, and one may write memory that the other accesses through another
 * buffer. */
bool vulkan_transfers_alias(const step *transfer, const step *other);

#endif
