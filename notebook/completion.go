package notebook

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/notebook/python"
)

// Completion is one autocompletion item.
type Completion struct {
	Label  string `json:"label"`
	Detail string `json:"detail,omitempty"`
	Doc    string `json:"doc,omitempty"`
}

// Help describes a name. Doc is plain text, and may have several lines.
type Help struct {
	Signature string `json:"signature"`
	Doc       string `json:"doc"`
}

var (
	dottedSuffixPattern     = regexp.MustCompile(`[\pL\pN_.]*$`)
	identifierPrefixPattern = regexp.MustCompile(`^[\pL\pN_]*`)
)

// Complete returns the completions of prefix, the identifier that ends at the byte offset: attributes after a dot,
// otherwise variables and the enclosing call's keywords. It executes no code, so it may be called from a listener or a
// context.
func (in *Interpreter) Complete(source string, offset int) (prefix string, items []Completion) {
	before := source[:max(0, min(offset, len(source)))]
	path := strings.Split(findDottedSuffix(before), ".")
	prefix, path = path[len(path)-1], path[:len(path)-1]
	names := in.machine.Names()
	if len(path) > 0 {
		names = python.ListAttributes(in.resolveDottedName(path))
	} else {
		_, parameters := describeValue(in.resolveDottedName(findEnclosingCall(before)))
		for _, p := range parameters {
			items = append(items, Completion{p.Name + "=", p.Detail, p.Doc})
		}
	}
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && (name[0] != '_' || prefix != "") {
			help, _ := describeValue(in.resolveDottedName(append(path, name)))
			doc, _, _ := strings.Cut(help.Doc, "\n")
			items = append(items, Completion{name, abbreviateSignature(name, help.Signature), doc})
		}
	}
	return prefix, slices.DeleteFunc(items, func(item Completion) bool { return !strings.HasPrefix(item.Label, prefix) })
}

// findDottedSuffix returns the dotted name at the end of text, or "".
func findDottedSuffix(text string) string {
	return dottedSuffixPattern.FindString(text[strings.LastIndexByte(text, '\n')+1:])
}

// abbreviateSignature strips name from signature and truncates the result for the completion list.
func abbreviateSignature(name, signature string) string {
	const maxRunes = 48
	if rest, ok := strings.CutPrefix(signature, name+"("); ok {
		signature = "(" + rest
	}
	if runes := []rune(signature); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return signature
}

// Help describes the name at the byte offset, or else the function of the enclosing call. Like Complete, it executes no
// code.
func (in *Interpreter) Help(source string, offset int) (Help, bool) {
	offset = max(0, min(offset, len(source)))
	before := source[:offset]
	word := findDottedSuffix(before) + identifierPrefixPattern.FindString(source[offset:])
	help, parameters := describeValue(in.resolveDottedName(findEnclosingCall(before)))
	if i := slices.IndexFunc(parameters, func(p python.Parameter) bool { return p.Name == word && p.Doc != "" }); i >= 0 {
		return Help{strings.TrimSuffix(word+": "+parameters[i].Detail, ": "), parameters[i].Doc}, true
	}
	if wordHelp, _ := describeValue(in.resolveDottedName(strings.Split(word, "."))); wordHelp.Doc != "" {
		return wordHelp, true
	}
	return help, help.Doc != ""
}

// findEnclosingCall returns the dotted function name of the innermost unclosed call in before, or nil.
func findEnclosingCall(before string) []string {
	var openOffsets []int
	for _, t := range (Cell{Kind: Code, Source: before}).scanTokens() {
		if t.IsOpeningBracket() {
			openOffsets = append(openOffsets, t.Offset)
		} else if t.IsClosingBracket() && len(openOffsets) > 0 {
			openOffsets = openOffsets[:len(openOffsets)-1]
		}
	}
	for _, offset := range slices.Backward(openOffsets) {
		if name := findDottedSuffix(before[:offset]); name != "" && before[offset] == '(' {
			return strings.Split(name, ".")
		}
	}
	return nil
}

// resolveDottedName looks up path without evaluating properties. It returns None if a component is undefined.
func (in *Interpreter) resolveDottedName(path []string) python.Value {
	var value python.Value
	for i, name := range path {
		if i == 0 {
			value = in.machine.Lookup(name)
		} else if getter, isProperty := python.ClassOf(value).LookupMember(name); isProperty {
			value = getter
		} else {
			value, _ = in.machine.GetAttribute(value, name)
		}
		if value == nil {
			break
		}
	}
	if value == nil {
		return python.None
	}
	return value
}

func describeValue(value python.Value) (Help, []python.Parameter) {
	switch x := value.(type) {
	case *python.Module:
		return Help{x.Name, x.Doc}, nil
	case *python.Class:
		if x.New == nil {
			return Help{x.Name(), x.Doc}, nil
		}
		return describeValue(x.New)
	case *starlark.Function:
		return describeStarlarkFunction(x)
	case *python.Function:
		signature, parameters := x.Describe()
		doc := x.Doc
		for _, p := range parameters {
			if p.Doc != "" {
				doc += "\n" + p.Name + ": " + p.Doc
			}
		}
		return Help{signature, doc}, parameters
	}
	class := python.ClassOf(value)
	if value == python.None {
		return Help{}, nil
	}
	return Help{class.Name(), class.Doc}, nil
}

// describeStarlarkFunction describes a function defined by def or lambda.
func describeStarlarkFunction(f *starlark.Function) (Help, []python.Parameter) {
	var parts []string
	var parameters []python.Parameter
	for i := range f.NumParams() {
		name, _ := f.Param(i)
		switch remainingCount := f.NumParams() - i; {
		case f.HasKwargs() && remainingCount == 1:
			name = "**" + name
		case f.HasVarargs() && (remainingCount == 1 || f.HasKwargs() && remainingCount == 2):
			// Starlark lists *args after the keyword-only parameters.
			parts = slices.Insert(parts, len(parts)-f.NumKwonlyParams(), "*"+name)
			continue
		default:
			parameters = append(parameters, python.Parameter{Name: name})
			if defaultValue := f.ParamDefault(i); defaultValue != nil {
				name += "=" + defaultValue.String()
			}
		}
		parts = append(parts, name)
	}
	signature := strings.TrimSuffix(f.Name(), "()") + "(" + strings.Join(parts, ", ") + ")"
	return Help{signature, cmp.Or(f.Doc(), "A function.")}, parameters
}
