package executor

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// Event is an executed storage fallback, or a copy between storage types.
type Event struct {
	plan.Fallback
	// From is the source's device if the event is a copy. Device is then the destination's.
	From *ndarray.Device `json:"from,omitempty"`
	// Count is the number of occurrences, and Time is their total duration.
	Count int           `json:"count"`
	Time  time.Duration `json:"time_ns"`
}

// String formats the event as a log line.
func (e Event) String() string {
	if e.From == nil {
		return e.Fallback.String()
	}
	line := fmt.Sprintf("storage fallback in a copy: %v on %v is converted to %v on %v, which as a dense array is %s",
		e.In[0], e.From, e.Out[0], e.Device, diag.Bytes(e.Bytes))
	if location := e.Location.String(); location != "" {
		return location + ": " + line
	}
	return line
}

// MaxEvents is the maximum number of distinct events in a runtime's log. Beyond it, the oldest is evicted.
const MaxEvents = 10_000

type eventLog struct {
	mutex             sync.Mutex
	byLine            map[string]*eventCounter
	counters          []*eventCounter
	onFirstOccurrence func(Event)
}

// eventCounter counts one distinct event.
type eventCounter struct {
	log                *eventLog
	event              Event
	count, nanoseconds atomic.Int64
}

// Events returns the distinct events so far, oldest first.
func (r *Runtime) Events() []Event {
	r.events.mutex.Lock()
	defer r.events.mutex.Unlock()
	var events []Event
	for _, c := range r.events.counters {
		if event := c.snapshot(); event.Count > 0 {
			events = append(events, event)
		}
	}
	return events
}

// registerEvent returns the counter for event, or an error in strict mode.
func (r *Runtime) registerEvent(event Event) (*eventCounter, error) {
	line := event.String()
	if r.strict.Load() {
		withoutLocation := event
		withoutLocation.Location = diag.Location{}
		err := diag.New("strict-fallback", "%v", withoutLocation).At(event.Location).WithNote("in strict mode a fallback is an error")
		err.Node, err.Hint = event.Node, event.SuggestedFix
		return nil, err
	}
	log := &r.events
	log.mutex.Lock()
	defer log.mutex.Unlock()
	if log.byLine == nil {
		log.byLine = map[string]*eventCounter{}
	}
	if log.byLine[line] == nil {
		if len(log.counters) == MaxEvents {
			delete(log.byLine, log.counters[0].event.String())
			log.counters = log.counters[1:]
		}
		log.byLine[line] = &eventCounter{log: log, event: event}
		log.counters = append(log.counters, log.byLine[line])
	}
	return log.byLine[line], nil
}

func (c *eventCounter) record(start time.Time) {
	c.nanoseconds.Add(int64(time.Since(start)))
	if c.count.Add(1) == 1 && c.log.onFirstOccurrence != nil {
		c.log.onFirstOccurrence(c.snapshot())
	}
}

func (c *eventCounter) snapshot() Event {
	event := c.event
	event.Count, event.Time = int(c.count.Load()), time.Duration(c.nanoseconds.Load())
	return event
}
