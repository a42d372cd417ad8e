package libsvm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
)

var libsvmDialects = map[string]string{
	"from one":  "1 1:0.5 3:2\n-1 2:4\n",
	"from zero": "1 0:0.5 2:2\n-1 1:4",
	"unsorted":  "+1 3:1 1:.5 3:1 \n-1.0\t2:4e0\n",
	"comments":  "# a: b\n1 qid:7 1:0.5 3:2 # first\n\n-1 QID:8 2:4#second\n",
	"Windows":   "\ufeff1 1:0.5 3:2\r\n-1 2:4\r\n\r\n",
}

func TestReadAcceptsEachDialect(t *testing.T) {
	for name, text := range libsvmDialects {
		assert.True(t, MatchesFormat([]byte(text)), name)
		file, err := Read([]byte(text))
		require.NoError(t, err, name)
		matrix, _, err := file.BuildMatrix(3, AutoDetect)
		require.NoError(t, err, name)
		assert.Equal(t, []float64{0.5, 0, 2, 0, 4, 0}, matrix.Float64s(), name)
		assert.Equal(t, []float64{1, -1}, file.Labels.Float64s(), name)
	}
}

func TestBuildMatrixInfersAndReportsIndexBase(t *testing.T) {
	file, err := Read([]byte("1 1:5 2:6\n"))
	require.NoError(t, err)
	for _, c := range []struct {
		width    int
		base     IndexBase
		expected []float64
		note     string
	}{
		{2, AutoDetect, []float64{5, 6}, "numbered from 1 since index 2 occurs"},
		{0, AutoDetect, []float64{0, 5, 6}, "numbered from 0 by default"},
		{3, OneBased, []float64{5, 6, 0}, "numbered from 1 as requested"},
		{0, ZeroBased, []float64{0, 5, 6}, "3 features, numbered from 0"},
	} {
		matrix, note, err := file.BuildMatrix(c.width, c.base)
		require.NoError(t, err)
		assert.Equal(t, c.expected, matrix.Float64s())
		assert.Contains(t, note, c.note)
	}
	_, _, err = file.BuildMatrix(2, ZeroBased)
	assert.ErrorContains(t, err, ":1: the index 2 is outside 2 features numbered from 0")
	_, _, err = file.BuildMatrix(3, AutoDetect)
	assert.ErrorContains(t, err, "--first-index")
}

func TestBuildMatrixByIndexDoesNotInferIndexBase(t *testing.T) {
	for text, expected := range map[string][]float64{
		"1 1:5\n": {0, 5, 0}, "1 0:4 1:5\n": {4, 5, 0}, "1\n": {0, 0, 0}, "# Column indices are one-based\n1 1:5\n": {5, 0, 0},
		"1 1:5 3:6\n": nil,
	} {
		file, err := Read([]byte(text))
		require.NoError(t, err)
		matrix, _, err := file.BuildMatrixByIndex(3, AutoDetect)
		if expected == nil {
			require.ErrorContains(t, err, "first_index=1")
			continue
		}
		require.NoError(t, err, text)
		assert.Equal(t, expected, matrix.Float64s(), text)
	}
}

func TestReadReportsMalformedLine(t *testing.T) {
	for text, expected := range map[string]string{
		"1 1:1\n1 2\n":   `:2: "2" is not index:value`,
		"1 -1:1\n":       `the index in "-1:1" is not`,
		"1 1:0,5\n":      "decimal points",
		"cat 1:1\n":      `the label "cat" is not a number`,
		"1 1:1\n2:1\n":   ":2: inconsistent labels",
		"1 1:1\n1 2:":    `:2: the value "" is not a number`,
		"# no examples.": "no examples",
	} {
		_, err := Read([]byte(text))
		assert.ErrorContains(t, err, expected)
	}
}

func TestReadHeartScaleDataset(t *testing.T) {
	file, err := Read(fixtures.Read(t, fixtures.Shared(t, "models/libsvm/heart_scale.libsvm")))
	require.NoError(t, err)
	matrix, _, err := file.BuildMatrix(13, AutoDetect)
	require.NoError(t, err)
	assert.Equal(t, "(270, 13) float64 csr", matrix.Spec().String())
	assert.Equal(t, []float64{0.708333, 1, 1, -0.320755}, matrix.Float64s()[:4])
}

func FuzzReadLibSVM(f *testing.F) {
	for _, text := range libsvmDialects {
		f.Add([]byte(text), uint8(0))
	}
	f.Fuzz(func(t *testing.T, content []byte, width uint8) {
		if file, err := Read(content); err == nil {
			if matrix, _, err := file.BuildMatrix(int(width/3), IndexBase(width%3)); err == nil {
				require.NoError(t, matrix.CheckFormat())
				assert.Equal(t, file.RowCount(), matrix.Shape()[0])
			}
		}
	})
}
