package lower

import (
	"strings"

	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python/token"
)

// strings reads adjacent string literals as one.
func (p *parser) strings() syntax.Expr {
	at := p.here()
	var parts []syntax.Expr
	for p.peek().Kind == token.String {
		t := p.next()
		switch prefix, body, start := t.SplitString(); {
		case strings.Contains(prefix, "b"):
			p.fail(p.at(t), "cells have no bytes").hint("drop the b")
		case strings.Contains(prefix, "f"):
			place := token.AdvanceLocation(t.Location, t.Text[:start])
			parts = append(parts, p.template(place, body, strings.Contains(prefix, "r")))
		default:
			parts = append(parts, p.literal(p.at(t), body, strings.Contains(prefix, "r")))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return intrinsic(at, "join", list(at, parts...))
}

func (p *parser) literal(at syntax.Position, body string, raw bool) syntax.Expr {
	if raw {
		return text(at, body)
	}
	value, ok := token.Unescape(body)
	if !ok {
		p.fail(at, "this string has a backslash escape that cannot be read").hint(`for a path, write r"..." or use /`)
	}
	return text(at, value)
}

// template reads the body of an f-string, which starts at place.
func (p *parser) template(place diag.Location, body string, raw bool) syntax.Expr {
	defer p.restore(p.depth)
	p.deeper()
	start := p.at(token.Token{Location: place})
	var parts []syntax.Expr
	for body != "" && p.failure == nil {
		at, length := p.at(token.Token{Location: place}), strings.IndexAny(body+"{", "{}")
		switch {
		case length > 0:
			parts = append(parts, p.literal(at, body[:length], raw))
		case strings.HasPrefix(body, "{{") || strings.HasPrefix(body, "}}"):
			parts, length = append(parts, text(at, body[:1])), 2
		case body[0] == '}':
			p.fail(at, "this } closes nothing").hint("write }} for the character itself")
		default:
			var part syntax.Expr
			part, length = p.replacement(place, body, raw)
			parts = append(parts, part)
		}
		place, body = token.AdvanceLocation(place, body[:length]), body[length:]
	}
	return intrinsic(start, "join", list(start, parts...))
}

// replacement reads the {expression=!conversion:format} with which body starts.
func (p *parser) replacement(place diag.Location, body string, raw bool) (syntax.Expr, int) {
	at := p.at(token.Token{Location: place})
	stop, closing := splitField(body)
	if closing < 0 {
		p.fail(at, "this { is never closed").hint("within the braces, use the other kind of quotes")
		return text(at, ""), len(body)
	}
	source, conversion, format := body[1:stop], "", body[stop:closing]
	if len(format) >= 2 && format[0] == '!' {
		conversion, format = format[1:2], format[2:]
	}
	label := ""
	if bare, echoed := strings.CutSuffix(strings.TrimSpace(source), "="); echoed {
		if label, source = source, bare; format == "" && conversion == "" {
			conversion = "r"
		}
	}
	format = strings.TrimPrefix(format, ":")
	value := intrinsic(at, "format", p.embedded(place, source), text(at, conversion),
		p.template(token.AdvanceLocation(place, body[:closing-len(format)]), format, raw))
	return intrinsic(at, "join", list(at, text(at, label), value)), closing + 1
}

// splitField finds where a field's expression stops, and its closing brace or -1.
func splitField(body string) (stop, closing int) {
	depth, quote := 0, byte(0)
	for i := 1; i < len(body); i++ {
		switch c := body[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '}' && depth == 0:
			if stop == 0 {
				stop = i
			}
			return stop, i
		case c == '{' || stop == 0 && (c == '(' || c == '['):
			depth++
		case c == '}' || stop == 0 && (c == ')' || c == ']'):
			depth--
		case stop > 0:
		case c == '"' || c == '\'':
			quote = c
		case depth == 0 && (c == ':' || c == '!' && !strings.HasPrefix(body[i:], "!=")):
			stop = i
		}
	}
	return 0, -1
}

// embedded parses the expression of a field whose brace is at place.
func (p *parser) embedded(place diag.Location, source string) syntax.Expr {
	at := p.at(token.Token{Location: place})
	tokens, err := token.Scan("("+source+")", place)
	if err != nil || strings.TrimSpace(source) == "" {
		p.fail(at, "these braces do not hold an expression")
		return text(at, "")
	}
	outer := p.tokens
	p.tokens = tokens
	x := p.atom()
	if p.peek().Kind != token.Newline {
		p.unexpected(`"}"`)
	} else {
		p.tokens = outer
	}
	return x
}
