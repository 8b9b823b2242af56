/* Makes libcu++ the namespace std, for device code that uses more of it than the C library. */
#if __has_include(<cuda/std/type_traits>)
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/cmath>
#include <cuda/std/complex>
#include <cuda/std/cstddef>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/tuple>
#include <cuda/std/type_traits>
#include <cuda/std/utility>

/* Not every toolkit has these. */
#if __has_include(<cuda/std/algorithm>)
#include <cuda/std/algorithm>
#elif __has_include(<cuda/std/__algorithm_>)
#include <cuda/std/__algorithm_>
#endif
#if __has_include(<cuda/std/numeric>)
#include <cuda/std/numbers>
#include <cuda/std/numeric>
#include <cuda/std/optional>
#include <cuda/std/span>
#endif

namespace std {
using namespace ::cuda::std;
}
#endif
