// Package templstubs replaces net/http and html/template in the copy of templ that the engine is built with.
//
// templ's handlers reference these types. The engine calls none of them, but the linker keeps everything that an
// imported package's initializers reach, which for net/http is TLS and most of crypto.
package templstubs

import (
	"context"
	"errors"
	"io"
	"net/url"
)

// Stubs for net/http.
type (
	Request struct{ URL *url.URL }
	Header  interface{ Set(key, value string) }
	Flusher interface{ Flush() }
	Handler interface {
		ServeHTTP(ResponseWriter, *Request)
	}
	ResponseWriter interface {
		io.Writer
		Header() Header
		WriteHeader(status int)
	}
)

const StatusInternalServerError = 500

func (*Request) Context() context.Context { return context.Background() }

func (r *Request) WithContext(context.Context) *Request { return r }

func Error(ResponseWriter, string, int) {}

// Stubs for html/template.
type (
	Template struct{}
	HTML     string
)

func (*Template) Execute(io.Writer, any) error { return errors.ErrUnsupported }
