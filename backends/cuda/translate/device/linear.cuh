// Linear algebra and GLSL's geometric functions, on vectors and matrices of floats or doubles.
template <typename T, int Columns, int Rows> using matrix = vec<vec<T, Rows>, Columns>;

// GLSL's geometric functions also take scalars, which pass through them as vectors of one component.
template <typename T> DEVICE vec<T, 1> as_vector(T x) {
    return {{x}};
}

template <typename T> DEVICE T as_scalar(T x) {
    return x;
}

template <typename T> DEVICE T as_scalar(vec<T, 1> v) {
    return v.e[0];
}

template <rounding R, typename T, int N> DEVICE T dot(vec<T, N> a, vec<T, N> b) {
    T sum = multiply<R>(a.e[0], b.e[0]);
    FOR_EACH(i, N - 1) sum = add<R>(sum, multiply<R>(a.e[i + 1], b.e[i + 1]));
    return sum;
}

template <rounding R, typename T, int N> DEVICE vec<T, N> difference(vec<T, N> a, vec<T, N> b) {
    FOR_EACH(i, N) a.e[i] = add<R>(a.e[i], -b.e[i]);
    return a;
}

template <rounding R, typename T, int N> DEVICE vec<T, N> scale(vec<T, N> v, T factor) {
    FOR_EACH(i, N) v.e[i] = multiply<R>(v.e[i], factor);
    return v;
}

template <rounding R, typename T, int C, int N> DEVICE matrix<T, C, N> scale(matrix<T, C, N> m, T factor) {
    FOR_EACH(i, C) m.e[i] = scale<R>(m.e[i], factor);
    return m;
}

template <typename T, int C, int N> DEVICE matrix<T, N, C> transpose(matrix<T, C, N> m) {
    matrix<T, N, C> flipped;
    FOR_EACH(column, C) FOR_EACH(row, N) flipped.e[row].e[column] = m.e[column].e[row];
    return flipped;
}

template <rounding R, typename T, int C, int N>
DEVICE vec<T, N> matrix_times_vector(matrix<T, C, N> m, vec<T, C> v) {
    const matrix<T, N, C> rows = transpose(m);
    vec<T, N> product;
    FOR_EACH(row, N) product.e[row] = dot<R>(rows.e[row], v);
    return product;
}

template <rounding R, typename T, int K, int N, int C>
DEVICE matrix<T, C, N> matrix_times_matrix(matrix<T, K, N> a, matrix<T, C, K> b) {
    matrix<T, C, N> product;
    FOR_EACH(column, C) product.e[column] = matrix_times_vector<R>(a, b.e[column]);
    return product;
}

template <rounding R, typename T, int N, int C>
DEVICE matrix<T, C, N> outer_product(vec<T, N> a, vec<T, C> b) {
    matrix<T, C, N> product;
    FOR_EACH(column, C) product.e[column] = scale<R>(a, b.e[column]);
    return product;
}

template <typename T, int N> DEVICE T determinant(matrix<T, N, N> m);

template <typename T, int N> DEVICE T cofactor(matrix<T, N, N> m, int column, int row) {
    matrix<T, N - 1, N - 1> rest;
    FOR_EACH(i, N - 1) FOR_EACH(j, N - 1) rest.e[i].e[j] = m.e[i + (i >= column)].e[j + (j >= row)];
    return (column + row) % 2 ? -determinant(rest) : determinant(rest);
}

template <typename T, int N> DEVICE T determinant(matrix<T, N, N> m) {
    if constexpr (N == 1) {
        return m.e[0].e[0];
    } else {
        T sum = m.e[0].e[0] * cofactor(m, 0, 0);
        FOR_EACH(i, N - 1) sum += m.e[i + 1].e[0] * cofactor(m, i + 1, 0);
        return sum;
    }
}

template <typename T, int N> DEVICE matrix<T, N, N> inverse(matrix<T, N, N> m) {
    matrix<T, N, N> adjugate;
    FOR_EACH(column, N) FOR_EACH(row, N) adjugate.e[column].e[row] = cofactor(m, row, column);
    return scale<fused>(adjugate, divide(T(1), determinant(m)));
}

template <rounding R, typename T, int N> DEVICE T length(vec<T, N> v) {
    return N == 1 ? fabs(v.e[0]) : fast_sqrt(dot<R>(v, v));
}

template <rounding R, typename T, int N> DEVICE vec<T, N> normalize(vec<T, N> v) {
    return scale<R>(v, fast_rsqrt(dot<R>(v, v)));
}

template <rounding R, typename T> DEVICE vec<T, 3> cross(vec<T, 3> a, vec<T, 3> b) {
    vec<T, 3> normal;
    FOR_EACH(i, 3) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        normal.e[i] = add<R>(multiply<R>(a.e[j], b.e[k]), -multiply<R>(b.e[j], a.e[k]));
    }
    return normal;
}

template <rounding R, typename T, int N>
DEVICE vec<T, N> face_forward(vec<T, N> normal, vec<T, N> incident, vec<T, N> reference) {
    return scale<R>(normal, T(dot<R>(reference, incident) < 0 ? 1 : -1));
}

template <rounding R, typename T, int N> DEVICE vec<T, N> reflect(vec<T, N> incident, vec<T, N> normal) {
    return difference<R>(incident, scale<R>(normal, 2 * dot<R>(normal, incident)));
}

template <rounding R, typename T, int N, typename Ratio>
DEVICE vec<T, N> refract(vec<T, N> incident, vec<T, N> normal, Ratio ratio) {
    const T eta = ratio;
    const T cosine = dot<R>(normal, incident);
    const T k = 1 - eta * eta * (1 - cosine * cosine);
    if (k < 0) {
        return {};
    }
    return difference<R>(scale<R>(incident, eta), scale<R>(normal, eta * cosine + fast_sqrt(k)));
}
