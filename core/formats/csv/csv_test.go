package csv

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/ndarray"
)

var tableDialects = map[string]string{
	"clean":             "1.5,-2,1234\n0,0.25,7\n",
	"Windows":           "\ufeff1.5,-2,1234\r\n0,0.25,7\r\n\x1a",
	"old Mac":           "1.5,-2,1234\r0,0.25,7",
	"header":            "a,b,c\n1.5,-2,1234\n0,0.25,7\n",
	"title":             "Sales; by year, 2024\n\na,b,c\n1.5,-2,1234\n\n \n0,0.25,7\n\n",
	"padding rows":      ",,\nSales,,\n,,\na,b,c\n1.5,-2,1234\n0,0.25,7\n,,\n,,\n",
	"units":             "a,b,c\n,kg,m\n1.5,-2,1234\n0,0.25,7\n",
	"shuffled index":    ",a,b,c\n7,1.5,-2,1234\n3,0,0.25,7\n",
	"text index":        ",a,b,c\n2024-01-05,1.5,-2,1234\n2024-01-02,0,0.25,7\n",
	"two-level index":   ",,a,b,c\nx,4,1.5,-2,1234\nx,2,0,0.25,7\n",
	"index saved twice": ",Unnamed: 0,a,b,c\n0,7,1.5,-2,1234\n1,3,0,0.25,7\n",
	"R":                 "\"\",\"a\",\"b\",\"c\"\n\"Fiat 128\",1.5,-2,1234\n\"Valiant\",0,0.25,7\n",
	"dated title":       "Year,2024,\na,b,c\n1.5,-2,1234\n0,0.25,7\n",
	"decimal commas":    "sep=;\na;b;c\n1,5;-2;1.234\n0;0,25;7\n",
	"quoted commas":     "\"1,5\",\"−2\",\"1 234\"\n0,\"0,25\",7\n",
	"thousands":         "1.5,-2,\"1,234\"\n0,.25,7.0\n",
	"tabs":              "1,5\t-2\t1234\t\n0\t0,25\t7\t\n",
	"savetxt":           "# x y z\n1.5e+00 -2.0e+00  1.234e+03\n  0.0 2.5e-01 7\n",
	"spaces and comma":  "1,5 -2 1234\n0,0 0,25 7\n",
	"padded":            " 1.5 , -2 ,\t1234\nFALSE, +0.25,\t7",
	"margin":            ",a,b,c\n,1.5,-2,1234\n,0,0.25,7\n",
	"pandas":            ",0,1,2\n0,1.5,-2,1234\n1,0,0.25,7\n",
	"joined":            "a|b|c\n1.5|-2|1234\na|b|c\n0|0.25|7\n",
}

func TestReadAcceptsEachDialect(t *testing.T) {
	for name, text := range tableDialects {
		table, err := Read([]byte(text), 0)
		require.NoError(t, err, name)
		assert.Equal(t, ndarray.Shape{2, 3}, table.Values.Shape(), name)
		assert.Equal(t, []float64{1.5, -2, 1234, 0, 0.25, 7}, table.Values.Float64s(), name)
	}
}

func TestReadDropsIndexColumns(t *testing.T) {
	for _, header := range []string{",0\n", ",y\n"} {
		table, err := Read([]byte(header+strings.Repeat("9,1\n", 3*MaxHeadingRows)), 0)
		require.NoError(t, err)
		assert.Equal(t, slices.Repeat([]float64{1}, 3*MaxHeadingRows), table.Values.Float64s())
	}
	table, err := Read([]byte(",y\n"+strings.Repeat("cat,1\n", 3*MaxHeadingRows)), 0)
	require.NoError(t, err)
	assert.Equal(t, ndarray.Shape{3 * MaxHeadingRows, 1}, table.Values.Shape())
}

func TestDecimalMarkResolvesAmbiguousNumbers(t *testing.T) {
	for text, expected := range map[string]map[byte][]float64{
		"1,234;5\n":     {'.': {1234, 5}, ',': {1.234, 5}},
		"1.234;5\n":     {'.': {1.234, 5}, ',': {1234, 5}},
		"x\n1,5\n2,0\n": {'.': {1, 5, 2, 0}, ',': {1.5, 2}},
	} {
		_, err := Read([]byte(text), 0)
		require.ErrorContains(t, err, "specify the decimal mark", text)
		for mark, values := range expected {
			table, err := Read([]byte(text), mark)
			require.NoError(t, err, text)
			assert.Equal(t, values, table.Values.Float64s(), text)
		}
	}
}

func TestReadReportsLineOfMalformedRow(t *testing.T) {
	for text, expected := range map[string]string{
		"1,2x,3\n4,5,6\n":                       `:1: column 2: "2x" is not a number`,
		"a,kind\n1,cat\n2,dog\n":                `:2: column 2 (kind): "cat" is not a number`,
		"a,b,c\n1,,3\n4,5,6\n":                  ":2: column 2 (b): the cell is empty",
		",2\n4,5\n":                             "a column that is empty in the first row",
		"1,2,3\n\n4,5\n":                        ":3: the row has 2 cells, but the table has 3 columns",
		"a,b,c\n1,2\n":                          ":2: the row has 2 cells, but the table has 3 columns",
		"1,x,3\n1,2,3,4\n":                      ":1: the row has 3 cells",
		"1,2\nTotal,2\n":                        `:2: column 1: "Total" is not a number`,
		"1,5;2\n2.5;3\n":                        `"2.5" has the decimal mark '.', but "1,5" in line 1 has ','`,
		"1,2\n#DIV/0!,2\n":                      `:2: column 1: "#DIV/0!" is not a number`,
		"y\n1\n\"\"\n2\n":                       ":3: every cell of the row is empty",
		"y\n1\n\"\"\n":                          ":3: every cell of the row is empty",
		"\"\"\n1\n":                             ":1: every cell of the row is empty",
		"a,b\n,\n1,2\n":                         ":2: every cell of the row is empty",
		"1\t2\n\t\n3\t4\n":                      ":2: every cell of the row is empty",
		"a,b\nNA,NA\n1,2\n":                     `:2: column 1 (a): "NA" is not a number`,
		"y\nabout 1\n0\n":                       `:2: column 1 (y): "about 1" is not a number`,
		"$5\n0\n":                               `:1: column 1: "$5" is not a number`,
		"null\n1\n":                             `:1: column 1: "null" is not a number`,
		"a,b,c\nN/A,5,\n1,2,3\n":                ":2: the row has 2 cells",
		",a,b\n7,NA,NA\n3,1,2\n":                `:2: column 2 (a): "NA" is not a number`,
		",0,1\n0.5,1,0\n":                       ":1: column 1: the cell is empty",
		"\"a\" \"b\"\n\"7\" 1.5 2\n\"3\" 4 5\n": ":1: the header has 2 names",
		"a,b\n7,1.5,2\n3,4,5\n":                 ":1: the header has 2 names",
		"hello\n":                               "not a table of numbers",
		"\n# nothing\n":                         "no rows",
		",0,1\n,0,1":                            "a header and no rows",
	} {
		_, err := Read([]byte(text), 0)
		assert.ErrorContains(t, err, expected, text)
	}
}

func FuzzReadCSV(f *testing.F) {
	for _, text := range tableDialects {
		f.Add([]byte(text), uint8(0))
	}
	f.Add([]byte("Size;id\n1 024;a\n# note\n2,0;b"), uint8(0))
	f.Fuzz(func(t *testing.T, content []byte, mark uint8) {
		records, _, _ := ReadRecords(content, "id", "size")
		for _, r := range records {
			if _, err := r.ParseInt(1); err != nil {
				assert.ErrorContains(t, err, "size: ")
			}
		}
		if table, err := Read(content, "\x00.,"[mark%3]); err == nil {
			assert.Len(t, table.Values.Bytes(), table.Values.Spec().Bytes())
			assert.Positive(t, table.Values.Size())
		}
	})
}
