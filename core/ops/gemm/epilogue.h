/* GEMM's side of the program's own epilogues: checking one with its arguments, and keeping those. */
#ifndef TWINQ_OPS_GEMM_EPILOGUE_H
#define TWINQ_OPS_GEMM_EPILOGUE_H

#include "ops/gemm/problem.h"
#include "runtime/queue/operation.h"

/* Checks the desc's epilogue and its arguments, and sets them in a problem that is otherwise complete. */
twq_status gemm_check_epilogue(const twq_device *device, const twq_gemm_desc *desc, gemm_problem *problem);

/* Checks that no epilogue of a group reads the output of another product. */
twq_status gemm_check_group_epilogues(const gemm_problem *problems, size_t count);

/* Makes the operation hold the problem's epilogue, its ranges, and copies of its arguments, to which the
 * problem then points. */
twq_status gemm_keep_epilogue(operation *work, gemm_problem *problem);

#endif
