/* Convolution. */
#ifndef TWINQ_CONVOLUTION_H
#define TWINQ_CONVOLUTION_H

#endif
