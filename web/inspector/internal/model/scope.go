package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
)

const (
	// MaxScopeBoxes is the most boxes that an open scope shows. A larger scope is split into chunks.
	MaxScopeBoxes = 100
	maxChunkBoxes = 40
	minScopeNodes = 3
	maxNameTokens = 8
)

// Scope is the range [From, To) of Outline.Nodes. Since their order is topological, folding it cannot create a cycle.
type Scope struct {
	Key, Label string
	From, To   int
	Children   []*Scope
}

// NodeCount includes the nodes of nested scopes.
func (s *Scope) NodeCount() int { return s.To - s.From }

// BoxCount returns the number of boxes when s is open and its children are folded.
func (s *Scope) BoxCount() int {
	count := s.NodeCount()
	for _, child := range s.Children {
		count -= child.NodeCount() - 1
	}
	return count
}

// FindPath returns the scopes within s that contain a node index, the outermost first.
func (s *Scope) FindPath(index int) []*Scope {
	for _, child := range s.Children {
		if child.From <= index && index < child.To {
			return append([]*Scope{child}, child.FindPath(index)...)
		}
	}
	return nil
}

// buildScopeTree groups consecutive nodes whose names share a token: stage1 in stage1_unit2_conv1, or 3a in
// conv_3a_1x1. The first forwardCount nodes share no scope with the rest.
func buildScopeTree(nodes []*graph.Node, forwardCount int) *Scope {
	b := &scopeBuilder{nodes: nodes, tokens: make([][]string, len(nodes)), keyCounts: map[string]int{}}
	for i, n := range nodes {
		if !n.IsVariable() {
			b.tokens[i] = tokenizeName(n.Root().Name)
		}
	}
	root := &Scope{To: len(nodes)}
	root.Children = b.findScopes(0, forwardCount, nil)
	b.labelSuffix = " backward"
	root.Children = append(root.Children, b.findScopes(forwardCount, len(nodes), nil)...)
	return root
}

// tokenizeName splits name at the first of "/", "." and "_" that it contains. Without a separator it returns nil.
func tokenizeName(name string) []string {
	name = strings.TrimSuffix(name, "_fwd") // Gluon appends it to nearly every name
	for _, separator := range []string{"/", ".", "_"} {
		if trimmed := strings.Trim(name, separator); strings.Contains(trimmed, separator) {
			return slices.DeleteFunc(strings.SplitN(trimmed, separator, maxNameTokens), func(t string) bool { return t == "" })
		}
	}
	return nil
}

type scopeBuilder struct {
	nodes       []*graph.Node
	tokens      [][]string // by node index
	labelSuffix string
	keyCounts   map[string]int
}

// findScopes returns the scopes within [from, to). It ignores outerTokens, which label the enclosing scopes.
func (b *scopeBuilder) findScopes(from, to int, outerTokens []string) []*Scope {
	var scopes []*Scope
	for start := from; start < to; {
		token, end, lastMatch := b.findRun(start, to, outerTokens)
		if end == start {
			start++
			continue
		}
		innerTokens := append(slices.Clip(outerTokens), token)
		if start == from && end == to || lastMatch-start > (to-from)*9/10 && to-from > MaxScopeBoxes {
			return b.findScopes(from, to, innerTokens) // a token that nearly all nodes have does not partition them
		}
		s := b.newScope(token, start, end)
		s.Children, scopes, start = b.findScopes(start, end, innerTokens), append(scopes, s), end
	}
	return b.splitIntoChunks(from, to, scopes)
}

// findRun returns the first token of node from that the following nodes share, and the end of their run.
// The run spans nodes without tokens, and includes trailing nodes with generated names such as _plus0.
func (b *scopeBuilder) findRun(from, to int, outerTokens []string) (token string, end, lastMatch int) {
	for i, token := range b.tokens[from] {
		if slices.Contains(outerTokens, token) || len(outerTokens) >= maxNameTokens {
			continue
		}
		hasToken := func(tokens []string) bool {
			index := slices.Index(tokens, token)
			if i > 0 && slices.Contains(outerTokens, b.tokens[from][i-1]) { // 3a_3x3 must not match 3a_double_3x3
				return index > 0 && tokens[index-1] == b.tokens[from][i-1]
			}
			isSuffix := i == len(b.tokens[from])-1 // stem_conv must not match stage1_unit1_conv
			return index >= 0 && (!isSuffix || len(tokens) == len(b.tokens[from]))
		}
		operatorCount := 0
		for j := from; j < to && (b.tokens[j] == nil || hasToken(b.tokens[j])); j++ {
			if b.tokens[j] != nil {
				operatorCount, end, lastMatch = operatorCount+len(ListMembers(b.nodes[j])), j+1, j
			} else if end == j && strings.HasPrefix(b.nodes[j].Root().Name, "_") {
				end++
			}
		}
		if operatorCount >= minScopeNodes && lastMatch > from {
			return token, end, lastMatch
		}
	}
	return "", from, from
}

func (b *scopeBuilder) newScope(label string, from, to int) *Scope {
	key := HashName(label + b.labelSuffix + "\x00" + b.nodes[from].Root().Name)
	b.keyCounts[key]++
	return &Scope{Key: key + "-s" + strconv.Itoa(b.keyCounts[key]), Label: label + b.labelSuffix, From: from, To: to}
}

// splitIntoChunks groups consecutive boxes of [from, to) until at most MaxScopeBoxes remain.
func (b *scopeBuilder) splitIntoChunks(from, to int, scopes []*Scope) []*Scope {
	boxCount := (&Scope{From: from, To: to, Children: scopes}).BoxCount()
	if boxCount <= MaxScopeBoxes {
		return scopes
	}
	chunkSize := min(maxChunkBoxes, boxCount/(maxChunkBoxes/4))
	var chunks []*Scope
	for end := from; end < to; {
		start, children := end, []*Scope(nil)
		for size := 0; end < to && (size < chunkSize || to-end < minScopeNodes); size++ {
			if end++; len(scopes) > 0 && scopes[0].From == end-1 {
				end, children, scopes = scopes[0].To, append(children, scopes[0]), scopes[1:]
			}
		}
		const maxRunes = 16
		label := format.Shorten(b.nodes[start].Root().Name, maxRunes) + " … " + format.Shorten(b.nodes[end-1].Root().Name, maxRunes)
		chunk := b.newScope(label, start, end)
		chunk.Children, chunks = children, append(chunks, chunk)
	}
	return b.splitIntoChunks(from, to, chunks)
}
