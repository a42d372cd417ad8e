# %%
def assert_values(array, values):
    assert array.asnumpy().tolist() == values, f"{array} is not {values}"

# %% making and printing
a = mx.nd.array([[1, 2], [3, 4]])
assert str(a) == "\n[[1. 2.]\n [3. 4.]]\n<NDArray 2x2 @cpu(0)>" and (a.shape, a.size, a.ndim, len(a)) == ((2, 2), 4, 2, 2)
assert a.dtype == np.float32 == mx.nd.array(np.arange(2)).dtype and mx.nd.array(a.astype(int)).dtype == "int64"
assert_values(mx.nd.full(2, 7) + mx.nd.arange(2) + mx.nd.zeros((2,)) + mx.nd.eye(2)[0], [8, 8])
assert mx.nd.array([2 ** 60 + 1], dtype="int64").asscalar() == 2 ** 60 + 1 and f"{a[0, 1]:.1f}" == "2.0"
assert isinstance(a, mx.nd.NDArray) and not isinstance(a.asnumpy(), mx.nd.NDArray) and mx.nd.array(3).shape == (1,)

# %% operators
a = mx.nd.array([[1, 2], [3, 4]])
assert_values(2 ** a - a * mx.nd.array([1, 0]) + 12 / a % 5, [[3, 5], [9, 19]])
assert_values((a > 2) + (2 == a) * 10 + (3 <= a), [[0, 10], [2, 2]])
assert_values(a @ a.T, [[5, 11], [11, 25]])
assert_values(abs(-a).sum(1) + mx.nd.maximum(2, a)[0] + a.max(axis=0, keepdims=True)[0], [8, 13])
assert_values(mx.nd.concat(*mx.nd.split(a, num_outputs=2, axis=0), dim=1), [[1, 2, 3, 4]])
assert_values(mx.nd.concatenate([a[1:], a[:1]]), [[3, 4], [1, 2]])
assert_values(mx.nd.slice_axis(a, axis=1, begin=1, end=None), [[2], [4]])
assert_values(mx.nd.contrib.div_sqrt_dim(mx.nd.ones((1, 4))), [[0.5] * 4])
assert mx.nd.sum(a) == 10 and not mx.nd.zeros(1) and mx.nd.maximum(1, 2) == 2 and sum(row for row in a).shape == (2,)

# %% in place
a = mx.nd.arange(6).reshape((2, 3))
alias, row, flat, column = a, a[1], a.reshape(-1), a[:, 0]
a += 1
a[0] *= 2
a[1, 1:] = [0, -1]
a[:, 0] -= mx.nd.array([1, 1])
assert alias is a and id(alias) == id(a) and mx.nd.relu(row, out=row) is row
assert_values(flat, [1, 4, 6, 3, 0, 0])
assert_values(column, [0, 3])
a[:] = np.array([1, 2, 3])
a[mx.nd.array([0]), ::2] = 9
assert_values(a[::-1], [[1, 2, 3], [9, 2, 9]])
assert_values(a[1, 2], [3])
assert a.reshape(0, 1, -1).shape == (2, 1, 3) and a.copy() is not a and a.copyto(alias) is alias

# %% devices
with mx.cpu_pinned():
    a = mx.nd.ones(1) + mx.nd.random.uniform()
assert str(a.context) == "cpu_pinned(0)" and mx.current_context() == mx.cpu() == mx.Context("cpu", 0)
assert a.as_in_context(mx.cpu_pinned()) is a and a.copyto(mx.cpu_shared(1)).context.device_id == 1

# %% seeds
def draw_samples(seed):
    mx.random.seed(seed)
    weight = mx.nd.zeros((2, 2))
    mx.init.Xavier()("w_weight", weight)
    return (weight + mx.nd.random.normal(0, 1, (2, 2)) + mx.random.randn(2, 2)).asnumpy().tolist()
assert draw_samples(1) == draw_samples(1) != draw_samples(2)
np.random.seed(3)
order = np.random.permutation(20)
assert sorted(order.tolist()) == list(range(20)) != order.tolist() and abs(np.random.randn(4000).std() - 1) < 0.1

# %% files
a, s = mx.nd.array([[1, 0]]), mx.nd.array([[0, 2]]).tostype("csr")
mx.nd.save("list.params", [a, s])
mx.nd.save("dict.npz", {"a": a})
np.save("one", np.arange(3))
np.savez("two", np.ones(1), b=np.zeros(2))
assert [x.stype for x in mx.nd.load("list.params")] == ["default", "csr"] and list(np.load("two.npz")) == ["arr_0", "b"]
assert_values(mx.nd.load("dict.npz")["a"], [[1, 0]])
assert_values(mx.nd.load("one.npy")[0], np.load("one.npy").tolist())

# %% csr
a = mx.nd.sparse.csr_matrix(([7, 8, 9], [0, 2, 1], [0, 2, 2, 3]))
dense = [[7, 0, 8], [0, 0, 0], [0, 9, 0]]
for other in (a, mx.nd.sparse.csr_matrix(np.array(dense)), mx.nd.sparse.csr_matrix(([9, 3, 8, 4], ([2, 0, 0, 0], [1, 0, 2, 0])))):
    other.check_format()
    assert_values(other, dense), assert_values(other.data, [7, 8, 9]), assert_values(other.indices, [0, 2, 1]), assert_values(other.indptr, [0, 2, 2, 3])
assert [x.stype for x in (a * 2, a + a, a[1:], a.copy(), a + 1)] == ["csr"] * 4 + ["default"] and str(a) == "\n<CSRNDArray 3x3 @cpu(0)>"
assert_values(a[-1], dense[2:])
assert mx.nd.sparse.dot(a, mx.nd.ones((3, 1)), transpose_a=True).stype == "row_sparse"
a += a
assert a.stype == "csr" and a.sum() == 48 and mx.nd.sparse.csr_matrix((2, 10**9)).data.size == 0

# %% row_sparse
r = mx.nd.sparse.row_sparse_array(([[1, 2], [3, 4]], [1, 4]), shape=(10**9, 2))
assert isinstance(r, mx.nd.sparse.RowSparseNDArray) and isinstance(r, mx.nd.NDArray)
assert_values(r.retain([0, 4]).data.sum(), [7])
assert_values(mx.nd.sparse.retain(r * 2, mx.nd.array([1])).data, [[2, 4]])

# %% fallbacks
before = len(mx.fallbacks())
a = mx.nd.array([[0, 1], [2, 0]]).tostype("csr")
for _ in range(3):
    mx.nd.exp(a * 2)
a[:] = mx.nd.ones((2, 2), mx.cpu_pinned())
[one, copy] = mx.fallbacks()[before:]
assert (one.op, one.count, one.in_stypes) == ("exp", 3, ["csr"]) and (copy.from_device, copy.out_stypes) == ("cpu_pinned(0)", ["csr"])
cache = mx.primitive_cache()
assert cache.hits >= 2 and cache.entries == len(cache.keys) <= cache.max_entries
