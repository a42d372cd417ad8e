package inspector

import (
	"bytes"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

// BenchmarkChangeSetting plans ResNet-50's training again and renders it, with every node drawn.
func BenchmarkChangeSetting(b *testing.B) {
	g := testgraph.ReadReferenceNet(b, "resnet50")
	p := openPage(b, g, testgraph.WithImageInput, testgraph.WithTraining, testgraph.WithDefaultPreset)
	p.sendAction("unfold-all", "")
	p.sendAction("backward", "")
	for b.Loop() {
		p.changeSetting("sharing", strconv.FormatBool(!p.Settings.Sharing))
	}
}

// BenchmarkOpen plans a graph of each size, and renders the first screen.
func BenchmarkOpen(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			g, sentBytes := testgraph.NewScopedChain(b, size), 0
			for b.Loop() {
				sentBytes = 0
				for _, html := range openPage(b, g, testgraph.WithDefaultPreset).slotHTML {
					sentBytes += len(html)
				}
			}
			b.ReportMetric(float64(sentBytes), "bytes")
		})
	}
}

// BenchmarkReport plans a graph of each size, and writes its report.
func BenchmarkReport(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			g := testgraph.NewScopedChain(b, size)
			var file bytes.Buffer
			for b.Loop() {
				file.Reset()
				require.NoError(b, openPage(b, g, testgraph.WithDefaultPreset).WriteHTML(&file, "", nil))
			}
			b.ReportMetric(float64(file.Len()), "bytes")
		})
	}
}
