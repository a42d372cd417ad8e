package model

import (
	"hash/fnv"
	"maps"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
)

// HashName returns the key of the first node with that name. Unlike node IDs, keys are stable across reruns.
func HashName(name string) string {
	h := fnv.New64a()
	h.Write([]byte(name))
	return strconv.FormatUint(h.Sum64()>>16, 36)
}

// assignKeys gives a key to each node of the canvas and of every pass's graph. A key maps to its latest node.
func (w *Network) assignKeys() {
	w.keys, w.nodes = map[graph.NodeID]string{}, map[string]*graph.Node{}
	keyCounts := map[string]int{}
	var previous *graph.Graph
	addGraph := func(g *graph.Graph) {
		if g == previous {
			return
		}
		for _, n := range g.Nodes {
			if w.keys[n.ID] == "" {
				key := HashName(n.Name)
				if keyCounts[key]++; keyCounts[key] > 1 {
					key += "-" + strconv.Itoa(keyCounts[key])
				}
				w.keys[n.ID] = key
			}
			w.nodes[w.keys[n.ID]] = n
		}
		previous = g
	}
	if w.Target.Canvas != nil {
		addGraph(w.Target.Canvas)
		w.canvasNodes = maps.Clone(w.nodes)
	}
	addGraph(w.Plan.Source)
	for _, report := range w.Plan.Reports {
		addGraph(report.Graph)
	}
	addGraph(w.Plan.Graph)
}

// Key returns the identifier of n in the page, or "" if n is in none of the network's graphs.
func (w *Network) Key(n *graph.Node) string { return w.keys[n.ID] }

// ValueKey returns the port of v.
func (w *Network) ValueKey(v graph.Value) string { return FormatPort(w.Key(v.Node), v.Index) }

// FindByKey returns the node with a key, or nil: the canvas's if onCanvas is set, and otherwise the last pass's.
func (w *Network) FindByKey(key string, onCanvas bool) *graph.Node {
	if onCanvas {
		return w.canvasNodes[key]
	}
	return w.nodes[key]
}

// FindByName returns the first node with a name, or nil.
func (w *Network) FindByName(name string) *graph.Node { return w.nodes[HashName(name)] }

// FormatPort joins a node's key and the index of one of its outputs or inputs. Index 0 is omitted.
func FormatPort(key string, index int) string {
	if index == 0 {
		return key
	}
	return key + ":" + strconv.Itoa(index)
}

// ParsePort is the inverse of FormatPort. An invalid index becomes 0.
func ParsePort(port string) (key string, index int) {
	key, digits, _ := strings.Cut(port, ":")
	index, _ = strconv.Atoi(digits)
	return key, max(index, 0)
}

// Selection identifies a scope, a node's output or, if ConsumerKey is set, the edge from that output to an input.
type Selection struct {
	Key         string
	Output      int
	ConsumerKey string
	Input       int
}
