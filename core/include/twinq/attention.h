/* Attention. */
#ifndef TWINQ_ATTENTION_H
#define TWINQ_ATTENTION_H

#endif
