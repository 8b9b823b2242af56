/* The headers that a CUDA file gets in place of the host's, which NVRTC cannot read.
 *
 * Nearly all of them become one header, the prelude. It has the device's share of the C library. libcu++
 * takes seconds to compile, so the prelude includes it only if the device code uses the rest of namespace
 * std. */
#ifndef TWINQ_CUDA_SOURCE_LIBRARY_H
#define TWINQ_CUDA_SOURCE_LIBRARY_H

#include "backends/cuda/source/tokens.h"

#define PRELUDE_NAME "twinq_prelude.h"
#define PRELUDE_INCLUDE "<" PRELUDE_NAME ">"

/* A header that NVRTC gets from memory. */
typedef struct memory_header {
    const char *name;
    const char *contents;
} memory_header;

/* All but the prelude. Some have the names of C headers, since the toolkit's headers include those. */
extern const memory_header library_headers[];
extern const size_t library_header_count;

/* For a header of C, C++ or POSIX, returns what to include instead. Otherwise NULL. */
const char *library_standard_substitute(const char *header);

/* The same for the header of another library that is mostly host code. */
const char *library_substitute(const char *header);

/* What the prelude must provide. */
typedef struct library_needs {
    bool cxx;     /* more of namespace std than the C library */
    bool complex; /* std::complex */
    bool thrust;
    bool long_long_integers;              /* some header defines uint64_t as `unsigned long long` */
    ARRAY(const source_name *) c_names;   /* those that are used as std::NAME */
    ARRAY(const source_name *) cxx_names; /* those that may be used through `using namespace std` */
} library_needs;

/* Adds what a range of tokens needs, apart from those that are left out. */
twq_status library_add_needs(library_needs *needs, token_range range, bool opens_std);
void library_free_needs(library_needs *needs);

/* Whether the range has `using namespace std`. */
bool library_opens_std(token_range range);

/* Makes each `using namespace std` of the range open only what the prelude has chosen for it. */
void library_narrow_std(const library_needs *needs, token_range range);

void library_write_prelude(const library_needs *needs, text *out);

#endif
