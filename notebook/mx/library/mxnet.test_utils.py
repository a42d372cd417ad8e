def list_gpus():
    "Always empty."
    return []

def default_context():
    "The default device."
    return mx.current_context()

def same(a, b):
    "Whether shapes and elements are equal."
    return np.array_equal(a, b)

def almost_equal(a, b, rtol=1e-5, atol=1e-20):
    "Whether all elements are equal within the tolerance."
    return np.allclose(a, b, rtol, atol)

def assert_almost_equal(a, b, rtol=1e-5, atol=1e-20):
    "Fails unless all elements are equal within the tolerance."
    np.testing.assert_allclose(a, b, rtol, atol, equal_nan=False)

def rand_ndarray(shape, stype="default", density=None, dtype=None):
    "Uniform numbers below 1. Density is the approximate fraction of entries or rows that a sparse array stores."
    if stype == "default":
        return mx.nd.array(np.random.random(shape), dtype=dtype)
    density = np.random.random() if density is None else density
    if stype == "row_sparse":
        [rows] = np.nonzero(np.random.random(shape[0]) < density)
        return mx.nd.sparse.row_sparse_array((np.random.random((rows.size, *shape[1:])), rows), shape, dtype=dtype)
    if density > 0.05:
        rows, columns = np.nonzero(np.random.random(shape) < density)
    else:  # avoids allocating the dense shape
        flat_indices = np.unique(np.random.randint(shape[0] * shape[1], size=int(density * shape[0] * shape[1])))
        rows, columns = flat_indices // shape[1], flat_indices % shape[1]
    return mx.nd.sparse.csr_matrix((np.random.random(rows.size), (rows, columns)), shape, dtype=dtype).tostype(stype)
