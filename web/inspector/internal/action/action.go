// Package action decodes and validates the messages that the inspector's controls send.
package action

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
)

// MaxBytes bounds a message. It allows for a long attribute value.
const MaxBytes = 64 << 10

// Action holds a control's data-do attribute, name and value.
type Action struct {
	Do    string `json:"do"`
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
}

// Parse decodes a JSON message.
func Parse(message []byte) (Action, error) {
	var a Action
	if len(message) > MaxBytes {
		return a, Errorf("an action must be at most %s, got %s", diag.Bytes(MaxBytes), diag.Bytes(len(message)))
	}
	if err := json.Unmarshal(message, &a, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return a, Errorf("cannot decode the action: %w", err)
	}
	return a, nil
}

// Errorf returns an error with the ID bad-action.
func Errorf(pattern string, args ...any) *diag.Error { return diag.New("bad-action", pattern, args...) }

// NewStaleKeyError reports a key that the page still shows and the graph lacks. kind is "node", "edge" or "scope".
func NewStaleKeyError(kind string) error { return Errorf("the %s is no longer in the graph", kind) }

// CheckChoice returns an error unless a.Value is one of choices.
func (a Action) CheckChoice(choices []string) error {
	if !slices.Contains(choices, a.Value) {
		return Errorf("invalid value %q for action %s", format.ShortenName(a.Value), a.Do).Suggest(a.Value, choices)
	}
	return nil
}

// StoreChoice stores a.Value in target if it is one of choices.
func (a Action) StoreChoice(target *string, choices []string) error {
	if err := a.CheckChoice(choices); err != nil {
		return err
	}
	*target = a.Value
	return nil
}
