package main

import (
	"cmp"
	stdcsv "encoding/csv"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/csv"
	"github.com/glassnet/glassnet/core/placer"
)

const (
	maxPackBytes  = 64 << 20
	defaultEffort = 6_000_000
)

type packCommand struct {
	File     string `arg:"" help:"A CSV file with the columns id, lower, upper and size. A buffer is live over [lower, upper)."`
	Capacity int64  `placeholder:"BYTES" help:"The maximum arena size. The search stops once the buffers fit, and fails if they do not."`
	Effort   *int   `placeholder:"6000000" help:"The work limit of the search, in units of about a microsecond."`
	Planner  string `default:"search" enum:"search,heuristic,greedy" help:"search, heuristic, or TFLite's greedy by size."`
}

func (c *packCommand) Run(h *host) error {
	if c.Capacity < 0 || c.effort() < 0 {
		return diag.New("bad-flag", "--capacity and --effort cannot be negative")
	}
	if c.Effort != nil && c.Planner != "search" {
		return diag.New("bad-flag", "--effort applies to --planner search, not to --planner %s", c.Planner)
	}
	records, buffers, err := h.readBuffers(c.File)
	if err != nil {
		return diag.InFile(c.File, err)
	}
	lowerBound := placer.ComputeLowerBound(buffers)
	if c.Capacity > 0 && lowerBound > c.Capacity {
		return diag.InFile(c.File, diag.New("too-large", "the peak of %d live bytes exceeds --capacity %d", lowerBound, c.Capacity))
	}
	placement := c.placeBuffers(h, buffers)
	if err := cmp.Or(h.ctx.Err(), placer.Check(buffers, placement)); err != nil {
		return err
	}
	if c.Capacity > 0 && placement.Size > c.Capacity {
		return diag.InFile(c.File, diag.New("too-large", "the smallest arena found has %d bytes, which exceeds --capacity %d",
			placement.Size, c.Capacity).WithHint("a search with more --effort may find a smaller one"))
	}
	h.printNotes(fmt.Sprintf("the arena has %d bytes, and its lower bound is %d", placement.Size, lowerBound))
	rows := [][]string{{"id", "lower", "upper", "size", "offset"}}
	for i, b := range buffers {
		rows = append(rows, []string{escapeFormula(records[i].Cells[0]),
			fmt.Sprint(b.Lower), fmt.Sprint(b.Upper), fmt.Sprint(b.Size), fmt.Sprint(placement.Offsets[i])})
	}
	return stdcsv.NewWriter(h.stdout).WriteAll(rows)
}

func (c *packCommand) effort() int { return *cmp.Or(c.Effort, new(defaultEffort)) }

func (c *packCommand) placeBuffers(h *host, buffers []placer.Buffer) placer.Placement {
	switch c.Planner {
	case "greedy":
		return placer.PlaceGreedyBySize(buffers)
	case "heuristic":
		return placer.PlaceByHeuristic(buffers)
	}
	return placer.SearchUntil(h.ctx, buffers, placer.PlaceByHeuristic(buffers), c.effort(), c.Capacity)
}

var (
	formulaPattern = regexp.MustCompile(`^([=@]|[-+].*[^\d.])`)
	totalIDPattern = regexp.MustCompile(`(?i)^(grand )?(total|sum)\W*$`)
)

// escapeFormula prevents a spreadsheet from evaluating text as a formula.
func escapeFormula(text string) string {
	if formulaPattern.MatchString(text) {
		text = "'" + text
	}
	return replaceControlChars(text)
}

func (h *host) readBuffers(name string) ([]csv.Record, []placer.Buffer, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, diag.New("no-file", "the file cannot be opened: %w", formats.UnwrapPathError(err))
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxPackBytes+1))
	if err != nil {
		return nil, nil, formats.UnwrapPathError(err)
	} else if len(content) > maxPackBytes {
		return nil, nil, diag.New("too-large", "the buffer file must be at most %s", diag.Bytes(maxPackBytes))
	}
	records, otherColumns, err := csv.ReadRecords(content, "id", "lower", "upper", "size")
	if err != nil {
		return nil, nil, err
	}
	if len(otherColumns) > 0 {
		h.printNotes(fmt.Sprintf("these columns are ignored: %.200s", strings.Join(otherColumns, ", ")))
	}
	buffers, err := parseBuffers(records)
	if last := len(buffers) - 1; last > 1 && isTotalRow(records[last].Cells[0], buffers) {
		h.printNotes(fmt.Sprintf("line %d is the sum of the preceding rows, and is skipped", records[last].Line))
		buffers = buffers[:last]
	}
	return records, buffers, err
}

// isTotalRow reports whether the last of buffers, which has the given id, is a spreadsheet's row of sums.
func isTotalRow(id string, buffers []placer.Buffer) bool {
	var sum int64
	for _, b := range buffers {
		sum += b.Size
	}
	return totalIDPattern.MatchString(id) && sum == 2*buffers[len(buffers)-1].Size
}

func parseBuffers(records []csv.Record) ([]placer.Buffer, error) {
	buffers, lineByID, remainingBytes := make([]placer.Buffer, len(records)), map[string]int{}, int64(placer.MaxTotalSize)
	for i, r := range records {
		lower, lowerErr := r.ParseInt(1)
		upper, upperErr := r.ParseInt(2)
		size, sizeErr := r.ParseInt(3)
		switch err := cmp.Or(lowerErr, upperErr, sizeErr); {
		case err != nil:
			return nil, err
		case lineByID[r.Cells[0]] > 0:
			return nil, r.NewCellError(0, fmt.Sprint("is also in line ", lineByID[r.Cells[0]]))
		case upper < lower:
			return nil, r.NewCellError(2, fmt.Sprint("is less than lower, which is ", lower))
		case size < 0:
			return nil, r.NewCellError(3, "is negative")
		case size >= remainingBytes:
			return nil, r.NewCellError(3, "brings the sum of the sizes to 2^60 or more")
		}
		buffers[i] = placer.Buffer{Lower: int(lower), Upper: int(upper), Size: size}
		lineByID[r.Cells[0]] = r.Line
		remainingBytes -= size
	}
	return buffers, nil
}
