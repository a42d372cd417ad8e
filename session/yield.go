package session

import (
	"context"
	"sync"
	"time"
)

// newYieldingContext wraps ctx to call Config.Yield periodically. It returns ctx if Yield is nil.
func (s *session) newYieldingContext(ctx context.Context) context.Context {
	if s.Yield == nil {
		return ctx
	}
	return &yieldingContext{ctx, &s.yieldMu, s.Yield, time.Now()}
}

// yieldingContext yields in Err, which every long-running operation polls.
type yieldingContext struct {
	context.Context
	// mu prevents a job and an analysis task from yielding concurrently.
	mu        *sync.Mutex
	yield     func()
	lastYield time.Time
}

func (c *yieldingContext) Err() error {
	if time.Since(c.lastYield) >= heartbeatInterval {
		c.lastYield = time.Now() // code that runs during yield may also call Err
		c.mu.Lock()
		c.yield()
		c.mu.Unlock()
		c.lastYield = time.Now()
	}
	return c.Context.Err()
}
