package inspector

import (
	"context"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// Fragment is the HTML of one named slot of the inspector. The first is "frame", which contains the other slots.
type Fragment struct {
	Name string `json:"name"`
	HTML string `json:"html"`
}

// renderedFragment is the HTML that the page has for a slot.
type renderedFragment struct {
	html  string
	epoch int
}

// Changes returns the visible fragments that differ from those that it last returned.
func (in *Inspector) Changes() (changed []Fragment, err error) {
	defer diag.Recover(&err)
	for _, s := range slots {
		previous, wasRendered := in.rendered[s.name]
		if !slices.Contains(s.tabs, in.tab) || wasRendered && s.isCacheable && previous.epoch == in.epoch {
			continue
		}
		fragment, err := in.renderSlot(s)
		if err != nil {
			return changed, err
		}
		if in.rendered[s.name] = (renderedFragment{fragment.HTML, in.epoch}); !wasRendered || fragment.HTML != previous.html {
			changed = append(changed, fragment)
		}
	}
	return changed, nil
}

// Resend makes the next call of Changes return every visible fragment, for a page that has just connected.
func (in *Inspector) Resend() { clear(in.rendered) }

func (in *Inspector) renderSlot(s slot) (Fragment, error) {
	var text strings.Builder
	err := s.buildComponent(in, in.viewContext()).Render(context.Background(), &text)
	return Fragment{s.name, text.String()}, err
}
