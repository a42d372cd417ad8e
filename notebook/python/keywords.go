package python

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Keyword is a keyword argument, or an entry of a dict with string keys.
type Keyword struct {
	Name  string
	Value Value
}

// Keywords holds keyword arguments in source order.
type Keywords []Keyword

// Pop removes the keyword name and returns its value, or nil if it is absent or None.
func (k *Keywords) Pop(name string) Value {
	i := slices.IndexFunc(*k, func(keyword Keyword) bool { return keyword.Name == name })
	if i < 0 {
		return nil
	}
	value := (*k)[i].Value
	if *k = slices.Concat((*k)[:i], (*k)[i+1:]); value == None {
		return nil
	}
	return value
}

// Names lists the keywords' names.
func (k Keywords) Names() []string {
	return sliceutil.Map(k, func(keyword Keyword) string { return keyword.Name })
}

// ToDict returns the keywords as a dict.
func (k Keywords) ToDict() *starlark.Dict {
	dict := starlark.NewDict(len(k))
	for _, keyword := range k {
		_ = dict.SetKey(starlark.String(keyword.Name), keyword.Value) // strings are hashable
	}
	return dict
}

// NewKeywords converts the keyword arguments of a Starlark call.
func NewKeywords(pairs []starlark.Tuple) Keywords {
	keywords := make(Keywords, len(pairs))
	for i, pair := range pairs {
		keywords[i] = Keyword{string(pair[0].(starlark.String)), pair[1]}
	}
	return keywords
}

func dictToKeywords(value Value) (Keywords, error) {
	dict, ok := value.(*starlark.Dict)
	if !ok {
		return nil, NewTypeMismatch("a dict", value)
	}
	items := dict.Items()
	for _, item := range items {
		if _, ok := item[0].(starlark.String); !ok {
			return nil, NewTypeMismatch("a str as the key", item[0])
		}
	}
	return NewKeywords(items), nil
}
