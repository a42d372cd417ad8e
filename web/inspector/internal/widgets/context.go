// Package widgets holds the templ components and colors that several views share.
package widgets

import "github.com/glassnet/glassnet/web/inspector/internal/model"

// The initial and the maximum value of Context.RowLimit.
const (
	InitialRowLimit = 100
	MaxRowLimit     = 6400
)

// Context is the input that all views have in common.
type Context struct {
	Network *model.Network
	// IsStatic is set in an exported report, whose controls cannot reach a session.
	IsStatic bool
	// IsMeasuring is set while a measurement runs. Only one runs at a time.
	IsMeasuring bool
	// RowLimit bounds the rows of each table.
	RowLimit int
}
