/* What a monitored shader and the host exchange. Both C and GLSL include this file.
 *
 * The shader gets two more bindings, of 32-bit words. The host writes the state up to the regions before
 * each launch, and copies the tallies back after it.
 *
 *     state (device memory)     | tallies | table | slots | ranges | sinks | owners | regions |
 *     output (mapped memory)    | details | prints |
 *
 * A package may hold code that follows this layout, so any change to it, or to the numbering of the sites,
 * needs a new MONITOR_VERSION. */
#ifndef TWINQ_SHADER_SPIRV_MONITOR_PROTOCOL_H
#define TWINQ_SHADER_SPIRV_MONITOR_PROTOCOL_H

#define MONITOR_VERSION 1U

/* The tallies begin with these counters. A count for each fault of each site follows. */
#define TALLY_PRINTED_WORDS 0U
#define TALLY_DROPPED_PRINTS 1U
#define TALLY_UNWATCHED_GROUPS 2U
#define TALLY_FAULTS 4U

/* A count stops soon after this, so that it cannot wrap and a flood of faults stays cheap. */
#define MOST_COUNTED 1000000U

#define FAULT_RANGE 0U
#define FAULT_UNWRITTEN 1U
#define FAULT_RACE 2U
#define FAULTS_PER_SITE 3U
/* A site that can have one of these cannot have the fault whose number it takes. */
#define FAULT_ADDRESS FAULT_RACE
#define FAULT_BARRIER FAULT_RANGE

/* The details of the first occurrence of each fault of each site. */
#define DETAIL_GROUP 0U      /* counted through the grid, x first */
#define DETAIL_INVOCATION 1U /* gl_LocalInvocationIndex */
#define DETAIL_INDICES 2U    /* the site's first RECORDED_INDICES indices */
#define DETAIL_EXTRA 6U      /* two words: an address, a stamp, or the fewest and most passes of a barrier */
#define DETAIL_WORDS 8U
#define RECORDED_INDICES 4U
/* Stands for a 64-bit index that does not fit in a word. */
#define HUGE_INDEX 0x80000000U

/* For a texel, the indices are its three coordinates and then a word with the level in its low 16 bits, and
 * the index into an array of images above them. The extra words are the level's width, and its height with
 * its depth above it. If the image lacks the level, they are the number of its levels, and 0. */
#define TEXEL_INDEX_SHIFT 16U
#define TEXEL_DEPTH_SHIFT 17U

/* A print is its site's number plus 1, and then its arguments. A zero ends the prints early. */
#define PRINT_CAPACITY_WORDS (1U << 18)

/* The table, which follows the tallies. Its positions count from the start of the state. */
#define TABLE_RANGES_AT 0U
#define TABLE_READABLE_COUNT 1U /* the ranges that addresses may read, sorted by their starts */
#define TABLE_WRITABLE_COUNT 2U /* those that they may write, which follow */
#define TABLE_OWNERS_AT 3U
#define TABLE_REGION_COUNT 4U
#define TABLE_ZERO_SINK 5U  /* two words: the address that a bad read is sent to */
#define TABLE_TRASH_SINK 7U /* the same for a bad write */
#define TABLE_WORDS 12U

/* An entry describes a slot, or the start of a range. A buffer's shadow has two bits for each of its bytes,
 * which are set once the byte has been written. So the host can fill the shadow of any 4 bytes. */
#define BYTES_PER_SHADOW_BYTE 4U
#define BYTES_PER_SHADOW_WORD 16U
#define ENTRY_SHADOW \
    0U                /* two words: the address of the word that covers the first byte; 0 if all is written */
#define ENTRY_SKEW 2U /* how many bytes that word covers before the first byte */
#define ENTRY_BYTES 3U /* the size of a slot's binding, or UNLIMITED_BYTES; for texels, the size of one */
#define ENTRY_WORDS 4U
#define UNLIMITED_BYTES 0xffffffffU

/* A range is an entry and then two addresses. */
#define RANGE_START 4U
#define RANGE_END 6U
#define RANGE_WORDS 8U

/* What an access does. */
#define MODE_READS 1U
#define MODE_WRITES 2U
#define MODE_ATOMIC 4U
#define MODE_STARTS_WRITTEN 8U /* it is to shared memory that has an initialiser */
#define MODE_HAS_VALUE 16U     /* it is a store whose value the check is given */

/* A stamp says who last wrote or read a cell of shared memory, and when. device/shared.glsl explains it. */
#define STAMP_INVOCATION 0x3ffU
#define STAMP_SEVERAL_LANES (1U << 10)
#define STAMP_SEVERAL_SUBGROUPS (1U << 11)
#define STAMP_ATOMIC (1U << 12)
#define STAMP_PHASE_ONE (1U << 13)
#define STAMP_PHASE (7U << 13)
#define STAMP_LINE_SHIFT 16U
#define STAMP_LINE (127U << 16)
#define STAMP_VALUE_SHIFT 23U
#define STAMP_VALUE (31U << 23)
#define STAMP_EPOCH_ONE (1U << 28)
#define STAMP_EPOCH (15U << 28)
#define UNKNOWN_LINE 127U

#endif
