/* Samplers, as --sampler spells them. */
#ifndef TWINQ_COMMAND_RUN_SAMPLERS_H
#define TWINQ_COMMAND_RUN_SAMPLERS_H

#include "common/text.h"

bool slot_takes_sampler(const twq_binding_info *slot);

/* Parses words with commas between them, such as "linear,repeat". What they leave out is 0. */
int sampler_parse(const char *text, twq_sampler *sampler);

/* Returns the words that give this sampler. */
short_text sampler_text(twq_sampler sampler);

#endif
