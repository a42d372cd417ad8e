package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func runPack(t *testing.T, content string, flags ...string) commandResult {
	return runCLI(t, append([]string{"pack", writeTextFile(t, "b.csv", content)}, flags...)...)
}

func TestPackAddsOffsets(t *testing.T) {
	const expected = "id,lower,upper,size,offset\n#a,0,4,8,0\n'=b,0,2,4,8\n-3,2,3,1024,8\n"
	for _, content := range []string{
		"id,lower,upper,size\n#a,0,4,8\n=b,0,2,4\n-3,2,3,1024\nTotal,2,9,1036",
		"\ufeffMy buffers\r\n\r\nSize;ID;Lower;Upper;Note\r\n8;#a;0;4\r\n# a comment\r\n4,0;=b;0;2;x\r\n1 024;-3;2;3;\r\n;;;\r\n",
	} {
		result := runPack(t, content)
		assert.Equal(t, expected, result.stdout)
		assert.Contains(t, result.stderr, "the arena has 1032 bytes")
	}
}

func TestPackReportsErrorLocationAndCause(t *testing.T) {
	const header = "id,lower,upper,size\n"
	for content, message := range map[string]string{
		"":                                   "b.csv: no row names the columns id, lower, upper, size",
		header + "a,0,1":                     "b.csv:2: the row has 3 cells",
		header + "a,0,1,2.5":                 `b.csv:2: size: "2.5" is not an integer`,
		header + "a,0,1,1.000":               "thousands separator",
		header + "a,0,1,-1":                  "is negative",
		header + "a,2,1,1":                   "is less than lower",
		header + "a,0,1,1\na,0,1,1":          `b.csv:3: id: "a" is also in line 2`,
		header + "a,0,1,9000000000000000000": "2^60",
		header + "a,0,2,60\nb,1,3,60":        "the peak of 120 live bytes exceeds --capacity 100",
	} {
		result := runPack(t, content, "--capacity", "100")
		assert.Equal(t, 1, result.status)
		assert.Contains(t, result.stderr, message)
	}
}
