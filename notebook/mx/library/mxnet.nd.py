def linspace(start, stop, num, endpoint=True, ctx=None, dtype="float32"):
    "Evenly spaced numbers."
    return mx.nd.array(np.linspace(start, stop, num + (not endpoint))[:num], ctx, dtype)

def moveaxis(tensor, source, destination):
    "A copy with one axis moved to another position."
    order = list(range(tensor.ndim))
    index = order[destination]
    order.insert(index, order.pop(source))
    return mx.nd.transpose(tensor, order)

def split_v2(ary, indices_or_sections, axis=0, squeeze_axis=False):
    "Splits into equal sections, or at the given indices."
    split_args = {"sections": indices_or_sections} if isinstance(indices_or_sections, int) else {"indices": [0, *indices_or_sections]}
    return mx.nd._split_v2(ary, axis=axis, squeeze_axis=squeeze_axis, **split_args)

def onehot_encode(indices, out):
    "Fills each row of out with zeros, and a one at its index."
    return mx.nd.one_hot(indices, out.shape[1], out=out)
