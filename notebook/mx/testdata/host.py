# host.txt is what NumPy 2.4 prints for this file, with set_printoptions(legacy="1.25").
import numpy as np

a = np.arange(24).reshape(2, 3, 4)
f = np.array([[1.5, -2, 0.125], [1000, 3, 4]], dtype=np.float32)
for value in [a, f, f / 3, f > 0, np.array([1e-5, 1]), np.array([1e10, 2.5e-100]), np.zeros((2, 0)), np.array([]),
              np.array([np.nan, 1.5, -np.inf]), np.arange(2000), np.arange(2000.).reshape(20, 100), np.linspace(0, 1, 30),
              np.ones(3, dtype="uint8"), np.array([0.1, 2], dtype=np.float16), np.arange(30, dtype="float32") / 7,
              np.arange(1200).reshape(8, 10, 15) % 7, np.eye(2, dtype=int), np.array([True, False]), np.full((2,), 7)]:
    print(value)
    print(repr(value))
print(a.dtype, f.dtype, (a / 2).dtype, (f * 2).dtype, (a * 0.5).dtype, (f + a[0, :2, :3]).dtype, [f.dtype], f.dtype == np.float32)
for value in [a[1], a[:, 1], a[..., -1], a[1, ::-1, 1:3], a[None, 0, 0], a[1, 2, 3], a[[1, 0], [0, 2]], a[:, [2, 0], 1],
              a[0, :, [1, 2]], a[a % 5 == 0], a[:, np.array([True, False, True])], a.T[1], a.transpose(1, 0, 2)[2], a[0, 5:]]:
    print(value)
column = a[0, :, 1]
column[0] = -1
a[0, 1] = 50
a[1, :, ::2] += 100
a[a > 120] = 0
a[0, 2, 1:] = a[0, 2, :-1]
print(column, a)
print(a.sum(), a.sum(axis=(0, 2)), a.max(-1, keepdims=True).shape, a.mean(), f.argmax(axis=1), a.argmin(), f.min(0), (a > 0).sum())
print(np.dot(f, f.T), np.arange(3) @ np.arange(3), f @ np.ones(3), a[0] // 4, -a[0, 0] % 3, 2 ** np.arange(4), 1 - f)
print((f > 0).all(), (f > 0).any(axis=0), ~(f > 0) | (f > 100), np.where(f > 1, f, 0), np.maximum(f, 2), np.clip(f, 0, 2), abs(f))
print(np.concatenate([f, f], axis=1).shape, np.stack([f, f]).shape, np.expand_dims(f, -1).shape, f[:1].squeeze(), f.flatten())
print(np.allclose(f, f + 1e-9), np.array_equal(f, f[0]), np.std([1, 2, 3, 4]), np.sqrt(4), np.round([0.5, 1.5, 2.25], 1), f.tolist())
print(np.argsort([3, 1, 2]), np.sort([3, 1, 2]), np.count_nonzero(f > 1), np.prod((2, 3)), len(f), [row.sum() for row in a[0]])
print(np.array([f[0], f[1]]).dtype, np.array([[1, 2.5]]), np.array([2 ** 60 + 1]), np.arange(1, 2, 0.25), np.linalg.norm([3, 4]))
g = np.array([[3, 0, 1], [1, 5, 0]])
print(np.shape([[1], [2]]), np.dtype("int32"), np.identity(2), np.outer([1, 2], [3, 4]), np.isinf([1, -np.inf]), np.isfinite([np.nan, 1]))
print(np.isclose([1, np.inf, 2, 1], [1 + 1e-9, np.inf, 3, np.inf]), np.swapaxes(a, 0, -1).shape, np.moveaxis(a, 0, -1).shape, np.moveaxis(a, -1, 1).shape)
print(np.vstack([g[0], g]), np.hstack([g, g]), np.hstack([1, g[0]]), np.take(g, [4, 0]), np.take(g, [2], axis=-1))
print(np.split(g, 3, axis=1), np.split(np.arange(5), [1, 3]), np.repeat(g, 2), np.repeat(g, 2, axis=0), np.tile(g[0], (2, 2)), np.tile(g, 2))
print(*np.meshgrid([1, 2, 3], [4, 5]), np.cumsum(g), np.cumsum(g > 0, axis=1), np.cumsum(f, axis=0), np.cumsum(np.arange(11)))
print(np.nonzero(g), np.where(g[0] > 0), np.unique(g), np.unique([]), np.median(g), np.median([3., 1, 2]), g)
print(np.array([2 ** 60 + 3, -7]) // 2, 7 // np.array([-2, 3]), np.array([1, -1.]) // 0.1, np.tile(g, (0, 1)).shape)
print(np.where([True, False], np.array([2 ** 60 + 1, 0]), 2), np.arange(2 ** 60, 2 ** 60 + 2), np.full(1, 2 ** 60 + 1))
print(np.where(f > 1, f, 0).dtype, np.where(f > 1, 0.5, f).dtype, np.where(g, g, 0.5), np.where(True, 1, 2) + 0, np.where(g > 1, g > 4, True))
print(np.add([1], [2]), np.minimum([1.], np.nan), np.sign([np.nan, -2, 0]), np.sign(g - 1), np.sign(-3) + 0, np.argmin([1, np.nan, 0]))
print(np.array([1., -2]) % 0, np.array([5., -5]) % [3, np.inf], np.all([]), np.any(np.zeros((0, 2)), axis=0), np.zeros((0, 2)).max(axis=1))
for reshaped in [lambda a: a.T.ravel(), lambda a: a.T.reshape(-1), lambda a: a[:, ::2].reshape(-1), lambda a: a[:, ::2].ravel(),
                 lambda a: a[:, :3].reshape(3, 2), lambda a: a.T.reshape(2, 2, 2), lambda a: a[:, 1].reshape(1, 2), lambda a: a[:, :3].reshape(2, 1, 3)]:
    whole = np.arange(8).reshape(2, 4)
    reshaped(whole)[...] = -1
    print(whole.ravel())
