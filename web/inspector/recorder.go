package inspector

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/web/inspector/internal/graphview"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// maxRecordedSelections bounds the size of a report, which contains the panel of each selectable node.
const maxRecordedSelections = 1200

// recording holds a session's responses to every action of a report. report.js plays them back.
type recording struct {
	// Fragments has no duplicates.
	Fragments []Fragment `json:"pages"`
	// Responses maps "ACTION VALUE" to indices into Fragments. The key "" holds the initial page.
	Responses map[string][]int `json:"answers"`
}

// recorder fills a recording by setting the state of a static inspector.
type recorder struct {
	recording
	inspector *Inspector
	indices   map[Fragment]int
	err       error
}

// recordResponses changes the state of in, and returns a recording as JSON that is safe inside a script element.
func recordResponses(in *Inspector) (string, error) {
	r := &recorder{recording: recording{Responses: map[string][]int{}}, inspector: in, indices: map[Fragment]int{}}
	r.recordGraphPresets()
	r.recordPasses()
	r.recordTabs()
	r.recordResponse("select ", "details", "marks")
	r.recordResponse("", "frame")
	r.Responses[""] = slices.Concat(r.Responses[""], r.Responses["tab "+overviewTab], r.Responses["select "])
	for _, key := range listSelectableKeys(in.current, in.scene()) {
		in.selection = model.Selection{Key: key}
		r.recordResponse("select "+key, "details", "marks")
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // escaping every angle bracket would enlarge the file by half
	err := cmp.Or(r.err, encoder.Encode(r.recording))
	return strings.NewReplacer("</", `<\/`, "<!", `\u003c!`).Replace(text.String()), err
}

// recordGraphPresets leaves the default preset applied.
func (r *recorder) recordGraphPresets() {
	in := r.inspector
	presets := graphview.ListPresets(in.current)
	for i, preset := range presets {
		in.graph.ApplyPreset(preset)
		in.epoch++
		r.recordResponse(fmt.Sprint("look ", i), "tools", "graph")
	}
	in.graph.ApplyPreset(presets[0])
	in.epoch++
}

func (r *recorder) recordPasses() {
	in := r.inspector
	in.tab = passesTab
	for _, name := range in.current.PassNames() {
		in.passes.Pass = name
		in.epoch++
		r.recordResponse("pass "+name, "pass-list", "passes", "graph")
	}
	in.passes.Pass = ""
}

// recordTabs visits the tabs in reverse, to leave the first one selected.
func (r *recorder) recordTabs() {
	in := r.inspector
	for _, tab := range slices.Backward(in.listTabs()) {
		in.tab = tab
		in.runPendingAnalysis()
		in.epoch++
		var slotNames []string
		for _, s := range slots {
			if slices.Contains(s.tabs, tab) && !slices.Contains([]string{"frame", "details", "marks"}, s.name) {
				slotNames = append(slotNames, s.name)
			}
		}
		r.recordResponse("tab "+tab, slotNames...)
	}
}

func (r *recorder) recordResponse(actionKey string, slotNames ...string) {
	for _, s := range slots {
		if !slices.Contains(slotNames, s.name) {
			continue
		}
		fragment, err := r.inspector.renderSlot(s)
		if _, seen := r.indices[fragment]; !seen {
			r.indices[fragment], r.Fragments = len(r.Fragments), append(r.Fragments, fragment)
		}
		r.Responses[actionKey], r.err = append(r.Responses[actionKey], r.indices[fragment]), cmp.Or(r.err, err)
	}
}

// listSelectableKeys returns up to maxRecordedSelections keys: the items of sc, then operators, then variables.
func listSelectableKeys(w *model.Network, sc *graphview.Scene) []string {
	var keys []string
	seen := map[string]bool{"": true}
	addKey := func(key string) {
		if !seen[key] && len(keys) < maxRecordedSelections {
			seen[key], keys = true, append(keys, key)
		}
	}
	for _, it := range sc.Items {
		if !it.IsTerminal {
			addKey(it.Key)
		}
	}
	nodes := slices.Concat(w.Plan.Graph.Nodes, w.Plan.Source.Nodes)
	for _, isVariable := range []bool{false, true} {
		for _, n := range nodes {
			if n.IsVariable() == isVariable {
				addKey(w.Key(n))
			}
		}
	}
	return keys
}
