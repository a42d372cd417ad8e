package ndarray

// Generate sets element i of a dense array to value(i), converted to the array's dtype.
func (a *Array) Generate(value func(i int) float64) {
	const chunkSize = 4096
	chunk := Zeros(Float64, min(chunkSize, a.Size()))
	for offset := 0; offset < a.Size(); offset += chunkSize {
		count := Shape{min(chunkSize, a.Size()-offset)}
		part := chunk.View(DenseSpec(Float64, count), 0)
		values := Values[float64](part)
		for i := range values {
			values[i] = value(offset + i)
		}
		CastValues(a.View(DenseSpec(a.DType(), count), offset*a.DType().Size()), part)
	}
	a.BumpVersion()
}
