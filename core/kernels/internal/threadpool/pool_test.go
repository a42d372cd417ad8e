package threadpool

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type taskFunc func(worker, lo, hi int)

func (f taskFunc) Run(worker, lo, hi int) { f(worker, lo, hi) }

func TestRunCoversEachItemOnce(t *testing.T) {
	pool := New(5)
	var callers sync.WaitGroup
	for caller := range 3 {
		callers.Go(func() {
			for n := range 200 {
				grain := 1 + (n+caller)%40
				visits, busy := make([]int, n), make([]atomic.Bool, pool.CountWorkers(n, grain))
				pool.Run(n, grain, taskFunc(func(worker, lo, hi int) {
					assert.False(t, busy[worker].Swap(true), "two ranges share a worker")
					pool.Run(hi-lo, 1, taskFunc(func(_, from, to int) {
						for i := lo + from; i < lo+to; i++ {
							visits[i]++
						}
					}))
					busy[worker].Store(false)
				}))
				for _, count := range visits {
					assert.Equal(t, 1, count)
				}
			}
		})
	}
	callers.Wait()
}

func TestWorkersWakeAndPropagatePanicsToCaller(t *testing.T) {
	pool := New(3)
	for range 3 {
		var barrier sync.WaitGroup
		barrier.Add(3)
		assert.PanicsWithValue(t, "boom", func() {
			pool.Run(3, 1, taskFunc(func(_, _, _ int) {
				barrier.Done()
				barrier.Wait() // returns only if three threads run concurrently
				panic("boom")
			}))
		})
		require.Eventually(t, func() bool {
			return pool.workers.queues[1].sleeping.Load() && pool.workers.queues[2].sleeping.Load()
		}, time.Minute, time.Millisecond)
	}
}
