package server

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/glassnet/glassnet/web/page"
)

// requireSameOrigin rejects requests with a foreign Host or Origin, and sets the security headers of every response.
func (s *Server) requireSameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", page.ContentSecurityPolicy+"; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		switch origin := r.Header.Get("Origin"); {
		case !s.isAllowedHost(r.Host):
			http.Error(w, "The Host header is not allowed. Open the URL that glassnet printed.", http.StatusForbidden)
		case origin != "" && !strings.EqualFold(origin, "http://"+r.Host):
			http.Error(w, "Cross-origin requests are not allowed.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isAllowedHost accepts only IP addresses and localhost, to prevent DNS rebinding. It ignores the port, which may be
// forwarded.
func (s *Server) isAllowedHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsLoopback() || !s.address.IP.IsLoopback()
	}
	return strings.EqualFold(name, "localhost")
}

// requireToken checks the query parameter "token". A cookie is unsuitable because browsers send it to every port of
// the host.
func (s *Server) requireToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(s.token)) != 1 {
			http.Error(w, "The token is missing or invalid. Open the URL that glassnet printed.", http.StatusForbidden)
			return
		}
		next(w, r)
	}
}
